/* SPDX-License-Identifier: MIT */
#include "system/system.h"

static enum physbuf_cache parse_type(const char *text)
{
	if (pb_scan_word(&text, "write-back"))
		return PHYSBUF_CACHE_WRITE_BACK;
	if (pb_scan_word(&text, "write-combining"))
		return PHYSBUF_CACHE_WRITE_COMBINING;
	if (pb_scan_word(&text, "uncached") || pb_scan_word(&text, "uncachable"))
		return PHYSBUF_CACHE_UNCACHED;
	return PHYSBUF_CACHE_UNKNOWN;
}

/* "PAT: [mem 0x1000-0x2000] write-back" or "write-back @ 0x1000-0x2000". The end is exclusive. */
static bool parse_pat_entry(const char *text, struct physbuf_extent *range, const char **name)
{
	bool name_first = !pb_scan_word(&text, "PAT: [mem");
	uint64_t end;

	*name = text;
	if (name_first) {
		text += strcspn(text, " \n");
		if (!pb_scan_word(&text, "@"))
			return false;
	}
	if (!pb_scan_number(&text, 16, &range->address) || !pb_scan_word(&text, "-") ||
	    !pb_scan_number(&text, 16, &end) || end <= range->address)
		return false;
	range->size = end - range->address;
	if (name_first)
		return true;
	if (!pb_scan_word(&text, "] "))
		return false;
	*name = text;
	return true;
}

void pb_pat_parse(struct pb_pat *pat, const char *text, struct physbuf_extent range)
{
	struct physbuf_extent entry;
	const char *name;

	*pat = (struct pb_pat){ 0 };
	for (; *text; text = pb_next_line(text)) {
		if (!parse_pat_entry(text, &entry, &name) || !pb_extents_overlap(entry, range))
			continue;
		if (!pat->entries++) {
			pat->type = parse_type(name);
			(void)snprintf(pat->name, sizeof(pat->name), "%.*s",
				       (int)MIN(strcspn(name, " \n"), sizeof(pat->name) - 1), name);
		} else if (parse_type(name) != pat->type) {
			pat->type = PHYSBUF_CACHE_UNKNOWN;
			memcpy(pat->name, "several types", sizeof("several types"));
		}
	}
}

int pb_pat_read(struct pb_pat *pat, const char *root, struct physbuf_extent range)
{
	PB_AUTO_FREE char *text = NULL;
	int ret = pb_read_file(&text, NULL, root, PB_PAT_LIST);

	if (!ret)
		pb_pat_parse(pat, text, range);
	return ret;
}

/*
 * "reg00: base=0x080000000 ( 2048MB), size= 2048MB, count=1: uncachable". Older kernels put the
 * count after the type.
 */
static bool parse_register(const char *text, uint64_t *index, struct physbuf_extent *range,
			   enum physbuf_cache *type)
{
	if (!pb_scan_word(&text, "reg") || !pb_scan_number(&text, 10, index) || *index > INT_MAX ||
	    !pb_scan_word(&text, ": base=") || !pb_scan_number(&text, 16, &range->address))
		return false;

	text += strcspn(text, ",\n");
	if (!pb_scan_word(&text, ", size=") || !pb_scan_number(&text, 10, &range->size) ||
	    __builtin_mul_overflow(range->size, *text == 'M' ? MIB : KIB, &range->size))
		return false;

	text += strcspn(text, ":\n");
	if (!pb_scan_word(&text, ":"))
		return false;
	*type = parse_type(text);
	return true;
}

void pb_mtrr_parse(struct pb_mtrr *mtrr, const char *text, struct physbuf_extent range)
{
	bool any_cached = false, covered = false;
	struct physbuf_extent entry;
	enum physbuf_cache type;
	uint64_t index;

	*mtrr = (struct pb_mtrr){ .index = -1 };
	for (; *text; text = pb_next_line(text)) {
		if (!parse_register(text, &index, &entry, &type))
			continue;
		if (type == PHYSBUF_CACHE_WRITE_BACK) {
			any_cached = true;
			covered |= pb_extents_overlap(entry, range);
		} else if (pb_extents_overlap(entry, range) &&
			   (mtrr->index < 0 || type > mtrr->type)) {
			mtrr->index = (int)index;
			mtrr->range = entry;
			mtrr->type = type;
		}
	}
	mtrr->left_out = any_cached && !covered;
}

int pb_mtrr_read(struct pb_mtrr *mtrr, const char *root, struct physbuf_extent range)
{
	PB_AUTO_FREE char *text = NULL;
	int ret = pb_read_file(&text, NULL, root, "/proc/mtrr");

	if (!ret)
		pb_mtrr_parse(mtrr, text, range);
	return ret;
}
