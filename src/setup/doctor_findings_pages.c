/* SPDX-License-Identifier: MIT */
/* Findings about the memory that the library allocates. */
#include <inttypes.h>

#include "base/size.h"
#include "setup/doctor.h"

#define POOL_STEP GIB	   /* what a remedy adds to a pool */
#define MEMLOCK_WANTED GIB /* less than this is short of one ordinary buffer */

static void say_grow(const struct pb_machine *machine, struct pb_draft *draft,
		     const struct pb_pool_facts *facts)
{
	uint64_t more = pb_div_up(POOL_STEP, facts->page);

	pb_strbuf_addf(&draft->remedy, "add pages, such as %s of them",
		       PB_SIZE(more * facts->page));
	pb_say_write(draft, machine->sudo, facts->pool.path, "%" PRIu64, facts->pool.total + more);
}

static void examine_pool(const struct pb_machine *machine, const struct pb_pool_facts *facts,
			 struct physbuf_report *report)
{
	const struct pb_huge_pool *pool = &facts->pool;
	uint64_t free = MIN(pool->free, pool->available) * facts->page;
	struct pb_draft *draft;

	if (pool->total && !pool->available) {
		draft = pb_report_add(report, "huge-pool-exhausted", PHYSBUF_SEVERITY_WARNING);
		pb_strbuf_addf(&draft->cause,
			       "every %s page is taken, so no huge: buffer of them will open",
			       PB_SIZE(facts->page));
		pb_strbuf_addf(&draft->evidence,
			       "%" PRIu64 " in the pool, of which %" PRIu64
			       " are untouched but promised",
			       pool->total, pool->free);
		pb_strbuf_addf(&draft->remedy, "end what holds them, or ");
		say_grow(machine, draft, facts);
	}
	if (facts->cgroup.available < free) {
		draft = pb_report_add(report, "huge-cgroup-limit", PHYSBUF_SEVERITY_WARNING);
		pb_strbuf_addf(
			&draft->cause, "%s of %s pages is free, but this cgroup may take only %s",
			PB_SIZE(free), PB_SIZE(facts->page), PB_SIZE(facts->cgroup.available));
		pb_strbuf_addf(&draft->evidence, "%s is %s, with %s in use", facts->cgroup.path,
			       PB_SIZE(facts->cgroup.limit), PB_SIZE(facts->cgroup.used));
		pb_strbuf_addf(&draft->remedy, "raise the limit of the container or the service");
		pb_say_write(draft, machine->sudo, facts->cgroup.path, "%" PRIu64,
			     facts->cgroup.used + free);
	}
}

static void examine_pools(const struct pb_machine *machine, struct physbuf_report *report)
{
	const struct pb_pool_facts *usual = machine->pools;
	bool any = false;
	struct pb_draft *draft;

	for (size_t i = 0; i < machine->pool_count; i++) {
		const struct pb_pool_facts *facts = &machine->pools[i];

		examine_pool(machine, facts, report);
		any |= facts->pool.total || facts->pool.available;
		if (facts->page == machine->default_page)
			usual = facts;
	}
	if (any || !machine->pool_count)
		return;
	draft = pb_report_add(report, "huge-pool-empty", PHYSBUF_SEVERITY_NOTE);
	pb_strbuf_addf(&draft->cause,
		       "no huge pages are set aside, so a huge: buffer will not open");
	pb_strbuf_addf(&draft->evidence, "%s is 0", usual->pool.path);
	say_grow(machine, draft, usual);
}

/* Returns NULL if there are no such files. */
static struct pb_draft *list_idle_files(const struct pb_machine *machine, bool named,
					struct physbuf_report *report)
{
	/* A process that could not be seen may be using them, so then nothing is offered. */
	bool sure = !machine->unseen_processes;
	struct pb_draft *draft = NULL;
	uint64_t total = 0;

