// SPDX-License-Identifier: MIT
/* Findings about host memory and the CPUs: registration, pages, nodes and threads. */
#include <inttypes.h>

#include "base/size.h"
#include "copy/endpoint.h"
#include "explain/check.h"

/* Typical rates, for estimates. */
#define THREAD_COPY (6 * PB_GB_S)
#define THREAD_UNCACHED (600 * PB_MB_S)
#define SMALL_PAGE_REGISTRATION (10 * PB_GB_S)
#define STAGED_SHARE 0.85 /* of the link */
#define REMOTE_SHARE 0.5

/* More threads than this add little to any route. */
#define ENOUGH_THREADS 8

/* A machine with fewer CPUs cannot stage at a modern link's speed. */
#define SMALL_MACHINE 4

static double link_rate(const struct pb_endpoint_facts *endpoint)
{
	return pb_link_rate(endpoint->gpu.link.max_speed, endpoint->gpu.link.width);
}

static double thread_rate(const struct pb_facts *facts)
{
	return facts->plan.threads * (facts->src.streamed ? THREAD_UNCACHED : THREAD_COPY);
}

static void say_staging_cost(struct pb_draft *draft, const struct pb_trial *trial)
{
	double link = STAGED_SHARE * link_rate(trial->other), threads = thread_rate(trial->facts);

	pb_say_rate(draft, trial, link > 0 ? MIN(link, threads) : threads);
	pb_strbuf_addf(&draft->cost, "; staging takes %u of the CPUs, and makes the caller wait",
		       trial->facts->plan.threads);
}

static void judge_not_registered(const struct pb_trial *trial)
{
	bool large = trial->facts->size >= PB_LARGE_COPY;
	struct pb_draft *draft =
		pb_found_in_side(trial, PB_FOUND_NOT_REGISTERED,
				 large ? PHYSBUF_SEVERITY_WARNING : PHYSBUF_SEVERITY_NOTE);

	pb_strbuf_addf(&draft->cause,
		       "is not registered with CUDA, so the CPU copies each byte too");
	pb_strbuf_addf(&draft->evidence, "%s",
		       trial->endpoint->source ?
			       "the application's own registration does not cover it" :
			       "it is in no buffer, and CUDA does not know it");
	say_staging_cost(draft, trial);
	pb_strbuf_addf(&draft->remedy, "%s",
		       trial->endpoint->source ?
			       "register all of it, or none and leave that to the library" :
			       "get it from physbuf_open(), or pass it to physbuf_wrap() once");
}

static void judge_refused(const struct pb_trial *trial)
{
	const struct pb_endpoint_facts *endpoint = trial->endpoint;
	bool off = endpoint->cuda_option == PB_CUDA_OFF;
	bool held_back = endpoint->cache.io && !pb_is_slow_cache(endpoint->cache.type) && !off &&
			 endpoint->cuda_option != PB_CUDA_IO;
	struct pb_draft *draft =
		pb_found_in_side(trial, PB_FOUND_REFUSED,
				 held_back ? PHYSBUF_SEVERITY_NOTE : PHYSBUF_SEVERITY_WARNING);

	pb_strbuf_addf(&draft->cause,
		       "is not registered with CUDA, because %s, so copies are staged",
		       off ? "cuda=off forbids it" : "the driver refused");
	pb_strbuf_addf(&draft->evidence, "%s", endpoint->refusal);
	say_staging_cost(draft, trial);

	if (off)
		pb_strbuf_addf(&draft->remedy, "open it without cuda=off");
	else if (held_back)
		pb_strbuf_addf(&draft->remedy,
			       "use a dax: or huge: buffer, which registers as ordinary "
			       "memory; or open it with cuda=io, and flush the CPU's cache "
			       "around any GPU access but the library's own copies");
	else
		pb_strbuf_addf(&draft->remedy,
			       "use a huge:, anon: or dax: buffer; physbuf doctor says what "
			       "this driver can register");
}

static void judge_not_prepared(const struct pb_trial *trial)
{
	struct pb_draft *draft =
		pb_found_in_side(trial, PB_FOUND_NOT_PREPARED, PHYSBUF_SEVERITY_NOTE);

	pb_strbuf_addf(&draft->cause,
		       "was not yet registered with CUDA, which a first copy waits for");
	pb_strbuf_addf(&draft->evidence,
		       "it was opened before CUDA started; this report has now tried");
	pb_strbuf_addf(&draft->cost, "up to %.0f ms, once",
		       1 + 1e3 * (double)trial->endpoint->size / SMALL_PAGE_REGISTRATION);
	pb_strbuf_addf(&draft->remedy,
		       "call physbuf_prepare(buf, %d) before the acquisition starts",
		       trial->other->gpu.index);
}

