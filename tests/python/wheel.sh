#!/bin/bash
# wheel.sh PYTHON
# Installs the package with pip from a git repository, which also builds the wheel.
# shellcheck source=tests/install/common.sh
. "$(dirname "$0")/../install/common.sh"

python=$1

pip_install() {
	snapshot
	"$python" -m pip install --no-build-isolation --no-deps --no-index --no-cache-dir \
		--config-settings=setup-args=-Doptimization=0 --target site "git+file://$work/origin"
}

has_only_the_package() {
	[ "$(find site -mindepth 1 -maxdepth 1 ! -name '*.dist-info')" = site/physbuf ]
	diff <(cd "$top/src/python/physbuf" && ls -- *.py *.pyi py.typed) \
		<(cd site/physbuf && ls -- *.py *.pyi py.typed)
}

needs_only_libc() {
	local extension=site/physbuf/_core.abi3.so

	[ "$(nm -D --defined-only $extension | awk '{ print $3 }')" = PyInit__core ]
	readelf -d $extension >dynamic
	grep -q 'NEEDED.*libc\.so' dynamic
	[ -z "$(sed -nE '/NEEDED/ { /\[(ld-linux|lib(c|dl|pthread|rt)\.so)/! p }' dynamic)" ]
}

# -S leaves out every other package, NumPy included.
works_alone() {
	PYTHONPATH=site "$python" -S -c 'import physbuf
buffer, result = physbuf.open("1M,node=0"), bytearray(1 << 20)
physbuf.fill(buffer, 7)
physbuf.copy(result, buffer)
assert result == b"\7" * (1 << 20) and "/site/" in physbuf.__file__'
}

check "pip install git+URL" pip_install
check "the wheel holds the whole package, and nothing else" has_only_the_package
check "the extension exports one symbol, and needs only the C library" needs_only_libc
check "the installed package works with no other" works_alone
summary
