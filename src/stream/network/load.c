/* SPDX-License-Identifier: MIT */
/*
 * The load of ZeroMQ's threads, from the scheduler's statistics. The CPU time of the process would
 * include the threads that copy, and would be low just when there are too few cores.
 */
#include "stream/network/load.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#define TEXT_MAX 80

static bool read_text(char text[TEXT_MAX], DIR *tasks, const char *task, const char *file)
{
	char path[NAME_MAX + 16];
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", task, file);
	fd = openat(dirfd(tasks), path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	size = read(fd, text, TEXT_MAX - 1);
	close(fd);
	text[MAX(size, 0)] = '\0';
	return size > 0;
}

/* Returns false for a thread that is not ZeroMQ's. */
static bool read_busy_ns(uint64_t *busy_ns, DIR *tasks, const char *task)
{
	char text[TEXT_MAX], *waited;

	if (*task == '.' || !read_text(text, tasks, task, "comm") || strncmp(text, "ZMQ", 3) != 0 ||
	    !read_text(text, tasks, task, "schedstat"))
		return false;
	*busy_ns = strtoull(text, &waited, 10);
	*busy_ns += strtoull(waited, NULL, 10);
	return true;
}

/* The threads last as long as the link does, and are listed in the order of their creation. */
static uint64_t busiest_ns(struct pb_load *load)
{
	DIR *tasks = opendir("/proc/self/task");
	uint64_t most_ns = 0, busy_ns;
	const struct dirent *task;
	size_t count = 0;

	if (!tasks)
		return 0;
	while (count < ARRAY_SIZE(load->busy_ns) && (task = readdir(tasks))) {
		if (!read_busy_ns(&busy_ns, tasks, task->d_name))
			continue;
		most_ns = MAX(most_ns, busy_ns - MIN(busy_ns, load->busy_ns[count]));
		load->busy_ns[count++] = busy_ns;
	}
	closedir(tasks);
	return most_ns;
}

bool pb_load_sample(struct pb_load *load)
{
	uint64_t now_ns = pb_now_ns();

	load->sampled_ns = load->sampled_ns ?: now_ns;
	if (now_ns - load->sampled_ns < PB_NS_PER_SECOND)
		return false;
	load->period_ns = now_ns - load->sampled_ns;
	load->sampled_ns = now_ns;
	load->percent = 100 * busiest_ns(load) / load->period_ns;
	return true;
}
