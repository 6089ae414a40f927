/* SPDX-License-Identifier: MIT */
/*
 * A seccomp filter may kill a thread that sets an affinity or a policy, and a process cannot read
 * its filter. So under a filter, these are set only if the caller's differ from the main thread's,
 * which shows that the program has made the same system call itself.
 */
#include "thread/thread.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

#include "system/system.h"

#define NAME_PREFIX "physbuf-"
#define PRIORITY_MAX 99

/* musl's default is 128 KiB, and some threads run the application's callbacks. */
#define STACK_MIN MIB

/* The scheduling of a new thread, and which parts of it are not simply inherited. */
struct scheduling {
	cpu_set_t cpus;
	int policy, priority;
	bool set_cpus, set_policy;
};

static int policy_of(pid_t thread)
{
	int policy = sched_getscheduler(thread);

	return policy < 0 ? SCHED_OTHER : policy & ~SCHED_RESET_ON_FORK;
}

static bool is_realtime(int policy)
{
	return policy == SCHED_FIFO || policy == SCHED_RR;
}

bool pb_is_realtime(void)
{
	return is_realtime(policy_of(0));
}

bool pb_is_low_priority(void)
{
	return policy_of(0) == SCHED_IDLE || getpriority(PRIO_PROCESS, 0) > 0;
}

/* If the kernel gives only one of the masks, it stands for both. */
static bool read_masks(cpu_set_t *own, cpu_set_t *mains)
{
	bool has_own = !sched_getaffinity(0, sizeof(*own), own);
	bool has_mains = !sched_getaffinity(getpid(), sizeof(*mains), mains);

	if (!has_own && !has_mains)
		return false;
	if (!has_own)
		*own = *mains;
	if (!has_mains)
		*mains = *own;
	return true;
}

bool pb_allowed_cpus(cpu_set_t *cpus)
{
	cpu_set_t mains;

	if (!read_masks(cpus, &mains))
		return false;
	CPU_OR(cpus, cpus, &mains);
	return true;
}

/*
 * The main thread's CPUs count as well as the caller's. A caller that is bound to one CPU keeps
 * it busy, and the CPU may be isolated, so that the kernel would never move a thread away from it.
 */
static void choose_cpus(struct scheduling *new)
{
	cpu_set_t own;

	if (!read_masks(&own, &new->cpus))
		return;
	if (CPU_COUNT(&own) > 1)
		CPU_OR(&new->cpus, &new->cpus, &own);
	new->set_cpus = !CPU_EQUAL(&new->cpus, &own);
}

/* An urgent thread outranks a real-time caller, which could otherwise poll for it for ever. */
static struct scheduling choose(bool urgent)
{
	struct scheduling new = { .policy = policy_of(0) };
	struct sched_param param = { 0 };

	choose_cpus(&new);
	if (!is_realtime(new.policy) || (pb_has_seccomp() && new.policy == policy_of(getpid())))
		return new;

	new.set_policy = true;
	if (urgent && !sched_getparam(0, &param))
		new.priority = MIN(param.sched_priority + 1, PRIORITY_MAX);
	else
		new.policy = SCHED_OTHER;
	return new;
}

/* FNV-1a, a word at a time, with a shift that carries the high bits down. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x100000001b3;
	return hash ^ hash >> 29;
}

uint64_t pb_spawn_class(void)
{
	struct scheduling new = choose(false);
	uint64_t words[sizeof(new.cpus) / sizeof(uint64_t)], hash = 0xcbf29ce484222325;

	memcpy(words, &new.cpus, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = mix(hash, words[i]);
	hash = mix(hash, (uint64_t) new.policy);
	hash = mix(hash, (uint64_t)getpriority(PRIO_PROCESS, 0));
	return mix(hash, pb_has_seccomp()) ?: 1;
}

/* The kernel kills the process for a fault whose signal is blocked, even if there is a handler. */
static void block_signals(sigset_t *before)
{
	static const int faults[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, before);
}

/* The creator applies attributes, so they hold even if the thread could not run without them. */
static int create(pthread_t *thread, const struct scheduling *new, void *(*run)(void *argument),
		  void *argument)
{
	struct sched_param param = { .sched_priority = new->priority };
	pthread_attr_t attributes;
	size_t stack;
	int ret;

	pthread_attr_init(&attributes);
	if (!pthread_attr_getstacksize(&attributes, &stack) && stack < STACK_MIN)
		pthread_attr_setstacksize(&attributes, STACK_MIN);
#ifdef __GLIBC__
	if (new->set_cpus)
		pthread_attr_setaffinity_np(&attributes, sizeof(new->cpus), &new->cpus);
#endif
	if (new->set_policy) {
		pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
		pthread_attr_setschedpolicy(&attributes, new->policy);
		pthread_attr_setschedparam(&attributes, &param);
	}
	ret = pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
#ifndef __GLIBC__
	if (!ret && new->set_cpus) /* musl has no attribute for this */
		pthread_setaffinity_np(*thread, sizeof(new->cpus), &new->cpus);
#endif
	return ret;
}

static int spawn(void *(*run)(void *argument), void *argument, const char *name, bool urgent)
{
	PB_DEFER_CANCEL();
	struct scheduling new = choose(urgent);
	pthread_t thread;
	sigset_t before;
	int ret;

	/* Inherit what cannot be set: a priority above RLIMIT_RTPRIO, or another cpuset's CPUs. */
	block_signals(&before);
	ret = create(&thread, &new, run, argument);
	if (ret == EPERM && new.set_policy) {
		new.set_policy = false;
		ret = create(&thread, &new, run, argument);
	}
	if (ret && ret != EAGAIN && (new.set_cpus || new.set_policy)) {
		new.set_cpus = new.set_policy = false;
		ret = create(&thread, &new, run, argument);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (ret) {
		errno = ret;
		return pb_fail(-ret, "cannot start a thread: %m; check ulimit -u and pids.max");
	}

	pb_fork_block(); /* naming another thread opens a file */
	pthread_setname_np(thread, name);
	pb_fork_unblock();
	pthread_detach(thread);
	return 0;
}

int pb_spawn(void *(*run)(void *argument), void *argument, const char *name)
{
	return spawn(run, argument, name, false);
}

int pb_spawn_urgent(void *(*run)(void *argument), void *argument, const char *name)
{
	return spawn(run, argument, name, true);
}

struct tally {
	struct pb_task main;
	long ours;
};

/* The application's threads inherit the main thread's name, which may have the same prefix. */
static void count_ours(const struct pb_task *task, void *context)
{
	struct tally *tally = context;

	tally->ours += !strncmp(task->name, NAME_PREFIX, strlen(NAME_PREFIX)) &&
		       strcmp(task->name, tally->main.name) != 0;
}

static bool only_ours_are_left(pid_t pid)
{
	struct tally tally = { 0 };

	PB_KEEP_ERROR();
	return !pb_task_read(&tally.main, PB_LIVE, pid, pid) && tally.main.state == 'Z' &&
	       !pb_tasks_walk(PB_LIVE, pid, count_ours, &tally) &&
	       tally.ours == tally.main.threads - 1;
}

bool pb_threads_orphaned(void)
{
	bool orphaned;
	char byte;

	/* The link works for as long as the main thread lives. */
	if (readlink("/proc/self/exe", &byte, 1) > 0 || !pb_fork_try_block())
		return false;
	orphaned = only_ours_are_left(getpid());
	pb_fork_unblock();
	return orphaned;
}
