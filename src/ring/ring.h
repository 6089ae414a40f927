/* SPDX-License-Identifier: MIT */
/* Ring buffers: a process's handles. layout.h has what processes share. */
#pragma once

#include "buffer/buffer.h"
#include "ring/layout.h"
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
 * A ring's files, as one process has them open. This is all that it takes to inspect a ring.
 *
 * The description's file has the ring's name. The control block's file is named after the ring's
 * memory, so a new ring finds every older one there: also one that has lost its name or never had
 * any, and one whose files it may not open. Where no file is needed, the memory is anonymous.
 */

#define PB_DESCRIPTION_KIND "ring"
#define PB_CONTROL_KIND "ring-control"
#define PB_RING_FILE(kind, name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, (kind), (name) })

struct pb_ring_map {
	struct pb_ring_config config; /* a validated copy */
	struct pb_control *control;
	struct pb_description *description;
	struct pb_log frames, gaps, updates;
	struct pb_update_texts *_Atomic texts; /* NULL until they are needed */
	bool is_writer;
	bool has_writer_lock; /* on the memory; under the buffer's lock */

	int control_fd, description_fd; /* -1 if there is no such file */
	uid_t owner;
	gid_t group;
	char name[PB_NAME_MAX + 1], control_name[PB_NAME_MAX + 1];
	char path[PATH_MAX]; /* of the memory, or "" if it has none */

	/* These belong to liveness.c. */
	_Atomic uint64_t next_liveness_check;
	pthread_mutex_t slot_lock;
	bool own_slots[PB_SLOTS];
};

/* pb_ring_map_init() - Start an empty @map. pb_ring_unmap() undoes the rest, even after errors. */
void pb_ring_map_init(struct pb_ring_map *map, uid_t owner, const char *name);
void pb_ring_unmap(struct pb_ring_map *map);

/*
 * pb_ring_map_create() - Store @map's config and path, and @header. @group may be "".
 *
 * A named ring gets both files, and another in @shared memory gets that of the control block. Only
 * that one is linked yet.
 */
int pb_ring_map_create(struct pb_ring_map *map, const char *header, const char *group, bool shared);

/* pb_ring_open_files() - Open the files and read the config. What was opened stays open. */
int pb_ring_open_files(struct pb_ring_map *map);

/* pb_ring_map_open() - Open and map them. Only a user keeps them from being removed. */
int pb_ring_map_open(struct pb_ring_map *map, bool as_user);

/* pb_ring_map_texts() - Map @map->texts. The caller holds the lock of the ring's handle. */
int pb_ring_map_texts(struct pb_ring_map *map);

/* pb_control_overlaps() - Whether the control block in the file @name has memory of @config. */
bool pb_control_overlaps(const char *name, const struct pb_ring_config *config);

/*
 * Who is using a ring, and whether they are alive.
 *
 * The writer and each reader lock bytes of its files, and the kernel drops the locks when the
 * process dies. Unlike a pid, a lock means the same in every namespace and is never reused. A ring
 * with no file needs none, because all of its users are in one process.
 */

enum pb_lock_byte {
	PB_LOCK_WRITER, /* in the description it holds the name; in the control block, the memory */
	PB_LOCK_USER,	/* every handle shares it */
	PB_LOCK_SLOTS,
};

/* pb_lock_byte() - Set a lock of @type, if @fd is a file. -EAGAIN if it is taken; no message. */
int pb_lock_byte(int fd, short type, int byte);

/* pb_byte_is_locked() - 1 if another handle has locked @byte, 0 if none has, or -1. */
int pb_byte_is_locked(int fd, int byte);

/* pb_ring_lock() - Count @map as a user of its files, and as their writer if it is that. */
int pb_ring_lock(struct pb_ring_map *map);

/* pb_ring_alloc_slot() - Reserve a reader's slot. Returns its index, -EUSERS or another error. */
int pb_ring_alloc_slot(struct pb_ring_map *map, bool holds);
void pb_ring_free_slot(struct pb_ring_map *map, int slot);

/* pb_ring_slot_in_use() - Whether a living reader, in any process, has started in @slot. */
bool pb_ring_slot_in_use(struct pb_ring_map *map, int slot);

/* pb_control_end() - Set the final @state of a running ring, and wake all of its waiters. */
void pb_control_end(struct pb_control *control, enum physbuf_ring_state state);

/* pb_ring_check_writer_alive() - Mark the ring as abandoned if its writer has died. */
void pb_ring_check_writer_alive(struct pb_ring_map *map);

/* pb_ring_reap_readers() - In the writer's handle, free the slots of readers that have died. */
void pb_ring_reap_readers(struct pb_ring_map *map);

/* A process's handle on a ring. */

#define PB_MIRRORS 64

struct pb_notifier;
struct pb_tracker;
struct pb_updater;

/* How well spinning has paid off for one waiter. It is only a hint, so threads may race on it. */
struct pb_spin {
	_Atomic unsigned int penalty; /* doubles when a spin fails, and falls when one succeeds */
	_Atomic unsigned int skips;   /* the number of waits until the next spin */
};

