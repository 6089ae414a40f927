// SPDX-License-Identifier: MIT
/*
 * mapper PATH OFFSET MIB plain|sync open|closed
 *
 * A program that knows nothing of the library. It maps a file, leaves a child to hold the mapping,
 * and prints that child's pid. The child exits if it is stopped.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct epoll_event event;
	pid_t child;
	int fd;

	if (argc != 6)
		errx(2, "usage: mapper PATH OFFSET MIB plain|sync open|closed");
	fd = open(argv[1], O_RDWR | O_CLOEXEC | (strcmp(argv[4], "sync") ? 0 : O_SYNC));
	if (fd < 0 || mmap(NULL, strtoul(argv[3], NULL, 0) << 20, PROT_READ | PROT_WRITE,
			   MAP_SHARED, fd, strtol(argv[2], NULL, 0)) == MAP_FAILED)
		err(1, "%s", argv[1]);
	if (!strcmp(argv[5], "closed"))
		close(fd);

	child = fork();
	if (child < 0)
		err(1, "fork");
	if (child)
		return printf("%d\n", child) < 0;

	/* Stopping or tracing a process ends this wait with EINTR. */
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	return epoll_wait(epoll_create1(EPOLL_CLOEXEC), &event, 1, -1);
}
