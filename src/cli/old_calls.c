/* SPDX-License-Identifier: MIT */
#include "cli/cli.h"
#include "source/reserved/reserved.h"

int pb_cli_parse(int argc, char **argv, const struct pb_option *options, int max)
{
	const struct pb_verb verb = { .operands = max == 1 ? "A" : "A B", .options = options };

	if (!pb_cli_arguments(&verb, argv + 1))
		return -1;
	for (argc = 0; argv[argc + 1];)
		argc++;
	return argc;
}

bool pb_cli_number(const char *option, const char *text, uint64_t min, uint64_t max,
		   uint64_t *value)
{
	const struct pb_option options[] = {
		{ option + 2, .number = value, .min = min, .max = max }, { 0 }
	};

	return pb_cli_arguments(&(struct pb_verb){ .options = options },
				(char *[]){ (char *)option, (char *)text, NULL });
}

int pb_cli_print(struct pb_strbuf *text, int status)
{
	int ret = pb_strbuf_check(text);

	if (!ret)
		fputs(pb_strbuf_string(text), stdout);
	pb_strbuf_free(text);
	return ret ? pb_cli_fail(ret) : status;
}

void pb_cli_field(struct pb_strbuf *out, const char *label, const char *format, ...)
{
	struct pb_style style = pb_cli_style();
	struct pb_strbuf value = { 0 };
	va_list arguments;

	va_start(arguments, format);
	pb_strbuf_vaddf(&value, format, arguments);
	va_end(arguments);
	pb_print_field(out, label, &value, &style);
}

void pb_cli_json_reservation(struct pb_json *json, const struct pb_reservation *reservation)
{
	pb_json_address(json, "address", reservation->address);
	pb_json_uint(json, "size", reservation->size);
	pb_json_string(json, "spec", reservation->spec);
}

void pb_cli_json_throughput(struct pb_json *json, uint64_t size, double seconds)
{
	pb_json_uint(json, "size", size);
	pb_json_double(json, "seconds", seconds);
	pb_json_uint(json, "bytes_per_second", (uint64_t)((double)size / seconds));
}
