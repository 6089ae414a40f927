/* SPDX-License-Identifier: MIT */
/* What the verbs of the command share. */
#pragma once

#include "base/base.h"

enum pb_exit {
	PB_EXIT_OK,
	PB_EXIT_FAILED, /* or a problem was found */
	PB_EXIT_USAGE,
};

/* Verbs. The parser and --help follow from these tables, and completion.bash reads --help. */

struct pb_option {
	const char *name;	 /* without the "--" */
	const char *placeholder; /* of its value, such as "SIZE"; NULL for a flag */
	const char *help;	 /* lines of at most 61 columns */

	/* One of these gets the value. It keeps its default if the option is not given. */
	bool *flag;
	const char **value;
	struct pb_strbuf *lines; /* the option may repeat, and each value becomes a line */
	uint64_t *size;		 /* never 0 */
	uint64_t *duration;	 /* in nanoseconds; never 0 */
	uint64_t *number;
	uint64_t min, max; /* of @number */
};

/* The rows of every verb that reads a ring through @job, a struct pb_pump_out. */
/* clang-format off */
#define PB_PUMP_OUT_OPTIONS(job)                                                                  \
	{ "wait", NULL, "Wait until the ring exists and has a living writer", .flag = &(job).wait }, \
	{ "oldest", NULL, "Start at the oldest data in the ring, not at the newest",              \
	  .flag = &(job).oldest },                                                                \
	{ "size", "SIZE", "Stop after SIZE bytes", .size = &(job).limit },                        \
	{ "lossy", NULL, "Never delay the writer; lose data instead", .flag = &(job).lossy }
/* clang-format on */

struct pb_out;

struct pb_verb {
	const char *name;
	const char *operands; /* such as "FROM TO", "[SPEC]" or "NAME..."; NULL for none */
	const char *instead;  /* an option that takes the operands' place, such as "--pid PID" */
	const char *missing;  /* the error for too few operands; NULL leaves that check to @run */
	const char *summary;  /* for the list of verbs */
	const char *description, *examples, *notes; /* whole lines of at most 80 columns */
	const struct pb_option *options;	    /* NULL, or a list that ends with { 0 } */

	/*
	 * @operands end with NULL. Returns the exit status, after which @out is printed; or a
	 * negative errno, after which physbuf_error() is reported instead.
	 */
	int (*run)(struct pb_out *out, char **operands);
};

/* Each is the pb_verb_NAME of cmd_NAME.c. --help lists them in this order. */
#define PB_VERBS(row)                                                                             \
	row(info) row(why) row(doctor) row(reserve) row(copy) row(bench) row(ls) row(rm) row(top) \
		row(peek) row(capture) row(cat) row(record) row(replay) row(send) row(receive)    \
			row(verify)

#define PB_DECLARE_VERB(name) extern const struct pb_verb pb_verb_##name;
PB_VERBS(PB_DECLARE_VERB)

/* Arguments. Each function that returns a bool returns false after reporting a usage error. */

/* pb_cli_arguments() - Store @verb's options from @words, and leave only the operands there. */
bool pb_cli_arguments(const struct pb_verb *verb, char **words);

/* pb_cli_size() - Parse a size, which must not be 0. A message calls it @what. */
bool pb_cli_size(const char *what, const char *text, uint64_t *size);

/* pb_cli_duration() - The same for a time, such as "250ms". */
bool pb_cli_duration(const char *what, const char *text, uint64_t *ns);

/* pb_cli_owned_name() - Check an operand that is "NAME" or "USER/NAME". */
bool pb_cli_owned_name(const char *text);

/* pb_cli_names_stdout() - Whether @path is "-", or a link such as /dev/stdout. */
bool pb_cli_names_stdout(const char *path);

/* pb_cli_spec() - Parse a spec, with a hint if it was probably meant as something else. */
struct pb_spec;
bool pb_cli_spec(struct pb_spec *spec, const char *text); /* @spec may be NULL */

/* pb_cli_memory() - The same, and say whether it is new memory without a name, and has group=. */
bool pb_cli_memory(const char *text, bool *is_new, bool *has_group);

