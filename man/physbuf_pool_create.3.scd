physbuf_pool_create(3)

# NAME

physbuf_pool_create, physbuf_pool_get, physbuf_pool_put, physbuf_pool_put_async, physbuf_pool_close - fixed-size blocks of one buffer

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_pool_create(struct physbuf_pool \*\**_pool_*, struct physbuf \**_buf_*, size_t* _block_size_*);*

*int physbuf_pool_get(struct physbuf_pool \**_pool_*, void \*\**_block_*, int* _timeout_ms_*);*

*int physbuf_pool_put(struct physbuf_pool \**_pool_*, void \**_block_*);*

*int physbuf_pool_put_async(struct physbuf_pool \**_pool_*, void \**_block_*, struct CUstream_st \**_stream_*);*

*void physbuf_pool_close(struct physbuf_pool \**_pool_*);*

# DESCRIPTION

*physbuf_pool_create*() cuts _buf_ into as many blocks as fit. Block n starts n
times _block_size_ bytes in, so the size sets the alignment. The blocks share the
buffer's pages and its CUDA registration. The pool never touches them, so _buf_
may be uncached or a GPU's. It stays open until the pool is closed.

*physbuf_pool_get*() takes a block, and *physbuf_pool_put*() gives it back. Any
thread may call either. While a block is free and nobody waits, they take no lock
and make no system call. With none free, *physbuf_pool_get*() waits up to
_timeout_ms_: 0 is not at all, and a negative value for ever. A signal does not
end the wait.

*physbuf_pool_put_async*() gives a block back once _stream_ has done all that is
queued on it now, and does not wait for that. It records a CUDA event, which
*physbuf_pool_get*() polls when no other block is free. If CUDA is not running,
the block is free at once. If the current context is not the GPU's primary one,
the call waits for the stream. After a failure the block is still the caller's.

*cudaDeviceReset*() frees the blocks that streams held. So does a GPU fault, which
the *physbuf_pool_get*() that finds it returns.

*physbuf_pool_close*() waits for the blocks that streams hold, and frees _pool_,
which may be NULL. It is the only call that a forked child may make on the pool.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	An argument is NULL; _block_size_ gives no blocks, or more than 4,294,967,294;
	or _block_ is not a block that is out.

*-ETIMEDOUT*
	No block came back in time.

*-EOPNOTSUPP*
	_stream_ is capturing a graph.

*-ENOMEM*
	There is no memory for the pool's list.

*-EPERM*
	The pool was made before a fork.

CUDA's errors are passed on as they are by a copy.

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

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_open*(3), *physbuf_copy_async*(3), *physbuf-ring*(7)
