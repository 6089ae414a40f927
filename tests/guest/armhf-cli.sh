#!/bin/bash
# The command's tests, on 32-bit ARM.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

inside() {
	local physbuf

	physbuf=$(command -v physbuf)
	tally command tests/cli/command.sh "$physbuf"
	tally streams tests/cli/streams.sh "$physbuf" "$BUILD/tests/cli/device" \
		a_camera_is_accounted_for version_1_still_plays gaps_survive_a_round_trip \
		every_form_of_input
}

# On a board whose DMA is not coherent, copy would fail; armhf-reserved.sh tests that.
# With a second CPU or with high memory, emulating the start of a program takes much longer.
boot inside --timeout 600 --cpus 1 --append mem=700M --tree '/ { dma-coherent; };'
