#!/bin/bash
# dlopen_notes.sh PHYSBUF LIBRARY: the ELF notes that declare what is loaded with dlopen().
set -uo pipefail

physbuf=$(realpath "$1")
library=$(realpath "$2")
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"

# payloads FILE: follows the sizes in the notes' headers. Older readelf cannot show these notes.
payloads() {
	local at=0 name_size size type

	readelf --sections --wide "$1" | grep -E '\.note\.dlopen +NOTE .* A .* 4$' >&2 || return 0
	objcopy -O binary --only-section .note.dlopen "$1" section
	while read -r name_size size type < <(od -An -tu4 -j $at -N 12 section); do
		((name_size == 4 && type == 0x407c0c0a))
		cmp -n 4 -i $((at + 12)):0 section <(printf 'FDO\0')
		cmp -n 1 -i $((at + 15 + size)):0 section /dev/zero
		dd if=section bs=1 skip=$((at + 16)) count=$((size - 1)) status=none
		at=$((at + 16 + (size + 3) / 4 * 4))
	done
}

# declared FILE: prints "FEATURE SONAME" for each note.
declared() {
	payloads "$1" | jq -r '.[] |
		select(.description and (.priority | test("^(recommended|suggested)$"))) |
		"\(.feature) \(.soname | join(" "))"' | sort
}

# expected CONDITION:FEATURE:SONAME...: the same, for those whose condition is a built feature.
expected() {
	local condition feature soname

	printf '%s\n' "$@" | while IFS=: read -r condition feature soname; do
		if "$physbuf" --version --json | jq -e ".features.$condition" >/dev/null; then
			echo "$feature $soname"
		fi
	done | sort
}

in_library=(cuda:cuda:libcuda.so.1 vulkan:vulkan:libvulkan.so.1 hugetlbfs:hugetlbfs:libhugetlbfs.so.0)
in_command=("${in_library[@]}" cuda:nvml:libnvidia-ml.so.1 archive:archive:libarchive.so.13
	sndfile:sndfile:libsndfile.so.1 zmq:zmq:libzmq.so.5)

# declares FILE CONDITION:FEATURE:SONAME...
declares() {
	strip -o stripped "$1"
	diff <(expected "${@:2}") <(declared stripped)
}

every_call_has_a_note() {
	grep -rE --include='*.c' -o '\bdlopen\([^)][^,]*' "$top/src" | sed 's/:.*(/ /' | sort -u >calls
	grep -rE --include='*.c' -o 'PB_DLOPEN_NOTE\([^,]*' "$top/src" | sed 's/:.*(/ /' | sort >noted
	[ -s calls ]
	diff calls noted
}

# survives COMPILER OPTION...: the two notes differ in their padding.
survives() {
	cat >notes.c <<-'C'
		#include "base/dlopen_note.h"
		PB_DLOPEN_NOTE("liba.so.1", "a", "suggested", "The first");
		PB_DLOPEN_NOTE("libbb.so.2", "b", "recommended", "The second");
	C
	"$@" -I "$top/src" -O2 -fPIC -shared -nostdlib -Wl,--gc-sections -s notes.c -o notes.so
	diff <(printf '%s\n' 'a liba.so.1' 'b libbb.so.2') <(declared notes.so)
}

check "dlopen notes: the library" declares "$library" "${in_library[@]}"
check "dlopen notes: the command" declares "$physbuf" "${in_command[@]}"
check "dlopen notes: every call has one" every_call_has_a_note
word_sizes=('')
[ "$(uname -m)" != x86_64 ] || word_sizes=(-m32 -m64)
read -ra compiler <<<"${CC:-cc}"
for bits in "${word_sizes[@]}"; do
	check "dlopen notes: they survive ${compiler[*]} $bits" survives "${compiler[@]}" ${bits:+"$bits"}
done
summary
