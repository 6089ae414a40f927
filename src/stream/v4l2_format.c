/* SPDX-License-Identifier: MIT */
#include "stream/v4l2_format.h"

#define FOURCC_BE (UINT32_C(1) << 31)
#define IMAGE_MAX (PB_SIZE_MAX / 4)

/* Formats are listed by their four characters, so the kernel's headers may be older than they. */
static const struct pixel_format {
	const char *names;
	const char *datatype;
	unsigned int channels;
	unsigned int bits;	     /* of a pixel in the first plane */
	unsigned int chroma_planes;  /* 1 has Cb and Cr interleaved */
	unsigned int h_step, v_step; /* pixels for each chroma sample */
} formats[] = {
#define U8(channels_) "ru8", channels_, .bits = 8 * (channels_)
#define U16(order, channels_) "ru16_" #order, channels_, .bits = 16 * (channels_)
#define PACKED(bits_, order) "ru" #bits_ "_" #order, 1, .bits = (bits_)
#define CHROMA(planes, h, v) .chroma_planes = (planes), .h_step = (h), .v_step = (v)
	/* Grey, depth and stereo */
	{ "GREY Y04 Y06", U8(1) },
	{ "Y10 Y12 Y012 Y14 Y16 Z16", U16(le, 1) },
	{ "Y16-BE", U16(be, 1) },
	{ "Y8I", U8(2) },
	{ "Y16I", U16(le, 2) },
	/* Bayer */
	{ "BA81 GBRG GRBG RGGB", U8(1) },
	{ "BG10 GB10 BA10 RG10 BG12 GB12 BA12 RG12", U16(le, 1) },
	{ "BG14 GB14 GR14 RG14 BYR2 GB16 GR16 RG16", U16(le, 1) },
	/* Grey and Bayer pixels that share bytes */
	{ "Y10B", PACKED(10, be) },
	{ "Y10P pBAA pGAA pgAA pRAA", PACKED(10, mipi) },
	{ "Y12P pBCC pGCC pgCC pRCC", PACKED(12, mipi) },
	{ "Y14P pBEE pGEE pgEE pREE", PACKED(14, mipi) },
	/* RGB, HSV and YUV, with a value for each component */
	{ "RGB3 BGR3 HSV3 YUV3", U8(3) },
	{ "RGB4 BGR4 AR24 XR24 RA24 RX24 AB24 XB24 BA24 BX24", U8(4) },
	{ "HSV4 YUV4 AYUV XYUV VUYA VUYX YUVA YUVX", U8(4) },
	{ "RGB6 BGR6", U16(le, 3) },
	{ "YUYV YVYU UYVY VYUY", U8(2) },
	{ "Y210 Y212 Y216", U16(le, 2) },
	/* The same, with the components as bit fields of one value */
	{ "RGB1", U8(1) },
	{ "R444 AR12 XR12 RA12 RX12 AB12 XB12 GA12 BX12 Y444", U16(le, 1) },
	{ "RGBO AR15 XR15 RA15 RX15 AB15 XB15 BA15 BX15 YUVO RGBP YUVP", U16(le, 1) },
	{ "RGBQ AR15-BE XR15-BE RGBR", U16(be, 1) },
	{ "BGRH", "ru32_be", 1, .bits = 32 },
	/* Planar YUV, in one mapping or with one for each plane */
	{ "NV12 NV21 NM12 NM21", U8(1), CHROMA(1, 2, 2) },
	{ "NV16 NV61 NM16 NM61", U8(1), CHROMA(1, 2, 1) },
	{ "NV24 NV42", U8(1), CHROMA(1, 1, 1) },
	{ "P010 P012", U16(le, 1), CHROMA(1, 2, 2) },
	{ "YUV9 YVU9", U8(1), CHROMA(2, 4, 4) },
	{ "411P", U8(1), CHROMA(2, 4, 1) },
	{ "YU12 YV12 YM12 YM21", U8(1), CHROMA(2, 2, 2) },
	{ "422P YM16 YM61", U8(1), CHROMA(2, 2, 1) },
	{ "YM24 YM42", U8(1), CHROMA(2, 1, 1) },
};

/* The names that v4l2-ctl takes. A progressive image has none. */
static const char *const field_names[] = {
	[V4L2_FIELD_TOP] = "top",
	[V4L2_FIELD_BOTTOM] = "bottom",
	[V4L2_FIELD_INTERLACED] = "interlaced",
	[V4L2_FIELD_SEQ_TB] = "seq_tb",
	[V4L2_FIELD_SEQ_BT] = "seq_bt",
	[V4L2_FIELD_ALTERNATE] = "alternate",
	[V4L2_FIELD_INTERLACED_TB] = "interlaced_tb",
	[V4L2_FIELD_INTERLACED_BT] = "interlaced_bt",
};

