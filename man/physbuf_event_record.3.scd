physbuf_event_record(3)

# NAME

physbuf_event_record, physbuf_event_query, physbuf_event_wait, physbuf_event_wait_async, physbuf_event_close, physbuf_gpu_wait - wait for a GPU's work without linking CUDA

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*int physbuf_event_record(struct physbuf_event \*\**_event_*, int* _gpu_*, struct CUstream_st \**_stream_*);*

*int physbuf_event_query(struct physbuf_event \**_event_*);*

*int physbuf_event_wait(struct physbuf_event \**_event_*);*

*int physbuf_event_wait_async(struct physbuf_event \**_event_*, int* _gpu_*, struct CUstream_st \**_stream_*);*

*void physbuf_event_close(struct physbuf_event \**_event_*);*

*int physbuf_gpu_wait(int* _gpu_*);*

# DESCRIPTION

These functions order copies for a caller that has the handles of streams but does not
link CUDA, such as a language binding. None of them initializes CUDA or invalidates a
graph capture.

*physbuf_event_record*() makes an event that completes with the work that is queued on
_stream_ now, and stores it at _event_. A default stream is that of _gpu_, or with -1
that of the thread's current GPU. The event may outlive _stream_. A device reset
completes it.

It stores NULL if there is nothing to wait for, and the other functions take NULL as an
event that has completed. That is so if CUDA is not initialized, and if _stream_ is
capturing a graph. In a context that the application created for itself, the call waits
for _stream_ and then stores NULL.

*physbuf_event_query*() tells whether _event_ has completed, and *physbuf_event_wait*()
waits until it has.

*physbuf_event_wait_async*() makes later work on _stream_ wait for _event_, which may be
another GPU's, and returns at once. _gpu_ is as for recording. A graph cannot depend on
work from outside its capture, so if _stream_ is capturing, the call itself waits.

*physbuf_event_close*() frees _event_ without waiting. It changes neither _errno_ nor
*physbuf_error*(3).

*physbuf_gpu_wait*() waits for the work that is queued on every stream of _gpu_, and so
does not return while a resident kernel runs. To be quick, it keeps 2 MiB of GPU memory.

# RETURN VALUE

0 on success, or a negative errno with a message for *physbuf_error*(3).

# ERRORS

*-EAGAIN*
	From *physbuf_event_query*(): _event_ has not completed.

*-EINVAL*
	*physbuf_event_record*() got NULL for _event_.

They can also fail with the errors that *physbuf-cuda*(7) lists, such as *-ENODEV*,
*-ENOMEM*, and *-EOPNOTSUPP* for the legacy default stream during a capture.

# VERSIONS

Since libphysbuf 1.2 (symbol version PHYSBUF_1.2).

# SEE ALSO

*physbuf_copy_async*(3), *physbuf-cuda*(7)
