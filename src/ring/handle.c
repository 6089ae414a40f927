/* SPDX-License-Identifier: MIT */
/* Creating, opening and closing a ring buffer. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "ring/ring.h"

struct options {
	char name[PB_NAME_MAX + 1];
	char group[PB_NAME_MAX + 1];
	enum physbuf_writer writer;
	uint64_t lead;
	int frames;
	size_t max_frame;
	bool samples; /* readers may ask this process for the position of a watched card */
};

static int parse_lead(void *field, const char *value, const struct pb_spec_option *option)
{
	(void)option;
	return pb_parse_size("the lead", value, field);
}

#define OPTION(member) #member, .field = offsetof(struct options, member)

static const struct pb_spec_option option_table[] = {
	{ OPTION(name), pb_option_name },
	{ OPTION(writer), pb_option_word, .words = "cpu card watched", .min = PHYSBUF_WRITER_CPU },
	{ OPTION(lead), parse_lead },
	{ OPTION(frames), pb_option_number, .min = 1, .max = PB_FRAMES_MAX },
	{ OPTION(max_frame), pb_option_size },
	{ OPTION(group), pb_option_name },
	{ 0 },
};

static void destroy(struct physbuf_ring *ring)
{
	PB_DEFER_CANCEL();
	PB_KEEP_ERROR();

	pb_mirrors_close(ring);
	pb_ring_leave_buffer(ring);
	pb_control_file_close(ring);
	physbuf_close(ring->buf);
	free(ring->frames.claim_starts);
	free(ring);
}

static int new_ring(struct physbuf_ring **ring, struct physbuf_ring *const *out)
{
	int ret = pb_fork_init();

	if (ret)
		return ret;
	if (!out)
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the ring's address");
	*ring = malloc(sizeof(**ring));
	if (!*ring)
		return pb_fail(-ENOMEM, "out of memory for a ring's handle");
	pb_control_file_init(*ring);
	(*ring)->references = 1;
	(*ring)->last_claim_size = 1;
	return 0;
}

static int return_ring(struct physbuf_ring **out, struct physbuf_ring *ring, int ret)
{
	if (ret)
		destroy(ring);
	else
		*out = ring;
	return ret;
}

/* It need only differ from those of earlier rings, which the time ensures if getrandom() fails. */
static uint64_t new_instance(void)
{
	uint64_t bits = 0;

	(void)!getrandom(&bits, sizeof(bits), GRND_NONBLOCK);
	return (bits ^ pb_now_ns()) ?: 1;
}

static int check_options(const struct options *options, const struct pb_ring_config *config,
			 const struct pb_memory *mem)
{
	int ret = pb_ring_config_check(config);

	if (ret)
		return ret;
	if (options->writer == PHYSBUF_WRITER_CPU && mem->readonly)
		return pb_fail(-EACCES, "the CPU cannot write a ring in a readonly buffer; "
					"open it without that option");
	if (options->group[0] && !options->name[0])
		return pb_fail(-EINVAL, "group= shares a named ring; add name=");
	if (options->max_frame && !options->frames)
		return pb_fail(-EINVAL, "max_frame= needs a ring with frames; add frames=");
	if (options->max_frame > config->size - config->lead)
		return pb_fail(-EINVAL,
			       "a frame of %zu bytes does not fit a ring of %" PRIu64
			       " bytes with a lead of %" PRIu64
			       "; use a smaller max_frame=, or a larger buffer",
			       options->max_frame, config->size, config->lead);
	return 0;
}

