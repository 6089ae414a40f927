/* SPDX-License-Identifier: MIT */
/* NumPy's .npy files: a version, a length, a Python dictionary of that length, and the array. */
#include <endian.h>
#include <float.h>
#include <stdio.h>

#include "stream/formats/formats.h"

#define VERSION_AT 6
#define LENGTH_AT 8
#define AXES_MAX 32

static int damaged(const struct pb_layout *layout, const char *part)
{
	return pb_fail(-EBADMSG, "%s is a NumPy file whose %s is damaged; save the array again",
		       layout->path, part);
}

/* Copies the dictionary with no spaces and one kind of quote. */
static int normalize(struct pb_layout *layout, char **dictionary)
{
	size_t width = layout->head_size > VERSION_AT && layout->head[VERSION_AT] > 1 ? 4 : 2;
	uint32_t length = 0;
	char *out;

	if (layout->head_size < LENGTH_AT + width)
		return damaged(layout, "header");
	memcpy(&length, layout->head + LENGTH_AT, width);
	layout->start = (uint64_t)le32toh(length) + LENGTH_AT + width;
	if (layout->start > layout->head_size)
		return damaged(layout, "header");
	out = *dictionary = calloc(1, (size_t)layout->start);
	if (!out)
		return pb_fail(-ENOMEM, "out of memory to read %s", layout->path);
	for (const char *in = layout->head + LENGTH_AT + width; in < layout->head + layout->start;
	     in++)
		if (!strchr(" \t\r\n", *in))
			*out++ = (char)(*in == '"' ? '\'' : *in);
	return 0;
}

static const char *after(const char *dictionary, const char *key)
{
	const char *found = strstr(dictionary, key);

	return found ? found + strlen(key) : "";
}

static bool are_parts(const char *first, const char *second)
{
	static const char *const names[][2] = {
		{ "real", "imag" }, { "re", "im" }, { "r", "i" }, { "i", "q" }
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(first, names[i][0]) && !strcasecmp(second, names[i][1]))
			return true;
	return false;
}

/* A complex integer is a pair of members, as the Python package gives it. */
static int add_datatype(struct pb_layout *layout, const char *descr, uint64_t *size)
{
	char type[8] = "", imag[8] = "", first[8], second[8], kind;
	bool is_complex;
	unsigned int bytes;
	int end = 0;

	sscanf(descr, "[('%7[^']','%7[^']'),('%7[^']','%7[^']')]%n", first, type, second, imag,
	       &end);
	is_complex = end && !strcmp(type, imag) && are_parts(first, second);
	if (!is_complex && sscanf(descr, "'%7[^']'", type) != 1)
		*type = '\0';
	kind = (char)(type[1] == 'b' ? 'u' : type[1]);
	bytes = (unsigned int)strtoul(type + 2, NULL, 10);
	*size = is_complex ? 2 * (uint64_t)bytes : bytes;
	if (kind == 'c' && !is_complex) {
		is_complex = true;
		kind = 'f';
		bytes /= 2;
	}
	if (!*type || !strchr("<>|", *type) || !kind || !strchr("iuf", kind) || !bytes ||
	    *size % bytes)
		return pb_fail(
			-EOPNOTSUPP,
			"%s is a NumPy file of objects, text, dates or records, and not of numbers; "
			"save a numeric array",
			layout->path);
	if (pb_layout_overridden(layout, "datatype"))
		return 0;
	if (bytes > 8 || !pb_is_power_of_two(bytes) || (kind == 'f' && bytes == 1))
		return pb_fail(-EOPNOTSUPP,
			       "%s is a NumPy file of type %s, which no stream has; save "
			       "astype(\"%s\") of it",
			       layout->path, type, is_complex ? "complex128" : "float64");
	if (kind != 'f' && bytes == 8) {
		memcpy(layout->wide_type, (char[]){ *type, kind, '8' }, 3);
		pb_layout_add_datatype(layout, is_complex, 'f', 64, BYTE_ORDER == BIG_ENDIAN);
	} else {
		pb_layout_add_datatype(layout, is_complex, kind, 8 * bytes, *type == '>');
	}
	return 0;
}

/* The first axis is time. A second one alone is the channels, and more are an image's shape. */
static int add_shape(struct pb_layout *layout, const char *text)
{
	uint64_t axes[AXES_MAX];
	size_t rank = 0;
	char *end;

	if (*text++ != '(')
		return damaged(layout, "shape");
	for (; *text != ')'; rank++) {
		if (rank == AXES_MAX || pb_digit(*text) > 9)
			return damaged(layout, "shape");
		axes[rank] = strtoull(text, &end, 10);
		if (__builtin_mul_overflow(layout->size, axes[rank], &layout->size) ||
		    layout->size > INT64_MAX)
			return damaged(layout, "shape");
		text = end + strspn(end, "L,");
	}
	for (size_t i = 1; i < rank; i++) {
		const char *key = rank == 2 ? "channels=" : "shape=";

		pb_strbuf_addf(&layout->header, "%s%" PRIu64 "%s", i == 1 ? key : "x", axes[i],
			       i == rank - 1 ? "\n" : "");
	}
	return 0;
}

static int parse(struct pb_layout *layout, const char *dictionary)
{
	const char *descr = after(dictionary, "'descr':");

	if (strstr(dictionary, "'fortran_order':True"))
		return pb_fail(-EOPNOTSUPP,
			       "%s is a NumPy file in Fortran order, so its samples are not in the "
			       "order of time; save numpy.ascontiguousarray() of it",
			       layout->path);
	if (!*descr || !strstr(dictionary, "'fortran_order':False"))
		return damaged(layout, "header");
	return add_datatype(layout, descr, &layout->size) ?:
		       add_shape(layout, after(dictionary, "'shape':"));
}

int pb_npy_describe(struct pb_layout *layout)
{
	char *dictionary = NULL;
	int ret = normalize(layout, &dictionary);

	if (!ret)
		ret = parse(layout, dictionary);
	free(dictionary);
	return ret;
}

int pb_npy_convert(const char *wide_type, uint64_t *values, size_t count, const char *path)
{
	bool big_endian = wide_type[0] == '>', is_signed = wide_type[1] == 'i';

	for (size_t i = 0; i < count; i++) {
		uint64_t value = big_endian ? be64toh(values[i]) : le64toh(values[i]);
		bool is_negative = is_signed && value > INT64_MAX;
		uint64_t magnitude = is_negative ? -value : value;
		double result = is_signed ? (double)(int64_t)value : (double)value;

		if (unlikely(magnitude >> DBL_MANT_DIG) &&
		    magnitude >> __builtin_ctzll(magnitude) >> DBL_MANT_DIG)
			return pb_fail(
				-ERANGE,
				"%s is a NumPy file of 64-bit integers, which play as doubles, "
				"and no double is %s%" PRIu64 "; add --header datatype=ru32_%s "
				"to play each as two words",
				path, is_negative ? "-" : "", magnitude, big_endian ? "be" : "le");
		memcpy(&values[i], &result, sizeof(result));
	}
	return 0;
}
