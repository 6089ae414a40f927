/* SPDX-License-Identifier: MIT */
/*
 * Turns a SigMF metadata file into a ring's header and a list of capture segments. What a ring
 * cannot carry is named in a warning. What changes the meaning of the samples is an error.
 */
#include <fnmatch.h>

#include "stream/sigmf/sigmf.h"

void pb_metadata_free(struct pb_metadata *meta)
{
	physbuf_header_free(meta->header);
	pb_strbuf_free(&meta->warnings);
	free(meta->segments);
	free(meta->updates.list);
	pb_strbuf_free(&meta->updates.lines);
	pb_strbuf_free(&meta->updates.undo);
	*meta = (struct pb_metadata){ 0 };
}

#if PB_HAVE_JSON_C
#include <json.h>

#define FOUND 1
#define NAMES_MAX 1000 /* bytes of one warning's list of fields */

struct parser {
	struct pb_metadata *meta;
	struct pb_header_fields fields;
	struct physbuf_header *format;
	struct pb_update_reader updates;
	size_t captures, globals; /* so far */
	uint64_t offset;	  /* core:offset */
	uint64_t base;		  /* the core:sample_start of the data's first byte */

	/* Of the last capture. @elapsed counts the data and the gaps before it. */
	uint64_t start, index, elapsed;

	struct pb_field start_time; /* of the first capture, if that starts with the data */
	bool has_gaps, has_times, restarts;

	/* Each thing is said once. */
	bool has_annotations, has_unclear_time;
	struct pb_strbuf ignored; /* names */
};

static void ignore(struct parser *parser, const char *name)
{
	char item[96];

	if (parser->ignored.length > NAMES_MAX)
		return;
	snprintf(item, sizeof(item), " %.80s,", name);
	if (!strstr(pb_strbuf_string(&parser->ignored), item))
		pb_strbuf_addf(&parser->ignored, "%s", item);
	if (parser->ignored.length > NAMES_MAX)
		pb_strbuf_addf(&parser->ignored, " and maybe more,");
}

static bool is_overridden(const struct parser *parser, const char *key)
{
	return physbuf_header_get(parser->fields.overrides, key);
}

/* Like pb_get_count(), for a count of samples. With physbuf:datatype, those are bytes. */
static int get_size(const struct parser *parser, json_object *object, const char *key,
		    uint64_t *size)
{
	const struct physbuf_header *format = parser->format;
	uint64_t per_group = pb_true_datatype(parser->fields.global) ? format->sample_size :
								       format->group_samples;
	uint64_t most_bytes = pb_div_up64(format->sample_size, per_group), count = 0;
	int ret = pb_get_count(object, key, most_bytes, &count);

	if (ret || !pb_member(object, key))
		return ret;
	count /= most_bytes;
	if (count % per_group)
		return pb_wrong_value(key, pb_member(object, key),
				      "a whole number of the datatype's groups");
	*size = count / per_group * format->sample_size;
	return 0;
}

static int keep_global(void *context, const char *key, json_object *value, bool is_element)
{
	if (is_element || strcmp(key, "global") != 0)
		return 0;
	*(json_object **)context = json_object_get(value);
	return FOUND;
}

/* It may come after the captures, which cannot be read without it. */
static int find_global(json_object **global, const struct pb_stored_file *file)
{
	int ret = pb_json_walk(file, keep_global, global);

	if (ret >= 0 && !json_object_is_type(*global, json_type_object))
		return pb_fail(-EBADMSG, "it has no \"global\" object; name a SigMF metadata file");
	return MIN(ret, 0);
}

int pb_metadata_dataset(char **dataset, const struct pb_stored_file *file)
{
	json_object *global = NULL;
	int ret = find_global(&global, file);
	const char *name = pb_member_text(global, "core:dataset");

	if (name && (!*name || strchr(name, '/')))
		ret = pb_wrong_value("core:dataset", pb_member(global, "core:dataset"),
				     "the name of a file in the same directory");
	else if (name && !(*dataset = strdup(name)))
		ret = pb_fail(-ENOMEM, "out of memory");
	json_object_put(global);
	return ret;
}

