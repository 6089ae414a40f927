#!/bin/bash
# parts.sh PHYSBUF DEVICE: which part of a stream record saves, in which files, with which header.
set -uo pipefail

PATH=$(dirname "$(realpath "$1")"):$(dirname "$(realpath "$2")"):$PATH
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=tests/recording/helpers.sh
. "$top/tests/recording/helpers.sh"

noon=2026-03-01T12:00
undated=$'datatype=ri16_le\nsample_rate=1000'
radio=$undated$'\nstart_time='$noon:00Z

# start_script HEADER [OPTIONS]
start_script() {
	start_writer device script "$ring" 64K "${2:-}" "$1"
}

# obey POSITION WORD...: returns when the writer has reached that position.
obey() {
	echo "${@:2}" >&7
	eventually has_ring ".position == $1"
}

# frames FIRST LAST: the words for frames of 100 bytes, 100 ms apart.
frames() {
	for ((i = $1; i <= $2; i++)); do
		echo "time $((100 * i)) write 100"
	done
}

# has_segments BASE FIELDS JSON: those fields of each segment, in one list.
has_segments() {
	jq -c "[.captures[] | .[$2]]" "$1.sigmf-meta"
	jq -e "[.captures[] | .[$2]] == [$3]" "$1.sigmf-meta"
}

# holds BASE FIRST SIZE: its data is those bytes of the pattern.
holds() {
	cmp "$1.sigmf-data" <(device pattern $(($2 + $3)) | tail -c "$3")
}

# last STATUS JQ-TEST OPTION...
last() {
	prints_json "$1" "$2" physbuf record --json --force "$ring" shot --last "${@:3}"
}

part_sizes() {
	stat -c %s part-*.sigmf-data | xargs
}

the_last_two_seconds_end_when_they_are_asked_for() {
	for header in "$radio" "$undated"; do
		start_script "$header"
		obey 100000 write 50000 write 50000
		last 0 '.size == 4000 and .lost == 0 and .missing_seconds == 0' 2s
		holds shot 96000 4000
		last 0 '.size == 1024 and .missing == 0' 1025
		holds shot 98976 1024
		[ "$header" = "$undated" ] || has_segments shot '"core:datetime"' "\"$noon:49.488Z\""
		end_input
	done
}

last_ends_on_a_running_ring() {
	device pattern 4000 >raw
	physbuf replay --loop --rate 1M --header sample_rate=1e5 raw "$ring" &
	eventually has_ring '.position > 200000'
	before=$(has_ring .position)
	last 0 '.size == 200000 and .lost == 0' 2s
	jq -e ".captures | length == 1 and (.[0][\"core:global_index\"] + 200000 |
		. >= $before and . <= $(has_ring .position))" shot.sigmf-meta
}

what_the_ring_lacks_is_said() {
	start_script "$radio"
	last 1 '.size == 0 and .missing_seconds == 2' 2s
	obey 3000 write 3000
	last 1 '.size == 3000 and .lost == 0 and .missing_seconds == 0.5' 2s
	holds shot 0 3000
	obey 103000 write 50000 write 50000
	last 1 '.size == 65536 and .lost == 0 and .missing == 1048576 - 65536' 1M
	prints 1 'first 27.232 s of the last 60 s are missing' physbuf record --force --last 1min "$ring" shot
	holds shot $((103000 - 65536)) 65536
}

last_counts_drops_and_jumps() {
	start_script "$undated"
	obey 12000 write 10000 drop 1000 write 2000 drop 200
	eventually has_ring '.missing == 1200'
	last 1 '.size == 2800 and .lost == 1200 and .missing_seconds == 0' 2s
	has_segments shot '"core:global_index"' '4600, 5500, 6600'
	is_intact shot 2
	end_input

	start_script "$radio"
	obey 12000 write 10000 set "start_time=$noon:05.5Z" write 2000
	last 0 '.size == 4000 and .missing_seconds == 0' 2s
	has_segments shot '"core:datetime"' "\"$noon:04Z\", \"$noon:05.5Z\""
}

