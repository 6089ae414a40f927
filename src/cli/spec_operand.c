/* SPDX-License-Identifier: MIT */
/*
 * Operands that name memory. One that was probably meant as something else gets a hint on standard
 * error, which never changes what the operand means.
 */
#include <fcntl.h>
#include <strings.h>

#include "buffer/buffer.h"
#include "cli/cli.h"
#include "source/reserved/reserved.h"

/* A smaller number in hexadecimal is more often a size, such as 0x100000. */
#define LOWEST_ADDRESS (16 * MIB)

struct number {
	char text[32];
	uint64_t value;
	bool hexadecimal;
};

/*
 * Whether the first item of @text is a number without a unit. The spec's parser cannot tell, as it
 * rejects a size that the CPU cannot map, and on a 32-bit CPU most addresses are such sizes.
 */
static bool read_number(struct number *number, const char *text)
{
	size_t length = strcspn(text, ",");

	number->hexadecimal = !strncasecmp(text, "0x", 2);
	if (length >= sizeof(number->text) ||
	    length != (number->hexadecimal ? 2 + strspn(text + 2, "0123456789abcdefABCDEF_") :
					     strspn(text, "0123456789")))
		return false;
	snprintf(number->text, sizeof(number->text), "%.*s", (int)length, text);
	return !pb_parse_size("the size", number->text, &number->value);
}

static bool find_reservation(struct pb_reservation *found, uint64_t address)
{
	struct pb_memory_map map;
	bool inside = false;

	*found = (struct pb_reservation){ 0 };
	if (pb_memory_map_read(&map, PB_LIVE))
		return false;
	while (!inside && pb_reservation_next(&map, found))
		inside = address >= found->address && address - found->address < found->size;
	pb_memory_map_free(&map);
	return inside;
}

/* @meaning says what the operand is taken as. Returns whether it printed a hint. */
static bool hint_at_address(const struct number *number, const char *meaning)
{
	struct pb_reservation reservation;
	bool reserved;

	if (number->value < LOWEST_ADDRESS)
		return false;
	reserved = find_reservation(&reservation, number->value);
	if (!number->hexadecimal && !(reserved && reservation.address == number->value))
		return false;
	pb_cli_warn("hint: %s is taken as %s; for the memory at that physical address, write "
		    "reserved:SIZE@%#" PRIx64 "%s%s",
		    number->text, meaning, number->value, reserved ? ", which is within " : "",
		    reserved ? reservation.spec : "");
	return true;
}

/* A size without a unit may be meant as an address or a pid. */
static void hint_at_size(const char *text)
{
	struct number number;
	struct pb_task task;
	char meaning[64];
	pid_t pid;

	if (!read_number(&number, text))
		return;
	snprintf(meaning, sizeof(meaning), "%s of new memory", PB_SIZE(number.value));
	if (hint_at_address(&number, meaning) || number.hexadecimal || number.value > INT_MAX ||
	    strchr(text, ','))
		return;
	pid = (pid_t)number.value;
	if (pid && pid != getpid() && !pb_task_read(&task, PB_LIVE, pid, pid))
		pb_cli_warn("hint: %s is taken as %s; for process %d (%s), run "
			    "\"physbuf why --pid %d\"",
			    text, meaning, pid, task.name, pid);
}

/* Prints "@advice SPEC", where the spec is quoted for the shell. */
static void suggest(const char *advice, const char *prefix, const char *path, const char *options)
{
	struct pb_strbuf spec = { 0 }, word = { 0 };

	pb_strbuf_addf(&spec, "%s", prefix);
	pb_strbuf_add_item(&spec, path);
	pb_strbuf_addf(&spec, "%s", options);
	pb_strbuf_add_shell(&word, pb_strbuf_string(&spec));
	if (!spec.failed && !word.failed)
		pb_cli_warn("hint: %s %s", advice, word.data);
	pb_strbuf_free(&spec);
	pb_strbuf_free(&word);
}

/* The usual names decide, so that a missing device gets a hint too. O_PATH calls no driver. */
static enum pb_backing_kind kind_of(const char *path)
{
	struct pb_backing backing;
	struct stat status;
	int fd, ret;

