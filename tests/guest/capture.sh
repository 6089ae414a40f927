#!/bin/bash
# physbuf capture of a card outside the guest, by the counter in its BAR, and of a character device
# whose driver pins the memory that it reads into.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

base=0x120000000
size=$((16 << 20))
memory=reserved:16M@$base
pci=/sys/bus/pci/devices/0000:00:09.0

# card BITS UNIT le|be COUNT BYTES
card() {
	outside "$BUILD/tests/guest/capture/counting-card" $base $size "$WORK/bar" 0x88 "$@"
}

# start_counter BITS UNIT le|be COUNT: returns when the capture has taken its first sample.
start_counter() {
	local options=bits=$1,unit=$2,lead=8K,rate=8M

	[ "$3" = le ] || options+=,be
	card "$@" 0
	start_capture "counter:$pci/resource2,offset=0x88,$options" --memory $memory
	eventually has_ring ".position == $4 * $2"
	start_record shot
}

# The narrower counters wrap after 1 MiB, and so does the ring.
a_counter_is_tracked() {
	local count=$(((1 << ($1 > 32 ? 32 : $1)) - (1 << 20) / $2)) bytes=$((2 << 20))

	start_counter "$@" $count
	card "$@" $count $bytes
	eventually has_ring '.readers[0].lag == 0'
	kill -INT "$capturer"
	capture_ends 0 ".size == $bytes and .lost == 0"
	record_ends 0 ".size == $bytes and .lost == 0"
	device pattern $bytes | cmp - shot.sigmf-data
}

# A card that has fallen off the bus reads as all ones.
a_card_that_is_gone_ends_the_capture() {
	start_counter 32 1 le 4096
	card 32 1 le 4096 65536
	eventually has_data shot 65536
	card 32 1 le 0xffffffff 0
	capture_ends 1 '.error | .code == "ENODEV" and (.message | contains("65536 bytes were captured"))'
	record_ends 1 '.size == 65536 and .writer_died'
	device pattern 65536 | cmp - shot.sigmf-data
}

# start_device MEMORY: returns when the device has given all its data, and a read waits.
start_device() {
	rm -f said
	"$BUILD/tests/guest/capture/dma-device" "$ring" 600000 >said &
	driver=$!
	eventually test -c "/dev/$ring"
	start_capture "/dev/$ring" --memory "$1" --readers 1 --header datatype=ri16_le \
		--header channels=3 2>warnings
	start_record shot
	eventually grep waiting said
}

# a_device_is_read MEMORY WARNINGS
a_device_is_read() {
	start_device "$1"
	kill -INT "$capturer"
	capture_ends 0 '.size == 600000 and .lost == 0'
	record_ends 0 '.size == 600000'
	is_intact shot 6
	[ "$(grep -c 'bounce buffer' warnings)" = "$2" ]
	kill "$driver"
	eventually test ! -e "/dev/$ring"
}

a_device_that_goes_away_ends_the_capture() {
	start_device 1M
	kill "$driver"
	capture_ends 1 '.error.message | contains("cannot read") and contains("600000 bytes")'
	record_ends 1 '.size == 600000 and .writer_died'
	is_intact shot 6
}

inside() {
	local top=$TOP

	# shellcheck source=tests/cli/common.sh
	. "$TOP/tests/cli/common.sh"
	# shellcheck source=tests/recording/helpers.sh
	. "$TOP/tests/recording/helpers.sh"
	PATH=$BUILD/tests/cli:$PATH
	cd /tmp || return
	modprobe cuse

	check "a counter of 24 bits, in units of 64 bytes" a_counter_is_tracked 24 64 le
	check "a big-endian counter of 32 bits" a_counter_is_tracked 32 1 be
	check "a counter of 64 bits" a_counter_is_tracked 64 1 le
	check "a big-endian counter of 64 bits, in pages" a_counter_is_tracked 64 4096 be
	check "a card that is gone" a_card_that_is_gone_ends_the_capture
	check "a driver reads straight into the ring" a_device_is_read 1M 0
	check "a driver reads into reserved RAM through a bounce buffer" a_device_is_read $memory 1
	check "a device that goes away" a_device_that_goes_away_ends_the_capture
	check "/dev/mem is no source" prints 1 'physical memory' physbuf capture /dev/mem "$ring"
}

boot inside --append "memmap=64M\$$base" -- \
	-object "memory-backend-file,id=bar,size=4K,share=on,mem-path=$WORK/bar" \
	-device ivshmem-plain,memdev=bar,addr=9
