/* SPDX-License-Identifier: MIT */
#pragma once

#include "support/pattern.h"

#define guest_pattern_fill pattern_fill_at
#define guest_pattern_match pattern_check_at
