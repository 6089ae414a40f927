#!/bin/bash
# sandbox.sh SANDBOXED PHYSBUF: a whole program under systemd's filters, from its first constructor.
set -uo pipefail

sandboxed=$(realpath "$1")
physbuf=$(realpath "$2")
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"

# LeakSanitizer needs ptrace().
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0

the_filter_kills() {
	local status=0

	"$sandboxed" nice true || status=$?
	[ $status = 159 ] # SIGSYS
	"$sandboxed" --resources nice true
}

opens_and_copies() {
	head -c 9000003 /dev/urandom >input
	"$sandboxed" "$@" "$physbuf" info anon:32M
	"$sandboxed" "$@" "$physbuf" why anon:32M
	"$sandboxed" "$@" "$physbuf" copy file:input,readonly - | cmp - input
}

check "sandbox: the filter kills" the_filter_kills
check "sandbox: @system-service" opens_and_copies --resources
check "sandbox: without @resources" opens_and_copies
summary
