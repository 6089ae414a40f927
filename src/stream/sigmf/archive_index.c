/* SPDX-License-Identifier: MIT */
/*
 * Finds a recording's files in an archive, in whatever order they come. Those of a plain tar
 * archive are read in place. Any other archive is unpacked once to verify it and to copy its
 * metadata, and then again as it plays.
 */
#include <sys/mman.h>
#include <sys/stat.h>

#include "stream/sigmf/archive_reader.h"

#define FILES_MAX 1000
#define METADATA_MAX (64 * MIB)

struct pb_archive {
	const char *path;
	int metadata; /* the copy, or -1 */
	bool is_truncated;
	size_t count;
	struct pb_archive_entry entries[FILES_MAX + 1];
};

/* A file that is unpacked as it is read. */
struct cookie {
	struct pb_archive_reader *reader;
	uint64_t offset, size;
};

/* The archivers of macOS store a file's attributes as "._NAME". A @name with "*" is a suffix. */
static bool matches(const struct pb_archive_entry *entry, const char *name)
{
	return *name == '*' ?
		       pb_ends_with(entry->name, name + 1) && strncmp(entry->name, "._", 2) != 0 :
		       !strcmp(entry->name, name);
}

static size_t count_matches(const struct pb_archive *archive, const char *name, size_t *last)
{
	size_t count = 0;

	for (size_t i = 0; i < archive->count; i++) {
		if (matches(&archive->entries[i], name)) {
			*last = i;
			count++;
		}
	}
	return count;
}

static int find(const struct pb_archive *archive, const char *name, size_t *number)
{
	size_t count = count_matches(archive, name, number);

	if (count == 1)
		return 0;
	return pb_fail(count ? -ENOTUNIQ : -ENOENT,
		       "%s holds %zu files called %s, where one is needed" PB_UNPACK, archive->path,
		       count, name);
}

static int copy_metadata(struct pb_archive *archive, struct pb_archive_reader *reader,
			 uint64_t size)
{
	char block[64 * KIB];
	int ret = 0;

	if (size > METADATA_MAX)
		return pb_fail(-EFBIG,
			       "%s has metadata that unpacks to %" PRIu64
			       " bytes, and the limit is %s" PB_UNPACK,
			       archive->path, size, PB_SIZE(METADATA_MAX));
	archive->metadata = memfd_create("physbuf-metadata", MFD_CLOEXEC);
	for (uint64_t offset = 0; !ret && offset < size; offset += sizeof(block)) {
		size_t part = (size_t)MIN(size - offset, sizeof(block));

		ret = pb_archive_read(reader, block, part, offset);
		if (!ret && write(archive->metadata, block, part) != (ssize_t)part)
			ret = pb_fail(-ENOMEM, "no memory for the metadata of %s" PB_UNPACK,
				      archive->path);
	}
	return ret;
}

/* After a truncation, the entry has the size that can be read. */
static int measure(struct pb_archive *archive, struct pb_archive_reader *reader,
		   struct pb_archive_entry *entry, uint64_t archive_size)
{
	bool is_metadata = matches(entry, "*" PB_META_SUFFIX);
	uint64_t declared = entry->range.size;
	int ret = 0;

	if (entry->is_in_place) {
		entry->range.size =
			MIN(declared, archive_size - MIN(entry->range.start, archive_size));
		ret = entry->range.size < declared ? pb_archive_truncated(archive->path) : 0;
	} else {
		entry->range.start = 0;
		if (is_metadata && archive->metadata < 0)
			ret = copy_metadata(archive, reader, declared);
		ret = ret ?: pb_archive_skip(reader, &entry->range.size);
	}
	archive->count += !ret || !is_metadata;
	return ret;
}

static int scan(struct pb_archive *archive, struct pb_archive_reader *reader)
{
	struct stat status = { 0 };
	int ret;

	stat(archive->path, &status);
	while ((ret = pb_archive_next(reader, &archive->entries[archive->count])) > 0) {
		if (archive->count == FILES_MAX)
			return pb_fail(-E2BIG, "%s holds more than the limit of %d files" PB_UNPACK,
				       archive->path, FILES_MAX);
		ret = measure(archive, reader, &archive->entries[archive->count],
			      (uint64_t)status.st_size);
		if (ret)
			break;
	}
	return ret;
}

