/* SPDX-License-Identifier: MIT */
/*
 * The device-side reader of a ring buffer, for a resident (persistent) kernel. It is header-only,
 * and reads the ring in place. One GPU thread owns the reader, and passes each span on to the other
 * threads of its block. physbuf-resident(7) has the rules, and the layout of the descriptor.
 *
 * A function that returns int returns 0 or a negative errno, as its counterpart for the CPU does.
 */
#ifndef PHYSBUF_RING_CUH
#define PHYSBUF_RING_CUH

#include <errno.h>
#include <physbuf.h>

struct physbuf_gpu_reader {
	uint64_t lost; /* bytes so far. A span's skipped bytes are added when it is released */

	/* The rest is private. */
	uint64_t *descriptor;
	uint64_t size, lead, block_size;
	uint64_t data, wrap; /* the ring's start, and its end in the mirror mapping */
	uint64_t progress, slot;

	uint64_t published, claimed;
	uint32_t state;
	bool drained; /* the stream has ended, and no block is left to acquire */

	uint64_t acquired, released;
	uint64_t lap;	     /* a multiple of the ring's size, which mostly saves a division */
	uint64_t margin;     /* how far past the oldest intact byte to resume after an overrun */
	uint64_t torn_until; /* the value of @acquired when a torn span was last found */
	uint64_t interrupts; /* that have been reported */
	uint64_t looked;     /* the clock when the state and the host's requests were last read */
};

/* Private: the 8-byte words of the descriptor, and the states of a ring. */
enum {
	PHYSBUF_WORD_SIGNATURE_ = 0,  /* and the ring's size */
	PHYSBUF_WORD_LEAD_ = 2,	      /* and the block size */
	PHYSBUF_WORD_DATA_ = 4,	      /* and the wrap point */
	PHYSBUF_WORD_PROGRESS_ = 6,   /* and the slot */
	PHYSBUF_WORD_INTERRUPTS_ = 8, /* and the closed flag */
	PHYSBUF_WORD_RELEASED_ = 16,
	PHYSBUF_WORD_LOST_ = 17,
	PHYSBUF_WORD_REPORTED_ = 18,

	PHYSBUF_RING_RUNNING_ = 0,
	PHYSBUF_RING_FINISHED_ = 1,
	PHYSBUF_RING_ABANDONED_ = 2,
	PHYSBUF_RING_REPLACED_ = 3,
};

/* Private: all accesses to shared memory. The tests supply their own, to run the rest on a CPU. */
#ifdef __CUDACC__

__device__ static inline void physbuf_load_(const uint64_t *pair, uint64_t *low, uint64_t *high)
{
	asm volatile("ld.relaxed.sys.v2.u64 {%0, %1}, [%2];"
		     : "=l"(*low), "=l"(*high)
		     : "l"(pair)
		     : "memory");
}

/* This also drops the stale lines of the ring from the L1 cache, without the cost of a fence. */
__device__ static inline void physbuf_load_acquire_(const uint64_t *pair, uint64_t *low,
						    uint64_t *high)
{
	asm volatile("ld.acquire.sys.v2.u64 {%0, %1}, [%2];"
		     : "=l"(*low), "=l"(*high)
		     : "l"(pair)
		     : "memory");
}

/* Only after a fence, which empties the L1 cache. Loads from one sector then share a round trip. */
__device__ static inline void physbuf_load_cached_(const uint64_t *pair, uint64_t *low,
						   uint64_t *high)
{
	asm volatile("ld.ca.v2.u64 {%0, %1}, [%2];"
		     : "=l"(*low), "=l"(*high)
		     : "l"(pair)
		     : "memory");
}

