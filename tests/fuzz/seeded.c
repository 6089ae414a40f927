/* SPDX-License-Identifier: MIT */
/* Every target, on its seeds and on the same mutations of them each time. */
#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "support/pattern.h"
#include "target.h"

#define ROUNDS 6000
#define ROOM 1024

static char input[ROOM];
static size_t size;
static uint64_t state;

static void insert(const char *piece, size_t length)
{
	size_t at = random_below(&state, size + 1);

	length = MIN(length, ROOM - size);
	memmove(input + at + length, input + at, size - at);
	memcpy(input + at, piece, length);
	size += length;
}

static void mutate(const struct seed *other)
{
	static const char *const pieces[] = {
		"0",
		"9",
		"0x",
		"ffffffffffffffff",
		"18446744073709551615",
		"4294967296",
		"-",
		",",
		"=",
		":",
		" ",
		"\n",
		"\\",
		"\"",
		"$",
		"G",
		"\377\377\377\377",
	};
	size_t at = random_below(&state, size + 1), length = random_below(&state, size - at + 1);
	const char *piece = pieces[random_below(&state, ARRAY_SIZE(pieces))];

	switch (random_below(&state, 6)) {
	case 0:
		input[MIN(at, ROOM - 1)] = (char)random_below(&state, 256);
		break;
	case 1:
		length = MIN(length, 4);
		memmove(input + at, input + at + length, size - at - length);
		size -= length;
		break;
	case 2:
		size = at;
		break;
	case 3:
		at = random_below(&state, other->size);
		insert(other->data + at, random_below(&state, other->size - at + 1));
		break;
	default:
		insert(piece, strlen(piece));
	}
}

/* A test gets a copy of its parameter in another process, so it is a number and no pointer. */
ParameterizedTestParameters(fuzz, mutations_of_the_seeds)
{
	static size_t indices[64];
	size_t count = 0;

	for (; targets[count]; count++)
		indices[count] = count;
	return cr_make_param_array(size_t, indices, count);
}

ParameterizedTest(size_t *index, fuzz, mutations_of_the_seeds, .timeout = 300)
{
	const struct target *target = targets[*index];
	size_t count = 0;

	for (; target->seeds[count].data; count++)
		feed(target, target->seeds[count].data, target->seeds[count].size);
	cr_assert_gt(count, 0, "%s has no seed", target->name);

	for (size_t round = 0; round < ROUNDS; round++) {
		size = 0;
		insert(target->seeds[round % count].data, target->seeds[round % count].size);
		for (uint64_t left = 1 + random_below(&state, 3); left; left--)
			mutate(&target->seeds[random_below(&state, count)]);
		feed(target, input, size);
	}
}
