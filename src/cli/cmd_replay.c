/* SPDX-License-Identifier: MIT */
/* physbuf replay. The whole recording is validated before the ring is created. */
#include <inttypes.h>
#include <sys/statvfs.h>

#include "cli/cli.h"
#include "cli/ring_list.h"
#include "cli/spec_operand.h"
#include "io/io.h"
#include "ring/ring.h"
#include "source/pages/pages.h"
#include "stream/player.h"
#include "stream/sigmf/format.h"
#include "stream/stop.h"

#define RING_SIZE (64 * MIB)
#define FRAME_RECORDS (64 * PB_PLAYER_FRAMES)
#define POLL_MS 100

struct job {
	const char *path, *name;
	const char *memory;
	char group[32]; /* ",group=ID", or "" */
	uint64_t readers;
	bool real_rate;
	struct pb_header overrides;

	struct pb_playback playback;
	struct pb_player player;
	struct physbuf *buf;
	bool own_buffer; /* it has the name PB_REPLAY_BUFFER(), and is removed at the end */
};

static int set_pace(struct job *job)
{
	const struct pb_playback *playback = &job->playback;
	const struct pb_header *header = &playback->meta.header;

	if (job->player.loop && playback->size == PB_SIZE_UNKNOWN)
		return pb_fail(-ESPIPE, "%s can be read only once; for --loop, copy it to a file",
			       job->path);
	if (!job->real_rate)
		return 0;
	if (!playback->period_ns && header->sample_rate == 0)
		return pb_fail(-EINVAL,
			       "%s has neither a sample rate nor frame times; add --header "
			       "sample_rate=RATE, or give --rate in bytes a second",
			       job->path);
	job->player.by_timestamp = playback->period_ns;
	job->player.gaps_wait = true;
	if (!job->player.by_timestamp)
		job->player.rate = header->sample_rate * (double)header->sample_size;
	return 0;
}

static uint64_t largest_frame(const struct job *job)
{
	return MAX(job->playback.largest_frame, job->playback.meta.header.sample_size);
}

/* A container's /dev/shm often has just 64 MiB. */
static uint64_t default_ring_size(const struct job *job)
{
	uint64_t size = RING_SIZE;
	struct statvfs shm;

	if (!statvfs(PB_SHM_DIRECTORY, &shm) && shm.f_blocks)
		while (size > MIB && size > shm.f_bavail * shm.f_frsize / 2)
			size /= 2;
	while (size / 2 < largest_frame(job))
		size *= 2;
	return size;
}

/* Readers can attach only to memory that has a path, so new memory gets a name. */
static int open_memory(struct job *job)
{
	struct physbuf_ring_info info;
	struct pb_spec spec = { 0 };
	int ret;

	if (!pb_ring_check_running(job->name, &info))
		return pb_fail(-EBUSY,
			       "ring \"%s\" has a writer (%s); stop it, or use another name",
			       job->name, pb_ring_writer_text(&info).text);
	if (job->memory &&
	    (pb_spec_parse(&spec, job->memory) || !pb_spec_allocates(&spec) || *spec.name))
		return physbuf_open(&job->buf, job->memory);

	/* Readers of an earlier replay keep the old buffer, and are not disturbed by this. */
	physbuf_unlink(PB_REPLAY_BUFFER(job->name));
	ret = physbuf_openf(&job->buf, "%s%s,name=%s%s", job->memory ? "" : "anon:",
			    job->memory ?: PB_SIZE_SPEC(default_ring_size(job)),
			    PB_REPLAY_BUFFER(job->name), *spec.group ? "" : job->group);
	job->own_buffer = !ret;
	return ret;
}

static int create_ring(struct job *job)
{
	const struct pb_playback *playback = &job->playback;
	uint64_t max_frame = playback->frames.stream ?
				     largest_frame(job) :
				     pb_player_chunk(&job->player, physbuf_size(job->buf));
	struct pb_strbuf options = { 0 };
	int ret;

	if (max_frame > physbuf_size(job->buf))
		return pb_fail(-EMSGSIZE,
			       "a frame or sample of %" PRIu64
			       " bytes does not fit in a ring of %zu; "
			       "give --memory a larger size",
			       max_frame, physbuf_size(job->buf));
	pb_strbuf_addf(&options, "name=%s%s", job->name, job->group);
	if (playback->needs_frames)
		pb_strbuf_addf(&options, ",frames=%d,max_frame=%" PRIu64, FRAME_RECORDS, max_frame);
	ret = pb_strbuf_check(&options) ?:
		      physbuf_ring_create_ex(&job->player.ring, job->buf, options.data,
					     playback->meta.header.text);
	pb_strbuf_free(&options);
	return ret;
}

