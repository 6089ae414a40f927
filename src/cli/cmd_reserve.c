/* SPDX-License-Identifier: MIT */
/* physbuf reserve: a memmap= for this machine, or what another line would do to it. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/json.h"
#include "base/size.h"
#include "base/spec.h"
#include "cli/cli.h"
#include "setup/bootloader.h"
#include "setup/proposal.h"
#include "source/reserved/cmdline_check.h"
#include "system/read.h"

/* Each place puts its own sign between the size and the address. The first is the kernel's. */
static const struct spelling {
	const char *key, *place, *sign, *suffix;
} spellings[] = {
	{ "kernel", "systemd-boot, extlinux, QEMU", "$", "" },
	{ "grub_defaults_double_quoted", "/etc/default/grub, in \"...\"", "\\\\\\$", "" },
	{ "grub_defaults_single_quoted", "/etc/default/grub, in '...'", "\\$", "" },
	{ "grub_cfg", "grub.cfg", "\\$", "" },
	{ "without_dollar", "grubby, or anywhere else", "%", "-1+2" },
};

struct word {
	char text[96];
};

/* Returns NULL for the % form where KASLR, which takes its size for a ceiling, could land in it. */
static const char *spell(struct word *word, const struct spelling *how,
			 const struct pb_proposal *proposal)
{
	if (*how->sign == '%' && proposal->address < proposal->size)
		return NULL;
	(void)snprintf(word->text, sizeof(word->text), "memmap=%s%s%#" PRIx64 "%s",
		       PB_SIZE_SPEC(proposal->size), how->sign, proposal->address, how->suffix);
	return word->text;
}

static const char *spec_of(struct word *word, const struct pb_proposal *proposal)
{
	if (!proposal->joins)
		return "reserved";
	(void)snprintf(word->text, sizeof(word->text), "reserved:%s@%#" PRIx64,
		       PB_SIZE_SPEC(proposal->size), proposal->address);
	return word->text;
}

static void put_proposal(struct pb_json *json, const struct pb_cmdline *running,
			 const struct pb_proposal *proposal)
{
	struct word word;

	pb_json_object(json, NULL);
	pb_json_string(json, "parameter", spell(&word, spellings, proposal));
	pb_json_address(json, "address", proposal->address);
	pb_json_uint(json, "size", proposal->size);
	pb_json_string(json, "spec", spec_of(&word, proposal));

	pb_json_array(json, "remove");
	for (size_t i = 0; proposal->replaces && i < running->count; i++)
		pb_json_string(json, NULL, running->items[i].text);
	pb_json_end_array(json);

	pb_json_object(json, "spellings");
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		pb_json_string(json, spellings[i].key, spell(&word, &spellings[i], proposal));
	pb_json_end_object(json);
	pb_json_end_object(json);
}

