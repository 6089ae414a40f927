/* SPDX-License-Identifier: MIT */
/* Many copies in one call: check them all, then give the small ones to one kernel. */

#include "buffer/buffer.h"
#include "copy/cpu/routine.h"
#include "copy/staging/staging.h"

#define BATCH_MAX ((size_t)1 << 24)

/* One block of threads moves this much, so that a larger piece spreads over the GPU. */
#define GATHER_BLOCK (32 * KIB)

/* Pieces mostly come from a few regions, and a lookup costs more than moving a piece does. */
#define REGIONS 4

struct regions {
	struct pb_endpoint endpoints[REGIONS];
	unsigned int oldest;
	bool written;
};

/* Every buffer that the batch touches, held from its check until all the work is queued. */
struct holds {
	struct physbuf **bufs;
	size_t count, capacity;
	struct physbuf *first[64]; /* so that most batches allocate nothing */
};

struct batch {
	struct holds *holds;
	struct CUstream_st *stream;
	int gpu;			   /* the first that a piece is on, or -1 */
	const struct pb_cuda_scope *scope; /* NULL while checking */
	struct regions dsts, srcs;
	struct pb_sg_list list;
	bool waited; /* for the stream, so that the CPU may read sources */
};

static int grow(struct holds *holds)
{
	bool on_stack = holds->bufs == holds->first;
	struct physbuf **bufs =
		reallocarray(on_stack ? NULL : holds->bufs, 2 * holds->capacity, sizeof(void *));

	if (!bufs)
		return pb_fail(-ENOMEM, "out of memory for the list of the batch's buffers");
	if (on_stack)
		memcpy(bufs, holds->first, sizeof(holds->first));
	holds->bufs = bufs;
	holds->capacity *= 2;
	return 0;
}

/* If two batches take turns at marking @buf, each only holds it more than once. */
static int hold(struct holds *holds, struct physbuf *buf)
{
	if (!buf || buf->batch == holds)
		return 0;
	if (holds->count == holds->capacity && grow(holds))
		return -ENOMEM;
	buf->users++;
	atomic_store_explicit(&buf->batch, holds, memory_order_relaxed);
	holds->bufs[holds->count++] = buf;
	return 0;
}

static void release_all(struct holds *holds)
{
	for (size_t i = 0; i < holds->count; i++) {
		atomic_store_explicit(&holds->bufs[i]->batch, NULL, memory_order_relaxed);
		pb_registry_release(holds->bufs[i]);
	}
	if (holds->bufs != holds->first)
		free(holds->bufs);
}

static void put_regions(struct regions *regions)
{
	for (size_t i = 0; i < REGIONS; i++)
		pb_endpoint_put(&regions->endpoints[i]);
	*regions = (struct regions){ .written = regions->written };
}

static int look_up(struct batch *batch, struct regions *regions, const void *pointer, size_t size,
		   const struct pb_endpoint **found)
{
	struct pb_endpoint *endpoint = &regions->endpoints[regions->oldest++ % REGIONS];
	int ret;

	pb_endpoint_put(endpoint);
	ret = pb_endpoint_get(endpoint, pointer, size, regions->written);
	*found = endpoint;
	if (ret || !batch->scope)
		return ret ?: hold(batch->holds, endpoint->buf);
	ret = pb_endpoint_attach(endpoint, pointer, batch->scope);
	return ret ?: pb_endpoint_queued(endpoint, batch->scope, batch->stream);
}

static inline int find(struct batch *batch, struct regions *regions, const void *pointer,
		       size_t size, const struct pb_endpoint **found)
{
	for (size_t i = 0; i < REGIONS; i++) {
		*found = &regions->endpoints[i];
		if (pb_endpoint_covers(*found, pointer, size))
			return 0;
	}
	return look_up(batch, regions, pointer, size, found);
}

static int find_both(struct batch *batch, const struct physbuf_copy_op *op,
		     const struct pb_endpoint **dst, const struct pb_endpoint **src)
{
	int ret = find(batch, &batch->dsts, op->dst, op->size, dst);

	return ret ? ret : find(batch, &batch->srcs, op->src, op->size, src);
}

static int check(struct batch *batch, const struct physbuf_copy_op *op)
{
	struct pb_rows rows = pb_one_row(op->dst, op->src, op->size);
	const struct pb_endpoint *dst, *src;
	int ret = pb_rows_check(&rows) ?: find_both(batch, op, &dst, &src);

	if (!ret && dst->buf && src->buf)
		ret = pb_check_aliases(&rows, dst->buf, src->buf);
	if (!ret && batch->gpu < 0)
		batch->gpu = pb_endpoints_gpu(dst, src);
	return ret;
}

static int copy_alone(struct batch *batch, const struct physbuf_copy_op *op)
{
	return pb_transfer(pb_one_row(op->dst, op->src, op->size), batch->stream, false);
}

/* The first copy of a batch that has no GPU endpoint waits for the stream, on behalf of all. */
static int copy_on_host(struct batch *batch, const struct physbuf_copy_op *op)
{
	if (batch->waited)
		return physbuf_copy(op->dst, op->src, op->size);
	batch->waited = true;
	return copy_alone(batch, op);
}

