/* SPDX-License-Identifier: MIT */
/*
 * From datagrams to a stream with gaps.
 *
 * Each packet's sequence number, which wraps and may restart, becomes an index, which only rises.
 * All before @next is delivered or counted as lost. From there to @top, packets are held until the
 * late ones between them come, the window moves on, or the time is up.
 *
 * One packet alone never moves @top far. If it is less than a window beyond, it is held there, and
 * a later one with its number replaces it. Otherwise it is a suspect, on probation as in RTP. If
 * the stream goes on as before, the suspects were strays or repeats. If they agree with each other
 * instead, they are the start of the stream, the end of a long gap, or a counter's restart.
 */
#include "stream/udp/udp.h"

#define HELD_MAX (2 * PB_REORDER_WINDOW) /* a window before @top, and one beyond it */
#define HISTORY 4096	 /* packets whose fate is remembered, including those held */
#define NEAR 16		 /* a gap of up to this many packets needs no confirmation */
#define SAMPLE 64	 /* messages in each half of the sample of recent traffic */
#define LINK_RATE 50	 /* bytes a nanosecond: 400 Gbit/s */
#define WIRE_OVERHEAD 66 /* of Ethernet, IP and UDP */

struct packet {
	const char *payload;
	uint64_t number;
	uint64_t digest;
	uint64_t time_ns;
	uint64_t overflow; /* the packets that the socket had dropped before it */
	bool is_confirmed;

	/* Of a suspect: how many in sequence, ending with it, are no repeats. 0 for a repeat. */
	unsigned int run;
};

struct record {
	int64_t index;
	uint64_t digest;
};

struct gap {
	uint64_t packets;
	bool is_estimate;
};

struct traffic {
	uint64_t messages, packets;
};

struct pb_sequencer {
	struct pb_packet_format format;
	int64_t window, near;
	uint64_t quarter; /* of the packets in the counter's period */
	struct pb_ignored ignored;
	bool started, finished;

	int64_t first, next, top; /* @first is where this numbering began */
	uint64_t first_number, top_number;
	struct packet newest;	  /* the one before @top */
	int64_t early;		  /* the last packet held beyond @top since that moved, or 0 */
	int64_t estimated_until;  /* gaps before this index have an uncertain size */
	uint64_t damaged;	  /* misfits with the numbers from @top on */
	uint64_t strays, repeats; /* dismissed since @top moved */
	struct record history[HISTORY];
	uint64_t held_ns[HELD_MAX];
	char *held;

	struct packet suspects[PB_PROBATION];
	unsigned int suspect_count;
	char *suspect_payloads;

	/* The socket counts dropped messages. Recent traffic says how many packets those were. */
	uint32_t drops;
	uint64_t overflow;
	struct traffic sample[2];
	bool saw_merged;

	/* The piece being made, and a queue for what cannot join it. */
	struct pb_stream_piece *piece;
	char *space;
	size_t size;
	const char *unread;
	struct gap gap; /* before the next payload */
	struct gap *queued_gaps;
	char *queued;
	size_t queue_head, queue_tail;
};

/* Output */

static bool append(struct pb_sequencer *s, struct gap gap, const char *payload)
{
	struct pb_stream_piece *piece = s->piece;
	size_t size = s->format.payload;
	char *to = s->space + piece->size;

	if (piece->size + size > s->size || (gap.packets && piece->size) ||
	    (s->unread && s->unread != payload && to + size > s->unread))
		return false;
	if (gap.packets) {
		piece->missing = gap.packets * size;
		piece->is_estimate = gap.is_estimate;
	}
	if (to != payload)
		memmove(to, payload, size);
	piece->size += size;
	return true;
}

static void deliver(struct pb_sequencer *s, const char *payload)
{
	if (s->queue_tail || !append(s, s->gap, payload)) {
		memcpy(s->queued + s->queue_tail * s->format.payload, payload, s->format.payload);
		s->queued_gaps[s->queue_tail++] = s->gap;
	}
	s->gap = (struct gap){ 0 };
	s->next++;
}

