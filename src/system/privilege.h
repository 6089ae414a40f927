/* SPDX-License-Identifier: MIT */
/* What the kernel lets this process do. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

enum pb_answer {
	PB_UNKNOWN,
	PB_NO,
	PB_YES,
};

/* pb_capable() - Whether @capability is in effect, and not merely inside a user namespace. */
enum pb_answer pb_capable(const char *root, unsigned int capability);

/* pb_locked_down() - Whether securityfs, or else the kernel command line, shows lockdown. */
enum pb_answer pb_locked_down(const char *root);

/*
 * pb_has_seccomp() - Whether the calling thread has a seccomp filter.
 *
 * There is no safe way to ask what the filter allows, and it may kill. So the library then keeps to
 * what systemd's @system-service without @resources allows; see physbuf(7).
 */
bool pb_has_seccomp(void);
