/* SPDX-License-Identifier: MIT */
/* NumPy's .npy files: a version, a length, a Python dictionary of that length, and the array. */
#include <endian.h>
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

/* A complex integer is a pair of members, as the Python package gives it. */
static int add_datatype(struct pb_layout *layout, const char *descr, uint64_t *size)
{
	char type[8] = "", imag[8] = "", kind;
	bool is_complex;
	unsigned int bytes;
	int end = 0;

	sscanf(descr, "[('real','%7[^']'),('imag','%7[^']')]%n", type, imag, &end);
	is_complex = end && !strcmp(type, imag);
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
			"%s is a NumPy file of objects, text or records, and not of numbers; "
			"save a numeric array",
			layout->path);
	if (kind == 'f' ? bytes == 4 || bytes == 8 : bytes == 1 || bytes == 2 || bytes == 4)
		pb_layout_add_datatype(layout, is_complex, kind, 8 * bytes, *type == '>');
	else if (!pb_layout_overridden(layout, "datatype"))
		return pb_fail(
			-EOPNOTSUPP,
			"%s is a NumPy file of type %s, which no stream has; convert it with "
			"astype() to integers of up to 32 bits, or to floats of 32 or 64",
			layout->path, type);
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
