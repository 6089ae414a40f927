// SPDX-License-Identifier: MIT
/* The facts about the machine that affect a copy: CPUs, huge pages and PCIe links. */
#include <stdio.h>

#include "explain/explain.h"
#include "thread/thread.h"

/* Counts the CPUs that are in @list and, unless it is NULL, in @mask. */
static unsigned int count_cpus(const char *list, const cpu_set_t *mask)
{
	unsigned int count = 0;

	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		count += (!mask || CPU_ISSET(cpu, mask)) && pb_list_has(list, (int)cpu);
	return count;
}

/* The cpuset limits the CPUs that any affinity mask can have. */
static void read_cpuset(char list[PB_CPU_LIST_MAX], const char *root)
{
	char group[PATH_MAX], cpus[PB_CPU_LIST_MAX];

	if (pb_read_line(group, sizeof(group), root, "/proc/self/cpuset"))
		return;
	if (!pb_read_line(cpus, sizeof(cpus), root, "/sys/fs/cgroup%s/cpuset.cpus.effective",
			  group) ||
	    !pb_read_line(cpus, sizeof(cpus), root, "/sys/fs/cgroup/cpuset%s/cpuset.effective_cpus",
			  group))
		memcpy(list, cpus, sizeof(cpus));
}

/* The only node with memory that has all of @mask, or -1. Emulated nodes share CPUs, so give -1. */
static int node_with_all(const cpu_set_t *mask, const char *root)
{
	char nodes[PB_CPU_LIST_MAX], list[PB_CPU_LIST_MAX];
	int match = -1;

	if (pb_read_memory_nodes(nodes, sizeof(nodes), root))
		return -1;
	for (int node = 0; node < PB_NODES_MAX; node++) {
		if (!pb_list_has(nodes, node) ||
		    pb_read_line(list, sizeof(list), root, PB_NODES "/node%d/cpulist", node) ||
		    count_cpus(list, mask) != (unsigned int)CPU_COUNT(mask))
			continue;
		if (match >= 0)
			return -1;
		match = node;
	}
	return match;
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

void pb_gpu_facts_read(struct pb_gpu_facts *gpu, const char *root)
{
	struct pb_pci_device device, bridge = { 0 };
	struct pb_pci_link link, slot = { 0 };

	gpu->node = -1;
	if (pb_pci_read(&device, root, gpu->cuda.pci))
		return;
	gpu->node = device.node;
	pb_pci_read_link(&link, root, &device);

	/* In sysfs, the parent of a device's directory is that of its bridge. */
	if (snprintf(bridge.name, sizeof(bridge.name), "%s/..", device.name) <
	    (int)sizeof(bridge.name))
		pb_pci_read_link(&slot, root, &bridge);
	gpu->link = (struct pb_link_facts){
		.generation = pb_pci_generation(link.speed),
		.max_generation = pb_pci_generation(MIN(slot.max_speed, link.max_speed)),
		.device_generation = pb_pci_generation(link.max_speed),
		.width = link.width,
		.max_width = link.max_width,
		.slot_width = slot.max_width,
	};
}
