/* SPDX-License-Identifier: MIT */
/* The list of DAX devices, and of the persistent memory namespaces that could become one. */
#pragma once

#include "base/util.h"

#define PB_DAX_DEVICES "/sys/bus/dax/devices"

/* The kernel modules that turn memmap=SIZE!ADDRESS into a DAX device. */
#define PB_DAX_MODULES "nd_e820 nd_pmem dax_pmem device_dax"

/* The command that converts the namespace "%s", and erases it. */
#define PB_NDCTL_DEVDAX "ndctl create-namespace --force --reconfig=%s --mode=devdax --map=mem"

struct pb_pmem {
	char name[32];	 /* "dax0.0" or "namespace0.0" */
	char driver[32]; /* of a DAX device: "device_dax", "kmem" or "" */
	bool dax;	 /* not a namespace */
	bool legacy;	 /* it is plain RAM that memmap= has declared persistent */
	bool soft;	 /* it is soft-reserved memory */
	bool mounted;	 /* a namespace whose disk holds a mounted file system */
	uint64_t size;
	uint64_t region_address; /* 0 if it is hidden, as it is from all but root */
	uint64_t region_size;	 /* 0 if unknown */
};

struct pb_pmem_list {
	struct pb_pmem *at;
	size_t count;
};

/* pb_pmem_read() - List those that have a size. pb_pmem_free() is safe even if this fails. */
int pb_pmem_read(struct pb_pmem_list *list, const char *root);
void pb_pmem_free(struct pb_pmem_list *list);

/* pb_pmem_find() - Return what the kernel has made of the memmap= range [@start, @end), or NULL. */
const struct pb_pmem *pb_pmem_find(const struct pb_pmem_list *list, uint64_t start, uint64_t end);
