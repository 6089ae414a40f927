/* SPDX-License-Identifier: MIT */
/* Each reason why a process cannot use /dev/mem has its own message. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "common.h"

static void drop(unsigned int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	cr_assert_eq(syscall(SYS_capget, &header, sets), 0);
	sets[0].effective &= ~(1U << capability);
	cr_assert_eq(syscall(SYS_capset, &header, sets), 0);
}

static void mount_privately(const char *type, const char *path)
{
	cr_assert_eq(unshare(CLONE_NEWNS), 0);
	cr_assert_eq(mount(type, path, type, 0, NULL), 0);
}

Test(one, root_without_the_capability_is_told_which)
{
	drop(CAP_SYS_RAWIO);
	assert_fails(try_open(WHOLE), -EPERM, "needs CAP_SYS_RAWIO");
}

Test(one, an_ordinary_user_is_not_told_to_force)
{
	cr_assert_eq(setuid(65534), 0);
	assert_fails(try_open("reserved"), -EPERM, "run as root");
	cr_assert_null(strstr(physbuf_error(), "force"));
}

Test(one, a_hidden_iomem_needs_force_which_still_rejects_system_ram)
{
	drop(CAP_SYS_ADMIN);
	assert_fails(try_open("reserved"), -EPERM, "/proc/iomem hides");
	assert_contains(physbuf_error(), "CAP_SYS_ADMIN");
	exchange(must_open("reserved:64K,force"), BASE);
	assert_fails(try_open("reserved:4K@0x130000000,force"), -EBUSY, "System RAM");
}

Test(one, a_missing_device_node_is_named)
{
	mount_privately("tmpfs", "/dev");
	assert_fails(try_open(WHOLE), -ENODEV, "/dev/mem is missing");
	close(creat("/dev/mem", 0600));
	assert_fails(try_open(WHOLE), -ENODEV, "not the kernel's memory device");
}

Test(one, a_masked_firmware_map_needs_force)
{
	mount_privately("tmpfs", "/sys/firmware");
	assert_fails(try_open(WHOLE), -EPERM, "/sys/firmware/memmap");
	assert_ok(try_open(WHOLE ",force"));
	assert_fails(try_open("reserved:4K@0,force"), -EBUSY, "first megabyte");
}

Test(lockdown, is_named_with_or_without_securityfs)
{
	assert_fails(try_open("reserved"), -EPERM, "kernel lockdown forbids");
	mount_privately("securityfs", "/sys/kernel/security");
	assert_fails(try_open("file:/dev/mem,offset=0x120000000,size=4K"), -EPERM,
		     "neither root nor iomem=relaxed");
	assert_contains(physbuf_error(), "huge: and dax:");
}
