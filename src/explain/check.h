/* SPDX-License-Identifier: MIT */
/* From facts to findings. These functions look at nothing but their arguments. */
#pragma once

#include "explain/facts.h"
#include "explain/report.h"

/* physbuf-findings(7) has an entry for each. */
enum pb_finding {
	PB_FOUND_O_SYNC,
	PB_FOUND_OVERLAP,
	PB_FOUND_MTRR,
	PB_FOUND_BAR,
	PB_FOUND_DEVICE_MEMORY,
	PB_FOUND_DRIVER,
	PB_FOUND_UNEXPLAINED,
	PB_FOUND_COMBINING_READ,
	PB_FOUND_CACHE_UNKNOWN,
	PB_FOUND_NOT_GRANTED,
	PB_FOUND_NOT_WRAPPED,
	PB_FOUND_NOT_REGISTERED,
	PB_FOUND_REFUSED,
	PB_FOUND_NOT_PREPARED,
	PB_FOUND_SMALL_PAGES,
	PB_FOUND_WRONG_NODE,
	PB_FOUND_FEW_CPUS,
	PB_FOUND_SMALL_PIECES,
	PB_FOUND_NO_GATHER,
	PB_FOUND_LINK_NARROW,
	PB_FOUND_LINK_SLOW,
	PB_FOUND_GPU_SERIAL,
	PB_FOUND_NO_PEER,
	PB_FINDINGS,
};

extern const char *const pb_finding_ids[PB_FINDINGS];

/* pb_judge() - Add to @report all that @facts show. */
void pb_judge(struct physbuf_report *report, const struct pb_facts *facts);

/* For the files that judge. */

#define PB_MB_S 1e6
#define PB_GB_S 1e9

/* One side, on trial. */
struct pb_trial {
	struct physbuf_report *report;
	const struct pb_facts *facts;
	const struct pb_endpoint_facts *endpoint, *other;
	bool written;
};

void pb_judge_cache(const struct pb_trial *trial);
void pb_judge_host(const struct pb_trial *trial);
void pb_judge_cpus(const struct pb_trial *trial);
void pb_judge_gpu(const struct pb_trial *trial);

struct pb_draft *pb_found(const struct pb_trial *trial, enum pb_finding finding,
			  enum physbuf_severity severity);

/* pb_found_in_side() - The same, and start the cause with "the source " or the like. */
struct pb_draft *pb_found_in_side(const struct pb_trial *trial, enum pb_finding finding,
				  enum physbuf_severity severity);

/* pb_say_measured() - Give the side's measured rate as the cost; false if it has none. */
bool pb_say_measured(struct pb_draft *draft, const struct pb_trial *trial);

/* pb_say_rate() - Give the measured rate if there is one, and otherwise @estimate. */
void pb_say_rate(struct pb_draft *draft, const struct pb_trial *trial, double estimate);

/* pb_say_why_again() - End the command with "physbuf why" and the spec. */
void pb_say_why_again(struct pb_draft *draft, const struct pb_facts *facts);

/* pb_link_rate() - Bytes a second that a copy gets from a PCIe link. 0 if either is unknown. */
double pb_link_rate(double speed, unsigned int width);