	for (const struct pb_huge_file *file = machine->huge_files; file; file = file->next) {
		if (file->in_use || file->named != named)
			continue;
		if (!draft && named)
			draft = pb_report_add(report, "huge-named-idle", PHYSBUF_SEVERITY_NOTE);
		else if (!draft)
			draft = pb_report_add(report, "huge-leftover-files",
					      sure ? PHYSBUF_SEVERITY_WARNING :
						     PHYSBUF_SEVERITY_NOTE);
		if (sure) {
			pb_strbuf_addf(&draft->command, "%s%s", total ? "" : pb_as_root(machine),
				       total ? " " : "rm -- ");
			pb_strbuf_add_shell(&draft->command, file->path);
		}
		pb_strbuf_addf(&draft->evidence, "%s%s (%s)", total ? ", " : "", file->path,
			       PB_SIZE(file->size));
		total += file->size;
	}
	if (!draft)
		return NULL;
	pb_strbuf_addf(&draft->cause,
		       "%s that no process%s has open or mapped hold %s of huge pages",
		       named ? "named buffers" : "files", sure ? "" : " in sight", PB_SIZE(total));
	if (!sure)
		pb_strbuf_addf(&draft->evidence, "; processes out of sight: %u",
			       machine->unseen_processes);
	return draft;
}

static void examine_files(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_draft *draft = list_idle_files(machine, false, report);

	if (draft)
		pb_strbuf_addf(&draft->remedy,
			       "remove them, once sure that no card still writes to them "
			       "and no other container uses them");
	draft = list_idle_files(machine, true, report);
	if (draft)
		pb_strbuf_addf(&draft->remedy,
			       "a name is meant to outlive its programs; if its data is no "
			       "longer wanted, stop the card and remove it");
}

static void examine_thp(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_draft *draft;

	if (!machine->thp.page || machine->thp.enabled)
		return;
	draft = pb_report_add(report, "thp-disabled", PHYSBUF_SEVERITY_WARNING);
	pb_strbuf_addf(&draft->cause,
		       "transparent huge pages are off, so anon: buffers get small pages");
	pb_strbuf_addf(&draft->evidence, "%s is \"%s\"", machine->thp.path, machine->thp.mode);
	pb_strbuf_addf(&draft->cost,
		       "a buffer takes several times as long to open and to register");
	pb_strbuf_addf(&draft->remedy, "allow them for programs that ask, or use huge: buffers");
	pb_say_write(draft, machine->sudo, machine->thp.path, "madvise");
}

static void examine_pins(const struct pb_machine *machine, struct physbuf_report *report)
{
	struct pb_draft *draft;

	if (!machine->memlock_exempt && machine->memlock < MEMLOCK_WANTED) {
		draft = pb_report_add(report, "memlock-low", PHYSBUF_SEVERITY_WARNING);
		pb_strbuf_addf(&draft->cause,
			       "only %s may be locked, so a larger buffer can be swapped "
			       "out, and cannot be pinned for a card",
			       PB_SIZE(machine->memlock));
		pb_strbuf_addf(&draft->evidence, "RLIMIT_MEMLOCK, and no CAP_IPC_LOCK");
		pb_strbuf_addf(
			&draft->remedy,
			"raise it in this shell; for good, set memlock in /etc/security/limits.conf "
			"or LimitMEMLOCK= in the service");
		if (machine->memlock_hard >= MEMLOCK_WANTED)
			pb_strbuf_addf(&draft->command, "ulimit -S -l \"$(ulimit -H -l)\"");
		else
			pb_strbuf_addf(&draft->command, "%sprlimit --pid $$ --memlock=unlimited",
				       pb_as_root(machine));
	}
	if (machine->io_uring_off) {
		draft = pb_report_add(report, "io-uring-disabled", PHYSBUF_SEVERITY_WARNING);
		pb_strbuf_addf(&draft->cause,
			       "io_uring is off, so huge: and anon: buffers cannot be pinned "
			       "and give no physical addresses");
		pb_strbuf_addf(&draft->evidence, "kernel.io_uring_disabled is 2");
		pb_strbuf_addf(&draft->remedy, "allow it for root, or use VFIO or reserved memory");
		pb_say_write(draft, machine->sudo, "/proc/sys/kernel/io_uring_disabled", "1");
	}
}

void pb_examine_pages(const struct pb_machine *machine, struct physbuf_report *report)
{
	examine_files(machine, report);
	examine_pools(machine, report);
	examine_thp(machine, report);
	examine_pins(machine, report);
}
