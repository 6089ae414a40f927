/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

static const char *shell_word(struct pb_boot *boot, const char *raw)
{
	struct pb_strbuf word = { 0 };
	const char *copy;

	pb_strbuf_add_shell(&word, raw);
	if (word.failed)
		pb_boot_fail(boot, pb_strbuf_check(&word), "out of memory");
	copy = pb_boot_format(boot, "%s", pb_strbuf_string(&word));
	pb_strbuf_free(&word);
	return copy;
}

/* Return @parameters with @sign in place of the '$', and @suffix after that parameter. */
static const char *respell(struct pb_boot *boot, const char *parameters, const char *sign,
			   const char *suffix)
{
	const char *dollar = strchr(parameters, '$'), *end;

	if (!dollar)
		return parameters;
	end = strchrnul(dollar, ' ');
	return pb_boot_format(boot, "%.*s%s%.*s%s%s", (int)(dollar - parameters), parameters, sign,
			      (int)(end - dollar - 1), dollar + 1, suffix, end);
}

/* KASLR does not know the % form, and reads its size as an upper limit. */
static const char *without_dollar(struct pb_boot *boot, const char *parameters)
{
	const char *at = strstr(parameters, "memmap=");
	uint64_t size;

	if (!at)
		return parameters;
	at += strlen("memmap=");
	size = pb_cmdline_size(&at);
	return respell(boot, parameters, "%",
		       *at++ == '$' && pb_cmdline_size(&at) < size ? "-1+2 nokaslr" : "-1+2");
}

/* The check fails if there is no memmap=, so only then must it not hold @command back. */
static void check_then_run(struct pb_boot *boot, struct pb_boot_edit *edit, const char *command)
{
	const char *check = pb_boot_format(boot, "%sphysbuf reserve --check %s",
					   access(edit->file, R_OK) ? "sudo " : "",
					   shell_word(boot, edit->file));

	edit->commands[0] = check;
	if (command && strstr(edit->text, "memmap="))
		edit->commands[0] = pb_boot_format(boot, "%s && %s", check, command);
	else
		edit->commands[1] = command;
}

/* Return the last file that sets @name without keeping its value, unless that is @defaults. */
static const char *replaced_in(const struct pb_scope *scope, const char *name, const char *defaults)
{
	const struct pb_variable *variable = pb_variable_find(scope->last, name);

	while (variable && variable->appends)
		variable = pb_variable_find(variable->previous, name);
	return variable && variable->path && strcmp(variable->path, defaults) ? variable->path :
										NULL;
}

static void find_grub_file(struct pb_boot *boot, struct pb_boot_edit *edit)
{
	static const char *const names[] = { "GRUB_CMDLINE_LINUX_DEFAULT", "GRUB_CMDLINE_LINUX" };
	const char *defaults = pb_boot_path(boot, "/etc/default/grub"), *winner = NULL;
	struct pb_boot reader = { .root = boot->root };
	struct pb_scope scope = pb_grub_defaults(&reader);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		winner = replaced_in(&scope, names[i], defaults);
		if (winner)
			edit->note =
				pb_boot_format(boot, "%s sets %s again, so its value in %s is lost",
					       winner, names[i], defaults);
	}
	edit->file = pb_boot_format(boot, "%s", winner ?: defaults);
	if (reader.error)
		edit->note = pb_boot_format(boot, "the check will stop at %s", reader.message);
	pb_boot_free(&reader);
}

static void edit_grub(struct pb_boot *boot, const char *parameters, struct pb_boot_edit *edit)
{
	const char *command = "sudo grub-mkconfig -o /boot/grub/grub.cfg";

	if (pb_exists(boot->root, "/usr/sbin/update-grub"))
		command = "sudo update-grub";
	else if (pb_exists(boot->root, "/boot/grub2"))
		command = "sudo grub2-mkconfig -o /boot/grub2/grub.cfg";
	find_grub_file(boot, edit);
	edit->action = "add this line at the end of";
	edit->text = pb_boot_format(boot, "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX %s\"",
				    respell(boot, parameters, "\\\\\\$", ""));
	check_then_run(boot, edit, command);
}

