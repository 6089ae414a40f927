/* SPDX-License-Identifier: MIT */
/* Ring buffers. */
#pragma once

#include <inttypes.h>
#include <limits.h>
#include <physbuf.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "buffer/buffer.h"
#include "sample/sample.h"
#include "source/cache/cache.h"
#include "thread/thread.h"

/*
 * The barriers between a ring's data and its control block.
 *
 * A full fence always does the job, and costs more than the rest of a call. x86 orders everything
 * but a store followed by a load, weakly ordered stores, and loads from write-combining memory. The
 * control block's own atomics handle the first, and these functions the other two.
 */

/* pb_write_barrier() - Order earlier accesses before later stores, including non-temporal ones. */
static inline void pb_write_barrier(void)
{
#if defined(__x86_64__)
	__asm__ volatile("sfence" ::: "memory");
#else
	pb_fence();
#endif
}

/* pb_read_barrier() - Order loads from @mem against loads from a control block, both ways. */
static inline void pb_read_barrier(const struct pb_memory *mem)
{
#if defined(__x86_64__)
	/* A streaming load from write-back memory is an ordinary load. */
	if (likely(mem->cache == PHYSBUF_CACHE_WRITE_BACK)) {
		atomic_signal_fence(memory_order_seq_cst);
		return;
	}
#endif
	(void)mem;
	pb_fence();
}

/*
 * The control block of a ring buffer: the state that its writer and its readers share.
 * physbuf-ring(7) documents the layout.
 *
 * Any process of the ring's user or group can write to the control block, so nothing in it is
 * trusted. The fixed part is copied out and validated once, and the positions are validated each
 * time they are read. An access is sequentially consistent unless it says otherwise.
 *
 * Release 1.0 leaves the members that are marked "1.1" at 0, and ignores them.
 */

#define PB_CONTROL_MAGIC "PBRING\r\n"
#define PB_CONTROL_VERSION 1
#define PB_CONTROL_VERSION_FRAMES 2 /* the same layout, which release 1.0 must not read */
#define PB_HOLDERS_MAX 64
#define PB_REPORTS_MAX (2 * PB_HOLDERS_MAX)
#define PB_POSITION_MAX ((uint64_t)1 << 63) /* 29 years at 10 GB/s; sums cannot overflow */

enum pb_ring_state {
	PB_RING_RUNNING = PHYSBUF_RING_RUNNING,
	PB_RING_FINISHED = PHYSBUF_RING_FINISHED,
	PB_RING_ABANDONED = PHYSBUF_RING_ABANDONED,
	PB_RING_REPLACED = PHYSBUF_RING_REPLACED,
};

/* Identifies the memory that holds a ring's data. All fields are 0 if that is unknown. */
struct pb_identity {
	uint64_t device; /* the number of a device, or of a file's filesystem */
	uint64_t inode;	 /* 0 for a device */
	uint64_t offset;
};

/* The fixed part of the control block, which never changes after the ring is created. */
struct pb_ring_config {
	char magic[8];
	uint32_t version;
	uint32_t writer; /* enum physbuf_writer */
	uint64_t size;
	uint64_t lead;
	struct pb_identity memory;
	uint64_t instance; /* 1.1: random, and not 0 */
};

/* 1.1: What a reader tells physbuf_ring_status(). It is valid while its lock is held. */
struct pb_reader_report {
	_Atomic uint64_t pid;
	_Atomic uint64_t position; /* of a lossy reader; a holding reader has its slot */
	_Atomic uint64_t lost;
};

/* The writer and each reader store to separate cache lines, to avoid false sharing. */
struct pb_control {
	struct pb_ring_config config;

	_Alignas(64) _Atomic uint64_t published;
	_Atomic uint64_t claimed;
	_Atomic uint32_t state;
	_Atomic uint32_t data_futex;  /* woken by every publish, for the readers of release 1.0 */
	_Atomic uint32_t block_futex; /* 1.1: woken when @published reaches @wake_at */
	_Atomic uint32_t writer_cpu;  /* 1.1: 1 + the CPU that last woke @block_futex */
	_Atomic uint64_t wake_at;     /* 1.1: the lowest position that a waiter needs */

	/* 1.1: A claim is announced here before it looks at the slots, for readers that move back.
	 */
	_Atomic uint64_t claiming;	  /* its end */
	_Atomic uint64_t records_claimed; /* the number of frames, once every claim is published */

	_Alignas(64) _Atomic uint64_t holders; /* a bit for each slot of a holding reader */
	_Atomic uint32_t space_futex;
	_Atomic uint32_t reader_cpu;	/* 1.1: 1 + the CPU on which a release last woke it */
	_Atomic uint64_t frame_holders; /* 1.1: the bits of @holders that also hold frame records */

	/* 1.1: Samples of a watched card's position, which the writer's process takes on request.
	 */
	_Atomic uint64_t samples_asked;
	_Atomic uint64_t samples_taken; /* the value of @samples_asked before the last one */
	_Atomic uint64_t sample;
	_Atomic uint32_t ask_futex;
	_Atomic uint32_t answer_futex;

	struct {
		_Alignas(64) _Atomic uint64_t released;
		struct pb_reader_report reports[2];
	} slots[PB_HOLDERS_MAX];
};

/* pb_control_report() - The first PB_HOLDERS_MAX belong to the slots, the rest to lossy readers. */
static inline struct pb_reader_report *pb_control_report(struct pb_control *control, int index)
{
	return &control->slots[index % PB_HOLDERS_MAX].reports[index / PB_HOLDERS_MAX];
}

/* A validated copy of the fields that the writer updates. */
struct pb_progress {
	enum pb_ring_state state;
	uint64_t published;
	uint64_t claimed;
};

