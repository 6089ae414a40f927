/* SPDX-License-Identifier: MIT */
/* What each boot loader's files give the kernel. cli/real_parsers.c compares with the real ones. */
#include "support/boot.h"

TestSuite(bootloader, .init = tree_create, .fini = boot_end);

#define DEFAULTS "/etc/default/grub"
#define CLOUD "/etc/default/grub.d/50-cloudimg-settings.cfg"
#define ENTRY "/boot/loader/entries/linux.conf"

#define EACH(expect, ...)                                              \
	do {                                                           \
		static const char *const cases[][2] = { __VA_ARGS__ }; \
                                                                       \
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++)         \
			expect(cases[i][0], cases[i][1]);              \
	} while (0)

/* clang-format off */

Test(bootloader, a_kernel_command_line_is_taken_as_it_is)
{
	EACH(expect_lines,
	     { " memmap=4G\\$16G\r\n", "memmap=4G\\$16G" },
	     { "\xef\xbb\xbfro memmap=1G$5G", "ro memmap=1G$5G" },
	     { "BOOT_IMAGE=/vmlinuz root=UUID=1 ip=a:b", "BOOT_IMAGE=/vmlinuz root=UUID=1 ip=a:b" },
	     { "[    0.0] Command line: mem=4G", "[    0.0] Command line: mem=4G" },
	     { "# linux /vmlinuz memmap=1G$5G", "" },
	     { "", "" });
	tree_put("/proc/cmdline", "ro memmap=1G$5G\n");
	expect_lines("/proc/cmdline", "ro memmap=1G$5G");
}

