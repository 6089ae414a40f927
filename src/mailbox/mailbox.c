/* SPDX-License-Identifier: MIT */
/*
 * A mailbox carries 8-byte messages through polled memory.
 *
 * A slot is two 8-byte words. Each holds half of a message and its whole sequence number, and a
 * receiver accepts the message when the two numbers match. So the protocol depends neither on the
 * order in which writes arrive, nor on atomic writes of more than 8 bytes. PCIe and GPUs guarantee
 * no more than that.
 */
#include "mailbox/mailbox.h"

#include <endian.h>

#include "source/cache/cache.h"
#include "thread/thread.h"

#define SIGNATURE 0x00000001424d4250 /* "PBMB", then version 1 */
#define SLOTS_MAX (1U << 20)

/* Offsets in 8-byte words. The slot count follows the signature, and a 0 follows the stop flag. */
#define SIGNATURE_WORD 0
#define STOP_WORD 2
#define FIRST_SLOT_WORD 8

/* A real-time receiver sleeps for NAP_US after each interval of polling; see share_cpu(). */
#define NAP_US 50
#define INTERVAL_MIN_NS 100000
#define INTERVAL_MAX_NS (100 * PB_MILLISECOND)

struct pair {
	uint64_t low, high;
};

static size_t size_for(size_t slots)
{
	return FIRST_SLOT_WORD * sizeof(uint64_t) + slots * sizeof(struct pair);
}

static uint64_t *word(const struct physbuf_mailbox *box, size_t index)
{
	const struct pb_memory *mem = &box->buf->mem;

	return (uint64_t *)(pb_memory_for_cpu(mem) ?: mem->data) + index;
}

static uint64_t *slot(const struct physbuf_mailbox *box, uint32_t number)
{
	return word(box, FIRST_SLOT_WORD + 2 * (size_t)((number - 1) & (box->slots - 1)));
}

static int enter_gpu(struct pb_cuda_scope *scope, const struct physbuf_mailbox *box)
{
	return pb_gpu_check(&box->buf->mem) ?: pb_cuda_enter(scope, box->buf->mem.gpu);
}

/* This uses a private stream, because the default stream may be waiting for a resident kernel. */
static int copy_pair(const struct physbuf_mailbox *box, void *dst, const void *src)
{
	const struct pb_rows rows = pb_one_row(dst, src, sizeof(struct pair));
	PB_CUDA_SCOPE(scope);
	int ret = enter_gpu(&scope, box) ?: pb_cuda_copy(&rows, box->stream);

	return ret ?: pb_cuda_stream_wait(box->stream);
}

/*
 * The first fence orders any data that the message announces before the message. The second flushes
 * the write-combining buffers.
 */
static int store(const struct physbuf_mailbox *box, uint64_t *at, uint64_t low, uint64_t high)
{
	const struct pair pair = { htole64(low), htole64(high) };

	pb_fence();
	if (box->stream)
		return copy_pair(box, at, &pair);
	__atomic_store_n(&at[0], pair.low, __ATOMIC_RELEASE);
	__atomic_store_n(&at[1], pair.high, __ATOMIC_RELEASE);
	pb_fence();
	return 0;
}

static int load(const struct physbuf_mailbox *box, const uint64_t *at, struct pair *pair)
{
	int ret = 0;

	if (box->stream) {
		ret = copy_pair(box, pair, at);
	} else {
		pair->low = __atomic_load_n(&at[0], __ATOMIC_ACQUIRE);
		pair->high = __atomic_load_n(&at[1], __ATOMIC_ACQUIRE);
	}
	if (!ret)
		*pair = (struct pair){ le64toh(pair->low), le64toh(pair->high) };
	return ret;
}

static int check_mailbox(const struct physbuf_mailbox *box)
{
	if (!box)
		return pb_fail(-EINVAL, "the mailbox is NULL; pass one that was created");
	return pb_buffer_check(box->buf);
}

/* A GPU is coherent with memory that CUDA registered as RAM, even if other devices are not. */
static bool can_be_polled(const struct physbuf *buf)
{
	const struct pb_memory *mem = &buf->mem;
	enum physbuf_cuda state = buf->cuda.state;

	if (state == PHYSBUF_CUDA_REGISTERED || (state == PHYSBUF_CUDA_BORROWED && !mem->io))
		return true;
	return !mem->needs_sync &&
	       !(buf->cuda.option == PB_CUDA_IO && mem->io && pb_may_be_cached(mem));
}

