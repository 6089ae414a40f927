/* SPDX-License-Identifier: MIT */
#include "cli/reserve_deploy.h"

#include <grp.h>
#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/reserve_edit.h"

static void add_command(struct pb_strbuf *out, const struct pb_deploy_request *request,
			const char *memory)
{
	pb_strbuf_addf(out, "physbuf reserve %s --%s", PB_SIZE_SPEC(request->size), memory);
	if (request->dma_bits)
		pb_strbuf_addf(out, " --dma-bits %u", request->dma_bits);
	if (request->group)
		pb_strbuf_addf(out, " --group %s", request->group);
}

static void print_summary(struct pb_strbuf *out, const struct pb_deployment *plan)
{
	pb_strbuf_add_escaped(out, plan->parameter);
	if (plan->page)
		pb_strbuf_addf(out, "\n\nThat gives one contiguous buffer of %s, on %s pages.\n",
			       PB_SIZE(plan->usable), PB_SIZE(plan->page));
	else
		pb_strbuf_addf(
			out,
			"\n\nThat gives a DAX device of %s, in the range that starts at %#" PRIx64
			".\n",
			PB_SIZE_SPEC(plan->usable), plan->address);
}

static void print_boot_step(struct pb_strbuf *out, const struct pb_deployment *plan)
{
	if (plan->booted) {
		pb_strbuf_addf(out,
			       "The running kernel has it already, so no reboot is needed.\n\n");
		return;
	}
	if (plan->remove_count) {
		pb_strbuf_addf(out, "It takes the place of what is there now. First remove:");
		for (size_t i = 0; i < plan->remove_count; i++) {
			pb_strbuf_addf(out, " ");
			pb_strbuf_add_escaped(out, plan->remove[i]);
		}
		pb_strbuf_addf(out, "\n");
	}
	pb_strbuf_addf(out, "Add it to the kernel command line, where it needs no escaping.\n");
	pb_cli_print_boot_edit(out, plan->parameter);
}

static void print_access(struct pb_strbuf *out, const struct pb_deployment *plan, const char *group)
{
	if (!group) {
		pb_strbuf_addf(out, "Only root can open it; --group gives it to a group.\n");
		return;
	}
	if (plan->page)
		pb_strbuf_addf(
			out,
			"Members of %s can open it. They get its bus address only through VFIO;\n"
			"for a card without VFIO, use --dax.\n",
			group);
	else
		pb_strbuf_addf(out, "Members of %s can open it and get its addresses.\n", group);
	if (!getgrnam(group) && group[strspn(group, "0123456789")])
		pb_strbuf_addf(out, "That group does not exist yet, and the set-up creates it.\n");
	pb_strbuf_addf(out,
		       "To join the group, run this and log in again:\n\n"
		       "  sudo usermod -aG %s \"$USER\"\n\n",
		       group);
}

void pb_cli_print_deployment(struct pb_strbuf *out, const struct pb_deployment *plan,
			     const struct pb_deploy_request *request)
{
	print_summary(out, plan);
	print_boot_step(out, plan);
	pb_strbuf_addf(out, "%s the systemd unit that makes it at each boot:\n\n  ",
		       plan->booted ? "Install" : "After the reboot, install");
	add_command(out, request, plan->page ? "huge" : "dax");
	pb_strbuf_addf(out, " --setup | sudo sh\n\nThe spec \"%s\" then opens it.\n", plan->spec);
	print_access(out, plan, request->group);
	pb_strbuf_addf(out, "See physbuf-deploy(7).\n");
}

void pb_cli_json_deployment(struct pb_json *json, const struct pb_deployment *plan,
			    const struct pb_deploy_request *request)
{
	struct pb_strbuf script = { 0 };

	pb_json_string(json, "parameter", plan->parameter);
	if (plan->page)
		pb_json_null(json, "address");
	else
		pb_json_address(json, "address", plan->address);
	pb_json_uint(json, "size", plan->size);
	pb_json_uint(json, "usable_size", plan->usable);
	pb_json_string(json, "spec", plan->spec);
	pb_json_bool(json, "booted", plan->booted);
	pb_json_array(json, "remove");
	for (size_t i = 0; i < plan->remove_count; i++)
		pb_json_string(json, NULL, plan->remove[i]);
	pb_json_end_array(json);

	pb_deploy_script(&script, plan, request->group);
	pb_json_string(json, "setup", pb_strbuf_string(&script));
	json->text.failed |= script.failed;
	pb_strbuf_free(&script);
}

static void print_advice(struct pb_strbuf *out, const struct pb_advice *advice, const char *command)
{
	pb_strbuf_addf(out, "\nThe memory that suits this machine\n");
	pb_cli_field(out, "best", "%s", advice->memory);
	pb_cli_field(out, "reason", "%s", pb_strbuf_string(&advice->reason));
	if (advice->existing[0])
		pb_cli_field(out, "existing", "%s is large enough, and needs no reboot",
			     advice->existing);
	if (command)
		pb_strbuf_addf(out, "\n  %s --group GROUP\n", command);
}

void pb_cli_advise(struct pb_json *out, const struct pb_deploy_request *request)
{
	struct pb_strbuf command = { 0 };
	struct pb_advice advice;

	pb_advise(&advice, request);
	if (strcmp(advice.memory, "reserved") != 0)
		add_command(&command, request, advice.memory);
	if (pb_cli.json) {
		pb_json_object(out, "advice");
		pb_json_string(out, "memory", advice.memory);
		pb_json_string(out, "reason", pb_strbuf_string(&advice.reason));
		pb_json_string(out, "command", command.data);
		pb_json_string(out, "existing", advice.existing[0] ? advice.existing : NULL);
		pb_json_end_object(out);
	} else {
		print_advice(&out->text, &advice, command.data);
	}
	out->text.failed |= command.failed || advice.reason.failed;
	pb_strbuf_free(&command);
	pb_strbuf_free(&advice.reason);
}

int pb_cli_add_existing(const struct pb_deploy_request *request, int error)
{
	char spec[PB_RESERVATION_SPEC_MAX];

	if (pb_find_existing(spec, request))
		pb_append_message("; this machine already has %s, which is large enough", spec);
	return error;
}
