// SPDX-License-Identifier: MIT
#include "stream/stop.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/base.h"

struct pb_stop pb_stop = { .fd = -1 };

static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };

void pb_end_by_signal(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void on_signal(int number)
{
	static uint64_t first_ns;
	int saved = errno;

	/* The output may be stalled. timeout(1) signals twice at once, which is one request. */
	if (!pb_stop.signal)
		first_ns = pb_now_ns();
	else if (pb_seconds_since(first_ns) > 1)
		pb_end_by_signal(number);
	pb_stop.signal = number;
	(void)eventfd_write(pb_stop.fd, 1);
	errno = saved;
}

int pb_stop_catch(bool always_sigint)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	struct sigaction before;

	if (pb_stop.fd < 0)
		pb_stop.fd = eventfd(0, EFD_CLOEXEC);
	if (pb_stop.fd < 0)
		return pb_fail(-errno, "cannot make an eventfd: %m; check ulimit -n");
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if ((always_sigint && numbers[i] == SIGINT) ||
		    (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN))
			sigaction(numbers[i], &action, NULL);
	return 0;
}

void pb_stop_interrupt_calls(void)
{
	struct sigaction action;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		sigaction(numbers[i], NULL, &action);
		action.sa_flags &= ~SA_RESTART;
		sigaction(numbers[i], &action, NULL);
	}
}

bool pb_stop_sleep_until(uint64_t deadline_ns)
{
	for (uint64_t now; !pb_stop.signal && (now = pb_now_ns()) < deadline_ns;) {
		const struct timespec left = { (time_t)((deadline_ns - now) / PB_NS_PER_SECOND),
					       (long)((deadline_ns - now) % PB_NS_PER_SECOND) };

		ppoll(&(struct pollfd){ pb_stop.fd, POLLIN, 0 }, 1, &left, NULL);
	}
	return !pb_stop.signal;
}