Test(bootloader, other_text_is_never_taken_for_a_kernel_command_line)
{
	static const char *const texts[] = {
		"kernel /vmlinuz memmap=1G$5G", "+\tlinux /vmlinuz memmap=1G$5G",
		"$ echo memmap=1G$5G", "setenv bootargs ro memmap=1G$5G", "extraargs=ro memmap=1G$5G",
		"linux\xc2\xa0/vmlinuz memmap=1G$5G",
		"ro\nmemmap=1G$5G", "12: ro memmap=1G$5G", "sudo grubby --args=a memmap=1G$5G",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		expect_rejected(texts[i], "neither one kernel command line");
}

Test(bootloader, the_defaults_go_through_the_shell_and_grub)
{
	EACH(expect_lines,
	     { "GRUB_CMDLINE_LINUX=\"memmap=4G$16G\"", "memmap=4G/usr/sbin/grub-probe6G" },
	     { "GRUB_CMDLINE_LINUX=\"memmap=4G\\$0x400000000\"", "memmap=4Gx400000000" },
	     { "GRUB_CMDLINE_LINUX=\"memmap=4G\\\\\\$16G\"", "memmap=4G$16G" },
	     { " export GRUB_CMDLINE_LINUX='memmap=4G\\$16G'\n", "memmap=4G$16G" },
	     { "#GRUB_CMDLINE_LINUX=\"mem=1G\"", "" },
	     { "GRUB_DISTRIBUTOR=`lsb_release -is`\nGRUB_CMDLINE_LINUX_DEFAULT=quiet # it's on\n"
	       "GRUB_CMDLINE_LINUX=ro\nGRUB_CMDLINE_LINUX=\"${GRUB_CMDLINE_LINUX} \\\nmem=4G\"\n",
	       "ro mem=4G quiet" },
	     { "RES=\"memmap=1G$5G\"\nGRUB_CMDLINE_LINUX=\"$RES\"", "memmap=1GG" },
	     { "RES='memmap=1G\\$5G'; GRUB_CMDLINE_LINUX=\"$RES\"", "memmap=1G$5G" },
	     { "A=\"$(sed 's,(x,,' \"/a)\")\"\nif [ \"$A\" ]; then echo a >&2; B=1; fi\n"
	       "GRUB_CMDLINE_LINUX=a; unset GRUB_CMDLINE_LINUX", "" });
}

Test(bootloader, shell_syntax_with_an_unknown_result_is_named)
{
	EACH(expect_rejected,
	     { "GRUB_CMDLINE_LINUX=\"a", "never closed" },
	     { "GRUB_CMDLINE_LINUX=a b", "at a space" },
	     { "GRUB_CMDLINE_LINUX =a", "the space" },
	     { "\nGRUB_CMDLINE_LINUX=\"$(id)\"", "line 2: the shell gives \"$(id)" },
	     { "A=`id`\nGRUB_CMDLINE_LINUX=$A", "line 1: the shell gives \"`id`" },
	     { "GRUB_CMDLINE_LINUX=$RES", "expands $RES" },
	     { "GRUB_CMDLINE_LINUX=${GRUB_CMDLINE_LINUX/a/b}", "${GRUB_CMDLINE_LINUX/a/b}" },
	     { "GRUB_CMDLINE_LINUX='memmap=1G\\$5G'\r\n", "CRLF" },
	     { "GRUB_CMDLINE_LINUX=a # b\r\n\r\n", "line 2: the shell takes the carriage return" },
	     { "\xef\xbb\xbfGRUB_CMDLINE_LINUX=a", "byte order mark" },
	     { "if true; then\nGRUB_CMDLINE_LINUX=a\nfi", "under \"if\"" },
	     { "[ -f /a ] && GRUB_CMDLINE_LINUX=a", "\"&&\"" },
	     { "GRUB_CMDLINE_LINUX=a\nif true; then", "no \"fi\"" },
	     { "GRUB_CMDLINE_LINUX=a\nreturn\n", "would run \"return\"" },
	     { "echo <<END\nGRUB_CMDLINE_LINUX=a\nEND", "<<END" },
	     { "GRUB_CMDLINE_LINUX=a\n. ./more", "absolute path" },
	     { "GRUB_CMDLINE_LINUX='ds=a;s=b memmap=1G\\$5G'", "the ';'" },
	     { "GRUB_CMDLINE_LINUX='a\nmemmap=1G\\$5G'", "line break" },
	     { "GRUB_CMDLINE_LINUX='a\\'", "joins the next line" },
	     { "GRUB_TIMEOUT=1\rGRUB_CMDLINE_LINUX=a", "lone carriage return" },
	     { "A=a\nexport A=b GRUB_CMDLINE_LINUX=$A", "one on each line" },
	     { "GRUB_CMDLINE_LINUX='a&b'", "GRUB gives \"&b\"" },
	     { "GRUB_CMDLINE_LINUX='$more'", "GRUB expands $more" },
	     { "GRUB_ENABLE_BLSCFG=true\nGRUB_CMDLINE_LINUX='memmap=1G\\$5G'", "releases of GRUB" });
}

Test(bootloader, plus_equals_depends_on_the_machines_shell)
{
	const char *text = "GRUB_CMDLINE_LINUX=ro\nGRUB_CMDLINE_LINUX+=' memmap=1G\\$5G'";

	tree_link("/bin/sh", "/bin/dash");
	expect_rejected(text, "write GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX ...\"");
	tree_link("/bin/sh", "/bin/bash");
	expect_lines(text, "ro memmap=1G$5G");
}

static void expect_overridden(const char *input)
{
	expect_lines(input, "console=ttyS0");
	cr_assert_str_eq(boot.override.parameter ?: "", "memmap=1G\\$5G", "%s", input);
	assert_contains(boot.override.winner, CLOUD ", line 2");
}

Test(bootloader, a_drop_in_that_wins_is_named)
{
	const char *defaults = "GRUB_CMDLINE_LINUX_DEFAULT='quiet memmap=1G\\$5G'";
	const char *cloud = "# For clouds\nGRUB_CMDLINE_LINUX_DEFAULT=\"console=ttyS0\"\n";

	tree_put(DEFAULTS, defaults);
	tree_put(CLOUD, cloud);
	tree_put(CLOUD ".old", "GRUB_CMDLINE_LINUX=old");
	expect_overridden(DEFAULTS);
	expect_overridden(defaults);
	expect_overridden(CLOUD);
	expect_overridden(cloud);
	expect_rejected(CLOUD ".old", "does not end in .cfg");

	tree_put(CLOUD, "GRUB_CMDLINE_LINUX_DEFAULT=\"$GRUB_CMDLINE_LINUX_DEFAULT console=ttyS0\"");
	expect_lines(DEFAULTS, "quiet memmap=1G$5G console=ttyS0");
	cr_expect_null(boot.override.parameter);

	tree_put("/usr/sbin/grub2-mkconfig", ". /etc/default/grub\n");
	expect_lines(DEFAULTS, "quiet memmap=1G$5G");
	expect_rejected(CLOUD, "no drop-ins");
}

Test(bootloader, the_defaults_follow_sourced_files_and_tuned)
{
	tree_put("/etc/tuned/bootcmdline", "TUNED_BOOT_CMDLINE=\"hugepages=8\"\n");
	tree_put("/etc/more", "MORE=mem=4G");
	expect_lines(". /etc/more\n[ -f /none ] && . /none\n"
		     "GRUB_CMDLINE_LINUX=\"${GRUB_CMDLINE_LINUX:+a }${MORE:-b} \\$tuned_params\"",
		     "mem=4G hugepages=8");
	tree_put("/etc/more", ". /etc/more");
	expect_rejected("GRUB_TIMEOUT=1\n. /etc/more", "at most 8");
}

#define MENUENTRY(parameter)                                                            \
	"menuentry 'Debian' --class os $menuentry_id_option 'simple' {\n\tload_video\n" \
	"\tif [ x$grub_platform = xxen ]; then insmod xzio; fi\n"                       \
	"\tsearch --fs-uuid --set=root 1234\n\tlinux\t($root)/vmlinuz " parameter       \
	" $vt_handoff\n\tinitrd /initrd.img\n}\n"

Test(bootloader, a_menuentry_and_greps_output_are_read_as_grub_reads_them)
{
	EACH(expect_lines,
	     { "\tlinux /vmlinuz memmap=128M$1G ro", "/vmlinuz memmap=128MG ro" },
	     { "linux /vmlinuz memmap=4G\\$16G a='b c' # old", "/vmlinuz memmap=4G$16G \"a=b c\"" },
	     { MENUENTRY("memmap=1G$5G"), "()/vmlinuz memmap=1GG" },
	     { MENUENTRY("memmap=1G\\$5G"), "()/vmlinuz memmap=1G$5G" },
	     { "menuentry a {\r\n linux /v memmap=1G\\$5G\r\n}\r\n", "/v memmap=1G$5G" },
	     { "120:\tlinux /v memmap=1G$5G\n140:\t\tlinux /w memmap=1G\\$5G\n",
	       "/v memmap=1GG|/w memmap=1G$5G" },
	     { "/boot/grub/grub.cfg:120:\tlinux /v memmap=1G\\$5G", "/v memmap=1G$5G" },
	     { "grub.cfg:\tlinux /v memmap=1G$5G", "/v memmap=1GG" },
	     { "9-\techo a\n10:\tlinux /v memmap=1G$5G\n--\n20:\tlinux /w", "/v memmap=1GG|/w" },
	     { "    12\tlinux /v memmap=1G$5G", "/v memmap=1GG" },
	     { "10:GRUB_CMDLINE_LINUX='memmap=1G\\$5G'", "memmap=1G$5G" },
	     { "3:options memmap=1G!5G", "memmap=1G!5G" });
}

Test(bootloader, grub_script_with_an_unknown_result_is_named)
{
	EACH(expect_rejected,
	     { "linux /vmlinuz a&b", "GRUB gives \"&b\"" },
	     { "linux /vmlinuz ${more}", "expands $more" },
	     { "menuentry a {\nlinux /v", "'{' is never closed" },
	     { "linux /v\n}", "GRUB gives \"}\"" },
	     { "menuentry a {\nif true; then\nlinux /v\n}", "add the \"fi\"" },
	     { "if true; then set a=b; fi\nlinux /v $a", "under \"if\"" },
	     { "function f { set a=b; }\nset a=c\nf\nlinux /v $a", "in a function" },
	     { "set a=b\nprobe --set=a -u c\nlinux /v $a", "by a command" },
	     { "set a=b\nsubmenu s { menuentry m { linux /v $a; } }", "export a" },
	     { "function f {\nlinux /v\n}", "depends on the caller" },
	     { "linux /v\n\tmemmap=1G\\$5G quiet", "move the parameter" },
	     { "menuentry xen {\nmodule /v memmap=1G\\$5G\n}", "\"module /v" },
	     { "source (hd0)/a.cfg\nlinux /v", "cannot be found from here" },
	     { "menuentry a {\nchainloader +1\n}", "no line that boots Linux" },
	     { "a.conf:options mem=4G\nb.conf:options ro", "several files" });
}

Test(bootloader, a_whole_grub_cfg_gives_every_entry)
{
	tree_put("/boot/grub/grubenv", "# GRUB Environment Block\nsaved=c\n######");
	tree_put("/boot/grub/custom.cfg", "menuentry own { linux /own $late; }\n");
	tree_put("/boot/grub/grub.cfg",
		 "set saved=a\nif [ -s $prefix/grubenv ]; then load_env; fi\n"
		 "function gfxmode {\n set vt_handoff=vt.handoff=7\n}\n"
		 "menuentry first { set own=b; linux /1 $own $saved $late $vt_handoff; }\n"
		 "submenu $\"more\" {\n menuentry second {\n  linux /2 $late\n }\n}\n"
		 "set late='d e'\nexport late\n"
		 "if [ -f ${config_directory}/custom.cfg ]; then\n"
		 " source ${config_directory}/custom.cfg\nelse source $prefix/custom.cfg; fi\n");
	expect_lines("/boot/grub/grub.cfg", "/1 b c d e|/2 d e|/own d e");
	cr_assert_str_eq(boot.entries->next->title, "second");
}

Test(bootloader, a_bls_entry_depends_on_its_loader)
{
	tree_put(ENTRY, "title Linux\r\nlinux /vmlinuz\n# options mem=1G\noptions ro memmap=1G$5G quiet\n");
	expect_rejected(ENTRY, "GRUB and systemd-boot read \"$5G quiet\" differently");
	expect_lines("options ro\noptions \"memmap=1G%5G-1+2\"", "ro memmap=1G%5G-1+2");
	expect_rejected("options ro\noption mem=4G", "move the parameter");

	tree_put(DEFAULTS, "GRUB_ENABLE_BLSCFG=true\n");
	tree_put("/boot/grub2/grub.cfg", "insmod blscfg\nblscfg\n");
	tree_put("/etc/kernel/cmdline", "memmap=1G$5G\n");
	expect_lines(ENTRY, "ro memmap=1Gquiet");
	expect_lines("/boot/grub2/grub.cfg", "ro memmap=1Gquiet");
	expect_lines("/etc/kernel/cmdline", "memmap=1G");
	expect_rejected("options memmap=1G\\$5G", "releases of GRUB differ");
	expect_rejected("options ro\noptions mem=4G", "only the first");
	expect_rejected("options $kernelopts", "$kernelopts");
	tree_put("/boot/grub2/grubenv", "kernelopts=ro memmap=1G\\\\$5G\n");
	expect_lines("options $kernelopts $tuned_params quiet", "ro memmap=1G$5G quiet");
	expect_lines("kernelopts=ro memmap=1G$5G", "ro memmap=1GG");

	tree_put_loader_variable("LoaderInfo", "systemd-boot 255");
	expect_lines(ENTRY, "ro memmap=1G$5G quiet");
	expect_lines("/etc/kernel/cmdline", "memmap=1G$5G");
	expect_lines("options memmap=1G\\$5G", "memmap=1G\\$5G");
}

Test(bootloader, extlinux_has_no_quoting)
{
	expect_lines("APPEND ro\nLABEL a\n  MENU LABEL mem=1G\n  LINUX /v\n  append old\n"
		     "  append memmap=1G$5G # c\r\nTEXT HELP\n append not\nENDTEXT\n"
		     "label b\nlabel c\n append -\n", "memmap=1G$5G # c|ro|");
	EACH(expect_rejected,
	     { "append ${bootargs} mem=4G", "U-Boot expands \"${bootargs}" },
	     { "label a\nMENU INCLUDE b.cfg", "is not followed" },
	     { "label a\nkernel /v memmap=1G$5G", "move the parameter" });
}

/* A profile gives two lines: as TuneD writes it, and as grub-mkconfig does later. */
Test(bootloader, a_tuned_profile_goes_through_grub_and_then_the_shell_too)
{
	EACH(expect_lines,
	     { "cmdline=isolcpus=1 memmap=1G$5G", "isolcpus=1 memmap=1GG|isolcpus=1 memmap=1GG" },
	     { "[bootloader]\ncmdline = memmap=1G\\$5G # old\r\n", "memmap=1G$5G|memmap=1GG" },
	     { "TUNED_BOOT_CMDLINE=\"memmap=1G\\\\\\$5G\"", "memmap=1G$5G" });
	EACH(expect_rejected,
	     { "[bootloader]\ncmdline=a=${f:exec:id}", "only TuneD knows the value of \"${f:exec" },
	     { "[main]\ninclude=none\n[bootloader]", "\"include=none\" cannot be followed" },
	     { "[sysctl]\ncmdline=mem=4G", "move the parameter" },
	     { "[bootloader]\ncmdline=a\n  memmap=1G%5G-1+2", "move the parameter" });

	tree_put(DEFAULTS, "GRUB_CMDLINE_LINUX='hugepages=8 $tuned_params'");
	tree_put("/usr/lib/tuned/base/tuned.conf", "[bootloader]\ncmdline_a=a b\ncmdline_c=old\n");
	tree_put("/etc/tuned/daq/tuned.conf", "[main]\ninclude=base\n[variables]\nsize=4G\n"
		 "[bootloader]\ncmdline_x=+mem=${size}\ncmdline_c=c\ncmdline_y=-a\n");
	expect_lines("/etc/tuned/daq/tuned.conf", "hugepages=8 b c mem=4G|hugepages=8 b c mem=4G");
}

/* clang-format on */

Test(bootloader, input_past_a_limit_is_rejected)
{
	struct pb_strbuf text = { 0 };

	pb_strbuf_addf(&text, "%0*d", PB_BOOT_LINE_MAX, 0);
	assert_fails(resolve(text.data), -E2BIG, "8191 bytes");
	pb_strbuf_free(&text);
	pb_strbuf_addf(&text, "GRUB_A=a\n");
	for (int i = 0; i < 64; i++)
		pb_strbuf_addf(&text, "GRUB_A=$GRUB_A$GRUB_A\n");
	assert_fails(resolve(text.data), -E2BIG, "line 14");
	pb_strbuf_free(&text);

	assert_fails(resolve("/etc/missing"), -ENOENT, "cannot open");
	tree_put_bytes(DEFAULTS, "\xff\xfeG\0", 4);
	assert_fails(resolve(DEFAULTS), -EINVAL, "UTF-16");
	tree_put("/empty", "");
	assert_fails(resolve("/empty"), -EINVAL, "is empty");
	assert_fails(resolve("/etc"), -EISDIR, "cannot read");
	pb_boot_free(&boot);
	assert_fails(pb_boot_resolve(&boot, "/dev/zero"), -EFBIG, "1 MiB");
}

Test(bootloader, a_command_that_continues_on_a_comment_line_is_rejected)
{
	expect_rejected("linux /vmlinuz memmap=1G\\\n#5G\nboot", "which GRUB skips");
	expect_rejected("linux /vmlinuz ro \\\n# quiet\nboot", "which GRUB skips");
}
