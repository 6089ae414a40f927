/* SPDX-License-Identifier: MIT */
/* Waiting for a lock that another process holds, but not for a process that has stopped. */
#pragma once

/*
 * pb_flock() - Take an exclusive flock() on @fd, which messages call @path.
 *
 * The holder may be faulting in many gigabytes, so the wait lasts as long as the holder runs.
 *
 * Return: 0; -ETIMEDOUT, naming the holder, once it has not been seen to run for 8 seconds.
 */
int pb_flock(int fd, const char *path);
