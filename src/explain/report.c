// SPDX-License-Identifier: MIT
#include "explain/explain.h"

#define VALUE_COLUMN 12
#define MIN_COLUMNS 40

#define NO_MEMORY "cannot allocate a report; free some memory"

#define BOLD "\033[1m"
#define GREEN "\033[1;32m"
#define PLAIN "\033[0m"

#define ROW(constant, id, scope, severity) { id, PB_SCOPE_##scope, PHYSBUF_SEVERITY_##severity },

const struct pb_catalogue_row pb_catalogue[PB_FINDING_COUNT] = { PB_CATALOGUE(ROW) };

static const struct {
	const char *name, *colour;
} severities[] = {
	[PHYSBUF_SEVERITY_NOTE] = { "note", "\033[1;36m" },
	[PHYSBUF_SEVERITY_WARNING] = { "warning", "\033[1;33m" },
	[PHYSBUF_SEVERITY_PROBLEM] = { "problem", "\033[1;31m" },
};

int pb_report_new(struct physbuf_report **report)
{
	*report = calloc(1, sizeof(**report));
	return *report ? 0 : pb_fail(-ENOMEM, NO_MEMORY);
}

struct pb_finding *pb_report_add(struct physbuf_report *report, enum pb_finding_id id)
{
	struct pb_finding **link = &report->first;

	while (*link)
		link = &(*link)->next;
	*link = calloc(1, sizeof(**link));
	if (!*link) {
		report->failed = true;
		return &report->spare;
	}
	(*link)->id = pb_catalogue[id].id;
	(*link)->severity = pb_catalogue[id].severity;
	return *link;
}

int pb_report_check(const struct physbuf_report *report)
{
	bool failed = report->failed;

	for (const struct pb_finding *finding = report->first; finding; finding = finding->next)
		failed |= finding->cause.failed || finding->evidence.failed ||
			  finding->cost.failed || finding->remedy.failed || finding->command.failed;
	return failed ? pb_fail(-ENOMEM, NO_MEMORY) : 0;
}

/* Replaces @text with a copy that is safe to show on a terminal. */
static const char *escape(struct pb_strbuf *text)
{
	struct pb_strbuf safe = { .failed = text->failed };

	pb_strbuf_add_escaped(&safe, pb_strbuf_string(text));
	pb_strbuf_free(text);
	*text = safe;
	return pb_strbuf_string(text);
}

int pb_report_finish(struct physbuf_report *report)
{
	struct pb_finding *sorted = NULL;

	for (struct pb_finding *finding = report->first, *next; finding; finding = next) {
		struct pb_finding **link = &sorted;

		finding->exported = (struct physbuf_finding){
			.id = finding->id,
			.severity = finding->severity,
			.cause = escape(&finding->cause),
			.evidence = escape(&finding->evidence),
			.cost = escape(&finding->cost),
			.remedy = escape(&finding->remedy),
			.command = escape(&finding->command),
			.bytes_per_second = finding->bandwidth,
			.measured = finding->measured,
		};
		while (*link && (*link)->severity >= finding->severity)
			link = &(*link)->next;
		next = finding->next;
		finding->next = *link;
		*link = finding;
	}
	report->first = sorted;
	return pb_report_check(report);
}

void pb_write_command(struct pb_finding *finding, bool sudo, const char *path, const char *format,
		      ...)
{
	va_list arguments;

	pb_command(finding, "echo ");
	va_start(arguments, format);
	pb_strbuf_vaddf(&finding->command, format, arguments);
	va_end(arguments);

	/* "sudo echo" would leave the redirection to the user's shell. */
	pb_command(finding, "%s", sudo ? " | sudo tee " : " > ");
	pb_strbuf_add_shell(&finding->command, path);
}

bool pb_report_has(const struct physbuf_report *report, enum physbuf_severity severity)
{
	const struct pb_finding *finding = report->first;

	while (finding && finding->severity < severity)
		finding = finding->next;
	return finding;
}

