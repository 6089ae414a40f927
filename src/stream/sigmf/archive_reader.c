/* SPDX-License-Identifier: MIT */
/* Unpacks an archive's files in order, a block at a time. To go back, it starts again. */
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <locale.h>

#include "base/dlopen_note.h"
#include "stream/sigmf/archive_reader.h"

#define LIBRARY "libarchive.so.13"
PB_DLOPEN_NOTE(LIBRARY, "archive", "suggested", "Replay of SigMF archives");

#define BLOCK_SIZE (64 * KIB)

#define FUNCTIONS(X)                \
	X(entry_filetype)           \
	X(entry_pathname)           \
	X(entry_size)               \
	X(entry_size_is_set)        \
	X(entry_sparse_count)       \
	X(error_string)             \
	X(filter_bytes)             \
	X(filter_code)              \
	X(format)                   \
	X(read_data_block)          \
	X(read_free)                \
	X(read_new)                 \
	X(read_next_header)         \
	X(read_open)                \
	X(read_open_filename)       \
	X(read_set_options)         \
	X(read_support_filter_all)  \
	X(read_support_format_7zip) \
	X(read_support_format_tar)  \
	X(read_support_format_zip)

#define DECLARE(name) typeof(archive_##name) *(name);
#define FIND(name) found = found && (lib.name = dlsym(handle, "archive_" #name));

static struct {
	FUNCTIONS(DECLARE)

	/* Of the zlib that libarchive links. Without one, it runs gzip(1). */
	void *(*gzopen)(const char *path, const char *mode);
	int (*gzdirect)(void *file);
	int (*gzread)(void *file, void *data, unsigned int size);
	const char *(*gzerror)(void *file, int *number);
	int (*gzclose)(void *file);

	locale_t utf8; /* in the C locale, a name that is not ASCII is lost */
} lib;

struct pb_archive_reader {
	const char *path;
	struct archive *archive;
	bool is_plain; /* it is known to be an archive with no compression around it */
	size_t count;  /* of the files so far */
	void *gzip;    /* zlib's handle, if that unpacks the archive into @unpacked */
	char unpacked[BLOCK_SIZE];

	/* Of this file. Zeros fill the space between @position and the block, if there is any. */
	uint64_t position;
	const char *block;
	uint64_t block_start, block_end;
	bool at_end;
};

/* It brings a dozen other libraries with it, which would slow the start of every verb. */
static int load_library(const char *path)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	bool found = handle;

	FUNCTIONS(FIND)
	if (!found)
		return pb_fail(-EOPNOTSUPP,
			       "%s is an archive, and libarchive cannot be loaded: %s; install it, "
			       "or unpack the archive",
			       path, dlerror());
	lib.gzopen = dlsym(handle, "gzopen64") ?: dlsym(handle, "gzopen");
	lib.gzdirect = dlsym(handle, "gzdirect");
	lib.gzread = dlsym(handle, "gzread");
	lib.gzerror = dlsym(handle, "gzerror");
	lib.gzclose = dlsym(handle, "gzclose");
	lib.utf8 = lib.utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	return 0;
}

/* libarchive has no error number for a truncation. */
static int damaged(const struct pb_archive_reader *reader)
{
	const char *cause = lib.error_string(reader->archive) ?: "its contents are invalid";
	int number = 0;

	if (reader->gzip) {
		const char *message = lib.gzerror(reader->gzip, &number);

		cause = number ? (strrchr(message, ':') ?: ": no memory") + strlen(": ") : cause;
	}
	if (strcasestr(cause, "truncated") || strstr(cause, "unexpected end") ||
	    strstr(cause, "No progress") || strstr(cause, "decompression failed (-5)"))
		return pb_archive_truncated(reader->path);
	return pb_fail(
		-EBADMSG,
		"%s is a damaged archive, or one that libarchive cannot read: %.*s" PB_UNPACK,
		reader->path, (int)strcspn(cause, "\n"), cause);
}

static la_ssize_t read_gzip(struct archive *archive, void *context, const void **data)
{
	struct pb_archive_reader *reader = context;
	int size = lib.gzread(reader->gzip, reader->unpacked, sizeof(reader->unpacked)), error;

	(void)archive;
	*data = reader->unpacked;
	lib.gzerror(reader->gzip, &error);
	return !size && error ? -1 : size;
}

/* libarchive ignores gzip's checksums, so it would turn a damaged file into wrong samples. */
static void open_gzip(struct pb_archive_reader *reader)
{
	reader->gzip = lib.gzopen ? lib.gzopen(reader->path, "re") : NULL;
	if (reader->gzip && lib.gzdirect(reader->gzip)) {
		lib.gzclose(reader->gzip);
		reader->gzip = NULL;
	}
}

/* As a whole, and not file by file as in a zip archive. */
static bool is_compressed(const struct pb_archive_reader *reader)
{
	return reader->gzip || lib.filter_code(reader->archive, 0) != ARCHIVE_FILTER_NONE;
}

static void stop(struct pb_archive_reader *reader)
{
	if (reader->archive)
		lib.read_free(reader->archive);
	if (reader->gzip)
		lib.gzclose(reader->gzip);
	reader->gzip = reader->archive = NULL;
}

