#!/bin/bash
# capture.sh [MIB [ROUNDS]]
# Compares "physbuf capture" of /dev/zero, a device that reads at memory speed, with dd to /dev/null
# through a buffer of the ring's size. That size should be far above the caches'. physbuf must be in
# PATH. See physbuf-performance(7).
set -euo pipefail
export LC_ALL=C

size=$((${1:-1024} << 20)) rounds=${2:-5} passes=12 target=0.9

dd_nanoseconds() {
	local start

	start=$(date +%s%N)
	dd if=/dev/zero of=/dev/null bs="$size" count="$1" iflag=fullblock status=none
	echo $(($(date +%s%N) - start))
}

# The first pass faults the buffer in, which capture's time leaves out too.
run_dd() {
	echo $((size * passes * 1000 / ($(dd_nanoseconds $((passes + 1))) - $(dd_nanoseconds 1))))
}

run_capture() {
	local ring=physbuf-bench-$$

	physbuf capture --json --memory "$size" /dev/zero "$ring" |
		sed -nE 's/.*"bytes_per_second": *([0-9]+)[0-9]{6}.*/\1/p' &
	until pid=$(physbuf top --json "$ring" 2>/dev/null | sed -nE 's/.*"pid": *([0-9]+).*/\1/p'); do
		kill -0 $!
		sleep 0.1
	done
	sleep 1
	kill -INT "$pid"
	wait $!
}

median() {
	printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"
}

# Both are in MB/s.
for ((round = 0; round < rounds; round++)); do
	baseline+=("$(run_dd)")
	captured+=("$(run_capture)")
done
awk -v dd="$(median "${baseline[@]}")" -v capture="$(median "${captured[@]}")" -v target=$target 'BEGIN {
	printf "%-10s %6s %6s\n", "", "GB/s", "ratio"
	printf "%-10s %6.2f %6.2f\n", "dd", dd / 1000, 1
	printf "%-10s %6.2f %6.2f%s\n", "capture", capture / 1000, capture / dd,
		capture < target * dd ? " short" : ""
	exit capture < target * dd
}'
