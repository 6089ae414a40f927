/* SPDX-License-Identifier: MIT */
/* Turns the fields of a metadata file into a ring's header. */
#include <json.h>

#include "stream/sigmf/sigmf.h"

#define HEADER_MAX (64 * KIB) /* see physbuf_ring_create_ex(3) */

/* A header in the making. A JSON object keeps its keys in order, and each only once. */
struct keys {
	json_object *map;
	bool failed; /* for lack of memory */
};

static void set(struct keys *keys, const char *key, const char *text)
{
	keys->failed |= text && !pb_set_text(&keys->map, key, text);
}

/* For a standard key, whose blanks mean nothing. A line break would add a key of its own. */
static const char *standard_value(json_object *value)
{
	const char *text = json_object_get_string(value);

	return text && strpbrk(text, "\r\n") ? pb_one_line(value) : text;
}

/* Only SigMF's own types allow a guess. */
bool pb_is_valid_key(const char *key, const char *value, const char *suffix)
{
	struct physbuf_header *header = NULL;
	struct pb_strbuf line = { 0 };
	bool valid;

	pb_strbuf_addf(&line, "%s=%s%s", key, value, suffix);
	valid = !physbuf_header_parse(&header, line.data) && (!*suffix || pb_is_sigmf_type(header));
	physbuf_header_free(header);
	pb_strbuf_free(&line);
	return valid;
}

/* A tool that converts the samples sets core:datatype, and may keep the fields that it ignores. */
json_object *pb_true_datatype(const json_object *global)
{
	bool is_bytes = !strcmp(pb_member_text(global, "core:datatype") ?: "", "ru8");

	return is_bytes ? pb_member(global, "physbuf:datatype") : NULL;
}

/* SigMF's schema lets the byte order be left out, and its library then reads little-endian. */
static int add_datatype(struct keys *keys, const struct pb_header_fields *fields)
{
	const char *type = standard_value(pb_true_datatype(fields->global) ?:
						  pb_member(fields->global, "core:datatype"));
	const char *override = physbuf_header_get(fields->overrides, "datatype");
	char ordered[32];

	if (!type && !override)
		return pb_fail(-EBADMSG, "core:datatype is missing; add it, or give it as "
					 "--header datatype=TYPE");
	if (type && !pb_is_valid_key("datatype", type, "") &&
	    pb_is_valid_key("datatype", type, "_le")) {
		snprintf(ordered, sizeof(ordered), "%s_le", type + strspn(type, " \t"));
		if (fields->warnings && !override)
			pb_strbuf_addf(fields->warnings,
				       "core:datatype has no byte order, so it is read as %s\n",
				       ordered);
		type = ordered;
	}
	set(keys, "datatype",
	    type && (!override || pb_is_valid_key("datatype", type, "")) ? type : override);
	return 0;
}

static void add_number(struct keys *keys, const struct pb_header_fields *fields, const char *key,
		       json_object *value)
{
	const char *text = standard_value(value);

	if (!text || pb_is_valid_key(key, text, ""))
		set(keys, key, text);
	else if (fields->warnings && !physbuf_header_get(fields->overrides, key))
		pb_strbuf_addf(fields->warnings,
			       "core:%s is %.80s, which is no usable number of hertz, so it is "
			       "left out; give it as --header %s=NUMBER\n",
			       key, json_object_to_json_string(value), key);
}

/* An override stands in only for a field that is missing or invalid. */
static int add_format(struct keys *keys, const struct pb_header_fields *fields)
{
	const char *override = physbuf_header_get(fields->overrides, "channels");
	uint64_t channels = 0;
	char count[32];
	int ret = add_datatype(keys, fields);

	ret = ret ?: pb_get_count(fields->global, "core:num_channels", 1, &channels);
	snprintf(count, sizeof(count), "%" PRIu64, channels);
	if (pb_member(fields->global, "core:num_channels"))
		set(keys, "channels",
		    override && !pb_is_valid_key("channels", count, "") ? override : count);
	add_number(keys, fields, "sample_rate",
		   pb_member(fields->global, "core:sample_rate") ?:
			   pb_member(fields->capture, "core:sample_rate"));
	return ret;
}

