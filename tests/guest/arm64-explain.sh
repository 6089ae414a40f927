#!/bin/bash
# physbuf why on arm64, where /dev/mem gives Device memory whatever the flags.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"
# shellcheck source=tests/guest/explain/common.sh
. "$(dirname "$0")/explain/common.sh"

flags_are_not_blamed() {
	local flags

	for flags in plain sync; do
		reports 1 physbuf why --pid "$(hold /dev/mem 0x70000000 4 $flags open)"
		says '^problem \[uncached-device-memory\]'
		lacks uncached-o-sync
	done
}

huge_pages_cure_it() {
	reports 1 physbuf why reserved:/reserved-memory/adc@70000000
	advised uncached-device-memory coherent
	echo 8 >/proc/sys/vm/nr_hugepages
	is_healthy physbuf why "$(advised uncached-device-memory 'huge:[^, ]+')"
}

inside() {
	scene "Device memory is not blamed on O_SYNC" flags_are_not_blamed
	scene "the advised spec is cached" huge_pages_cure_it
}

boot inside
