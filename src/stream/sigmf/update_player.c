/* SPDX-License-Identifier: MIT */
/* Cuts a recording's pieces where its header changes, and gives them the updates. */
#include "stream/sigmf/sigmf.h"

/* Times rise from one pass to the next as the frames' times do, if there are any. */
static int64_t pass_duration(const struct pb_update_player *player)
{
	const struct pb_input *input = player->input;
	const struct pb_updates *updates = player->updates;
	int64_t duration = (int64_t)MIN(input->period_ns, INT64_MAX);

	if (duration)
		return duration;
	duration = (int64_t)MIN(updates->paused_ns, 0x1p62);
	return pb_advance_time(&duration, input->header, input->size + updates->gap_total) ?
		       duration :
		       0;
}

void pb_update_player_rewind(struct pb_update_player *player)
{
	int64_t duration = pass_duration(player);

	player->must_undo = player->next;
	if (player->must_undo)
		player->is_undated |=
			duration <= 0 ||
			__builtin_add_overflow(player->shift_ns, duration, &player->shift_ns);
	player->position = player->next = 0;
	player->rest.size = 0;
}

static int give(struct pb_update_player *player, struct pb_stream_piece *piece, const char *lines,
		const struct pb_update *update)
{
	int64_t time_ns = 0;
	bool is_dated = update->is_dated && !player->is_undated &&
			!__builtin_add_overflow(update->time_ns, player->shift_ns, &time_ns);

	piece->pause_ns = update->pause_ns;
	piece->update = *lines ? lines : NULL;
	if (!update->sets_time)
		return 0;
	player->text.length = 0;
	pb_strbuf_addf(&player->text, "%sstart_time=%s\n", lines, is_dated ? PB_TIME(time_ns) : "");
	piece->update = player->text.data;
	return pb_strbuf_check(&player->text);
}

/* Returns to the first header. Its time is that of the first sample, which may follow a gap. */
static int undo(struct pb_update_player *player, struct pb_stream_piece *piece)
{
	const struct physbuf_header *header = player->input->header;
	const struct pb_updates *updates = player->updates;
	struct pb_update first = { .time_ns = header->start_ns, .sets_time = updates->sets_time };

	first.is_dated = physbuf_header_get(header, "start_time") &&
			 pb_advance_time(&first.time_ns, header, updates->lost_at_start);
	player->must_undo = false;
	*piece = (struct pb_stream_piece){ 0 };
	return give(player, piece, pb_strbuf_string(&updates->undo), &first) ?: 1;
}

static const struct pb_update *upcoming(const struct pb_update_player *player)
{
	return player->next < player->updates->count ? &player->updates->list[player->next] : NULL;
}

static int give_upcoming(struct pb_update_player *player, struct pb_stream_piece *piece)
{
	const struct pb_update *update = upcoming(player);

	if (!update || update->offset != player->position)
		return 0;
	player->next++;
	return give(player, piece, player->updates->lines.data + update->lines, update) ?: 1;
}

int pb_update_player_next(struct pb_update_player *player, struct pb_stream_piece *piece)
{
	const struct pb_update *update;
	uint64_t size;
	int ret = 1;

	if (player->must_undo)
		return undo(player, piece);
	if (player->rest.size)
		*piece = player->rest;
	else
		ret = player->next_whole(player->input, piece);
	if (!ret) {
		*piece = (struct pb_stream_piece){ 0 };
		return give_upcoming(player, piece);
	}
	if (ret < 0 || !piece->size)
		return ret;

	ret = give_upcoming(player, piece);
	update = upcoming(player);
	size = update ? MIN(piece->size, update->offset - player->position) : piece->size;
	player->rest.offset = piece->offset + size;
	player->rest.size = piece->size - size;
	player->position += size;
	piece->is_partial = player->rest.size && player->input->largest_frame;
	piece->size = size;
	return ret ?: 1;
}
