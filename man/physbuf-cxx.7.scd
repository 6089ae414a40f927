physbuf-cxx(7)

# NAME

physbuf-cxx - libphysbuf from C++ and CMake

# SYNOPSIS

*#include <physbuf.hpp>*

```
find_package(physbuf 1.2 CONFIG REQUIRED)
target_link_libraries(capture physbuf::physbuf)
```

# DESCRIPTION

_physbuf.hpp_ is a header for C++17 and later, in the namespace *physbufxx*. It works
with gcc, clang and nvcc, and needs only the C library.

Each class owns one handle, and closes it in its destructor. Owners can be moved but not
copied, and may be destroyed in any order. A member calls the C function of the same
name. *get*() returns the handle, for every other C function, and *detach*() gives it
up. An owner is constructed from a handle, or by one of these:

```
buffer(spec), buffer::open_fd, buffer::wrap
device(pci)                     bar() returns a buffer
heap(spec), heap(buffer)
pool(buffer, block_size)        take() gets a block
header::parse(text)             value(key); -> for the members
converter(from, to, options)
ring::create(buffer, options, header)
ring::open, ring::attach, ring::attach_wait
reader(ring, block_size, mode)
feed(reader, gpu, depth[, converter])
mailbox(buffer, slots)
file(path, flags), file::open_fd
event::record(stream, gpu)
report(dst, src, size)          as physbuf_explain(3)
```

## Errors

A failure throws *std::system_error*. Its code is the errno, and its text starts with
the library's message. *physbufxx::check*() does the same for the result of any C
function. A destructor cannot report an error, so call *file::close*() after writing.
These outcomes are return values instead:

- *acquire*() and *receive*() return an empty *std::optional* at the end of the stream.
- *reader::release*() returns false for a block that may have been overwritten, and
  *reader::release_many*() the number of such bytes.
- *event::query*() returns false until the event has completed.
- *file::read*() returns fewer bytes at the end of the file, and *file::read_some*() 0.

An acquire that fails with *EOVERFLOW* throws *physbufxx::lead_exceeded*, a subclass
whose _suspect_ is the range that may be wrong. Timeouts default to
*physbufxx::forever*, and one that expires throws, so a loop that polls should call the
C function.

## Containers in pinned memory

*physbufxx::memory_resource* is a *std::pmr::memory_resource*, made from a spec, or from
a heap that it takes over or borrows. The memory must be the host's. A full heap throws
*std::bad_alloc*, with the library's message. A container frees its memory at once, so
synchronize a stream that uses it before the container is destroyed or grows.

# EXAMPLES

```
physbufxx::ring ring = physbufxx::ring::attach("adc");
physbufxx::reader reader(ring, 1 << 20);
physbufxx::feed feed(reader, 0, 64);

while (auto block = feed.acquire()) {
	launch(block->data, block->size, stream);
	feed.release(*block, stream);
}
```

# SEE ALSO

*physbuf*(7), *physbuf_heap_create*(3), and _examples/pmr_vector.cpp_ in the source
