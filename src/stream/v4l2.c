/* SPDX-License-Identifier: MIT */
/*
 * The live source for a V4L2 capture device. The driver fills buffers of its own, and each image is
 * copied out without its padding. A driver could not write to every kind of ring memory.
 */
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "stream/live.h"
#include "stream/v4l2_format.h"

#define V4L2_MAJOR 81
#define QUEUE_SIZE (128 * MIB) /* what the driver can store while this process does not run */
#define BUFFERS_MIN 4
#define BUFFERS_MAX 32
#define BUFFERS_HELD 2 /* some drivers keep this many until they get another */
#define PERIODS_AVERAGED 8
#define TAG_BOTTOM (UINT64_C(1) << 32)

/* A buffer's description, in the multi-planar form for either kind of device. */
struct buffer {
	struct v4l2_buffer v4l2;
	struct v4l2_plane planes[VIDEO_MAX_PLANES];
};

struct mapping {
	char *data;
	size_t size;
};

/* The last good image, and what has happened since. */
struct history {
	uint32_t number;
	size_t size;	   /* 0 before the first */
	int64_t time_ns;   /* monotonic, or 0 */
	int64_t period_ns; /* a moving average, or 0 */
	uint64_t bad;	   /* buffers, which are counted already */
};

struct camera {
	struct pb_live *live;
	struct pb_strbuf quoted; /* the path, for a shell */
	int fd;
	uint32_t type;
	struct v4l2_pix_format_mplane format;
	struct pb_image_layout layout;
	uint32_t second_field; /* of a frame, if each field has a buffer of its own; or 0 */
	unsigned int buffer_count;
	struct mapping mappings[BUFFERS_MAX][PB_PLANES_MAX];

	/* When each buffer that the driver has was queued, in a circle that starts at @oldest. */
	int64_t queued_ns[BUFFERS_MAX];
	unsigned int oldest;

	struct history last;
	struct pb_deferred_error error;
	bool warned_of_time;

	/* Set after a signal. */
	uint64_t deadline_ns;
	unsigned int buffers_left;
};

static int request(const struct camera *camera, unsigned long code, void *argument)
{
	return TEMP_FAILURE_RETRY(ioctl(camera->fd, code, argument)) ? -errno : 0;
}

/* A driver may return any code, and some mean to the pump that nothing is wrong. */
static int failed(const struct camera *camera, int error, const char *action)
{
	const char *name = camera->live->name, *quoted = pb_strbuf_string(&camera->quoted);

	errno = -error;
	if (error == -EBUSY)
		return pb_fail(error,
			       "%s is busy, as another program captures from it; stop that, which "
			       "\"fuser -v %s\" shows",
			       name, quoted);
	if (error == -ENODEV || error == -ENXIO)
		return pb_fail(-ENODEV, "%s has gone away; check its cable and dmesg", name);
	if (error == -EACCES)
		return pb_fail(error, "cannot open %s: %m; join the group that \"ls -lL %s\" shows",
			       name, quoted);
	if (error == -EPIPE)
		return pb_fail(error,
			       "cannot %s %s, as the parts of its pipeline disagree on the format; "
			       "check them with media-ctl -p",
			       action, name);
	return pb_fail(pb_is_shortage(error) ? error : -EIO,
		       "cannot %s %s: %m; check the device and dmesg", action, name);
}

static int command(const struct camera *camera, unsigned long code, void *argument,
		   const char *action)
{
	int ret = request(camera, code, argument);

	return ret ? failed(camera, ret, action) : 0;
}

static int choose_type(struct camera *camera)
{
	struct v4l2_capability device = { 0 };
	int ret = request(camera, VIDIOC_QUERYCAP, &device);
	uint32_t can = device.capabilities & V4L2_CAP_DEVICE_CAPS ? device.device_caps :
								    device.capabilities;

	if (ret && ret != -ENOTTY) /* as from a sub-device */
		return failed(camera, ret, "query");
	if (!(can & (V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE)))
		return pb_fail(-EINVAL,
			       "%s is a V4L2 device that captures no video; choose another from "
			       "\"v4l2-ctl --list-devices\"",
			       camera->live->name);
	if (!(can & V4L2_CAP_STREAMING))
		return pb_fail(-EOPNOTSUPP,
			       "%s has only read(), which hides dropped images; to take its bytes "
			       "anyway, use \"physbuf capture - RING <%s\"",
			       camera->live->name, pb_strbuf_string(&camera->quoted));
	camera->type = can & V4L2_CAP_VIDEO_CAPTURE_MPLANE ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE :
							     V4L2_BUF_TYPE_VIDEO_CAPTURE;
	return 0;
}

