/* SPDX-License-Identifier: MIT */
/* How the metadata spells a header's values. */
#include <regex.h>

#include "stream/sigmf/sigmf.h"

#define HERTZ_MAX 1e12 /* the schema's limit on rates and frequencies */
#define NS_PER_SECOND 1000000000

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
	regex_t number;
	bool is_json = fits(text) && !regcomp(&number, JSON_NUMBER, REG_EXTENDED | REG_NOSUB);

	if (is_json) {
		is_json = !regexec(&number, text, 0, NULL, 0);
		regfree(&number);
	}
	return is_json ? FIELD("%s", text) : FIELD("%.17g", value == 0 ? 0 : value);
}

/* RFC 3339, in UTC and with no more digits than it needs. */
struct pb_field pb_time_field(const struct physbuf_header *header, int64_t time_ns)
{
	const char *start =
		time_ns == header->start_ns ? physbuf_header_get(header, "start_time") : NULL;
	time_t seconds = time_ns / NS_PER_SECOND - (time_ns % NS_PER_SECOND < 0);
	int fraction = (int)((time_ns % NS_PER_SECOND + NS_PER_SECOND) % NS_PER_SECOND), digits = 9;
	char date[32];
	struct tm parts;

	if (start && fits(start) && strchr(start, 'T') && pb_ends_with(start, "Z"))
		return FIELD("%s", start);
	strftime(date, sizeof(date), "%FT%T", gmtime_r(&seconds, &parts));
	for (; digits && fraction % 10 == 0; digits--)
		fraction /= 10;
	return FIELD("%s%s%.*dZ", date, digits ? "." : "", digits, fraction);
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
		return pb_time_field(header, header->start_ns);
	return (struct pb_field){ "" };
}

/* The sum is an integer's, since a long double may be no wider than a double. */
bool pb_advance_time(int64_t *time_ns, const struct physbuf_header *header, uint64_t size)
{
	uint64_t groups = size / header->sample_size;
	long double duration;

	if (!groups || header->sample_rate == 0)
		return !groups;
	duration =
		(long double)groups * header->group_samples * NS_PER_SECOND / header->sample_rate +
		0.5L;
	return duration < 0x1p63L && !__builtin_add_overflow(*time_ns, (int64_t)duration, time_ns);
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
