/* SPDX-License-Identifier: MIT */
/* Kernel command lines and memory maps, and the safety check that rests on them. */
#include "setup/boot/boot.h"
#include "setup/setup.h"
#include "target.h"

#define FIRMWARE                                                           \
	"00000000-0009fbff : System RAM\n00100000-7ffdffff : System RAM\n" \
	"7ffe0000-7fffffff : Reserved\nfffc0000-ffffffff : Reserved\n"     \
	"100000000-1ffffffff : System RAM\n"

#define IOMEM                                                                      \
	"00000000-00000fff : Reserved\n00100000-7ffdffff : System RAM\n"           \
	"  01000000-01e01d31 : Kernel code\nc0000000-febfffff : PCI Bus 0000:00\n" \
	"  fea00000-feafffff : 0000:00:03.0\n100000000-11fffffff : System RAM\n"   \
	"120000000-12fffffff : Reserved\n130000000-1ffffffff : System RAM\n"

#define LINE "ro memmap=256M$0x120000000 quiet"

static void check_findings(const struct pb_memory_map *memory_map)
{
	struct physbuf_report *report;

	holds(!pb_report_new(&report));
	pb_check_cmdline(report, memory_map);
	for (const struct pb_finding *finding = report->first; finding; finding = finding->next)
		holds(*finding->id && finding->cause.length && finding->remedy.length);
	physbuf_report_free(report);
}

/* Whatever the maps say, nothing that is offered may touch what the kernel uses. */
static void check_reservation(const struct pb_memory_map *memory_map,
			      const struct pb_reservation *found)
{
	holds(found->size && found->address + found->size > found->address);
	for (size_t i = 0; i < memory_map->iomem.count; i++) {
		const struct pb_region *region = &memory_map->iomem.at[i];

		holds(strcmp(region->name, "System RAM") || region->end <= found->address ||
		      region->start >= found->address + found->size);
	}
}

static void judge(const struct pb_memory_map *memory_map)
{
	struct pb_proposal proposal;
	uint64_t end = 0;

	for (struct pb_reservation found = { 0 }; pb_reservation_next(memory_map, &found);) {
		check_reservation(memory_map, &found);
		holds(found.address >= end);
		end = found.address + found.size;
	}
	end = 0;
	for (struct pb_reservation found = { 0 }; pb_predict_reservation(memory_map, &found);) {
		holds(found.size && found.address >= end);
		end = found.address + found.size;
	}

	check_findings(memory_map);
	if (ACCEPTS(pb_propose(memory_map, 64 * MIB, 32, &proposal)))
		holds(proposal.size == 64 * MIB && proposal.address + proposal.size <= 4 * GIB);
}

static void boot(const char *line, const char *firmware, const char *iomem)
{
	struct pb_memory_map memory_map = { 0 };

	if (ACCEPTS(pb_cmdline_parse(&memory_map.cmdline, line)) &&
	    ACCEPTS(pb_iomem_parse(&memory_map.firmware, firmware)) &&
	    ACCEPTS(pb_iomem_parse(&memory_map.iomem, iomem)))
		judge(&memory_map);
	pb_memory_map_free(&memory_map);
}

static void parse_cmdline(const char *text)
{
	boot(text, FIRMWARE, IOMEM);
	boot(text, FIRMWARE, "");
}

const struct target cmdline_target = {
	"cmdline",
	parse_cmdline,
	.seeds =
		(const struct seed[]){
			SEED(LINE),
			SEED("mem=6G memmap=1G!5G,4K#0x7000000,64M%1G-1+2 lockdown=integrity"),
			SEED("memmap=exactmap memmap=640K@0 \"memmap=2G@1M\" -- mem=010M"),
			SEED("default_hugepagesz=1G hugepages=0:1,1:2 hugepagesz=2M hugepages=9 cma=1G "
			     "crashkernel=1G-4G:192M,4G-:256M@16M hugetlb_cma=0:1G swiotlb=9"),
			SEED("memmap=128M memmap=0xffffffffffffffff$1E mem=nopentium"),
			{ 0 },
		},
};

static void parse_iomem(const char *text)
{
	boot(LINE, FIRMWARE, text);
	boot(LINE, text, IOMEM);
}

const struct target iomem_target = {
	"iomem",
	parse_iomem,
	.seeds =
		(const struct seed[]){
			SEED(IOMEM),
			SEED(FIRMWARE),
			SEED("00000000-00000000 : System RAM\n  00000000-00000000 : Kernel code\n"),
			SEED("100000000-ffffffffffffffff : RAM buffer\n"),
			{ 0 },
		},
};

/* The root does not exist, so the text can include no file of this machine. */
static void parse_boot_loader(const char *text)
{
	struct pb_boot loader = { .root = "/nonexistent" };

	if (ACCEPTS(pb_boot_resolve_text(&loader, text))) {
		holds(loader.entries && loader.format);
		for (const struct pb_boot_entry *entry = loader.entries; entry; entry = entry->next)
			holds(strlen(entry->cmdline) < PB_BOOT_LINE_MAX);
		boot(loader.entries->cmdline, FIRMWARE, "");
	}
	pb_boot_free(&loader);
}

const struct target boot_loader_target = {
	"boot_loader",
	parse_boot_loader,
	.seeds =
		(const struct seed[]){
			SEED(LINE),
			SEED("12:\tlinux /vmlinuz root=UUID=1 memmap=1G\\$4G ${5} '$x' \"a b\" # c"),
			SEED("# a\nGRUB_CMDLINE_LINUX_DEFAULT='mem=4G'\nA=`id` B=\"$(id ')')\"\n"
			     "if [ \"$A\" ]; then echo >&2; fi; true && export C=1\n"
			     "GRUB_CMDLINE_LINUX_DEFAULT=\"${GRUB_CMDLINE_LINUX:+$A} memmap=1G\\\\\\$4G \\\n\"\n"),
			SEED("set a='b c'; export a\nfunction f { for i in 1; do set d=$1; done }\n"
			     "submenu $\"s\" {\nmenuentry --id e m {\nsearch --set=root\n"
			     "linux ($root)/v $a\n}\n}\n"),
			SEED("title a\ngrub_class b\noptions ro memmap=1G$5G $tuned_params\n"),
			SEED("kernelopts=ro memmap=1G\\\\$5G\n"),
			SEED("append ro\nLABEL a\ntext help\nendtext\nAPPEND memmap=1G$5G\n"),
			SEED("[variables]\na=1G\n[bootloader]\ncmdline=+b memmap=${a}\\$5G # c\ncmdline_d=-b\n"),
			{ 0 },
		},
};
