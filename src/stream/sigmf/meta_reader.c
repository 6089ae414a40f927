/* SPDX-License-Identifier: MIT */
/* Turns a SigMF metadata file into a ring's header and a list of capture segments. */

#include "stream/sigmf/sigmf.h"

void pb_metadata_free(struct pb_metadata *meta)
{
	physbuf_header_free(meta->header);
	free(meta->dataset);
	free(meta->segments);
	*meta = (struct pb_metadata){ 0 };
}

#if PB_HAVE_JSON_C
#include <json.h>

struct parser {
	struct pb_metadata *meta;
	const struct physbuf_header *overrides;
	json_object *global;
	json_object *captures; /* NULL if there are none */
	json_object *first;    /* the first capture segment, or NULL */
	struct pb_strbuf header;
};

/* NULL if @object is NULL, lacks @key, or has null there. */
static json_object *member(const json_object *object, const char *key)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

static const char *member_text(const json_object *object, const char *key)
{
	return json_object_get_string(member(object, key));
}

static int wrong_value(const char *key, json_object *value, const char *wanted)
{
	return pb_fail(-EBADMSG, "%s is %.80s; make it %s", key, json_object_to_json_string(value),
		       wanted);
}

/* Sets *@result to a count times @unit, if the member exists. Programs write 2 as 2.0, too. */
static int get_count(const json_object *object, const char *key, uint64_t unit, uint64_t *result)
{
	json_object *value = member(object, key);
	int64_t count = json_object_get_int64(value);
	bool whole = json_object_is_type(value, json_type_int) ||
		     (json_object_is_type(value, json_type_double) &&
		      json_object_get_double(value) == (double)count);

	if (!value)
		return 0;
	if (!whole || count < 0 || (uint64_t)count >= INT64_MAX / unit)
		return wrong_value(key, value, "a whole number, from 0 to less than 2^63 bytes");
	*result = (uint64_t)count * unit;
	return 0;
}

/* A line break in a value would add a key of its own. */
static int add_key(struct parser *parser, const char *key, json_object *value)
{
	const char *text = json_object_get_string(value);

	if (!value || physbuf_header_get(parser->overrides, key))
		return 0;
	if (strpbrk(key, "=\r\n") || key[strspn(key, " \t")] == '#')
		return pb_fail(-EBADMSG, "\"%.80s\" cannot be a key of a ring's header; rename it",
			       key);
	if (json_object_is_type(value, json_type_object) ||
	    json_object_is_type(value, json_type_array) || strpbrk(text, "\r\n") ||
	    strlen(text) < (size_t)json_object_get_string_len(value))
		return wrong_value(key, value, "a number or one line of text");
	pb_strbuf_addf(&parser->header, "%s=%s\n", key, text);
	return 0;
}

static int add_core_keys(struct parser *parser)
{
	json_object *global = parser->global, *start = member(global, "physbuf:start_time");
	uint64_t channels = 0, first_sample = 0;
	int ret;

	if (!member(global, "core:datatype") && !physbuf_header_get(parser->overrides, "datatype"))
		return pb_fail(-EBADMSG, "core:datatype is missing; add it, or give it as "
					 "--header datatype=TYPE");
	ret = get_count(global, "core:num_channels", 1, &channels);
	ret = ret ?: get_count(parser->first, "core:sample_start", 1, &first_sample);
	if (!parser->meta->has_frames && !first_sample)
		start = member(parser->first, "core:datetime");

	ret = ret ?: add_key(parser, "datatype", member(global, "core:datatype"));
	if (member(global, "core:num_channels") &&
	    !physbuf_header_get(parser->overrides, "channels"))
		pb_strbuf_addf(&parser->header, "channels=%" PRIu64 "\n", channels);
	ret = ret ?: add_key(parser, "sample_rate", member(global, "core:sample_rate"));
	ret = ret ?: add_key(parser, "frequency", member(parser->first, "core:frequency"));
	return ret ?: add_key(parser, "start_time", start);
}

static int read_header(struct parser *parser)
{
	json_object *others = member(parser->global, "physbuf:header");
	int ret = add_core_keys(parser);

	if (!ret && others && !json_object_is_type(others, json_type_object))
		return wrong_value("physbuf:header", others, "an object");
	if (!ret && others) {
		json_object_object_foreach(others, key, value) ret =
			ret ?: add_key(parser, key, value);
	}
	pb_strbuf_addf(&parser->header, "%s", parser->overrides->text);
	ret = ret ?: pb_strbuf_check(&parser->header);
	return ret ?: physbuf_header_parse(&parser->meta->header, parser->header.data);
}