/* The writer's own state. It never reads its positions back from the ring's files. */
struct pb_writer {
	_Atomic uint64_t published;
	uint64_t previous;    /* the published position before that */
	uint64_t claimed;     /* where the next claim starts */
	uint64_t claim_limit; /* the highest end of any claim */
	uint64_t write_limit; /* that, or what a publish or a card's last position has shown */
	size_t last_claim_size;
	struct physbuf *claim_mirror; /* for claims of any size, or NULL */
	struct pb_spin spin;
	_Atomic bool finished;
	struct pb_notifier *notifier;
	struct pb_tracker *_Atomic tracker; /* it publishes in the caller's place */

	/* Writes that the library has claimed for, and will publish: see async_write.c. */
	struct pb_write_queue *_Atomic write_queue;
	_Atomic uint64_t writes_begun, writes_ended;
	bool writes_block;	 /* some are pending, or @write_error has not been reported */
	atomic_bool writes_fail; /* those that are pending follow a failed one */
	_Atomic uint32_t write_futex;
	struct pb_deferred_error write_error;

	_Atomic uint64_t gap_count;
	struct pb_gap_record gap;   /* the last one */
	struct pb_updater *updater; /* NULL before the first update; one allocation */

	/* The rest is for frames. */
	_Atomic uint64_t frame_count;
	_Atomic uint64_t records_needed; /* @frame_count plus @claims */
	_Atomic uint64_t frame_slot;	 /* of the next record in its log */
	uint64_t frame_end;		 /* of the last frame that was not empty */
	uint64_t padding;		 /* that was announced to follow it */
	bool just_claimed;		 /* no frame was published since the last claim */
	size_t first_claim, claims;
	uint64_t claim_starts[]; /* of the claims that no frame has reached, in a circular array */
};

/* How a handle reads a watched card's live position. */
struct pb_watch {
	uint64_t (*position)(void *context);
	void *context;
	struct physbuf_ring *ring;
	struct pb_service sampler; /* answers the readers of other handles */
};

struct physbuf_ring {
	struct physbuf *buf; /* the ring holds a reference */
	unsigned int fork_depth;
	_Atomic unsigned int references; /* the caller's, and one for each reader */
	bool from_start;		 /* its readers are owed the stream from position 0 */
	uint64_t clock_offset;		 /* of this process's time namespace */
	struct physbuf_header *header;
	struct pb_ring_map map;

	struct pb_mutex lock;	  /* protects the fields below; atomics can be read without it */
	struct pb_writer *writer; /* NULL in a handle that only reads */
	struct pb_watch *watch;
	struct physbuf *mirrors[PB_MIRRORS]; /* indexed by log2 of the largest span */
};

#define pb_ring_check(ring) pb_check_handle(ring, "ring", "open it by name in the child")

/* pb_ring_put() - Drop a reference. The last one frees @ring. */
void pb_ring_put(struct physbuf_ring *ring);

/*
 * pb_ring_occupy() - Take the memory of @buf as a new ring would, to write something else to it.
 *
 * It is -EBUSY if a ring there has a writer, and ends the others. physbuf_ring_close() frees it.
 */
int pb_ring_occupy(struct physbuf_ring **ring, struct physbuf *buf);

/* pb_ring_read_header() - Parse the first header of a ring that was opened into @ring->header. */
int pb_ring_read_header(struct physbuf_ring *ring);

/* pb_ring_inspect() - physbuf_ring_stat(), for a name that has been parsed. */
int pb_ring_inspect(uid_t owner, const char *name, struct physbuf_ring_info *info);

int pb_ring_sync_cache(const struct physbuf_ring *ring, uint64_t position, size_t size,
		       enum pb_owner owner);

/* pb_ring_sync() - Pass ownership of @size bytes at @position to @owner, with a read barrier. */
static inline int pb_ring_sync(const struct physbuf_ring *ring, uint64_t position, size_t size,
			       enum pb_owner owner)
{
	/* CPUs are coherent with each other, and an invalidation could discard their writes. */
	if (unlikely(ring->buf->mem.needs_sync) && ring->map.config.writer != PHYSBUF_WRITER_CPU)
		return pb_ring_sync_cache(ring, position, size, owner);
	pb_read_barrier(&ring->buf->mem);
	return 0;
}

/* pb_ring_now_ns() - The time on a clock that all of the ring's processes share. */
static inline uint64_t pb_ring_now_ns(const struct physbuf_ring *ring)
{
	return pb_now_ns() - ring->clock_offset;
}

/* A ring that a size_t cannot hold is never mapped. */
static inline size_t pb_ring_size(const struct physbuf_ring *ring)
{
	return (size_t)ring->map.config.size;
}

/* pb_ring_span() - Describe @size bytes at @position. @mirror is needed if they wrap around. */
static inline struct physbuf_span pb_ring_span(const struct physbuf_ring *ring,
					       const struct physbuf *mirror, uint64_t position,
					       size_t size)
{
	size_t offset = (size_t)(position % pb_ring_size(ring));
	size_t before_end = pb_ring_size(ring) - offset;
	char *data = (char *)ring->buf->mem.data + offset;

	/* In the middle of a mirror mapping, the ring's first byte follows its last. */
	if (unlikely(size > before_end))
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
		data = (char *)mirror->mem.data + mirror->mem.size / 2 - before_end;
	return (struct physbuf_span){ data, size, offset, position, 0 };
}

