/* SPDX-License-Identifier: MIT */
/* Following a path on behalf of another user, without taking on that user's credentials. */
#pragma once

#include <sys/types.h>

/*
 * pb_find_readable() - Return an O_PATH descriptor of @path, if @user can open it for reading.
 *
 * The groups of @user are those in the group database, and none that a process has. The check is
 * conservative: it follows no symbolic link, grants nothing for a capability, and rejects an access
 * control list on what @user does not own. It never opens the file itself.
 *
 * Return: a descriptor; -EPERM if @user could not open the file; or why the caller cannot reach it.
 */
int pb_find_readable(const char *path, uid_t user);