/* SigMF prefers the place that a capture segment gives. */
static void add_descriptions(struct keys *keys, const struct pb_header_fields *fields)
{
	for (const char *const *name = pb_descriptive_fields; *name; name++) {
		json_object *value = strcmp(*name, "core:geolocation") ?
					     NULL :
					     pb_member(fields->capture, *name);

		value = value ?: pb_member(fields->global, *name);
		set(keys, *name, value ? pb_one_line(value) : NULL);
	}
}

/* A line break in a value would add a key of its own. */
static int add_others(struct keys *keys, json_object *others)
{
	struct json_object_iter entry;

	if (!others)
		return 0;
	if (!json_object_is_type(others, json_type_object))
		return pb_wrong_value("physbuf:header", others, "an object");
	json_object_object_foreachC(others, entry) {
		const char *text = json_object_get_string(entry.val);

		if (!text || pb_member(keys->map, entry.key))
			continue;
		if (strpbrk(entry.key, "=\r\n") || entry.key[strspn(entry.key, " \t")] == '#')
			return pb_fail(-EBADMSG,
				       "\"%.80s\" cannot be a key of a ring's header; rename it",
				       entry.key);
		if (json_object_is_type(entry.val, json_type_object) ||
		    json_object_is_type(entry.val, json_type_array) || strpbrk(text, "\r\n") ||
		    strlen(text) < (size_t)json_object_get_string_len(entry.val))
			return pb_wrong_value(entry.key, entry.val, "a number or one line of text");
		set(keys, entry.key, text);
	}
	return 0;
}

/* Returns NULL unless @encoded is a valid header, with %XX for some bytes. */
static struct physbuf_header *parse_original(const char *encoded)
{
	struct physbuf_header *original = NULL;
	char *text = encoded ? strdup(encoded) : NULL;

	if (!text)
		return NULL;
	pb_percent_decode(text);
	physbuf_header_parse(&original, text);
	free(text);
	return original;
}

/* What becomes of @raw in a JSON file, where it must be UTF-8. */
static json_object *as_stored(const char *raw)
{
	struct pb_strbuf text = { 0 };
	json_object *stored;

	pb_strbuf_add_json(&text, raw);
	stored = json_tokener_parse(pb_strbuf_string(&text));
	pb_strbuf_free(&text);
	return stored;
}

/*
 * Gives the keys the bytes that they had in @original, and returns whether that has the same keys
 * and values. The fields prevail where they differ: a time has moved, or someone has edited them.
 */
static bool restore_spelling(struct keys *keys, const struct physbuf_header *original)
{
	size_t same = 0;

	if (!physbuf_header_get(original, "datatype") &&
	    !strcmp(pb_member_text(keys->map, "datatype") ?: "", "ru8"))
		json_object_object_del(keys->map, "datatype");
	for (size_t i = 0; i < original->count; i++) {
		const struct physbuf_header_entry *entry = &original->entries[i];
		const struct pb_field core = pb_core_field(original, entry->key);
		json_object *key = as_stored(entry->key), *value = as_stored(entry->value);
		const char *name = json_object_get_string(key) ?: "";
		json_object *found = pb_member(keys->map, name);

		if (found && (json_object_equal(found, value) ||
			      (*core.text && !strcmp(json_object_get_string(found), core.text)))) {
			if (strcmp(name, entry->key) != 0)
				json_object_object_del(keys->map, name);
			set(keys, entry->key, entry->value);
			same++;
		}
		json_object_put(key);
		json_object_put(value);
	}
	return same == original->count && same == (size_t)json_object_object_length(keys->map);
}

