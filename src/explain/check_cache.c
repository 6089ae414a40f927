// SPDX-License-Identifier: MIT
/* Findings about a mapping's cache type. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "explain/check.h"

/* Typical rates, for estimates. A read waits for each load; a write does not. */
#define MEMCPY_READ (60 * PB_MB_S)
#define CUDA_MEMCPY_READ (14 * PB_MB_S)
#define THREAD_READ (600 * PB_MB_S)
#define THREAD_BAR_READ (60 * PB_MB_S)
#define THREAD_WRITE (500 * PB_MB_S)
#define BEST_READ (4 * PB_GB_S)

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

static enum physbuf_severity severity(const struct pb_trial *trial)
{
	const struct pb_facts *facts = trial->facts;

	if (facts->foreign ? holds_registers(trial->endpoint) :
			     facts->plan.route == PB_ROUTE_DIRECT)
		return PHYSBUF_SEVERITY_NOTE;

	/* Another program may only ever write to a write-combining mapping. */
	if (trial->written ||
	    (facts->foreign && trial->endpoint->cache.cause == PB_CAUSE_WC_REQUESTED))
		return PHYSBUF_SEVERITY_WARNING;
	return PHYSBUF_SEVERITY_PROBLEM;
}

static double estimate(const struct pb_trial *trial)
{
	const struct pb_cache_info *cache = &trial->endpoint->cache;
	bool slow_bar = cache->pci[0] && cache->type != PHYSBUF_CACHE_WRITE_COMBINING;
	double threads = trial->facts->plan.threads;

	if (trial->written)
		return threads * THREAD_WRITE;
	if (!trial->endpoint->streamed)
		return trial->other->type == PB_MEMORY_GPU ? CUDA_MEMCPY_READ : MEMCPY_READ;
	return MIN(threads * (slow_bar ? THREAD_BAR_READ : THREAD_READ), BEST_READ);
}

static void say_cost(struct pb_draft *draft, const struct pb_trial *trial)
{
	if (trial->facts->foreign) {
		draft->bytes_per_second = MEMCPY_READ;
		pb_strbuf_addf(&draft->cost,
			       "memcpy reads such memory at about %s, and cudaMemcpy at %s",
			       PB_RATE(MEMCPY_READ), PB_RATE(CUDA_MEMCPY_READ));
	} else if (trial->facts->plan.route == PB_ROUTE_DIRECT) {
		pb_strbuf_addf(&draft->cost,
			       "none for this copy, which the GPU makes by itself; the CPU's "
			       "own accesses are slow");
		return;
	} else {
		pb_say_rate(draft, trial, estimate(trial));
	}
	if (!draft->measured)
		pb_strbuf_addf(&draft->cost, "; cached memory typically gives 10 GB/s or more");
}

static void say_overlaps(struct pb_strbuf *text, const struct pb_cache_info *cache)
{
	for (unsigned int i = 0; i < cache->overlap_count; i++) {
		const struct pb_overlap *overlap = &cache->overlaps[i];

		pb_strbuf_addf(text, "; process %d (%s) also maps %s at %#" PRIx64 "%s",
			       overlap->pid, overlap->command, PB_SIZE(overlap->physical.size),
			       overlap->physical.address, overlap->o_sync ? ", with O_SYNC" : "");
	}
	if (cache->hidden_overlap)
		pb_strbuf_addf(
			text,
			"; the PAT list has a mapping of it by a driver or an unseen process");
	if (cache->likely && (cache->overlap_count || cache->hidden_overlap))
		pb_strbuf_addf(text,
			       "; which mapping came first, and set the type, cannot be told");
}

/* Starts a finding whose cause reads "... is uncached, because ". */
static struct pb_draft *accuse(const struct pb_trial *trial, enum pb_finding finding)
{
	const struct pb_cache_info *cache = &trial->endpoint->cache;
	struct pb_draft *draft = pb_found_in_side(trial, finding, severity(trial));

	pb_strbuf_addf(&draft->cause, "is %s, %sbecause ", pb_cache_name(cache->type),
		       cache->likely ? "probably " : "");
	pb_strbuf_addf(&draft->evidence, "%s", cache->evidence);
	if (cache->o_sync_fd >= 0)
		pb_strbuf_addf(&draft->evidence, "; descriptor %d has O_SYNC or O_DSYNC",
			       cache->o_sync_fd);
	say_overlaps(&draft->evidence, cache);
	say_cost(draft, trial);
	if (trial->facts->foreign && holds_registers(trial->endpoint))
		pb_strbuf_addf(&draft->remedy,
			       "none if these are registers, which must be uncached; else ");
	return draft;
}

