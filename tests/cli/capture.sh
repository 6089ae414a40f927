#!/bin/bash
# capture.sh PHYSBUF DEVICE: capture of FIFOs, character devices and counters in files.
set -uo pipefail

PATH=$(dirname "$(realpath "$1")"):$(dirname "$(realpath "$2")"):$PATH
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=tests/recording/helpers.sh
. "$top/tests/recording/helpers.sh"

# start_fifo OPTION...: captures a FIFO, whose other end is descriptor 7.
start_fifo() {
	rm -f fifo
	mkfifo fifo
	start_capture fifo "$@"
	exec 7>fifo
	sent=0
}

# send SIZE: the next bytes of the pattern.
send() {
	sent=$((sent + $1))
	device pattern "$sent" | tail -c "$1" >&7
}

a_fifo_is_published_as_it_comes() {
	start_fifo --header datatype=ri16_le --header channels=3
	start_record shot
	for size in 1 4 3 1000 7 70000 5; do
		send "$size"
		eventually has_ring ".position == $((sent / 6 * 6))"
	done
	send $((3000000 - sent))
	exec 7>&-
	capture_ends 0 '.size == 3000000 and .lost == 0'
	record_ends 0 '.size == 3000000 and .writer_died == false'
	is_intact shot 6
}

# The FIFO's writer finishes while the recorder is stopped, so it was never held back.
what_finds_no_space_is_dropped() {
	for shape in 1 10x5; do
		start_fifo --memory 64K --header datatype=ri16_le --header channels=3 \
			--header "shape=$shape"
		start_record shot
		kill -STOP "$recorder"
		send 3000000
		eventually has_ring '.position + .missing == 3000000 and .position > 65000'
		kill -CONT "$recorder"
		eventually has_ring '.readers[0].lag == 0'
		send 30000
		exec 7>&-
		capture_ends 1 '.size + .lost == 3030000 and .size > 95000'
		record_ends 1 ".lost == $(jq .lost captured) and .size == $(jq .size captured)"
		is_intact shot 6
	done
	(($(stat -c %s shot.sigmf-data) % 300 == 0))
}

a_reader_of_large_blocks_is_not_starved() {
	start_fifo --memory 64K --block 32K
	device read "$ring" 65000 holding </dev/null >got 7>&- &
	eventually has_readers 1
	send 30000
	eventually has_ring '.position == 30000'
	send 35000
	eventually has_ring '.readers[0].position == 65000'
	exec 7>&-
	capture_ends 0 '.size == 65000 and .lost == 0'
}

each_read_is_a_frame() {
	start_fifo --frames --block 4000 --memory 8K --header datatype=ri16_le
	start_record shot
	kill -STOP "$recorder"
	for size in 2 4000 4000 500 100; do
		send "$size"
		eventually has_ring ".position + .missing == $sent"
	done
	kill -CONT "$recorder"
	exec 7>&-
	capture_ends 1 '.size == 8102 and .lost == 500'
	record_ends 1 '.size == 8102 and .lost == 500'
	is_intact shot 2
	[ "$(od -An -v -j 16 -w48 -t u8 --endian little shot.physbuf-frames |
		awk '{ print $2, $4 }' | xargs)" = '2 0 4000 0 4000 0 100 500' ]
}

an_end_inside_a_sample_is_counted() {
	start_fifo --header datatype=ci16_le
	start_record shot
	send 1003
	exec 7>&-
	capture_ends 1 '.size == 1000 and .lost == 4'
	record_ends 1 '.size == 1000 and .lost == 4 and .writer_died == false'
}

an_error_leaves_what_was_captured() {
	start_fifo --frames --header datatype=ci16_le
	start_record shot
	send 1000
	eventually has_ring '.position == 1000'
	send 1003
	capture_ends 1 '.error.message | contains("1003 bytes") and contains("1000 bytes were captured")'
	record_ends 1 '.size == 1000 and .writer_died'
	is_intact shot 4
}

a_signal_finishes_the_stream() {
	mkfifo unopened
	start_capture unopened
	kill -TERM "$capturer"
	capture_ends 0 '.size == 0'

	start_capture /dev/zero --readers 1 --memory 1M
	has_ring '.position == 0'
	physbuf record --size 256K "$ring" shot
	cmp shot.sigmf-data <(head -c 256K /dev/zero)
	kill -INT "$capturer"
	wait "$capturer" || jq -e '.lost > 0' captured
	jq -e '.size >= 262144' captured
}

standard_input_is_a_source() {
	device pattern 5000 | prints_json 0 '.size == 5000' physbuf capture --json - "$ring"
}

