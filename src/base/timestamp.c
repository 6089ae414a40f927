/* SPDX-License-Identifier: MIT */
/* Times in UTC, as text. */

#include "base/base.h"

#include <stdio.h>

/* Whether @text starts like @pattern, in which a 0 stands for any digit. */
static bool matches(const char *text, const char *pattern)
{
	for (; *pattern; text++, pattern++)
		if (*pattern == '0' ? pb_digit(*text) > 9 : *text != *pattern)
			return false;
	return true;
}

static int number_at(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static bool parse_zone(const char *text, int64_t *seconds)
{
	*seconds = 0;
	if (*text != '+' && *text != '-')
		return !strcmp(text, "Z") || !strcmp(text, "z");
	if (!matches(text + 1, "00:00") || text[6] || number_at(text + 1) > 23 ||
	    number_at(text + 4) > 59)
		return false;
	*seconds = (*text == '-' ? -60 : 60) *
		   (int64_t)(60 * number_at(text + 1) + number_at(text + 4));
	return true;
}

/* timegm() would turn 30 February into 2 March. A leap second becomes the second after it. */
static bool parse_date_and_time(const char *text, int64_t *seconds)
{
	struct tm given, normal;

	if (!matches(text, "0000-00-00") || !text[10] || !strchr("Tt ", text[10]) ||
	    !matches(text + 11, "00:00:00"))
		return false;
	given = normal = (struct tm){ .tm_year = number_at(text) - 1900,
				      .tm_mon = number_at(text + 5) - 1,
				      .tm_mday = number_at(text + 8),
				      .tm_hour = number_at(text + 11),
				      .tm_min = number_at(text + 14) };
	*seconds = timegm(&normal) + number_at(text + 17);
	return normal.tm_mon == given.tm_mon && normal.tm_mday == given.tm_mday &&
	       normal.tm_hour == given.tm_hour && number_at(text + 17) <= 60;
}

bool pb_parse_time(const char *text, int64_t *ns)
{
	int64_t seconds, zone, fraction = 0;

	if (!parse_date_and_time(text, &seconds))
		return false;
	text += strlen("2026-03-01T12:00:00");
	if (matches(text, ".0"))
		for (int64_t weight = 100000000; pb_digit(*++text) <= 9; weight /= 10)
			fraction += weight * pb_digit(*text);
	return parse_zone(text, &zone) &&
	       !__builtin_mul_overflow(seconds - zone, PB_NS_PER_SECOND, ns) &&
	       !__builtin_add_overflow(*ns, fraction, ns);
}

struct pb_size_text pb_time_text(int64_t ns)
{
	time_t seconds = (time_t)(ns / PB_NS_PER_SECOND - (ns % PB_NS_PER_SECOND < 0));
	int fraction = (int)((ns % PB_NS_PER_SECOND + PB_NS_PER_SECOND) % PB_NS_PER_SECOND),
	    digits = 9;
	struct pb_size_text time;
	struct tm parts;
	size_t length = strftime(time.text, sizeof(time.text), "%FT%T", gmtime_r(&seconds, &parts));

	for (; digits && fraction % 10 == 0; digits--)
		fraction /= 10;
	snprintf(time.text + length, sizeof(time.text) - length, "%s%.*dZ", digits ? "." : "",
		 digits, fraction);
	return time;
}
