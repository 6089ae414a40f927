/* SPDX-License-Identifier: MIT */
/* physbuf reserve: propose a memmap= for this machine, or check a kernel command line. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/reserve_check.h"
#include "cli/reserve_deploy.h"
#include "cli/reserve_edit.h"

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

static int propose(struct pb_json *out, const struct pb_deploy_request *request)
{
	const struct pb_memory_map *memory_map = request->memory_map;
	struct pb_proposal proposal;
	int ret = pb_propose(memory_map, request->size, request->dma_bits, &proposal);

	if (ret == -ENOMEM)
		pb_append_message("; ask for no more, or use huge: memory");
	if (ret)
		return pb_cli_add_existing(request, ret);
	if (pb_cli.json) {
		pb_json_object(out, NULL);
		json_proposal(out, &memory_map->cmdline, &proposal);
		pb_cli_advise(out, request);
		pb_json_end_object(out);
	} else {
		print_proposal(&out->text, &memory_map->cmdline, &proposal);
		pb_cli_advise(out, request);
	}
	return PB_EXIT_OK;
}

struct arguments {
	const char *check;
	bool dax, huge, setup;
	struct pb_deploy_request request;
};

static int deploy(struct pb_json *out, const struct arguments *arguments)
{
	const struct pb_deploy_request *request = &arguments->request;
	struct pb_deployment plan;
	int ret = (arguments->dax ? pb_deploy_dax : pb_deploy_huge)(&plan, request);

	if (ret)
		return ret;
	if (pb_cli.json) {
		pb_json_object(out, NULL);
		pb_cli_json_deployment(out, &plan, request);
		pb_json_object(out, "spellings");
		for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
			pb_json_string(out, spellings[i].key, plan.parameter);
		pb_json_end_object(out);
		pb_cli_json_boot_edit(out, plan.parameter);
		pb_json_end_object(out);
	} else if (arguments->setup) {
		pb_deploy_script(&out->text, &plan, request->group);
	} else {
		pb_cli_print_deployment(&out->text, &plan, request);
	}
	return PB_EXIT_OK;
}

static int run(struct arguments arguments)
{
	struct pb_json out = { 0 };
	struct pb_memory_map memory_map;
	int ret = pb_memory_map_read(&memory_map, PB_LIVE);

	if (ret)
		return pb_cli_fail(ret);

	arguments.request.memory_map = &memory_map;
	if (arguments.check)
		ret = pb_cli_reserve_check(&out, &memory_map, arguments.check);
	else if (arguments.dax || arguments.huge)
		ret = deploy(&out, &arguments);
	else
		ret = propose(&out, &arguments.request);
	pb_memory_map_free(&memory_map);
	if (ret >= 0)
		return pb_cli_print(&out.text, ret);
	pb_strbuf_free(&out.text);
	return pb_cli_fail(ret);
}

/* Returns 0, or the status of a usage error. */
static int check_memory_options(const struct arguments *arguments)
{
	const char *group = arguments->request.group;

	if (arguments->dax && arguments->huge)
		return pb_cli_usage("give either --dax or --huge");
	if (arguments->check && (arguments->dax || arguments->huge))
		return pb_cli_usage("--check does not go with --dax or --huge");
	if ((group || arguments->setup) && !arguments->dax && !arguments->huge)
		return pb_cli_usage(
			"--%s needs --dax or --huge; only root can open reserved memory",
			group ? "group" : "setup");
	if (group && pb_deploy_check_group(group))
		return pb_cli_usage("%s", physbuf_error());
	return 0;
}

int pb_cli_reserve(int argc, char **argv)
{
	struct arguments arguments = { .request.root = PB_LIVE };
	const char *input = NULL, *bits = NULL;
	const struct pb_option options[] = {
		{ .name = "check", .value = &input },
		{ .name = "dma-bits", .value = &bits },
		{ .name = "dax", .flag = &arguments.dax },
		{ .name = "huge", .flag = &arguments.huge },
		{ .name = "group", .value = &arguments.request.group },
		{ .name = "setup", .flag = &arguments.setup },
		{ 0 },
	};
	int operands = pb_cli_parse(argc, argv, options, 1);
	uint64_t size, dma_bits = 0;

	arguments.check = input;
	if (operands < 0 || check_memory_options(&arguments))
		return PB_EXIT_USAGE;
	if (input && (operands || bits))
		return pb_cli_usage(
			"--check takes one argument; put the command line in single quotes");
	if (input)
		return run(arguments);

	if (!operands)
		return pb_cli_usage("give a size such as 1G, or --check FILE");
	if (!pb_cli_size("the size", argv[1], &size))
		return PB_EXIT_USAGE;
	if (size > PB_RANGE_MAX)
		return pb_cli_usage("the size must be from 1 byte to %s", PB_SIZE(PB_RANGE_MAX));
	if (bits && !pb_cli_number("--dma-bits", bits, 12, 64, &dma_bits))
		return PB_EXIT_USAGE;
	arguments.request.size = size;
	arguments.request.dma_bits = (unsigned int)dma_bits;
	return run(arguments);
}
