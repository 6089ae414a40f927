/* SPDX-License-Identifier: MIT */
/*
 * Turns capture segments into header updates. All the segments that start at one sample make one
 * update, in which the last value of a key prevails.
 */
#include <json.h>

#include "stream/sigmf/sigmf.h"

#define TIME_TOLERANCE_NS 1000 /* for rounding */
#define UNPACKED_KEYS_MAX 65536
#define JITTER_MAX_NS 1000000000 /* a longer step back is a clock that was set */

static int change(struct pb_update_reader *reader, const char *key, const char *value)
{
	if (physbuf_header_get(reader->fields->overrides, key))
		return 0;
	if (reader->is_unpacked && reader->changed &&
	    json_object_object_length(reader->changed) > UNPACKED_KEYS_MAX)
		return pb_fail(-EFBIG,
			       "more keys change than the limit of %d; unpack the archive, and "
			       "name this file",
			       UNPACKED_KEYS_MAX);
	if (!pb_set_text(&reader->keys, key, value) || !pb_set_text(&reader->changed, key, ""))
		return pb_fail(-ENOMEM, "out of memory");
	return 0;
}

static int end_update(struct pb_update_reader *reader)
{
	struct pb_updates *updates = reader->updates;
	struct pb_update *update = &reader->pending;
	struct json_object_iter entry;

	if (!reader->keys && !update->sets_time && !update->pause_ns)
		return 0;
	update->lines = updates->lines.length;
	if (reader->keys) {
		json_object_object_foreachC(reader->keys, entry)
			pb_strbuf_addf(&updates->lines, "%s=%s\n", entry.key,
				       json_object_get_string(entry.val));
	}
	pb_strbuf_addf(&updates->lines, "%c", '\0');
	json_object_put(reader->keys);
	reader->keys = NULL;

	updates->sets_time |= update->sets_time;
	updates->paused_ns += (double)update->pause_ns;
	return pb_append(updates->list, updates->count, update, "updates");
}

/* A time in the update is that of the first sample after all the gaps. */
static int move_to(struct pb_update_reader *reader, const struct pb_segment *segment)
{
	struct pb_update *update = &reader->pending;
	int ret = 0;

	reader->elapsed += segment->offset - update->offset + segment->gap;
	reader->updates->gap_total += segment->gap;
	reader->is_exact &= !segment->is_estimate;
	if (segment->offset != update->offset) {
		ret = end_update(reader);
		*update = (struct pb_update){ .offset = segment->offset };
	}
	update->is_dated &= !segment->is_estimate &&
			    pb_advance_time(&update->time_ns, reader->format, segment->gap);
	return ret;
}

/* Takes the time of the current sample, or NULL. Returns whether that is news. */
static bool set_clock(struct pb_update_reader *reader, const int64_t *time_ns)
{
	int64_t expected = reader->time_ns, error = 0, *pause = &reader->pending.pause_ns;
	bool is_known = time_ns && reader->is_dated &&
			pb_advance_time(&expected, reader->format, reader->elapsed) &&
			!__builtin_sub_overflow(*time_ns, expected, &error);

	if (is_known && reader->is_exact && error >= -TIME_TOLERANCE_NS &&
	    error <= TIME_TOLERANCE_NS)
		return false;
	if (is_known && error >= -JITTER_MAX_NS && __builtin_add_overflow(*pause, error, pause))
		*pause = INT64_MAX;
	reader->is_dated = reader->is_exact = time_ns;
	reader->time_ns = time_ns ? *time_ns : 0;
	reader->elapsed = 0;
	return true;
}

static void jump(struct pb_update_reader *reader, const int64_t *time_ns)
{
	reader->pending.sets_time = true;
	reader->pending.is_dated = time_ns;
	reader->pending.time_ns = time_ns ? *time_ns : 0;
}

static int read_jump(struct pb_update_reader *reader, const char *value)
{
	int64_t time_ns = 0;

	if (physbuf_header_get(reader->fields->overrides, "start_time"))
		return 0;
	if (*value && !pb_parse_time(value, &time_ns))
		return pb_fail(-EBADMSG,
			       "physbuf:update has the start_time \"%.80s\"; write it as "
			       "2026-03-01T12:00:00Z",
			       value);
	set_clock(reader, *value ? &time_ns : NULL);
	jump(reader, *value ? &time_ns : NULL);
	return 0;
}

static void remember(json_object **last, json_object *value)
{
	json_object_put(*last);
	*last = json_object_get(value);
}

