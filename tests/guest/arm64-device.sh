#!/bin/bash
# On arm64 Device memory, copies and fills make only naturally aligned accesses, touch each byte
# once and never read what they write. QEMU does not fault as hardware does, so its log of the
# accesses is the evidence. An NVMe controller's memory buffer is a BAR that keeps what is stored.
# The log shows a 16-byte access as two of 8.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

inside() {
	local device=/sys/bus/pci/devices/0000:00:01.0

	echo 1 >$device/enable
	TRACED_BAR=$device/resource2 criterion accesses
}

boot inside --cpus 1 -- -device nvme,addr=1,serial=1,cmb_size_mb=1,legacy-cmb=on \
	-trace 'memory_region_ops_*' -D "$WORK/trace"
awk -f "$TOP/tests/guest/trace/verify.awk" "$WORK/trace" >"$WORK/analysis"

analysis() {
	prints 0 "^$1" cat "$WORK/analysis"
}

check "wrapping touches nothing" analysis 'wrap: 4 calls, 0 faults'
for job in write fill read; do
	check "each $job is aligned, and touches each byte once" analysis "$job: 297 calls, 0 faults"
done
for fault in 'touched again' 'a load from' 'outside the range' 'left out'; do
	check "the log shows a fault: $fault" analysis "control.*$fault"
done
