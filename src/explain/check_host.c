// SPDX-License-Identifier: MIT
/* Checks of host memory and the CPUs: CUDA registration, page size, NUMA node and threads. */

#include "explain/explain.h"

/* The part of the bandwidth that may be left between sockets. It was not measured. */
#define REMOTE_SHARE 0.5

/* More threads than this add little to any route. */
#define ENOUGH_THREADS 8

/* A machine with fewer CPUs than this cannot stage at the speed of a modern link. */
#define SMALL_MACHINE 4

/* The bandwidth comes last, since the report then says whether it was measured. */
static void add_staging_cost(struct pb_finding *finding, const struct pb_check *check)
{
	double thread = pb_estimate_thread(check->facts);

	pb_cost(finding, "staging occupies %u of the CPUs; ", check->facts->plan.threads);
	if (thread > 0)
		pb_cost(finding, "a stream keeps one CPU busy for about every %s; ",
			PB_BANDWIDTH(thread));
	pb_add_bandwidth_cost(finding, check);
}

static void report_not_registered(const struct pb_check *check)
{
	struct pb_finding *finding = pb_endpoint_finding(check, PB_FINDING_NOT_REGISTERED);

	if (check->facts->size < PB_LARGE_COPY)
		finding->severity = PHYSBUF_SEVERITY_NOTE;
	pb_cause(finding,
		 "is pageable, not registered with CUDA, so the CPU also copies each byte");
	add_staging_cost(finding, check);
	if (check->endpoint->source) {
		pb_evidence(finding, "the application's cudaHostRegister() call does not cover it");
		pb_remedy(finding, "register all of it, or leave the registration to the library");
	} else {
		pb_evidence(finding, "it is in no buffer, and CUDA does not know it");
		pb_remedy(finding, "get it from physbuf_open(), or pass it to physbuf_wrap() once");
	}
}

/* Unlike a mapping of /dev/mem, device DAX has struct pages, which CUDA can page-lock. */
static void suggest_instead_of_devmem(struct pb_finding *finding, const struct pb_check *check)
{
#ifdef __x86_64__
	const char *memory = "device DAX", *option = "--dax";
#else
	const char *memory = "huge pages", *option = "--huge";
#endif

	pb_remedy(finding, "move the buffer to %s, which CUDA can register and which needs no root",
		  memory);
	pb_command(finding, "physbuf reserve %s %s",
		   PB_SIZE_SPEC(pb_round_up(check->endpoint->size, MIB)), option);
}

static void report_registration_failed(const struct pb_check *check)
{
	const struct pb_endpoint_facts *endpoint = check->endpoint;
	bool off = endpoint->cuda_option == PB_CUDA_OFF;
	struct pb_finding *finding = pb_endpoint_finding(check, PB_FINDING_REGISTRATION_REFUSED);

	pb_cause(finding, "is not registered with CUDA, because %s, so copies are staged",
		 off ? "cuda=off forbids it" : "cudaHostRegister() rejected it");
	pb_evidence(finding, "%s", endpoint->cuda_error);
	add_staging_cost(finding, check);

	if (off) {
		pb_remedy(finding, "open it without cuda=off");
		return;
	}
	if (endpoint->allocated || endpoint->has_pages)
		pb_remedy(finding, "this kind of memory can be page-locked, so remove the cause "
				   "that the driver gives, and call physbuf_prepare()");
	else if (endpoint->cache.backing == PB_BACKING_DEVMEM && endpoint->reserved)
		suggest_instead_of_devmem(finding, check);
	else
		pb_remedy(finding, "use a huge:, anon: or dax: buffer, which CUDA can page-lock");

	if (endpoint->cache.io && !pb_is_slow_cache(endpoint->cache.type) &&
	    endpoint->cuda_option != PB_CUDA_IO) {
		/* The library registers cached memory as I/O memory only when it is asked to. */
		finding->severity = PHYSBUF_SEVERITY_NOTE;
		pb_remedy(finding, "; or open it with cuda=io, and flush the CPU's cache around "
				   "every GPU access other than the library's own copies");
	} else {
		pb_remedy(finding, "; physbuf doctor shows what this driver can register");
	}
}