/* pb_cli_new_ring() - Check @ring's name and memory, and parse --group and --header for it. */
struct pb_stream_ring;
bool pb_cli_new_ring(struct pb_stream_ring *ring, const char *group, const struct pb_strbuf *header,
		     struct physbuf_header **overrides);

/* pb_cli_network() - Check an address, and the options for its security. */
struct pb_net_options;
bool pb_cli_network(const struct pb_net_options *net);

/* pb_cli_names_ring() - Whether a ring called @text exists, even if it cannot be read. */
bool pb_cli_names_ring(const char *text);

/* pb_cli_check_ram() - Fail if reading @buf, from the spec @text, may have side effects. */
int pb_cli_check_ram(const struct physbuf *buf, const char *text);

/* pb_cli_open_to_peek() - Open a spec read-only and with no lock. It may return PB_EXIT_USAGE. */
int pb_cli_open_to_peek(struct physbuf **buf, const char *text, bool force);

/* pb_cli_hint_at_path() - Print a hint if @text, which is taken as a file, looks like memory. */
void pb_cli_hint_at_path(const char *text);

/* pb_cli_nearest() - Set *@nearest to @candidate if that is the best match so far for @typed. */
void pb_cli_nearest(const char **nearest, const char *typed, const char *candidate);

/*
 * Results. One call adds a value to the JSON as @key, which is NULL in an array, and to the text
 * as @pattern says. A NULL @pattern leaves the value out of the text.
 *
 *	", {} held"	"{}" stands for the value, which is escaped. "{10}" and "{-10}" pad it.
 *	"{}|unknown"	For null or false, the text gets only what follows the '|', if anything.
 *	"node\t{}"	What comes before a tab is a label. It starts a line that wraps, and that
 *			goes on until the next pattern with a tab or a newline.
 */

#define OUT_NULL UINT64_MAX

struct pb_out {
	struct pb_json json; /* the first value opens its outermost object */
	uint64_t arrays;     /* a bit for each level of @json that is an array */
	struct pb_strbuf text;
	struct pb_strbuf line; /* the labelled line, until it ends */
	char label[16];
	bool labelled;
};

/* A NULL string, OUT_NULL, a negative index and 0 seconds are null. */
void out_string(struct pb_out *out, const char *key, const char *value, const char *pattern);
void out_bool(struct pb_out *out, const char *key, bool value, const char *pattern);
void out_uint(struct pb_out *out, const char *key, uint64_t value, const char *pattern);
void out_index(struct pb_out *out, const char *key, int value, const char *pattern);
void out_size(struct pb_out *out, const char *key, uint64_t value, const char *pattern);
void out_address(struct pb_out *out, const char *key, uint64_t value, const char *pattern);
void out_double(struct pb_out *out, const char *key, double value, const char *pattern);
void out_seconds(struct pb_out *out, const char *key, double value, const char *pattern);
void out_bandwidth(struct pb_out *out, const char *key, double value, const char *pattern);

/* Only the JSON nests. out_end() closes the innermost object or array. */
void out_object(struct pb_out *out, const char *key);
void out_array(struct pb_out *out, const char *key);
void out_end(struct pb_out *out);

/* out_text() - Add to the text alone. @format may have a label; only that line is escaped. */
void out_text(struct pb_out *out, const char *format, ...) PB_PRINTF(2, 3);

/* out_label() - Start a labelled line, for a label that is not a constant. */
void out_label(struct pb_out *out, const char *label);
void out_label_end(struct pb_out *out);

/* out_throughput() - Add a transfer's size, time and throughput. Its text starts with @done. */
void out_throughput(struct pb_out *out, const char *done, uint64_t size, double seconds);

struct pb_pump_out;

/* out_pump() - Add that for @job, and its loss, which has a @remedy. True if all is well. */
bool out_pump(struct pb_out *out, const struct pb_pump_out *job, const char *done,
	      const char *remedy);

