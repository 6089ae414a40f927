/* SPDX-License-Identifier: MIT */
/* Removing a ring by name, for the command. control_file.c implements it. */
#pragma once

#include <stdbool.h>

/*
 * pb_ring_remove() - Mark the ring "NAME" or "USER/NAME" as replaced, and remove all of its files.
 *
 * Return: 0; -ENOENT if it has none; -EBUSY if it has a writer or a reader, unless @force is set.
 */
int pb_ring_remove(const char *name, bool force);
