/* SPDX-License-Identifier: MIT */
/* The command on a real GPU: doctor against nvidia-smi, and the other verbs on GPU memory. */
#include <cuda_runtime_api.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/base.h"
#include "support/check.h"
#include "support/scratch_tree.h"

#define OUTPUT_MAX (256 * KIB)

static char ours[OUTPUT_MAX], theirs[OUTPUT_MAX];

/* Commands find it as "$PHYSBUF", and run in a directory of their own. */
static void set_up(void)
{
	char self[PATH_MAX] = "", path[PATH_MAX + 32];

	cr_assert_gt(readlink("/proc/self/exe", self, sizeof(self) - 1), 0);
	snprintf(path, sizeof(path), "%s/../../src/cli/physbuf", dirname(self));
	setenv("PHYSBUF", access(path, X_OK) ? "physbuf" : path, 0);
	if (realpath(getenv("PHYSBUF"), self))
		setenv("PHYSBUF", self, 1);
	tree_create();
	cr_assert_eq(chdir(tree), 0);
}

TestSuite(command, .init = set_up, .fini = tree_remove, .timeout = 100);

static PB_PRINTF(2, 3) int run(char output[OUTPUT_MAX], const char *format, ...)
{
	char command[1024];
	va_list arguments;
	FILE *pipe;
	int status;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	pipe = popen(command, "re"); /* NOLINT(cert-env33-c): a shell is how users run it */
	cr_assert_not_null(pipe);
	output[fread(output, 1, OUTPUT_MAX - 1, pipe)] = '\0';
	status = pclose(pipe);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

#define assert_runs(...) cr_assert_eq(run(ours, __VA_ARGS__), 0, "%s", ours)

struct value {
	char text[128];
};

static struct value cut(const char *text, const char *ends)
{
	struct value value;

	snprintf(value.text, sizeof(value.text), "%.*s", (int)strcspn(text, ends), text);
	return value;
}

/* The first member called @key after the one called @section. */
static struct value member(const char *section, const char *key)
{
	char quoted[64];
	const char *at;

	snprintf(quoted, sizeof(quoted), "\"%s\":", section);
	at = strstr(ours, quoted);
	snprintf(quoted, sizeof(quoted), "\"%s\":", key);
	at = at ? strstr(at, quoted) : NULL;
	cr_assert_not_null(at, "no %s after %s in:\n%s", key, section, ours);
	at += strlen(quoted);
	at += strspn(at, " ");
	return *at == '"' ? cut(at + 1, "\"") : cut(at, ",\n}");
}

static void expect_member(const char *section, const char *key, const char *wanted)
{
	struct value value = member(section, key);

	cr_expect_str_eq(value.text, wanted, "%s is not %s in:\n%s", key, wanted, ours);
}

/* The first line of nvidia-smi's called @label after @section, or "N/A". */
static struct value line(const char *section, const char *label)
{
	for (const char *at = strstr(theirs, section); at; at = strchr(at, '\n')) {
		const char *rest;

		at += strspn(at, "\n ");
		if (strncmp(at, label, strlen(label)) != 0)
			continue;
		rest = at + strlen(label);
		rest += strspn(rest, " ");
		if (*rest == ':')
			return cut(rest + 2, "\n");
	}
	return cut("N/A", "");
}

/* Of "16x" or "81559 MiB"; 0 for "null" and "N/A". */
static double number(struct value value)
{
	return strtod(value.text, NULL);
}

static bool disagreed;

static void expect_agreement(bool agree, const char *what, struct value mine, struct value smi)
{
	disagreed |= !agree;
	cr_expect(agree, "%s: doctor says %s, and nvidia-smi %s", what, mine.text, smi.text);
}

static void expect_text(const char *what, struct value mine, struct value smi)
{
	expect_agreement(!strcmp(mine.text, smi.text), what, mine, smi);
}

static void expect_link(const char *key, const char *section, const char *label)
{
	struct value mine = member("link", key), smi = line(section, label);

	/* Where NVML has no answer, doctor may have one from sysfs. */
	expect_agreement(!number(smi) || number(mine) == number(smi), key, mine, smi);
}

static void expect_size(const char *key, const char *section, double least)
{
	struct value mine = member("gpus", key), smi = line(section, "Total");
	double mib = number(mine) / MIB;

	expect_agreement(mib >= number(smi) * least - 1 && mib <= number(smi) + 1, key, mine, smi);
}

static bool has_finding(const char *id)
{
	char quoted[64];

	snprintf(quoted, sizeof(quoted), "\"%s\"", id);
	return strstr(ours, quoted);
}

Test(command, doctor_agrees_with_nvidia_smi)
{
	int status = run(ours, "\"$PHYSBUF\" doctor --json");
	struct value mode;

	cr_assert(status == 0 || status == 1, "status %d:\n%s", status, ours);
	cr_assert_eq(run(theirs, "PATH=$PATH:/usr/local/nvidia/bin nvidia-smi -q -i %s 2>&1",
			 member("gpus", "pci").text),
		     0, "%s\n%s", ours, theirs);

	expect_text("driver", member("kernel", "nvidia_driver"),
		    cut(line("", "Driver Version").text, " "));
	expect_text("CUDA", member("cuda", "version"), cut(line("", "CUDA Version").text, " "));
	expect_text("name", member("gpus", "name"), line("", "Product Name"));
	expect_size("memory_size", "FB Memory Usage", 0.95); /* CUDA leaves out the driver's part */
	expect_size("bar1_size", "BAR1 Memory Usage", 1);
	expect_link("max_generation", "PCIe Generation", "Max");
	expect_link("device_generation", "PCIe Generation", "Device Max");
	expect_link("max_width", "Link Width", "Max");
	expect_link("width", "Link Width", "Current");

	mode = line("", "Persistence Mode");
	expect_text("persistence", member("gpus", "persistence_mode"),
		    cut(*mode.text == 'E' ? "true" :
			*mode.text == 'D' ? "false" :
					    "null",
			""));
	cr_expect_eq(has_finding("gpu-persistence-off"), *mode.text == 'D');

	/* The current speed changes with the load, so the two readings need not be equal. */
	mode = line("PCIe Generation", "Device Max");
	expect_agreement(!number(mode) || (number(member("link", "generation")) >= 1 &&
					   number(member("link", "generation")) <= number(mode)),
			 "generation", member("link", "generation"), mode);
	if (disagreed)
		fprintf(stderr, "%s\n%s\n", ours, theirs);
}

Test(command, doctor_agrees_with_the_runtime_and_times_the_start)
{
	int engines, gpudirect;
	double seconds;

	run(ours, "\"$PHYSBUF\" doctor --json");
	cr_assert_eq(cudaDeviceGetAttribute(&engines, cudaDevAttrAsyncEngineCount, 0), cudaSuccess);
	cr_assert_eq(cudaDeviceGetAttribute(&gpudirect, cudaDevAttrGPUDirectRDMASupported, 0),
		     cudaSuccess);
	cr_expect_eq(number(member("gpus", "copy_engines")), engines, "%s", ours);
	expect_member("gpus", "gpudirect_rdma", gpudirect ? "true" : "false");
	cr_expect_not(has_finding("cuda-unavailable"), "%s", ours);

	seconds = number(member("cuda", "driver_seconds")) +
		  number(member("cuda", "context_seconds"));
	cr_expect_gt(number(member("cuda", "context_seconds")), 0, "%s", ours);
	cr_expect(has_finding("cuda-slow-start") ? seconds > 0.49 : seconds < 0.51, "%s", ours);

	run(ours, "\"$PHYSBUF\" doctor");
	assert_contains(ours, "\nGPU 0\n");
	run(ours, "\"$PHYSBUF\" doctor --no-gpu");
	assert_contains(ours, "not tried");
}

Test(command, info_knows_gpu_memory_and_registration)
{
	assert_runs("\"$PHYSBUF\" info gpu:3M --json");
	expect_member("spec", "cuda", "device");
	expect_member("spec", "gpu", "0");
	cr_expect_eq(number(member("spec", "size")), 3 * MIB);
	assert_contains(ours, "physbuf_export_dmabuf");

	assert_runs("\"$PHYSBUF\" info anon:4M,cuda=on --json");
	expect_member("spec", "cuda", "registered");
}

/* GPU memory ends with the command, so no bytes can go in by one command and out by another. */
Test(command, copy_takes_gpu_memory_as_source_or_destination)
{
	assert_runs("head -c 70000001 /dev/urandom >in && "
		    "\"$PHYSBUF\" copy in gpu:70000001 --json");
	cr_expect_eq(number(member("size", "size")), 70000001);
	assert_runs("\"$PHYSBUF\" copy file:in gpu:70000001 2>&1");
	assert_runs("\"$PHYSBUF\" copy gpu:70000001 out 2>&1 && wc -c <out");
	cr_expect_str_eq(ours, "70000001\n");
	assert_runs("\"$PHYSBUF\" copy gpu:70000001 file:out 2>&1");

	cr_expect_eq(run(ours, "\"$PHYSBUF\" copy in gpu:1M 2>&1"), 1);
	assert_contains(ours, "do not fit");
}

static size_t count(const char *words)
{
	size_t found = 0;

	for (const char *at = ours; (at = strstr(at, words)); at++)
		found++;
	return found;
}

Test(command, bench_times_each_route_and_the_set_up)
{
	assert_runs("\"$PHYSBUF\" bench --size 16M --json");
	cr_expect_eq(count("\"direct\""), 2, "%s", ours);
	cr_expect_eq(count("\"staged\""), 2, "%s", ours);
	cr_expect_eq(count("\"cudaMemcpy\""), 4, "%s", ours);
	cr_expect_eq(count("\"bytes_per_second\": 0"), 0, "%s", ours);
	expect_member("spec", "cuda", "registered");
	cr_expect_gt(number(member("spec", "cuda_seconds")), 0, "%s", ours);
	cr_expect_null(strstr(ours, "\"prepare_seconds\": null"), "%s", ours);

	assert_runs("\"$PHYSBUF\" bench gpu:1M 2>&1");
	assert_contains(ours, "gpu to buffer");
	assert_contains(ours, "to prepare for the GPU");
}

Test(command, bench_stream_times_each_block_size_and_mode)
{
	assert_runs("\"$PHYSBUF\" bench --stream 256K,cuda=off --json");
	expect_member("spec", "cuda", "staged");
	cr_expect_eq(count("\"block_size\": 65536"), 3, "%s", ours);
	cr_expect_eq(count("\"single\""), 3, "%s", ours);
	cr_expect_gt(number(member("spec", "pinned_bytes_per_second")), 0, "%s", ours);

	assert_runs("\"$PHYSBUF\" bench --stream 64M --size 1M");
	assert_contains(ours, "paced at 10 GB/s");
	assert_contains(ours, "1 MiB");
}
