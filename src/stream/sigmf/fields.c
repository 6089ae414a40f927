/* SPDX-License-Identifier: MIT */
/* How the metadata spells a header's values. */
#include <regex.h>

#include "stream/sigmf/sigmf.h"

#define HERTZ_MAX 1e12 /* the schema's limit on rates and frequencies */

#define JSON_NUMBER "^(0|-?(0\\.[0-9]+|[1-9][0-9]*(\\.[0-9]+)?)([eE][-+]?[0-9]+)?)$"
#define FIELD(...)                                                       \
	({                                                               \
		struct pb_field field_;                                  \
                                                                         \
		snprintf(field_.text, sizeof(field_.text), __VA_ARGS__); \
		field_;                                                  \
	})

const char *const pb_descriptive_fields[] = {
	"core:author",	    "core:collection",	"core:data_doi",
	"core:description", "core:geolocation", "core:hw",
	"core:license",	    "core:meta_doi",	NULL,
};

static bool fits(const char *text)
{
	return strlen(text) < sizeof(struct pb_field);
}

static struct pb_field number_field(const char *text, double value)
{
	static regex_t number;
	static bool is_compiled;
	bool is_json;

	is_compiled = is_compiled || !regcomp(&number, JSON_NUMBER, REG_EXTENDED | REG_NOSUB);
	is_json = is_compiled && fits(text) && !regexec(&number, text, 0, NULL, 0);
	return is_json ? FIELD("%s", text) : FIELD("%.17g", value == 0 ? 0 : value);
}

struct pb_field pb_core_field(const struct physbuf_header *header, const char *key)
{
	const char *value = physbuf_header_get(header, key);
	double rate = header->sample_rate, frequency = header->frequency;
	bool is_sigmf = pb_is_sigmf_type(header);

	/* SigMF's grammar has no byte order for 8 bits. */
	if (!strcmp(key, "datatype"))
		return FIELD("%.*s", is_sigmf && header->bits == 8 ? (int)strlen("ru8") : -1,
			     value ?: "ru8");
	if (value && is_sigmf && !strcmp(key, "channels"))
		return FIELD("%" PRIu64, header->channels);
	if (value && is_sigmf && !strcmp(key, "sample_rate") && rate >= 1 && rate <= HERTZ_MAX)
		return number_field(value, rate);
	if (value && !strcmp(key, "frequency") && frequency >= -HERTZ_MAX && frequency <= HERTZ_MAX)
		return number_field(value, frequency);
	if (value && !strcmp(key, "start_time"))
		return FIELD("%s", pb_spell_time(header, header->start_ns).text);
	return (struct pb_field){ "" };
}

void pb_percent_decode(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++, to++) {
		*to = *from;
		if (*from == '%' && pb_digit(from[1]) < 16 && pb_digit(from[2]) < 16) {
			*to = (char)(pb_digit(from[1]) << 4 | pb_digit(from[2]));
			from += 2;
		}
	}
	*to = '\0';
}

#if PB_HAVE_JSON_C
#include <json.h>

/* A header's parser removes the blanks around a value. */
const char *pb_one_line(json_object *value)
{
	size_t length = (size_t)json_object_get_string_len(value);
	const char *text = json_object_get_string(value);

	if (json_object_is_type(value, json_type_string) && strcspn(text, "\r\n") == length &&
	    !(length && (strchr(" \t", text[0]) || strchr(" \t", text[length - 1]))))
		return text;
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

/* json-c takes NaN and Infinity even when it is strict. */
static bool is_point(json_object *value, const char *text)
{
	return !strcmp(pb_member_text(value, "type") ?: "", "Point") &&
	       json_object_is_type(pb_member(value, "coordinates"), json_type_array) &&
	       !strstr(text, "NaN") && !strstr(text, "Infinity");
}

bool pb_is_json_line(const char *name, const char *text)
{
	struct json_tokener *tokener = json_tokener_new();
	json_object *value;
	bool result;

	if (!tokener)
		return false;
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	value = json_tokener_parse_ex(tokener, text, -1);
	result = strcmp(name, "core:geolocation") ? json_object_is_type(value, json_type_string) :
						    is_point(value, text);
	result = result && !strcmp(pb_one_line(value) ?: "", text);
	json_object_put(value);
	json_tokener_free(tokener);
	return result;
}
#else
bool pb_is_json_line(const char *name, const char *text)
{
	(void)name, (void)text;
	return false;
}
#endif
