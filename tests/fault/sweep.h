/* SPDX-License-Identifier: MIT */
/* Running a scenario again and again, with the next of its calls failing each time. */
#pragma once

#include "base/error.h"
#include "driver/controls.h"
#include "inject.h"
#include "support/check.h"
#include "support/stream.h"

/* The stand-in for CUDA's driver, once load_driver() has put it in the process. */
extern struct driver *driver;
void load_driver(void);

/*
 * sweep() - Fail each call of @scenario in turn, and now and then all after it too.
 *
 * Each try is a new process, which then runs @scenario once more with nothing failing. By then it
 * may hold no more than a process in which nothing ever failed. The scenario gives back what it
 * takes, and checks results with require().
 */
void sweep(void (*scenario)(void));

/* Whether a call of the library succeeded. It may fail only with a cause, and a message. */
#define WORKS(call) (pb_set_message("%s", ""), judge(#call, (call), false))

/* The same for a call that this machine or user may be rejected anyway. */
#define MAY_WORK(call) (pb_set_message("%s", ""), judge(#call, (call), true))

bool judge(const char *call, int result, bool may_be_rejected);

/* For the scenario's own part, in which nothing is to fail. */
#define UNHARMED(statement)                       \
	do {                                      \
		bool paused = inject_pause(true); \
                                                  \
		statement;                        \
		inject_pause(paused);             \
	} while (0)

/* physbuf_close(), which cannot give back what the driver will not take. */
void close_buffer(struct physbuf *buf);

/* Ask for a report, and check that it is whole if there is one. */
void try_explain(const void *dst, const void *src, size_t size);

/* Whether a span from a feed holds the test stream's bytes. */
static inline bool is_on_gpu(const struct physbuf_span *span)
{
	return stream_matches(driver->peek(span->data), span->size, span->position);
}
