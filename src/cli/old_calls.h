/* SPDX-License-Identifier: MIT */
/* For the verbs that do not have a struct pb_verb of their own yet. */
#pragma once

#include "explain/explain.h"
#include "source/reserved/reserved.h"

int pb_cli_reserve(int argc, char **argv);

int pb_cli_old_run(const struct pb_verb *verb, char **words);
int pb_cli_parse(int argc, char **argv, const struct pb_option *options, int max);
bool pb_cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *value);
int pb_cli_print(struct pb_strbuf *text, int status);
void pb_cli_field(struct pb_strbuf *out, const char *label, const char *format, ...)
	PB_PRINTF(3, 4);
void pb_cli_json_reservation(struct pb_json *json, const struct pb_reservation *reservation);
void pb_cli_json_throughput(struct pb_json *json, uint64_t size, double seconds);
