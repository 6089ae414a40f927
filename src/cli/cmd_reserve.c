/* SPDX-License-Identifier: MIT */
/* physbuf reserve: propose the kernel parameter that sets memory aside, and the steps after it. */
#include <grp.h>

#include "cli/cli.h"
#include "setup/setup.h"

static struct {
	const char *check, *group;
	uint64_t dma_bits;
	bool dax, huge, setup;
} given;

/* Each file needs its own separator between size and address. */
static void out_spellings(struct pb_out *out, struct pb_boot *boot, const char *parameter)
{
	static const struct {
		const char *key, *file, *sign, *suffix;
	} spellings[] = {
		{ "kernel", "systemd-boot, extlinux, QEMU", "$", "" },
		{ "grub_defaults_double_quoted", "/etc/default/grub, in \"...\"", "\\\\\\$", "" },
		{ "grub_defaults_single_quoted", "/etc/default/grub, in '...'", "\\$", "" },
		{ "grub_cfg", "grub.cfg", "\\$", "" },
		{ "without_dollar", "BLS entries, or anywhere else", "%", "-1+2" },
	};
	bool has_dollar = strchr(parameter, '$');

	out_object(out, "spellings");
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		const char *text =
			pb_boot_respell(boot, parameter, spellings[i].sign, spellings[i].suffix);

		if (*spellings[i].sign == '%' && pb_boot_needs_dollar(boot, parameter))
			text = NULL;
		if (text && has_dollar)
			out_text(out, "  %-30s ", spellings[i].file);
		out_string(out, spellings[i].key, text, has_dollar ? "{}\n" : NULL);
	}
	out_end(out);
}

static void out_removals(struct pb_out *out, struct pb_boot *boot, const char *words,
			 const char *reason)
{
	if (*words)
		out_text(out, "%s First remove:", reason);
	out_array(out, "remove");
	for (const char *word; (word = pb_boot_next_word(boot, &words));)
		out_string(out, NULL, word, *words ? " {}" : " {}\n");
	out_end(out);
}

static void out_edit(struct pb_out *out, const struct pb_boot_edit *edit, bool shown)
{
	if (shown && !edit->loader)
		out_text(out, "This machine's boot loader is not known. Check the file that you "
			      "edit:\n\n  physbuf reserve --check FILE\n\n");
	else if (shown)
		out_text(out, "This machine boots with %s, so %s", edit->title, edit->action);

	out_object(out, "boot");
	out_string(out, "loader", edit->loader, NULL);
	out_string(out, "file", edit->file, shown ? " {}" : NULL);
	out_string(out, "text", edit->text, shown ? ":\n\n  {}\n\n" : NULL);
	if (shown && edit->loader && edit->commands[0] && !edit->text)
		out_text(out, ":\n\n");
	else if (shown && edit->commands[0])
		out_text(out, "Then run:\n\n");
	out_array(out, "commands");
	for (size_t i = 0; i < ARRAY_SIZE(edit->commands) && edit->commands[i]; i++)
		out_string(out, NULL, edit->commands[i], shown ? "  {}\n" : NULL);
	out_end(out);
	if (shown && edit->commands[0])
		out_text(out, "\n");
	out_string(out, "note", edit->note, shown ? "Note that {}.\n" : NULL);
	out_end(out);
}

/* The text leaves the edit out if the running kernel has the parameter. */
static int out_boot(struct pb_out *out, struct pb_boot *boot, const struct pb_deployment *plan)
{
	struct pb_boot_edit edit;
	int ret = pb_boot_edit(boot, plan->parameter, plan->remove, &edit);

	if (!ret)
		out_edit(out, &edit, !plan->booted);
	return ret;
}

static const char *command_for(const struct pb_deploy_request *request, const char *memory)
{
	struct pb_boot *boot = request->boot;

	return pb_boot_format(
		boot, "physbuf reserve %s --%s%s%s%s", PB_SIZE_SPEC(request->size), memory,
		request->dma_bits ? pb_boot_format(boot, " --dma-bits %u", request->dma_bits) : "",
		request->group ? " --group " : "", request->group ?: "");
}

