// SPDX-License-Identifier: MIT
/* Checks of a mapping's cache type. */

#include "explain/explain.h"

/* A mapping this small that is not known to be RAM holds registers, which must stay uncached. */
#define REGISTERS_MAX (256 * KIB)

#define USE_RAM "have the card write to RAM by DMA, into a reserved: or huge: buffer"

static bool holds_registers(const struct pb_endpoint_facts *endpoint)
{
	if (endpoint->reserved || endpoint->cache.ram)
		return false;
	return endpoint->size <= REGISTERS_MAX ||
	       (endpoint->cache.pci[0] && !endpoint->cache.prefetchable);
}

/* How much a slow cache type matters for this endpoint. */
static enum physbuf_severity severity(const struct pb_check *check)
{
	const struct pb_facts *facts = check->facts;

	if (facts->foreign ? holds_registers(check->endpoint) :
			     facts->plan.route == PB_ROUTE_DIRECT)
		return PHYSBUF_SEVERITY_NOTE;

	/* Another program might never read its write-combining mapping. */
	if (check->written ||
	    (facts->foreign && check->endpoint->cache.cause == PB_CAUSE_WC_REQUESTED))
		return PHYSBUF_SEVERITY_WARNING;
	return PHYSBUF_SEVERITY_PROBLEM;
}

static void add_cost(struct pb_finding *finding, const struct pb_check *check)
{
	if (check->facts->foreign) {
		finding->bandwidth = PB_MEMCPY_UNCACHED;
		pb_cost_of_uncached_reads(finding);
	} else if (check->facts->plan.route == PB_ROUTE_DIRECT) {
		pb_cost(finding, "none for this copy, which is DMA by the GPU; CPU access is slow");
		return;
	} else {
		pb_add_bandwidth_cost(finding, check);
	}
	if (!finding->measured)
		pb_cost(finding, "; memcpy alone copies cached memory at about %s",
			PB_BANDWIDTH(PB_MEMCPY_CACHED));
}

static bool has_overlap(const struct pb_cache_info *cache)
{
	return cache->overlap_count || cache->hidden_overlap;
}

static void add_overlap_evidence(struct pb_finding *finding, const struct pb_cache_info *cache)
{
	for (unsigned int i = 0; i < cache->overlap_count; i++) {
		const struct pb_overlap *overlap = &cache->overlaps[i];

		pb_evidence(finding, "; process %d (%s) also maps %s at %#" PRIx64 "%s",
			    overlap->pid, overlap->command, PB_SIZE(overlap->physical.size),
			    overlap->physical.address, overlap->o_sync ? ", with O_SYNC" : "");
	}
	if (cache->hidden_overlap)
		pb_evidence(finding,
			    "; the PAT list shows that a driver or a hidden process maps it");
	if (cache->likely && has_overlap(cache))
		pb_evidence(finding, "; which mapping came first, and set the type, is unknown");
}

static void add_unmap_remedy(struct pb_finding *finding, const struct pb_cache_info *cache)
{
	pb_remedy(finding, "remove every other mapping of these pages");
	for (unsigned int i = 0; i < cache->overlap_count; i++)
		pb_remedy(finding, "%s process %d", i ? "," : ", as in", cache->overlaps[i].pid);
}

/* Starts a finding with the evidence for the endpoint's cache type. */
static struct pb_finding *cache_finding(const struct pb_check *check, enum pb_finding_id id)
{
	struct pb_finding *finding = pb_endpoint_finding(check, id);

	finding->severity = MIN(finding->severity, severity(check));
	pb_evidence(finding, "%s", check->endpoint->cache.evidence);
	return finding;
}

/* Starts a finding whose cause reads "... is uncached, because ". */
static struct pb_finding *uncached_finding(const struct pb_check *check, enum pb_finding_id id)
{
	const struct pb_cache_info *cache = &check->endpoint->cache;
	struct pb_finding *finding = cache_finding(check, id);

	pb_cause(finding, "is %s, %sbecause ", pb_cache_name(cache->type),
		 cache->likely ? "probably " : "");
	if (cache->o_sync_fd >= 0)
		pb_evidence(finding, "; descriptor %d has O_SYNC or O_DSYNC", cache->o_sync_fd);
	add_overlap_evidence(finding, cache);
	add_cost(finding, check);
	if (check->facts->foreign && holds_registers(check->endpoint))
		pb_remedy(finding,
			  "none if these are registers, which must be uncached; otherwise ");
	return finding;
}

