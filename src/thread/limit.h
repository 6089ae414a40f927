/* SPDX-License-Identifier: MIT */
/* Which CPUs the workers may use. pb_thread_limit(), in workers.h, says how many. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* pb_allowed_cpus() - False if the kernel does not say. */
bool pb_allowed_cpus(cpu_set_t *cpus);
