/* SPDX-License-Identifier: MIT */
/* The seccomp filter of a systemd service, from the sets of the systemd that is installed. */
#pragma once

#include <seccomp.h>
#include <stdbool.h>

/*
 * sandbox_filter() - Build SystemCallFilter=@system-service, and unless @resources also
 * SystemCallFilter=~@resources. Other calls get @action. The caller passes it to seccomp_load().
 */
scmp_filter_ctx sandbox_filter(bool resources, uint32_t action);
