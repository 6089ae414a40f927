/* SPDX-License-Identifier: MIT */
/* Noticing, cheaply, that the application has loaded another shared object. */
#pragma once

#include <link.h>
#include <stdbool.h>

/*
 * pb_last_startup_object() - The last of the objects that the program was linked with, or NULL.
 *
 * Those are never unloaded, so the result may be kept. dlopen() appends to the same list.
 */
const struct link_map *pb_last_startup_object(void);

/* pb_loaded_after() - Whether any object follows @last now. It takes no lock. */
static inline bool pb_loaded_after(const struct link_map *last)
{
	return __atomic_load_n(&last->l_next, __ATOMIC_RELAXED);
}
