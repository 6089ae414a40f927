/* SPDX-License-Identifier: MIT */
/*
 * A report is a list of findings. Only finishing it can fail, so a check needs no error handling:
 *
 *	struct pb_finding *finding = pb_report_add(report, PB_FINDING_MEMLOCK_LOW);
 *
 *	pb_cause(finding, "only %s may be locked", PB_SIZE(limit));
 *	pb_remedy(finding, "raise the limit");
 *	pb_command(finding, "ulimit -l unlimited");
 */
#pragma once

#include "base/json.h"
#include "explain/catalogue.h"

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
