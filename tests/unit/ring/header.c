/* SPDX-License-Identifier: MIT */
/* A ring's options and header. */
#include "sample/sample.h"

#include "support/ring.h"

TestSuite(ring_header, .fini = close_ring, .timeout = 300);

Test(ring_header, text_as_people_save_it_gives_the_same_values)
{
	static const char *const texts[] = {
		"datatype=ci16_le\nnote=a = b # c\nempty=\nrate=2.4e6\n",
		("\xef\xbb\xbf"
		 "datatype=ci16_le\r\nnote=a = b # c\r\nempty=\r\nrate=2.4e6"),
		"# x=1\n\n  datatype\t= ci16_le  \n \t\n  # y\nnote = a = b # c\nempty = \nrate=2.4e6 ",
		"rate=2.4e6\rempty=\rnote=a = b # c\rdatatype=ci16_le\r",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		open_described(NULL, texts[i], BLOCK, PHYSBUF_READER_LOSSY);
		cr_assert_str_eq(physbuf_ring_header(ring, "datatype"), "ci16_le");
		cr_assert_str_eq(physbuf_ring_header(ring, "note"), "a = b # c");
		cr_assert_str_eq(physbuf_ring_header(ring, "empty"), "");
		cr_assert_str_eq(physbuf_ring_header(ring, "rate"), "2.4e6");
		cr_assert_str_eq(physbuf_ring_header(ring, NULL), texts[i]);
		cr_assert(!physbuf_ring_header(ring, "channels") &&
			  !physbuf_ring_header(ring, "# x"));
		cr_assert_eq(physbuf_ring_buffer(ring), buf);
		close_ring();
	}
	cr_assert(!physbuf_ring_header(NULL, NULL) && !physbuf_ring_buffer(NULL));
}

Test(ring_header, the_standard_keys_are_parsed)
{
	struct physbuf_header *header;

	assert_ok(physbuf_header_parse(&header, NULL));
	cr_assert(header->sample_size == 1 && header->channels == 1 && !*header->text);
	cr_assert(header->kind == PHYSBUF_VALUE_UNSIGNED && header->bits == 8 && !header->rank);
	cr_assert(header->record_size == 1 && !header->count && !physbuf_header_get(header, "a"));
	physbuf_header_free(header);
	assert_ok(physbuf_header_parse(&header, "datatype=cf64_be\nchannels=3\nshape=1080x1920x3\n"
						"sample_rate=2.5e9\nfrequency=-1.5E+3\n"
						"start_time=2026-03-01T13:30:00.25+01:30"));
	cr_assert(header->kind == PHYSBUF_VALUE_FLOAT && header->bits == 64);
	cr_assert(header->is_complex && header->big_endian && header->sample_size == 48);
	cr_assert(header->rank == 3 && header->shape[0] == 1080 && header->shape[2] == 3);
	cr_assert_eq(header->record_size, 1080 * 1920 * 3 * 48);
	cr_assert(header->sample_rate == 2.5e9 && header->frequency == -1500);
	cr_assert_eq(header->start_ns, 1772366400250000000);
	cr_assert(header->count == 6 && !strcmp(header->entries[1].key, "channels"));
	cr_assert_str_eq(physbuf_header_get(header, "shape"), header->entries[2].value);
	physbuf_header_free(header);
	assert_fails(physbuf_header_parse(&header, "channels=9\nshape=2147483647x2147483647"),
		     -EINVAL, "larger than any buffer");
}

Test(ring_header, a_bad_value_is_named_with_its_key)
{
	static const char *const lines[] = {
		"datatype=",
		"datatype=int16",
		"datatype=ci16",
		"datatype=ci16_LE",
		"datatype=rf24_le",
		"channels=0",
		"channels=-1",
		"channels=2.0",
		"channels=99999999999999999999",
		"shape=",
		"shape=3x",
		"shape=x3",
		"shape=3x0",
		"shape=3xx4",
		"shape=3,4",
		"sample_rate=0",
		"sample_rate=2,4e6",
		"sample_rate=10 MHz",
		"sample_rate=inf",
		"frequency=nan",
		"frequency=0x10",
		"frequency=1e999",
		"frequency=",
		"start_time=2026-03-01",
		"start_time=2026-03-01T12:00:00",
		"start_time=2026-02-30T12:00:00Z",
		"start_time=2026-03-01T24:00:00Z",
		"start_time=2026-03-01T12:60:00Z",
		"start_time=2026-03-01T12:00:00.Z",
		"start_time=9999-03-01T12:00:00Z",
		"start_time=2026-03-01T12:00:00+0100",
	};
	struct physbuf_header *header;
	char words[64];

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		int length = (int)strcspn(lines[i], "=");

		snprintf(words, sizeof(words), "\"%s\" for %.*s", lines[i] + length + 1, length,
			 lines[i]);
		assert_fails(physbuf_header_parse(&header, lines[i]), -EINVAL, words);
	}
	assert_fails(physbuf_header_parse(&header, "a=1\nb=2\n a =1"), -EINVAL,
		     "repeats the key \"a\"");
	assert_fails(physbuf_header_parse(&header, "=1"), -EINVAL, "not key=value");
	assert_fails(physbuf_header_parse(&header, "a=1\nb\033[2J"), -EINVAL, "\"b\\x1b[2J\"");
}

Test(ring_header, the_limit_is_64_kib)
{
	static char text[PB_HEADER_MAX + 2] = "k=";
	struct physbuf_ring *other;

	memset(text + 2, 'v', PB_HEADER_MAX - 2);
	open_described(NULL, text, BLOCK, PHYSBUF_READER_LOSSY);
	cr_assert_eq(strlen(physbuf_ring_header(ring, "k")), PB_HEADER_MAX - 2);
	text[PB_HEADER_MAX] = 'v';
	assert_fails(physbuf_ring_create_ex(&other, buf, NULL, text), -EINVAL, "64 KiB");
}

Test(ring_header, bad_options_name_the_cause)
{
	static const char *const cases[][2] = {
		{ "nme=a", "unknown option" },	    { "writer=dma", "cpu, card or watched" },
		{ "lead=4K", "CPU writer" },	    { "writer=card,lead=1G", "larger buffer" },
		{ "frames=0", "from 1 to" },	    { "max_frame=4K", "add frames=" },
		{ "group=0", "add name=" },	    { "frames=2,max_frame=1G", "does not fit" },
		{ "name=a/b", "not a valid name" }, { "name=a,group=no-such-group", "groupadd" },
	};

	close(open_shareable(&buf, RING));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(physbuf_ring_create_ex(&ring, buf, cases[i][0], NULL), -EINVAL,
			     cases[i][1]);
	assert_fails(physbuf_ring_create_ex(NULL, buf, NULL, NULL), -EINVAL, "NULL");
	assert_ok(physbuf_ring_create_ex(&ring, buf, " writer = card, lead = 0 \n", ""));
}
