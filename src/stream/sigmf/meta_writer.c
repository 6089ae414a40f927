/* SPDX-License-Identifier: MIT */
/*
 * Writes a recording's metadata file. Each version replaces the last atomically. The capture
 * segments are copied from one version to the next, so memory does not grow with their number.
 */
#include <fcntl.h>
#include <regex.h>

#include "stream/sigmf/sigmf.h"

#define SIGMF_VERSION "1.2.0"
#define HERTZ_MAX 1e12 /* the schema's limit on rates and frequencies */
#define NS_PER_SECOND 1000000000

#define JSON_NUMBER "^-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?$"
#define SIGMF_DATETIME "^[0-9-]{10}T[0-9:.]+Z$"

static bool matches(const char *pattern, const char *text)
{
	regex_t compiled;
	bool result = !regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);

	if (result) {
		result = !regexec(&compiled, text, 0, NULL, 0);
		regfree(&compiled);
	}
	return result;
}

/* In RFC 3339, in UTC and with no more digits than it needs. */
static void format_time(struct pb_strbuf *out, int64_t time_ns)
{
	time_t seconds = time_ns / NS_PER_SECOND - (time_ns % NS_PER_SECOND < 0);
	int fraction = (int)((time_ns % NS_PER_SECOND + NS_PER_SECOND) % NS_PER_SECOND), digits = 9;
	char date[32];
	struct tm parts;

	strftime(date, sizeof(date), "%FT%T", gmtime_r(&seconds, &parts));
	for (; digits && fraction % 10 == 0; digits--)
		fraction /= 10;
	pb_strbuf_addf(out, "%s%s%.*dZ", date, digits ? "." : "", digits, fraction);
}

/*
 * Appends a member with the time of byte @index, if that is known. Where it can, it keeps the
 * header's spelling, so that a replay restores that.
 */
static void add_time(struct pb_strbuf *out, const char *prefix, const struct physbuf_header *header,
		     uint64_t index, int64_t time_ns)
{
	const char *start = physbuf_header_get(header, "start_time");
	uint64_t samples = index / header->sample_size;

	if (!time_ns) {
		long double offset = 0;

		/* The sum is an integer's, since a long double may be no wider than a double. */
		if (samples && header->sample_rate > 0)
			offset = (long double)samples * NS_PER_SECOND / header->sample_rate + 0.5L;
		if (!start || (samples && header->sample_rate == 0) || offset >= 0x1p63L ||
		    __builtin_add_overflow(header->start_ns, (int64_t)offset, &time_ns))
			return;
	}
	pb_strbuf_addf(out, "%s\"", prefix);
	if (start && time_ns == header->start_ns && matches(SIGMF_DATETIME, start))
		pb_strbuf_addf(out, "%s", start);
	else
		format_time(out, time_ns);
	pb_strbuf_addf(out, "\"");
}

/* Whether a field of the core namespace can hold the header's value for @key. */
static bool is_core(const struct physbuf_header *header, const char *key)
{
	if (!physbuf_header_get(header, key))
		return false;
	if (!strcmp(key, "sample_rate"))
		return header->sample_rate >= 1 && header->sample_rate <= HERTZ_MAX;
	if (!strcmp(key, "frequency"))
		return header->frequency >= -HERTZ_MAX && header->frequency <= HERTZ_MAX;
	return !strcmp(key, "datatype") || !strcmp(key, "channels") || !strcmp(key, "start_time");
}

static void add_number(struct pb_strbuf *out, const char *prefix, const char *text, double value)
{
	if (matches(JSON_NUMBER, text))
		pb_strbuf_addf(out, "%s%s", prefix, text);
	else
		pb_strbuf_addf(out, "%s%.17g", prefix, value);
}

void pb_meta_add_segment(struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
			 uint64_t index)
{
	const struct physbuf_header *header = meta->header;
	struct pb_strbuf *out = &meta->pending;

	if (!meta->segments)
		meta->origin = index - piece->missing - piece->hole;
	pb_strbuf_addf(
		out, "%s\n    {\"core:sample_start\": %" PRIu64 ", \"core:global_index\": %" PRIu64,
		meta->segments++ ? "," : "", piece->offset / header->sample_size,
		index / header->sample_size);
	if (is_core(header, "frequency"))
		add_number(out, ", \"core:frequency\": ", physbuf_header_get(header, "frequency"),
			   header->frequency);
	add_time(out, ", \"core:datetime\": ", header, index, piece->time_ns);
	pb_strbuf_addf(out, "}");
}

static void add_extension(struct pb_json *json, const struct physbuf_header *header)
{
	pb_json_array(json, "core:extensions");
	pb_json_object(json, NULL);
	pb_json_string(json, "name", PB_EXTENSION_NAME);
	pb_json_string(json, "version", PB_EXTENSION_VERSION);
	pb_json_bool(json, "optional", true);
	pb_json_end_object(json);
	pb_json_end_array(json);

	pb_json_object(json, "physbuf:header");
	for (size_t i = 0; i < header->count; i++)
		if (!is_core(header, header->entries[i].key))
			pb_json_string(json, header->entries[i].key, header->entries[i].value);
	pb_json_end_object(json);
}

