/* SPDX-License-Identifier: MIT */
/* grub.cfg, or a part of it. Every "linux" command counts, whichever entry is the default. */
#include "setup/boot/boot.h"

/* A menuentry or submenu. GRUB runs its body only after the whole menu that contains it. */
struct item {
	struct pb_boot_file body;
	const char *title;
	bool submenu;
	struct item *next;
};

enum mode {
	MODE_RUN,
	MODE_FUNCTION, /* a function's body, which may run at any time */
	MODE_SKIP,     /* an item's body, on the way to its end */
};

/* The whole file, or the body of one item. */
struct menu {
	struct pb_scope scope;
	const char *title; /* NULL for the whole file */
	struct item *items, **tail;
	enum mode mode;
	unsigned int conditions; /* the open "if" commands and loops */
	unsigned int depth;
};

static void run_block(struct menu *menu, struct pb_boot_file *file, bool braced);

/* The next field of @word that is not empty, or "" at its end. */
static const char *next_field(const struct pb_word *word, const char *field)
{
	const char *end = word->text + word->length;

	for (field += strlen(field); field < end && !*field;)
		field++;
	return field;
}

/* GRUB drops every carriage return as it reads a line. */
static struct pb_boot_file without_returns(struct pb_boot_file file)
{
	char *text = pb_boot_alloc(file.boot, strlen(file.at) + 1), *end = text;

	for (; text && *file.at; file.at++)
		if (*file.at != '\r')
			*end++ = *file.at;
	return pb_boot_text(file.boot, file.path, text ?: "");
}

static const char *set_by(struct pb_boot_file *file, const char *name, const char *construct)
{
	return pb_boot_format(file->boot,
			      "%s: %s is set %s, so its value is unknown; write the parameters on "
			      "the \"linux\" line itself",
			      pb_boot_where(file), name, construct);
}

/* A variable that any function sets stays unknown, which is recorded as "function NAME". */
static void set(struct menu *menu, struct pb_boot_file *file, const char *name, const char *value,
		const char *unknown)
{
	const char *key = pb_boot_format(file->boot, "function %s", name);
	const struct pb_variable *in_function;

	/* Ubuntu's gfxmode function sets this to vt.handoff=7 or to nothing. */
	if (!strcmp(name, "vt_handoff") && !unknown && !pb_boot_memory_parameter(value))
		return;
	if (menu->mode == MODE_FUNCTION)
		pb_scope_set(&menu->scope, file, key, "", set_by(file, name, "in a function"));
	in_function = pb_variable_find(menu->scope.last, key);
	if (in_function)
		unknown = in_function->unknown;
	else if (menu->conditions)
		unknown = set_by(file, name, "under \"if\" or in a loop");
	pb_scope_set(&menu->scope, file, name, value, unknown);
}

static void assign(struct menu *menu, struct pb_boot_file *file, const struct pb_word *command,
		   const char *field)
{
	size_t length = strcspn(field, "=");

	if (field[length])
		set(menu, file, pb_boot_copy(file->boot, field, length), field + length + 1,
		    command->unknown);
}

static void run_linux(struct menu *menu, struct pb_boot_file *file, struct pb_word *command)
{
	if (menu->mode == MODE_FUNCTION)
		pb_boot_reject(file, "a \"linux\" command in a function depends on the caller; "
				     "write it in the menuentry");
	pb_word_clear(command);
	if (pb_script_has_word(&menu->scope, file))
		pb_script_read_word(&menu->scope, file, command);
	pb_word_append(command, file, '\0');
	command->unknown = NULL; /* the kernel's path, such as ($root)/vmlinuz, does not matter */
	pb_grub_read_arguments(&menu->scope, file, command);
	pb_boot_add_entry(file->boot, menu->title ?: pb_boot_where(file),
			  pb_grub_cmdline(file->boot, command));
}

