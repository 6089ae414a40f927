/* SPDX-License-Identifier: MIT */
/* What --help prints. Each text fits 80 columns. */
#pragma once

extern const char pb_help[];
extern const char pb_help_info[];
extern const char pb_help_why[];
extern const char pb_help_doctor[];
extern const char pb_help_reserve[];
extern const char pb_help_copy[];
extern const char pb_help_bench[];
extern const char pb_help_ls[];
extern const char pb_help_rm[];
extern const char pb_help_top[];
extern const char pb_help_record[];
extern const char pb_help_replay[];
