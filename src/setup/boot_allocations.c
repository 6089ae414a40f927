/* SPDX-License-Identifier: MIT */
#include "setup/setup.h"

#define AMOUNT_MAX ((uint64_t)1 << 56) /* more than any RAM, and safe to add up */
#define CRASH_LOW_DEFAULT (256 * MIB)  /* that crashkernel=SIZE,high also takes below 4 GiB */
#define SWIOTLB_SLAB (2 * KIB)

struct requests {
	uint64_t ram;
	uint64_t sysctl_pages, default_page;
	uint64_t hugetlb_cma, cma, reserve_mem, swiotlb, log_buffer;
	uint64_t crash, crash_start, crash_high, crash_low;
};

static uint64_t times(uint64_t count, uint64_t unit)
{
	return MIN(count, AMOUNT_MAX / unit) * unit;
}

static uint64_t next_size(const char **text)
{
	uint64_t size = pb_cmdline_size(text);

	return MIN(size, AMOUNT_MAX);
}

static uint64_t size_of(const char *text)
{
	return next_size(&text);
}

/* Return one size, or the sum of a list "NODE:SIZE,NODE:SIZE". */
static uint64_t sum_over_nodes(const char *text)
{
	uint64_t sum = 0;

	if (text[strspn(text, "0123456789")] != ':')
		return size_of(text);
	while ((text = strchr(text, ':'))) {
		text++;
		sum += next_size(&text);
		sum = MIN(sum, AMOUNT_MAX);
	}
	return sum;
}

/* "512M-2G:64M,2G-:128M" has a size for each range of RAM, which is rounded up to 128 MiB. */
static uint64_t crash_size_for(const char *text, uint64_t ram)
{
	ram = pb_round_up(ram, 128 * MIB);
	do {
		uint64_t start = next_size(&text), end = UINT64_MAX, size;

		if (*text++ != '-')
			return 0;
		if (*text != ':')
			end = next_size(&text);
		if (*text++ != ':')
			return 0;
		size = next_size(&text);
		if (ram >= start && ram < end)
			return size;
	} while (*text++ == ',');
	return 0;
}

static void parse_crashkernel(struct requests *requests, const char *value)
{
	const char *address = strchr(value, '@');

	if (strstr(value, ",high")) {
		requests->crash_high = size_of(value);
	} else if (strstr(value, ",low")) {
		requests->crash_low = size_of(value);
	} else {
		requests->crash =
			strchr(value, ':') ? crash_size_for(value, requests->ram) : size_of(value);
		requests->crash_start = address ? size_of(address + 1) : 0;
	}
}

static void parse_parameter(void *data, const char *name, const char *value)
{
	struct requests *requests = data;

	if (!strcmp(name, "default_hugepagesz") && !requests->default_page)
		requests->default_page = size_of(value);
	else if (!strcmp(name, "sysctl.vm.nr_hugepages") || !strcmp(name, "sysctl.vm/nr_hugepages"))
		requests->sysctl_pages = size_of(value);
	else if (!strcmp(name, "hugetlb_cma"))
		requests->hugetlb_cma = sum_over_nodes(value);
	else if (!strcmp(name, "cma"))
		requests->cma = size_of(value);
	else if (!strcmp(name, "crashkernel"))
		parse_crashkernel(requests, value);
	else if (!strcmp(name, "reserve_mem"))
		requests->reserve_mem = MIN(requests->reserve_mem + size_of(value), AMOUNT_MAX);
	else if (!strcmp(name, "swiotlb") && pb_digit(*value) < 10)
		requests->swiotlb = times(size_of(value), SWIOTLB_SLAB);
	else if (!strcmp(name, "log_buf_len"))
		requests->log_buffer = size_of(value);
}

static void add(struct pb_boot_allocations *all, const char *name, uint64_t size)
{
	size_t used = strlen(all->names);

	if (!size)
		return;
	all->size += size;
	all->cost = all->size + all->size / 64;
	(void)snprintf(all->names + used, sizeof(all->names) - used, "%s%s=", used ? ", " : "",
		       name);
}

static uint64_t pool_size(const struct pb_cmdline *cmdline, const struct requests *want,
			  uint64_t page)
{
	uint64_t count = pb_boot_pool(cmdline->text, page).count;
	bool is_default = (page == GIB) == (want->default_page == GIB);

	return times(MAX(count, is_default ? want->sysctl_pages : 0), page);
}

struct pb_boot_allocations pb_boot_allocations(const struct pb_cmdline *cmdline, uint64_t ram)
{
	struct requests want = { ram, .crash_low = CRASH_LOW_DEFAULT };
	struct pb_boot_allocations all = { 0 };
	uint64_t gigantic;

	pb_cmdline_for_each(cmdline->text, parse_parameter, &want);
	if (!want.crash && want.crash_high)
		want.crash = want.crash_high + want.crash_low;

	/* 1 GiB pages come out of the hugetlb_cma= area. */
	gigantic = pool_size(cmdline, &want, GIB);
	add(&all, "hugepages", pool_size(cmdline, &want, 2 * MIB) + gigantic);
	add(&all, "hugetlb_cma", want.hugetlb_cma - MIN(want.hugetlb_cma, gigantic));
	add(&all, "cma", want.cma);
	add(&all, "crashkernel", want.crash);
	add(&all, "reserve_mem", want.reserve_mem);
	add(&all, "swiotlb", want.swiotlb);
	add(&all, "log_buf_len", want.log_buffer);

	all.crash_start = want.crash_start;
	all.crash_end = want.crash_start ? want.crash_start + want.crash : 0;
	return all;
}
