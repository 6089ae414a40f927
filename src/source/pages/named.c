/* SPDX-License-Identifier: MIT */
/* Named buffers. A name is one file: in /dev/shm, or in the hugetlbfs mount for its page size. */
#include <dlfcn.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#if PB_HAVE_HUGETLBFS
#include <hugetlbfs.h>
#endif

#include "base/error.h"
#include "base/size.h"
#include "source/pages/pages.h"
#include "source/shm.h"
#include "system/read.h"

#define KIND "buffer"
#define LOCK(name) (&(struct pb_shm_name){ PB_SHM_DIRECTORY, KIND "-lock", (name) })

/* A new buffer's state until it has its name. Other openers wait for @lock meanwhile. */
struct draft {
	int lock;
	char name[PB_NAME_MAX + 1];
};

#if PB_HAVE_HUGETLBFS

#define LIBRARY "libhugetlbfs.so.0"

typedef typeof(hugetlbfs_find_path_for_size) mount_finder;

/* Not linked: as it loads it reads the environment, may print, and takes over shmget(). */
static mount_finder *load_library(void)
{
	static mount_finder *_Atomic found;
	char line[2];
	void *library;

	/* It does print if it cannot read this, as after the main thread has exited. */
	if (found || pb_read_line(line, sizeof(line), PB_LIVE, "/proc/mounts"))
		return found;
	library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	if (library)
		found = dlsym(library, "hugetlbfs_find_path_for_size");
	return found;
}

int pb_huge_directory(const char **directory, size_t page)
{
	mount_finder *find_mount = load_library();
	struct statfs status;

	if (!find_mount)
		return pb_fail(
			-EOPNOTSUPP,
			"a named huge-page buffer needs " LIBRARY ", which cannot "
			"be loaded or cannot read /proc/mounts; install libhugetlbfs, or use anon:");

	*directory = find_mount((long)page);
	if (*directory && !statfs(*directory, &status) && status.f_type == HUGETLBFS_MAGIC &&
	    (size_t)status.f_bsize == page)
		return 0;
	return pb_fail(-EOPNOTSUPP,
		       "a named buffer of %s pages needs a hugetlbfs mount that user %u can write "
		       "to; before the program starts: mkdir -p /dev/hugepages-%s && "
		       "mount -t hugetlbfs -o pagesize=%s,mode=1777 none /dev/hugepages-%s",
		       PB_SIZE(page), geteuid(), PB_SIZE_SPEC(page), PB_SIZE_SPEC(page),
		       PB_SIZE_SPEC(page));
}

#else

int pb_huge_directory(const char **directory, size_t page)
{
	*directory = NULL;
	return pb_fail(-EOPNOTSUPP,
		       "a named buffer of %s pages needs libhugetlbfs, which this libphysbuf was "
		       "built without; rebuild it with -Dhugetlbfs=enabled, or use anon:",
		       PB_SIZE(page));
}

#endif

/* Everywhere that a name can be. */
struct homes {
	size_t count;
	struct home {
		const char *directory;
		size_t page;
	} home[1 + PB_HUGE_SIZES_MAX];
};

static int find_homes(struct homes *homes)
{
	struct pb_huge_sizes sizes;
	int ret = pb_huge_read_sizes(&sizes, PB_LIVE);

	homes->home[0] = (struct home){ PB_SHM_DIRECTORY, pb_page_size() };
	homes->count = 1;
	for (size_t i = 0; i < sizes.count; i++) {
		struct home *home = &homes->home[homes->count];

		home->page = sizes.page[i];
		if (!pb_huge_directory(&home->directory, home->page))
			homes->count++;
	}
	return ret;
}

static int mismatch(const struct pb_shm_name *id, const struct pb_memory *mem, const char *what)
{
	char path[PATH_MAX];
	int ret = pb_shm_path(path, id);

	if (ret)
		return ret;
	return pb_fail(-EEXIST,
		       "the buffer \"%s\" exists, with %zu bytes on %s pages, and has not the %s "
		       "that was asked for; open it as %s,name=%s, or remove it with "
		       "physbuf_unlink() or rm %s",
		       id->name, mem->size, PB_SIZE(mem->page_size), what,
		       mem->page_size > pb_page_size() ? "huge" : "anon", id->name, path);
}

