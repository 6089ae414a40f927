/* SPDX-License-Identifier: MIT */
/*
 * Finds and opens a recording's files, by any of its names, in a directory or in an archive.
 *
 * A recorder may still be writing it. That describes data before it writes it, so the data is
 * measured before the metadata and the frames are read.
 */
#include <stdio_ext.h>
#include <sys/stat.h>

#include "stream/formats/formats.h"
#include "stream/sigmf/playback.h"

/* These end the names of archives. Such a file is never played as bytes. */
static const char *const archive_suffixes[] = { ".sigmf",     ".sigmf.gz",  ".sigmf.xz",
						".sigmf.zip", ".sigmf.zst", ".sigmf.bz2" };

static int set_path(char path[PATH_MAX], int length, const char *base, const char *suffix)
{
	if (snprintf(path, PATH_MAX, "%.*s%s", length, base, suffix) >= PATH_MAX)
		return pb_fail(-ENAMETOOLONG, "the path is too long; use a shorter one");
	return 0;
}

static bool is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISDIR(status.st_mode);
}

/* It does not wait for a FIFO. */
static int open_plain(const char *name, FILE **stream, struct pb_byte_range *range)
{
	int fd = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC), ret;
	struct stat status;

	pb_fclose(stream);
	*stream = fd < 0 || fstat(fd, &status) ? NULL : fdopen(fd, "r");
	if (!*stream) {
		ret = pb_fail(-errno,
			      "cannot open %s: %m; keep all of a recording's files together", name);
		if (fd >= 0)
			close(fd);
		return ret;
	}
	if (!S_ISREG(status.st_mode))
		return pb_fail(-ESPIPE, "%s is not a regular file; copy it to one", name);
	*range = (struct pb_byte_range){ 0, (uint64_t)status.st_size };
	return 0;
}

/* The caller closes @file->stream, even on failure. */
static int open_file(const struct pb_playback *recording, char name[PATH_MAX], const char *suffix,
		     struct pb_stored_file *file)
{
	int ret = set_path(name, -1, recording->base, suffix);

	if (PB_HAVE_ARCHIVE && recording->archive)
		return ret ?: pb_archive_open_file(recording->archive, pb_basename(name), file);
	return ret ?: open_plain(name, &file->stream, &file->range);
}

/* Reads all of it, or only the name of the data file. */
static int read_metadata(struct pb_playback *recording, bool all)
{
	char *name = recording->meta_name;
	struct pb_stored_file file = { 0 };
	int ret = open_file(recording, name, PB_META_SUFFIX, &file);

	if (ret) {
		pb_fclose(&file.stream);
		return ret;
	}
	ret = all ? pb_metadata_read(&recording->meta, &file, recording->input->overrides) :
		    pb_metadata_dataset(&recording->dataset, &file);
	pb_fclose(&file.stream);

	/* A read is not atomic, so it can see a part of a segment that is being added. */
	recording->may_retry = ret == -EBADMSG && recording->meta.unfinished;
	return ret ? pb_fail(ret, "%s: %s", name, physbuf_error()) : 0;
}

static int measure_data(struct pb_playback *recording)
{
	const char *dataset = recording->dataset, *base = recording->base;
	char *name = recording->data_name;
	int ret = dataset ? set_path(name, (int)(pb_basename(base) - base), base, dataset) :
			    set_path(name, -1, base, PB_DATA_SUFFIX);

	if (ret)
		return ret;
	if (PB_HAVE_ARCHIVE && recording->archive)
		return pb_archive_open_data(recording->archive, dataset, &recording->unpacker,
					    &recording->data);
	return open_plain(name, &recording->data_stream, &recording->data);
}

/* A recording that has lost its frame file still has its segments. */
static int open_frames(struct pb_playback *recording)
{
	struct pb_frame_file *frames = &recording->frames;
	struct pb_stored_file file = { 0 };
	int ret = open_file(recording, recording->frames_name, PB_FRAMES_SUFFIX, &file);

	*frames = (struct pb_frame_file){ file.stream, recording->frames_name, file.range,
					  .sample_size = recording->meta.sample_size };
	if (!ret) {
		setvbuf(file.stream, recording->frames_buffer, _IOFBF,
			sizeof(recording->frames_buffer));
		__fsetlocking(file.stream, FSETLOCKING_BYCALLER);
	}
	return ret == -ENOENT ? 0 : ret;
}

/* Sees that all the files are of one recording, and whether its data has grown. */
static int check_data(struct pb_playback *recording, bool was_absent)
{
	struct stat measured, now;

	if (recording->archive)
		return 0;
	if (was_absent || fstat(fileno(recording->data_stream), &measured) ||
	    stat(recording->data_name, &now) || now.st_ino != measured.st_ino) {
		recording->may_retry = true;
		return pb_fail(-EAGAIN, "%s was replaced while it was opened; try again",
			       recording->data_name);
	}
	if (recording->meta.finished)
		recording->data.size = (uint64_t)now.st_size;
	recording->is_growing = (uint64_t)now.st_size != recording->data.size;
	return 0;
}