static bool is_multiplanar(const struct camera *camera)
{
	return camera->type == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
}

static int get_format(struct camera *camera)
{
	struct v4l2_format format = { .type = camera->type };
	const struct v4l2_pix_format *single = &format.fmt.pix;
	int ret = command(camera, VIDIOC_G_FMT, &format, "get the format of");

	if (is_multiplanar(camera))
		camera->format = format.fmt.pix_mp;
	else
		camera->format = (struct v4l2_pix_format_mplane){
			.width = single->width,
			.height = single->height,
			.pixelformat = single->pixelformat,
			.field = single->field,
			.plane_fmt = { { .sizeimage = single->sizeimage,
					 .bytesperline = single->bytesperline } },
			.num_planes = 1,
		};
	return ret;
}

/* Only once the buffers exist can no other program change the format, so it is read again. */
static int allocate_buffers(struct camera *camera)
{
	struct v4l2_requestbuffers buffers = { .type = camera->type, .memory = V4L2_MEMORY_MMAP };
	uint64_t size = 1;
	int ret = get_format(camera);

	for (unsigned int i = 0; i < MIN(camera->format.num_planes, PB_PLANES_MAX); i++)
		size += camera->format.plane_fmt[i].sizeimage;
	buffers.count = (uint32_t)MAX(MIN(QUEUE_SIZE / size, BUFFERS_MAX), BUFFERS_MIN);
	ret = ret ?: command(camera, VIDIOC_REQBUFS, &buffers, "allocate the buffers of");
	if (!ret && !buffers.count)
		return failed(camera, -ENOMEM, "allocate the buffers of");
	camera->buffer_count = MIN(buffers.count, BUFFERS_MAX);
	return ret ?: get_format(camera);
}

static bool is_compressed(const struct camera *camera)
{
	for (uint32_t i = 0;; i++) {
		struct v4l2_fmtdesc entry = { .index = i, .type = camera->type };

		if (request(camera, VIDIOC_ENUM_FMT, &entry))
			return false;
		if (entry.pixelformat == camera->format.pixelformat)
			return entry.flags & V4L2_FMT_FLAG_COMPRESSED;
	}
}

static int describe(struct camera *camera)
{
	struct pb_live *live = camera->live;
	struct pb_strbuf own = { 0 };
	int ret = pb_v4l2_describe(&camera->layout, &own, &camera->format, is_compressed(camera));

	if (ret && ret != -ENOMEM)
		pb_set_message("cannot capture %s, as %s; choose another from \"v4l2-ctl -d %s "
			       "--list-formats\", and set it with -v pixelformat=",
			       live->name, physbuf_error(), pb_strbuf_string(&camera->quoted));
	ret = ret ?: pb_header_merge(&live->header, own.data, live->overrides);
	pb_strbuf_free(&own);
	if (ret || (camera->layout.size ?: 1) % live->header->record_size == 0)
		return ret;
	if (!camera->layout.size)
		return pb_fail(-EINVAL,
			       "%s gives compressed images, which are any number of bytes; leave "
			       "datatype, channels and shape out of --header",
			       live->name);
	return pb_fail(-EINVAL,
		       "an image of %s has %zu bytes, but with --header the datatype, channels and "
		       "shape make %" PRIu64 "; give all three, or none",
		       live->name, camera->layout.size, live->header->record_size);
}

