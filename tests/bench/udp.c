/* SPDX-License-Identifier: MIT */
/*
 * udp [MIB [ROUNDS]]
 * Compares the CPU time that "physbuf capture udp://" takes for each byte with that of a bare
 * recvmmsg() loop. Each is a process that fills MIB of cold memory once, from the same sender on
 * loopback. See physbuf-performance(7).
 */
#include <endian.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/base.h"
#include "median.h"
#include "must.h"

#ifndef UDP_SEGMENT
#define UDP_SEGMENT 103
#endif

#define ROUNDS_MAX 99
#define HEADER 8
#define BATCH 64
#define QUEUE_SIZE (32 * MIB) /* as the command asks for */
#define MESSAGE_MAX 65507

struct row {
	const char *name;
	size_t payload;
	bool merged; /* the sender uses UDP_SEGMENT, so the kernel can deliver packets merged */
	double target;
	double costs[2][ROUNDS_MAX]; /* of the baseline, and of the command */
};

static struct row rows[] = {
	{ "8 KiB", 8 * KIB, .target = 1.15 },
	{ "1 KiB", KIB, .target = 1.15 },
	{ "8 KiB, merged", 8 * KIB, true, .target = 1.15 },
	{ "1 KiB, merged", KIB, true, .target = 0.5 },
};

static size_t total = GIB;
static char name[32];
static struct sockaddr_in address = { .sin_family = AF_INET };

/* Binds to a free port of loopback, which becomes @address. */
static int open_socket(void)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), size = QUEUE_SIZE;

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	address.sin_port = 0;
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }))
		err(1, "cannot listen on loopback");
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	return fd;
}

static pid_t start_child(void)
{
	pid_t pid = fork();

	if (pid < 0 || (!pid && prctl(PR_SET_PDEATHSIG, SIGTERM)))
		err(1, "cannot fork");
	return pid;
}

/* It leaves the headers in place, and looks at nothing. */
static _Noreturn void bare_loop(int fd, const struct row *row, char *memory,
				volatile uint64_t *received)
{
	size_t size = HEADER + row->payload;
	struct mmsghdr messages[BATCH];
	struct iovec vectors[BATCH];

	for (size_t i = 0; i < BATCH; i++)
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &vectors[i], .msg_iovlen = 1 };
	for (;;) {
		int count;

		for (size_t i = 0; i < BATCH; i++)
			vectors[i] = (struct iovec){ memory + i * size, size };
		count = recvmmsg(fd, messages, BATCH, MSG_WAITFORONE, NULL);
		if (count < 0)
			err(1, "cannot receive");
		memory += (size_t)count * size;
		*received += (size_t)count * row->payload;
	}
}

static void send_all(const struct row *row)
{
	static char packets[BATCH * (HEADER + 8 * KIB)];
	size_t size = HEADER + row->payload, each = row->merged ? MESSAGE_MAX / size : 1;
	size_t count = BATCH / each;
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0),
	    segment = row->merged ? (int)size : 0;
	struct mmsghdr messages[BATCH];
	struct iovec vectors[BATCH];

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    setsockopt(fd, IPPROTO_UDP, UDP_SEGMENT, &segment, sizeof(segment)))
		err(1, "cannot connect");
	for (size_t i = 0; i < count; i++) {
		vectors[i] = (struct iovec){ packets + i * each * size, each * size };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &vectors[i], .msg_iovlen = 1 };
	}
	for (uint64_t number = 0; (number + BATCH) * size <= total - BATCH * size;) {
		for (size_t i = 0; i < count * each; i++, number++)
			memcpy(packets + i * size, &(uint64_t){ htobe64(number) }, HEADER);
		if (sendmmsg(fd, messages, (unsigned int)count, 0) != (int)count)
			err(1, "cannot send");
	}
	close(fd);
}

