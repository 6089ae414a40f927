physbuf_list(3)

# NAME

physbuf_list, physbuf_list_all, physbuf_unlink, physbuf_remove - list and remove named buffers

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

```
struct physbuf_named_info {
	char name[72];
	uint32_t owner;
	bool in_use;
	uint64_t size;
	uint64_t page_size;
};
```

*int physbuf_list(int (\**_visit_*)(const char \**_name_*, size_t* _size_*, void \**_context_*), void \**_context_*);*

*int physbuf_list_all(int (\**_visit_*)(const struct physbuf_named_info \**_info_*, void \**_context_*), void \**_context_*);*

*int physbuf_unlink(const char \**_name_*);*

*int physbuf_remove(const char \**_name_*, bool* _force_*);*

# DESCRIPTION

A buffer that is opened with *name=* keeps its memory until it is unlinked or the
machine reboots; see *physbuf-hugepages*(7). Each effective user has separate names.

*physbuf_list*() calls _visit_ for each of this user's named buffers, in no particular
order. _name_ is valid only during that call, and _size_ is what a spec without a size
opens. _visit_ may open or unlink the buffer.

*physbuf_list_all*() does the same for every user's buffers that the caller can read.
_owner_ is a user id, and _in_use_ says whether any process has the buffer open. Later
versions may add members at the end of _info_.

*physbuf_unlink*() removes the name. Open handles stay valid, and the memory is freed
when the last of them is closed, so read *physbuf_close*(3) if a card writes to it.

*physbuf_remove*() does the same, but fails with *-EBUSY* if the buffer is in use,
unless _force_ is set. _name_ may also be _USER_/_NAME_, for a caller that may remove
that user's files.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3). If _visit_
returns a nonzero value, the listing stops and returns that value.

# ERRORS

*-EINVAL*
	An argument is NULL, or _name_ is not a valid name.

*-ENOENT*
	The user has no buffer of that name, or there is no such user.

*-EACCES*, *-EPERM*
	A directory cannot be read, or another user's file has the name.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0). *physbuf_list_all*() and
*physbuf_remove*() are new in 1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_open*(3), *physbuf-hugepages*(7), *physbuf-spec*(7)
