/* SPDX-License-Identifier: MIT */
/*
 * The readers that parse as they read. An input is the path of one file in a small machine's tree,
 * a line end, and what that file is to hold instead.
 */
#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

#include "setup/setup.h"
#include "source/pages/pages.h"
#include "target.h"

#define PCI "0000:17:00.0"
#define DEVICE "/sys/bus/pci/devices/" PCI
#define POOL "/sys/kernel/mm/hugepages/hugepages-2048kB"
#define THP "/sys/kernel/mm/transparent_hugepage"
#define NODES "/sys/devices/system/node"
#define GROUP "/sys/fs/cgroup/daq"
#define TREE "/sys/firmware/devicetree/base"
#define ADC TREE "/reserved-memory/adc@70000000"

static const struct seed files[] = {
	SEED("/proc/cmdline\nmemmap=256M$0x120000000\n"),
	SEED("/proc/iomem\n100000000-11fffffff : System RAM\n120000000-12fffffff : Reserved\n"),
	SEED("/proc/meminfo\nMemAvailable: 8000000 kB\nHugepagesize: 2048 kB\n"),
	SEED("/proc/self/cgroup\n0::/daq\n"),
	SEED("/proc/self/cpuset\n/daq\n"),
	SEED("/proc/self/limits\nMax locked memory  8388608  unlimited  bytes\n"),
	SEED("/proc/self/mounts\nnone /huge hugetlbfs rw,pagesize=2M 0 0\n"
	     "none /sys/fs/cgroup cgroup2 rw,memory_hugetlb_accounting 0 0\n"),
	SEED("/proc/self/status\nName:\tdaq\nCapEff:\t000001ffffffffff\n"),
	SEED("/proc/self/uid_map\n         0          0 4294967295\n"),
	SEED("/proc/sys/kernel/osrelease\n6.1.0-18-amd64\n"),
	SEED("/sys/module/nvidia/version\n550.54.14\n"),
	SEED("/sys/kernel/security/lockdown\n[none] integrity confidentiality\n"),
	SEED("/sys/firmware/memmap/0/start\n0x100000000\n"),
	SEED("/sys/firmware/memmap/0/end\n0x1ffffffff\n"),
	SEED("/sys/firmware/memmap/0/type\nSystem RAM\n"),
	SEED("/sys/devices/system/cpu/online\n0-3\n"),
	SEED("/sys/devices/system/memory/block_size_bytes\n8000000\n"),
	SEED(NODES "/possible\n0-1\n"),
	SEED(NODES "/has_memory\n0-1\n"),
	SEED(NODES "/node0/cpulist\n0-1,3\n"),
	SEED(NODES "/node0/meminfo\nNode 0 MemFree: 4000 kB\nNode 0 Inactive(file): 8 kB\n"),
	SEED(GROUP "/cpu.max\n200000 100000\n"),
	SEED(GROUP "/memory.max\n1073741824\n"),
	SEED(GROUP "/memory.current\n4096\n"),
	SEED(GROUP "/memory.stat\nanon 4096\nactive_file 8192\ninactive_file 0\n"),
	SEED(GROUP "/hugetlb.2MB.max\n2097152\n"),
	SEED(GROUP "/hugetlb.2MB.current\n0\n"),
	SEED(POOL "/nr_hugepages\n8\n"),
	SEED(POOL "/free_hugepages\n4\n"),
	SEED(POOL "/surplus_hugepages\n1\n"),
	SEED(POOL "/resv_hugepages\n1\n"),
	SEED(POOL "/nr_overcommit_hugepages\n2\n"),
	SEED(THP "/enabled\nalways [madvise] never\n"),
	SEED(THP "/hpage_pmd_size\n2097152\n"),
	SEED(DEVICE "/class\n0x030200\n"),
	SEED(DEVICE "/numa_node\n-1\n"),
	SEED(DEVICE "/current_link_speed\n2.5 GT/s PCIe\n"),
	SEED(DEVICE "/max_link_speed\n32.0 GT/s PCIe\n"),
	SEED(DEVICE "/current_link_width\n8\n"),
	SEED(DEVICE "/max_link_width\n16\n"),
	SEED(DEVICE "/resource\n0xfea00000 0xfeafffff 0x40200\n0x60000000 0x67ffffff 0x14220c\n"),
	SEED("/dax/size\n4225761280\n"),
	SEED("/dax/align\n2097152\n"),
	SEED("/dax/mapping0/start\n0x504200000\n"),
	SEED("/dax/mapping0/end\n0x5ffffffff\n"),
	SEED("/dax/mapping0/page_offset\n0x0\n"),
	SEED("/uio/maps/map0/addr\n0xfea00010\n"),
	SEED("/uio/maps/map0/size\n0x1000\n"),
	SEED("/uio/maps/map0/offset\n0x10\n"),
	SEED("/udmabuf/size\n1048576\n"),
	SEED("/udmabuf/phys_addr\n0x70000000\n"),
	SEED("/udmabuf/sync_mode\n1\n"),
	SEED(TREE "/reserved-memory/#address-cells\n\0\0\0\1"),
	SEED(TREE "/reserved-memory/#size-cells\n\0\0\0\1"),
	SEED(ADC "/reg\n\160\0\0\0\1\0\0\0"),
	SEED(ADC "/compatible\nshared-dma-pool\0"),
	SEED(ADC "/status\nokay\0"),
	SEED(ADC "/no-map\n"),
	{ 0 },
};

