/* SPDX-License-Identifier: MIT */
/* The grammar of udp://ADDRESS:PORT,OPTION... in physbuf-capture(7). */
#include <arpa/inet.h>
#include <stdio.h>

#include "stream/udp/udp.h"

#define EXAMPLE PB_UDP_PREFIX "10.0.0.1:4000,payload=8K,header=8,seq=0:64:be"
#define PERIOD_MIN 8 /* packets; with fewer, late and early ones cannot be told apart */

struct triple {
	char text[128];
	char *second, *third;
};

static bool split_triple(struct triple *parts, const char *value)
{
	return memccpy(parts->text, value, '\0', sizeof(parts->text)) &&
	       (parts->second = pb_item_split(parts->text, ':')) &&
	       (parts->third = pb_item_split(parts->second, ':'));
}

static int parse_range(const char *what, const char *text, uint64_t min, uint64_t max,
		       uint64_t *value)
{
	int ret = pb_parse_size(what, text, value);

	if (!ret && (*value < min || *value > max))
		return pb_fail(-EINVAL,
			       "%s is %" PRIu64 "; use a number from %" PRIu64 " to %" PRIu64, what,
			       *value, min, max);
	return ret;
}

static int parse_count(void *field, const char *value, const struct pb_spec_option *option)
{
	return parse_range(option->name, value, 1, UINT32_MAX, field);
}

static int parse_length(void *field, const char *value, const struct pb_spec_option *option)
{
	uint64_t size = 0;
	int ret = parse_range(option->name, value, 1, PB_DATAGRAM_MAX, &size);

	*(size_t *)field = (size_t)size;
	return ret;
}

static int parse_field(void *field, const char *value, const struct pb_spec_option *option)
{
	struct triple parts;
	uint64_t offset, bits;
	int ret;

	if (!split_triple(&parts, value) ||
	    (strcmp(parts.third, "le") != 0 && strcmp(parts.third, "be") != 0))
		return pb_fail(-EINVAL,
			       "%s=%.64s is not valid; write OFFSET:BITS:le or OFFSET:BITS:be",
			       option->name, value);
	ret = parse_range("a field's offset", parts.text, 0, PB_DATAGRAM_MAX, &offset) ?:
		      parse_range("a field's number of bits", parts.second, 1, 64, &bits);
	if (ret)
		return ret;
	*(struct pb_packet_field *)field = (struct pb_packet_field){
		.offset = (size_t)offset,
		.size = (size_t)pb_div_up(bits, 8),
		.mask = UINT64_MAX >> (64 - bits),
		.big_endian = parts.third[0] == 'b',
	};
	return 0;
}

/* Leading zeros count, so that 0x00ff can select the second byte of a big-endian word. */
static size_t mask_size(const char *text, uint64_t mask)
{
	size_t digits = 0;

	if (text[0] != '0')
		return (size_t)(71 - __builtin_clzll(mask)) / 8;
	for (text += strlen("0x"); *text; text++)
		digits += pb_digit(*text) < 16;
	return MAX(pb_div_up(digits, 2), mask_size("", mask));
}

static int parse_match(void *field, const char *value, const struct pb_spec_option *option)
{
	struct pb_packet_match *match = field;
	struct triple parts;
	uint64_t offset;
	int ret;

	(void)option;
	if (!split_triple(&parts, value))
		return pb_fail(
			-EINVAL,
			"match=%.64s is not valid; write OFFSET:MASK:VALUE, as in 14:0x3ff:2",
			value);
	ret = parse_range("the offset of match", parts.text, 0, PB_DATAGRAM_MAX, &offset) ?:
		      parse_range("the mask of match", parts.second, 1, UINT64_MAX, &match->field.mask) ?:
		      pb_parse_size("the value of match", parts.third, &match->value);
	if (ret)
		return ret;
	match->field.offset = (size_t)offset;
	match->field.size = mask_size(parts.second, match->field.mask);
	if (match->field.size > sizeof(uint64_t))
		return pb_fail(-EINVAL, "the mask of match has %zu bytes; use at most 8",
			       match->field.size);
	if (match->value & ~match->field.mask)
		return pb_fail(-EINVAL,
			       "no packet can match, as the value %#" PRIx64
			       " has bits outside the "
			       "mask %#" PRIx64 "; shift the value to the mask's place",
			       match->value, match->field.mask);
	return 0;
}

#define OPTION(member, parser)                                                       \
	{                                                                            \
		.name = #member, .field = offsetof(struct pb_packet_format, member), \
		.parse = (parser)                                                    \
	}

static const struct pb_spec_option options[] = {
	OPTION(payload, parse_length), OPTION(header, parse_length),
	OPTION(seq, parse_field),      OPTION(step, parse_count),
	OPTION(major, parse_field),    OPTION(per_major, parse_count),
	OPTION(match, parse_match),    { 0 },
};

