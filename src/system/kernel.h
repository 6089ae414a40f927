/* SPDX-License-Identifier: MIT */
/* Whether the running kernel is new enough. */
#pragma once

/*
 * pb_check_kernel() - Fail with -EOPNOTSUPP if the kernel lacks MADV_POPULATE_READ and _WRITE.
 *
 * That is the newest feature that the library needs. It is probed, and the version is not compared,
 * because enterprise kernels have it under an older number.
 */
int pb_check_kernel(void);
