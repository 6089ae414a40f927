/* SPDX-License-Identifier: MIT */
/*
 * When to repeat optional set-up, such as a registration, that failed for a reason that may pass.
 * An attempt can take 0.1 s for each GB, so only the 1st, 2nd, 4th, 8th... use after it tries
 * again.
 */
#pragma once

#include <errno.h>
#include <stdatomic.h>

#include "base/util.h"

/* Starts as { 0 }. */
struct pb_retry {
	atomic_bool pending;
	_Atomic uint64_t uses;
};

/* pb_retry_record() - Note an attempt's result. Errors that cannot change are not tried again. */
static inline void pb_retry_record(struct pb_retry *retry, int error)
{
	retry->pending = error && error != -EINVAL && error != -EOPNOTSUPP && error != -EPERM;
	if (!retry->pending)
		retry->uses = 0;
}

/* pb_retry_is_due() - Count a use, and say whether it should try again. */
static inline bool pb_retry_is_due(struct pb_retry *retry)
{
	return unlikely(retry->pending) && pb_is_power_of_two(++retry->uses);
}

/* pb_retry_stop() - For physbuf_prepare(), after which no copy may do any set-up. */
static inline void pb_retry_stop(struct pb_retry *retry)
{
	pb_retry_record(retry, 0);
}
