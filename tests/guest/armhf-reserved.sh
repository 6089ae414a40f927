#!/bin/bash
# A 32-bit process with physical addresses, file offsets and stream positions above 4 GiB.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"
# shellcheck source=tests/cli/common.sh
. "$TOP/tests/cli/common.sh"

low=0x70000000
high=0x100000000
# The nodes take all RAM above 4 GiB, because the guest hangs at boot if its kernel has any.
nodes='/ { reserved-memory {
	ring@76000000 { reg = <0 0x76000000 0 0x700000>; no-map; };
	high@100000000 { reg = <1 0 0 0x1000000>; no-map; };
	large@101000000 { reg = <1 0x1000000 1 0x1000000>; no-map; };
}; };'

# both_ways ADDRESS NODE
both_ways() {
	local spec=reserved:/reserved-memory/$2

	prints 0 "$1 +16 MiB" physbuf info "$spec"
	outside guest-ram fill 1 "$1:16M"
	physbuf copy "$spec" - | cmp - "$WORK/pattern-1"
	physbuf copy "$WORK/pattern-2" "$spec"
	outside guest-ram check 2 "$1:16M"
}

# The low 32 bits of this node's size are 16 MiB.
too_large_for_one_buffer() {
	prints 1 'more than the 1 GiB' physbuf info reserved:/reserved-memory/large@101000000
	prints 2 'ask for 1 byte to 1 GiB' physbuf info anon:4097M
}

# No 64-bit writer runs here, so this sets the bit for 4 GiB in the size that the ring gives.
# With frames, only the name of its control block depends on that size.
ring_too_large() {
	local control before size

	start_writer "$BUILD/tests/cli/device" camera large
	printf '\1' | dd of=/dev/shm/physbuf.0.ring.large bs=1 seek=20 conv=notrunc status=none
	control=$(echo /dev/shm/physbuf.0.ring-control.*)
	before=${control%-*-*} size=${control%-*}
	mv "$control" "$before-$(printf %x $((0x${size##*-} | 1 << 32)))-${control##*-}"
	prints 1 'has 4.* GiB, and a 32-bit process can map 1 GiB' physbuf record large shot
	kill "$writer"
}

# mapped_as TYPE OPTIONS: the library and the page table both give that type.
mapped_as() {
	local spec=reserved:/reserved-memory/high@100000000$2

	prints_json 0 ".cache == \"$1\"" physbuf info --json "$spec"
	rm -f go
	mkfifo go
	physbuf replay --readers 0 --memory "$spec" - holder <go &
	exec 7>go
	eventually grep -q /dev/mem "/proc/$!/maps"
	eventually prints 0 . outside python3 "$TOP/tests/guest/armhf/pte_type.py" $high
	[ "$(outside python3 "$TOP/tests/guest/armhf/pte_type.py" $high | sort -u)" = "$1" ]
	kill $!
	wait $! || true
}

a_file_past_4_gib() {
	dd if="$WORK/pattern-1" of="$WORK/file" bs=4K count=1 seek=$((4100 << 8)) status=none
	physbuf copy "file:$WORK/file,offset=4100M,size=4K" part
	cmp -n 4096 part "$WORK/pattern-1"
	truncate -s 5G file
	prints 1 ' 5 GiB' physbuf info file:file # not its low 32 bits, which would fit
	rm file
}

unflushable() {
	prints 1 'cannot flush' physbuf copy "reserved:/reserved-memory/adc@70000000,cache=wb" out
	echo text >text
	prints 1 'cannot flush' physbuf copy file:text out
	prints 1 'cannot flush' physbuf copy --short text anon:4K,name=shared
	prints 1 'cannot flush' physbuf copy anon,name=shared out
	prints 1 'cannot flush' without_device_tree physbuf copy anon,name=shared out
	[ ! -e out ]
	physbuf rm shared

	# No device can have the address of new memory, or of a file on a disk.
	physbuf copy --short text anon:4K
	cp text "$WORK"
	physbuf copy "file:$WORK/text" copy
	cmp text copy
}

# without_device_tree COMMAND...: as in a container. Only the initramfs has a mount command.
without_device_tree() {
	unshare --mount --propagation unchanged sh -c \
		'/proc/1/root/boot/busybox mount -t tmpfs none /sys/firmware && exec "$@"' sh "$@"
}

hidden_dma_ranges() {
	local info=(physbuf info --device 0000:00:1e.0)

	prints 0 "$low +16 MiB" "${info[@]}" reserved:/reserved-memory/adc@70000000
	prints 1 'dma-ranges.* hidden' without_device_tree "${info[@]}" anon:4K
}

the_example() {
	local acquire=$BUILD/examples/acquire

	prints 0 'match what the card wrote' "$acquire" 4M
	prints 0 'match the buffer' "$acquire" reserved:/reserved-memory/ring@76000000
	prints 1 'cannot flush' "$acquire" reserved:/reserved-memory/ring@76000000,cache=wb
}

inside() {
	PATH=$BUILD/tests/guest/armhf:$PATH
	cd /tmp
	check "a node below 4 GiB is read and written" both_ways $low adc@70000000
	check "so is a node above" both_ways $high high@100000000
	check "what does not fit the address space is rejected" too_large_for_one_buffer
	check "so is such a ring" ring_too_large
	check "System RAM is rejected" prints 1 'System RAM' physbuf info reserved:1M@0xf0000000
	check "a node is write-combining by default" mapped_as write-combining ''
	check "it is write-back on request" mapped_as write-back ,cache=wb
	check "a file is mapped past 4 GiB" a_file_past_4_gib
	check "a stream runs past 4 GiB" long_stream anon:7M,name=adc
	check "also in a node" long_stream reserved:/reserved-memory/ring@76000000
	check "a cache that cannot be flushed is never ignored" unflushable
	check "nor are dma-ranges that cannot be seen" hidden_dma_ranges
	check "the example needs a flush only for memory that a card can write" the_example
}

guest-ram pattern 1 16M >"$WORK/pattern-1"
guest-ram pattern 2 16M >"$WORK/pattern-2"
boot inside --memory 7200M --tree "$nodes"
