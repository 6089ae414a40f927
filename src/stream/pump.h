/* SPDX-License-Identifier: MIT */
/*
 * Streams between rings and the outside. The pump moves a stream from a source into a ring
 * (pump_in.c), or from a ring into a sink (pump_out.c). It alone owns claims, the overrun check,
 * loss accounting, pacing, stopping and progress. A source or a sink only moves bytes, frames and
 * gaps, and is one file and one row in table.c.
 */
#pragma once

#include "base/base.h"
#include "stream/stop.h"

#define PB_SIZE_UNKNOWN UINT64_MAX
#define PB_BATCH_SIZE (16 * MIB) /* of one transfer; enough for a disk's full bandwidth */
#define PB_DECLINED 1		 /* a result that is no error: try the next way */

/* A run of bytes with no gap in it, such as a frame. All sizes are whole samples. */
struct pb_stream_piece {
	uint64_t offset; /* of its first byte in the source's or the sink's data */
	uint64_t size;	 /* 0 for a gap with no data after it */
	int64_t time_ns;
	uint64_t missing; /* bytes before it that never entered the ring */
	uint64_t hole;	  /* bytes before it that have positions in the ring, but no data */
	uint64_t tag;
	bool is_estimate; /* the gap's size may be only an estimate */

	/* The keys that change at its first byte, as physbuf_ring_update() takes them, or NULL. */
	const char *update;
	bool is_partial;  /* an update cuts this frame, and the next piece is more of it */
	int64_t pause_ns; /* from a source: how far the time jumps, beyond what the gap took */
};

/* pb_value_of() - The value of @key. An update cannot tell an empty one from none. */
static inline const char *pb_value_of(const struct physbuf_header *header, const char *key)
{
	return physbuf_header_get(header, key) ?: "";
}

/*
 * pb_share_cpus() - Leave most CPUs to the threads of a source or a sink, unless the user chose.
 *
 * Over loopback on 16 cores, copies on 4 threads give up to a fifth more throughput than on 8.
 */
static inline void pb_share_cpus(void)
{
	if (!getenv("PHYSBUF_THREADS"))
		physbuf_set_thread_limit((unsigned int)MAX(sysconf(_SC_NPROCESSORS_ONLN) / 4, 4));
}

/* Sources */

/* An open source. */
struct pb_input {
	/* The caller sets these. */
	const char *path;
	const struct physbuf_header *overrides; /* these keys replace the source's own */
	bool raw;				/* it is bare samples, whatever it looks like */
	bool as_stored; /* only its bytes matter, so convert no type that a stream lacks */
	void (*warn)(const char *format, ...) PB_PRINTF(1, 2);

	const struct pb_stream_source *source; /* or NULL, to try each of the table */

	/* open() sets these. pb_input_close() frees @header and @file. */
	void *state;
	struct physbuf_header *header;
	struct physbuf_file *file; /* for pb_input_read_file() */
	uint64_t start;		   /* the offset of the data, for a source without next() */
	uint64_t size;	 /* of all the data, or PB_SIZE_UNKNOWN if it can be read only once */
	bool has_frames; /* the ring needs frames. Without them, each gap is a drop */

	/*
	 * Each piece is one frame; if 0, the pump may cut pieces up. The pump replaces
	 * PB_SIZE_UNKNOWN with the size of its ring.
	 */
	uint64_t largest_frame;
	uint64_t period_ns; /* the length of one pass by the frames' times, or 0 */
	bool cut_short;	    /* something cannot be played, and a warning has said so */
};

struct pb_stream_source {
	bool has_threads; /* busy ones; see pb_share_cpus() */

	/* Validate all of @input->path. For another format, set nothing and decline. */
	int (*open)(struct pb_input *input);

