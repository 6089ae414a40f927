# shellcheck shell=bash disable=SC2034,SC2154
# What the tests of capture, record and replay share. Source tests/cli/common.sh first.

ring=streams-$$
fixture=$top/tests/data/recording-1/camera

has_readers() {
	physbuf ls --json | jq -e ".rings[] | select(.name == \"$ring\") | .readers | length == $1"
}

# has_ring JQ-TEST
has_ring() {
	physbuf ls --json | jq -e ".rings[] | select(.name == \"$ring\") | $1"
}

is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

stop_and_wait() {
	kill -STOP "$1"
	eventually is_stopped "$1"
}

# start_capture SOURCE OPTION...: returns when the ring exists.
start_capture() {
	physbuf capture --json "$1" "$ring" "${@:2}" >captured 7>&- &
	capturer=$!
	eventually has_ring ".pid == $capturer"
}

# capture_ends STATUS JQ-TEST
capture_ends() {
	local status=0

	wait "$capturer" || status=$?
	cat captured
	[ "$status" = "$1" ]
	jq -e "$2" captured
}

# start_record OPTION... BASE: returns when the recorder has its reader and its files.
start_record() {
	rm -f "${*: -1}"{,-000000}.sigmf-meta
	physbuf record --json --force "$ring" "$@" >recorded 7>&- &
	recorder=$!
	eventually compgen -G "${*: -1}*.sigmf-meta"
}

# record_ends STATUS JQ-TEST
record_ends() {
	local status=0

	wait "$recorder" || status=$?
	[ "$status" = "$1" ]
	jq -e "$2" recorded
}

# round_trip STATUS FILE BASE [REPLAY-OPTION...]: replays FILE into a recording.
round_trip() {
	physbuf record --json --force --wait "$ring" "$3" >recorded &
	recorder=$!
	physbuf replay --readers 1 "$2" "$ring" "${@:4}"
	record_ends "$1" '.writer_died == false'
}

same_recording() {
	for file in "$1".*; do
		cmp "$file" "$2.${file##*.}"
	done
}

# describe BASE GLOBAL-MEMBERS [CAPTURES [ANNOTATIONS]]: metadata for 4,000 bytes of the pattern.
describe() {
	device pattern 4000 >"$1.sigmf-data"
	echo "{\"global\": {$2}, \"captures\": [${3:-}], \"annotations\": [${4:-}]}" >"$1.sigmf-meta"
}

rejects() {
	prints 1 "$1" physbuf replay --readers 0 "${2:-bad}" "$ring" "${@:3}"
}

# Each case has a directory of its own, and leaves no process and no ring.
isolated() {
	mkdir "$work/$1"
	cd "$work/$1" || return
	trap 'jobs -p | xargs -r kill -KILL || true; physbuf rm --force "$ring" || true
		rm -rf "$PWD"' EXIT
	"$1"
}
