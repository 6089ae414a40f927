/* SPDX-License-Identifier: MIT */
/* The recorder and the playback with no ring between them. */
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "stream/sigmf/sigmf.h"
#include "support/check.h"
#include "support/pattern.h"
#include "support/scratch_tree.h"

#define SAMPLE ((size_t)6)
#define STEPS 400

static struct physbuf_header *header, *no_overrides;

static void set_up(void)
{
	tree_create();
	cr_assert_eq(chdir(tree), 0);
	assert_ok(physbuf_header_parse(&header,
				       "datatype=ri16_le\nchannels=3\nsample_rate=7e3\n"
				       "frequency=1e9\nstart_time=2026-03-01T12:00:00Z\n"));
	assert_ok(physbuf_header_parse(&no_overrides, NULL));
}

static void tear_down(void)
{
	physbuf_header_free(header);
	physbuf_header_free(no_overrides);
	tree_remove();
}

TestSuite(sink, .init = set_up, .fini = tear_down, .timeout = 300);

static void no_warning(const char *format, ...)
{
	cr_assert_fail("a warning: %s", format);
}

/* What a recording should hold. Byte n of the device's stream is byte n of the pattern. */
struct model {
	struct pb_output output;
	size_t parts, count;
	uint64_t index, missing; /* all that the device has produced, and has dropped */
	uint64_t retracted;	 /* since the last piece */
	struct {
		uint64_t index, size, missing_total;
	} kept[STEPS + 1];
};

static void commit(struct model *model, struct pb_stream_piece piece)
{
	void *space;

	model->index += piece.missing + piece.hole;
	model->missing += piece.missing;
	piece.hole += model->retracted;
	model->retracted = 0;
	piece.tag = model->index;
	assert_ok(pb_sigmf_sink.reserve(&model->output, piece.size, &space));
	pattern_fill_at(space, piece.size, 1, model->index);
	assert_ok(pb_sigmf_sink.commit(&model->output, &piece, model->index));
	model->kept[model->count].index = model->index;
	model->kept[model->count].missing_total = model->missing;
	model->kept[model->count++].size = piece.size;
	model->index += piece.size;
}

static void retract(struct model *model, uint64_t size)
{
	uint64_t before = model->output.size, removed = 0;

	assert_ok(pb_sigmf_sink.retract(&model->output, size));
	while (removed < size) {
		uint64_t *last = &model->kept[model->count - 1].size;
		uint64_t step = model->output.has_frames ? *last : MIN(*last, size - removed);

		removed += step;
		*last -= step;
		model->count -= !*last;
	}
	cr_assert_eq(model->output.size, before - removed);
	model->retracted += removed;
}

/* Without frames, one piece of a replay can be several of the model's. */
static void check_piece(const struct model *model, const struct pb_stream_piece *piece,
			uint64_t index, uint64_t missing, size_t *next)
{
	uint64_t end = index;

	do {
		cr_assert_lt(*next, model->count);
		cr_assert_eq(model->kept[*next].index, end);
		cr_assert(!model->output.has_frames ||
			  (model->kept[*next].missing_total == missing && piece->tag == index));
		end += model->kept[(*next)++].size;
	} while (end < index + piece->size && !model->output.has_frames);
	cr_assert_eq(end, index + piece->size);
}

static void check_data(struct pb_input *input, const struct pb_stream_piece *piece, uint64_t index)
{
	size_t size = piece->size;
	char *data = malloc(2 * size + 1);

	pattern_fill_at(data + size, size, 1, index);
	if (size)
		assert_ok(input->source->read(input, data, &size, piece->offset));
	cr_assert_arr_eq(data, data + size, size);
	free(data);
}