/* Appends @words to a line that has reached @column, wraps them at spaces, and ends the line. */
static void print_wrapped(struct pb_strbuf *out, const char *words, size_t column,
			  const struct pb_style *style)
{
	size_t width = style && style->columns ? MAX(style->columns, MIN_COLUMNS) : SIZE_MAX;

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

/* @value is already escaped. */
static void print_labelled(struct pb_strbuf *out, const char *label, const char *value,
			   const struct pb_style *style)
{
	if (!*value)
		return;
	pb_strbuf_addf(out, "  %-*s ", VALUE_COLUMN - 3, label);
	print_wrapped(out, value, VALUE_COLUMN, style);
}

void pb_print_field(struct pb_strbuf *out, const char *label, struct pb_strbuf *value,
		    const struct pb_style *style)
{
	print_labelled(out, label, escape(value), style);
	out->failed |= value->failed;
	pb_strbuf_free(value);
}

/* The escape sequence @colour, if @style allows colour. */
static const char *sgr(const struct pb_style *style, const char *colour)
{
	return style && style->colour ? colour : "";
}

static void print_finding(struct pb_strbuf *out, const struct physbuf_finding *finding,
			  const struct pb_style *style)
{
	const char *severity = severities[finding->severity].name;
	struct pb_strbuf cost = { 0 };

	pb_strbuf_addf(out, "%s%s%s [%s]: ", sgr(style, severities[finding->severity].colour),
		       severity, sgr(style, PLAIN), finding->id);
	print_wrapped(out, finding->cause, strlen(severity) + strlen(finding->id) + 5, style);
	print_labelled(out, "evidence", finding->evidence, style);
	if (*finding->cost)
		pb_strbuf_addf(&cost, "%s (%s)", finding->cost,
			       finding->measured ? "measured" : "estimate");
	pb_print_field(out, "cost", &cost, style);
	print_labelled(out, "remedy", finding->remedy, style);
	if (*finding->command)
		pb_strbuf_addf(out, "  %-*s %s%s%s\n", VALUE_COLUMN - 3, "run", sgr(style, BOLD),
			       finding->command, sgr(style, PLAIN));
}

void pb_report_print(const struct physbuf_report *report, struct pb_strbuf *out,
		     const char *healthy, const struct pb_style *style)
{
	bool ok = !pb_report_has(report, PHYSBUF_SEVERITY_WARNING);

	if (ok)
		pb_strbuf_addf(out, "%sok%s: %s\n", sgr(style, GREEN), sgr(style, PLAIN), healthy);
	for (const struct pb_finding *finding = report->first; finding; finding = finding->next) {
		if (ok || finding != report->first)
			pb_strbuf_addf(out, "\n");
		print_finding(out, &finding->exported, style);
	}
}

void pb_report_to_json(const struct physbuf_report *report, struct pb_json *json)
{
	pb_json_bool(json, "healthy", !pb_report_has(report, PHYSBUF_SEVERITY_WARNING));
	pb_json_array(json, "findings");
	for (const struct pb_finding *finding = report->first; finding; finding = finding->next) {
		const struct physbuf_finding *exported = &finding->exported;

		pb_json_object(json, NULL);
		pb_json_string(json, "id", exported->id);
		pb_json_string(json, "severity", severities[exported->severity].name);
		pb_json_string(json, "cause", exported->cause);
		pb_json_string(json, "evidence", exported->evidence);
		pb_json_string(json, "cost", exported->cost);
		pb_json_uint(json, "bytes_per_second", (uint64_t)exported->bytes_per_second);
		pb_json_bool(json, "measured", exported->measured);
		pb_json_string(json, "remedy", exported->remedy);
		pb_json_string(json, "command", exported->command);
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
	const struct pb_finding *finding = report ? report->first : NULL;

	for (; finding && index; index--)
		finding = finding->next;
	return finding ? &finding->exported : NULL;
}

static void free_text(struct pb_finding *finding)
{
	pb_strbuf_free(&finding->cause);
	pb_strbuf_free(&finding->evidence);
	pb_strbuf_free(&finding->cost);
	pb_strbuf_free(&finding->remedy);
	pb_strbuf_free(&finding->command);
}

void physbuf_report_free(struct physbuf_report *report)
{
	if (!report)
		return;
	for (struct pb_finding *finding = report->first, *next; finding; finding = next) {
		next = finding->next;
		free_text(finding);
		free(finding);
	}
	free_text(&report->spare);
	pb_strbuf_free(&report->text);
	pb_strbuf_free(&report->json.text);
	free(report);
}
