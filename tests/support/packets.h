/* SPDX-License-Identifier: MIT */
/*
 * A sender of numbered packets. Packet I carries the pattern from byte I * payload on, and has the
 * sequence number BASE + I * step. It obeys these words:
 *
 * I, I-J     Send that packet, or those.
 * I@N        First choose BASE so that packet I has number N. It may be followed by -J.
 * size=N     The size of the datagrams from now on; 0 for the right one.
 * match=N    The value of the match field from now on.
 */
#pragma once

#include "stream/udp/udp.h"
#include "support/pattern.h"

struct sender {
	struct pb_packet_format format;
	uint64_t origin, origin_number;
	size_t size;
	void (*send)(const char *datagram, size_t size);
};

/* The bits of the header that are in no field are ones. */
static inline void write_field(char *header, const struct pb_packet_field *field, uint64_t value)
{
	for (size_t i = 0; i < field->size; i++) {
		char *byte = header + field->offset + (field->big_endian ? field->size - 1 - i : i);

		*byte = (char)(*byte & ((value | ~field->mask) >> 8 * i));
	}
}

static inline void send_packet(const struct sender *sender, uint64_t index)
{
	static char datagram[PB_DATAGRAM_MAX];
	const struct pb_packet_format *format = &sender->format;
	uint64_t number = sender->origin_number + (index - sender->origin) * format->step;

	memset(datagram, 0xff, format->header);
	write_field(datagram, &format->seq,
		    format->per_major ? number % format->per_major : number);
	write_field(datagram, &format->major, number / (format->per_major ?: 1));
	write_field(datagram, &format->match.field, format->match.value);
	pattern_fill_at(datagram + format->header, format->payload, 1, index * format->payload);
	sender->send(datagram, sender->size ?: format->header + format->payload);
}

/* Whether @word is "@name=N". */
static inline bool is_setting(const char *word, const char *name, uint64_t *value)
{
	size_t length = strlen(name);

	if (strncmp(word, name, length) != 0 || word[length] != '=')
		return false;
	*value = strtoull(word + length + 1, NULL, 0);
	return true;
}

/* Returns false for a word that it does not know. */
static inline bool sender_obey(struct sender *sender, const char *word)
{
	uint64_t first, last;
	char *rest;

	if (is_setting(word, "match", &sender->format.match.value))
		return true;
	if (is_setting(word, "size", &first)) {
		sender->size = (size_t)first;
		return true;
	}
	first = strtoull(word, &rest, 10);
	if (*rest == '@') {
		sender->origin = first;
		sender->origin_number = strtoull(rest + 1, &rest, 0);
	}
	last = *rest == '-' ? strtoull(rest + 1, &rest, 10) : first;
	for (uint64_t index = first; !*rest && index <= last; index++)
		send_packet(sender, index);
	return !*rest;
}