a_step_back_in_time_does_not_end_last_early() {
	start_script "$radio"
	obey 11000 write 10000 set "start_time=$noon:03.256Z" write 1000
	start_record --last 1s --duration 500ms shot
	obey 14000 write 3000
	record_ends 0 '.size == 3000'
	holds shot 9000 3000
}

untimed_frames_get_no_time_after_an_estimate() {
	start_writer device script "$ring" 64K ,frames=8 "$radio"
	start_record shot
	obey 200 write 100 estimate 40 write 100
	end_input
	record_ends 1 '.size == 200 and .lost == 40'
	jq -e '.captures | map(has("core:datetime")) == [true, false]' shot.sigmf-meta
}

# step POSITION WORD...: returns when the recorder has reached that position.
step() {
	echo "${@:2}" >&7
	eventually has_ring ".readers[0].position == $1"
}

estimates_are_marked_and_survive_a_replay() {
	for options in '' ,frames=8; do
		start_script "$radio" "$options"
		start_record first
		step 200 write 100 drop 20 write 100
		step 300 estimate 40 write 100
		step 400 drop 60 write 100
		step 500 set "start_time=$noon:09Z" write 100
		echo estimate 80 >&7
		end_input
		record_ends 1 '.size == 500 and .lost == 200'
		has_segments first '"physbuf:estimated", "core:datetime"' "null, \"$noon:00Z\",
			null, \"$noon:00.06Z\", true, null, null, null, null, \"$noon:09Z\", true, null"

		physbuf replay --readers 1 first "$ring" &
		eventually has_ring ".pid == $!"
		prints_json 1 '.lost == 200' physbuf record --json --force --oldest "$ring" second
		wait $!
		diff <(jq -c '.captures[] | del(.["physbuf:estimated"])' first.sigmf-meta) \
			<(jq -c '.captures[] | del(.["physbuf:estimated"])' second.sigmf-meta)
		# This recorder lags, so it may mark the exact drop between the estimates too.
		jq -e '[.captures[0, 1, 2, 4, 5]["physbuf:estimated"]] == [null, null, true, null, true]' \
			second.sigmf-meta
	done
}

an_earlier_estimate_marks_the_first_segment() {
	for options in '' ,frames=8; do
		start_script "$radio" "$options"
		obey 600 write 100 estimate 40 write 100 set "start_time=$noon:09Z" write 200 write 200
		last 0 '.size == 200' 100ms
		has_segments shot '"physbuf:estimated", "core:datetime"' "true, \"$noon:09.1Z\""
		end_input
	done

	# Here the recorder reads past the estimate to find where the window starts.
	start_script "$radio"
	obey 500 write 100 estimate 40 write 100 set "start_time=$noon:09Z" write 100 drop 300 write 200
	last 0 '.size == 200' 100ms
	has_segments shot '"physbuf:estimated", "core:datetime"' "true, \"$noon:09.2Z\""
	obey 600 drop 300 write 100
	last 1 '.size == 300' 300ms
	has_segments shot '"physbuf:estimated", "core:datetime"' \
		"true, \"$noon:09.2Z\", null, \"$noon:09.45Z\""
}

last_takes_whole_frames_and_records() {
	start_script '' ,frames=32
	obey 5000 "$(frames 0 49)"
	last 0 '.size == 2000 and .missing_seconds == 0' 2s
	holds shot 3000 2000
	last 0 '.size == 300 and .missing == 0' 250
	last 1 '.size == 3200 and .missing_seconds == 0.9' 4s
	end_input

	start_script "$undated" ,frames=32
	obey 10000 "$(printf 'write 1000 %.0s' {1..10})"
	last 0 '.size == 5000 and .missing_seconds == 0' 2.2s
	holds shot 5000 5000
	last 0 '.size == 1000 and .missing_seconds == 0' 100ms
	start_record --duration 100ms shot
	echo write 1000 >&7
	record_ends 0 '.size == 1000'
	end_input

	start_script "$radio"$'\nshape=10x5'
	obey 1030 write 1030
	last 0 '.size == 200 and .missing_seconds == 0' 120ms
	holds shot 800 200
}