static int read_line(struct pb_update_reader *reader, json_object *capture, char *line)
{
	static const char *const fixed[] = { PB_FIXED_KEYS, NULL };
	char *value;

	pb_percent_decode(line);
	line += strspn(line, " \t");
	if (!*line || *line == '#')
		return 0;
	value = strpbrk(line, "\r\n") ? NULL : pb_item_split(line, '=');
	if (!value || !*line)
		return pb_fail(-EBADMSG, "physbuf:update has the line \"%.80s\"; make it key=value",
			       line);
	if (!strcmp(line, "start_time"))
		return read_jump(reader, value);
	if (pb_is_one_of(fixed, line) && !physbuf_header_get(reader->fields->overrides, line))
		return pb_fail(-EBADMSG,
			       "physbuf:update changes the %s, and a ring has one; split the "
			       "recording there, or play all of it with one --header %s=VALUE",
			       line, line);
	if (*value && !pb_is_valid_key(line, value, ""))
		return pb_fail(-EBADMSG, "in physbuf:update, %s", physbuf_error());
	if (!strcmp(line, "frequency"))
		remember(&reader->frequency, pb_member(capture, "core:frequency"));
	return change(reader, line, value);
}

/* A line can go on in the next segment. */
static int read_lines(struct pb_update_reader *reader, json_object *capture, const char *text)
{
	int ret = 0;

	while (!ret && *text) {
		size_t length = strcspn(text, "\r\n");

		pb_strbuf_addf(&reader->line, "%.*s", (int)length, text);
		ret = pb_strbuf_check(&reader->line);
		text += length;
		if (ret || !*text++)
			break;
		ret = read_line(reader, capture, reader->line.data);
		pb_strbuf_free(&reader->line);
	}
	return ret;
}

static int end_line(struct pb_update_reader *reader)
{
	return reader->line.length ? read_lines(reader, NULL, "\n") : 0;
}

/* Other programs may spell one number in several ways, and leave out what has not changed. */
static int read_frequency(struct pb_update_reader *reader, json_object *value)
{
	const char *text = json_object_get_string(value);
	const char *last = json_object_get_string(reader->frequency) ?: "";
	bool is_valid;

	if (!value || !strcmp(text, last) ||
	    (!reader->is_ours && pb_is_same(reader->frequency, value)))
		return 0;
	remember(&reader->frequency, value);
	is_valid = !strpbrk(text, "\r\n") && pb_is_valid_key("frequency", text, "");
	if (!is_valid && !reader->has_warned &&
	    !physbuf_header_get(reader->fields->overrides, "frequency")) {
		pb_strbuf_addf(reader->fields->warnings,
			       "core:frequency becomes %.80s, which is no usable number of hertz, "
			       "so the frequency is unknown there\n",
			       json_object_to_json_string(value));
		reader->has_warned = true;
	}
	return change(reader, "frequency", is_valid ? text : "");
}

static int read_place(struct pb_update_reader *reader, json_object *value)
{
	if (!value || json_object_equal(value, reader->place))
		return 0;
	remember(&reader->place, value);
	return change(reader, "core:geolocation", pb_one_line(value));
}

int pb_update_reader_add(struct pb_update_reader *reader, json_object *capture,
			 const struct pb_segment *segment, const int64_t *time_ns, bool is_start)
{
	json_object *text = pb_member(capture, "physbuf:update");
	int ret = segment->offset == reader->pending.offset ? 0 : end_line(reader);

	if (capture == reader->fields->capture) {
		remember(&reader->frequency, pb_member(capture, "core:frequency"));
		remember(&reader->place, pb_member(capture, "core:geolocation"));
	}
	if (text && !json_object_is_type(text, json_type_string))
		return pb_wrong_value("physbuf:update", text, "a string of key=value lines");
	ret = ret ?: move_to(reader, segment);
	ret = ret ?: read_frequency(reader, pb_member(capture, "core:frequency"));
	ret = ret ?: read_place(reader, pb_member(capture, "core:geolocation"));
	ret = ret ?: read_lines(reader, capture, json_object_get_string(text) ?: "");

	/* Another program's recording may get frames, whose records mark no estimate. */
	if ((time_ns || (reader->is_dated && !reader->is_exact && !reader->is_ours)) &&
	    set_clock(reader, time_ns) && !is_start && !reader->has_frame_file)
		jump(reader, time_ns);
	return ret;
}

int pb_update_reader_finish(struct pb_update_reader *reader, const struct physbuf_header *header,
			    bool may_be_cut)
{
	struct pb_updates *updates = reader->updates;
	struct json_object_iter entry;
	int ret = may_be_cut ? 0 : end_line(reader);

	ret = ret ?: end_update(reader);
	if (reader->changed) {
		json_object_object_foreachC(reader->changed, entry)
			pb_strbuf_addf(&updates->undo, "%s=%s\n", entry.key,
				       pb_value_of(header, entry.key));
	}
	return ret ?: pb_strbuf_check(&updates->lines) ?: pb_strbuf_check(&updates->undo);
}

void pb_update_reader_free(struct pb_update_reader *reader)
{
	json_object_put(reader->keys);
	json_object_put(reader->changed);
	json_object_put(reader->frequency);
	json_object_put(reader->place);
	pb_strbuf_free(&reader->line);
}
