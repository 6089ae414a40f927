/* SPDX-License-Identifier: MIT */
/* physbuf cat: the pump from a ring into a pipe or a device. */
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "stream/pump.h"

/* The program at the other end of the pipe may be using the terminal. */
static PB_PRINTF(1, 2) void no_progress(const char *format, ...)
{
	(void)format;
}

static struct pb_pump_out job = {
	.output = { .path = "standard output", .fd = STDOUT_FILENO, .warn = pb_cli_warn },
	.progress = no_progress,
};

/* A FIFO waits here for its reader, before the ring's writer can be held back. */
static int open_file(const char *path)
{
	struct physbuf_ring_info info;
	struct stat status;
	int ret = job.wait ? 0 : physbuf_ring_stat(job.ring, &info);

	if (ret)
		return ret;
	if (!stat(path, &status) && S_ISFIFO(status.st_mode))
		pb_cli_progress("waiting for a reader of the FIFO");
	job.output.path = path;
	job.output.fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	/* A misspelt device must not become a file that fills /dev. */
	if (job.output.fd < 0 && errno == ENOENT && strncmp(path, "/dev/", strlen("/dev/")) != 0)
		job.output.fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (job.output.fd < 0 || fstat(job.output.fd, &status))
		ret = pb_fail(-errno, "cannot open %s: %m; check the name and its permissions",
			      path);
	else if (S_ISREG(status.st_mode) && status.st_size)
		ret = pb_fail(-EEXIST, "%s exists; remove it, or redirect standard output to it",
			      path);
	pb_cli_progress_end();
	return ret;
}

/* Any type can hold one bit. */
static bool check_type(const char *type)
{
	struct physbuf_converter *converter;

	if (physbuf_converter_open(&converter, "ru1_le", type, NULL)) {
		pb_cli_usage("--as: %s", physbuf_error());
		return false;
	}
	physbuf_converter_close(converter);
	return true;
}

static int run(struct pb_out *out, char **operands)
{
	const char *path = operands[1] ?: "-";
	int ret;

	job.ring = operands[0];
	job.output.sink = pb_find_sink("bytes");
	pb_cli.data = pb_cli_names_stdout(path);
	if (!pb_cli_owned_name(job.ring) ||
	    (job.output.datatype && !check_type(job.output.datatype)))
		return PB_EXIT_USAGE;
	if (pb_cli.data && isatty(STDOUT_FILENO))
		return pb_cli_usage("raw bytes would garble the terminal; pipe them to a program, "
				    "or use \"physbuf peek\"");

	ret = pb_cli.data ? 0 : open_file(path);
	ret = ret ?: pb_pump_out(&job);
	if (!pb_cli.data && job.output.fd >= 0 && close(job.output.fd) && !ret)
		ret = pb_fail(-errno, "cannot write to %s: %m; check its free space", path);
	if (ret && ret != -EPIPE)
		return ret;
	if (!out_pump(out, &job, "wrote", "read the output faster, or use a larger ring"))
		return PB_EXIT_FAILED;
	return PB_EXIT_OK;
}

static const struct pb_option options[] = {
	PB_PUMP_OUT_OPTIONS(job),
	{ "as", "TYPE", "Convert to f16, f32, i8, i16, i32, u8, u16 or u32",
	  .value = &job.output.datatype },
	{ 0 },
};

const struct pb_verb pb_verb_cat = {
	.name = "cat",
	.operands = "RING [FILE]",
	.missing = "a RING is needed, as in \"cat adc\"",
	.summary = "Write a ring's bare bytes to a pipe, a FIFO or a device",
	.description =
		"Write a ring's bytes to standard output or to FILE, until the stream ends, the\n"
		"pipe is closed, or Ctrl-C. No overwritten byte is passed on.\n",
	.examples = "  physbuf cat mic | sox -t s16 -r 48k -c 2 - mic.flac\n"
		    "  mkfifo iq && physbuf cat --wait --as f32 adc iq\n",
	.notes = "Gaps are reported on standard error. The exit status is 1 if there was one, or\n"
		 "if the writer died.\n",
	.options = options,
	.run = run,
};
