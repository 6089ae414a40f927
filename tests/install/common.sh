# shellcheck shell=bash
# Sourced by the scripts that use the library as another project would, outside the checkout.
set -euo pipefail

BUILD=$(realpath "${BUILD:-$(dirname "${BASH_SOURCE[0]}")/../../build}")
# shellcheck source=tests/support/scratch.sh
. "$(dirname "${BASH_SOURCE[0]}")/../support/scratch.sh"
cp "$top/examples/acquire.c" .

# install_library SOURCE PREFIX [MESON-OPTION...]: as cheaply as it can be built.
install_library() {
	meson setup "$2/build" "$1" --prefix "$2" --libdir lib -Dwerror=true -Doptimization=0 \
		-Ddebug=false -Dtests=disabled -Dman=disabled -Dexamples=disabled "${@:3}"
	meson install -C "$2/build"
}

# Installs the build that the other tiers test, under a directory that then serves as its prefix.
stage() {
	meson install -C "$BUILD" --no-rebuild --quiet --destdir "$work/stage"
	mkdir pc
	sed "s|^prefix=|&$work/stage|" "$(find stage -name physbuf.pc)" >pc/physbuf.pc
}

# Builds the example with the shared library that pkg-config finds, and runs it.
example_runs() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs physbuf)
	"${CC:-cc}" -pthread acquire.c "${flags[@]}" -o acquire
	prints 0 'NEEDED.*libphysbuf' readelf -d acquire
	LD_LIBRARY_PATH=$(pkg-config --variable libdir physbuf) ./acquire 16M
}

# owners STANDARD COMPILER [OPTION...]
owners() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs physbuf)
	"${@:2}" -std="$1" "$top/tests/install/owners.cpp" "${flags[@]}" -o owners
	LD_LIBRARY_PATH=$(pkg-config --variable libdir physbuf) ./owners
}

# header COMPILER LANGUAGE STANDARD: linking shows that C++ sees the C names.
header() {
	local flags file

	read -ra flags < <(pkg-config --cflags --libs physbuf)
	for file in "$top"/include/*.h; do
		printf '#include <%s>\nint main(void) { return !physbuf_error(); }\n' "${file##*/}" |
			"$1" -x "$2" -std="$3" -Wall -Wextra -Wpedantic -Werror - "${flags[@]}" -o header
	done
}

# check_headers C-COMPILER C++-COMPILER
check_headers() {
	local standard

	check "each header is C11 to $1" header "$1" c c11
	check "each header is C++17 to $2" header "$2" c++ c++17
	for standard in c++17 c++20; do
		check "physbuf.hpp works as $standard with $2" owners $standard "$2" \
			-Wall -Wextra -Wpedantic -Wconversion -Werror
	done
}

# The working tree as it stands, committed or not, as a repository of its own.
snapshot() {
	git init -q origin
	git -C origin --work-tree "$top" add -A -- . ":!${BUILD#"$top"/}" 2>/dev/null ||
		git -C origin --work-tree "$top" add -A
	git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
		commit -qm snapshot
	git -C origin reset -q --hard
}
