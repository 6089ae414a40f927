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

# Builds the example with the shared library that pkg-config finds, and runs it.
example_runs() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs physbuf)
	"${CC:-cc}" -pthread acquire.c "${flags[@]}" -o acquire
	prints 0 'NEEDED.*libphysbuf' readelf -d acquire
	LD_LIBRARY_PATH=$(pkg-config --variable libdir physbuf) ./acquire 16M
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