/* Taking a name and memory for a new ring, and giving them up. */

/* pb_ring_establish() - Create the files of @ring, and take its memory and then its name. */
int pb_ring_establish(struct physbuf_ring *ring, const char *group);

/* pb_ring_leave() - Stop being a user of the files. The owner's last user removes them. */
void pb_ring_leave(struct pb_ring_map *map);

/* pb_ring_take_memory() - End the older rings that overlap @ring; -EBUSY if one has a writer. */
int pb_ring_take_memory(struct physbuf_ring *ring);

/* pb_ring_release_memory() - Let a new ring have the memory, as the writer is closing. */
void pb_ring_release_memory(struct physbuf_ring *ring);

/* pb_ring_leave_buffer() - Make the buffer forget @ring, which is about to be freed. */
void pb_ring_leave_buffer(struct physbuf_ring *ring);

/* pb_control_replace() - Make the users of the control block in @fd give it up. */
int pb_control_replace(int fd);

/* pb_control_expose() - Let any user see whether the ring in @fd, which has no name, is in use. */
int pb_control_expose(int fd);

/* pb_control_collect() - Remove the file @name, open as @fd, if its ring has no name or user. */
int pb_control_collect(int fd, const char *name, uid_t owner);

/* pb_ring_announce_waiter() - Say that the caller waits, until it closes the result or -1. */
int pb_ring_announce_waiter(uid_t owner, const char *name);

/* pb_ring_await_waiters() - Give those who wait for the new ring of @map the time to attach. */
void pb_ring_await_waiters(const struct pb_ring_map *map);

/* Which memory a ring is in: recording that for readers, checking it, and opening it again. */

/* pb_ring_identify_memory() - Describe the buffer of a new @ring in its config and path. */
int pb_ring_identify_memory(struct physbuf_ring *ring);

/* pb_ring_check_memory() - Fail with -EINVAL unless @ring->buf is the writer's memory. */
int pb_ring_check_memory(const struct physbuf_ring *ring);

/*
 * pb_ring_open_memory() - Open *@buf as a read-only mapping of the writer's memory.
 *
 * The description may have been written to mislead, so this opens only what its owner could.
 */
int pb_ring_open_memory(struct physbuf **buf, const struct pb_ring_map *map);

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
 * pb_mirror_for_claims() - Return a mirror mapping with which no claim has to map anything.
 *
 * If that is NULL, as it may be under RLIMIT_AS or RLIMIT_MEMLOCK, the ring still works: a claim
 * that wraps around then makes a smaller mirror mapping, or reports the error.
 */
struct physbuf *pb_mirror_for_claims(struct physbuf_ring *ring);

/* Waiting. */

enum pb_ring_event {
	PB_RING_DATA,	 /* the stream is published up to a position */
	PB_RING_SPACE,	 /* the writer may write up to a position */
	PB_RING_DRAINED, /* the holding readers have released all before a position */
	PB_RING_UPDATES, /* the holding readers need no header from before a position */
	PB_RING_READERS, /* the "position" is a number of holding readers */
};

/* A process that dies wakes no one, so a waiter checks for dead peers at this interval. */
#define PB_LIVENESS_MS 50

/* pb_ring_slice() - The end of the next part of a wait that looks around at that interval. */
static inline uint64_t pb_ring_slice(uint64_t deadline)
{
	uint64_t end = deadline ? pb_deadline(PB_LIVENESS_MS) : 0;

	return MIN(deadline, end);
}

/* pb_ring_ready() - Whether @event has happened for @position, or no longer can. */
bool pb_ring_ready(const struct physbuf_ring *ring, enum pb_ring_event event, uint64_t position);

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

/*
 * A notifier is a file descriptor that polls readable while pb_ring_ready() is true for a position.
 *
 * A thread in the polling process waits on the ring's futex and signals an eventfd. So no
 * descriptor has to be passed between processes, and the death of a peer wakes a poller like any
 * other waiter. The last three calls accept NULL.
 */

/*
 * pb_notifier_fd() - Create *@notifier for @position if it is NULL, and set *@fd to its eventfd.
 *
 * The descriptor is also readable while *@forced is true. @forced may be NULL.
 */
int pb_notifier_fd(struct pb_notifier **notifier, int *fd, struct physbuf_ring *ring,
		   enum pb_ring_event event, uint64_t position, const _Atomic bool *forced);

/* pb_notifier_signal() - Say that *@forced was set. Async-signal-safe. */
void pb_notifier_signal(struct pb_notifier *notifier);
void pb_notifier_set_position(struct pb_notifier *notifier, uint64_t position);
void pb_notifier_close(struct pb_notifier *notifier);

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

/* The steps that the writer's calls share. Unless it says otherwise, @ring->lock is held. */

/* pb_writer_check() - Fail unless @ring is the writer's handle. It needs no lock. */
static inline int pb_writer_check(const struct physbuf_ring *ring)
{
	int ret = pb_ring_check(ring);

	if (ret || ring->writer)
		return ret;
	return pb_fail(-EBADF,
		       "this handle of ring \"%s\" only reads; write through the handle from "
		       "physbuf_ring_create()",
		       ring->map.name);
}

