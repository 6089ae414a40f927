/* SPDX-License-Identifier: MIT */
/*
 * The package's own queued copies. Each keeps its arrays alive, and later uses of its bytes follow
 * it. Waiting and freeing both let other threads run, so no place in a list is kept across either.
 */
#include "python/extension.h"

struct range {
	uintptr_t start, end;
};

struct copy {
	TAILQ_ENTRY(copy) link;
	uint64_t number; /* the event of a copy with a higher one, on its stream, covers it too */
	struct physbuf_event *event;
	struct range dst, src;
	PyObject *kept[3];
	unsigned int references;
};

TAILQ_HEAD(copies, copy);

/* The copies on one stream, oldest first. It is never empty. */
struct queue {
	TAILQ_ENTRY(queue) link;
	uint64_t number;
	struct pb_py_stream stream;
	pthread_t thread; /* which tells one per-thread stream from another */
	struct copies copies;
};

static TAILQ_HEAD(, queue) queues = TAILQ_HEAD_INITIALIZER(queues);
static uint64_t last_number;

static void put(struct copy *copy)
{
	if (--copy->references)
		return;
	PB_KEEP_ERROR();
	if (copy->event)
		WITHOUT_GIL((physbuf_event_close(copy->event), 0));
	for (size_t i = 0; i < ARRAY_SIZE(copy->kept); i++)
		Py_XDECREF(copy->kept[i]);
	PyMem_Free(copy);
}

/* An event that failed is no longer pending: the GPU's next user hears of the fault. */
void pb_reap_copies(bool all)
{
	struct copies done = TAILQ_HEAD_INITIALIZER(done);
	struct copy *copy;

	for (struct queue *queue = TAILQ_FIRST(&queues), *next; queue; queue = next) {
		next = TAILQ_NEXT(queue, link);
		while ((copy = TAILQ_FIRST(&queue->copies)) &&
		       (all || physbuf_event_query(copy->event) != -EAGAIN)) {
			TAILQ_REMOVE(&queue->copies, copy, link);
			TAILQ_INSERT_TAIL(&done, copy, link);
		}
		if (!copy) {
			TAILQ_REMOVE(&queues, queue, link);
			PyMem_Free(queue);
		}
	}
	for (struct copy *next = TAILQ_FIRST(&done); (copy = next); put(copy))
		next = TAILQ_NEXT(copy, link);
}

static bool is_on(const struct queue *queue, struct pb_py_stream stream)
{
	return pb_py_same_stream(queue->stream, stream) &&
	       (stream.handle != PB_PER_THREAD_STREAM ||
		pthread_equal(queue->thread, pthread_self()));
}

/* Returns whether it is in a buffer. A mirror or BAR mapping gets the addresses that it repeats. */
static bool locate(struct range *range, const void *data, size_t size)
{
	struct physbuf *buf;
	size_t offset;

	*range = (struct range){ (uintptr_t)data, (uintptr_t)data + size };
	if (!size || physbuf_find(&buf, &offset, data))
		return false;
	if (size > physbuf_size(buf) - offset) {
		offset = 0;
		size = physbuf_size(buf);
	}
	range->start = (uintptr_t)physbuf_data(buf) + offset;
	range->end = range->start + size;
	return true;
}

static bool overlap(struct range one, struct range other)
{
	return MAX(one.start, other.start) < MIN(one.end, other.end);
}

/*
 * The last copy that conflicts with a use of @used, in the next queue after *@number that has one.
 */
static struct copy *find_conflict(uint64_t *number, struct range used, bool writes,
				  struct pb_py_stream waiter)
{
	struct queue *queue;
	struct copy *copy;

	for (queue = TAILQ_FIRST(&queues); queue; queue = TAILQ_NEXT(queue, link)) {
		if (queue->number <= *number || is_on(queue, waiter))
			continue;
		*number = queue->number;
		for (copy = TAILQ_LAST(&queue->copies, copies); copy;
		     copy = TAILQ_PREV(copy, copies, link))
			if (overlap(used, copy->dst) || (writes && overlap(used, copy->src)))
				return copy;
	}
	return NULL;
}

int pb_follow_copies(const void *data, size_t size, bool writes, struct pb_py_stream waiter)
{
	uint64_t number = 0;
	struct range used;
	struct copy *copy;
	int ret = 0;

	if (TAILQ_EMPTY(&queues))
		return 0;
	locate(&used, data, size);
	while (!ret && (copy = find_conflict(&number, used, writes, waiter))) {
		copy->references++;
		ret = WITHOUT_GIL(pb_py_wait(copy->event, waiter));
		put(copy);
	}
	return ret;
}

static struct queue *queue_of(struct pb_py_stream stream)
{
	struct queue *queue;

	for (queue = TAILQ_FIRST(&queues); queue; queue = TAILQ_NEXT(queue, link))
		if (is_on(queue, stream))
			return queue;
	queue = PyMem_Malloc(sizeof(*queue));
	if (queue) {
		*queue = (struct queue){ .number = ++last_number,
					 .stream = stream,
					 .thread = pthread_self() };
		TAILQ_INIT(&queue->copies);
		TAILQ_INSERT_TAIL(&queues, queue, link);
	}
	return queue;
}

/* Other threads may have added theirs while this one recorded its event. */
static void insert(struct queue *queue, struct copy *copy)
{
	struct copy *older = TAILQ_LAST(&queue->copies, copies);

	copy->references++;
	while (older && older->number > copy->number)
		older = TAILQ_PREV(older, copies, link);
	if (older)
		TAILQ_INSERT_AFTER(&queue->copies, older, copy, link);
	else
		TAILQ_INSERT_HEAD(&queue->copies, copy, link);
}

/* Closing a buffer waits for its copies, but another library would reuse its memory at once. */
static PyObject *add_side(struct range *range, struct pb_view *view)
{
	return locate(range, view->data, view->size) ? NULL : Py_NewRef(&view->ob_base);
}

/* A feed that waits for one stream only must not reuse a block before its copies on others. */
static int hold_back_feed(const struct pb_view *view)
{
	struct pb_py_stream waiter = { view->gpu, view->only_stream };

	if (!waiter.handle || pb_is_closed_feed(view->feed))
		return 0;
	return pb_follow_copies(view->data, view->size, true, waiter);
}

int pb_add_copy(struct pb_view *dst, struct pb_view *src, struct pb_py_stream stream,
		PyObject *owner)
{
	struct copy *copy = PyMem_Calloc(1, sizeof(*copy));
	struct queue *queue;
	int ret;

	/* A copy that cannot be listed must not stay pending. */
	if (!copy)
		return MIN(pb_follow_stream(stream, PB_THIS_THREAD), 0);
	copy->number = ++last_number;
	copy->references = 1;
	copy->kept[0] = add_side(&copy->dst, dst);
	copy->kept[1] = add_side(&copy->src, src);
	copy->kept[2] = Py_NewRef(owner);
	ret = WITHOUT_GIL(physbuf_event_record(&copy->event, stream.gpu, stream.handle));
	if (copy->event && (queue = queue_of(stream)))
		insert(queue, copy);
	else if (copy->event)
		ret = WITHOUT_GIL(physbuf_event_wait(copy->event));
	put(copy);
	return ret ?: hold_back_feed(dst) ?: hold_back_feed(src);
}

PB_PY_FUNCTION(has_copies)
{
	(void)args;
	return PyBool_FromLong(!TAILQ_EMPTY(&queues));
}
