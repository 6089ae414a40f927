/* SPDX-License-Identifier: MIT */
/* Running a scenario again and again, with the next of its calls failing each time. */
#pragma once

#include "driver/controls.h"
#include "inject.h"
#include "support/check.h"
#include "support/stream.h"
#include "thread/thread.h"

/* The stand-in for CUDA's driver, once load_driver() has put it in the process. */
extern struct driver *driver;
void load_driver(void);

/*
 * sweep() - Fail each call of @scenario in turn, and now and then all after it too.
 *
 * Each try is a new process, which then runs @scenario once more with nothing failing. By then it
 * may hold no more than a process in which nothing ever failed. The scenario gives back what it
 * takes, and checks results with require().
 *
 * Every try has a cancellation pending. Two more tries fork and are sandboxed; see conduct.h.
 */
void sweep(void (*scenario)(void));

/* Set this if the scenario names a NUMA node, and so needs systemd's @resources. */
extern bool binds_memory;

/* The latest call of the library that the scenario made through the macros below. */
extern const char *last_step;

/* Whether a call of the library succeeded. It may fail only with a cause, and a message. */
#define WORKS(call) (begin_step(#call), check_step(#call, (call), false))

/* The same for a call that this machine or user may be rejected anyway. */
#define MAY_WORK(call) (begin_step(#call), check_step(#call, (call), true))

void begin_step(const char *call);
bool check_step(const char *call, int result, bool may_be_rejected);

/* For the scenario's own part, in which nothing is to fail or be cancelled. */
#define UNHARMED(statement)                       \
	do {                                      \
		PB_DEFER_CANCEL();                \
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