__device__ static inline void physbuf_store_(uint64_t *word, uint64_t value)
{
	asm volatile("st.relaxed.sys.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
}

__device__ static inline void physbuf_fence_(void)
{
	asm volatile("fence.acq_rel.sys;" : : : "memory");
}

__device__ static inline uint64_t physbuf_cycles_(void)
{
	return (uint64_t)clock64();
}

#endif

/* Private. A look at the rarely changing words delays a poll, so it is done about once a ms. */
#define PHYSBUF_LOOK_CYCLES_ ((uint64_t)1 << 21)

/**
 * physbuf_gpu_reader_open() - Open the reader that physbuf_reader_gpu_descriptor() described.
 *
 * It resumes after the last span that any kernel released. Only one may be in use at a time.
 *
 * Return: 0; -EINVAL if @descriptor is not one; -EPROTONOSUPPORT if it has another version.
 */
__device__ static inline int physbuf_gpu_reader_open(struct physbuf_gpu_reader *reader,
						     void *descriptor)
{
	const uint32_t magic = 0x52474250, version = 1; /* "PBGR" */
	uint64_t *words = (uint64_t *)descriptor, signature, unused;

	if (!words || (uintptr_t)words % 16)
		return -EINVAL;
	physbuf_load_(words + PHYSBUF_WORD_SIGNATURE_, &signature, &reader->size);
	if ((uint32_t)signature != magic)
		return -EINVAL;
	if (signature >> 32 != version)
		return -EPROTONOSUPPORT;

	physbuf_load_(words + PHYSBUF_WORD_LEAD_, &reader->lead, &reader->block_size);
	physbuf_load_(words + PHYSBUF_WORD_DATA_, &reader->data, &reader->wrap);
	physbuf_load_(words + PHYSBUF_WORD_PROGRESS_, &reader->progress, &reader->slot);
	physbuf_load_(words + PHYSBUF_WORD_RELEASED_, &reader->released, &reader->lost);
	physbuf_load_(words + PHYSBUF_WORD_REPORTED_, &reader->interrupts, &unused);
	reader->descriptor = words;
	reader->acquired = reader->released;
	reader->published = reader->claimed = 0;
	reader->lap = reader->margin = reader->torn_until = 0;
	reader->state = PHYSBUF_RING_RUNNING_;
	reader->drained = false;
	reader->looked = physbuf_cycles_() - PHYSBUF_LOOK_CYCLES_;
	return 0;
}

/* Private: the published position and the end of the claims, and after them the state. */
__device__ static inline const uint64_t *physbuf_gpu_reader_progress_(
	const struct physbuf_gpu_reader *reader)
{
	return (const uint64_t *)(uintptr_t)reader->progress;
}

/* Private: take over what was read from the control block, none of which is trusted. */
__device__ static inline int physbuf_gpu_reader_update_(struct physbuf_gpu_reader *reader,
							uint32_t state, uint64_t published,
							uint64_t claimed)
{
	const uint64_t position_max = (uint64_t)1 << 63;

	/* The positions are final only if they are read after the end of the stream. */
	if (state != reader->state) {
		physbuf_fence_();
		physbuf_load_acquire_(physbuf_gpu_reader_progress_(reader), &published, &claimed);
	}
	if (state > PHYSBUF_RING_REPLACED_ || state < reader->state ||
	    published < reader->published || published > position_max ||
	    claimed < reader->claimed || claimed > position_max)
		return -EBADMSG;

	reader->state = state;
	reader->published = published;
	reader->claimed = claimed;
	return 0;
}

/* Private: whether it is time to read the words that rarely change. */
__device__ static inline bool physbuf_gpu_reader_must_look_(const struct physbuf_gpu_reader *reader)
{
	return physbuf_cycles_() - reader->looked >= PHYSBUF_LOOK_CYCLES_;
}

/* Private: whether the control block has stopped tracking whatever writes to the memory. */
__device__ static inline bool physbuf_gpu_reader_untracked_(const struct physbuf_gpu_reader *reader)
{
	return reader->state == PHYSBUF_RING_REPLACED_ ||
	       (reader->state == PHYSBUF_RING_ABANDONED_ && reader->lead);
}

/* Private: the lowest position that the writer cannot have overwritten. */
__device__ static inline uint64_t physbuf_gpu_reader_intact_(
	const struct physbuf_gpu_reader *reader)
{
	uint64_t write_limit = reader->published + reader->lead;

	if (physbuf_gpu_reader_untracked_(reader))
		return reader->published;
	if (write_limit < reader->claimed)
		write_limit = reader->claimed;
	return write_limit > reader->size ? write_limit - reader->size : 0;
}

/* Private. */
__device__ static inline uint64_t physbuf_round_up_(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

/*
 * Private: the position of the next block. The oldest intact block is the next to be overwritten,
 * so each torn span widens a margin that the reader skips, up to the newest block.
 */
__device__ static inline uint64_t physbuf_gpu_reader_next_(const struct physbuf_gpu_reader *reader)
{
	const uint64_t intact = physbuf_gpu_reader_intact_(reader), block = reader->block_size;
	uint64_t start = reader->acquired, resume, newest;

	if (intact > start)
		start = physbuf_round_up_(intact, block);
	if (reader->state != PHYSBUF_RING_RUNNING_ || !reader->margin ||
	    (start == reader->acquired && start != reader->torn_until))
		return start;

	resume = physbuf_round_up_(intact + reader->margin, block);
	newest = reader->published < block ? 0 : (reader->published - block) / block * block;
	if (resume > newest)
		resume = newest;
	return resume > start ? resume : start;
}

/* Private: report the position and the loss. What follows the last span of a stream is lost too. */
__device__ static inline void physbuf_gpu_reader_commit_(struct physbuf_gpu_reader *reader)
{
	if (reader->drained && reader->released == reader->acquired &&
	    reader->published > reader->released) {
		reader->lost += reader->published - reader->released;
		reader->released = reader->acquired = reader->published;
	}
	if (reader->slot)
		physbuf_store_((uint64_t *)(uintptr_t)reader->slot, reader->released);
	physbuf_store_(reader->descriptor + PHYSBUF_WORD_LOST_, reader->lost);
	physbuf_store_(reader->descriptor + PHYSBUF_WORD_RELEASED_, reader->released);
}

/* Private: act on physbuf_reader_close() and physbuf_reader_interrupt(). */
__device__ static inline int physbuf_gpu_reader_look_(struct physbuf_gpu_reader *reader)
{
	uint64_t interrupts, closed;

	physbuf_load_(reader->descriptor + PHYSBUF_WORD_INTERRUPTS_, &interrupts, &closed);
	if (closed)
		return -ECANCELED;
	reader->looked = physbuf_cycles_();
	if (interrupts == reader->interrupts)
		return 0;
	reader->interrupts = interrupts;
	physbuf_store_(reader->descriptor + PHYSBUF_WORD_REPORTED_, interrupts);
	return -EINTR;
}

/* Private: read the writer's progress, again and again until @position is published. */
__device__ static inline int physbuf_gpu_reader_refresh_(struct physbuf_gpu_reader *reader,
							 uint64_t position)
{
	const uint64_t *progress = physbuf_gpu_reader_progress_(reader);
	uint64_t state = reader->state, published, claimed, unused;

	if (physbuf_gpu_reader_must_look_(reader)) {
		int ret = physbuf_gpu_reader_look_(reader);

		if (ret)
			return ret;
		physbuf_load_(progress + 2, &state, &unused);
	}
	if ((uint32_t)state != PHYSBUF_RING_RUNNING_)
		position = 0;
	do
		physbuf_load_acquire_(progress, &published, &claimed);
	while (published < position && !physbuf_gpu_reader_must_look_(reader));
	return physbuf_gpu_reader_update_(reader, (uint32_t)state, published, claimed);
}

/* Private: take the next block, as far as the progress that was last read allows. */
__device__ static inline int physbuf_gpu_reader_take_(struct physbuf_gpu_reader *reader,
						      struct physbuf_span *span)
{
	uint64_t start, end, before_end;

	start = physbuf_gpu_reader_next_(reader);
	end = start + reader->block_size;
	if (end > reader->published && reader->state == PHYSBUF_RING_RUNNING_) {
		reader->margin = 0; /* the reader has caught up */
		return -EAGAIN;
	}
	if (end > reader->published)
		end = reader->published;
	if (end <= start) {
		reader->drained = true;
		physbuf_gpu_reader_commit_(reader);
		return reader->state == PHYSBUF_RING_FINISHED_ ? -ENODATA : -EOWNERDEAD;
	}

	if (start - reader->lap >= reader->size)
		reader->lap = start - start % reader->size;
	span->size = end - start;
	span->offset = start - reader->lap;
	span->position = start;
	span->skipped = start - reader->acquired;
	before_end = reader->size - span->offset;
	span->data = (void *)(uintptr_t)(span->size > before_end ? reader->wrap - before_end :
								   reader->data + span->offset);
	reader->acquired = end;
	return 0;
}

/** physbuf_gpu_reader_poll() - Like physbuf_gpu_reader_acquire(), but -EAGAIN if it would wait. */
__device__ static inline int physbuf_gpu_reader_poll(struct physbuf_gpu_reader *reader,
						     struct physbuf_span *span)
{
	int ret = physbuf_gpu_reader_refresh_(reader, 0);

	return ret ? ret : physbuf_gpu_reader_take_(reader, span);
}

/**
 * physbuf_gpu_reader_acquire() - Wait for the next intact block. Only the last block can be short.
 *
 * Other threads of the block may read @span->data after a __syncthreads(). Use ordinary loads, and
 * neither __ldg() nor a const __restrict__ pointer. A reader may hold several spans.
 *
 * Return: 0; -ENODATA at the end of a finished stream; -EOWNERDEAD if the writer died or closed
 * without finishing; -EINTR once after physbuf_reader_interrupt(); -ECANCELED during
 * physbuf_reader_close(), which waits for the kernel to exit; -EBADMSG for a damaged control block.
 */
__device__ static inline int physbuf_gpu_reader_acquire(struct physbuf_gpu_reader *reader,
							struct physbuf_span *span)
{
	int ret;

	/* With a margin, the first poll must come back to find out whether it has caught up. */
	do {
		ret = physbuf_gpu_reader_refresh_(
			reader, reader->margin ? 0 : reader->acquired + reader->block_size);
		if (!ret)
			ret = physbuf_gpu_reader_take_(reader, span);
	} while (ret == -EAGAIN);
	return ret;
}

/**
 * physbuf_gpu_reader_release() - Release the oldest held @span.
 *
 * If other threads have read it, call __syncthreads() first.
 *
 * Return: 0 if the data was intact; -ESTALE if it may have been overwritten, or -EBADMSG, in which
 * cases the span is released and counted as lost; -EINVAL if it is not the oldest span.
 */
__device__ static inline int physbuf_gpu_reader_release(struct physbuf_gpu_reader *reader,
							const struct physbuf_span *span)
{
	const uint64_t end = span->position + span->size;
	uint64_t published, claimed, state, unused;
	int ret;

	if (span->position - span->skipped != reader->released ||
	    span->position < reader->released || span->position >= reader->acquired ||
	    end > reader->acquired ||
	    (span->size != reader->block_size && end != reader->published))
		return -EINVAL;

	/* As with a seqlock, a span that is intact after it was read was intact during the read. */
	physbuf_fence_();
	physbuf_load_cached_(physbuf_gpu_reader_progress_(reader), &published, &claimed);
	physbuf_load_cached_(physbuf_gpu_reader_progress_(reader) + 2, &state, &unused);
	ret = physbuf_gpu_reader_update_(reader, (uint32_t)state, published, claimed);
	if (!ret && (span->position < physbuf_gpu_reader_intact_(reader) ||
		     physbuf_gpu_reader_untracked_(reader))) {
		/* One delay tears every span that is held, but widens the margin only once. */
		if (span->position >= reader->torn_until && reader->margin < reader->size)
			reader->margin = 2 * reader->margin + reader->block_size;
		reader->torn_until = reader->acquired;
		ret = -ESTALE;
	}

	reader->lost += span->skipped + (ret ? span->size : 0);
	reader->released = end;
	physbuf_gpu_reader_commit_(reader);
	return ret;
}

#endif /* PHYSBUF_RING_CUH */
