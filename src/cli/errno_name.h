/* SPDX-License-Identifier: MIT */
/* The names of error numbers, which musl and glibc before 2.32 do not have. */
#pragma once

/* pb_errno_name() - The name of a positive errno, such as "ENOENT", or NULL. */
const char *pb_errno_name(int number);
