#!/bin/bash
# The harness itself: what the other scenarios rely on.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

base=0x120000000

outcomes_are_counted() {
	local RESULTS=/tmp/outcomes

	stops_at_first_failure() {
		false
		true
	}
	criterion smoke --filter 'outcomes/*'
	criterion smoke --filter 'nothing/*'
	check failing stops_at_first_failure
	# shellcheck disable=SC2016 # for the script
	tally dying bash -c 'echo pass first >>"$RESULTS"; exit 3'
	prints 1 '^2 passed, 4 failed, 1 skipped$' summary
}

direct_io() {
	guest-ram pattern 3 1M >/tmp/pattern
	dd if=/tmp/pattern of="$GUEST_DISK/file" bs=64K oflag=direct
	dd if="$GUEST_DISK/file" bs=64K iflag=direct | cmp - /tmp/pattern
}

card() {
	echo hello | guest-ram write "$base:5"
	touch "$WORK/card-ran"
	sleep 600
}

card_runs_beside_the_guest() {
	outside spawn card
	eventually test -e "$WORK/card-ran"
	prints 0 '^hello$' outside guest-ram read "$base:5"
}

inside() {
	check "boot parameters arrive" grep -q '^120000000-120ffffff : Reserved' /proc/iomem
	check "QEMU arguments arrive" grep -q 123411e8 /proc/bus/pci/devices
	check "modules load" modprobe uio
	check "the disk takes O_DIRECT" direct_io
	check "the checkout is read-only" prints 1 Read-only touch "$TOP/file"
	check "an ordinary user runs built programs" unprivileged guest-ram pattern 1 1
	check "a hole is not RAM" prints 2 'not all in' outside guest-ram fill 1 0x7ffff000:8K
	check "a card runs beside the guest" card_runs_beside_the_guest
	check "passes, failures and skips are counted" outcomes_are_counted
	criterion smoke --filter 'outside/*'
	uname -r >"$WORK/release"
}

boot inside --append "memmap=16M\$$base" --disk -- -device edu
check "files come out of the guest" test -s "$WORK/release"
