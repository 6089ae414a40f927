#!/bin/bash
# cat.sh PHYSBUF DEVICE: physbuf cat.
set -uo pipefail

PATH=$(dirname "$(realpath "$1")"):$(dirname "$(realpath "$2")"):$PATH
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=tests/recording/helpers.sh
. "$top/tests/recording/helpers.sh"

# start_cat OUTPUT [OPTION...]: returns when it has its reader.
start_cat() {
	physbuf cat "$ring" "${@:2}" >"$1" 2>errors 7>&- 8<&- &
	cat=$!
	eventually has_readers 1
}

cat_ends() {
	local status=0

	wait "$cat" || status=$?
	cat errors
	[ "$status" = "$1" ]
}

# ends_with_the_last_of SIZE: it lost the start of so much of the pattern, and wrote the rest.
ends_with_the_last_of() {
	cat_ends 1
	[ -s out ]
	device check out <<<"0 $(($1 - $(stat -c %s out)))"
}

has_size() {
	[ "$(stat -c %s "$1")" = "$2" ]
}

sox_gets_the_samples_unchanged() {
	device pattern 3000000 >raw
	physbuf replay --memory 1M --readers 1 --header datatype=ri16_le --header channels=2 raw "$ring" &
	physbuf cat --wait "$ring" 2>errors | sox -t s16 -r 48k -c 2 - sound.flac
	sox sound.flac -t s16 - | cmp - raw
	[ ! -s errors ]
}

frames_and_gaps() {
	physbuf replay "$fixture" "$ring" &
	physbuf cat --wait "$ring" >out 2>errors && false
	cmp out "$fixture.sigmf-data"
	[ "$(grep -oE 'gap of [0-9]+ bytes follows the first [0-9]+' errors | tr -dc '0-9 \n' | xargs)" = \
		'8 16 40 48 4 96' ]
	grep '52 bytes were lost' errors
}

many_gaps_are_summed() {
	start_writer device script "$ring" 64K '' ''
	start_cat out
	printf 'write 10 drop 3\n%.0s' {1..500} >&7
	end_input
	cat_ends 1
	has_size out 5000
	[ "$(awk '/a gap of/ { n++ } /further gaps/ { n += $9 } END { print n }' errors)" = 500 ]
	[ "$(wc -l <errors)" -lt 200 ]
}

a_slow_stream_is_passed_on_as_it_comes() {
	start_writer device script "$ring" 64K '' ''
	start_cat out --json
	echo write 7 >&7
	eventually has_size out 7
	kill -TERM "$cat"
	cat_ends 0
	jq -e '.size == 7 and .lost == 0 and .writer_died == false' errors
}

a_closed_pipe_ends_it_quietly() {
	device pattern 1000 >raw
	physbuf replay --loop --readers 1 raw "$ring" &
	physbuf cat --wait "$ring" 2>errors | head -c 3000 | cmp - <(cat raw raw raw)
	[ ! -s errors ]
	kill $!
	wait $!

	start_writer device script "$ring" 64K '' ''
	physbuf cat "$ring" 2>errors 7>&- | true
	[ ! -s errors ]
}

a_stalled_pipe_does_not_outlast_a_signal() {
	mkfifo pipe
	exec 8<>pipe
	start_writer device cpu "$ring" 40000000 ''
	start_cat pipe
	end_input
	kill -TERM "$cat"
	cat_ends 0
}

a_fifo_is_opened_before_the_ring() {
	mkfifo pipe
	prints 1 "$ring" physbuf cat "$ring" pipe
	start_writer device script "$ring" 64K '' ''
	on_terminal "physbuf cat --oldest --size 600 $ring pipe" >shown 7>&- &
	eventually grep -a 'waiting for a reader' shown
	has_readers 0
	echo write 1000 >&7
	cmp pipe <(device pattern 600)
	wait $!
}

