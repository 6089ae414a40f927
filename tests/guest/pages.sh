#!/bin/bash
# Huge, anonymous and named pages: their addresses, their release, and a card's DMA into them.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

# pages/dma.c knows these.
reservation="memmap=16M\$0x120000000"
card=0000:00:02.0
cards=(-device 'edu,addr=2,dma_mask=0xffffffffffffffff' -device 'edu,addr=3')
iommu=(-machine kernel-irqchip=split -device 'intel-iommu,intremap=on')

set_up() {
	mkdir /mnt/huge
	mount -t hugetlbfs -o mode=1777 none /mnt/huge
	echo 64 >/proc/sys/vm/nr_hugepages
	echo '+hugetlb +memory' >/sys/fs/cgroup/cgroup.subtree_control
	echo madvise >/sys/kernel/mm/transparent_hugepage/enabled
}

give_cards_to_vfio() {
	modprobe -a vfio_iommu_type1 vfio-pci
	echo 1234 11e8 >/sys/bus/pci/drivers/vfio-pci/new_id
}

no_descriptor_overflows() {
	"$BUILD/examples/scatter_gather" "$card" huge:512M,page=1G >/tmp/chain
	prints 0 '^3 descriptors' cat /tmp/chain
	[ "$(awk '/bytes/ && $1 < 2^28 { sum += $1 } END { print sum }' /tmp/chain)" = $((512 << 20)) ]
}

# The node must be found without move_pages(), and huge pages without mincore().
opens_in_a_sandbox() {
	local sandboxed=$BUILD/tests/fault/sandboxed

	taskset 1 "$sandboxed" physbuf info anon:8M --json >/tmp/info
	jq -e '.node >= 0 and .page_size == 2097152' /tmp/info
	"$sandboxed" --resources physbuf info anon:8M,node=1 --json | jq -e '.node == 1'
}

without_iommu() {
	set_up
	criterion pages/pages --filter '@(huge|extents|named|direct)/*'
	echo -1 >/proc/sys/kernel/sched_rt_runtime_us
	criterion pages/pages --filter 'realtime/*'
	check "the scatter-gather example splits long extents" no_descriptor_overflows
}

with_iommu() {
	set_up
	criterion pages/pages --filter 'translated/*'
	give_cards_to_vfio
	criterion pages/pages --filter 'vfio/*'
	criterion "$BUILD/tests/fault/fault-guest" --filter 'privileged/vfio*'
	check "the VFIO example does DMA" prints 0 'card and back' "$BUILD/examples/vfio" "$card"
}

with_passthrough_and_two_nodes() {
	set_up
	echo 1 >"/sys/bus/pci/devices/$card/numa_node"
	criterion pages/pages --filter '@(numa|direct)/*'
	check "a buffer opens under systemd's filters" opens_in_a_sandbox
	give_cards_to_vfio
	criterion pages/pages --filter 'vfio/takes_*'
}

boot without_iommu --append "$reservation hugepagesz=1G hugepages=1" -- "${cards[@]}"
boot with_iommu --timeout 900 --append "$reservation intel_iommu=on" \
	-- "${iommu[@]}" "${cards[@]}"
boot with_passthrough_and_two_nodes --append "$reservation intel_iommu=on iommu=pt numa=fake=2" \
	-- "${iommu[@]}" "${cards[@]}"
