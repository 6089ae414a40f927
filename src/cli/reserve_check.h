/* SPDX-License-Identifier: MIT */
/* The --check half of physbuf reserve. */
#pragma once

#include "cli/cli.h"
#include "setup/setup.h"

/*
 * pb_cli_reserve_check() - Write to @out what @input would do as @memory_map's command line.
 *
 * Return: the exit status, or a negative errno.
 */
int pb_cli_reserve_check(struct pb_out *out, struct pb_memory_map *memory_map, const char *input);