static bool is_essential(const struct pb_header_fields *fields, const char *key)
{
	static const char *const standard[] = { PB_STANDARD_KEYS, NULL };

	return pb_is_one_of(standard, key) || physbuf_header_get(fields->overrides, key);
}

static size_t line_size(const struct json_object_iter *entry)
{
	return strlen(entry->key) + (size_t)json_object_get_string_len(entry->val) + strlen("=\n");
}

/* A header at the limit has no space for the default type, or for its last line break. */
static int parse_keys(struct physbuf_header **header, struct keys *keys,
		      const struct pb_header_fields *fields)
{
	size_t total = 0, used = 0, left_out = 0;
	struct pb_strbuf text = { 0 };
	struct json_object_iter entry;
	const char *first = NULL;
	int ret;

	if (keys->failed)
		return pb_fail(-ENOMEM, "out of memory");
	json_object_object_foreachC(keys->map, entry) {
		total += line_size(&entry);
		used += is_essential(fields, entry.key) ? line_size(&entry) : 0;
	}
	if (total > HEADER_MAX && !strcmp(pb_member_text(keys->map, "datatype") ?: "", "ru8")) {
		json_object_object_del(keys->map, "datatype");
		used -= strlen("datatype=ru8\n");
	}
	json_object_object_foreachC(keys->map, entry) {
		size_t size = is_essential(fields, entry.key) ? 0 : line_size(&entry);

		if (size && used + size > HEADER_MAX + 1) {
			first = left_out++ ? first : entry.key;
			continue;
		}
		used += size;
		pb_strbuf_addf(&text, "%s=%s\n", entry.key, json_object_get_string(entry.val));
	}
	if (text.length > HEADER_MAX)
		text.data[text.length - 1] = '\0';
	if (left_out)
		pb_strbuf_addf(fields->warnings,
			       "a ring's header has at most 64 KiB, so %.80s%s is left out\n",
			       first, left_out > 1 ? ", among other keys," : "");
	ret = pb_strbuf_check(&text) ?: physbuf_header_parse(header, text.data);
	pb_strbuf_free(&text);
	return ret;
}

int pb_read_format(struct physbuf_header **format, const struct pb_header_fields *fields)
{
	static const char *const outside_sigmf[] = { "sample_rate", "channels" };
	json_object *others = pb_member(fields->global, "physbuf:header");
	struct pb_header_fields quiet = *fields;
	struct keys keys = { 0 };
	int ret;

	quiet.warnings = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(outside_sigmf); i++) {
		const char *value = standard_value(pb_member(others, outside_sigmf[i]));

		if (value && pb_is_valid_key(outside_sigmf[i], value, ""))
			set(&keys, outside_sigmf[i], value);
	}
	ret = add_format(&keys, &quiet) ?: parse_keys(format, &keys, &quiet);
	json_object_put(keys.map);
	return ret;
}

int pb_read_header(struct physbuf_header **header, const struct pb_header_fields *fields)
{
	struct physbuf_header *original =
		parse_original(pb_member_text(fields->global, "physbuf:header_text"));
	const struct physbuf_header *overrides = fields->overrides;
	struct keys keys = { 0 };
	int ret = add_format(&keys, fields);

	add_number(&keys, fields, "frequency", pb_member(fields->capture, "core:frequency"));
	set(&keys, "start_time", fields->start_time);
	add_descriptions(&keys, fields);
	ret = ret ?: add_others(&keys, pb_member(fields->global, "physbuf:header"));
	if (!ret && !keys.failed && original && restore_spelling(&keys, original) &&
	    !overrides->count) {
		ret = physbuf_header_parse(header, original->text);
	} else if (!ret) {
		for (size_t i = 0; i < overrides->count; i++)
			set(&keys, overrides->entries[i].key, overrides->entries[i].value);
		ret = parse_keys(header, &keys, fields);
	}
	json_object_put(keys.map);
	physbuf_header_free(original);
	return ret;
}
