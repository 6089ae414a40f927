/* SPDX-License-Identifier: MIT */
/* Finding the driver: noticing that the application has loaded it, or loading it on demand. */
#include "cuda/driver.h"

#include <dlfcn.h>

#include "base/dlopen_note.h"
#include "thread/thread.h"

#define DRIVER "libcuda.so.1"
PB_DLOPEN_NOTE(DRIVER, "cuda", "suggested", "GPU memory, and copies to and from it");

#define QUOTE(name) #name
#define SYMBOL(name) { QUOTE(name), offsetof(struct pb_driver, name) },

struct pb_driver pb_cu;

static atomic_bool present; /* in the process, though it may be too old to use */
static atomic_bool loaded;
static atomic_bool started; /* by us or the application; exact only across a fork */
static bool inherited;	    /* it was started before this process was forked */

static atomic_ullong objects_seen; /* the loader's count of loads, at the last look */
static const struct link_map *_Atomic last_at_startup; /* set once none of those is the driver */

static int look_up_calls(struct pb_driver *calls, int flags)
{
	static const struct {
		const char *name;
		size_t offset;
	} symbols[] = { PB_DRIVER_CALLS(SYMBOL) };
	void *driver = dlopen(DRIVER, RTLD_LAZY | flags);

	if (!driver)
		return pb_fail(-ENODEV,
			       "there is no GPU to use, as the NVIDIA driver's library "
			       "did not load (%s); install the driver, or in a container pass the "
			       "GPU in",
			       dlerror());

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		void *call = dlsym(driver, symbols[i].name);

		if (!call) {
			dlclose(driver);
			return pb_fail(-ENODEV,
				       "the NVIDIA driver lacks %s; install version 525 "
				       "or later",
				       symbols[i].name);
		}
		memcpy((char *)calls + symbols[i].offset, &call, sizeof(call));
	}
	calls->cuCtxRecordEvent = dlsym(driver, "cuCtxRecordEvent");
	return 0;
}

enum {
	UNCHANGED = 1,
	FOUND
};

static int look_at_object(struct dl_phdr_info *object, size_t size, void *count)
{
	(void)size;
	*(unsigned long long *)count = object->dlpi_adds;
	if (object->dlpi_adds == objects_seen)
		return UNCHANGED;
	return strstr(object->dlpi_name, "libcuda.so") ? FOUND : 0;
}

static void before_fork(void)
{
	CUcontext context;

	if (!started && pb_cuda_usable() &&
	    pb_cu.cuCtxGetCurrent(&context) != CUDA_ERROR_NOT_INITIALIZED)
		started = true;
}

static void in_child(void)
{
	inherited = started;
}

static const struct pb_fork_state fork_state = { PB_ORDER_DRIVER, before_fork, in_child };

/* No lock is held around dlopen(): a constructor that copies would take the two in reverse. */
static int load(int flags)
{
	PB_DEFER_CANCEL();
	struct pb_driver calls;
	int ret = loaded ? 0 : look_up_calls(&calls, flags);

	if (ret || loaded)
		return ret;
	pb_fork_lock(&fork_state);
	if (!loaded)
		pb_cu = calls;
	loaded = true;
	present = true;
	pb_fork_unlock(&fork_state);
	return 0;
}

static bool look_for_driver(void)
{
	unsigned long long count = 0;
	bool blocked;
	int found;

	/*
	 * A fork during a look would leave the loader's lock held in the child. A copy must not
	 * wait for a fork, so it goes by the look that before_fork() took. Only the very first look
	 * has none to go by, and takes the risk.
	 */
	if (!objects_seen)
		pb_fork_register(&fork_state);
	blocked = pb_fork_try_block_leaf();
	if (!blocked && objects_seen)
		return present;
	found = dl_iterate_phdr(look_at_object, &count);
	if (!found)
		objects_seen = count;
	if (blocked)
		pb_fork_unblock_leaf();

	if (found == FOUND) {
		load(RTLD_NOLOAD);
		present = true;
	} else if (!found && !last_at_startup) {
		last_at_startup = pb_last_startup_object();
	}
	return present;
}

bool pb_cuda_present(void)
{
	const struct link_map *last = last_at_startup;

	if (present)
		return true;

	/* Every copy of plain memory asks, and a look takes 30 ns and two locks. */
	if (last && !pb_loaded_after(last))
		return false;
	return look_for_driver();
}

bool pb_cuda_usable(void)
{
	return pb_cuda_present() && loaded && !inherited;
}

int pb_cuda_check_built(void)
{
	return 0;
}

int pb_cuda_load_driver(void)
{
	int ret = pb_fork_init();

	if (inherited)
		return pb_fail(-EPERM, "CUDA was started before this process was forked, and does "
				       "not work in a child; fork first, or exec a new program");
	if (!ret)
		ret = load(0);
	if (!ret)
		started = true;
	return ret;
}
