/* SPDX-License-Identifier: MIT */
/* On x86, a new mapping inherits the cache type of any existing one that shares a page with it. */
#include "source/cache/cache.h"

struct search {
	struct pb_cache_info *info;
	const char *root;
	pid_t own_pid;
	uintptr_t own_start;
	pid_t pid; /* being searched */
	unsigned int found;
};

static int visit(const struct pb_vma *vma, void *context)
{
	/* For /dev/mem and for a BAR, the offset in the list is the physical address. */
	struct physbuf_extent physical = { vma->offset, vma->end - vma->start };
	struct search *search = context;
	struct pb_cache_info *info = search->info;
	struct pb_overlap *overlap;
	struct pb_descriptors open;
	struct pb_backing bar;
	bool devmem;

	if (!pb_extents_overlap(physical, info->physical) ||
	    (search->pid == search->own_pid && vma->start == search->own_start))
		return 0;
	devmem = pb_vma_is_devmem(search->root, search->pid, vma);
	if (!devmem && !pb_parse_bar_path(&bar, vma->path))
		return 0;

	search->found++;
	if (info->overlap_count == PB_OVERLAPS_MAX)
		return 0;
	overlap = &info->overlaps[info->overlap_count++];
	*overlap = (struct pb_overlap){ search->pid, .start = vma->start, .physical = physical };
	overlap->o_sync = devmem && !pb_find_descriptors(&open, search->root, search->pid, vma) &&
			  open.sync >= 0 && open.plain < 0;
	if (pb_read_line(overlap->command, sizeof(overlap->command), search->root, "%s/comm",
			 PB_PROC(search->pid)))
		strcpy(overlap->command, "?");
	pb_make_printable(overlap->command);
	return 0;
}

unsigned int pb_find_overlaps(struct pb_cache_info *info, const char *root, pid_t pid,
			      const struct pb_vma *vma)
{
	struct search search = { info, root, pid ? pid : getpid(), vma->start, 0, 0 };
	const struct dirent *entry;
	DIR *dir;

	if (pb_open_dir(&dir, root, "/proc"))
		return 0;
	while ((entry = readdir(dir))) {
		const char *name = entry->d_name;
		uint64_t number;

		if (!pb_scan_number(&name, 10, &number) || *name || !number || number > INT_MAX)
			continue;
		search.pid = (pid_t)number;

		/* Ignore errors: the process may have exited, or belong to another user. */
		(void)pb_maps_walk(root, search.pid, PB_MAPS, 0, visit, &search);
	}
	pb_close_dir(dir);
	return search.found;
}
