/* SPDX-License-Identifier: MIT */
/* The update that leads from one header to another. An empty value is the same as none. */
#include "stream/pump.h"

void pb_header_compare(struct pb_strbuf *update, const struct physbuf_header *from,
		       const struct physbuf_header *to)
{
	const struct physbuf_header_entry *entry;

	for (entry = to->entries; entry < to->entries + to->count; entry++)
		if (strcmp(entry->key, "start_time") != 0 &&
		    strcmp(entry->value, pb_value_of(from, entry->key)) != 0)
			pb_strbuf_addf(update, "%s=%s\n", entry->key, entry->value);
	for (entry = from->entries; entry < from->entries + from->count; entry++)
		if (strcmp(entry->key, "start_time") != 0 && *entry->value &&
		    !physbuf_header_get(to, entry->key))
			pb_strbuf_addf(update, "%s=\n", entry->key);
}
