#!/bin/bash
# contents.sh PHYSBUF DEVICE: what is in a recording, ours or another tool's.
set -uo pipefail

PATH=$(dirname "$(realpath "$1")"):$(dirname "$(realpath "$2")"):$PATH
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=tests/recording/helpers.sh
. "$top/tests/recording/helpers.sh"

shorts='"core:datatype": "ri16_le", "core:sample_rate": 1000'
at_0='{"core:sample_start": 0}'

# plays STATUS WARNING JQ-TEST [REPLAY-OPTION...]: replays "in" into "out". The replay ends with
# STATUS, and a line of its errors matches WARNING, or it has none. The test is of out's metadata.
plays() {
	local status=0

	physbuf record --json --force --wait "$ring" out >recorded &
	physbuf replay --readers 1 in "$ring" "${@:4}" 2>said || status=$?
	cat said
	[ "$status" = "$1" ]
	if [ -n "$2" ]; then grep -E -- "$2" said; else [ ! -s said ]; fi
	wait $! || jq -e '.lost > 0' recorded
	jq -e "$3" out.sigmf-meta
}

# plays_whole WARNING JQ-TEST [REPLAY-OPTION...]
plays_whole() {
	plays 0 "$@"
	cmp in.sigmf-data out.sigmf-data
}

# plays_first SIZE
plays_first() {
	plays 1 "in.sigmf-data is truncated.*first $1 " true
	cmp <(device pattern "$1") out.sigmf-data
}

# segments LIST: a test of the segments' first samples and global indices.
segments() {
	echo "[.captures[] | .[\"core:sample_start\"], .[\"core:global_index\"]] == [$1]"
}

# first_time_is TIME-AS-JSON: a test.
first_time_is() {
	echo ".captures[0][\"core:datetime\"] == $1"
}

use_fixture() {
	rm -f in.*
	for file in "$top/tests/data/recording-1/$1".*; do
		cp "$file" "in.${file##*.}"
	done
}

release_1_1_without_frames_plays() {
	use_fixture radio
	plays_whole '' '.global["core:datatype"] == "ci8"'
	diff <(jq 'del(.global["core:recorder", "core:extensions", "core:datatype"])' in.sigmf-meta) \
		<(jq 'del(.global["core:recorder", "core:extensions", "core:datatype", "physbuf:header_text"])' out.sigmf-meta)

	# That release kept no copy of the header's text, and this one has 65,536 bytes.
	jq '.global |= (del(.["core:num_channels", "core:sample_rate", "physbuf:samples"]) +
		{"core:datatype": "ru8", "physbuf:header": {n: ("x" * 65534)}}) | .captures = []' \
		"$top/tests/data/recording-1/radio.sigmf-meta" >in.sigmf-meta
	plays_whole '' '.global["physbuf:header"].n | length == 65534'
}

a_gap_at_the_end_is_kept() {
	describe in "$shorts" "$at_0, {\"core:sample_start\": 2000, \"core:global_index\": 9000}"
	plays_whole '' "$(segments '0, 0, 2000, 9000')"
}

segments_stand_in_for_a_frame_file() {
	use_fixture camera
	truncate -s 100 in.physbuf-frames
	plays 1 'frames is truncated' "$(segments '0, 0, 8, 12, 24, 48, 48, 74')"
	rm in.physbuf-frames
	plays_whole 'in.physbuf-frames is missing' true
	diff <(jq .captures in.sigmf-meta) <(jq .captures out.sigmf-meta)
}

an_empty_recording_keeps_its_header_and_its_loss() {
	for frames in '' ,frames=8; do
		start_writer device script "$ring" 64K "$frames" $'frequency=1.42e9\nstart_time=2026-03-01T12:00:00Z'
		start_record in
		end_input
		record_ends 0 '.size == 0'
		[ ! -e in.sigmf-data ]
		jq -e '.global["core:metadata_only"]' in.sigmf-meta
		plays 0 '' '.global["physbuf:header"].frequency == "1.42e9"'
		same_recording out in
		physbuf rm "$ring" || true
	done

	start_writer device script "$ring" 64K '' ''
	start_record in
	echo drop 77 >&7
	end_input
	record_ends 1 '.lost == 77'
	plays 0 '' "$(segments '0, 77')"
}

what_is_cut_short_plays_and_fails() {
	describe in "$shorts" "$at_0, {\"core:sample_start\": 2001}"
	plays_first 4000
	describe in "$shorts" "$at_0" '{"core:sample_start": 1600, "core:sample_count": 401}'
	plays_first 4000
	describe in "$shorts" "$at_0, {\"core:sample_start\": 1999, \"core:header_bytes\": 3}"
	plays_first 3998
	describe in "$shorts" && truncate -s -1 in.sigmf-data
	plays_first 3998

	describe in "$shorts, \"core:offset\": 500" '{"core:sample_start": 500}, {"core:sample_start": 2500}' \
		'{"core:sample_start": 2100, "core:sample_count": 400}, {"core:sample_start": -1}, 3'
	plays_whole 'cannot carry its annotations' true
}

