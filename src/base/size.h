/* SPDX-License-Identifier: MIT */
/* Sizes and addresses, as people type and read them. */
#pragma once

#include <stdint.h>

/* pb_parse_size() - Parse "1G", "1.5 GiB" or "0x4000_0000". A message calls the value @what. */
int pb_parse_size(const char *what, const char *text, uint64_t *value);

struct pb_size_text {
	char text[48];
};

struct pb_size_text pb_size_human(uint64_t size);
struct pb_size_text pb_size_exact(uint64_t size);

/* For "%s", valid to the end of the statement. PB_SIZE() is "1.5 GiB"; PB_SIZE_SPEC(), "1536M". */
#define PB_SIZE(size) (pb_size_human(size).text)
#define PB_SIZE_SPEC(size) (pb_size_exact(size).text)
