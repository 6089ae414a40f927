/* SPDX-License-Identifier: MIT */
#include "thread/thread.h"

static void *service_thread(void *argument)
{
	struct pb_service *service = argument;
	uint64_t next_check = pb_deadline(PB_IDLE_MS);

	while (!service->stopping) {
		service->step(service, next_check);
		if (pb_now_ns() < next_check)
			continue;
		if (pb_threads_orphaned())
			break;
		next_check = pb_deadline(PB_IDLE_MS);
	}
	sem_post(&service->ended);
	return NULL;
}

int pb_service_start(struct pb_service *service, const char *name)
{
	int ret;

	sem_init(&service->ended, 0, 0);
	ret = pb_spawn_urgent(service_thread, service, name);
	service->running = !ret;
	return ret;
}

void pb_service_stop(struct pb_service *service)
{
	PB_DEFER_CANCEL();

	if (!service->running)
		return;
	service->running = false;
	service->stopping = true;
	service->wake(service);
	while (sem_wait(&service->ended))
		continue;
}
