#!/bin/bash
# physbuf copy, info, bench and peek on reserved memory, and doctor's remedies as it prints them.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

base=0x120000000
range=$base:80M
card=0000:00:02.0
machine=(-machine kernel-irqchip=split -device 'intel-iommu,intremap=on' -device 'edu,addr=2')
pool=/proc/sys/vm/nr_hugepages

to_a_file_and_back() {
	outside guest-ram fill 1 "$range"
	physbuf copy reserved "$GUEST_DISK/shot"
	guest-ram pattern 1 80M | cmp - "$GUEST_DISK/shot"
	outside guest-ram fill 2 "$range"
	physbuf copy "$GUEST_DISK/shot" reserved
	outside guest-ram check 1 "$range"
}

through_pipes_and_uncached() {
	guest-ram pattern 3 1000003 | physbuf copy - "reserved:1000003@$base"
	physbuf copy "reserved:1000003@$base,cache=uc" - | cmp - <(guest-ram pattern 3 1000003)
	physbuf copy "reserved:1M@$base" "reserved:1M@$((base + 0x100000))"
	outside guest-ram check 3 "$((base + 0x100000)):1000003"
}

rejected_copies_write_nothing() {
	outside guest-ram fill 4 "$base:2M"
	head -c 1048577 /dev/zero >/tmp/long
	prints 1 'do not fit' physbuf copy /tmp/long "reserved:1M@$base"
	prints 1 'are needed' physbuf copy /tmp/long "reserved:2M@$base"
	ln -s /dev/mem /tmp/mem
	prints 1 'reserved:SIZE@ADDRESS' physbuf copy /tmp/long /tmp/mem
	prints 1 'reserved:SIZE@ADDRESS' physbuf copy - /tmp/out </dev/mem
	prints 1 overlap physbuf copy "reserved:1M@$base,nonexclusive" \
		"reserved:1M@$((base + 4096)),nonexclusive"
	prints 0 'only read' physbuf bench --size 1M reserved
	outside guest-ram check 4 "$base:2M"
}

streams_of_the_wrong_length() {
	outside guest-ram fill 5 "$((base + 0x100000)):4K"
	prints 1 'more follows' physbuf copy /dev/zero "reserved:1M@$base"
	outside guest-ram check 5 "$((base + 0x100000)):4K"
	head -c 100 /dev/zero | prints 1 'ended after 100 of' physbuf copy - reserved
}

a_full_disk() {
	local free

	free=$(df -B1 --output=avail "$GUEST_DISK" | tail -n 1)
	fallocate -l $((free - (8 << 20))) "$GUEST_DISK/ballast"
	fallocate -l 1G "$GUEST_DISK/more" || true
	truncate -s -8M "$GUEST_DISK/ballast"
	prints 1 'No space.*safely written' physbuf copy reserved "$GUEST_DISK/second"
}

a_named_buffer_is_only_read() {
	guest-ram pattern 6 64K | physbuf copy - anon:64K,name=adc
	physbuf bench --size 64K anon:64K,name=adc
	physbuf copy anon:64K,name=adc - | cmp - <(guest-ram pattern 6 64K)
}

# The replay has the range's lock, and the card outside writes where nothing is published.
a_running_ring_is_peeked_at() {
	local far=$((base + (70 << 20)))

	mkfifo /tmp/input
	physbuf replay --readers 0 --memory reserved - adc </tmp/input &
	exec 7>/tmp/input
	eventually physbuf top adc
	outside guest-ram fill 7 "$far:100"
	guest-ram pattern 7 100 | od -An -v -tx1 | tr -d ' \n' >/tmp/expected
	for memory in adc reserved; do
		physbuf peek "$memory" --offset 70M --size 100 --json | jq -j .data | cmp /tmp/expected
	done
	exec 7>&-
	wait $!
}

# examine [OPTION]: leaves the doctor's report in /tmp/doctor. Its status is 1 for a problem.
examine() {
	physbuf doctor "$@" >/tmp/doctor || [ $? = 1 ]
}

# finding ID FIELD: fails if doctor does not find it.
finding() {
	examine --json && jq -er ".findings[] | select(.id == \"$1\").$2" /tmp/doctor
}

lacks() {
	examine --json && jq -e "all(.findings[]; .id != \"$1\")" /tmp/doctor
}

# fixed ID: the finding is raised, and is gone once the command printed for it has run.
fixed() {
	local command

	examine
	command=$(sed -n "/\[$1\]/,/^\$/s/^  run  *//p" /tmp/doctor)
	[ -n "$command" ]
	eval "$command"
	lacks "$1"
}

missing_node() {
	rm /dev/mem
	prints 1 'problem \[devmem-node-missing\]' physbuf doctor
	prints 1 'reserved:SIZE@ADDRESS' physbuf copy /dev/null /dev/mem
	fixed devmem-node-missing
	physbuf info reserved
}