static void report_o_sync(const struct pb_check *check, const struct pb_cache_info *cache)
{
	const struct pb_endpoint_facts *endpoint = check->endpoint;
	bool opened_by_library = endpoint->source && strcmp(endpoint->source, "wrap") != 0;
	struct pb_finding *finding = uncached_finding(check, PB_FINDING_UNCACHED_O_SYNC);

	pb_cause(finding, "%s was opened with O_SYNC",
		 *endpoint->path ? endpoint->path : "its file");
	if (cache->likely && cache->o_sync)
		pb_evidence(finding, "; the file is also open without that flag");
	else if (cache->likely)
		pb_evidence(finding, "; the descriptor is closed, so its flags cannot be read");

	if (opened_by_library)
		pb_remedy(finding, "open it with cache=wb, and pass no descriptor with O_SYNC");
	else
		pb_remedy(finding, "remove O_SYNC and O_DSYNC from the open() call");
	if (endpoint->reserved && !opened_by_library)
		pb_remedy(finding, ", or open reserved:%s@%#" PRIx64 ", which is cached",
			  PB_SIZE_SPEC(cache->physical.size), cache->physical.address);
	if (has_overlap(cache)) {
		pb_remedy(finding, "; first ");
		add_unmap_remedy(finding, cache);
	}
	pb_remedy(finding, "; a cached mapping of RAM is correct if the device's DMA is coherent, "
			   "as on x86, and otherwise needs physbuf_sync_for_cpu()");
}

static void report_overlap(const struct pb_check *check, const struct pb_cache_info *cache)
{
	struct pb_finding *finding = uncached_finding(check, PB_FINDING_UNCACHED_OVERLAP);

	pb_cause(finding, "it inherited the type of an earlier mapping of the same pages");
	if (has_overlap(cache)) {
		add_unmap_remedy(finding, cache);
		pb_remedy(finding, ", then map it again");
	} else {
		pb_remedy(finding, "map it again, now that the other mapping is gone");
	}
	pb_remedy(finding, "; one shared page sets the type for the lifetime of a mapping");
}

static void report_mtrr(const struct pb_check *check, const struct pb_cache_info *cache)
{
	struct pb_finding *finding = uncached_finding(check, PB_FINDING_UNCACHED_MTRR);

	if (cache->mtrr < 0)
		pb_cause(finding, "no write-back MTRR covers it");
	else
		pb_cause(finding, "MTRR %d, over %s at %#" PRIx64 ", is not write-back",
			 cache->mtrr, PB_SIZE(cache->mtrr_range.size), cache->mtrr_range.address);

	/* Caching a device's registers can hang the machine. */
	if (check->endpoint->mtrr_reserved) {
		pb_remedy(finding,
			  "remove that MTRR, which covers only reserved RAM, and map again");
		pb_write_command(finding, !check->facts->root, "/proc/mtrr", "disable=%d",
				 cache->mtrr);
	} else {
		pb_remedy(finding,
			  "use other RAM (physbuf reserve %s proposes some), or update the "
			  "firmware; do not change the MTRRs, since this range may hold a device",
			  PB_SIZE_SPEC(check->endpoint->size));
	}
	if (cache->o_sync)
		pb_remedy(finding, "; also open the file without O_SYNC");
}

static void report_bar(const struct pb_check *check, const struct pb_cache_info *cache)
{
	struct pb_finding *finding = uncached_finding(check, PB_FINDING_UNCACHED_BAR);

	pb_cause(finding, "it is memory on a PCIe device");
	if (cache->pci[0])
		pb_cause(finding, ": BAR %u of %s", cache->bar, cache->pci);
	pb_remedy(finding,
		  check->written ? "have the card read the data from RAM by DMA" : USE_RAM);
	if (cache->prefetchable)
		pb_remedy(finding,
			  "; failing that, unmap it and map "
			  "file:/sys/bus/pci/devices/%s/resource%u_wc instead, which combines "
			  "writes and lets streaming loads fetch whole cache lines",
			  cache->pci, cache->bar);
}

static void report_device_memory(const struct pb_check *check, const struct pb_cache_info *cache)
{
	struct pb_finding *finding = uncached_finding(check, PB_FINDING_UNCACHED_DEVICE_MEMORY);

	(void)cache;
	pb_cause(finding, "ARM maps all of /dev/mem except the kernel's RAM as Device memory");
	pb_remedy(finding,
		  "no flag changes that, so use cached memory: huge:%s, or a u-dma-buf "
		  "buffer; unless the device is coherent, call physbuf_sync_for_cpu() and "
		  "physbuf_sync_for_device() around its DMA",
		  PB_SIZE_SPEC(check->endpoint->size));
}

static void report_driver(const struct pb_check *check, const struct pb_cache_info *cache)
{
	struct pb_finding *finding = uncached_finding(check, PB_FINDING_UNCACHED_DRIVER);

	pb_cause(finding, "its driver chose that type");
	if (cache->backing == PB_BACKING_UDMABUF)
		pb_remedy(finding, "set the buffer's sync_mode to 1 and open it with cache=wb");
	else
		pb_remedy(finding, "ask the driver for a cached mapping, or " USE_RAM);
}

static void report_unexplained(const struct pb_check *check, const struct pb_cache_info *cache)
{
	struct pb_finding *finding = cache_finding(check, PB_FINDING_UNCACHED_UNEXPLAINED);

	pb_cause(finding, "is uncached or write-combining, for an unknown reason");
	add_overlap_evidence(finding, cache);
	add_cost(finding, check);
	pb_remedy(finding, "if it is RAM, map it without O_SYNC or ask its driver for a cached "
			   "mapping; if it is memory on a device, " USE_RAM);
}

