// SPDX-License-Identifier: MIT
/* Reports, their quoting, and physbuf_explain() on this process's own memory. */
#include <math.h>
#include <sys/mman.h>

#include "explain/explain.h"
#include "support/check.h"
#include "support/scratch_tree.h"

static void assert_appends(void (*append)(struct pb_strbuf *, const char *), const char *raw,
			   const char *expected)
{
	struct pb_strbuf text = { 0 };

	append(&text, raw);
	cr_assert_str_eq(pb_strbuf_string(&text), expected);
	pb_strbuf_free(&text);
}

Test(report, a_terminal_gets_no_control_and_no_broken_character)
{
	assert_appends(pb_strbuf_add_escaped, "caf\xc3\xa9 \xf0\x9f\x93\xb7",
		       "caf\xc3\xa9 \xf0\x9f\x93\xb7");
	assert_appends(pb_strbuf_add_escaped, "\033[2J\n\177", "\\x1b[2J\\x0a\\x7f");
	assert_appends(pb_strbuf_add_escaped, "\xc2\x9b", "\\xc2\\x9b"); /* CSI */
	assert_appends(pb_strbuf_add_escaped, "\xe2\x80\x8f",
		       "\\xe2\\x80\\x8f");				 /* right to left */
	assert_appends(pb_strbuf_add_escaped, "\xc0\xaf", "\\xc0\\xaf"); /* overlong */
	assert_appends(pb_strbuf_add_escaped, "\xed\xa0\x80", "\\xed\\xa0\\x80"); /* a surrogate */
	assert_appends(pb_strbuf_add_escaped, "\xf4\x90\x80\x80",
		       "\\xf4\\x90\\x80\\x80"); /* past the last */
	assert_appends(pb_strbuf_add_escaped, "\xe2\x82", "\\xe2\\x82");
}

Test(report, json_strings_are_valid_whatever_the_bytes)
{
	assert_appends(pb_strbuf_add_json, "", "\"\"");
	assert_appends(pb_strbuf_add_json, "\"\\\n\xc3\xa9\xff",
		       "\"\\\"\\\\\\u000a\xc3\xa9\\\\xff\"");
}

Test(report, a_shell_reads_back_every_byte)
{
	char raw[300] = "$(exit) `exit` ~ ", back[sizeof(raw)] = "";
	struct pb_strbuf command = { 0 };
	FILE *pipe;

	assert_appends(pb_strbuf_add_shell, "reserved:1G@0x1000,cache=wb",
		       "reserved:1G@0x1000,cache=wb");
	assert_appends(pb_strbuf_add_shell, "", "''");

	for (int byte = 1; byte < 256; byte++)
		raw[strlen(raw)] = (char)byte;
	tree_create();
	pb_strbuf_addf(&command, "printf %%s ");
	pb_strbuf_add_shell(&command, raw);
	for (const char *c = command.data; *c; c++)
		cr_assert(*c >= ' ' && *c <= '~');
	tree_put("/script", command.data);
	pb_strbuf_free(&command);

	pb_strbuf_addf(&command, "bash %s/script", tree);
	pipe = popen(command.data, "re"); /* NOLINT(cert-env33-c) */
	cr_assert_not_null(pipe);
	cr_assert_gt(fread(back, 1, sizeof(back) - 1, pipe), 0);
	cr_assert_eq(pclose(pipe), 0);
	tree_remove();
	pb_strbuf_free(&command);
	cr_assert_str_eq(back, raw);
}

Test(report, json_is_nested_and_has_no_invalid_number)
{
	struct pb_json json = { 0 };

	pb_json_object(&json, NULL);
	pb_json_array(&json, "a");
	pb_json_double(&json, NULL, -1.0625);
	pb_json_double(&json, NULL, NAN);
	pb_json_index(&json, NULL, -1);
	pb_json_end_array(&json);
	pb_json_object(&json, "b");
	pb_json_end_object(&json);
	pb_json_format(&json, "c", "%d\"", 1);
	pb_json_end_object(&json);
	cr_assert_str_eq(json.text.data, "{\n  \"a\": [\n    -1.063,\n    null,\n    null\n  ],\n"
					 "  \"b\": {},\n  \"c\": \"1\\\"\"\n}\n");
	pb_strbuf_free(&json.text);
}

Test(report, bandwidths_have_three_digits_at_most)
{
	cr_assert_eq(strcmp(PB_BANDWIDTH(13.84e6), "13.8 MB/s"), 0);
	cr_assert_eq(strcmp(PB_BANDWIDTH(787.4e6), "787 MB/s"), 0);
	cr_assert_eq(strcmp(PB_BANDWIDTH(999.7e6), "1 GB/s"), 0);
	cr_assert_eq(strcmp(PB_BANDWIDTH(NAN), "0 B/s"), 0);
}

