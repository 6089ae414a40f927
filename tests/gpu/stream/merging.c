/* SPDX-License-Identifier: MIT */
#include "support/feed_cases.h"

TestSuite(merging, .fini = close_feed, .timeout = 60);
