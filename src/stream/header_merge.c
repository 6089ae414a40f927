/* SPDX-License-Identifier: MIT */
/* A source's own header, under the user's keys. */
#include "stream/pump.h"

int pb_header_merge(struct physbuf_header **header, const char *own,
		    const struct physbuf_header *overrides)
{
	struct pb_strbuf text = { 0 };
	int ret;

	pb_strbuf_addf(&text, "%s", overrides->text);
	for (size_t length; *own; own += length + !!own[length]) {
		char key[PB_NAME_MAX];

		length = strcspn(own, "\n");
		snprintf(key, sizeof(key), "%.*s", (int)strcspn(own, "="), own);
		if (!physbuf_header_get(overrides, key))
			pb_strbuf_addf(&text, "%.*s\n", (int)length, own);
	}
	ret = pb_strbuf_check(&text) ?: physbuf_header_parse(header, text.data);
	pb_strbuf_free(&text);
	return ret;
}