static void lose(struct pb_sequencer *s, uint64_t packets, bool is_estimate)
{
	s->gap.packets += packets;
	s->gap.is_estimate |= packets && is_estimate;
}

bool pb_sequencer_begin(struct pb_sequencer *s, void *space, size_t size,
			struct pb_stream_piece *piece)
{
	s->piece = piece;
	s->space = space;
	s->size = size;
	s->unread = NULL;
	if (s->queue_tail) {
		while (s->queue_head < s->queue_tail &&
		       append(s, s->queued_gaps[s->queue_head],
			      s->queued + s->queue_head * s->format.payload))
			s->queue_head++;
		if (s->queue_head == s->queue_tail)
			s->queue_head = s->queue_tail = 0;
		return true;
	}
	if (!s->finished || !s->gap.packets)
		return false;
	piece->missing = s->gap.packets * s->format.payload;
	piece->is_estimate = s->gap.is_estimate;
	s->gap = (struct gap){ 0 };
	return true;
}

/* Sequence numbers */

static uint64_t read_field(const struct pb_packet_field *field, const char *header)
{
	const uint8_t *bytes = (const uint8_t *)header + field->offset;
	uint64_t value = 0;

	for (size_t i = 0; i < field->size; i++)
		value = value << 8 | bytes[i];
	if (field->size && !field->big_endian)
		value = __builtin_bswap64(value) >> (64 - 8 * field->size);
	return value & field->mask;
}

static bool read_number(const struct pb_packet_format *format, const char *header, uint64_t *number)
{
	uint64_t seq = read_field(&format->seq, header);

	*number = read_field(&format->major, header) * format->per_major + seq;
	return !format->per_major || seq < format->per_major;
}

/* The number that comes @packets, fewer than 2^32, after @number. */
static uint64_t advance(const struct pb_packet_format *format, uint64_t number, uint64_t packets)
{
	uint64_t gain = packets * format->step;

	if (gain > format->last)
		gain %= format->last + 1;
	return gain > format->last - number ? gain - (format->last - number) - 1 : number + gain;
}

/* The packets from number @from to number @to, the shorter way round. False if not whole. */
static bool distance(const struct pb_packet_format *format, uint64_t from, uint64_t to,
		     int64_t *packets)
{
	uint64_t ahead = to - from + (to < from ? format->last + 1 : 0);
	bool is_behind = ahead > format->last / 2;
	uint64_t counts = is_behind ? format->last - ahead + 1 : ahead;

	*packets = 0;
	if (!counts)
		return true;
	/* The limit is beyond any real gap, and keeps indices from overflowing. */
	*packets = (int64_t)MIN(counts / format->step, UINT64_C(1) << 60) * (is_behind ? -1 : 1);
	return counts % format->step == 0;
}

/* What the socket dropped between the newest packet and @packet. */
static uint64_t overflow_before(const struct pb_sequencer *s, const struct packet *packet)
{
	return packet->overflow - MIN(s->newest.overflow, packet->overflow);
}

/* How far @packet is from @top. A narrow counter may have wrapped while the socket overflowed. */
static bool locate(const struct pb_sequencer *s, const struct packet *packet, int64_t *ahead)
{
	uint64_t dropped = MIN(overflow_before(s, packet), UINT32_MAX);
	bool is_whole;

	if (dropped < s->quarter)
		return distance(&s->format, s->top_number, packet->number, ahead);
	is_whole = distance(&s->format, advance(&s->format, s->top_number, dropped), packet->number,
			    ahead);
	*ahead += (int64_t)dropped;
	return is_whole && *ahead >= 0;
}

