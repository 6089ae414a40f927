physbuf_list(3)

# NAME

physbuf_list, physbuf_unlink - list and remove named buffers

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_list(int (\**_visit_*)(const char \**_name_*, size_t* _size_*, void \**_context_*), void \**_context_*);*

*int physbuf_unlink(const char \**_name_*);*

# DESCRIPTION

A buffer opened with *name=* keeps its memory after its last handle is closed,
until it is unlinked or the machine restarts. Names belong to the effective user.
*physbuf-hugepages*(7) says how they are made and where they are kept.

*physbuf_list*() calls _visit_ for each of this user's named buffers, in no order.
_name_ is valid during the call. _size_ is the size that the buffer has when it is
opened without one. _visit_ may open or unlink the buffer, and ends the walk by
returning other than 0.

*physbuf_unlink*() removes the name. Open handles stay valid, and the memory is
freed with the last of them. Stop any device that writes to it first.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3). *physbuf_list*()
passes on the first value other than 0 that _visit_ returns.

# ERRORS

*-EINVAL*
	An argument is NULL, or _name_ is not a valid name.

*-ENOENT*
	This user has no buffer of that name.

*-EACCES*, *-EPERM*
	A folder cannot be read, or another user's file has taken the name.

# EXAMPLES

```
#include <physbuf.h>
#include <string.h>

static int remove_scratch(const char *name, size_t size, void *context)
{
	(void)size;
	(void)context;
	return strncmp(name, "scratch-", 8) ? 0 : physbuf_unlink(name);
}

int clean_up(void)
{
	return physbuf_list(remove_scratch, NULL);
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_open*(3), *physbuf-hugepages*(7), *physbuf-spec*(7)
