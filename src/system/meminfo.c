/* SPDX-License-Identifier: MIT */
#include "system/system.h"

uint64_t pb_parse_counter(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = text; *at && (at = strstr(at, key)); at++) {
		uint64_t value;
		char *end;

		if ((at != text && at[-1] != '\n' && at[-1] != ' ') || at[length] != ' ')
			continue;
		value = strtoull(at + length, &end, 10);
		return strncmp(end, " kB", 3) ? value : value * KIB;
	}
	return 0;
}

int pb_read_available(uint64_t *bytes, const char *root, int node)
{
	PB_AUTO_FREE char *text = NULL;
	int ret = node < 0 ? pb_read_file(&text, NULL, root, "/proc/meminfo") :
			     pb_read_file(&text, NULL, root, PB_NODES "/node%d/meminfo", node);

	if (ret)
		return ret;
	if (node < 0)
		*bytes = pb_parse_counter(text, "MemAvailable:") +
			 pb_parse_counter(text, "SwapFree:");
	else
		*bytes = pb_parse_counter(text, "MemFree:") +
			 pb_parse_counter(text, "Active(file):") +
			 pb_parse_counter(text, "Inactive(file):") +
			 pb_parse_counter(text, "SReclaimable:");
	return 0;
}

int pb_read_memory_nodes(char *list, size_t size, const char *root)
{
	snprintf(list, size, "0");
	return pb_optional(pb_read_line(list, size, root, PB_NODES "/has_memory"));
}

bool pb_list_has(const char *list, int number)
{
	while (*list >= '0' && *list <= '9') {
		char *end;
		long first = strtol(list, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		if (number >= first && number <= last)
			return true;
		list = end + (*end == ',');
	}
	return false;
}
