/* SPDX-License-Identifier: MIT */
/* Opening and closing a buffer. */
#include "buffer/buffer.h"

#include <stdio.h>
#include <sys/mman.h>

#include "thread/thread.h"

#define POLL_US 100

static int overlap(const struct pb_memory *mem, const struct pb_memory *other)
{
	return pb_fail(-EBUSY,
		       "%zu bytes at %p overlap the open %s buffer of %zu bytes at %p; use "
		       "that handle, or close it first",
		       mem->size, mem->data, other->source->name, other->size, other->data);
}

/* A device reset frees GPU buffers that are still open, and CUDA then reuses their addresses. */
static int add_to_registry(struct physbuf *buf)
{
	for (;;) {
		struct physbuf *other;
		int ret = pb_registry_add(buf, &other);

		if (ret != -EBUSY)
			return ret;
		ret = pb_gpu_check(&other->mem) ? 0 : overlap(&buf->mem, &other->mem);
		if (!ret)
			pb_registry_remove(other);
		pb_registry_release(other);
		if (ret)
			return ret;
	}
}

/* NOLINTBEGIN(misc-no-recursion): a host mapping has no host mapping of its own */
static int adopt_host_mapping(struct physbuf *buf)
{
	struct pb_memory host = pb_gpu_host_memory(&buf->mem);
	int ret = pb_buffer_adopt(&buf->host, &host, &(struct pb_spec){ .cuda = PB_CUDA_OFF });

	if (buf->host)
		pb_buffer_set_alias(buf->host, buf, 0);
	return ret;
}

