/* SPDX-License-Identifier: MIT */
/* The parsers of /proc and /sys that take their input in memory. */
#include "system/system.h"
#include "target.h"

static int check_vma(const struct pb_vma *vma, void *unused)
{
	struct pb_backing backing;

	(void)unused;
	holds(vma->start < vma->end && strnlen(vma->path, PATH_MAX) < PATH_MAX);
	if (pb_parse_bar_path(&backing, vma->path))
		holds(!strchr(backing.pci, '/'));
	return 0;
}

static void parse_maps(const char *text)
{
	ACCEPTS(pb_maps_parse(text, check_vma, NULL));
}

const struct target maps_target = {
	"maps",
	parse_maps,
	.seeds =
		(const struct seed[]){
			SEED("5600-7000 r-xp 00002000 fe:01 1234   /usr/bin/a b (deleted)\n"
			     "7f00000-7f01000 ---p 00000000 00:00 0 \n"),
			SEED("7f00000-7f80000 rw-s 1fc000000 00:14 9 "
			     "/sys/devices/pci0000:00/0000:17:00.0/resource2_wc\n"
			     "KernelPageSize:        4 kB\nRss: 8 kB\nAnonHugePages: 2048 kB\n"
			     "VmFlags: rd wr sh pf io ht lo \n"),
			SEED("1000-2000 rw-s 0 00:14 9 0000:17:00.0/resource2\n"),
			{ 0 },
		},
};

/* Any of these texts can end up in a report. */
static void check_quoting(const char *text)
{
	struct pb_json json = { 0 };

	pb_json_object(&json, NULL);
	pb_json_string(&json, "text", text);
	pb_json_end_object(&json);
	holds(!pb_strbuf_check(&json.text));
	for (size_t i = 0; i < json.text.length; i++)
		holds((unsigned char)json.text.data[i] >= ' ' || json.text.data[i] == '\n' ||
		      json.text.data[i] == '\t');
	pb_strbuf_free(&json.text);
}

/* The small parsers. Each must also survive the input of the others. */
static void parse_words(const char *text)
{
	const struct physbuf_extent range = { 0xca000000, 8 * MIB };
	char directory[PATH_MAX], word[16];
	struct pb_mtrr mtrr;
	struct pb_bar bar;
	struct pb_pat pat;
	int flags;

	pb_pat_parse(&pat, text, range);
	holds(pat.entries || pat.type == PHYSBUF_CACHE_UNKNOWN);
	pb_mtrr_parse(&mtrr, text, range);
	holds(mtrr.index < 0 || pb_extents_overlap(mtrr.range, range));
	if (ACCEPTS(pb_bar_parse(&bar, text, 1)))
		holds(!bar.range.size ||
		      bar.range.address + (bar.range.size - 1) >= bar.range.address);
	if (pb_parse_cgroup(text, "memory", directory))
		holds(strnlen(directory, PATH_MAX) < PATH_MAX);
	if (pb_parse_choice(text, word, sizeof(word)))
		holds(strnlen(word, sizeof(word)) < sizeof(word) && strstr(text, word));
	holds(!pb_parse_counter(text, "MemAvailable:") || strstr(text, "MemAvailable:"));
	holds(!pb_list_has(text, 5) || strpbrk(text, "0123456789"));
	ACCEPTS(pb_parse_fd_flags(text, &flags));
	check_quoting(text);
}

const struct target words_target = {
	"words",
	parse_words,
	.seeds =
		(const struct seed[]){
			SEED("PAT memtype list:\nPAT: [mem 0x00000000ca000000-0x00000000ca800000] "
			     "uncached-minus\nwrite-combining @ 0xca400000-0xcb000000\n"),
			SEED("reg00: base=0x000000000 (    0MB), size= 4096MB, count=1: write-back\n"
			     "reg01: base=0x0c0000000 ( 3072MB), size=  512KB, count=1: uncachable\n"),
			SEED("0x00000000fea00000 0x00000000feafffff 0x0000000000040200\n"
			     "0x0000006000000000 0x00000067ffffffff 0x000000000014220c\n"),
			SEED("4:cpu,memory:/daq\n0::/lab.slice\n"),
			SEED("always [madvise] never\n"),
			SEED("MemFree: 12 kB\nNode 0 MemAvailable:   1024 kB\n"),
			SEED("0-1,4-7,9\n"),
			SEED("pos:\t0\nflags:\t04110002\n\"\\\x1b\xc3\xa9\xed\xa0\x80\xf0\x9f"),
			{ 0 },
		},
};

static void check_regions(struct pb_regions *regions)
{
	for (size_t i = 0; i < regions->count; i++)
		holds(regions->at[i].start <= regions->at[i].end);
	pb_regions_free(regions);
}

static void parse_srat(const void *data, size_t size)
{
	struct pb_regions regions = { 0 };

	ACCEPTS(pb_srat_parse(&regions, data, size));
	check_regions(&regions);
}

#define ZERO4 "\0\0\0\0"
#define ZERO8 ZERO4 ZERO4

/* The header, a CPU, and 4 GiB of memory at 4 GiB in domain 1. */
const struct target srat_target = {
	"srat",
	.bytes = parse_srat,
	.seeds =
		(const struct seed[]){
			SEED("SRAT\150\0\0\0" ZERO8 ZERO8 ZERO8 ZERO8 ZERO8
			     "\0\020\0\0\1\0\0\0" ZERO8 "\1\050\1\0\0\0\0\0" ZERO4 "\1\0\0\0" ZERO4
			     "\1\0\0\0" ZERO4 "\1\0\0\0" ZERO8),
			{ 0 },
		},
};

/* Three counts of cells, and then a device tree's reg or dma-ranges. */
static void parse_cells(const void *data, size_t size)
{
	struct pb_windows windows = { 1, { { .size = UINT64_MAX } } };
	struct pb_regions regions = { 0 };
	const unsigned char *cells = data;

	if (size < 3)
		return;
	ACCEPTS(pb_dt_parse_reg(&regions, "adc", cells + 3, size - 3,
				(struct pb_dt_cells){ cells[1], cells[2] }));
	check_regions(&regions);

	for (int bus = 0; bus < 2; bus++) {
		if (!ACCEPTS(pb_windows_apply(
			    &windows, cells + 3, size - 3,
			    (struct pb_range_cells){ cells[0], cells[1], cells[2] })))
			return;
		holds(windows.count <= PB_WINDOWS_MAX);
		for (const struct pb_window *w = windows.window; w < windows.window + windows.count;
		     w++)
			holds(w->size && w->size - 1 <= UINT64_MAX - MAX(w->bus, w->physical));
	}
}

const struct target reg_target = {
	"reg",
	.bytes = parse_cells,
	.seeds =
		(const struct seed[]){
			SEED("\2\2\2" ZERO4 "\160\0\0\0" ZERO4 "\1\0\0\0"),
			SEED("\3\2\2\2\0\0\0" ZERO8 "\0\0\0\4" ZERO4 ZERO4 "\300\0\0\0"),
			SEED("\1\1\1" ZERO4 "\020\0\0\0\100\0\0\0\200\0\0\0" ZERO4 "\010\0\0\0"),
			{ 0 },
		},
};