static void report_not_prepared(const struct pb_check *check)
{
	struct pb_finding *finding = pb_endpoint_finding(check, PB_FINDING_NOT_PREPARED);

	pb_cause(finding, "was not yet registered with CUDA, and a first copy waits for that");
	pb_evidence(finding, "it was opened before CUDA started; this report has now tried to "
			     "register it");
	pb_cost(finding, "up to %.0f ms, once",
		MAX(1e3 * pb_estimate_registration(check->endpoint), 1));
	pb_remedy(finding, "call physbuf_prepare(buf, %d) before the acquisition starts",
		  check->other->gpu.index);
}

static void check_registration(const struct pb_check *check)
{
	const struct pb_endpoint_facts *endpoint = check->endpoint;

	if (endpoint->type == PB_MEMORY_PAGEABLE && endpoint->source &&
	    endpoint->cuda == PHYSBUF_CUDA_STAGED)
		report_registration_failed(check);
	else if (endpoint->type == PB_MEMORY_PAGEABLE)
		report_not_registered(check);
	if (endpoint->was_untried)
		report_not_prepared(check);
}

static void add_hugetlb_remedy(struct pb_finding *finding, const struct pb_check *check)
{
	const struct pb_facts *facts = check->facts;
	uint64_t pages = pb_div_up(check->endpoint->size, facts->huge_page);

	if (facts->pool.available < pages) {
		pb_remedy(
			finding,
			"add pages to the huge page pool, at boot with hugepages= if this command gives too few, then ");
		pb_write_command(finding, !facts->root, facts->pool.path, "%" PRIu64,
				 facts->pool.total + pages - facts->pool.available);
	}
	pb_remedy(finding, "open it as huge:%s", PB_SIZE_SPEC(check->endpoint->size));
	if (check->endpoint->allocated && check->endpoint->shared)
		pb_remedy(finding, " with its name=, after unlinking that and mounting hugetlbfs");
}

static void check_page_size(const struct pb_check *check)
{
	const struct pb_endpoint_facts *endpoint = check->endpoint;
	const struct pb_facts *facts = check->facts;
	size_t size = endpoint->size;
	struct pb_finding *finding;

	if (!endpoint->small_pages || size < PB_MANY_PAGES)
		return;
	finding = pb_endpoint_finding(check, PB_FINDING_SMALL_PAGES);
	if (!endpoint->allocated)
		finding->severity = PHYSBUF_SEVERITY_NOTE;
	pb_cause(finding, "is on small pages");
	pb_evidence(finding, "its %s take %zu pages of %s", PB_SIZE(size),
		    pb_div_up(size, endpoint->page_size), PB_SIZE(endpoint->page_size));
	pb_cost(finding,
		"registration takes about %.0f ms, copies miss the TLB more often, and a "
		"card may need a scatter-gather descriptor for each page",
		1e3 * pb_estimate_registration(endpoint));

	if (facts->thp.page && !facts->thp.enabled && !endpoint->shared) {
		pb_evidence(finding, "; transparent huge pages are off");
		pb_remedy(finding, "enable transparent huge pages, then open it as anon:%s",
			  PB_SIZE_SPEC(size));
		pb_write_command(finding, !facts->root, facts->thp.path, "madvise");
	} else if (facts->huge_page && (endpoint->allocated || endpoint->shared)) {
		add_hugetlb_remedy(finding, check);
	} else {
		pb_remedy(finding, "get it from physbuf_open() as %s, which picks the best pages",
			  PB_SIZE_SPEC(size));
	}
}