int pb_buffer_adopt(struct physbuf **out, struct pb_memory *mem, const struct pb_spec *spec)
{
	struct physbuf *buf = malloc(sizeof(*buf));
	int ret;

	if (!buf) {
		pb_memory_close(mem, false);
		return pb_fail(-ENOMEM, "out of memory for a buffer's handle");
	}
	*buf = (struct physbuf){
		.mem = *mem,
		.cuda.lock = PTHREAD_MUTEX_INITIALIZER,
		.references = 1,
		.dma_bits = spec->dma_bits,
		.fork_depth = pb_fork_depth(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};

	memcpy(buf->name, spec->name, sizeof(buf->name));
	ret = pb_buffer_find_origin(buf, spec->kind == PB_KIND_WRAP) ?: add_to_registry(buf);
	if (!ret)
		ret = pb_register_at_open(buf, spec);
	if (!ret && buf->mem.host)
		ret = adopt_host_mapping(buf);
	if (!ret && buf->mem.source->publish)
		ret = buf->mem.source->publish(&buf->mem);
	if (ret) {
		physbuf_close(buf);
		return ret;
	}
	/* On a PFN mapping it could not be undone, as physbuf_set_inherit() does. */
	if (spec->dontfork && !buf->mem.io)
		pb_map_dontfork(&buf->mem);
	pb_map_set_owned(&buf->mem);
	*out = buf;
	return 0;
}
/* NOLINTEND(misc-no-recursion) */

int pb_buffer_open(struct physbuf **buf, const struct pb_spec *spec)
{
	PB_DEFER_CANCEL();
	struct pb_memory mem;
	int ret = pb_check_output(buf) ?: pb_fork_init() ?: pb_memory_open(&mem, spec);

	return ret ? ret : pb_buffer_adopt(buf, &mem, spec);
}

int physbuf_open(struct physbuf **buf, const char *spec)
{
	struct pb_spec parsed;
	int ret = pb_spec_parse(&parsed, spec);

	return ret ? ret : pb_buffer_open(buf, &parsed);
}

int physbuf_openf(struct physbuf **buf, const char *format, ...)
{
	/* One byte too many, so that the parser sees that a spec is too long. */
	char spec[PB_SPEC_MAX + 2] = "";
	va_list args;
	int length = 0;

	va_start(args, format);
	if (format)
		length = vsnprintf(spec, sizeof(spec), format, args);
	va_end(args);
	if (length < 0)
		return pb_fail(-EINVAL, "cannot format the spec: %m");
	return physbuf_open(buf, spec);
}

int physbuf_open_fd(struct physbuf **buf, int fd, const char *options)
{
	struct pb_spec spec;
	int ret = pb_spec_parse_options(&spec, PB_KIND_FD, options);

	if (ret)
		return ret;
	spec.fd = fd;
	return pb_buffer_open(buf, &spec);
}

/* Check before the source looks at the range, which might be another buffer's guard page. */
static int check_not_in_buffer(void *data, size_t size)
{
	uintptr_t gap_start, gap_end;
	struct physbuf *other = pb_registry_hold((uintptr_t)data, size, &gap_start, &gap_end);
	int ret = 0;

	if (other && !pb_gpu_check(&other->mem))
		ret = overlap(&(struct pb_memory){ .data = data, .size = size }, &other->mem);
	pb_registry_release(other);
	return ret;
}

int physbuf_wrap(struct physbuf **buf, void *data, size_t size, const char *options)
{
	struct pb_spec spec;
	int ret = pb_spec_parse_options(&spec, PB_KIND_WRAP, options);

	if (ret)
		return ret;
	if (!data || !size || size > PB_SIZE_MAX ||
	    (uintptr_t)data > UINTPTR_MAX - pb_page_size() - size)
		return pb_fail(-EINVAL,
			       "cannot wrap %zu bytes at %p; pass a mapping that "
			       "succeeded, and its size",
			       size, data);

	spec.data = data;
	spec.size = size;
	ret = check_not_in_buffer(data, size);
	return ret ? ret : pb_buffer_open(buf, &spec);
}

struct physbuf *physbuf_ref(struct physbuf *buf)
{
	if (buf)
		buf->references++;
	return buf;
}

/* The kernel copies a pinned private page for a child at once, so that the page never moves. */
static bool is_copied_at_fork(const struct physbuf *buf)
{
	return buf->mem.allocated && buf->mem.fd < 0 && !strcmp(physbuf_source(buf), "anon") &&
	       (buf->mem.pin || buf->cuda.state == PHYSBUF_CUDA_REGISTERED);
}

int physbuf_set_inherit(struct physbuf *buf, bool inherit, size_t *copy_size)
{
	int ret = pb_buffer_check(buf);

	if (ret)
		return ret;
	if (!buf->mem.guard ||
	    madvise(buf->mem.map, buf->mem.map_size, inherit ? MADV_DOFORK : MADV_DONTFORK))
		return pb_fail(-EOPNOTSUPP,
			       "cannot choose whether a child gets this %s memory; open it in the "
			       "child",
			       physbuf_source(buf));
	buf->inherit = inherit;
	if (copy_size)
		*copy_size = inherit && is_copied_at_fork(buf) ? buf->mem.map_size : 0;
	return 0;
}

static void wait_for_users(const struct physbuf *buf)
{
	while (buf->users)
		usleep(POLL_US);
}

/* NOLINTNEXTLINE(misc-no-recursion): @buf->host has no host mapping of its own */
void physbuf_close(struct physbuf *buf)
{
	PB_DEFER_CANCEL();
	bool inherited;

	if (!buf || --buf->references)
		return;
	PB_KEEP_ERROR();
	inherited = pb_inherited(buf);
	pb_map_dontfork(&buf->mem);

	/* Copies, the GPU and the IOMMU must all be done with the pages before they are freed. */
	if (!inherited)
		wait_for_users(buf); /* one that is running may look @buf up again */
	physbuf_close(buf->host);
	physbuf_close(buf->mirror);
	pb_registry_remove(buf);
	if (!inherited) {
		wait_for_users(buf);
		pb_wait_for_background(buf);
		pb_unregister(buf);
	}
	pb_vfio_unmap_all(buf, inherited);
	pb_memory_close(&buf->mem, inherited);

	free(buf);
}
