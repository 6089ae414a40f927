/* SPDX-License-Identifier: MIT */
/* Why a copy is slow: the facts, the checks on them, and reports. */
#pragma once

#include "copy/copy.h"
#include "explain/catalogue.h"
#include "source/cache/cache.h"

/*
 * report.c: a list of findings. Only finishing it can fail, so a check needs no error handling:
 *
 *	struct pb_finding *finding = pb_report_add(report, PB_FINDING_MEMLOCK_LOW);
 *
 *	pb_cause(finding, "only %s may be locked", PB_SIZE(limit));
 *	pb_remedy(finding, "raise the limit");
 *	pb_command(finding, "ulimit -l unlimited");
 */

/*
 * The text fields have no initial capital and no full stop. A path or a process name may be added
 * as it is, except to @command, which is one line and takes them through pb_strbuf_add_shell().
 */
struct pb_finding {
	const char *id;
	enum physbuf_severity severity; /* from the catalogue; a check may lower it */
	struct pb_strbuf cause, evidence, cost, remedy, command;
	double bandwidth; /* the bytes per second that the cause leaves, or 0 */
	bool measured;	  /* otherwise the cost is shown as an estimate */

	struct pb_finding *next;
	struct physbuf_finding exported; /* filled in by pb_report_finish() */
};

/* Each appends to one field of @finding, as printf() would. */
#define pb_cause(finding, ...) pb_strbuf_addf(&(finding)->cause, __VA_ARGS__)
#define pb_evidence(finding, ...) pb_strbuf_addf(&(finding)->evidence, __VA_ARGS__)
#define pb_cost(finding, ...) pb_strbuf_addf(&(finding)->cost, __VA_ARGS__)
#define pb_remedy(finding, ...) pb_strbuf_addf(&(finding)->remedy, __VA_ARGS__)
#define pb_command(finding, ...) pb_strbuf_addf(&(finding)->command, __VA_ARGS__)

/* pb_write_command() - Set the command to one that writes a value to @path, perhaps with @sudo. */
void pb_write_command(struct pb_finding *finding, bool sudo, const char *path, const char *format,
		      ...) PB_PRINTF(4, 5);

/* Created by pb_report_new(), and freed by physbuf_report_free(). */
struct physbuf_report {
	struct pb_finding *first; /* in the order added, until pb_report_finish() sorts them */
	struct pb_finding spare;  /* takes the text of a finding that could not be allocated */
	bool failed;

	/* For physbuf_report_text() and physbuf_report_json(). The report's creator writes them. */
	struct pb_strbuf text;
	struct pb_json json;
};

/* How text is laid out. A NULL style means no colour and no wrapping. */
struct pb_style {
	bool colour;
	unsigned int columns; /* the width to wrap lines at, or 0. Commands are never wrapped */
};

int pb_report_new(struct physbuf_report **report);

/* pb_report_add() - Start a finding. Never returns NULL. */
struct pb_finding *pb_report_add(struct physbuf_report *report, enum pb_finding_id id);

/* pb_report_check() - Fail with -ENOMEM if a finding, or any of its text, was lost. */
int pb_report_check(const struct physbuf_report *report);

/* pb_report_finish() - Sort the findings, worst first, escape their text, and check the report. */
int pb_report_finish(struct physbuf_report *report);

/* pb_report_has() - Whether any finding is at least as bad as @severity. */
bool pb_report_has(const struct physbuf_report *report, enum physbuf_severity severity);

/*
 * pb_report_print() - Append the findings of a finished report, separated by empty lines.
 *
 * If none is worse than a note, a line with "ok: " and @healthy comes first.
 */
void pb_report_print(const struct physbuf_report *report, struct pb_strbuf *out,
		     const char *healthy, const struct pb_style *style);

/* pb_report_to_json() - Add the members "healthy" and "findings" to the open object. */
void pb_report_to_json(const struct physbuf_report *report, struct pb_json *json);

/* pb_print_field() - Append a line with @label and an escaped @value, if any, and free @value. */
void pb_print_field(struct pb_strbuf *out, const char *label, struct pb_strbuf *value,
		    const struct pb_style *style);

/* facts.c, machine_facts.c: what the checks use. Gathering it never writes to the memory. */

#define PB_CPU_LIST_MAX 256

/* Below this size, neither registration nor TLB misses take long enough to matter. */
#define PB_MANY_PAGES (16 * MIB)