/* pb_ring_config_check() - Return -EINVAL unless the writer type, size and lead are valid. */
int pb_ring_config_check(const struct pb_ring_config *config);

/* pb_control_check() - Validate the @size bytes at @data, and copy the fixed part to @config. */
int pb_control_check(struct pb_ring_config *config, const void *data, size_t size);

/* pb_progress_error() - Fail with -EBADMSG, because @next cannot follow @last. */
int pb_progress_error(const struct pb_progress *last, struct pb_progress next);

/* pb_control_read() - Update *@progress, which starts as zeros. An error leaves it unchanged. */
static inline int pb_control_read(struct pb_progress *progress, const struct pb_control *control)
{
	/* Read the state first: once it shows that the stream ended, the positions are final. */
	uint32_t state = control->state;
	uint64_t published = control->published;
	uint64_t claimed = control->claimed;
	struct pb_progress next = { state, published, claimed };

	if (unlikely(state > PB_RING_REPLACED || state < progress->state ||
		     published < progress->published || claimed < progress->claimed ||
		     MAX(published, claimed) > PB_POSITION_MAX))
		return pb_progress_error(progress, next);
	*progress = next;
	return 0;
}

/* pb_control_oldest_of() - Return the lowest position that @slots hold, up to @published. */
static inline uint64_t pb_control_oldest_of(const struct pb_control *control, uint64_t slots,
					    uint64_t published)
{
	uint64_t oldest = published;

	for (; slots; slots &= slots - 1) {
		uint64_t released = control->slots[__builtin_ctzll(slots)].released;

		oldest = MIN(oldest, released);
	}
	return oldest;
}

static inline uint64_t pb_control_oldest_held(const struct pb_control *control, uint64_t published)
{
	return pb_control_oldest_of(control, control->holders, published);
}

/* pb_control_end() - Set the final @state of a running ring, and wake all of its waiters. */
void pb_control_end(struct pb_control *control, enum pb_ring_state state);

/*
 * A log is a circular array of records that one thread appends to and any process reads, with no
 * lock. It has one entry more than the records that it keeps. The writer is only ever changing that
 * spare entry, so a copy is consistent if its record is still kept after the copy was made.
 *
 * A ring with frames has two logs. Block readers consult only the log of gaps, so they cost nothing
 * for each frame, and do not depend on frame records that many small frames have overwritten.
 */

#define PB_RECORD_WORDS 7

/* A frame that is not empty. */
struct pb_frame_record {
	struct physbuf_frame frame;
	uint64_t previous_end; /* of the frame in the record before it */
};

/* A frame, possibly empty, that follows a hole or missing bytes. */
struct pb_gap_record {
	uint64_t position;
	uint64_t missing, missing_total;
	uint64_t holes;		       /* how many there are, up to @position */
	uint64_t hole_start, hole_end; /* of the last of them */
};

union pb_record {
	struct pb_frame_record frame;
	struct pb_gap_record gap;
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

/*
 * A ring's description: its configuration, where its memory is, its header and its logs of frames.
 * physbuf-ring(7) documents the layout.
 *
 * Only the ring's owner can write it, so a member of its group cannot mislead other readers with
 * it. The owner may be hostile to a reader too, so everything in it is validated.
 */

#define PB_DESCRIPTION_MAGIC "PBDESC\r\n"
#define PB_DESCRIPTION_VERSION 1
#define PB_FRAMES_MAX (1 << 22)

enum pb_description_flag {
	PB_DESCRIBES_SAMPLES = 1 << 0, /* the writer's process samples its card on request */
	PB_DESCRIBES_O_SYNC = 1 << 1,  /* the writer opened the memory with O_SYNC */
	PB_DESCRIBES_FORCED = 1 << 2,  /* the memory is not known to be RAM */
};

/* The part that never changes. */
struct pb_description_fixed {
	char magic[8];
	uint32_t version;
	uint32_t flags;
	struct pb_ring_config config;
	uint64_t max_frame; /* 0 if it was not given */
	uint32_t frames;    /* the frame records that are kept; 0 for a ring without frames */
	uint32_t gaps;	    /* the gap records that are kept */
	uint32_t pid;	    /* of the writer */
	uint32_t cache;	    /* enum physbuf_cache, of the writer's mapping */
	uint32_t path_size; /* this and the next do not count the NUL */
	uint32_t header_size;
};

struct pb_description_layout {
	struct pb_description_fixed fixed;
	_Alignas(64) _Atomic uint64_t frame_count;
	_Alignas(64) _Atomic uint64_t gap_count;
	_Atomic uint64_t missing_total; /* stored after the records that it covers */
	_Alignas(64) char text[];	/* the path, then the header; the two logs follow */
};

/* A process's view. All of it is 0 for a ring that release 1.0 made. */
struct pb_description {
	struct pb_description_fixed fixed;
	char path[PATH_MAX]; /* of the memory, or "" if it has none */
	struct pb_header header;