/* pb_writer_lock() - The same, and lock it unless that fails. */
static inline int pb_writer_lock(struct physbuf_ring *ring)
{
	int ret = pb_writer_check(ring);

	if (ret)
		return ret;
	pb_mutex_lock(&ring->lock);
	return 0;
}

static inline int pb_writer_unlock(struct physbuf_ring *ring, int ret)
{
	const struct pb_writer *writer = ring->writer;

	if (unlikely(writer->notifier))
		pb_notifier_set_position(writer->notifier,
					 writer->claimed + writer->last_claim_size);
	pb_mutex_unlock(&ring->lock);
	return ret;
}

/* pb_writer_is_closed() - Whether the writer can no longer claim or publish. It needs no lock. */
static inline bool pb_writer_is_closed(const struct physbuf_ring *ring)
{
	return ring->writer->finished || ring->map.control->state == PHYSBUF_RING_REPLACED;
}

static inline int pb_writer_check_running(const struct physbuf_ring *ring)
{
	if (likely(!pb_writer_is_closed(ring)))
		return 0;
	return pb_fail(-EPIPE, "the stream was %s at position %" PRIu64 "; create a new ring",
		       ring->writer->finished ? "finished" : "removed or replaced",
		       (uint64_t)ring->writer->published);
}

/* pb_writer_lock_running() - Lock a writer that is running. After an error the lock is not held. */
static inline int pb_writer_lock_running(struct physbuf_ring *ring)
{
	int ret = pb_writer_lock(ring);

	if (ret)
		return ret;
	ret = pb_writer_check_running(ring);
	return ret ? pb_writer_unlock(ring, ret) : 0;
}

static inline int pb_writer_check_untracked(const struct physbuf_ring *ring)
{
	if (likely(!ring->writer->tracker))
		return 0;
	return pb_fail(-EBUSY, "this ring follows its card's counter, and publishes by itself; "
			       "leave out the claims and the publishes");
}

/*
 * Pending writes. The ring keeps their claims, and whoever copies their bytes ends them in order.
 */

#define PB_PENDING_WRITES 1024

struct pb_write_queue {
	void (*close)(struct pb_write_queue *queue); /* once none is pending, or in a child */
};

static inline uint64_t pb_writes_pending(const struct pb_writer *writer)
{
	uint64_t ended = writer->writes_ended;

	return writer->writes_begun - ended;
}

/* pb_writer_report_pending() - Take the error of a failed write, or fail with -EBUSY. */
int pb_writer_report_pending(const struct physbuf_ring *ring);

static inline int pb_writer_check_idle(const struct physbuf_ring *ring)
{
	return likely(!ring->writer->writes_block) ? 0 : pb_writer_report_pending(ring);
}

struct pb_pending_write {
	struct physbuf_frame frame; /* without frames, only its position and size are used */
	uint64_t number;	    /* of writes before it */
};

/* pb_writer_begin_write() - Claim @size bytes for @write. @frame is NULL without frames. */
int pb_writer_begin_write(struct physbuf_ring *ring, struct pb_pending_write *write,
			  struct physbuf_span *span, size_t size, const struct physbuf_frame *frame,
			  int timeout_ms);

/* pb_writer_undo_write() - Take back @write, unless another has begun since. */
bool pb_writer_undo_write(struct physbuf_ring *ring, const struct pb_pending_write *write);

/* pb_writer_end_write() - Publish the oldest @write, or count it as lost if it met an @error. */
void pb_writer_end_write(struct physbuf_ring *ring, const struct pb_pending_write *write,
			 int error);

/* pb_writer_wait_writes() - Wait until the first @count writes of the stream have ended. */
int pb_writer_wait_writes(struct physbuf_ring *ring, uint64_t count, uint64_t deadline);

/*
 * pb_writer_claim_pending() - Claim, and count @write as begun. 1 as for pb_writer_admit_write().
 */
int pb_writer_claim_pending(struct physbuf_ring *ring, struct physbuf_span *span, size_t size,
			    int timeout_ms, struct pb_pending_write *write);

/* The rest need the ring's lock, and are not stopped by pending writes. */

/* pb_writer_admit_write() - Give @write its position. 1 if it has to wait for earlier ones. */
int pb_writer_admit_write(struct physbuf_ring *ring, struct pb_pending_write *write);

void pb_writer_cancel_from(struct physbuf_ring *ring, uint64_t position);
int pb_writer_check_frame(const struct physbuf_ring *ring, const struct physbuf_frame *frame);
int pb_writer_publish_write(struct physbuf_ring *ring, const struct physbuf_frame *frame);

static inline void pb_writes_changed(struct pb_writer *writer)
{
	writer->writes_block = pb_writes_pending(writer) || writer->write_error.code;
}

bool pb_writer_has_records(const struct physbuf_ring *ring);

/* pb_writer_has_space() - Whether a claim up to @end would overwrite nothing that is held. */
static inline bool pb_writer_has_space(const struct physbuf_ring *ring, uint64_t end)
{
	const struct pb_ring_map *map = &ring->map;

	return end <= pb_control_oldest_held(map->control, ring->writer->published) +
			       map->config.size &&
	       (!(map->config.frames || ring->writer->gap_count) || pb_writer_has_records(ring));
}