static void check_parts(const struct model *model)
{
	uint64_t index = 0, missing = 0;
	size_t next = 0;

	for (size_t i = 0; i < model->parts; i++) {
		char name[PATH_MAX];
		struct pb_input input = { name, no_overrides, .warn = no_warning };
		struct pb_stream_piece piece;

		snprintf(name, sizeof(name), "%s-%06zu", model->output.path,
			 (size_t)model->output.next_part - model->parts + i);
		assert_ok(pb_input_open(&input) ?: input.source->rewind(&input));
		cr_assert_eq(input.has_frames, model->output.has_frames);
		while (input.source->next(&input, &piece) > 0) {
			index += piece.missing + piece.hole;
			missing += piece.missing;
			check_piece(model, &piece, index, missing, &next);
			check_data(&input, &piece, index);
			index += piece.size;
		}
		pb_input_close(&input);
	}
	cr_assert_eq(next, model->count);
	cr_assert_eq(index, model->index);
}

static uint64_t some_samples(uint64_t *seed, uint64_t limit)
{
	return SAMPLE * (1 + random_below(seed, limit));
}

Test(sink, retracted_bytes_become_a_gap_in_any_part)
{
	for (uint64_t round = 0; round < 8; round++) {
		uint64_t seed = round << 32;
		struct model model = { .output = { .path = "shot",
						   .in_parts = true,
						   .header = header,
						   .current = header,
						   .has_frames = round % 2 },
				       .parts = 1 };

		assert_ok(pb_sigmf_sink.open(&model.output));
		for (int step = 0; step < STEPS; step++) {
			uint64_t choice = random_below(&seed, 40),
				 back = some_samples(&seed, 30000);

			if (choice == 0) {
				retract(&model, MIN(model.output.size, back));
			} else if (choice < 3 && round >= 2) {
				assert_ok(pb_sigmf_sink.split(&model.output));
				model.parts++;
			} else {
				commit(&model,
				       (struct pb_stream_piece){
					       .size = some_samples(&seed, 3000),
					       .missing = choice % 2 ? some_samples(&seed, 99) : 0,
					       .hole = choice % 3 ? 0 : some_samples(&seed, 99) });
			}
		}
		commit(&model, (struct pb_stream_piece){ .hole = SAMPLE });
		assert_ok(pb_sigmf_sink.close(&model.output, 0));
		check_parts(&model);
	}
}

Test(sink, a_part_that_cannot_be_cut_is_named)
{
	struct model model = {
		.output = { .path = "shot", .in_parts = true, .header = header, .current = header }
	};

	assert_ok(pb_sigmf_sink.open(&model.output));
	commit(&model, (struct pb_stream_piece){ .size = 600 });
	assert_ok(pb_sigmf_sink.split(&model.output));
	commit(&model, (struct pb_stream_piece){ .size = 60 });
	cr_assert_eq(rename("shot-000000.sigmf-data", "moved"), 0);
	assert_fails(pb_sigmf_sink.close(&model.output, pb_sigmf_sink.retract(&model.output, 180)),
		     -ENOENT, "shot-000000");
	assert_contains(physbuf_error(), "the last 120 bytes");
}

static void add_gaps(struct pb_meta_writer *meta, uint64_t *size, size_t count)
{
	for (; count--; *size += SAMPLE)
		pb_meta_add_segment(meta,
				    &(struct pb_stream_piece){ *size, SAMPLE, .hole = SAMPLE },
				    2 * *size + SAMPLE, header);
	assert_ok(pb_meta_save(meta, *size));
}

static struct pb_metadata read_metadata(FILE *stream)
{
	struct pb_metadata meta = { 0 };
	struct stat status;

	cr_assert_eq(fstat(fileno(stream), &status), 0);
	assert_ok(pb_metadata_read(&meta,
				   &(struct pb_stored_file){ stream, .range.size = status.st_size },
				   no_overrides));
	return meta;
}

/* The number of segments in @stream, which are those of add_gaps(). */
static size_t count_gaps(FILE *stream)
{
	struct pb_metadata meta = read_metadata(stream);
	size_t count;

	for (count = 1; count + 1 < meta.count; count++)
		if (meta.segments[count + 1].offset != count * SAMPLE ||
		    meta.segments[count + 1].gap != SAMPLE)
			cr_assert_fail("segment %zu is wrong", count);
	pb_metadata_free(&meta);
	return count;
}

