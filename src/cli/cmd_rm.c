/* SPDX-License-Identifier: MIT */
/* physbuf rm. Like rm(1), it goes on to the other names after a failure. */
#include "cli/cli.h"
#include "cli/ring_list.h"
#include "ring/ring.h"
#include "source/pages/pages.h"

/* The ring goes first, so that its readers are told before their memory goes. */
static int remove_name(const char *name, bool force)
{
	int ring = pb_ring_remove(name, force), buffer;

	if (ring && ring != -ENOENT)
		return ring;
	buffer = pb_named_remove(name, force);
	if (buffer && buffer != -ENOENT)
		return buffer;
	if (!pb_named_remove(PB_REPLAY_BUFFER(name), force) || !ring || !buffer)
		return 0;
	return pb_fail(-ENOENT, "there is no ring or named buffer \"%s\"; see physbuf ls", name);
}

int pb_cli_rm(int argc, char **argv)
{
	struct pb_strbuf failures = { 0 };
	struct pb_json out = { 0 };
	bool force = false;
	const struct pb_option options[] = { { "force", .flag = &force }, { 0 } };
	int error = 0, count = pb_cli_parse(argc, argv, options, argc);

	if (count <= 0)
		return count ? PB_EXIT_USAGE : pb_cli_usage("a NAME is needed; see physbuf ls");
	for (int i = 1; i <= count; i++)
		if (!pb_cli_owned_name(argv[i]))
			return PB_EXIT_USAGE;

	for (int i = 1; i <= count; i++) {
		int ret = remove_name(argv[i], force);

		if (ret)
			pb_strbuf_addf(&failures, "%s%s", error ? ". Also, " : "", physbuf_error());
		error = error ?: ret;
	}
	if (error) {
		pb_set_message("%s", pb_strbuf_string(&failures));
		pb_strbuf_free(&failures);
		return pb_cli_fail(error);
	}
	if (pb_cli.json) {
		pb_json_object(&out, NULL);
		pb_json_uint(&out, "removed", (uint64_t)count);
		pb_json_end_object(&out);
	}
	return pb_cli_print(&out.text, PB_EXIT_OK);
}
