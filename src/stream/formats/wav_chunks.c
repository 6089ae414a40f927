/* SPDX-License-Identifier: MIT */
/* The chunks of a WAV file that libsndfile does not interpret: a radio's time and frequency. */
#include <stdio.h>

#include "stream/formats/formats.h"

#define FIRST_CHUNK_AT 12
#define CHUNKS_MAX 1000

struct chunk {
	struct pb_layout *layout;
	struct pb_wav_facts *facts;
	size_t size;
	char data[16 * KIB + 1];
};

static unsigned int number_at(const struct chunk *chunk, size_t offset, size_t size)
{
	const unsigned char *bytes = (const unsigned char *)chunk->data + offset;
	unsigned int number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | bytes[chunk->layout->head[3] == 'X' ? i : size - 1 - i];
	return number;
}

static void read_fmt(struct chunk *chunk)
{
	chunk->facts->block_size = number_at(chunk, 12, 2);
	chunk->facts->bits = number_at(chunk, 14, 2);
}

static double attribute(const char *xml, const char *name)
{
	const char *found = strstr(xml, name);
	double value = found ? strtod(found + strlen(name), NULL) : 0;

	return value > 0 && value < 1e15 ? value : 0;
}

/* SDR Console's is XML, in UTF-16. */
static void read_xml_auxi(struct chunk *chunk)
{
	size_t length = 0;
	double seconds;

	for (size_t i = 0; i < chunk->size; i++)
		if (chunk->data[i])
			chunk->data[length++] = chunk->data[i];
	chunk->data[length] = '\0';
	chunk->facts->frequency = attribute(chunk->data, " RadioCenterFreq=\"");
	seconds = attribute(chunk->data, " UTCSeconds=\"");
	chunk->facts->start_ns = seconds < 9e9 ? (int64_t)seconds * PB_NS_PER_SECOND : 0;
}

/* As SpectraVue defined it: Windows' SYSTEMTIME for the start and for the end, then hertz. */
static void read_auxi(struct chunk *chunk)
{
	char time[64];

	if (memchr(chunk->data, '<', 4)) {
		read_xml_auxi(chunk);
		return;
	}
	chunk->facts->frequency = number_at(chunk, 32, 4);
	snprintf(time, sizeof(time), "%04u-%02u-%02uT%02u:%02u:%02u.%03uZ", number_at(chunk, 0, 2),
		 number_at(chunk, 2, 2), number_at(chunk, 6, 2), number_at(chunk, 8, 2),
		 number_at(chunk, 10, 2), number_at(chunk, 12, 2), number_at(chunk, 14, 2));
	if (number_at(chunk, 14, 2) < 1000 && pb_parse_time(time, &chunk->facts->start_ns))
		return;
	chunk->facts->start_ns = 0;
	if (number_at(chunk, 0, 2))
		pb_layout_leave_out_time(chunk->layout, "auxi", time, "is invalid");
}

/* Perseus: hertz, a code for the rate, and seconds since 1970. */
static void read_rcvr(struct chunk *chunk)
{
	chunk->facts->frequency = number_at(chunk, 0, 4);
	chunk->facts->start_ns = number_at(chunk, 8, 4) * PB_NS_PER_SECOND;
}

/*
 * A Broadcast Wave file has a date and a time with any separators, and then the samples since
 * midnight. It has no zone, unless its description names UTC.
 */
static void read_bext(struct chunk *chunk)
{
	const char *date = chunk->data + 320, *clock = date + 10;
	uint64_t samples = (uint64_t)number_at(chunk, 342, 4) << 32 | number_at(chunk, 338, 4);
	uint64_t rate = chunk->facts->sample_rate;
	bool is_exact = samples && samples < rate * 24 * 3600;
	char time[32];
	int64_t ns;

	if (is_exact)
		clock = "00:00:00";
	snprintf(time, sizeof(time), "%.4s-%.2s-%.2sT%.2s:%.2s:%.2sZ", date, date + 5, date + 8,
		 clock, clock + 3, clock + 6);
	if (!pb_parse_time(time, &ns) || ns > INT64_MAX - PB_NS_PER_SECOND * 24 * 3600)
		return;
	if (is_exact)
		ns += (int64_t)(samples / rate * PB_NS_PER_SECOND +
				samples % rate * PB_NS_PER_SECOND / rate);
	chunk->facts->local_ns = ns;
	chunk->facts->local_is_utc = memmem(chunk->data, 256, "UTC", 3);
}

static const struct {
	char name[5];
	size_t min_size;
	void (*read)(struct chunk *chunk);
} known[] = {
	{ "fmt ", 16, read_fmt },
	{ "auxi", 36, read_auxi },
	{ "rcvr", 12, read_rcvr },
	{ "bext", 346, read_bext },
};

static size_t read_at(struct chunk *chunk, uint64_t offset, uint64_t size)
{
	const struct pb_layout *layout = chunk->layout;
	ssize_t got = pread(layout->fd, chunk->data, (size_t)MIN(size, sizeof(chunk->data) - 1),
			    (off_t)(layout->base + offset));

	return chunk->size = (size_t)MAX(got, 0);
}

static void walk(struct chunk *chunk, uint64_t offset, uint64_t end)
{
	for (int count = 0; count < CHUNKS_MAX && offset < end && read_at(chunk, offset, 8) == 8;
	     count++) {
		uint64_t size = number_at(chunk, 4, 4);
		char name[5] = "";

		memcpy(name, chunk->data, 4);
		for (size_t i = 0; i < ARRAY_SIZE(known); i++)
			if (!strcmp(name, known[i].name) &&
			    read_at(chunk, offset + 8, size) >= known[i].min_size)
				known[i].read(chunk);
		offset += 8 + size + size % 2;
	}
}

void pb_wav_read_chunks(struct pb_layout *layout, struct pb_wav_facts *facts)
{
	struct chunk chunk = { layout, facts, .size = 0 };

	walk(&chunk, FIRST_CHUNK_AT, layout->start);
	if (layout->size < layout->file_size)
		walk(&chunk, layout->start + layout->size + layout->size % 2, layout->file_size);
	facts->start_ns = facts->start_ns ?: facts->local_is_utc ? facts->local_ns : 0;
	if (facts->frequency > 0)
		pb_strbuf_addf(&layout->header, "frequency=%.15g\n", facts->frequency);
	if (facts->start_ns) {
		pb_strbuf_addf(&layout->header, "start_time=%s\n", PB_TIME(facts->start_ns));
	} else if (facts->local_ns) {
		struct pb_size_text time = pb_time_text(facts->local_ns);

		*strchr(time.text, 'Z') = '\0';
		pb_strbuf_addf(&layout->header, "local_time=%s\n", time.text);
		pb_layout_leave_out_time(layout, "bext", time.text, "has no zone");
	}
}
