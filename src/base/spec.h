/* SPDX-License-Identifier: MIT */
/* The grammar of physbuf-spec(7). Parsing looks at nothing but the text. */
#pragma once

#include <limits.h>
#include <physbuf.h>

#include "base/name.h"

#define PB_SPEC_MAX 8192	      /* bytes of text */
#define PB_SIZE_MAX ((size_t)1 << 52) /* above any machine, and far from overflow when rounded */
#define PB_GPUS_MAX 64

enum pb_kind {
	PB_KIND_BEST, /* a bare size */
	PB_KIND_HUGE,
	PB_KIND_ANON,
	PB_KIND_RESERVED,
	PB_KIND_DAX,
	PB_KIND_FILE,
	PB_KIND_GPU,
	PB_KIND_FD,   /* physbuf_open_fd() */
	PB_KIND_WRAP, /* physbuf_wrap() */
};

enum pb_cuda_option {
	PB_CUDA_AUTO,
	PB_CUDA_ON,
	PB_CUDA_IO,
	PB_CUDA_OFF,
};

/* What was left out is 0, false or "", unless a comment says otherwise. */
struct pb_spec {
	enum pb_kind kind;
	uint64_t size;
	uint64_t offset;
	uint64_t address;
	bool has_address;
	uint64_t page;
	enum physbuf_cache cache;
	enum pb_cuda_option cuda;
	int gpu;  /* -1 if left out */
	int node; /* -1 if left out */
	unsigned int dma_bits;
	bool contiguous;
	bool nonexclusive;
	bool readonly;
	bool force;
	int fd;	    /* for PB_KIND_FD; set by the caller of the parser */
	void *data; /* for PB_KIND_WRAP; likewise, as is the size */
	char near[PB_PCI_NAME_SIZE];
	char name[PB_NAME_MAX + 1];
	char path[PATH_MAX]; /* of a file, a DAX device or a device-tree node, unescaped */
};

int pb_spec_parse(struct pb_spec *spec, const char *text);

/* pb_spec_parse_options() - Parse options alone, for memory of @kind. @text may be NULL. */
int pb_spec_parse_options(struct pb_spec *spec, enum pb_kind kind, const char *text);

/* pb_spec_names_source() - Whether @text starts with a source's name, then ':', ',' or nothing. */
bool pb_spec_names_source(const char *text);

/* pb_cache_name() - "write-back", "write-combining", "uncached" or "unknown". */
const char *pb_cache_name(enum physbuf_cache cache);
