/* SPDX-License-Identifier: MIT */
/* Why /dev/mem would not open. The errno is the same for several causes with different cures. */
#include <string.h>

#include "base/error.h"
#include "source/reserved/devmem.h"
#include "system/privilege.h"
#include "system/read.h"

#define INSTEAD "huge: and dax: memory work without it"

bool pb_devmem_is_built(const char *root)
{
	/* The other devices of major 1 show that sysfs is there to be asked. */
	return pb_exists(root, "/sys/dev/char/1:1") || !pb_exists(root, "/sys/dev/char/1:3");
}

static int no_device(const char *root, const char *path)
{
	if (!pb_devmem_is_built(root))
		return pb_fail(-ENODEV, "this kernel has no /dev/mem, as it was built without "
					"CONFIG_DEVMEM; " INSTEAD);
	return pb_fail(-ENODEV,
		       "the device node %s is missing; make it with \"mknod -m 600 %s c 1 1\", or "
		       "give the container --device /dev/mem",
		       path, path);
}

int pb_devmem_refused(const char *root, const char *path, int error)
{
	enum pb_answer lockdown;

	if (error == -ENOENT || error == -ENXIO)
		return no_device(root, path);
	if (error != -EPERM && error != -EACCES)
		return pb_fail(error, "cannot open %s: %s", path, strerrordesc_np(-error));

	lockdown = pb_locked_down(root);
	if (lockdown == PB_YES)
		return pb_fail(-EPERM,
			       "kernel lockdown forbids %s, and neither root nor iomem=relaxed "
			       "changes that; " INSTEAD ", or else turn Secure Boot off and boot "
			       "without lockdown=",
			       path);
	if (pb_capable(root, CAP_SYS_RAWIO) == PB_NO)
		return pb_fail(-EPERM,
			       "opening %s needs CAP_SYS_RAWIO, which this process lacks; run as "
			       "root, or grant CAP_SYS_RAWIO, CAP_SYS_ADMIN and access to the file",
			       path);
	if (error == -EACCES)
		return pb_fail(
			-EACCES,
			"the mode of %s, its mount or a security policy shuts this user out; "
			"run as root, or grant read and write access to it",
			path);
	if (lockdown == PB_NO)
		return pb_fail(-EPERM,
			       "a device cgroup or a security policy forbids %s; allow the device "
			       "c 1:1 in the container or the service",
			       path);
	return pb_fail(-EPERM,
		       "%s is forbidden even with CAP_SYS_RAWIO, by kernel lockdown (Secure Boot "
		       "turns it on; mount securityfs to see) or by a device cgroup; " INSTEAD,
		       path);
}
