/* SPDX-License-Identifier: MIT */
/* From two types and some options to a struct pb_conversion. */
#include <float.h>
#include <stdio.h>

#include "sample/unpack/unpack.h"

/* The integer types are in the order in which an error suggests them. */
static const struct target {
	const char *name;
	enum pb_output output;
	double min, max; /* both 0 for a float */
} targets[] = {
	{ "f16", PB_OUTPUT_HALF, 0, 0 },	{ "f32", PB_OUTPUT_32, 0, 0 },
	{ "u8", PB_OUTPUT_8, 0, UINT8_MAX },	{ "i8", PB_OUTPUT_8, INT8_MIN, INT8_MAX },
	{ "u16", PB_OUTPUT_16, 0, UINT16_MAX }, { "i16", PB_OUTPUT_16, INT16_MIN, INT16_MAX },
	{ "u32", PB_OUTPUT_32, 0, UINT32_MAX }, { "i32", PB_OUTPUT_32, INT32_MIN, INT32_MAX },
};

struct levels {
	unsigned int count;
	double values[PB_LEVELS_MAX];
};

struct options {
	double zero, scale;
	struct levels levels;
};

static int parse_number(void *field, const char *value, const struct pb_spec_option *option)
{
	double *number = field;

	if (!pb_parse_real(value, number))
		return pb_fail(-EINVAL,
			       "\"%.64s\" in %s= is not a number; write it as 127.5 or -2.5e-3",
			       value, option->name);
	if (*number < -FLT_MAX || *number > FLT_MAX ||
	    (*number != 0 && *number > -FLT_MIN && *number < FLT_MIN))
		return pb_fail(-EINVAL,
			       "%.64s in %s= is outside the range of a float; use 0, or a "
			       "magnitude from 1.2e-38 to 3.4e38",
			       value, option->name);
	return 0;
}

static int parse_levels(void *field, const char *value, const struct pb_spec_option *option)
{
	struct levels *levels = field;
	char text[PB_SPEC_MAX + 1];
	int ret = 0;

	snprintf(text, sizeof(text), "%s", value);
	for (char *item = text, *rest; !ret && item; item = rest) {
		rest = pb_item_split(item, ':');
		if (levels->count == PB_LEVELS_MAX)
			return pb_fail(-EINVAL, "levels= has more than 16 numbers; give one for "
						"each code of up to 4 bits");
		ret = parse_number(&levels->values[levels->count++], item, option);
	}
	return ret;
}

static int parse_options(struct options *options, const char *text)
{
	static const struct pb_spec_option table[] = {
		{ "zero", offsetof(struct options, zero), .parse = parse_number },
		{ "scale", offsetof(struct options, scale), .parse = parse_number },
		{ "levels", offsetof(struct options, levels), .parse = parse_levels },
		{ 0 },
	};
	struct pb_items items;

	*options = (struct options){ .scale = 1 };
	return pb_items_begin(&items, text) ?:
		       pb_options_parse(options, &items, table, NULL, "a conversion");
}

static int find_target(const struct target **target, const char *name)
{
	for (*target = targets; *target < targets + ARRAY_SIZE(targets); ++*target)
		if (!strcmp((*target)->name, name))
			return 0;
	return pb_fail(-EINVAL,
		       "cannot convert to \"%.64s\"; use f16, f32, i8, i16, i32, u8, u16 or u32",
		       name);
}

static int check_levels(const struct pb_datatype *type, const char *from, unsigned int count)
{
	if (count && type->bits > 4)
		return pb_fail(-EINVAL,
			       "levels= is for up to 4 bits, and %s has %u; use zero= and scale=",
			       from, type->bits);
	if (count && count != 1U << type->bits)
		return pb_fail(
			-EINVAL,
			"%s has %u codes, and levels= has a number for %u; give one for each "
			"code, joined by colons",
			from, 1U << type->bits, count);
	return 0;
}

/* Find the least and the greatest value. False if not all are integers. */
static bool find_range(const struct pb_datatype *type, const struct levels *levels, double *min,
		       double *max)
{
	double codes = (double)(UINT64_C(1) << MIN(type->bits, 32));

	*min = type->kind == PHYSBUF_VALUE_UNSIGNED ? 0 : -codes / 2;
	*max = *min + codes - 1;
	for (unsigned int i = 0; i < levels->count; i++) {
		double level = levels->values[i];

		if (level < INT32_MIN || level > UINT32_MAX || level != (double)(int64_t)level)
			return false;
		*min = i ? MIN(*min, level) : level;
		*max = i ? MAX(*max, level) : level;
	}
	return type->kind != PHYSBUF_VALUE_FLOAT;
}

