// SPDX-License-Identifier: MIT
/* The catalogue of findings, against the manual and the tests. */
#include "explain/catalogue.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/check.h"
#include "system/system.h"

static char *read_source(const char *path)
{
	char *text;

	assert_ok(pb_read_file(&text, NULL, DATA_DIR, "/../../%s", path));
	return text;
}

/* @scopes has a bit for each scope. */
static bool is_listed(const char *id, unsigned int scopes)
{
	for (size_t i = 0; i < PB_FINDING_COUNT; i++)
		if (!strcmp(pb_catalogue[i].id, id))
			return scopes >> pb_catalogue[i].scope & 1;
	return false;
}

/* The file at @path has each id of @scopes, between @before and @after. */
static void expect_every_id(const char *path, unsigned int scopes, const char *before,
			    const char *after)
{
	char *text = read_source(path), entry[64];

	for (size_t i = 0; i < PB_FINDING_COUNT; i++) {
		snprintf(entry, sizeof(entry), "%s%s%s", before, pb_catalogue[i].id, after);
		if (is_listed(pb_catalogue[i].id, scopes))
			cr_expect_not_null(strstr(text, entry), "%s lacks %s", path, entry);
	}
	free(text);
}

/* An entry of a man page is a line that starts with a hyphenated word in bold. */
static void expect_entries(const char *path, unsigned int scopes)
{
	char *text = read_source(path), id[64], end;

	expect_every_id(path, scopes, "\n*", "*");
	for (const char *at = text; (at = strstr(at + 1, "\n*"));)
		if (sscanf(at + 2, "%63[-a-z0-9]%c", id, &end) == 2 && end == '*' && *id != '-' &&
		    strchr(id, '-') && strncmp(id, "physbuf-", 8) != 0)
			cr_expect(is_listed(id, scopes), "%s has the unknown id %s", path, id);
	free(text);
}

Test(catalogue, the_manual_has_an_entry_for_every_id_and_no_other)
{
	expect_entries("man/physbuf-findings.7.scd", 1 << PB_SCOPE_COPY);
	expect_entries("man/physbuf-doctor.7.scd", 1 << PB_SCOPE_CMDLINE | 1 << PB_SCOPE_MACHINE);
	expect_every_id("man/physbuf-boot.7.scd", 1 << PB_SCOPE_BOOT, "*", "*");
}

Test(catalogue, the_tests_name_every_finding_about_a_copy_or_the_machine)
{
	expect_every_id("tests/unit/explain/findings.c", 1 << PB_SCOPE_COPY, "\"", "\"");
	expect_every_id("tests/unit/setup/doctor.c", 1 << PB_SCOPE_MACHINE, "", "");
}

Test(catalogue, every_id_is_unique)
{
	for (size_t i = 0; i < PB_FINDING_COUNT; i++)
		for (size_t j = 0; j < i; j++)
			cr_expect_str_neq(pb_catalogue[i].id, pb_catalogue[j].id);
}
