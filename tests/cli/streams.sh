#!/bin/bash
# streams.sh PHYSBUF DEVICE: ls, rm, top, record and replay, as far as they need no second user.
set -uo pipefail

PATH=$(dirname "$(realpath "$1")"):$(dirname "$(realpath "$2")"):$PATH
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=tests/recording/helpers.sh
. "$top/tests/recording/helpers.sh"

forever=1000000000000000

# kill_now PID: fails if the process had ended by itself.
kill_now() {
	local status=0

	kill -KILL "$1"
	wait "$1" || status=$?
	[ "$status" = 137 ]
}

blocks_survive_a_round_trip() {
	start_writer device cpu "$ring" 100000008 $'datatype=ci16_le\nchannels=3\nsample_rate=2.5e9
		frequency=+1.42e9\nstart_time=2026-03-01T13:00:00.25+01:00\nshape=4x2\nsite=Parkes'
	start_record first
	end_input
	record_ends 0 '.size == 100000008 and .lost == 0'
	is_intact first 12
	jq -e '.annotations == [] and .captures == [{"core:sample_start": 0, "core:global_index": 0,
		"core:frequency": 1.42e9, "core:datetime": "2026-03-01T12:00:00.25Z"}] and (.global |
		.["core:datatype"] == "ci16_le" and .["core:version"] == "1.2.0" and
		.["core:num_channels"] == 3 and .["core:sample_rate"] == 2.5e9 and
		.["core:extensions"] == [{name: "physbuf", version: "1.1.0", optional: true}] and
		.["physbuf:header"] == {shape: "4x2", site: "Parkes"})' first.sigmf-meta

	round_trip 0 first second
	same_recording second first
	[ ! -e second.physbuf-frames ]
}

a_camera_is_accounted_for() {
	start_writer device camera "$ring"
	start_record first
	end_input
	read -r produced lost < <(tail -n 1 said)
	record_ends 1 ".lost == $lost and .size + .lost == $produced"
	is_intact first 6
	# 15 drops, the hole and the drop at the end. The segment after the hole is frame 41.
	jq -e '.captures | length == 17 and .[6]["core:datetime"] == "2026-03-01T12:00:00.66Z"' \
		first.sigmf-meta
	[ "$(stat -c %s first.physbuf-frames)" = $((16 + 100 * 48)) ]

	# In this ring the frames wrap around.
	round_trip 1 first second --memory anon:256K
	same_recording first second
	tar -cf all.sigmf first.*
	round_trip 1 all.sigmf third
	same_recording first third
}

version_1_still_plays() {
	round_trip 1 "$fixture" again
	cmp "$fixture.sigmf-data" again.sigmf-data
	cmp "$fixture.physbuf-frames" again.physbuf-frames
	diff <(grep -vE 'core:recorder|"version"' "$fixture.sigmf-meta") \
		<(grep -vE 'core:recorder|"version"' again.sigmf-meta)
}

gaps_survive_a_round_trip() {
	describe gaps '"core:datatype": "ri16_le", "core:sample_rate": 1000' \
		'{"core:sample_start": 0, "core:global_index": 70, "core:datetime": "2020-01-01T00:00:00Z"},
		{"core:sample_start": 500, "core:global_index": 1070}, {"core:sample_start": 600},
		{"core:sample_start": 2000, "core:global_index": 9000}'
	round_trip 1 gaps again
	jq -e '.lost == 13860' recorded
	cmp gaps.sigmf-data again.sigmf-data
	jq -e '[.captures[][]] == [0, 0, "2020-01-01T00:00:00Z", 500, 1000, "2020-01-01T00:00:01Z",
		2000, 8930, "2020-01-01T00:00:08.93Z"]' \
		again.sigmf-meta
}

