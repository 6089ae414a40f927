physbuf_file_open(3)

# NAME

physbuf_file_open, physbuf_file_open_fd, physbuf_file_write, physbuf_file_read, physbuf_file_seek, physbuf_file_sync, physbuf_file_route, physbuf_file_close - record memory to a file, and read it back

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_file_open(struct physbuf_file \*\**_file_*, const char \**_path_*, int* _flags_*);*

*int physbuf_file_open_fd(struct physbuf_file \*\**_file_*, int* _fd_*);*

*int physbuf_file_write(struct physbuf_file \**_file_*, const void \**_data_*, size_t* _size_*, size_t \**_done_*);*

*int physbuf_file_read(struct physbuf_file \**_file_*, void \**_data_*, size_t* _size_*, size_t \**_done_*);*

*int physbuf_file_seek(struct physbuf_file \**_file_*, uint64_t* _offset_*);*

*int physbuf_file_sync(struct physbuf_file \**_file_*);*

*const char \*physbuf_file_route(const struct physbuf_file \**_file_*);*

*int physbuf_file_close(struct physbuf_file \**_file_*);*

# DESCRIPTION

*physbuf_file_open*() opens a file, a disk or a pipe with the _flags_ of *open*(2).
A new file has mode 0666, less the umask. *physbuf_file_open_fd*() uses _fd_, which
stays the caller's and may be closed at once. The two share an offset, and the
flags of _fd_ do not change.

*physbuf_file_write*() and *physbuf_file_read*() move _size_ raw bytes at the file's
offset, and move that on; *physbuf_file_seek*() sets it. _data_ is anything that
*physbuf_copy*(3) takes, GPU memory included, and nothing has to be aligned. They
return when the memory is free to be used again. They move everything or fail, and
signals do not cut them short. Calls on one handle take turns. Unless _done_ is
NULL, it gets the number of leading bytes that were moved.

*physbuf_file_sync*() waits until all that was written is on the disk, as
*fdatasync*(2) does. *physbuf_file_close*() does the same and then frees _file_, which
may be NULL, whatever the result. Check it. A forked child can only close.

## Routes

*physbuf_file_route*() says in words which way the bulk of the last transfer went,
and why. The text is valid until the next transfer.

Whole pages of the file go by *O_DIRECT*, and ragged ends through the page cache.
A large transfer keeps four requests in flight through io_uring. Without liburing,
or where io_uring is denied, it is still direct, one request at a time. Pipes,
*O_APPEND* and filesystems without *O_DIRECT* are buffered throughout. For the disk's
full rate, move 16 MiB or more in a call.

The bytes pass through a bounce buffer of 32 MiB, which *physbuf_copy*(3) fills or
drains while the disk works, if the memory:

- is a GPU's, or is uncached or write-combining;
- is a mapping that the kernel cannot pin, such as *reserved:* and many drivers'
  (*physbuf_flags*(3) then lacks *PHYSBUF_DIRECT_IO*); or
- is not aligned as the file's offset is.

The first such transfer allocates it. If CUDA has registered it, close may wait
for the GPU.

## Failures

After a failed write, the first _done_ bytes of it and all earlier writes are on the
disk. The offset is just past them, and a file that was growing ends there. The
message gives the total. Where old contents were being replaced, those after
_done_ may be old or new.

If the flush itself fails, only what an earlier flush covered is safe. _done_ is 0,
the message says how much that is, and every later sync and the close fail too.

After a short read, the memory past _done_ may have changed.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-ENODATA*
	The file ends after _done_ bytes.

*-ENOSPC*, *-EDQUOT*, *-EFBIG*
	The disk is full, or the file may grow no more. Passing *RLIMIT_FSIZE* also
	raises SIGXFSZ, as for *write*(2).

*-EIO*
	The disk failed.

*-EPIPE*
	The pipe has no reader. No SIGPIPE is raised.

*-ESPIPE*
	The file cannot seek.

*-EBADF*
	_fd_ is not open, or the file is not open for this direction.

*-EINVAL*
	An argument is NULL, or the file is _/dev/mem_.

*-ERANGE*, *-EACCES*, *-EFAULT*
	The memory crosses a buffer's edge, is *readonly*, or the kernel finds it
	unmapped.

*-EPERM*
	The file was opened before a fork.

The errors of *open*(2) and *physbuf_copy*(3) are passed on.

# EXAMPLES

```
#include <err.h>
#include <fcntl.h>
#include <physbuf.h>

void save(const struct physbuf *buf, const char *path)
{
	struct physbuf_file *file;

	if (physbuf_file_open(&file, path, O_WRONLY | O_CREAT | O_EXCL) < 0 ||
	    physbuf_file_write(file, physbuf_data(buf), physbuf_size(buf), NULL) < 0 ||
	    physbuf_file_close(file) < 0)
		errx(1, "%s", physbuf_error());
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_copy*(3), *physbuf_reader_open*(3), *physbuf-ring*(7)