static inline void pb_writer_raise_limit(struct physbuf_ring *ring, uint64_t position)
{
	struct pb_writer *writer = ring->writer;

	writer->write_limit = MAX(writer->write_limit, position);
	atomic_store_explicit(&ring->map.control->claimed, writer->write_limit,
			      memory_order_release);
}

/* pb_writer_set_published() - Make the stream visible up to @position, with no check. */
void pb_writer_set_published(struct physbuf_ring *ring, uint64_t position);

/*
 * pb_writer_log_gap() - Put a hole from @start, with its @padding, and @missing before @position.
 */
void pb_writer_log_gap(struct physbuf_ring *ring, uint64_t start, uint64_t position,
		       uint64_t padding, uint64_t missing, bool is_estimate);

/*
 * pb_writer_log_overflow() - Tell the readers that the writer may have got to @limit unannounced.
 */
void pb_writer_log_overflow(struct physbuf_ring *ring, uint64_t limit);

/* pb_writer_shift_anchors() - Count the newest gap in each start time from its @start on. */
void pb_writer_shift_anchors(struct physbuf_ring *ring, uint64_t start, uint64_t padding);

/* pb_writer_recall_holds() - Times have moved, so readers that await one hold all that comes. */
void pb_writer_recall_holds(struct physbuf_ring *ring);

/* pb_first_anchor() - The start time in the ring's first header. */
static inline struct pb_anchor pb_first_anchor(const struct physbuf_ring *ring)
{
	return (struct pb_anchor){ .time_ns = ring->header->start_ns,
				   .known = !!physbuf_header_get(ring->header, "start_time") };
}

/* A tracker follows a card's counter. Its calls take @ring->lock themselves. */

/* pb_tracker_finish() - Stop after one more sample. Returns the error that ended the stream. */
int pb_tracker_finish(struct pb_tracker *tracker);

/* pb_tracker_close() - Stop, and free @tracker, which may be NULL. */
void pb_tracker_close(struct pb_tracker *tracker);

/* pb_bytes_in() - The most that a card can write in @ns, up to PB_POSITION_MAX / 2. */
static inline uint64_t pb_bytes_in(uint64_t rate, uint64_t ns)
{
	return (uint64_t)MIN((double)rate * (double)ns / 1e9, 0x1p62) + 1;
}

/* A reader. */

/* The header after some of a ring's updates. It starts as zeros. */
struct pb_header_view {
	char *lines;		       /* of PB_LINES_SPACE */
	size_t size;		       /* of @lines; 0 if they have to be loaded again */
	uint64_t updates;	       /* how many @lines have */
	struct physbuf_header *header; /* @lines, or NULL if they are not parsed yet */
};

/*
 * pb_header_at() - Get the header that is in force at @position, as physbuf_reader_header() does.
 *
 * *@header is valid until the next call for @view.
 */
int pb_header_at(struct physbuf_ring *ring, struct pb_header_view *view, uint64_t position,
		 const struct physbuf_header **header, uint64_t *until);

void pb_header_view_free(struct pb_header_view *view);

/* pb_not_published() - Fail with -EAGAIN, because @position is after @published. */
static inline int pb_not_published(uint64_t position, uint64_t published)
{
	return pb_fail(-EAGAIN,
		       "position %" PRIu64 " is not published yet, as the stream is at %" PRIu64
		       "; try again later",
		       position, published);
}

/* A place in the log of gaps, which tells a reader about holes, padding and missing bytes. */
struct pb_gap_cursor {
	const struct pb_log *log;
	uint64_t index; /* of the next record to load */
	bool loaded;	/* @gap is a copy of the first record that has not been passed */
	struct pb_gap_record gap;
	uint64_t holes, missing_total, padding_total; /* of the records that were passed */
};

/* What a reader released as intact while it saw one published position. */
struct pb_release_mark {
	uint64_t published, start, size;
};

#define PB_RELEASE_MARKS 4

/* How a reader came to its place. */
enum pb_start {
	PB_START_AT_POSITION,
	PB_START_AT_TIME,
	PB_START_AWAITS_TIME, /* the stream has not got there yet */
};

/* A resident kernel that reads in the CPU's place. feed/resident.c has the rest of it. */
struct pb_kernel_reader {
	_Atomic uint64_t *interrupts;
	void (*update)(struct pb_kernel_reader *kernel); /* calls pb_reader_follow() */
	void (*close)(struct pb_kernel_reader *kernel);
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the members are grouped by owner */
struct physbuf_reader {
	struct physbuf_ring *ring;	 /* the reader holds a reference */
	_Atomic unsigned int references; /* the caller's, and a feed's */
	size_t block_size;		 /* 0 for a frame reader */
	struct physbuf *mirror;		 /* NULL if no span wraps around, or none can */
	bool holds;
	bool asks_writer;	     /* for the position of a watched card */
	struct pb_reader_slot *slot; /* NULL for a lossy reader that found none free */
	_Atomic uint64_t lost;
	_Atomic bool interrupted;
	struct pb_spin spin;
	struct pb_kernel_reader *_Atomic kernel;

