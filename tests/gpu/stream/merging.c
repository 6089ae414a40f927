/* SPDX-License-Identifier: MIT */
#include "support/feed_cases.h"
#include "support/feed_convert_cases.h"
#include "support/feed_frame_cases.h"

TestSuite(merging, .fini = close_feed, .timeout = 60);