no_file_is_replaced() {
	start_writer device script "$ring" 64K '' ''
	echo write 1000 >&7
	prints_json 0 '.size == 1000' physbuf cat --json --oldest --size 1000 "$ring" new
	prints 1 'new exists' physbuf cat "$ring" new
	physbuf cat --oldest --size 1000 "$ring" /dev/stdout >>new
	cmp new <(device pattern 1000 && device pattern 1000)
	prints 1 'No space' physbuf cat --oldest "$ring" /dev/full
	prints 1 'cannot open absent/file' physbuf cat "$ring" absent/file
	(on_terminal "physbuf cat $ring" || true) | grep -a garble
	physbuf cat "$ring" >&- 2>errors && false
	grep 'not open for writing' errors
}

a_lossy_reader_passes_on_only_intact_bytes() {
	start_writer device card "$ring" 48000000 ''
	start_cat out --lossy
	kill -STOP "$cat"
	end_input
	kill -CONT "$cat"
	ends_with_the_last_of 48000000
}

# The card is a lap ahead when its first block is published, so that block has the fifth's bytes.
an_exceeded_lead_passes_on_no_wrong_bytes() {
	start_writer device script "$ring" 64K ,writer=card,lead=16K ''
	start_cat out
	echo dma 81920 publish 16384 >&7
	eventually has_ring '.readers[0].position == 16384'
	echo publish 65536 >&7
	end_input
	ends_with_the_last_of 81920
}

a_card_that_keeps_its_lead_is_two_publishes_behind() {
	start_writer device script "$ring" 64K ,writer=card,lead=16K ''
	start_cat out
	echo dma 100 publish 100 >&7
	eventually has_ring '.readers[0].position == 100'
	for _ in {1..600}; do
		[ ! -s out ] || break
		echo dma 1 publish 1 >&7
		sleep 0.05
	done
	[ -s out ]
	end_input
	cat_ends 0
	device check out </dev/null
}

# Two values of 12 bits are 1042 and 1379, or -870 and -533 if they are the second three bytes.
as_converts_with_the_headers_options() {
	printf '\x12\x34\x56\x9a\xbc\xde' >raw
	for type in f32 i16; do
		physbuf replay --header datatype=ci12_le --header scale=0.5 --header zero=2 raw "$ring" &
		physbuf cat --wait --as "$type" "$ring" >"out.$type"
		wait $!
	done
	[ "$(od -An -t f4 out.f32 | xargs)" = '520 688.5 -436 -267.5' ]
	[ "$(od -An -t d2 out.i16 | xargs)" = '1042 1379 -870 -533' ]

	start_writer device script "$ring" 64K '' datatype=ri16_le
	prints 2 'f32' physbuf cat --as float "$ring"
	prints 1 'i8' physbuf cat --as i8 "$ring"
	start_cat out --as f32 --size 30000
	echo ahead 10000 set scale=-2 ahead 20000 set scale= write 40000 >&7
	cat_ends 0
	grep 'first 40000 bytes, the header no longer gives scale=-2' errors
	device pattern 30000 | od -An -v -w2 -t d2 | paste - <(od -An -v -w4 -t f4 out) |
		awk '$2 != $1 * (NR > 5000 && NR <= 10000 ? -2 : 1) { bad++ } END { exit bad || NR != 15000 }'
	has_size out 60000
}

cases=(as_converts_with_the_headers_options sox_gets_the_samples_unchanged frames_and_gaps many_gaps_are_summed
	a_slow_stream_is_passed_on_as_it_comes a_closed_pipe_ends_it_quietly
	a_stalled_pipe_does_not_outlast_a_signal a_fifo_is_opened_before_the_ring no_file_is_replaced
	a_lossy_reader_passes_on_only_intact_bytes an_exceeded_lead_passes_on_no_wrong_bytes
	a_card_that_keeps_its_lead_is_two_publishes_behind)
[ $# -le 2 ] || cases=("${@:3}")
for case in "${cases[@]}"; do
	check "cat: $case" isolated "$case"
done
summary
