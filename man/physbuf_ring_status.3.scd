physbuf_ring_status(3)

# NAME

physbuf_ring_status, physbuf_ring_stat, physbuf_ring_describe, physbuf_ring_list - monitor ring buffers and their readers

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

```
struct physbuf_reader_info {
	int pid;
	enum physbuf_reader_mode mode;
	uint64_t position;
	uint64_t lag;
	uint64_t lost;
};

struct physbuf_ring_info {
	char name[72];
	uint32_t owner;
	int writer_pid;
	enum physbuf_writer writer;
	enum physbuf_ring_state state;
	uint64_t size;
	uint64_t lead;
	uint64_t position;
	uint64_t frame_records;
	uint64_t max_frame;
	uint64_t frames;
	uint64_t missing;
	uint64_t estimated;
	uint64_t lead_exceeded;
	uint64_t padding;
	uint64_t created_ns;
	uint64_t reserved[4];
	uint64_t reader_count;
	struct physbuf_reader_info readers[128];
};

struct physbuf_ring_details {
	struct physbuf_header *header;
	char commands[128][16];
};
```

*int physbuf_ring_status(struct physbuf_ring \**_ring_*, struct physbuf_ring_info \**_info_*);*

*int physbuf_ring_stat(const char \**_name_*, struct physbuf_ring_info \**_info_*);*

*int physbuf_ring_describe(const struct physbuf_ring_info \**_info_*, struct physbuf_ring_details \**_details_*);*

*int physbuf_ring_list(int (\**_visit_*)(const struct physbuf_ring_info \**_info_*, void \**_context_*), void \**_context_*);*

# DESCRIPTION

*physbuf_ring_status*() fills in _info_ for any handle of a ring. It delays neither the
writer nor a reader, so the members are not all from the same instant.
*physbuf_ring_stat*() does the same for _NAME_ or _USER_/_NAME_, and needs no right to
the memory.

_name_, _owner_, _writer_pid_
	The ring's name or "", its owner's user id, and its writer's process id. Every
	process id is as that process sees it, in its own PID namespace.

_state_
	*PHYSBUF_RING_RUNNING*; *PHYSBUF_RING_FINISHED*; *PHYSBUF_RING_ABANDONED* if the
	writer died or closed without finishing; or *PHYSBUF_RING_REPLACED* if the ring
	was removed, or something else has taken its memory.

_writer_, _size_, _lead_, _frame_records_, _max_frame_
	As the ring was created. _frame_records_ is *frames=*, or 0.

_position_, _padding_, _frames_
	The bytes published, the part of them that was padding, and the frames.

_missing_, _estimated_
	The bytes that the device dropped, and the part of them that is an estimate.

_created_ns_
	When the ring was created, on CLOCK_MONOTONIC outside any time namespace. It
	tells a ring from an earlier one of the same name.

_lead_exceeded_
	The number of publishes that went past the claims and the lead.

_readers_
	The _reader_count_ living readers: every holding reader, then up to 64 lossy
	ones. A reader needs nothing before its _position_, and _lag_ is the number of
	bytes published after that. _lost_ is its *physbuf_reader_lost*(3), which rises
	only when the reader acquires or releases.

*physbuf_ring_describe*() adds to the _info_ of a named ring, and needs no right to the
memory either. _header_ is in force at the published position, or is NULL if that is
unknown; free it with *physbuf_header_free*(3). _commands_ has the start of the program
name of each of _readers_, or "". A failure leaves both empty.

*physbuf_ring_list*() calls _visit_ for each named ring, of any user, that the caller
may open. It maps no ring's memory, and skips rings whose files are corrupt or have
another library's format. _info_ is valid during the call. A result other than 0 from
_visit_ ends the listing.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).
*physbuf_ring_list*() also returns the first result of _visit_ that is not 0.

# ERRORS

*-EINVAL*
	An argument is NULL.

*-ENOENT*, *-EACCES*, *-EBADMSG*, *-EPROTONOSUPPORT*
	As for *physbuf_ring_attach*(3).

*-ENOMEM*, *-EMFILE*
	Memory or a file descriptor cannot be allocated.

*-EPERM*
	_ring_ was inherited through *fork*(2).

# VERSIONS

Since libphysbuf 1.1 (symbol version PHYSBUF_1.1). *physbuf_ring_stat*(),
*physbuf_ring_describe*(), _estimated_, _lead_exceeded_, _padding_ and _created_ns_ are
new in 1.2 (PHYSBUF_1.2).

# SEE ALSO

*physbuf_ring_attach*(3), *physbuf_list*(3), *physbuf-ring*(7)
