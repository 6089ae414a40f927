/* SPDX-License-Identifier: MIT */
/* What every directory needs, including those that otherwise use only physbuf.h. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <physbuf.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

#include "base/compat.h"

/* Arithmetic that every directory needs. */

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PB_PRINTF(string, first) __attribute__((format(printf, string, first)))

static inline uint64_t pb_round_down64(uint64_t value, uint64_t unit)
{
	return value - value % unit;
}

static inline uint64_t pb_round_up64(uint64_t value, uint64_t unit)
{
	return pb_round_down64(value + unit - 1, unit);
}

static inline uint64_t pb_div_up64(uint64_t value, uint64_t unit)
{
	return value / unit + (value % unit != 0);
}

/* The result is a size_t, unless @value is wider: a physical address on a 32-bit CPU. */
#define PB_AS_WIDE_AS(value, result) ((typeof(1 ? (value) : (size_t)0))(result))
#define pb_round_down(value, unit) PB_AS_WIDE_AS(value, pb_round_down64(value, unit))
#define pb_round_up(value, unit) PB_AS_WIDE_AS(value, pb_round_up64(value, unit))
#define pb_div_up(value, unit) PB_AS_WIDE_AS(value, pb_div_up64(value, unit))

/* For a count that is only shown or compared, and that may not fit where size_t has 32 bits. */
static inline size_t pb_clamp_size(uint64_t size)
{
	return (size_t)MIN(size, SIZE_MAX);
}

static inline bool pb_is_power_of_two(uint64_t value)
{
	return value && !(value & (value - 1));
}

/* A hexadecimal digit's value, or 16. Not <ctype.h>, which follows the application's locale. */
static inline unsigned int pb_digit(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned int)(c - '0');
	if ((c | 0x20) >= 'a' && (c | 0x20) <= 'f')
		return (unsigned int)((c | 0x20) - 'a' + 10);
	return 16;
}

/* Some editors start a file with a UTF-8 byte order mark. Returns its length at @text, or 0. */
static inline size_t pb_bom_size(const char *text)
{
	return strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
}

/* The last component of @path, like GNU's basename(), which musl lacks. */
static inline const char *pb_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static inline size_t pb_page_size(void)
{
	return (size_t)getpagesize();
}

#define PB_NS_PER_SECOND INT64_C(1000000000)
#define PB_MILLISECOND ((uint64_t)1000000)

static inline uint64_t pb_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * PB_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t pb_now_ns(void)
{
	return pb_clock_ns(CLOCK_MONOTONIC);
}

/* Never 0, so that a rate can be divided by it. */
static inline double pb_seconds_since(uint64_t start_ns)
{
	return (double)(pb_now_ns() - start_ns + 1) / 1e9;
}

/* The body of a spin loop. */
static inline void pb_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
	__asm__ volatile("yield");
#endif
}

/* The thread's last failure. A message has the numbers, the cause, then "; " and what to do. */

#define PB_MESSAGE_MAX 2048

/*
 * pb_fail() - Store a message and return @error, a negative errno.
 *
 * "%m" is errno, which is left as it was. physbuf_error() may be an argument, to add to a message.
 * It is a macro so that compilers and analysers can see that the result is not 0.
 */
#define pb_fail(error, ...) (pb_set_message(__VA_ARGS__), pb_negative(error))

__attribute__((cold)) void pb_set_message(const char *format, ...) PB_PRINTF(1, 2);

/* pb_append_message() - Add to the end of the stored message. @format must be a string literal. */
#define pb_append_message(format, ...) pb_set_message("%s" format, physbuf_error(), ##__VA_ARGS__)

/* Calls pb_set_message() with a message about two numbers. */
typedef void pb_message_formatter(uint64_t first, uint64_t second);

/* pb_fail_deferred() - For a poll that fails often: call @format only if the message is read. */
int pb_fail_deferred(int error, pb_message_formatter *format, uint64_t first, uint64_t second);

static inline int pb_negative(int error)
{
	return error < 0 ? error : -EIO;
}

/* pb_check_output() - Fail with -EINVAL if a public call got NULL for a result's address. */
#define pb_check_output(pointer) \
	(likely(pointer) ?       \
		 0 :             \
		 pb_fail(-EINVAL, "the output pointer is NULL; pass a variable's address"))

/* Whether @error means that the process ran out of a resource, whatever its request was. */
static inline bool pb_is_shortage(int error)
{
	return error == -ENOMEM || error == -EMFILE || error == -ENFILE;
}