/* A PCIe link. 0 means unknown. */
struct pb_link_facts {
	unsigned int generation;	/* at present; an idle GPU lowers it */
	unsigned int max_generation;	/* that both the GPU and its slot support */
	unsigned int device_generation; /* that the GPU supports */
	unsigned int width, max_width;
	unsigned int slot_width; /* the maximum of the upstream bridge */
	bool nvml;		 /* NVML's values have replaced those of sysfs */
};

struct pb_gpu_facts {
	int index;
	struct pb_cuda_device cuda;
	struct pb_link_facts link;
	int node; /* -1 if unknown */

	/* Only the doctor reads these. */
	uint64_t bar1; /* 0 if unknown */
	enum pb_answer persistent;
};

/* One endpoint of a copy, or one mapping of another process. Unknown values are 0, "" or -1. */
struct pb_endpoint_facts {
	uintptr_t address; /* 0 for the pageable memory that a NULL pointer stands for */
	size_t size;	   /* of its buffer, or else of the range */
	enum pb_memory_type type;
	int node;
	struct pb_gpu_facts gpu; /* for PB_MEMORY_GPU */

	struct pb_cache_info cache;
	char path[PATH_MAX];
	bool reserved;	    /* all of cache.physical is reserved RAM */
	bool mtrr_reserved; /* all of cache.mtrr_range is reserved RAM */
	bool streamed;	    /* the planner treats it as uncached */
	size_t page_size;
	bool small_pages; /* it is RAM that could be on huge pages, and mostly is not */
	bool shared;
	bool has_pages; /* it is RAM of a kind that a driver can pin */

	const char *source; /* of its buffer. If it is in none, this and what follows are unset */
	bool allocated;
	bool gpu_bar;	  /* it is the CPU's mapping of a GPU buffer */
	bool was_untried; /* nothing had tried to register it before this report */
	enum physbuf_cuda cuda;
	enum pb_cuda_option cuda_option;
	char cuda_error[768];
	uint64_t bandwidth; /* bytes per second of the last large copy in this direction */
};

struct pb_cpu_facts {
	unsigned int online;
	unsigned int usable;		   /* allowed by the cpuset */
	char usable_list[PB_CPU_LIST_MAX]; /* the same CPUs, such as "0-15" */
	unsigned int allowed;		   /* by the affinity mask */
	unsigned int quota;
	unsigned int limit; /* pb_thread_limit() */
	bool limited_by_environment;
	int node; /* the node that has every allowed CPU, or -1 */
};

struct pb_facts {
	struct pb_endpoint_facts dst, src;
	bool foreign; /* @src is a mapping of process @pid, and there is no copy or plan */
	size_t size;
	struct pb_plan plan;
	unsigned int wanted_threads; /* what the planner would use with no thread limit */
	const char *routine;

	bool peer_access; /* between the GPUs of the two endpoints */
	const char *gather_error;
	bool no_word_waits; /* so a staged copy cannot run in the background */

	struct pb_cpu_facts cpus;
	struct pb_thp thp;
	size_t huge_page;	  /* the default huge page size */
	struct pb_huge_pool pool; /* of that size */

	/* For the commands that findings suggest. */
	bool root;
	bool pat_unmounted; /* mounting debugfs would show the PAT list */
	pid_t pid;
	const char *spec; /* set if "physbuf why" opened the source, so @pid is about to exit */
};

/* pb_facts_of_copy() - Gather @facts. It fails where physbuf_copy() would. */
int pb_facts_of_copy(struct pb_facts *facts, const void *dst, const void *src, size_t size);

/* pb_facts_of_mapping() - Gather @facts for @vma, a mapping of @backing in process @pid. */
int pb_facts_of_mapping(struct pb_facts *facts, pid_t pid, const struct pb_vma *vma,
			const struct pb_backing *backing);

/* The facts about the machine. Whatever cannot be read stays unknown. */
void pb_cpu_facts_read(struct pb_cpu_facts *cpus, const char *root);
void pb_huge_facts_read(struct pb_facts *facts, const char *root);

/* pb_gpu_facts_read() - Read the link and the node of the GPU at @gpu->cuda.pci from sysfs. */
void pb_gpu_facts_read(struct pb_gpu_facts *gpu, const char *root);

/* check_*.c: from the facts about a copy to findings. A check reads only its argument. */

