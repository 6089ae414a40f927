/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

#define GRUB_DEFAULTS "/etc/default/grub"
#define KERNEL_CMDLINE "/etc/kernel/cmdline"

struct editor {
	struct pb_boot *boot;
	const char *add, *remove;
	struct pb_boot_edit *edit;
};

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

static const char *without_dollar(struct pb_boot *boot, const char *parameters)
{
	return pb_boot_join(boot, pb_boot_respell(boot, parameters, "%", "-1+2"),
			    pb_boot_needs_dollar(boot, parameters) ? "nokaslr" : "");
}

static void add_note(struct editor *editor, const char *note)
{
	const char *before = editor->edit->note;

	editor->edit->note = before ? pb_boot_format(editor->boot, "%s; %s", before, note) : note;
}

/* The entries are made anew from the edited file, so add what the running kernel has beyond it. */
static void add_missing(struct editor *editor)
{
	struct pb_boot *boot = editor->boot;
	const struct pb_boot_entry *file = boot->entries->next;
	struct pb_boot_entry running = { .cmdline = boot->entries->cmdline };
	const char *line, *missing;

	if (!file)
		return;
	line = pb_boot_join(boot, file->cmdline, editor->add);
	missing = pb_boot_join(boot, pb_boot_other_ranges(boot, &running, line, editor->remove),
			       pb_boot_other_pools(boot, &running, line));
	editor->add = pb_boot_join(boot, missing, editor->add);
	if (*missing)
		add_note(editor, pb_boot_format(boot,
						"the text repeats %s, which the running kernel has "
						"and the file lacks",
						missing));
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

/* Choose the file, and return the variable. */
static const char *find_grub_variable(struct editor *editor)
{
	static const char *const names[] = { "GRUB_CMDLINE_LINUX_DEFAULT", "GRUB_CMDLINE_LINUX" };
	struct pb_boot *boot = editor->boot, reader = { .root = boot->root };
	const char *defaults = pb_boot_path(boot, GRUB_DEFAULTS), *winner = NULL, *note = NULL;
	struct pb_scope scope = pb_grub_defaults(&reader);
	const struct pb_variable *later = pb_variable_find(scope.last, names[0]);
	const char *name = names[1];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		winner = replaced_in(&scope, names[i], defaults);
		if (winner)
			note = pb_boot_format(boot, "%s sets %s again, so its value in %s is lost",
					      winner, names[i], defaults);
	}

	/* A new pool must come last, or the kernel would take a later bare count for its repeat. */
	if (strstr(editor->add, "hugepages=")) {
		if (reader.error ||
		    (later && (later->unknown || pb_matches(later->value, "hugepages|\\$", 0))))
			name = names[0];
		later = pb_variable_find(scope.last, name);
		winner = later ? later->path : NULL;
	}
	editor->edit->file = pb_boot_format(boot, "%s", winner ?: defaults);
	if (reader.error)
		note = pb_boot_format(boot, "the check will stop at %s", reader.message);
	if (note)
		add_note(editor, note);
	pb_boot_free(&reader);
	return name;
}

static void edit_grub(struct editor *editor)
{
	struct pb_boot *boot = editor->boot;
	const char *command = "sudo grub-mkconfig -o /boot/grub/grub.cfg", *name;

	if (pb_exists(boot->root, "/usr/sbin/update-grub"))
		command = "sudo update-grub";
	else if (pb_exists(boot->root, "/boot/grub2"))
		command = "sudo grub2-mkconfig -o /boot/grub2/grub.cfg";
	add_missing(editor);
	name = find_grub_variable(editor);
	editor->edit->action = "add this line at the end of";
	editor->edit->text = pb_boot_format(boot, "%s=\"$%s %s\"", name, name,
					    pb_boot_respell(boot, editor->add, "\\\\\\$", ""));
	check_then_run(boot, editor->edit, command);
}

/*
 * grubby deletes every argument with the name of one that it adds, so those that stay are repeated.
 * Ranges always are, because it also writes GRUB's defaults again, and loses the escapes of a '$'.
 */