	struct pb_description_layout *map;
	struct pb_log frames, gaps;
};

/* pb_description_complete() - Fill in the format's own fields of @description->fixed. */
void pb_description_complete(struct pb_description *description);

/* pb_description_size() - The size of the file that starts with @fixed. */
size_t pb_description_size(const struct pb_description_fixed *fixed);

/* pb_description_write() - Store @description in the zeroed memory at @description->map. */
void pb_description_write(struct pb_description *description);

/* pb_description_check() - Validate @fixed, a private copy from a file of @size bytes. */
int pb_description_check(const struct pb_description_fixed *fixed, uint64_t size);

/* pb_description_read() - Fill in the rest from @description->map, once its fixed part is valid. */
int pb_description_read(struct pb_description *description);

/* pb_description_takes_path() - Whether @path is empty, or absolute and safe to print. */
bool pb_description_takes_path(const char *path, size_t size);

/* pb_description_damaged() - Fail with -EBADMSG, and say that @what is wrong. */
int pb_description_damaged(const char *what);

/* A process's handle on a ring buffer. */

#define PB_MIRRORS 64

struct pb_notifier;

/* How well spinning has paid off for one waiter. It is only a hint, so threads may race on it. */
struct pb_spin {
	_Atomic unsigned int penalty; /* doubles when a spin fails, and falls when one succeeds */
	_Atomic unsigned int skips;   /* the number of waits until the next spin */
};

/* The writer's own state for frames. */
struct pb_frame_writer {
	uint64_t *claim_starts; /* of the claims that no frame has reached, in a circular array */
	size_t first_claim, claims;
	bool just_claimed;	 /* no frame was published since the last claim */
	_Atomic uint64_t count;	 /* of the records that were appended */
	_Atomic uint64_t needed; /* @count plus @claims */
	_Atomic uint64_t slot;	 /* of the next record in its log */
	uint64_t previous_end;
	uint64_t gap_count;
	struct pb_gap_record gap; /* the last one */
};

struct physbuf_ring {
	struct physbuf *buf; /* the ring holds a reference; NULL in a handle that only inspects */
	struct pb_control *control;
	struct pb_ring_config config; /* validated, and from the description if there is one */
	unsigned int fork_depth;
	_Atomic unsigned int references; /* the caller's, and one for each reader */
	bool is_writer;

	/* These belong to control_file.c. For an unnamed ring, @fd is -1. */
	char name[PB_NAME_MAX + 1];
	uid_t owner;
	int fd;

	/* These belong to liveness.c. */
	_Atomic uint64_t next_liveness_check;
	pthread_mutex_t slot_lock;
	uint64_t own_locks[3]; /* a bit for each slot, and then for each report */

	struct pb_mutex lock; /* protects the fields below; atomics can be read without it */
	uint64_t (*live_position)(void *context);
	void *live_context;
	_Atomic uint32_t sampler; /* the state of the thread in watch.c */
	sem_t sampler_ended;
	struct physbuf *mirrors[PB_MIRRORS]; /* indexed by log2 of the largest span; see mirror.h */

	/* The writer's own state. It never reads its positions back from the control block. */
	_Atomic uint64_t published;
	uint64_t claimed;     /* where the next claim starts */
	uint64_t write_limit; /* the highest that @claimed has been */
	size_t last_claim_size;
	struct physbuf *claim_mirror; /* for claims of any size, or NULL */
	struct pb_spin spin;
	_Atomic bool finished;
	struct pb_notifier *notifier;
	struct pb_frame_writer frames;

