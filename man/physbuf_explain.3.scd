physbuf_explain(3)

# NAME

physbuf_explain, physbuf_report_text, physbuf_report_json, physbuf_report_finding, physbuf_report_free - say why a copy is slow, and what to do

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_explain(struct physbuf_report \*\**_report_*, const void \**_dst_*, const void \**_src_*, size_t* _size_*);*

*const char \*physbuf_report_text(const struct physbuf_report \**_report_*);*

*const char \*physbuf_report_json(const struct physbuf_report \**_report_*);*

*const struct physbuf_finding \*physbuf_report_finding(const struct physbuf_report \**_report_*, size_t* _index_*);*

*void physbuf_report_free(struct physbuf_report \**_report_*);*

# DESCRIPTION

*physbuf_explain*() checks and plans as *physbuf_copy*(3) would with the same
arguments, and reports the route, what each side is, and what slows the copy.
Either side may be a buffer, a GPU's memory, or any other mapping. NULL for one
side stands for ordinary memory.

It copies nothing and writes to neither side. Like a first copy, it registers a
buffer that is paired with a GPU. It may time the reading of one byte, but only
of known RAM, of a buffer that a large copy has read, or of a source of 1 MiB or
more that is in no buffer. It reads _/proc_ and _/sys_, which can take
milliseconds: keep it out of an acquisition's loop. Root sees more.

A report does not change, and may outlive its buffers. Its strings last until
*physbuf_report_free*(), which accepts NULL.

*physbuf_report_text*() gives it for a person, without colour. If no finding is
worse than a note, it has a line that starts with "ok:". The wording may change.

*physbuf_report_finding*() gives the findings one by one, the worst first. No
string is NULL, and members may be added at the end.

_id_
	A stable name. *physbuf-findings*(7) lists them.

_severity_
	*PHYSBUF_SEVERITY_PROBLEM* if the copy is many times slower than it could
	be, *PHYSBUF_SEVERITY_WARNING* if it is slower or may be, and
	*PHYSBUF_SEVERITY_NOTE* for what is only worth knowing.

_cause_, _evidence_, _cost_, _remedy_
	In words. A cause that is inferred has "probably" in it.

_command_
	One line for bash that applies the remedy; "" if that takes a change to the
	program or the hardware, or would end a process. It uses sudo unless root
	asked.

_bytes_per_second_
	The rate that the cause leaves, or 0 if the cost is not a rate.

_measured_
	True if that is the rate of the buffer's last copy of 1 MiB or more in the
	same direction, among those that the library waited for. Otherwise the cost
	is an estimate. Copy once before explaining to get a measured one.

In findings and in the text, each byte of a control character or of invalid
UTF-8 in a path or a process name appears as \\xNN.

# JSON

*physbuf_report_json*() gives one object in UTF-8, as *physbuf why --json* does.
Members may be added. What is unknown or does not apply is null. Addresses are
strings, such as "0x120000000". A byte of invalid UTF-8 becomes the text \\xNN.

_size_, _threads_
	The bytes in the copy, and the threads that would work on it.

_route_
	"memcpy", "threads", "streaming", "uncached", "direct", "driver" or "staged".

_mover_
	The instruction set of its streaming accesses, such as "avx2".

_from_, _to_
	The two sides.

_healthy_
	Whether no finding is worse than a note.

_findings_
	An array of objects with the members above. A _severity_ is "note",
	"warning" or "problem".

*physbuf why* _SPEC_ adds _spec_. With *--pid* the members are _pid_, _name_,
_mappings_ (an array of sides), _healthy_ and _findings_.

## A side

_address_, _size_
	Where the copy starts, and the size of the buffer or else of the range.

_source_, _path_, _physical_address_
	As from *physbuf_source*(3); the mapped file; where that mapping starts.

_page_size_, _node_, _gpu_
	A GPU's node is that of its PCI device.

_cuda_
	For a buffer: "untried", "staged", "registered", "registered-io",
	"borrowed" or "device".

_bytes_per_second_
	The measured rate.

_cache_
	For host memory. A range of several mappings is described by the slowest.

## A cache

_type_, _asked_
	What was granted, and what the file and its flags asked for: "write-back",
	"write-combining" or "uncached". A _type_ may be "unknown".

_basis_, _evidence_
	How it is known: "pat", "mtrr", "file" or "timing"; and that in words.

_cause_inferred_
	Whether the cause of a slow type is only likely.

_overlaps_, _unseen_overlap_
	Up to 8 other mappings of a slow mapping's pages, each with _pid_, _name_,
	_physical_address_, _size_ and _o_sync_; and whether the kernel lists one
	whose owner cannot be seen.

# RETURN VALUE

*physbuf_explain*() returns 0, whatever it finds, and the caller frees
\*_report_. Otherwise it returns a negative errno, with a message for
*physbuf_error*(3), and leaves \*_report_ alone. *physbuf_report_finding*()
returns NULL past the last finding.

# ERRORS

*-EINVAL*
	_report_ is NULL, both sides are, or the ranges overlap.

*-ERANGE*
	A range crosses the edge of a buffer or of a GPU allocation.

*-EACCES*
	The destination is a *readonly* buffer.

*-EFAULT*
	A range is not all mapped with the access that the copy needs.

*-ENOMEM*
	There is no memory for the report.

Other errors come from reading _/proc_, or are those of *physbuf_copy*(3).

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

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf*(1), *physbuf_cache_type*(3), *physbuf_copy*(3), *physbuf-findings*(7),
*physbuf-uncached*(7)
