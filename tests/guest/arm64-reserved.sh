#!/bin/bash
# Device-tree reservations.
# shellcheck source=tests/guest/harness/boot.sh
. "$(dirname "$0")/harness/boot.sh"

inside() {
	criterion reserved/reserved --filter 'node/*'
}

boot inside