static int start(struct pb_archive_reader *reader)
{
	struct archive *archive;
	int status;

	stop(reader);
	reader->count = 0;
	archive = reader->archive = lib.read_new();
	if (!archive)
		return pb_fail(-ENOMEM, "out of memory to read %s", reader->path);
	lib.read_support_filter_all(archive);
	lib.read_support_format_7zip(archive);
	lib.read_support_format_tar(archive);
	lib.read_support_format_zip(archive);
	/* The last checksum follows the mark at the end of a tar archive. */
	if (!reader->is_plain)
		lib.read_set_options(archive, "tar:read_concatenated_archives");
	open_gzip(reader);
	status = reader->gzip ? lib.read_open(archive, reader, NULL, read_gzip, NULL) :
				lib.read_open_filename(archive, reader->path, BLOCK_SIZE);
	return status == ARCHIVE_OK ? 0 : damaged(reader);
}

int pb_archive_reader_open(struct pb_archive_reader **reader, const char *path)
{
	int ret = load_library(path);

	if (ret)
		return ret;
	*reader = calloc(1, sizeof(**reader));
	if (!*reader)
		return pb_fail(-ENOMEM, "out of memory to read %s", path);
	(*reader)->path = path;
	ret = start(*reader);
	(*reader)->is_plain = !ret && !is_compressed(*reader);
	return (*reader)->is_plain ? start(*reader) : ret;
}

void pb_archive_reader_close(struct pb_archive_reader *reader)
{
	if (reader)
		stop(reader);
	free(reader);
}

static void describe(const struct pb_archive_reader *reader, struct archive_entry *header,
		     struct pb_archive_entry *entry)
{
	struct archive *archive = reader->archive;

	snprintf(entry->name, sizeof(entry->name), "%s",
		 pb_basename(lib.entry_pathname(header) ?: ""));
	entry->range.start = (uint64_t)lib.filter_bytes(archive, 0);
	entry->range.size = lib.entry_size_is_set(header) ? (uint64_t)lib.entry_size(header) : 0;
	entry->is_in_place =
		!is_compressed(reader) &&
		(lib.format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
		!lib.entry_sparse_count(header);
}

int pb_archive_next(struct pb_archive_reader *reader, struct pb_archive_entry *entry)
{
	locale_t locale = uselocale(lib.utf8);
	struct archive_entry *header;
	bool has_entry;
	int status;

	do {
		status = lib.read_next_header(reader->archive, &header);
		has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
	} while (has_entry && lib.entry_filetype(header) != AE_IFREG);
	if (has_entry)
		describe(reader, header, entry);
	uselocale(locale);
	if (!has_entry)
		return status == ARCHIVE_EOF ? 0 : damaged(reader);
	reader->count++;
	reader->position = reader->block_start = reader->block_end = 0;
	reader->at_end = false;
	return 1;
}

/* A warning is a wrong checksum. The offset at the end is past a hole that ends a sparse file. */
static int next_block(struct pb_archive_reader *reader)
{
	la_int64_t offset = 0;
	const void *block;
	size_t size = 0;
	int status = lib.read_data_block(reader->archive, &block, &size, &offset);

	if (status != ARCHIVE_OK && status != ARCHIVE_EOF)
		return damaged(reader);
	reader->at_end = status == ARCHIVE_EOF;
	if (size && !reader->at_end && offset < (la_int64_t)reader->block_end)
		return damaged(reader);
	reader->block = block;
	reader->block_start = MAX((uint64_t)MAX(offset, 0), reader->block_end);
	reader->block_end = reader->block_start + (reader->at_end ? 0 : size);
	return 0;
}

int pb_archive_skip(struct pb_archive_reader *reader, uint64_t *size)
{
	int ret = 0;

	while (!ret && !reader->at_end)
		ret = pb_stop.signal ? -EINTR : next_block(reader);
	*size = reader->position = reader->block_end;
	return ret;
}

int pb_archive_select(struct pb_archive_reader *reader, size_t number)
{
	struct pb_archive_entry entry;
	int ret = number < reader->count ? start(reader) : 0;
	uint64_t size;

	while (!ret && reader->count <= number) {
		/* libarchive would unpack the file too, and no signal could stop that. */
		if (reader->count && is_compressed(reader))
			ret = pb_archive_skip(reader, &size);
		ret = ret ?: pb_archive_next(reader, &entry);
		ret = ret > 0 ? 0 : ret ?: damaged(reader);
	}
	return ret;
}

int pb_archive_read(struct pb_archive_reader *reader, void *data, size_t size, uint64_t offset)
{
	int ret = offset < reader->position ? pb_archive_select(reader, reader->count - 1) : 0;

	for (char *to = data; !ret && size;) {
		uint64_t end =
			offset < reader->block_start ? reader->block_start : reader->block_end;
		size_t part = (size_t)MIN(size, end - MIN(end, offset));

		if (!part && reader->at_end)
			return damaged(reader);
		if (!part)
			ret = next_block(reader);
		else if (offset < reader->block_start)
			ret = physbuf_fill(to, 0, part);
		else
			ret = physbuf_copy(to, reader->block + (offset - reader->block_start),
					   part);
		to += part;
		size -= part;
		reader->position = offset += part;
	}
	return ret;
}
