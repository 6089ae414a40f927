/* SPDX-License-Identifier: MIT */
/*
 * Turns a ring's header at each position into the updates that a sink needs. A sink gets the
 * difference from what it knows, so updates that fell into a gap need no case of their own.
 */
#include "stream/pump_out.h"

/* So many changes suggest that the ring's 1,024 updates are used up, even with 64 for each. */
#define MANY_CHANGES 16

/* What the ring said of a position. */
struct pb_change {
	uint64_t position;
	struct physbuf_header *header;
	bool is_stale, keeps_time, has_time;
	int64_t time_ns;
};

void pb_changes_init(struct pb_changes *changes, const struct pb_tap *tap)
{
	struct pb_stream_state first = { tap->header, pb_start_time(tap->header) };

	*changes = (struct pb_changes){ tap, first, first, .may_differ = true };
}

/* The two states can share a header, with each other and with the tap. */
static void set_header(struct pb_changes *changes, struct pb_stream_state *state,
		       struct physbuf_header *header)
{
	struct physbuf_header *old = state->header;

	state->header = header;
	if (old != changes->ring.header && old != changes->sink.header &&
	    old != changes->tap->header)
		physbuf_header_free(old);
}

/* Those of a span that was lost are asked for again, at the next one. */
static void clear_list(struct pb_changes *changes)
{
	if (changes->next < changes->count)
		changes->end = 0;
	while (changes->next < changes->count)
		physbuf_header_free(changes->list[changes->next++].header);
	changes->next = changes->count = 0;
}

void pb_changes_free(struct pb_changes *changes)
{
	clear_list(changes);
	set_header(changes, &changes->ring, NULL);
	set_header(changes, &changes->sink, NULL);
	pb_strbuf_free(&changes->update);
	free(changes->list);
}

/* Where the header is stale, only the keys that cannot change are known. */
static int parse_fixed_keys(struct physbuf_header **header, const struct physbuf_header *first)
{
	static const char *const keys[] = { PB_FIXED_KEYS };
	struct pb_strbuf text = { 0 };
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (physbuf_header_get(first, keys[i]))
			pb_strbuf_addf(&text, "%s=%s\n", keys[i],
				       physbuf_header_get(first, keys[i]));
	ret = pb_strbuf_check(&text) ?: physbuf_header_parse(header, text.data);
	pb_strbuf_free(&text);
	return ret;
}

/*
 * The ring dates a frame by its own time, and without a rate it dates nothing. Then only a new
 * start_time marks a jump, and it is the time here if the update @is_here.
 */
static void find_time(const struct pb_changes *changes, struct pb_change *change, bool is_here,
		      bool frame_has_time)
{
	const struct physbuf_header *before =
		changes->count ? change[-1].header : changes->ring.header;

	if (frame_has_time || change->header->sample_rate == 0) {
		change->keeps_time = pb_same_value(before, change->header, "start_time");
		change->has_time = is_here;
		change->time_ns = change->header->start_ns;
	}
	if (!*pb_value_of(change->header, "start_time"))
		change->has_time = false;
	else if (!change->keeps_time && !change->has_time)
		change->has_time = !physbuf_reader_time(changes->tap->reader, change->position,
							&change->time_ns);
}

static void find_published(struct pb_changes *changes)
{
	struct physbuf_ring_info info;

	if (!physbuf_ring_status(changes->tap->ring, &info))
		changes->published = info.position;
}

static int add_change(struct pb_changes *changes, uint64_t position, bool is_here,
		      const struct physbuf_frame *frame)
{
	struct pb_change *change;
	const char *text;
	int ret;

	if (changes->count == changes->capacity) {
		change = reallocarray(changes->list, 2 * changes->count + 1, sizeof(*change));
		if (!change)
			return pb_fail(-ENOMEM, "out of memory for the header's updates");
		changes->list = change;
		changes->capacity = 2 * changes->count + 1;
	}
	change = &changes->list[changes->count];
	*change = (struct pb_change){ .position = position };
	if (position >= changes->published)
		find_published(changes);
	ret = physbuf_reader_header(changes->tap->reader, position, NULL, &text, &changes->until);
	change->is_stale = ret == -ESTALE;
	if (change->is_stale)
		ret = parse_fixed_keys(&change->header, changes->tap->header);
	else
		ret = ret ?: physbuf_header_parse(&change->header, text);
	if (ret)
		return ret;
	if (changes->until < changes->published)
		changes->settled = changes->until;
	find_time(changes, change, is_here, frame->time_ns);
	changes->count++;
	return 0;
}

static bool is_stale_at(const struct pb_changes *changes, uint64_t position, uint64_t *until)
{
	const char *text;

	return physbuf_reader_header(changes->tap->reader, position, NULL, &text, until) == -ESTALE;
}

