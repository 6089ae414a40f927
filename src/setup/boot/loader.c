/* SPDX-License-Identifier: MIT */
#include "setup/boot/boot.h"

#include <stdlib.h>
#include <string.h>

#include "system/system.h"

#define VENDOR "4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"

/* The file has four bytes of attributes, and then UTF-16. The values of interest are ASCII. */
const char *pb_loader_variable(struct pb_boot *boot, const char *name)
{
	size_t size, length = 0;
	const char *value;
	char *data;

	if (pb_read_file(&data, &size, boot->root, "/sys/firmware/efi/efivars/%s-" VENDOR, name))
		return "";
	for (size_t i = 4; i < size; i += 2)
		data[length++] = data[i];
	value = pb_boot_format(boot, "%.*s", (int)length, data);
	free(data);
	return value;
}

const char *pb_loader_extlinux_file(struct pb_boot *boot)
{
	static const char *const paths[] = { "/boot/extlinux/extlinux.conf", "/boot/extlinux.conf",
					     "/boot/syslinux/syslinux.cfg", NULL };

	return pb_boot_find(boot, paths);
}

static enum pb_loader detect_grub(const struct pb_boot *boot)
{
	char *text;
	bool bls;

	if (pb_read_file(&text, NULL, boot->root, "/etc/default/grub"))
		return PB_LOADER_UNKNOWN;
	bls = pb_matches(text, "^[ \t]*(export )?GRUB_ENABLE_BLSCFG=[\"']?true", 0);
	free(text);
	return bls ? PB_LOADER_GRUB_BLS : PB_LOADER_GRUB;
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
