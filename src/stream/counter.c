/* SPDX-License-Identifier: MIT */
/* The live source "counter:PATH,...": a card writes the ring, and counts in a mappable file. */
#include <sys/mman.h>

#include "stream/live.h"

#define PREFIX "counter:"
#define EXAMPLE PREFIX "resource0,offset=0x84,lead=64K,rate=4G"

struct counter {
	struct physbuf *registers;
	uint64_t offset;
	bool has_offset;
	struct pb_strbuf spec;	  /* of @registers */
	struct pb_strbuf options; /* for physbuf_ring_track() */
};

/* For the signal handler. */
static struct {
	char *data;
	size_t size, offset;
} mapping;

/*
 * The kernel can revoke the mapping of a BAR, and a file can be truncated. Make the counter read as
 * all ones then, as it does when a card falls off the bus, so that the library reports it.
 */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	(void)context;
	if ((uintptr_t)info->si_addr - (uintptr_t)mapping.data >= mapping.size ||
	    mmap(mapping.data, mapping.size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED)
		pb_end_by_signal(number);
	else
		memset(mapping.data + mapping.offset, 0xff,
		       MIN(sizeof(uint64_t), mapping.size - mapping.offset));
	errno = saved;
}

static void add_escaped(struct pb_strbuf *text, const char *before, const char *item)
{
	pb_strbuf_addf(text, "%s", before);
	pb_strbuf_add_item(text, item);
}

static int parse_option(struct pb_live *live, char *item)
{
	struct counter *counter = live->state;
	const char *value = pb_item_split(item, '=');
	bool is_offset = !strcmp(item, "offset");

	if (!is_offset && strcmp(item, "lead") != 0) {
		add_escaped(&counter->options, counter->options.length ? "," : "", item);
		add_escaped(&counter->options, value ? "=" : "", value ?: "");
		return 0;
	}
	if (!value || (is_offset ? counter->has_offset : live->lead))
		return pb_fail(-EINVAL, "a counter needs %s= once, with a value, as in " EXAMPLE,
			       item);
	counter->has_offset |= is_offset;
	return is_offset ? pb_parse_size("offset=", value, &counter->offset) :
			   pb_option_size(&live->lead, value, NULL);
}

static int parse(struct pb_live *live)
{
	struct counter *counter = live->state;
	struct pb_items items;
	char *item;
	int ret = pb_items_begin(&items, live->name);

	ret = ret ?: pb_items_next(&items, &item);
	if (ret)
		return ret;
	item += strlen(PREFIX);
	if (!*item)
		return pb_fail(-EINVAL, "a counter needs the path of a file, as in " EXAMPLE);
	add_escaped(&counter->spec, "file:", item);
	while (!ret && items.next)
		ret = pb_items_next(&items, &item) ?: parse_option(live, item);
	if (!ret && (!counter->has_offset || !live->lead))
		return pb_fail(
			-EINVAL, "a counter needs %s, as in " EXAMPLE,
			live->lead ?
				"its offset= in the file" :
				"lead=, the most bytes that reach memory before it shows them");
	return ret ?: pb_strbuf_check(&counter->spec) ?: pb_strbuf_check(&counter->options);
}

static int counter_open(struct pb_live *live)
{
	struct counter *counter;
	int ret;

	if (strncmp(live->name, PREFIX, strlen(PREFIX)) != 0)
		return PB_DECLINED;
	counter = live->state = calloc(1, sizeof(*counter));
	if (!counter)
		return pb_fail(-ENOMEM, "out of memory");
	ret = parse(live);
	ret = ret ?: physbuf_openf(&counter->registers, "%s,readonly,cuda=off", counter->spec.data);
	if (ret || counter->offset < physbuf_size(counter->registers))
		return ret;
	return pb_fail(-ERANGE,
		       "the counter's offset %#" PRIx64
		       " is outside its file, which has %#zx bytes; "
		       "check it, and which BAR it is in",
		       counter->offset, physbuf_size(counter->registers));
}

static int counter_track(struct pb_live *live, struct physbuf_ring *ring)
{
	const struct sigaction action = { .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO };
	const struct counter *counter = live->state;

	mapping.data = physbuf_data(counter->registers);
	mapping.size = physbuf_size(counter->registers);
	mapping.offset = (size_t)counter->offset;
	sigaction(SIGBUS, &action, NULL);
	return physbuf_ring_track(ring, counter->registers, mapping.offset, counter->options.data);
}

static void counter_close(struct pb_live *live)
{
	struct counter *counter = live->state;

	if (!counter)
		return;
	physbuf_close(counter->registers);
	pb_strbuf_free(&counter->spec);
	pb_strbuf_free(&counter->options);
	free(counter);
}

const struct pb_live_source pb_counter_source = {
	.open = counter_open,
	.track = counter_track,
	.close = counter_close,
};