static bool holds(const struct target *target, double min, double max)
{
	return target->max != 0 && target->min <= min && max <= target->max;
}

static int check_integer(const struct pb_datatype *type, const char *from,
			 const struct target *target, const struct options *options)
{
	const char *subject = options->levels.count ? "levels=" : from, *wider = "f32";
	double min, max;

	if (options->zero != 0 || options->scale != 1)
		return pb_fail(-EINVAL,
			       "zero= and scale= are for floats, and %s is an integer; convert to "
			       "f32 or f16, or leave them out",
			       target->name);
	if (!find_range(type, &options->levels, &min, &max))
		return pb_fail(-ERANGE, "%s cannot hold every value of %s; convert to f32 or f16",
			       target->name, subject);
	if (holds(target, min, max))
		return 0;
	for (size_t i = ARRAY_SIZE(targets); i--;)
		wider = holds(&targets[i], min, max) ? targets[i].name : wider;
	return pb_fail(-ERANGE, "%s cannot hold the values of %s, from %.0f to %.0f; convert to %s",
		       target->name, subject, min, max, wider);
}

static enum pb_decoding float_decoding(const struct pb_datatype *type)
{
	if (type->kind == PHYSBUF_VALUE_UNSIGNED && type->bits == 32)
		return PB_FLOAT_FROM_UINT32;
	if (type->kind != PHYSBUF_VALUE_FLOAT)
		return PB_FLOAT_FROM_INT32;
	if (type->bits == 16)
		return PB_FLOAT_FROM_HALF;
	return type->bits == 32 ? PB_FLOAT_FROM_FLOAT : PB_FLOAT_FROM_DOUBLE;
}

static int describe(struct pb_conversion *how, const char *from, const char *to, const char *text)
{
	const struct target *target;
	struct options options;
	bool is_float;
	int ret;

	if (!from || !to)
		return pb_fail(-EINVAL, "a type to convert from or to is NULL; a header without "
					"datatype= has the type ru8");
	if (!pb_parse_datatype(&how->from, from))
		return pb_fail(-EINVAL, "cannot convert from \"%.64s\"; use " PB_DATATYPE_SYNTAX,
			       from);
	ret = find_target(&target, to) ?: parse_options(&options, text);
	ret = ret ?: check_levels(&how->from, from, options.levels.count);
	if (ret)
		return ret;

	is_float = target->max == 0;
	how->output = target->output;
	how->decoding = is_float ? float_decoding(&how->from) : PB_INTEGER;
	how->zero = (float)options.zero;
	how->scale = (float)options.scale;
	ret = is_float ? 0 : check_integer(&how->from, from, target, &options);
	for (unsigned int i = 0; !ret && i < options.levels.count; i++) {
		double level = options.levels.values[i];

		how->decoding = PB_LEVELS;
		how->levels[i] = is_float ? pb_scale(how, (float)level) : (uint32_t)(int64_t)level;
	}
	return ret;
}

int physbuf_converter_open(struct physbuf_converter **converter, const char *from, const char *to,
			   const char *options)
{
	struct pb_conversion how = { 0 };
	struct physbuf_converter *made;
	struct pb_group group;
	int ret = pb_check_output(converter) ?: describe(&how, from, to, options);

	if (ret)
		return ret;
	made = malloc(sizeof(*made));
	if (!made)
		return pb_fail(-ENOMEM, "out of memory for a converter");
	pb_unpacker_init(&made->unpacker, &how, pb_best_unpack_routine());
	group = pb_group(&how.from, how.from.is_complex ? 2 : 1);
	made->group_size = (size_t)group.size;
	made->converted_size = (size_t)group.values * pb_output_size(how.output);
	snprintf(made->from, sizeof(made->from), "%s", from);
	*converter = made;
	return 0;
}

size_t physbuf_converted_size(const struct physbuf_converter *converter, size_t size)
{
	if (!converter)
		return 0;
	if (__builtin_mul_overflow(size / converter->group_size, converter->converted_size, &size))
		return SIZE_MAX;
	return size;
}

void physbuf_converter_close(struct physbuf_converter *converter)
{
	free(converter);
}