static int read_extension(struct parser *parser, json_object *extension)
{
	const char *name = pb_member_text(extension, "name") ?: "";
	const char *version = pb_member_text(extension, "version") ?: "";
	const char *optional = pb_member_text(extension, "optional") ?: "";

	if (strcmp(name, PB_EXTENSION_NAME) != 0) {
		if (strcasecmp(optional, "false") != 0 && strcmp(optional, "0") != 0)
			return 0;
		return pb_fail(-EPROTONOSUPPORT,
			       "it requires the unknown extension \"%.80s\"; if the samples mean "
			       "the same without that, set its \"optional\" to true",
			       name);
	}
	if (strncmp(version, PB_EXTENSION_MAJOR, strlen(PB_EXTENSION_MAJOR)) != 0)
		return pb_fail(-EPROTONOSUPPORT,
			       "the physbuf extension has version \"%.20s\", and this release "
			       "reads " PB_EXTENSION_VERSION "; use a newer physbuf",
			       version);
	parser->meta->finished = pb_member(parser->fields.global, "physbuf:samples");
	parser->meta->unfinished = !parser->meta->finished;
	return 0;
}

static int read_extensions(struct parser *parser)
{
	json_object *list = pb_member(parser->fields.global, "core:extensions");
	size_t count =
		json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
	int ret = 0;

	for (size_t i = 0; !ret && i < count; i++)
		ret = read_extension(parser, json_object_array_get_idx(list, i));
	return ret;
}

static int add_segment(struct parser *parser, const struct pb_segment *segment)
{
	return pb_append(parser->meta->segments, parser->meta->count, segment, "segments");
}

static int read_global(struct parser *parser)
{
	static const char *const understood[] = {
		"core:dataset",		 "core:datatype",
		"core:extensions",	 "core:metadata_only",
		"core:num_channels",	 "core:offset",
		"core:recorder",	 "core:sample_rate",
		"core:sha512",		 "core:version",
		"core:trailing_bytes",	 "physbuf:frames",
		"physbuf:header",	 "physbuf:header_text",
		"physbuf:lost_at_start", "physbuf:samples",
		"physbuf:start_time",	 "physbuf:run",
		"physbuf:writer_died",	 NULL,
	};
	json_object *global = parser->fields.global;
	struct pb_metadata *meta = parser->meta;
	struct pb_segment implied = { 0 };
	struct json_object_iter field;
	int ret = read_extensions(parser) ?: pb_read_format(&parser->format, &parser->fields);

	if (ret)
		return ret;
	json_object_object_foreachC(global, field)
		if (!pb_is_one_of(understood, field.key) &&
		    !pb_is_one_of(pb_descriptive_fields, field.key) &&
		    !(!strcmp(field.key, "physbuf:datatype") && pb_true_datatype(global)))
			ignore(parser, field.key);

	meta->sample_size = parser->format->sample_size;
	meta->has_frame_file = json_object_get_boolean(pb_member(global, "physbuf:frames"));
	meta->empty = !pb_member(global, "core:dataset") &&
		      json_object_get_boolean(pb_member(global, "core:metadata_only"));
	if (meta->empty && !meta->finished && !meta->unfinished)
		return pb_fail(-ENODATA, "core:metadata_only is set, so there are no samples; name "
					 "a recording that has some");
	ret = pb_get_count(global, "core:trailing_bytes", 1, &meta->trailing_size);
	ret = ret ?: get_size(parser, global, "core:offset", &parser->offset);
	ret = ret ?: get_size(parser, global, "physbuf:samples", &meta->described);
	ret = ret ?: get_size(parser, global, "physbuf:lost_at_start", &implied.gap);

	meta->updates.gap_total = meta->updates.lost_at_start = implied.gap;
	parser->updates.format = parser->format;
	parser->updates.is_ours = meta->finished || meta->unfinished;
	parser->updates.has_frame_file = meta->has_frame_file;

	/* This segment is empty unless the file's first starts later. */
	return ret ?: add_segment(parser, &implied);
}