static bool is_opened(const struct pb_endpoint_facts *endpoint)
{
	return endpoint->source && strcmp(endpoint->source, "wrap") != 0;
}

static void say_unmap_others(struct pb_strbuf *text, const struct pb_cache_info *cache)
{
	pb_strbuf_addf(text, "remove every other mapping of these pages");
	for (unsigned int i = 0; i < cache->overlap_count; i++)
		pb_strbuf_addf(text, "%s process %d", i ? "," : ", as in", cache->overlaps[i].pid);
}

static void judge_o_sync(const struct pb_trial *trial)
{
	const struct pb_endpoint_facts *endpoint = trial->endpoint;
	const struct pb_cache_info *cache = &endpoint->cache;
	struct pb_draft *draft = accuse(trial, PB_FOUND_O_SYNC);

	pb_strbuf_addf(&draft->cause, "%s was opened with O_SYNC",
		       endpoint->path[0] ? endpoint->path : "its file");
	if (cache->likely)
		pb_strbuf_addf(&draft->evidence, "; %s",
			       cache->o_sync ?
				       "the file is also open without it" :
				       "the descriptor is closed, so its flags cannot be read");

	if (is_opened(endpoint))
		pb_strbuf_addf(&draft->remedy,
			       "open it with cache=wb, and pass no descriptor with O_SYNC");
	else
		pb_strbuf_addf(&draft->remedy, "take O_SYNC and O_DSYNC out of the open() call");
	if (endpoint->reserved && !is_opened(endpoint))
		pb_strbuf_addf(&draft->remedy,
			       ", or use physbuf_open() with reserved:%s@%#" PRIx64
			       ", which is cached",
			       PB_SIZE_SPEC(cache->physical.size), cache->physical.address);
	if (cache->overlap_count || cache->hidden_overlap) {
		pb_strbuf_addf(&draft->remedy, "; first ");
		say_unmap_others(&draft->remedy, cache);
	}
	pb_strbuf_addf(&draft->remedy,
		       "; a cached mapping is right for RAM if the device's DMA is coherent, "
		       "as on x86, and otherwise needs physbuf_sync_for_cpu()");
}

static void judge_overlap(const struct pb_trial *trial)
{
	const struct pb_cache_info *cache = &trial->endpoint->cache;
	struct pb_draft *draft = accuse(trial, PB_FOUND_OVERLAP);

	pb_strbuf_addf(&draft->cause, "it took the type of an earlier mapping of the same pages");
	if (cache->overlap_count || cache->hidden_overlap) {
		say_unmap_others(&draft->remedy, cache);
		pb_strbuf_addf(&draft->remedy, ", then map it again");
	} else {
		pb_strbuf_addf(&draft->remedy, "map it again, now that the other mapping is gone");
	}
	pb_strbuf_addf(&draft->remedy,
		       "; one shared page sets the type for as long as a mapping lives");
}

static void judge_mtrr(const struct pb_trial *trial)
{
	const struct pb_cache_info *cache = &trial->endpoint->cache;
	struct pb_draft *draft = accuse(trial, PB_FOUND_MTRR);

	if (cache->mtrr < 0)
		pb_strbuf_addf(&draft->cause, "no write-back MTRR covers it");
	else
		pb_strbuf_addf(&draft->cause, "MTRR %d, over %s at %#" PRIx64 ", is not write-back",
			       cache->mtrr, PB_SIZE(cache->mtrr_range.size),
			       cache->mtrr_range.address);

	/* Caching a device's registers can hang the machine. */
	if (trial->endpoint->mtrr_reserved) {
		pb_strbuf_addf(&draft->remedy,
			       "remove that MTRR, which covers only reserved RAM, then map "
			       "the range again");
		pb_say_write(draft, !trial->facts->root, "/proc/mtrr", "disable=%d", cache->mtrr);
	} else {
		pb_strbuf_addf(
			&draft->remedy,
			"use RAM elsewhere (physbuf reserve %s proposes some), or update the "
			"firmware; do not change the MTRRs, since this range may hold a device",
			PB_SIZE_SPEC(trial->endpoint->size));
	}
	if (cache->o_sync)
		pb_strbuf_addf(&draft->remedy, "; also open the file without O_SYNC");
}

