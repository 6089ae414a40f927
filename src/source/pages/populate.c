/* SPDX-License-Identifier: MIT */
#include "source/pages/pages.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "thread/thread.h"

/* Zeroing 2 MiB takes 100 us or more: enough to pay for a wake-up, and still easy to balance. */
#define STEP (2 * MIB)
#define STEPS_PER_THREAD 2

/* Pages that exist need only be mapped, and so many take about 5 ms. */
#define MAPPED_PER_THREAD 16384

#define STRAY_FAULTS 3
#define NO_PAGES_SEEN (-2)
#define NODE_LIST_SIZE 256

int pb_choose_node(int *node, const char *root, const struct pb_spec *spec)
{
	struct pb_pci_device device = { .node = spec->node };
	char nodes[NODE_LIST_SIZE];
	int ret = spec->near[0] ? pb_pci_read(&device, root, spec->near) : 0;

	*node = device.node;
	if (ret || *node < 0)
		return ret;

	ret = pb_read_memory_nodes(nodes, sizeof(nodes), root);
	if (ret || (*node < PB_NODES_MAX && pb_list_has(nodes, *node)))
		return ret;
	return pb_fail(-EINVAL, "NUMA node %d%s%s has no memory here; give node= one of %s", *node,
		       spec->near[0] ? ", that of " : "", spec->near, nodes);
}

#define LONG_BITS (8 * (int)sizeof(long))

/* libnuma has wrappers for these calls, but its constructor makes some that seccomp may forbid. */
static long set_policy(const struct pb_memory *mem, int mode, int node, unsigned int flags)
{
	unsigned long mask[PB_NODES_MAX / LONG_BITS] = { 0 };

	mask[node / LONG_BITS] = 1UL << node % LONG_BITS;
	return syscall(SYS_mbind, mem->map, mem->map_size, mode, mask, PB_NODES_MAX + 1UL, flags);
}

static int bind_to(struct pb_memory *mem, int node)
{
	/* Under mlockall(MCL_FUTURE), mmap() has brought in pages already: move them. */
	if (set_policy(mem, MPOL_BIND, node, MPOL_MF_MOVE | MPOL_MF_STRICT))
		return pb_fail(-errno,
			       "cannot bind memory to NUMA node %d: %m; check the cpuset's "
			       "cpuset.mems, and give a container CAP_SYS_NICE",
			       node);
	mem->node = node;
	return 0;
}

/* Workers run on any node, so first touch would scatter the pages. Keep a numactl policy. */
static void prefer_callers_node(const struct pb_memory *mem)
{
	unsigned int node;
	int mode;

	if (!pb_has_seccomp() && !syscall(SYS_get_mempolicy, &mode, NULL, 0UL, NULL, 0UL) &&
	    mode == MPOL_DEFAULT && !syscall(SYS_getcpu, NULL, &node, NULL) && node < PB_NODES_MAX)
		set_policy(mem, MPOL_PREFERRED, (int)node, 0);
}

/* Under seccomp, this asks for one page at a time, because move_pages() may be forbidden. */
static long find_nodes(void **pages, int *nodes, size_t count)
{
	long ret = 0;

	if (!pb_has_seccomp())
		return syscall(SYS_move_pages, 0, count, pages, NULL, nodes, 0);
	for (size_t i = 0; i < count && !ret; i++)
		ret = syscall(SYS_get_mempolicy, &nodes[i], NULL, 0UL, pages[i],
			      (unsigned long)(MPOL_F_NODE | MPOL_F_ADDR));
	return ret;
}

int pb_node_of(char *start, size_t size, size_t page)
{
	int node = -1;

	for (size_t offset = 0; offset < size;) {
		void *pages[512];
		int nodes[ARRAY_SIZE(pages)];
		size_t count = 0;

		for (; count < ARRAY_SIZE(pages) && offset < size; offset += page)
			pages[count++] = start + offset;
		if (find_nodes(pages, nodes, count))
			return -1;
		for (size_t i = 0; i < count; i++) {
			if (nodes[i] < 0 || (node >= 0 && nodes[i] != node))
				return -1;
			node = nodes[i];
		}
	}
	return node;
}

int pb_set_placement(struct pb_memory *mem, int node)
{
	char nodes[NODE_LIST_SIZE];
	int ret;

	/* Otherwise, after a fork, copy-on-write would move a page at the parent's next write. */
	if (madvise(mem->map, mem->map_size, MADV_DONTFORK))
		return pb_fail(-errno, "cannot set MADV_DONTFORK on the buffer: %m");

	ret = pb_read_memory_nodes(nodes, sizeof(nodes), PB_LIVE);
	if (ret)
		return ret;
	mem->node = -1;
	if (!strpbrk(nodes, ",-"))
		mem->node = (int)strtol(nodes, NULL, 10);
	else if (node >= 0)
		return bind_to(mem, node);
	else
		prefer_callers_node(mem);
	return 0;
}