/* Takes the zones that ISO 8601 and common programs write: +0100, +01, +00:00Z and UTC. */
static bool read_time(struct parser *parser, const char *name, json_object *value,
		      struct pb_field *time, int64_t *time_ns)
{
	const char *text = json_object_get_string(value), *zone;
	int length = (int)strnlen(text, strlen("2026-03-01T12:00:00"));

	length += (int)strspn(text + length, ".0123456789");
	zone = text + length + strspn(text + length, " ");
	if (!strcmp(zone, "UTC") || !strcmp(zone, "+00:00Z"))
		zone = "Z";
	length = MIN(length, (int)sizeof(*time) - (int)sizeof("+00:00."));
	if (!fnmatch("[+-][0-9][0-9]", zone, 0) || !fnmatch("[+-][0-9][0-9][0-9][0-9]", zone, 0))
		snprintf(time->text, sizeof(*time), "%.*s%.3s:%.2s", length, text, zone,
			 zone[3] ? zone + 3 : "00");
	else
		snprintf(time->text, sizeof(*time), "%.*s%.7s", length, text, zone);
	if (pb_parse_time(time->text, time_ns))
		return true;

	if (!parser->has_unclear_time)
		pb_strbuf_addf(&parser->meta->warnings,
			       "%s is %.80s, which is no time with a zone, so it is left out; "
			       "write it as 2026-03-01T12:00:00Z, or give --header start_time=\n",
			       name, json_object_to_json_string(value));
	parser->has_unclear_time = true;
	*time->text = '\0';
	*time_ns = 0;
	return false;
}

/* Returns whether it has a time. */
static bool date_segment(struct parser *parser, json_object *capture, struct pb_segment *segment)
{
	json_object *value = pb_member(capture, "core:datetime");
	struct pb_field time;

	if (!value || is_overridden(parser, "start_time") ||
	    !read_time(parser, "core:datetime", value, &time, &segment->time_ns))
		return false;
	if (parser->elapsed)
		parser->has_times = true;
	else
		parser->start_time = time;
	return true;
}

/* The header's key for what @name says of the samples' meaning, or NULL. */
static const char *format_key(const char *name)
{
	static const char *const rates[] = { "*samp*rate*", "*samp*freq*", "*rx_rate", "*:fs",
					     "fs" };

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
		if (!fnmatch(rates[i], name, FNM_CASEFOLD))
			return "sample_rate";
	if (!strcmp(name, "core:num_channels"))
		return "channels";
	return strcmp(name, "core:datatype") ? NULL : "datatype";
}

/* A rate that has no value @before has changed, unless it is the recording's. */
/* NOLINTNEXTLINE(misc-no-recursion): the JSON reader limits the depth */
static int check_unchanged(const struct parser *parser, const char *name, json_object *value,
			   json_object *before)
{
	const char *key = format_key(name);
	struct json_object_iter field;
	int ret = 0;

	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, field) {
			json_object *inner = pb_member(before, field.key);

			ret = ret ?: check_unchanged(parser, field.key, field.val, inner);
		}
		return ret;
	}
	if (!key || !value || is_overridden(parser, key))
		return 0;
	if (!before && !strcmp(key, "sample_rate"))
		before = pb_member(parser->fields.global, "core:sample_rate");
	if (pb_is_same(before, value))
		return 0;
	return pb_fail(-EBADMSG,
		       "%.80s changes from %.40s to %.40s, and a ring has one %s; split the "
		       "recording there, or play all of it with one --header %s=VALUE",
		       name, json_object_get_string(before) ?: "none",
		       json_object_get_string(value), key, key);
}