static double cpu_ns(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		errx(1, "the receiver has ended");
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* The CPU time that @receiver takes, from its start-up's end until it has emptied its socket. */
static double time_receiver(pid_t receiver, const struct row *row)
{
	double start, end, now;

	usleep(20000);
	start = cpu_ns(receiver);
	send_all(row);
	now = cpu_ns(receiver);
	do {
		end = now;
		usleep(30000);
	} while ((now = cpu_ns(receiver)) - end > 200000);
	return end - start;
}

static void end_child(pid_t pid)
{
	kill(pid, SIGTERM);
	waitpid(pid, NULL, 0);
}

/* Each returns nanoseconds a byte, which is CPU seconds a GB. */
static double run_baseline(const struct row *row)
{
	uint64_t *received = mmap(NULL, sizeof(*received), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int fd = open_socket(), ready[2];
	struct physbuf *buf;
	double cost;
	pid_t pid;

	if (received == MAP_FAILED || pipe(ready))
		err(1, "cannot start the baseline");
	pid = start_child();
	if (!pid) {
		must(physbuf_openf(&buf, "anon:%zu,cuda=off,name=%s", total, name));
		must(physbuf_unlink(name));
		close(ready[1]);
		bare_loop(fd, row, physbuf_data(buf), received);
	}
	close(ready[1]);
	if (read(ready[0], &(char){ 0 }, 1))
		err(1, "cannot wait for the baseline");
	cost = time_receiver(pid, row) / (double)*received;
	end_child(pid);
	close(ready[0]);
	close(fd);
	munmap(received, sizeof(*received));
	return cost;
}

static double run_capture(const struct row *row)
{
	struct physbuf_ring_info info;
	char source[100], memory[48];
	double time;
	pid_t pid;

	close(open_socket());
	snprintf(source, sizeof(source), "udp://127.0.0.1:%d,payload=%zu,header=%d,seq=0:64:be",
		 ntohs(address.sin_port), row->payload, HEADER);
	snprintf(memory, sizeof(memory), "anon:%zu,cuda=off", total);
	pid = start_child();
	if (!pid) {
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
		execlp("physbuf", "physbuf", "capture", "--memory", memory, source, name, NULL);
		err(1, "cannot run physbuf");
	}
	while (physbuf_ring_stat(name, &info) || info.writer_pid != pid) {
		if (waitpid(pid, NULL, WNOHANG))
			errx(1, "physbuf failed");
		usleep(10000);
	}
	time = time_receiver(pid, row);
	must(physbuf_ring_stat(name, &info));
	end_child(pid);
	return time / (double)info.position;
}

static bool report(struct row *row, size_t rounds)
{
	double bare = sort_for_median(row->costs[0], rounds);
	double capture = sort_for_median(row->costs[1], rounds);
	bool met = capture <= row->target * bare;

	printf("  %-14s %8.3f %8.3f %6.3f-%-6.3f %6.2f %6.2f%s\n", row->name, bare, capture,
	       row->costs[1][0], row->costs[1][rounds - 1], capture / bare, row->target,
	       met ? "" : " short");
	return met;
}

int main(int argc, char **argv)
{
	size_t rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : 3;
	bool met = true;

	if (argc > 1)
		total = strtoul(argv[1], NULL, 10) * MIB;
	if (total < 64 * MIB || !rounds || rounds > ROUNDS_MAX)
		errx(2, "usage: udp [MIB, at least 64 [ROUNDS, 1 to 99]]");
	snprintf(name, sizeof(name), "physbuf-bench-%d", getpid());

	printf("%-16s %8s %8s %13s %6s %6s\n", "CPU seconds a GB", "recvmmsg", "capture", "range",
	       "ratio", "target");
	for (struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		fflush(stdout);
		for (size_t round = 0; round < rounds; round++) {
			row->costs[0][round] = run_baseline(row);
			row->costs[1][round] = run_capture(row);
		}
		met &= report(row, rounds);
	}
	return !met;
}
