physbuf_set_inherit(3)

# NAME

physbuf_set_inherit - choose whether a forked child gets a buffer's memory

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_set_inherit(struct physbuf \**_buf_*, bool* _inherit_*, size_t \**_copy_size_*);*

# DESCRIPTION

By default a forked child does not get the memory that the library allocated, and a
pointer into it faults there. After *physbuf_set_inherit*() with _inherit_ true, each
child gets the memory of _buf_ at the same address, and may pass pointers into it to
*physbuf_copy*(3) unless it is uncached. The child can still only query and close the
handle, and closing it unmaps the memory in that child. With _inherit_ false, later
children do not get the memory.

A named buffer, hugetlb pages and a file's mapping are shared with the child. Other
memory is copied on write. If it is pinned, for a card or by CUDA, the kernel instead
copies all of it during the fork, so that the parent's pages never move. If _copy_size_
is not NULL, it receives the number of bytes that each fork now has to copy in that way.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_buf_ is NULL.

*-EOPNOTSUPP*
	The library did not map the memory, as for a wrapped or a GPU buffer; or _inherit_ is
	true for a PFN mapping, for which the kernel rejects *MADV_DOFORK*.

*-EPERM*
	_buf_ was opened before a fork.

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# ATTRIBUTES

For the terms, see *attributes*(7) and ATTRIBUTES in *physbuf*(7).

[[ *Interface*
:[ *Attribute*
:[ *Value*
|  *physbuf_set_inherit*()
:  Thread safety
:  MT-Safe

# EXAMPLES

```
#include <physbuf.h>
#include <unistd.h>

pid_t fork_with(struct physbuf *buf)
{
	pid_t pid;

	if (physbuf_set_inherit(buf, true, NULL) < 0)
		return -1;
	pid = fork();
	if (pid)
		physbuf_set_inherit(buf, false, NULL);
	return pid;
}
```

# SEE ALSO

*fork*(2), *madvise*(2), *physbuf_open*(3), *physbuf*(7)
