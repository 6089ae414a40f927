/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

#define VENDOR "4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"

/* The file has four bytes of attributes, and then UTF-16. The values of interest are ASCII. */
const char *pb_loader_variable(struct pb_boot *boot, const char *name)
{
	size_t size, length = 0;
	PB_AUTO_FREE char *data = NULL;

	if (pb_read_file(&data, &size, boot->root, "/sys/firmware/efi/efivars/%s-" VENDOR, name))
		return "";
	for (size_t i = 4; i < size; i += 2)
		data[length++] = data[i];
	return pb_boot_copy(boot, data, length);
}

const char *pb_loader_extlinux_file(struct pb_boot *boot)
{
	static const char *const paths[] = { "/boot/extlinux/extlinux.conf", "/boot/extlinux.conf",
					     "/boot/syslinux/syslinux.cfg", NULL };

	return pb_boot_find(boot, paths);
}

static enum pb_loader detect_grub(const struct pb_boot *boot)
{
	PB_AUTO_FREE char *text = NULL;

	if (pb_read_file(&text, NULL, boot->root, "/etc/default/grub"))
		return PB_LOADER_UNKNOWN;
	if (pb_matches(text, "^[ \t]*(export )?GRUB_ENABLE_BLSCFG=[\"']?true", 0))
		return PB_LOADER_GRUB_BLS;
	return PB_LOADER_GRUB;
}

/* A loader that names itself to EFI is believed. Otherwise, only one may have its files here. */
enum pb_loader pb_loader_detect(struct pb_boot *boot)
{
	const char *running = pb_loader_variable(boot, "LoaderInfo");
	enum pb_loader grub = detect_grub(boot);

	if (strstr(running, "systemd-boot"))
		return PB_LOADER_SYSTEMD_BOOT;
	if (*running)
		return strstr(running, "GRUB") ? grub : PB_LOADER_UNKNOWN;
	if (pb_loader_extlinux_file(boot))
		return grub ? PB_LOADER_UNKNOWN : PB_LOADER_EXTLINUX;
	return grub;
}