	/*
	 * next() describes the next piece, which may have any size. It returns 1, or 0 at the end.
	 * An update in it lasts until the next call. rewind() precedes every pass. Both are NULL if
	 * the data is one piece.
	 *
	 * If the pieces come as they are made, the size is unknown and there is no rewind(). next()
	 * then returns -EAGAIN after PB_POLL_MS with none, or to have those so far read first.
	 */
	int (*rewind)(struct pb_input *input);
	int (*next)(struct pb_input *input, struct pb_stream_piece *piece);

	/*
	 * Read *@size bytes at @offset into any kind of memory. Offsets rise within a pass, and one
	 * call may cover several adjacent pieces.
	 *
	 * An input of unknown size without pieces reads what has come, up to *@size bytes, and
	 * stores the count. It returns -ETIMEDOUT after PB_POLL_MS with none, and -ENODATA at the
	 * end.
	 */
	int (*read)(struct pb_input *input, void *data, size_t *size, uint64_t offset);

	/* Called at least every PB_POLL_MS while the pump waits for readers. May be NULL. */
	int (*tick)(struct pb_input *input);

	/* Free @input->state. It also follows an open() that failed. May be NULL. */
	void (*close)(struct pb_input *input);
};

extern const struct pb_stream_source pb_sigmf_source, pb_file_source;

/* pb_input_open() - Open @input with the first source that takes it. Close it even on failure. */
int pb_input_open(struct pb_input *input);
void pb_input_close(struct pb_input *input);

static inline int pb_input_tick(struct pb_input *input)
{
	return input && input->source->tick ? input->source->tick(input) : 0;
}

/* pb_input_read_file() - The read() of a source whose offsets are those of @input->file. */
int pb_input_read_file(struct pb_input *input, void *data, size_t *size, uint64_t offset);

/* pb_header_merge() - Parse @overrides, and the "key=value" lines of @own that it lacks. */
int pb_header_merge(struct physbuf_header **header, const char *own,
		    const struct physbuf_header *overrides);

/* pb_header_compare() - Add the lines that turn @from into @to, in all but start_time. */
void pb_header_compare(struct pb_strbuf *update, const struct physbuf_header *from,
		       const struct physbuf_header *to);

/* What to tell the user of a card's ring */

/* pb_may_be_tracked() - Whether physbuf_ring_track() takes such a ring. The status says no more. */
static inline bool pb_may_be_tracked(const struct physbuf_ring_info *ring)
{
	return ring->writer == PHYSBUF_WRITER_CARD && !ring->frame_records;
}

/* pb_lead_remedy() - What to do about an exceeded lead. */
static inline const char *pb_lead_remedy(const struct physbuf_ring_info *ring)
{
	if (pb_may_be_tracked(ring))
		return "check the writer's wrap= and rate= if it tracks a counter, or else give the "
		       "ring a longer lead";
	return "give the ring a longer lead";
}

/* Sinks */

/* An open sink. */
struct pb_output {
	/* The caller sets these. */
	const struct pb_stream_sink *sink;
	const char *path;
	int fd;		      /* @path, for a sink that is given an open file */
	bool replace;	      /* what exists at @path, unless it is in parts */
	bool in_parts;	      /* split() may be called */
	const char *datatype; /* for a sink that converts to one; or NULL */
	const char *pattern;  /* for a sink that checks one */
	void (*warn)(const char *format, ...) PB_PRINTF(1, 2);

	/* The pump sets these before accept() and open(). */
	const struct physbuf_ring_info *ring; /* NULL if the stream comes from a source */
	const struct physbuf_header *header;
	bool has_frames;

	/* The pump keeps these. */
	const struct physbuf_header *current; /* with the updates, as of the piece in commit() */
	uint64_t confirmed; /* no retract() goes below this @size. It is lifted before close() */
	bool writer_died;   /* for close() */

	/* The sink keeps these. */
	void *state;
	uint64_t size; /* the data that it has taken, in all parts; after close(), what was kept */
	uint64_t errors;    /* that it has found in the data */
	bool found_pattern; /* so that something was checked */
	uint64_t next_part; /* the number after that of its last part */
};