/* Carries the message and errno across clean-up that may fail, or from one thread to another. */
struct pb_saved_error {
	int number;
	char message[PB_MESSAGE_MAX];
};

void pb_error_save(struct pb_saved_error *saved);
void pb_error_restore(const struct pb_saved_error *saved);

/* Leave errno and the message as they are now when the enclosing block ends. For clean-up. */
#define PB_KEEP_ERROR()                                                              \
	__attribute__((cleanup(pb_error_restore))) struct pb_saved_error kept_error; \
	pb_error_save(&kept_error)

/* A failure that is reported later, or on another thread. */
struct pb_deferred_error {
	int code; /* 0 for none */
	struct pb_saved_error saved;
};

static inline void pb_error_defer(struct pb_deferred_error *error, int code)
{
	error->code = code;
	if (code)
		pb_error_save(&error->saved);
}

static inline int pb_error_take(struct pb_deferred_error *error)
{
	int code = error->code;

	if (code)
		pb_error_restore(&error->saved);
	error->code = 0;
	return code;
}

/*
 * The library's one set of fork handlers, so that a child inherits neither process-wide state in
 * the middle of a change, nor a descriptor.
 *
 * A fork can take seconds, and all that time it holds everything below. So a copy, and any other
 * call that a running acquisition repeats, may use only the calls that try.
 */

/* A thread that holds one of these locks may take only those that come after it. */
enum pb_lock_order {
	PB_ORDER_RANGES,   /* the locks on ranges of devices */
	PB_ORDER_PINS,	   /* long-term pins, while they are made */
	PB_ORDER_MAPPINGS, /* mappings that no handle owns yet */
	PB_ORDER_REGISTRY, /* changes to the list of open buffers */
	PB_ORDER_WORKERS,  /* the worker threads */
	PB_ORDER_DRIVER,   /* the CUDA driver's entry points */
	PB_ORDER_COUNT,
};

/* One piece of process-wide state. Each has a place of its own in the order. */
struct pb_fork_state {
	enum pb_lock_order order;
	void (*prepare)(void); /* runs in the parent, before any lock is taken; may be NULL */
	void (*child)(void);   /* runs in the child, while all are held; may be NULL */
};

/*
 * pb_fork_init() - Install the fork handlers, unless that has been done. Returns 0 or -ENOMEM.
 *
 * The calls below do this too, but cannot report a failure. Call it before making anything that a
 * child must not use.
 */
int pb_fork_init(void);

/* pb_fork_register() - Have every fork call the hooks of @state from now on. It never waits. */
void pb_fork_register(const struct pb_fork_state *state);

/* pb_fork_lock() - Register @state, and take its lock. */
void pb_fork_lock(const struct pb_fork_state *state);
void pb_fork_unlock(const struct pb_fork_state *state);

/*
 * pb_fork_block() - Wait for a fork that is under way, and delay others until pb_fork_unblock().
 *
 * Many threads can do so at once, and pairs may nest. In between, a thread must not wait for
 * another, take one of the locks above, or call CUDA or the application. errno is preserved.
 */
void pb_fork_block(void);
void pb_fork_unblock(void);

/* pb_fork_try_block() - The same, but return false instead of waiting. */
bool pb_fork_try_block(void);

/* A cheaper pair for a small copy, with no thread-local count. Nothing may nest inside it. */
bool pb_fork_try_block_leaf(void);
void pb_fork_unblock_leaf(void);

/*
 * pb_fork_depth() - The number of forks between the first call and this process.
 *
 * An object stores it when it is made, and is inherited if the two differ. Unlike a pid, it costs
 * no system call and cannot repeat in a descendant.
 */
unsigned int pb_fork_depth(void);

/* pb_inherited() - Whether this process is a forked child of the one that opened @handle. */
#define pb_inherited(handle) ((handle)->fork_depth != pb_fork_depth())

/*
 * pb_check_handle() - Fail with -EINVAL if @handle is NULL, or with -EPERM if it is inherited.
 *
 * @kind is a noun such as "pool", and @remedy says how a child gets one of its own.
 */
#define pb_check_handle(handle, kind, remedy)        \
	(likely((handle) && !pb_inherited(handle)) ? \
		 0 :                                 \
		 pb_negative(pb_bad_handle(handle, kind, remedy)))

__attribute__((cold)) int pb_bad_handle(const void *handle, const char *kind, const char *remedy);