	if (!strcmp(path, "/dev/mem"))
		return PB_BACKING_DEVMEM;
	if (pb_scan_word(&path, "/dev/dax"))
		return PB_BACKING_DAX;
	if (pb_scan_word(&path, "/dev/uio"))
		return PB_BACKING_UIO;
	fd = open(path, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return PB_BACKING_PAGEABLE;
	ret = pb_backing_of_fd(&backing, &status, PB_LIVE, fd);
	close(fd);
	return ret ? PB_BACKING_PAGEABLE : backing.kind;
}

static void suggest_for_path(const char *advice, const char *path, const char *options)
{
	enum pb_backing_kind kind = kind_of(path);
	const char *heap = path;

	if (pb_scan_word(&heap, PB_DMA_HEAPS "/"))
		suggest(advice, "dmaheap:", heap, *options ? options : ",size=SIZE");
	else if (kind == PB_BACKING_DEVMEM)
		suggest(advice, "reserved:SIZE@ADDRESS", "", "");
	else
		suggest(advice, kind == PB_BACKING_DAX ? "dax:" : "file:", path, options);
}

/* Whether @text, with "reserved:" before it, is a range with an address. */
static bool is_range(const char *text)
{
	struct pb_strbuf whole = { 0 };
	struct pb_spec spec;
	bool valid;

	pb_strbuf_addf(&whole, "reserved:%s", text);
	valid = !pb_spec_parse(&spec, pb_strbuf_string(&whole)) && spec.has_address;
	pb_strbuf_free(&whole);
	return valid;
}

static int hint_at_buffer(const struct physbuf_named_info *buffer, void *name)
{
	if (buffer->owner != geteuid() || strcmp(buffer->name, name) != 0)
		return 0;
	pb_cli_warn("hint: for the named buffer, write %s,name=%s",
		    buffer->page_size > pb_page_size() ? "huge" : "anon", buffer->name);
	return 1;
}

/* What is not a spec may be a range, a path or a name. */
static void hint_at_spec(const char *text)
{
	/* A comma starts the options, unless it is part of the name of a file that exists. */
	size_t length = access(text, F_OK) ? strcspn(text, ",") : strlen(text);
	struct physbuf_ring_info ring;
	char first[PATH_MAX];
	struct stat status;

	if (pb_spec_names_source(text) || length >= sizeof(first))
		return;
	snprintf(first, sizeof(first), "%.*s", (int)length, text);
	if (is_range(text))
		suggest("for a range of physical memory, write", "reserved:", "", text);
	else if (stat(first, &status) ? *first == '/' : !S_ISDIR(status.st_mode))
		suggest_for_path("a path is not a spec; write", first, text + length);
	else if (physbuf_list_all(hint_at_buffer, first) <= 0 && !physbuf_ring_stat(text, &ring))
		pb_cli_warn(
			"hint: %s is a ring, which \"physbuf top\" shows and \"physbuf record\" "
			"saves",
			text);
}

bool pb_cli_spec(struct pb_spec *spec, const char *text)
{
	hint_at_size(text);
	if (!pb_spec_parse(spec ?: &(struct pb_spec){ 0 }, text))
		return true;
	pb_cli_usage("%s", physbuf_error());
	hint_at_spec(text);
	return false;
}

void pb_cli_hint_at_path(const char *text)
{
	enum pb_backing_kind kind = kind_of(text);
	struct number number;
	struct pb_spec spec;

	if (kind == PB_BACKING_DAX || kind == PB_BACKING_UIO || kind == PB_BACKING_BAR ||
	    !strncmp(text, PB_DMA_HEAPS "/", strlen(PB_DMA_HEAPS "/"))) {
		suggest_for_path("a path is read or written as a stream; to map the device, write",
				 text, "");
		return;
	}
	if (!access(text, F_OK) ||
	    (read_number(&number, text) && hint_at_address(&number, "a path")))
		return;
	if (is_range(text))
		suggest("this operand is taken as a path; for physical memory, write",
			"reserved:", "", text);
	else if (strchr(text, ',') && !pb_spec_parse(&spec, text))
		pb_cli_warn("hint: an operand that starts with a size is taken as a path; for a "
			    "buffer, put anon: or huge: before it");
}

bool pb_cli_memory(const char *text, bool *is_new, bool *has_group)
{
	struct pb_spec spec;

	if (!pb_cli_spec(&spec, text))
		return false;
	*is_new = pb_spec_allocates(&spec) && !*spec.name;
	*has_group = *spec.group;
	return true;
}

bool pb_cli_names_ring(const char *text)
{
	struct physbuf_ring_info info;
	int ret = physbuf_ring_stat(text, &info);

	return ret != -ENOENT && ret != -EINVAL;
}

int pb_cli_check_ram(const struct physbuf *buf, const char *text)
{
	if (physbuf_gpu(buf) >= 0 || buf->mem.ram)
		return 0;
	return pb_fail(-EPERM,
		       "%s is not known to be RAM, and reading device memory may pop a FIFO or "
		       "clear a flag; add --force if reading it many times is safe",
		       text);
}

int pb_cli_open_to_peek(struct physbuf **buf, const char *text, bool force)
{
	struct pb_spec spec;
	const char *name;
	uid_t owner;
	int ret;

	if (pb_spec_parse(&spec, text) && pb_parse_owned_name(&owner, &name, text) != -EINVAL) {
		hint_at_spec(text);
		return pb_fail(-ENOENT, "\"%s\" is neither a ring nor a spec; see physbuf ls",
			       text);
	}
	if (!pb_cli_spec(&spec, text))
		return PB_EXIT_USAGE;
	spec.readonly = !pb_spec_allocates(&spec);
	spec.unlocked = spec.inspect = true;
	ret = pb_buffer_open(buf, &spec);
	return ret || force ? ret : pb_cli_check_ram(*buf, text);
}