/* Other extensions only add to the description of the samples, which a replay does not need. */
static int read_extension(struct parser *parser)
{
	json_object *list = member(parser->global, "core:extensions");
	size_t count =
		json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;

	for (size_t i = 0; i < count; i++) {
		json_object *extension = json_object_array_get_idx(list, i);
		const char *version = member_text(extension, "version") ?: "";

		if (strcmp(member_text(extension, "name") ?: "", PB_EXTENSION_NAME) != 0)
			continue;
		if (strncmp(version, PB_EXTENSION_MAJOR, strlen(PB_EXTENSION_MAJOR)) != 0)
			return pb_fail(
				-EPROTONOSUPPORT,
				"the physbuf extension has version \"%.20s\", and this release "
				"reads " PB_EXTENSION_VERSION "; use a newer physbuf",
				version);
		parser->meta->unfinished = !member(parser->global, "physbuf:samples");
	}
	parser->meta->has_frames =
		json_object_get_boolean(member(parser->global, "physbuf:frames"));
	return 0;
}

static int read_dataset(struct parser *parser)
{
	struct pb_metadata *meta = parser->meta;
	const char *name = member_text(parser->global, "core:dataset");

	if (name && (!*name || strchr(name, '/')))
		return wrong_value("core:dataset", member(parser->global, "core:dataset"),
				   "the name of a file in the same directory");
	meta->empty =
		!name && json_object_get_boolean(member(parser->global, "core:metadata_only"));
	if (meta->empty && !meta->unfinished)
		return pb_fail(-ENODATA, "core:metadata_only is set, so there are no samples; name "
					 "a recording that has some");
	if (name && !(meta->dataset = strdup(name)))
		return pb_fail(-ENOMEM, "out of memory");
	return get_count(parser->global, "core:trailing_bytes", 1, &meta->trailing_size) ?:
		       get_count(parser->global, "physbuf:samples", meta->header->sample_size,
				 &meta->recorded);
}

/* *@index is the previous segment's global index, and becomes this one's. */
static int read_position(const struct parser *parser, json_object *capture, uint64_t base,
			 struct pb_segment *segment, uint64_t *index)
{
	uint64_t sample_size = parser->meta->header->sample_size, start = base, expected;
	int ret = get_count(capture, "core:sample_start", sample_size, &start);

	if (ret)
		return ret;
	if (start < base + segment[-1].offset)
		return pb_fail(-EBADMSG, "core:sample_start goes backwards; sort the captures");
	segment->offset = start - base;

	expected = *index += segment->offset - segment[-1].offset;
	ret = get_count(capture, "core:global_index", sample_size, index);
	if (ret || capture == parser->first)
		return ret;
	if (*index < expected)
		return pb_fail(-EBADMSG,
			       "core:global_index goes backwards, to %" PRIu64 " where the samples "
			       "before it end at %" PRIu64 "; correct it, or remove it",
			       *index / sample_size, expected / sample_size);
	segment->gap = *index - expected;
	return 0;
}

static int read_segment(const struct parser *parser, json_object *capture, uint64_t base,
			struct pb_segment *segment, uint64_t *index)
{
	json_object *frequency = member(capture, "core:frequency");
	const char *time = member_text(capture, "core:datetime");
	int ret;

	if (!json_object_is_type(capture, json_type_object) ||
	    !member(capture, "core:sample_start"))
		return wrong_value("it", capture, "an object with core:sample_start");
	segment->retunes = frequency &&
			   json_object_get_double(frequency) !=
				   json_object_get_double(member(parser->first, "core:frequency"));
	ret = read_position(parser, capture, base, segment, index);
	ret = ret ?: get_count(capture, "core:header_bytes", 1, &segment->header_size);
	if (!ret && time && !physbuf_header_get(parser->overrides, "start_time") &&
	    !pb_parse_time(time, &segment->time_ns))
		return wrong_value("core:datetime", member(capture, "core:datetime"),
				   "a time such as 2026-03-01T12:00:00.25Z");
	return ret;
}

