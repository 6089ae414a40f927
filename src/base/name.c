/* SPDX-License-Identifier: MIT */
#include "base/base.h"

#include <stdio.h>

int pb_check_name(const char *name)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
	size_t length;

	if (!name)
		return pb_fail(-EINVAL, "the name is NULL; pass one such as \"adc\"");

	length = strspn(name, allowed);
	if (!length || length > PB_NAME_MAX || name[length] || name[0] == '.' || name[0] == '-')
		return pb_fail(-EINVAL,
			       "\"%.80s\" is not a valid name; use 1 to %d letters, "
			       "digits, '.', '_' or '-', and start with neither '.' nor '-'",
			       name, PB_NAME_MAX);
	return 0;
}

/* Read a hexadecimal field that is at most @max and is followed by @end. */
static bool read_field(const char **cursor, char end, unsigned int max, unsigned int *value)
{
	size_t length = strspn(*cursor, "0123456789abcdefABCDEF");

	if (!length || length > 8 || (*cursor)[length] != end)
		return false;
	*value = (unsigned int)strtoul(*cursor, NULL, 16);
	*cursor += length + 1;
	return *value <= max;
}

int pb_parse_pci_name(const char *text, char name[PB_PCI_NAME_SIZE])
{
	unsigned int domain = 0, bus, slot, function;
	const char *p = text;

	if (!text)
		return pb_fail(-EINVAL, "the PCI device is NULL; name it like \"0000:17:00.0\"");

	if ((strchr(p, ':') != strrchr(p, ':') && !read_field(&p, ':', UINT32_MAX, &domain)) ||
	    !read_field(&p, ':', 0xff, &bus) || !read_field(&p, '.', 0x1f, &slot) ||
	    !read_field(&p, '\0', 7, &function))
		return pb_fail(-EINVAL,
			       "\"%.64s\" is not a PCI address; write it as lspci -D "
			       "does, like 0000:17:00.0",
			       text);

	snprintf(name, PB_PCI_NAME_SIZE, "%04x:%02x:%02x.%x", domain, bus & 0xff, slot & 0x1f,
		 function & 7);
	return 0;
}
