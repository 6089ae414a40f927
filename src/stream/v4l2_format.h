/* SPDX-License-Identifier: MIT */
/* V4L2's pixel formats: where an image lies in a driver's buffer, and how a header describes it. */
#pragma once

#include <sys/time.h> /* before videodev2.h, which uses its types */

#include <linux/videodev2.h>

#include "base/base.h"

#define PB_PLANES_MAX 3

/* The rows of one component, or of several that are interleaved. */
struct pb_image_plane {
	unsigned int memory; /* which of the buffer's mappings it is in */
	size_t offset, pitch;
	size_t width, height; /* bytes without padding, and rows */
};

struct pb_image_layout {
	unsigned int plane_count; /* 0 for a compressed format */
	struct pb_image_plane planes[PB_PLANES_MAX];
	size_t needed[PB_PLANES_MAX]; /* the bytes that a whole image spans in each mapping */
	size_t size;		      /* of all planes, without padding */
};

/*
 * pb_v4l2_describe() - Fill in the zeroed *@layout for @format, and add its keys to @header.
 *
 * Return: 0; -EOPNOTSUPP for an unknown format; -EBADMSG if its sizes contradict each other. The
 * message has no remedy yet.
 */
int pb_v4l2_describe(struct pb_image_layout *layout, struct pb_strbuf *header,
		     const struct v4l2_pix_format_mplane *format, bool is_compressed);