int pb_archive_open(struct pb_archive **opened, const char *path, bool may_decline)
{
	struct pb_archive *archive = *opened = calloc(1, sizeof(*archive));
	struct pb_archive_reader *reader = NULL;
	bool has_metadata;
	size_t number;
	int ret;

	if (!archive)
		return pb_fail(-ENOMEM, "out of memory to read %s", path);
	archive->path = path;
	archive->metadata = -1;
	ret = pb_archive_reader_open(&reader, path) ?: scan(archive, reader);
	pb_archive_reader_close(reader);

	has_metadata = count_matches(archive, "*" PB_META_SUFFIX, &number);
	if (may_decline && !has_metadata && (!ret || !*archive->entries[0].name))
		return PB_DECLINED;
	archive->is_truncated = ret == -ENODATA && has_metadata;
	return archive->is_truncated ? 0 : ret;
}

bool pb_archive_is_truncated(const struct pb_archive *archive)
{
	return archive->is_truncated;
}

void pb_archive_close(struct pb_archive *archive)
{
	if (archive && archive->metadata >= 0)
		close(archive->metadata);
	free(archive);
}

static int open_entry(const struct pb_archive *archive, size_t number,
		      struct pb_archive_reader **reader)
{
	return pb_archive_reader_open(reader, archive->path) ?: pb_archive_select(*reader, number);
}

/* An archive that sigmf-python made keeps core:dataset, but has the data under the usual name. */
int pb_archive_open_data(const struct pb_archive *archive, const char *dataset,
			 struct pb_archive_reader **reader, struct pb_byte_range *range)
{
	size_t number = 0;
	bool is_named = dataset && count_matches(archive, dataset, &number);
	int ret = find(archive, is_named ? dataset : "*" PB_DATA_SUFFIX, &number);

	if (ret)
		return ret == -ENOENT && archive->is_truncated ?
			       pb_archive_truncated(archive->path) :
			       ret;
	*range = archive->entries[number].range;
	return archive->entries[number].is_in_place ? 0 : open_entry(archive, number, reader);
}

static ssize_t cookie_read(void *context, char *data, size_t size)
{
	struct cookie *cookie = context;

	size = (size_t)MIN(size, cookie->size - MIN(cookie->offset, cookie->size));
	errno = -pb_archive_read(cookie->reader, data, size, cookie->offset);
	cookie->offset += size;
	return errno ? -1 : (ssize_t)size;
}

static int cookie_seek(void *context, off_t *offset, int whence)
{
	struct cookie *cookie = context;

	*offset += whence == SEEK_CUR ? (off_t)cookie->offset : 0;
	cookie->offset = (uint64_t)*offset;
	return 0;
}

static int cookie_close(void *context)
{
	pb_archive_reader_close(((struct cookie *)context)->reader);
	free(context);
	return 0;
}

static int open_cookie(const struct pb_archive *archive, size_t number, FILE **stream)
{
	const cookie_io_functions_t functions = { cookie_read, NULL, cookie_seek, cookie_close };
	struct cookie *cookie = calloc(1, sizeof(*cookie));

	*stream = cookie ? fopencookie(cookie, "r", functions) : NULL;
	if (!*stream) {
		free(cookie);
		return pb_fail(-ENOMEM, "out of memory to read %s", archive->path);
	}
	cookie->size = archive->entries[number].range.size;
	return open_entry(archive, number, &cookie->reader);
}

int pb_archive_open_file(const struct pb_archive *archive, const char *name,
			 struct pb_stored_file *file)
{
	size_t number = 0;
	int ret = find(archive, name, &number);

	if (ret)
		return ret;
	file->range = archive->entries[number].range;
	file->is_unpacked = !archive->entries[number].is_in_place;
	if (file->is_unpacked && !pb_ends_with(name, PB_META_SUFFIX))
		return open_cookie(archive, number, &file->stream);
	file->stream = file->is_unpacked ?
			       fdopen(fcntl(archive->metadata, F_DUPFD_CLOEXEC, 0), "r") :
			       fopen(archive->path, "re");
	return file->stream ? 0 :
			      pb_fail(-errno, "cannot open %s: %m; check ulimit -n", archive->path);
}