/* grub2-mkconfig does not always rewrite the entries, and GRUB's releases differ over a '$'. */
static void edit_grub_bls(struct pb_boot *boot, const char *parameters, struct pb_boot_edit *edit)
{
	const char *word = shell_word(boot, without_dollar(boot, parameters));

	edit->action = "run";
	if (pb_exists(boot->root, "/run/ostree-booted")) {
		edit->commands[0] = pb_boot_format(boot, "sudo rpm-ostree kargs --append=%s", word);
		return;
	}
	edit->commands[0] = pb_boot_format(boot, "sudo grubby --update-kernel=ALL --args=%s", word);
	edit->commands[1] = "sudo physbuf reserve --check /boot/grub2/grub.cfg";
}

static const char *booted_entry(struct pb_boot *boot)
{
	static const char *const partitions[] = { "/boot", "/efi", "/boot/efi" };
	const char *id = pb_loader_variable(boot, "LoaderEntrySelected");

	for (size_t i = 0; i < ARRAY_SIZE(partitions) && pb_ends_with(id, ".conf"); i++)
		if (pb_exists(boot->root, "%s/loader/entries/%s", partitions[i], id))
			return pb_boot_format(boot, "%s%s/loader/entries/%s", boot->root,
					      partitions[i], id);
	return NULL;
}

static const char *kernel_install_command(const struct pb_boot *boot)
{
	char release[NAME_MAX];

	if (pb_exists(boot->root, "/usr/sbin/proxmox-boot-tool"))
		return "sudo proxmox-boot-tool refresh";
	if (!pb_read_line(release, sizeof(release), boot->root, "/proc/sys/kernel/osrelease") &&
	    pb_exists(boot->root, "/usr/lib/modules/%s/vmlinuz", release))
		return "sudo kernel-install add \"$(uname -r)\" \"/usr/lib/modules/$(uname -r)/vmlinuz\"";
	return "sudo kernel-install add \"$(uname -r)\" \"/boot/vmlinuz-$(uname -r)\"";
}

static void edit_systemd_boot(struct pb_boot *boot, const char *parameters,
			      struct pb_boot_edit *edit)
{
	edit->text = parameters;
	if (pb_exists(boot->root, "/etc/kernel/cmdline")) {
		edit->action = "add this to the line in";
		edit->file = pb_boot_path(boot, "/etc/kernel/cmdline");
		check_then_run(boot, edit, kernel_install_command(boot));
		return;
	}
	edit->file = booted_entry(boot);
	edit->action = "add this to the \"options\" line of";
	if (edit->file)
		check_then_run(boot, edit, NULL);
	else
		edit->action = "add this to the \"options\" line of the entry that \"sudo bootctl "
			       "list\" shows as the default";
}

static void edit_extlinux(struct pb_boot *boot, const char *parameters, struct pb_boot_edit *edit)
{
	edit->file = pb_loader_extlinux_file(boot);
	edit->action = "add this to each \"append\" line of";
	edit->text = parameters;
	if (pb_exists(boot->root, "/etc/update-extlinux.conf") ||
	    pb_exists(boot->root, "/etc/default/u-boot"))
		edit->note =
			"a script writes that file again at each kernel update, and loses the edit";
	check_then_run(boot, edit, NULL);
}

int pb_boot_edit(struct pb_boot *boot, const char *parameters, struct pb_boot_edit *edit)
{
	static const struct {
		const char *id, *title;
		void (*edit)(struct pb_boot *boot, const char *parameters,
			     struct pb_boot_edit *edit);
	} loaders[] = {
		[PB_LOADER_GRUB] = { "grub", "GRUB", edit_grub },
		[PB_LOADER_GRUB_BLS] = { "grub-bls", "GRUB and BLS entries", edit_grub_bls },
		[PB_LOADER_SYSTEMD_BOOT] = { "systemd-boot", "systemd-boot", edit_systemd_boot },
		[PB_LOADER_EXTLINUX] = { "extlinux", "extlinux", edit_extlinux },
	};
	enum pb_loader loader = pb_loader_detect(boot);

	*edit = (struct pb_boot_edit){ .loader = loaders[loader].id,
				       .title = loaders[loader].title };
	if (loaders[loader].edit)
		loaders[loader].edit(boot, parameters, edit);
	return pb_boot_check(boot);
}
