/* SPDX-License-Identifier: MIT */
/* A recording that is open to play: playback_files.c opens it, and playback.c plays it. */
#pragma once

#include "stream/sigmf/sigmf.h"

struct pb_playback {
	struct pb_input *input;
	struct pb_archive *archive;	    /* which has all the files; or NULL */
	struct pb_archive_reader *unpacker; /* of the data, unless that is read in place */
	char *dataset;			    /* the data file's name, if it is not the usual one */
	char base[PATH_MAX], meta_name[PATH_MAX], data_name[PATH_MAX], frames_name[PATH_MAX];
	char archive_name[PATH_MAX];
	FILE *data_stream;
	struct pb_metadata meta;
	struct pb_byte_range data;   /* once it is validated, the size counts only samples */
	struct pb_frame_file frames; /* its stream is NULL if there is none */
	char frames_buffer[256 * KIB];
	bool is_growing;
	bool may_retry; /* the failure may come from a recorder's work */

	struct pb_update_player player;
	struct pb_read_ahead ahead; /* unused while its end is 0 */

	/* Where next_segment() or next_frame() is. */
	size_t segment;
	uint64_t header_total;
};

/*
 * pb_playback_open_files() - Open the files that @recording->input names, and read the metadata.
 *
 * Return: 0; PB_DECLINED if it names no recording. Close the files after any result.
 */
int pb_playback_open_files(struct pb_playback *recording);
void pb_playback_close_files(struct pb_playback *recording);
