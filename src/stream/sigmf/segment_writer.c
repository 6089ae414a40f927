/* SPDX-License-Identifier: MIT */
/*
 * Adds capture segments to a recording's metadata, and cuts them off again. Each is one line that
 * crosses no page boundary; meta_writer.c says why. So a long update takes several.
 */
#include "stream/sigmf/sigmf.h"

#define UPDATE_MAX 3072 /* in one segment, encoded */
#define FIELDS_MAX 320	/* all the rest of one */
#define SEGMENT_MAX (FIELDS_MAX + UPDATE_MAX)
#define SEGMENT_START "\n    {\"core:sample_start\": "
#define GLOBAL_INDEX ", \"core:global_index\": "
#define ESTIMATED ", \"physbuf:estimated\": true"
#define UPDATE ", \"physbuf:update\": \""
#define JUMP_MIN_NS 1000 /* less is rounding, or the jitter of a clock */

void pb_meta_set_origin(struct pb_meta_writer *meta, uint64_t index)
{
	struct pb_time_base *origin = &meta->state.origin;

	origin->index = index;
	origin->is_known = pb_time_at(&meta->time, meta->header, index, &origin->time_ns);
}

/* Until a jump, times count from the origin, as in a replay, so that they are rounded alike. */
static bool find_time(const struct pb_meta_writer *meta, uint64_t index, int64_t *time_ns)
{
	const struct pb_time_base *origin = &meta->state.origin;

	return meta->time.is_known &&
	       pb_time_at(meta->time.index > origin->index ? &meta->time : origin, meta->header,
			  index, time_ns);
}

bool pb_meta_needs_segment(const struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
			   uint64_t index)
{
	double rate = meta->header->sample_rate, error;
	int64_t expected;

	if (piece->missing || piece->hole || piece->update || !piece->offset)
		return true;
	if (!piece->time_ns || rate == 0)
		return false;
	if (!pb_time_at(&meta->last, meta->header, index, &expected))
		return true;
	error = __builtin_fabs(pb_time_between(expected, piece->time_ns));
	return error > JUMP_MIN_NS && error * rate > 1e9;
}

/* The result needs no more escaping in JSON. */
static void encode(struct pb_strbuf *to, const char *text, size_t length)
{
	for (const unsigned char *c = (const unsigned char *)text; length--; c++)
		if (*c == '\n')
			pb_strbuf_addf(to, "\\n");
		else if (*c < ' ' || *c > '~' || strchr("%\"\\", *c))
			pb_strbuf_addf(to, "%%%02X", *c);
		else
			pb_strbuf_addf(to, "%c", *c);
}

static void add_line(struct pb_strbuf *to, const char *key, const char *value)
{
	pb_strbuf_addf(to, "%s=", key);
	encode(to, value, strlen(value));
	pb_strbuf_addf(to, "\\n");
}

static bool has_key(const char *line, const char *key)
{
	return !strncmp(line, key, strlen(key)) && line[strlen(key)] == '=';
}

/* What an update says about the keys that have core fields. */
struct core_changes {
	bool has_frequency, has_time;
	struct pb_spelled_time time; /* as it is spelled */
};

/* Encodes the other lines into @others. */
static struct core_changes sort_lines(const char *update, struct pb_strbuf *others)
{
	struct core_changes core = { 0 };

	for (const char *line = update, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		if (has_key(line, "frequency")) {
			core.has_frequency = true;
		} else if (has_key(line, "start_time")) {
			core.has_time = true;
			line += strlen("start_time=");
			snprintf(core.time.text, sizeof(core.time.text), "%.*s", (int)(end - line),
				 line);
		} else {
			encode(others, line, (size_t)(end + 1 - line));
		}
	}
	return core;
}

static void follow_time(struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
			const struct core_changes *core, uint64_t index)
{
	struct pb_time_base *time = &meta->time;

	time->is_known &= !piece->is_estimate;
	if (core->has_time) {
		time->index = index;
		time->is_known = pb_parse_time(core->time.text, &time->time_ns);
	}
}

/* Returns whether the origin's time leaves something to say about the first sample's. */
static bool begin(struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
		  const struct core_changes *core, uint64_t index)
{
	uint64_t gap = piece->missing + piece->hole;

	/* The estimate may lie before the recording, unless that starts with the stream. */
	meta->time.is_known &= !piece->is_estimate || index == gap;
	if (!gap)
		follow_time(meta, piece, core, index);
	meta->state.lost_at_start = gap;
	pb_meta_set_origin(meta, index - gap);
	return gap && (core->has_time || (meta->time.is_known && meta->time.index > index - gap));
}

/* Returns whether the field alone shows the change. */
static bool follow_frequency(struct pb_meta_writer *meta, const struct physbuf_header *header)
{
	const char *value = physbuf_header_get(header, "frequency");
	bool is_new =
		!*meta->frequency.text || strtod(meta->frequency.text, NULL) != header->frequency;

	meta->frequency = pb_core_field(header, "frequency");
	return value && is_new && !strcmp(value, meta->frequency.text);
}

/* How much of the encoded @text fits in a segment, without cutting an escape. */
static int chunk_length(const char *text)
{
	int length = (int)strnlen(text, UPDATE_MAX);

	while (text[length] &&
	       (text[length - 1] == '\\' || text[length - 1] == '%' || text[length - 2] == '%'))
		length--;
	return length;
}

