/* SPDX-License-Identifier: MIT */
/* Surveys of physical memory: a recorded machine, with other kernel lines and maps put in. */
#pragma once

#include "source/reserved/memory_map.h"
#include "support/check.h"

/* QEMU's q35 with RAM at 0-2 GiB and 4-8 GiB, booted with memmap=256M$0x120000000. */
#define Q35 DATA_DIR "/reserved/q35"

static struct pb_memory_map memory_map;

/* A suite's .fini. */
static inline void survey_end(void)
{
	pb_memory_map_free(&memory_map);
}

/* The recorded machine, as if booted with @line. An @iomem of "" is a hidden one. */
static inline void survey_boot(const char *line, const char *iomem)
{
	survey_end();
	assert_ok(pb_firmware_map_read(&memory_map.firmware, Q35));
	assert_ok(pb_cmdline_parse(&memory_map.line, line));
	assert_ok(pb_iomem_parse(&memory_map.iomem, iomem));
}

/* Swap the firmware's map for one written in the manner of /proc/iomem. */
static inline void survey_firmware(const char *map)
{
	pb_regions_free(&memory_map.firmware);
	assert_ok(pb_iomem_parse(&memory_map.firmware, map));
}