/* Only a file beside grub.cfg can be found: other paths are on devices as GRUB names them. */
static void run_source(struct menu *menu, struct pb_boot_file *file, const struct pb_word *command)
{
	const char *path = next_field(command, command->text), *unknown = command->unknown;
	const char *directory = pb_scope_get(&menu->scope, file, "config_directory", &unknown);
	const char *key = pb_boot_format(file->boot, "source %s", path);
	struct pb_boot_file inner;

	if (unknown || strncmp(path, directory, strlen(directory)) != 0) {
		pb_boot_reject(file,
			       "the file that \"%s\" reads cannot be found from here; check that "
			       "file, or paste the menuentry",
			       pb_boot_excerpt(file->boot, file->mark));
		return;
	}
	/* The stock grub.cfg sources custom.cfg in both branches of an "if". */
	if ((access(path, F_OK) && errno == ENOENT) ||
	    (menu->conditions && pb_variable_find(menu->scope.last, key)))
		return;
	pb_scope_set(&menu->scope, file, key, "", NULL);
	inner = without_returns(pb_boot_open(file->boot, pb_boot_format(file->boot, "%s", path)));
	run_block(menu, &inner, false);
}

/* Commands such as search, probe and regexp store a result in the variable after --set. */
static void run_other(struct menu *menu, struct pb_boot_file *file, const struct pb_word *command)
{
	const char *before = "";

	for (const char *field = command->text; *field; field = next_field(command, field)) {
		const char *name = NULL;

		if (!strncmp(field, "--set=", strlen("--set=")))
			name = field + strlen("--set=");
		else if (pb_is_listed(before, "--set -s read for"))
			name = field;
		if (name) {
			name += strspn(name, PB_DIGITS ":");
			set(menu, file, name, "", set_by(file, name, "by a command"));
		}
		pb_boot_ignore(file, field);
		before = field;
	}
}

static void run_command(struct menu *menu, struct pb_boot_file *file, const struct pb_word *command)
{
	const char *name = command->text, *operand = next_field(command, name);

	if (name[strspn(name, PB_NAME)] == '=' && pb_boot_memory_parameter(name) != name) {
		assign(menu, file, command, name);
	} else if (!strcmp(name, "set")) {
		assign(menu, file, command, operand);
	} else if (!strcmp(name, "unset")) {
		set(menu, file, operand, "", NULL);
	} else if (!strcmp(name, "export")) {
		for (; *operand; operand = next_field(command, operand))
			pb_scope_set(&menu->scope, file,
				     pb_boot_format(file->boot, "export %s", operand), "", NULL);
	} else if (!strcmp(name, "load_env") &&
		   (!*operand || memmem(command->text, command->length, "/grubenv", 9))) {
		pb_grub_load_env(&menu->scope, file->boot);
	} else if (pb_is_listed(name, "source .") ||
		   (!menu->title && !strcmp(name, "configfile"))) {
		run_source(menu, file, command);
	} else if (pb_is_listed(name, "blscfg bls_import")) {
		pb_read_grub_bls_entries(file->boot);
	} else if (pb_is_listed(name, "eval load_env setparams")) {
		pb_boot_reject(file,
			       "the effect of \"%s\" is unknown; paste the menuentry without it",
			       pb_boot_excerpt(file->boot, file->mark));
	} else if (strcmp(name, "echo") != 0) {
		run_other(menu, file, command);
	}
}

static const char *title_of(const struct pb_word *command)
{
	const char *field = next_field(command, command->text);

	while (!strncmp(field, "--", 2)) {
		if (pb_is_listed(field, "--class --users --hotkey --id"))
			field = next_field(command, field);
		field = next_field(command, field);
	}
	return field;
}

static void open_block(struct menu *menu, struct pb_boot_file *file, const struct pb_word *command)
{
	enum mode mode = menu->mode;
	struct item *item;

	if (!pb_is_listed(command->text, "function menuentry submenu") || *file->at != '{') {
		pb_script_reject(&menu->scope, file);
		return;
	}
	file->at++;
	if (!strcmp(command->text, "function")) {
		menu->mode = MAX(mode, MODE_FUNCTION);
	} else if (mode != MODE_SKIP && (item = pb_boot_alloc(file->boot, sizeof(*item)))) {
		*item = (struct item){ *file, pb_boot_format(file->boot, "%s", title_of(command)),
				       !strcmp(command->text, "submenu"), NULL };
		*menu->tail = item;
		menu->tail = &item->next;
		menu->mode = MODE_SKIP;
	}
	run_block(menu, file, true);
	menu->mode = mode;
}

