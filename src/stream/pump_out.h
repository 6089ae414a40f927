/* SPDX-License-Identifier: MIT */
/* The parts of the pump from a ring into a sink. Only pump_out.c uses them. */
#pragma once

#include "stream/arrivals.h"
#include "stream/pump.h"
#include "stream/time_base.h"

/* A ring, as one run of the pump reads it. */
struct pb_tap {
	struct physbuf_ring *ring;
	struct physbuf_ring_info info; /* when the reader was opened, and then at a stop */
	struct physbuf_header *header; /* the first */
	struct physbuf_reader *reader;
	uint64_t record;      /* what stays whole: a record, or else a sample */
	size_t block;	      /* the reader's; 0 with frames */
	bool is_cached;	      /* plain loads are slow or impossible in any other memory */
	bool is_new;	      /* the reader is owed the stream from position 0 */
	uint64_t attached_ns; /* a ring that is created after this is another */
};

/* tap.c */

/*
 * pb_tap_open() - Attach to @job->ring, and open a reader. Close @tap even on failure.
 *
 * With @after_ns, it waits for a ring that is newer, and returns PB_DECLINED if the job ends first.
 */
int pb_tap_open(struct pb_tap *tap, struct pb_pump_out *job, uint64_t after_ns);
void pb_tap_close(struct pb_tap *tap);

/* pb_tap_count_missed() - Bring @job->missed_streams up to date, with a warning. */
void pb_tap_count_missed(struct pb_pump_out *job);

/* pb_tap_round() - Round the value of @option down to whole records. 0 gives no limit. */
int pb_tap_round(const struct pb_tap *tap, const char *option, uint64_t size, uint64_t *limit);

/* pb_tap_copy() - Copy from the ring. Up to 1 KiB costs less to copy than to plan for. */
static inline int pb_tap_copy(const struct pb_tap *tap, void *to, const void *from, size_t size)
{
	if (!tap->is_cached || size > KIB)
		return physbuf_copy(to, from, size);
	memcpy(to, from, size);
	return 0;
}

/* copy_ahead.c */

/* At the end of the last span. It starts as { 0 }. */
struct pb_copy_ahead {
	uint64_t position;
	uint64_t run; /* the bytes of adjacent frames up to there */
	char *space;  /* in the sink, */
	size_t left;  /* which has so many of the next bytes already */
};

/* pb_copy_ahead() - Reserve the sink's space for @span, and see that *@copy there has its bytes. */
int pb_copy_ahead(struct pb_copy_ahead *ahead, const struct pb_tap *tap, struct pb_output *output,
		  const struct physbuf_span *span, char **copy);

/* changes.c: the ring's updates, as the difference between what it says and what a sink knows. */

/* A header, and the times that go with it. */
struct pb_stream_state {
	struct physbuf_header *header;
	struct pb_time_base time;
};

static inline bool pb_same_value(const struct physbuf_header *a, const struct physbuf_header *b,
				 const char *key)
{
	return !strcmp(pb_value_of(a, key), pb_value_of(b, key));
}

struct pb_changes {
	const struct pb_tap *tap;
	struct pb_stream_state ring, sink;
	bool may_differ;
	bool is_stale;	/* @ring has only the keys that cannot change */
	uint64_t slack; /* bytes of a drop that is marked before its place */
	struct pb_strbuf update;

	/* In the span that was collected last. Those before @next are in @ring. */
	struct pb_change *list;
	size_t next, count, capacity;
	uint64_t end;	/* of that span; 0 if there is none, or if it was lost */
	uint64_t tick;	/* at which the ring was last asked */
	uint64_t until; /* no change lies between that and this */

	/* An update can come after its bytes were taken. */
	uint64_t open_from, open_to; /* the positions that were taken under the sink's header */
	uint64_t settled;	     /* an update was seen here, so none can come before it */
	uint64_t published;	     /* as it was some time ago */
	uint64_t late; /* bytes before @open_to that it happened to; the pump clears it */
};

void pb_changes_init(struct pb_changes *changes, const struct pb_tap *tap);
void pb_changes_free(struct pb_changes *changes);

/* pb_changes_collect() - Find the changes in the span that @frame describes, while it is held. */
int pb_changes_collect(struct pb_changes *changes, const struct physbuf_frame *frame,
		       uint64_t tick);

/* pb_changes_check_late() - Set @changes->late. Collecting does so too. */
void pb_changes_check_late(struct pb_changes *changes);

/* pb_changes_after() - The position of the first collected change after @position, if any. */
uint64_t pb_changes_after(const struct pb_changes *changes, uint64_t position);

/* pb_changes_ahead() - How much after that span is known to be one piece, or else UINT64_MAX. */
static inline uint64_t pb_changes_ahead(const struct pb_changes *changes)
{
	return changes->until > changes->end ? changes->until - changes->end : UINT64_MAX;
}

/* pb_changes_advance() - Bring @changes->ring to @position in that span, which is byte @index. */
void pb_changes_advance(struct pb_changes *changes, uint64_t position, uint64_t index,
			bool after_estimate);

/* pb_changes_take() - Bring @changes->sink there too, and set @piece->update to what that takes. */
int pb_changes_take(struct pb_changes *changes, struct pb_stream_piece *piece, uint64_t position,
		    uint64_t index);

/* window.c: the part of a stream that --last and --duration select. */

/* Where a piece starts, or the window, which may be before the stream. Only frames have times. */
struct pb_stream_point {
	bool has_position, has_index, has_time;
	int64_t position, index, time_ns;
};

struct pb_window {
	struct pb_pump_out *job;
	const struct pb_tap *tap;
	struct pb_stream_point first, end;
	bool has_begun;
	bool is_covered;  /* nothing of it lies before the next piece, unless that follows a gap */
	int64_t asked_at; /* the position at which --last was asked */
};

/* pb_window_open() - Move the reader back to where the window starts, or somewhat further. */
int pb_window_open(struct pb_window *window, struct pb_pump_out *job, const struct pb_tap *tap);

/* pb_window_skip() - How much to leave out of the @size bytes at @at, which follow a @gap. */
uint64_t pb_window_skip(struct pb_window *window, const struct pb_stream_point *at, uint64_t gap,
			uint64_t size);

/* pb_window_begin() - The first piece is @at. Returns how much of its @gap is in the window. */
uint64_t pb_window_begin(struct pb_window *window, const struct pb_stream_point *at, uint64_t gap);

/* pb_window_left() - How many bytes from @at are still in the window. */
uint64_t pb_window_left(const struct pb_window *window, const struct pb_stream_point *at);

/* pb_window_end() - The reader has stopped. Returns how much of a @gap from @index is inside. */
uint64_t pb_window_end(struct pb_window *window, uint64_t index, uint64_t gap);

/* pb_window_expired() - Whether the clock ends it. @is_idle says that the ring has no data. */
bool pb_window_expired(const struct pb_window *window, bool is_idle);

static inline bool pb_looks_back(const struct pb_pump_out *job)
{
	return job->last_ns || job->last_size;
}

/* pb_duration_passed() - Whether the clock has passed @job->duration_ns by @more_ns. */
static inline bool pb_duration_passed(const struct pb_pump_out *job, uint64_t more_ns)
{
	return job->duration_ns && pb_now_ns() - job->start_ns >= job->duration_ns + more_ns;
}
