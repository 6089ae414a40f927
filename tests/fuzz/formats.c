/* SPDX-License-Identifier: MIT */
/* The headers of DADA and NumPy files, and the chunks of a WAV file that libsndfile leaves. */
#include "stream/formats/formats.h"
#include "target.h"

static void read_chunks(struct pb_layout *layout)
{
	struct pb_wav_facts facts = { .sample_rate = 8000 };
	struct physbuf_header *header = NULL;
	FILE *file = tmpfile();

	holds(file && fwrite(layout->head, layout->head_size, 1, file) && !fflush(file));
	layout->fd = fileno(file);
	layout->start = layout->head_size;
	pb_wav_read_chunks(layout, &facts);
	holds(!physbuf_header_parse(&header, pb_strbuf_string(&layout->header)));
	physbuf_header_free(header);
	fclose(file);
}

static void describe(const void *data, size_t size)
{
	char *head = calloc(1, size + 1);
	struct pb_layout layout = { "file", head, size, -1, .file_size = size };
	struct physbuf_header *none, *header = NULL;
	const struct pb_format *format;

	holds(head && !physbuf_header_parse(&none, NULL));
	layout.overrides = none;
	format = pb_format_find(memcpy(head, data, size), size);
	if (format && format->describe == pb_wav_describe)
		read_chunks(&layout);
	else if (format && format->describe && ACCEPTS(format->describe(&layout)) &&
		 ACCEPTS(physbuf_header_parse(&header, pb_strbuf_string(&layout.header)))) {
		holds(layout.start > 0 && physbuf_header_get(header, "datatype"));
		holds(layout.size == PB_TO_THE_END || layout.size % header->record_size == 0);
	}
	physbuf_header_free(header);
	physbuf_header_free(none);
	pb_strbuf_free(&layout.header);
	pb_strbuf_free(&layout.warning);
	free(head);
}

#define TEXT_32 "Times are UTC, as a radio's are."
#define TEXT_160 TEXT_32 TEXT_32 TEXT_32 TEXT_32 TEXT_32

static const struct seed seeds[] = {
	SEED("HDR_SIZE 4096 # bytes\nNBIT 8\nNDIM 2\nNPOL 2\nNCHAN 4\nORDER TFP\nTSAMP 0.5\n"
	     "FREQ 1400\nUTC_START 2025-06-07-08:09:10.25\nOBS_OFFSET 6400\nPICOSECONDS 5000\n"),
	SEED("\x93NUMPY\1\0\x3c\0{'descr': '<c8', 'fortran_order': False, 'shape': (3, 2), }\n"),
	SEED("\x93NUMPY\2\0\x51\0\0\0{'descr':[('real','>i2'),('imag','>i2')],"
	     "'fortran_order':False,'shape':(1,2,3)}  \n"),
	SEED("\x93NUMPY\1\0\x33\0{'descr':'>i8','fortran_order':False,'shape':(5,)}\n"),
	SEED("HEADER DADA\r\nhdr_size = 400\r\nNBIT 4\r\nFREQ 1 MHz\r\nMJD_START 56475.25\r\nA b c\r\n"),
	SEED("RIFF....WAVEauxi\x24\0\0\0\xe9\7\6\0\6\0\7\0\10\0\11\0\12\0\xfa\0the time it endsfreq"
	     "rcvr\14\0\0\0freqratetime"),
	SEED("RIFF....WAVEauxi\x2f\0\0\0<a RadioCenterFreq=\"7\" UTCSeconds=\"1749283750\"/>"),
	SEED("RIFF....WAVEbext\x5a\1\0\0" TEXT_160 TEXT_160 "2025-06-0708:09:10\1\2\3\0\0\0\0\0"),
	{ 0 },
};

const struct target file_format_target = { "file_format", .bytes = describe, .seeds = seeds };
