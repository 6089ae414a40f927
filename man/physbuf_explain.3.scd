physbuf_explain(3)

# NAME

physbuf_explain, physbuf_report_text, physbuf_report_json, physbuf_report_finding, physbuf_report_free - report why a copy is slow, and how to fix it

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_explain(struct physbuf_report \*\**_report_*, const void \**_dst_*, const void \**_src_*, size_t* _size_*);*

*const char \*physbuf_report_text(const struct physbuf_report \**_report_*);*

*const char \*physbuf_report_json(const struct physbuf_report \**_report_*);*

*const struct physbuf_finding \*physbuf_report_finding(const struct physbuf_report \**_report_*, size_t* _index_*);*

*void physbuf_report_free(struct physbuf_report \**_report_*);*

# DESCRIPTION

*physbuf_explain*() validates and plans a copy as *physbuf_copy*(3) would. It reports
the route, the memory type of each endpoint (the source and the destination), and what
slows the copy. NULL for one endpoint stands for pageable memory. It can report more
when run as root.

It copies nothing, but like a first copy, it registers a buffer with CUDA if the other
endpoint is GPU memory. It may time reads of one byte, but never of what could be a
device's registers. For such a source that is in no buffer, it reports the route for
uncached memory. It reads _/proc_ and _/sys_, which can take milliseconds, so keep it
out of an acquisition loop.

A report never changes, and may outlive its buffers. Its strings are valid until
*physbuf_report_free*(), which accepts NULL. In a path or a process name, each byte of a
control character or of invalid UTF-8 appears as \\xNN.

*physbuf_report_text*() returns the report as text without colour, whose wording may
change. It has a line that starts with "ok:" if no finding is more severe than a note.

*physbuf_report_finding*() returns finding number _index_, most severe first, or NULL
after the last. None of its strings is NULL, and later versions may add members.

- _id_: a stable identifier, from the list in *physbuf-findings*(7).
- _severity_: *PHYSBUF_SEVERITY_PROBLEM* if the copy is many times slower than it could
  be, *PHYSBUF_SEVERITY_WARNING* if it is or may be slower, and *PHYSBUF_SEVERITY_NOTE*
  for information.
- _cause_, _evidence_, _cost_, _remedy_: text. An inferred cause says "probably".
- _command_: one line of bash that applies the remedy, with sudo unless the caller is
  root. It is "" if the remedy changes the program or the hardware, or kills a process.
- _bytes_per_second_: the bandwidth that remains, or 0 if the cost is not a bandwidth.
- _measured_: whether that was measured, on the buffer's last copy of 1 MiB or more in
  the same direction that the library waited for. Otherwise the cost is an estimate, so
  copy once first.

# JSON

*physbuf_report_json*() returns the object that *physbuf why --json* prints, in UTF-8
and with the conventions of *physbuf-json*(7). A byte of invalid UTF-8 becomes \\xNN.

- _size_, _threads_: the bytes in the copy, and the threads that would work on it.
- _route_: "memcpy", "threads", "streaming", "uncached", "direct", "driver", "staged" or
  "mapped".
- _mover_: the instruction set of the routine for streaming copies, such as "avx2".
- _healthy_: true if no finding is more severe than a note.
- _findings_: an array of the above. A _severity_ is "note", "warning" or "problem".
- _from_, _to_: the two endpoints.

An endpoint has these members:

- _address_, _size_: where the copy starts, and the size of the buffer, or of the range
  if it is in no buffer.
- _source_, _path_, _physical_address_: the value of *physbuf_source*(3), the mapped
  file, and the physical address at which that mapping starts.
- _page_size_, _node_, _gpu_: the page size, NUMA node and CUDA device. A GPU's node is
  that of its PCI device.
- _cuda_: the registration mode, as for *physbuf info* in *physbuf-json*(7).
- _bytes_per_second_: the measured bandwidth.
- _cache_: for host memory, an object that describes the range's slowest mapping.

That object has these:

- _type_, _asked_: the actual cache type, and the one that the file and its flags
  requested: "write-back", "write-combining" or "uncached". _type_ may be "unknown".
- _basis_, _evidence_: how the type was determined ("pat", "mtrr", "file" or "timing"),
  and the same as text.
- _cause_inferred_: true if the cause of a slow type is likely, but not certain.
- _overlaps_: up to 8 other mappings of a slow mapping's pages, each with _pid_, _name_,
  _physical_address_, _size_ and _o_sync_.
- _unseen_overlap_: true if the kernel lists one whose owner is not visible.

# RETURN VALUE

*physbuf_explain*() returns 0 whatever the findings, or a negative errno with a message
for *physbuf_error*(3). On failure \*_report_ is untouched.

# ERRORS

*-EINVAL*
	_report_ is NULL, both _dst_ and _src_ are NULL, or the ranges overlap.

*-EFAULT*
	Part of a range is not mapped with the access that the copy needs.

It can also fail with *-ENOMEM*, and the errors of *physbuf_copy*(3) and of reading
_/proc_.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf*(1), *physbuf_cache_type*(3), *physbuf_copy*(3), *physbuf-findings*(7)