what_a_killed_recorder_described_is_not_missing() {
	use_fixture camera
	jq 'del(.global["physbuf:samples"])' "$fixture.sigmf-meta" >in.sigmf-meta
	truncate -s 20 in.sigmf-data
	plays 0 '' '.global["physbuf:samples"] == 8'
}

# The replay is stopped just after each time that it opens the metadata, and the recording grows.
a_growing_recording_never_loses_a_gap() {
	for when in 1 2; do
		rm -f trace
		describe in '"core:datatype": "ru8"' "$at_0"
		describe grown '"core:datatype": "ru8"' \
			"$at_0, {\"core:sample_start\": 1000, \"core:global_index\": 1500}"
		truncate -s 1000 in.sigmf-data
		ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 strace -f -o trace -P in.sigmf-meta -e trace=/^open \
			-e "inject=/^open:signal=STOP:when=$when" physbuf replay in "$ring" &
		eventually grep 'stopped by' trace
		mv grown.sigmf-meta in.sigmf-meta
		cat grown.sigmf-data >in.sigmf-data
		kill -CONT "$(awk '{ print $1; exit }' trace)"
		device read "$ring" 100 holding </dev/null | tail -n 1 | grep -xE '1000 0|4000 500'
		wait $!
	done
}

an_offset_keeps_the_start_time() {
	for start in 0 7000; do
		describe in "$shorts, \"core:offset\": 7000" \
			"{\"core:sample_start\": $start, \"core:datetime\": \"2025-06-07T08:09:10Z\"}"
		plays_whole '' "$(first_time_is '"2025-06-07T08:09:10Z"')"
		[ ! -e out.physbuf-frames ]
	done
}

descriptions_survive() {
	local fields='"core:description": " two\nlines, é", "core:hw": "B210 \"A\"", "core:author": "",
		"core:license": "https://example.org/a", "core:data_doi": "10.1/2", "core:meta_doi": "10.1/3",
		"core:collection": "night"'
	local place='"core:geolocation": {"type": "Point", "coordinates": [-107.6183682, 34.07, 2120.0]}'

	describe in "$shorts, $fields" "{\"core:sample_start\": 0, $place}"
	plays_whole '' ".global | . + {$fields, $place} == . and .[\"physbuf:header\"] == {}"
	plays_whole '' '.global["core:hw"] == "X310"' --header core:hw=X310
}

edited_fields_prevail_over_the_headers_text() {
	device pattern 4000 >raw
	round_trip 0 raw in --header sample_rate=+5 --header $'site=\xe9' --header frequency=+7
	sed -i 's/"core:sample_rate": 5/"core:sample_rate": 6/' in.sigmf-meta
	plays_whole '' '.global["physbuf:header_text"] == "sample_rate=6\nfrequency=+7\nsite=%E9\n"'
}

what_cannot_be_carried_is_named() {
	describe in "$shorts, \"antenna:gain\": 3, \"core:extensions\": [{\"name\": \"antenna\", \"optional\": true}]" \
		'{"core:sample_start": 0, "x:agc": 1}, {"core:sample_start": 5, "x:agc": 2}' "$at_0"
	plays_whole 'cannot carry its annotations, antenna:gain, x:agc, so' true
	describe in '"core:datatype": "ru8", "core:sample_rate": 0' '{"core:sample_start": 0, "core:frequency": "2 GHz"}'
	plays_whole 'core:sample_rate is 0' '.global | has("core:sample_rate") | not'
	grep 'core:frequency is "2 GHz"' said
	describe in "$shorts, \"core:description\": \"$(printf %66000s '' | tr ' ' x)\", \"core:hw\": \"B210\""
	plays_whole '64 KiB, so core:description is left out' '.global["core:hw"] == "B210"'
}

