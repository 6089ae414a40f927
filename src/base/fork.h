/* SPDX-License-Identifier: MIT */
/* Telling what this process made from what it inherited. */
#pragma once

/*
 * pb_fork_depth() - How many forks lie between the first call and this process.
 *
 * An object stores it when it is made, and is inherited if the two differ. Unlike a pid, it costs
 * no system call and cannot repeat in a descendant.
 */
unsigned int pb_fork_depth(void);
