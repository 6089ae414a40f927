/* SPDX-License-Identifier: MIT */
/* PSRDADA's files: HDR_SIZE bytes with lines of "KEY value # comment", and then samples. */
#include <math.h>
#include <stdio.h>

#include "stream/formats/formats.h"

#define USUAL_SIZE 4096
#define MJD_OF_1970 40587
#define NS_PER_DAY INT64_C(86400000000000)
#define VALUE_SIZE 64
#define COUNT_MAX (1 << 30)

struct dada {
	struct pb_layout *layout;
	const char *text;
	size_t size;
	int error; /* the first */
};

struct line {
	const char *key, *value;
	int key_length, value_length;
};

/* Reads the next line that has a value, other than PSRDADA's placeholder. *@at starts as 0. */
static bool next_line(const struct dada *dada, size_t *at, struct line *line)
{
	for (*at = *at ?: pb_bom_size(dada->text); *at < dada->size;) {
		const char *key = dada->text + *at + strspn(dada->text + *at, " \t\r\n");
		const char *after = key + strcspn(key, " \t=:#\r\n");
		const char *value = after + strspn(after, " \t=:");
		const char *end = MIN(value + strcspn(value, "#\r\n"), dada->text + dada->size);

		*at = (size_t)(value - dada->text) + strcspn(value, "\r\n");
		while (end > value && strchr(" \t", end[-1]))
			end--;
		*line = (struct line){ key, value, (int)(after - key), (int)(end - value) };
		if (after > key && end > value &&
		    (end - value != 5 || strncmp(value, "unset", 5) != 0))
			return true;
	}
	return false;
}

static bool is_key(const struct line *line, const char *key)
{
	return (size_t)line->key_length == strlen(key) && !strncasecmp(line->key, key, strlen(key));
}

static bool find(const struct dada *dada, const char *key, char value[VALUE_SIZE])
{
	struct line line;

	*value = '\0';
	for (size_t at = 0; next_line(dada, &at, &line);) {
		if (is_key(&line, key)) {
			snprintf(value, VALUE_SIZE, "%.*s", line.value_length, line.value);
			return true;
		}
	}
	return false;
}

bool pb_is_dada(const char *head)
{
	const struct dada dada = { .text = head, .size = strlen(head) };
	char value[VALUE_SIZE];

	return find(&dada, "HDR_SIZE", value) || find(&dada, "HDR_VERSION", value) ||
	       (find(&dada, "HEADER", value) && !strcmp(value, "DADA"));
}

static void reject(struct dada *dada, const char *key, const char *value, const char *wanted)
{
	if (!dada->error)
		dada->error = pb_fail(
			-EBADMSG,
			*value ? "%s is a DADA file whose %s is \"%s\"; correct that to %s" :
				 "%s is a DADA file with no %s%s; give it as %s",
			dada->layout->path, key, value, wanted);
}

/* Words may follow a number, but not a unit other than the one that PSRDADA has for it. */
static bool is_other_unit(const char *key, const char *text)
{
	static const char *const units[] = { "Hz", "kHz", "GHz", "s", "sec", "ms", "ns" };
	size_t length = strcspn(text += strspn(text, " \t"), " \t");

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (length == strlen(units[i]) && !strncasecmp(text, units[i], length))
			return !strcmp(key, "FREQ") || !strcmp(key, "TSAMP");
	return false;
}