static void add_lines(struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
		      const struct physbuf_header *header, const char *update)
{
	const struct pb_time_base *time = &meta->last;
	bool is_estimate = piece->is_estimate;
	char line[SEGMENT_MAX];

	do {
		size_t used = ((size_t)meta->state.size + meta->pending.length) % PB_WRITE_ATOM;
		int chunk = chunk_length(update);
		size_t length = (size_t)snprintf(
			line, sizeof(line),
			"%s" SEGMENT_START "%" PRIu64 GLOBAL_INDEX "%" PRIu64
			"%s%s%s%s%s%s%s%.*s%s}",
			pb_meta_has_segments(meta) ? "," : "", piece->offset / pb_meta_unit(meta),
			time->index / pb_meta_unit(meta), is_estimate ? ESTIMATED : "",
			*meta->frequency.text ? ", \"core:frequency\": " : "", meta->frequency.text,
			time->is_known ? ", \"core:datetime\": \"" : "",
			time->is_known ? pb_spell_time(header, time->time_ns).text : "",
			time->is_known ? "\"" : "", chunk ? UPDATE : "", chunk, update,
			chunk ? "\"" : "");

		pb_strbuf_addf(&meta->pending, "%*s%s",
			       used + length > PB_WRITE_ATOM ? (int)(PB_WRITE_ATOM - used) : 0, "",
			       line);
		update += chunk;
		is_estimate = false;
	} while (*update);
}

void pb_meta_add_segment(struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
			 uint64_t index, const struct physbuf_header *header)
{
	struct pb_strbuf *update = &meta->carried;
	bool is_first = !pb_meta_has_segments(meta), was_cut = update->data;
	bool says_frequency = was_cut && !is_first, says_time;
	struct core_changes core = sort_lines(piece->update, update);
	int64_t time_ns = 0;
	bool is_dated;

	says_time = was_cut || core.has_time;
	if (is_first) {
		pb_strbuf_free(update);
		says_time = begin(meta, piece, &core, index);
	}
	if (is_first || core.has_frequency)
		says_frequency |= !follow_frequency(meta, header) && !is_first;
	follow_time(meta, piece, &core, index);
	is_dated = find_time(meta, index, &time_ns);

	if (says_frequency)
		add_line(update, "frequency", pb_value_of(header, "frequency"));
	if (says_time && !core.has_time && is_dated)
		core.time = pb_spell_time(header, time_ns);
	if (says_time)
		add_line(update, "start_time", core.time.text);
	meta->last = (struct pb_time_base){ is_dated || piece->time_ns, piece->time_ns ?: time_ns,
					    index };
	add_lines(meta, piece, header, pb_strbuf_string(update));
	meta->pending.failed |= update->failed;
	pb_strbuf_free(update);
}

/* A short read leaves errno as it was. */
bool pb_meta_read_saved(const struct pb_meta_writer *meta, char *text, size_t size, off_t offset)
{
	errno = EIO;
	return pread(fileno(meta->saved), text, size, meta->state.start + offset) == (ssize_t)size;
}

bool pb_meta_overwrite(const struct pb_meta_writer *meta, const char *text, size_t size,
		       off_t offset)
{
	errno = ENOSPC;
	return pwrite(fileno(meta->saved), text, size, meta->state.start + offset) == (ssize_t)size;
}

/* Finds the last segment, with its comma, in @text. Blanks may follow it. */
static char *read_last_segment(const struct pb_meta_writer *meta, char text[2 * SEGMENT_MAX + 1])
{
	size_t size = (size_t)MIN(meta->state.size, 2 * (off_t)SEGMENT_MAX);
	char *line;

	text[size] = '\0';
	if (!pb_meta_read_saved(meta, text, size, meta->state.size - (off_t)size))
		return NULL;
	line = strrchr(text, '\n');
	if (!line || !strstr(line, SEGMENT_START) || !strstr(line, GLOBAL_INDEX))
		return NULL;
	return line > text ? line - 1 : line;
}

static uint64_t number_after(const char *line, const char *name)
{
	return strtoull(strstr(line, name) + strlen(name), NULL, 10);
}

/* Its changes still hold for the data that comes next. */
static void carry_update(struct pb_meta_writer *meta, const char *line)
{
	const char *update = strstr(line, UPDATE);
	struct pb_strbuf joined = { .failed = meta->carried.failed };

	if (!update)
		return;
	update += strlen(UPDATE);
	pb_strbuf_addf(&joined, "%.*s%s", (int)strcspn(update, "\""), update,
		       pb_strbuf_string(&meta->carried));
	pb_strbuf_free(&meta->carried);
	meta->carried = joined;
}

int pb_meta_cut(struct pb_meta_writer *meta, struct pb_cut *cut)
{
	uint64_t sample_size = pb_meta_unit(meta);
	char text[2 * SEGMENT_MAX + 1];

	cut->index = meta->state.origin.index;
	while (meta->state.size) {
		char *line = read_last_segment(meta, text);
		uint64_t start = line ? number_after(line, SEGMENT_START) * sample_size : 0;

		if (!line)
			return pb_write_error(meta->path);
		if (start < cut->size) {
			cut->index =
				number_after(line, GLOBAL_INDEX) * sample_size + cut->size - start;
			break;
		}
		cut->is_estimate |= strstr(line, ESTIMATED) != NULL;
		carry_update(meta, line);
		meta->state.size -= (off_t)strlen(line);
		memset(line, ' ', strlen(line));
		if (meta->capacity &&
		    !pb_meta_overwrite(meta, line, strlen(line), meta->state.size))
			return pb_write_error(meta->path);
	}
	return pb_strbuf_check(&meta->carried);
}