static void judge_bar(const struct pb_trial *trial)
{
	const struct pb_cache_info *cache = &trial->endpoint->cache;
	struct pb_draft *draft = accuse(trial, PB_FOUND_BAR);

	pb_strbuf_addf(&draft->cause, "it is a device's own memory, across PCIe");
	if (cache->pci[0])
		pb_strbuf_addf(&draft->cause, ": BAR %u of %s", cache->bar, cache->pci);
	if (trial->written)
		pb_strbuf_addf(&draft->remedy, "have the card fetch the data from RAM by DMA");
	else
		pb_strbuf_addf(&draft->remedy, USE_RAM);
	if (cache->prefetchable)
		pb_strbuf_addf(
			&draft->remedy,
			"; failing that, unmap it and map file:/sys/bus/pci/devices/%s/resource%u_wc "
			"instead, which combines writes and lets streaming loads take whole lines",
			cache->pci, cache->bar);
}

static void judge_device_memory(const struct pb_trial *trial)
{
	struct pb_draft *draft = accuse(trial, PB_FOUND_DEVICE_MEMORY);

	pb_strbuf_addf(&draft->cause,
		       "arm64 maps all of /dev/mem but the kernel's RAM as Device memory");
	pb_strbuf_addf(
		&draft->remedy,
		"no flag changes that, so use cached memory: huge:%s, or a u-dma-buf buffer; unless "
		"the device is coherent, hand it over with physbuf_sync_for_cpu() and "
		"physbuf_sync_for_device()",
		PB_SIZE_SPEC(trial->endpoint->size));
}

static void judge_driver(const struct pb_trial *trial)
{
	struct pb_draft *draft = accuse(trial, PB_FOUND_DRIVER);

	pb_strbuf_addf(&draft->cause, "its driver maps it so");
	if (trial->endpoint->cache.backing == PB_BACKING_UDMABUF)
		pb_strbuf_addf(&draft->remedy,
			       "set the buffer's sync_mode to 1 and open it with cache=wb");
	else
		pb_strbuf_addf(&draft->remedy, "ask the driver for a cached mapping, or " USE_RAM);
}

static void judge_unexplained(const struct pb_trial *trial)
{
	const struct pb_cache_info *cache = &trial->endpoint->cache;
	struct pb_draft *draft = pb_found_in_side(trial, PB_FOUND_UNEXPLAINED, severity(trial));

	pb_strbuf_addf(&draft->cause,
		       "is uncached or write-combining, for a reason that cannot be seen");
	pb_strbuf_addf(&draft->evidence, "%s", cache->evidence);
	say_overlaps(&draft->evidence, cache);
	say_cost(draft, trial);
	pb_strbuf_addf(&draft->remedy,
		       "if it is RAM, map it without O_SYNC or ask its driver for a cached "
		       "mapping; if it is a device's memory, " USE_RAM);
}

static void judge_combining_read(const struct pb_trial *trial)
{
	const struct pb_cache_info *cache = &trial->endpoint->cache;
	struct pb_draft *draft = pb_found_in_side(trial, PB_FOUND_COMBINING_READ, severity(trial));

	pb_strbuf_addf(&draft->cause, "is write-combining, which speeds writes but caches no read");
	pb_strbuf_addf(&draft->evidence, "%s", cache->evidence);
	say_cost(draft, trial);
	if (trial->facts->foreign)
		pb_strbuf_addf(&draft->remedy, "none if it is only written; else ");
	if (cache->pci[0])
		pb_strbuf_addf(&draft->remedy, USE_RAM);
	else
		pb_strbuf_addf(&draft->remedy,
			       "read it through a cached mapping (cache=wb), which needs "
			       "coherent DMA or physbuf_sync_for_cpu()");
}

