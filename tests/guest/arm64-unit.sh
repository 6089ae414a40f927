#!/bin/bash
# The unit tests, on arm64.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

# One line of shell for each program of the suite, with the environment that Meson gives it.
meson introspect --tests "$BUILD" | jq -r '.[] | select(any(.suite[]; endswith(":unit"))) |
	["tally", .name, "env", (.env | to_entries[] | "\(.key)=\(.value)"), .cmd[]] | @sh' \
	>"$WORK/programs"

inside() {
	local commands command

	# Property tests open the recorded trees thousands of times, which is slow across 9p.
	cp -a tests/data /tmp/data
	/boot/busybox mount -o bind /tmp/data tests/data
	cache_libraries "$BUILD/tests/unit/unit"

	mapfile -t commands <"$WORK/programs"
	for command in "${commands[@]}"; do
		eval "$command"
	done
}

boot inside --timeout 900
