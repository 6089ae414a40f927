/* SPDX-License-Identifier: MIT */
/* One owner for a range, and none once that owner has closed it or died. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "common.h"

#define PART "offset=0x120000000,size=1M"

static void stop(pid_t pid)
{
	cr_assert_eq(kill(pid, SIGKILL), 0);
	waitpid(pid, NULL, 0);
}

/* Start a process that opens the reservation and then forks. Returns once both are asleep. */
static pid_t start_holder(pid_t *its_child)
{
	struct physbuf *buf;
	int ready[2];
	pid_t pid;

	cr_assert_eq(pipe(ready), 0);
	pid = fork();
	if (!pid) {
		if (physbuf_open(&buf, "reserved"))
			_exit(1);
		if (!fork() && write(ready[1], &(pid_t){ getpid() }, sizeof(pid)) < 0)
			_exit(1);
		pause();
	}
	close(ready[1]);
	cr_assert_eq(read(ready[0], its_child, sizeof(pid)), sizeof(pid));
	return pid;
}

Test(one, a_range_has_one_owner_by_every_route)
{
	struct physbuf *buf = must_open("reserved:4K@0x1200ff000,readonly"), *other;

	cr_assert_eq(mknod("/dev/other-mem", S_IFCHR | 0600, makedev(1, 1)), 0);
	assert_fails(try_open("file:/dev/other-mem," PART), -EBUSY, "4 KiB at 0x1200ff000");
	unlink("/dev/other-mem");
	assert_fails(try_open("reserved"), -EBUSY, "nonexclusive");
	assert_fails(try_open(WHOLE ",nonexclusive,force"), -EBUSY, "held by another");
	assert_fails(physbuf_open_fd(&other, open_devmem(O_RDWR), PART), -EBUSY, "held by another");
	assert_ok(try_open("reserved:4K@0x120100000"));

	physbuf_close(buf);
	assert_ok(try_open("reserved"));
}

Test(one, nonexclusive_openers_share_until_the_last_closes)
{
	struct physbuf *first = must_open(WHOLE ",nonexclusive");
	struct physbuf *second = must_open(WHOLE ",nonexclusive,readonly");

	physbuf_close(first);
	assert_fails(try_open(WHOLE), -EBUSY, "held by another");
	physbuf_close(second);
	assert_ok(try_open(WHOLE));
}

Test(one, parts_fill_the_gaps)
{
	struct physbuf *first = must_open("reserved:100M");

	cr_assert_eq(address_of(first), BASE);
	cr_assert_eq(address_of(must_open("reserved:100M")), BASE + 100 * MIB);
	assert_fails(try_open("reserved:57M"), -EBUSY, "no free part of 57 MiB");
	cr_assert_eq(address_of(must_open("reserved:56M")), BASE + 200 * MIB);
	physbuf_close(first);
	cr_assert_eq(address_of(must_open("reserved:1")), BASE);
}

Test(one, the_lock_is_not_on_the_callers_descriptor)
{
	struct physbuf *buf, *other;
	int fd = open_devmem(O_RDWR);

	assert_ok(physbuf_open_fd(&buf, fd, PART));
	assert_fails(physbuf_open_fd(&other, fd, PART), -EBUSY, "held by another");
	physbuf_close(buf);
	assert_ok(try_open("reserved"));
}

Test(one, a_descriptor_still_locks_once_privileges_are_gone)
{
	struct physbuf *first, *second;
	int fd = open_devmem(O_RDWR);

	cr_assert_eq(seteuid(65534), 0);
	assert_ok(physbuf_open_fd(&first, fd, PART ",force"));
	assert_fails(physbuf_open_fd(&second, fd, PART ",force"), -EBUSY, "held by another");
	physbuf_close(first);

	assert_ok(physbuf_open_fd(&first, fd, PART ",force,nonexclusive"));
	assert_ok(physbuf_open_fd(&second, fd, PART ",force,nonexclusive"));
	cr_assert_eq(seteuid(0), 0);
	physbuf_close(first);
	assert_fails(try_open("reserved"), -EBUSY, "held by another");
	physbuf_close(second);
	assert_ok(try_open("reserved"));
}

Test(one, a_killed_owner_releases_it_though_its_child_lives)
{
	pid_t child, holder = start_holder(&child);

	assert_fails(try_open("reserved:4K"), -EBUSY, "held by another");
	stop(holder);
	assert_ok(try_open("reserved"));
	stop(child);
}

Test(one, close_releases_it_though_a_child_holds_the_descriptor)
{
	struct physbuf *buf = must_open("reserved");
	pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); /* runs no fork handlers */

	if (!child)
		pause();
	physbuf_close(buf);
	assert_ok(try_open("reserved"));
	stop(child);
}

Test(one, a_child_that_closes_leaves_the_parents_lock)
{
	struct physbuf *buf = must_open("reserved:1M");
	pid_t child = fork();
	int status;

	if (!child) {
		physbuf_close(buf);
		_exit(0);
	}
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert_eq(status, 0);
	assert_fails(try_open("reserved"), -EBUSY, "held by another");
	exchange(buf, BASE);
}

Test(one, a_failed_open_keeps_no_lock_mapping_or_descriptor)
{
	int first = dup(0), second = dup(0);
	struct physbuf *buf;

	close(first);
	close(second);
	cr_assert_eq(try_open("reserved,cache=wc"), -EOPNOTSUPP);
	cr_assert_eq(dup(0), first);
	cr_assert_eq(dup(0), second);

	assert_fails(physbuf_open_fd(&buf, open_devmem(O_RDONLY), PART), -EACCES, "add readonly");
	cr_assert_null(line_with("/proc/locks", "OFDLCK"));
	cr_assert_null(line_with("/proc/self/maps", "/dev/mem"));
}
