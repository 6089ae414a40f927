/* SPDX-License-Identifier: MIT */
/* The text that says how a cache type was found. */
#pragma once

#include "source/cache/cache.h"

/* pb_write_evidence() - Set @info->evidence. @pat_name is the type in the PAT list, or NULL. */
void pb_write_evidence(struct pb_cache_info *info, bool x86, const char *pat_name);
