physbuf_prepare(3)

# NAME

physbuf_prepare, physbuf_warm_up - get a GPU ready before the data comes

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_prepare(struct physbuf \**_buf_*, int* _gpu_*);*

*int physbuf_warm_up(int* _gpu_*);*

# DESCRIPTION

Neither call is needed for a copy to work. They move its one-off costs, which
reach hundreds of milliseconds, to before the acquisition. _gpu_ is a CUDA
device number.

*physbuf_prepare*() does all that a first copy between _buf_ and _gpu_ would. It
starts CUDA, registers the buffer, and loads the kernel for batches. If the
buffer will be staged, it also allocates the staging memory and starts the
worker threads. It may wait for the whole GPU.

Later copies between the two then register, load and allocate nothing, so they
neither stall an acquisition nor deadlock with a resident kernel. That does not
cover other memory: open or wrap it, and prepare it too. Call it again after
*cudaDeviceReset*(), or after raising the thread limit. Otherwise a second call
does nothing.

*A refused registration is no error*, since copies still work, by staging.
*physbuf_cuda_state*(3) gives the outcome and *physbuf_explain*(3) the reason.
To make it an error, open the buffer with *cuda=on*.

*physbuf_warm_up*() starts CUDA on _gpu_ in a thread of its own, and returns at
once. Call it first, and open buffers and set up the card meanwhile. It does not
report a missing driver or GPU: the first call that needs the GPU does.
The thread that called it waits for the warm-up when it ends or calls *exit*(3).
No other thread may call *exit*(3) meanwhile: the driver can crash if that
happens while it starts. Do not warm up before a *fork*(2) whose child needs
CUDA.

# RETURN VALUE

0, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_buf_ is NULL.

*-ENODEV*
	There is no such GPU, or no driver; or _buf_ is GPU memory that a reset
	has freed.

*-EOPNOTSUPP*
	The library was built without CUDA.

*-ENOMEM*
	There is no memory for the context or for staging.

*-EPERM*
	_buf_ was opened, or CUDA was started, before this process was forked.

*-EIO*
	A kernel has faulted, or the driver failed in another way.

*-EAGAIN*
	The warm-up thread could not be started.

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

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_copy*(3), *physbuf_open*(3), *physbuf-cuda*(7), *physbuf*(7)
