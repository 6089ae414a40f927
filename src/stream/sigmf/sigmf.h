/* SPDX-License-Identifier: MIT */
/* SigMF recordings: recorder.c writes one, and playback.c opens one. See physbuf-recording(5). */
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>

#include "stream/pump.h"
#include "stream/time_base.h"

#define PB_DATA_SUFFIX ".sigmf-data"
#define PB_META_SUFFIX ".sigmf-meta"
#define PB_FRAMES_SUFFIX ".physbuf-frames"

#define PB_EXTENSION_NAME "physbuf"
#define PB_EXTENSION_MAJOR "1."
#define PB_EXTENSION_VERSION PB_EXTENSION_MAJOR "1.0"

/* The smallest page. A kill can cut a buffered write short only at a multiple of it. */
#define PB_WRITE_ATOM (4 * KIB)

struct json_object;

static inline bool pb_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

/* pb_base_length() - The length of @path without the suffix of a recording's file. */
static inline int pb_base_length(const char *path)
{
	bool has_suffix = pb_ends_with(path, PB_DATA_SUFFIX) ||
			  pb_ends_with(path, PB_META_SUFFIX) ||
			  pb_ends_with(path, PB_FRAMES_SUFFIX);

	return (int)(has_suffix ? (size_t)(strrchr(path, '.') - path) : strlen(path));
}

/* pb_append() - Add *@item to @list, which has @count items and grows as needed. */
#define pb_append(list, count, item, what)                                                     \
	({                                                                                     \
		void *larger_ = (count) & ((count)-1) ?                                        \
					(list) :                                               \
					reallocarray(list, 2 * (count) ?: 1, sizeof(*(list))); \
                                                                                               \
		if (larger_) {                                                                 \
			(list) = larger_;                                                      \
			(list)[(count)++] = *(item);                                           \
		}                                                                              \
		larger_ ? 0 : pb_fail(-ENOMEM, "out of memory for %zu " what, (count) + 1);    \
	})

/* pb_fclose() - Close *@stream, if it is open. */
static inline void pb_fclose(FILE **stream)
{
	if (*stream)
		fclose(*stream);
	*stream = NULL;
}

/* pb_write_error() - Fail with errno, after a write to @path. */
static inline int pb_write_error(const char *path)
{
	return pb_fail(-errno, "cannot write %s: %m; check the directory and its free space", path);
}

/*
 * pb_lock_recording() - Take the lock that says that a recorder has @fd. False if another has it.
 *
 * It is on a byte that no file has, because SMB would deny others the bytes that are locked.
 */
static inline bool pb_lock_recording(int fd)
{
	struct flock lock = { .l_type = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? F_RDLCK :
										       F_WRLCK,
			      .l_start = INT64_MAX - 1,
			      .l_len = 1 };

	return !fcntl(fd, F_OFD_SETLK, &lock) || (errno != EAGAIN && errno != EACCES);
}

/* A range of a file's bytes. */
struct pb_byte_range {
	uint64_t start, size;
};

/* One of a recording's files, which may be a part of an archive. */
struct pb_stored_file {
	FILE *stream;
	struct pb_byte_range range;
	bool is_unpacked; /* it may be far larger than what is stored */
};

/* archive_index.c and archive_reader.c, which are built only if PB_HAVE_ARCHIVE */

struct pb_archive;
struct pb_archive_reader;

/*
 * pb_archive_open() - List and verify the archive @path. Close *@opened even on failure.
 *
 * Return: 0, even if it is truncated after its metadata; PB_DECLINED if @may_decline and it is no
 * archive, or has no metadata.
 */
int pb_archive_open(struct pb_archive **opened, const char *path, bool may_decline);
bool pb_archive_is_truncated(const struct pb_archive *archive);
void pb_archive_close(struct pb_archive *archive);

/*
 * pb_archive_open_file() - Open the one file called @name, such as "*.sigmf-meta".
 *
 * Return: 0; -ENOENT if there is none; -ENOTUNIQ if there are several.
 */
int pb_archive_open_file(const struct pb_archive *archive, const char *name,
			 struct pb_stored_file *file);

/* pb_archive_open_data() - Find the data. *@reader stays NULL if @range can be read in place. */
int pb_archive_open_data(const struct pb_archive *archive, const char *dataset,
			 struct pb_archive_reader **reader, struct pb_byte_range *range);

/* pb_archive_read() - Unpack into any kind of memory. An @offset that goes back is slow. */
int pb_archive_read(struct pb_archive_reader *reader, void *data, size_t size, uint64_t offset);
void pb_archive_reader_close(struct pb_archive_reader *reader);

/* read_ahead.c */

/* The caller sets @end, and closes @buf. The other members start as 0. */
struct pb_read_ahead {
	uint64_t end; /* of all that will be read */
	struct physbuf *buf;
	uint64_t start, next; /* the offsets of @buf, and after the last read */
	size_t size;
};

