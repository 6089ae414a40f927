/* SPDX-License-Identifier: MIT */
/* The copies of a batch run in any order, so none may write what another reads or writes. */

#include "copy/copy.h"

/* Up to here, comparing every pair is quicker than sorting. */
#define PAIRWISE_MAX 32

struct range {
	uintptr_t start, end;
};

static struct range range_of(const void *pointer, size_t size)
{
	return (struct range){ (uintptr_t)pointer, (uintptr_t)pointer + size };
}

static bool meet(struct range a, struct range b)
{
	return MAX(a.start, b.start) < MIN(a.end, b.end);
}

static struct range hull(struct range a, struct range b)
{
	return (struct range){ MIN(a.start, b.start), MAX(a.end, b.end) };
}

/* Fail if two copies touch @bytes, and one of them writes. */
static int check_bytes(const struct physbuf_copy_op *ops, size_t count, struct range bytes)
{
	size_t writer = 0;

	while (writer < count && !meet(range_of(ops[writer].dst, ops[writer].size), bytes))
		writer++;
	for (size_t i = 0; writer < count && i < count; i++) {
		bool writes = meet(range_of(ops[i].dst, ops[i].size), bytes);

		if (i != writer && (writes || meet(range_of(ops[i].src, ops[i].size), bytes)))
			return pb_fail(
				-EINVAL,
				"the destination of copy %zu of the batch overlaps the %s of "
				"copy %zu, and they may run in any order; put them in separate "
				"batches",
				writer, writes ? "destination" : "source", i);
	}
	return 0;
}

/* A radix sort on the address @bits that vary. Returns whichever of the arrays has the result. */
static struct range *sort(struct range *from, struct range *to, size_t count, uintptr_t bits)
{
	while (bits) {
		int shift = __builtin_ctzl(bits);
		struct range *sorted = to;
		uint32_t next[257] = { 0 };

		for (size_t i = 0; i < count; i++)
			next[1 + (uint8_t)(from[i].start >> shift)]++;
		for (size_t digit = 1; digit < 256; digit++)
			next[digit] += next[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[next[(uint8_t)(from[i].start >> shift)]++] = from[i];
		bits &= ~((uintptr_t)0xff << shift);
		to = from;
		from = sorted;
	}
	return from;
}

/* The first of the @sorted ranges that ends after @address, or else the last. */
static struct range search(const struct range *sorted, size_t count, uintptr_t address)
{
	for (; count > 1; count -= count / 2)
		sorted += sorted[count / 2 - 1].end <= address ? count / 2 : 0;
	return *sorted;
}

/* @all is the hull of the destinations. */
static int check_by_sorting(const struct physbuf_copy_op *ops, size_t count, struct range all)
{
	struct range *dsts = reallocarray(NULL, 2 * count, sizeof(*dsts)), *sorted;
	uintptr_t bits = 0;
	size_t used = 0;
	int ret = 0;

	if (!dsts)
		return pb_fail(-ENOMEM, "out of memory to check a batch of %zu copies", count);
	for (size_t i = 0; i < count; i++) {
		dsts[used] = range_of(ops[i].dst, ops[i].size);
		bits |= ops[i].size ? dsts[used++].start ^ all.start : 0;
	}
	sorted = sort(dsts, dsts + count, used, bits);
	for (size_t i = 1; i < used && !ret; i++)
		if (meet(sorted[i - 1], sorted[i]))
			ret = check_bytes(ops, count, range_of((void *)sorted[i].start, 1));
	for (size_t i = 0; i < count && !ret; i++) {
		struct range src = range_of(ops[i].src, ops[i].size);
		struct range dst = meet(src, all) ? search(sorted, used, src.start) : all;

		if (meet(src, dst))
			ret = check_bytes(ops, count, dst);
	}
	free(dsts);
	return ret;
}

int pb_batch_check_overlap(const struct physbuf_copy_op *ops, size_t count)
{
	struct range dsts = { UINTPTR_MAX, 0 }, srcs = dsts;
	bool rising = true;
	int ret = 0;

	for (size_t i = 0; i < count; i++) {
		if (ops[i].size) {
			rising &= (uintptr_t)ops[i].dst >= dsts.end;
			dsts = hull(dsts, range_of(ops[i].dst, ops[i].size));
			srcs = hull(srcs, range_of(ops[i].src, ops[i].size));
		}
	}
	if (rising && !meet(dsts, srcs))
		return 0;
	if (count > PAIRWISE_MAX)
		return check_by_sorting(ops, count, dsts);
	for (size_t i = 0; i < count && !ret; i++)
		ret = check_bytes(ops, count, range_of(ops[i].dst, ops[i].size));
	return ret;
}
