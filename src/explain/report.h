/* SPDX-License-Identifier: MIT */
/*
 * A report is a list of findings. Building one cannot fail until it is finished:
 *
 *	struct pb_draft *draft = pb_report_add(report, "memlock-low", PHYSBUF_SEVERITY_WARNING);
 *
 *	pb_strbuf_addf(&draft->cause, "only %s may be locked", PB_SIZE(limit));
 *	pb_strbuf_addf(&draft->command, "ulimit -l unlimited");
 *	ret = pb_report_finish(report);
 */
#pragma once

#include <physbuf.h>

#include "base/json.h"

/*
 * A finding being written, in phrases without a capital or a full stop. A path or a process name
 * may go in as it is, but into @command, which is one line, only through pb_strbuf_add_shell().
 */
struct pb_draft {
	struct pb_strbuf cause, evidence, cost, remedy, command;
	double bytes_per_second; /* the rate that the cause leaves, or 0 */
	bool measured;		 /* otherwise the cost is shown as an estimate */

	struct pb_draft *next;
	struct physbuf_finding finding; /* complete once the report is finished */
};

/* Made by pb_report_new(), and ended by physbuf_report_free(). */
struct physbuf_report {
	struct pb_draft *first; /* by severity, then in the order that they were added */
	struct pb_draft spare;	/* is written to when there is no memory for a draft */
	bool failed;

	struct pb_strbuf text; /* for physbuf_report_text(); whoever hands a report out writes it */
	struct pb_json json;   /* likewise */
};

struct pb_style {
	bool colour;
	unsigned int columns; /* to fold lines at, or 0. Commands are never folded */
};

int pb_report_new(struct physbuf_report **report);

/* pb_report_add() - Start a finding. @id must outlive the report. Never NULL. */
struct pb_draft *pb_report_add(struct physbuf_report *report, const char *id,
			       enum physbuf_severity severity);

/* pb_say_write() - Make the command of @draft write a value to @path, perhaps through @sudo. */
void pb_say_write(struct pb_draft *draft, bool sudo, const char *path, const char *format, ...)
	PB_PRINTF(4, 5);

/* pb_report_finish() - Make the findings readable and safe to print; -ENOMEM if any was lost. */
int pb_report_finish(struct physbuf_report *report);

/* pb_report_has() - Whether any finding is as bad as @severity. */
bool pb_report_has(const struct physbuf_report *report, enum physbuf_severity severity);

/*
 * pb_report_say() - Append the findings of a finished report, with an empty line between them.
 *
 * If none is worse than a note, the line "ok: " and @healthy comes first. @style may be NULL.
 */
void pb_report_say(const struct physbuf_report *report, struct pb_strbuf *out, const char *healthy,
		   const struct pb_style *style);

/* pb_report_put() - Add the members "healthy" and "findings" to the object that is open. */
void pb_report_put(const struct physbuf_report *report, struct pb_json *json);

/* pb_say_field() - Append a line of @label and @value, laid out as those of a finding are. */
void pb_say_field(struct pb_strbuf *out, const char *label, const char *value,
		  const struct pb_style *style);

/* pb_end_field() - The same for a @value that was built up, which is then left empty. */
void pb_end_field(struct pb_strbuf *out, const char *label, struct pb_strbuf *value,
		  const struct pb_style *style);

/* pb_severity_name() - "note", "warning" or "problem". */
const char *pb_severity_name(enum physbuf_severity severity);
