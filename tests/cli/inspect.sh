#!/bin/bash
# inspect.sh PHYSBUF DEVICE: peek and verify.
set -uo pipefail

PATH=$(dirname "$(realpath "$1")"):$(dirname "$(realpath "$2")"):$PATH
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=tests/recording/helpers.sh
. "$top/tests/recording/helpers.sh"

export COUNTER=1

peek_prints_what_hexdump_does() {
	local offset size

	{ head -c 1000 /dev/urandom && head -c 2M /dev/zero && seq 1000; } >memory
	for offset in 0 7 992 2098000; do
		for size in 1 8 9 16 48 1001; do
			diff <(hexdump -C -s $offset -n $size memory) \
				<(physbuf peek file:memory --offset $offset --size $size)
		done
	done
	diff <(hexdump -C memory) <(physbuf peek file:memory --size "$(stat -c %s memory)")
	diff <(hexdump -C -n 256 memory) <(physbuf peek file:memory)
	printf 'a\0\377' >three
	diff <(hexdump -C three) <(physbuf peek file:three)
	prints_json 0 '. == {offset: 1, size: 2, data: "00ff"}' physbuf peek --json file:three --offset 1
}

peek_rejects_what_is_not_there() {
	printf abc >three
	prints 1 'offset is 3, but file:three has only 3 bytes' physbuf peek file:three --offset 3
	prints 1 'size is 3, but file:three has only 2' physbuf peek file:three --offset 1 --size 3
	prints 2 'offset' physbuf peek file:three --offset x
	prints 1 'neither a ring nor a spec' physbuf peek "$ring"
	prints 1 'write file:three' physbuf peek three
	prints 1 'no buffer named' physbuf peek "anon:1M,name=$ring"
	prints 2 'unknown' physbuf peek anon:1M,nonsense
}

peek_sees_what_is_not_published_and_changes_nothing() {
	start_writer device script "$ring" 64K ,writer=card,lead=4K ''
	echo 'dma 4096' >&7
	device pattern 4096 | hexdump -C >expected
	eventually bash -c "physbuf peek $ring --size 4K | diff expected -"
	physbuf peek "anon,name=$ring" --size 4K | diff expected -
	has_ring '.position == 0 and .state == "running" and .readers == []'
	kill -KILL "$writer"
	wait "$writer" || [ $? = 137 ]
	for _ in 1 2; do
		physbuf peek "$(id -un)/$ring" --size 4K | diff expected -
	done
	has_ring '.state == "abandoned"'
}

peek_shows_which_parts_change() {
	local pid

	truncate -s $(((8 << 20) + 5)) memory
	prints 0 '^nothing changed' physbuf peek --changes file:memory
	for ((i = 0; ; i++)); do
		printf %08d $i | dd of=memory bs=8 seek=$((1 << 17)) conv=notrunc status=none
		printf %05d $i | dd of=memory bs=8 seek=$((1 << 20)) conv=notrunc status=none
		sleep 0.02
	done &
	pid=$!
	eventually prints_json 0 '.part_size == 256 and
		.changes == [{offset: 1048576, size: 256}, {offset: 8388608, size: 5}]' \
		physbuf peek --changes --json file:memory
	eventually prints 0 '^00100000  64 bytes changed' \
		physbuf peek --changes file:memory --offset 1M --size 4K
	kill $pid
}

# checks STATUS JQ-TEST OPTIONS STEP...: a ring and its recording give the same result.
checks() {
	local status=0 verifier

	start_writer device script "$ring" 64K "$3" ''
	physbuf verify --json "$ring" >verified 2>said 7>&- &
	verifier=$!
	start_record shot
	eventually has_readers 2
	printf '%s\n' "${@:4}" >&7
	end_input
	wait $verifier || status=$?
	wait "$recorder" || [ $? = 1 ]
	cat verified said
	[ $status = "$1" ]
	jq -e "$2" verified
	prints_json "$1" "$2" physbuf verify --json shot
	physbuf rm "$ring"
}