/* It tells a repeated packet from a new one with an old number. A few bytes are enough. */
static uint64_t digest(const char *payload, size_t size)
{
	uint64_t words[3] = { 0 };

	if (size < sizeof(words)) {
		memcpy(words, payload, size);
	} else {
		memcpy(&words[0], payload, 8);
		memcpy(&words[1], payload + size / 2, 8);
		memcpy(&words[2], payload + size - 8, 8);
	}
	return (words[0] * 0x9e3779b97f4a7c15 + words[1]) * 0x9e3779b97f4a7c15 + words[2];
}

/* The window */

static bool has_come(const struct pb_sequencer *s, int64_t index)
{
	return s->history[(uint64_t)index % HISTORY].index == index;
}

static size_t slot_of(int64_t index)
{
	return (size_t)((uint64_t)index % HELD_MAX);
}

static char *held_payload(const struct pb_sequencer *s, int64_t index)
{
	return s->held + slot_of(index) * s->format.payload;
}

/* Gives up on all that is missing before @index, and delivers what waited for that. */
static void move_window(struct pb_sequencer *s, int64_t index)
{
	int64_t end = s->top + s->window;

	while (s->next < index || (s->next < s->top && has_come(s, s->next))) {
		int64_t missing = s->next < end ? 1 : index - s->next;

		if (has_come(s, s->next)) {
			deliver(s, held_payload(s, s->next));
			continue;
		}
		lose(s, (uint64_t)missing, s->next < s->estimated_until);
		s->next += missing;
	}
}

static void store(struct pb_sequencer *s, const struct packet *packet, int64_t index)
{
	struct record *record = &s->history[(uint64_t)index % HISTORY];

	/* This replaces a packet that came early and alone. */
	if (record->index == index)
		++*(record->digest == packet->digest ? &s->ignored.repeated : &s->ignored.stray);
	*record = (struct record){ index, packet->digest };
	if (index == s->next && index < s->top) {
		deliver(s, packet->payload);
	} else {
		memcpy(held_payload(s, index), packet->payload, s->format.payload);
		s->held_ns[slot_of(index)] = packet->time_ns;
	}
	if (s->next < s->top)
		move_window(s, s->next);
}

/* Suspects */

static void dismiss(struct pb_sequencer *s, const struct packet *suspect)
{
	if (suspect->run) {
		s->ignored.stray++;
		s->strays++;
	} else {
		s->ignored.repeated++;
		s->repeats++;
	}
}

static void dismiss_all(struct pb_sequencer *s)
{
	while (s->suspect_count)
		dismiss(s, &s->suspects[--s->suspect_count]);
}

/* The run of suspects that @packet would continue. */
static unsigned int run_before(const struct pb_sequencer *s, const struct packet *packet)
{
	const struct packet *last;

	if (!s->suspect_count)
		return 0;
	last = &s->suspects[s->suspect_count - 1];
	return advance(&s->format, last->number, 1) == packet->number ? last->run : 0;
}

static void keep_suspect(struct pb_sequencer *s, const struct packet *packet, unsigned int run)
{
	char *payload = s->suspect_payloads + s->suspect_count * s->format.payload;
	struct packet *kept = &s->suspects[s->suspect_count++];

	memmove(payload, packet->payload, s->format.payload);
	*kept = *packet;
	kept->payload = payload;
	kept->is_confirmed = false;
	kept->run = run;
}

static void suspect(struct pb_sequencer *s, const struct packet *packet, bool is_repeat)
{
	for (unsigned int i = 0; i < s->suspect_count; i++) {
		if (s->suspects[i].number == packet->number &&
		    s->suspects[i].digest == packet->digest &&
		    s->suspects[i].overflow == packet->overflow) {
			s->ignored.repeated++;
			return;
		}
	}
	keep_suspect(s, packet, is_repeat ? 0 : run_before(s, packet) + 1);
}

/* Placing a packet */

