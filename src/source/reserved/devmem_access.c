/* SPDX-License-Identifier: MIT */
/* Why /dev/mem cannot be opened. One errno covers several causes, which need different fixes. */
#include "source/reserved/reserved.h"

#define INSTEAD "huge: and dax: memory work without it"

bool pb_devmem_is_built(const char *root)
{
	/* The entry for /dev/null (1:3) shows whether sysfs is mounted at all. */
	return pb_exists(root, "/sys/dev/char/1:1") || !pb_exists(root, "/sys/dev/char/1:3");
}

static struct pb_devmem_diagnosis diagnosis(int error, const char *cause, const char *remedy)
{
	return (struct pb_devmem_diagnosis){ error, cause, remedy };
}

struct pb_devmem_diagnosis pb_devmem_diagnose(const char *root, int error)
{
	bool missing = error == -ENOENT || error == -ENXIO;
	enum pb_answer lockdown;

	if (missing && !pb_devmem_is_built(root))
		return diagnosis(-ENODEV, "this kernel was built without CONFIG_DEVMEM", INSTEAD);
	if (missing)
		return diagnosis(-ENODEV, "the device node /dev/mem is missing",
				 "create it with \"mknod -m 600 /dev/mem c 1 1\", or start the "
				 "container with --device /dev/mem");
	if (error != -EPERM && error != -EACCES)
		return diagnosis(error, strerror(-error), INSTEAD);

	lockdown = pb_locked_down(root);
	if (lockdown == PB_YES)
		return diagnosis(-EPERM,
				 "kernel lockdown forbids access, and neither root nor "
				 "iomem=relaxed changes that",
				 INSTEAD
				 ", or else turn Secure Boot off and boot without lockdown=");
	if (pb_capable(root, CAP_SYS_RAWIO) == PB_NO)
		return diagnosis(-EPERM, "access needs CAP_SYS_RAWIO, which this process lacks",
				 "run as root, or grant CAP_SYS_RAWIO, CAP_SYS_ADMIN and access to "
				 "the file");
	if (error == -EACCES)
		return diagnosis(
			-EACCES,
			"the mode of the file, its mount or a security policy denies access",
			"run as root, or grant this user read and write access to it");
	if (lockdown == PB_NO)
		return diagnosis(-EPERM, "a device cgroup or a security policy forbids access",
				 "allow the device c 1:1 in the container or the service");
	return diagnosis(-EPERM,
			 "a device cgroup or kernel lockdown, which Secure Boot turns on, forbids "
			 "access even with CAP_SYS_RAWIO",
			 "mount securityfs to see which it is; " INSTEAD);
}

int pb_devmem_open_error(const char *root, const char *path, int error)
{
	struct pb_devmem_diagnosis why = pb_devmem_diagnose(root, error);

	return pb_fail(why.error, "cannot open %s: %s; %s", path, why.cause, why.remedy);
}
