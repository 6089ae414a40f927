/* SPDX-License-Identifier: MIT */
/*
 * The state that a ring's processes share. The layout is private: any change to it takes a new
 * PB_RING_VERSION, and only the magic number and the version keep their places.
 *
 * The description says where the memory is and what the stream holds. Only the ring's owner can
 * write it, so a member of its group cannot mislead other readers with it. The control block has
 * the positions, and every reader writes it. Neither is trusted: the configuration is copied out
 * and validated once, and everything else each time that it is read.
 *
 * An access is sequentially consistent unless it says otherwise.
 */
#pragma once

#include <stdatomic.h>

#include "sample/sample.h"

#define PB_RING_MAGIC "PBRING\r\n"
#define PB_RING_VERSION 4
#define PB_HOLDERS_MAX 64
#define PB_SLOTS (2 * PB_HOLDERS_MAX) /* holding readers come first, and then lossy ones */
#define PB_COMMAND_MAX 16
#define PB_OVERFLOWS 32
#define PB_FRAMES_MAX (1 << 22)
#define PB_POSITION_MAX ((uint64_t)1 << 63) /* 29 years at 10 GB/s; sums cannot overflow */

/* Identifies the memory that holds a ring's data. All fields are 0 if that is unknown. */
struct pb_identity {
	uint64_t device; /* the number of a device, or of a file's filesystem */
	uint64_t inode;	 /* 0 for a device */
	uint64_t offset;
};

enum pb_ring_flag {
	PB_RING_SAMPLES = 1 << 0, /* the writer's process samples its card on request */
	PB_RING_O_SYNC = 1 << 1,  /* the writer opened the memory with O_SYNC */
	PB_RING_FORCED = 1 << 2,  /* the memory is not known to be RAM */
};

struct pb_ring_config {
	char magic[8];
	uint32_t version;
	uint32_t writer; /* enum physbuf_writer */
	uint64_t size;
	uint64_t lead;
	struct pb_identity memory;
	uint64_t instance;   /* random */
	uint64_t created_ns; /* on CLOCK_MONOTONIC, outside any time namespace */
	uint64_t max_frame;  /* 0 if it was not given */
	uint32_t flags;
	uint32_t frames;    /* the frame records that are kept; 0 for a ring without frames */
	uint32_t pid;	    /* of the writer */
	uint32_t cache;	    /* enum physbuf_cache, of the writer's mapping */
	uint32_t path_size; /* this and the next do not count the NUL */
	uint32_t header_size;
};

struct pb_description {
	struct pb_ring_config config;
	_Alignas(64) _Atomic uint64_t frame_count;
	_Atomic uint64_t sample_ns; /* a tracked card was at most at the published position then */

	/* The totals are stored after the records that they cover. */
	_Alignas(64) _Atomic uint64_t gap_count;
	_Atomic uint64_t missing_total, estimated_total, padding_total;
	_Atomic uint64_t overflows; /* the publishes that exceeded the lead */

	_Atomic uint64_t rate; /* of a tracked card, or 0; stored after @sample_ns and the next */
	_Atomic uint64_t sample_slack; /* what its counter's unit adds to the lead */

	_Alignas(64) _Atomic uint64_t update_count;
	_Atomic uint64_t stale_after; /* 1 + the position of an update that is waiting, or 0 */

	/* The last overflows, each at its index modulo their number; stored before the count. */
	_Alignas(64) struct pb_overflow {
		_Atomic uint64_t from;	/* the published position when the excess can have begun */
		_Atomic uint64_t limit; /* the write limit after it */
	} overflow[PB_OVERFLOWS];

	_Alignas(64) char text[]; /* the memory's path, then the header; the logs follow */
};

/* A reader's part of the control block. It is valid while the reader holds the slot's lock. */
struct pb_reader_slot {
	_Alignas(64) _Atomic uint64_t position; /* the reader needs nothing before this */
	_Atomic uint64_t pid;			/* stored once the reader has its start */
	_Atomic uint64_t lost;
	_Atomic uint64_t block_size;
	_Atomic uint64_t phase;	       /* a block's position modulo its size */
	_Atomic uint64_t updates_from; /* for blocks in a feed; stored before @position passes it */
	char command[PB_COMMAND_MAX];  /* the start of its program's name */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each party has its own cache lines */
struct pb_control {
	/* Kernels that were built with physbuf_ring.cuh read the first three. */
	_Atomic uint64_t published;
	_Atomic uint64_t claimed; /* a lower bound of the write limit */
	_Atomic uint32_t state;	  /* enum physbuf_ring_state */

	_Atomic uint32_t data_futex; /* woken when @published reaches @wake_at */
	_Atomic uint32_t writer_cpu; /* 1 + the CPU that last woke it */
	_Atomic uint64_t wake_at;    /* the lowest position that a waiter needs */

	/* A claim is announced here before it looks at the slots, for readers that move back. */
	_Atomic uint64_t claiming;	  /* its end */
	_Atomic uint64_t records_claimed; /* the number of frames, once every claim is published */