static void place_behind(struct pb_sequencer *s, const struct packet *packet, int64_t index)
{
	bool is_known = index >= s->first && s->next - index < HISTORY - HELD_MAX;

	if (is_known && has_come(s, index))
		suspect(s, packet, s->history[(uint64_t)index % HISTORY].digest == packet->digest);
	else if (!is_known || run_before(s, packet))
		suspect(s, packet, false);
	else if (index < s->next)
		s->ignored.late++;
	else
		store(s, packet, index);
}

static void place_ahead(struct pb_sequencer *s, const struct packet *packet, int64_t index)
{
	uint64_t dropped = overflow_before(s, packet), skipped = (uint64_t)(index - s->top);

	if (skipped <= dropped + (uint64_t)s->near || packet->is_confirmed ||
	    (s->early && index != s->early && llabs(index - s->early) <= s->near)) {
		if (dropped >= s->quarter && skipped != dropped)
			s->estimated_until = index;
		if (index - s->next >= s->window)
			move_window(s, index - s->window + 1);
		dismiss_all(s);
		s->top = index + 1;
		s->top_number = advance(&s->format, packet->number, 1);
		s->newest = *packet;
		s->early = 0;
		s->damaged = s->strays = s->repeats = 0;
		store(s, packet, index);
	} else if (index - s->top < s->window) {
		s->early = index;
		store(s, packet, index);
	} else {
		suspect(s, packet, false);
	}
}

static void place(struct pb_sequencer *s, const struct packet *packet)
{
	int64_t ahead;

	/* Soon after its start, a counter that restarts runs into the numbers that were due. */
	if (!s->started || !locate(s, packet, &ahead) || (ahead >= 0 && run_before(s, packet) > 1))
		suspect(s, packet, false);
	else if (ahead < 0)
		place_behind(s, packet, s->top + ahead);
	else
		place_ahead(s, packet, s->top + ahead);
}

/* The end of probation */

static bool are_related(const struct pb_sequencer *s, const struct packet *a,
			const struct packet *b, int64_t *apart)
{
	return distance(&s->format, a->number, b->number, apart) && llabs(*apart) < s->window;
}

/* Whether the counter can have run on to @packet. One that leaps to about 0 was rather reset. */
static bool is_after_gap(const struct pb_sequencer *s, const struct packet *packet)
{
	uint64_t ns = packet->time_ns - MIN(s->newest.time_ns, packet->time_ns) + 1000000000;
	uint64_t most = ns / (s->format.header + s->format.payload + WIRE_OVERHEAD) * LINK_RATE;
	int64_t ahead;

	return s->started && locate(s, packet, &ahead) && ahead >= 0 &&
	       (uint64_t)ahead <= most + overflow_before(s, packet) &&
	       (ahead <= PB_REORDER_WINDOW ||
		packet->number / s->format.step > (uint64_t)ahead / PB_REORDER_WINDOW);
}

/* Takes the packets that are held just beyond @top as real. @reach is the longest gap to one. */
static void accept_early(struct pb_sequencer *s, int64_t reach)
{
	for (int64_t index = s->top; index <= s->top + reach; index++) {
		if (!has_come(s, index))
			continue;
		s->top_number = advance(&s->format, s->top_number, (uint64_t)(index + 1 - s->top));
		s->top = index + 1;
		s->damaged = 0;
	}
}

static void end_numbering(struct pb_sequencer *s)
{
	accept_early(s, s->early ? MAX(s->early - s->top, s->near) : s->near);
	move_window(s, s->top);
	for (int64_t index = s->top; index < s->top + s->window; index++)
		s->ignored.stray += has_come(s, index);
	s->early = 0;
}

static void begin_numbering(struct pb_sequencer *s, const struct packet *packet, uint64_t number)
{
	if (s->started) {
		uint64_t known = overflow_before(s, packet) + s->damaged + s->strays + s->repeats;

		end_numbering(s);
		lose(s, MAX(known, 1), true);
	}
	s->started = true;
	s->first = s->next = s->top = s->top + HISTORY;
	s->first_number = s->top_number = number;
	s->newest = *packet;
}

