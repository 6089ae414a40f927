#!/bin/bash
# physbuf why on arm64, where /dev/mem gives Device memory whatever the flags.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"
# shellcheck source=tests/guest/explain/common.sh
. "$(dirname "$0")/explain/common.sh"

flags_are_not_blamed() {
	local flags

	for flags in plain sync; do
		reports 1 physbuf why --pid "$(start_mapper /dev/mem 0x70000000 4 $flags open)"
		report_has '^problem \[uncached-device-memory\]'
		lacks uncached-o-sync
	done
}

huge_pages_fix_it() {
	reports 1 physbuf why reserved:/reserved-memory/adc@70000000
	remedy_part uncached-device-memory coherent
	echo 8 >/proc/sys/vm/nr_hugepages
	is_healthy physbuf why "$(remedy_part uncached-device-memory 'huge:[^, ]+')"
}

inside() {
	test_case "Device memory is not blamed on O_SYNC" flags_are_not_blamed
	test_case "the remedy_part spec is cached" huge_pages_fix_it
}

boot inside
