#!/bin/bash
# Files, descriptors and wrapped mappings, and the cache type of each.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

# The last is "soft reserved", which makes a DAX region that can be cut up.
# shellcheck disable=SC2016
reservations='memmap=64M$0x120000000,256M!0x140000000,128M%0x160000000-1+0xefffffff'

dax_device_at() {
	local device

	for device in /sys/bus/dax/devices/*; do
		if [ "$(cat "$device/resource")" = "$1" ]; then echo "${device##*/}"; fi
	done
}

make_dax_devices() {
	local split

	modprobe -a nd_e820 nd_pmem dax_pmem device_dax
	ndctl create-namespace -f -e "$(basename /sys/bus/nd/devices/namespace*.0)" \
		-m devdax -M mem >/dev/null
	DAX=/dev/$(dax_device_at 0x140200000)

	modprobe dax_hmem
	split=$(dax_device_at 0x160000000)
	echo "$split" >/sys/bus/dax/drivers/device_dax/unbind
	echo 0 >"/sys/bus/dax/devices/$split/size"
	echo 0x164000000-0x1643fffff >"/sys/bus/dax/devices/$split/mapping"
	echo 0x160200000-0x1607fffff >"/sys/bus/dax/devices/$split/mapping"
	echo "$split" >/sys/bus/dax/drivers/device_dax/bind
	export DAX SPLIT_DAX=/dev/$split
}

suite() {
	criterion files/files --jobs 1 --filter "$1/*"
}

inside() {
	suite devmem

	echo 8 >/proc/sys/vm/nr_hugepages
	mkdir /mnt/huge /mnt/small
	mount -t hugetlbfs none /mnt/huge
	mount -t tmpfs -o size=1M none /mnt/small
	suite regular

	modprobe -a vgem uio_pci_generic
	suite dmabuf
	suite bar
	echo 8086 10d3 >/sys/bus/pci/drivers/uio_pci_generic/new_id
	suite uio

	make_dax_devices
	suite dax
	criterion "$BUILD/tests/fault/fault-guest" --filter 'privileged/dax*'
	check "copy rejects parts of a DAX device that overlap" prints 1 overlap \
		physbuf copy "dax:$DAX,size=4M,nonexclusive" "dax:$DAX,offset=2M,size=4M,nonexclusive"
	suite dax_mode
}

newer_kernel() {
	suite exporters
	suite lookup
}

boot newer_kernel --kernel 6.12
boot inside --timeout 900 --append "$reservations" -- \
	-object "memory-backend-file,id=bar,size=4M,mem-path=$WORK/bar,share=on" \
	-device ivshmem-plain,memdev=bar,addr=0x10 -device bochs-display,addr=0x11,romfile= \
	-device e1000e,addr=0x12,romfile=
