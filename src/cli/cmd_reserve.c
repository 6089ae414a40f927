/* SPDX-License-Identifier: MIT */
/* physbuf reserve: propose a memmap= for this machine, or check a kernel command line. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/size.h"
#include "cli/cli.h"
#include "cli/reserve_check.h"
#include "cli/reserve_edit.h"
#include "setup/proposal.h"
#include "system/read.h"

/* Each file needs its own separator between size and address. The first row is the kernel's. */
static const struct spelling {
	const char *key, *place, *sign, *suffix;
} spellings[] = {
	{ "kernel", "systemd-boot, extlinux, QEMU", "$", "" },
	{ "grub_defaults_double_quoted", "/etc/default/grub, in \"...\"", "\\\\\\$", "" },
	{ "grub_defaults_single_quoted", "/etc/default/grub, in '...'", "\\$", "" },
	{ "grub_cfg", "grub.cfg", "\\$", "" },
	{ "without_dollar", "grubby, or anywhere else", "%", "-1+2" },
};

struct parameter {
	char text[96];
};

/* Returns NULL for the % form where KASLR, which reads its size as a limit, could use the range. */
static const char *format_parameter(struct parameter *parameter, const struct spelling *spelling,
				    const struct pb_proposal *proposal)
{
	if (*spelling->sign == '%' && proposal->address < proposal->size)
		return NULL;
	(void)snprintf(parameter->text, sizeof(parameter->text), "memmap=%s%s%#" PRIx64 "%s",
		       PB_SIZE_SPEC(proposal->size), spelling->sign, proposal->address,
		       spelling->suffix);
	return parameter->text;
}

static const char *spec_of(struct parameter *parameter, const struct pb_proposal *proposal)
{
	if (!proposal->joins)
		return "reserved";
	(void)snprintf(parameter->text, sizeof(parameter->text), "reserved:%s@%#" PRIx64,
		       PB_SIZE_SPEC(proposal->size), proposal->address);
	return parameter->text;
}

static void json_proposal(struct pb_json *json, const struct pb_cmdline *running,
			  const struct pb_proposal *proposal)
{
	struct parameter parameter;

	pb_json_object(json, NULL);
	pb_json_string(json, "parameter", format_parameter(&parameter, spellings, proposal));
	pb_json_address(json, "address", proposal->address);
	pb_json_uint(json, "size", proposal->size);
	pb_json_string(json, "spec", spec_of(&parameter, proposal));

	pb_json_array(json, "remove");
	for (size_t i = 0; proposal->replaces && i < running->count; i++)
		pb_json_string(json, NULL, running->items[i].text);
	pb_json_end_array(json);

	pb_json_object(json, "spellings");
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		pb_json_string(json, spellings[i].key,
			       format_parameter(&parameter, &spellings[i], proposal));
	pb_json_end_object(json);
	pb_cli_json_boot_edit(json, format_parameter(&parameter, spellings, proposal));
	pb_json_end_object(json);
}

static void print_proposal(struct pb_strbuf *out, const struct pb_cmdline *running,
			   const struct pb_proposal *proposal)
{
	struct parameter parameter;

	pb_strbuf_addf(out, "%s\n\n", format_parameter(&parameter, spellings, proposal));
	pb_strbuf_addf(out, "That is a size of %s, then the start address, %#" PRIx64 ".\n",
		       PB_SIZE(proposal->size), proposal->address);
	if (proposal->replaces) {
		pb_strbuf_addf(out, "The running kernel command line is harmful. First remove:");
		for (size_t i = 0; i < running->count; i++) {
			pb_strbuf_addf(out, " ");
			pb_strbuf_add_escaped(out, running->items[i].text);
		}
		pb_strbuf_addf(out, "\n");
	} else if (proposal->joins) {
		pb_strbuf_addf(out, "It adds to what the running kernel already reserves.\n");
	}

	pb_strbuf_addf(
		out,
		"Add it to the kernel command line, escaped for the file that it goes in:\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (format_parameter(&parameter, &spellings[i], proposal))
			pb_strbuf_addf(out, "  %-30s %s\n", spellings[i].place, parameter.text);

	pb_strbuf_addf(out, "\nA lost '$' can stop the machine from booting.\n");
	pb_cli_print_boot_edit(out, format_parameter(&parameter, spellings, proposal));
	pb_strbuf_addf(out, "After the reboot, the spec \"%s\" opens it.\n",
		       spec_of(&parameter, proposal));
}

static int propose(struct pb_json *out, const struct pb_memory_map *memory_map, uint64_t size,
		   unsigned int dma_bits)
{
	struct pb_proposal proposal;
	int ret = pb_propose(memory_map, size, dma_bits, &proposal);

	if (ret)
		return ret;
	if (pb_cli.json)
		json_proposal(out, &memory_map->cmdline, &proposal);
	else
		print_proposal(&out->text, &memory_map->cmdline, &proposal);
	return PB_EXIT_OK;
}

static int run(const char *input, uint64_t size, unsigned int dma_bits)
{
	struct pb_json out = { 0 };
	struct pb_memory_map memory_map;
	int ret = pb_memory_map_read(&memory_map, PB_LIVE);

	if (ret)
		return pb_cli_fail(ret);

	ret = input ? pb_cli_reserve_check(&out, &memory_map, input) :
		      propose(&out, &memory_map, size, dma_bits);
	pb_memory_map_free(&memory_map);
	if (ret >= 0)
		return pb_cli_print(&out.text, ret);
	pb_strbuf_free(&out.text);
	return pb_cli_fail(ret);
}

int pb_cli_reserve(int argc, char **argv)
{
	const char *input = NULL, *bits = NULL;
	const struct pb_option options[] = {
		{ .name = "check", .value = &input },
		{ .name = "dma-bits", .value = &bits },
		{ 0 },
	};
	int operands = pb_cli_parse(argc, argv, options, 1);
	uint64_t size, dma_bits = 0;

	if (operands < 0)
		return PB_EXIT_USAGE;
	if (input && (operands || bits))
		return pb_cli_usage(
			"--check takes one argument; put the command line in single quotes");
	if (input)
		return run(input, 0, 0);

	if (!operands)
		return pb_cli_usage("give a size such as 1G, or --check FILE");
	if (!pb_cli_size("the size", argv[1], &size))
		return PB_EXIT_USAGE;
	if (size > PB_SIZE_MAX)
		return pb_cli_usage("the size must be from 1 byte to %s", PB_SIZE(PB_SIZE_MAX));
	if (bits && !pb_cli_number("--dma-bits", bits, 12, 64, &dma_bits))
		return PB_EXIT_USAGE;
	return run(NULL, size, (unsigned int)dma_bits);
}