/*
 * Close-on-fork descriptors, which Linux lacks. In a child, a descriptor would keep memory
 * allocated, and its locks would make a dead parent look alive.
 *
 * Make each descriptor as PB_CLOFORK(open(...)), and close it with pb_close(). Plain close() would
 * leave the number marked, and a child would lose the next file that has it. A handle that a child
 * inherited must not close its descriptors, because they are closed already.
 */
#define PB_CLOFORK(call)                       \
	({                                     \
		int new_fd_;                   \
                                               \
		pb_fork_block();               \
		new_fd_ = (call);              \
		if (pb_set_clofork(new_fd_)) { \
			pb_close(new_fd_);     \
			errno = EMFILE;        \
			new_fd_ = -1;          \
		}                              \
		pb_fork_unblock();             \
		new_fd_;                       \
	})

/* pb_close() - close(), for any descriptor. It waits for a fork only if @fd is close-on-fork. */
int pb_close(int fd);

/*
 * For a descriptor that another library opens and closes. Block forks around each of these calls
 * and that library's. pb_set_clofork() ignores a negative @fd, and is -EMFILE for one above 2^20.
 */
int pb_set_clofork(int fd);
void pb_clear_clofork(int fd);

/*
 * A growing string buffer, with the quoting that stops a path or a process name from being
 * interpreted as an escape sequence or a command.
 */

/* Initialise it as { 0 }. An allocation failure is sticky, so one check at the end is enough. */
struct pb_strbuf {
	char *data;
	size_t length, capacity;
	bool failed;
};

/* pb_strbuf_addf() - Append, as printf() would. No argument may point into @text. */
void pb_strbuf_addf(struct pb_strbuf *text, const char *format, ...) PB_PRINTF(2, 3);
void pb_strbuf_vaddf(struct pb_strbuf *text, const char *format, va_list arguments) PB_PRINTF(2, 0);

