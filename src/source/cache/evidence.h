/* SPDX-License-Identifier: MIT */
/* How a cache type is known, in words. */
#pragma once

#include "source/cache/cache.h"

/* pb_write_evidence() - Set @info->evidence. @pat_name is the PAT list's word, or NULL. */
void pb_write_evidence(struct pb_cache_info *info, bool x86, const char *pat_name);
