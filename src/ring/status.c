/* SPDX-License-Identifier: MIT */
/* The state of a ring and its readers, for monitoring. Looking at it changes nothing. */
#include "ring/ring.h"

#include <assert.h>

static_assert(ARRAY_SIZE(((struct physbuf_ring_info *)NULL)->readers) == (size_t)PB_SLOTS,
	      "every slot has a place");

static_assert(offsetof(struct physbuf_ring_info, reader_count) == 208,
	      "a new member takes a reserved word");

struct listing {
	int (*visit)(const struct physbuf_ring_info *info, void *context);
	void *context;
};

static void add_reader(struct physbuf_ring_info *info, struct pb_ring_map *map, int index)
{
	const struct pb_reader_slot *slot = &map->control->slots[index];
	uint64_t position;

	if (!pb_ring_slot_in_use(map, index))
		return;
	position = slot->position;
	info->readers[info->reader_count++] = (struct physbuf_reader_info){
		.pid = (int)slot->pid,
		.mode = index < PB_HOLDERS_MAX ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY,
		.position = position,
		.lag = info->position - MIN(info->position, position),
		.lost = slot->lost,
	};
}

/* The total in the description can be ahead of the published position. */
static uint64_t padding_before(const struct pb_log *gaps, uint64_t position)
{
	union pb_record record;

	if (!pb_log_search(gaps, PB_WORD_OF(gap.position), position, &(uint64_t){ 0 }, &record))
		return 0;
	return record.gap.padding_total;
}

static int read_status(struct pb_ring_map *map, struct physbuf_ring_info *info)
{
	/* Test this first, since a writer that has finished may exit at any time. */
	bool has_writer = map->is_writer || pb_byte_is_locked(map->control_fd, PB_LOCK_WRITER);
	struct pb_progress progress = { 0 };
	int ret = pb_check_output(info) ?: pb_control_read(&progress, map->control);

	if (ret)
		return ret;
	if (progress.state == PHYSBUF_RING_RUNNING && !has_writer)
		progress.state = PHYSBUF_RING_ABANDONED;
	*info = (struct physbuf_ring_info){
		.owner = map->owner,
		.writer_pid = (int)map->config.pid,
		.writer = map->config.writer,
		.state = progress.state,
		.size = map->config.size,
		.lead = map->config.lead,
		.position = progress.published,
		.frame_records = map->config.frames,
		.max_frame = map->config.max_frame,
		.frames = map->description->frame_count,
		.missing = map->description->missing_total,
		.estimated = map->description->estimated_total,
		.lead_exceeded = map->description->overflows,
		.padding = padding_before(&map->gaps, progress.published),
		.created_ns = map->config.created_ns,
	};
	memcpy(info->name, map->name, sizeof(map->name));
	for (int i = 0; i < PB_SLOTS; i++)
		add_reader(info, map, i);
	return 0;
}

int physbuf_ring_status(struct physbuf_ring *ring, struct physbuf_ring_info *info)
{
	return pb_ring_check(ring) ?: read_status(&ring->map, info);
}

int pb_ring_inspect(uid_t owner, const char *name, struct physbuf_ring_info *info)
{
	PB_DEFER_CANCEL();
	struct pb_ring_map map;
	int ret;

	pb_ring_map_init(&map, owner, name);
	ret = pb_ring_map_open(&map, false) ?: read_status(&map, info);
	pb_ring_unmap(&map);
	return ret;
}

/* Each reader leaves its own name, as its pid may be from another namespace. */
static void find_command(char *command, const struct pb_control *control,
			 const struct physbuf_reader_info *reader)
{
	for (int i = 0; i < PB_SLOTS && !*command; i++)
		if (control->slots[i].pid == (uint64_t)reader->pid)
			memcpy(command, control->slots[i].command, PB_COMMAND_MAX - 1);
}

static int copy_header(struct physbuf_ring *ring, struct physbuf_header **copy)
{
	struct pb_header_view view = { 0 };
	const struct physbuf_header *header;
	int ret = pb_header_at(ring, &view, ring->map.control->published, &header, NULL);

	ret = ret ?: physbuf_header_parse(copy, header->text);
	pb_header_view_free(&view);
	return ret == -ESTALE ? 0 : ret;
}

int physbuf_ring_describe(const struct physbuf_ring_info *info,
			  struct physbuf_ring_details *details)
{
	PB_DEFER_CANCEL();
	struct physbuf_ring ring = { 0 };
	char name[PB_NAME_MAX + 1];
	int ret;

	if (!info || !details)
		return pb_fail(-EINVAL, "the status or the details' address is NULL; pass both");
	*details = (struct physbuf_ring_details){ 0 };
	ret = pb_option_name(name, info->name, NULL);
	if (ret)
		return ret;
	pb_ring_map_init(&ring.map, info->owner, name);
	ret = pb_ring_map_open(&ring.map, false) ?: pb_ring_read_header(&ring);
	ret = ret ?: copy_header(&ring, &details->header);
	for (size_t i = 0; !ret && i < MIN(info->reader_count, PB_SLOTS); i++)
		find_command(details->commands[i], ring.map.control, &info->readers[i]);
	physbuf_header_free(ring.header);
	pb_ring_unmap(&ring.map);
	return ret;
}

int physbuf_ring_stat(const char *name, struct physbuf_ring_info *info)
{
	PB_DEFER_CANCEL();
	uid_t owner;
	int ret = pb_parse_owned_name(&owner, &name, name);

	return ret ?: pb_ring_inspect(owner, name, info);
}

static int visit_file(const struct pb_shm_name *id, const struct stat *status, void *context)
{
	const struct listing *listing = context;
	struct physbuf_ring_info info;
	int ret = pb_ring_inspect(status->st_uid, id->name, &info);

	/* Any user can put a file there, so one that cannot be read must not end the listing. */
	if (ret == -ENOENT || ret == -EACCES || ret == -EBADMSG || ret == -EPROTONOSUPPORT)
		return 0;
	return ret ?: listing->visit(&info, listing->context);
}

int physbuf_ring_list(int (*visit)(const struct physbuf_ring_info *info, void *context),
		      void *context)
{
	PB_DEFER_CANCEL();

	if (!visit)
		return pb_fail(-EINVAL, "the function to call for each ring is NULL; give one");
	return pb_shm_list(PB_SHM_DIRECTORY, PB_DESCRIPTION_KIND, visit_file,
			   &(struct listing){ visit, context });
}
