/* SPDX-License-Identifier: MIT */
/*
 * The set-up script. It installs a second script, and a systemd unit that runs that one at each
 * boot, because neither a DAX device in plain RAM nor a hugetlbfs file survives a power-off.
 */
#include <libgen.h>

#include "setup/setup.h"

#define GROUP_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.-" PB_DIGITS
#define GROUP_MAX 32
#define DAX_RULES "/etc/udev/rules.d/90-physbuf-dax.rules"

#define PROLOGUE                       \
	"set -eu\n"                    \
	"PATH=$PATH:/usr/sbin:/sbin\n" \
	"fail() {\n"                   \
	"	echo \"physbuf: $*\" >&2\n"  \
	"	exit 1\n"                    \
	"}\n"

int pb_deploy_check_group(const char *group)
{
	size_t length = strspn(group, GROUP_CHARACTERS);

	if (length && length <= GROUP_MAX && !group[length] && *group != '-')
		return 0;
	return pb_fail(
		-EINVAL,
		"\"%.64s\" is not a group name of up to %d letters, digits, dots, underscores "
		"and hyphens; for any other name, give the group's number",
		group, GROUP_MAX);
}

/* ndctl erases whatever the namespace holds, so its disk must be there, and show no signature. */
static void add_dax_boot_script(struct pb_strbuf *out, const struct pb_deployment *plan)
{
	pb_strbuf_addf(
		out,
		"modprobe -a " PB_DAX_MODULES "\n"
		"cd /sys/bus/nd/devices\n"
		"cat ndbus*/wait_probe >/dev/null 2>&1 || true\n"
		"number=\n"
		"for region in region*; do\n"
		"	[ \"$(cat \"$region/resource\" 2>/dev/null)\" != %#" PRIx64 " ] ||\n"
		"		number=${region#region}\n"
		"done\n"
		"[ \"$number\" ] && [ \"$(cat \"region$number/size\")\" -ge %" PRIu64 " ] ||\n"
		"	fail 'the persistent memory is missing; boot with %s'\n"
		"if [ \"$(cat \"namespace$number.0/mode\")\" != dax ]; then\n"
		"	disk=/dev/pmem$number\n"
		"	[ \"$(cat \"namespace$number.0/mode\")\" != safe ] || disk=${disk}s\n"
		"	found=$(wipefs \"$disk\") ||\n"
		"		fail \"$disk may hold data; run ndctl enable-namespace namespace$number.0\"\n"
		"	[ -z \"$found\" ] || fail \"$disk holds data; to erase it, run wipefs -a on it\"\n"
		"	" PB_NDCTL_DEVDAX " >/dev/null\n"
		"fi\n"
		"udevadm trigger --settle --action=change --subsystem-match=dax\n"
		"[ -c /dev/" PB_DEPLOY_DAX_LINK " ] ||\n"
		"	fail 'udev has not made /dev/" PB_DEPLOY_DAX_LINK "; see physbuf doctor'\n",
		plan->address, plan->size, plan->parameter, "\"namespace$number.0\"");
}

/*
 * The rule matches the region by its address, because the numbers of DAX devices can change. It
 * has no GROUP=, for which udev 258 drops the whole rule unless that is a system group.
 */
static void add_udev_rule(struct pb_strbuf *out, const struct pb_deployment *plan,
			  const char *group)
{
	const char *files = "resource mapping*/start mapping*/end mapping*/page_offset";

	pb_strbuf_addf(out,
		       "cat >" DAX_RULES " <<'END'\n"
		       "ACTION!=\"remove\", SUBSYSTEM==\"dax\", ATTRS{resource}==\"%#" PRIx64
		       "\", \\\n"
		       "	SYMLINK+=\"" PB_DEPLOY_DAX_LINK "\"",
		       plan->address);
	if (group)
		pb_strbuf_addf(out,
			       ", MODE=\"0660\", \\\n"
			       "	RUN+=\"/bin/sh -c 'cd /sys%%p && chgrp %s %%N %s'\", \\\n"
			       "	RUN+=\"/bin/sh -c 'cd /sys%%p && chmod g+r %s'\"",
			       group, files, files);
	pb_strbuf_addf(out, "\nEND\n");
	pb_strbuf_addf(out, "udevadm control --reload || fail 'udev is not running; start it'\n\n");
}

/* systemd's PATH lacks this command if it is installed under a prefix such as /opt. */
static void add_own_directory(struct pb_strbuf *out)
{
	char path[PATH_MAX] = "";

	if (readlink("/proc/self/exe", path, sizeof(path) - 1) < 0 || strchr(path, '\n'))
		return;
	pb_strbuf_addf(out, "PATH=$PATH:");
	pb_strbuf_add_shell(out, dirname(path));
	pb_strbuf_addf(out, "\n");
}

