// SPDX-License-Identifier: MIT
/* The facts about a copy that are the machine's: CPUs, huge pages and links. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "explain/facts.h"
#include "system/cpus.h"
#include "system/meminfo.h"
#include "thread/limit.h"
#include "thread/workers.h"

/* How many CPUs are in @list, and in @mask too unless that is NULL. */
static unsigned int count_cpus(const char *list, const cpu_set_t *mask)
{
	unsigned int count = 0;

	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		count += (!mask || CPU_ISSET(cpu, mask)) && pb_list_has(list, (int)cpu);
	return count;
}

/* No affinity mask reaches beyond the cpuset. */
static void read_cpuset(char list[PB_CPU_LIST_MAX], const char *root)
{
	char group[PATH_MAX], found[PB_CPU_LIST_MAX];

	if (pb_read_line(group, sizeof(group), root, "/proc/self/cpuset"))
		return;
	if (!pb_read_line(found, sizeof(found), root, "/sys/fs/cgroup%s/cpuset.cpus.effective",
			  group) ||
	    !pb_read_line(found, sizeof(found), root,
			  "/sys/fs/cgroup/cpuset%s/cpuset.effective_cpus", group))
		memcpy(list, found, sizeof(found));
}

/* The one node with memory that has all of @mask. Emulated nodes share their CPUs, and give -1. */
static int node_with_all(const cpu_set_t *mask, const char *root)
{
	char nodes[PB_CPU_LIST_MAX], list[PB_CPU_LIST_MAX];
	int found = -1;

	if (pb_read_memory_nodes(nodes, sizeof(nodes), root))
		return -1;
	for (int node = 0; node < PB_NODES_MAX; node++) {
		if (!pb_list_has(nodes, node) ||
		    pb_read_line(list, sizeof(list), root, PB_NODES "/node%d/cpulist", node) ||
		    count_cpus(list, mask) != (unsigned int)CPU_COUNT(mask))
			continue;
		if (found >= 0)
			return -1;
		found = node;
	}
	return found;
}

void pb_cpu_facts_read(struct pb_cpu_facts *cpus, const char *root)
{
	const char *threads = secure_getenv("PHYSBUF_THREADS");
	cpu_set_t mask;

	*cpus = (struct pb_cpu_facts){ .node = -1, .limit = pb_thread_limit() };
	cpus->limited_by_environment = threads && strtoul(threads, NULL, 10) == cpus->limit;
	cpus->quota = pb_cpu_quota(root);

	if (!pb_read_line(cpus->usable_list, sizeof(cpus->usable_list), root,
			  "/sys/devices/system/cpu/online"))
		cpus->online = count_cpus(cpus->usable_list, NULL);
	read_cpuset(cpus->usable_list, root);
	cpus->usable = count_cpus(cpus->usable_list, NULL);

	if (pb_allowed_cpus(&mask)) {
		cpus->allowed = (unsigned int)CPU_COUNT(&mask);
		cpus->node = node_with_all(&mask, root);
	}
}

void pb_huge_facts_read(struct pb_facts *facts, const char *root)
{
	struct pb_huge_sizes sizes;

	pb_thp_read(&facts->thp, root);
	if (!pb_huge_read_sizes(&sizes, root) && sizes.default_page &&
	    !pb_huge_read_pool(&facts->pool, root, sizes.default_page, -1))
		facts->huge_page = sizes.default_page;
}

int pb_gpu_facts_read(struct pb_gpu_facts *gpu, const char *root)
{
	struct pb_pci_device device, bridge = { 0 };

	if (pb_pci_read(&device, root, gpu->device.pci))
		return -1;
	pb_pci_read_link(&gpu->link, root, &device);

	/* In sysfs a device's folder lies in that of its bridge. */
	if (snprintf(bridge.name, sizeof(bridge.name), "%s/..", device.name) <
	    (int)sizeof(bridge.name))
		pb_pci_read_link(&gpu->slot, root, &bridge);
	return device.node;
}