static void judge_registration(const struct pb_trial *trial)
{
	const struct pb_endpoint_facts *endpoint = trial->endpoint;

	if (endpoint->type == PB_MEMORY_PAGEABLE && endpoint->source &&
	    endpoint->cuda == PHYSBUF_CUDA_STAGED)
		judge_refused(trial);
	else if (endpoint->type == PB_MEMORY_PAGEABLE)
		judge_not_registered(trial);
	if (endpoint->was_untried)
		judge_not_prepared(trial);
}

static void say_huge_pool(struct pb_draft *draft, const struct pb_trial *trial)
{
	const struct pb_facts *facts = trial->facts;
	uint64_t pages = pb_div_up(trial->endpoint->size, facts->huge_page);

	if (facts->pool.available < pages) {
		pb_strbuf_addf(&draft->remedy, "fill the huge-page pool, then ");
		pb_say_write(draft, !facts->root, facts->pool.path, "%" PRIu64,
			     facts->pool.total + pages - facts->pool.available);
	}
	pb_strbuf_addf(&draft->remedy, "open it as huge:%s", PB_SIZE_SPEC(trial->endpoint->size));
	if (trial->endpoint->allocated && trial->endpoint->shared)
		pb_strbuf_addf(
			&draft->remedy,
			" with its name=, once that name is unlinked and hugetlbfs is mounted");
}

static void judge_small_pages(const struct pb_trial *trial)
{
	const struct pb_endpoint_facts *endpoint = trial->endpoint;
	const struct pb_facts *facts = trial->facts;
	bool thp_off = facts->thp.page && !facts->thp.enabled && !endpoint->shared;
	struct pb_draft *draft = pb_found_in_side(trial, PB_FOUND_SMALL_PAGES,
						  endpoint->allocated ? PHYSBUF_SEVERITY_WARNING :
									PHYSBUF_SEVERITY_NOTE);

	pb_strbuf_addf(&draft->cause, "is on small pages");
	pb_strbuf_addf(&draft->evidence, "its %s take %" PRIu64 " pages of %s",
		       PB_SIZE(endpoint->size), pb_div_up(endpoint->size, endpoint->page_size),
		       PB_SIZE(endpoint->page_size));
	if (thp_off)
		pb_strbuf_addf(&draft->evidence, "; transparent huge pages are off");
	pb_strbuf_addf(&draft->cost,
		       "registering takes about %.0f ms, copies miss the TLB more, and a card "
		       "may need a descriptor for each page",
		       1e3 * (double)endpoint->size / SMALL_PAGE_REGISTRATION);

	if (thp_off) {
		pb_strbuf_addf(&draft->remedy,
			       "allow transparent huge pages, then open it as anon:%s",
			       PB_SIZE_SPEC(endpoint->size));
		pb_say_write(draft, !facts->root, facts->thp.path, "madvise");
	} else if (facts->huge_page && (endpoint->allocated || endpoint->shared)) {
		say_huge_pool(draft, trial);
	} else {
		pb_strbuf_addf(&draft->remedy,
			       "get it from physbuf_open() as %s, the best pages here",
			       PB_SIZE_SPEC(endpoint->size));
	}
}

static void judge_node(const struct pb_trial *trial)
{
	const struct pb_endpoint_facts *endpoint = trial->endpoint, *other = trial->other;
	bool gpu = other->type == PB_MEMORY_GPU;
	int near = gpu ? other->node : trial->facts->cpus.node;
	struct pb_draft *draft;

	if (endpoint->node < 0 || near < 0 || endpoint->node == near)
		return;
	draft = pb_found_in_side(trial, PB_FOUND_WRONG_NODE, PHYSBUF_SEVERITY_WARNING);
	pb_strbuf_addf(&draft->cause, "is on NUMA node %d, but the %s on node %d", endpoint->node,
		       gpu ? "GPU is" : "CPUs that copy it are", near);
	if (gpu)
		pb_strbuf_addf(&draft->evidence, "the numa_node of %s is %d", other->gpu.device.pci,
			       near);
	else
		pb_strbuf_addf(&draft->evidence, "every CPU in the affinity mask is on node %d",
			       near);

	if (!pb_say_measured(draft, trial)) {
		draft->bytes_per_second = gpu ? REMOTE_SHARE * link_rate(other) : 0;
		pb_strbuf_addf(&draft->cost, "crossing between sockets can halve the rate");
	}

	if (endpoint->cache.io || endpoint->cache.backing == PB_BACKING_DAX)
		pb_strbuf_addf(&draft->remedy, "reserve a range on node %d", near);
	else
		pb_strbuf_addf(&draft->remedy, "allocate it with node=%d", near);
	if (gpu && endpoint->allocated)
		pb_strbuf_addf(&draft->remedy, " or near=%s", other->gpu.device.pci);
	pb_strbuf_addf(&draft->remedy, ", or use %s on node %d", gpu ? "a GPU" : "CPUs",
		       endpoint->node);
}

