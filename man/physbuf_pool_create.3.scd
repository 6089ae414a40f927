physbuf_pool_create(3)

# NAME

physbuf_pool_create, physbuf_pool_get, physbuf_pool_put, physbuf_pool_put_async, physbuf_pool_close - allocate fixed-size blocks from a buffer

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_pool_create(struct physbuf_pool \*\**_pool_*, struct physbuf \**_buf_*, size_t* _block_size_*);*

*int physbuf_pool_get(struct physbuf_pool \**_pool_*, void \*\**_block_*, int* _timeout_ms_*);*

*int physbuf_pool_put(struct physbuf_pool \**_pool_*, void \**_block_*);*

*int physbuf_pool_put_async(struct physbuf_pool \**_pool_*, void \**_block_*, struct CUstream_st \**_stream_*);*

*void physbuf_pool_close(struct physbuf_pool \**_pool_*);*

# DESCRIPTION

*physbuf_pool_create*() divides _buf_ into as many blocks as fit. Block n starts
at offset n × _block_size_, so the block size determines the alignment. The
blocks share the buffer's pages and its CUDA registration. The pool never
accesses them, so _buf_ may be uncached or GPU memory. The pool holds a
reference to _buf_, so the two may be closed in either order.

*physbuf_pool_get*() allocates a block, and *physbuf_pool_put*() returns it to
the pool. As long as a block is free and no thread
is waiting, they take no lock and make no system call. If no block is free,
*physbuf_pool_get*() waits up to _timeout_ms_. A timeout of 0 does not wait, and
a negative one waits forever. A signal does not end the wait.

*physbuf_pool_put_async*() returns a block in stream order: the block becomes
free after the work that is now queued on _stream_ has completed. The call does
not wait for that. It records a CUDA event, which *physbuf_pool_get*() polls
when no other block is free. If CUDA is not initialized, the block is free at
once. If the current context is not the GPU's primary context, the call waits
for the stream. If the call fails, the caller still owns the block.

*cudaDeviceReset*() frees the blocks that were waiting for a stream. So does a
GPU fault, and the *physbuf_pool_get*() that detects the fault returns its
error.

*physbuf_pool_close*() waits for the pending asynchronous puts, and frees
_pool_, which may be NULL. It is the only call that a forked child may make on
the pool.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL; _block_size_ gives no blocks, or more than
	4,294,967,294; or _block_ is not an allocated block of this pool.

*-ETIMEDOUT*
	No block became free within the timeout.

*-EOPNOTSUPP*
	_stream_ is capturing a graph.

*-ENOMEM*
	The pool's free list, or the record of an asynchronous put, cannot be allocated.

*-EPERM*
	The pool was inherited through *fork*(2).

These functions can also fail with the CUDA errors that *physbuf-cuda*(7) lists.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <physbuf.h>

int upload(struct physbuf_pool *pool, void *on_gpu, size_t size,
	void (*produce)(void *block), struct CUstream_st *stream)
{
	void *block;
	int ret = physbuf_pool_get(pool, &block, 1000);

	if (ret)
		return ret;
	produce(block);
	ret = physbuf_copy_async(on_gpu, block, size, stream);
	if (!ret)
		ret = physbuf_pool_put_async(pool, block, stream);
	if (ret)
		physbuf_pool_put(pool, block);
	return ret;
}
```

# SEE ALSO

*physbuf_copy_async*(3), *physbuf_heap_create*(3), *physbuf_open*(3),
*physbuf-ring*(7)
