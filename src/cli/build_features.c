/* SPDX-License-Identifier: MIT */
#include "cli/build_features.h"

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
};

void pb_features_print(struct pb_strbuf *out)
{
	pb_strbuf_addf(out, "Features of this build\n");
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		pb_strbuf_addf(out, "  %-14s %-4s %s\n", features[i].name,
			       features[i].built ? "yes" : "no", features[i].purpose);
}

void pb_features_to_json(struct pb_json *json)
{
	pb_json_object(json, "features");
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		pb_json_bool(json, features[i].name, features[i].built);
	pb_json_end_object(json);
}