void pb_mlock(struct pb_memory *mem)
{
	/* Plain mlock() would fault or walk every page, on one thread. */
	mem->locked = !mlock2(mem->map, mem->map_size, MLOCK_ONFAULT);
}

struct populate_job {
	const struct pb_memory *mem;
	size_t step;
	size_t thp;
	unsigned int flags;
	bool recheck; /* the capacity, before each step */
	_Atomic uint64_t recheck_ns;
	atomic_bool small_pages;
	atomic_int node;
};

static int fault_in(char *start, size_t size, unsigned int flags)
{
	long ret = 0;

	if (flags & PB_POPULATE_READ)
		ret = TEMP_FAILURE_RETRY(madvise(start, size, MADV_POPULATE_READ));
	if (!ret && flags & PB_POPULATE_WRITE)
		ret = TEMP_FAILURE_RETRY(madvise(start, size, MADV_POPULATE_WRITE));
	if (!ret)
		return 0;
	if (pb_check_kernel())
		return -EOPNOTSUPP;
	if (flags & PB_POPULATE_WRITE && (errno == EFAULT || errno == ENOMEM))
		return pb_fail(-ENOMEM, "the kernel has no more pages for this buffer; free some "
					"memory, or ask for less");
	return pb_fail(-errno, "cannot fault pages in: %m");
}

/* The faults that filling a range takes, or LONG_MAX if that fails. */
static long count_faults(char *start, size_t size)
{
	struct rusage before, after;

	if (getrusage(RUSAGE_THREAD, &before) || madvise(start, size, MADV_POPULATE_WRITE) ||
	    getrusage(RUSAGE_THREAD, &after))
		return LONG_MAX;
	return after.ru_minflt - before.ru_minflt;
}

/*
 * Fault in the first base page. If the last is then resident too, the kernel gave a huge page. This
 * costs one cheap call, whereas smaps would walk every mapping of the process.
 *
 * seccomp may forbid mincore(). Then count the faults for the rest, and allow for a few on the
 * stack, as after a fork. This mistakes folios of 1/4 or 1/2 of the size for a huge page.
 */
static bool fault_in_huge(char *start, size_t size)
{
	size_t page = pb_page_size();
	unsigned char resident;

	if (madvise(start, page, MADV_POPULATE_WRITE))
		return false;
	if (pb_has_seccomp())
		return count_faults(start, size) <= STRAY_FAULTS;
	return !mincore(start + size - page, page, &resident) && resident & 1;
}

static void merge_node(struct populate_job *state, int node)
{
	int before = NO_PAGES_SEEN;

	if (!atomic_compare_exchange_strong(&state->node, &before, node) && before != node)
		state->node = -1;
}

static int populate_steps(struct pb_worker *worker, void *context)
{
	struct populate_job *state = context;
	const struct pb_memory *mem = state->mem;
	size_t item;

	while (pb_next_item(worker, &item)) {
		size_t size = MIN(state->step, mem->map_size - item * state->step),
		       page = state->thp;
		char *start = (char *)mem->map + item * state->step;
		int ret = 0;

		if (state->recheck)
			ret = pb_recheck_memory_capacity(
				PB_LIVE, mem->map_size - item * state->step, &state->recheck_ns);
		if (ret)
			return ret;
		if (size != state->thp || !fault_in_huge(start, size)) {
			ret = fault_in(start, size, state->flags);
			if (ret)
				return ret;
			state->small_pages = true;
			page = mem->page_size;
		}
		if (mem->node < 0 && state->node != -1)
			merge_node(state, pb_node_of(start, size, page));
	}
	return 0;
}

static size_t count_useful_threads(const struct pb_memory *mem, unsigned int flags)
{
	if (flags & PB_POPULATE_READ)
		return pb_div_up(mem->map_size / mem->page_size, MAPPED_PER_THREAD);
	return pb_div_up(mem->map_size, STEPS_PER_THREAD * STEP);
}

int pb_populate(struct pb_memory *mem, size_t thp, unsigned int flags)
{
	struct populate_job state = {
		.mem = mem,
		.step = thp ? thp : MAX(mem->page_size, STEP),
		.thp = thp,
		.flags = flags,
		.recheck = flags & PB_POPULATE_NEW && mem->map_size > STEP,
		.node = NO_PAGES_SEEN,
	};
	struct pb_job job = {
		.work = populate_steps,
		.context = &state,
		.items = pb_div_up(mem->map_size, state.step),
	};
	size_t useful_threads = MIN(job.items, count_useful_threads(mem, flags));
	unsigned int limit = useful_threads > 1 ? pb_thread_limit() : 1;
	int ret;

	job.threads = (unsigned int)MIN(useful_threads, limit);
	ret = pb_run(&job);
	if (ret)
		return ret;
	if (thp && !state.small_pages)
		mem->page_size = thp;
	if (mem->node < 0)
		mem->node = state.node;
	return 0;
}