/* Follows suspect @leader and those related to it. The others get another trial. */
static void follow(struct pb_sequencer *s, unsigned int leader)
{
	const struct packet *head = &s->suspects[leader], *lowest = head;
	unsigned int count = s->suspect_count;
	int64_t apart, least = 0;

	for (unsigned int i = 0; i < leader; i++)
		dismiss(s, &s->suspects[i]);
	for (struct packet *other = &s->suspects[leader]; other < s->suspects + count; other++) {
		other->is_confirmed = are_related(s, head, other, &apart);
		if (other->is_confirmed && apart < least && other->overflow == head->overflow) {
			least = apart;
			lowest = other;
		}
	}
	if (!is_after_gap(s, lowest) || !is_after_gap(s, head))
		begin_numbering(s, head, lowest->number);

	/* Those that stay suspects move to entries that this loop has passed. */
	s->suspect_count = 0;
	for (unsigned int i = leader; i < count; i++) {
		struct packet packet = s->suspects[i];

		place(s, &packet);
	}
}

static unsigned int probation_length(const struct pb_sequencer *s)
{
	return (unsigned int)MIN(s->window, PB_PROBATION);
}

/* A sender that starts again may send the same data again, such as a test pattern or zeros. */
static bool may_be_restart(const struct pb_sequencer *s, const struct packet *repeat)
{
	return repeat->number == s->first_number || repeat->number <= s->format.step ||
	       s->repeats >= (uint64_t)s->window;
}

/* Two new packets that agree are enough. Of repeats, it takes a whole probation. */
static bool follow_any(struct pb_sequencer *s)
{
	for (unsigned int leader = 0; leader < s->suspect_count; leader++) {
		const struct packet *head = &s->suspects[leader];
		unsigned int related = 1, fresh = !!head->run;
		int64_t apart;

		for (unsigned int i = leader + 1; i < s->suspect_count; i++) {
			if (are_related(s, head, &s->suspects[i], &apart) && apart) {
				related++;
				fresh += !!s->suspects[i].run;
			}
		}
		if ((head->run && fresh > 1) ||
		    (related == probation_length(s) && may_be_restart(s, head))) {
			follow(s, leader);
			return true;
		}
	}
	return false;
}

static void dismiss_oldest(struct pb_sequencer *s)
{
	unsigned int count = s->suspect_count;

	dismiss(s, &s->suspects[0]);
	s->suspect_count = 0;
	for (unsigned int i = 1; i < count; i++)
		keep_suspect(s, &s->suspects[i], s->suspects[i].run);
}

/* Input */

static void count_drops(struct pb_sequencer *s, uint32_t drops)
{
	uint64_t messages = s->sample[0].messages + s->sample[1].messages;
	uint64_t packets = s->sample[0].packets + s->sample[1].packets;
	uint32_t more = drops - s->drops;

	if (!more || more > INT32_MAX)
		return;
	s->drops = drops;
	if (messages)
		s->overflow += pb_div_up(more * packets, messages);
}

static void count_message(struct pb_sequencer *s, uint32_t drops)
{
	count_drops(s, drops);
	if (s->sample[0].messages == SAMPLE) {
		s->sample[1] = s->sample[0];
		s->sample[0] = (struct traffic){ 0 };
	}
	s->sample[0].messages++;
}

/* Returns whether @datagram is a packet of the stream, and counts it if not. */
static bool parse(struct pb_sequencer *s, const struct pb_datagram *datagram, uint64_t *number)
{
	const struct pb_packet_format *format = &s->format;
	bool has_header = datagram->size >= format->header;

	if (has_header &&
	    read_field(&format->match.field, datagram->header) != format->match.value) {
		s->ignored.unmatched++;
		return false;
	}
	if (has_header && read_number(format, datagram->header, number)) {
		if (datagram->size == format->header + format->payload)
			return true;
		/* If the stream ends with it, no later number will show that it is missing. */
		s->damaged += s->started && *number == advance(format, s->top_number, s->damaged);
	}
	s->ignored.misfit++;
	return false;
}

