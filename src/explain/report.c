// SPDX-License-Identifier: MIT
#include "explain/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define VALUE_COLUMN 12
#define NARROWEST 40

#define BOLD "\033[1m"
#define GREEN "\033[1;32m"
#define PLAIN "\033[0m"

static const struct {
	const char *name, *colour;
} severities[] = {
	[PHYSBUF_SEVERITY_NOTE] = { "note", "\033[1;36m" },
	[PHYSBUF_SEVERITY_WARNING] = { "warning", "\033[1;33m" },
	[PHYSBUF_SEVERITY_PROBLEM] = { "problem", "\033[1;31m" },
};

const char *pb_severity_name(enum physbuf_severity severity)
{
	return severities[severity].name;
}

static int no_memory(void)
{
	return pb_fail(-ENOMEM, "no memory is left for a report; free some");
}

int pb_report_new(struct physbuf_report **report)
{
	struct physbuf_report *made = calloc(1, sizeof(*made));

	if (!made)
		return no_memory();
	*report = made;
	return 0;
}

struct pb_draft *pb_report_add(struct physbuf_report *report, const char *id,
			       enum physbuf_severity severity)
{
	struct pb_draft *draft = calloc(1, sizeof(*draft));
	struct pb_draft **link = &report->first;

	if (!draft) {
		report->failed = true;
		return &report->spare;
	}
	draft->finding.id = id;
	draft->finding.severity = severity;
	while (*link && (*link)->finding.severity >= severity)
		link = &(*link)->next;
	draft->next = *link;
	*link = draft;
	return draft;
}

static const char *settle(struct physbuf_report *report, struct pb_strbuf *text)
{
	struct pb_strbuf safe = { .failed = text->failed };

	pb_strbuf_add_escaped(&safe, pb_strbuf_string(text));
	pb_strbuf_free(text);
	*text = safe;
	report->failed |= text->failed;
	return pb_strbuf_string(text);
}

int pb_report_finish(struct physbuf_report *report)
{
	for (struct pb_draft *draft = report->first; draft; draft = draft->next) {
		struct physbuf_finding *finding = &draft->finding;

		finding->cause = settle(report, &draft->cause);
		finding->evidence = settle(report, &draft->evidence);
		finding->cost = settle(report, &draft->cost);
		finding->remedy = settle(report, &draft->remedy);
		finding->command = settle(report, &draft->command);
		finding->bytes_per_second = draft->bytes_per_second;
		finding->measured = draft->measured;
	}
	return report->failed ? no_memory() : 0;
}

void pb_say_write(struct pb_draft *draft, bool sudo, const char *path, const char *format, ...)
{
	va_list arguments;

	pb_strbuf_addf(&draft->command, "echo ");
	va_start(arguments, format);
	pb_strbuf_vaddf(&draft->command, format, arguments);
	va_end(arguments);

	/* "sudo echo" would leave the redirection to the user's shell. */
	pb_strbuf_addf(&draft->command, "%s", sudo ? " | sudo tee " : " > ");
	pb_strbuf_add_shell(&draft->command, path);
}

bool pb_report_has(const struct physbuf_report *report, enum physbuf_severity severity)
{
	return report->first && report->first->finding.severity >= severity;
}

/* Ends a line that has reached @column with @words, folded at spaces. */
static void say_folded(struct pb_strbuf *out, const char *words, size_t column,
		       const struct pb_style *style)
{
	size_t width = style && style->columns ? MAX(style->columns, NARROWEST) : SIZE_MAX;

	while (*words) {
		size_t gap = strspn(words, " "), length = gap + strcspn(words + gap, " ");

		if (gap && column + length > width) {
			pb_strbuf_addf(out, "\n%*s", VALUE_COLUMN, "");
			column = VALUE_COLUMN;
			words += gap;
			length -= gap;
		}
		pb_strbuf_addf(out, "%.*s", (int)length, words);
		column += length;
		words += length;
	}
	pb_strbuf_addf(out, "\n");
}

void pb_say_field(struct pb_strbuf *out, const char *label, const char *value,
		  const struct pb_style *style)
{
	struct pb_strbuf safe = { 0 };

	if (!*value)
		return;
	pb_strbuf_addf(out, "  %-*s ", VALUE_COLUMN - 3, label);
	pb_strbuf_add_escaped(&safe, value);
	say_folded(out, pb_strbuf_string(&safe), VALUE_COLUMN, style);
	out->failed |= safe.failed;
	pb_strbuf_free(&safe);
}

