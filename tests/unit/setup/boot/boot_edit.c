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

/* Append the edit's text after @separator, in a file that must be @name. */
static void apply(const char *name, const char *separator)
{
	FILE *file;

	assert_ok(pb_boot_edit(&editor, PARAMETER, &edit));
	cr_assert_str_eq(edit.file + strlen(tree), name);
	assert_contains(edit.commands[0], edit.file);
	file = fopen(edit.file, "ae");
	cr_assert_not_null(file);
	fprintf(file, "%s%s\n", separator, edit.text);
	cr_assert_eq(fclose(file), 0);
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
	assert_ok(pb_boot_edit(&editor, PARAMETER, &edit));
	assert_contains(edit.note, "would run \"eval x\"");
}

Test(boot_edit, grub_with_bls_entries_gets_no_dollar)
{
	tree_put(DEFAULTS, "GRUB_ENABLE_BLSCFG=true\n");
	assert_ok(pb_boot_edit(&editor, PARAMETER, &edit));
	cr_assert_str_eq(edit.commands[0],
			 "sudo grubby --update-kernel=ALL --args=memmap=1G%0x1c0000000-1+2");
	expect_lines("options memmap=1G%0x1c0000000-1+2", "memmap=1G%0x1c0000000-1+2");

	assert_ok(pb_boot_edit(&editor, "memmap=8G$4G", &edit));
	assert_contains(edit.commands[0], "--args='memmap=8G%4G-1+2 nokaslr'");
	assert_ok(pb_boot_edit(&editor, "memmap=8G!4G", &edit));
	assert_contains(edit.commands[0], "--args='memmap=8G!4G'");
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
	assert_ok(pb_boot_edit(&editor, PARAMETER, &edit));
	cr_assert_null(edit.loader);

	tree_put("/boot/extlinux/extlinux.conf", "label a\nappend ro");
	apply("/boot/extlinux/extlinux.conf", " ");
	expect_lines("/boot/extlinux/extlinux.conf", "ro " PARAMETER);

	tree_put(DEFAULTS, "");
	assert_ok(pb_boot_edit(&editor, PARAMETER, &edit));
	cr_assert_null(edit.loader);
}
