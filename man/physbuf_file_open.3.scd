physbuf_file_open(3)

# NAME

physbuf_file_open, physbuf_file_open_fd, physbuf_file_write, physbuf_file_read, physbuf_file_read_some, physbuf_file_seek, physbuf_file_sync, physbuf_file_route, physbuf_file_close - record memory to a file with direct I/O, and read it back

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_file_open(struct physbuf_file \*\**_file_*, const char \**_path_*, int* _flags_*);*

*int physbuf_file_open_fd(struct physbuf_file \*\**_file_*, int* _fd_*);*

*int physbuf_file_write(struct physbuf_file \**_file_*, const void \**_data_*, size_t* _size_*, size_t \**_done_*);*

*int physbuf_file_read(struct physbuf_file \**_file_*, void \**_data_*, size_t* _size_*, size_t \**_done_*);*

*int physbuf_file_read_some(struct physbuf_file \**_file_*, void \**_data_*, size_t* _size_*, size_t \**_done_*, int* _timeout_ms_*);*

*int physbuf_file_seek(struct physbuf_file \**_file_*, uint64_t* _offset_*);*

*int physbuf_file_sync(struct physbuf_file \**_file_*);*

*const char \*physbuf_file_route(const struct physbuf_file \**_file_*);*

*int physbuf_file_close(struct physbuf_file \**_file_*);*

# DESCRIPTION

*physbuf_file_open*() opens a file, a disk or a pipe with the _flags_ of *open*(2). A
new file has mode 0666, less the umask. *physbuf_file_open_fd*() uses _fd_, which the
caller still owns and may close at once. The handle shares the file offset of _fd_, and
does not change its flags. Each transfer reserves its range atomically, so handles and
*write*(2) calls that share an offset never overwrite each other's data.

*physbuf_file_write*() and *physbuf_file_read*() transfer _size_ raw bytes at the file
offset, and advance it. *physbuf_file_seek*() sets it. _data_ is any memory that
*physbuf_copy*(3) accepts, including GPU memory, and can be reused when the call
returns. Nothing has to be aligned. A call transfers everything or fails, and those on
one handle run one at a time. _done_, unless NULL, receives the number of leading bytes
that were transferred.

*physbuf_file_read_some*() is for a pipe, a socket or a device. It waits up to
_timeout_ms_ for data, or forever if that is negative, and then reads what one *read*(2)
gives, from 1 to _size_ bytes. No timeout applies if the driver lacks *poll*(2).

*physbuf_file_sync*() waits until all written data is on the disk, as *fdatasync*(2)
does. *physbuf_file_close*() does the same, so check its return value. It frees _file_,
which may be NULL, even if the sync failed.

## Routes

*physbuf_file_route*() describes the I/O path that most of the last transfer took, and
why. The text is valid until the next transfer.

Whole pages of the file are transferred with *O_DIRECT*, and an unaligned head or tail
goes through the page cache. Reads of less than 128 KiB, pipes, *O_APPEND* and
filesystems without *O_DIRECT* use buffered I/O only. A large transfer keeps four
requests in flight, or one where io_uring is unavailable. To reach the disk's full
bandwidth, transfer 16 MiB or more in each call. Up to 16 MiB of whole pages that need
no bounce buffer are one request, so a process that is killed during such a write leaves
no hole in the file.

The data passes through a 32 MiB bounce buffer, which is filled or drained while the
disk works, if the memory:

- is GPU memory, or is uncached or write-combining;
- cannot be pinned, as with *reserved* and many drivers' buffers, so that
  *physbuf_flags*(3) lacks *PHYSBUF_DIRECT_IO*; or
- has a different alignment from the file offset.

All files share four such buffers, which are allocated on first use. While all are busy,
each further transfer allocates 1 MiB until it returns. Closing the last file frees
them, and may wait for the GPU if they are registered with CUDA.

## Failures

After a failed write, its first _done_ bytes and all earlier writes are on the disk, and
the message gives the total. The file offset is just past them, and a file that was
growing ends there. If the write was replacing data, the bytes after _done_ may be old
or new. If another writer that shares the offset has continued meanwhile, the offset and
the file's size stay as they are, and the rest of the failed range is not valid.

If the flush itself fails, only the data that an earlier flush covered is safe. _done_
is then 0, the message says how much is safe, and every later sync and the close fail
too. After a short read, the memory beyond _done_ bytes may have changed.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-ENODATA*
	The file ends after _done_ bytes.

*-ETIMEDOUT*
	No data came within _timeout_ms_.

*-ENOSPC*, *-EDQUOT*, *-EFBIG*
	The disk is full, or the file has reached a quota or size limit. Exceeding
	*RLIMIT_FSIZE* also raises SIGXFSZ, as for *write*(2).

*-EPIPE*
	The pipe has no reader. No SIGPIPE is raised.

*-EBADF*
	_fd_ is not open, or the file is not open for this direction of transfer.

*-EINVAL*
	An argument is NULL, or the file is _/dev/mem_.

*-ERANGE*, *-EACCES*, *-EFAULT*
	The memory crosses a buffer's boundary, is *readonly*, or is not mapped with the
	access needed. No SIGSEGV or SIGBUS is raised.

These functions can also fail with the errors of *physbuf_copy*(3), and with those of
*open*(2), *write*(2) and *lseek*(2), such as *-EIO* from the disk and *-ESPIPE*.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_file_read_some*() is new in
1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_copy*(3), *physbuf_reader_open*(3), *physbuf-ring*(7), *physbuf-threads*(7)