static void check_node(const struct pb_check *check)
{
	const struct pb_endpoint_facts *endpoint = check->endpoint, *other = check->other;
	bool gpu = other->type == PB_MEMORY_GPU;
	int near = gpu ? other->node : check->facts->cpus.node;
	struct pb_finding *finding;

	if (endpoint->node < 0 || near < 0 || endpoint->node == near)
		return;
	finding = pb_endpoint_finding(check, PB_FINDING_WRONG_NODE);
	pb_cause(finding, "is on NUMA node %d, but the %s on node %d", endpoint->node,
		 gpu ? "GPU is" : "CPUs that copy it are", near);
	if (gpu)
		pb_evidence(finding, "the numa_node of %s is %d", other->gpu.cuda.pci, near);
	else
		pb_evidence(finding, "every CPU in the affinity mask is on node %d", near);

	if (!pb_add_measured_cost(finding, check)) {
		finding->bandwidth = gpu ? REMOTE_SHARE * pb_estimate_link(check->facts) : 0;
		pb_cost(finding, "crossing between sockets can halve the bandwidth");
	}

	if (endpoint->cache.io || endpoint->cache.backing == PB_BACKING_DAX)
		pb_remedy(finding, "reserve a range on node %d", near);
	else
		pb_remedy(finding, "allocate it with node=%d", near);
	if (gpu && endpoint->allocated)
		pb_remedy(finding, " or near=%s", other->gpu.cuda.pci);
	pb_remedy(finding, ", or use %s on node %d", gpu ? "a GPU" : "CPUs", endpoint->node);
}

void pb_check_host(const struct pb_check *check)
{
	if (check->other->type == PB_MEMORY_GPU)
		check_registration(check);
	check_node(check);
	check_page_size(check);
}

static void explain_affinity(struct pb_finding *finding, const struct pb_facts *facts)
{
	const struct pb_cpu_facts *cpus = &facts->cpus;

	pb_evidence(finding, "its affinity mask has %u of %u CPUs", cpus->allowed, cpus->usable);
	pb_remedy(finding, "allow the process more CPUs");
	pb_command(finding, "taskset %s ", facts->spec ? "-c" : "-a -c -p");
	pb_strbuf_add_shell(&finding->command, cpus->usable_list);
	if (facts->spec) {
		pb_command(finding, " physbuf why ");
		pb_strbuf_add_shell(&finding->command, facts->spec);
	} else {
		pb_command(finding, " %d", facts->pid);
	}
}

static void explain_thread_limit(struct pb_finding *finding, const struct pb_facts *facts)
{
	const struct pb_cpu_facts *cpus = &facts->cpus;

	if (cpus->limit >= cpus->online) {
		pb_evidence(finding, "the machine has no more CPUs online");
		pb_remedy(finding, "use memory that CUDA can register, which needs no CPU copy");
	} else if (cpus->limit == cpus->allowed && cpus->allowed < cpus->usable) {
		explain_affinity(finding, facts);
	} else if (cpus->limit == cpus->allowed) {
		pb_evidence(finding, "its cpuset has %u of %u CPUs", cpus->usable, cpus->online);
		pb_remedy(finding, "add CPUs to cpuset.cpus of the cgroup or the container");
	} else if (cpus->limit == cpus->quota) {
		pb_evidence(finding, "its cgroup's quota is %u of %u CPUs", cpus->quota,
			    cpus->online);
		pb_remedy(finding, "raise the cgroup's cpu.max (CPUQuota= in systemd, --cpus for a "
				   "container), then restart the program");
	} else if (cpus->limited_by_environment) {
		pb_evidence(finding, "PHYSBUF_THREADS is %u", cpus->limit);
		pb_remedy(finding, "start the program without that variable");
		pb_command(finding, "unset PHYSBUF_THREADS");
	} else {
		pb_evidence(finding, "physbuf_set_thread_limit() set a limit of %u", cpus->limit);
		pb_remedy(finding, "call physbuf_set_thread_limit(0)");
	}
}

void pb_check_cpus(const struct pb_check *check)
{
	const struct pb_facts *facts = check->facts;
	unsigned int used = facts->plan.threads, wanted = facts->wanted_threads;
	bool restricted = 2 * used <= MIN(wanted, facts->cpus.online);
	bool small_machine =
		facts->plan.route == PB_ROUTE_STAGED && 2 * used <= wanted && used < SMALL_MACHINE;
	struct pb_finding *finding;

	if (used >= ENOUGH_THREADS || !(restricted || small_machine))
		return;
	finding = pb_report_add(check->report, PB_FINDING_FEW_CPUS);
	if (!restricted)
		finding->severity = PHYSBUF_SEVERITY_NOTE;
	pb_cause(finding, "the copy runs on only %u thread%s, as the process may run no more", used,
		 used == 1 ? "" : "s");
	pb_add_bandwidth_cost(finding, check);
	explain_thread_limit(finding, facts);
}
