/* SPDX-License-Identifier: MIT */
#include "system/system.h"

/* The fields of a stat file that follow the name, numbered as in proc(5). */
enum {
	STATE = 3,
	UTIME = 14,
	STIME,
	NUM_THREADS = 20,
};

/* The name is in parentheses, and may itself contain any character. */
static bool parse_stat(struct pb_task *task, char *text)
{
	char *name = strchr(text, '('), *rest = strrchr(text, ')');

	if (!name || !rest || rest < name || rest[1] != ' ')
		return false;
	(void)snprintf(task->name, sizeof(task->name), "%.*s", (int)(rest - name - 1), name + 1);

	rest += 2;
	for (int number = STATE; rest && number <= NUM_THREADS; number++) {
		const char *field = strsep(&rest, " ");

		if (number == STATE)
			task->state = *field;
		else if (number == UTIME || number == STIME)
			task->cpu_ticks += strtoull(field, NULL, 10);
		else if (number == NUM_THREADS)
			task->threads = strtol(field, NULL, 10);
	}
	return rest;
}

int pb_task_read(struct pb_task *task, const char *root, pid_t pid, pid_t tid)
{
	PB_AUTO_FREE char *text = NULL;
	int ret = pb_read_file(&text, NULL, root, "/proc/%d/task/%d/stat", pid, tid);

	*task = (struct pb_task){ .tid = tid };
	if (!ret && !parse_stat(task, text))
		return pb_fail(-EINVAL, "cannot parse /proc/%d/task/%d/stat", pid, tid);
	return ret;
}

int pb_tasks_walk(const char *root, pid_t pid,
		  void (*visit)(const struct pb_task *task, void *context), void *context)
{
	PB_DIR dir = pb_dir_open(root, "/proc/%d/task", pid);
	struct pb_task task;

	while (pb_dir_next(&dir))
		if (!pb_task_read(&task, root, pid, (pid_t)strtol(dir.name, NULL, 10)))
			visit(&task, context);
	return dir.error;
}

/* A holder's line is "1: FLOCK  ADVISORY  WRITE 1234 00:1a:567 0 EOF". A waiter's has "->". */
pid_t pb_flock_holder(const char *root, const struct stat *file)
{
	char id[64], *text, *rest;
	pid_t holder = 0;

	if (pb_read_file(&text, NULL, root, "/proc/locks"))
		return 0;
	(void)snprintf(id, sizeof(id), " %02x:%02x:%ju ", major(file->st_dev), minor(file->st_dev),
		       (uintmax_t)file->st_ino);
	for (rest = text; rest && !holder;) {
		const char *line = strsep(&rest, "\n"), *mode = strstr(line, " WRITE ");

		if (mode && strstr(line, ": FLOCK ") && strstr(line, id))
			holder = (pid_t)strtol(mode + strlen(" WRITE "), NULL, 10);
	}
	free(text);
	return MAX(holder, 0);
}
