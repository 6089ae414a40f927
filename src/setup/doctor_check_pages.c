/* SPDX-License-Identifier: MIT */
/* The doctor's checks of huge pages, and of the limits on locking and pinning memory. */
#include "setup/setup.h"

#define POOL_STEP GIB	   /* how much a remedy adds to a pool */
#define MEMLOCK_WANTED GIB /* the size of one typical buffer */

static void add_grow_remedy(const struct pb_machine *machine, struct pb_finding *finding,
			    const struct pb_pool_facts *facts)
{
	uint64_t more = pb_div_up(POOL_STEP, facts->page);

	pb_remedy(finding,
		  "add pages to the pool, such as %s of them; if that gives too few, "
		  "\"physbuf reserve SIZE --huge\" prints the parameter that gets them at boot",
		  PB_SIZE(more * facts->page));
	pb_write_command(finding, machine->sudo, facts->pool.path, "%" PRIu64,
			 facts->pool.total + more);
}

static void check_pool(const struct pb_machine *machine, const struct pb_pool_facts *facts,
		       struct physbuf_report *report)
{
	const struct pb_huge_pool *pool = &facts->pool;
	uint64_t deployed =
		facts->page == machine->deployed_page ? machine->deployed_size / facts->page : 0;
	uint64_t free = MIN(pool->free, pool->available) * facts->page;
	struct pb_finding *finding;

	if (pool->total > deployed && !pool->available) {
		finding = pb_report_add(report, PB_FINDING_HUGE_POOL_EXHAUSTED);
		pb_cause(finding,
			 "every %s page is in use, so a huge: buffer of them cannot be opened",
			 PB_SIZE(facts->page));
		pb_evidence(finding, "of %" PRIu64 " pages, %" PRIu64 " are untouched but reserved",
			    pool->total, pool->free);
		pb_remedy(finding, "stop the programs that hold them, or ");
		add_grow_remedy(machine, finding, facts);
	}
	if (facts->cgroup.available < free) {
		finding = pb_report_add(report, PB_FINDING_HUGE_CGROUP_LIMIT);
		pb_cause(finding, "%s of %s pages is free, but this cgroup may take only %s",
			 PB_SIZE(free), PB_SIZE(facts->page), PB_SIZE(facts->cgroup.available));
		pb_evidence(finding, "%s is %s, with %s in use", facts->cgroup.path,
			    PB_SIZE(facts->cgroup.limit), PB_SIZE(facts->cgroup.used));
		pb_remedy(finding, "raise the limit of the container or the service");
		pb_write_command(finding, machine->sudo, facts->cgroup.path, "%" PRIu64,
				 facts->cgroup.used + free);
	}
}

static void check_pools(const struct pb_machine *machine, struct physbuf_report *report)
{
	const struct pb_pool_facts *default_pool = machine->pools;
	bool has_pages = false;
	struct pb_finding *finding;

	for (size_t i = 0; i < machine->pool_count; i++) {
		const struct pb_pool_facts *facts = &machine->pools[i];

		check_pool(machine, facts, report);
		has_pages |= facts->pool.total || facts->pool.available;
		if (facts->page == machine->default_page)
			default_pool = facts;
	}
	if (has_pages || !machine->pool_count)
		return;
	finding = pb_report_add(report, PB_FINDING_HUGE_POOL_EMPTY);
	pb_cause(finding, "every huge page pool is empty, so a huge: buffer cannot be opened");
	pb_evidence(finding, "%s is 0", default_pool->pool.path);
	add_grow_remedy(machine, finding, default_pool);
}

/* Reports the unused hugetlbfs files that are, or are not, the library's @named buffers. */
static void check_unused_files(const struct pb_machine *machine, bool named,
			       struct physbuf_report *report)
{
	enum pb_finding_id id = named ? PB_FINDING_HUGE_NAMED_IDLE : PB_FINDING_HUGE_LEFTOVER_FILES;
	unsigned int hidden = machine->hidden_processes;
	struct pb_finding *finding = NULL;
	uint64_t total = 0;

