/* SPDX-License-Identifier: MIT */
#include "ring/ring.h"

#include <assert.h>
#include <string.h>

static_assert(ARRAY_SIZE(((struct physbuf_ring_info *)NULL)->readers) == (size_t)PB_REPORTS_MAX,
	      "every report has a place");

struct listing {
	int (*visit)(const struct physbuf_ring_info *info, void *context);
	void *context;
};

/* A holding reader of release 1.0 has a slot but no report. */
static void add_reader(struct physbuf_ring_info *info, struct physbuf_ring *ring, int index)
{
	const struct pb_reader_report *report = pb_control_report(ring->control, index);
	bool holds = index < PB_HOLDERS_MAX, reports = pb_ring_report_in_use(ring, index);

	if (holds ? !pb_ring_slot_in_use(ring, index) : !reports)
		return;
	info->readers[info->reader_count++] = (struct physbuf_reader_info){
		.pid = reports ? (int)report->pid : 0,
		.mode = holds ? PHYSBUF_READER_HOLDS : PHYSBUF_READER_LOSSY,
		.position = holds ? ring->control->slots[index].released : report->position,
		.lost = reports ? report->lost : 0,
	};
}

static int read_status(struct physbuf_ring *ring, struct physbuf_ring_info *info)
{
	const struct pb_description *description = &ring->description;
	/* Test this first, since a writer that has finished may exit at any time. */
	bool has_writer = ring->is_writer || pb_control_has_writer(ring->fd);
	struct pb_progress progress = { 0 };
	int ret = pb_control_read(&progress, ring->control);

	if (ret)
		return ret;
	if (progress.state == PB_RING_RUNNING && !has_writer)
		progress.state = PB_RING_ABANDONED;
	*info = (struct physbuf_ring_info){
		.owner = ring->owner,
		.writer_pid = (int)description->fixed.pid,
		.writer = ring->config.writer,
		.state = (enum physbuf_ring_state)progress.state,
		.size = ring->config.size,
		.lead = ring->config.lead,
		.position = progress.published,
		.frame_records = description->fixed.frames,
		.max_frame = description->fixed.max_frame,
		.frames = description->map ? description->map->frame_count : 0,
		.missing = description->map ? description->map->missing_total : 0,
	};
	memcpy(info->name, ring->name, sizeof(ring->name));

	for (int i = 0; i < PB_REPORTS_MAX; i++)
		add_reader(info, ring, i);
	for (uint64_t i = 0; i < info->reader_count; i++)
		info->readers[i].lag =
			info->position - MIN(info->position, info->readers[i].position);
	return 0;
}

int physbuf_ring_status(struct physbuf_ring *ring, struct physbuf_ring_info *info)
{
	int ret = pb_ring_check(ring);

	if (!ret && !info)
		return pb_fail(-EINVAL, "the output pointer is NULL; pass the struct's address");
	return ret ? ret : read_status(ring, info);
}

static int inspect(uid_t owner, const char *name, struct physbuf_ring_info *info)
{
	struct physbuf_ring ring;
	int ret;

	pb_control_file_init(&ring);
	ret = pb_control_file_inspect(&ring, owner, name) ?: read_status(&ring, info);
	pb_control_file_unmap(&ring);
	return ret;
}

int pb_ring_status_by_name(const char *name, struct physbuf_ring_info *info)
{
	uid_t owner;
	int ret = pb_parse_owned_name(&owner, &name, name);

	return ret ? ret : inspect(owner, name, info);
}

int pb_ring_check_running(const char *name, struct physbuf_ring_info *info)
{
	int ret = pb_ring_status_by_name(name, info);

	if (ret || info->state == PHYSBUF_RING_RUNNING)
		return ret;
	return pb_fail(-ENOENT, "the stream in ring \"%s\" has ended; start its writer", name);
}

static int visit_file(const struct pb_shm_name *id, const struct stat *status, void *context)
{
	const struct listing *listing = context;
	struct physbuf_ring_info info;
	int ret = inspect(status->st_uid, id->name, &info);

	/* Any user can put a file there, so one that cannot be read must not end the listing. */
	if (ret == -ENOENT || ret == -EACCES || ret == -EBADMSG || ret == -EPROTONOSUPPORT)
		return 0;
	return ret ? ret : listing->visit(&info, listing->context);
}

int physbuf_ring_list(int (*visit)(const struct physbuf_ring_info *info, void *context),
		      void *context)
{
	PB_DEFER_CANCEL();

	if (!visit)
		return pb_fail(-EINVAL, "the function to call for each ring is NULL; give one");
	return pb_shm_list(PB_SHM_DIRECTORY, PB_CONTROL_KIND, visit_file,
			   &(struct listing){ visit, context });
}