fails() {
	prints 1 "$1" physbuf capture "$2" "$ring" "${@:3}"
	[ -z "$(compgen -G "/dev/shm/*.$ring*")" ]
}

bad_sources_are_named() {
	touch regular
	fails 'No such file.*udp://' absent
	fails 'physbuf replay' regular
	fails 'neither a character device' .
	fails 'does not fit in a ring' /dev/zero --block 2M --memory 1M
	fails 'whole number of pages' /dev/zero --memory 100000
	prints 2 'not key=value' physbuf capture /dev/zero "$ring" --header datatype
	prints 2 'valid name' physbuf capture /dev/zero ../x
}

# set_counter N: one byte, so that no sample sees half of a change.
set_counter() {
	printf '%b' "\\x$(printf %x "$1")" | dd of=a,b bs=1 seek=8 conv=notrunc status=none
}

# capture_counter SIZE RATE: the ring is a file with the pattern in it, and the counter starts at
# its third page.
capture_counter() {
	device pattern "$1" >memory
	truncate -s 4K a,b
	set_counter 2
	start_capture "counter:a\\,b,lead=4K,offset=8,unit=4K,rate=$2" --memory file:memory
	eventually has_ring '.position == 8192'
}

start_counter() {
	capture_counter 1048576 1K
	start_record shot
}

a_counter_is_published() {
	start_counter
	set_counter 3
	eventually has_data shot 4096
	kill -INT "$capturer"
	capture_ends 0 '.size == 4096 and .lost == 0'
	record_ends 0 '.size == 4096 and .writer_died == false'
	cmp -i 8192:0 -n 4096 memory shot.sigmf-data
}

a_counter_that_fails_is_an_error() {
	start_counter
	set_counter 200
	capture_ends 1 '.error | .code == "EPROTO" and (.message | contains("gained 811008 bytes"))'
	record_ends 1 '.size == 0 and .writer_died'

	start_counter
	truncate -s 0 a,b
	capture_ends 1 '.error.code == "ENODEV"'
	record_ends 1 '.size == 0 and .writer_died'

	start_counter
	physbuf rm --force "$ring"
	capture_ends 1 '.error.message | contains("removed")'
}

# The counter falls from the ring's last page to its first.
a_missing_wrap_is_named() {
	capture_counter 16384 1
	start_record shot 2>said
	set_counter 3
	eventually has_data shot 4096
	set_counter 0
	capture_ends 1 '.error.message | test("^[^;]*seems to return to 0[^;]*; add wrap=ring")'
	record_ends 1 '.size == 0 and .writer_died'
	grep 'exceeded its lead.*wrap= and rate=' said
}

# At that rate, the card could lap the ring between any two samples.
too_high_a_rate_is_named() {
	truncate -s 64K memory
	truncate -s 4K bar
	start_capture counter:bar,lead=4K,offset=0,wrap=ring,rate=10G --memory file:memory 2>warned
	start_record shot 2>said
	eventually has_ring '.estimated > 0 and .readers[0].lost > 0'
	prints 0 'rate= may be too high' physbuf top "$ring"
	kill -INT "$capturer"
	capture_ends 1 '.lost > 0'
	record_ends 1 '.lost > 0'
	grep 'a lower rate=' warned
	grep 'too high a rate=' said
}

bad_counters_are_named() {
	local source message

	truncate -s 4K bar
	truncate -s 1M memory
	while read -r source message; do
		fails "$message" "counter:$source" --memory file:memory
	done <<-'END'
		,offset=0,lead=4K,rate=1G the path of a file
		absent,offset=0,lead=4K,rate=1G No such file
		bar,lead=4K,rate=1G its offset=
		bar,offset=0,rate=1G needs lead=
		bar,offset=0,lead=4K rate=10G
		bar,offset,lead=4K,rate=1G offset= once
		bar,offset=0,offset=4,lead=4K,rate=1G offset= once
		bar,offset=x,lead=4K,rate=1G offset=
		bar,offset=4096,lead=4K,rate=1G 0x1000 is outside its file
		bar,offset=4092,bits=64,lead=4K,rate=1G 4092|0xffc
		bar,offset=2,lead=4K,rate=1G not aligned
		bar,offset=0,lead=1M,rate=1G lead
		bar,offset=0,lead=4K,rate=1G,bits=7 from 8 to 64
		bar,offset=0,lead=4K,rate=1G,colour=red colour
	END
	source=counter:bar,offset=0,lead=4K,rate=1G
	fails 'no card writes to new memory' $source
	fails 'only for a FIFO' $source --memory file:memory --frames
}

cases=(a_counter_is_published a_counter_that_fails_is_an_error bad_counters_are_named
	a_missing_wrap_is_named too_high_a_rate_is_named
	a_fifo_is_published_as_it_comes what_finds_no_space_is_dropped
	a_reader_of_large_blocks_is_not_starved each_read_is_a_frame
	an_end_inside_a_sample_is_counted an_error_leaves_what_was_captured
	a_signal_finishes_the_stream standard_input_is_a_source bad_sources_are_named)
[ $# -le 2 ] || cases=("${@:3}")
for case in "${cases[@]}"; do
	check "capture: $case" isolated "$case"
done
summary