	struct pb_mutex lock; /* protects the fields below; not held while waiting for data */
	struct pb_progress progress;
	uint64_t acquired;   /* the end of the last span that was acquired */
	uint64_t counted;    /* the bytes from @acquired up to here are counted as lost already */
	uint64_t skipped;    /* the loss that the next span reports */
	uint64_t margin;     /* how far past the oldest intact byte to resume after an overrun */
	uint64_t torn_until; /* the value of @acquired when a torn span was last found */
	uint64_t wanted;     /* the position that the next span needs, as the last acquire found */
	uint64_t phase;	     /* a block's position modulo its size */
	enum pb_start start;
	int64_t start_ns;
	struct pb_notifier *_Atomic notifier;

	/* The spans that are held, in a circular array. */
	struct physbuf_frame *held;
	size_t held_first, held_count, held_capacity;

	/* These belong to gaps.c and frame_reader.c. */
	uint64_t origin;     /* where the reader was opened, or last sought to */
	bool settled;	     /* the stream has reached @origin, and all before it was passed */
	uint64_t next_block; /* a block reader's next block is not before this */
	struct pb_gap_cursor gaps;
	uint64_t missing_total, padding_total; /* that were counted, or that precede @origin */
	uint64_t missing_reported;	       /* the part of the first that spans have reported */
	uint64_t padding_ahead;		       /* the part of the second that is not skipped yet */
	uint64_t next_frame;		       /* the index of a frame reader's next record */
	uint64_t lap_start;		       /* an index whose record is in the first slot */

	/* These belong to overrun.c. */
	_Atomic uint64_t overflows; /* the ring's count, when the marks were last checked */
	struct pb_release_mark marks[PB_RELEASE_MARKS];
	unsigned int newest_mark;
	uint64_t intact_end; /* of what the marks cover */
	_Atomic bool has_suspect;
	struct physbuf_span suspect; /* what the next acquire reports with -EOVERFLOW */

	struct pb_header_view view;

