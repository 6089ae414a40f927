/* SPDX-License-Identifier: MIT */
/* The edit for each kind of machine is applied, and must bring the parameter to the kernel. */
#include "setup/boot/boot.h"

#include "support/boot.h"

#define PARAMETER "memmap=1G$0x1c0000000"
#define DEFAULTS "/etc/default/grub"
#define CLOUD "/etc/default/grub.d/50-cloudimg-settings.cfg"

static struct pb_boot editor = { .root = tree };
static struct pb_boot_edit edit;

static void end(void)
{
	pb_boot_free(&editor);
	boot_end();
}

TestSuite(boot_edit, .init = tree_create, .fini = end);

static const char *running = "";

static void make_edit(const char *add, const char *remove)
{
	pb_boot_free(&editor);
	pb_boot_read_machine(&editor, running);
	assert_ok(pb_boot_edit(&editor, add, remove, &edit));
}

/* Append the edit's text for @add after @separator, in a file that must be @name. */
static void apply_for(const char *add, const char *name, const char *separator)
{
	FILE *file;

	make_edit(add, "");
	cr_assert_str_eq(edit.file + strlen(tree), name);
	assert_contains(edit.commands[0], edit.file);
	file = fopen(edit.file, "ae");
	cr_assert_not_null(file);
	fprintf(file, "%s%s\n", separator, edit.text);
	cr_assert_eq(fclose(file), 0);
}

static void apply(const char *name, const char *separator)
{
	apply_for(PARAMETER, name, separator);
}

Test(boot_edit, grub_gets_a_line_that_no_drop_in_undoes)
{
	tree_put(DEFAULTS, "GRUB_CMDLINE_LINUX=ro\nGRUB_CMDLINE_LINUX_DEFAULT=quiet\n");
	tree_put(CLOUD, "GRUB_CMDLINE_LINUX_DEFAULT=cloud\n");
	tree_put("/etc/default/grub.d/60.cfg", "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX b\"\n");
	tree_put("/usr/sbin/update-grub", "");
	apply(DEFAULTS, "");
	expect_lines(DEFAULTS, "ro " PARAMETER " b cloud");
	assert_contains(edit.note, CLOUD " sets GRUB_CMDLINE_LINUX_DEFAULT again");
	assert_contains(edit.commands[0], " && sudo update-grub");

	tree_put(CLOUD, "GRUB_CMDLINE_LINUX=cloud\n");
	apply(CLOUD, "");
	expect_lines(DEFAULTS, "cloud " PARAMETER " b quiet");

	tree_put(CLOUD, "eval x\n");
	make_edit(PARAMETER, "");
	assert_contains(edit.note, "would run \"eval x\"");
}

Test(boot_edit, grub_with_bls_entries_gets_no_dollar)
{
	tree_put(DEFAULTS, "GRUB_ENABLE_BLSCFG=true\n");
	make_edit(PARAMETER, "");
	cr_assert_str_eq(edit.commands[0],
			 "sudo grubby --update-kernel=ALL --args=memmap=1G%0x1c0000000-1+2");
	expect_lines("options memmap=1G%0x1c0000000-1+2", "memmap=1G%0x1c0000000-1+2");

	make_edit("memmap=8G$4G", "");
	assert_contains(edit.commands[0], "--args='memmap=8G%4G-1+2 nokaslr'");
	make_edit("memmap=8G!4G", "");
	assert_contains(edit.commands[0], "--args='memmap=8G!4G'");
}

#define GIGANTIC "hugepagesz=1G hugepages=1"

Test(boot_edit, a_new_pool_comes_after_every_bare_count)
{
	running = "hugepages=64";
	tree_put(DEFAULTS, "GRUB_CMDLINE_LINUX=ro\nGRUB_CMDLINE_LINUX_DEFAULT=hugepages=64\n");
	apply_for(GIGANTIC, DEFAULTS, "");
	expect_lines(DEFAULTS, "ro hugepages=64 " GIGANTIC);

	tree_put(DEFAULTS, "GRUB_CMDLINE_LINUX=ro\n");
	tree_put(CLOUD, "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX hugepages=64\"\n");
	apply_for(GIGANTIC, CLOUD, "");
	expect_lines(DEFAULTS, "ro hugepages=64 " GIGANTIC);
}

Test(boot_edit, a_file_that_the_entries_are_made_from_gets_what_only_they_had)
{
	running = "memmap=1M$4G,1M$5G hugepages=64";
	tree_put(DEFAULTS, "GRUB_CMDLINE_LINUX=memmap=1M%4G-1+2\n");
	apply(DEFAULTS, "");
	expect_lines(DEFAULTS,
		     "memmap=1M%4G-1+2 memmap=1M$5G hugepagesz=2M hugepages=64 " PARAMETER);
	assert_contains(edit.note, "repeats memmap=1M$5G");

	tree_put_loader_variable("LoaderInfo", "systemd-boot 255");
	tree_put("/etc/kernel/cmdline", "hugepages=64");
	apply("/etc/kernel/cmdline", " ");
	expect_lines("/etc/kernel/cmdline", "hugepages=64 memmap=1M$4G memmap=1M$5G " PARAMETER);
}

#define GRUBBY "sudo grubby --update-kernel=ALL "