static int check_memory(const struct physbuf *buf, unsigned int slots)
{
	const struct pb_memory *mem = &buf->mem;

	if (!pb_is_power_of_two(slots) || slots > SLOTS_MAX)
		return pb_fail(-EINVAL,
			       "a mailbox cannot have %u slots; use a power of two up to %u", slots,
			       SLOTS_MAX);
	if (mem->size < size_for(slots))
		return pb_fail(-ERANGE,
			       "a mailbox of %u slots needs %zu bytes, and the buffer has %zu; use "
			       "fewer slots or a larger buffer",
			       slots, size_for(slots), mem->size);
	if ((uintptr_t)mem->data % sizeof(struct pair))
		return pb_fail(-EINVAL, "a mailbox cannot start at %p; align it to %zu bytes",
			       mem->data, sizeof(struct pair));
	if (mem->readonly)
		return pb_fail(-EACCES, "a mailbox cannot be created in a readonly buffer; open it "
					"without that option");
	if (!can_be_polled(buf))
		return pb_fail(-EOPNOTSUPP,
			       "devices may not be coherent with this cached %s buffer, so polling "
			       "could miss a message; for a kernel, use anon or huge memory and "
			       "prepare it first; for a card, an uncached mapping or GPU memory",
			       mem->source->name);
	return pb_gpu_check(mem);
}

static int create_stream(struct physbuf_mailbox *box)
{
	PB_CUDA_SCOPE(scope);

	return enter_gpu(&scope, box) ?: pb_cuda_stream_create(&box->stream);
}

static void destroy(struct physbuf_mailbox *box)
{
	if (box->stream) {
		PB_CUDA_SCOPE(scope);

		if (!enter_gpu(&scope, box))
			pb_cuda_stream_destroy(box->stream);
	}
	physbuf_close(box->buf);
	free(box);
}

int physbuf_mailbox_create(struct physbuf_mailbox **mailbox, struct physbuf *buf,
			   unsigned int slots)
{
	struct physbuf_mailbox *box;
	int ret = pb_buffer_check(buf) ?: check_memory(buf, slots) ?: pb_check_output(mailbox);

	if (ret)
		return ret;
	box = malloc(sizeof(*box));
	if (!box)
		return pb_fail(-ENOMEM, "out of memory for a mailbox's handle");
	*box = (struct physbuf_mailbox){ .buf = physbuf_ref(buf),
					 .slots = slots,
					 .send_lock = PTHREAD_MUTEX_INITIALIZER,
					 .receive_lock = PTHREAD_MUTEX_INITIALIZER,
					 .next = 1,
					 .poll_interval = INTERVAL_MIN_NS,
					 .left = slots };

	ret = pb_memory_for_cpu(&buf->mem) ? 0 : create_stream(box);
	if (!ret)
		ret = physbuf_fill(buf->mem.data, 0, size_for(slots));
	if (!ret)
		ret = store(box, word(box, SIGNATURE_WORD), SIGNATURE, slots);
	if (ret)
		destroy(box);
	else
		*mailbox = box;
	return ret;
}

static int send_locked(struct physbuf_mailbox *box, uint64_t message)
{
	uint32_t number = box->sent + 1;
	uint64_t tag = (uint64_t)number << 32;
	int ret;

	if (box->stopped)
		return pb_fail(-EPIPE, "the mailbox was stopped; create it again to send more");
	ret = store(box, slot(box, number), tag | (uint32_t)message, tag | message >> 32);
	if (!ret)
		box->sent = number;
	return ret;
}

int physbuf_mailbox_send(struct physbuf_mailbox *box, uint64_t message)
{
	int ret = check_mailbox(box);

	if (ret)
		return ret;
	pthread_mutex_lock(&box->send_lock);
	ret = send_locked(box, message);
	pthread_mutex_unlock(&box->send_lock);
	return ret;
}

static void skip_messages(struct physbuf_mailbox *box, uint32_t count)
{
	if (count)
		box->missed += count;
	box->next += count;
}

