/* SPDX-License-Identifier: MIT */
/*
 * Writes a recording's metadata file, which is valid JSON at every moment.
 *
 * A version of the file has blanks after its capture segments, and new segments overwrite those.
 * None crosses a page boundary, so a write that a kill cuts short leaves whole ones. When the
 * blanks run out, a version with as many blanks as segments replaces the file atomically. So the
 * cost is linear, and memory does not grow. The last version has no blanks.
 */
#include "stream/sigmf/sigmf.h"

#define SIGMF_VERSION "1.2.0"

/* The start of a file, and the header that a replay would make of its fields. */
struct head {
	struct pb_json json;
	struct pb_strbuf replayed;
};

static void add_key(struct head *head, const char *key, const char *value)
{
	if (*value)
		pb_strbuf_addf(&head->replayed, "%s=%s\n", key, value);
}

static void add_raw(struct head *head, const char *name, const char *json)
{
	if (*json)
		pb_strbuf_addf(&head->json.text, ",\n    \"%s\": %s", name, json);
}

static bool is_descriptive(const char *key, const char *value)
{
	for (const char *const *name = pb_descriptive_fields; *name; name++)
		if (!strcmp(*name, key))
			return strcmp(key, "core:geolocation") != 0 || pb_is_json_line(key, value);
	return false;
}

/* Only a segment has a field for the frequency. */
static struct pb_field core_field(const struct pb_meta_writer *meta, const char *key)
{
	if (!pb_meta_has_segments(meta) && !strcmp(key, "frequency"))
		return (struct pb_field){ "" };
	return pb_core_field(meta->header, key);
}

static void add_core(struct head *head, const struct pb_meta_writer *meta)
{
	static const char *const keys[] = { "datatype", "channels", "sample_rate", "frequency" };

	pb_json_string(&head->json, "core:version", SIGMF_VERSION);
	pb_json_string(&head->json, "core:datatype",
		       pb_is_sigmf_type(meta->header) ? core_field(meta, "datatype").text : "ru8");
	add_raw(head, "core:num_channels", core_field(meta, "channels").text);
	add_raw(head, "core:sample_rate", core_field(meta, "sample_rate").text);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		add_key(head, keys[i], core_field(meta, keys[i]).text);
	if (meta->state.origin.is_known)
		add_key(head, "start_time",
			pb_spell_time(meta->header, meta->state.origin.time_ns).text);

	for (const char *const *name = pb_descriptive_fields; *name; name++) {
		const char *value = physbuf_header_get(meta->header, *name);

		if (!value || !is_descriptive(*name, value))
			continue;
		if (pb_is_json_line(*name, value))
			add_raw(head, *name, value);
		else
			pb_json_string(&head->json, *name, value);
		add_key(head, *name, value);
	}
	pb_json_format(&head->json, "core:recorder", "physbuf %s", physbuf_version());
}

/* The fields keep no comments, no order, not every spelling, and only UTF-8. */
static void add_original(struct head *head, const char *text)
{
	struct pb_strbuf encoded = { 0 };
	bool is_ascii = true;

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		pb_strbuf_addf(&encoded, *c > 0x7f || *c == '%' ? "%%%02X" : "%c", *c);
		is_ascii &= *c <= 0x7f;
	}
	if (!is_ascii || strcmp(text, pb_strbuf_string(&head->replayed)) != 0)
		pb_json_string(&head->json, "physbuf:header_text", pb_strbuf_string(&encoded));
	head->json.text.failed |= encoded.failed;
	pb_strbuf_free(&encoded);
}

static void add_extension(struct head *head, const struct pb_meta_writer *meta)
{
	const struct physbuf_header *header = meta->header;
	const struct pb_meta_state *state = &meta->state;
	struct pb_json *json = &head->json;

	pb_json_array(json, "core:extensions");
	pb_json_object(json, NULL);
	pb_json_string(json, "name", PB_EXTENSION_NAME);
	pb_json_string(json, "version", PB_EXTENSION_VERSION);
	pb_json_bool(json, "optional", true);
	pb_json_end_object(json);
	pb_json_end_array(json);

	if (!pb_is_sigmf_type(header))
		pb_json_string(json, "physbuf:datatype", core_field(meta, "datatype").text);
	pb_json_object(json, "physbuf:header");
	for (size_t i = 0; i < header->count; i++) {
		const char *key = header->entries[i].key, *value = header->entries[i].value;

		if (*core_field(meta, key).text || is_descriptive(key, value))
			continue;
		pb_json_string(json, key, value);
		add_key(head, key, value);
	}
	pb_json_end_object(json);
	add_original(head, header->text);

	if (meta->has_frames)
		pb_json_bool(json, "physbuf:frames", true);
	if (state->origin.is_known &&
	    (meta->has_frames || state->lost_at_start || !pb_meta_has_segments(meta)))
		pb_json_string(json, "physbuf:start_time",
			       pb_spell_time(header, state->origin.time_ns).text);
	if (state->lost_at_start)
		pb_json_uint(json, "physbuf:lost_at_start",
			     state->lost_at_start / pb_meta_unit(meta));
	if (meta->is_part)
		pb_json_uint(json, "physbuf:run", meta->run);
	if (meta->is_part && meta->writer_died)
		pb_json_bool(json, "physbuf:writer_died", true);
}

/* All that comes before the first segment. */
static void add_head(struct head *head, const struct pb_meta_writer *meta, uint64_t size,
		     bool is_last)
{
	pb_json_object(&head->json, NULL);
	pb_json_object(&head->json, "global");
	add_core(head, meta);
	if (!size)
		pb_json_bool(&head->json, "core:metadata_only", true);
	add_extension(head, meta);
	if (is_last)
		pb_json_uint(&head->json, "physbuf:samples", size / pb_meta_unit(meta));
	pb_json_end_object(&head->json);
	pb_json_array(&head->json, "captures");
}