verify_accepts_counted_losses() {
	checks 0 '[.size, .lost, .errors] == [90001, 1006, 0]' '' \
		'write 30001' 'drop 1001' 'write 30000' 'write 30000' 'drop 5'
	checks 0 '[.size, .lost, .errors] == [300, 64, 0]' ,frames=8 \
		'write 100' 'hole 64' 'write 200'
	checks 0 '[.size, .lost, .errors] == [200, 0, 0]' ,frames=8,writer=card,lead=4K \
		'dma 100' 'publish 100' 'pad 28' 'dma 100' 'publish 100'
	checks 0 '[.size, .lost, .errors] == [200, 8, 0]' '' \
		'write 100' 'estimate 8' 'skip 402' 'write 100'
}

verify_finds_losses_that_were_not_counted() {
	checks 1 '[.size, .lost, .errors] == [30200, 8, 2]' '' \
		'write 30000' 'skip 400' 'write 100' 'drop 8' 'skip 4' 'write 100'
	grep 'at byte 30000, the counter jumps by 100 more' said
	grep 'at byte 30108, the counter jumps by 1 more' said
}

verify_places_a_drop_inside_a_record() {
	local verifier

	start_writer device script "$ring" 64K '' shape=32x32
	physbuf verify --json "$ring" >verified 7>&- &
	verifier=$!
	eventually has_readers 1
	printf '%s\n' 'write 1500' 'drop 400' 'write 1572' >&7
	end_input
	wait $verifier
	jq -e '[.size, .lost, .errors] == [3072, 400, 0]' verified
}

# The card laps the ring before it publishes, so the verifier first gets the next lap's bytes.
verify_withdraws_errors_after_an_exceeded_lead() {
	local verifier

	start_writer device script "$ring" 64K ,writer=card,lead=16K ''
	physbuf verify --json "$ring" >verified 2>said 7>&- &
	verifier=$!
	eventually has_readers 1
	printf '%s\n' 'dma 8192' 'publish 8192' >&7
	eventually has_ring '.readers[0].position == 8192'
	stop_and_wait $verifier
	printf '%s\n' 'dma 8192' 'publish 8192' 'dma 65536' >&7
	eventually prints 0 '^00003ffc  ff 4f' physbuf peek "$ring" --offset 16380 --size 4
	kill -CONT $verifier
	eventually grep 'jumps by 16384' said
	echo 'publish 65536' >&7
	end_input
	wait $verifier
	jq -e '.errors == 0 and .size + .lost == 81920' verified
	grep 'do not count' said
}

verify_reads_files_and_pipes() {
	device pattern 17000002 >file
	prints_json 0 '[.size, .errors] == [17000002, 0]' physbuf verify --json file
	prints_json 0 '.size == 1001' physbuf verify --json --size 1001 file
	prints_json 0 '.size == 17000001' physbuf verify --json - < <(tail -c +2 file)
	prints 1 'check its width and byte order' physbuf verify file --pattern counter32_be
	printf x | dd of=file bs=1 seek=16777217 conv=notrunc status=none
	prints 1 'at byte 16777217, 3 bytes are not the pattern' physbuf verify file
	prints 1 '^errors: 1 in 16.2 MiB' physbuf verify file
	prints 1 'nothing was checked' physbuf verify /dev/null
	prints 1 'nothing was checked' physbuf verify file --size 4
}

verify_never_guesses_what_is_meant() {
	prints 2 'no pattern "counter24"' physbuf verify x --pattern counter24
	prints 1 'no ring or file' physbuf verify "$ring"
	start_ring "$ring"
	device pattern 100 >"$ring"
	prints 2 'both a ring and a file' physbuf verify "$ring"
	prints 2 'for a ring' physbuf verify "./$ring" --oldest
	physbuf verify "./$ring"
	end_input
}

cases=(peek_prints_what_hexdump_does peek_rejects_what_is_not_there
	peek_sees_what_is_not_published_and_changes_nothing peek_shows_which_parts_change
	verify_accepts_counted_losses verify_finds_losses_that_were_not_counted
	verify_withdraws_errors_after_an_exceeded_lead verify_reads_files_and_pipes
	verify_places_a_drop_inside_a_record verify_never_guesses_what_is_meant)
[ $# -le 2 ] || cases=("${@:3}")
for case in "${cases[@]}"; do
	check "inspect: $case" isolated "$case"
done
summary