# Each frame lasts 500 ms.
now_is_the_end_of_the_last_frame() {
	start_script "$undated" ,frames=8
	obey 3000 time 0 write 1000 time 500 write 1000 time 1000 write 1000
	last 0 '.size == 3000 and .missing_seconds == 0' 1.5s
	last 1 '.size == 3000 and .missing_seconds == 0.5' 2s
	last 0 '.size == 2000' 1s
	last 0 '.size == 1000' 100ms
	start_record --last 600ms --duration 1s shot
	echo time 1500 write 1000 time 2000 write 1000 time 2500 write 1000 >&7
	record_ends 0 '.size == 4000'
	holds shot 1000 4000
	obey 7000 drop 1000 time 3500 write 1000
	last 1 '.size == 1000 and .missing_seconds == 0.25' 750ms
}

a_time_that_the_stream_cannot_give_is_an_error() {
	start_script ''
	prints 1 'neither a sample rate nor frame times' physbuf record --last 2s "$ring" shot
	end_input
	start_script "$radio"
	prints 1 'less than one sample at 1000 Hz' physbuf record --last 100us "$ring" shot
	prints 1 'less than one sample at 1000 Hz' physbuf record --duration 100us "$ring" shot
	[ -z "$(compgen -G 'shot*')" ]
	for text in 10m 2sec -1s ''; do
		prints 2 'a time such as .* or a size' physbuf record --last "$text" "$ring" shot
	done
	prints 2 'is not a time' physbuf record --duration 5 "$ring" shot
	prints 2 'is 0' physbuf record --duration 0s "$ring" shot
	prints 2 'leave out --follow' physbuf record --last 1s --follow "$ring" shot
	prints 2 'takes a key' physbuf record --split a=b "$ring" shot
}

duration_is_the_streams_time() {
	start_script "$radio"
	obey 10000 write 10000
	start_record --last 1s --duration 500ms shot
	echo write 600 write 5000 >&7
	record_ends 0 '.size == 3000'
	holds shot 8000 3000

	start_record --duration 1s shot
	echo write 1000 drop 4000 write 100 >&7
	record_ends 1 '.size == 1000 and .lost == 1000'

	start_record --duration 2s shot
	echo write 1000 set start_time=2026-03-01T13:00:00Z write 9000 >&7
	record_ends 0 '.size == 4000'
	end_input

	start_script '' ,frames=32
	start_record --duration 1h shot
	echo time 0 write 10 time 3599999 write 20 time 3600000 write 30 >&7
	record_ends 0 '.size == 30'
}

the_clock_ends_a_stream_without_time() {
	start_script ''
	prints_json 0 '.seconds >= 0.2' physbuf record --json --duration 200ms "$ring" shot
	end_input
	start_script "start_time=$noon:00Z"
	obey 10 write 10
	prints_json 0 '.size == 10' physbuf record --json --force --oldest --duration 200ms "$ring" shot
	end_input
	start_script "$radio" ,frames=8
	prints_json 0 '.size == 0' physbuf record --json --force --duration 1ms "$ring" shot
}

