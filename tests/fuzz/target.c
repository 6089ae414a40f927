/* SPDX-License-Identifier: MIT */
#include "target.h"

const struct target *const targets[] = {
	&size_target,	      &name_target,
	&spec_target,	      &cmdline_target,
	&boot_loader_target,  &iomem_target,
	&maps_target,	      &words_target,
	&srat_target,	      &reg_target,
	&header_target,	      &converter_target,
	&ring_target,	      &tree_target,
	&frame_file_target,   &metadata_target,
	&udp_source_target,   &udp_packets_target,
	&file_format_target,  &net_message_target,
	&net_sessions_target, NULL,
};

static struct seed input;

void broken(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: %s is false; last error: %s\nSEED(\"", file, line, condition,
		physbuf_error());
	for (size_t i = 0; i < input.size; i++) {
		unsigned char c = (unsigned char)input.data[i];

		fprintf(stderr, c < ' ' || c > '~' || strchr("\"\\?", c) ? "\\%03o" : "%c", c);
	}
	fprintf(stderr, "\")\n");
	abort();
}

bool accepts(int result)
{
	holds(result <= 0 && result > -4096);
	holds(!result || *physbuf_error());
	return !result;
}

void feed(const struct target *target, const void *data, size_t size)
{
	char *copy;

	if (target->text)
		size = strnlen(data, size);
	copy = target->text ? strndup(data, size) : malloc(MAX(size, 1));
	input = (struct seed){ data, size };
	holds(copy);
	if (target->text)
		target->text(copy);
	else
		target->bytes(memcpy(copy, data, size), size);
	free(copy);
}