static bool add_piece(struct pb_sg_list *list, const struct physbuf_copy_op *op,
		      const struct pb_endpoint *dst, const struct pb_endpoint *src)
{
	uintptr_t to = (uintptr_t)op->dst + dst->to_device,
		  from = (uintptr_t)op->src + src->to_device;

	if (src->type == PB_MEMORY_PAGEABLE)
		return pb_sg_pack(list, to, op->src, op->size, src->uncached ? PB_STREAM_SRC : 0);
	if (dst->type == PB_MEMORY_PAGEABLE)
		return pb_sg_fetch(list, op->dst, from, op->size,
				   dst->uncached ? PB_STREAM_DST : 0);
	return pb_sg_add(list, to, from, op->size);
}

static int add_to_list(struct batch *batch, struct physbuf_copy_op op,
		       const struct pb_endpoint *dst, const struct pb_endpoint *src)
{
	size_t left = op.size;
	int ret = 0;

	if (src->type == PB_MEMORY_PAGEABLE && !batch->waited) {
		batch->waited = true;
		ret = pb_cuda_stream_wait(batch->stream);
	}

	while (left && !ret) {
		op.size = MIN(left, GATHER_BLOCK);
		if (!batch->list.buffer) {
			ret = pb_sg_start(&batch->list, batch->scope->gpu);
		} else if (!add_piece(&batch->list, &op, dst, src)) {
			ret = pb_sg_submit(&batch->list, batch->stream);
		} else {
			op.dst = (char *)op.dst + op.size;
			op.src = (const char *)op.src + op.size;
			left -= op.size;
		}
	}
	return ret;
}

static int gather(struct batch *batch, const struct physbuf_copy_op *op)
{
	struct pb_copy copy = { .rows = pb_one_row(op->dst, op->src, op->size) };
	int ret = find_both(batch, op, &copy.dst, &copy.src);

	if (ret)
		return ret;
	if (pb_plan_gather(&copy, batch->scope->gpu))
		return add_to_list(batch, *op, copy.dst, copy.src);
	return copy_alone(batch, op);
}

static inline int each(struct batch *batch, const struct physbuf_copy_op *ops, size_t count,
		       int (*handle)(struct batch *batch, const struct physbuf_copy_op *op))
{
	int ret = 0;

	for (size_t i = 0; i < count && !ret; i++) {
		ret = ops[i].size ? handle(batch, &ops[i]) : 0;
		if (ret)
			ret = pb_fail(ret, "copy %zu of the batch: %s", i, physbuf_error());
	}
	if (!ret && batch->list.buffer)
		ret = pb_sg_submit(&batch->list, batch->stream);
	pb_sg_end(&batch->list);
	put_regions(&batch->dsts);
	put_regions(&batch->srcs);
	return ret;
}

static int check_capture(struct batch *batch, const struct physbuf_copy_op *op)
{
	return pb_check_capture(pb_one_row(op->dst, op->src, op->size), batch->stream);
}

/* The gather kernel's list is reused by later batches, so a graph gets a node for each copy. */
static int capture(struct batch *batch, const struct physbuf_copy_op *ops, size_t count)
{
	return each(batch, ops, count, check_capture) ?: each(batch, ops, count, copy_alone);
}

static int queue(struct batch *batch, const struct physbuf_copy_op *ops, size_t count)
{
	/* The kernel is loaded into the primary context alone. */
	int ret = batch->scope->foreign || !pb_plan_batch(count) ?
			  0 :
			  pb_gather_setup(batch->scope, false);

	if (ret < 0)
		return ret;
	return ret ? each(batch, ops, count, gather) : each(batch, ops, count, copy_alone);
}

static int run_on_gpu(struct batch *batch, const struct physbuf_copy_op *ops, size_t count)
{
	PB_CUDA_SCOPE(scope);
	int ret = pb_enter_any_stream(&scope, batch->stream, batch->gpu);

	if (ret < 0)
		return ret;
	batch->scope = &scope;
	ret = ret ? capture(batch, ops, count) : queue(batch, ops, count);
	batch->scope = NULL;
	return ret;
}

int physbuf_copy_batch_async(const struct physbuf_copy_op *ops, size_t count,
			     struct CUstream_st *stream)
{
	struct holds holds;
	struct batch batch = { &holds, .stream = stream, .gpu = -1, .dsts.written = true };
	int ret;

	if (count > BATCH_MAX)
		return pb_fail(-E2BIG, "a batch of %zu copies is above the limit of %zu; split it",
			       count, BATCH_MAX);
	if (count && !ops)
		return pb_fail(-EINVAL, "the batch is NULL; pass an array of %zu copies", count);

	holds.bufs = holds.first;
	holds.count = 0;
	holds.capacity = ARRAY_SIZE(holds.first);
	ret = each(&batch, ops, count, check) ?: pb_batch_check_overlap(ops, count);
	if (!ret)
		ret = batch.gpu < 0 ? each(&batch, ops, count, copy_on_host) :
				      run_on_gpu(&batch, ops, count);
	release_all(&holds);
	return ret;
}