/* Runs @code on the buffer with @index, or for VIDIOC_DQBUF on the next one that is filled. */
static int buffer_request(const struct camera *camera, unsigned long code, struct buffer *buffer,
			  uint32_t index)
{
	struct v4l2_buffer *v4l2 = &buffer->v4l2;
	int ret;

	*buffer = (struct buffer){
		.v4l2 = { .index = index, .type = camera->type, .memory = V4L2_MEMORY_MMAP }
	};
	if (is_multiplanar(camera)) {
		v4l2->m.planes = buffer->planes;
		v4l2->length = camera->format.num_planes;
	}
	ret = request(camera, code, v4l2);
	if (!is_multiplanar(camera))
		buffer->planes[0] = (struct v4l2_plane){ .bytesused = v4l2->bytesused,
							 .length = v4l2->length,
							 .m.mem_offset = v4l2->m.offset };
	return ret;
}

static int queue_buffer(struct camera *camera, uint32_t index)
{
	struct buffer buffer;
	int ret;

	camera->queued_ns[camera->oldest] = (int64_t)pb_now_ns();
	camera->oldest = (camera->oldest + 1) % camera->buffer_count;
	ret = buffer_request(camera, VIDIOC_QBUF, &buffer, index);
	return ret ? failed(camera, ret, "give a buffer to") : 0;
}

static int map_buffer(struct camera *camera, uint32_t index)
{
	struct buffer buffer;
	int ret = buffer_request(camera, VIDIOC_QUERYBUF, &buffer, index);

	if (ret)
		return failed(camera, ret, "find the buffers of");
	for (unsigned int i = 0; i < camera->format.num_planes; i++) {
		size_t size = buffer.planes[i].length;
		void *data;

		if (size < camera->layout.needed[i])
			return pb_fail(
				-EBADMSG,
				"the buffers of %s have %zu bytes, but its format needs %zu; "
				"set the format again, or another, with v4l2-ctl",
				camera->live->name, size, camera->layout.needed[i]);
		data = mmap(NULL, size, PROT_READ, MAP_SHARED, camera->fd,
			    buffer.planes[i].m.mem_offset);
		if (data == MAP_FAILED)
			return failed(camera, -errno, "map the buffers of");
		camera->mappings[index][i] = (struct mapping){ data, size };
		camera->live->batch = camera->layout.size ?: MAX(camera->live->batch, size);
	}
	return 0;
}

/* Only 525-line television sends the bottom field first. */
static uint32_t second_field(const struct camera *camera)
{
	v4l2_std_id standard;

	if (camera->format.field != V4L2_FIELD_ALTERNATE)
		return 0;
	if (!request(camera, VIDIOC_G_STD, &standard) && standard & V4L2_STD_525_60)
		return V4L2_FIELD_TOP;
	return V4L2_FIELD_BOTTOM;
}