static void say_proposal(struct pb_strbuf *out, const struct pb_cmdline *running,
			 const struct pb_proposal *proposal)
{
	struct word word;

	pb_strbuf_addf(out, "%s\n\n", spell(&word, spellings, proposal));
	pb_strbuf_addf(out, "That is a size of %s, then the start address, %#" PRIx64 ".\n",
		       PB_SIZE(proposal->size), proposal->address);
	if (proposal->replaces) {
		pb_strbuf_addf(out, "The running kernel line is harmful, so first remove:");
		for (size_t i = 0; i < running->count; i++) {
			pb_strbuf_addf(out, " ");
			pb_strbuf_add_escaped(out, running->items[i].text);
		}
		pb_strbuf_addf(out, "\n");
	} else if (proposal->joins) {
		pb_strbuf_addf(out, "It comes on top of what the running kernel line reserves.\n");
	}

	pb_strbuf_addf(out, "Add it to the kernel line, spelt for the place where it goes:\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (spell(&word, &spellings[i], proposal))
			pb_strbuf_addf(out, "  %-30s %s\n", spellings[i].place, word.text);

	pb_strbuf_addf(
		out,
		"\nA lost '$' can stop the machine from booting. With GRUB, check the edit:\n\n"
		"  physbuf reserve --check \"$(cat /etc/default/grub)\" && sudo update-grub\n\n"
		"After the reboot, the spec \"%s\" opens it.\n",
		spec_of(&word, proposal));
}

static int propose(struct pb_json *out, const struct pb_memory_map *memory_map, uint64_t size,
		   unsigned int dma_bits)
{
	struct pb_proposal proposal;
	int ret = pb_propose(memory_map, size, dma_bits, &proposal);

	if (ret)
		return ret;
	if (pb_cli.json)
		put_proposal(out, &memory_map->cmdline, &proposal);
	else
		say_proposal(&out->text, &memory_map->cmdline, &proposal);
	return PB_EXIT_FINE;
}

static void put_fault(const struct pb_line_fault *fault, void *json)
{
	pb_json_object(json, NULL);
	pb_json_string(json, "id", fault->id);
	pb_json_bool(json, "harmful", fault->harmful);
	pb_json_string(json, "cause", fault->cause);
	pb_json_string(json, "remedy", fault->remedy);
	pb_json_end_object(json);
}

static void put_check(struct pb_json *json, const struct pb_memory_map *memory_map,
		      const char *line)
{
	bool harmful;

	pb_json_object(json, NULL);
	pb_json_string(json, "kernel_line", line);
	pb_json_uint(json, "ram", pb_line_ram(memory_map, UINT64_MAX));

	pb_json_array(json, "reservations");
	for (struct pb_reservation found = { 0 }; pb_foresee_next(memory_map, &found);) {
		pb_json_object(json, NULL);
		pb_json_address(json, "address", found.address);
		pb_json_uint(json, "size", found.size);
		pb_json_string(json, "spec", found.spec);
		pb_json_end_object(json);
	}
	pb_json_end_array(json);

	pb_json_array(json, "faults");
	harmful = pb_line_review(memory_map, put_fault, json);
	pb_json_end_array(json);
	pb_json_bool(json, "harmful", harmful);
	pb_json_end_object(json);
}

static void say_fault(const struct pb_line_fault *fault, void *out)
{
	pb_strbuf_addf(out, "\n%s [%s]: ", fault->harmful ? "harmful" : "warning", fault->id);
	pb_strbuf_add_escaped(out, fault->cause);
	pb_strbuf_addf(out, "\n  remedy: %s\n", fault->remedy);
}

static void say_check(struct pb_strbuf *out, const struct pb_memory_map *memory_map,
		      const char *line)
{
	struct pb_reservation found = { 0 };

	pb_strbuf_addf(out, "The kernel gets  ");
	pb_strbuf_add_escaped(out, line);
	pb_strbuf_addf(out, "\nLinux keeps      %s of RAM\n",
		       PB_SIZE(pb_line_ram(memory_map, UINT64_MAX)));
	while (pb_foresee_next(memory_map, &found))
		pb_strbuf_addf(out, "%-16s %s at %#" PRIx64 ", as %s\n",
			       found.item->action == PB_MEM_CEILING ? "It cuts off" : "It reserves",
			       PB_SIZE(found.size), found.address, found.spec);

	if (pb_line_review(memory_map, say_fault, out))
		pb_strbuf_addf(out, "\nDo not boot with this line.\n");
	else if (!found.size)
		pb_strbuf_addf(
			out,
			"\nThis line reserves nothing; \"physbuf reserve SIZE\" prints one that does.\n");
	else
		pb_strbuf_addf(out, "\nNothing in it is harmful here.\n");
}

static int check(struct pb_json *out, struct pb_memory_map *memory_map, const char *pasted)
{
	struct pb_reservation first = { 0 };
	struct pb_boot_line line;
	int ret;

	pb_cmdline_free(&memory_map->cmdline);
	ret = pb_check_has_memmap(memory_map);
	if (!ret)
		ret = pb_boot_line_resolve(&line, pasted);
	if (!ret)
		ret = pb_cmdline_parse(&memory_map->cmdline, line.text);
	if (ret)
		return ret;

	if (pb_cli.json)
		put_check(out, memory_map, line.text);
	else
		say_check(&out->text, memory_map, line.text);
	if (pb_line_review(memory_map, NULL, NULL) || !pb_foresee_next(memory_map, &first))
		return PB_EXIT_FAILED;
	return PB_EXIT_FINE;
}

static int run(const char *pasted, uint64_t size, unsigned int dma_bits)
{
	struct pb_json out = { 0 };
	struct pb_memory_map memory_map;
	int ret;

	ret = pb_memory_map_read(&memory_map, PB_LIVE);
	if (ret)
		return pb_cli_fail(ret);

	ret = pasted ? check(&out, &memory_map, pasted) :
		       propose(&out, &memory_map, size, dma_bits);
	pb_memory_map_free(&memory_map);
	if (ret >= 0)
		return pb_cli_print(&out.text, ret);
	pb_strbuf_free(&out.text);
	return pb_cli_fail(ret);
}

int pb_cli_reserve(int argc, char **argv)
{
	const char *pasted = NULL, *bits = NULL;
	const struct pb_option options[] = {
		{ .name = "check", .value = &pasted },
		{ .name = "dma-bits", .value = &bits },
		{ 0 },
	};
	int operands = pb_cli_parse(argc, argv, options, 1);
	uint64_t size, dma_bits = 0;

	if (operands < 0)
		return PB_EXIT_USAGE;
	if (pasted && (operands || bits))
		return pb_cli_usage(
			"--check takes one line and nothing else; put the line in single quotes");
	if (pasted && *pasted == '/' && !access(pasted, F_OK))
		return pb_cli_usage(
			"--check takes text, not a file; write --check \"$(cat FILE)\"");
	if (pasted)
		return run(pasted, 0, 0);

	if (!operands)
		return pb_cli_usage("give a size such as 1G, or --check 'KERNEL LINE'");
	if (!pb_cli_size("the size", argv[1], &size))
		return PB_EXIT_USAGE;
	if (size > PB_SIZE_MAX)
		return pb_cli_usage("the size must be from 1 byte to %s", PB_SIZE(PB_SIZE_MAX));
	if (bits && !pb_cli_number("--dma-bits", bits, 12, 64, &dma_bits))
		return PB_EXIT_USAGE;
	return run(NULL, size, (unsigned int)dma_bits);
}
