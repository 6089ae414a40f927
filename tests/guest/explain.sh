#!/bin/bash
# physbuf why and physbuf_explain(): each cause is provoked, then fixed by what was printed.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"
# shellcheck source=tests/guest/explain/common.sh
. "$(dirname "$0")/explain/common.sh"

base=0x120000000
card=/sys/bus/pci/devices/0000:00:10.0
thp=/sys/kernel/mm/transparent_hugepage/enabled

o_sync_is_a_fact() {
	local pid spec

	pid=$(start_mapper /dev/mem $base 4 sync open)
	reports 1 physbuf why --pid "$pid"
	report_has '^problem \[uncached-o-sync\]: .* is uncached, because /dev/mem was opened with O_SYNC'
	report_has 'descriptor [0-9]+ has O_SYNC'
	lacks probably
	grep -q 'State:.*sleeping' "/proc/$pid/status"

	spec=$(remedy_part uncached-o-sync 'reserved:[^, ]+')
	[ "$spec" = "reserved:4M@$base" ]
	reports 1 physbuf why --json --pid "$pid"
	report_has '"asked": "uncached"'
	report_has '"cause_inferred": false'
	stop_mappers
	is_healthy physbuf why "$spec"
}

o_sync_is_likely() {
	reports 1 physbuf why --pid "$(start_mapper /dev/mem $base 4 sync closed)"
	report_has '\[uncached-o-sync\]: .* probably because /dev/mem was opened with O_SYNC'
	report_has 'the descriptor is closed'
}

cached_is_not_reported() {
	is_healthy physbuf why --pid "$(start_mapper /dev/mem $base 4 plain open)"
	report_has 'write-back: the kernel.s PAT list'
	is_healthy physbuf why --pid "$(start_mapper /dev/mem $base 4 plain closed)"
}

overlap_names_the_other_process() {
	local first second

	first=$(start_mapper /dev/mem $base 4 sync open)
	second=$(start_mapper /dev/mem $((base + 0x3ff000)) 4 plain open)
	reports 1 physbuf why --pid "$second"
	report_has "^problem \[uncached-overlap\]"
	report_has "process $first \(mapper\) also maps 4 MiB at $base, with O_SYNC"
	report_has 'though write-back was asked for'
	lacks 'uncached-o-sync|probably'

	stop_mapper "$(remedy_part uncached-overlap 'process [0-9]+' | cut -d ' ' -f 2)"
	reports 1 physbuf why --pid "$second"
	remedy_part uncached-overlap '^map it again'
	stop_mappers
	is_healthy physbuf why --pid "$(start_mapper /dev/mem $((base + 0x3ff000)) 4 plain open)"
}

overlaps_are_listed() {
	local first second

	first=$(start_mapper /dev/mem $base 4 sync closed)
	second=$(start_mapper /dev/mem $base 4 plain closed)
	reports 1 physbuf why --pid "$second"
	report_has "process $first \(mapper\) also maps .* came first.* is unknown"
	reports 1 physbuf why --pid "$first"
	report_has "process $second \(mapper\) also maps .* came first.* is unknown"
}

mtrr_is_removed() {
	echo "base=$base size=0x1000000 type=uncachable" >/proc/mtrr
	reports 1 physbuf why --pid "$(start_mapper /dev/mem $base 4 plain open)"
	bash -ec "$(printed uncached-mtrr run)"
	stop_mappers
	is_healthy physbuf why --pid "$(start_mapper /dev/mem $base 4 plain open)"
}

mtrr_beyond_the_reservation_is_left() {
	local number status=0

	echo "base=$base size=0x8000000 type=uncachable" >/proc/mtrr
	reports 1 physbuf why --pid "$(start_mapper /dev/mem $base 4 plain open)" || status=$?
	number=$(grep -oE 'MTRR [0-9]+' /tmp/report | head -n 1)
	echo "disable=${number#MTRR }" >/proc/mtrr
	[ $status = 0 ]
	remedy_part uncached-mtrr 'do not change the MTRRs'
	lacks '^  run'
}

bar_becomes_write_combining() {
	local spec

	reports 1 physbuf why "file:$card/resource2"
	report_has '\[uncached-bar\]: .* BAR 2 of 0000:00:10.0'
	lacks measured
	spec=$(remedy_part uncached-bar 'file:[^ ]+')
	reports 1 physbuf why "$spec"
	lacks uncached-bar
	report_has '^problem \[write-combining-read\]'
}

asked_and_granted_differ() {
	local first

	first=$(start_mapper $card/resource2 0 4 plain open)
	reports 1 physbuf why --json --pid "$(start_mapper $card/resource2_wc 0 4 plain open)"
	report_has '"type": "uncached"'
	report_has '"asked": "write-combining"'
	report_has '"id": "uncached-overlap"'
	report_has "\"pid\": $first,"
}

registers_are_no_problem() {
	reports 0 physbuf why --pid "$(start_mapper /sys/bus/pci/devices/0000:00:11.0/resource0 0 1 sync open)"
	report_has '^ok: '
	report_has '^note \[uncached-bar\]'
}

unknown_asks_for_debugfs() {
	local pid

	pid=$(start_mapper /dev/mem $base 4 sync closed)
	umount /sys/kernel/debug
	reports 0 physbuf why --pid "$pid"
	lacks '^ok: |uncached-o-sync'
	bash -ec "$(printed cache-unknown run)"
	reports 1 physbuf why --pid "$pid"
	lacks cache-unknown
}

