/* SPDX-License-Identifier: MIT */
/* Noticing, cheaply, that the application has loaded another shared object. */
#include <dlfcn.h>
#include <sys/auxv.h>

#include "cuda/driver.h"

static bool needs(const struct link_map *object, const char *name)
{
	const ElfW(Dyn) * entry;
	ElfW(Addr) strings = 0;

	for (entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_STRTAB)
			strings = entry->d_un.d_ptr;
	if (!strings)
		return false;
	if (strings < object->l_addr) /* a read-only dynamic section is not relocated */
		strings += object->l_addr;

	for (entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_NEEDED &&
		    !strcmp((const char *)strings + entry->d_un.d_val, name))
			return true;
	return false;
}

/* Given that all the objects before it were there at start-up, whether this one was. */
static bool is_dependency(const struct link_map *object)
{
	for (const struct link_map *earlier = object->l_prev; earlier; earlier = earlier->l_prev)
		if (needs(earlier, pb_basename(object->l_name)))
			return true;
	return false;
}

/* A callback of dl_iterate_phdr() only for the sake of its lock, which keeps the list still. */
static int advance(struct dl_phdr_info *info, size_t size, void *cursor)
{
	const struct link_map **last = cursor;

	(void)info;
	(void)size;
	while ((*last)->l_next && is_dependency((*last)->l_next))
		*last = (*last)->l_next;
	return 1;
}

const struct link_map *pb_last_startup_object(void)
{
	const struct link_map *last = NULL;
	Dl_info info;

	/* Start from ld.so itself. A static program has none. */
	if (!dladdr1((void *)getauxval(AT_BASE), &info, (void **)&last, RTLD_DL_LINKMAP) || !last)
		return NULL;
	dl_iterate_phdr(advance, &last);
	return last;
}
