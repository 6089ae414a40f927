/* SPDX-License-Identifier: MIT */
/*
 * Running a scenario inside a process that cancels, forks or is sandboxed. sweep() does all three.
 */
#pragma once

#include <stdbool.h>

/* Run @scenario with a cancellation pending. It ends the process if any call acts on it. */
void run_cancelled(void (*scenario)(void));

/*
 * Run @scenario, and fork on another thread at each of its calls and after each of its unlocks.
 * Each child must hold nothing of the library's, and be able to use the library.
 */
void run_among_forks(void (*scenario)(void));

/* Run @scenario under systemd's filter, which stays. With @resources, it may bind memory. */
void run_sandboxed(void (*scenario)(void), bool resources);
