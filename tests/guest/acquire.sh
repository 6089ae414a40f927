#!/bin/bash
# The acquisition example on reserved memory, which it writes only when it is told to. Then that
# example and the README's function with a card, on memory of one extent and of several. Then the
# streaming example, whose card is outside the guest.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

base=0x120000000
dax_base=0x140000000
card=0000:00:02.0
second_kernel=${GUEST_KERNEL:-}
registers=$((base + (32 << 20)))

leaves_the_cards_data() {
	outside guest-ram fill 7 "$base:4M"
	prints 0 '^all 4194304 bytes match the buffer' "$BUILD/examples/acquire" "$1"
	outside guest-ram check 7 "$base:4M"
}

# The first sample is the example's multiplier.
simulates_in_the_named_range_alone() {
	outside guest-ram fill 7 "$base:4M"
	outside guest-ram fill 8 "$((base + (4 << 20))):1M"
	prints 0 'match what the card wrote' "$BUILD/examples/acquire" --simulate "reserved:4M@$base"
	outside guest-ram read "$base:8" >/tmp/first
	prints 0 9e3779b97f4a7c15 od -A n -t x8 /tmp/first
	outside guest-ram check 8 "$((base + (4 << 20))):1M"
}

# interleave DIRECTORY PAGE-SIZE: two files take pages in turn, so those of each are not adjacent.
interleave() {
	local page

	for page in 0 1 2; do
		fallocate -o $((page * $2)) -l "$2" "$1/even"
		fallocate -o $((page * $2)) -l "$2" "$1/odd"
	done
}

# captures EXTENTS SPEC: tests/readme/card.c checks the data, and the order of the calls.
captures() {
	local programs=$BUILD/tests/readme written="^the card wrote $1 extents, and all were copied"

	prints 0 "$written" env CARD=$card "$programs/capture" "$2" $card
	prints 0 "$written" env CARD=$card "$programs/acquire-with-card" --device $card "$2"
}

with_a_card() {
	echo 6 >/proc/sys/vm/nr_hugepages
	mkdir /mnt/huge
	mount -t hugetlbfs none /mnt/huge
	interleave /mnt/huge $((2 << 20))
	rm /mnt/huge/odd
	interleave /dev/shm 4096
	modprobe -a dax_hmem device_dax
	daxctl enable-device dax0.0 # Linux 6.12 leaves it for the kmem driver
	check "a card fills pageable memory" captures '[12]' 8K
	check "a card fills a file's scattered pages" captures '[23]' file:/dev/shm/odd
	check "a card fills scattered huge pages" captures '[23]' huge:6M
	check "a card fills reserved memory" captures 1 "reserved:4M@$base"
	check "a card fills part of a DAX device" captures 1 dax:/dev/dax0.0,offset=2M,size=4M
	check "a card is not given an address that it cannot reach" prints 1 dma_bits \
		"$BUILD/tests/readme/capture" "reserved:4M@$base,dma_bits=32" $card
	check "with no card's code, the example prints the address" prints 0 \
		"would write 4194304 bytes to $base" \
		"$BUILD/examples/acquire" --device $card "reserved:4M@$base"
}

stream_from_card() {
	exec "$BUILD/examples/card_to_gpu" -d $card -r "reserved:4K@$registers" -b 0.04 "$@"
}

counter() {
	outside guest-ram read "$((registers + 8)):4" | od -A n -t u4
}

# The counter's unit is 64 bytes.
counter_passes() {
	(($(counter) * 64 > $1))
}

# Every byte up to the card's last count is read, with the right value, or reported as lost.
all_is_accounted_for() {
	local report='the CPU read ([1-9][0-9]*) bytes, all right, and ([0-9]+) were lost'

	cat /tmp/report
	[[ $(</tmp/report) =~ $report ]]
	((BASH_REMATCH[1] + BASH_REMATCH[2] == $(counter) * 64))
}

streams() {
	(stream_from_card -t 2 "$1" >/tmp/report)
	all_is_accounted_for
}

reports_the_laps_that_it_slept_through() {
	local pid

	head -c 4 /dev/zero >"$WORK/zero"
	outside sh -c "guest-ram write $((registers + 8)):4 <'$WORK/zero'"
	stream_from_card -t 6 "reserved:32M@$base" >/tmp/report &
	pid=$!
	eventually counter_passes 0
	kill -STOP $pid
	eventually counter_passes $(($(counter) * 64 + (80 << 20)))
	kill -CONT $pid
	wait $pid
	all_is_accounted_for
	((BASH_REMATCH[2] >= 48 << 20))
}

with_a_streaming_card() {
	check "the streaming example leaves an unknown card alone" prints 1 "not this example's card" \
		"$BUILD/examples/card_to_gpu" -d $card "reserved:32M@$base"
	outside spawn "$BUILD/tests/guest/stream/example-card" $registers 40e6
	eventually prints 0 CARD outside guest-ram read "$registers:4"
	check "a card streams through reserved memory" streams "reserved:32M@$base"
	check "a card streams through a DAX device" streams dax:/dev/dax0.0,offset=2M,size=32M
	check "a stopped program reports its loss" reports_the_laps_that_it_slept_through
}

inside() {
	check "reserved memory is only read" leaves_the_cards_data "reserved:4M@$base"
	check "uncached memory is only read" leaves_the_cards_data "reserved:4M@$base,cache=uc"
	check "--simulate writes the range, and no more" simulates_in_the_named_range_alone
	with_a_card
	[ -n "$second_kernel" ] || with_a_streaming_card
}

# The second range is "soft reserved", which becomes a DAX device.
boot inside --append "memmap=36M\$$base,128M%$dax_base-1+0xefffffff" -- \
	-device 'edu,addr=2,dma_mask=0xffffffffffffffff'