/*
 * For each piece the pump calls reserve() and copies the bytes. It then checks for an overrun, and
 * calls commit() with what was intact. So a sink never passes on bytes that are not checked.
 */
struct pb_stream_sink {
	const char *name;
	size_t batch_size; /* the largest piece that suits it, or 0 for PB_BATCH_SIZE */
	bool needs_header; /* so data whose header is unknown or wrong is counted */
	bool has_threads;  /* busy ones; see pb_share_cpus() */
	bool keeps_space;  /* what commit() left of a space is intact, if reserve() returns it next
			    */

	/* Check now, with no header yet, what could fail hours later. It acquires nothing. */
	int (*check)(const struct pb_output *output);

	/* Check the stream, before a writer that waits for a reader can start. May be NULL. */
	int (*accept)(const struct pb_output *output);

	int (*open)(struct pb_output *output);

	/* End this part, and begin the next. */
	int (*split)(struct pb_output *output);

	/*
	 * Whether @data is just what it expects after the last piece, so that it needs no copy.
	 * Then commit() comes with no reserve(). May be NULL.
	 */
	bool (*expects)(struct pb_output *output, const void *data, size_t size);

	/* Get space for @size bytes. With no commit(), the next call may return the same space. */
	int (*reserve)(struct pb_output *output, size_t size, void **space);

	/* Append @piece, which starts at byte @index of all that the device produced. */
	int (*commit)(struct pb_output *output, const struct pb_stream_piece *piece,
		      uint64_t index);

	/*
	 * Remove at least the last @size bytes, from any part, and lower @output->size. The pump
	 * adds those bytes to the next piece's hole. The sink keeps the gaps between them.
	 */
	int (*retract)(struct pb_output *output, uint64_t size);

	/* Called before the pump waits for data. May be NULL. */
	int (*flush)(struct pb_output *output);

	/* Called about every PB_POLL_MS, to pass on data that has waited. May be NULL. */
	int (*tick)(struct pb_output *output);

	/*
	 * Follows any open(), and frees the state. Returns @error, or else its own. A sink in parts
	 * may then be opened again for another stream, and @output->size goes on.
	 */
	int (*close)(struct pb_output *output, int error);
};

extern const struct pb_stream_sink pb_bytes_sink, pb_sigmf_sink, pb_verify_sink;

static inline bool pb_output_expects(struct pb_output *output, const void *data, size_t size)
{
	return output->sink->expects && output->sink->expects(output, data, size);
}

/* pb_find_sink() - The sink called @name, or NULL. */
const struct pb_stream_sink *pb_find_sink(const char *name);

/* pb_io_unit() - The least size that is whole samples and, if a batch holds that, whole pages. */
static inline size_t pb_io_unit(size_t sample_size)
{
	size_t unit = sample_size;

	while (unit % pb_page_size())
		unit *= 2;
	return unit <= PB_BATCH_SIZE ? unit : sample_size;
}

/* The ring that the command writes */

#define PB_READERS_MAX 64	 /* holding readers of one ring */
#define PB_ANY_READER UINT64_MAX /* one reader, of either mode */

struct pb_stream_ring {
	/* The caller sets these. */
	const char *name;
	const char *memory; /* a spec, or NULL for the default */
	bool is_new_memory; /* @memory allocates, and has no name */
	bool has_own_group; /* @memory has group= */
	char group[32];	    /* ",group=ID", or "" */
	uint64_t readers;   /* how many holding readers to wait for, or PB_ANY_READER */
	size_t lead;	    /* of a card that writes the memory, or 0 for the CPU */

	struct physbuf *buf;
	bool owns_name; /* @buf is called PB_WRITER_BUFFER(), and is removed at the end */
	struct physbuf_ring *ring;
};