static int out_advice(struct pb_out *out, const struct pb_deploy_request *request)
{
	struct pb_advice advice;
	int ret;

	pb_advise(&advice, request);
	out_text(out, "\nThe memory that suits this machine\n");
	out_object(out, "advice");
	out_string(out, "memory", advice.memory, "best\t{}");
	out_string(out, "reason", advice.reason.data, "reason\t{}");
	out_string(out, "existing", *advice.existing ? advice.existing : NULL,
		   *advice.existing ? "existing\t{} is large enough, and needs no reboot" : NULL);
	out_string(out, "command",
		   strcmp(advice.memory, "reserved") ? command_for(request, advice.memory) : NULL,
		   "\n  {} --group GROUP\n");
	out_end(out);
	ret = pb_strbuf_check(&advice.reason) ?: pb_boot_check(request->boot);
	pb_strbuf_free(&advice.reason);
	return ret;
}

static int propose(struct pb_out *out, const struct pb_deploy_request *request)
{
	struct pb_deployment plan;
	int ret = pb_deploy_reserved(&plan, request);

	if (ret)
		return ret;
	out_string(out, "parameter", plan.parameter, "{}\n\n");
	out_size(out, "size", plan.size, "That is a size of {}");
	out_address(out, "address", plan.address, ", then the start address, {}.\n");
	out_removals(out, request->boot, plan.remove,
		     "The running kernel command line is harmful.");
	if (strcmp(plan.spec, "reserved") != 0)
		out_text(out, "It adds to what the running kernel already reserves.\n");

	out_text(out,
		 "Add it to the kernel command line, escaped for the file that it goes in:\n\n");
	out_spellings(out, request->boot, plan.parameter);
	out_text(out, "\nA lost '$' can stop the machine from booting.\n");
	ret = out_boot(out, request->boot, &plan);
	out_string(out, "spec", plan.spec, "After the reboot, the spec \"{}\" opens it.\n");
	return ret ?: out_advice(out, request);
}

static void out_summary(struct pb_out *out, struct pb_boot *boot, const struct pb_deployment *plan)
{
	out_string(out, "parameter", plan->parameter, "{}\n\n");
	out_size(out, "size", plan->size, NULL);
	if (plan->page) {
		out_size(out, "usable_size", plan->usable,
			 "That gives one contiguous buffer of {}");
		out_string(out, "address", NULL, NULL);
		out_text(out, ", on %s pages.\n", PB_SIZE(plan->page));
	} else {
		out_size(out, "usable_size", plan->usable, NULL);
		out_text(out, "That gives a DAX device of %s", PB_SIZE_SPEC(plan->usable));
		out_address(out, "address", plan->address, ", in the range that starts at {}.\n");
	}
	out_removals(out, boot, plan->remove, "It takes the place of what is there now.");
	out_bool(out, "booted", plan->booted,
		 "The running kernel has it already, so no reboot is needed.\n\n|"
		 "Add it at the end of the kernel command line.\n");
	if (plan->booted && plan->page)
		out_text(out,
			 "The buffer takes %" PRIu64
			 " of those pages. If other programs need them all, "
			 "first raise\nthat count by as many.\n\n",
			 plan->usable / plan->page);
	out_spellings(out, boot, plan->parameter);
}

static void out_access(struct pb_out *out, const struct pb_deployment *plan, const char *group)
{
	if (!group) {
		out_text(out, "Only root can open it; --group gives it to a group.\n");
		return;
	}
	out_text(out, "Members of %s can open it%s.\n", group,
		 plan->page ? ". They get its bus address only through VFIO;\n"
			      "for a card without VFIO, use --dax" :
			      " and get its addresses");
	if (!getgrnam(group) && group[strspn(group, PB_DIGITS)])
		out_text(out, "That group does not exist yet, and the set-up creates it.\n");
	out_text(out,
		 "To join the group, run this and log in again:\n\n"
		 "  sudo usermod -aG %s \"$USER\"\n\n",
		 group);
}

