/* SPDX-License-Identifier: MIT */
/* The sink of "physbuf verify", for every pattern, with random starts, pieces and gaps. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "stream/pump.h"
#include "support/counter.h"
#include "support/pattern.h"

#define ROUNDS 800
#define PIECE_MAX 5000

TestSuite(verifier, .timeout = 300);

static uint64_t seed;
static char pattern[16], said[PB_MESSAGE_MAX];
static struct pb_output output;
static struct counter counter;
static uint64_t offset; /* in the pattern */
static uint8_t data[PIECE_MAX];

PB_PRINTF(1, 2) static void remember(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(said, sizeof(said), format, arguments);
	va_end(arguments);
}

/* Half of the counters are about to wrap. */
static void begin(unsigned int round)
{
	counter =
		(struct counter){ 1U << round % 4, round & 4,
				  round & 8 ? -random_below(&seed, 600) : pattern_word(1, round) };
	snprintf(pattern, sizeof(pattern), "counter%u%s", 8 * counter.width,
		 counter.big_endian ? "_be" : "");
	output = (struct pb_output){ &pb_verify_sink, .pattern = pattern, .warn = remember };
	offset = random_below(&seed, 16);
	*said = '\0';
	cr_assert_eq(output.sink->open(&output), 0);
}

static void end(uint64_t errors)
{
	cr_assert_eq(output.sink->close(&output, 0), 0);
	cr_assert_eq(output.errors, errors, "%s, seed %" PRIu64 ": %" PRIu64 " errors; %s", pattern,
		     seed, output.errors, said);
}

/* Commit @data as the pump does, in place if the sink allows that. */
static void commit(struct pb_stream_piece piece)
{
	void *space;

	if (piece.missing || piece.hole || piece.is_estimate || random_below(&seed, 2) ||
	    !pb_output_expects(&output, data, piece.size)) {
		cr_assert_eq(output.sink->reserve(&output, piece.size, &space), 0);
		memcpy(space, data, piece.size);
	}
	cr_assert_eq(output.sink->commit(&output, &piece, offset), 0);
	offset += piece.size;
}

static void give(struct pb_stream_piece piece)
{
	counter_fill_at(data, piece.size, counter, offset);
	commit(piece);
}

/* At least four words, in pieces of any size. */
static void give_some(void)
{
	for (uint64_t until = offset + 32; offset < until;)
		give((struct pb_stream_piece){
			.size = 1 + random_below(&seed, random_below(&seed, 2) ? 9 : PIECE_MAX) });
}

Test(verifier, counted_gaps_of_any_size_are_no_error)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		begin(round);
		for (int i = 0; i < 4; i++) {
			struct pb_stream_piece piece = { .size = 1 + random_below(&seed, 40),
							 .missing = random_below(&seed, 1ULL << 40),
							 .hole = random_below(&seed, 9) };

			give_some();
			offset += piece.missing + piece.hole;
			piece.size += i % 2 ? 0 : 16;
			give(piece);
		}
		end(0);
		cr_assert_str_empty(said);
	}
}

Test(verifier, a_jump_that_differs_from_the_gap_is_one_error_with_its_size)
{
	char expected[32];

	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint64_t words = 1 + random_below(&seed, 100), gap = round % 3 ? 0 : 8 * 1024;

		begin(round);
		give_some();
		give((struct pb_stream_piece){ .size = 8 - offset % 8 });
		offset += gap + words * counter.width;
		give((struct pb_stream_piece){ .size = 24, .missing = gap });
		give_some();
		end(1);
		snprintf(expected, sizeof(expected), "jumps by %" PRIu64 " more", words);
		cr_assert_not_null(strstr(said, expected), "%s: %s", pattern, said);
	}
}

Test(verifier, one_wrong_bit_is_found_wherever_it_is)
{
	for (unsigned int round = 0; round < 4 * ROUNDS; round++) {
		size_t size = 1 + random_below(&seed, PIECE_MAX);

		begin(round);
		give_some();
		counter_fill_at(data, size, counter, offset);
		data[random_below(&seed, size)] ^= (uint8_t)(1 << random_below(&seed, 8));
		commit((struct pb_stream_piece){ .size = size });
		give_some();
		cr_assert_eq(output.sink->close(&output, 0), 0);
		cr_assert_geq(output.errors, 1, "%s, seed %" PRIu64, pattern, seed);
		cr_assert_leq(output.errors, 2);
	}
}

Test(verifier, an_estimated_gap_allows_any_jump_and_checking_goes_on)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		begin(round);
		give_some();
		offset += random_below(&seed, 1ULL << 40);
		give((struct pb_stream_piece){ .size = 1, .missing = 64, .is_estimate = true });
		give_some();
		cr_assert_eq(output.errors, 0, "%s", said);
		offset += (uint64_t)5 * counter.width;
		give_some();
		end(1);
	}
}

Test(verifier, a_gap_with_no_jump_is_no_error)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		begin(round);
		give_some();
		give((struct pb_stream_piece){ .size = 16, .missing = 40 });
		give_some();
		end(0);
	}
}

Test(verifier, only_errors_in_bytes_that_are_taken_back_are_withdrawn)
{
	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint64_t kept;

		begin(round);
		for (int i = 0; i < 4; i++) {
			give_some();
			if (i == 1)
				kept = output.size;
			offset += (uint64_t)7 * counter.width;
		}
		cr_assert_eq(output.errors, 3);
		cr_assert_eq(output.sink->retract(&output, output.size - kept), 0);
		cr_assert_eq(output.size, kept);
		give_some();
		end(1);
	}
}

Test(verifier, constant_data_is_not_a_counter)
{
	for (unsigned int round = 0; round < 8; round++) {
		begin(round);
		memset(data, round % 2 ? 0 : 0xff, sizeof(data));
		commit((struct pb_stream_piece){ .size = sizeof(data) });
		end(1);
		cr_assert_not_null(strstr(said, "check its width and byte order"), "%s", said);
	}
}
