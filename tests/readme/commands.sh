#!/bin/bash
# commands.sh PYTHON [MOCK-DRIVER]
# Runs the commands and programs of the README and the tutorial on the existing build. Those that
# install are run by tests/install/debootstrap, the README's C function by tests/guest/acquire.sh,
# and the tutorial's steps 3 and 4 by tests/guest/deploy.sh.
mock_directory=${2:+$(realpath "$(dirname "$2")")}
# shellcheck source=tests/install/common.sh
. "$(dirname "$0")/../install/common.sh"

here=$top/tests/readme
mkdir bin gpu
ln -s "$1" bin/python3
ln -s "$top/examples" .
export PATH=$work/bin:$BUILD/src/cli:$PATH PYTHONPATH=$BUILD/src/python PYTHONDONTWRITEBYTECODE=1
export PKG_CONFIG_PATH=$BUILD/meson-uninstalled LD_LIBRARY_PATH=$BUILD/src
export XDG_CONFIG_HOME=$work/config

# The user may have rings with the same names, and a sender at the same port.
ring=readme-$$
address=tcp://127.$(($$ >> 16 & 255)).$(($$ >> 8 & 255)).$(($$ & 255)):5555
private="s/\<(adc|again|far)\>/$ring-&/g; s,tcp://[^ ]*,$address,"

# has_readers RING COUNT
has_readers() {
	physbuf top --json "$ring-$1" | jq -e ".rings[0].readers | length == $2"
}

# readme_job_runs SAMPLE-SIZE [CAPTURE-OPTION...]: a FIFO is the card. Its bytes rise slowly, so each
# block has another maximum.
readme_job_runs() {
	local size=$(((1 << 20) - (1 << 20) % $1)) total=$((3 << 20)) at pids=()

	cd "$(mktemp -d -p "$work")"
	python3 -c "open('data', 'wb').write(b''.join(bytes([n]) * 2**14 for n in range($total >> 14)))"
	mkfifo card
	exec 7<>card
	trap 'exec 7>&-; kill $(jobs -p) 2>/dev/null || true; wait' EXIT
	eval "$("$here/snippet" sh 'physbuf capture' | sed -E "$private; s,/dev/xdma[^ ]*,${*:2} card,")" 7>&-
	"$here/snippet" python attach | sed -E "$private" | python3 - >blocks 7>&- &
	eventually test -s "$XDG_CONFIG_HOME/physbuf/key"
	physbuf receive "$address" "$ring-far" 7>&- &
	physbuf record --wait "$ring-far" far 7>&- &
	eventually has_readers adc 3
	eventually has_readers far 1
	mapfile -t pids < <(jobs -p)
	cat data >&7
	exec 7>&-
	for pid in "${pids[@]}"; do
		wait "$pid"
	done

	cmp data run1.sigmf-data
	cmp data far.sigmf-data
	for ((at = 0; at < total; at += size)); do
		echo "$at $(((at + size < total ? at + size : total) - 1 >> 14)) 0 bytes lost"
	done | diff - blocks
}

# tutorial_runs EDIT TEXT...: between the start of the simulated card and its end.
tutorial_runs() {
	cd "$(mktemp -d -p "$work")"
	"$here/follow" tutorial "$private; $1" '# simulate.py' 'ri32_le - adc' '# gpu.py' \
		'python3 gpu.py' "${@:2}" | tee output
	awk '/^from/ { if ($4 - $2 != 2^18 - 1 || n++ && $2 != last + 1) exit 1; last = $4 + 0 }' output
}

# A reader types the next command only after the sender has created its key.
tutorial_runs_without_a_gpu() {
	local key=$XDG_CONFIG_HOME/physbuf/key

	rm -f "$key"
	tutorial_runs "s/, gpu=0//; s/torch/numpy/; /^physbuf send/a until [ -s '$key' ]; do sleep 0.02; done" \
		'physbuf record' 'physbuf replay' 'physbuf send' 'physbuf receive' 'end with it'
}

# links_lead_to_files FILE: and to headings in them.
links_lead_to_files() {
	local link heading

	grep -oP '\]\(\K[^)]+' "$top/$1" >links
	while IFS='#' read -r link heading; do
		link=$top/$(dirname "$1")/${link:-$(basename "$1")}
		ls "$link"
		[ -z "$heading" ] || grep -iE "^#+ ${heading//-/[ -]}\$" "$link"
	done <links
}

# each_is_linked FILE TARGET...
each_is_linked() {
	local target

	for target in "${@:2}"; do
		prints 0 . grep -F "(${target#"$top/$(dirname "$1")/"})" "$top/$1"
	done
}

check "the tutorial's steps 2, 5, 6 and 7, with no GPU" tutorial_runs_without_a_gpu
check "the tutorial installs as the README does" \
	diff <("$here/snippet" sh 'meson install') <("$here/snippet" tutorial 'meson install')
check "a program is built with pkg-config, and runs" "$here/follow" install '' 'cc examples'
check "the README's links lead to files" links_lead_to_files README.md
check "the README lists each page that is not a function's" \
	each_is_linked README.md "$top"/./man/*.[157].scd
check "the links of examples/README.md lead to files" links_lead_to_files examples/README.md
check "examples/README.md lists each example" \
	each_is_linked examples/README.md "$top"/examples/*.{c,cpp,cu,py}

if [ "$mock_directory" ]; then
	ln -s "$here/torch.py" gpu/
	LD_LIBRARY_PATH+=:$mock_directory PYTHONPATH+=:$work/gpu
	check "the tutorial's step 5, on the mock driver" tutorial_runs 's/--size 10M/--size 1M/'
	check "the README's job, on an untyped stream" readme_job_runs 1
	check "the README's job, on complex integers" readme_job_runs 4 --header datatype=ci16_le
	check "the README's job, on packed samples" readme_job_runs 3 --header datatype=ri12_le
	check "the README's job, on three big-endian channels" \
		readme_job_runs 6 --header datatype=ri16_be --header channels=3
fi
summary