	struct pb_description description;
};

static inline bool pb_ring_has_frames(const struct physbuf_ring *ring)
{
	return ring->config.version == PB_CONTROL_VERSION_FRAMES;
}

/* pb_ring_inherited() - Whether this process is a forked child of the one that opened @ring. */
static inline bool pb_ring_inherited(const struct physbuf_ring *ring)
{
	return ring->fork_depth != pb_fork_depth();
}

int pb_ring_unusable(const struct physbuf_ring *ring);

/* pb_ring_check() - Return -EINVAL if @ring is NULL, or -EPERM if a forked child inherited it. */
static inline int pb_ring_check(const struct physbuf_ring *ring)
{
	return likely(ring && !pb_ring_inherited(ring)) ? 0 : pb_negative(pb_ring_unusable(ring));
}

/* pb_ring_put() - Drop a reference. The last one frees @ring. */
void pb_ring_put(struct physbuf_ring *ring);

int pb_ring_sync_cache(const struct physbuf_ring *ring, uint64_t position, size_t size,
		       enum pb_owner owner);

/* pb_ring_sync() - Pass ownership of @size bytes at @position to @owner, with a read barrier. */
static inline int pb_ring_sync(const struct physbuf_ring *ring, uint64_t position, size_t size,
			       enum pb_owner owner)
{
	/* CPUs are coherent with each other, and an invalidation could discard their writes. */
	if (unlikely(ring->buf->mem.needs_sync) && ring->config.writer != PHYSBUF_WRITER_CPU)
		return pb_ring_sync_cache(ring, position, size, owner);
	pb_read_barrier(&ring->buf->mem);
	return 0;
}

/* The size has passed pb_ring_config_check(), so it fits. */
static inline size_t pb_ring_size(const struct physbuf_ring *ring)
{
	return (size_t)ring->config.size;
}

/* pb_ring_offset() - The offset of @position in the ring's buffer. */
static inline size_t pb_ring_offset(const struct physbuf_ring *ring, uint64_t position)
{
	return (size_t)(position % ring->config.size);
}

/* pb_ring_span() - Describe @size bytes at @position. @mirror is needed if they wrap around. */
static inline struct physbuf_span pb_ring_span(const struct physbuf_ring *ring,
					       const struct physbuf *mirror, uint64_t position,
					       size_t size)
{
	size_t offset = pb_ring_offset(ring, position), before_end = pb_ring_size(ring) - offset;
	char *data = (char *)ring->buf->mem.data + offset;

	/* In the middle of a mirror mapping, the ring's first byte follows its last. */
	if (unlikely(size > before_end))
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
		data = (char *)mirror->mem.data + mirror->mem.size / 2 - before_end;
	return (struct physbuf_span){ data, size, offset, position, 0 };
}

/*
 * Who is using a ring buffer, and whether they are alive.
 *
 * The writer and each reader lock bytes of the control block's file, and the kernel drops the locks
 * when the process dies. Unlike a pid, a lock means the same in every namespace and is never
 * reused. An unnamed ring has no file, and needs none because all of its users are in one process.
 */

/* pb_ring_lock_presence() - Count this handle as a user of the file, until it is closed. */
int pb_ring_lock_presence(struct physbuf_ring *ring);

/* pb_ring_leave() - Undo that, and return whether the file has no user left. */
bool pb_ring_leave(struct physbuf_ring *ring);

int pb_ring_lock_writer(struct physbuf_ring *ring);

/* pb_ring_unlock_writer() - Release the writer lock, so that a new ring can reuse the name. */
void pb_ring_unlock_writer(struct physbuf_ring *ring);

/* Whether another handle writes, or has open, the control block in @fd. After an error, yes. */
bool pb_control_has_writer(int fd);
bool pb_control_has_user(int fd);

/* pb_ring_alloc_slot() - Reserve a slot for a holding reader. Returns its index, or an error. */
int pb_ring_alloc_slot(struct physbuf_ring *ring);
void pb_ring_free_slot(struct physbuf_ring *ring, int slot);

/* pb_ring_alloc_report() - Reserve the report of @slot, or of a lossy reader for -1. May be -1. */
int pb_ring_alloc_report(struct physbuf_ring *ring, int slot);
void pb_ring_free_report(struct physbuf_ring *ring, int report);

/* Whether a living reader, in any process, has that slot or report. */
bool pb_ring_slot_in_use(struct physbuf_ring *ring, int slot);
bool pb_ring_report_in_use(struct physbuf_ring *ring, int report);

/* pb_ring_check_writer_alive() - Mark the ring as abandoned if its writer has died. */
void pb_ring_check_writer_alive(struct physbuf_ring *ring);

/* pb_ring_reap_readers() - In the writer's handle, free the slots of readers that have died. */
void pb_ring_reap_readers(struct physbuf_ring *ring);

/*
 * The storage of a ring's control block and its description. A named ring keeps each in a file, and
 * an unnamed ring in anonymous memory.
 *
 * The owner's processes change a name only while they hold its lock. Other users cannot take that
 * lock, so the description is published first and removed last, and both carry the instance id.
 */

#define PB_CONTROL_KIND "ring"
#define PB_CONTROL_FILE(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, PB_CONTROL_KIND, (name) })
#define PB_DESCRIPTION_FILE(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "ring-info", (name) })
#define PB_RING_NAME_LOCK(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, "ring-gate", (name) })

/* pb_control_file_init() - Make @ring an empty handle, for one of the three calls below. */
void pb_control_file_init(struct physbuf_ring *ring);

/* pb_control_file_create() - Store @ring's config and description. @group may be "". */
int pb_control_file_create(struct physbuf_ring *ring, const char *group);

/* pb_control_file_open() - Map the ring "NAME" or "USER/NAME", and read its description. */
int pb_control_file_open(struct physbuf_ring *ring, const char *name);

/* pb_control_file_inspect() - The same, but without becoming a user or waiting for any lock. */
int pb_control_file_inspect(struct physbuf_ring *ring, uid_t owner, const char *name);

/* pb_control_file_unmap() - Undo any of them, even a failed one, and leave the files alone. */
void pb_control_file_unmap(struct physbuf_ring *ring);

/* pb_control_file_close() - The same, but the owner's last user removes the files. */
void pb_control_file_close(struct physbuf_ring *ring);

/* pb_control_file_mark_replaced() - Make the readers of the control block in @fd give it up. */
int pb_control_file_mark_replaced(int fd, const char *name);

/* A reader's place in the log of gaps, which tells it about holes and missing bytes. */

struct pb_gap_cursor {
	const struct pb_log *log;
	uint64_t index; /* of the next record to load */
	bool loaded;	/* @gap is a copy of the first record that has not been passed */
	struct pb_gap_record gap;
	uint64_t holes;		/* the number that were passed */
	uint64_t missing_total; /* of the records that were passed */
};

/* pb_gaps_rewind() - Go to the oldest record of @log. */
void pb_gaps_rewind(struct pb_gap_cursor *cursor, const struct pb_log *log);

/* pb_gaps_pass() - Pass the gaps of all frames that start before @position. */
void pb_gaps_pass(struct pb_gap_cursor *cursor, uint64_t position);

/*
 * pb_gaps_find_block() - Return the first block from @start on that overlaps no hole.
 *
 * It passes the gaps of the frames that start before that block's end, or before @stream_end if
 * that cuts the block short. Where the records of several holes were overwritten, everything up to
 * the last of them counts as a hole.
 */
uint64_t pb_gaps_find_block(struct pb_gap_cursor *cursor, uint64_t start, uint64_t block_size,
			    uint64_t stream_end);

/* pb_gaps_next() - After that, return where the next known gap begins, or UINT64_MAX. */
uint64_t pb_gaps_next(const struct pb_gap_cursor *cursor);

/* Waiting for data or for free space in a ring buffer. */

enum pb_ring_event {
	PB_RING_DATA,	 /* the stream is published up to a position */
	PB_RING_SPACE,	 /* the writer may write up to a position */
	PB_RING_READERS, /* the "position" is a number of holding readers */
};

/* pb_ring_is_closed() - Whether the writer can no longer claim or publish. */
static inline bool pb_ring_is_closed(const struct physbuf_ring *ring)
{
	return ring->finished || ring->control->state == PB_RING_REPLACED;
}

/* pb_ring_has_free_record() - Whether one more claim would overwrite no record that is held. */
static inline bool pb_ring_has_free_record(const struct physbuf_ring *ring)
{
	const struct pb_log *log = &ring->description.frames;
	uint64_t needed = ring->frames.needed, claims = needed - ring->frames.count, slots, end;
	const struct pb_log_entry *oldest;

	if (needed < log->kept)
		return true;
	if (claims >= log->kept)
		return false;
	slots = ring->control->holders & ring->control->frame_holders;
	if (!slots)
		return true;

	/* Its position and size. A waiter may see them change, but a claim holds the lock. */
	oldest = &log->entries[pb_log_slot_after(log, ring->frames.slot, claims + 1)];
	end = oldest->words[0] + oldest->words[1];
	__builtin_prefetch(oldest + 1);
	return pb_control_oldest_of(ring->control, slots, end) == end;
}

static inline bool pb_ring_has_space(const struct physbuf_ring *ring, uint64_t end)
{
	return end <= pb_control_oldest_held(ring->control, ring->published) + ring->config.size &&
	       (!pb_ring_has_frames(ring) || pb_ring_has_free_record(ring));
}

/* pb_ring_ready() - Whether @event has happened for @position, or the stream has ended. */
static inline bool pb_ring_ready(const struct physbuf_ring *ring, enum pb_ring_event event,
				 uint64_t position)
{
	if (event == PB_RING_DATA)
		return ring->control->published >= position ||
		       ring->control->state != PB_RING_RUNNING;
	if (event == PB_RING_SPACE)
		return pb_ring_is_closed(ring) || pb_ring_has_space(ring, position);
	return pb_ring_is_closed(ring) ||
	       (uint64_t)__builtin_popcountll(ring->control->holders) >= position;
}

/*
 * pb_ring_wait() - Wait until pb_ring_ready() is true, and run liveness checks meanwhile.
 *
 * Returns false if @deadline passes first, or if another thread sets *@cancel and then calls
 * pb_ring_wake(). @cancel may be NULL.
 */
bool pb_ring_wait(struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position,
		  uint64_t deadline, const _Atomic bool *cancel);

/* pb_ring_spin() - Spin briefly, if @spin says that it may pay off. Returns true once ready. */
bool pb_ring_spin(const struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position,
		  struct pb_spin *spin);

/* pb_ring_wake() - Make every waiter for @event test its condition again. */
void pb_ring_wake(const struct physbuf_ring *ring, enum pb_ring_event event);

void pb_ring_wake_readers(struct pb_control *control, uint64_t published);
void pb_ring_wake_writer(struct pb_control *control);

/* pb_ring_set_published() - Store @position, and wake those who wait for it. */
static inline void pb_ring_set_published(struct pb_control *control, uint64_t position)
{
	control->published = position;
	if (unlikely(position >= control->wake_at || pb_has_waiter(&control->data_futex) ||
		     pb_has_waiter(&control->space_futex)))
		pb_ring_wake_readers(control, position);
}

/* pb_ring_set_released() - Let the writer reuse what the reader in @slot has before @position. */
static inline void pb_ring_set_released(struct pb_control *control, int slot, uint64_t position)
{
	control->slots[slot].released = position;
	if (unlikely(pb_has_waiter(&control->space_futex)))
		pb_ring_wake_writer(control);
}

/* A reader of a ring buffer. */

struct pb_resident;

/* What a reader of a ring with frames keeps in addition. It belongs to frame_reader.c. */
struct pb_frame_reader {
	uint64_t origin; /* where the reader was opened, or last sought to */
	bool settled;	 /* the stream has reached @origin, and all before it was passed */

