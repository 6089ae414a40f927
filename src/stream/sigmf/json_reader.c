/* SPDX-License-Identifier: MIT */
/*
 * Reads a metadata file one value at a time. json-c takes a kilobyte for each object, so it gets
 * the elements of the long arrays singly. What is between them is read as leniently as it would.
 */
#include <json.h>

#include "stream/sigmf/sigmf.h"

#define DEPTH_MAX 256
#define UNPACKED_VALUE_MAX MIB

struct reader {
	int fd;
	struct pb_byte_range range;
	uint64_t value_max;	/* bytes */
	uint64_t offset, lines; /* before @text */
	int error;		/* the errno of a read */
	struct json_tokener *tokener;
	pb_json_visitor *visit;
	void *context;
	size_t at, size;
	char text[16 * PB_WRITE_ATOM];
};

json_object *pb_member(const json_object *object, const char *key)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

const char *pb_member_text(const json_object *object, const char *key)
{
	return json_object_get_string(pb_member(object, key));
}

bool pb_set_text(json_object **object, const char *key, const char *text)
{
	json_object *value = json_object_new_string(text);

	*object = *object ?: json_object_new_object();
	if (value && *object && !json_object_object_add(*object, key, value))
		return true;
	json_object_put(value);
	return false;
}

bool pb_is_same(json_object *a, json_object *b)
{
	double number = json_object_get_double(a);

	return json_object_equal(a, b) || (a && number == json_object_get_double(b) &&
					   (number != 0 || json_object_is_type(a, json_type_int) ||
					    json_object_is_type(a, json_type_double)));
}

int pb_wrong_value(const char *key, json_object *value, const char *wanted)
{
	return pb_fail(-EBADMSG, "%s is %.80s; make it %s", key, json_object_to_json_string(value),
		       wanted);
}

/* Programs write 2 as 2.0, too. */
int pb_get_count(const json_object *object, const char *key, uint64_t unit, uint64_t *result)
{
	json_object *value = pb_member(object, key);
	int64_t count = json_object_get_int64(value);
	bool whole = json_object_is_type(value, json_type_int) ||
		     (json_object_is_type(value, json_type_double) &&
		      json_object_get_double(value) == (double)count);

	if (!value)
		return 0;
	if (!whole || count < 0 || (uint64_t)count >= INT64_MAX / unit)
		return pb_wrong_value(key, value, "a whole number, from 0 to less than 2^63 bytes");
	*result = (uint64_t)count * unit;
	return 0;
}

static uint64_t lines_so_far(const struct reader *reader)
{
	uint64_t lines = reader->lines;

	for (size_t i = 0; i < reader->at; i++)
		lines += reader->text[i] == '\n';
	return lines;
}

/* The next byte, or EOF. */
static int peek(struct reader *reader)
{
	if (reader->at == reader->size && !reader->error) {
		ssize_t size;

		reader->lines = lines_so_far(reader);
		reader->offset += reader->size;
		size = pread(reader->fd, reader->text,
			     (size_t)MIN(sizeof(reader->text), reader->range.size - reader->offset),
			     (off_t)(reader->range.start + reader->offset));
		reader->error = size < 0 ? errno : 0;
		reader->size = (size_t)MAX(size, 0);
		reader->at = 0;
	}
	return reader->at < reader->size ? (unsigned char)reader->text[reader->at] : EOF;
}

static int get(struct reader *reader)
{
	int c = peek(reader);

	reader->at += c != EOF;
	return c;
}

/* Skips blanks and comments, and gives the byte after them. */
static int peek_token(struct reader *reader)
{
	int c;

	while ((c = peek(reader)) > 0 && strchr(" \t\r\n\v\f/", c)) {
		bool is_block;

		if (get(reader) != '/')
			continue;
		is_block = peek(reader) == '*';
		if (!is_block && peek(reader) != '/')
			return '/';
		get(reader);
		do
			c = get(reader);
		while (c != EOF && !(is_block ? c == '*' && peek(reader) == '/' : c == '\n'));
		if (is_block)
			get(reader);
	}
	return c;
}

static bool take(struct reader *reader, char token)
{
	return peek_token(reader) == token && get(reader);
}