static bool many_changes_follow(const struct pb_changes *changes, uint64_t position)
{
	for (int i = 0; i < MANY_CHANGES; i++) {
		uint64_t until = position;

		is_stale_at(changes, position, &until);
		if (until <= position)
			return false;
		position = until;
	}
	return true;
}

/*
 * A header that was known turns stale if an update comes late, but also if the ring forgets it. In
 * the second case nothing before it is known either, and many updates follow.
 */
void pb_changes_check_late(struct pb_changes *changes)
{
	uint64_t end = changes->open_to, from = end;

	if (end <= MAX(changes->open_from, changes->settled) ||
	    !is_stale_at(changes, end - 1, NULL))
		return;
	if (is_stale_at(changes, changes->open_from, &from))
		from = many_changes_follow(changes, end) ? end : changes->open_from;
	changes->late += end - MIN(from, end);
	changes->open_from = end;
}

/*
 * It asks about the last span again, since a late update can make that stale. Frames can be tiny,
 * so for them one answer serves until the next @tick.
 */
int pb_changes_collect(struct pb_changes *changes, const struct physbuf_frame *frame, uint64_t tick)
{
	const struct pb_tap *tap = changes->tap;
	bool must_ask = !changes->end;
	const char *text;
	int ret = 0;

	clear_list(changes);
	if (!tap->block && tick == changes->tick && !must_ask &&
	    changes->until >= frame->position + frame->size) {
		changes->end = frame->position + frame->size;
		return 0;
	}
	changes->tick = tick;
	must_ask = must_ask || physbuf_reader_header(tap->reader, changes->end - 1, NULL, &text,
						     &changes->until);
	if (must_ask)
		pb_changes_check_late(changes);
	if (must_ask || changes->until < frame->position)
		ret = add_change(changes, frame->position, !frame->position, frame);
	changes->end = frame->position + frame->size;
	changes->slack = tap->block > tap->header->sample_size ? frame->missing : 0;
	while (!ret && changes->until < changes->end)
		ret = add_change(changes, changes->until,
				 !changes->count || !changes->list[changes->count - 1].is_stale,
				 frame);
	return ret;
}

uint64_t pb_changes_after(const struct pb_changes *changes, uint64_t position)
{
	for (size_t i = changes->next; i < changes->count; i++)
		if (changes->list[i].position > position)
			return changes->list[i].position;
	return UINT64_MAX;
}

void pb_changes_advance(struct pb_changes *changes, uint64_t position, uint64_t index,
			bool after_estimate)
{
	changes->ring.time.is_known &= !after_estimate;
	for (; changes->next < changes->count; changes->next++) {
		const struct pb_change *change = &changes->list[changes->next];

		if (change->position > position)
			break;
		set_header(changes, &changes->ring, change->header);
		if (!change->keeps_time)
			changes->ring.time =
				(struct pb_time_base){ change->has_time, change->time_ns,
						       index - (position - change->position) };
		changes->is_stale = change->is_stale;
		changes->may_differ = true;
	}
}

static void compare_times(struct pb_changes *changes, uint64_t index)
{
	const struct physbuf_header *header = changes->ring.header;
	int64_t assumed, actual, slack = PB_ROUNDING_NS;
	bool is_assumed = pb_time_at(&changes->sink.time, header, index, &assumed);
	bool is_known = pb_time_at(&changes->ring.time, header, index, &actual);

	pb_advance_time(&slack, header, changes->slack);
	if (pb_same_value(changes->sink.header, header, "start_time") && is_known == is_assumed &&
	    (!is_known || __builtin_fabs(pb_time_between(assumed, actual)) <= (double)slack))
		return;
	pb_strbuf_addf(&changes->update, "start_time=%s\n",
		       is_known ? pb_spell_time(header, actual).text : "");
	changes->sink.time = (struct pb_time_base){ is_known, actual, index };
}

int pb_changes_take(struct pb_changes *changes, struct pb_stream_piece *piece, uint64_t position,
		    uint64_t index)
{
	changes->open_to = position + piece->size;
	changes->sink.time.is_known &= !piece->is_estimate;
	if (likely(!changes->may_differ))
		return 0;
	changes->may_differ = false;
	changes->open_from = changes->is_stale ? UINT64_MAX : position;
	pb_strbuf_free(&changes->update);
	pb_header_compare(&changes->update, changes->sink.header, changes->ring.header);
	compare_times(changes, index);
	set_header(changes, &changes->sink, changes->ring.header);
	piece->update = changes->update.data;
	return pb_strbuf_check(&changes->update);
}
