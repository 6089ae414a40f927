/* SPDX-License-Identifier: MIT */
/* PSRDADA's files: HDR_SIZE bytes with lines of "KEY value # comment", and then samples. */
#include <math.h>
#include <stdio.h>

#include "stream/formats/formats.h"

#define VALUE_SIZE 64
#define COUNT_MAX (1 << 30)

struct dada {
	struct pb_layout *layout;
	const char *text;
	size_t size;
	int error; /* the first */
};

/* The first word after @key, unless it is PSRDADA's placeholder. */
static bool find(const struct dada *dada, const char *key, char value[VALUE_SIZE])
{
	const char *line = dada->text + pb_bom_size(dada->text);

	for (; *line && line < dada->text + dada->size; line += strcspn(line, "\r\n")) {
		line += strspn(line, " \t\r\n");
		if (strcspn(line, " \t\r\n") != strlen(key) || strncmp(line, key, strlen(key)) != 0)
			continue;
		line += strlen(key);
		line += strspn(line, " \t");
		snprintf(value, VALUE_SIZE, "%.*s", (int)strcspn(line, " \t\r\n#"), line);
		return line < dada->text + dada->size && *value && strcmp(value, "unset") != 0;
	}
	return false;
}

bool pb_is_dada(const char *head)
{
	char value[VALUE_SIZE];

	return find(&(struct dada){ .text = head, .size = strlen(head) }, "HDR_SIZE", value);
}

static void reject(struct dada *dada, const char *key, const char *value, const char *wanted)
{
	if (!dada->error)
		dada->error = pb_fail(-EBADMSG,
				      "%s is a DADA file whose %s is \"%s\"; correct that to %s",
				      dada->layout->path, key, value, wanted);
}

/* It is @absent if there is no @key, or after an error. */
static double number(struct dada *dada, const char *key, double absent)
{
	char value[VALUE_SIZE], *end;
	double result;

	if (!find(dada, key, value))
		return absent;
	result = strtod(value, &end);
	if (!*end && isfinite(result))
		return result;
	reject(dada, key, value, "a number");
	return absent;
}

static uint64_t count(struct dada *dada, const char *key, uint64_t max)
{
	double result = number(dada, key, 1);
	char value[VALUE_SIZE];

	if (result >= 1 && result <= (double)max && (double)(uint64_t)result == result)
		return (uint64_t)result;
	find(dada, key, value);
	reject(dada, key, value, max == 2 ? "1 or 2" : "a whole number from 1 to 2^30");
	return 1;
}

/* Only -32 is certainly a float. Writers use 32 for floats and for integers. */
static int add_datatype(struct pb_layout *layout, double bits, bool is_complex)
{
	if (bits == 8 || bits == 16)
		pb_layout_add_datatype(layout, is_complex, 'i', (unsigned int)bits, false);
	else if (bits == -32)
		pb_layout_add_datatype(layout, is_complex, 'f', 32, false);
	else if (!pb_layout_overridden(layout, "datatype"))
		return pb_fail(-EOPNOTSUPP,
			       "%s is a DADA file whose NBIT is %g, and not 8, 16 or -32; say how "
			       "to play its samples, as with --header datatype=%s",
			       layout->path, bits, bits == 32 ? "cf32_le" : "ru8");
	return 0;
}

/* ORDER has a letter for each axis, the slowest first. Any before time must have one element. */
static int check_order(struct dada *dada, uint64_t frequencies, uint64_t polarizations)
{
	char order[VALUE_SIZE];

	if (!find(dada, "ORDER", order) || pb_layout_overridden(dada->layout, "channels"))
		return 0;
	for (const char *axis = order; *axis && *axis != 'T'; axis++)
		if (!(*axis == 'F' && frequencies == 1) && !(*axis == 'P' && polarizations == 1))
			return pb_fail(
				-EOPNOTSUPP,
				"%s is a DADA file whose ORDER is %s, so its channels are "
				"not interleaved; add --header channels=1 to play it in that "
				"order",
				dada->layout->path, order);
	return 0;
}

/* UTC_START is like 2013-07-02-01:37:40, and the first sample is @later_ns after it. */
static void add_start_time(struct dada *dada, long double later_ns)
{
	char value[VALUE_SIZE], text[VALUE_SIZE + 1];
	struct tm parts;
	time_t seconds;
	int64_t ns;

	if (!find(dada, "UTC_START", value) || pb_layout_overridden(dada->layout, "start_time"))
		return;
	snprintf(text, sizeof(text), "%s%s", value, strchr(value, 'Z') ? "" : "Z");
	text[strlen("2013-07-02")] = 'T';
	if (strlen(value) < strlen("2013-07-02T") || !pb_parse_time(text, &ns) || ns < 0) {
		reject(dada, "UTC_START", value, "a time such as 2013-07-02-01:37:40");
		return;
	}
	if (!(later_ns >= 0 && later_ns < 1e18L) ||
	    __builtin_add_overflow(ns, (int64_t)(later_ns + 0.5L), &ns) ||
	    __builtin_add_overflow(ns / 1000000000, 0, &seconds)) {
		find(dada, "OBS_OFFSET", value);
		reject(dada, "OBS_OFFSET", value, "the bytes since UTC_START");
		return;
	}
	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &parts));
	pb_strbuf_addf(&dada->layout->header, "start_time=%s.%09dZ\n", text,
		       (int)(ns % 1000000000));
}

int pb_dada_describe(struct pb_layout *layout)
{
	struct dada dada = { layout, layout->head, .size = strlen(layout->head) };
	uint64_t dimensions, frequencies, polarizations;
	double bits, interval_us, megahertz, offset, sample_size;

	layout->start = count(&dada, "HDR_SIZE", COUNT_MAX);
	layout->size = PB_TO_THE_END; /* FILE_SIZE is only what was asked for */
	dada.size = (size_t)MIN(dada.size, layout->start);
	dimensions = count(&dada, "NDIM", 2);
	frequencies = count(&dada, "NCHAN", COUNT_MAX);
	polarizations = count(&dada, "NPOL", COUNT_MAX);
	bits = number(&dada, "NBIT", 0);
	interval_us = number(&dada, "TSAMP", 0);
	megahertz = number(&dada, "FREQ", 0);
	offset = number(&dada, "OBS_OFFSET", 0);
	sample_size = fabs(bits) / 8 * (double)(dimensions * frequencies * polarizations);

	pb_strbuf_addf(&layout->header, "channels=%" PRIu64 "\n", frequencies * polarizations);
	if (interval_us != 0)
		pb_strbuf_addf(&layout->header, "sample_rate=%.15g\n", 1e6 / interval_us);
	if (megahertz != 0)
		pb_strbuf_addf(&layout->header, "frequency=%.15g\n", megahertz * 1e6);
	if (offset == 0 || (interval_us > 0 && sample_size > 0))
		add_start_time(&dada,
			       (offset == 0 ? 0 : 1000.0L * offset / sample_size * interval_us) +
				       number(&dada, "PICOSECONDS", 0) / 1000);
	return dada.error					      ?:
		       check_order(&dada, frequencies, polarizations) ?:
		       add_datatype(layout, bits, dimensions == 2);
}