updates_start_segments() {
	start_script "$radio"$'\nfrequency=1e8\nantenna=A'
	start_record shot
	echo set gain=1 write 100 set frequency=433e6 write 100 set frequency=433e6 \
		ahead 20 set antenna= ahead 40 set 'gain=2"%é' write 100 set frequency=4e14 write 2 \
		set frequency= write 2 set frequency=+5 write 2 set "start_time=$noon:09Z" write 2 \
		set "start_time=$noon:09Z" write 2 set start_time= write 2 set late=1 >&7
	end_input
	record_ends 0 '.size == 312'
	is_intact shot 2
	jq -e '.global["physbuf:header"] == {antenna: "A", gain: "1"}' shot.sigmf-meta
	has_segments shot '"core:sample_start", "core:frequency", "core:datetime", "physbuf:update"' "
		0, 1e8, \"$noon:00Z\", null,
		50, 433e6, \"$noon:00.05Z\", null,
		110, 433e6, \"$noon:00.11Z\", \"antenna=\\n\",
		120, 433e6, \"$noon:00.12Z\", \"gain=2%22%25%C3%A9\\n\",
		150, null, \"$noon:00.15Z\", \"frequency=4e14\\n\",
		151, null, \"$noon:00.151Z\", \"frequency=\\n\",
		152, 5, \"$noon:00.152Z\", \"frequency=+5\\n\",
		153, 5, \"$noon:09Z\", \"start_time=$noon:09Z\\n\",
		154, 5, \"$noon:09Z\", \"start_time=$noon:09Z\\n\",
		155, 5, null, \"start_time=\\n\""
}

a_recording_starts_with_the_header_in_force() {
	start_script "$radio"$'\nfrequency=1\nsite=a'
	obey 3000 write 1000 set frequency=2 set site= set "start_time=$noon:30Z" write 2000
	last 0 true 500ms
	has_segments shot '"core:frequency", "core:datetime", "physbuf:update"' "2, \"$noon:30.5Z\", null"
	jq -e '.global["physbuf:header"] == {}' shot.sigmf-meta
}

an_update_inside_a_frame_leaves_it_whole() {
	start_script "$undated" ,frames=8
	start_record shot
	echo ahead 40 set frequency=7 time 0 write 100 time 50 write 100 time 3000 write 100 >&7
	end_input
	record_ends 0 '.size == 300'
	is_intact shot 2
	has_segments shot '"core:sample_start", "core:frequency", "core:datetime"' \
		"0, null, \"$noon:00.25Z\", 20, 7, \"$noon:00.27Z\", 100, 7, \"$noon:03.25Z\""
	[ "$(od -An -j 16 -t u8 -w48 --endian little shot.physbuf-frames | awk '{ print $2 }' | xargs)" = '100 100 100' ]
}

a_minute_of_retuning_survives_a_replay() {
	start_script "$radio"
	start_record first
	seq -f 'set frequency=%.0f write 20' 433000000 433005999 >&7
	end_input
	record_ends 0 '.size == 120000'
	jq -e '[.captures[] | .["core:sample_start", "core:frequency"]] ==
		[range(6000) | 10 * ., 433e6 + .]' first.sigmf-meta
	round_trip 0 first second
	same_recording first second
}

extension_1_1_plays() {
	local kept=$top/tests/data/recording-1.1/scan-000000

	round_trip 1 "$kept" again
	cmp "$kept.sigmf-data" again.sigmf-data
	diff <(jq .captures "$kept.sigmf-meta") <(jq .captures again.sigmf-meta)
	jq -e '.global["physbuf:header"] == {antenna: "A"} and (.captures | length) == 5' again.sigmf-meta
	physbuf replay --readers 0 "$kept" "$ring" 2>said
	[ ! -s said ]
}