Test(report, the_worst_comes_first_and_commands_are_never_wrapped)
{
	static const char *const order[] = { "uncached-bar", "wrong-node", "uncached-mtrr",
					     "not-root" };
	const char *command = "echo a command that is a good deal wider than the terminal";
	struct physbuf_report *report;
	struct pb_strbuf out = { 0 };
	struct pb_finding *finding;

	assert_ok(pb_report_new(&report));
	pb_report_add(report, PB_FINDING_NOT_ROOT);
	pb_report_add(report, PB_FINDING_WRONG_NODE);
	finding = pb_report_add(report, PB_FINDING_UNCACHED_BAR);
	pb_report_add(report, PB_FINDING_UNCACHED_MTRR)->severity = PHYSBUF_SEVERITY_WARNING;
	pb_strbuf_addf(&finding->cause, "one\033 two three four five six seven");
	pb_strbuf_addf(&finding->command, "%s", command);
	assert_ok(pb_report_finish(report));

	for (size_t i = 0; i < 4; i++)
		cr_assert_str_eq(physbuf_report_finding(report, i)->id, order[i]);
	cr_assert_null(physbuf_report_finding(report, 4));
	cr_assert_str_empty(physbuf_report_finding(report, 0)->remedy);

	pb_report_print(report, &out, "fine", &(struct pb_style){ .columns = 40 });
	assert_contains(out.data,
			"[uncached-bar]: one\\x1b two\n            three four five six seven\n");
	assert_contains(out.data, command);
	cr_assert_null(strchr(out.data, '\033'));
	pb_report_print(report, &out, "fine", &(struct pb_style){ .colour = true });
	assert_contains(out.data, "\033[1;31mproblem\033[0m");
	pb_strbuf_free(&out);
	physbuf_report_free(report);
}

Test(report, explain_gives_the_route_and_leaves_memory_and_message_alone)
{
	struct physbuf_report *report;
	struct physbuf *buf;

	assert_ok(physbuf_open(&buf, "anon:64K"));
	assert_fails(physbuf_explain(NULL, NULL, physbuf_data(buf), 1), -EINVAL, "NULL");
	cr_assert_eq(mprotect(physbuf_data(buf), 64 * KIB, PROT_NONE), 0);
	assert_ok(physbuf_explain(&report, NULL, physbuf_data(buf), 4096));
	assert_contains(physbuf_error(), "NULL");
	physbuf_close(buf);

	assert_contains(physbuf_report_json(report), "\"route\": \"memcpy\"");
	assert_contains(physbuf_report_text(report), "write-back: it is System RAM");
	physbuf_report_free(report);
	physbuf_report_free(NULL);
}

Test(report, explain_rejects_what_a_copy_would_and_what_is_not_mapped)
{
	char *data = mmap(NULL, 4 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct physbuf_report *report = NULL;
	struct physbuf *buf;

	cr_assert_eq(mprotect(data + 2 * MIB, 2 * MIB, PROT_NONE), 0);
	assert_fails(physbuf_explain(&report, NULL, data, 3 * MIB), -EFAULT, "first 2097152");
	assert_fails(physbuf_explain(&report, NULL, data + 2 * MIB, MIB), -EFAULT, "readable");
	assert_fails(physbuf_explain(&report, data, NULL, 1), -EFAULT, "writable");
	assert_fails(physbuf_explain(&report, NULL, (void *)-16L, MIB), -EFAULT, "first 0");
	assert_fails(physbuf_explain(&report, NULL, data, SIZE_MAX), -ERANGE, "sign");
	assert_fails(physbuf_explain(&report, NULL, NULL, 1), -EINVAL, "both");

	assert_ok(physbuf_open(&buf, "anon:64K"));
	data = physbuf_data(buf);
	assert_fails(physbuf_explain(&report, NULL, data, MIB), -ERANGE, "edge");
	assert_fails(physbuf_explain(&report, data + 1, data, 16), -EINVAL, "overlap");
	cr_assert_null(report);
	physbuf_close(buf); /* would block for ever if a failed call still used the buffer */
}

Test(report, small_pages_are_seen_in_memory_that_the_caller_allocated)
{
	char *data =
		mmap(NULL, 16 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct pb_facts facts;

	madvise(data, 16 * MIB, MADV_NOHUGEPAGE);
	assert_ok(pb_facts_of_copy(&facts, data, NULL, 16 * MIB));
	cr_assert_not(facts.dst.small_pages, "untouched memory has no pages yet");
	memset(data, 1, 16 * MIB);
	assert_ok(pb_facts_of_copy(&facts, data, NULL, 16 * MIB));
	cr_assert(facts.dst.small_pages);
}

Test(report, a_gpu_has_the_links_of_itself_and_its_bridge, .init = tree_create, .fini = tree_remove)
{
	struct pb_gpu_facts gpu = { .cuda.pci = "0000:17:00.0" };

	tree_put("/sys/devices/bridge/max_link_speed", "8.0 GT/s PCIe\n");
	tree_put("/sys/devices/bridge/gpu/max_link_speed", "32.0 GT/s PCIe\n");
	tree_put("/sys/devices/bridge/gpu/numa_node", "1\n");
	tree_link("/sys/bus/pci/devices/0000:17:00.0", "/sys/devices/bridge/gpu");
	pb_gpu_facts_read(&gpu, tree);
	cr_assert_eq(gpu.node, 1);
	cr_assert(gpu.link.device_generation == 5 && gpu.link.max_generation == 3);
}