static int check_capture_field(struct parser *parser, const char *name, json_object *value)
{
	static const char *const understood[] = {
		"core:sample_start", "core:global_index", "core:datetime",
		"core:header_bytes", "core:frequency",	  "core:geolocation",
		"physbuf:estimated", "physbuf:update",	  NULL,
	};
	json_object *first = pb_member(parser->fields.capture, name);

	if (!value || pb_is_one_of(understood, name))
		return 0;
	if (strcmp(name, "core:sample_rate") != 0)
		ignore(parser, name);
	return check_unchanged(parser, name, value,
			       pb_member(parser->fields.global, name) ?: first);
}

/* A counter that goes backwards has restarted, and something of unknown size was lost. */
static int place_segment(struct parser *parser, json_object *capture, struct pb_segment *segment)
{
	uint64_t sample_size = parser->meta->sample_size, start = 0, expected;
	int ret = get_size(parser, capture, "core:sample_start", &start);
	bool restarts;

	if (ret)
		return ret;
	/* Some programs count from core:offset, and some from the file's start. */
	if (!parser->captures)
		parser->start = parser->index = parser->base =
			start >= parser->offset ? parser->offset : 0;
	if (start < parser->start)
		return pb_fail(-EBADMSG, "core:sample_start goes backwards; sort the captures");
	segment->offset = start - parser->base;
	parser->elapsed += start - parser->start;
	expected = parser->index += start - parser->start;
	parser->start = start;

	ret = get_size(parser, capture, "core:global_index", &parser->index);
	restarts = parser->captures && parser->index < expected;
	if (parser->captures)
		segment->gap = restarts ? sample_size : parser->index - expected;
	segment->is_estimate =
		restarts || json_object_get_boolean(pb_member(capture, "physbuf:estimated"));
	if (restarts && !parser->restarts)
		pb_strbuf_addf(&parser->meta->warnings,
			       "core:global_index restarts at sample %" PRIu64 ", so a gap of "
			       "unknown size is there; each such gap counts as one lost sample\n",
			       segment->offset / sample_size * parser->format->group_samples);
	if (!ret && (parser->elapsed > INT64_MAX || segment->gap > INT64_MAX - parser->elapsed))
		return pb_fail(-EBADMSG, "the data and the gaps pass 2^63 bytes; correct "
					 "core:global_index, or remove it");
	parser->elapsed += segment->gap;
	parser->has_gaps |= segment->gap != 0;
	parser->restarts |= segment->is_estimate;
	return ret;
}

static int read_capture(struct parser *parser, json_object *capture)
{
	struct pb_segment segment = { 0 };
	struct json_object_iter field;
	bool is_dated;
	int ret;

	if (!pb_member(capture, "core:sample_start"))
		return pb_wrong_value("it", capture, "an object with core:sample_start");
	parser->fields.capture = parser->fields.capture ?: json_object_get(capture);
	ret = place_segment(parser, capture, &segment);
	ret = ret ?: pb_get_count(capture, "core:header_bytes", 1, &segment.header_size);
	json_object_object_foreachC(capture, field)
		ret = ret ?: check_capture_field(parser, field.key, field.val);
	if (ret)
		return ret;
	if (segment.header_size && parser->meta->has_frame_file)
		return pb_fail(-EBADMSG,
			       "core:header_bytes contradicts physbuf:frames; remove one");
	is_dated = date_segment(parser, capture, &segment);
	ret = pb_update_reader_add(&parser->updates, capture, &segment,
				   is_dated ? &segment.time_ns : NULL, !parser->elapsed);
	parser->meta->described = MAX(parser->meta->described, segment.offset);
	if (segment.gap || segment.is_estimate || segment.time_ns || segment.header_size)
		ret = ret ?: add_segment(parser, &segment);
	return ret;
}

