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

Copies work without these functions, but the first copy then waits for the setup, whose
cost *physbuf-performance*(7) gives. _gpu_ is a CUDA device number.

*physbuf_prepare*() initializes CUDA, registers (page-locks) _buf_, and loads the gather
kernel for batches. If copies will be staged, it also allocates the bounce buffers and
starts the worker threads. It may wait for the whole GPU. Later copies between _buf_ and
_gpu_ do not register, load or allocate anything but a thread for an asynchronous one,
so they neither stall an acquisition nor deadlock with a resident kernel. Open or wrap
any other memory, and prepare it too.

*A failed registration is not an error*, because staged copies still work. Check
*physbuf_cuda_state*(3), or make it an error with *cuda=on* in the spec. Call
*physbuf_prepare*() again after *cudaDeviceReset*(), after raising the thread limit, or
to retry a registration or a gather kernel that failed. Otherwise it does nothing more.

*physbuf_warm_up*() initializes CUDA in a background thread, and returns at once. Call
it first, then open buffers and set up the card while it runs. It leaves a missing
driver or GPU for a later call to report. The calling thread waits for the warm-up when
it exits or calls *exit*(3). No other thread may call *exit*(3) meanwhile, because that
can crash the driver. Do not warm up before a *fork*(2) whose child needs CUDA.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EINVAL*
	_buf_ is NULL.

*-EAGAIN*
	The warm-up thread could not be started.

They can also fail with the errors that *physbuf-cuda*(7) lists: *-ENODEV*, *-ENOMEM*,
*-EOPNOTSUPP*, *-EPERM* and *-EIO*.

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf_copy*(3), *physbuf_explain*(3), *physbuf-cuda*(7), *physbuf-resident*(7)
