/* SPDX-License-Identifier: MIT */
/* How much CPU time the process's control groups allow. */
#pragma once

/* pb_cpu_quota() - Return the tightest quota in CPUs, rounded down but at least 1; 0 for none. */
unsigned int pb_cpu_quota(const char *root);