static int v4l2_open(struct pb_live *live)
{
	struct camera *camera;
	struct stat status;
	int ret;

	/* Opening another kind of device to ask it could start its DMA. */
	if (!strcmp(live->name, "-") || stat(live->name, &status) || !S_ISCHR(status.st_mode) ||
	    major(status.st_rdev) != V4L2_MAJOR)
		return PB_DECLINED;
	camera = live->state = calloc(1, sizeof(*camera));
	if (!camera)
		return pb_fail(-ENOMEM, "out of memory");
	camera->live = live;
	pb_strbuf_add_shell(&camera->quoted, live->name);
	camera->fd = open(live->name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (camera->fd < 0)
		return failed(camera, -errno, "open");

	ret = choose_type(camera) ?: allocate_buffers(camera) ?: describe(camera);
	for (uint32_t i = 0; !ret && i < camera->buffer_count; i++)
		ret = map_buffer(camera, i) ?: queue_buffer(camera, i);
	if (ret)
		return ret;
	camera->second_field = second_field(camera);
	live->has_frames = true;
	live->unit = live->header->sample_size;
	return 0;
}

static int v4l2_start(struct pb_live *live)
{
	struct camera *camera = live->state;

	return command(camera, VIDIOC_STREAMON, &camera->type, "start");
}

/* The size of the image in @buffer, or 0 if it is marked as bad or is incomplete. */
static size_t image_size(const struct camera *camera, const struct buffer *buffer)
{
	const struct v4l2_plane *planes = buffer->planes;

	if (buffer->v4l2.flags & V4L2_BUF_FLAG_ERROR)
		return 0;
	for (unsigned int i = 0; i < camera->format.num_planes; i++)
		if (planes[i].bytesused > camera->mappings[buffer->v4l2.index][i].size ||
		    planes[i].bytesused <
			    (uint64_t)planes[i].data_offset + camera->layout.needed[i])
			return 0;
	return camera->layout.size ?: planes[0].bytesused - planes[0].data_offset;
}

static int copy_image(const struct camera *camera, const struct buffer *buffer, char *space,
		      size_t size)
{
	const struct mapping *mappings = camera->mappings[buffer->v4l2.index];
	int ret = 0;

	if (!camera->layout.plane_count)
		return physbuf_copy(space, mappings[0].data + buffer->planes[0].data_offset, size);
	for (unsigned int i = 0; !ret && i < camera->layout.plane_count; i++) {
		const struct pb_image_plane *plane = &camera->layout.planes[i];
		const char *data =
			mappings[plane->memory].data + buffer->planes[plane->memory].data_offset;

		ret = physbuf_copy_2d(space, plane->width, data + plane->offset, plane->pitch,
				      plane->width, plane->height);
		space += plane->width * plane->height;
	}
	return ret;
}

/* The driver's time stamp, or 0 if its clock is unknown. */
static int64_t monotonic_time(struct camera *camera, const struct v4l2_buffer *buffer)
{
	if ((buffer->flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) == V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC)
		return buffer->timestamp.tv_sec * PB_NS_PER_SECOND +
		       buffer->timestamp.tv_usec * 1000;
	if (!camera->warned_of_time)
		camera->live->warn("the driver of %s does not say which clock its time stamps "
				   "follow, so the frames have no times",
				   camera->live->name);
	camera->warned_of_time = true;
	return 0;
}

/* UTC minus monotonic time. The best of three tries is unlikely to have been preempted. */
static int64_t utc_offset(void)
{
	uint64_t best = UINT64_MAX;
	int64_t offset = 0;

	for (int i = 0; i < 3; i++) {
		uint64_t before = pb_now_ns(), taken;
		struct timespec utc;

		clock_gettime(CLOCK_REALTIME, &utc);
		taken = pb_now_ns() - before;
		if (taken < best) {
			best = taken;
			offset = utc.tv_sec * PB_NS_PER_SECOND + utc.tv_nsec -
				 (int64_t)(before + taken / 2);
		}
	}
	return offset;
}

/* Whether the driver had to wait for a buffer between its last good image and that at @time_ns. */
static bool ran_out(const struct camera *camera, int64_t time_ns)
{
	for (unsigned int i = 0; i <= BUFFERS_HELD; i++) {
		int64_t queued_ns = camera->queued_ns[(camera->oldest + i) % camera->buffer_count];

		if (camera->last.time_ns < queued_ns && queued_ns < time_ns)
			return true;
	}
	return false;
}

/*
 * How many images lie between the last good one and that with @number and @time_ns.
 *
 * Some drivers number only the buffers that they fill, as Xilinx's does, and some number none. If
 * one of those runs out of buffers, only the times show what it dropped.
 */
static uint64_t images_between(const struct camera *camera, uint32_t number, int64_t time_ns,
			       bool *is_estimate)
{
	const struct history *last = &camera->last;
	uint32_t step = number - last->number;
	bool restarted = step > INT32_MAX;
	int64_t by_time = 0;

	if (!restarted && step > last->bad + 1)
		return step - 1;
	if (last->period_ns > 0 && last->time_ns && (restarted || ran_out(camera, time_ns)))
		by_time = (time_ns - last->time_ns - last->period_ns / 2) / last->period_ns;
	*is_estimate = restarted || by_time > (int64_t)last->bad;
	return MAX((uint64_t)MAX(MIN(by_time, INT32_MAX), 0), last->bad + restarted);
}

/* The size of a compressed image that never came is unknown. */
static void set_missing(const struct camera *camera, struct pb_stream_piece *piece, uint64_t images)
{
	piece->missing = images * (camera->last.size ?: camera->live->batch);
	piece->is_estimate |= !camera->layout.size;
}

/* Fills in the time, the tag and the gap of a good image. */
static void place_image(struct camera *camera, const struct v4l2_buffer *buffer,
			struct pb_stream_piece *piece)
{
	struct history *last = &camera->last;
	int64_t time_ns = monotonic_time(camera, buffer);
	uint32_t number = buffer->sequence;

	piece->time_ns = time_ns ? time_ns + utc_offset() : 0;
	piece->tag = buffer->sequence;
	if (camera->second_field) {
		/* Both fields of a frame have the same sequence number. */
		number = 2 * number + (buffer->field == camera->second_field);
		piece->tag |= buffer->field == V4L2_FIELD_BOTTOM ? TAG_BOTTOM : 0;
	}
	if (last->size) {
		uint64_t between = images_between(camera, number, time_ns, &piece->is_estimate);

		set_missing(camera, piece, between - last->bad);
		if (!between && last->time_ns)
			last->period_ns += (time_ns - last->time_ns - last->period_ns) /
					   (last->period_ns ? PERIODS_AVERAGED : 1);
	}
	last->number = number;
	last->size = (size_t)piece->size;
	last->time_ns = time_ns;
	last->bad = 0;
}

/*
 * After a signal it takes the buffers that are full, and waits a second at most for one more. Only
 * that one shows what the driver dropped if all were full.
 */
static int dequeue_buffer(struct camera *camera, struct buffer *buffer)
{
	bool stopping = camera->live->stopping;
	int ret;

	if (stopping && !camera->deadline_ns) {
		camera->deadline_ns = pb_now_ns() + PB_NS_PER_SECOND;
		camera->buffers_left = camera->buffer_count + 1;
	}
	if (stopping && !camera->buffers_left)
		return -ENODATA;
	ret = buffer_request(camera, VIDIOC_DQBUF, buffer, 0);
	if (ret == -EAGAIN) {
		if (stopping && pb_now_ns() > camera->deadline_ns)
			return -ENODATA;
		camera->buffers_left = 1;
		poll(&(struct pollfd){ camera->fd, POLLIN, 0 }, 1, PB_POLL_MS);
		return -ETIMEDOUT;
	}
	if (ret == -EPIPE) /* the driver has given its last buffer */
		return -ENODATA;
	if (ret || buffer->v4l2.index >= camera->buffer_count)
		return failed(camera, ret ?: -ERANGE, "get an image from");
	camera->buffers_left -= stopping;
	return 0;
}

static int v4l2_receive(struct pb_live *live, void *space, size_t size,
			struct pb_stream_piece *piece)
{
	struct camera *camera = live->state;
	struct buffer buffer;
	int ret = pb_error_take(&camera->error) ?: dequeue_buffer(camera, &buffer);

	if (ret)
		return ret;
	piece->size = size = image_size(camera, &buffer);
	if (size) {
		place_image(camera, &buffer.v4l2, piece);
		ret = copy_image(camera, &buffer, space, size);
	} else {
		/* Its number may be left over from the buffer's last image. */
		camera->last.bad++;
		set_missing(camera, piece, 1);
	}
	/* Even if the device has just gone, this image is good. */
	if (!ret)
		pb_error_defer(&camera->error, queue_buffer(camera, buffer.v4l2.index));
	return ret;
}

/* Closing the descriptor stops the stream, and frees the buffers. */
static void v4l2_close(struct pb_live *live)
{
	struct camera *camera = live->state;

	if (!camera)
		return;
	for (unsigned int i = 0; i < camera->buffer_count; i++)
		for (unsigned int j = 0; j < PB_PLANES_MAX && camera->mappings[i][j].data; j++)
			munmap(camera->mappings[i][j].data, camera->mappings[i][j].size);
	if (camera->fd >= 0)
		close(camera->fd);
	pb_strbuf_free(&camera->quoted);
	free(camera);
}

const struct pb_live_source pb_v4l2_source = {
	.open = v4l2_open,
	.start = v4l2_start,
	.receive = v4l2_receive,
	.close = v4l2_close,
};
