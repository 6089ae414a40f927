/* SPDX-License-Identifier: MIT */
/* Where a reader starts, and moving it. */
#pragma once

#include "ring/reader.h"

/* pb_reader_start() - Put a new reader at the next block or frame, and make it hold if it has a
 * slot. */
int pb_reader_start(struct physbuf_reader *reader);