/* It shows how much data there must be. One that is malformed shows nothing. */
static int read_annotation(struct parser *parser, json_object *annotation)
{
	uint64_t start = 0, size = 0;
	json_object *rate = pb_member(parser->fields.global, "core:sample_rate");
	struct json_object_iter field;
	int ret = 0;

	parser->has_annotations = true;
	if (!json_object_is_type(annotation, json_type_object))
		return 0;
	if (!get_size(parser, annotation, "core:sample_start", &start) &&
	    !get_size(parser, annotation, "core:sample_count", &size))
		parser->meta->described =
			MAX(parser->meta->described,
			    start - (start >= parser->offset ? parser->offset : 0) + size);

	/* Other rates here may be the signals'. rx_rate is GNU Radio's tag for the radio's. */
	json_object_object_foreachC(annotation, field)
		if (rate &&
		    (!strcmp(field.key, "core:sample_rate") || pb_ends_with(field.key, "rx_rate")))
			ret = ret ?: check_unchanged(parser, field.key, field.val, rate);
	return ret;
}

static int read_member(void *context, const char *key, json_object *value, bool is_element)
{
	struct parser *parser = context;
	int ret = 0;

	if (!strcmp(key, "captures") && is_element) {
		ret = read_capture(parser, value);
		if (ret)
			pb_set_message("captures[%zu]: %s", parser->captures, physbuf_error());
		parser->captures++;
	} else if (!strcmp(key, "captures")) {
		ret = value ? pb_wrong_value(key, value, "an array") : 0;
	} else if (!strcmp(key, "annotations") && is_element) {
		ret = read_annotation(parser, value);
	} else if (!strcmp(key, "global")) {
		if (parser->globals++)
			ret = pb_fail(-EBADMSG, "it has \"global\" twice; merge them");
	} else if (value) {
		ignore(parser, key);
	}
	return ret;
}

/* Frames keep the times of another program's segments exactly. Only a drop can be an estimate. */
static int finish(struct parser *parser)
{
	json_object *start = pb_member(parser->fields.global, "physbuf:start_time");
	struct pb_metadata *meta = parser->meta;
	int64_t start_ns;
	int ret;

	meta->needs_frames = parser->updates.is_ours ?
				     meta->has_frame_file :
				     parser->has_times || (parser->has_gaps && !parser->restarts);

	if (meta->has_frame_file || meta->segments[0].gap)
		*parser->start_time.text = '\0';
	if (start && !is_overridden(parser, "start_time"))
		read_time(parser, "physbuf:start_time", start, &parser->start_time, &start_ns);
	parser->fields.start_time = *parser->start_time.text ? parser->start_time.text : NULL;

	if (parser->has_annotations || parser->ignored.length)
		pb_strbuf_addf(&meta->warnings,
			       "a ring cannot carry%s%s so the samples play alone\n",
			       parser->has_annotations ? " its annotations," : "",
			       pb_strbuf_string(&parser->ignored));
	ret = pb_read_header(&meta->header, &parser->fields);
	ret = ret ?: pb_update_reader_finish(&parser->updates, meta->header, meta->unfinished);
	return ret ?: pb_strbuf_check(&meta->warnings);
}

int pb_metadata_read(struct pb_metadata *meta, const struct pb_stored_file *file,
		     const struct physbuf_header *overrides)
{
	struct parser parser = {
		meta,
		.fields = { .overrides = overrides, .warnings = &meta->warnings },
		.updates = { &meta->updates, &parser.fields, .is_unpacked = file->is_unpacked },
	};
	int ret = find_global(&parser.fields.global, file) ?: read_global(&parser);

	ret = ret ?: pb_json_walk(file, read_member, &parser);
	ret = ret ?: finish(&parser);
	json_object_put(parser.fields.global);
	json_object_put(parser.fields.capture);
	pb_update_reader_free(&parser.updates);
	physbuf_header_free(parser.format);
	pb_strbuf_free(&parser.ignored);
	return ret;
}
#else
int pb_metadata_dataset(char **dataset, const struct pb_stored_file *file)
{
	(void)dataset, (void)file;
	return pb_fail(-EOPNOTSUPP, "it is SigMF metadata, and physbuf was built without json-c; "
				    "install libjson-c-dev and build again");
}

int pb_metadata_read(struct pb_metadata *meta, const struct pb_stored_file *file,
		     const struct physbuf_header *overrides)
{
	(void)meta, (void)overrides;
	return pb_metadata_dataset(NULL, file);
}
#endif
