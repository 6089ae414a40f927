/* SPDX-License-Identifier: MIT */
#include "base/base.h"

#include <stdio.h>
#include <strings.h>

#define SPACE " \t\r\n\v\f"

static const char units[] = "KMGTP";

/* Append digits, with single '_' between them, to *@value. Returns how many, or -1 on overflow. */
static int read_digits(const char **cursor, unsigned int base, uint64_t *value)
{
	const char *p = *cursor;
	int count = 0;

	for (; pb_digit(*p) < base; count++) {
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, pb_digit(*p), value))
			return -1;
		p++;
		if (*p == '_' && pb_digit(p[1]) < base)
			p++;
	}
	*cursor = p;
	return count;
}

/* Read what follows the digits: "", "B", "G", "GB", "Gi" or "GiB". Returns a shift, or -1. */
static int read_unit(const char *p)
{
	const char *unit;
	int shift = 0;

	p += strspn(p, " \t");
	unit = *p >= 'A' ? strchr(units, *p & ~0x20) : NULL;
	if (unit) {
		shift = 10 * (int)(unit - units + 1);
		p += (p[1] | 0x20) == 'i' ? 2 : 1;
	}
	if ((*p | 0x20) == 'b')
		p++;
	return p[strspn(p, SPACE)] ? -1 : shift;
}

static int not_a_number(const char *what, const char *text)
{
	if (*text && !text[strspn(text, "0123456789abcdefABCDEF_")])
		return pb_fail(-EINVAL,
			       "%s \"%.64s\" is not a decimal number; "
			       "if it is hexadecimal, write 0x%.64s",
			       what, text, text);
	return pb_fail(-EINVAL,
		       "%s \"%.64s\" is not a number with an optional unit; "
		       "write it like 4096, 256M, 1.5G or 0x40000000",
		       what, text);
}

int pb_parse_size(const char *what, const char *text, uint64_t *value)
{
	const char *p = text + strspn(text, SPACE);
	int whole, decimals = 0, shift;
	unsigned int base = 10;
	uint64_t digits = 0, fives = 1;

	if (p[0] == '0' && (p[1] | 0x20) == 'x') {
		base = 16;
		p += 2;
	} else if (p[0] == '0' && (p[1] == '_' || pb_digit(p[1]) < 10)) {
		return pb_fail(-EINVAL,
			       "%s \"%.64s\" is ambiguous: the kernel reads a leading 0 "
			       "as octal; drop the 0, or write 0x for hexadecimal",
			       what, text);
	}

	whole = read_digits(&p, base, &digits);
	if (whole > 0 && base == 10 && p[0] == '.' && pb_digit(p[1]) < 10) {
		p++;
		decimals = read_digits(&p, 10, &digits);
	}
	if (whole < 0 || decimals < 0 || decimals > 19)
		return pb_fail(-EINVAL, "%s \"%.64s\" has more digits than fit in 64 bits", what,
			       text);

	shift = read_unit(p);
	if (!whole || shift < 0 || (decimals && !shift))
		return not_a_number(what, text);

	/* Each decimal divides by 2 and by 5, and the unit can cancel only the 2. */
	for (; decimals; decimals--, shift--)
		fives *= 5;
	for (; shift < 0 && digits % 2 == 0; shift++)
		digits /= 2;
	if (digits % fives || shift < 0)
		return pb_fail(-EINVAL,
			       "%s \"%.64s\" is not a whole number of bytes, as units are "
			       "powers of 1024; use a smaller unit",
			       what, text);
	if (digits / fives > UINT64_MAX >> shift)
		return pb_fail(-EINVAL, "%s \"%.64s\" does not fit in 64 bits", what, text);

	*value = digits / fives << shift;
	return 0;
}

int pb_parse_duration(const char *what, const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} time_units[] = { { "ns", 1 },		{ "us", 1000 },		{ "ms", 1000000 },
			   { "s", 1000000000 }, { "min", 60000000000 }, { "h", 3600000000000 } };
	const char *p = text + strspn(text, SPACE);
	uint64_t whole = 0, fraction = 0, scale = 1;
	bool valid = read_digits(&p, 10, &whole) > 0;
	size_t length;

	if (valid && *p == '.')
		for (valid = pb_digit(*++p) < 10; pb_digit(*p) < 10 && scale < 1000000; scale *= 10)
			fraction = 10 * fraction + pb_digit(*p++);
	p += strspn(p, SPACE);
	length = strcspn(p, SPACE);
	*ns = 0;
	for (size_t i = 0; valid && i < ARRAY_SIZE(time_units); i++) {
		uint64_t unit = time_units[i].ns;

		if (!length && !whole && !fraction)
			return 0;
		if (length != strlen(time_units[i].name) ||
		    strncmp(p, time_units[i].name, length) != 0 ||
		    p[length + strspn(p + length, SPACE)] || whole > INT64_MAX / 2 / unit)
			continue;
		*ns = whole * unit + fraction * unit / scale;
		return 0;
	}
	return pb_fail(-EINVAL,
		       "%s \"%.64s\" is not a time; write a number with up to six decimals and a "
		       "unit, like 500us, 250ms, 1.5s, 10min or 8h, up to 100 years",
		       what, text);
}

struct pb_size_text pb_size_human(uint64_t size)
{
	struct pb_size_text out;
	unsigned int unit = 0;
	uint64_t one = KIB;

	while (units[unit + 1] && size / one >= KIB) {
		one *= KIB;
		unit++;
	}

	if (size < KIB)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " byte%s", size,
			 size == 1 ? "" : "s");
	else if (size % one == 0)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " %ciB", size / one, units[unit]);
	else
		snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%" PRIu64 " %ciB", size / one,
			 size % one * 10 / one, units[unit]);
	return out;
}

struct pb_size_text pb_size_exact(uint64_t size)
{
	struct pb_size_text out;
	char unit[2] = "";

	for (size_t i = 0; units[i] && size && size % KIB == 0; i++) {
		size /= KIB;
		unit[0] = units[i];
	}
	snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", size, unit);
	return out;
}