	_Alignas(64) _Atomic uint64_t holders; /* a bit for each slot of a holding reader */
	_Atomic uint64_t frame_holders;	       /* those of them that also hold frame records */
	_Atomic uint32_t space_futex;
	_Atomic uint32_t reader_cpu; /* 1 + the CPU on which a release last woke it */
	_Atomic uint32_t has_kernel; /* a resident kernel, which knows of no holes, has read */
	_Atomic uint64_t guessers;   /* holders that hold from where they expect a time */

	/* Samples of a watched card's position, which the writer's process takes on request. */
	_Alignas(64) _Atomic uint64_t samples_asked;
	_Atomic uint64_t samples_taken; /* the value of @samples_asked before the last one */
	_Atomic uint64_t sample;
	_Atomic uint32_t ask_futex, answer_futex;

	char name[PB_NAME_MAX]; /* that the ring was created with */
	struct pb_reader_slot slots[PB_SLOTS];
};

/* A validated copy of the fields that the writer updates. */
struct pb_progress {
	enum physbuf_ring_state state;
	uint64_t published;
	uint64_t claimed;
};

/* pb_ring_damaged() - Fail with -EBADMSG, and say that @what is wrong with the ring's files. */
__attribute__((cold)) int pb_ring_damaged(const char *what);

/* pb_ring_config_check() - Fail with -EINVAL unless the settings of a ring fit together. */
int pb_ring_config_check(const struct pb_ring_config *config);

/* pb_description_check() - Validate @config, a private copy from a file of @size bytes. */
int pb_description_check(const struct pb_ring_config *config, uint64_t size);

/* pb_description_size() - What is mapped at once. The file goes on with struct pb_update_texts. */
size_t pb_description_size(const struct pb_ring_config *config);
size_t pb_update_texts_offset(const struct pb_ring_config *config);
size_t pb_description_file_size(const struct pb_ring_config *config);

/* pb_description_takes_path() - Whether @path is empty, or absolute and safe to print. */
bool pb_description_takes_path(const char *path, size_t size);

/* pb_control_read() - Update *@progress, which starts as zeros. An error leaves it unchanged. */
static inline int pb_control_read(struct pb_progress *progress, const struct pb_control *control)
{
	/* Read the state first: once it shows that the stream ended, the positions are final. */
	uint32_t state = control->state;
	uint64_t published = control->published;
	uint64_t claimed = control->claimed;

	if (unlikely(state > PHYSBUF_RING_REPLACED || state < progress->state ||
		     published < progress->published || claimed < progress->claimed ||
		     MAX(published, claimed) > PB_POSITION_MAX))
		return pb_negative(pb_ring_damaged("its state or a position is impossible"));
	*progress = (struct pb_progress){ state, published, claimed };
	return 0;
}

/* pb_control_oldest_of() - Return the lowest position that @slots hold, up to @published. */
static inline uint64_t pb_control_oldest_of(const struct pb_control *control, uint64_t slots,
					    uint64_t published)
{
	uint64_t oldest = published;

	for (; slots; slots &= slots - 1) {
		uint64_t position = control->slots[__builtin_ctzll(slots)].position;

		oldest = MIN(oldest, position);
	}
	return oldest;
}

static inline uint64_t pb_control_oldest_held(const struct pb_control *control, uint64_t published)
{
	return pb_control_oldest_of(control, control->holders, published);
}

/*
 * A log is a circular array of records that one thread appends to and any process reads, with no
 * lock. It has one entry more than the records that it keeps. The writer is only ever changing that
 * spare entry, so a copy is consistent if its record is still kept after the copy was made.
 *
 * Block readers consult only the log of gaps, so they cost nothing for each frame, and do not
 * depend on frame records that many small frames have overwritten.
 */

#define PB_RECORD_WORDS 8

/* A frame that is not empty. */
struct pb_frame_record {
	struct physbuf_frame frame;
	uint64_t previous_end; /* of the frame in the record before it */
	uint64_t padding_total;
};

/* A position that follows a hole or missing bytes. Padding is the start of a hole. */
struct pb_gap_record {
	uint64_t position;
	uint64_t missing, missing_total;
	uint64_t holes;		       /* how many there are, up to @position */
	uint64_t hole_start, hole_end; /* of the last of them */
	uint64_t padding_total;
	uint64_t estimate_after; /* 1 + the position of the last gap of uncertain size, or 0 */
};

/* A start time. A byte's index counts what is missing before it, and does not count padding. */
struct pb_anchor {
	uint64_t after; /* 1 + its position; 0 for the first header's, which precedes every gap */
	uint64_t index; /* raised in place by gaps that are logged later, but do not follow it */
	int64_t time_ns;
	uint64_t known;
};

/* An update of the header. From @from to @position the header is unknown. Neither ever falls. */
struct pb_update_record {
	uint64_t position;
	uint64_t from;
	struct pb_anchor anchor; /* the last one up to this update */
};

union pb_record {
	struct pb_frame_record frame;
	struct pb_gap_record gap;
	struct pb_update_record update;
	uint64_t words[PB_RECORD_WORDS];
};

struct pb_log_entry {
	_Alignas(64) _Atomic uint64_t words[PB_RECORD_WORDS];
};

struct pb_log {
	_Atomic uint64_t *count; /* of the records that were ever appended */
	struct pb_log_entry *entries;
	uint64_t kept;
};

/* pb_description_logs() - Find the logs in @description, which starts with @config. */
void pb_description_logs(struct pb_description *description, const struct pb_ring_config *config,
			 struct pb_log *frames, struct pb_log *gaps, struct pb_log *updates);

/* pb_log_oldest() - The index of the oldest record that is kept, once @count were appended. */
static inline uint64_t pb_log_oldest(const struct pb_log *log, uint64_t count)
{
	return count - MIN(count, log->kept);
}

static inline uint64_t pb_log_slot(const struct pb_log *log, uint64_t index)
{
	return index % (log->kept + 1);
}

/* pb_log_slot_after() - Go @steps on from @slot, at most one lap, without a division. */
static inline uint64_t pb_log_slot_after(const struct pb_log *log, uint64_t slot, uint64_t steps)
{
	return slot + steps > log->kept ? slot + steps - (log->kept + 1) : slot + steps;
}

/* pb_log_append() - Store the record @index, which is the next one, in its @slot. */
static inline void pb_log_append(const struct pb_log *log, uint64_t index, uint64_t slot,
				 const union pb_record *record)
{
	struct pb_log_entry *entry = &log->entries[slot];

#pragma GCC unroll 8
	for (size_t i = 0; i < PB_RECORD_WORDS; i++)
		atomic_store_explicit(&entry->words[i], record->words[i], memory_order_release);
	atomic_store_explicit(log->count, index + 1, memory_order_release);
}

static inline bool pb_log_read_slot(const struct pb_log *log, uint64_t index, uint64_t slot,
				    union pb_record *record)
{
	const struct pb_log_entry *entry = &log->entries[slot];

#pragma GCC unroll 8
	for (size_t i = 0; i < PB_RECORD_WORDS; i++)
		record->words[i] = atomic_load_explicit(&entry->words[i], memory_order_acquire);
	return index >= pb_log_oldest(log, *log->count);
}

/* pb_log_read() - Copy the record @index, which was appended. False if it is no longer kept. */
static inline bool pb_log_read(const struct pb_log *log, uint64_t index, union pb_record *record)
{
	return pb_log_read_slot(log, index, pb_log_slot(log, index), record);
}

/* pb_log_next() - Copy the first kept record at or after *@index, and set *@index to it. */
static inline bool pb_log_next(const struct pb_log *log, uint64_t *index, union pb_record *record)
{
	for (uint64_t count; *index < (count = *log->count);) {
		*index = MAX(*index, pb_log_oldest(log, count));
		if (likely(pb_log_read(log, *index, record)))
			return true;
	}
	return false;
}

#define PB_WORD_OF(member) (offsetof(union pb_record, member) / sizeof(uint64_t))

/*
 * pb_log_search() - Find the last record whose @word, which never falls, is at most @key.
 *
 * *@count is the number of records up to that one. If it is 0, @record is all zeros.
 *
 * Return: false if that record is no longer kept.
 */
bool pb_log_search(const struct pb_log *log, size_t word, uint64_t key, uint64_t *count,
		   union pb_record *record);

/*
 * The lines of the updates. A ring that has no update neither allocates nor maps them.
 *
 * The base is the header after all but the last PB_UPDATES updates. The log keeps one record more
 * than that, to say from where the base holds. The writer fills in the other base before it appends
 * a record, so a copy of a base is consistent if the log's count has not changed meanwhile.
 */

#define PB_UPDATES 1024
#define PB_UPDATE_MAX (4 * KIB)
#define PB_UPDATE_SPACE (PB_UPDATE_MAX + 64) /* as lines, and with the time in the place of now */
#define PB_LINES_SPACE (2 * PB_HEADER_MAX + 2 * PB_UPDATE_SPACE)

struct pb_update_texts {
	char bases[2][PB_LINES_SPACE];
	char updates[PB_UPDATES + 2][PB_UPDATE_SPACE]; /* each in the slot of its record */
};

/* pb_updates_in_base() - How many updates the base has, once @count were appended. */
static inline uint64_t pb_updates_in_base(uint64_t count)
{
	return count - MIN(count, PB_UPDATES);
}

/* pb_lines_copy() - Copy shared lines, which may be changing, and end them within @space. */
static inline size_t pb_lines_copy(char *lines, const char *shared, size_t space)
{
	size_t size = strnlen(shared, space - 1);

	memcpy(lines, shared, size);
	lines[size] = '\0';
	return size;
}
