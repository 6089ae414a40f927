/* SPDX-License-Identifier: MIT */
/* Creating, opening and closing a ring buffer. */
#include <fcntl.h>
#include <sys/random.h>

#include "ring/ring.h"

struct options {
	char name[PB_NAME_MAX + 1];
	char group[PB_NAME_MAX + 1];
	enum physbuf_writer writer;
	uint64_t lead;
	int frames;
	size_t max_frame;
	bool samples;	/* readers may ask this process for the position of a watched card */
	bool no_claims; /* the ring only occupies its memory */
};

#define OPTION(member) #member, .field = offsetof(struct options, member)

static const struct pb_spec_option option_table[] = {
	{ OPTION(name), pb_option_name },
	{ OPTION(writer), pb_option_word, .words = "cpu card watched", .min = PHYSBUF_WRITER_CPU },
	{ OPTION(lead), pb_option_size64 },
	{ OPTION(frames), pb_option_number, .min = 1, .max = PB_FRAMES_MAX },
	{ OPTION(max_frame), pb_option_size },
	{ OPTION(group), pb_option_name },
	{ 0 },
};

void pb_ring_put(struct physbuf_ring *ring)
{
	if (--ring->references)
		return;

	PB_DEFER_CANCEL();
	PB_KEEP_ERROR();
	for (size_t i = 0; i < PB_MIRRORS; i++)
		physbuf_close(ring->mirrors[i]);
	if (!pb_inherited(ring)) {
		if (ring->writer)
			pb_ring_leave_buffer(ring);
		pb_ring_leave(&ring->map);
		pb_ring_unmap(&ring->map);
	}
	physbuf_close(ring->buf);
	physbuf_header_free(ring->header);
	if (ring->writer)
		free(ring->writer->updater);
	free(ring->writer);
	free(ring->watch);
	free(ring);
}

/* @buf may be NULL. */
static int new_ring(struct physbuf_ring **ring, struct physbuf *buf, uid_t owner, const char *name)
{
	int64_t clock_offset;
	int ret = pb_fork_init() ?: pb_time_namespace_offset(PB_LIVE, &clock_offset);

	if (ret)
		return ret;
	*ring = calloc(1, sizeof(**ring));
	if (!*ring)
		return pb_fail(-ENOMEM, "out of memory for a ring's handle");
	(*ring)->buf = buf ? physbuf_ref(buf) : NULL;
	(*ring)->fork_depth = pb_fork_depth();
	(*ring)->references = 1;
	(*ring)->clock_offset = (uint64_t)clock_offset;
	pb_ring_map_init(&(*ring)->map, owner, name);
	return 0;
}

static int return_ring(struct physbuf_ring **out, struct physbuf_ring *ring, int ret)
{
	if (ret)
		pb_ring_put(ring);
	else
		*out = ring;
	return ret;
}

/* It need only differ from those of earlier rings, which the time ensures if getrandom() fails. */
static uint64_t new_instance(void)
{
	uint64_t bits = 0;

	(void)!getrandom(&bits, sizeof(bits), GRND_NONBLOCK);
	return bits ^ pb_now_ns() << 16;
}

static int configure(struct physbuf_ring *ring, const struct options *options)
{
	int ret;

	ring->map.config = (struct pb_ring_config){
		.magic = PB_RING_MAGIC,
		.version = PB_RING_VERSION,
		.writer = options->writer,
		.size = ring->buf->mem.size,
		.lead = options->lead,
		.instance = new_instance(),
		.max_frame = options->max_frame,
		.flags = options->samples ? PB_RING_SAMPLES : 0,
		.frames = (uint32_t)options->frames,
		.pid = (uint32_t)getpid(),
	};
	ret = pb_ring_config_check(&ring->map.config);
	if (ret)
		return ret;
	if (options->writer == PHYSBUF_WRITER_CPU && ring->buf->mem.readonly && !options->no_claims)
		return pb_fail(-EACCES, "the CPU cannot write a ring in a readonly buffer; "
					"open it without that option");
	if (options->group[0] && !options->name[0])
		return pb_fail(-EINVAL, "group= shares a named ring; add name=");
	return pb_ring_identify_memory(ring);
}

static int add_writer(struct physbuf_ring *ring, const struct options *options)
{
	size_t size = sizeof(*ring->writer) + (size_t)options->frames * sizeof(uint64_t);

	ring->writer = malloc(size);
	if (!ring->writer)
		return pb_fail(-ENOMEM, "out of memory for a ring's claims; use fewer frames=");
	/* Unlike calloc(), this faults the pages in now, and not while the stream runs. */
	explicit_bzero(ring->writer, size);
	ring->writer->last_claim_size = 1;
	ring->writer->claim_mirror = options->no_claims ? NULL : pb_mirror_for_claims(ring);
	return 0;
}

