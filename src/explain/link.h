/* SPDX-License-Identifier: MIT */
/* A GPU's PCIe link: its bandwidth, and the one check of it that reports and the doctor share. */
#pragma once

#include "explain/facts.h"
#include "explain/report.h"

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
