/* SPDX-License-Identifier: MIT */
#include "base/base.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>

#define USER_ENTRY_SIZE 4096
#define GROUP_ENTRY_SIZE MIB /* it lists every member */
#define GROUPS_MAX 1024

/* An id of all ones means "leave it unchanged" to the kernel. */
static bool parse_id(const char *text, unsigned int *id)
{
	unsigned long long number = strtoull(text, NULL, 10);

	*id = (unsigned int)number;
	return *text && !text[strspn(text, "0123456789")] && number < UINT32_MAX;
}

int pb_parse_group(gid_t *group, const char *text)
{
	struct group entry, *found = NULL;
	char *storage;

	if (parse_id(text, group))
		return 0;
	storage = malloc(GROUP_ENTRY_SIZE);
	if (!storage)
		return pb_fail(-ENOMEM, "out of memory to look up group \"%s\"", text);
	getgrnam_r(text, &entry, storage, GROUP_ENTRY_SIZE, &found);
	free(storage);
	if (!found)
		return pb_fail(-EINVAL,
			       "there is no group \"%s\"; create it with groupadd, or give its id",
			       text);
	*group = entry.gr_gid;
	return 0;
}

static int parse_user(uid_t *user, const char *text)
{
	struct passwd entry, *found = NULL;
	char storage[USER_ENTRY_SIZE];

	if (parse_id(text, user))
		return 0;
	getpwnam_r(text, &entry, storage, sizeof(storage), &found);
	if (!found)
		return pb_fail(-ENOENT,
			       "there is no user \"%s\"; write USER/NAME with a user's name or id",
			       text);
	*user = entry.pw_uid;
	return 0;
}

int pb_parse_owned_name(uid_t *owner, const char **name, const char *text)
{
	const char *slash = text ? strchr(text, '/') : NULL;
	char user[PB_NAME_MAX + 1];

	*owner = geteuid();
	*name = text;
	if (!slash || slash == text || *text == '.' || slash - text > PB_NAME_MAX)
		return pb_check_name(text);
	*name = slash + 1;
	snprintf(user, sizeof(user), "%.*s", (int)(slash - text), text);
	return pb_check_name(*name) ?: parse_user(owner, user);
}

bool pb_user_in_group(uid_t user, gid_t group)
{
	struct passwd entry, *found = NULL;
	char storage[USER_ENTRY_SIZE];
	gid_t groups[GROUPS_MAX];
	int count = GROUPS_MAX;

	getpwuid_r(user, &entry, storage, sizeof(storage), &found);
	if (!found || getgrouplist(entry.pw_name, entry.pw_gid, groups, &count) < 0)
		return false;
	while (count--)
		if (groups[count] == group)
			return true;
	return false;
}

static struct pb_id_text id_text(const char *name, unsigned int id)
{
	struct pb_id_text result;

	if (name && strlen(name) <= PB_NAME_MAX)
		snprintf(result.text, sizeof(result.text), "%s", name);
	else
		snprintf(result.text, sizeof(result.text), "%u", id);
	return result;
}

struct pb_id_text pb_user_name(uid_t user)
{
	struct passwd entry, *found = NULL;
	char storage[USER_ENTRY_SIZE];
	int saved = errno;

	getpwuid_r(user, &entry, storage, sizeof(storage), &found);
	errno = saved;
	return id_text(found ? entry.pw_name : NULL, user);
}

struct pb_id_text pb_group_name(gid_t group)
{
	struct group entry, *found = NULL;
	char storage[USER_ENTRY_SIZE];
	int saved = errno;

	getgrgid_r(group, &entry, storage, sizeof(storage), &found);
	errno = saved;
	return id_text(found ? entry.gr_name : NULL, group);
}
