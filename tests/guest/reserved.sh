#!/bin/bash
# Reserved memory, on machines that set it aside in each way that x86 has.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

base=0x120000000

suite() {
	criterion reserved/reserved --filter "$1/*"
}

one() {
	suite one
	criterion "$BUILD/tests/fault/fault-guest" --filter 'privileged/reserved*'
}

none() {
	suite none
}

lockdown() {
	suite lockdown
}

cut_off() {
	suite tail
}

forms() {
	suite forms
	modprobe -a nd_e820 nd_pmem
	eventually test -e /dev/pmem0
	suite pmem
}

# The kernel is loaded at 16M, in the middle of the first range.
# shellcheck disable=SC2016 # the dollars are the kernel's
every_form='memmap=88M$8M memmap=4M$0x120000000,4M%0x128000000-1+2,4M#0x130000000'
every_form+=" memmap=4M%0x138000000 memmap=128M!5G memmap=4M\$0xf000000000 mem=7G crashkernel=64M"

boot one --timeout 900 --append "memmap=256M\$$base" -- -device edu,addr=1
boot none
boot lockdown --append "iomem=relaxed lockdown=integrity memmap=16M\$$base"
boot cut_off --append 'mem=4000M memmap=4000M@4096M'
boot forms --append "$every_form"
