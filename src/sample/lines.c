/* SPDX-License-Identifier: MIT */
/* Applying updates to a header's text. */
#include "sample/sample.h"

size_t pb_lines_of(char *lines, const struct physbuf_header *header)
{
	char *end = stpcpy(lines, "\n");

	for (size_t i = 0; i < header->count; i++) {
		end = stpcpy(stpcpy(end, header->entries[i].key), "=");
		end = stpcpy(stpcpy(end, header->entries[i].value), "\n");
	}
	return (size_t)(end - lines);
}

size_t pb_lines_update(char *lines, size_t size, const char *update, bool removes)
{
	const char *equals, *end;

	/* A key is found by the newline before it and the equals sign after it. */
	for (; (equals = strchr(update, '=')) && (end = strchr(equals, '\n')); update = end) {
		size_t length = removes && end == equals + 1 ? 0 : (size_t)(end - update);
		char *old = memmem(lines, size, update, (size_t)(equals + 1 - update));
		char *rest = old ? strchrnul(old + 1, '\n') : lines + size - !!size;

		old = old ?: rest;
		memmove(old + length, rest, (size_t)(lines + size - rest) + 1);
		memcpy(old, update, length);
		size = size + length - (size_t)(rest - old);
	}
	return size;
}
