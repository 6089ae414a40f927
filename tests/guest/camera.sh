#!/bin/bash
# physbuf capture of a V4L2 device, with the kernel's test driver.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

only=("$@")

# video0 is single-planar, video1 is multi-planar and video2 is an output. The cases share one
# Python, which takes long to start.
inside() {
	modprobe vivid n_devs=3 node_types=0x1,0x1,0x100 multiplanar=1,2,1 no_error_inj=0
	mkdir /run/bin
	cp "$BUILD/src/cli/physbuf" "$BUILD/tests/guest/camera/libquirks.so" /run/bin/
	cache_libraries /run/bin/physbuf
	cd /tmp || return
	PATH=/run/bin:$PATH PYTHONPATH=$BUILD/src/python OPENBLAS_NUM_THREADS=1 \
		python3 -B "$TOP/tests/guest/camera/cases.py" "${only[@]}"
}

boot inside --memory 1G --timeout 900