# A SigMF tool cannot read the frame file, so only a segment can tell it of the pause.
a_jump_in_time_survives_a_replay() {
	describe in '"core:datatype": "ci16_le", "core:sample_rate": 1e5' \
		"{\"core:sample_start\": 0, \"core:datetime\": \"$noon:00Z\"},
		{\"core:sample_start\": 500, \"core:datetime\": \"$noon:00.3Z\"}"
	round_trip 0 in out --json --rate real >played
	has_segments out '"core:sample_start", "core:datetime"' "0, \"$noon:00Z\", 500, \"$noon:00.3Z\""
	jq -se '.[0].seconds >= 0.3' played
}

# The ring still has the data, but no longer the first updates. Sample n has the frequency n.
a_stalled_recorder_gives_no_wrong_frequency() {
	start_script "$undated"$'\nfrequency=0\nsite=a'
	start_record --lossy shot 2>errors
	kill -STOP "$recorder"
	obey 60000 "$(seq -f 'set frequency=%g write 2' 0 29999)"
	kill -CONT "$recorder"
	end_input
	record_ends 1 '.size == 60000 and .lost == 0'
	grep 'header of 57950 bytes is unknown' errors
	jq -e '.global["physbuf:samples"] as $total | .captures |
		[., .[1:] + [{"core:sample_start": $total}]] | transpose |
		map(select(.[0] | has("core:frequency"))) | length >= 1000 and length < 30000 and
		all(.[0]["core:sample_start"] as $n | .[0]["core:frequency"] == $n and
			.[1]["core:sample_start"] == $n + 1)' shot.sigmf-meta
}

a_late_update_leaves_the_header_unknown() {
	start_script "$undated"$'\nfrequency=1\nsource=Vela'
	start_record --split source part 2>errors
	kill -STOP "$recorder"
	obey 400 write 300 ahead -100 set source=Crab write 100
	kill -CONT "$recorder"
	physbuf cat --oldest --size 400 "$ring" >bytes
	end_input
	record_ends 1 '[.size, .lost, .unknown_header, .outdated_header] == [400, 0, 100, 0]'
	grep 'header of 100 bytes is unknown' errors
	[ "$(part_sizes)" = '200 100 100' ]
	[ "$(jq -r '.global["physbuf:header"].source, .captures[]["core:frequency"]' part-*-meta |
		xargs)" = 'Vela 1 null null Crab 1' ]
}

# late_by SIZE OPTIONS WORD...: the update comes after 300 bytes were recorded, and then the words.
late_by() {
	start_script "$undated"$'\nfrequency=1' "$2"
	start_record shot 2>errors
	step 300 write 100 write 100 write 100
	echo ahead "-$1" set frequency=2 "${@:3}" >&7
	end_input
	record_ends 1 ".size >= 300 and .unknown_header == 0 and .outdated_header == $1"
	[ "$(grep -c 'is unknown' errors)" = 0 ]
	grep "up to $(($1 / 2)) samples before the global index 150" errors
	grep "up to $1 bytes were taken under an outdated header" errors
}

an_update_after_its_bytes_were_recorded_is_reported() {
	for options in '' ,frames=8; do
		late_by 120 "$options" write 100
		has_segments shot '"core:sample_start", "core:frequency"' '0, 1, 150, 2'
		late_by 2 "$options"
		late_by 300 "$options" write 100
		late_by 100 "$options" drop 10 write 100
	done
}

# The ring forgets the header of the bytes that the recorder took last.
a_forgotten_update_is_not_a_late_one() {
	start_script "$undated"
	start_record shot
	step 100 write 100
	kill -STOP "$recorder"
	obey 2150 "$(seq -f 'set frequency=%g write 2' 1025)"
	kill -CONT "$recorder"
	end_input
	record_ends 0 '.size == 2150'
}

updates_outlast_an_exceeded_lead() {
	start_script '' ,writer=card,lead=16K
	start_record shot
	echo dma 100 publish 100 >&7
	eventually has_ring '.readers[0].position == 100'
	echo dma 100 publish 100 >&7
	eventually has_ring '.readers[0].position == 200'
	echo ahead 50 set gain=3 dma 81720 publish 16184 >&7
	eventually has_ring '.readers[0].position == 16384'
	echo publish 65536 >&7
	end_input
	record_ends 1 '.size + .lost == 81920'
	is_intact shot 1
	jq -e '.captures | length == 2 and (.[1]["physbuf:update"] | startswith("gain=3\n"))' shot.sigmf-meta
}

split_makes_a_part_for_each_observation() {
	start_script "$radio"$'\nsource=Vela\nshape=10'
	start_record --split source --rotate 400 part
	echo write 100 set frequency=5 write 100 set source=Crab write 500 ahead 30 set source=M87 \
		ahead 80 set source= write 100 >&7
	end_input
	record_ends 0 '.size == 800'
	[ "$(part_sizes)" = '200 400 140 40 20' ]
	cat part-*.sigmf-data | cmp - <(device pattern 800)
	[ "$(jq -r '.global["physbuf:header"].source' part-*-meta | xargs)" = 'Vela Crab Crab M87 null' ]
	has_segments part-000003 '"core:frequency", "core:datetime"' "5, \"$noon:00.37Z\""
}

split_keeps_frames_whole_and_names_an_absent_key() {
	start_script '' ,frames=8
	start_record --split scan part 2>errors
	echo ahead 150 set scan=1 write 100 write 100 write 100 set scan=2 write 7 >&7
	end_input
	record_ends 0 '.size == 307'
	[ "$(part_sizes)" = '200 100 7' ]
	has_segments part-000000 '"core:sample_start", "physbuf:update"' '0, null, 150, "scan=1\n"'
	[ "$(grep -c 'no key "scan" yet' errors)" = 1 ]
}

parts_are_numbered_after_the_highest() {
	touch 'a[1]-000007.sigmf-data' 'a[1]-000009-old.sigmf-meta' 'a[1]-999999.physbuf-frames'
	echo data >raw
	for force in '' --force; do
		physbuf replay raw "$ring" &
		physbuf record --wait --rotate 3 $force "$ring" 'a[1]'
		wait $!
	done
	[ "$(cat a*-1000000.*data a*-1000001.*data a*-1000002.*data a*-1000003.*data)" = $'data\ndata' ]
	[ ! -s 'a[1]-000007.sigmf-data' ]
}

start_follower() {
	physbuf record --json --follow --rotate 1000 "$ring" part >recorded 2>>errors 7>&- &
	recorder=$!
}

kill_and_wait() {
	kill -KILL "$1"
	wait "$1" || true
}

follow_outlives_writers_and_itself() {
	start_follower
	start_script "$radio"
	eventually has_readers 1
	echo write 1500 >&7
	eventually has_data part-000001 500
	kill_and_wait "$writer"

	# The second writer is far ahead when the recorder looks, but is recorded from its start.
	eventually grep -q physbuf:samples part-000001.sigmf-meta
	kill -STOP "$recorder"
	physbuf rm --force "$ring"
	start_script datatype=cf32_le
	obey 1200 write 1200
	kill -CONT "$recorder"
	eventually has_data part-000003 200
	prints 1 'another physbuf record' physbuf record --follow "$ring" part
	kill_and_wait "$recorder"
	sha256sum part-* >sums

	obey 2000 write 800
	start_follower
	eventually test -e part-000004.sigmf-meta
	echo write 80 >&7
	end_input
	eventually grep -q physbuf:samples part-000004.sigmf-meta
	physbuf rm --force "$ring"
	start_script ''
	echo write 7 >&7
	eventually has_data part-000005 7
	kill -TERM "$recorder"
	record_ends 0 '.size == 87 and .lost == 0'

	sha256sum -c sums
	[ "$(part_sizes)" = '1000 500 1000 200 80 7' ]
	jq -sc 'map([.global["core:datatype", "physbuf:run", "physbuf:writer_died", "physbuf:samples"],
		.captures[0]["core:global_index"]])' part-*-meta | tee parts
	jq -e '. == [["ri16_le", 0, null, 500, 0], ["ri16_le", 0, true, 250, 500],
		["cf32_le", 2, null, 125, 0], ["cf32_le", 2, null, null, 125],
		["cf32_le", 4, null, 10, 250], ["ru8", 5, null, 7, 0]]' parts
	is_intact part-000004 8
	grep died errors
	physbuf replay --readers 0 part-000001 "$ring-2" 2>errors
	[ ! -s errors ]
}

