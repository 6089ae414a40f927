/* SPDX-License-Identifier: MIT */
#include "cli/cli.h"

/* Each name is that of a meson option, except for the gather kernel, which needs only nvcc. */
static const struct {
	const char *name;
	bool built;
	const char *purpose;
} features[] = {
	{ "cuda", PB_HAVE_CUDA, "GPU memory, and copies to and from it" },
	{ "gather-kernel", PB_HAVE_GATHER, "a batch of small GPU copies in one launch" },
	{ "vulkan", PB_HAVE_VULKAN, "GPU memory that the CPU maps: gpu:SIZE,mapped" },
	{ "uring", PB_HAVE_URING, "long-term pins, and file I/O through io_uring" },
	{ "hugetlbfs", PB_HAVE_HUGETLBFS, "named buffers of huge pages" },
	{ "json-c", PB_HAVE_JSON_C, "replay of SigMF recordings" },
	{ "archive", PB_HAVE_ARCHIVE, "replay of .sigmf archives" },
	{ "sndfile", PB_HAVE_SNDFILE, "replay of WAV files" },
	{ "zmq", PB_HAVE_ZMQ, "send and receive" },
};

void out_features(struct pb_out *out)
{
	out_text(out, "Features of this build\n");
	out_object(out, "features");
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		out_text(out, "  %-14s ", features[i].name);
		out_bool(out, features[i].name, features[i].built, "yes |no  ");
		out_text(out, " %s\n", features[i].purpose);
	}
	out_end(out);
}