/* All that comes before the first segment. */
static void add_head(struct pb_json *json, const struct pb_meta_writer *meta, uint64_t size)
{
	const struct physbuf_header *header = meta->header;

	pb_json_object(json, NULL);
	pb_json_object(json, "global");
	pb_json_string(json, "core:version", SIGMF_VERSION);
	pb_json_string(json, "core:datatype", physbuf_header_get(header, "datatype") ?: "ru8");
	if (is_core(header, "channels"))
		pb_json_uint(json, "core:num_channels", header->channels);
	if (is_core(header, "sample_rate"))
		add_number(&json->text, ",\n    \"core:sample_rate\": ",
			   physbuf_header_get(header, "sample_rate"), header->sample_rate);
	pb_json_format(json, "core:recorder", "physbuf %s", physbuf_version());
	/* The data file may not exist yet. A version with a segment precedes any data. */
	if (size == PB_SIZE_UNKNOWN && !meta->segments)
		pb_json_bool(json, "core:metadata_only", true);
	add_extension(json, header);
	if (meta->has_frames) {
		pb_json_bool(json, "physbuf:frames", true);
		add_time(&json->text, ",\n    \"physbuf:start_time\": ", header, meta->origin, 0);
	}
	if (size != PB_SIZE_UNKNOWN)
		pb_json_uint(json, "physbuf:samples", size / header->sample_size);
	pb_json_end_object(json);
	pb_json_array(json, "captures");
}

static bool copy_saved_segments(const struct pb_meta_writer *meta, FILE *to)
{
	char chunk[16 * KIB];

	if (meta->saved_size && fseeko(meta->saved, meta->saved_start, SEEK_SET))
		return false;
	for (size_t size, left = (size_t)meta->saved_size; left; left -= size) {
		size = MIN(left, sizeof(chunk));
		if (!fread(chunk, size, 1, meta->saved) || !fwrite(chunk, size, 1, to))
			return false;
	}
	return true;
}

/* The first version replaces nothing, so it needs no sync. */
static bool write_version(const struct pb_meta_writer *meta, FILE *to, const char *head)
{
	return fputs(head, to) >= 0 && copy_saved_segments(meta, to) &&
	       fprintf(to, "%s\n  ],\n  \"annotations\": []\n}\n",
		       pb_strbuf_string(&meta->pending)) > 0 &&
	       !fflush(to) && (!meta->saved || !fdatasync(fileno(to)));
}

/* The first version must not replace that of another recorder. NFS does not take the flag. */
static bool publish_version(const struct pb_meta_writer *meta, const char *temporary)
{
	return !syscall(SYS_renameat2, AT_FDCWD, temporary, AT_FDCWD, meta->path,
			meta->saved ? 0 : RENAME_NOREPLACE) ||
	       (errno == EINVAL && !rename(temporary, meta->path));
}

static int replace_file(struct pb_meta_writer *meta, const char *temporary,
			const struct pb_strbuf *head)
{
	FILE *file = fopen(temporary, "w+xe");
	int ret;

	if (!file || !write_version(meta, file, head->data) || !publish_version(meta, temporary)) {
		ret = pb_fail(-errno, "cannot write %s: %m; check the directory and its free space",
			      meta->path);
		if (file) {
			fclose(file);
			unlink(temporary);
		}
		return ret;
	}
	pb_fclose(&meta->saved);
	meta->saved = file;
	meta->saved_start = (off_t)head->length;
	meta->saved_size += (off_t)meta->pending.length;
	pb_strbuf_free(&meta->pending);
	return 0;
}

int pb_meta_save(struct pb_meta_writer *meta, uint64_t size)
{
	struct pb_strbuf temporary = { 0 };
	struct pb_json head = { 0 };
	int ret;

	/* The head is less than 1 MiB, even if each byte of the header must be escaped. */
	if ((size_t)meta->saved_size + meta->pending.length > PB_METADATA_MAX - MIB)
		return pb_fail(-EFBIG,
			       "%" PRIu64
			       " gaps would make %s larger than the %zu MiB that a replay "
			       "accepts; use --rotate",
			       meta->segments, meta->path, PB_METADATA_MAX / MIB);

	pb_strbuf_addf(&temporary, "%s.%" PRIx64 ".tmp", meta->path, pb_now_ns());
	add_head(&head, meta, size);
	ret = pb_strbuf_check(&temporary) ?: pb_strbuf_check(&head.text);
	ret = ret ?: pb_strbuf_check(&meta->pending);
	ret = ret ?: replace_file(meta, temporary.data, &head.text);
	pb_strbuf_free(&head.text);
	pb_strbuf_free(&temporary);
	return ret;
}