void pb_end_field(struct pb_strbuf *out, const char *label, struct pb_strbuf *value,
		  const struct pb_style *style)
{
	pb_say_field(out, label, pb_strbuf_string(value), style);
	out->failed |= value->failed;
	pb_strbuf_free(value);
}

static const char *paint(const struct pb_style *style, const char *colour)
{
	return style && style->colour ? colour : "";
}

static void say_finding(struct pb_strbuf *out, const struct physbuf_finding *finding,
			const struct pb_style *style)
{
	const char *severity = severities[finding->severity].name;
	struct pb_strbuf cost = { 0 };

	pb_strbuf_addf(out, "%s%s%s [%s]: ", paint(style, severities[finding->severity].colour),
		       severity, paint(style, PLAIN), finding->id);
	say_folded(out, finding->cause, strlen(severity) + strlen(finding->id) + 5, style);
	pb_say_field(out, "evidence", finding->evidence, style);
	if (*finding->cost)
		pb_strbuf_addf(&cost, "%s (%s)", finding->cost,
			       finding->measured ? "measured" : "estimate");
	pb_end_field(out, "cost", &cost, style);
	pb_say_field(out, "remedy", finding->remedy, style);
	if (*finding->command)
		pb_strbuf_addf(out, "  %-*s %s%s%s\n", VALUE_COLUMN - 3, "run", paint(style, BOLD),
			       finding->command, paint(style, PLAIN));
}

void pb_report_say(const struct physbuf_report *report, struct pb_strbuf *out, const char *healthy,
		   const struct pb_style *style)
{
	bool ok = !pb_report_has(report, PHYSBUF_SEVERITY_WARNING);

	if (ok)
		pb_strbuf_addf(out, "%sok%s: %s\n", paint(style, GREEN), paint(style, PLAIN),
			       healthy);
	for (const struct pb_draft *draft = report->first; draft; draft = draft->next) {
		if (ok || draft != report->first)
			pb_strbuf_addf(out, "\n");
		say_finding(out, &draft->finding, style);
	}
}

void pb_report_put(const struct physbuf_report *report, struct pb_json *json)
{
	pb_json_bool(json, "healthy", !pb_report_has(report, PHYSBUF_SEVERITY_WARNING));
	pb_json_array(json, "findings");
	for (const struct pb_draft *draft = report->first; draft; draft = draft->next) {
		const struct physbuf_finding *finding = &draft->finding;

		pb_json_object(json, NULL);
		pb_json_string(json, "id", finding->id);
		pb_json_string(json, "severity", pb_severity_name(finding->severity));
		pb_json_string(json, "cause", finding->cause);
		pb_json_string(json, "evidence", finding->evidence);
		pb_json_string(json, "cost", finding->cost);
		pb_json_uint(json, "bytes_per_second", (uint64_t)finding->bytes_per_second);
		pb_json_bool(json, "measured", finding->measured);
		pb_json_string(json, "remedy", finding->remedy);
		pb_json_string(json, "command", finding->command);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);
}

const char *physbuf_report_text(const struct physbuf_report *report)
{
	return report ? pb_strbuf_string(&report->text) : "";
}

const char *physbuf_report_json(const struct physbuf_report *report)
{
	return report ? pb_strbuf_string(&report->json.text) : "";
}

const struct physbuf_finding *physbuf_report_finding(const struct physbuf_report *report,
						     size_t index)
{
	const struct pb_draft *draft = report ? report->first : NULL;

	for (; draft && index; index--)
		draft = draft->next;
	return draft ? &draft->finding : NULL;
}

static void clear_draft(struct pb_draft *draft)
{
	pb_strbuf_free(&draft->cause);
	pb_strbuf_free(&draft->evidence);
	pb_strbuf_free(&draft->cost);
	pb_strbuf_free(&draft->remedy);
	pb_strbuf_free(&draft->command);
}

void physbuf_report_free(struct physbuf_report *report)
{
	if (!report)
		return;
	for (struct pb_draft *draft = report->first, *next; draft; draft = next) {
		next = draft->next;
		clear_draft(draft);
		free(draft);
	}
	clear_draft(&report->spare);
	pb_strbuf_free(&report->text);
	pb_strbuf_free(&report->json.text);
	free(report);
}
