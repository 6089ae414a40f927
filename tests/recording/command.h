/* SPDX-License-Identifier: MIT */
/* Running the command, which $PHYSBUF names, in a directory and with a ring's name of its own. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/base.h"
#include "support/check.h"
#include "support/scratch_tree.h"

#define WAIT_MS 120000
#define START(...) start((const char *[]){ getenv("PHYSBUF"), __VA_ARGS__, NULL })

static char ring_name[32];

static inline void set_up(void)
{
	tree_create();
	cr_assert_eq(chdir(tree), 0);
	cr_assert_not_null(getenv("PHYSBUF"));
	snprintf(ring_name, sizeof(ring_name), "recording-%d", getpid());
}

static inline void tear_down(void)
{
	physbuf_ring_remove(ring_name, true);
	physbuf_unlink(ring_name);
	tree_remove();
}

/* The commands talk of the loss, which is expected. */
static inline pid_t start(const char **arguments)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 1, "said", O_WRONLY | O_CREAT | O_APPEND, 0600);
	posix_spawn_file_actions_adddup2(&actions, 1, 2);
	cr_assert_eq(posix_spawnp(&pid, arguments[0], &actions, NULL, (char **)arguments, environ),
		     0);
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

static inline void assert_ends(pid_t pid, int wanted)
{
	char said[2048] = "";
	FILE *file;
	int status;

	cr_assert_eq(waitpid(pid, &status, 0), pid);
	file = fopen("said", "re");
	fseek(file, 1 - (long)sizeof(said), SEEK_END);
	said[fread(said, 1, sizeof(said) - 1, file)] = '\0';
	fclose(file);
	cr_assert_eq(status, W_EXITCODE(wanted, 0), "status %#x after: %s", status, said);
}
