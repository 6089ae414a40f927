#!/bin/bash
# Device memory, and cache maintenance from user space.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

inside() {
	criterion files/files --jobs 1 --filter 'arm64/*'
}

boot inside
