/* SPDX-License-Identifier: MIT */
/* The headers of DADA and NumPy files. WAV's are libsndfile's to parse. */
#include "stream/formats/formats.h"
#include "target.h"

static void describe(const void *data, size_t size)
{
	char *head = calloc(1, size + 1);
	struct pb_layout layout = { "file", head, size, -1, .file_size = size };
	struct physbuf_header *none, *header = NULL;
	const struct pb_format *format;

	holds(head && !physbuf_header_parse(&none, NULL));
	layout.overrides = none;
	format = pb_format_find(memcpy(head, data, size), size);
	if (format && format->describe && format->describe != pb_wav_describe &&
	    ACCEPTS(format->describe(&layout)) &&
	    ACCEPTS(physbuf_header_parse(&header, pb_strbuf_string(&layout.header)))) {
		holds(layout.start > 0 && physbuf_header_get(header, "datatype"));
		holds(layout.size == PB_TO_THE_END || layout.size % header->record_size == 0);
	}
	physbuf_header_free(header);
	physbuf_header_free(none);
	pb_strbuf_free(&layout.header);
	free(head);
}

static const struct seed seeds[] = {
	SEED("HDR_SIZE 4096 # bytes\nNBIT 8\nNDIM 2\nNPOL 2\nNCHAN 4\nORDER TFP\nTSAMP 0.5\n"
	     "FREQ 1400\nUTC_START 2025-06-07-08:09:10.25\nOBS_OFFSET 6400\nPICOSECONDS 5000\n"),
	SEED("\x93NUMPY\1\0\x3c\0{'descr': '<c8', 'fortran_order': False, 'shape': (3, 2), }\n"),
	SEED("\x93NUMPY\2\0\x51\0\0\0{'descr':[('real','>i2'),('imag','>i2')],"
	     "'fortran_order':False,'shape':(1,2,3)}  \n"),
	{ 0 },
};

const struct target file_format_target = { "file-format", .bytes = describe, .seeds = seeds };
