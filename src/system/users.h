/* SPDX-License-Identifier: MIT */
/* Users and groups, from the system's databases. A number is an id, and needs no entry there. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/name.h"

/* pb_parse_group() - Look up a group's name or id. Returns -EINVAL if there is no such group. */
int pb_parse_group(gid_t *group, const char *text);

/*
 * pb_parse_owned_name() - Split "USER/NAME", or "NAME" for this user. *@name points into @text.
 *
 * Return: 0; -EINVAL for a malformed @text; -ENOENT if there is no such user.
 */
int pb_parse_owned_name(uid_t *owner, const char **name, const char *text);

/* pb_user_in_group() - Whether the databases make @user a member of @group. */
bool pb_user_in_group(uid_t user, gid_t group);

struct pb_id_text {
	char text[PB_NAME_MAX + 1];
};

struct pb_id_text pb_user_name(uid_t user);
struct pb_id_text pb_group_name(gid_t group);

/* For "%s", valid to the end of the statement: the name, or the id if it has none. */
#define PB_USER(user) (pb_user_name(user).text)
#define PB_GROUP(group) (pb_group_name(group).text)