# The follower records 300 bytes, and is left stopped.
miss_two_streams() {
	device pattern 300 >raw
	start_follower
	physbuf replay --readers 1 raw "$ring"
	eventually grep -q physbuf:samples part-000000.sigmf-meta
	stop_and_wait "$recorder"
	physbuf replay --readers 0 raw "$ring"
	physbuf replay --readers 0 raw "$ring"
}

follow_counts_the_streams_that_it_never_saw() {
	miss_two_streams
	start_script ''
	obey 7 write 7
	kill -CONT "$recorder"
	eventually has_data part-000001 7
	kill -TERM "$recorder"
	record_ends 1 '.size == 307 and .lost == 0 and .missed_streams == 2'
	grep "2 streams in $ring ended before they could be read" errors
}

follow_counts_them_at_a_signal_too() {
	miss_two_streams
	kill -TERM "$recorder"
	kill -CONT "$recorder"
	record_ends 1 '.size == 300 and .missed_streams == 2'
}

a_new_start_time_moves_the_frames() {
	start_script "$radio" ,frames=8
	obey 300 write 100 time 5000 write 100 time 7000 write 100
	physbuf record --oldest --size 300 "$ring" first
	physbuf replay --readers 1 --header start_time=2001-01-01T00:00:00Z first "$ring-2" &
	physbuf record --wait "$ring-2" moved
	has_segments moved '"core:datetime"' '"2001-01-01T00:00:00Z", "2001-01-01T00:00:02.05Z"'
}