static void judge_unknown(const struct pb_trial *trial)
{
	const struct pb_facts *facts = trial->facts;
	bool devmem = trial->endpoint->cache.backing == PB_BACKING_DEVMEM;
	enum physbuf_severity most =
		facts->foreign && !devmem ? PHYSBUF_SEVERITY_NOTE : PHYSBUF_SEVERITY_WARNING;
	enum physbuf_severity if_slow = severity(trial);
	struct pb_draft *draft =
		pb_found_in_side(trial, PB_FOUND_CACHE_UNKNOWN, MIN(most, if_slow));

	pb_strbuf_addf(&draft->cause, "has an unknown cache type, and may be uncached");
	pb_strbuf_addf(&draft->evidence, "%s", trial->endpoint->cache.evidence);
	if (!pb_say_measured(draft, trial))
		pb_strbuf_addf(&draft->cost,
			       "if it is uncached, reads are 10 to 1,000 times slower");

	if (devmem && facts->pat_unmounted) {
		pb_strbuf_addf(&draft->remedy,
			       "mount debugfs, which has the PAT list, and ask again");
		pb_strbuf_addf(&draft->command, "mount -t debugfs debugfs /sys/kernel/debug");
	} else if (devmem && !facts->root) {
		pb_strbuf_addf(&draft->remedy, "ask again as root");
		if (facts->foreign)
			pb_strbuf_addf(&draft->command, "sudo physbuf why --pid %d", facts->pid);
	} else {
		pb_strbuf_addf(&draft->remedy,
			       "if reading it is harmless, copy 1 MiB or more from it with "
			       "physbuf_copy(), after which physbuf_explain() times it");
	}
}

static void judge_not_granted(const struct pb_trial *trial)
{
	const struct pb_cache_info *cache = &trial->endpoint->cache;
	struct pb_draft *draft =
		pb_found_in_side(trial, PB_FOUND_NOT_GRANTED, PHYSBUF_SEVERITY_NOTE);

	pb_strbuf_addf(&draft->cause, "is write-back, though %s was asked for",
		       pb_cache_name(cache->asked));
	pb_strbuf_addf(&draft->evidence, "%s", cache->evidence);
	pb_strbuf_addf(&draft->cost,
		       "none in speed; a device that is not coherent could miss the cache");
	pb_strbuf_addf(&draft->remedy,
		       "stop asking, or demand the type with cache= to get a refusal");
}

static void judge_not_wrapped(const struct pb_trial *trial)
{
	struct pb_draft *draft =
		pb_found_in_side(trial, PB_FOUND_NOT_WRAPPED, PHYSBUF_SEVERITY_WARNING);

	pb_strbuf_addf(&draft->cause, "is in no buffer, so %s as if it were cached, by memcpy",
		       trial->written ? "it is written" : "copies of under 1 MiB from it are made");
	pb_strbuf_addf(&draft->evidence, "no open handle covers %#" PRIxPTR,
		       trial->endpoint->address);
	if (trial->written) {
		pb_strbuf_addf(&draft->cost,
			       "memcpy may store a byte twice, and on arm64 raise SIGBUS");
	} else {
		draft->bytes_per_second = MEMCPY_READ;
		pb_strbuf_addf(&draft->cost, "those run at about %s, and on arm64 may raise SIGBUS",
			       PB_RATE(MEMCPY_READ));
	}
	pb_strbuf_addf(&draft->remedy,
		       "pass the mapping to physbuf_wrap() once, before the first copy");
}

static void judge_slow(const struct pb_trial *trial)
{
	static void (*const judges[])(const struct pb_trial *trial) = {
		[PB_CAUSE_NONE] = judge_unexplained,
		[PB_CAUSE_O_SYNC] = judge_o_sync,
		[PB_CAUSE_OVERLAP] = judge_overlap,
		[PB_CAUSE_MTRR] = judge_mtrr,
		[PB_CAUSE_BAR] = judge_bar,
		[PB_CAUSE_DEVICE_MEMORY] = judge_device_memory,
		[PB_CAUSE_WC_REQUESTED] = judge_combining_read,
		[PB_CAUSE_DRIVER] = judge_driver,
		[PB_CAUSE_TIMED] = judge_unexplained,
	};
	const struct pb_cache_info *cache = &trial->endpoint->cache;

	/* Writing is what write-combining is for. */
	if (!trial->written || cache->type != PHYSBUF_CACHE_WRITE_COMBINING)
		judges[cache->cause](trial);
}

void pb_judge_cache(const struct pb_trial *trial)
{
	const struct pb_endpoint_facts *endpoint = trial->endpoint;

	if (endpoint->cache.type == PHYSBUF_CACHE_WRITE_BACK) {
		if (pb_is_slow_cache(endpoint->cache.asked))
			judge_not_granted(trial);
		return;
	}

	if (endpoint->cache.type == PHYSBUF_CACHE_UNKNOWN)
		judge_unknown(trial);
	else
		judge_slow(trial);
	if (!endpoint->source && !trial->facts->foreign &&
	    trial->facts->plan.route != PB_ROUTE_DIRECT)
		judge_not_wrapped(trial);
}