/* The input of a check: one endpoint of a copy, and the report to add to. */
struct pb_check {
	struct physbuf_report *report;
	const struct pb_facts *facts;
	const struct pb_endpoint_facts *endpoint, *other;
	bool written; /* @endpoint is the destination */
};

void pb_check_cache(const struct pb_check *check);
void pb_check_host(const struct pb_check *check);
void pb_check_cpus(const struct pb_check *check);
void pb_check_gpu(const struct pb_check *check);
void pb_check_gpu_bar(const struct pb_check *check);

/* pb_endpoint_finding() - Add a finding whose cause starts by naming the endpoint. */
struct pb_finding *pb_endpoint_finding(const struct pb_check *check, enum pb_finding_id id);

/*
 * estimate.c: the costs of findings. A figure that was not measured on this machine is, unless
 * noted, from physbuf-performance(7), and a test compares the estimates with that page.
 */

/* In bytes a second. The uncached memory that was measured is write-combining. */
#define PB_MEMCPY_CACHED 6.5e9
#define PB_MEMCPY_UNCACHED 29e6

/* pb_estimate_thread() - The bandwidth that each thread adds to a copy by the CPU. */
double pb_estimate_thread(const struct pb_facts *facts);

/* pb_estimate_small_copies() - The bandwidth of copies of @facts->size to or from a GPU. */
double pb_estimate_small_copies(const struct pb_facts *facts, bool wait_for_each);

/* pb_estimate_registration() - The seconds that it takes to register @endpoint with CUDA. */
double pb_estimate_registration(const struct pb_endpoint_facts *endpoint);

/* pb_estimate_link() - The bandwidth of the link of the copy's GPU, or 0 if that is unknown. */
double pb_estimate_link(const struct pb_facts *facts);

/* pb_add_measured_cost() - Give the endpoint's measured bandwidth as the cost, if it has one. */
bool pb_add_measured_cost(struct pb_finding *finding, const struct pb_check *check);

/* pb_add_bandwidth_cost() - Give the measured bandwidth as the cost, or else an estimate. */
void pb_add_bandwidth_cost(struct pb_finding *finding, const struct pb_check *check);

/* pb_cost_of_uncached_reads() - Give as the cost how fast a program reads without the library. */
void pb_cost_of_uncached_reads(struct pb_finding *finding);

/* explain.c, process.c, describe.c: whole reports. On success the caller frees *@report. */

/* pb_explain_facts() - Create the report on a copy. */
int pb_explain_facts(struct physbuf_report **report, const struct pb_facts *facts,
		     const struct pb_style *style);

/* pb_explain_process() - Create the report on the device and huge page mappings of @pid. */
int pb_explain_process(struct physbuf_report **report, pid_t pid, const struct pb_style *style);

/* pb_cuda_state_name() - The stable name of @state, such as "registered". */
const char *pb_cuda_state_name(enum physbuf_cuda state);

/* pb_endpoint_describe() - Add @endpoint to the text under @label, and to the JSON under @key. */
void pb_endpoint_describe(struct physbuf_report *report, const char *label, const char *key,
			  const struct pb_endpoint_facts *endpoint, const struct pb_style *style);

/* pb_check_facts() - Run every check on @facts, and add the findings to @report. */
void pb_check_facts(struct physbuf_report *report, const struct pb_facts *facts);

/* pb_explain_finish() - Complete the text and JSON of @report. Store it in *@out, or free it. */
int pb_explain_finish(struct physbuf_report **out, struct physbuf_report *report,
		      const char *healthy, const struct pb_style *style);

/* link.c: a GPU's PCIe link, for reports and the doctor. */

/* pb_link_bandwidth() - The payload bytes per second of a link. 0 if an argument is unknown. */
double pb_link_bandwidth(unsigned int generation, unsigned int width);

/* The generation that @link has under load, as far as that can be known. */
static inline unsigned int pb_link_generation(const struct pb_link_facts *link)
{
	return link->max_generation ?: link->device_generation;
}

/*
 * pb_check_link() - Raise @narrow if lanes are missing, and @slow if the slot limits the speed.
 *
 * A link that is merely slow now, as an idle one is, gives @slow as a note if @note_idle is set.
 */
void pb_check_link(struct physbuf_report *report, const struct pb_gpu_facts *gpu,
		   enum pb_finding_id narrow, enum pb_finding_id slow, bool note_idle);
