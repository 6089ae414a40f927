/* SPDX-License-Identifier: MIT */
/* Data types, and a stream's header. See physbuf_header_parse(3). */
#pragma once

#include "base/base.h"

#define PB_HEADER_MAX (64 * KIB)

/* pb_parse_datatype() - Set the members of @header that a type such as "ci16_le" decides. */
bool pb_parse_datatype(struct physbuf_header *header, const char *text);