/* pb_read_ahead() - Like pb_input_read_file(), for reads that are small and many. */
int pb_read_ahead(struct pb_read_ahead *ahead, struct pb_input *input, void *data, size_t size,
		  uint64_t offset);

/* frame_file.c */

/* These are like fopen() and fwrite(): they set errno, and the caller flushes. */
FILE *pb_frame_file_create(const char *path, char *buffer, size_t size);
bool pb_frame_file_put(FILE *stream, const struct pb_stream_piece *frame);

/* Where a recording can be cut, and what comes after that. */
struct pb_cut {
	uint64_t size;	     /* of the data that stays */
	off_t frames_length; /* of the frame file that describes it */
	uint64_t missing;    /* the sum of that field in the later records */
	uint64_t index;	     /* the global index, in bytes, at which the data then ends */
	bool is_estimate;    /* a later gap is one */
};

/* pb_frame_file_find_cut() - Lower @cut->size to a whole frame. Sets errno, and returns false. */
bool pb_frame_file_find_cut(FILE *stream, struct pb_cut *cut);

/* A reader. The caller sets the first group of members, and then rewinds it. */
struct pb_frame_file {
	FILE *stream;
	const char *name;
	struct pb_byte_range range; /* the part of @stream that is the frame file */
	uint64_t sample_size, data_size;

	uint64_t count;	 /* of the records that were returned */
	uint64_t offset; /* where their data ends */
	uint64_t total;	 /* their sizes and gaps */
};

/* pb_frame_file_rewind() - Validate the file's header, and go to the first record. */
int pb_frame_file_rewind(struct pb_frame_file *file);

/*
 * pb_frame_file_next() - Read and validate a record.
 *
 * Return: 1; 0 if no further frame lies wholly within the data; -EBADMSG if the file is damaged;
 * -ENODATA, as from pb_frame_file_rewind(), if it ends before the data does.
 */
int pb_frame_file_next(struct pb_frame_file *file, struct pb_stream_piece *frame);

/* fields.c */

/* The core fields that describe a recording, and are keys of a header too. Ends with NULL. */
extern const char *const pb_descriptive_fields[];

/* A value as a core field spells it, without quotes; or "" if there is none. */
struct pb_field {
	char text[64];
};

/*
 * pb_is_sigmf_type() - Whether SigMF has the type. If not, its fields describe a stream of bytes.
 */
static inline bool pb_is_sigmf_type(const struct physbuf_header *header)
{
	return !header->is_packed && (header->kind != PHYSBUF_VALUE_FLOAT || header->bits > 16);
}

/* pb_core_field() - The value of @key, if that is a standard key and SigMF can hold its value. */
struct pb_field pb_core_field(const struct physbuf_header *header, const char *key);

/* pb_percent_decode() - Replace each %XX in @text with that byte. */
void pb_percent_decode(char *text);

/* pb_one_line() - A string's text if a header can hold that, or else @value as JSON. */
const char *pb_one_line(struct json_object *value);

/* pb_is_json_line() - Whether @text is JSON that pb_one_line() gives for the field @name. */
bool pb_is_json_line(const char *name, const char *text);

/* json_reader.c */

/* @value is the member @key of the outermost object, or one element of it. It is borrowed. */
typedef int pb_json_visitor(void *context, const char *key, struct json_object *value,
			    bool is_element);

/*
 * pb_json_walk() - Call @visit for each member in @file, or each element of an array.
 *
 * Return: 0; the first other result of @visit; -EBADMSG for invalid JSON.
 */
int pb_json_walk(const struct pb_stored_file *file, pb_json_visitor *visit, void *context);

/* These give NULL if @object is NULL, lacks @key, or has null there. */
struct json_object *pb_member(const struct json_object *object, const char *key);
const char *pb_member_text(const struct json_object *object, const char *key);

/* pb_set_text() - Set a member of *@object, which is made if it is NULL. False without memory. */
bool pb_set_text(struct json_object **object, const char *key, const char *text);

/* pb_is_same() - Whether two values are equal, however their numbers are written. */
bool pb_is_same(struct json_object *a, struct json_object *b);

/* pb_wrong_value() - Fail with -EBADMSG, and say what is @wanted. */
int pb_wrong_value(const char *key, struct json_object *value, const char *wanted);

/* pb_get_count() - Set *@result to a whole number times @unit, if the member @key exists. */
int pb_get_count(const struct json_object *object, const char *key, uint64_t unit,
		 uint64_t *result);

/* header_reader.c */

/* The parts of a metadata file that make a ring's header. */
struct pb_header_fields {
	struct json_object *global;
	struct json_object *capture; /* the first, or NULL */
	const char *start_time;	     /* valid, or NULL */
	const struct physbuf_header *overrides;
	struct pb_strbuf *warnings; /* receives lines */
};

