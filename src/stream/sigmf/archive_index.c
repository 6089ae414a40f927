/* SPDX-License-Identifier: MIT */
/* A SigMF archive is an uncompressed tar file, so its members can be read in place. */
#include "stream/sigmf/sigmf.h"

#if PB_HAVE_ARCHIVE
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>

#include "base/dlopen_note.h"

#define UNPACK "; unpack it with tar, and name a " PB_META_SUFFIX " file"

#define LIBRARY "libarchive.so.13"
PB_DLOPEN_NOTE(LIBRARY, "archive", "suggested", "Replay of .sigmf archives");

#define FUNCTIONS(X)          \
	X(entry_filetype)     \
	X(entry_pathname)     \
	X(entry_size)         \
	X(entry_sparse_count) \
	X(error_string)       \
	X(filter_bytes)       \
	X(read_free)          \
	X(read_new)           \
	X(read_next_header)   \
	X(read_open_filename) \
	X(read_support_format_tar)

#define DECLARE(name) typeof(archive_##name) *(name);
#define FIND(name) found = found && (lib.name = dlsym(handle, "archive_" #name));

static struct {
	FUNCTIONS(DECLARE)
} lib;

/* It brings a dozen other libraries with it, which would slow the start of every verb. */
static int load_library(const char *path)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	bool found = handle;

	FUNCTIONS(FIND)
	if (!found)
		return pb_fail(-EOPNOTSUPP,
			       "%s is an archive, and libarchive cannot be loaded: %s; install it, "
			       "or unpack the archive with tar",
			       path, dlerror());
	return 0;
}

static bool matches(struct archive_entry *entry, const char *suffix)
{
	const char *name = lib.entry_pathname(entry);

	/* The tar of macOS stores a file's attributes as "._NAME". */
	return name && lib.entry_filetype(entry) == AE_IFREG && pb_ends_with(name, suffix) &&
	       strncmp(pb_basename(name), "._", 2) != 0;
}

static int scan(struct archive *archive, const char *path, const char *suffix,
		struct pb_byte_range *range)
{
	struct archive_entry *entry;
	unsigned int found = 0;
	int status = lib.read_open_filename(archive, path, 4 * KIB);

	while (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
		status = lib.read_next_header(archive, &entry);
		if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !matches(entry, suffix))
			continue;
		if (lib.entry_sparse_count(entry))
			return pb_fail(-EOPNOTSUPP, "%s stores %s as a sparse file" UNPACK, path,
				       lib.entry_pathname(entry));
		*range = (struct pb_byte_range){ (uint64_t)lib.filter_bytes(archive, 0),
						 (uint64_t)lib.entry_size(entry) };
		found++;
	}
	if (status != ARCHIVE_EOF)
		return pb_fail(-EBADMSG,
			       "%s is damaged or truncated, or is no uncompressed tar archive: "
			       "%s" UNPACK,
			       path, lib.error_string(archive) ?: "unknown error");
	if (found != 1)
		return pb_fail(
			found ? -ENOTUNIQ : -ENOENT,
			"%s holds %u files whose names end in %s, where one is needed" UNPACK, path,
			found, suffix);
	return 0;
}

int pb_archive_find(const char *path, const char *suffix, struct pb_byte_range *range)
{
	struct archive *archive;
	int ret = load_library(path);

	if (ret)
		return ret;
	archive = lib.read_new();
	if (!archive)
		return pb_fail(-ENOMEM, "out of memory to read %s", path);
	lib.read_support_format_tar(archive);
	ret = scan(archive, path, suffix, range);
	lib.read_free(archive);
	return ret;
}
#else
int pb_archive_find(const char *path, const char *suffix, struct pb_byte_range *range)
{
	(void)suffix, (void)range;
	return pb_fail(-EOPNOTSUPP,
		       "%s is an archive, and physbuf was built without libarchive; unpack it with "
		       "tar, or install libarchive-dev and build again",
		       path);
}
#endif