static void warn_of_differences(const struct job *job)
{
	const struct pb_playback *playback = &job->playback;

	if (playback->retunes)
		pb_cli_warn("the frequency changes during %s, but the ring's header gives only the "
			    "first",
			    job->path);
	if (playback->size < playback->meta.recorded)
		pb_cli_warn("%s is truncated: %" PRIu64 " bytes were recorded, and only the first "
			    "%" PRIu64 " can be played",
			    playback->data_name, playback->meta.recorded, playback->size);
}

static int play(struct job *job)
{
	struct physbuf_ring *ring = job->player.ring;
	int ret = physbuf_ring_wait_readers(ring, (unsigned int)job->readers, 0);

	while (ret == -ETIMEDOUT && !pb_stop.signal) {
		pb_cli_progress("waiting until %s has %" PRIu64 " readers", job->name,
				job->readers);
		ret = physbuf_ring_wait_readers(ring, (unsigned int)job->readers, POLL_MS);
	}
	if (ret && ret != -ETIMEDOUT)
		return ret;
	pb_file_stop_on(job->playback.data, pb_stop.fd);
	return pb_player_run(&job->player) ?: physbuf_ring_finish(ring);
}

static int print_result(const struct pb_player *player)
{
	double taken = pb_seconds_since(player->start_ns);
	struct pb_json out = { 0 };

	if (pb_cli.json) {
		pb_json_object(&out, NULL);
		pb_cli_json_throughput(&out, player->played, taken);
		pb_json_end_object(&out);
	} else if (isatty(STDERR_FILENO)) {
		pb_strbuf_addf(&out.text, "played %s in %.2f s, at %s\n", PB_SIZE(player->played),
			       taken, PB_BANDWIDTH((double)player->played / taken));
	}
	return pb_cli_print(&out.text, PB_EXIT_OK);
}

static bool parse_rate(struct job *job, const char *text)
{
	uint64_t rate = 0;

	job->real_rate = !strcmp(text, "real");
	if (!job->real_rate && !pb_cli_size("--rate", text, &rate))
		return false;
	job->player.rate = (double)rate;
	return true;
}

static int parse_group(struct job *job, const char *text)
{
	gid_t group;
	int ret = pb_parse_group(&group, text);

	if (!ret)
		snprintf(job->group, sizeof(job->group), ",group=%u", group);
	return ret;
}

static bool parse_arguments(struct job *job, struct pb_strbuf *header, int argc, char **argv)
{
	const char *readers = NULL, *rate = NULL, *group = NULL;
	const struct pb_option options[] = {
		{ "readers", .value = &readers },
		{ "rate", .value = &rate },
		{ "loop", .flag = &job->player.loop },
		{ "memory", .value = &job->memory },
		{ "header", .lines = header },
		{ "group", .value = &group },
		{ 0 },
	};
	int count = pb_cli_parse(argc, argv, options, 2);

	if (count == 0 || count == 1)
		pb_cli_usage("FILE and RING are both needed, as in \"replay shot adc\"");
	if (count < 2)
		return false;
	job->path = argv[1];
	job->name = argv[2];
	if (pb_check_name(job->name) || pb_strbuf_check(header) ||
	    pb_header_parse(&job->overrides, header->data) || (group && parse_group(job, group))) {
		pb_cli_usage("%s", physbuf_error());
		return false;
	}
	return (!readers ||
		pb_cli_number("--readers", readers, 0, PB_HOLDERS_MAX, &job->readers)) &&
	       (!rate || parse_rate(job, rate)) &&
	       (!job->memory || pb_cli_spec(&(struct pb_spec){ 0 }, job->memory));
}

static int replay(struct job *job)
{
	int ret = pb_playback_open(&job->playback, job->path, &job->overrides) ?: set_pace(job);

	if (ret)
		return pb_cli_fail(ret);
	warn_of_differences(job);
	ret = pb_stop_catch(true) ?: open_memory(job) ?: create_ring(job) ?: play(job);
	pb_cli_progress_end();
	return ret ? pb_cli_fail(ret) : print_result(&job->player);
}

int pb_cli_replay(int argc, char **argv)
{
	struct job job = { .player.playback = &job.playback };
	struct pb_strbuf header = { 0 };
	int status = parse_arguments(&job, &header, argc, argv) ? replay(&job) : PB_EXIT_USAGE;

	if (job.own_buffer)
		physbuf_unlink(PB_REPLAY_BUFFER(job.name));
	physbuf_ring_close(job.player.ring);
	physbuf_close(job.buf);
	pb_playback_close(&job.playback);
	pb_header_free(&job.overrides);
	pb_strbuf_free(&header);
	return status;
}
