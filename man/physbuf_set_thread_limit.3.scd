physbuf_set_thread_limit(3)

# NAME

physbuf_set_thread_limit - limit the threads that share a copy

# SYNOPSIS

*#include <physbuf.h>*

*void physbuf_set_thread_limit(unsigned int* _threads_*);*

# DESCRIPTION

Worker threads help with large copies and fills, and with faulting in a new
buffer. This lets at most _threads_ work on any one such call in the process,
the caller among them. So 1 means no workers. 0 brings back the default, which
is *PHYSBUF_THREADS* if that is set. Calls that have begun keep the limit that
they had.

Whatever the limit, a call uses no more threads than:

- 16;
- the CPUs in the affinity masks of the calling thread and the main thread
  together; and
- the whole CPUs in the cgroup's quota, which is read once.

Set the limit before *physbuf_prepare*(3). That starts the workers which a
staged buffer needs, and the limit at that time also decides how much staging
memory the GPU gets.

## The workers

They start when a call first needs them, are called _physbuf-worker_, and stay
until the process ends, even if the limit is lowered. All calls share them, so
there are at most 15. One that has no work looks for more for 60 microseconds,
and then sleeps.

They run on the CPUs of those two masks, so binding an acquisition thread to one
CPU does not bind them. They block all signals, and do not keep a real-time
policy. If one cannot be started, the call goes on without it. A forked child
starts its own.

# ENVIRONMENT

*PHYSBUF_THREADS*
	The default limit, in decimal. It is read once, when a limit is first
	needed. A value that is not a number from 1 up is ignored. A privileged
	program, such as one that is set-user-ID or has file capabilities,
	ignores the variable; see *secure_getenv*(3).

# ERRORS

None.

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

# VERSIONS

PHYSBUF_1.0

# SEE ALSO

*physbuf_copy*(3), *physbuf-performance*(7), *physbuf*(7), *taskset*(1)
