#!/bin/bash
# command.sh PHYSBUF: the command, as far as it needs neither root nor a reservation.
set -uo pipefail

PATH=$(dirname "$(realpath "$1")"):$PATH
config=$(dirname "$(realpath "$1")")/../config.h
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"

mapfile -t verbs < <(verbs_in_help)
head -c 1000003 /dev/urandom >input

help_and_version() {
	[[ $(physbuf --version | sed -n 1p) =~ ^physbuf\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
	prints_json 0 '.version' physbuf --version --json
	prints 2 '^Usage' physbuf
	[ "${verbs[*]}" = 'info why doctor reserve copy bench ls rm top peek capture cat record replay send receive verify' ]
	[ "$(physbuf -h | wc -L)" -le 80 ]
	for verb in "${verbs[@]}"; do
		prints 0 '^Examples:' physbuf "$verb" --help
		prints 0 "^Usage: physbuf $verb" physbuf help "$verb"
		[ "$(physbuf "$verb" -h | wc -L)" -le 80 ]
	done
}

features_are_those_of_the_build() {
	local as_text='.features | to_entries[] | "\(.key) \(if .value then "yes" else "no" end)"'

	sed -n 's/^#define PB_HAVE_//p' "$config" | tr A-Z_ a-z- |
		sed 's/gather/&-kernel/; s/ 1$/ yes/; s/ 0$/ no/' | sort >built
	[ -s built ]
	for command in --version 'doctor --no-gpu'; do
		read -ra words <<<"$command"
		diff built <(physbuf "${words[@]}" --json | jq -r "$as_text" | sort)
		diff built <(physbuf "${words[@]}" |
			awk '!NF { on = 0 } on { print $1, $2 } /^Features/ { on = 1 }' | sort)
	done
}

options_agree_everywhere() {
	for verb in "${verbs[@]}"; do
		for option in $(options_of "$verb"); do
			grep -qF -- "*$option*" "$top/man/physbuf.1.scd"
			[ "$option" = --help ] ||
				prints 2 'option --zzzzzz' physbuf "$verb" "$option" --json --zzzzzz
		done
	done
}

usage_errors() {
	prints 2 'one argument' physbuf reserve --check ro quiet
	prints 2 'did you mean "doctor"' physbuf docter
	prints 2 'did you mean "info"' physbuf ifno
	prints 2 'did you mean "reserve"' physbuf reserved
	prints 2 'either --dax or --huge' physbuf reserve 1G --dax --huge
	prints 2 'group needs --dax' physbuf reserve 1G --group daq
	prints 2 'not a group name' physbuf reserve 1G --dax --group 'a; b'
	prints 2 'the verbs are' physbuf frobnicate
	prints 2 'did you mean --write' physbuf bench --wirte
	prints 2 'needs a value' physbuf copy a b --size
	prints 2 'given twice' physbuf copy a b --size 1 --size=2
	prints 2 'takes no value' physbuf bench --write=no
	prints 2 'one operand too many' physbuf doctor x
	prints 2 'both needed' physbuf copy a
	for verb in info why bench reserve; do
		prints 2 'octal' physbuf "$verb" 010M
	done
	prints 2 'is 0' physbuf bench --size 0
}

errors_are_json() {
	for verb in "${verbs[@]}" nonsense; do
		prints_json 2 '.error.code == "usage"' physbuf --json "$verb" --nonsense
	done
	prints_json 1 '.error | .code == "ENOENT" and (.message | contains("a\"\nb"))' \
		physbuf info $'file:./a"\nb' --json
}

# hints REGEX ARGUMENT...: the hint is on standard error alone. An empty REGEX means no hint.
hints() {
	physbuf "${@:2}" >output 2>errors || [ $? -le 2 ]
	cat errors
	[[ $(<output) != *hint:* ]]
	if [ "$1" ]; then
		grep -E -- "^physbuf: hint: .*$1" errors
	else
		[[ $(<errors) != *hint:* ]]
	fi
}

numbers_get_hints() {
	local address='4.5 GiB of new memory.* reserved:SIZE@0x120000000'

	for verb in info why; do
		hints "process $$ \(.*why --pid $$" "$verb" $$ --json
		jq -e ".size == $$" output
	done
	hints "why --pid $$" bench --no-gpu --size 1 $$
	hints '' bench --no-gpu --size $$
	hints '' info "anon:$$"
	hints '' info "${$}B"
	hints '' info 4194305 # above PID_MAX_LIMIT

	# The hint comes before the open, and cache=wc makes that fail without allocating.
	for verb in info why bench; do
		hints "$address" "$verb" 0x120000000,cache=wc
		[[ $(head -n 1 errors) = *hint* ]]
	done
	hints "$address" replay input "hints-$$" --memory 0x1_2000_0000,cache=wc
	# A number that is too large for a buffer, as most addresses are on a 32-bit CPU.
	hints 'reserved:SIZE@0x20000000000000$' info 0x20000000000000 --json
	jq -e '.error.code == "usage"' output
	hints '16 MiB of new memory' info 0x1000000 --json
	jq -e '.size == 16777216' output
	hints 'a path.* reserved:SIZE@0x120000000' copy 0x120000000 out
	hints '' info 0x100000
	hints '' info 16777216
	hints '' info 0x20M
	hints 'write reserved:1G@0x120000000,readonly$' info 1G@0x120000000,readonly
	hints 'write reserved:1G@0x120000000$' copy 1G@0x120000000 out
}

# No device is opened: the command either rejects the operand, or finds no such file.
paths_get_hints() {
	local name=$'it\'s, $(a) \\ \e[2J'

	for verb in info why bench; do
		hints 'write file:/dev/uio0$' "$verb" /dev/uio0
	done
	hints 'write file:/dev/uio0,size=1M$' replay input adc --memory /dev/uio0,size=1M
	hints 'write dax:/dev/dax9.9$' info /dev/dax9.9
	hints 'write dmaheap:system,size=SIZE$' info /dev/dma_heap/system
	hints 'write reserved:SIZE@ADDRESS$' info /dev/mem
	hints 'write file:/dev/uio999$' copy /dev/uio999 out
	hints 'write file:input$' info input --json
	jq -e '.error.code == "usage"' output
	hints '' info nonsense
	hints '' info .
	hints '' copy input out
	hints '' copy --json /dev/uio999 -

	cp input "$name"
	hints 'write ' info "$name"
	[[ $(<errors) != *$'\e'* ]]
	eval "physbuf info $(sed -n 's/.*hint: .*; write //p' errors)"
}

names_get_hints() {
	local name=hints-$$

	physbuf copy input "anon:1000003,name=$name"
	hints "write anon,name=$name\$" info "$name"
	physbuf rm "$name"
	start_ring "$name"
	hints "$name is a ring" why "$name"
	end_input
}

names_stay_text() {
	local name=$'evil\e[2J\xff'

	cp input "$name"
	physbuf info "file:$name" >output
	physbuf copy "$name.missing" x 2>>output || [ $? = 1 ]
	[ "$(grep -c 'evil\\x1b\[2J\\xff' output)" -ge 2 ]
	[ "$(grep -c $'\e' output)" = 0 ]
	prints_json 0 '.spec | contains("evil\u001b")' physbuf info "file:$name" --json
}

colour_is_for_terminals() {
	unset NO_COLOR
	[[ $(on_terminal 'physbuf doctor --no-gpu') = *$'\e['* ]]
	[[ $(NO_COLOR=1 on_terminal 'physbuf doctor --no-gpu') != *$'\e'* ]]
	[[ $(on_terminal 'TERM=dumb physbuf doctor --no-gpu') != *$'\e'* ]]
	[[ $(on_terminal 'physbuf doctor --no-gpu --json') != *$'\e'* ]]
	[[ $(TERM=xterm physbuf doctor --no-gpu) != *$'\e'* ]]
}

progress_is_for_terminals() {
	prints 0 '% .* of 976.5 KiB at' on_terminal 'physbuf copy input anon:1000003'
	prints 0 'host to buffer: memcpy' on_terminal 'physbuf bench --no-gpu 4K'
	prints 2 'garble' on_terminal 'physbuf copy anon:1K -'
	[ -z "$(physbuf copy input anon:1000003 2>&1)" ]
}

lost_output_is_an_error() {
	prints 1 'No space' bash -c 'physbuf --help >/dev/full'
	prints 1 'No space' bash -c 'physbuf copy file:input - >/dev/full'
	prints 1 'cannot write' bash -c 'physbuf info 1M >&-'
	prints 1 'safely written' bash -c 'ulimit -f 100; physbuf copy file:input limited'
}

info() {
	prints_json 0 '.source == "anon" and .size == 5000 and .held_size > 5000 and
		.cache == "write-back" and .cuda == "untried" and
		(.extents_refusal or ([.extents[].size] | add) == 5000)' physbuf info anon:5000 --json
	prints 0 'read-only' physbuf info file:input,readonly
	prints 1 'no PCI device' physbuf info 1M --device ffff:ff:1f.7
	prints 1 'or use reserved memory' physbuf info 1M,cache=uc
	for spec in 1M anon:1M huge:2M file:input; do
		prints_json 1 '.error.message | test("write-combining") and (test("reserved") | not)' \
			physbuf info "$spec,cache=wc" --json
	done
}

copy_round_trips() {
	head -c $((70 << 20)) /dev/urandom >large
	for file in input large; do
		truncate -r "$file" buffer
		physbuf copy "$file" file:buffer
		physbuf copy file:buffer out
		cmp "$file" out
		physbuf copy file:buffer - | physbuf copy - ./reserved
		cmp "$file" reserved
		truncate -s 0 buffer && truncate -r "$file" buffer
		physbuf copy "file:$file" file:buffer
		cmp "$file" buffer
	done
	physbuf copy file:input out
	cmp input out
	physbuf copy --json --size 10 file:input,offset=5 - 2>answer | cmp - <(tail -c +6 input | head -c 10)
	jq -e '.size == 10' answer
	physbuf copy /proc/version out
	cmp /proc/version out
}

copy_rejects_what_does_not_fit() {
	head -c 1000002 /dev/zero | tee buffer >before
	prints 1 'do not fit.*nothing was written' physbuf copy input file:buffer
	prints 1 'do not fit' physbuf copy - file:buffer <input
	prints 1 'do not fit' physbuf copy file:input file:buffer
	cmp before buffer
	prints 1 'more follows' physbuf copy - file:buffer < <(cat input)
	physbuf copy --size 1000002 input file:buffer
	{ read -rN 1 && physbuf copy - file:buffer; } < <(printf x && cat before)
	cmp before buffer
}

copy_rejects_short_input() {
	cp input buffer
	printf abc >short
	prints 1 'has 3 bytes where 1000003 are needed' physbuf copy short file:buffer
	prints 1 'ended after 0 of' physbuf copy /dev/null file:buffer
	prints 1 'has 3 bytes' physbuf copy --size 4 short buffer
	cmp input buffer
	prints 1 'ended after 2 of 1000003' physbuf copy - file:buffer < <(printf xy)
	physbuf copy --short short file:buffer
	printf z | physbuf copy --short - file:buffer
	cmp buffer <(printf zbc && tail -c +4 input)
}

copy_loses_nothing() {
	cp input kept
	ln -f kept link
	prints 1 overlap physbuf copy file:kept link
	prints 1 overlap physbuf copy kept kept
	prints 1 overlap physbuf copy file:kept,size=8K file:link,offset=4K,size=8K
	prints 1 'No such file' physbuf copy missing kept
	prints 1 directory physbuf copy . kept
	prints 1 readonly physbuf copy input file:kept,readonly
	cmp input kept
	physbuf copy file:kept,size=4K file:link,offset=4K,size=4K
	cmp -n 4096 -i 0:4096 input kept
}

nothing_writes_to_a_running_ring() {
	local ring=running-$$ writer

	head -c 1M /dev/urandom | tee memory >before
	ln -f memory link
	rm -f go
	mkfifo go
	physbuf replay --readers 0 --memory file:memory,offset=512K - "$ring" <go &
	writer=$!
	exec 7>go
	eventually physbuf top "$ring"
	for to in file:memory file:link,offset=1020K link; do
		prints_json 1 ".error | .code == \"EBUSY\" and (.message | contains(\"$ring\"))" \
			physbuf copy --json --size 4K input "$to"
	done
	prints 1 "$ring" bash -c 'physbuf copy input - 1<>memory'
	prints 1 "$ring" physbuf bench --no-gpu --write --size 4K file:memory
	physbuf bench --no-gpu --size 4K file:memory
	physbuf copy file:memory out
	cmp before out
	physbuf copy --size 512K input file:memory,size=512K
	end_input
	physbuf copy input memory
}

# is_drained DESCRIPTOR
is_drained() {
	! read -rt 0 -u "$1"
}

# The pipe stays open. Its last 64 KiB may be unread when the writer returns, so wait for that too.
copy_writes_what_it_read_before_a_signal() {
	local signal pid pipe status

	mkfifo stream
	for signal in INT TERM HUP; do
		env --default-signal physbuf copy - "out.$signal" <stream &
		pid=$!
		exec {pipe}<>stream
		cat input >&"$pipe"
		eventually is_drained "$pipe"
		kill -s "$signal" "$pid"
		wait "$pid" && status=0 || status=$?
		exec {pipe}>&-
		[ "$status" = $((128 + $(kill -l "$signal"))) ]
		cmp input "out.$signal"
	done
}

copy_never_creates_a_named_source() {
	local name=test-$$ advice

	cp input kept
	prints 1 "no buffer named \"$name\"" physbuf copy "anon:1M,name=$name" kept
	prints 1 'start its writer' physbuf info "anon:1M,name=$name,readonly"
	prints 1 'put anon: or huge: before' physbuf copy "1M,name=$name" kept
	cmp input kept

	physbuf copy input "anon:1000003,name=$name"
	advice=$(physbuf info "huge,name=$name" 2>&1 || [ $? = 1 ])
	physbuf copy "$(sed -E 's/.*open it as ([^ ]*), .*/\1/' <<<"$advice")" out
	rm "${advice##* rm }"
	cmp input out
	prints 1 'no buffer named' physbuf info "anon,name=$name"
}

bench() {
	prints_json 0 '.written and .open_seconds >= 0 and
		[.copies[] | select(.from == "buffer").size] == [4096, 16384, 65536, 102400] and
		all(.copies[]; .bytes_per_second > 0 and .plain.bytes_per_second > 0) and
		any(.copies[]; .to == "buffer") and
		([.cold_copies[].size] | unique == [4096, 16384])' physbuf bench --no-gpu --json 100K
	physbuf bench --no-gpu --size 8K >output
	grep -E '8 KiB +memcpy +1 .*B/s .*x +[#|]' output
	grep 'each byte once' output
	grep 'ms to open' output
	prints 1 'has only' physbuf bench 4K --size 8K
	prints 2 'remove --write' physbuf bench --stream --write
	prints 1 'GPU|CUDA' env CUDA_VISIBLE_DEVICES=-1 physbuf bench --stream
}

# A size of 1023.9 KiB is the widest. The mock driver of tests/fault stands in for a GPU.
bench_fits_80_columns() {
	local mock=${config%/src/*}/tests/fault

	CUDA_VISIBLE_DEVICES=-1 physbuf bench --size 1048575 >output
	on_terminal 'stty columns 100; CUDA_VISIBLE_DEVICES=-1 physbuf bench --size 1 2>/dev/null' |
		tr -d '\r' >>output
	grep 'no GPU' output
	if [ -e "$mock/libcuda.so.1" ]; then
		LD_LIBRARY_PATH=$mock physbuf bench --size 1048575 >>output
		LD_LIBRARY_PATH=$mock physbuf bench --stream --size 4K 64K >>output
		grep 'paced at' output
	fi
	cat output
	[ "$(wc -L <output)" -le 80 ]
}

bench_only_reads_what_it_did_not_allocate() {
	cp input buffer
	prints_json 0 'all(.copies[]; .from == "buffer")' physbuf bench --no-gpu --json file:buffer
	cmp input buffer
	prints 2 contradict physbuf bench --write file:buffer,readonly
	physbuf bench --no-gpu --write --size 1000003 file:buffer
	[ -z "$(tr -d Z <buffer | head -c 1)" ]
}

# A name that the manual lacks cannot be relied on, and one that it has cannot change.
json_fields_are_in_the_manual() {
	{
		physbuf info 1M --json
		physbuf copy input anon:1000003 --json
		physbuf bench 4K --json
		physbuf doctor --json || [ $? = 1 ]
		physbuf info --json || [ $? = 2 ]
	} | jq -r '.. | objects | keys[]' | sort -u >keys
	while read -r key; do
		grep -qF "*$key*" "$top/man/physbuf-json.7.scd"
	done <keys
}

for case in help_and_version features_are_those_of_the_build options_agree_everywhere \
	usage_errors errors_are_json numbers_get_hints paths_get_hints names_get_hints \
	names_stay_text colour_is_for_terminals progress_is_for_terminals lost_output_is_an_error \
	info copy_round_trips copy_rejects_what_does_not_fit copy_rejects_short_input \
	copy_loses_nothing nothing_writes_to_a_running_ring copy_writes_what_it_read_before_a_signal \
	copy_never_creates_a_named_source bench bench_fits_80_columns \
	bench_only_reads_what_it_did_not_allocate \
	json_fields_are_in_the_manual; do
	check "command: $case" "$case"
done
summary
