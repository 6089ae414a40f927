/* SPDX-License-Identifier: MIT */
/* Checks of the mem= and memmap= parameters of a kernel command line, booted or not. */
#pragma once

#include "explain/report.h"
#include "source/reserved/memory_map.h"

/*
 * pb_check_cmdline() - Add the findings about the command line of @memory_map to @report.
 *
 * Each has a cause and a remedy only. @report may be NULL. This needs no privilege.
 *
 * Return: whether the command line is harmful: it loses RAM, or may stop or corrupt the machine.
 */
bool pb_check_cmdline(struct physbuf_report *report, const struct pb_memory_map *memory_map);

/* pb_cmdline_ram() - The bytes of RAM that the command line of @memory_map leaves to Linux. */
uint64_t pb_cmdline_ram(const struct pb_memory_map *memory_map);
