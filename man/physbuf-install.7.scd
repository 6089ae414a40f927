physbuf-install(7)

# NAME

physbuf-install - building, installing and linking libphysbuf

# DESCRIPTION

*physbuf-tutorial*(7) starts with the commands for Debian 12. They install the shared
and static library, the manual and the command in _/usr/local_. With another *--prefix*,
add its _bin_ to *PATH*, its library directory, such as _lib/x86_64-linux-gnu_, to
*LD_LIBRARY_PATH*, and the _pkgconfig_ in that to *PKG_CONFIG_PATH*.

The build needs Meson 1.0, gcc or clang, and glibc 2.28 or later or musl. Without
_dpkg-dev_, Meson on Debian installs in _lib64_, where pkg-config does not look. musl
also needs the kernel's headers and _sys/queue.h_, which on Alpine are in
_linux-headers_ and _bsd-compat-headers_.

# OPTIONAL DEPENDENCIES

Each entry is a feature and its Meson option, what it needs to build, and its use. A
dependency is used if it is found, and an option such as *-Dcuda=enabled* makes a
missing one an error. After installing another, run *meson setup --wipe build*.

*cuda*: the CUDA toolkit, 12.0 or later
	GPU routes. *-Dtoolkit=* names one that is not in _/usr/local/cuda_ or known to
	pkg-config. Loads _libcuda.so.1_; *physbuf doctor* loads _libnvidia-ml.so.1_.

*gather-kernel*: nvcc; it has no option
	Small GPU copies in one launch, and conversion on a GPU.

*vulkan*: libvulkan-dev
	GPU memory that the CPU can map. Loads _libvulkan.so.1_.

*uring*: liburing-dev
	Physical addresses of huge pages and pageable memory, and faster file I/O.

*hugetlbfs*: libhugetlbfs-dev
	Sharing huge pages by name. Loads _libhugetlbfs.so.0_.

*json-c*: libjson-c-dev
	Replay of SigMF recordings. Only the command links it.

*archive*: libarchive-dev
	Replay of _.sigmf_ archives. The command loads _libarchive.so.13_.

*sndfile*: libsndfile1-dev
	Replay of WAV files. The command loads _libsndfile.so.1_.

*zmq*: libzmq3-dev
	*physbuf send* and *physbuf receive*. The command loads _libzmq.so.5_.

*python*: python3-dev, 3.11 or later; *man*: scdoc
	The Python package, and this manual.

Libraries are loaded with *dlopen*(3) when first needed, so a feature that was built can
still fail for lack of one. The ELF section _.note.dlopen_ declares them for packagers.
*physbuf --version* and *physbuf doctor* list a build's features. A call that needs a
missing one fails with a message that names it.

# LINKING

```
$ cc examples/acquire.c $(pkg-config --cflags --libs physbuf)
$ ./a.out
all 268435456 bytes match what the card wrote
```

As a Meson subproject, the library provides *dependency('physbuf')*. In CMake,
*find_package(physbuf CONFIG)* gives the target *physbuf::physbuf*.

# THE PYTHON PACKAGE

Meson leaves the package in _build/src/python_, for *PYTHONPATH*. pip installs a wheel
that contains the library, from the clone or *git+*_URL_; on Debian, only in a venv:

```
$ sudo apt install python3-venv python3-mesonpy patchelf
$ /usr/bin/python3 -m venv --system-site-packages ~/physbuf-env
$ ~/physbuf-env/bin/pip install --no-build-isolation .
```

# SEE ALSO

*physbuf-tutorial*(7), *physbuf-deploy*(7), *physbuf-python*(7), *physbuf-cxx*(7)