what_changes_the_meaning_is_an_error() {
	describe in "$shorts, \"core:extensions\": [{\"name\": \"zip\", \"version\": \"1.0.0\", \"optional\": false}]"
	rejects 'requires the unknown extension "zip"' in
	for field in core:sample_rate gr:samp_rate uhd:rx_rate SamplingFrequency; do
		describe in "$shorts" "$at_0, {\"core:sample_start\": 9, \"$field\": 2000}"
		rejects "captures.1.: $field changes from 1000 to 2000" in
	done
	plays_whole SamplingFrequency '.global["core:sample_rate"] == 5' --header sample_rate=5
	describe in "$shorts" '{"core:sample_start": 0, "a:adc": {"sample_rate": 8}},
		{"core:sample_start": 9, "a:adc": {"sample_rate": 8.0}}, {"core:sample_start": 10, "a:adc": {"sample_rate": 9}}'
	rejects 'captures.2.: sample_rate changes from 8 to 9' in
	describe in "$shorts" "$at_0" '{"core:sample_start": 9, "core:sample_rate": 1}'
	rejects 'core:sample_rate changes' in
	describe in "$shorts" '{"core:sample_start": 0, "core:datatype": "ci8"}'
	rejects 'core:datatype changes' in

	describe in '"core:datatype": "ru8"' \
		'{"core:sample_start": 0, "core:sample_rate": 1e3}, {"core:sample_start": 9, "core:sample_rate": 1000}'
	plays_whole '' '.global["core:sample_rate"] == 1000'
}

a_type_without_an_order_is_little_endian() {
	for type in ci16 rf32 cu32; do
		describe in "\"core:datatype\": \"$type\""
		plays_whole "read as ${type}_le" ".global[\"core:datatype\"] == \"${type}_le\""
	done
}

odd_times_are_understood_or_named() {
	for time in T08:09:10.5+0000 T09:09:10.5+01 T02:39:10.5-0530 T08:09:10.5+00:00Z ' 08:09:10.5 UTC'; do
		describe in "$shorts" "{\"core:sample_start\": 0, \"core:datetime\": \"2025-06-07$time\"}"
		plays_whole '' "$(first_time_is '"2025-06-07T08:09:10.5Z"')"
	done
	for time in '"2025-06-07T08:09:10.5"' '"2025-06-07-08-09-10"' 0 '""' '"0001-01-01T00:00:00Z"' '{}'; do
		describe in "$shorts" "{\"core:sample_start\": 0, \"core:datetime\": $time}"
		plays_whole 'core:datetime is .* left out' "$(first_time_is null)"
	done
}