/* Only the metadata can say whether the data file has to exist. */
static int open_files(struct pb_playback *recording)
{
	const struct pb_metadata *meta = &recording->meta;
	const char *path = recording->archive ? recording->archive_name : recording->data_name;
	bool is_absent = measure_data(recording);
	int ret = read_metadata(recording, true);

	if (!ret && meta->has_frame_file && !(meta->empty && meta->unfinished))
		ret = open_frames(recording);
	if (ret || meta->empty) {
		recording->data.size = 0;
		return ret;
	}
	ret = is_absent ? measure_data(recording) : 0;
	ret = ret ?: physbuf_file_open(&recording->input->file, path, O_RDONLY);
	return ret ?: check_data(recording, is_absent);
}

static bool has_metadata(struct pb_playback *recording, int length, const char *path)
{
	return !set_path(recording->base, length, path, "") &&
	       !set_path(recording->meta_name, length, path, PB_META_SUFFIX) &&
	       is_file(recording->meta_name);
}

static bool has_archive_name(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(archive_suffixes); i++)
		if (pb_ends_with(path, archive_suffixes[i]))
			return true;
	return false;
}

static bool is_packed(const char *path)
{
	char head[PB_SIGNATURE_SIZE + 1] = "";
	const struct pb_format *format;
	struct stat status;
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

	format = file ? pb_format_find(head, fread(head, 1, PB_SIGNATURE_SIZE, file)) : NULL;
	pb_fclose(&file);
	return format && !format->describe;
}

/* What holds no recording is left to the next source, which names its format. */
static int open_archive(struct pb_playback *recording)
{
	const char *path = recording->archive_name;
	bool may_decline = !has_archive_name(path);
	struct stat status;

	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return pb_fail(-ESPIPE, "%s is not a regular file; copy it to one", path);
	if (PB_HAVE_ARCHIVE) {
		int ret = pb_archive_open(&recording->archive, path, may_decline);

		ret = ret ?: set_path(recording->base, -1, path, "/*");
		return ret ?: read_metadata(recording, false);
	}
	if (may_decline)
		return PB_DECLINED;
	return pb_fail(-EOPNOTSUPP,
		       "%s is an archive, and physbuf was built without libarchive; unpack it, or "
		       "install libarchive-dev and build again",
		       path);
}

/* @path may be the base name of an archive. */
static bool find_archive(struct pb_playback *recording, const char *path)
{
	char *name = recording->archive_name;

	if (is_file(path))
		return (has_archive_name(path) || is_packed(path)) && !set_path(name, -1, path, "");
	for (size_t i = 0; i < ARRAY_SIZE(archive_suffixes); i++)
		if (!set_path(name, -1, path, archive_suffixes[i]) && is_file(name))
			return true;
	return false;
}

/* @path is no recording, unless it is "shot.wav" and "shot.sigmf-meta" gives it as core:dataset. */
static int find_as_dataset(struct pb_playback *recording, const char *path)
{
	const char *dot = strrchr(pb_basename(path), '.');
	int ret;

	if (pb_ends_with(path, ".sigmf-collection"))
		return pb_fail(-EOPNOTSUPP, "%s is a collection; name one of its recordings", path);
	if (!dot || !has_metadata(recording, (int)(dot - path), path))
		return PB_DECLINED;
	ret = read_metadata(recording, false);
	return ret ?: strcmp(recording->dataset ?: "", pb_basename(path)) ? PB_DECLINED : 0;
}

/* Finds the names of the recording that @path names, or returns PB_DECLINED. */
static int find_recording(struct pb_playback *recording, const char *path)
{
	int length = pb_base_length(path);

	if (!(has_archive_name(path) && is_file(path)) && has_metadata(recording, length, path))
		return read_metadata(recording, false);
	if (find_archive(recording, path))
		return open_archive(recording);
	return path[length] ? read_metadata(recording, false) : find_as_dataset(recording, path);
}

int pb_playback_open_files(struct pb_playback *recording)
{
	return find_recording(recording, recording->input->path) ?: open_files(recording);
}

void pb_playback_close_files(struct pb_playback *recording)
{
	if (PB_HAVE_ARCHIVE) {
		pb_archive_reader_close(recording->unpacker);
		pb_archive_close(recording->archive);
	}
	pb_fclose(&recording->data_stream);
	pb_fclose(&recording->frames.stream);
	pb_metadata_free(&recording->meta);
	free(recording->dataset);
	physbuf_file_close(recording->input->file);
	recording->input->file = NULL;
}
