/* SPDX-License-Identifier: MIT */
/* The part of physbuf reserve's output that says how to change this machine's command line. */
#pragma once

#include "base/base.h"

/* pb_cli_print_boot_edit() - Append the edit and the commands that add the kernel's @parameters. */
void pb_cli_print_boot_edit(struct pb_strbuf *out, const char *parameters);

/* pb_cli_json_boot_edit() - Add the same to the open object, as its member "boot". */
void pb_cli_json_boot_edit(struct pb_json *json, const char *parameters);
