/* SPDX-License-Identifier: MIT */
/* The memory map of a recorded machine, in which a test can replace the command line and maps. */
#pragma once

#include "source/reserved/reserved.h"
#include "support/check.h"

/* QEMU's q35 with RAM at 0-2 GiB and 4-8 GiB, booted with memmap=256M$0x120000000. */
#define Q35 DATA_DIR "/reserved/q35"

static struct pb_memory_map memory_map;

/* A suite's .fini. */
static inline void memory_map_end(void)
{
	pb_memory_map_free(&memory_map);
}

/* The recorded machine, as if booted with @line. An @iomem of "" means that it is hidden. */
static inline void memory_map_boot(const char *line, const char *iomem)
{
	memory_map_end();
	assert_ok(pb_firmware_map_read(&memory_map.firmware, Q35));
	assert_ok(pb_cmdline_parse(&memory_map.cmdline, line));
	assert_ok(pb_iomem_parse(&memory_map.iomem, iomem));
}

/* Replace the firmware's map with one in the format of /proc/iomem. */
static inline void memory_map_set_firmware(const char *map)
{
	pb_regions_free(&memory_map.firmware);
	assert_ok(pb_iomem_parse(&memory_map.firmware, map));
}
