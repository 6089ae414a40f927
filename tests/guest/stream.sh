#!/bin/bash
# Rings in reserved memory, written by a simulated card outside the guest, and recording to a disk.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

make_disks() {
	local loop

	modprobe -a loop dm-mod
	mkdir ramfs small
	mount -t ramfs none ramfs
	truncate -s 32M /tmp/small
	mkfs.ext4 -q -b 4096 -O ^has_journal /tmp/small
	mount -o loop /tmp/small small

	# In sectors: 17 MiB that work, 4 KiB that fail, and the rest.
	truncate -s 64M /tmp/faulty
	loop=$(losetup --find --show /tmp/faulty)
	dmsetup create faulty --noudevsync <<-TABLE
		0 34816 linear $loop 0
		34816 8 error
		34824 96248 linear $loop 34824
	TABLE
	dmsetup mknodes
}

# The device reads as zeros, and fails every write.
a_mapped_disk_fails() {
	modprobe -a dm-zero dm-flakey
	dmsetup create zeros --noudevsync --table '0 2048 zero'
	dmsetup mknodes
	dmsetup create flakey --noudevsync --table '0 2048 flakey /dev/mapper/zeros 0 0 60 1 error_writes'
	dmsetup mknodes
	prints 1 'cannot flush' physbuf copy anon:64K file:/dev/mapper/flakey,size=64K
}

make_shared_memory() {
	mkdir /mnt/huge
	mount -t hugetlbfs -o mode=1777 none /mnt/huge
	modprobe -a nd_e820 nd_pmem dax_pmem device_dax
	ndctl create-namespace -f -e namespace0.0 -m devdax -M mem >/dev/null
	export DAX=/dev/dax0.0
}

inside() {
	echo 16 >/proc/sys/vm/nr_hugepages
	outside spawn "$BUILD/tests/guest/stream/card"
	cd "$GUEST_DISK" || return
	make_disks
	make_shared_memory
	criterion stream/stream
	check "the example records from reserved memory" prints 0 'O_DIRECT.*cannot pin' \
		env TMPDIR="$GUEST_DISK" "$BUILD/examples/record" reserved:16M@0x121000000
	check "copy to a mapped disk reports its write error" a_mapped_disk_fails
}

boot inside --append "memmap=64M\$0x120000000,64M!0x140000000" --disk --timeout 600