/* pb_stream_ring_open_memory() - Open @ring->buf, by default for two of the @largest frame. */
int pb_stream_ring_open_memory(struct pb_stream_ring *ring, uint64_t largest);

/* pb_stream_ring_create() - Create @ring->ring, for claims or frames of up to @max_frame. */
int pb_stream_ring_create(struct pb_stream_ring *ring, const char *header, bool has_frames,
			  uint64_t max_frame);

/* pb_stream_ring_wait() - Wait for @ring->readers, and say so. Returns -EINTR after a signal. */
int pb_stream_ring_wait(struct pb_stream_ring *ring, struct pb_input *input /* or NULL */,
			void (*progress)(const char *format, ...) PB_PRINTF(1, 2));

void pb_stream_ring_close(struct pb_stream_ring *ring);

struct pb_buffer_name {
	char text[2 * PB_NAME_MAX + 2];
};

struct pb_buffer_name pb_writer_buffer_name(const char *ring, int pid);

/* For "%s": the buffer that the command with @pid allocates for @ring, "NAME" or "USER/NAME". */
#define PB_WRITER_BUFFER(ring, pid) (pb_writer_buffer_name(ring, pid).text)

/* The pump. The caller sets the first group of members of each struct, and reads the second. */

struct pb_pump_in {
	struct pb_input input;
	struct pb_stream_ring to;
	bool loop;
	bool real_rate; /* follow the frames' times, or else the sample rate */
	uint64_t rate;	/* otherwise: bytes a second, or 0 */
	void (*progress)(const char *format, ...) PB_PRINTF(1, 2);

	uint64_t start_ns;
	double seconds; /* until the stream ended, and so without the time to free the ring */
	uint64_t size;	/* of the data that was published */
	uint64_t lost;	/* in the gaps between it */
};

/* pb_pump_in() - Play a source into a new ring, until its end or a signal. */
int pb_pump_in(struct pb_pump_in *job);

struct pb_pump_out {
	const char *ring;
	struct pb_output output;
	bool wait, oldest, lossy;
	bool follow;		     /* go on with each new writer, in new parts */
	const char *split;	     /* a key whose changes start new parts, or NULL */
	uint64_t limit, rotate;	     /* the most data in all, and in one part; 0 for no limit */
	uint64_t duration_ns;	     /* or 0 */
	uint64_t last_ns, last_size; /* start so far before the published position; one at most */
	void (*progress)(const char *format, ...) PB_PRINTF(1, 2);

	uint64_t start_ns;
	uint64_t lost;
	uint64_t shortfall;	 /* what the ring lacked of @last_ns or @last_size, in that unit */
	uint64_t missed_streams; /* that ended before @follow could attach */
	uint64_t unknown_header; /* bytes that have only the keys that cannot change */
	uint64_t wrong_header;	 /* at most so many were taken before their update came */
	bool writer_died;
	bool may_be_tracked;
	struct pb_arrivals *arrivals; /* the pump's own, with @follow */
	uint64_t restarts;	      /* how many of those it has read */
};

/* pb_pump_out() - Copy a ring's stream to a sink, until its end, the limit or a signal. */
int pb_pump_out(struct pb_pump_out *job);

/* pb_pump_through() - The same from @input, which it opens and closes, in place of a ring. */
int pb_pump_through(struct pb_pump_out *job, struct pb_input *input);

/* pb_pump_tick() - If it is due since *@last_ns, show the progress and call the sink's tick(). */
int pb_pump_tick(struct pb_pump_out *job, uint64_t *last_ns);

/* pb_poll_due() - Whether PB_POLL_MS have passed since *@last_ns. If so, that becomes now. */
static inline bool pb_poll_due(uint64_t *last_ns)
{
	uint64_t now = pb_clock_ns(CLOCK_MONOTONIC_COARSE); /* it is read for each frame */

	if (now - *last_ns < PB_POLL_MS * PB_MILLISECOND)
		return false;
	*last_ns = now;
	return true;
}