	uint64_t next_frame; /* the index of a frame reader's next record */
	uint64_t lap_start;  /* an index whose record is in the log's first slot */
	uint64_t next_block; /* a block reader's next block is not before this */
	struct pb_gap_cursor gaps;
	uint64_t missing_total;	  /* that was counted as lost, or that precedes @origin */
	uint64_t missing_pending; /* the part of it that the next span reports */

	/* The spans that are held, in a circular array. Blocks have only a position and a size. */
	struct physbuf_frame *held;
	size_t held_first, held_count, held_capacity;

	struct physbuf_frame *in_feed; /* the frame that each of a feed's slots last received */
	size_t feed_slots;
};

struct physbuf_reader {
	struct physbuf_ring *ring;	 /* the reader holds a reference */
	_Atomic unsigned int references; /* the caller's, and one for each feed */
	size_t block_size;		 /* 0 for a frame reader */
	struct physbuf *mirror;		 /* NULL if no span wraps around, or none can */
	int slot;			 /* -1 for a lossy reader */
	int report_index;
	struct pb_reader_report *report; /* NULL if none was free */
	bool asks_writer;		 /* for the position of a watched card */
	_Atomic uint64_t lost;
	_Atomic bool interrupted;
	struct pb_spin spin;
	struct pb_resident *_Atomic resident; /* set once a kernel reads in the CPU's place */

