physbuf_set_thread_limit(3)

# NAME

physbuf_set_thread_limit - limit the number of threads that share a copy

# LIBRARY

DMA memory library (_libphysbuf_, _-lphysbuf_)

# SYNOPSIS

*#include <physbuf.h>*

*void physbuf_set_thread_limit(unsigned int* _threads_*);*

# DESCRIPTION

Worker threads share large copies and fills, and the work of faulting in a new
buffer. *physbuf_set_thread_limit*() limits each such call in the process to
_threads_ threads, including the caller. A limit of 1 means no workers. 0
restores the default, which is *PHYSBUF_THREADS* if that is set. Calls in
progress keep their previous limit.

Whatever the limit, a call uses no more threads than:

- 16;
- the number of CPUs in the union of the affinity masks of the calling thread
  and the main thread; and
- the number of whole CPUs in the cgroup's quota, which is read once.

Set the limit before *physbuf_prepare*(3). That function starts the workers for
staged copies, and the limit at that time also determines how much bounce buffer
memory is allocated for the GPU.

## Worker threads

Workers start when a call first needs them, and are named _physbuf-worker_. An
idle worker polls for work for 60 microseconds, then sleeps, and ends after 2
seconds. Those that *physbuf_prepare*(3) or a feed has started stay until the
program's last thread ends. If a worker cannot be started, the call continues
without it. A forked child starts its own workers.

Workers run on the CPUs of both affinity masks. If the caller is bound to a single
CPU, they use the main thread's mask alone, so binding an acquisition thread does
not bind them. They have the caller's nice value and policy, unless that is a
real-time policy.

Callers whose workers would have the same CPUs, policy and nice value share one set
of up to 15. Any other caller has workers of its own, so that a *SCHED_IDLE* thread,
for example, slows no other thread's copies. There are up to 16 such sets, and a
caller beyond that works alone. *physbuf-threads*(7) covers signals and seccomp.

# ERRORS

None.

# ENVIRONMENT

*PHYSBUF_THREADS*
	The default limit, in decimal. It is read once, when a limit is first
	needed. A value that is not a positive integer is ignored. A privileged
	program, such as one that is set-user-ID or has file capabilities, ignores
	the variable; see *secure_getenv*(3).

# VERSIONS

Since libphysbuf 1.0 (symbol version PHYSBUF_1.0).

# EXAMPLES

```
#include <physbuf.h>

/* Leave most of the cores to the signal processing. */
int set_up(struct physbuf *buf, unsigned int cores)
{
	physbuf_set_thread_limit(1 + cores / 4);
	return physbuf_prepare(buf, 0);
}
```

# SEE ALSO

*physbuf_copy*(3), *physbuf-performance*(7), *physbuf-threads*(7), *taskset*(1)