follow_ends_at_its_limits() {
	device pattern 300 >raw
	physbuf record --json --follow --size 500 "$ring" part >recorded &
	recorder=$!
	physbuf replay --readers 1 raw "$ring"
	eventually grep -q physbuf:samples part-000000.sigmf-meta
	physbuf replay --readers 1 raw "$ring"
	record_ends 0 '.size == 500'
	[ "$(part_sizes)" = '300 200' ]

	physbuf replay --readers 1 raw "$ring" &
	prints_json 0 '.seconds >= 0.3' physbuf record --json --follow --duration 300ms "$ring" part
}

cases=(the_last_two_seconds_end_when_they_are_asked_for last_ends_on_a_running_ring
	what_the_ring_lacks_is_said last_counts_drops_and_jumps last_takes_whole_frames_and_records
	a_time_that_the_stream_cannot_give_is_an_error duration_is_the_streams_time
	now_is_the_end_of_the_last_frame the_clock_ends_a_stream_without_time updates_start_segments
	a_recording_starts_with_the_header_in_force an_update_inside_a_frame_leaves_it_whole
	a_stalled_recorder_gives_no_wrong_frequency updates_outlast_an_exceeded_lead
	a_late_update_leaves_the_header_unknown an_update_after_its_bytes_were_recorded_is_reported
	a_forgotten_update_is_not_a_late_one estimates_are_marked_and_survive_a_replay
	an_earlier_estimate_marks_the_first_segment
	a_minute_of_retuning_survives_a_replay extension_1_1_plays a_jump_in_time_survives_a_replay
	split_makes_a_part_for_each_observation parts_are_numbered_after_the_highest
	a_step_back_in_time_does_not_end_last_early untimed_frames_get_no_time_after_an_estimate
	split_keeps_frames_whole_and_names_an_absent_key follow_outlives_writers_and_itself
	follow_counts_the_streams_that_it_never_saw follow_counts_them_at_a_signal_too
	a_new_start_time_moves_the_frames follow_ends_at_its_limits)
[ $# -le 2 ] || cases=("${@:3}")
for case in "${cases[@]}"; do
	check "parts: $case" isolated "$case"
done
summary