static void name_format(char name[8], uint32_t fourcc)
{
	size_t length = 0;

	for (unsigned int shift = 0; shift < 32; shift += 8) {
		char c = (char)(fourcc >> shift & 0x7f);

		if (c != ' ')
			name[length++] = (char)(c > ' ' && c <= '~' ? c : '?');
	}
	snprintf(name + length, 4, "%s", fourcc & FOURCC_BE ? "-BE" : "");
}

static const struct pixel_format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		for (const char *word = formats[i].names; *word; word += *word == ' ') {
			size_t length = strcspn(word, " ");

			if (length == strlen(name) && !strncmp(word, name, length))
				return &formats[i];
			word += length;
		}
	}
	return NULL;
}

/* The bytes of @width pixels. Packed ones come in groups that end at a byte boundary. */
static uint64_t row_size(const struct pixel_format *pixel, uint64_t width)
{
	while (width * pixel->bits % 8)
		width++;
	return width * pixel->bits / 8;
}

/* A plane with no mapping of its own follows the one before, and is padded in proportion. */
static bool add_plane(struct pb_image_layout *layout, const struct pixel_format *pixel,
		      const struct v4l2_pix_format_mplane *format)
{
	unsigned int index = layout->plane_count++, memory = format->num_planes > 1 ? index : 0;
	uint64_t width = row_size(pixel, format->width), height = format->height;
	uint64_t pitch = format->plane_fmt[memory].bytesperline, offset = 0, end;

	if (index) {
		unsigned int components = 2 / pixel->chroma_planes;

		width = row_size(pixel, pb_div_up64(format->width, pixel->h_step)) * components;
		height = pb_div_up64(height, pixel->v_step);
		if (!memory) {
			const struct pb_image_plane *last = &layout->planes[index - 1];

			pitch = MAX(pitch * components / pixel->h_step, width);
			offset = last->offset + (uint64_t)last->pitch * last->height;
		}
	}
	pitch = pitch ?: width;
	if (!width || !height || pitch < width || pitch > IMAGE_MAX / height)
		return false;
	end = offset + (height - 1) * pitch + width;
	layout->planes[index] = (struct pb_image_plane){ memory, (size_t)offset, (size_t)pitch,
							 (size_t)width, (size_t)height };
	layout->needed[memory] = (size_t)end;
	layout->size += (size_t)(width * height);
	return layout->size <= IMAGE_MAX;
}

static bool add_planes(struct pb_image_layout *layout, const struct pixel_format *pixel,
		       const struct v4l2_pix_format_mplane *format)
{
	bool valid = format->num_planes == 1 || format->num_planes == 1 + pixel->chroma_planes;

	while (valid && layout->plane_count <= pixel->chroma_planes)
		valid = add_plane(layout, pixel, format);
	return valid;
}

/* Chroma planes count as further rows, as OpenCV and FFmpeg's raw video have them. */
static void add_shape(struct pb_strbuf *header, const struct pb_image_layout *layout,
		      const struct pixel_format *pixel)
{
	size_t row = layout->planes[0].width;

	pb_strbuf_addf(header, "datatype=%s\nchannels=%u\n", pixel->datatype, pixel->channels);
	if (layout->size % row)
		pb_strbuf_addf(header, "shape=%" PRIu64 "\n",
			       (uint64_t)layout->size * 8 / pixel->bits);
	else
		pb_strbuf_addf(header, "shape=%zux%" PRIu64 "\n", layout->size / row,
			       (uint64_t)row * 8 / pixel->bits);
}

int pb_v4l2_describe(struct pb_image_layout *layout, struct pb_strbuf *header,
		     const struct v4l2_pix_format_mplane *format, bool is_compressed)
{
	const struct pixel_format *pixel;
	char name[8];

	name_format(name, format->pixelformat);
	pixel = find_format(name);
	if (!pixel && !(is_compressed && format->num_planes == 1))
		return pb_fail(-EOPNOTSUPP, "the layout of the pixel format %s is unknown", name);
	if (pixel && !add_planes(layout, pixel, format))
		return pb_fail(-EBADMSG,
			       "%ux%u pixels of %s cannot have %u bytes a row in %u planes",
			       format->width, format->height, name,
			       format->plane_fmt[0].bytesperline, format->num_planes);

	if (pixel)
		add_shape(header, layout, pixel);
	else
		pb_strbuf_addf(header, "datatype=ru8\n");
	pb_strbuf_addf(header, "pixel_format=%s\nwidth=%u\nheight=%u\n", name, format->width,
		       format->height);
	if (format->field < ARRAY_SIZE(field_names) && field_names[format->field])
		pb_strbuf_addf(header, "field=%s\n", field_names[format->field]);
	return pb_strbuf_check(header);
}