static void report_wc_read(const struct pb_check *check, const struct pb_cache_info *cache)
{
	struct pb_finding *finding = cache_finding(check, PB_FINDING_WRITE_COMBINING_READ);

	pb_cause(finding, "is write-combining, which speeds up writes but caches no reads");
	add_cost(finding, check);
	if (check->facts->foreign)
		pb_remedy(finding, "none if it is only written; otherwise ");
	if (cache->pci[0])
		pb_remedy(finding, USE_RAM);
	else
		pb_remedy(finding, "read it through a cached mapping (cache=wb), which needs "
				   "coherent DMA or physbuf_sync_for_cpu()");
}

static void report_unknown(const struct pb_check *check, const struct pb_cache_info *cache)
{
	const struct pb_facts *facts = check->facts;
	bool devmem = cache->backing == PB_BACKING_DEVMEM;
	struct pb_finding *finding = cache_finding(check, PB_FINDING_CACHE_UNKNOWN);

	if (facts->foreign && !devmem)
		finding->severity = PHYSBUF_SEVERITY_NOTE;
	pb_cause(finding, "has an unknown cache type, and may be uncached");
	if (!pb_add_measured_cost(finding, check))
		pb_cost_of_uncached_reads(finding);

	if (devmem && facts->pat_unmounted) {
		pb_remedy(finding, "mount debugfs, which has the PAT list, and repeat the report");
		pb_command(finding, "mount -t debugfs debugfs /sys/kernel/debug");
	} else if (devmem && !facts->root) {
		pb_remedy(finding, "repeat the report as root");
		if (facts->foreign)
			pb_command(finding, "sudo physbuf why --pid %d", facts->pid);
	} else {
		pb_remedy(finding,
			  "ask its driver; or, if reading it is harmless, copy 1 MiB or more "
			  "from its buffer, after which the report gives the bandwidth");
	}
}

static void report_not_granted(const struct pb_check *check, const struct pb_cache_info *cache)
{
	struct pb_finding *finding = cache_finding(check, PB_FINDING_CACHE_NOT_GRANTED);

	pb_cause(finding, "is write-back, though %s was asked for", pb_cache_name(cache->asked));
	pb_cost(finding, "none in speed, but a non-coherent device does not see the CPU's cache");
	pb_remedy(finding,
		  "drop the request, or require the type with cache= so that opening fails");
}

static void report_not_wrapped(const struct pb_check *check)
{
	struct pb_finding *finding = pb_endpoint_finding(check, PB_FINDING_NOT_WRAPPED);

	pb_cause(finding, "is in no buffer, so %s by memcpy, as if it were cached",
		 check->written ? "it is written" : "copies of under 1 MiB from it are made");
	pb_evidence(finding, "no open handle covers %#" PRIxPTR, check->endpoint->address);
	if (check->written) {
		pb_cost(finding, "memcpy may store a byte twice, and on arm64 may raise SIGBUS");
	} else {
		finding->bandwidth = PB_MEMCPY_UNCACHED;
		pb_cost(finding, "those copies run at about %s, and on arm64 may raise SIGBUS",
			PB_BANDWIDTH(PB_MEMCPY_UNCACHED));
	}
	pb_remedy(finding, "pass the mapping to physbuf_wrap() once, before the first copy");
}

static void (*const report_cause[])(const struct pb_check *, const struct pb_cache_info *) = {
	[PB_CAUSE_NONE] = report_unexplained,
	[PB_CAUSE_O_SYNC] = report_o_sync,
	[PB_CAUSE_OVERLAP] = report_overlap,
	[PB_CAUSE_MTRR] = report_mtrr,
	[PB_CAUSE_BAR] = report_bar,
	[PB_CAUSE_DEVICE_MEMORY] = report_device_memory,
	[PB_CAUSE_WC_REQUESTED] = report_wc_read,
	[PB_CAUSE_DRIVER] = report_driver,
	[PB_CAUSE_TIMED] = report_unexplained,
};

void pb_check_cache(const struct pb_check *check)
{
	const struct pb_cache_info *cache = &check->endpoint->cache;

	if (cache->type == PHYSBUF_CACHE_WRITE_BACK) {
		if (pb_is_slow_cache(cache->asked))
			report_not_granted(check, cache);
		return;
	}

	/* Write-combining is the right type for a destination. */
	if (cache->type == PHYSBUF_CACHE_UNKNOWN)
		report_unknown(check, cache);
	else if (!check->written || cache->type != PHYSBUF_CACHE_WRITE_COMBINING)
		report_cause[cache->cause](check, cache);
	if (!check->endpoint->source && !check->facts->foreign &&
	    check->facts->plan.route != PB_ROUTE_DIRECT)
		report_not_wrapped(check);
}