a_spec_is_only_read() {
	local spec=reserved:4M@$base

	outside guest-ram fill 9 "$base:4M"
	reports 1 physbuf why "$spec,cache=uc"
	printed uncached-o-sync cost | grep -q '(measured)$'
	is_healthy physbuf why "$spec,$(remedy_part uncached-o-sync 'cache=[a-z]+')"
	outside guest-ram check 9 "$base:4M"
}

small_pages_become_transparent() {
	echo never >$thp
	reports 0 physbuf why anon:16M
	bash -ec "$(printed small-pages run)"
	is_healthy physbuf why "$(remedy_part small-pages 'anon:[^ ]+')"
}

small_pages_become_hugetlb() {
	echo madvise >$thp
	echo 3 >/proc/sys/vm/nr_hugepages
	reports 0 physbuf why anon:16M,page=4K
	bash -ec "$(printed small-pages run)"
	is_healthy physbuf why "$(remedy_part small-pages 'huge:[^ ]+')"
}

affinity_is_widened() {
	reports 0 taskset -c 1 physbuf why ' anon:8M'
	is_healthy taskset -c 1 bash -ec "$(printed few-cpus run)"
}

variable_is_unset() {
	export PHYSBUF_THREADS=1
	reports 0 physbuf why anon:8M
	eval "$(printed few-cpus run)"
	is_healthy physbuf why anon:8M
}

cgroup_is_named() {
	local group=/sys/fs/cgroup/few

	echo '+cpu +cpuset' >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	echo $BASHPID >$group/cgroup.procs
	echo '100000 100000' >$group/cpu.max
	reports 0 physbuf why anon:8M
	echo max >"$group/$(remedy_part few-cpus 'cpu\.max')"
	echo 0 >$group/cpuset.cpus
	reports 0 physbuf why anon:8M
	lacks taskset
	echo 0-1 >"$group/$(remedy_part few-cpus 'cpuset\.cpus')"
	is_healthy physbuf why anon:8M
}

node_is_corrected() {
	is_healthy physbuf why anon:8M,node=1
	report_has 'node 1'

	# Emulated nodes share every CPU, so take them from one.
	echo >/tmp/no-cpus
	mount --bind /tmp/no-cpus /sys/devices/system/node/node1/cpulist
	reports 0 physbuf why anon:8M,node=1
	report_has '\[wrong-node\]: .* node 1, .* node 0'
	is_healthy physbuf why "anon:8M,$(remedy_part wrong-node 'node=[0-9]+')"
	umount /sys/devices/system/node/node1/cpulist
}

names_stay_text() {
	local program=$'/tmp/a"\e[2J\n\xff' node=$'/dev/m\e]0;$(x)\xc3' pid

	cp "$BUILD/tests/guest/explain/mapper" "$program"
	mknod "$node" c 1 1
	pid=$("$program" "$node" $base 4 sync open | tee -a /tmp/mappers)
	reports 1 physbuf why --pid "$pid"
	grep -qF 'a"\x1b[2J\x0a\xff' /tmp/report
	[ -z "$(tr -d ' -~\n' </tmp/report)" ]
	reports 1 physbuf why --json --pid "$pid"
	grep -qF '"name": "a\"\u001b[2J\u000a\\xff"' /tmp/report
	[ -z "$(tr -d ' -~\n' </tmp/report)" ]
}

inside() {
	criterion explain/explain
	test_case "O_SYNC is a fact while the descriptor is open" o_sync_is_a_fact
	test_case "O_SYNC is likely once it is closed" o_sync_is_likely
	test_case "a cached mapping is not reported" cached_is_not_reported
	test_case "an overlap names the process to end" overlap_names_the_other_process
	test_case "overlaps are listed when their order is unknown" overlaps_are_listed
	test_case "an MTRR is removed by the printed command" mtrr_is_removed
	test_case "an MTRR over more than reserved RAM gets no command" mtrr_beyond_the_reservation_is_left
	test_case "a BAR is not read, and its write-combining file is offered" bar_becomes_write_combining
	test_case "the type asked for and the type granted are both given" asked_and_granted_differ
	test_case "a program's registers are no problem" registers_are_no_problem
	test_case "an unknown type is fixed by mounting debugfs" unknown_asks_for_debugfs
	test_case "a spec is measured and never written" a_spec_is_only_read
	test_case "small pages are fixed by transparent huge pages" small_pages_become_transparent
	test_case "small pages are fixed by a filled pool" small_pages_become_hugetlb
	test_case "few CPUs: the affinity mask" affinity_is_widened
	test_case "few CPUs: the environment" variable_is_unset
	test_case "few CPUs: a quota and a cpuset" cgroup_is_named
	test_case "the wrong node" node_is_corrected
	test_case "paths and process names stay text" names_stay_text
	check "another user's process is rejected with the remedy" \
		prints 1 'sudo physbuf why --pid 1$' unprivileged "$(command -v physbuf)" why --pid 1
	check "a process that is gone" prints 1 'no process 999999' physbuf why --pid 999999
	check "a spec and a pid together" prints 2 'either' physbuf why 1M --pid 1
}

boot inside --append "memmap=64M\$$base numa=fake=2" -- \
	-object memory-backend-ram,id=bar,size=4M -device ivshmem-plain,memdev=bar,addr=0x10 \
	-device edu,addr=0x11
