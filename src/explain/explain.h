/* SPDX-License-Identifier: MIT */
/* Complete reports, with their text and JSON. On success the caller frees *@report. */
#pragma once

#include "explain/facts.h"
#include "explain/report.h"

/* pb_explain_facts() - Create the report on a copy. */
int pb_explain_facts(struct physbuf_report **report, const struct pb_facts *facts,
		     const struct pb_style *style);

/* pb_explain_process() - Create the report on the device and huge page mappings of @pid. */
int pb_explain_process(struct physbuf_report **report, pid_t pid, const struct pb_style *style);

/* pb_cuda_state_name() - The stable name of @state, such as "registered". */
const char *pb_cuda_state_name(enum physbuf_cuda state);

/* The rest is shared by those two kinds of report. */

/* pb_endpoint_describe() - Add @endpoint to the text under @label, and to the JSON under @key. */
void pb_endpoint_describe(struct physbuf_report *report, const char *label, const char *key,
			  const struct pb_endpoint_facts *endpoint, const struct pb_style *style);

/* pb_check_facts() - Run every check on @facts, and add the findings to @report. */
void pb_check_facts(struct physbuf_report *report, const struct pb_facts *facts);

/* pb_explain_finish() - Complete the text and JSON of @report. Store it in *@out, or free it. */
int pb_explain_finish(struct physbuf_report **out, struct physbuf_report *report,
		      const char *healthy, const struct pb_style *style);