	struct pb_mutex lock; /* protects the fields below; not held while waiting for data */
	struct pb_progress progress;
	uint64_t acquired;   /* the end of the last span that was acquired */
	uint64_t released;   /* the end of the last span that was released */
	uint64_t counted;    /* the bytes from @acquired up to here are counted as lost already */
	uint64_t margin;     /* how far past the oldest intact byte to resume after an overrun */
	uint64_t torn_until; /* the value of @acquired when a torn span was last found */
	struct pb_notifier *_Atomic notifier;
	uint64_t wanted; /* the position that the next span needs, as the last acquire found it */
	bool prefetched; /* a feed has blocks that it has not handed out yet */
	struct pb_frame_reader frames;
};

static inline int pb_reader_check(const struct physbuf_reader *reader)
{
	return pb_ring_check(reader ? reader->ring : NULL);
}

static inline void pb_reader_add_lost(struct physbuf_reader *reader, uint64_t size)
{
	uint64_t lost = atomic_fetch_add(&reader->lost, size) + size;

	if (reader->report)
		reader->report->lost = lost;
}

/* pb_reader_hold_from() - Say that the reader needs nothing before @position. */
static inline void pb_reader_hold_from(struct physbuf_reader *reader, uint64_t position)
{
	if (reader->slot >= 0)
		pb_ring_set_released(reader->ring->control, reader->slot, position);
	else if (reader->report)
		atomic_store_explicit(&reader->report->position, position, memory_order_relaxed);
}

/* pb_reader_move() - Put a reader that holds no span at @position, and count nothing as lost. */
static inline void pb_reader_move(struct physbuf_reader *reader, uint64_t position)
{
	reader->acquired = reader->released = reader->counted = position;
	pb_reader_hold_from(reader, position);
}

/* pb_reader_hold_next() - Hold only what a reader that has no span can still acquire. */
static inline void pb_reader_hold_next(struct physbuf_reader *reader)
{
	/* After a hole, the next block can start beyond what is published. */
	pb_reader_hold_from(reader, MAX(reader->counted, reader->frames.next_block));
}

/* pb_reader_skip_to() - Count what is published before @position, and not acquired, as lost. */
static inline void pb_reader_skip_to(struct physbuf_reader *reader, uint64_t position)
{
	if (likely(position <= reader->counted))
		return;
	position = MIN(position, reader->progress.published);
	if (position > reader->counted) {
		pb_reader_add_lost(reader, position - reader->counted);
		reader->counted = position;
	}
	/* Otherwise the writer could wait for ever for a hole that no release will cover. */
	if (reader->acquired == reader->released)
		pb_reader_hold_next(reader);
}

/* pb_reader_readable_at() - The position at which the reader's descriptor becomes readable. */
static inline uint64_t pb_reader_readable_at(const struct physbuf_reader *reader)
{
	if (reader->prefetched)
		return 0;
	return MAX(reader->wanted, reader->acquired + (reader->block_size ?: 1));
}

/* pb_reader_get() - Take a reference to @reader, which physbuf_reader_close() drops. */
static inline struct physbuf_reader *pb_reader_get(struct physbuf_reader *reader)
{
	reader->references++;
	return reader;
}

/* pb_reader_check_idle() - Fail with -EBUSY if @reader, which is locked, has a span or a kernel. */
static inline int pb_reader_check_idle(const struct physbuf_reader *reader)
{
	if (reader->resident)
		return pb_fail(-EBUSY, "this reader was handed over to a resident kernel; open "
				       "another reader");
	if (reader->acquired != reader->released)
		return pb_fail(-EBUSY,
			       "the reader still holds spans after position %" PRIu64 "; release "
			       "them first, or open another reader",
			       reader->released);
	return 0;
}

/* pb_reader_take_interrupt() - Fail with -EINTR once after physbuf_reader_interrupt(). */
int pb_reader_take_interrupt(struct physbuf_reader *reader);

/* The calls below let a feed take many consecutive blocks as one span. */

/*
 * pb_reader_try_acquire() - Take up to @max_blocks that are ready, without waiting.
 *
 * The span stops at the end of the buffer and before any loss. A frame, or a short last block,
 * comes alone. The reader's descriptor stays readable from now until pb_reader_prefetch_done(). An
 * interrupt stays pending.
 *
 * Return: 0; -EAGAIN, with no message, if fewer than @min_blocks are ready and more may follow;
 * otherwise as physbuf_reader_acquire().
 */
int pb_reader_try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			  size_t min_blocks, size_t max_blocks);

/* pb_reader_acquire() - The same, but wait up to @timeout_ms for one block or an interrupt. */
int pb_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, size_t max_blocks,
		      int timeout_ms);

/*
 * pb_reader_release() - Give back the oldest such @span.
 *
 * *@stale is set to the bytes of its leading blocks that may have been overwritten, which are
 * counted as lost. After an error that is all of them.
 */
int pb_reader_release(struct physbuf_reader *reader, const struct physbuf_span *span,
		      size_t *stale);

/* pb_reader_prefetch_done() - Say that the feed has handed out all that it acquired. */
void pb_reader_prefetch_done(struct physbuf_reader *reader);

/* pb_reader_backlog() - The bytes that were published but not acquired, at the last acquire. */
uint64_t pb_reader_backlog(struct physbuf_reader *reader);

/* The reader's side of a ring with frames. The caller holds @reader->lock, unless stated. */

/* pb_frames_open() - Allocate what a new reader needs. Call pb_frames_close() even on failure. */
int pb_frames_open(struct physbuf_reader *reader);
void pb_frames_close(struct physbuf_reader *reader);

/* pb_frames_restart() - Forget all that precedes the position that the reader was moved to. */
void pb_frames_restart(struct physbuf_reader *reader);

/* pb_frames_search() - The index of the first kept record that starts at or after @position. */
uint64_t pb_frames_search(const struct pb_log *log, uint64_t position);

/*
 * pb_frames_next_frame() - Get a frame reader's next frame from @intact on, and count what is lost.
 *
 * Return: 0; -EAGAIN, with no message, if none is published; -EBADMSG; -EOPNOTSUPP for a frame that
 * wraps around without a mirror mapping, which is then lost.
 */
int pb_frames_next_frame(struct physbuf_reader *reader, uint64_t intact,
			 struct physbuf_frame *frame);

/* pb_frames_next_block() - Move @start past any hole, and end *@max_blocks before the next gap. */
uint64_t pb_frames_next_block(struct physbuf_reader *reader, uint64_t start, size_t *max_blocks);