	size_t feed_slots;	       /* 0 without a feed */
	struct physbuf_frame *in_feed; /* the frame that each of them last received */
	bool prefetched;	       /* the feed has blocks that it has not handed out yet */
};

static inline int pb_reader_check(const struct physbuf_reader *reader)
{
	return pb_ring_check(reader ? reader->ring : NULL);
}

static inline void pb_reader_add_lost(struct physbuf_reader *reader, uint64_t size)
{
	uint64_t lost = atomic_fetch_add(&reader->lost, size) + size;

	if (reader->slot)
		reader->slot->lost = lost;
}

/* pb_reader_take_interrupt() - Fail with -EINTR once after physbuf_reader_interrupt(). */
int pb_reader_take_interrupt(struct physbuf_reader *reader);

/* The caller of these holds @reader->lock. */

/* pb_reader_start() - Give a new reader its position, and make it hold if it is to. */
int pb_reader_start(struct physbuf_reader *reader);

/* pb_reader_await_time() - Go to the time that it awaits. -EAGAIN, with no message, until then. */
int pb_reader_await_time(struct physbuf_reader *reader);

/* pb_reader_find_frame() - physbuf_reader_frame(), for a ring with frames. */
int pb_reader_find_frame(const struct physbuf_reader *reader, uint64_t position,
			 struct physbuf_frame *frame);

/* Where a search for a time ended. */
struct pb_time_search {
	uint64_t position; /* of the first sample that is not known to be earlier */
	bool is_future;	   /* that is not published yet, and is only the best guess */
	uint64_t basis;	   /* pb_time_basis(), from before the search */
};

/* pb_time_basis() - A number that changes with each drop or update, which may move a time. */
static inline uint64_t pb_time_basis(const struct pb_ring_map *map)
{
	return map->description->missing_total + *map->updates.count;
}

/*
 * pb_time_search() - Find the first sample at or after @time_ns, from position @from on.
 *
 * Return: 0; the error of physbuf_reader_time() if the times around the result are unknown.
 */
int pb_time_search(const struct physbuf_reader *reader, int64_t time_ns, uint64_t from,
		   struct pb_time_search *result);

/* pb_block_at_or_after() - The first position from @position on at which a block can start. */
static inline uint64_t pb_block_at_or_after(const struct physbuf_reader *reader, uint64_t position)
{
	return pb_round_up(position - MIN(position, reader->phase), reader->block_size) +
	       reader->phase;
}

static inline struct physbuf_frame *pb_reader_held(const struct physbuf_reader *reader, size_t nth)
{
	return &reader->held[(reader->held_first + nth) & (reader->held_capacity - 1)];
}

/* pb_reader_check_idle() - Fail with -EBUSY if @reader has a span, a feed or a kernel. */
static inline int pb_reader_check_idle(const struct physbuf_reader *reader)
{
	if (reader->kernel)
		return pb_fail(-EBUSY, "this reader was handed over to a resident kernel; open "
				       "another reader");
	if (reader->feed_slots)
		return pb_fail(-EBUSY, "this reader has a feed; close the feed first, or open "
				       "another reader");
	if (reader->held_count)
		return pb_fail(-EBUSY,
			       "the reader still holds spans from position %" PRIu64 "; release "
			       "them first, or open another reader",
			       pb_reader_held(reader, 0)->position);
	return 0;
}

/* pb_reader_hold_from() - Say that the reader needs nothing before @position. */
static inline void pb_reader_hold_from(struct physbuf_reader *reader, uint64_t position)
{
	struct pb_control *control = reader->ring->map.control;

	if (reader->holds) {
		reader->slot->position = position;
		if (unlikely(pb_has_waiter(&control->space_futex)))
			pb_ring_wake_writer(control);
	} else if (reader->slot) {
		atomic_store_explicit(&reader->slot->position, position, memory_order_relaxed);
	}
}

/* pb_reader_move() - Put a reader that holds no span at @position, and count nothing as lost. */
static inline void pb_reader_move(struct physbuf_reader *reader, uint64_t position)
{
	reader->acquired = reader->counted = position;
	pb_reader_hold_from(reader, position);
}

/* pb_reader_hold_next() - Hold only what a reader that has no span can still acquire. */
static inline void pb_reader_hold_next(struct physbuf_reader *reader)
{
	/* After a hole, the next block can start beyond what is published. */
	pb_reader_hold_from(reader, MAX(reader->counted, reader->next_block));
}

/* pb_reader_skip_to() - Count what is published before @position, and not acquired, as lost. */
void pb_reader_skip_to(struct physbuf_reader *reader, uint64_t position);

/* pb_reader_readable_at() - The position at which the reader's descriptor becomes readable. */
static inline uint64_t pb_reader_readable_at(const struct physbuf_reader *reader)
{
	if (reader->prefetched || reader->has_suspect)
		return 0;
	return MAX(reader->wanted, reader->acquired + (reader->block_size ?: 1));
}

/* pb_reader_grow_held() - Make space for @capacity spans, which is a power of two. */
int pb_reader_grow_held(struct physbuf_reader *reader, size_t capacity);

/* pb_gaps_restart() - Forget the gaps before the position that the reader was moved to. */
void pb_gaps_restart(struct physbuf_reader *reader);

/* pb_gaps_settle() - Pass the gaps before the origin. Returns whether the stream is there. */
bool pb_gaps_settle(struct physbuf_reader *reader);

/* pb_gaps_count() - Count missing bytes as lost, and padding as no loss, up to these totals. */
void pb_gaps_count(struct physbuf_reader *reader, uint64_t missing_total, uint64_t padding_total);

/* pb_gaps_first_block() - The first block at or after @position that overlaps no hole. */
uint64_t pb_gaps_first_block(const struct physbuf_reader *reader, uint64_t position);

/* pb_gaps_next_block() - Move @start past any hole, and end *@max_blocks before the next gap. */
uint64_t pb_gaps_next_block(struct physbuf_reader *reader, uint64_t start, size_t *max_blocks);

/* pb_gaps_ahead() - Whether that can change anything. */
static inline bool pb_gaps_ahead(const struct physbuf_reader *reader)
{
	const struct pb_gap_cursor *gaps = &reader->gaps;

	return gaps->index != *gaps->log->count || gaps->loaded || !reader->settled ||
	       reader->next_block > reader->counted;
}

/* pb_frames_search() - The index of the first kept record that starts at or after @position. */
uint64_t pb_frames_search(const struct pb_log *log, uint64_t position);

/* pb_frames_restart() - After pb_gaps_restart(), find a frame reader's first frame. */
void pb_frames_restart(struct physbuf_reader *reader);

/*
 * pb_frames_next() - Get a frame reader's next frame from @intact on, and count what is lost.
 *
 * Return: 0; -EAGAIN, with no message, if none is published; -EBADMSG; -EOPNOTSUPP for a frame that
 * wraps around without a mirror mapping, which is then lost.
 */
int pb_frames_next(struct physbuf_reader *reader, uint64_t intact, struct physbuf_frame *frame);

/*
 * Which of a ring's data is intact.
 *
 * The write limit is the position that the writer cannot have passed: the end of its claims, or its
 * lead (the maximum bytes in flight) past the published position or the card's live position. A
 * tracked card may also have gained what its rate allows since it was last sampled. A byte is
 * intact while the write limit is at most one ring size ahead of it. The limit rises before the
 * writer gets there. So, as with a seqlock, a span that is intact after it was read was intact
 * during the whole read.
 *
 * A writer that exceeds its lead breaks that rule, and says so at its next publish. A reader keeps
 * marks of its last releases, to find out then which of them were wrong.
 */

/* Whether only the writer's process keeps the write limit ahead of a card that outlives it. */
static inline bool pb_limit_needs_writer(const struct pb_ring_map *map)
{
	return (map->config.lead || map->config.writer == PHYSBUF_WRITER_WATCHED_CARD) &&
	       !map->description->rate;
}

/* Whether the control block has stopped tracking whatever writes to the memory. */
static inline bool pb_write_limit_unknown(const struct physbuf_reader *reader)
{
	return reader->progress.state == PHYSBUF_RING_REPLACED ||
	       (reader->progress.state == PHYSBUF_RING_ABANDONED &&
		pb_limit_needs_writer(&reader->ring->map));
}

/* Each of these updates the progress again, after it has read what its name says. */
int pb_read_live_position(struct physbuf_reader *reader, uint64_t *live);
int pb_read_tracked_position(struct physbuf_reader *reader, uint64_t *live);
__attribute__((cold)) int pb_read_overflow(struct physbuf_reader *reader, uint64_t count);

/* Update the reader's copy of the progress, and find the lowest position that is still intact. */
__attribute__((always_inline)) static inline int pb_find_oldest_intact(
	struct physbuf_reader *reader, uint64_t *intact)
{
	const struct pb_ring_map *map = &reader->ring->map;
	struct pb_progress *progress = &reader->progress;
	uint64_t live = 0, limit = 0;
	int ret = pb_control_read(progress, map->control);

