# shellcheck shell=bash
# What the tests of the command share, here and in a guest.

# prints_json STATUS JQ-TEST COMMAND...: standard output is one JSON value, which passes the test.
prints_json() {
	local status=0

	"${@:3}" >answer || status=$?
	cat answer
	[ "$status" = "$1" ]
	jq -es "length == 1 and (.[0] | $2)" answer
}

verbs_in_help() {
	physbuf --help | sed -nE '/^Verbs:/,/^$/s/^  ([a-z]+) .*/\1/p'
}

# options_of [VERB]: the long options that --help lists.
options_of() {
	physbuf "$@" --help | grep -oE '^  (-., )?--[a-z-]+' | grep -oE -- '--[a-z-]+' | sort
}

on_terminal() {
	TERM=xterm script -qec "$1" /dev/null </dev/null
}

# start_writer COMMAND...: runs a writer until it is ready. Descriptor 7 is its standard input.
start_writer() {
	rm -f go said
	mkfifo go
	"$@" <go >said &
	writer=$!
	exec 7>go
	eventually grep -q ready said
}

# start_ring NAME: the same, for a replay of standard input into that ring.
start_ring() {
	rm -f go
	mkfifo go
	physbuf replay --readers 0 --memory 1M - "$1" <go &
	writer=$!
	exec 7>go
	eventually physbuf top "$1"
}

# end_input: lets that writer go on, and waits until it ends.
end_input() {
	exec 7>&-
	wait "$writer"
}

# has_data BASE [SIZE]
has_data() {
	[ "$(stat -c %s "$1.sigmf-data")" -ge "${2:-1}" ]
}

# is_intact BASE SAMPLE-SIZE: the recording has whole samples, and each is the one that
# core:global_index says it is.
is_intact() {
	if grep -q core:metadata_only "$1.sigmf-meta"; then
		[ ! -s "$1.sigmf-data" ]
		return
	fi
	[ $(($(stat -c %s "$1.sigmf-data") % $2)) = 0 ]
	[ ! -s "$1.sigmf-data" ] || jq -e '.captures[0]["core:sample_start"] == 0' "$1.sigmf-meta"
	jq -r ".captures[] | [.[\"core:sample_start\", \"core:global_index\"] * $2] | @tsv" \
		"$1.sigmf-meta" >segments
	device check "$1.sigmf-data" <segments
}
