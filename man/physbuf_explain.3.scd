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

*physbuf_explain*() validates and plans a copy as *physbuf_copy*(3) would with
the same arguments. It reports the route, the memory type of each endpoint (the
source and the destination), and what slows the copy. Either endpoint may be a
buffer, GPU memory or any other mapping. NULL for one endpoint stands for
pageable memory.

The function copies nothing, and writes to neither endpoint. Like a first copy,
it registers a buffer with CUDA if the other endpoint is GPU memory. It may time
reads of one byte, but never of memory that could be a device's registers. For such a
source that is in no buffer, it reports the route for uncached memory. It reads _/proc_ and
_/sys_, which can take milliseconds, so keep it out of an acquisition loop. It
can report more when run as root.

A report never changes, and may outlive its buffers. Its strings are valid until
*physbuf_report_free*(), which accepts NULL.

*physbuf_report_text*() returns the report as readable text, without colour. If no
finding is more severe than a note, the text has a line that starts with "ok:". The
wording may change.

*physbuf_report_finding*() returns finding number _index_, most severe first. No
string in a finding is NULL. Later versions may add members at the end.

_id_
	A stable identifier. *physbuf-findings*(7) lists them.

_severity_
	*PHYSBUF_SEVERITY_PROBLEM* if the copy is many times slower than it could
	be, *PHYSBUF_SEVERITY_WARNING* if it is or may be slower, and
	*PHYSBUF_SEVERITY_NOTE* for information.

_cause_, _evidence_, _cost_, _remedy_
	Readable text. An inferred cause contains the word "probably".

_command_
	One line of bash that applies the remedy. It is "" if the remedy is a change
	to the program or the hardware, or would kill a process. It uses sudo unless
	the caller is root.

_bytes_per_second_
	The bandwidth that remains with this cause, or 0 if the cost is not a bandwidth.

_measured_
	True if _bytes_per_second_ was measured, on the buffer's last copy of 1 MiB
	or more in the same direction that the library waited for. Otherwise the
	cost is an estimate. To get a measurement, copy once before calling
	*physbuf_explain*().

In findings and in the text, each byte of a control character or of invalid
UTF-8 in a path or a process name appears as \\xNN.

# JSON

*physbuf_report_json*() returns one object in UTF-8, as *physbuf why --json*
prints it. Later versions may add members. A value that is unknown or does not
apply is null. Addresses are strings, such as "0x120000000". A byte of invalid
UTF-8 becomes the text \\xNN.

_size_, _threads_
	The number of bytes in the copy, and of threads that would work on it.

_route_
	"memcpy", "threads", "streaming", "uncached", "direct", "driver", "staged" or
	"mapped".

_mover_
	The CPU copy routine for streaming accesses, named by its instruction set,
	such as "avx2".

_from_, _to_
	The two endpoints.

_healthy_
	True if no finding is more severe than a note.

_findings_
	An array of objects with the members described above. A _severity_ is "note",
	"warning" or "problem".

*physbuf why* _SPEC_ adds _spec_. With *--pid* the members are _pid_, _name_,
_mappings_ (an array of endpoints), _healthy_ and _findings_.

## An endpoint

_address_, _size_
	The address at which the copy starts, and the size of the buffer, or of the
	range if it is in no buffer.

_source_, _path_, _physical_address_
	The value of *physbuf_source*(3), the mapped file, and the physical address
	at which that mapping starts.

_page_size_, _node_, _gpu_
	The page size, NUMA node and CUDA device. A GPU's node is that of its PCI
	device.

_cuda_
	A buffer's registration mode: "untried", "staged", "registered",
	"registered-io", "borrowed" or "device".

_bytes_per_second_
	The measured bandwidth.

_cache_
	A cache object, for host memory. If the range has several mappings, it describes
	the slowest.

## A cache object

_type_, _asked_
	The actual cache type, and the one that the file and its flags requested:
	"write-back", "write-combining" or "uncached". _type_ may also be "unknown".

_basis_, _evidence_
	How the type was determined: "pat", "mtrr", "file" or "timing", and the same as
	readable text.

_cause_inferred_
	True if the cause of a slow type is likely, but not certain.

_overlaps_, _unseen_overlap_
	Up to 8 other mappings of a slow mapping's pages, each with _pid_, _name_,
	_physical_address_, _size_ and _o_sync_; and whether the kernel lists a
	mapping whose owner is not visible.

# RETURN VALUE

*physbuf_explain*() returns 0 on success, whatever the findings, and the caller
frees \*_report_. On failure it returns a negative errno, with a message for
*physbuf_error*(3), and \*_report_ is untouched. *physbuf_report_finding*()
returns NULL after the last finding.

# ERRORS

*-EINVAL*
	_report_ is NULL, both _dst_ and _src_ are NULL, or the ranges overlap.

*-ERANGE*
	A range crosses the boundary of a buffer or of a GPU allocation.

*-EACCES*
	The destination is a *readonly* buffer.

*-EFAULT*
	Part of a range is not mapped with the access that the copy needs.

*-ENOMEM*
	The report cannot be allocated.

The function can also fail with an error from reading _/proc_, or with the errors of
*physbuf_copy*(3).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <physbuf.h>
#include <stdio.h>

void complain_if_slow(void *dst, const void *src, size_t size)
{
	const struct physbuf_finding *worst;
	struct physbuf_report *report;

	if (physbuf_explain(&report, dst, src, size) < 0) {
		fprintf(stderr, "%s\\n", physbuf_error());
		return;
	}
	worst = physbuf_report_finding(report, 0);
	if (worst && worst->severity == PHYSBUF_SEVERITY_PROBLEM)
		fputs(physbuf_report_text(report), stderr);
	physbuf_report_free(report);
}
```

# SEE ALSO

*physbuf*(1), *physbuf_cache_type*(3), *physbuf_copy*(3), *physbuf-findings*(7),
*physbuf-uncached*(7)
