/* SPDX-License-Identifier: MIT */
/* QEMU's edu card, which copies between its own memory and a bus address. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/pci_regs.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/eventually.h"

#define EDU_BLOCK ((size_t)2048)
#define EDU_MEMORY 0x40000
#define EDU_RUN 1
#define EDU_TO_HOST 2

struct edu {
	char other[0x80];
	uint64_t source, destination, count, command;
};

static inline int edu_open_attribute(const char *card, const char *name)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/%s", card, name);
	fd = open(path, O_RDWR);
	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

/* Maps the registers of @card, and lets it do DMA. */
static inline struct edu *edu_start(const char *card)
{
	int config = edu_open_attribute(card, "config"),
	    bar = edu_open_attribute(card, "resource0");
	struct edu *edu = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, bar, 0);
	uint16_t command = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER;

	if (edu == MAP_FAILED || pwrite(config, &command, 2, PCI_COMMAND) != 2)
		err(1, "%s", card);
	close(config);
	close(bar);
	return edu;
}

static inline void edu_transfer(volatile struct edu *edu, uint64_t address, bool to_host)
{
	edu->source = to_host ? EDU_MEMORY : address;
	edu->destination = to_host ? address : EDU_MEMORY;
	edu->count = EDU_BLOCK;
	edu->command = EDU_RUN | (to_host ? EDU_TO_HOST : 0);
	eventually(!(edu->command & EDU_RUN));
}
