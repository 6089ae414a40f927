/* SPDX-License-Identifier: MIT */
/*
 * Preloaded into physbuf, this changes vivid's answers to those of the driver that $QUIRK names.
 * vivid itself has no control for any of them.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>

#include <linux/videodev2.h>

static bool is(const char *quirk)
{
	return !strcmp(getenv("QUIRK") ?: "", quirk);
}

static void change_format(struct v4l2_pix_format *format)
{
	if (is("jpeg"))
		format->pixelformat = V4L2_PIX_FMT_MJPEG;
	if (is("tiled"))
		format->pixelformat = v4l2_fourcc('V', 'T', '1', '2');
	if (is("packed")) {
		format->pixelformat = V4L2_PIX_FMT_SRGGB10P;
		format->width = 248;
	}
	if (is("narrow"))
		format->bytesperline--;
	if (is("tall"))
		format->height *= 2;
}

static void change_buffer(struct v4l2_buffer *buffer)
{
	static unsigned int count;

	count++;
	if (is("jpeg"))
		buffer->bytesused = 1000 + buffer->sequence;
	if (is("gapless") || is("short"))
		buffer->sequence = count;
	if (is("short") && count % 3 == 0) {
		buffer->bytesused--;
		buffer->sequence = 0;
	}
	if (is("restart"))
		buffer->sequence = count % 8;
	if (is("clock"))
		buffer->flags &= ~V4L2_BUF_FLAG_TIMESTAMP_MASK;
}

int ioctl(int fd, unsigned long request, ...)
{
	int (*next)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
	va_list arguments;
	void *argument;
	int ret;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	ret = next(fd, request, argument);
	if (ret)
		return ret;

	if (request == VIDIOC_QUERYCAP && is("read-only"))
		((struct v4l2_capability *)argument)->device_caps &= ~V4L2_CAP_STREAMING;
	if (request == VIDIOC_ENUM_FMT && is("jpeg"))
		*(struct v4l2_fmtdesc *)argument = (struct v4l2_fmtdesc){
			.pixelformat = V4L2_PIX_FMT_MJPEG,
			.flags = V4L2_FMT_FLAG_COMPRESSED,
		};
	if (request == VIDIOC_G_FMT)
		change_format(&((struct v4l2_format *)argument)->fmt.pix);
	if (request == VIDIOC_DQBUF)
		change_buffer(argument);
	return 0;
}
