/* SPDX-License-Identifier: MIT */
#include "buffer/buffer.h"
#include "thread/thread.h"

#include <stdio.h>

#include "source/cache/cache.h"

static void add_error(struct physbuf *buf, const char *text)
{
	char *error = buf->cuda.error;
	size_t used = strlen(error);

	snprintf(error + used, sizeof(buf->cuda.error) - used, "%s%s", used ? "; " : "", text);
}

/* A wrapped buffer is registered to the byte: the rest of its pages is the caller's. */
static void *registered_start(const struct pb_memory *mem)
{
	return mem->guard ? mem->map : mem->data;
}

static int try_register(struct physbuf *buf, unsigned int flags)
{
	const struct pb_memory *mem = &buf->mem;
	size_t size = mem->guard ? mem->map_size : mem->size;
	char *start = registered_start(mem);
	uintptr_t device_address;
	int ret;

	/* Not every GPU takes read-only pages, and a wrapped mapping may be writable after all. */
	ret = pb_cuda_register(start, size, flags, &device_address);
	if (ret && ret != -EEXIST && mem->readonly)
		ret = pb_cuda_register(start, size, flags | PB_REGISTER_READONLY, &device_address);

	if (!ret)
		buf->cuda.device_address = device_address + (uintptr_t)((char *)mem->data - start);
	else if (ret != -EEXIST)
		add_error(buf, physbuf_error());
	pb_retry_record(&buf->cuda.retry, ret == -EEXIST ? 0 : ret);
	return ret;
}

static bool is_pinned(const void *pointer)
{
	struct pb_cuda_pointer where;

	return !pb_cuda_locate(pointer, &where) && where.type == PB_MEMORY_PINNED;
}

static void add_io_mapping_error(struct physbuf *buf)
{
	char version[32], text[128];

	if (pb_read_line(version, sizeof(version), PB_LIVE, "/sys/module/nvidia/version"))
		snprintf(version, sizeof(version), "of unknown version");
	snprintf(text, sizeof(text),
		 "this is a PFN mapping (VM_PFNMAP), which the kernel will not pin for "
		 "the NVIDIA driver (%s)",
		 version);
	add_error(buf, text);
}

/* The driver looks up page table entries, and does not fault in those that are filled on demand. */
static void touch_pages(const struct pb_memory *mem)
{
	for (size_t offset = 0; offset < mem->map_size; offset += pb_page_size())
		(void)((const volatile char *)mem->map)[offset];
}

static const char *pageable_remedy(const struct physbuf *buf)
{
	struct pb_cuda_device device;

	if (buf->cuda.retry.pending)
		return "physbuf_prepare() tries again";
	if (!pb_cuda_describe(buf->cuda.gpu, &device) && !device.can_register)
		return "this GPU cannot register any memory, so wrap memory from cudaHostAlloc()";
	if (buf->mem.readonly)
		return "not every GPU registers read-only pages, so open the memory for writing";
	return buf->mem.allocated ? "the kernel's log may say why" :
				    "anon and huge buffers can be registered";
}

static const char *io_remedy(int error)
{
	if (error == -EPERM)
		return "that needs CAP_SYS_ADMIN, or the nvidia module's "
		       "NVreg_RegistryDwords=\"PeerMappingOverride=1\"";
	if (error == -EOPNOTSUPP)
		return "the driver does not support these pages as I/O memory, a mode that is meant "
		       "for a device's BAR, and no privilege changes that. Use device DAX or huge "
		       "pages, which register as pageable memory, or leave cuda= out and let "
		       "copies be staged";
	return "physbuf doctor says whether this driver and kernel can";
}

static enum physbuf_cuda choose_mode(struct physbuf *buf)
{
	const struct pb_memory *mem = &buf->mem;
	int ret;

	buf->cuda.error[0] = '\0';
	buf->cuda.retry.pending = false;
	ret = is_pinned(mem->data) ? -EEXIST : try_register(buf, 0);
	if (!ret)
		return PHYSBUF_CUDA_REGISTERED;
	if (ret == -EEXIST)
		return PHYSBUF_CUDA_BORROWED;
	if (!mem->io) {
		add_error(buf, pageable_remedy(buf));
		return PHYSBUF_CUDA_STAGED;
	}

	add_io_mapping_error(buf);
	if (pb_may_be_cached(mem) && (buf->cuda.option != PB_CUDA_IO || !PB_CAN_FLUSH)) {
		add_error(buf, "registering it as I/O memory is not promised to be coherent "
			       "with the CPU's cache, so it is tried only with cuda=io");
		return PHYSBUF_CUDA_STAGED;
	}

	if (mem->ram)
		touch_pages(mem);
	ret = try_register(buf, PB_REGISTER_IO);
	if (!ret)
		return PHYSBUF_CUDA_REGISTERED_IO;
	add_error(buf, io_remedy(ret));
	return PHYSBUF_CUDA_STAGED;
}

static bool is_current(const struct pb_registration *cuda, enum physbuf_cuda state,
		       const struct pb_cuda_scope *scope)
{
	if (state == PHYSBUF_CUDA_UNTRIED)
		return false;
	if (state == PHYSBUF_CUDA_DEVICE || cuda->option == PB_CUDA_OFF)
		return true;
	return cuda->epoch == (cuda->gpu == scope->gpu ? scope->epoch : pb_cuda_epoch(cuda->gpu));
}