/* Only root can sort pages by address, so it makes the file that the others then open. */
static void add_huge_boot_script(struct pb_strbuf *out, const struct pb_deployment *plan,
				 const char *group)
{
	add_own_directory(out);
	if (plan->pool_pages)
		pb_strbuf_addf(
			out,
			"# vm.nr_hugepages may have shrunk the pool since the kernel filled it.\n"
			"pool=/sys/kernel/mm/hugepages/hugepages-%" PRIu64 "kB/nr_hugepages\n"
			"pages=%" PRIu64 "\n"
			"! grep -qw hugepages=$pages /proc/cmdline ||\n"
			"	[ \"$(cat $pool)\" -ge $pages ] || echo $pages >$pool\n",
			plan->page / KIB, plan->pool_pages);
	pb_strbuf_addf(
		out,
		"directory=" PB_DEPLOY_HUGE_MOUNT "\n"
		"file=" PB_DEPLOY_HUGE_FILE "\n"
		"mkdir -p $directory\n"
		"mountpoint -q $directory ||\n"
		"	mount -t hugetlbfs -o pagesize=%s,mode=0755,nosuid,nodev physbuf $directory\n"
		"if [ ! -e $file ]; then\n"
		"	HUGETLB_PATH=$directory physbuf info huge:%s,page=%s%s,name=physbuf-huge >/dev/null ||\n"
		"		fail 'boot with %s, or if that is done, try physbuf reserve --dax'\n"
		"	mv $directory/*.physbuf-huge $file\n"
		"fi\n"
		"[ \"$(stat -c %%s $file)\" = %" PRIu64 " ] ||\n"
		"	fail \"$file has another size, and a card may be using it; reboot\"\n"
		"chgrp %s $file\n"
		"chmod %s $file\n",
		PB_SIZE_SPEC(plan->page), PB_SIZE_SPEC(plan->usable), PB_SIZE_SPEC(plan->page),
		plan->usable > plan->page ? ",contiguous" : "", plan->parameter, plan->usable,
		group ?: "0", group ? "660" : "600");
}

static void add_unit(struct pb_strbuf *out, const char *kind, const char *description)
{
	pb_strbuf_addf(out,
		       "cat >/etc/systemd/system/physbuf-%s.service <<'END'\n"
		       "# See physbuf-deploy(7).\n"
		       "[Unit]\n"
		       "Description=%s for libphysbuf\n"
		       "After=systemd-udevd.service\n\n"
		       "[Service]\n"
		       "Type=oneshot\n"
		       "RemainAfterExit=yes\n"
		       "ExecStart=/bin/sh /etc/physbuf/%s.sh\n\n"
		       "[Install]\n"
		       "WantedBy=multi-user.target\n"
		       "END\n\n",
		       kind, description, kind);
}

static void add_requirements(struct pb_strbuf *out, const struct pb_deployment *plan,
			     const char *group)
{
	bool dax = !plan->page;

	pb_strbuf_addf(out,
		       "[ \"$(id -u)\" = 0 ] || fail 'run the set-up as root'\n"
		       "for tool in systemctl%s; do\n"
		       "	command -v \"$tool\" >/dev/null || fail \"install $tool first\"\n"
		       "done\n",
		       dax ? " udevadm ndctl wipefs" : " mountpoint");
	if (dax)
		pb_strbuf_addf(out,
			       "rules=" DAX_RULES "\n"
			       "[ ! -c /dev/" PB_DEPLOY_DAX_LINK " ] || [ ! -e $rules ] ||\n"
			       "	grep -q '\"%#" PRIx64 "\"' $rules ||\n"
			       "	fail \"/dev/" PB_DEPLOY_DAX_LINK " is another range; "
			       "if nothing needs that one, remove $rules\"\n",
			       plan->address);
	if (group && group[strspn(group, PB_DIGITS)])
		pb_strbuf_addf(out, "getent group %s >/dev/null || groupadd --system %s\n", group,
			       group);
	pb_strbuf_addf(out, "umask 022\nmkdir -p /etc/physbuf /etc/systemd/system%s\n\n",
		       dax ? " /etc/udev/rules.d" : "");
}

void pb_deploy_script(struct pb_strbuf *out, const struct pb_deployment *plan, const char *group)
{
	bool dax = !plan->page;
	const char *kind = dax ? "dax" : "huge";

	pb_strbuf_addf(out, "#!/bin/sh\n# Run this once, as root, after booting with %s\n" PROLOGUE,
		       plan->parameter);
	add_requirements(out, plan, group);

	pb_strbuf_addf(
		out, "cat >/etc/physbuf/%s.sh <<'END'\n# physbuf-%s.service runs this.\n" PROLOGUE,
		kind, kind);
	if (dax)
		add_dax_boot_script(out, plan);
	else
		add_huge_boot_script(out, plan, group);
	pb_strbuf_addf(out, "END\n\n");

	add_unit(out, kind, dax ? "Device DAX" : "Contiguous huge pages");
	if (dax)
		add_udev_rule(out, plan, group);

	/* Run directly, the script's errors reach the terminal, and keep the unit disabled. */
	pb_strbuf_addf(out,
		       "sh /etc/physbuf/%s.sh\n"
		       "systemctl --quiet enable physbuf-%s.service\n"
		       "[ ! -d /run/systemd/system ] || systemctl restart physbuf-%s.service\n"
		       "echo 'The spec %s now opens the memory.'\n",
		       kind, kind, kind, plan->spec);
}