int pb_frames_grow(struct pb_frame_reader *frames, size_t capacity);

static inline struct physbuf_frame *pb_frames_held(const struct pb_frame_reader *frames, size_t nth)
{
	return &frames->held[(frames->held_first + nth) & (frames->held_capacity - 1)];
}

/* pb_frames_reserve() - Return the place for the next span's record, or NULL for -ENOMEM. */
static inline struct physbuf_frame *pb_frames_reserve(struct pb_frame_reader *frames)
{
	if (unlikely(frames->held_count == frames->held_capacity) &&
	    pb_frames_grow(frames, 2 * frames->held_capacity))
		return NULL;
	return pb_frames_held(frames, frames->held_count);
}

/* pb_frames_hold() - Hold the span in that place. Returns the missing bytes that it reports. */
static inline uint64_t pb_frames_hold(struct pb_frame_reader *frames)
{
	uint64_t missing = frames->missing_pending;

	frames->held_count++;
	frames->next_frame++;
	frames->missing_pending = 0;
	return missing;
}

static inline void pb_frames_drop_oldest(struct pb_frame_reader *frames)
{
	frames->held_first++;
	frames->held_count--;
}

/*
 * A feed releases a span to its reader before it hands the copy out, so the reader keeps a record
 * for each of the feed's slots. These two calls take the lock, and do nothing for a block reader.
 */

/* pb_frames_add_feed() - Allocate the records for a feed with @slots. */
int pb_frames_add_feed(struct physbuf_reader *reader, size_t slots);

/* pb_frames_keep_for_feed() - Keep the record of the newest span, which goes into @slot. */
void pb_frames_keep_for_feed(struct physbuf_reader *reader, size_t slot);

/* Which memory a ring is in: recording that for readers, checking it, and opening it again. */

/* pb_ring_identify_memory() - Describe the buffer of a new @ring in its config and description. */
int pb_ring_identify_memory(struct physbuf_ring *ring);

/* pb_ring_check_memory() - Fail with -EINVAL unless @ring->buf is the writer's memory. */
int pb_ring_check_memory(const struct physbuf_ring *ring);

/*
 * pb_ring_open_memory() - Set @ring->buf to a read-only mapping of the writer's memory.
 *
 * The description may have been written to mislead, so this opens only what its owner could.
 */
int pb_ring_open_memory(struct physbuf_ring *ring);

/*
 * A mirror mapping is a second mapping of a ring in which the start directly follows the end, so
 * that a span that wraps around is contiguous. It is a buffer of its own, so copies know its cache
 * type. A reader's extends only as far to each side of the wrap point as its spans need, so that
 * CUDA has little to register. All other spans use the ring's own buffer, which the caller may have
 * prepared.
 */

/*
 * pb_mirror_get() - Find or create a mirror mapping for spans of up to @size bytes.
 *
 * The mapping belongs to @ring, and lasts as long. The caller holds @ring->lock.
 */
int pb_mirror_get(struct physbuf **mirror, struct physbuf_ring *ring, size_t size);

/* pb_mirror_possible() - Whether the memory of @ring can be mapped twice. */
bool pb_mirror_possible(const struct physbuf_ring *ring);

/*
 * pb_mirror_prepare_claims() - Set @ring->claim_mirror, so that no claim has to map anything.
 *
 * If that fails, as it may under RLIMIT_AS or RLIMIT_MEMLOCK, the ring still works: a claim that
 * wraps around then makes a smaller mirror mapping, or reports the error.
 */
void pb_mirror_prepare_claims(struct physbuf_ring *ring);

void pb_mirrors_close(struct physbuf_ring *ring);

/*
 * A notifier is a file descriptor that polls readable while pb_ring_ready() is true for a position.
 *
 * A thread in the polling process waits on the ring's futex and signals an eventfd. So no
 * descriptor has to be passed between processes, and the death of a peer wakes a poller like any
 * other waiter.
 */

/*
 * pb_notifier_fd() - Create *@notifier for @position if it is NULL, and set *@fd to its eventfd.
 *
 * The descriptor is also readable while *@forced is true. @forced may be NULL.
 */
int pb_notifier_fd(struct pb_notifier **notifier, int *fd, struct physbuf_ring *ring,
		   enum pb_ring_event event, uint64_t position, const _Atomic bool *forced);

/* pb_notifier_signal() - Say that *@forced was set. Async-signal-safe. @notifier may be NULL. */
void pb_notifier_signal(struct pb_notifier *notifier);

/* pb_notifier_set_position() - Change the position to wait for. @notifier may be NULL. */
void pb_notifier_set_position(struct pb_notifier *notifier, uint64_t position);

/* pb_notifier_close() - Stop the thread and close the descriptor. @notifier may be NULL. */
void pb_notifier_close(struct pb_notifier *notifier);

/*
 * Which of a ring's data is intact.
 *
 * The write limit is the position that the writer cannot have passed: the end of its claims, or its
 * lead (the maximum bytes in flight) past the published position or the card's live position. A
 * byte is intact while the write limit is at most one ring size ahead of it. The limit only rises,
 * and it rises before the writer gets there. So, as with a seqlock, a span that is intact after it
 * was read was intact during the whole read.
 */

static inline bool pb_writes_without_claims(const struct physbuf_ring *ring)
{
	return ring->config.lead || ring->config.writer == PHYSBUF_WRITER_WATCHED_CARD;
}

/* Whether the control block has stopped tracking whatever writes to the memory. */
static inline bool pb_write_limit_unknown(const struct physbuf_reader *reader)
{
	return reader->progress.state == PB_RING_REPLACED ||
	       (reader->progress.state == PB_RING_ABANDONED &&
		pb_writes_without_claims(reader->ring));
}