/* What differs between @spec and a file of @size bytes, which hugetlbfs has rounded up; or NULL. */
static const char *difference(const struct pb_spec *spec, size_t size, size_t page)
{
	bool huge = page > pb_page_size();

	if (spec->kind == (huge ? PB_KIND_ANON : PB_KIND_HUGE))
		return "source";
	if (spec->page && spec->page != page)
		return "page size";
	if (!size || (spec->size && pb_round_up(spec->size, huge ? page : 1) != size))
		return "size";
	return NULL;
}

static int attach(struct pb_memory *mem, const struct pb_spec *spec, int node,
		  const struct home *home)
{
	struct pb_shm_name id = { home->directory, KIND, spec->name };
	struct stat status;
	const char *what;
	int ret, fd = pb_shm_open(&id, &status);

	if (fd < 0)
		return fd;
	mem->size = (size_t)status.st_size;
	mem->page_size = home->page;
	what = difference(spec, mem->size, home->page);
	if (what) {
		ret = mismatch(&id, mem, what);
		close(fd);
		return ret;
	}

	/* A device may be using these pages, so they are not moved to @node. */
	ret = pb_shared_take(mem, fd, mem->size, home->page, -1);
	if (!ret && node >= 0 && mem->node != node) {
		ret = mismatch(&id, mem, "NUMA node");
		pb_pages_release(mem);
	}
	if (spec->size)
		mem->size = spec->size;
	return ret;
}

/* On success, @mem has taken @lock over. */
static int create(struct pb_memory *mem, const struct pb_spec *spec, int node, int lock)
{
	struct draft *draft = malloc(sizeof(*draft));
	int ret;

	if (!draft)
		return pb_fail(-ENOMEM, "out of memory for a buffer's name");
	ret = pb_pages_create(mem, spec, node);
	if (ret) {
		free(draft);
		return ret;
	}
	draft->lock = lock;
	memcpy(draft->name, spec->name, sizeof(draft->name));
	mem->state = draft;
	return 0;
}

void pb_named_end_draft(struct pb_memory *mem)
{
	struct draft *draft = mem->state;

	if (!draft)
		return;
	pb_shm_unlock(LOCK(draft->name), draft->lock);
	free(draft);
	mem->state = NULL;
}

int pb_named_publish(struct pb_memory *mem)
{
	const struct draft *draft = mem->state;
	const char *directory = PB_SHM_DIRECTORY;
	int ret = 0;

	if (!draft)
		return 0;
	if (mem->source == &pb_huge_source)
		ret = pb_huge_directory(&directory, mem->page_size);
	if (!ret)
		ret = pb_shm_publish(&(struct pb_shm_name){ directory, KIND, draft->name },
				     mem->fd);
	pb_named_end_draft(mem);
	return ret;
}

int pb_named_open(struct pb_memory *mem, const struct pb_spec *spec, int node)
{
	struct homes homes;
	int lock, ret = find_homes(&homes);

	if (ret)
		return ret;
	/* Two creators at once would need the pages twice, and might choose different homes. */
	lock = pb_shm_lock(LOCK(spec->name));
	if (lock < 0)
		return lock;

	ret = -ENOENT;
	for (size_t i = 0; i < homes.count && ret == -ENOENT; i++)
		ret = attach(mem, spec, node, &homes.home[i]);
	/* A reader that mistypes the name must not get a new buffer of zeros. */
	if (ret == -ENOENT && spec->size && !spec->readonly)
		ret = create(mem, spec, node, lock);
	else if (ret == -ENOENT)
		ret = pb_fail(ret, "user %u has no buffer named \"%s\"; check the name, or %s",
			      geteuid(), spec->name,
			      spec->readonly ? "start its writer first" :
					       "give a size to create it");
	if (!mem->state)
		pb_shm_unlock(LOCK(spec->name), lock);
	return ret;
}

int physbuf_unlink(const char *name)
{
	struct homes homes;
	int ret;

	if (!name)
		return pb_fail(-EINVAL, "the name is NULL; give the one that followed name=");
	ret = find_homes(&homes);
	if (ret)
		return ret;

	ret = -ENOENT;
	for (size_t i = 0; i < homes.count && ret == -ENOENT; i++)
		ret = pb_shm_unlink(&(struct pb_shm_name){ homes.home[i].directory, KIND, name });
	return ret;
}

int physbuf_list(int (*visit)(const char *name, size_t size, void *context), void *context)
{
	struct homes homes;
	int ret;

	if (!visit)
		return pb_fail(-EINVAL, "the function to call for each buffer is NULL; give one");
	ret = find_homes(&homes);
	for (size_t i = 0; !ret && i < homes.count; i++)
		ret = pb_shm_list(homes.home[i].directory, KIND, visit, context);
	return ret;
}
