physbuf-cxx(7)

# NAME

physbuf-cxx - libphysbuf from C++ and CMake

# SYNOPSIS

*#include <physbuf.hpp>*

```
find_package(physbuf 1.1 CONFIG REQUIRED)
target_link_libraries(capture physbuf::physbuf)
```

# DESCRIPTION

_physbuf.hpp_ is a header for C++17 and later, in the namespace *physbufxx*. It
works with gcc, clang and nvcc, and needs only the C library.

## Owners

Each class owns one handle, and closes it in its destructor. Owners can be moved
but not copied, and may be destroyed in any order. A member calls the C function
of the same name. *get*() returns the handle, for every other C function, and
*detach*() gives it up. An owner can also be constructed from a handle.

[[ *Class*
:[ *Made by*
:[ *See*
|  *buffer*
:  *buffer*(spec), *buffer::open_fd*, *buffer::wrap*
:  *physbuf_open*(3)
|  *device*
:  *device*(pci); *bar*() returns a *buffer*
:  *physbuf_device_open*(3)
|  *heap*
:  *heap*(spec), *heap*(buffer)
:  *physbuf_heap_create*(3)
|  *pool*
:  *pool*(buffer, block_size); *take*() gets a block
:  *physbuf_pool_create*(3)
|  *header*
:  *header::parse*(text); *value*(key), and -> for the members
:  *physbuf_header_parse*(3)
|  *converter*
:  *converter*(from, to, options)
:  *physbuf_convert*(3)
|  *ring*
:  *ring::create*(buffer, options, header), *ring::open*, *ring::attach*, *ring::attach_wait*
:  *physbuf-ring*(7)
|  *reader*
:  *reader*(ring, block_size, mode)
:  *physbuf_reader_open*(3)
|  *feed*
:  *feed*(reader, gpu, depth)
:  *physbuf_feed_open*(3)
|  *mailbox*
:  *mailbox*(buffer, slots)
:  *physbuf_mailbox_create*(3)
|  *file*
:  *file*(path, flags), *file::open_fd*
:  *physbuf_file_open*(3)
|  *event*
:  *event::record*(stream, gpu)
:  *physbuf_event_record*(3)
|  *report*
:  *report*(dst, src, size)
:  *physbuf_explain*(3)

A destructor cannot report an error, so call *file::close*() after writing.

## Errors

A failure throws *std::system_error*. Its code is the errno, and its text starts
with the library's message. *physbufxx::check*() does the same for the result of
any C function. These outcomes are return values instead:

- *acquire*() and *receive*() return an empty *std::optional* at the end of the
  stream.
- *reader::release*() returns false for a block that may have been overwritten.
- *reader::release_many*() returns the number of such bytes.
- *event::query*() returns false until the event has completed.
- *file::read*() returns fewer bytes at the end of the file, and *file::read_some*() 0.

An acquire that fails with *EOVERFLOW* throws *physbufxx::lead_exceeded*, a subclass
whose _suspect_ is the range that may be wrong.

Timeouts default to *physbufxx::forever*, and one that expires throws. A loop that
polls should call the C function.

## Containers in pinned memory

*physbufxx::memory_resource* is a *std::pmr::memory_resource*. It is constructed
from a spec, from a heap that it takes over, or from a heap that it borrows. The
memory must be the host's, since containers access it. A full heap throws
*std::bad_alloc*, with the library's message.

A container frees its memory at once. So synchronize a stream that uses it before
the container is destroyed or grows.

# VERSIONS

_physbuf.hpp_ is new in libphysbuf 1.1.

# EXAMPLES

```
physbufxx::memory_resource pinned("64M");
std::pmr::vector<float> samples(1 << 20, &pinned);

physbufxx::ring ring = physbufxx::ring::attach("adc");
physbufxx::reader reader(ring, 1 << 20);
physbufxx::feed feed(reader, 0, 64);

while (auto block = feed.acquire()) {
	launch(block->data, block->size, stream);
	feed.release(*block, stream);
}
```

_examples/pmr_vector.cpp_ in the source is a complete program.

# SEE ALSO

*physbuf*(7), *physbuf_heap_create*(3)
