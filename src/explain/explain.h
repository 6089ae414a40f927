/* SPDX-License-Identifier: MIT */
/* Whole reports, with their text and JSON. On success the caller frees *@report. */
#pragma once

#include "explain/facts.h"
#include "explain/report.h"

/* pb_explain_facts() - The report on a copy. @style may be NULL. */
int pb_explain_facts(struct physbuf_report **report, const struct pb_facts *facts,
		     const struct pb_style *style);

/* pb_explain_process() - The report on the device and huge-page mappings of process @pid. */
int pb_explain_process(struct physbuf_report **report, pid_t pid, const struct pb_style *style);

/* pb_cuda_state_name() - A stable word for @state, such as "registered". */
const char *pb_cuda_state_name(enum physbuf_cuda state);

/* For the files that write them. */

/* pb_say_side() - Append the lines that say what @endpoint is. */
void pb_say_side(struct pb_strbuf *out, const char *label, const struct pb_endpoint_facts *endpoint,
		 const struct pb_style *style);

/* pb_put_side() - Add the same as an object. */
void pb_put_side(struct pb_json *json, const char *key, const struct pb_endpoint_facts *endpoint);

/* pb_explain_finish() - Add the findings to @made's text and JSON, and hand it out or free it. */
int pb_explain_finish(struct physbuf_report **report, struct physbuf_report *made,
		      const char *healthy, const struct pb_style *style);