/* An implied segment at sample 0 comes first, and is empty unless the file's first starts later. */
static int read_segments(struct parser *parser)
{
	struct pb_metadata *meta = parser->meta;
	uint64_t base = 0, first = 0, index, sample_size = meta->header->sample_size;
	int ret = get_count(parser->global, "core:offset", sample_size, &base);

	/* Some programs count core:sample_start from core:offset, and some from the file's start.
	 */
	ret = ret ?: get_count(parser->first, "core:sample_start", sample_size, &first);
	if (ret)
		return ret;
	index = base = first >= base ? base : 0;

	meta->count = 1 + (parser->captures ? json_object_array_length(parser->captures) : 0);
	meta->segments = calloc(meta->count, sizeof(*meta->segments));
	if (!meta->segments)
		return pb_fail(-ENOMEM, "out of memory for %zu capture segments", meta->count);
	for (size_t i = 1; i < meta->count; i++) {
		ret = read_segment(parser, json_object_array_get_idx(parser->captures, i - 1), base,
				   &meta->segments[i], &index);
		if (ret)
			return pb_fail(ret, "captures[%zu]: %s", i - 1, physbuf_error());
	}
	return 0;
}

static int read_root(struct pb_metadata *meta, json_object *root,
		     const struct physbuf_header *overrides)
{
	struct parser parser = { meta, overrides, member(root, "global"),
				 .captures = member(root, "captures") };
	int ret;

	if (!json_object_is_type(parser.global, json_type_object))
		return pb_fail(-EBADMSG, "it has no \"global\" object; name a SigMF metadata file");
	if (parser.captures && !json_object_is_type(parser.captures, json_type_array))
		return wrong_value("captures", parser.captures, "an array");
	if (parser.captures)
		parser.first = json_object_array_get_idx(parser.captures, 0);

	ret = read_extension(&parser) ?: read_header(&parser);
	ret = ret ?: read_dataset(&parser) ?: read_segments(&parser);
	pb_strbuf_free(&parser.header);
	return ret;
}

static int syntax_error(const char *text, size_t size, size_t at, enum json_tokener_error error)
{
	size_t line = 1;

	if (memchr(text, 0, MIN(size, 4)))
		return pb_fail(-EBADMSG, "it is UTF-16 or not text at all; save it as UTF-8");
	if (at >= size)
		return pb_fail(
			-EBADMSG,
			"it is truncated: its JSON is incomplete after %zu bytes; restore it "
			"from a copy",
			size);
	for (size_t i = 0; i < at; i++)
		line += text[i] == '\n';
	return pb_fail(-EBADMSG, "line %zu is not valid JSON: %s; correct it", line,
		       error ? json_tokener_error_desc(error) : "text follows the object");
}

/* A NUL follows the @size bytes of @text. */
static int parse_json(json_object **root, const char *text, size_t size)
{
	struct json_tokener *tokener = json_tokener_new();
	size_t end = pb_bom_size(text);
	enum json_tokener_error error;

	if (!tokener)
		return pb_fail(-ENOMEM, "out of memory");
	*root = json_tokener_parse_ex(tokener, text + end, (int)(size + 1 - end));
	error = json_tokener_get_error(tokener);
	end += json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);
	return error || end < size ? syntax_error(text, size, end, error) : 0;
}

static int read_json(json_object **root, FILE *stream, struct pb_byte_range range)
{
	char *text;
	int ret;

	if (range.size > PB_METADATA_MAX)
		return pb_fail(-EFBIG,
			       "it has %" PRIu64 " bytes, and metadata may have at most %zu MiB; "
			       "remove its annotations, or split the recording",
			       range.size, PB_METADATA_MAX / MIB);
	text = calloc((size_t)range.size + 1, 1);
	if (!text)
		return pb_fail(-ENOMEM, "out of memory for its %" PRIu64 " bytes", range.size);
	if (pread(fileno(stream), text, (size_t)range.size, (off_t)range.start) < 0)
		ret = pb_fail(-errno, "cannot read it: %m; check the path and the disk");
	else
		ret = parse_json(root, text, (size_t)range.size);
	free(text);
	return ret;
}

int pb_metadata_read(struct pb_metadata *meta, FILE *stream, struct pb_byte_range range,
		     const char *name, const struct physbuf_header *overrides)
{
	json_object *root = NULL;
	int ret = read_json(&root, stream, range) ?: read_root(meta, root, overrides);

	json_object_put(root);
	return ret ? pb_fail(ret, "%s: %s", name, physbuf_error()) : 0;
}
#else
int pb_metadata_read(struct pb_metadata *meta, FILE *stream, struct pb_byte_range range,
		     const char *name, const struct physbuf_header *overrides)
{
	(void)meta, (void)stream, (void)range, (void)overrides;
	return pb_fail(-EOPNOTSUPP,
		       "%s is SigMF metadata, and physbuf was built without json-c; install "
		       "libjson-c-dev and build again",
		       name);
}
#endif