/* pb_true_datatype() - physbuf:datatype, if core:datatype only stands in for that; or NULL. */
struct json_object *pb_true_datatype(const struct json_object *global);

/* pb_is_valid_key() - Whether a header can have that. A @suffix is a guess at a byte order. */
bool pb_is_valid_key(const char *key, const char *value, const char *suffix);

/* pb_read_format() - Make a header with the type, channels and rate that the file counts in. */
int pb_read_format(struct physbuf_header **format, const struct pb_header_fields *fields);

/* pb_read_header() - Make the ring's header. */
int pb_read_header(struct physbuf_header **header, const struct pb_header_fields *fields);

/* update_reader.c */

/* A capture segment. All sizes and offsets are in bytes. */
struct pb_segment {
	uint64_t offset;      /* among the samples */
	uint64_t header_size; /* what precedes it in the data file, and is not samples */
	uint64_t gap;	      /* what was lost between the previous segment and this one */
	int64_t time_ns;      /* 0 if unknown */
	bool is_estimate;     /* the gap's size is unknown */
};

/* What changes at one sample. */
struct pb_update {
	uint64_t offset; /* among the samples, in bytes */
	size_t lines;	 /* where its keys start in pb_updates, apart from start_time */
	int64_t time_ns; /* the new start_time, if @sets_time and @is_dated */
	int64_t pause_ns;
	bool sets_time, is_dated;
};

struct pb_updates {
	struct pb_update *list; /* their offsets rise */
	size_t count;
	struct pb_strbuf lines; /* a NUL ends those of each */
	struct pb_strbuf undo;	/* the lines that lead back to the first header */
	bool sets_time;		/* any of them does */
	double paused_ns;	/* by all of them */
	uint64_t lost_at_start, gap_total;
};

/* The caller sets the first group of members, and the others start as 0. */
struct pb_update_reader {
	struct pb_updates *updates;
	const struct pb_header_fields *fields;
	const struct physbuf_header *format;
	bool is_ours;	     /* physbuf made the recording */
	bool has_frame_file; /* so a segment's time is a frame's, and no update */
	bool is_unpacked;

	struct pb_update pending;
	struct json_object *keys;	       /* of @pending */
	struct json_object *changed;	       /* all keys so far */
	struct json_object *frequency, *place; /* in force */
	struct pb_strbuf line;		       /* that has not ended yet */
	bool has_warned;

	/* The last time that did not follow from an earlier one, and the bytes since. */
	int64_t time_ns;
	uint64_t elapsed;
	bool is_dated, is_exact;
};

/* pb_update_reader_add() - @time_ns may be NULL. With @is_start, it is the first header's. */
int pb_update_reader_add(struct pb_update_reader *reader, struct json_object *capture,
			 const struct pb_segment *segment, const int64_t *time_ns, bool is_start);

/* pb_update_reader_finish() - @header is the first. With @may_be_cut, ignore a part of a line. */
int pb_update_reader_finish(struct pb_update_reader *reader, const struct physbuf_header *header,
			    bool may_be_cut);
void pb_update_reader_free(struct pb_update_reader *reader);

/* update_player.c */

/* The caller sets the first group of members, and frees @text. The others start as 0. */
struct pb_update_player {
	const struct pb_updates *updates;
	struct pb_input *input;
	int (*next_whole)(struct pb_input *input, struct pb_stream_piece *piece);

	size_t next;
	uint64_t position;	     /* among the samples */
	struct pb_stream_piece rest; /* of one that was cut */
	struct pb_strbuf text;
	bool must_undo;
	int64_t shift_ns; /* of this pass's times */
	bool is_undated;  /* that is unknown */
};

/* These are a source's rewind() and next(), around those that know nothing of updates. */
void pb_update_player_rewind(struct pb_update_player *player);
int pb_update_player_next(struct pb_update_player *player, struct pb_stream_piece *piece);

/* meta_reader.c */

struct pb_metadata {
	struct physbuf_header *header;
	uint64_t sample_size; /* as it was recorded. An override can change the header's */
	uint64_t trailing_size;
	uint64_t described;	   /* the least data that it says there is */
	bool has_frame_file;	   /* or had one */
	bool needs_frames;	   /* even without that file */
	bool finished, unfinished; /* physbuf made it, and did or did not end it cleanly */
	bool empty;		   /* it has no samples, and the other files may be absent */
	struct pb_strbuf warnings; /* lines */

	/* At least one, and the first has the offset 0. Those that change nothing are left out. */
	struct pb_segment *segments;
	size_t count;
	struct pb_updates updates;
};

/* pb_metadata_dataset() - Read only core:dataset, or NULL. The caller frees *@dataset. */
int pb_metadata_dataset(char **dataset, const struct pb_stored_file *file);