/* report_tracker() - After a loss in a card's ring, warn that the tracker may be its cause. */
void report_tracker(const struct pb_pump_out *job);

/* out_header_faults() - Report the samples that lack their true header. True if there are none. */
bool out_header_faults(struct pb_out *out, const struct pb_pump_out *job);

/* out_features() - Add the optional features, and which of them this build has. */
void out_features(struct pb_out *out);

/* out_flush() - Print the text or the JSON, if there is any, and empty @out. 0 or -ENOMEM. */
int out_flush(struct pb_out *out);

/* out_free() - Empty @out without printing it. */
void out_free(struct pb_out *out);

/* Messages */

struct pb_cli {
	const char *verb;	  /* NULL until one is known */
	bool json;		  /* standard output gets one JSON object, even after a failure */
	bool colour;		  /* standard output may have colour */
	bool data;		  /* standard output carries data, so JSON goes to standard error */
	unsigned int max_columns; /* if set, labelled lines wrap there even without a terminal */
};

extern struct pb_cli pb_cli;

/* pb_cli_fail() - Report @error, a negative errno, and physbuf_error(). Returns PB_EXIT_FAILED. */
int pb_cli_fail(int error);

/* pb_cli_usage() - Report a usage error. Returns PB_EXIT_USAGE. */
int pb_cli_usage(const char *format, ...) PB_PRINTF(1, 2);

/* pb_cli_warn() - Print a line on standard error, escaped, unless the JSON goes there. */
void pb_cli_warn(const char *format, ...) PB_PRINTF(1, 2);

/* pb_cli_style() - How to lay a report out for standard output. */
struct pb_style pb_cli_style(void);

/* pb_cli_progress() - Replace the progress line, if standard error is a terminal. */
void pb_cli_progress(const char *format, ...) PB_PRINTF(1, 2);
void pb_cli_progress_end(void);

/* The rings as top shows them. ls gives the same JSON. */

struct pb_ring_list {
	struct physbuf_ring_info *rings; /* the caller frees this; sorted by owner, then by name */
	size_t count;
	uint64_t time_ns;
};

/* pb_ring_list_read() - Fill in @list with the ring @name, or with all rings if that is NULL. */
int pb_ring_list_read(struct pb_ring_list *list, const char *name);

/* out_header() - Add the keys of @header, which is NULL if it is unknown. */
void out_header(struct pb_out *out, const struct physbuf_header *header);

/* out_ring() - Add @ring and its readers to an array. @throughput is negative if not measured. */
void out_ring(struct pb_out *out, const struct physbuf_ring_info *ring, double throughput);

/* By enum physbuf_ring_state and enum physbuf_writer. */
extern const char *const pb_state_names[], *const pb_writer_names[];

/* The parts of reserve and bench that have files of their own. */

/* pb_cli_reserve_check() - Report on booting @input. Returns an exit status or a negative errno. */
struct pb_memory_map;
int pb_cli_reserve_check(struct pb_out *out, struct pb_memory_map *memory_map, const char *input);

/* pb_bench_stream() - Time feeds from @buf, which @spec named. @only_size may be 0. */
int pb_bench_stream(struct pb_out *out, struct physbuf *buf, const char *spec, int gpu,
		    size_t only_size);

/* Timing a feed from a ring whose writer only publishes. tests/bench/feed uses it too. */

#define PB_FEED_PACE 10e9	 /* bytes a second, for a paced run */
#define PB_FEED_BURST (16 * MIB) /* the usual @step, and the largest span */

struct pb_feed_run {
	struct physbuf *buf;
	int gpu;
	struct CUstream_st *stream; /* to release on */
	size_t block_size;
	size_t step; /* bytes that are published at a time. It divides the buffer's size */
	bool paced;  /* the writer does not wait, and the reader is lossy */
	bool many;   /* acquire many blocks at a time */
};

struct pb_feed_timing {
	double bandwidth;
	double cores; /* CPU time over elapsed time, of every thread but the writer */
	uint64_t lost;
};

int pb_time_feed(struct pb_feed_timing *timing, const struct pb_feed_run *run);