/* It is @absent if there is no @key, or after an error. */
static double number(struct dada *dada, const char *key, double absent)
{
	char value[VALUE_SIZE], *end;
	double result;

	if (!find(dada, key, value))
		return absent;
	result = strtod(value, &end);
	if (end == value || (*end && !strchr(" \t", *end)) || !isfinite(result))
		reject(dada, key, value, "a number");
	else if (is_other_unit(key, end))
		reject(dada, key, value, *key == 'F' ? "megahertz" : "microseconds");
	else
		return result;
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

/* Writers use 32 bits for floats and for integers, and each codes 1 or 2 bits in its own way. */
static int add_datatype(struct dada *dada, double bits, bool is_complex)
{
	struct pb_layout *layout = dada->layout;
	char instrument[VALUE_SIZE];

	find(dada, "INSTRUMENT", instrument);
	if (bits == 4 || bits == 8 || bits == 16)
		pb_layout_add_datatype(layout, is_complex, 'i', (unsigned int)bits, false);
	else if (bits == -32 || (bits == 32 && !strcmp(instrument, "dspsr")))
		pb_layout_add_datatype(layout, is_complex, 'f', 32, false);
	else if (!pb_layout_overridden(layout, "datatype"))
		return pb_fail(-EOPNOTSUPP,
			       "%s is a DADA file whose NBIT is %g, which does not say how its "
			       "samples are coded; give that, as with --header datatype=%c%c%g_le",
			       layout->path, bits, is_complex ? 'c' : 'r', bits >= 32 ? 'f' : 'u',
			       bits >= 1 ? bits : 16);
	return 0;
}

/* ORDER has a letter for each axis, the slowest first. Any before time must have one element. */
static int check_order(struct dada *dada, uint64_t frequencies, uint64_t polarizations)
{
	char order[VALUE_SIZE];

	if (!find(dada, "ORDER", order) || pb_layout_overridden(dada->layout, "channels"))
		return 0;
	for (const char *axis = order; *axis && (*axis | 0x20) != 't'; axis++)
		if (!(*axis == 'F' && frequencies == 1) && !(*axis == 'P' && polarizations == 1))
			return pb_fail(
				-EOPNOTSUPP,
				"%s is a DADA file whose ORDER is %s, so its channels are "
				"not interleaved; add --header channels=1 to play it in that "
				"order",
				dada->layout->path, order);
	return 0;
}

/* UTC_START is like 2013-07-02-01:37:40. */
static bool read_utc(struct dada *dada, const char *value, int64_t *ns)
{
	int length = (int)MIN(strlen(value), strlen("2013-07-02-01:37:40"));
	char text[VALUE_SIZE + 1];
	const char *zone;

	length += (int)strspn(value + length, ".0123456789");
	zone = value + length + strspn(value + length, " \t");
	snprintf(text, sizeof(text), "%.*s%s", length, value,
		 *zone && strcmp(zone, "UTC") != 0 ? zone : "Z");
	text[strlen("2013-07-02")] = 'T';
	if (strlen(value) > strlen("2013-07-02") && pb_parse_time(text, ns))
		return true;
	reject(dada, "UTC_START", value, "a time such as 2013-07-02-01:37:40");
	return false;
}

/* One double would keep a modified Julian date only to a microsecond. */
static bool read_mjd(struct dada *dada, const char *value, int64_t *ns)
{
	char *point;
	int64_t days = strtoll(value, &point, 10);
	double fraction = *point == '.' ? strtod(point, &point) : 0;

	if (!*point && days >= MJD_OF_1970 && days < INT64_C(3) * MJD_OF_1970 && fraction < 1) {
		*ns = (days - MJD_OF_1970) * NS_PER_DAY +
		      (int64_t)(fraction * (double)NS_PER_DAY + 0.5);
		return true;
	}
	reject(dada, "MJD_START", value, "a date such as 56475.0678");
	return false;
}

/* The first sample is @later_ns after the start of the observation. */
static void add_start_time(struct dada *dada, long double later_ns)
{
	char value[VALUE_SIZE];
	int64_t ns;

	if (pb_layout_overridden(dada->layout, "start_time") ||
	    !(find(dada, "UTC_START", value) ?
		      read_utc(dada, value, &ns) :
		      find(dada, "MJD_START", value) && read_mjd(dada, value, &ns)))
		return;
	if (later_ns >= 0 && later_ns < 1e18L &&
	    !__builtin_add_overflow(ns, (int64_t)(later_ns + 0.5L), &ns)) {
		pb_strbuf_addf(&dada->layout->header, "start_time=%s\n", PB_TIME(ns));
		return;
	}
	if (find(dada, "OBS_OFFSET", value) && !(number(dada, "PICOSECONDS", 0) < 0))
		reject(dada, "OBS_OFFSET", value, "the bytes since UTC_START");
	find(dada, "PICOSECONDS", value);
	reject(dada, "PICOSECONDS", value, "a part of a second");
}

/* PSRDADA reads the first line that has a key. A stream's own keys follow from the others. */
static void add_keys(const struct dada *dada)
{
	static const char *const standard[] = { PB_STANDARD_KEYS };
	struct pb_strbuf *header = &dada->layout->header, wanted = { 0 };
	struct line line;

	for (size_t at = 0; next_line(dada, &at, &line);) {
		bool is_taken = false;

		for (size_t i = 0; i < ARRAY_SIZE(standard); i++)
			is_taken |= is_key(&line, standard[i]) && *line.key == *standard[i];
		pb_strbuf_addf(&wanted, "\n%.*s=", line.key_length, line.key);
		if (!is_taken && !strstr(pb_strbuf_string(header), pb_strbuf_string(&wanted)))
			pb_strbuf_addf(header, "%.*s=%.*s\n", line.key_length, line.key,
				       line.value_length, line.value);
		header->failed |= wanted.failed;
		pb_strbuf_free(&wanted);
	}
}

/* Without HDR_SIZE, only NULs can show that the header has the usual size. */
static uint64_t header_size(struct dada *dada)
{
	const struct pb_layout *layout = dada->layout;
	char value[VALUE_SIZE];
	size_t end = dada->size;

	if (find(dada, "HDR_SIZE", value))
		return count(dada, "HDR_SIZE", COUNT_MAX);
	while (end < layout->head_size && !layout->head[end])
		end++;
	if (dada->size >= USUAL_SIZE || end < USUAL_SIZE)
		reject(dada, "HDR_SIZE", "", "the bytes before the samples");
	return USUAL_SIZE;
}

int pb_dada_describe(struct pb_layout *layout)
{
	struct dada dada = { layout, layout->head, .size = strlen(layout->head) };
	uint64_t dimensions, frequencies, polarizations;
	double bits, interval_us, megahertz, offset, sample_size;

	layout->start = header_size(&dada);
	layout->size = PB_TO_THE_END; /* FILE_SIZE is only what was asked for */
	dada.size = (size_t)MIN(dada.size, layout->start);
	if (dada.size == PB_HEAD_SIZE && layout->start > PB_HEAD_SIZE &&
	    dada.text[dada.size - KIB + strspn(dada.text + dada.size - KIB, " \t\r\n")])
		return pb_fail(-E2BIG,
			       "%s is a DADA file with more text than the limit of 64 KiB; "
			       "remove comments from its header",
			       layout->path);
	dimensions = count(&dada, "NDIM", 2);
	frequencies = count(&dada, "NCHAN", COUNT_MAX);
	polarizations = count(&dada, "NPOL", COUNT_MAX);
	bits = number(&dada, "NBIT", 0);
	if (bits == 0 && !pb_layout_overridden(layout, "datatype"))
		reject(&dada, "NBIT", "", "the bits in one value");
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
	add_keys(&dada);
	if (dada.error)
		return dada.error;
	return check_order(&dada, frequencies, polarizations) ?:
		       add_datatype(&dada, bits, dimensions == 2);
}