rotation_loses_nothing() {
	start_writer device cpu "$ring" 30000000 $'datatype=ri16_le\nchannels=3\nsample_rate=1e6
		start_time=2026-03-01T12:00:00Z'
	start_record --rotate 6000001 part
	end_input
	record_ends 0 '.size == 30000000 and .lost == 0'
	cat part-*.sigmf-data | cmp - <(device pattern 30000000)
	[ "$(stat -c %s part-*.sigmf-data | uniq -c | xargs)" = '5 6000000' ]
	is_intact part-000003 6
	jq -e '.captures[0]["core:datetime"] == "2026-03-01T12:00:03Z"' part-000003.sigmf-meta

	physbuf rm "$ring"
	start_writer device camera "$ring"
	start_record --rotate 1M cam
	end_input
	read -r produced lost < <(tail -n 1 said)
	record_ends 1 ".lost == $lost and .size + .lost == $produced"
	[ "$(cat cam-*.sigmf-data | wc -c)" = $((produced - lost)) ]
	for meta in cam-*.sigmf-meta; do
		is_intact "${meta%.*}" 6
		[ "$(stat -c %s "${meta%.*}.sigmf-data")" -le 1048576 ]
	done
	round_trip 1 cam-000002 again
	cmp cam-000002.physbuf-frames again.physbuf-frames
}

overruns_are_counted() {
	start_writer device card "$ring" 48000000 datatype=cf32_le
	start_record shot
	kill -STOP "$recorder"
	end_input
	kill -CONT "$recorder"
	record_ends 1 '.size > 0 and .size < 1e6 and .size + .lost == 48000000'
	is_intact shot 8
}

a_kill_leaves_a_valid_recording() {
	for kind in card cpu; do
		start_writer device "$kind" "$ring" "$forever" datatype=cf32_le
		exec 7>&-
		for round in 0 1 2 3; do
			start_record shot
			((round == 0)) || eventually has_data shot
			sleep "0.0$((RANDOM % 6))$((RANDOM % 10))"
			kill_now "$recorder"
			is_intact shot 8
			physbuf replay --readers 0 shot "$ring-2"
		done
		kill_now "$writer"
		physbuf rm "$ring"
	done
}

# tampered SYSCALLS ACTION COMMAND...: strace does that to those calls of the first thread.
tampered() {
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 \
		strace -o traced -e "trace=$1" -e "inject=$1:$2" "${@:3}"
}

# The recorder is killed just before each step by which a part's files appear or change.
a_kill_leaves_valid_parts_with_frames() {
	local half=$(($(stat -c %s "$fixture.sigmf-data") / 2)) status

	for call in /^rename write; do
		for ((count = 1; count <= 7; count++)); do
			rm -f part-*
			physbuf replay --loop --rate 1M --readers 1 "$fixture" "$ring" &
			status=0
			tampered "$call" "signal=KILL:when=$count" \
				physbuf record --wait --size 4K --rotate "$half" "$ring" part || status=$?
			kill -INT $!
			wait $!
			[ "$status" = 137 ]
			for part in $(find . -name 'part-*' ! -name '*.tmp' | cut -d . -f 2 | sort -u); do
				physbuf replay --readers 0 --memory anon:1M ".$part" "$ring-2"
				[ ! -s ".$part.sigmf-data" ] || echo "$part" >>with-data
			done
		done
	done
	grep part-000001 with-data
}

# The recorder stalls after it wakes the writer, which then reports a loss at position 0.
a_gap_before_the_first_frame_is_kept() {
	for missing_or_hole in 40 48; do
		poke "$missing_or_hole" '\x30'
		physbuf replay --readers 1 bad "$ring" &
		eventually has_readers 0
		tampered futex delay_exit=200000:when=1..4 \
			physbuf record --force --oldest "$ring" again && false
		wait $!
		cmp bad.physbuf-frames again.physbuf-frames
	done
}

# A limit on the file's size stands in for a full disk, which tests/guest/record.sh has.
a_failed_write_leaves_whole_frames() {
	start_writer device camera "$ring"
	(ulimit -f 1000 && exec physbuf record --json "$ring" shot >recorded 7>&-) &
	recorder=$!
	eventually has_readers 1
	end_input
	record_ends 1 '.error | .code == "EFBIG" and (.message | contains("recording is valid"))'
	has_data shot 900000
	is_intact shot 6
	round_trip 1 shot again
	cmp shot.sigmf-data again.sigmf-data
}