static int syntax_error(const struct reader *reader, const char *cause)
{
	if (reader->error)
		return pb_fail(-reader->error, "cannot read it: %s; check the path and the disk",
			       strerror(reader->error));
	if (!reader->size)
		return pb_fail(-EBADMSG,
			       "it is truncated: its JSON is incomplete after %" PRIu64 " bytes; "
			       "restore it from a copy",
			       reader->offset);
	return pb_fail(-EBADMSG, "line %" PRIu64 " is not valid JSON: %s; correct it",
		       lines_so_far(reader) + 1, cause);
}

static int read_value(struct reader *reader, json_object **value)
{
	enum json_tokener_error error = json_tokener_continue;
	uint64_t start = reader->offset + reader->at;

	*value = NULL;
	json_tokener_reset(reader->tokener);
	while (error == json_tokener_continue && peek(reader) != EOF) {
		*value = json_tokener_parse_ex(reader->tokener, reader->text + reader->at,
					       (int)(reader->size - reader->at));
		error = json_tokener_get_error(reader->tokener);
		reader->at += json_tokener_get_parse_end(reader->tokener);
		if (reader->offset + reader->at - start > reader->value_max)
			return pb_fail(
				-EFBIG,
				"line %" PRIu64 " is in an object or a value that unpacks to "
				"more than the limit of %s; unpack the archive, and name this "
				"file",
				lines_so_far(reader) + 1, PB_SIZE(reader->value_max));
	}
	if (error == json_tokener_error_depth)
		return pb_fail(-E2BIG,
			       "line %" PRIu64 " is nested deeper than the limit of %d levels; "
			       "remove that field",
			       lines_so_far(reader) + 1, DEPTH_MAX);
	return error ? syntax_error(reader, json_tokener_error_desc(error)) : 0;
}

static int visit_value(struct reader *reader, const char *key, bool is_element)
{
	json_object *value;
	int ret = read_value(reader, &value);

	ret = ret ?: reader->visit(reader->context, key, value, is_element);
	json_object_put(value);
	return ret;
}

/* Takes the comma after an item of a list that @closer ends. */
static int end_item(struct reader *reader, char closer)
{
	if (take(reader, ',') || peek_token(reader) == closer)
		return 0;
	return syntax_error(reader, "a comma or a closing bracket is missing");
}

static int walk_member(struct reader *reader, const char *key)
{
	int ret = 0;

	if (!take(reader, '['))
		return visit_value(reader, key, false);
	while (!ret && !take(reader, ']'))
		ret = visit_value(reader, key, true) ?: end_item(reader, ']');
	return ret;
}

static int walk_object(struct reader *reader)
{
	int ret = 0;

	while (!ret && !take(reader, '}')) {
		json_object *key;

		ret = read_value(reader, &key);
		if (!ret && !(json_object_is_type(key, json_type_string) && take(reader, ':')))
			ret = syntax_error(reader, "a name in quotes and a colon are expected");
		ret = ret ?: walk_member(reader, json_object_get_string(key));
		ret = ret ?: end_item(reader, '}');
		json_object_put(key);
	}
	if (!ret && (peek_token(reader) != EOF || reader->error))
		return syntax_error(reader, "text follows the object");
	return ret;
}

int pb_json_walk(const struct pb_stored_file *file, pb_json_visitor *visit, void *context)
{
	struct reader reader = { fileno(file->stream), file->range,
				 file->is_unpacked ? UNPACKED_VALUE_MAX : UINT64_MAX,
				 .visit = visit, .context = context };
	int ret;

	peek(&reader);
	if (memchr(reader.text, 0, MIN(reader.size, 4)))
		return pb_fail(-EBADMSG, "it is UTF-16 or not text at all; save it as UTF-8");
	reader.at = pb_bom_size(reader.text);
	if (!take(&reader, '{'))
		return syntax_error(&reader, "SigMF metadata is an object, and starts with {");

	reader.tokener = json_tokener_new_ex(DEPTH_MAX);
	if (!reader.tokener)
		return pb_fail(-ENOMEM, "out of memory");
	ret = walk_object(&reader);
	json_tokener_free(reader.tokener);
	return ret;
}
