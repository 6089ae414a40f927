#!/bin/bash
# Memory that a driver owns, or could: ramoops, persistent and soft-reserved memory, dma-buf heaps.
# Each command that a message prints is run, and must cure what the message is about.
# shellcheck disable=SC2016 # the dollars are the kernel's and jq's
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

line='memmap=1M$0x120000000,1M$0x124000000,64M!0x140000000,256M%0x160000000-1+0xefffffff'
line+=' ramoops.mem_address=0x120000000 ramoops.mem_size=0x100000 memhp_default_state=offline'

# doctor FILTER: applies the jq filter to the doctor's latest report.
doctor() {
	jq -er "$1" /tmp/doctor
}

examine() {
	physbuf doctor --no-gpu --json >/tmp/doctor || [ $? = 1 ]
}

# apply ID: runs the command of that finding.
apply() {
	local command

	command=$(doctor "first(.findings[] | select(.id == \"$1\")).command")
	sh -c "$command"
	examine
}

cure() {
	apply "$1"
	doctor "all(.findings[]; .id != \"$1\")"
}

ramoops_on_the_command_line() {
	prints 1 'as "ramoops" at 0x120000000-0x1200fffff' physbuf info reserved:1M@0x120000000,force
	doctor 'all(.reservations[]; .address != "0x120000000")'
}

ramoops_as_a_module() {
	physbuf info reserved:1M@0x124000000
	modprobe ramoops mem_address=0x124000000
	prints 1 'as "ramoops" at 0x124000000' physbuf info reserved:4K@0x124001000,force
}

persistent_memory_leads_to_dax() {
	prints 1 'open it as dax:' unprivileged physbuf info reserved:64M@0x140000000
	doctor '.findings[] | select(.id == "pmem-not-dax") | .command | test("ndctl.*namespace0.0")'
	modprobe -a nd_e820 nd_pmem
	cat /sys/bus/nd/devices/ndbus0/wait_probe
	prints 1 'conversion that physbuf doctor shows' physbuf info reserved:64M@0x140000000
	examine
	doctor '.memory[] | select(.kind == "pmem") | .name == "namespace0.0"'
	cure pmem-not-dax
	prints 1 'open it as dax:/dev/dax0.0$' physbuf info reserved:64M@0x140000000
	prints 1 'open it as dax:/dev/dax0.0$' unprivileged physbuf info reserved:64M@0x140000000
	physbuf info "$(doctor '.memory[] | select(.kind == "dax" and .zero_copy and .needs_root).spec')"
	prints 0 'existing +dax:/dev/dax0.0' unprivileged physbuf reserve 32M
}

soft_reserved_memory_is_taken_back_from_kmem() {
	local soft='.memory[] | select(.kind == "soft-reserved")' device

	doctor "$soft | .spec == null and .size == 268435456"
	apply dax-no-driver # makes the device, which this kernel does not bind
	cure dax-no-driver
	device=$(doctor "$soft | .name")
	modprobe kmem
	daxctl reconfigure-device --mode=system-ram --no-online "$device"
	examine
	doctor "$soft | .obstacle | test(\"kmem\")"
	cure dax-system-ram
	physbuf info "$(doctor "$soft | .spec")"
}

inside() {
	examine
	check "a crash log on the command line is never opened or listed" ramoops_on_the_command_line
	check "nor is one that modprobe was given" ramoops_as_a_module
	check "persistent memory leads to device DAX" persistent_memory_leads_to_dax
	check "soft-reserved memory is listed in each state" soft_reserved_memory_is_taken_back_from_kmem
	check "the doctor lists the heap" \
		prints 0 'dmaheap +as dmaheap:system,size=SIZE; needs root; .*only through a CPU copy' \
		physbuf doctor --no-gpu
	criterion files/files --filter 'dmaheap/*'
}

boot inside --kernel 6.12 --cpus 1 --append "$line"