/* pb_metadata_read() - The keys of @overrides replace the file's. Free @meta even on failure. */
int pb_metadata_read(struct pb_metadata *meta, const struct pb_stored_file *file,
		     const struct physbuf_header *overrides);
void pb_metadata_free(struct pb_metadata *meta);

/* segment_writer.c */

/* All that it takes to open a finished metadata file again. */
struct pb_meta_state {
	struct pb_time_base origin; /* where a replay starts; the index is set even if undated */
	uint64_t lost_at_start;	    /* the gap between that and the first segment */
	off_t start, size;	    /* of the segments in the file */
};

/* The caller sets the first group of members, and the others start as 0. */
struct pb_meta_writer {
	const char *path;
	const struct physbuf_header *header; /* at the first segment */
	bool has_frames;
	bool replaces;		  /* a file is at @path */
	struct pb_time_base time; /* of the stream. The segments keep it up to date */
	bool is_part, writer_died;
	uint64_t run;

	struct pb_meta_state state;
	struct pb_strbuf pending; /* the segments that are not saved yet */
	FILE *saved;		  /* the current version, which is locked */
	off_t capacity;		  /* for segments in that version; 0 if it is finished */
	bool says_empty;

	/* Of the last segment. */
	struct pb_field frequency;
	struct pb_time_base last;
	struct pb_strbuf carried; /* the updates of segments that were cut off, still encoded */
};

static inline bool pb_meta_has_segments(const struct pb_meta_writer *meta)
{
	return meta->state.size || meta->pending.length;
}

/* pb_meta_unit() - The bytes in what the file counts as a sample. */
static inline uint64_t pb_meta_unit(const struct pb_meta_writer *meta)
{
	return pb_is_sigmf_type(meta->header) ? meta->header->sample_size : 1;
}

/* pb_meta_set_origin() - Start the recording at byte @index of the device's stream. */
void pb_meta_set_origin(struct pb_meta_writer *meta, uint64_t index);

/* pb_meta_needs_segment() - Whether the last segment would not describe @piece, at byte @index. */
bool pb_meta_needs_segment(const struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
			   uint64_t index);

/* pb_meta_add_segment() - Start a segment with that piece, at which @header is in force. */
void pb_meta_add_segment(struct pb_meta_writer *meta, const struct pb_stream_piece *piece,
			 uint64_t index, const struct physbuf_header *header);

/* pb_meta_cut() - Remove the segments from @cut->size on. Save or finish before and after. */
int pb_meta_cut(struct pb_meta_writer *meta, struct pb_cut *cut);

/* These reach the saved segments at @offset. They set errno, and return false. */
bool pb_meta_read_saved(const struct pb_meta_writer *meta, char *text, size_t size, off_t offset);
bool pb_meta_overwrite(const struct pb_meta_writer *meta, const char *text, size_t size,
		       off_t offset);

/* meta_writer.c */

/* pb_meta_save() - Make the file describe the @size bytes of data so far. */
int pb_meta_save(struct pb_meta_writer *meta, uint64_t size);

/* pb_meta_finish() - Say in the file that @size bytes are all the data. Nothing may be pending. */
int pb_meta_finish(struct pb_meta_writer *meta, uint64_t size);

/* data_writer.c */

/* The caller sets @unit, and the other members start as 0. It writes several files in turn. */
struct pb_data_writer {
	size_t unit;
	struct physbuf *filling, *writing; /* the caller closes these */
	size_t filled;			   /* the caller adds to this */
	uint64_t start;			   /* the file offset of @filling, a multiple of @unit */

	const char *path;
	int fd; /* for what cannot use O_DIRECT. It is locked */
	struct physbuf_file *file;

	/* The thread writes @size bytes of @writing at @offset. */
	struct {
		pthread_t id;
		bool running;
		uint64_t offset;
		size_t size;
		int result;
		struct pb_saved_error error;
	} thread;
};

/* pb_data_writer_open() - Create the file @path, which must not exist. The caller keeps @path. */
int pb_data_writer_open(struct pb_data_writer *writer, const char *path);

/* pb_data_writer_sync() - Wait until all that was submitted is on the disk. */
int pb_data_writer_sync(struct pb_data_writer *writer);

/* pb_data_writer_close() - Close the file. If anything was submitted, sync first. */
void pb_data_writer_close(struct pb_data_writer *writer);

/* pb_data_writer_reserve() - Get space for @size bytes after those that are filled. */
int pb_data_writer_reserve(struct pb_data_writer *writer, size_t size, void **space);

/* pb_data_writer_submit() - Start to write the whole units that are filled, or @all the bytes. */
int pb_data_writer_submit(struct pb_data_writer *writer, bool all);

/* pb_data_writer_resume() - Go on at the end of the file, which was cut to @size after a sync. */
int pb_data_writer_resume(struct pb_data_writer *writer, uint64_t size);