static void pad_to(FILE *file, off_t end)
{
	for (off_t left = end - ftello(file); left > 0 && !ferror(file); left -= (off_t)MIB)
		fprintf(file, "%*s", (int)MIN(left, (off_t)MIB), "");
}

static bool copy_saved_segments(const struct pb_meta_writer *meta, FILE *to, bool trim)
{
	char page[PB_WRITE_ATOM];

	for (off_t at = 0; at < meta->state.size; at += (off_t)sizeof(page)) {
		size_t size = (size_t)MIN(meta->state.size - at, (off_t)sizeof(page));

		if (!pb_meta_read_saved(meta, page, size, at))
			return false;
		while (trim && size && page[size - 1] == ' ')
			size--;
		fwrite(page, 1, size, to);
	}
	return true;
}

/* Writes @next->saved, and notes in @next where its segments are. */
static bool write_version(const struct pb_meta_writer *meta, struct pb_meta_writer *next,
			  const char *head, bool is_last)
{
	struct pb_meta_state *state = &next->state;
	FILE *file = next->saved;

	fputs(head, file);
	if (!is_last && pb_meta_has_segments(meta))
		pad_to(file, (off_t)pb_round_up64(strlen(head), PB_WRITE_ATOM));
	state->start = ftello(file);
	if (!copy_saved_segments(meta, file, is_last && meta->capacity))
		return false;
	fputs(pb_strbuf_string(&meta->pending), file);
	state->size = ftello(file) - state->start;
	next->capacity =
		is_last ? 0 : (off_t)pb_round_up64(2 * (uint64_t)state->size, PB_WRITE_ATOM);
	pad_to(file, state->start + next->capacity);
	fputs("\n  ],\n  \"annotations\": []\n}\n", file);
	return !fflush(file) && !ferror(file);
}

/* A directory that may be written but not read cannot be opened. */
static bool sync_directory(const struct pb_meta_writer *meta)
{
	char path[PATH_MAX];
	bool synced;
	int fd;

	snprintf(path, sizeof(path), "%.*s.", (int)(pb_basename(meta->path) - meta->path),
		 meta->path);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return !syncfs(fileno(meta->saved));
	synced = !fsync(fd) || errno == EINVAL;
	close(fd);
	return synced;
}

/* The first version must not replace that of another recorder. NFS does not take the flag. */
static bool publish_version(const struct pb_meta_writer *meta, const char *temporary)
{
	return !syscall(SYS_renameat2, AT_FDCWD, temporary, AT_FDCWD, meta->path,
			meta->saved || meta->replaces ? 0 : RENAME_NOREPLACE) ||
	       (errno == EINVAL && !rename(temporary, meta->path));
}

/* The first version describes nothing yet, so it needs no sync. */
static int replace_file(struct pb_meta_writer *meta, const char *temporary, const char *head,
			bool is_last)
{
	struct pb_meta_writer next = *meta;
	bool is_first = !meta->saved;
	int ret;

	next.saved = fopen(temporary, "w+xe");
	if (!next.saved)
		return pb_write_error(meta->path);
	pb_lock_recording(fileno(next.saved));
	if (!write_version(meta, &next, head, is_last) ||
	    (!is_first && fdatasync(fileno(next.saved))) || !publish_version(meta, temporary)) {
		ret = pb_write_error(meta->path);
		fclose(next.saved);
		unlink(temporary);
		return ret;
	}
	pb_fclose(&meta->saved);
	*meta = next;
	pb_strbuf_free(&meta->pending);
	return is_first || sync_directory(meta) ? 0 : pb_write_error(meta->path);
}

static int save_version(struct pb_meta_writer *meta, uint64_t size, bool is_last)
{
	struct pb_strbuf temporary = { 0 };
	struct head head = { 0 };
	int ret;

	if (!pb_meta_has_segments(meta)) {
		meta->state.lost_at_start = 0;
		pb_meta_set_origin(meta, 0);
	}
	pb_strbuf_addf(&temporary, "%s.%" PRIx64 ".tmp", meta->path, pb_now_ns());
	add_head(&head, meta, size, is_last);
	ret = pb_strbuf_check(&temporary) ?: pb_strbuf_check(&head.json.text);
	ret = ret ?: replace_file(meta, temporary.data, head.json.text.data, is_last);
	if (!ret)
		meta->says_empty = !size;
	pb_strbuf_free(&head.json.text);
	pb_strbuf_free(&head.replayed);
	pb_strbuf_free(&temporary);
	return ret;
}

int pb_meta_save(struct pb_meta_writer *meta, uint64_t size)
{
	struct pb_strbuf *pending = &meta->pending;
	int ret = pb_strbuf_check(pending);

	if (ret)
		return ret;
	if (!meta->saved || meta->says_empty != !size ||
	    (off_t)pending->length > meta->capacity - meta->state.size)
		return save_version(meta, size, false);
	if (!pending->length)
		return 0;
	if (!pb_meta_overwrite(meta, pending->data, pending->length, meta->state.size) ||
	    fdatasync(fileno(meta->saved)))
		return pb_write_error(meta->path);
	meta->state.size += (off_t)pending->length;
	pb_strbuf_free(pending);
	return 0;
}

int pb_meta_finish(struct pb_meta_writer *meta, uint64_t size)
{
	return save_version(meta, size, true);
}
