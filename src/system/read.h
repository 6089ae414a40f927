/* SPDX-License-Identifier: MIT */
/*
 * Reading /proc and /sys. Every reader in system/ takes @root, the directory that stands for "/":
 * PB_LIVE for this machine, or a recorded tree in a test. An error message names the file.
 */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "base/util.h"

#define PB_LIVE ""

/* /proc/self has no memory and no descriptors once the main thread has exited. */
#define PB_SELF "/proc/thread-self"

/* pb_path() - Join @root and the formatted path. */
int pb_path(char path[PATH_MAX], const char *root, const char *format, ...) PB_PRINTF(3, 4);

bool pb_exists(const char *root, const char *format, ...) PB_PRINTF(2, 3);

/* pb_read_file() - Read a whole file and add a NUL. The caller frees *@data. @size may be NULL. */
int pb_read_file(char **data, size_t *size, const char *root, const char *format, ...)
	PB_PRINTF(4, 5);

/* pb_read_line() - Read the first line, without its newline, truncated to fit @line. */
int pb_read_line(char *line, size_t size, const char *root, const char *format, ...)
	PB_PRINTF(4, 5);

/* pb_read_u64() - Read a file that holds one number: decimal, or hexadecimal after "0x". */
int pb_read_u64(uint64_t *value, const char *root, const char *format, ...) PB_PRINTF(3, 4);

/* pb_read_link() - Read the last part of a symbolic link's target, such as a driver's name. */
int pb_read_link(char *name, size_t size, const char *root, const char *format, ...)
	PB_PRINTF(4, 5);

/* pb_open_dir() - Open a directory. The caller closes *@dir with pb_close_dir(). */
int pb_open_dir(DIR **dir, const char *root, const char *format, ...) PB_PRINTF(3, 4);
void pb_close_dir(DIR *dir);

/* pb_open_stream() - fopen() for reading, with a descriptor that is close-on-fork. */
FILE *pb_open_stream(const char *path);
void pb_close_stream(FILE *stream);