	if (!ret && unlikely(map->description->overflows != reader->overflows))
		ret = pb_read_overflow(reader, map->description->overflows);
	if (!ret && map->config.writer == PHYSBUF_WRITER_WATCHED_CARD &&
	    progress->state == PHYSBUF_RING_RUNNING)
		ret = pb_read_live_position(reader, &live);
	if (!ret && map->config.writer == PHYSBUF_WRITER_CARD && map->description->rate)
		ret = pb_read_tracked_position(reader, &live);
	if (ret)
		return ret;

	if (map->config.writer != PHYSBUF_WRITER_CPU)
		limit = MAX(progress->published, live) + map->config.lead;
	limit = MAX(limit, progress->claimed);
	*intact = pb_write_limit_unknown(reader) ? progress->published :
						   limit - MIN(limit, map->config.size);
	return 0;
}

/* pb_mark_release() - Note that @size bytes from @start to @end were released as intact. */
static inline void pb_mark_release(struct physbuf_reader *reader, uint64_t start, uint64_t end,
				   uint64_t size)
{
	struct pb_release_mark *mark = &reader->marks[reader->newest_mark];

	if (mark->published != reader->progress.published || !mark->size) {
		reader->newest_mark = (reader->newest_mark + 1) % PB_RELEASE_MARKS;
		mark = &reader->marks[reader->newest_mark];
		*mark = (struct pb_release_mark){ reader->progress.published, start, 0 };
	}
	mark->start = MIN(mark->start, start);
	mark->size += size;
	reader->intact_end = MAX(reader->intact_end, end);
}

/* pb_report_suspect() - Count the suspect bytes as lost, put them in @span, and fail. */
int pb_report_suspect(struct physbuf_reader *reader, struct physbuf_span *span);

/*
 * pb_reader_follow() - Account for a kernel that has got to @position, and lost @lost bytes more.
 *
 * @overflows is the ring's count, from before the kernel's position was read.
 */
void pb_reader_follow(struct physbuf_reader *reader, uint64_t overflows, uint64_t position,
		      uint64_t lost);

/* A feed's calls. They take @reader->lock themselves. It releases as any caller does. */

/* pb_reader_max_span() - The size of a block or of the largest frame, or 0 if that is unknown. */
static inline size_t pb_reader_max_span(const struct physbuf_reader *reader)
{
	return reader->block_size ?: (size_t)reader->ring->map.config.max_frame;
}

/* pb_reader_add_feed() - Give a feed with @slots a reference and sole use of @reader, or -EBUSY. */
int pb_reader_add_feed(struct physbuf_reader *reader, size_t slots);
void pb_reader_remove_feed(struct physbuf_reader *reader);

/*
 * pb_reader_try_acquire() - Take up to @max_blocks that are ready, without waiting.
 *
 * The reader's descriptor stays readable from now until pb_reader_prefetch_done(). An interrupt
 * and an exceeded lead stay pending.
 *
 * Return: 0; -EAGAIN, with no message, if fewer than @min_blocks are ready and more may follow;
 * otherwise as physbuf_reader_acquire_many().
 */
int pb_reader_try_acquire(struct physbuf_reader *reader, struct physbuf_span *span,
			  size_t min_blocks, size_t max_blocks);

/* pb_reader_acquire() - The same, but wait for one block, an interrupt or -EOVERFLOW. */
int pb_reader_acquire(struct physbuf_reader *reader, struct physbuf_span *span, size_t max_blocks,
		      int timeout_ms);

/* pb_reader_take_overflow() - Fail with -EOVERFLOW if an acquire would. Else it takes no lock. */
int pb_reader_take_overflow(struct physbuf_reader *reader, struct physbuf_span *span);

/* pb_reader_prefetch_done() - Say that the feed has handed out all that it acquired. */
void pb_reader_prefetch_done(struct physbuf_reader *reader);

/* pb_reader_hold_updates() - Keep the header from @position on, or UINT64_MAX. It takes no lock. */
static inline void pb_reader_hold_updates(struct physbuf_reader *reader, uint64_t position)
{
	struct pb_control *control = reader->ring->map.control;

	if (!reader->holds)
		return;
	reader->slot->updates_from = position;
	if (unlikely(pb_has_waiter(&control->space_futex)) && *reader->ring->map.updates.count)
		pb_ring_wake_writer(control);
}

/* pb_reader_backlog() - The bytes that were published but not acquired, at the last acquire. */
uint64_t pb_reader_backlog(struct physbuf_reader *reader);

/*
 * pb_frames_keep_for_feed() - Keep the record of the newest span, which goes into @slot.
 *
 * A feed releases a span to its reader before it hands the copy out.
 */
void pb_frames_keep_for_feed(struct physbuf_reader *reader, size_t slot);
