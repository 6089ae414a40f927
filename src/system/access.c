/* SPDX-License-Identifier: MIT */
#include "system/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static bool may_have_acl(int handle)
{
	return getxattr(PB_FD_PATH(handle), "system.posix_acl_access", NULL, 0) >= 0 ||
	       (errno != ENODATA && errno != EOPNOTSUPP);
}

/* Whether @user may search the directory, or read the file, that @handle refers to. */
static bool is_allowed(int handle, uid_t user, gid_t group)
{
	struct stat file;
	mode_t others;

	if (fstat(handle, &file) || S_ISLNK(file.st_mode))
		return false;
	if (file.st_uid == user)
		return true; /* the owner could change the mode */

	/* The user may be in the file's group unbeknown to us, so its bit must always be set. */
	others = S_ISDIR(file.st_mode) ? S_IXOTH : S_IROTH;
	if (!(file.st_mode & others << 3) || may_have_acl(handle))
		return false;
	return file.st_mode & others || file.st_gid == group || pb_user_in_group(user, file.st_gid);
}

int pb_find_readable(const char *path, uid_t user, gid_t group)
{
	char copy[PATH_MAX], *rest = NULL;
	const char *part = "/";
	int handle = AT_FDCWD;

	snprintf(copy, sizeof(copy), "%s", path);
	for (char *first = copy; part; part = strtok_r(first, "/", &rest), first = NULL) {
		int next = PB_CLOFORK(openat(handle, part, O_PATH | O_NOFOLLOW | O_CLOEXEC));
		int error = errno;

		if (handle >= 0)
			pb_close(handle);
		handle = next;
		errno = error;
		if (handle < 0)
			return pb_fail(-errno, "cannot open %s: %m", path);
		if (!is_allowed(handle, user, group)) {
			pb_close(handle);
			return pb_fail(-EPERM, "user %s has no permission to read %s",
				       PB_USER(user), path);
		}
	}
	return handle;
}