/* pb_strbuf_add_escaped() - Append @raw, with \xNN for control characters and invalid UTF-8. */
void pb_strbuf_add_escaped(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_add_shell() - Append @raw as one word for a shell, quoted only if it needs to be. */
void pb_strbuf_add_shell(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_add_json() - Append @raw as a JSON string. Invalid UTF-8 becomes the text \xNN. */
void pb_strbuf_add_json(struct pb_strbuf *text, const char *raw);

/* pb_strbuf_check() - Fail with -ENOMEM if any text was lost. */
int pb_strbuf_check(const struct pb_strbuf *text);

/* pb_strbuf_free() - Free the contents of @text, which can then be used again. */
void pb_strbuf_free(struct pb_strbuf *text);

static inline const char *pb_strbuf_string(const struct pb_strbuf *text)
{
	return text->data ? text->data : "";
}

struct pb_bandwidth_text {
	char text[32];
};

struct pb_bandwidth_text pb_bandwidth_human(double bytes_per_second);

/* A string such as "13.8 MB/s", in decimal units in any locale. It lasts for the statement. */
#define PB_BANDWIDTH(bytes_per_second) (pb_bandwidth_human(bytes_per_second).text)

/* A JSON writer. @key names the member, and is NULL in an array and for the outermost value. */

/* Starts as { 0 }. The caller checks and frees @text, which ends in a newline once complete. */
struct pb_json {
	struct pb_strbuf text;
	unsigned int depth;
	bool filled; /* the innermost object or array has a member */
};

void pb_json_object(struct pb_json *json, const char *key);
void pb_json_end_object(struct pb_json *json);
void pb_json_array(struct pb_json *json, const char *key);
void pb_json_end_array(struct pb_json *json);

/* pb_json_string() - Add any bytes as a string, or null if @value is NULL. */
void pb_json_string(struct pb_json *json, const char *key, const char *value);
void pb_json_format(struct pb_json *json, const char *key, const char *format, ...) PB_PRINTF(3, 4);
void pb_json_null(struct pb_json *json, const char *key);
void pb_json_bool(struct pb_json *json, const char *key, bool value);
void pb_json_uint(struct pb_json *json, const char *key, uint64_t value);

/* pb_json_uint_unless() - Add a number, or null if @value is @none. */
void pb_json_uint_unless(struct pb_json *json, const char *key, uint64_t value, uint64_t none);

/* pb_json_index() - Add a node, GPU or descriptor number, or null if @value is negative. */
void pb_json_index(struct pb_json *json, const char *key, int value);

/* pb_json_double() - Add three decimal places in any locale, or null for NaN and from 1e15 up. */
void pb_json_double(struct pb_json *json, const char *key, double value);

/* pb_json_address() - Add a string such as "0x1fc000000", as many parsers round above 2^53. */
void pb_json_address(struct pb_json *json, const char *key, uint64_t value);

/* What a pointer points to, as far as the route of a copy depends on it. */

enum pb_memory_type {
	PB_MEMORY_PAGEABLE, /* host memory that is not registered with CUDA */
	PB_MEMORY_PINNED,   /* page-locked host memory, which a GPU reaches by DMA */
	PB_MEMORY_GPU,
};

/* Names that become part of a path, checked so that they cannot escape their directory. */

#define PB_NAME_MAX 64	    /* of a named buffer or ring, without the NUL */
#define PB_PCI_NAME_SIZE 20 /* "0000:17:00.0", or one of the longer domains of VMD */

/* pb_check_name() - Accept letters, digits, '.', '_' and '-', starting with neither '.' nor '-'. */
int pb_check_name(const char *name);

/* pb_parse_pci_name() - Normalize "17:00.0" or "00000000:1A:00.0" to the form in sysfs. */
int pb_parse_pci_name(const char *text, char name[PB_PCI_NAME_SIZE]);

/* The geometry of a copy: its extent, and cutting it into chunks. */

/* @height rows of @width bytes. A plain copy is one row, and its pitches mean nothing. */
struct pb_rows {
	char *dst;
	const char *src;
	size_t dst_pitch, src_pitch;
	size_t width, height;
};

static inline struct pb_rows pb_one_row(void *dst, const void *src, size_t size)
{
	return (struct pb_rows){ .dst = dst, .src = src, .width = size, .height = 1 };
}

/* From the first byte of an endpoint to its last. */
static inline size_t pb_rows_span(const struct pb_rows *rows, size_t pitch)
{
	return (rows->height - 1) * pitch + rows->width;
}

/* A copy into a staging buffer and out of it again. The rows lie there without gaps. */
struct pb_staged_rows {
	struct pb_rows in, out;
};

static inline struct pb_staged_rows pb_rows_through(const struct pb_rows *rows, char *staging)
{
	struct pb_staged_rows staged = { *rows, *rows };

	staged.out.src = staged.in.dst = staging;
	staged.out.src_pitch = staged.in.dst_pitch = rows->width;
	return staged;
}

/* pb_rows_check() - Reject NULL, overflow and overlap. Rows without gaps become one row. */
int pb_rows_check(struct pb_rows *rows);
int pb_rows_check_endpoint(const char *name, const char *start, size_t pitch,
			   const struct pb_rows *rows);

/* A chunk is some whole rows, or a part of one, and has at most @chunk bytes. */
size_t pb_rows_chunks(const struct pb_rows *rows, size_t chunk);
struct pb_rows pb_rows_chunk(const struct pb_rows *rows, size_t chunk, size_t index);

/* Sizes, addresses and durations, as people type and read them. */

/* pb_parse_size() - Parse "1G", "1.5 GiB" or "0x4000_0000". A message calls the value @what. */
int pb_parse_size(const char *what, const char *text, uint64_t *value);

/* pb_parse_duration() - Parse "250ms", "1.5s", "10min", "8h" or "0" as nanoseconds. */
int pb_parse_duration(const char *what, const char *text, uint64_t *ns);

struct pb_size_text {
	char text[48];
};

struct pb_size_text pb_size_human(uint64_t size);
struct pb_size_text pb_size_exact(uint64_t size);

/* For "%s", valid to the end of the statement. PB_SIZE() is "1.5 GiB"; PB_SIZE_SPEC(), "1536M". */
#define PB_SIZE(size) (pb_size_human(size).text)
#define PB_SIZE_SPEC(size) (pb_size_exact(size).text)

/*
 * The generic grammar of physbuf-spec(7): items separated by commas, of which an option is NAME or
 * NAME=VALUE. The caller supplies a table of options. The parser reads nothing but the text.
 */

#define PB_SPEC_MAX 8192 /* bytes of text */
#define PB_GPUS_MAX 64

/* The limit of a physical range: above any machine, and far from overflow when rounded. */
#define PB_RANGE_MAX ((uint64_t)1 << 52)

/* The limit of a buffer. Its mirror mapping, with guards and alignment, must fit in a size_t. */
#if SIZE_MAX > UINT32_MAX
#define PB_SIZE_MAX ((size_t)PB_RANGE_MAX)
#else
#define PB_SIZE_MAX GIB
#endif

/* A cursor over the items of a spec. */
struct pb_items {
	char *next; /* NULL when no item is left */
	char text[PB_SPEC_MAX + 1];
};

/* pb_items_begin() - Point @items at a trimmed copy of @text, which may be NULL or empty. */
int pb_items_begin(struct pb_items *items, const char *text);

/* pb_items_next() - Return the next item in *@item, trimmed and unescaped. One must be left. */
int pb_items_next(struct pb_items *items, char **item);

/* pb_strbuf_add_item() - Append @raw, with the escapes that pb_items_next() removes. */
void pb_strbuf_add_item(struct pb_strbuf *text, const char *raw);

/* pb_item_split() - End @item at @separator and trim both parts. Returns the second, or NULL. */
char *pb_item_split(char *item, char separator);

/* One row of a table of options. A table has at most 64 rows, and ends with { 0 }. */
struct pb_spec_option {
	const char *name;
	size_t field; /* the offset of the member that receives the value */

	/* Store the non-empty @value in @field. If NULL, the option is a flag and sets a bool. */
	int (*parse)(void *field, const char *value, const struct pb_spec_option *option);
	int min, max;
	const char *words; /* separated by spaces */
};

/* pb_option_number() - Parse a decimal int from @option->min to @option->max. */
int pb_option_number(void *field, const char *value, const struct pb_spec_option *option);

/* pb_option_word() - Parse one of @option->words as an enum. The first stands for @option->min. */
int pb_option_word(void *field, const char *value, const struct pb_spec_option *option);

/* pb_option_size() - Parse a size_t from 1 to PB_SIZE_MAX. @option may be NULL. */
int pb_option_size(void *field, const char *value, const struct pb_spec_option *option);

/* These two parse a uint64_t, which may be 0: a size, and a duration in nanoseconds. */
int pb_option_size64(void *field, const char *value, const struct pb_spec_option *option);
int pb_option_duration(void *field, const char *value, const struct pb_spec_option *option);

/* pb_option_name() - Copy a value that passes pb_check_name() to a char[PB_NAME_MAX + 1]. */
int pb_option_name(void *field, const char *value, const struct pb_spec_option *option);

/*
 * pb_options_parse() - Parse the remaining @items as @options, into the struct at @target.
 *
 * @allowed names the options that apply, separated by spaces; NULL allows the whole table.
 * @subject says in messages what they apply to, such as "a ring".
 *
 * Return: 0; -EINVAL for an option that is unknown, not allowed, repeated or malformed.
 */
int pb_options_parse(void *target, struct pb_items *items, const struct pb_spec_option *options,
		     const char *allowed, const char *subject);

/* pb_add_paste_hint() - If @text has quotes or a no-break space, say so in the stored message. */
void pb_add_paste_hint(const char *text);

/* Users and groups, from the system's databases. A number is an id, and needs no entry there. */

/* pb_parse_group() - Look up a group's name or id. Returns -EINVAL if there is no such group. */
int pb_parse_group(gid_t *group, const char *text);

/*
 * pb_parse_owned_name() - Split "USER/NAME", or "NAME" for this user. *@name points into @text.
 *
 * Return: 0; -EINVAL for a malformed @text; -ENOENT if there is no such user.
 */
int pb_parse_owned_name(uid_t *owner, const char **name, const char *text);

/* pb_user_in_group() - Whether the databases make @user a member of @group. */
bool pb_user_in_group(uid_t user, gid_t group);

struct pb_id_text {
	char text[PB_NAME_MAX + 1];
};

struct pb_id_text pb_user_name(uid_t user);
struct pb_id_text pb_group_name(gid_t group);

/* For "%s", valid to the end of the statement: the name, or the id if it has none. */
#define PB_USER(user) (pb_user_name(user).text)
#define PB_GROUP(group) (pb_group_name(group).text)

/* For lists of a header's keys: those that no update can change, and all the standard ones. */
#define PB_FIXED_KEYS "datatype", "channels", "shape", "sample_rate"
#define PB_STANDARD_KEYS PB_FIXED_KEYS, "frequency", "start_time"

/* pb_is_one_of() - Whether @name is in @list, which ends with NULL. */
static inline bool pb_is_one_of(const char *const *list, const char *name)
{
	while (*list && strcmp(*list, name) != 0)
		list++;
	return *list;
}

/* pb_parse_time() - Convert RFC 3339 to nanoseconds since 1970. False unless valid and in range. */
bool pb_parse_time(const char *text, int64_t *ns);

/* For "%s", as PB_SIZE() is: RFC 3339, in UTC and with no more digits than it needs. */
struct pb_size_text pb_time_text(int64_t ns);
#define PB_TIME(ns) (pb_time_text(ns).text)