signals_end_it_cleanly() {
	for signal in INT TERM; do
		start_writer device pipe "$ring"
		start_record shot
		device pattern 8192 >&7
		eventually has_data shot 8192 # a slow stream does not stay in memory
		kill -"$signal" "$recorder"
		record_ends 0 '.size == 8192'
		jq -e '.global["physbuf:samples"] == 8192' shot.sigmf-meta
		end_input
	done

	start_writer device pipe "$ring"
	start_record shot
	kill -KILL "$writer"
	record_ends 1 '.writer_died and .lost == 0'
}

oldest_and_size() {
	start_writer device pipe "$ring"
	device pattern $((3 << 20)) >&7
	eventually prints_json 0 ".rings[0].position == $((3 << 20))" physbuf top "$ring" --json
	prints_json 0 '.size == 500000 and .lost == 0' \
		physbuf record --json --oldest --lossy --size 500000 "$ring" shot.sigmf-data
	is_intact shot 1
	# The writer's next claim has taken the oldest 4 KiB.
	jq -e ".captures[0][\"core:global_index\"] == $(((2 << 20) + 4096))" shot.sigmf-meta
	end_input
}

ls_and_top_show_a_reader() {
	start_writer device pipe "$ring"
	prints 0 "^$ring +$(id -un) +1 MiB +running +0 +cpu, pid $writer" physbuf ls
	start_record shot
	kill -STOP "$recorder"
	device pattern $((512 << 10)) >&7
	eventually prints 0 "^  $recorder +holding +\[#{10} {10}\] +50% +512 KiB .* physbuf record$" \
		physbuf top "$ring"
	prints 0 "^  readers +physbuf record \(pid $recorder\)" physbuf ls
	prints_json 0 ".rings[0] | .pid == $writer and .state == \"running\" and .readers ==
		[{pid: $recorder, mode: \"holding\", position: 0, lag: 524288, lost: 0,
		command: \"physbuf record\"}]" \
		physbuf top "$ring" --json
	kill -CONT "$recorder"
	end_input
	record_ends 0 '.size == 524288'
	is_intact shot 1
}

ls_and_top_show_the_header_as_text() {
	start_writer device script "$ring" 64K '' $'frequency=1e8\nnote=\e[2J"%s\nlong='"$(seq -s '' 99)"
	for verb in ls top; do
		prints 0 '^  header +frequency=1e8 note=\\x1b\[2J"%s long=[0-9]{40}\.\.\.$' physbuf $verb
	done
	has_ring '.header | .note == "\u001b[2J\"%s" and (.long | length) == 189'
}

ls_and_top_show_what_a_card_lost() {
	start_writer device script "$ring" 64K ,writer=card,lead=4K ''
	printf '%s\n' 'dma 4096' 'publish 4096' >&7
	eventually has_ring '.position == 4096 and .estimated == 0 and .lead_exceeded == 0'
	[[ $(physbuf top "$ring" && physbuf ls | grep "^$ring ") != *@(exceeded|estimate)* ]]
	printf '%s\n' 'drop 1024' 'estimate 2048' 'dma 8192' 'publish 8192' >&7
	eventually has_ring '.missing == 3072 and .estimated == 2048 and .lead_exceeded == 1'
	prints 0 '3 KiB dropped by the device \(2 KiB estimated\)$' physbuf top "$ring"
	prints 0 'lead exceeded in 1 of .* more than 4 KiB$' physbuf top "$ring"
	prints 0 'tracks a counter, check its wrap= and rate=' physbuf top "$ring"
	prints 0 "^$ring .*; lead exceeded; estimated loss$" physbuf ls
}

ls_and_rm() {
	start_writer device pipe "$ring"
	prints_json 0 "[.buffers, .rings | map(select(.name == \"$ring\"))[] | .size] ==
		[1048576, 1048576]" physbuf ls --json
	prints 1 'force' physbuf rm "$ring"
	kill_now "$writer"
	prints 0 "^$ring .* abandoned" physbuf ls
	prints 1 'no ring or named buffer "absent' physbuf rm "absent-$$" "$ring"
	[ -z "$(compgen -G "/dev/shm/*.$ring")" ]

	physbuf replay --loop --rate 1M "$fixture" "$ring" 2>error &
	eventually has_readers 0
	prints 1 'has a writer' physbuf replay "$fixture" "$ring"
	prints_json 0 '.removed == 1' physbuf rm --json --force "$ring"
	wait $! && false
	grep removed error
	[ -z "$(compgen -G "/dev/shm/*.$ring*")" ]
	prints 2 name physbuf rm ../x/y
	prints 1 "$ring" physbuf top "$ring"
}

record_replaces_nothing() {
	for file in shot.sigmf-data shot.sigmf-meta shot.physbuf-frames; do
		echo precious >"$file"
		prints 1 "$file exists.*--force" physbuf record --wait "$ring" shot
		[ "$(cat shot.*)" = precious ]
		rm "$file"
	done
	touch 'a[1].sigmf-data'
	prints 1 'sigmf-data exists' physbuf record --wait "$ring" 'a[1]'
	prints 1 'check its directory' physbuf record --wait "$ring" absent/shot

	echo precious >target
	ln -s target shot.sigmf-data
	prints 1 exists physbuf record "$ring" shot
	round_trip 0 target shot
	[ ! -L shot.sigmf-data ]
}

every_form_of_input() {
	describe plain '"core:datatype": "ru16_le"'
	mkdir plain
	cp plain.* plain/
	touch plain/._plain.sigmf-meta
	tar -c --format pax -f plain.sigmf plain
	cp plain.sigmf-data raw.bin

	describe odd '"core:datatype": "ru16_le", "core:dataset": "odd.wav", "core:trailing_bytes": 3' \
		'{"core:sample_start": 0, "core:header_bytes": 5},
		{"core:sample_start": 500, "core:header_bytes": 1}'
	{ printf HEAD: && head -c 1000 raw.bin && printf : && tail -c +1001 raw.bin && printf END; } >odd.wav
	rm odd.sigmf-data

	for file in plain plain.sigmf-data ./plain.sigmf-meta plain.sigmf odd odd.wav raw.bin; do
		round_trip 0 "$file" out
		cmp raw.bin out.sigmf-data
		[ "$file" = raw.bin ] || grep ru16_le out.sigmf-meta
	done
	device pattern 300000 | round_trip 0 - out --header datatype=cu8 --header 'a = b'
	cmp <(device pattern 300000) out.sigmf-data
	jq -e '.global | .["core:datatype"] == "cu8" and .["physbuf:header"].a == "b"' out.sigmf-meta
	round_trip 0 plain out --header datatype=cf32_le
	grep cf32_le out.sigmf-meta
}

metadata_as_people_save_it() {
	describe clean '"core:datatype": "ci8", "core:num_channels": 2, "core:sample_rate": 2400000'
	round_trip 0 clean expected
	cp clean.sigmf-data saved.sigmf-data
	printf '\xef\xbb\xbf{\r\n"global": {"core:datatype": "ci8", "core:num_channels": 2.0,\r
		"core:sample_rate": 2.4e6, "core:recorder": "Ren\xe9", "antenna:gain": 3,\r
		"core:extensions": [{"name": "antenna", "version": "9.0.0", "optional": true}]}}\r\n' \
		>saved.sigmf-meta
	round_trip 0 saved out
	cmp expected.sigmf-data out.sigmf-data
	diff <(jq '.global["core:sample_rate"] += 0' expected.sigmf-meta) \
		<(jq '.global["core:sample_rate"] += 0' out.sigmf-meta)
}

bad_metadata() {
	local type='"core:datatype": "ru8"'

	describe bad '"core:datatype": "int16"' && rejects 'bad.sigmf-meta: .*"int16" for datatype'
	describe bad '' && rejects 'core:datatype is missing'
	describe bad '"core:datatype": "cf64_le", "core:num_channels": 3' && rejects 'no whole number'
	describe bad "$type, \"core:num_channels\": 1.5" && rejects 'num_channels is 1.5'
	describe bad "$type, \"core:dataset\": \"../x\"" && rejects 'same directory'
	describe bad "$type, \"core:trailing_bytes\": 4001" && rejects 'truncated'
	describe bad "$type, \"physbuf:header\": {\"a\": \"b\\ndatatype=ci8\"}" && rejects 'one line'
	describe bad "$type" '{"core:sample_start": 9}, {"core:sample_start": 3}' &&
		rejects 'captures\[1\]: core:sample_start goes backwards'
	describe bad "$type," ',,' && rejects 'line 1 is not valid JSON'
	describe bad "$type" && rejects 'neither a sample rate' bad --rate real
	truncate -s 20 bad.sigmf-meta && rejects 'truncated'
	rm bad.sigmf-meta && rejects 'cannot open bad.sigmf-meta' bad.sigmf-data
	printf abc | rejects 'no whole sample' - --header datatype=ri16_le
	prints 2 'not key=value' physbuf replay bad "$ring" --header datatype
}

fresh_copy() {
	for file in "$fixture".*; do
		cp "$file" "bad.${file##*.}"
	done
}

# poke OFFSET BYTES
poke() {
	fresh_copy
	printf '%b' "$2" | dd of=bad.physbuf-frames bs=1 seek="$1" conv=notrunc status=none
}

damaged_recordings() {
	poke 0 X && rejects 'does not start as a frame file'
	poke 8 '\x02' && rejects 'version 2'
	poke 64 '\x00' && rejects 'frame 1 of bad.physbuf-frames goes backwards'
	poke 24 '\x01' && rejects 'no whole number of samples'
	fresh_copy && truncate -s 100 bad.physbuf-frames && rejects 'frames is truncated'
	fresh_copy && truncate -s -1 bad.sigmf-data && rejects 'truncated'
	fresh_copy && truncate -s -2 bad.sigmf-data
	prints 1 'bad.sigmf-data is truncated' physbuf replay --readers 0 bad "$ring"

	fresh_copy && tar -cf whole.sigmf bad.*
	head -c 2000 whole.sigmf >cut.sigmf && rejects 'damaged or truncated' cut.sigmf
	cp bad.sigmf-meta two.sigmf-meta && tar -cf two.sigmf bad.* two.*-meta
	rejects 'holds 2 files' two.sigmf
}

header_text_stays_text() {
	local text=$'"}, \\ \e[31m$(x) \xc3\xa9'

	echo data >raw
	round_trip 0 raw shot --header "$text=$text" --header sample_rate=0.5 --header frequency=4e14
	jq -e --arg text "$text" '.global | has("core:sample_rate") == false and .["physbuf:header"] ==
		{($text): $text, sample_rate: "0.5", frequency: "4e14"}' shot.sigmf-meta
	round_trip 0 shot again
	same_recording shot again
	describe bad '"core:datatype": "\u001b[31m"' && rejects '\\x1b\[31m'
}

# Only lower bounds on the time hold on a loaded machine.
rates_and_loops() {
	describe slow '"core:datatype": "ru16_le", "core:sample_rate": 1e4'
	prints_json 0 '.size == 4000 and .seconds >= 0.2' physbuf replay --json --readers 0 --rate real slow "$ring"
	prints_json 0 '.seconds >= 0.1' physbuf replay --json --readers 0 --rate 40000 slow "$ring"
	prints_json 0 '.seconds >= 0.08' physbuf replay --json --readers 0 --rate real "$fixture" "$ring"

	physbuf replay --json --loop --rate 1M --readers 1 slow "$ring" >played &
	writer=$!
	physbuf record --wait --size 12000 "$ring" thrice
	cat slow.sigmf-data{,,} | cmp - thrice.sigmf-data
	prints_json 0 '.rings[0].bytes_per_second > 0' physbuf top "$ring" --json
	on_terminal "physbuf record --size 500K $ring shown" | grep -a ' 0 bytes lost'
	on_terminal "timeout --foreground -s INT 2 physbuf top $ring; true" | grep -aF $'\e[H\e[J'"$ring: running"
	kill -INT "$writer"
	wait "$writer"
	on_terminal "physbuf replay --readers 0 --rate real slow $ring" | grep -a '%  .* of '
}

replay_shares_its_ring_and_its_memory() {
	local files=/dev/shm/physbuf.$UID

	echo text >file
	prints 2 'no-such-group' physbuf replay --group no-such-group file "$ring"
	physbuf replay --readers 1 --group "$(id -g)" file "$ring" &
	eventually test -e "$files.ring.$ring"
	[ "$(stat -c %a "$files.ring.$ring" "$files.buffer.$ring.replay.$!" | xargs)" = '640 640' ]
	physbuf record "$ring" shot
	wait $!
	cmp file shot.sigmf-data
}

replay_waits_for_a_reader_of_either_mode() {
	device pattern 300000 >file
	for mode in holding lossy; do
		rm -f shown
		on_terminal "physbuf replay file $ring" >shown &
		eventually grep -a 'waiting for a reader' shown
		has_ring '.state == "running" and .position == 0'
		[ "$(device read "$ring" 1000 "$mode" </dev/null | tail -n 1)" = '300000 0' ]
		wait $!
	done
	physbuf replay --loop --rate 1M file "$ring" &
	eventually has_ring '.position > 0'
}

a_recorder_that_waited_is_owed_the_start() {
	on_terminal "physbuf record --json --wait $ring shot >recorded & echo \$! >pid; wait" >shown &
	eventually grep -a 'waiting for a writer' shown
	kill -STOP "$(<pid)"
	terminal=$!
	start_writer device script "$ring" 64K '' ''
	printf 'write 16384\n%.0s' {1..16} >&7
	eventually has_ring '.position == 262144'
	kill -CONT "$(<pid)"
	eventually has_readers 1
	end_input
	wait "$terminal"
	jq -e '.size == 65536 and .lost == 196608' recorded
	is_intact shot 1
}

the_next_replay_leaves_a_reader_its_stream() {
	device pattern 300000 >file
	physbuf replay file "$ring" &
	first=$!
	start_writer device read "$ring" 1000 holding
	wait "$first"
	physbuf replay --readers 0 /dev/null "$ring"
	end_input
	[ "$(tail -n 1 said)" = '300000 0' ]
}

a_replay_removes_only_its_own_memory() {
	device pattern 8000 >file
	physbuf copy ./file "anon:8000,name=$ring.replay"
	physbuf replay file "$ring" &
	old=$!
	eventually has_ring ".pid == $old"
	rm /dev/shm/physbuf.*."$ring"{,".replay.$old"} # as RemoveIPC=yes does at a logout
	physbuf replay file "$ring" &
	eventually has_ring ".pid == $!"
	kill "$old"
	wait "$old"
	physbuf record "$ring" shot
	cmp file shot.sigmf-data
	wait $!
	prints 1 'no ring' physbuf rm "$ring"
	physbuf copy "anon,name=$ring.replay" - | cmp - file
	physbuf rm "$ring.replay"
}

a_killed_replay_leaves_no_memory_behind() {
	local ring

	ring=$(printf %-64s "long-$$" | tr ' ' x)
	for next in 'replay --readers 0 /dev/null' rm; do
		physbuf replay /dev/null "$ring" &
		eventually has_ring ".pid == $!"
		kill_now $!
		compgen -G "/dev/shm/*.replay.$!"
		# shellcheck disable=SC2086
		physbuf $next "$ring"
		[ -z "$(compgen -G "/dev/shm/*.replay.$!")" ]
	done
}

the_winner_of_two_replays_can_be_read() {
	device pattern 8000 >file
	for _ in 1 2 3 4 5; do
		rm -f errors
		physbuf replay --memory 1M file "$ring" 2>>errors &
		physbuf replay --memory 1M file "$ring" 2>>errors &
		eventually grep writer errors
		physbuf record --force "$ring" shot
		cmp file shot.sigmf-data
		wait
	done
}

a_block_of_nearly_the_whole_ring_is_filled() {
	truncate -s 3M file
	for input in file <(cat file); do
		physbuf replay --memory 1M "$input" "$ring" &
		[ "$(device read "$ring" 1040000 holding </dev/null | tail -n 1)" = '3145728 0' ]
		wait $!
	done
}

a_pipe_is_published_as_it_comes() {
	mkfifo go
	physbuf replay --header datatype=ci16_le - "$ring" <go 2>error &
	writer=$!
	exec 7>go
	eventually has_readers 0
	start_record shot
	device pattern 1003 >&7
	eventually has_ring '.position == 1000'
	device pattern 2003 | tail -c 1000 >&7
	end_input && false
	grep '3 bytes that are no whole sample of 4' error
	record_ends 0 '.size == 2000 and .writer_died == false'
	is_intact shot 4
}

standard_input_plays_from_its_offset() {
	device pattern 5000 >file
	{
		head -c 1000 >/dev/null
		round_trip 0 - shot
		[ -z "$(cat)" ]
	} <file
	tail -c 4000 file | cmp - shot.sigmf-data
}

records_stay_whole() {
	start_writer device script "$ring" 64K '' $'datatype=ri16_le\nshape=10x5'
	echo write 130 >&7
	eventually has_ring '.position == 130'
	prints 1 'less than one record of 100 bytes' physbuf record --size 99 "$ring" shot
	start_record --rotate 250 part
	echo write 570 >&7
	end_input
	record_ends 0 '.size == 500 and .lost == 0'
	[ "$(stat -c %s part-*.sigmf-data | xargs)" = '200 200 100' ]
	cat part-*.sigmf-data | cmp - <(device pattern 700 | tail -c 500)
}

a_record_of_most_of_the_ring_stays_whole() {
	start_writer device script "$ring" 64K '' shape=200x200
	echo write 130 >&7
	eventually has_ring '.position == 130'
	start_record --rotate 50000 part
	echo write 39870 write 40000 write 40000 >&7
	end_input
	record_ends 0 '.size == 80000 and .lost == 0'
	[ "$(stat -c %s part-*.sigmf-data | xargs)" = '40000 40000' ]
	cat part-*.sigmf-data | cmp - <(device pattern 120000 | tail -c 80000)
}

# The card is a lap ahead when its first block is published, so that block has the fifth's bytes.
outrun_the_lead() {
	echo dma 81920 publish 16384 >&7
	eventually has_ring '.readers[0].position == 16384'
}

an_exceeded_lead_leaves_no_wrong_bytes() {
	for rotate in 1M 4K; do
		start_writer device script "$ring" 64K ,writer=card,lead=16K ''
		start_record --rotate "$rotate" part
		outrun_the_lead
		echo publish 65536 >&7
		end_input
		record_ends 1 '.size > 0 and .size + .lost == 81920'
		for meta in part-*.sigmf-meta; do
			is_intact "${meta%.*}" 1
		done
		rm part-*
	done
}

# The recorder has all that it wants, and is stopped in its wait for the card's next publish.
an_exceeded_lead_is_noticed_after_the_last_block() {
	start_writer device script "$ring" 64K ,writer=card,lead=16K ''
	tampered /nanosleep signal=STOP:when=1 \
		physbuf record --json --size 16K "$ring" shot >recorded 7>&- &
	recorder=$!
	eventually has_readers 1
	pid=$(has_ring '.readers[0].pid')
	outrun_the_lead
	eventually grep -q 'stopped by' traced
	echo publish 65536 >&7
	eventually has_ring '.position == 81920'
	kill -CONT "$pid"
	record_ends 1 '.size == 0 and .lost == 16384'
	is_intact shot 1
}

drops_are_marked_in_their_places() {
	start_writer device script "$ring" 64K '' datatype=ri16_le
	start_record first
	echo drop 10 write 100 drop 20 write 2 drop 30 write 200 drop 40 >&7
	end_input
	record_ends 1 '.size == 302 and .lost == 100'
	is_intact first 2
	jq -e '[.captures[]["core:global_index"]] == [5, 65, 81, 201]' first.sigmf-meta
	round_trip 1 first second
	same_recording second first
}

# last_gap BASE: the missing bytes and the hole of the last frame record.
last_gap() {
	tail -c 24 "$1.physbuf-frames" | od -An -N 16 -t u8 --endian little | xargs
}

a_loss_at_the_end_keeps_its_kind() {
	start_writer device script "$ring" 64K ,frames=8 ''
	start_record first
	echo write 2 hole 100 drop 7 >&7
	end_input
	record_ends 1 '.size == 2 and .lost == 107'
	[ "$(last_gap first)" = '7 100' ]
	round_trip 1 first second
	same_recording second first
}

# Byte 6 of the second record's hole adds 2^53 to it.
a_huge_hole_costs_no_time_and_no_data() {
	start_writer device script "$ring" 64K ,frames=8 ''
	start_record first
	echo write 2 write 2 >&7
	end_input
	record_ends 0 '.size == 4'
	printf '\x20' | dd of=first.physbuf-frames bs=1 seek=$((16 + 48 + 32 + 6)) conv=notrunc
	round_trip 1 first second
	cmp first.sigmf-data second.sigmf-data
	cmp first.physbuf-frames second.physbuf-frames
}

padding_is_no_loss() {
	local slot='dma 900 publish 900 pad 124'

	start_writer device script "$ring" 64K ,writer=card,lead=2K,frames=16 ''
	echo "$slot $slot" >&7
	eventually has_ring '.frames == 2'
	start_record newest
	newest=$recorder
	mv recorded newest.json
	start_record --oldest oldest
	echo "$slot $slot $slot" >&7
	end_input
	record_ends 0 '.size == 4500 and .lost == 0'
	wait "$newest"
	jq -e '.size == 2700 and .lost == 0' newest.json
	for base in newest oldest; do
		jq -e '.captures | length == 1' "$base.sigmf-meta"
		is_intact "$base" 1
	done
}

a_stream_is_no_base_name() {
	mkfifo fifo
	for base in - /dev/stdout /dev/fd/1 /dev/null fifo; do
		prints 2 'a recording is several files.*physbuf cat' physbuf record "$ring" "$base"
	done
	physbuf record "$ring" /dev/stdout >file 2>error && false
	grep 'a recording is several files' error
}

a_file_that_gives_no_size_plays_whole() {
	for file in /proc/version /proc/sys/kernel/ostype "/proc/$$/cmdline"; do
		round_trip 0 "$file" shot
		cmp <(cat "$file") shot.sigmf-data
	done
}

json_fields_are_in_the_manual() {
	start_writer device pipe "$ring"
	start_record shot
	physbuf ls --json >listed
	physbuf top --json "$ring" >>listed
	end_input
	wait "$recorder"
	physbuf rm --json "$ring" | jq -r 'del(.rings[]?.header[]?) | .. | objects | keys[]' \
		- listed recorded | sort -u >keys
	while read -r key; do
		grep -qF "*$key*" "$top/man/physbuf-json.7.scd"
	done <keys
}

cases=(blocks_survive_a_round_trip a_camera_is_accounted_for version_1_still_plays
	gaps_survive_a_round_trip rotation_loses_nothing overruns_are_counted
	a_kill_leaves_a_valid_recording a_failed_write_leaves_whole_frames signals_end_it_cleanly
	a_kill_leaves_valid_parts_with_frames a_gap_before_the_first_frame_is_kept
	oldest_and_size ls_and_top_show_a_reader ls_and_rm record_replaces_nothing every_form_of_input
	metadata_as_people_save_it bad_metadata damaged_recordings header_text_stays_text
	rates_and_loops replay_shares_its_ring_and_its_memory json_fields_are_in_the_manual
	replay_waits_for_a_reader_of_either_mode a_recorder_that_waited_is_owed_the_start
	the_next_replay_leaves_a_reader_its_stream a_replay_removes_only_its_own_memory
	a_killed_replay_leaves_no_memory_behind the_winner_of_two_replays_can_be_read
	a_block_of_nearly_the_whole_ring_is_filled a_pipe_is_published_as_it_comes
	standard_input_plays_from_its_offset records_stay_whole
	a_record_of_most_of_the_ring_stays_whole an_exceeded_lead_leaves_no_wrong_bytes
	an_exceeded_lead_is_noticed_after_the_last_block drops_are_marked_in_their_places
	a_loss_at_the_end_keeps_its_kind a_huge_hole_costs_no_time_and_no_data padding_is_no_loss
	ls_and_top_show_what_a_card_lost ls_and_top_show_the_header_as_text
	a_stream_is_no_base_name a_file_that_gives_no_size_plays_whole)
[ $# -le 2 ] || cases=("${@:3}")
for case in "${cases[@]}"; do
	check "streams: $case" isolated "$case"
done
summary
