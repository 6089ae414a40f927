#!/bin/bash
# commands.sh PYTHON
# Runs the README's commands and its Python program on the existing build. Those that install are
# run by tests/install/debootstrap, and the C function by tests/guest/acquire.sh.
# shellcheck source=tests/install/common.sh
. "$(dirname "$0")/../install/common.sh"

snippet=$top/tests/readme/snippet
mkdir bin
ln -s "$1" bin/python3
ln -s "$top"/{README.md,examples} .
ln -s "$BUILD" build
export PATH=$work/bin:$BUILD/src/cli:$PATH PYTHONDONTWRITEBYTECODE=1
export PKG_CONFIG_PATH=$BUILD/meson-uninstalled LD_LIBRARY_PATH=$BUILD/src

# The ring gets another name, because the user may have one that is called adc.
rename_ring() {
	sed "s/\<adc\>/readme-$$/g"
}

stream_is_read() {
	"$snippet" python attach | rename_ring >read.py
	{
		echo "trap 'kill \$! 2>/dev/null || true; wait' EXIT"
		"$snippet" sh 'physbuf record'
		"$snippet" sh 'python3 read.py' | sed 's,/usr/bin/python3,python3,'
	} | rename_ring >stream.sh
	bash -e stream.sh | tee output
	grep -q "^readme-$$ .*running" output
}

# The stream is README.md over and over, and the recording starts anywhere in it.
stream_has_the_files_bytes() {
	python3 - <<-'PYTHON'
		import pathlib, re
		text = pathlib.Path("README.md").read_bytes()
		stream = text * ((12 << 20) // len(text))
		recording = pathlib.Path("shot.sigmf-data").read_bytes()
		assert len(recording) == 10 << 20 and recording in stream
		blocks = re.findall(r"at (\d+): mean (.*), 0 bytes lost", pathlib.Path("output").read_text())
		assert len(blocks) == 5
		for position, mean in blocks:
		    start = int(position) % len(text)
		    assert mean == f"{sum(stream[start : start + (1 << 20)]) / (1 << 20):.3f}"
	PYTHON
}

# The reader is started first, and finds no ring.
recording_is_read_once() {
	local reader

	PYTHONPATH=build/src/python python3 read.py >once &
	reader=$!
	timeout 60 physbuf replay shot "readme-$$"
	wait $reader
	grep '^at 0: .*, 0 bytes lost' once
}

template_runs() {
	"$snippet" sh 'cc examples' >compile.sh
	prints 0 'bytes match what the card wrote' bash -e compile.sh
}

# links_lead_to_files FILE
links_lead_to_files() {
	local link

	grep -oP '\]\(\K[^)#]+' "$top/$1" >links
	while read -r link; do
		ls "$top/$(dirname "$1")/$link"
	done <links
}

each_example_is_listed() {
	local file

	for file in "$top"/examples/*.{c,cpp,cu,py}; do
		grep -F "(${file##*/})" "$top/examples/README.md"
	done
}

check "a replayed stream is recorded, listed and read from Python" stream_is_read
check "the recording and Python's blocks have the file's bytes" stream_has_the_files_bytes
check "a recording that is played once is read from its start" recording_is_read_once
check "the template is built with pkg-config, and runs" template_runs
check "the README's links lead to files" links_lead_to_files README.md
check "the links of examples/README.md lead to files" links_lead_to_files examples/README.md
check "examples/README.md lists each example" each_example_is_listed
summary