static const char *grubby_command(struct pb_boot *boot, const struct pb_boot_entry *entries,
				  const char *add, const char *remove)
{
	const char *words = pb_boot_other_ranges(boot, entries, add, remove);

	if (strstr(add, "hugepages="))
		words = pb_boot_join(boot, words, pb_boot_other_pools(boot, entries, add));
	words = without_dollar(boot, pb_boot_join(boot, words, add));
	return pb_boot_format(boot, "sudo grubby --update-kernel=ALL%s --args=%s",
			      strstr(remove, "mem=") ? " --remove-args=mem" : "",
			      shell_word(boot, words));
}

/* Return @command with @option before each of @words. */
static const char *with_options(struct pb_boot *boot, const char *command, const char *option,
				const char *words)
{
	for (const char *word; (word = pb_boot_next_word(boot, &words));)
		command = pb_boot_format(boot, "%s %s=%s", command, option, shell_word(boot, word));
	return command;
}

/* grub2-mkconfig does not always rewrite the entries, and GRUB's releases differ over a '$'. */
static void edit_grub_bls(struct editor *editor)
{
	struct pb_boot *boot = editor->boot;
	struct pb_boot_edit *edit = editor->edit;

	edit->action = "run";
	if (pb_exists(boot->root, "/run/ostree-booted")) {
		const char *command = with_options(boot, "sudo rpm-ostree kargs",
						   "--delete-if-present", editor->remove);

		edit->commands[0] =
			with_options(boot, command, "--append", without_dollar(boot, editor->add));
		return;
	}
	edit->commands[0] = grubby_command(boot, boot->entries, editor->add, editor->remove);
	edit->commands[1] = "sudo physbuf reserve --check /boot/grub2/grub.cfg";

	/* grubby would move the parameters to the end, where they are init's. */
	if (strstr(boot->entries->cmdline, " -- ")) {
		edit->action = "add this before the \"--\" in the \"options\" of each entry in";
		edit->file = pb_boot_path(boot, "/boot/loader/entries");
		edit->text = without_dollar(boot, editor->add);
		edit->commands[0] = edit->commands[1];
		edit->commands[1] = NULL;
	}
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

static const char *systemd_boot_file(struct pb_boot *boot)
{
	return pb_exists(boot->root, KERNEL_CMDLINE) ? pb_boot_path(boot, KERNEL_CMDLINE) :
						       booted_entry(boot);
}

static void edit_systemd_boot(struct editor *editor)
{
	struct pb_boot *boot = editor->boot;
	struct pb_boot_edit *edit = editor->edit;

	add_missing(editor);
	edit->text = editor->add;
	edit->file = systemd_boot_file(boot);
	if (!edit->file) {
		edit->action = "add this at the end of the \"options\" line of the entry that "
			       "\"sudo bootctl list\" shows as the default";
	} else if (pb_ends_with(edit->file, KERNEL_CMDLINE)) {
		edit->action = "add this at the end of the line in";
		check_then_run(boot, edit, kernel_install_command(boot));
	} else {
		edit->action = "add this at the end of the \"options\" line of";
		check_then_run(boot, edit, NULL);
	}
}

static void edit_extlinux(struct editor *editor)
{
	static const struct {
		const char *path, *variable;
	} sources[] = { { "/etc/update-extlinux.conf", "default_kernel_opts" },
			{ "/etc/default/u-boot", "U_BOOT_PARAMETERS" } };
	struct pb_boot *boot = editor->boot;

	editor->edit->file = pb_loader_extlinux_file(boot);
	editor->edit->action = "add this at the end of each \"append\" line of";
	editor->edit->text = editor->add;
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (pb_exists(boot->root, "%s", sources[i].path))
			add_note(
				editor,
				pb_boot_format(boot,
					       "each kernel update writes that file again, so also "
					       "add %s to %s in %s",
					       without_dollar(boot, editor->add),
					       sources[i].variable, sources[i].path));
	check_then_run(boot, editor->edit, NULL);
}

/* TuneD's parameters reach the kernel through a variable, which no edit of an entry changes. */
static void note_tuned(struct editor *editor)
{
	struct pb_boot reader = { .root = editor->boot->root };
	struct pb_scope scope = pb_grub_scope(&reader);
	const char *words = pb_grub_evaluate(&scope, &reader, "TuneD", "$tuned_params");

	for (const char *word; (word = pb_boot_next_word(editor->boot, &words));)
		if (pb_is_listed(word, editor->remove))
			add_note(editor,
				 pb_boot_format(editor->boot,
						"%s must be removed from the TuneD profile", word));
	pb_boot_free(&reader);
}

int pb_boot_edit(struct pb_boot *boot, const char *add, const char *remove,
		 struct pb_boot_edit *edit)
{
	static const struct {
		const char *id, *title;
		void (*edit)(struct editor *editor);
	} loaders[] = {
		[PB_LOADER_GRUB] = { "grub", "GRUB", edit_grub },
		[PB_LOADER_GRUB_BLS] = { "grub-bls", "GRUB and BLS entries", edit_grub_bls },
		[PB_LOADER_SYSTEMD_BOOT] = { "systemd-boot", "systemd-boot", edit_systemd_boot },
		[PB_LOADER_EXTLINUX] = { "extlinux", "extlinux", edit_extlinux },
	};
	struct editor editor = { boot, add, remove, edit };
	enum pb_loader loader = pb_loader_detect(boot);

	*edit = (struct pb_boot_edit){ .loader = loaders[loader].id,
				       .title = loaders[loader].title };
	if (loaders[loader].edit && !boot->error)
		loaders[loader].edit(&editor);
	note_tuned(&editor);
	return pb_boot_check(boot);
}

/* Add what can be understood of the file at @path, or of the BLS entries if that is NULL. */
static void add_entries(struct pb_boot *boot, const char *root, const char *path)
{
	struct pb_boot reader = { .root = root };
	PB_KEEP_ERROR();

	if (path)
		(void)pb_boot_resolve(&reader, path);
	else
		pb_read_grub_bls_entries(&reader);
	for (const struct pb_boot_entry *entry = reader.entries; entry; entry = entry->next)
		pb_boot_add_entry(boot, pb_boot_format(boot, "%s", entry->title ?: ""),
				  pb_boot_format(boot, "%s", entry->cmdline));
	pb_boot_free(&reader);
}

void pb_boot_read_machine(struct pb_boot *boot, const char *running)
{
	enum pb_loader loader = pb_loader_detect(boot);
	const char *path = NULL;

	pb_boot_add_entry(boot, NULL, running);
	if (loader == PB_LOADER_GRUB_BLS)
		add_entries(boot, boot->root, NULL);
	if (loader == PB_LOADER_SYSTEMD_BOOT)
		path = systemd_boot_file(boot);
	else if (loader == PB_LOADER_EXTLINUX)
		path = pb_loader_extlinux_file(boot);
	else if (loader != PB_LOADER_UNKNOWN)
		path = pb_boot_path(boot, GRUB_DEFAULTS);
	if (path)
		add_entries(boot, boot->root, path);
}

struct pb_boot_unapplied pb_boot_unapplied(struct pb_boot *boot, const char *running)
{
	struct pb_boot_entry *defaults = boot->entries, machine = { .cmdline = running }, all;
	struct pb_boot_unapplied unapplied = { 0 };
	const char *add;

	if (!boot->bls_root)
		return unapplied;

	/* The entries are not part of the input, so they do not stay on its list. */
	add_entries(boot, boot->bls_root, NULL);
	machine.next = defaults->next;
	defaults->next = NULL;
	boot->entry_count = 1;

	for (const struct pb_boot_entry *entry = machine.next ?: &machine; entry;
	     entry = entry->next) {
		const char *words = pb_boot_loss(boot, defaults->cmdline, entry->cmdline).words;

		if (*words && !unapplied.words)
			unapplied = (struct pb_boot_unapplied){ .words = words, .entry = *entry };
	}
	if (!unapplied.words)
		return unapplied;

	all = (struct pb_boot_entry){ .cmdline = defaults->cmdline, .next = &machine };
	add = pb_boot_join(boot, pb_boot_other_ranges(boot, defaults, "", ""),
			   pb_boot_other_pools(boot, &all, ""));
	unapplied.command = grubby_command(boot, &machine, add, "");
	return unapplied;
}