Test(boot_edit, grubby_is_given_every_parameter_that_it_would_delete)
{
	running = "memmap=1M$4Gjunk,2M!5G hugepages=64 -- memmap=1M$1G";
	tree_put(DEFAULTS, "GRUB_ENABLE_BLSCFG=true\nGRUB_CMDLINE_LINUX=memmap=4M%6G-1+2\n");
	make_edit(PARAMETER, "");
	assert_contains(edit.action, "before the \"--\"");

	running = "memmap=1M$4Gjunk,2M!5G hugepages=64";
	tree_put("/boot/loader/entries/a.conf", "options memmap=2M!5G memmap=8M!1G\n");
	make_edit(GIGANTIC, "");
	cr_expect_str_eq(edit.commands[0],
			 GRUBBY "--args='memmap=1M%4G-1+2 memmap=2M!5G memmap=8M!1G "
				"memmap=4M%6G-1+2 hugepagesz=2M hugepages=64 " GIGANTIC "'");

	running = "mem=1.5G memmap=1GG";
	tree_put(DEFAULTS, "GRUB_ENABLE_BLSCFG=true\n");
	tree_put("/boot/loader/entries/a.conf", "options mem=1.5G memmap=1GG\n");
	make_edit(PARAMETER, running);
	cr_expect_str_eq(edit.commands[0],
			 GRUBBY "--remove-args=mem --args=memmap=1G%0x1c0000000-1+2");
}

Test(boot_edit, rpm_ostree_gets_one_option_for_each_word)
{
	tree_put(DEFAULTS, "GRUB_ENABLE_BLSCFG=true\n");
	tree_put("/run/ostree-booted", "");
	make_edit("hugepagesz=2M hugepages=9", "hugepages=8");
	cr_expect_str_eq(edit.commands[0], "sudo rpm-ostree kargs --delete-if-present=hugepages=8 "
					   "--append=hugepagesz=2M --append=hugepages=9");
}

Test(boot_edit, a_file_that_would_undo_the_edit_is_named)
{
	tree_put("/etc/tuned/bootcmdline", "TUNED_BOOT_CMDLINE=\"nohz=on hugepages=8\"\n");
	make_edit("hugepagesz=2M hugepages=9", "hugepages=8");
	assert_contains(edit.note, "hugepages=8 must be removed from the TuneD profile");

	tree_put("/boot/extlinux/extlinux.conf", "label a\nappend ro");
	tree_put("/etc/default/u-boot", "");
	make_edit(PARAMETER, "");
	assert_contains(edit.note, "add memmap=1G%0x1c0000000-1+2 to U_BOOT_PARAMETERS");
}

Test(boot_edit, defaults_that_the_bls_entries_lack_get_a_command)
{
	struct pb_boot_unapplied unapplied;

	tree_put(DEFAULTS, "GRUB_ENABLE_BLSCFG=true\nGRUB_CMDLINE_LINUX=memmap=1G%7G-1+2\n");
	assert_ok(resolve(DEFAULTS));
	cr_expect_null(pb_boot_unapplied(&boot, "memmap=1G$7G").words);
	unapplied = pb_boot_unapplied(&boot, "ro");
	cr_expect(unapplied.words && !unapplied.entry.title);

	tree_put("/boot/loader/entries/a.conf", "title A\noptions memmap=1G%7G-1+2\n");
	cr_expect_null(pb_boot_unapplied(&boot, "ro").words);
	tree_put("/boot/loader/entries/b.conf", "title B\noptions memmap=2M!5G\n");
	unapplied = pb_boot_unapplied(&boot, "ro");
	cr_expect_str_eq(unapplied.entry.title, "B");
	cr_expect_str_eq(unapplied.command, GRUBBY "--args='memmap=2M!5G memmap=1G%7G-1+2'");
}

Test(boot_edit, a_lost_reservation_or_pool_is_found_in_any_spelling)
{
	static const struct {
		const char *before, *after, *lost;
		bool cancelled;
	} cases[] = {
		{ "memmap=1G$7G hugepages=8", "hugepagesz=2M hugepages=9 memmap=2G%6G-1+2", "",
		  false },
		{ "memmap=1G$7G mem=6G", "memmap=1G!7G", "memmap=1G$7G mem=6G", false },
		{ "hugepages=8", "hugepages=7", "hugepagesz=2M hugepages=8", false },
		{ "hugepages=8", GIGANTIC " hugepages=8", "hugepagesz=2M hugepages=8", true },
		{ GIGANTIC, "hugepagesz=1G hugepagesz=2M " GIGANTIC, GIGANTIC, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pb_boot_loss loss = pb_boot_loss(&editor, cases[i].before, cases[i].after);

		cr_expect_str_eq(loss.words, cases[i].lost, "%s: %s", cases[i].after, loss.words);
		cr_expect_eq(loss.cancelled, cases[i].cancelled, "%s", cases[i].after);
	}
}

Test(boot_edit, systemd_boot_is_believed_over_grubs_leftover_files)
{
	tree_put(DEFAULTS, "");
	tree_put_loader_variable("LoaderInfo", "systemd-boot 255");
	tree_put_loader_variable("LoaderEntrySelected", "linux.conf");
	tree_put("/efi/loader/entries/linux.conf", "linux /vmlinuz\noptions ro");
	apply("/efi/loader/entries/linux.conf", " ");
	expect_lines("/efi/loader/entries/linux.conf", "ro " PARAMETER);

	tree_put("/etc/kernel/cmdline", "rw");
	apply("/etc/kernel/cmdline", " ");
	expect_lines("/etc/kernel/cmdline", "rw " PARAMETER);
	assert_contains(edit.commands[0], "kernel-install add");
}

Test(boot_edit, a_loader_is_unknown_without_files_or_with_those_of_two)
{
	make_edit(PARAMETER, "");
	cr_assert_null(edit.loader);

	tree_put("/boot/extlinux/extlinux.conf", "label a\nappend ro");
	apply("/boot/extlinux/extlinux.conf", " ");
	expect_lines("/boot/extlinux/extlinux.conf", "ro " PARAMETER);

	tree_put(DEFAULTS, "");
	make_edit(PARAMETER, "");
	cr_assert_null(edit.loader);
}