static int deploy(struct pb_out *out, const struct pb_deploy_request *request)
{
	struct pb_strbuf script = { 0 };
	struct pb_deployment plan;
	int ret = (given.dax ? pb_deploy_dax : pb_deploy_huge)(&plan, request);

	if (ret)
		return ret;
	if (given.setup && !pb_cli.json) {
		pb_deploy_script(&out->text, &plan, request->group);
		return 0;
	}
	out_summary(out, request->boot, &plan);
	ret = out_boot(out, request->boot, &plan);
	out_text(out,
		 "%s the systemd unit that makes it at each boot:\n\n  %s --setup | sudo sh\n\n",
		 plan.booted ? "Install" : "After the reboot, install",
		 command_for(request, given.dax ? "dax" : "huge"));
	out_string(out, "spec", plan.spec, "The spec \"{}\" then opens it.\n");
	out_access(out, &plan, request->group);
	out_text(out, "See physbuf-deploy(7).\n");

	pb_deploy_script(&script, &plan, request->group);
	out_string(out, "setup", script.data, NULL);
	ret = ret ?: pb_strbuf_check(&script) ?: pb_boot_check(request->boot);
	pb_strbuf_free(&script);
	return ret;
}

/* Returns 0, or the status of a usage error. */
static int check_usage(const char *operand, uint64_t *size)
{
	if (given.dax && given.huge)
		return pb_cli_usage("give either --dax or --huge");
	if (given.check && (given.dax || given.huge))
		return pb_cli_usage("--check does not go with --dax or --huge");
	if ((given.group || given.setup) && !given.dax && !given.huge)
		return pb_cli_usage(
			"--%s needs --dax or --huge; only root can open reserved memory",
			given.group ? "group" : "setup");
	if (given.group && pb_deploy_check_group(given.group))
		return pb_cli_usage("%s", physbuf_error());
	if (given.check && (operand || given.dma_bits))
		return pb_cli_usage(
			"--check takes one argument; put the command line in single quotes");
	if (!given.check && !operand)
		return pb_cli_usage("give a size such as 1G, or --check FILE");
	if (operand && !pb_cli_size("the size", operand, size))
		return PB_EXIT_USAGE;
	if (*size > PB_RANGE_MAX)
		return pb_cli_usage("the size must be from 1 byte to %s", PB_SIZE(PB_RANGE_MAX));
	return 0;
}

static int run(struct pb_out *out, char **operands)
{
	struct pb_memory_map map;
	struct pb_boot boot = { .root = PB_LIVE };
	struct pb_deploy_request request = { &boot, &map, .dma_bits = (unsigned int)given.dma_bits,
					     .group = given.group };
	int ret = check_usage(operands[0], &request.size) ?: pb_memory_map_read(&map, PB_LIVE);

	if (ret)
		return ret;
	if (given.check) {
		ret = pb_cli_reserve_check(out, &map, given.check);
	} else {
		pb_boot_read_machine(&boot, map.cmdline.text);
		ret = (given.dax || given.huge ? deploy : propose)(out, &request);
	}
	pb_boot_free(&boot);
	pb_memory_map_free(&map);
	return ret;
}

static const struct pb_option options[] = {
	{ "dax", NULL, "Set up device DAX: no root, and no CPU copy to a GPU", .flag = &given.dax },
	{ "huge", NULL, "The same with one contiguous buffer of huge pages", .flag = &given.huge },
	{ "group", "GROUP", "Give that memory to this group", .value = &given.group },
	{ "setup", NULL, "Print only the script that root runs after the reboot",
	  .flag = &given.setup },
	{ "dma-bits", "N", "Stay within the DMA address width of an N-bit card",
	  .number = &given.dma_bits, .min = 12, .max = 64 },
	{ "check", "FILE",
	  "A file of GRUB, systemd-boot, extlinux or TuneD, text from\n"
	  "one, or a kernel command line; see physbuf-boot(7)",
	  .value = &given.check },
	{ 0 },
};

const struct pb_verb pb_verb_reserve = {
	.name = "reserve",
	.operands = "SIZE",
	.instead = "--check FILE",
	.summary = "Propose a safe memmap= boot parameter, or --check one",
	.description =
		"Propose a memmap= that is safe on this machine, escaped for each boot loader, or\n"
		"show what a kernel command line would do before you reboot. Neither needs root.\n",
	.examples = "  physbuf reserve 4G --dax --group daq\n"
		    "  physbuf reserve 256M --dma-bits 32\n"
		    "  physbuf reserve --check /etc/default/grub\n",
	.notes = "The exit status is 1 if SIZE does not fit, or if the command line is harmful or\n"
		 "reserves nothing. See physbuf-reserved(7).\n",
	.options = options,
	.run = run,
};
