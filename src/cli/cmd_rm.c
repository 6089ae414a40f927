/* SPDX-License-Identifier: MIT */
/* physbuf rm. Like rm(1), it goes on to the other names after a failure. */
#include <stdlib.h>

#include "cli/cli.h"
#include "stream/pump.h"

static bool force;

struct removal {
	const char *name;
	int writer_pid;
	bool found; /* the buffer of a replay */
};

/* A killed replay's ring may be gone, or have a new writer, so its buffer is found by name. */
static int remove_if_replayed(const struct physbuf_named_info *buffer, void *context)
{
	const char *dot = strrchr(buffer->name, '.');
	int pid = dot ? (int)strtol(dot + 1, NULL, 10) : 0;
	struct removal *removal = context;
	struct pb_buffer_name name = pb_writer_buffer_name(removal->name, pid);

	if (!strcmp(pb_basename(name.text), buffer->name))
		removal->found |= !physbuf_remove(name.text, force && pid == removal->writer_pid);
	return 0;
}

/* The ring goes first, so that its readers are told before their memory goes. */
static int remove_name(const char *name)
{
	struct physbuf_ring_info info;
	struct removal removal = { name, physbuf_ring_stat(name, &info) ? 0 : info.writer_pid,
				   false };
	int ring = physbuf_ring_remove(name, force), buffer, ret;

	if (ring && ring != -ENOENT)
		return ring;
	buffer = physbuf_remove(name, force);
	if (buffer && buffer != -ENOENT)
		return buffer;
	ret = physbuf_list_all(remove_if_replayed, &removal);
	if (ret || removal.found || !ring || !buffer)
		return ret;
	return pb_fail(-ENOENT, "there is no ring or named buffer \"%s\"; see physbuf ls", name);
}

static int run(struct pb_out *out, char **names)
{
	struct pb_strbuf failures = { 0 };
	int error = 0, count;

	for (count = 0; names[count]; count++)
		if (!pb_cli_owned_name(names[count]))
			return PB_EXIT_USAGE;
	for (int i = 0; i < count; i++) {
		int ret = remove_name(names[i]);

		if (ret)
			pb_strbuf_addf(&failures, "%s%s", error ? ". Also, " : "", physbuf_error());
		error = error ?: ret;
	}
	if (error)
		pb_set_message("%s", pb_strbuf_string(&failures));
	pb_strbuf_free(&failures);
	out_index(out, "removed", count, NULL);
	return error;
}

static const struct pb_option options[] = {
	{ "force", NULL,
	  "Remove them even if they are in use; a ring's readers then\n"
	  "lose what they have not read",
	  .flag = &force },
	{ 0 },
};

const struct pb_verb pb_verb_rm = {
	.name = "rm",
	.operands = "NAME...",
	.missing = "a NAME is needed; see physbuf ls",
	.summary = "Remove them, and what a killed program left",
	.description =
		"Remove the ring and the named buffer of each NAME, with what a killed program\n"
		"left of them. A buffer's contents are lost.\n",
	.examples = "  physbuf rm adc\n",
	.options = options,
	.run = run,
};
