// SPDX-License-Identifier: MIT
#include "base/base.h"

static void new_line(struct pb_json *json)
{
	pb_strbuf_addf(&json->text, "\n%*s", 2 * (int)json->depth, "");
}

/* Writes what comes before a value, and returns where the value goes. */
static struct pb_strbuf *member(struct pb_json *json, const char *key)
{
	if (json->depth) {
		if (json->filled)
			pb_strbuf_addf(&json->text, ",");
		new_line(json);
	}
	if (key) {
		pb_strbuf_add_json(&json->text, key);
		pb_strbuf_addf(&json->text, ": ");
	}
	json->filled = true;
	return &json->text;
}

static void begin(struct pb_json *json, const char *key, char bracket)
{
	pb_strbuf_addf(member(json, key), "%c", bracket);
	json->depth++;
	json->filled = false;
}

static void end(struct pb_json *json, char bracket)
{
	json->depth--;
	if (json->filled)
		new_line(json);
	pb_strbuf_addf(&json->text, "%c%s", bracket, json->depth ? "" : "\n");
	json->filled = true;
}

void pb_json_object(struct pb_json *json, const char *key)
{
	begin(json, key, '{');
}

void pb_json_end_object(struct pb_json *json)
{
	end(json, '}');
}

void pb_json_array(struct pb_json *json, const char *key)
{
	begin(json, key, '[');
}

void pb_json_end_array(struct pb_json *json)
{
	end(json, ']');
}

void pb_json_null(struct pb_json *json, const char *key)
{
	pb_strbuf_addf(member(json, key), "null");
}

void pb_json_string(struct pb_json *json, const char *key, const char *value)
{
	if (value)
		pb_strbuf_add_json(member(json, key), value);
	else
		pb_json_null(json, key);
}

void pb_json_format(struct pb_json *json, const char *key, const char *format, ...)
{
	struct pb_strbuf value = { 0 };
	va_list arguments;

	va_start(arguments, format);
	pb_strbuf_vaddf(&value, format, arguments);
	va_end(arguments);
	json->text.failed |= value.failed;
	pb_json_string(json, key, pb_strbuf_string(&value));
	pb_strbuf_free(&value);
}

void pb_json_bool(struct pb_json *json, const char *key, bool value)
{
	pb_strbuf_addf(member(json, key), "%s", value ? "true" : "false");
}

void pb_json_uint(struct pb_json *json, const char *key, uint64_t value)
{
	pb_strbuf_addf(member(json, key), "%" PRIu64, value);
}

void pb_json_uint_unless(struct pb_json *json, const char *key, uint64_t value, uint64_t none)
{
	if (value == none)
		pb_json_null(json, key);
	else
		pb_json_uint(json, key, value);
}

void pb_json_index(struct pb_json *json, const char *key, int value)
{
	if (value < 0)
		pb_json_null(json, key);
	else
		pb_json_uint(json, key, (uint64_t)value);
}

void pb_json_double(struct pb_json *json, const char *key, double value)
{
	double size = value < 0 ? -value : value;
	uint64_t thousandths;

	if (!(size < 1e15)) {
		pb_json_null(json, key);
		return;
	}
	thousandths = (uint64_t)(size * 2000 + 1) / 2;
	pb_strbuf_addf(member(json, key), "%s%" PRIu64 ".%03" PRIu64, value < 0 ? "-" : "",
		       thousandths / 1000, thousandths % 1000);
}

void pb_json_address(struct pb_json *json, const char *key, uint64_t value)
{
	pb_strbuf_addf(member(json, key), "\"0x%" PRIx64 "\"", value);
}
