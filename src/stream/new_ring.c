/* SPDX-License-Identifier: MIT */
/* The ring that the command writes: its memory, its creation, and the wait for its readers. */
#include <stdio.h>
#include <sys/statvfs.h>

#include "stream/pump.h"

#define RING_SIZE (64 * MIB)
#define FRAME_RECORDS 65536
#define LOSSY_POLL_MS 10 /* a lossy reader wakes nobody when it opens */

/* With the pid, no two commands share a name, and "physbuf rm" finds what a killed one left. */
struct pb_buffer_name pb_writer_buffer_name(const char *ring, int pid)
{
	int kept = (int)(pb_basename(ring) - ring) + PB_NAME_MAX - (int)strlen(".replay.4194304");
	struct pb_buffer_name result;

	snprintf(result.text, sizeof(result.text), "%.*s.replay.%d", kept, ring, pid);
	return result;
}

/* A container's /dev/shm often has just 64 MiB. */
static uint64_t default_size(uint64_t largest)
{
	uint64_t size = RING_SIZE;
	struct statvfs shm;

	if (!statvfs("/dev/shm", &shm) && shm.f_blocks)
		while (size > MIB && size > shm.f_bavail * shm.f_frsize / 2)
			size /= 2;
	while (size / 2 < largest)
		size *= 2;
	return size;
}

/* Readers of a killed writer keep its buffer mapped, and are not disturbed by the removal. */
static int clear_name(const char *name)
{
	struct physbuf_ring_info info;

	if (physbuf_ring_stat(name, &info))
		return 0;
	if (info.state == PHYSBUF_RING_RUNNING)
		return pb_fail(-EBUSY,
			       "ring \"%s\" has a writer (pid %d); stop it, or use another name",
			       name, info.writer_pid);
	physbuf_unlink(PB_WRITER_BUFFER(name, info.writer_pid));
	return 0;
}

int pb_stream_ring_open_memory(struct pb_stream_ring *ring, uint64_t largest)
{
	const struct pb_buffer_name own = pb_writer_buffer_name(ring->name, getpid());
	int ret = clear_name(ring->name);

	if (ret || (ring->memory && !ring->is_new_memory))
		return ret ?: physbuf_open(&ring->buf, ring->memory);

	/* Readers can attach only to memory that has a path, so new memory gets a name. */
	physbuf_unlink(own.text);
	ret = physbuf_openf(&ring->buf, "%s%s,name=%s%s", ring->memory ? "" : "anon:",
			    ring->memory ?: PB_SIZE_SPEC(default_size(largest)), own.text,
			    ring->has_own_group ? "" : ring->group);
	ring->owns_name = !ret;
	return ret;
}

int pb_stream_ring_create(struct pb_stream_ring *ring, const char *header, bool has_frames,
			  uint64_t max_frame)
{
	char kind[64] = "", options[256];

	if (max_frame > physbuf_size(ring->buf))
		return pb_fail(
			-EMSGSIZE,
			"a frame, block or sample of %ju bytes does not fit in a ring of %zu; give "
			"--memory a larger size",
			(uintmax_t)max_frame, physbuf_size(ring->buf));
	if (has_frames)
		snprintf(kind, sizeof(kind), ",frames=%d,max_frame=%ju", FRAME_RECORDS,
			 (uintmax_t)max_frame);
	else if (ring->lead)
		snprintf(kind, sizeof(kind), ",writer=card,lead=%zu", ring->lead);
	snprintf(options, sizeof(options), "name=%s%s%s", ring->name, ring->group, kind);
	return physbuf_ring_create_ex(&ring->ring, ring->buf, options, header);
}

static int poll_readers(struct pb_stream_ring *ring)
{
	struct physbuf_ring_info info;
	int ret;

	if (ring->readers != PB_ANY_READER)
		return physbuf_ring_wait_readers(ring->ring, (unsigned int)ring->readers,
						 PB_POLL_MS);
	ret = physbuf_ring_wait_readers(ring->ring, 1, LOSSY_POLL_MS);
	if (ret != -ETIMEDOUT)
		return ret;
	return physbuf_ring_status(ring->ring, &info) ?: info.reader_count ? 0 : ret;
}

int pb_stream_ring_wait(struct pb_stream_ring *ring, struct pb_input *input,
			void (*progress)(const char *format, ...) PB_PRINTF(1, 2))
{
	int ret;

	while ((ret = poll_readers(ring)) == -ETIMEDOUT && !pb_stop.signal) {
		ret = pb_input_tick(input);
		if (ret)
			return ret;
		if (ring->readers == PB_ANY_READER)
			progress("waiting for a reader of %s; --readers 0 does not wait",
				 ring->name);
		else
			progress("waiting until %s has %ju readers", ring->name,
				 (uintmax_t)ring->readers);
	}
	return ret == -ETIMEDOUT ? -EINTR : ret;
}

void pb_stream_ring_close(struct pb_stream_ring *ring)
{
	if (ring->owns_name)
		physbuf_unlink(PB_WRITER_BUFFER(ring->name, getpid()));
	physbuf_ring_close(ring->ring);
	physbuf_close(ring->buf);
}