/* pb_read_live_position() - Get a watched card's position, and then update the progress. */
int pb_read_live_position(struct physbuf_reader *reader, uint64_t *live);

/* Update the reader's copy of the progress, and find the lowest position that is still intact. */
__attribute__((always_inline)) static inline int pb_find_oldest_intact(
	struct physbuf_reader *reader, uint64_t *intact)
{
	const struct pb_ring_config *config = &reader->ring->config;
	struct pb_progress *progress = &reader->progress;
	uint64_t live = 0, write_limit;
	int ret = pb_control_read(progress, reader->ring->control);

	if (!ret && config->writer == PHYSBUF_WRITER_WATCHED_CARD &&
	    progress->state == PB_RING_RUNNING)
		ret = pb_read_live_position(reader, &live);
	if (ret)
		return ret;

	write_limit = MAX(progress->published, live) + config->lead;
	write_limit = MAX(write_limit, progress->claimed);
	*intact = pb_write_limit_unknown(reader) ? progress->published :
						   write_limit - MIN(write_limit, config->size);
	return 0;
}

/* Removing a ring by name, for the command. control_file.c implements it. */

/*
 * pb_ring_remove() - Mark the ring "NAME" or "USER/NAME" as replaced, and remove all of its files.
 *
 * Return: 0; -ENOENT if it has none; -EBUSY if it has a writer or a reader, unless @force is set.
 */
int pb_ring_remove(const char *name, bool force);

/* A ring detects only its own writer's writes, so a new ring ends the older ones in its memory. */

/*
 * pb_ring_replace_older() - Mark the rings that overlap the new @ring as replaced.
 *
 * It finds this user's named rings, and the last ring that was created in the same buffer handle.
 */
int pb_ring_replace_older(struct physbuf_ring *ring);

/* pb_ring_leave_buffer() - Make the buffer forget @ring, whose control block is about to go. */
void pb_ring_leave_buffer(struct physbuf_ring *ring);

/* Where a reader starts, and moving it. */

/* pb_reader_start() - Put a new reader at the next block or frame, and make it hold if it has a
 * slot. */
int pb_reader_start(struct physbuf_reader *reader);

/* The state of a ring and its readers, for monitoring. Looking at it changes nothing. */

/* pb_ring_status_by_name() - physbuf_ring_status() of "NAME" or "USER/NAME", without its memory. */
int pb_ring_status_by_name(const char *name, struct physbuf_ring_info *info);

/* pb_ring_check_running() - The same, but fail with -ENOENT unless the ring has a living writer. */
int pb_ring_check_running(const char *name, struct physbuf_ring_info *info);

/*
 * The live position of a watched card. A handle with a position function calls it. A reader without
 * one asks for a sample through the control block, and a thread in the writer's process answers.
 */

/* pb_ring_card_position() - Call the handle's function. Returns -EPROTO if it is impossible. */
int pb_ring_card_position(const struct physbuf_ring *ring, uint64_t published, uint64_t *position);

/* pb_sampler_last() - Get the last sample, which may be old. Returns -EPROTO in the same case. */
int pb_sampler_last(const struct physbuf_ring *ring, uint64_t *position);

/* pb_sampler_ask() - Wait for a fresh sample, or the end of the stream. False after a second. */
bool pb_sampler_ask(struct physbuf_ring *ring);

/* pb_sampler_stop() - End the writer's thread, if it has one, and wait for it. */
void pb_sampler_stop(struct physbuf_ring *ring);

/* The steps that the writer's calls share, with or without frames. */

/* Check that @ring is the writer's handle, and lock it. After an error the lock is not held. */
static inline int pb_writer_lock(struct physbuf_ring *ring)
{
	int ret = pb_ring_check(ring);

	if (ret)
		return ret;
	if (!ring->is_writer)
		return pb_fail(-EBADF,
			       "this handle of ring \"%s\" only reads; write through the handle "
			       "from physbuf_ring_create()",
			       ring->name);
	pb_mutex_lock(&ring->lock);
	return 0;
}

static inline int pb_writer_unlock(struct physbuf_ring *ring, int ret)
{
	if (unlikely(ring->notifier))
		pb_notifier_set_position(ring->notifier, ring->claimed + ring->last_claim_size);
	pb_mutex_unlock(&ring->lock);
	return ret;
}

static inline int pb_writer_check_running(const struct physbuf_ring *ring)
{
	if (likely(!pb_ring_is_closed(ring)))
		return 0;
	return pb_fail(-EPIPE, "the stream was %s at position %" PRIu64 "; create a new ring",
		       ring->finished ? "finished" :
					"removed, or replaced by a new ring in the same memory,",
		       (uint64_t)ring->published);
}

/* Make the stream visible up to @position, which the caller has validated. */
static inline int pb_writer_publish(struct physbuf_ring *ring, uint64_t position)
{
	uint64_t allowed = MAX(ring->write_limit, ring->published + ring->config.lead);

	/* Non-temporal stores are weakly ordered, and must be visible before the position is. */
	pb_write_barrier();
	atomic_store_explicit(&ring->published, position, memory_order_release);
	ring->claimed = MAX(ring->claimed, position);
	pb_ring_set_published(ring->control, position);

	if (position > allowed && ring->config.writer != PHYSBUF_WRITER_WATCHED_CARD)
		return pb_fail(
			-EOVERFLOW,
			"the writer reached %" PRIu64 ", but its claims and its lead of "
			"%" PRIu64 " bytes allowed only %" PRIu64 ", so readers may have "
			"missed an overrun; claim first, declare a longer lead, or watch the card",
			position, ring->config.lead, allowed);
	return 0;
}
