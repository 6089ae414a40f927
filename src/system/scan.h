/* SPDX-License-Identifier: MIT */
/* Text scanners. Each advances *@text past what it accepts, but never past a newline. */
#pragma once

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline void pb_scan_blanks(const char **text)
{
	*text += strspn(*text, " \t");
}

static inline bool pb_scan_word(const char **text, const char *word)
{
	size_t length = strlen(word);

	pb_scan_blanks(text);
	if (strncmp(*text, word, length) != 0)
		return false;
	*text += length;
	return true;
}

/* Base 16 allows "0x" in front. */
static inline bool pb_scan_number(const char **text, int base, uint64_t *value)
{
	char *end;

	pb_scan_blanks(text);
	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*value = strtoull(*text, &end, base);
	if (errno || end == *text)
		return false;
	*text = end;
	return true;
}

/* The start of the next line, or the end of the text. */
static inline const char *pb_next_line(const char *text)
{
	text = strchrnul(text, '\n');
	return *text ? text + 1 : text;
}
