/* SPDX-License-Identifier: MIT */
#include "io/io.h"

#include <stdatomic.h>

#include "buffer/buffer.h"

#define SLOTS 4
#define SMALL_SIZE MIB

static struct pb_bounce_slot {
	/* The fork depth plus 1 while it is taken, so that a child finds every slot free. */
	_Atomic unsigned int taken;
	struct physbuf *_Atomic buf;
} slots[SLOTS];

static atomic_uint references;

static bool take(struct pb_bounce_slot *slot)
{
	unsigned int mark = pb_fork_depth() + 1;

	return atomic_exchange(&slot->taken, mark) != mark;
}

static void free_buffer(struct pb_bounce_slot *slot)
{
	physbuf_close(atomic_exchange(&slot->buf, NULL));
}

static int use_slot(struct pb_file_bounce *bounce, struct pb_bounce_slot *slot)
{
	struct physbuf *buf = slot->buf;

	if (!buf || pb_inherited(buf)) {
		int ret;

		free_buffer(slot);
		ret = physbuf_openf(&buf, "anon:%zu", PB_FILE_BOUNCE_SIZE);
		if (ret) {
			slot->taken = 0;
			return ret;
		}
		slot->buf = buf;
	}
	*bounce = (struct pb_file_bounce){ buf, slot };
	return 0;
}

int pb_bounce_pool_get(struct pb_file_bounce *bounce)
{
	for (size_t i = 0; i < SLOTS; i++)
		if (take(&slots[i]))
			return use_slot(bounce, &slots[i]);

	/* Unregistering it from CUDA would make each transfer wait for the whole GPU. */
	return physbuf_openf(&bounce->buf, "anon:%zu,cuda=off", SMALL_SIZE);
}

void pb_bounce_pool_put(struct pb_file_bounce *bounce)
{
	if (bounce->slot)
		bounce->slot->taken = 0;
	else if (bounce->buf)
		physbuf_close(bounce->buf);
	*bounce = (struct pb_file_bounce){ 0 };
}

void pb_bounce_pool_ref(void)
{
	references++;
}

void pb_bounce_pool_unref(void)
{
	if (--references)
		return;
	for (size_t i = 0; i < SLOTS; i++) {
		if (take(&slots[i])) {
			free_buffer(&slots[i]);
			slots[i].taken = 0;
		}
	}
}
