/* SPDX-License-Identifier: MIT */
/* A parser to be fed any bytes, by libFuzzer or by the seeded test. */
#pragma once

#include <physbuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"

struct seed {
	const char *data;
	size_t size;
};

#define SEED(literal)                          \
	{                                      \
		(literal), sizeof(literal) - 1 \
	}

/*
 * Inputs that once found a bug stay at the end of @seeds. A target for text gets a string, and one
 * for bytes gets exactly @size of them, so that a sanitizer sees any read past either.
 */
struct target {
	const char *name;
	void (*text)(const char *text);
	void (*bytes)(const void *data, size_t size);
	const struct seed *seeds; /* ends with { 0 } */
};

/* Ends with NULL. */
extern const struct target *const targets[];

extern const struct target size_target, name_target, spec_target, cmdline_target,
	boot_loader_target, iomem_target, maps_target, words_target, srat_target, reg_target,
	header_target, converter_target, ring_target, tree_target, frame_file_target,
	metadata_target, udp_source_target, udp_packets_target, file_format_target,
	net_message_target, net_sessions_target;

/* The next three abort if the parser misbehaves. */
void feed(const struct target *target, const void *data, size_t size);

#define holds(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
_Noreturn void broken(const char *file, int line, const char *condition);

/* Whether @call accepted its input. A rejection is a negative errno with a message. */
#define ACCEPTS(call) (pb_set_message("%s", ""), accepts(call))
bool accepts(int result);
