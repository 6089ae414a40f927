/* SPDX-License-Identifier: MIT */
/* The entry point for libFuzzer. The script "run" beside this file starts it. */
#include <limits.h>

#include "target.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct target *target;

static void write_seeds(const char *directory)
{
	for (const struct seed *seed = target->seeds; seed->data; seed++) {
		char path[PATH_MAX];
		FILE *file;

		snprintf(path, sizeof(path), "%s/seed-%td", directory, seed - target->seeds);
		file = fopen(path, "we");
		holds(file && fwrite(seed->data, 1, seed->size, file) == seed->size &&
		      !fclose(file));
	}
}

/* $FUZZ_TARGET names the target, and its seeds go to $FUZZ_CORPUS. Without one, list them. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("FUZZ_TARGET"), *corpus = getenv("FUZZ_CORPUS");

	(void)argc;
	(void)argv;
	for (size_t i = 0; targets[i]; i++) {
		if (!name)
			puts(targets[i]->name);
		else if (!strcmp(name, targets[i]->name))
			target = targets[i];
	}
	if (name && !target)
		fprintf(stderr, "no target is called \"%s\"\n", name);
	if (!target)
		exit(name ? 2 : 0);
	if (corpus)
		write_seeds(corpus);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	feed(target, data, size);
	return 0;
}
