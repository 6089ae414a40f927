/* SPDX-License-Identifier: MIT */
/* A JSON writer. @key names the member, and is NULL in an array and for the outermost value. */
#pragma once

#include "base/strbuf.h"

/* Starts as { 0 }. The caller checks and frees @text, which ends in a newline once complete. */
struct pb_json {
	struct pb_strbuf text;
	unsigned int depth;
	bool filled; /* the innermost object or array has a member */
};

void pb_json_object(struct pb_json *json, const char *key);
void pb_json_end_object(struct pb_json *json);
void pb_json_array(struct pb_json *json, const char *key);
void pb_json_end_array(struct pb_json *json);

/* pb_json_string() - Add any bytes as a string, or null if @value is NULL. */
void pb_json_string(struct pb_json *json, const char *key, const char *value);
void pb_json_format(struct pb_json *json, const char *key, const char *format, ...) PB_PRINTF(3, 4);
void pb_json_null(struct pb_json *json, const char *key);
void pb_json_bool(struct pb_json *json, const char *key, bool value);
void pb_json_uint(struct pb_json *json, const char *key, uint64_t value);

/* pb_json_uint_unless() - Add a number, or null if @value is @none. */
void pb_json_uint_unless(struct pb_json *json, const char *key, uint64_t value, uint64_t none);

/* pb_json_index() - Add a node, GPU or descriptor number, or null if @value is negative. */
void pb_json_index(struct pb_json *json, const char *key, int value);

/* pb_json_double() - Add three decimal places in any locale, or null for NaN and from 1e15 up. */
void pb_json_double(struct pb_json *json, const char *key, double value);

/* pb_json_address() - Add a string such as "0x1fc000000", as many parsers round above 2^53. */
void pb_json_address(struct pb_json *json, const char *key, uint64_t value);
