/* SPDX-License-Identifier: MIT */
/* A parsed spec, and the options that fill it in. physbuf-spec(7) gives their meaning. */
#pragma once

#include <physbuf.h>

#include "base/spec.h"

/* A row of the table in source.c. A row needs a constant only if other code tests for it. */
enum pb_kind {
	PB_KIND_BEST, /* a bare size */
	PB_KIND_HUGE,
	PB_KIND_ANON,
	PB_KIND_RESERVED,
	PB_KIND_DAX,
	PB_KIND_FD,   /* physbuf_open_fd() */
	PB_KIND_WRAP, /* physbuf_wrap() */
};

enum pb_cuda_option {
	PB_CUDA_AUTO,
	PB_CUDA_ON,
	PB_CUDA_IO,
	PB_CUDA_OFF,
};

/* A member that the spec leaves out is 0, false or "", unless its comment says otherwise. */
struct pb_spec {
	enum pb_kind kind;
	size_t size;
	uint64_t offset;
	uint64_t address;
	bool has_address;
	size_t page;
	enum physbuf_cache cache;
	enum pb_cuda_option cuda;
	int gpu;  /* -1 if left out */
	int node; /* -1 if left out */
	unsigned int dma_bits;
	bool contiguous;
	bool nonexclusive;
	bool readonly;
	bool force;
	bool mapped;
	bool unlocked; /* take no range lock; no option sets it */
	bool dontfork; /* keep a file's mapping from children; no option sets it */
	int fd;	       /* for PB_KIND_FD; the parser's caller sets it */
	void *data;    /* for PB_KIND_WRAP; the parser's caller sets it, and @size */
	char near[PB_PCI_NAME_SIZE];
	char name[PB_NAME_MAX + 1];
	char group[PB_NAME_MAX + 1]; /* a name or an id */
	char path[PATH_MAX];	     /* of a file, a device-tree node or a heap, unescaped */
};

/* pb_spec_read_options() - Call pb_options_parse() with the options of a buffer. */
int pb_spec_read_options(struct pb_spec *spec, struct pb_items *items, const char *allowed,
			 const char *subject);
