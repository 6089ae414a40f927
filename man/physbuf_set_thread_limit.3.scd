physbuf_set_thread_limit(3)

# NAME

physbuf_set_thread_limit - limit the number of threads that share a copy

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*void physbuf_set_thread_limit(unsigned int* _threads_*);*

# DESCRIPTION

Worker threads share large copies and fills, and the work of faulting in a large mapping.
*physbuf_set_thread_limit*() limits each later such call in the process to _threads_
threads, including the caller, so 1 means no workers. 0 restores the default.

Whatever the limit, a call uses at most 16 threads. Nor does it use more than there are
CPUs in the caller's and the main thread's affinity masks together, or whole CPUs in the
cgroup's quota, which is read once.

Set the limit before *physbuf_prepare*(3), which starts the workers for staged copies,
and allocates bounce buffers to match.

## Worker threads

Workers start when a call first needs them. If one cannot be started, the call continues
without it. An idle worker polls for about 0.1 ms, then sleeps, and ends after 2
seconds, unless *physbuf_prepare*(3) or a feed started it. A forked child starts its
own. *physbuf-threads*(7) covers signals and seccomp.

Workers run on the CPUs of both affinity masks. If the caller is bound to a single CPU,
they use the main thread's mask alone, so binding an acquisition thread does not bind
them. They have the caller's nice value and policy, unless that is a real-time policy.

Callers share a set of up to 15 workers only if those would have the same CPUs, policy
and nice value. So a *SCHED_IDLE* thread, for example, slows no other thread's copies.
There are up to 16 such sets, and a caller beyond that works alone.

# ERRORS

None.

# ENVIRONMENT

*PHYSBUF_THREADS* is the default limit. It is read once, when first needed. It is
ignored if it is not a positive decimal integer, and in a program that is set-user-ID or
has file capabilities; see *secure_getenv*(3).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# SEE ALSO

*physbuf_copy*(3), *physbuf-performance*(7), *physbuf-threads*(7), *taskset*(1)
