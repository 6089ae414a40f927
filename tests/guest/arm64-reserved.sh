#!/bin/bash
# Device-tree reservations, and the nodes that the kernel does not honour.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

adc=reserved:/reserved-memory/adc@70000000

faulty_nodes='/ { reserved-memory {
	off@76000000 { reg = <0 0x76000000 0 0x1000000>; no-map; status = "disabled"; };
	floating { size = <0 0x1800000>; no-map; };
	dsp@78000000 { compatible = "shared-dma-pool"; reg = <0 0x78000000 0 0x100000>; no-map;
		phandle = <0x9000>; };
}; };'

# The kernel says where it put a node without a reg only by the size of an entry.
floating_address() {
	local range name

	while read -r range _ name; do
		[ "$name" != reserved ] || [ $((0x${range#*-} + 1 - 0x${range%-*})) != $((0x1800000)) ] ||
			echo "0x${range%-*}"
	done </proc/iomem | head -n 1
}

inside() {
	criterion reserved/reserved --filter 'node/*'
	check "a node without a reg is named" prints 1 'node floating has no reg' physbuf info reserved
	check "also at its address" \
		prints 1 'node floating has no reg' physbuf info "reserved:1M@$(floating_address)"
	check "a CMA pool leads to its heap" \
		prints 1 'pool@74000000 is a reusable .*dmaheap:cma' physbuf info reserved
	check "a disabled node is named" prints 1 'off@76000000 is disabled' physbuf info reserved
	check "so is a driver's pool" \
		prints 1 'dsp@78000000 is a "shared-dma-pool"' physbuf info reserved
	check "a contiguous buffer of huge pages is proposed" \
		prints 0 '^hugepagesz=32M hugepages=' physbuf reserve 64M --huge
}

# ignored PROPERTY
ignored() {
	grep -q '^40000000-.* : System RAM' /proc/iomem
	[ "$(grep -c '70000000-70ffffff' /proc/iomem)" = 0 ]
	prints 1 "$1" physbuf info reserved
	prints 1 "$1" physbuf info "$adc,force"
	prints 1 "System RAM.*$1" unprivileged physbuf info reserved:1M@0x70000000,force
	prints 1 "reserved +nothing" unprivileged physbuf doctor --no-gpu
	prints 1 '^problem \[dt-nodes-ignored\]' physbuf doctor --no-gpu
}

without_ranges() {
	check "without ranges, no node is listed or opened" ignored 'no ranges property'
	check "mem= is explained when opening" prints 1 'mem= limits the amount' physbuf info reserved
	check "and by reserve" prints 1 'mem= limits the amount.*no-map node' physbuf reserve 256M
	check "and by the doctor" prints 1 '^note \[dt-mem-limit\]' physbuf doctor --no-gpu
}

with_other_cell_counts() {
	check "nor with cell counts unlike the root's" ignored '#size-cells = <1>, and the root has <2>'
}

boot inside --tree "$faulty_nodes"
boot without_ranges --append mem=1G --tree '/ { reserved-memory { /delete-property/ ranges; }; };'
boot with_other_cell_counts --tree '/ { reserved-memory { #size-cells = <1>;
	adc@70000000 { reg = <0 0x70000000 0x1000000>; }; }; };'