	for (const struct pb_huge_file *file = machine->huge_files; file; file = file->next) {
		if (file->in_use || file->named != named)
			continue;
		finding = finding ?: pb_report_add(report, id);

		/* A hidden process may be using the files, so no command is offered then. */
		if (!hidden) {
			pb_command(finding, total ? "%s " : "%srm -- ",
				   total ? "" : pb_sudo(machine));
			pb_strbuf_add_shell(&finding->command, file->path);
		}
		pb_evidence(finding, "%s%s (%s)", total ? ", " : "", file->path,
			    PB_SIZE(file->size));
		total += file->size;
	}
	if (!finding)
		return;
	pb_cause(finding, "%s that no %sprocess has open or mapped hold %s of huge pages",
		 named ? "named buffers" : "files", hidden ? "visible " : "", PB_SIZE(total));
	if (hidden) {
		finding->severity = PHYSBUF_SEVERITY_NOTE;
		pb_evidence(finding, "; processes that could not be inspected: %u", hidden);
	}
	if (named)
		pb_remedy(finding,
			  "a named buffer is meant to outlive its programs; if its data is no "
			  "longer needed, stop the card and remove the buffer");
	else
		pb_remedy(finding, "make sure that no card still writes to them and no other "
				   "container uses them, then remove them");
}

static void check_kernel(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (!machine->kernel_too_old)
		return;
	finding = pb_report_add(report, PB_FINDING_KERNEL_TOO_OLD);
	pb_cause(finding, "the kernel is too old, so no pages can be allocated and no file mapped");
	pb_evidence(finding, "Linux %s rejects madvise(MADV_POPULATE_READ)", machine->kernel);
	pb_remedy(finding, "use Linux 5.14 or later");
}

static void check_thp(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (!machine->thp.page || machine->thp.enabled)
		return;
	finding = pb_report_add(report, PB_FINDING_THP_DISABLED);
	pb_cause(finding, "transparent huge pages are off, so anon: buffers get small pages");
	pb_evidence(finding, "%s is \"%s\"", machine->thp.path, machine->thp.mode);
	pb_cost(finding, "a buffer takes several times as long to open and to register");
	pb_remedy(finding, "enable them for programs that call madvise(), or use huge: buffers");
	pb_write_command(finding, machine->sudo, machine->thp.path, "madvise");
}

static void check_pinning(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (!machine->memlock_exempt && machine->memlock < MEMLOCK_WANTED) {
		finding = pb_report_add(report, PB_FINDING_MEMLOCK_LOW);
		pb_cause(finding,
			 "only %s may be locked, so a larger buffer can be swapped out, and "
			 "cannot be pinned for a card",
			 PB_SIZE(machine->memlock));
		pb_evidence(finding, "RLIMIT_MEMLOCK, and no CAP_IPC_LOCK");
		pb_remedy(finding, "raise the limit in this shell; to keep it, set memlock in "
				   "/etc/security/limits.conf or LimitMEMLOCK= in the service");
		if (machine->memlock_hard >= MEMLOCK_WANTED)
			pb_command(finding, "ulimit -S -l \"$(ulimit -H -l)\"");
		else
			pb_command(finding, "%sprlimit --pid $$ --memlock=unlimited",
				   pb_sudo(machine));
	}
}

static void check_io_uring(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_finding *finding;

	if (!machine->io_uring_off && !machine->io_uring_filtered)
		return;
	finding = pb_report_add(report, PB_FINDING_IO_URING_DISABLED);
	pb_cause(finding, "io_uring is disabled, so huge: and anon: buffers cannot be pinned "
			  "and have no physical addresses");
	if (machine->io_uring_filtered) {
		pb_evidence(finding,
			    "this process has a seccomp filter, and io_uring_setup() fails");
		pb_remedy(finding, "allow io_uring_setup, io_uring_register and io_uring_enter in "
				   "the container's seccomp profile or the service's "
				   "SystemCallFilter=, or use VFIO or reserved memory");
		return;
	}
	pb_evidence(finding, "kernel.io_uring_disabled is 2");
	pb_remedy(finding, "enable io_uring for root, or use VFIO or reserved memory");
	pb_write_command(finding, machine->sudo, "/proc/sys/kernel/io_uring_disabled", "1");
}

void pb_machine_check_pages(const struct pb_machine *machine, struct physbuf_report *report)
{
	check_kernel(machine, report);
	check_unused_files(machine, false, report);
	check_unused_files(machine, true, report);
	check_pools(machine, report);
	check_thp(machine, report);
	check_pinning(machine, report);
	check_io_uring(machine, report);
}
