// SPDX-License-Identifier: MIT
/*
 * Each rank sends a buffer to the next rank, first through pinned bounce buffers, which works for
 * any memory and any MPI, and then directly, if this MPI supports this memory.
 *
 *	mpicc mpi.c $(pkg-config --cflags --libs physbuf) -o mpi
 *	mpirun -n 2 ./mpi [SPEC]		such as: gpu:1G
 *
 * Without SPEC it uses GPU memory if there is a GPU, and host memory if not. Both buffers of every
 * rank are opened from SPEC, and overwritten.
 */
#include <err.h>
#include <mpi.h>
#include <physbuf.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define BLOCK ((size_t)4 << 20)

static int rank, next, previous;

/* When a rank exits, the whole job aborts. By default, MPI's own errors abort it too. */
static void must(int ret)
{
	if (ret < 0)
		errx(1, "rank %d: %s", rank, physbuf_error());
}

/* There is no standard query, so assume that an MPI without this extension is not CUDA-aware. */
static bool mpi_is_cuda_aware(void)
{
#if defined(OMPI_HAVE_MPI_EXT_CUDA) || defined(MPIX_GPU_SUPPORT_CUDA)
	return MPIX_Query_cuda_support() == 1;
#else
	return false;
#endif
}

/* MPI pins host memory for the network, or reads it with memcpy(), which is slow if uncached. */
static bool mpi_can_take(const struct physbuf *buf)
{
	if (physbuf_cuda_state(buf) == PHYSBUF_CUDA_DEVICE)
		return mpi_is_cuda_aware();
	return physbuf_flags(buf) & PHYSBUF_DIRECT_IO &&
	       physbuf_cache_type(buf) == PHYSBUF_CACHE_WRITE_BACK;
}

static size_t block_at(size_t offset, size_t size)
{
	return size - offset < BLOCK ? size - offset : BLOCK;
}

/* This also sends in blocks, because an MPI count is an int. */
static void shift_directly(char *dst, const char *src, size_t size)
{
	for (size_t at = 0; at < size; at += BLOCK) {
		int count = (int)block_at(at, size);

		MPI_Sendrecv(src + at, count, MPI_BYTE, next, 0, dst + at, count, MPI_BYTE,
			     previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
}

static void *fetch(struct physbuf_pool *pool, const char *src, size_t size)
{
	void *block;

	must(physbuf_pool_get(pool, &block, -1));
	must(physbuf_copy(block, src, size));
	return block;
}

/* While one block is in flight, the previous one is copied to @dst and the next one from @src. */
static void shift_through_blocks(char *dst, const char *src, size_t size, struct physbuf *pinned)
{
	struct physbuf_pool *pool;
	void *ahead;

	must(physbuf_pool_create(&pool, pinned, BLOCK));
	ahead = fetch(pool, src, block_at(0, size));
	for (size_t at = 0; at < size; at += BLOCK) {
		size_t count = block_at(at, size);
		MPI_Request requests[2];
		MPI_Status statuses[2];
		void *in, *out = ahead;

		must(physbuf_pool_get(pool, &in, -1));
		MPI_Irecv(in, (int)count, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &requests[0]);
		MPI_Isend(out, (int)count, MPI_BYTE, next, 0, MPI_COMM_WORLD, &requests[1]);
		if (at + count < size)
			ahead = fetch(pool, src + at + count, block_at(at + count, size));
		MPI_Waitall(2, requests, statuses);

		must(physbuf_pool_put(pool, out));
		must(physbuf_copy_async(dst + at, in, count, NULL));
		must(physbuf_pool_put_async(pool, in, NULL));
	}
	physbuf_pool_close(pool); /* waits for the last copies */
}

static unsigned char sample(int sender, size_t offset)
{
	return (unsigned char)((offset + 1) * (2 * sender + 1) * 0x9e3779b97f4a7c15 >> 56);
}

static void produce(struct physbuf *buf, unsigned char *scratch)
{
	for (size_t i = 0; i < physbuf_size(buf); i++)
		scratch[i] = sample(rank, i);
	must(physbuf_copy(physbuf_data(buf), scratch, physbuf_size(buf)));
}

/* Also clears @buf, so that the next transfer has to deliver everything again. */
static void consume(struct physbuf *buf, unsigned char *scratch, const char *way)
{
	size_t size = physbuf_size(buf);

	must(physbuf_copy(scratch, physbuf_data(buf), size));
	for (size_t i = 0; i < size; i++)
		if (scratch[i] != sample(previous, i))
			errx(1, "rank %d: byte %zu, sent %s, is wrong", rank, i, way);
	must(physbuf_fill(physbuf_data(buf), 0, size));
	printf("rank %d: %zu bytes of %s memory came from rank %d %s\n", rank, size,
	       physbuf_source(buf), previous, way);
}

int main(int argc, char **argv)
{
	const char *spec = argc > 1 ? argv[1] : "gpu:64M";
	struct physbuf *src, *dst, *pinned;
	unsigned char *scratch;
	int provided, ranks, direct, ret;

	/* The library's copies may use threads, which never call MPI. */
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;

	ret = physbuf_open(&src, spec);
	if (ret < 0 && argc < 2) {
		printf("rank %d: using host memory: %s\n", rank, physbuf_error());
		spec = "64M";
		ret = physbuf_open(&src, spec);
	}
	must(ret);
	must(physbuf_open(&dst, spec));
	must(physbuf_openf(&pinned, "%zu", 4 * BLOCK));
	scratch = malloc(physbuf_size(src));
	if (!scratch)
		err(1, "rank %d", rank);

	produce(src, scratch);
	shift_through_blocks(physbuf_data(dst), physbuf_data(src), physbuf_size(src), pinned);
	consume(dst, scratch, "through bounce buffers");

	direct = mpi_can_take(src) && mpi_can_take(dst);
	MPI_Allreduce(MPI_IN_PLACE, &direct, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
	if (direct) {
		shift_directly(physbuf_data(dst), physbuf_data(src), physbuf_size(src));
		consume(dst, scratch, "directly");
	}

	/* MPI may hold registrations of the memory until it is finalized. */
	MPI_Finalize();
	free(scratch);
	physbuf_close(pinned);
	physbuf_close(dst);
	physbuf_close(src);
	return 0;
}
