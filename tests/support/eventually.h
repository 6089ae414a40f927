/* SPDX-License-Identifier: MIT */
/*
 * Polling for what another thread, process or device does. scripts/tally.sh has it for the shell.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Evaluate @condition each millisecond until it is true, for at least @ms. Gives its last value. */
#define holds_within(ms, condition)                                               \
	({                                                                        \
		bool holds_;                                                      \
                                                                                  \
		for (int left_ = (ms); !(holds_ = (condition)) && left_; left_--) \
			usleep(1000);                                             \
		holds_;                                                           \
	})

/* Wait for @condition, and end the process if it is still false after a minute. */
#define eventually(condition)                                                           \
	do {                                                                            \
		if (!holds_within(60000, condition)) {                                  \
			fprintf(stderr, "%s:%d: %s stayed false\n", __FILE__, __LINE__, \
				#condition);                                            \
			_Exit(1);                                                       \
		}                                                                       \
	} while (0)