void pb_judge_host(const struct pb_trial *trial)
{
	if (trial->other->type == PB_MEMORY_GPU)
		judge_registration(trial);
	judge_node(trial);
	if (trial->endpoint->small_pages && trial->endpoint->size >= PB_MANY_PAGES)
		judge_small_pages(trial);
}

static void blame_affinity(struct pb_draft *draft, const struct pb_facts *facts)
{
	const struct pb_cpu_facts *cpus = &facts->cpus;

	if (cpus->allowed >= cpus->usable) {
		pb_strbuf_addf(&draft->evidence, "its cpuset has %u of the %u CPUs", cpus->usable,
			       cpus->online);
		pb_strbuf_addf(&draft->remedy,
			       "add CPUs to the cgroup's cpuset.cpus, or the container's");
		return;
	}

	pb_strbuf_addf(&draft->evidence, "its affinity mask has %u of %u CPUs", cpus->allowed,
		       cpus->usable);
	pb_strbuf_addf(&draft->remedy, "allow the process more CPUs");
	pb_strbuf_addf(&draft->command, "taskset %s ", facts->spec ? "-c" : "-a -c -p");
	pb_strbuf_add_shell(&draft->command, cpus->usable_list);
	pb_strbuf_addf(&draft->command, " ");
	if (facts->spec)
		pb_say_why_again(draft, facts);
	else
		pb_strbuf_addf(&draft->command, "%d", facts->pid);
}

static void blame_limit(struct pb_draft *draft, const struct pb_facts *facts)
{
	const struct pb_cpu_facts *cpus = &facts->cpus;

	if (cpus->limit >= cpus->online) {
		pb_strbuf_addf(&draft->evidence, "the machine has no more CPUs online");
		pb_strbuf_addf(&draft->remedy,
			       "use more CPUs, or memory that the GPU can reach by itself");
	} else if (cpus->limit == cpus->allowed) {
		blame_affinity(draft, facts);
	} else if (cpus->limit == cpus->quota) {
		pb_strbuf_addf(&draft->evidence, "its cgroup's quota is worth %u of the %u CPUs",
			       cpus->quota, cpus->online);
		pb_strbuf_addf(&draft->remedy,
			       "raise the cgroup's cpu.max (CPUQuota= in systemd, --cpus "
			       "for a container), then start the program again");
	} else if (cpus->limited_by_environment) {
		pb_strbuf_addf(&draft->evidence, "PHYSBUF_THREADS is %u", cpus->limit);
		pb_strbuf_addf(&draft->remedy, "start the program without that variable");
		pb_strbuf_addf(&draft->command, "unset PHYSBUF_THREADS");
	} else {
		pb_strbuf_addf(&draft->evidence, "physbuf_set_thread_limit() set a limit of %u",
			       cpus->limit);
		pb_strbuf_addf(&draft->remedy, "call physbuf_set_thread_limit(0)");
	}
}

void pb_judge_cpus(const struct pb_trial *trial)
{
	const struct pb_facts *facts = trial->facts;
	unsigned int used = facts->plan.threads, wanted = facts->wanted_threads;
	bool held_back = 2 * used <= MIN(wanted, facts->cpus.online);
	bool too_small =
		facts->plan.route == PB_ROUTE_STAGED && 2 * used <= wanted && used < SMALL_MACHINE;
	struct pb_draft *draft;

	if (used >= ENOUGH_THREADS || !(held_back || too_small))
		return;
	draft = pb_found(trial, PB_FOUND_FEW_CPUS,
			 held_back ? PHYSBUF_SEVERITY_WARNING : PHYSBUF_SEVERITY_NOTE);
	pb_strbuf_addf(&draft->cause,
		       "the copy could use %u threads, but the process may run only %u", wanted,
		       used);
	pb_say_rate(draft, trial, thread_rate(facts));
	blame_limit(draft, facts);
}