static int describe(struct physbuf_ring *ring, const struct options *options, const char *header)
{
	struct pb_description_fixed *fixed = &ring->description.fixed;
	int ret;

	ring->config = (struct pb_ring_config){
		.magic = PB_CONTROL_MAGIC,
		.version = options->frames ? PB_CONTROL_VERSION_FRAMES : PB_CONTROL_VERSION,
		.writer = options->writer,
		.size = ring->buf->mem.size,
		.lead = options->lead,
		.instance = new_instance(),
	};
	*fixed = (struct pb_description_fixed){
		.flags = options->samples ? PB_DESCRIBES_SAMPLES : 0,
		.max_frame = options->max_frame,
		.frames = (uint32_t)options->frames,
		.pid = (uint32_t)getpid(),
	};
	memcpy(ring->name, options->name, sizeof(ring->name));

	ret = check_options(options, &ring->config, &ring->buf->mem);
	ret = ret ?: pb_header_parse(&ring->description.header, header);
	ret = ret ?: pb_ring_identify_memory(ring);
	if (ret)
		return ret;
	fixed->config = ring->config;
	pb_description_complete(&ring->description);
	return 0;
}

static int prepare_claims(struct physbuf_ring *ring)
{
	size_t size = ring->description.fixed.frames * sizeof(*ring->frames.claim_starts);

	pb_mirror_prepare_claims(ring);
	if (!size)
		return 0;
	ring->frames.claim_starts = malloc(size);
	if (!ring->frames.claim_starts)
		return pb_fail(-ENOMEM, "out of memory for a ring's claims; use fewer frames=");
	/* Fault the pages in now, and not while the stream runs. */
	explicit_bzero(ring->frames.claim_starts, size);
	return 0;
}

static int create(struct physbuf_ring **out, struct physbuf *buf, const struct options *options,
		  const char *header)
{
	PB_DEFER_CANCEL();
	struct physbuf_ring *ring;
	int ret = pb_buffer_check(buf) ?: new_ring(&ring, out);

	if (ret)
		return ret;
	ring->buf = pb_buffer_get(buf);
	ring->is_writer = true;
	ret = describe(ring, options, header);
	ret = ret ?: prepare_claims(ring);
	ret = ret ?: pb_control_file_create(ring, options->group);
	ret = ret ?: pb_ring_replace_older(ring);
	/* A dirty cache line could otherwise be written back later, over the card's data. */
	ret = ret ?: pb_ring_sync(ring, 0, pb_ring_size(ring), PB_FOR_DEVICE);
	return return_ring(out, ring, ret);
}

int physbuf_ring_create(struct physbuf_ring **ring, struct physbuf *buf, const char *name,
			enum physbuf_writer writer, size_t lead)
{
	struct options options = { .writer = writer, .lead = lead };
	int ret = name ? pb_option_name(options.name, name, NULL) : 0;

	return ret ? ret : create(ring, buf, &options, NULL);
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

int physbuf_ring_open(struct physbuf_ring **ring, struct physbuf *buf, const char *name)
{
	PB_DEFER_CANCEL();
	struct physbuf_ring *handle;
	int ret = pb_buffer_check(buf) ?: new_ring(&handle, ring);

	if (ret)
		return ret;
	handle->buf = pb_buffer_get(buf);
	return return_ring(ring, handle,
			   pb_control_file_open(handle, name) ?: pb_ring_check_memory(handle));
}

int physbuf_ring_attach(struct physbuf_ring **ring, const char *name)
{
	PB_DEFER_CANCEL();
	struct physbuf_ring *handle;
	int ret = new_ring(&handle, ring);

	if (ret)
		return ret;
	return return_ring(ring, handle,
			   pb_control_file_open(handle, name) ?: pb_ring_open_memory(handle));
}

void pb_ring_put(struct physbuf_ring *ring)
{
	if (!--ring->references)
		destroy(ring);
}

void physbuf_ring_close(struct physbuf_ring *ring)
{
	if (!ring)
		return;
	pb_notifier_close(ring->notifier);
	if (ring->is_writer && !pb_ring_inherited(ring)) {
		pb_control_end(ring->control, PB_RING_ABANDONED);
		pb_sampler_stop(ring);
		pb_ring_unlock_writer(ring);
	}
	pb_ring_put(ring);
}
