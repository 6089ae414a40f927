physbuf_prepare(3)

# NAME

physbuf_prepare, physbuf_warm_up - do the one-time CUDA setup before an acquisition starts

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_prepare(struct physbuf \**_buf_*, int* _gpu_*);*

*int physbuf_warm_up(int* _gpu_*);*

# DESCRIPTION

Copies work without these functions, but the first copy then waits for the setup;
see OPENING in *physbuf-performance*(7). Call them to do it before the acquisition.
_gpu_ is a CUDA device number.

*physbuf_prepare*() does all the setup of a first copy between _buf_ and _gpu_.
It initializes CUDA, registers (page-locks) the buffer as *cudaHostRegister*()
does, and loads the gather kernel for batches. If copies of the buffer will be
staged, it also allocates the bounce buffers and starts the worker threads. It
may wait for the whole GPU.

Later copies between the two do not register, load or allocate anything, so they
neither stall an acquisition nor deadlock with a resident kernel. This does not
apply to other memory: open or wrap that, and prepare it too. Call
*physbuf_prepare*() again after *cudaDeviceReset*(), or after raising the thread
limit. A second call also tries again to register a staged buffer, and to load a
gather kernel that failed to load. Otherwise it does nothing.

*A failed registration is not an error*, because staged copies still work.
*physbuf_cuda_state*(3) returns the registration mode, and *physbuf_explain*(3)
says why a faster mode failed. To make it an error, open the buffer with
*cuda=on*.

*physbuf_warm_up*() initializes CUDA on _gpu_ in a background thread, and
returns at once. Call it first, then open buffers and set up the card while it
runs. It does not report a missing driver or GPU; the first call that needs the
GPU does.

The calling thread waits for the warm-up when it exits or calls *exit*(3). No
other thread may call *exit*(3) during the warm-up, because that can crash the
driver. Do not warm up before a *fork*(2) whose child needs CUDA.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_buf_ is NULL.

*-ENODEV*
	There is no such GPU, or no driver; or _buf_ is GPU memory that a device
	reset has freed.

*-EOPNOTSUPP*
	The library was built without CUDA.

*-ENOMEM*
	The CUDA context or the bounce buffers cannot be allocated.

*-EPERM*
	_buf_ was opened, or CUDA was initialized, before this process was forked.

*-EIO*
	A kernel has faulted, or the driver failed in another way.

*-EAGAIN*
	The warm-up thread could not be started.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <err.h>
#include <physbuf.h>

struct physbuf *get_ready(const char *spec)
{
	struct physbuf *buf;

	if (physbuf_warm_up(0) < 0 || physbuf_open(&buf, spec) < 0 ||
		physbuf_prepare(buf, 0) < 0)
		errx(1, "%s", physbuf_error());
	if (physbuf_cuda_state(buf) == PHYSBUF_CUDA_STAGED)
		warnx("copies will use the CPU; see physbuf why %s", spec);
	return buf;
}
```

# SEE ALSO

*physbuf_copy*(3), *physbuf_open*(3), *physbuf-cuda*(7), *physbuf*(7)