/* Returns -EAGAIN, with no error message, until both halves of the next message have arrived. */
static int try_receive(struct physbuf_mailbox *box, uint64_t *message)
{
	for (uint32_t steps = 0;; steps++) {
		struct pair pair;
		uint32_t ahead;
		int ret = load(box, slot(box, box->next), &pair);

		if (ret)
			return ret;
		ahead = (uint32_t)(pair.low >> 32) - box->next;
		if (ahead > INT32_MAX || pair.low >> 32 != pair.high >> 32)
			return -EAGAIN;

		/*
		 * After an overrun, skip to the oldest message that may remain. Retry at most once
		 * for each slot, so that a fast sender cannot starve the receiver.
		 */
		if (ahead >= box->slots && steps < box->slots) {
			skip_messages(box, ahead - (box->slots - 1));
			continue;
		}
		skip_messages(box, ahead);
		box->next++;
		*message = pair.high << 32 | (uint32_t)pair.low;
		return 0;
	}
}

/* Read the stop flag first, so that every message that was sent before the stop is received. */
static int poll_locked(struct physbuf_mailbox *box, uint64_t *message)
{
	struct pair stop;
	int ret;

	if (!box->stopping) {
		ret = load(box, word(box, STOP_WORD), &stop);
		if (ret)
			return ret;
		box->stopping = stop.low;
	}

	ret = box->left ? try_receive(box, message) : -EAGAIN;
	if (!ret && box->stopping)
		box->left--; /* a card may keep sending after the stop */
	if (ret != -EAGAIN || !box->stopping)
		return ret;
	box->left = 0;
	return pb_fail(-ENODATA, "the mailbox was stopped after message %u", box->next - 1);
}

static int poll_once(struct physbuf_mailbox *box, uint64_t *message)
{
	int ret;

	pthread_mutex_lock(&box->receive_lock);
	ret = poll_locked(box, message);
	pthread_mutex_unlock(&box->receive_lock);
	return ret;
}

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/*
 * A real-time thread that only polled would starve a sender on its CPU. Nothing tells it where the
 * sender runs, so it sleeps for a moment now and then. Returns whether it did.
 */
static bool share_cpu(struct physbuf_mailbox *box, uint64_t elapsed)
{
	uint64_t polled = LOAD(box->polled) + elapsed;
	bool due = polled >= LOAD(box->poll_interval);

	STORE(box->polled, due ? 0 : polled);
	if (!due || !pb_is_realtime())
		return false;
	usleep(NAP_US);
	return true;
}

/* A message that arrives during polling shows that its sender does not need this CPU. */
static void adapt_interval(struct physbuf_mailbox *box, bool slept)
{
	uint64_t longer = MIN(4 * LOAD(box->poll_interval), INTERVAL_MAX_NS);

	STORE(box->poll_interval, slept ? INTERVAL_MIN_NS : longer);
	STORE(box->polled, 0);
}

/* Returns -EAGAIN, with no error message, after the timeout. */
static int wait_for_message(struct physbuf_mailbox *box, uint64_t *message, int timeout_ms)
{
	uint64_t deadline = pb_deadline(timeout_ms), now = pb_now_ns();
	bool slept;
	int ret;

	do {
		uint64_t before = now;

		pthread_testcancel();
		pb_relax();
		now = pb_now_ns();
		slept = share_cpu(box, now - before);
		if (slept)
			now = pb_now_ns();
		ret = poll_once(box, message);
	} while (ret == -EAGAIN && now < deadline);

	if (!ret)
		adapt_interval(box, slept);
	return ret;
}

int physbuf_mailbox_receive(struct physbuf_mailbox *box, uint64_t *message, int timeout_ms)
{
	int ret = check_mailbox(box) ?: pb_check_output(message);

	if (ret)
		return ret;
	ret = poll_once(box, message);
	if (ret == -EAGAIN && timeout_ms)
		ret = wait_for_message(box, message, timeout_ms);
	if (ret == -EAGAIN)
		return pb_fail(-ETIMEDOUT,
			       "no message arrived in %d ms; wait longer, or check the sender",
			       timeout_ms);
	return ret;
}

uint64_t physbuf_mailbox_missed(const struct physbuf_mailbox *box)
{
	return box ? box->missed : 0;
}

int physbuf_mailbox_stop(struct physbuf_mailbox *box)
{
	int ret = check_mailbox(box);

	if (ret)
		return ret;
	pthread_mutex_lock(&box->send_lock);
	if (!box->stopped)
		ret = store(box, word(box, STOP_WORD), 1, 0);
	box->stopped = !ret;
	pthread_mutex_unlock(&box->send_lock);
	return ret;
}

/* Stop first, because releasing the buffer would wait forever for a kernel that still receives. */
void physbuf_mailbox_close(struct physbuf_mailbox *box)
{
	if (!box)
		return;
	PB_KEEP_ERROR();
	(void)physbuf_mailbox_stop(box);
	destroy(box);
}
