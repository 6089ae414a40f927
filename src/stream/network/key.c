/* SPDX-License-Identifier: MIT */
/* The key's file: one line of 64 hexadecimal digits, which only its owner can read. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "stream/network/transport.h"

#define DIGITS (2 * PB_KEY_SIZE)
#define SPACE " \t\r\n"

static int find_path(struct pb_strbuf *path, const char *given)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	if (given)
		pb_strbuf_addf(path, "%s", given);
	else if (config && *config == '/')
		pb_strbuf_addf(path, "%s/physbuf/key", config);
	else if (home && *home)
		pb_strbuf_addf(path, "%s/.config/physbuf/key", home);
	else
		return pb_fail(-ENOENT,
			       "neither XDG_CONFIG_HOME nor HOME is set, so the key has no "
			       "default place; give --key FILE");
	return pb_strbuf_check(path);
}

/* A failure shows when the file is made. */
static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

static bool write_new_key(int fd)
{
	uint8_t key[PB_KEY_SIZE];
	char text[DIGITS + 1];

	if (getrandom(key, sizeof(key), 0) != sizeof(key))
		return false;
	for (size_t i = 0; i < sizeof(key); i++)
		snprintf(text + 2 * i, 3, "%02x", key[i]);
	text[DIGITS] = '\n';
	errno = ENOSPC;
	return write(fd, text, sizeof(text)) == sizeof(text) && !fsync(fd);
}

/* Of two senders that start at once, one makes the key, and neither sees half of it. */
static int create(const char *path, const struct pb_net_options *options)
{
	char temporary[PATH_MAX + 8];
	int fd, ret = 0;

	snprintf(temporary, sizeof(temporary), "%.*s.XXXXXX", PATH_MAX, path);
	if (!options->key)
		make_parents(temporary);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd >= 0 && write_new_key(fd) && !link(temporary, path))
		options->warn(
			"created the key %s; copy it to each receiving machine, with its mode "
			"of 0600, as scp -p does",
			path);
	else if (errno != EEXIST)
		ret = pb_fail(-errno, "cannot create the key %s: %m; give --key another path",
			      path);
	if (fd >= 0) {
		unlink(temporary);
		close(fd);
	}
	return ret;
}

static int check_mode(int fd, const char *path)
{
	struct pb_strbuf word = { 0 };
	struct stat status;

	if (fstat(fd, &status))
		return pb_fail(-errno, "cannot examine the key %s: %m", path);
	if (S_ISDIR(status.st_mode))
		return pb_fail(-EISDIR, "%s is a directory; give --key the key's file", path);
	if (!(status.st_mode & 077))
		return 0;
	pb_strbuf_add_shell(&word, path);
	pb_set_message(
		"other users have access to the key %s, whose mode is %04o; run: chmod 600 %s",
		path, (unsigned int)status.st_mode & 0777, pb_strbuf_string(&word));
	pb_strbuf_free(&word);
	return -EPERM;
}

static int read_key(uint8_t key[PB_KEY_SIZE], int fd, const char *path)
{
	char text[4 * DIGITS] = "";
	ssize_t size = read(fd, text, sizeof(text) - 1);
	const char *digits = text + pb_bom_size(text);

	if (size < 0)
		return pb_fail(-errno, "cannot read the key %s: %m", path);
	digits += strspn(digits, SPACE);
	if (strspn(digits, "0123456789abcdefABCDEF") != DIGITS ||
	    digits + DIGITS + strspn(digits + DIGITS, SPACE) != text + size)
		return pb_fail(
			-EINVAL,
			"%s is not a key, which is one line of %d hexadecimal digits in ASCII; "
			"copy the file that physbuf send created",
			path, DIGITS);
	for (size_t i = 0; i < PB_KEY_SIZE; i++)
		key[i] = (uint8_t)(pb_digit(digits[2 * i]) << 4 | pb_digit(digits[2 * i + 1]));
	return 0;
}

static int load(uint8_t key[PB_KEY_SIZE], const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), ret;

	if (fd < 0)
		return pb_fail(-errno,
			       "cannot open the key %s: %m; copy the sending machine's key there, "
			       "or name a copy with --key",
			       path);
	ret = check_mode(fd, path) ?: read_key(key, fd, path);
	close(fd);
	return ret;
}

int pb_key_load(uint8_t key[PB_KEY_SIZE], const struct pb_net_options *options, bool may_create)
{
	struct pb_strbuf path = { 0 };
	int ret = find_path(&path, options->key);

	if (!ret && may_create && access(pb_strbuf_string(&path), F_OK))
		ret = create(pb_strbuf_string(&path), options);
	ret = ret ?: load(key, pb_strbuf_string(&path));
	pb_strbuf_free(&path);
	return ret;
}