a_restarted_index_is_a_gap_of_unknown_size() {
	local first='{"core:sample_start": 0, "core:global_index": 700, "core:datetime": "2020-01-01T00:00:00Z"}'

	describe in "$shorts" "$first, {\"core:sample_start\": 500, \"core:global_index\": 0},
		{\"core:sample_start\": 600, \"core:global_index\": 100}"
	plays_whole 'restarts at sample 500' "$(segments '0, 0, 500, 501')"
	jq -e '[.captures[] | has("physbuf:estimated"), has("core:datetime")] ==
		[false, true, true, false]' out.sigmf-meta
	round_trip 1 out again
	same_recording out again

	describe in "$shorts" "$first, {\"core:sample_start\": 500, \"core:global_index\": 0},
		{\"core:sample_start\": 600, \"core:global_index\": 0, \"core:datetime\": \"2021-01-01T00:00:00Z\"}"
	plays_whole restarts '[.captures[]["core:datetime"]] == ["2020-01-01T00:00:00Z", null, "2021-01-01T00:00:00Z"]'
}

an_override_moves_no_gap() {
	describe in "$shorts" "$at_0, {\"core:sample_start\": 502, \"core:global_index\": 600}"
	plays_whole '' "$(segments '0, 0, 251, 300')" --header datatype=ci16_le
	plays_whole '' "$(segments '0, 0, 1004, 1200')" --header datatype=ru8
	rejects '1004 bytes, which is no whole number of samples of 8' in --header channels=4
	rejects 'a frame of 16 bytes, which is no whole number' "$fixture" --header channels=3
}

json_in_any_order_and_to_a_named_depth() {
	device pattern 4000 >in.sigmf-data
	printf '/* a */ {"captures": [%s, // b\n{"core:sample_start": 5, "core:global_index": 6},],
		"x": 1, "global": {%s},}' "$at_0" "$shorts" >in.sigmf-meta
	plays_whole 'cannot carry x,' "$(segments '0, 0, 5, 6')"
	describe in "$shorts, \"x:y\": $(printf '[%.0s' {1..200})$(printf ']%.0s' {1..200})"
	plays_whole x:y true
	describe in "$shorts, \"x:y\": $(printf '[%.0s' {1..300})$(printf ']%.0s' {1..300})"
	rejects 'nested deeper than the limit of 256' in
	describe in "$shorts" "$at_0$(printf '\n%.0s' {1..70000} && echo "$at_0")"
	rejects 'line 70001 is not valid JSON' in
}

no_file_of_a_recording_may_be_a_fifo() {
	for suffix in sigmf-data sigmf-meta physbuf-frames; do
		use_fixture camera
		rm "in.$suffix"
		mkfifo "in.$suffix"
		rejects "in.$suffix is not a regular file" in
	done
}

force_spares_a_running_recorder() {
	start_writer device script "$ring" 64K '' ''
	start_record shot
	prints 1 'another physbuf record is writing' physbuf record --force "$ring" shot
	echo write 300 >&7
	eventually has_data shot 300
	rm shot.sigmf-meta
	prints 1 'another physbuf record is writing' physbuf record --force "$ring" shot
	kill -INT "$recorder"
	record_ends 0 '.size == 300'

	start_record --rotate 100 part
	echo write 250 >&7
	eventually has_data part-000002
	prints 1 'writing part-000000' physbuf record --force --rotate 100 "$ring" part
	rm part-000000.*
	prints 1 'writing part-000002' physbuf record --force --rotate 100 "$ring" part
	end_input
	record_ends 0 '.size == 250'
	is_intact shot 1
}

one_of_two_forced_recorders_wins() {
	describe shot "$shorts"
	start_writer device script "$ring" 64K '' ''
	for _ in 1 2 3 4 5; do
		rm -f errors
		physbuf record --force --size 100 "$ring" shot 2>>errors 7>&- &
		first=$!
		physbuf record --force --size 100 "$ring" shot 2>>errors 7>&- &
		eventually grep 'record is writing' errors
		eventually has_readers 1
		echo write 100 >&7
		wait "$first" $! || true
		[ "$(wc -l <errors) $(stat -c %s shot.sigmf-data)" = '1 100' ]
		is_intact shot 1
	done
}

the_directory_is_synced_last() {
	mkdir data
	physbuf replay "$fixture" "$ring" &
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 strace -y -o trace -e trace=/^rename,fsync,fdatasync \
		physbuf record --wait "$ring" data/shot && false
	tail -n 6 trace | tr '\n' ' ' |
		grep -E 'fdatasync.*-data>.*fdatasync.*-frames>.*fdatasync.*tmp>.*rename.*fsync\([0-9]+<[^>]*/data>\) += 0'
}

a_type_that_sigmf_lacks_is_recorded_as_bytes() {
	local true_type='"physbuf:datatype": "ri12_le", "physbuf:header": {"sample_rate": "1000"}'
	local first='{"core:sample_start": 0, "core:datetime": "2026-03-01T12:00:00Z"}'

	# After 200 samples, 800 are lost. A file with the type in core:datatype counts in those.
	describe in '"core:datatype": "ri12_le", "core:sample_rate": 1000' \
		"$first"', {"core:sample_start": 200, "core:global_index": 1000}'
	truncate -s 3999 in.sigmf-data
	plays_whole '' "$(segments 0,0,300,1500)"' and
		.captures[1]["core:datetime"] == "2026-03-01T12:00:01Z" and (.global |
		.["core:datatype"] == "ru8" and .["physbuf:datatype"] == "ri12_le" and
		.["physbuf:samples"] == 3999 and (has("core:sample_rate") | not))'
	round_trip 1 out again
	same_recording out again

	describe bad "\"core:datatype\": \"ru8\", $true_type" "$at_0"', {"core:sample_start": 200}'
	rejects 'core:sample_start.*groups'
	describe bad '"core:datatype": "ci12"'
	rejects '"ci12" for datatype'
	describe in "$shorts, $true_type"
	plays_whole 'cannot carry physbuf:datatype' '.global["core:datatype"] == "ri16_le"'
}

a_packed_type_is_paced_by_its_samples() {
	local start=${EPOCHREALTIME/./}

	device pattern 4000 >bits
	physbuf replay --readers 0 --rate real --header datatype=ru1_le --header sample_rate=80000 \
		bits "$ring"
	((${EPOCHREALTIME/./} - start > 300000))
}

cases=(release_1_1_without_frames_plays a_gap_at_the_end_is_kept segments_stand_in_for_a_frame_file
	an_empty_recording_keeps_its_header_and_its_loss what_is_cut_short_plays_and_fails
	what_a_killed_recorder_described_is_not_missing a_growing_recording_never_loses_a_gap
	an_offset_keeps_the_start_time descriptions_survive edited_fields_prevail_over_the_headers_text
	what_cannot_be_carried_is_named what_changes_the_meaning_is_an_error
	a_type_that_sigmf_lacks_is_recorded_as_bytes a_packed_type_is_paced_by_its_samples
	a_type_without_an_order_is_little_endian odd_times_are_understood_or_named
	a_restarted_index_is_a_gap_of_unknown_size an_override_moves_no_gap
	json_in_any_order_and_to_a_named_depth no_file_of_a_recording_may_be_a_fifo
	force_spares_a_running_recorder one_of_two_forced_recorders_wins the_directory_is_synced_last)
[ $# -le 2 ] || cases=("${@:3}")
for case in "${cases[@]}"; do
	check "recording: $case" isolated "$case"
done
summary