static void read_command(struct menu *menu, struct pb_boot_file *file)
{
	bool run = menu->mode != MODE_SKIP;
	struct pb_word command;

	pb_word_clear(&command);
	pb_script_read_word(&menu->scope, file, &command);
	if (run && command.unknown && !strchr(command.text, '='))
		pb_boot_fail(file->boot, -EINVAL, "%s", command.unknown);
	if (run && pb_is_listed(command.text, "linux linuxefi linux16")) {
		run_linux(menu, file, &command);
		return;
	}
	pb_word_append(&command, file, '\0');
	pb_grub_read_arguments(&menu->scope, file, &command);

	menu->conditions += !strcmp(command.text, "for");
	if (!strcmp(command.text, "function"))
		pb_script_next_command(file);
	if (!strchr("\n;}", *file->at) || pb_is_listed(command.text, "menuentry submenu"))
		open_block(menu, file, &command);
	else if (run)
		run_command(menu, file, &command);
}

static void run_block(struct menu *menu, struct pb_boot_file *file, bool braced)
{
	unsigned int conditions = menu->conditions;
	struct pb_boot_file start = *file;

	if (++menu->depth > PB_BOOT_DEPTH_MAX)
		pb_boot_reject(file, "blocks and files nest more than %d deep; paste the menuentry",
			       PB_BOOT_DEPTH_MAX);
	while (pb_script_next_command(file) && (*file->at != '}' || !braced)) {
		if (pb_script_keyword(file, "if while until"))
			menu->conditions++;
		else if (menu->conditions > conditions && pb_script_keyword(file, "fi done"))
			menu->conditions--;
		else if (!pb_script_has_word(&menu->scope, file))
			pb_script_reject(&menu->scope, file);
		else if (!pb_script_keyword(file, "then elif else do"))
			read_command(menu, file);
	}
	if (menu->conditions != conditions)
		pb_boot_reject(file, "an \"if\" or a loop is never closed, which GRUB rejects; "
				     "add the \"fi\" or \"done\"");
	if (braced && *file->at != '}')
		pb_boot_reject(&start, "a '{' is never closed, which GRUB rejects; add the '}'");
	file->at += *file->at == '}';
	menu->depth--;
}

static void run_menu(struct menu *menu, struct pb_boot_file *file)
{
	menu->tail = &menu->items;
	run_block(menu, file, menu->title);

	for (struct item *item = menu->items; item; item = item->next) {
		struct menu inner = { menu->scope, item->title, .depth = menu->depth + 1 };

		if (item->submenu)
			inner.scope.inherited = inner.scope.last;
		pb_scope_set(&inner.scope, &item->body, "1", item->title, NULL);
		run_menu(&inner, &item->body);
	}
}

/* The directory of @file, or for pasted text, that of this machine's grub.cfg. */
static const char *directory_of(const struct pb_boot_file *file)
{
	static const char *const directories[] = { "/boot/grub2", NULL };
	const char *slash = file->path ? strrchr(file->path, '/') : NULL;

	if (slash)
		return pb_boot_copy(file->boot, file->path, slash - file->path);
	return pb_boot_find(file->boot, directories) ?: pb_boot_path(file->boot, "/boot/grub");
}

void pb_read_grub_cfg(struct pb_boot_file file)
{
	static const char *const names[] = { "prefix", "config_directory", "export prefix",
					     "export config_directory" };
	struct menu menu = { .scope = pb_grub_scope(file.boot) };

	file = without_returns(file);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		pb_scope_set(&menu.scope, &file, names[i], directory_of(&file), NULL);
	run_menu(&menu, &file);
}
