#!/bin/bash
# The acquisition example on reserved memory, which it writes only when it is told to.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

base=0x120000000

leaves_the_cards_data() {
	outside guest-ram fill 7 "$base:4M"
	prints 0 '^all 4194304 bytes match the buffer' "$BUILD/examples/acquire" "$1"
	outside guest-ram check 7 "$base:4M"
}

# The first sample is the example's multiplier.
simulates_in_the_named_range_alone() {
	outside guest-ram fill 7 "$base:4M"
	outside guest-ram fill 8 "$((base + (4 << 20))):1M"
	prints 0 'match what the card wrote' "$BUILD/examples/acquire" --simulate "reserved:4M@$base"
	outside guest-ram read "$base:8" >/tmp/first
	prints 0 9e3779b97f4a7c15 od -A n -t x8 /tmp/first
	outside guest-ram check 8 "$((base + (4 << 20))):1M"
}

inside() {
	check "reserved memory is only read" leaves_the_cards_data "reserved:4M@$base"
	check "uncached memory is only read" leaves_the_cards_data "reserved:4M@$base,cache=uc"
	check "--simulate writes the range, and no more" simulates_in_the_named_range_alone
}

boot inside --append "memmap=16M\$$base"
