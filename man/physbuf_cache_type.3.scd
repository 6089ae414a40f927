physbuf_cache_type(3)

# NAME

physbuf_cache_type, physbuf_cache_evidence - how the CPU caches a buffer, and how that is known

# SYNOPSIS

*#include <physbuf.h>*

*enum physbuf_cache physbuf_cache_type(const struct physbuf \**_buf_*);*

*const char \*physbuf_cache_evidence(const struct physbuf \**_buf_*);*

# DESCRIPTION

*physbuf_cache_type*() gives the type that the mapping got, which need not be
the one asked for. It is found once, when the handle is made.

*PHYSBUF_CACHE_WRITE_BACK*
	Cached, like ordinary memory.

*PHYSBUF_CACHE_WRITE_COMBINING*
	Fast to write and slow to read. On arm64, Normal non-cacheable memory.

*PHYSBUF_CACHE_UNCACHED*
	Slow both ways. On arm64, Device memory.

*PHYSBUF_CACHE_UNKNOWN*
	Nothing shows the type. Copies treat such an I/O mapping as uncached.

*physbuf_cache_evidence*() says in words how the type is known, and what caused
a slow one, as in "the kernel's PAT list says uncached-minus, because the file
was opened with O_SYNC". A cause that is inferred has "probably" before it. The
words are for people and may change; *physbuf_explain*(3) has stable ids, and
remedies.

## Evidence

The first of these that is at hand decides.

The kernel's PAT list and MTRRs
	On x86, for _/dev/mem_, PCI resources and UIO. They need root, and the list
	needs debugfs mounted at _/sys/kernel/debug_. The list shows when a mapping
	took its type from an earlier one that it overlaps.

The mapped file and its flags
	Anonymous memory, files and device DAX are write-back. A PCI *resourceN* is
	uncached and *resourceN_wc* write-combining. _/dev/mem_ is uncached with
	*O_SYNC* on x86, and outside the kernel's RAM on arm64. A mapping does not
	record its flags, so *O_SYNC* is seen only while the descriptor is open.

A timed re-read
	One byte is read a few dozen times. A read can pop a FIFO, so this is done
	only to what is known to be RAM. Slow memory is called uncached, though it
	may be write-combining.

A hypervisor may cache what its guest lists as uncached.

# RETURN VALUE

The type; and a string that is never NULL and lasts until the buffer is closed.

# ERRORS

None. Both answer from the handle alone, so they work in a forked child.

# UNTESTED ON HARDWARE

See the section of this name in *physbuf*(7).

# EXAMPLES

```
#include <physbuf.h>
#include <stdio.h>

void warn_if_slow(const struct physbuf *buf)
{
	if (physbuf_cache_type(buf) != PHYSBUF_CACHE_WRITE_BACK)
		fprintf(stderr, "reads may be slow: %s\\n", physbuf_cache_evidence(buf));
}
```

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_explain*(3), *physbuf_wrap*(3), *physbuf-spec*(7), *physbuf*(7)
