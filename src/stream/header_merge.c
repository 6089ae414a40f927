/* SPDX-License-Identifier: MIT */
/* A source's own header, under the user's keys. */
#include "stream/pump.h"

static bool has_key_of(const struct physbuf_header *header, const char *line)
{
	for (size_t i = 0; i < header->count; i++) {
		size_t length = strlen(header->entries[i].key);

		if (!strncmp(line, header->entries[i].key, length) && line[length] == '=')
			return true;
	}
	return false;
}

int pb_header_merge(struct physbuf_header **header, const char *own,
		    const struct physbuf_header *overrides)
{
	struct pb_strbuf text = { 0 };
	int ret;

	pb_strbuf_addf(&text, "%s", overrides->text);
	for (size_t length; *own; own += length + !!own[length]) {
		length = strcspn(own, "\n");
		if (!has_key_of(overrides, own))
			pb_strbuf_addf(&text, "%.*s\n", (int)length, own);
	}
	ret = pb_strbuf_check(&text) ?: physbuf_header_parse(header, text.data);
	pb_strbuf_free(&text);
	return ret;
}