/* Each is longer than a page once it is encoded. */
static void add_long_updates(struct pb_meta_writer *meta, uint64_t *size, size_t count)
{
	char update[4000] = "note=";

	memset(update + strlen(update), '"', sizeof(update) - sizeof("note=\n"));
	update[sizeof(update) - 2] = '\n';
	for (; count--; *size += SAMPLE)
		pb_meta_add_segment(meta,
				    &(struct pb_stream_piece){ *size, SAMPLE, .update = update },
				    *size, header);
	assert_ok(pb_meta_save(meta, *size));
}

static size_t count_updates(FILE *stream)
{
	struct pb_metadata meta = read_metadata(stream);
	size_t count = meta.updates.count;

	pb_metadata_free(&meta);
	return count;
}

/* The kernel looks for a fatal signal between the pages of a write. Returns the last count. */
static size_t tear_write(void (*add)(struct pb_meta_writer *meta, uint64_t *size, size_t count),
			 size_t (*count_in)(FILE *stream), size_t first, size_t second)
{
	struct pb_meta_writer meta = { "shot.sigmf-meta", header, .time = pb_start_time(header) };
	FILE *torn = tmpfile(), *version;
	char page[PB_WRITE_ATOM];
	size_t length, count;
	uint64_t size = 0;

	add(&meta, &size, first);
	version = fopen(meta.path, "re");
	count = count_in(version);
	rewind(version);
	while ((length = fread(page, 1, sizeof(page), version)))
		fwrite(page, 1, length, torn);
	add(&meta, &size, second);

	rewind(torn);
	rewind(version);
	while ((length = fread(page, 1, sizeof(page), version))) {
		size_t before = count;

		cr_assert(fwrite(page, length, 1, torn) && !fflush(torn));
		count = count_in(torn);
		cr_assert_geq(count, before);
	}
	fclose(version);
	fclose(torn);
	fclose(meta.saved);
	return count;
}

Test(sink, a_write_of_segments_can_end_at_any_page)
{
	cr_assert_eq(tear_write(add_gaps, count_gaps, 300, 250), 550);
}

/* The first is in the header. */
Test(sink, a_write_of_long_updates_can_end_at_any_page)
{
	cr_assert_eq(tear_write(add_long_updates, count_updates, 6, 4), 9);
}

static uint64_t bytes_written(void)
{
	FILE *io = fopen("/proc/self/io", "re");
	char text[256] = "";

	cr_assert(io && fread(text, 1, sizeof(text) - 1, io));
	fclose(io);
	return strtoull(strstr(text, "wchar:") + strlen("wchar:"), NULL, 10);
}

Test(sink, many_gaps_cost_in_proportion)
{
	struct pb_meta_writer meta = { "shot.sigmf-meta", header, .time = pb_start_time(header) };
	uint64_t size = 0, before = bytes_written();
	struct rusage start, end;

	getrusage(RUSAGE_SELF, &start);
	for (int i = 0; i < 100; i++)
		add_gaps(&meta, &size, 2000);
	assert_ok(pb_meta_finish(&meta, size));
	cr_assert_lt(bytes_written() - before, 7 * (uint64_t)ftello(meta.saved));
	cr_assert_eq(count_gaps(meta.saved), 200000);
	getrusage(RUSAGE_SELF, &end);
#ifndef __SANITIZE_ADDRESS__ /* which keeps what is freed */
	cr_assert_lt(end.ru_maxrss - start.ru_maxrss, 32 * 1024);
#endif
	fclose(meta.saved);
}

Test(sink, long_updates_cost_in_proportion)
{
	struct pb_meta_writer meta = { "shot.sigmf-meta", header, .time = pb_start_time(header) };
	uint64_t size = 0, before = bytes_written();

	for (int i = 0; i < 100; i++)
		add_long_updates(&meta, &size, 1);
	assert_ok(pb_meta_finish(&meta, size));
	cr_assert_lt(bytes_written() - before, 10 * (uint64_t)ftello(meta.saved));
	cr_assert_eq(count_updates(meta.saved), 99);
	fclose(meta.saved);
}