static char root[] = "/tmp/physbuf-fuzz.XXXXXX";

static size_t path_length(const struct seed *file)
{
	return (size_t)((const char *)memchr(file->data, '\n', file->size) - file->data);
}

static void put(const struct seed *file, bool make_directories)
{
	size_t length = path_length(file), size = file->size - length - 1;
	char path[PATH_MAX];
	int fd;

	holds(!pb_path(path, root, "%.*s", (int)length, file->data));
	for (char *slash = path + strlen(root);
	     make_directories && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}

	/* Not O_TRUNC, after which some file systems write the file out when it is closed. */
	fd = open(path, O_WRONLY | O_CREAT, 0600);
	holds(fd >= 0 && write(fd, file->data + length + 1, size) == (ssize_t)size);
	holds(!ftruncate(fd, (off_t)size) && !close(fd));
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

static void remove_tree(void)
{
	nftw(root, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

static void make_tree_once(void)
{
	static bool made;

	if (made)
		return;
	holds(mkdtemp(root) && !atexit(remove_tree));
	for (const struct seed *file = files; file->data; file++)
		put(file, true);
	made = true;
}

static void examine_machine(void)
{
	struct physbuf_report *report;
	struct pb_machine *machine;

	if (!ACCEPTS(pb_machine_read(&machine, root)))
		return;
	machine->gpu_count = 1;
	strcpy(machine->gpus[0].cuda.pci, PCI);
	pb_gpu_read_sysfs(&machine->gpus[0], root);

	holds(!pb_report_new(&report));
	pb_machine_check(machine, report);
	holds(!pb_report_finish(report));
	pb_report_print(report, &report->text, "fine", &(struct pb_style){ .columns = 40 });
	physbuf_report_free(report);
	pb_machine_free(machine);
}

static void read_devices(void)
{
	struct pb_file_range *ranges;
	struct pb_udmabuf buffer;
	struct pb_uio_map map;
	struct pb_dax dax;
	struct pb_bar bar;
	size_t count;

	if (ACCEPTS(pb_dax_read(&dax, root, "/dax")))
		holds(pb_is_power_of_two(dax.align));
	if (ACCEPTS(pb_dax_read_ranges(&ranges, &count, root, "/dax")))
		free(ranges);
	ACCEPTS(pb_uio_read_map(&map, root, "/uio", 0));
	ACCEPTS(pb_udmabuf_read(&buffer, root, "/udmabuf"));
	pb_bar_find(&bar, root, (struct physbuf_extent){ 0x60000000, 1 });
}

static void read_tree(const void *data, size_t size)
{
	const struct seed *file = files;
	struct pb_cpu_facts cpus;

	/* Some files hold paths, which must not lead out of the tree. */
	if (memmem(data, size, "..", 2) || memchr(data, '\\', size))
		return;
	while (size <= path_length(file) || memcmp(data, file->data, path_length(file) + 1))
		if (!(++file)->data)
			return;

	make_tree_once();
	put(&(struct seed){ data, size }, false);
	examine_machine();
	read_devices();
	pb_cpu_facts_read(&cpus, root);
	holds(pb_node_of_range(root, 0x120000000, 256 * MIB) >= -1);
	for (int node = -1; node <= 0; node++) {
		ACCEPTS(pb_check_memory_capacity(root, 512 * MIB, node));
		ACCEPTS(pb_check_pool_capacity(root, 2 * MIB, 2 * MIB, node));
	}
	put(file, false);
}

const struct target tree_target = { "tree", .bytes = read_tree, .seeds = files };
