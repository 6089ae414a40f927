/* SPDX-License-Identifier: MIT */
/*
 * Operands that name memory. One that was probably meant as something else gets a hint on standard
 * error, which never changes what the operand means.
 */
#pragma once

#include "source/source.h"

/* pb_cli_spec() - Parse an operand that is a spec. Returns false after a usage error. */
bool pb_cli_spec(struct pb_spec *spec, const char *text);

/* pb_cli_hint_at_path() - Print a hint if @text, which is taken as a file, looks like memory. */
void pb_cli_hint_at_path(const char *text);