static int create(struct physbuf_ring **out, struct physbuf *buf, const struct options *options,
		  const char *header)
{
	PB_DEFER_CANCEL();
	struct physbuf_ring *ring;
	int ret = pb_buffer_check(buf) ?: pb_check_output(out);

	ret = ret ?: new_ring(&ring, buf, geteuid(), options->name);
	if (ret)
		return ret;
	ret = configure(ring, options);
	ret = ret ?: pb_header_parse_now(&ring->header, header, false);
	ret = ret ?: add_writer(ring, options);
	ret = ret ?: pb_ring_establish(ring, options->group);
	if (!ret && options->name[0])
		pb_ring_await_waiters(&ring->map);
	return return_ring(out, ring, ret);
}

int physbuf_ring_create(struct physbuf_ring **ring, struct physbuf *buf, const char *name,
			enum physbuf_writer writer, size_t lead)
{
	struct options options = { .writer = writer, .lead = lead };
	int ret = name ? pb_option_name(options.name, name, NULL) : 0;

	return ret ?: create(ring, buf, &options, NULL);
}

int physbuf_ring_create_ex(struct physbuf_ring **ring, struct physbuf *buf, const char *options,
			   const char *header)
{
	struct options parsed = { 0 };
	struct pb_items items;
	int ret = pb_items_begin(&items, options) ?:
			  pb_options_parse(&parsed, &items, option_table, NULL, "a ring");

	if (ret) {
		pb_add_paste_hint(options);
		return ret;
	}
	parsed.samples = parsed.writer == PHYSBUF_WRITER_WATCHED_CARD && parsed.name[0];
	return create(ring, buf, &parsed, header);
}

int pb_ring_occupy(struct physbuf_ring **ring, struct physbuf *buf)
{
	return create(ring, buf, &(struct options){ .no_claims = true }, NULL);
}

int pb_ring_read_header(struct physbuf_ring *ring)
{
	const struct pb_ring_map *map = &ring->map;
	char *text = calloc(1, (size_t)map->config.header_size + 1);
	int ret;

	if (!text)
		return pb_fail(-ENOMEM, "out of memory for a ring's header");
	memcpy(text, map->description->text + map->config.path_size + 1, map->config.header_size);
	ret = physbuf_header_parse(&ring->header, text);
	free(text);
	return ret == -EINVAL ? pb_ring_damaged(physbuf_error()) : ret;
}

/* With a NULL @buf, it opens the memory too. */
static int open_ring(struct physbuf_ring **out, struct physbuf *buf, const char *name)
{
	PB_DEFER_CANCEL();
	struct physbuf_ring *ring;
	uid_t owner;
	int ret = pb_check_output(out) ?: pb_parse_owned_name(&owner, &name, name);

	ret = ret ?: new_ring(&ring, buf, owner, name);
	if (ret)
		return ret;
	ret = pb_ring_map_open(&ring->map, true) ?: pb_ring_read_header(ring);
	if (!ret)
		ret = buf ? pb_ring_check_memory(ring) :
			    pb_ring_open_memory(&ring->buf, &ring->map);
	return return_ring(out, ring, ret);
}

int physbuf_ring_open(struct physbuf_ring **ring, struct physbuf *buf, const char *name)
{
	return pb_buffer_check(buf) ?: open_ring(ring, buf, name);
}

int physbuf_ring_attach(struct physbuf_ring **ring, const char *name)
{
	return open_ring(ring, NULL, name);
}

struct physbuf *physbuf_ring_buffer(const struct physbuf_ring *ring)
{
	return ring ? ring->buf : NULL;
}

const char *physbuf_ring_header(const struct physbuf_ring *ring, const char *key)
{
	if (!ring)
		return NULL;
	return key ? physbuf_header_get(ring->header, key) : ring->header->text;
}

static void close_write_queue(struct physbuf_ring *ring)
{
	struct pb_write_queue *queue = ring->writer->write_queue;
	PB_DEFER_CANCEL();

	if (queue && !pb_inherited(ring))
		pb_writer_wait_writes(ring, UINT64_MAX, PB_NEVER);
	if (queue)
		queue->close(queue);
}

void physbuf_ring_close(struct physbuf_ring *ring)
{
	if (!ring)
		return;
	if (ring->writer) {
		close_write_queue(ring);
		pb_tracker_close(ring->writer->tracker);
		pb_notifier_close(ring->writer->notifier);
	}
	if (ring->writer && !pb_inherited(ring)) {
		pb_control_end(ring->map.control, PHYSBUF_RING_ABANDONED);
		if (ring->watch)
			pb_service_stop(&ring->watch->sampler);
		/* The memory comes first, so that a writer that finds the name free can start. */
		pb_ring_release_memory(ring);
		pb_lock_byte(ring->map.description_fd, F_UNLCK, PB_LOCK_WRITER);
	}
	pb_ring_put(ring);
}
