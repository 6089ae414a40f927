/* SPDX-License-Identifier: MIT */
/* The thread's last failure. A message has the numbers, the cause, then "; " and what to do. */
#pragma once

#include <errno.h>
#include <physbuf.h>

#include "base/util.h"

#define PB_MESSAGE_MAX 2048

/*
 * pb_fail() - Store a message and return @error, a negative errno.
 *
 * "%m" is errno, which is left as it was. physbuf_error() may be an argument, to add to a message.
 * It is a macro so that compilers and analysers can see that the result is not 0.
 */
#define pb_fail(error, ...) (pb_set_message(__VA_ARGS__), pb_negative(error))

__attribute__((cold)) void pb_set_message(const char *format, ...) PB_PRINTF(1, 2);

/* pb_append_message() - Add to the end of the stored message. @format must be a string literal. */
#define pb_append_message(format, ...) pb_set_message("%s" format, physbuf_error(), ##__VA_ARGS__)

/* Calls pb_set_message() with a message about two numbers. */
typedef void pb_message_formatter(uint64_t first, uint64_t second);

/* pb_fail_deferred() - For a poll that fails often: call @format only if the message is read. */
int pb_fail_deferred(int error, pb_message_formatter *format, uint64_t first, uint64_t second);

static inline int pb_negative(int error)
{
	return error < 0 ? error : -EIO;
}

/* Whether @error means that the process ran out of a resource, whatever its request was. */
static inline bool pb_is_shortage(int error)
{
	return error == -ENOMEM || error == -EMFILE || error == -ENFILE;
}

/* Carries the message and errno across clean-up that may fail, or from one thread to another. */
struct pb_saved_error {
	int number;
	char message[PB_MESSAGE_MAX];
};

void pb_error_save(struct pb_saved_error *saved);
void pb_error_restore(const struct pb_saved_error *saved);

/* Leave errno and the message as they are now when the enclosing block ends. For clean-up. */
#define PB_KEEP_ERROR()                                                              \
	__attribute__((cleanup(pb_error_restore))) struct pb_saved_error kept_error; \
	pb_error_save(&kept_error)