static int register_slowly(struct physbuf *buf, const struct pb_cuda_scope *scope, bool again)
{
	struct pb_registration *cuda = &buf->cuda;
	struct pb_cuda_scope primary;
	enum physbuf_cuda state;
	int ret = 0;

	pthread_mutex_lock(&cuda->lock);
	again &= cuda->state == PHYSBUF_CUDA_STAGED && cuda->option != PB_CUDA_OFF;
	if (again || !is_current(cuda, cuda->state, scope)) {
		ret = pb_cuda_enter(&primary, scope->gpu);
		if (!ret) {
			if (!again) /* during a retry, other threads go on staging */
				cuda->state = PHYSBUF_CUDA_UNTRIED;
			cuda->gpu = primary.gpu;
			cuda->epoch = primary.epoch;
			cuda->state = choose_mode(buf);
			pb_cuda_leave(&primary);
		}
	}
	state = cuda->state;
	pthread_mutex_unlock(&cuda->lock);
	return ret ? ret : (int)state;
}

int pb_register(struct physbuf *buf, const struct pb_cuda_scope *scope)
{
	struct pb_registration *cuda = &buf->cuda;
	enum physbuf_cuda state = cuda->state;
	bool again = pb_retry_is_due(&cuda->retry);

	/* The state is read again because another thread may have registered it in between. */
	if (likely(!again && is_current(cuda, state, scope)) && cuda->state == state)
		return (int)state;
	return register_slowly(buf, scope, again);
}

int pb_register_ahead(struct physbuf *buf, const struct pb_cuda_scope *scope)
{
	int ret = register_slowly(buf, scope, true);

	pb_retry_stop(&buf->cuda.retry);
	return ret;
}

int pb_register_or_fail(struct physbuf *buf, const struct pb_cuda_scope *scope)
{
	int ret = pb_register(buf, scope);

	if (ret != PHYSBUF_CUDA_STAGED)
		return MIN(ret, 0);

	pthread_mutex_lock(&buf->cuda.lock);
	ret = pb_fail(-EOPNOTSUPP, "the GPU cannot reach this %s buffer directly: %s",
		      buf->mem.source->name, buf->cuda.error);
	pthread_mutex_unlock(&buf->cuda.lock);
	return ret;
}

int pb_register_at_open(struct physbuf *buf, const struct pb_spec *spec)
{
	bool required = spec->cuda != PB_CUDA_AUTO;
	struct pb_cuda_scope scope;
	int gpu, ret;

	buf->cuda.option = spec->cuda;
	if (buf->mem.gpu >= 0) {
		buf->cuda.state = PHYSBUF_CUDA_DEVICE;
		return 0;
	}
	if (spec->cuda == PB_CUDA_OFF) {
		add_error(buf, "it was opened with cuda=off; leave that option out");
		buf->cuda.state = PHYSBUF_CUDA_STAGED;
		return 0;
	}

	gpu = pb_cuda_active_gpu();
	if (gpu < 0 && !required)
		return 0;

	/* With cuda=auto, host memory must open even if the GPU has failed. */
	ret = pb_cuda_enter(&scope, spec->gpu >= 0 ? spec->gpu : MAX(gpu, 0));
	if (ret)
		return required || spec->gpu >= 0 ? ret : 0;
	ret = pb_register_or_fail(buf, &scope);
	pb_cuda_leave(&scope);
	return required ? ret : 0;
}

int pb_registration_pins(const struct physbuf *buf)
{
	enum physbuf_cuda state = buf->cuda.state;
	struct pb_cuda_device device;

	if ((state != PHYSBUF_CUDA_REGISTERED && state != PHYSBUF_CUDA_BORROWED) ||
	    pb_cuda_describe(buf->cuda.gpu, &device))
		return -1;
	return !device.host_page_tables;
}

/* Each step fails at once after a GPU fault, and is left out after a reset, which undid it all. */
void pb_unregister(struct physbuf *buf)
{
	const struct pb_registration *cuda = &buf->cuda;
	enum physbuf_cuda state = cuda->state;
	struct pb_cuda_scope scope;

	for (int gpu = 0; gpu < PB_GPUS_MAX; gpu++)
		if (buf->gpus >> gpu & 1 && pb_cuda_epoch(gpu))
			pb_gpu_wait(gpu, false);

	if ((state == PHYSBUF_CUDA_REGISTERED || state == PHYSBUF_CUDA_REGISTERED_IO) &&
	    cuda->epoch == pb_cuda_epoch(cuda->gpu) && !pb_cuda_enter(&scope, cuda->gpu)) {
		pb_cuda_unregister(registered_start(&buf->mem));
		pb_cuda_leave(&scope);
	}
}

/* Unlike a wait for the whole GPU, this ends beside a resident kernel. */
void pb_wait_for_background(const struct physbuf *buf)
{
	for (uint64_t since = pb_now_ns(); buf->background; pb_back_off(since))
		for (int gpu = 0; gpu < PB_GPUS_MAX; gpu++)
			if (buf->background_gpus >> gpu & 1)
				pb_cuda_check_alive(gpu, since);
}