void pb_sequencer_add(struct pb_sequencer *s, const struct pb_datagram *datagram)
{
	struct packet packet = { .payload = datagram->payload, .time_ns = datagram->time_ns };

	if (datagram->is_merged)
		s->saw_merged = true;
	else
		count_message(s, datagram->drops);
	if (!parse(s, datagram, &packet.number))
		return;
	s->sample[0].packets++;
	packet.overflow = s->overflow;
	packet.digest = digest(packet.payload, s->format.payload);

	s->unread = datagram->unread;
	place(s, &packet);
	if (s->suspect_count == probation_length(s) && !follow_any(s))
		dismiss_oldest(s);
}

void pb_sequencer_expire(struct pb_sequencer *s, uint64_t now_ns)
{
	s->unread = NULL;
	if (s->suspect_count && now_ns - s->suspects[0].time_ns >= PB_REORDER_NS)
		follow_any(s);
	if (s->started && now_ns - s->newest.time_ns >= PB_REORDER_NS) {
		accept_early(s, 0);
		move_window(s, s->next);
	}
	for (int64_t index = s->next; index < s->top; index = MAX(index + 1, s->next)) {
		if (!has_come(s, index))
			continue;
		if (now_ns - s->held_ns[slot_of(index)] < PB_REORDER_NS)
			break;
		move_window(s, index);
	}
}

void pb_sequencer_finish(struct pb_sequencer *s, uint32_t drops)
{
	const struct pb_ignored *ignored = &s->ignored;
	bool is_mixed;

	s->unread = NULL;
	while (follow_any(s))
		;
	if (!s->started && s->suspect_count == 1)
		follow(s, 0);
	dismiss_all(s);
	s->finished = true;
	if (!s->started)
		return;

	/* Only the socket knows of an overflow that came last, and not what was in it. */
	is_mixed = s->saw_merged || s->next < s->top || s->early || ignored->misfit ||
		   ignored->unmatched || ignored->repeated || ignored->late || ignored->stray;
	end_numbering(s);
	count_drops(s, drops);
	lose(s, s->overflow - s->newest.overflow, is_mixed);
	lose(s, s->damaged, false);
	if (s->strays >= PB_PROBATION)
		lose(s, s->strays, true);
}

const struct pb_ignored *pb_sequencer_ignored(const struct pb_sequencer *s)
{
	return &s->ignored;
}

bool pb_sequencer_started(const struct pb_sequencer *s)
{
	return s->started;
}

int pb_sequencer_open(struct pb_sequencer **sequencer, const struct pb_packet_format *format,
		      size_t batch)
{
	/* The queue is empty when a piece begins, and a packet enters it at most once. */
	size_t queue = batch + HELD_MAX + PB_PROBATION;
	struct pb_sequencer *s = calloc(1, sizeof(*s));

	if (s) {
		s->held = calloc(HELD_MAX, format->payload);
		s->suspect_payloads = calloc(PB_PROBATION, format->payload);
		s->queued = calloc(queue, format->payload);
		s->queued_gaps = calloc(queue, sizeof(*s->queued_gaps));
	}
	if (!s || !s->held || !s->suspect_payloads || !s->queued || !s->queued_gaps) {
		pb_sequencer_close(s);
		return pb_fail(-ENOMEM, "out of memory");
	}
	s->format = *format;
	s->quarter = (format->last / 4 + 1) / format->step;
	s->window = (int64_t)MIN(s->quarter, PB_REORDER_WINDOW);
	s->near = MIN(s->window, NEAR);
	*sequencer = s;
	return 0;
}

void pb_sequencer_close(struct pb_sequencer *s)
{
	if (!s)
		return;
	free(s->held);
	free(s->suspect_payloads);
	free(s->queued);
	free(s->queued_gaps);
	free(s);
}