static bool parse_host(struct pb_udp_spec *spec, char *host, uint16_t port)
{
	size_t length = strlen(host);
	const char *zone;

	if (host[0] != '[' || host[length - 1] != ']') {
		spec->address.v4.sin_family = AF_INET;
		spec->address.v4.sin_port = htons(port);
		return inet_pton(AF_INET, host, &spec->address.v4.sin_addr) == 1;
	}
	host[length - 1] = '\0';
	zone = pb_item_split(host, '%');
	spec->address.v6.sin6_family = AF_INET6;
	spec->address.v6.sin6_port = htons(port);
	return inet_pton(AF_INET6, host + 1, &spec->address.v6.sin6_addr) == 1 &&
	       (!zone || (*zone && memccpy(spec->zone, zone, '\0', sizeof(spec->zone))));
}

/* A host name can stand for several addresses, or for another one tomorrow, so none is taken. */
static int parse_address(struct pb_udp_spec *spec, char *text)
{
	char *colon = strrchr(text, ':'), shown[65];
	uint64_t port;
	int ret;

	if (!colon || strchr(colon, ']'))
		return pb_fail(-EINVAL,
			       "\"%.64s\" is not ADDRESS:PORT; write the source like " EXAMPLE,
			       text);
	*colon = '\0';
	snprintf(shown, sizeof(shown), "%.64s", text);
	ret = parse_range("the port", colon + 1, 1, UINT16_MAX, &port);
	if (!ret && !parse_host(spec, text, (uint16_t)port))
		return pb_fail(-EINVAL,
			       "\"%s\" is not a numeric address; give the one that the packets are "
			       "sent to, like 10.0.0.1 or [fd00::1], or 0.0.0.0 for all of IPv4",
			       shown);
	return ret;
}

static int check_inside(const char *name, const struct pb_packet_field *field, size_t header)
{
	if (field->offset + field->size > header)
		return pb_fail(-EINVAL,
			       "%s= needs %zu bytes at offset %zu, but the header has only %zu; "
			       "correct the offset, which is in bytes, or header=",
			       name, field->size, field->offset, header);
	return 0;
}

static int check_layout(const struct pb_packet_format *format, int family)
{
	size_t most = PB_DATAGRAM_MAX - (family == AF_INET ? 20 : 0);
	const char *absent = !format->payload  ? "payload=SIZE" :
			     !format->header   ? "header=SIZE" :
			     !format->seq.size ? "seq=OFFSET:BITS:le|be" :
						 NULL;

	if (absent)
		return pb_fail(-EINVAL, "the source needs %s; write it like " EXAMPLE, absent);
	if (format->header + format->payload > most)
		return pb_fail(-EINVAL,
			       "header and payload have %zu bytes, but a datagram has at most %zu; "
			       "give the sizes in one packet",
			       format->header + format->payload, most);
	return check_inside("seq", &format->seq, format->header)	     ?:
		       check_inside("major", &format->major, format->header) ?:
		       check_inside("match", &format->match.field, format->header);
}

static int check_numbering(struct pb_packet_format *format)
{
	if (!format->major.size != !format->per_major)
		return pb_fail(-EINVAL, "major= and per_major= work only together; give both, with "
					"per_major= as the counts of seq in one of major");
	if (format->per_major && format->per_major - 1 > format->seq.mask)
		return pb_fail(-EINVAL,
			       "per_major is %" PRIu64 ", but seq counts only to %" PRIu64
			       "; lower it, or give seq more bits",
			       format->per_major, format->seq.mask);

	format->last = format->seq.mask;
	if (format->per_major &&
	    (__builtin_mul_overflow(format->major.mask, format->per_major, &format->last) ||
	     __builtin_add_overflow(format->last, format->per_major - 1, &format->last)))
		format->last = UINT64_MAX;
	if (format->last < PERIOD_MIN * format->step - 1)
		return pb_fail(
			-EINVAL,
			"a counter that ends at %" PRIu64 " and gains %" PRIu64
			" a packet wraps in fewer than %d packets, so loss cannot be seen; give "
			"seq more bits, or add major=",
			format->last, format->step, PERIOD_MIN);
	return 0;
}

int pb_udp_spec_parse(struct pb_udp_spec *spec, const char *text)
{
	struct pb_packet_format *format = &spec->format;
	struct pb_items items;
	char *address = items.text;
	int ret = pb_items_begin(&items, text);

	memset(spec, 0, sizeof(*spec));
	format->step = 1;
	if (!ret && items.next)
		ret = pb_items_next(&items, &address);
	ret = ret ?: parse_address(spec, address);
	ret = ret ?: pb_options_parse(format, &items, options, NULL, PB_UDP_PREFIX);
	format->match.field.big_endian = format->seq.big_endian;
	return ret ?: check_layout(format, spec->address.any.sa_family) ?: check_numbering(format);
}
