# shellcheck shell=bash disable=SC2034,SC2154
# What the tests of send and receive share. The arguments are PHYSBUF DEVICE PEER [CASE...].

for program in "${@:1:3}"; do
	PATH=$(dirname "$(realpath "$program")"):$PATH
done
# shellcheck source=tests/support/scratch.sh
. "$(dirname "${BASH_SOURCE[0]}")/../support/scratch.sh"
# shellcheck source=tests/cli/common.sh
. "$top/tests/cli/common.sh"
# shellcheck source=tests/recording/helpers.sh
. "$top/tests/recording/helpers.sh"

declare -A pids
far=() # what runs a command on the receiving machine

# start NAME COMMAND...: its output goes to NAME.out and NAME.err.
start() {
	"${@:2}" >"$1.out" 2>"$1.err" 7>&- &
	pids[$1]=$!
}

# ends NAME STATUS [JQ-TEST]
ends() {
	local status=0

	wait "${pids[$1]}" || status=$?
	tail -n 20 "$1.out" "$1.err"
	[ "$status" = "$2" ]
	[ $# = 2 ] || jq -e "$3" "$1.out"
}

# signal SIGNAL NAME
signal() {
	kill "-$1" "${pids[$2]}"
	case $1 in
	KILL) wait "${pids[$2]}" || true ;;
	STOP) eventually is_stopped "${pids[$2]}" ;;
	esac
}

# ring_is RING JQ-TEST
ring_is() {
	ring=$1 has_ring "$2"
}

# start_script SIZE OPTIONS HEADER: the ring's writer, which obeys what is written to descriptor 7.
start_script() {
	start_writer device script "$ring" "$@"
}

start_send() {
	start send physbuf send --json "$ring" "$address" "$@"
	eventually has_ring ".readers[] | select(.pid == ${pids[send]})"
}

# start_receive NAME OPTION...: its ring is $ring-NAME.
start_receive() {
	start "$1" "${far[@]}" physbuf receive --json "$address" "$ring-$1" "${@:2}"
}

# start_far NAME OPTION...: a receiver, and a recorder of its ring with the base NAME.
start_far() {
	start "$1-record" physbuf record --json --wait "$ring-$1" "$1"
	start_receive "$@"
}

# has_joined NAME...: each one's ring has its reader.
has_joined() {
	for name; do
		eventually ring_is "$ring-$name" '.readers | length > 0'
	done
}

# has_got NAME BYTES: that many are in its ring, or counted as missing.
has_got() {
	eventually ring_is "$ring-$1" ".position + .missing == $2"
}

# accounts_for NAME BYTES JQ-TEST: the receiver and its recorder agree, and the recording is right.
accounts_for() {
	local status=0

	wait "${pids[$1]}" || status=$?
	cat "$1.out" "$1.err"
	jq -e ".size + .lost == $2 and ($3)" "$1.out"
	jq -e "(.lost > 0 or .writer_died) == ($status == 1) and $status < 2" "$1.out"
	ends "$1-record" "$status" "{size, lost, writer_died} == $(jq -c '{size, lost, writer_died}' "$1.out")"
	is_intact "$1" 1
}

# Each case has a directory, a key and rings of its own, and leaves no process and no ring.
apart() {
	mkdir "$work/$1"
	cd "$work/$1" || return
	ring=net-$BASHPID
	export XDG_CONFIG_HOME=$PWD/config
	install -D -m 600 <(printf '%064d\n' 1) config/physbuf/key
	trap 'jobs -p | xargs -r kill -KILL || true; wait
		physbuf ls --json | jq -r "[.rings[].name, .buffers[].name] | unique[]" |
			grep -E "^$ring(-|$)" | xargs -r physbuf rm --force || true
		rm -rf "$PWD"' EXIT
	"$1"
}
