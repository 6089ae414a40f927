/* SPDX-License-Identifier: MIT */
#include "cli/reserve_edit.h"

#include "setup/boot/boot.h"
#include "system/system.h"

static void print_edit(struct pb_strbuf *out, const struct pb_boot_edit *edit)
{
	pb_strbuf_addf(out, "This machine boots with %s", edit->title);
	if (edit->text) {
		pb_strbuf_addf(out, ", so %s%s", edit->action, edit->file ? " " : "");
		pb_strbuf_add_escaped(out, edit->file ?: "");
		pb_strbuf_addf(out, ":\n\n  %s\n\n", edit->text);
	}
	if (edit->note) {
		pb_strbuf_addf(out, "Note that ");
		pb_strbuf_add_escaped(out, edit->note);
		pb_strbuf_addf(out, ".\n");
	}
	if (!edit->commands[0])
		return;
	pb_strbuf_addf(out, "%s\n\n", edit->text ? "Then run:" : ", so run:");
	for (size_t i = 0; i < ARRAY_SIZE(edit->commands) && edit->commands[i]; i++)
		pb_strbuf_addf(out, "  %s\n", edit->commands[i]);
	pb_strbuf_addf(out, "\n");
}

void pb_cli_print_boot_edit(struct pb_strbuf *out, const char *parameters)
{
	struct pb_boot boot = { .root = PB_LIVE };
	struct pb_boot_edit edit;

	if (pb_boot_edit(&boot, parameters, &edit))
		out->failed = true;
	else if (edit.loader)
		print_edit(out, &edit);
	else
		pb_strbuf_addf(out,
			       "This machine's boot loader is not known. Check the file that you "
			       "edit:\n\n  physbuf reserve --check FILE\n\n");
	pb_boot_free(&boot);
}

void pb_cli_json_boot_edit(struct pb_json *json, const char *parameters)
{
	struct pb_boot boot = { .root = PB_LIVE };
	struct pb_boot_edit edit;

	if (pb_boot_edit(&boot, parameters, &edit))
		json->text.failed = true;
	pb_json_object(json, "boot");
	pb_json_string(json, "loader", edit.loader);
	pb_json_string(json, "file", edit.file);
	pb_json_string(json, "text", edit.text);
	pb_json_string(json, "note", edit.note);
	pb_json_array(json, "commands");
	for (size_t i = 0; i < ARRAY_SIZE(edit.commands) && edit.commands[i]; i++)
		pb_json_string(json, NULL, edit.commands[i]);
	pb_json_end_array(json);
	pb_json_end_object(json);
	pb_boot_free(&boot);
}