leftover_files() {
	local file=$'/mnt/huge/it\'s; $(touch pwned)\n\e[2J'

	mkdir /mnt/huge
	mount -t hugetlbfs none /mnt/huge
	echo 8 >$pool
	fallocate -l 12M "$file"
	physbuf info huge:4M,name=adc2
	{
		lacks huge-leftover-files
	} 7<"$file"
	[ "$(unprivileged physbuf doctor | grep -c ' rm ')" = 0 ]
	finding huge-pool-exhausted id
	fixed huge-leftover-files
	fixed huge-named-idle
	grep -qx 8 /sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages
}

exhausted_pool() {
	fallocate -l 16M /mnt/huge/all
	fixed huge-pool-exhausted
	physbuf info huge:2M
}

cgroup_limit() {
	echo +hugetlb >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/pod
	echo 0 >/sys/fs/cgroup/pod/hugetlb.2MB.max
	echo $BASHPID >/sys/fs/cgroup/pod/cgroup.procs
	fixed huge-cgroup-limit
	physbuf info huge:2M
}

no_thp() {
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	fixed thp-disabled
}

# low_memlock SOFT:HARD
low_memlock() {
	export -f examine fixed lacks
	prlimit --memlock="$1" setpriv --bounding-set -ipc_lock bash -ec 'fixed memlock-low'
}

uncached_mapping() {
	local holder

	mkfifo /tmp/fifo
	exec 7<>/tmp/fifo
	physbuf copy - "reserved:4K@$base,cache=uc" </tmp/fifo 7>&- &
	holder=$!
	eventually grep -q /dev/mem "/proc/$holder/maps"
	finding reservation-uncached id
	kill $holder
	wait $holder || true
	lacks reservation-uncached
}

without_root() {
	unprivileged physbuf doctor --json >/tmp/answer
	jq -e --arg base $base '(.privileged | not) and (.devmem.usable | not) and
		.reservations == [{address: $base, size: 83886080, confirmed: false,
			spec: "reserved:80M@\($base)"}] and
		any(.findings[]; .id == "not-root") and
		all(.findings[]; .severity != "problem")' /tmp/answer
	unprivileged physbuf doctor | grep 'sudo prlimit'
}

note_the_iommu_remedy() {
	finding iommu-translates remedy | sed 's/.*boot with //' >"$WORK/remedy"
	prints 1 'IOMMU' physbuf info reserved --device $card
}

first_boot() {
	local bar=file:/sys/bus/pci/devices/$card/resource0,size=4K

	check "copy moves a reservation to a file and back" to_a_file_and_back
	check "copy takes pipes, odd sizes and uncached memory" through_pipes_and_uncached
	check "a rejected copy writes nothing" rejected_copies_write_nothing
	check "a stream of the wrong length is an error" streams_of_the_wrong_length
	check "a full disk is an error" a_full_disk
	check "info shows the address" prints 0 "$base +80 MiB" physbuf info reserved
	check "bench rejects a BAR" prints 1 'add --force' physbuf bench "$bar"
	check "bench reads a BAR if forced" prints 0 '4 KiB +uncached' physbuf bench --force "$bar"
	check "peek rejects a BAR" prints 1 'add --force' physbuf peek "$bar"
	check "peek reads a BAR if forced" prints 0 '^00000000  ed 00 00 01' \
		physbuf peek --force --size 4 "$bar"
	check "peek reads memory that a ring has locked" a_running_ring_is_peeked_at
	check "bench only reads a named buffer" a_named_buffer_is_only_read

	check "doctor lists the reservation" prints 0 "reserved:80M@$base" physbuf doctor
	check "doctor without root" without_root
	check "doctor sees an uncached mapping" uncached_mapping
	check "doctor sees the IOMMU" note_the_iommu_remedy
	check "remedy: a missing node" missing_node
	check "remedy: an empty pool" fixed huge-pool-empty
	check "remedy: leftover files" leftover_files
	check "remedy: an exhausted pool" exhausted_pool
	check "remedy: a cgroup's limit" cgroup_limit
	check "remedy: transparent huge pages" no_thp
	check "remedy: a soft memlock limit" low_memlock 65536:unlimited
	check "remedy: a hard memlock limit" low_memlock 65536:65536
}

second_boot() {
	check "remedy: the IOMMU" lacks iommu-translates
	check "doctor counts the devices passed through" prints 1 ' [1-9][0-9]* passed' physbuf doctor
	check "info shows a bus address" prints 0 "as seen by $card" physbuf info 2M --device $card
	check "doctor sees a lost dollar sign" prints 1 'problem \[memmap-no-address\]' physbuf doctor
	check "doctor sees lockdown" finding devmem-lockdown id
}

boot first_boot --disk --timeout 600 --append "memmap=80M\$$base intel_iommu=on" -- "${machine[@]}"
boot second_boot --append "memmap=5GG intel_iommu=on lockdown=integrity $(cat "$WORK/remedy")" \
	-- "${machine[@]}"
