/* SPDX-License-Identifier: MIT */
/* Each test starts from a healthy machine, and breaks one thing. */
#include "setup/setup.h"

#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "support/check.h"
#include "support/scratch_tree.h"

#define POOL "/sys/kernel/mm/hugepages/hugepages-2048kB/"
#define THP "/sys/kernel/mm/transparent_hugepage/"
#define CGROUP "/sys/fs/cgroup/pod/hugetlb.2MB."
#define PAT "/sys/kernel/debug/x86/pat_memtype_list"
#define SLOT "/sys/devices/pci0000:16/0000:16:02.0/"
#define GPU SLOT "0000:17:00.0/"
#define GROUP "/sys/kernel/iommu_groups/7"
#define NVIDIA "/sys/module/nvidia/version"
#define KERNEL "/proc/sys/kernel/osrelease"

#define LINE "memmap=256M$0x120000000\n"
#define LOW "00100000-11fffffff : System RAM\n"
#define HIGH "130000000-1ffffffff : System RAM\n"
#define RESERVATION "reserved:256M@0x120000000"

static struct pb_machine *machine;
static struct physbuf_report *report;

static void put_capabilities(unsigned long long missing)
{
	char status[64];

	snprintf(status, sizeof(status), "Name:\tx\nCapEff:\t%016llx\n",
		 0x1ffffffffffULL & ~missing);
	tree_put("/proc/self/status", status);
}

static void put_gpu(void)
{
	tree_put(GPU "class", "0x030200\n");
	tree_put(GPU "numa_node", "1\n");
	tree_put(GPU "current_link_speed", "2.5 GT/s PCIe\n");
	tree_put(GPU "max_link_speed", "32.0 GT/s PCIe\n");
	tree_put(GPU "current_link_width", "16\n");
	tree_put(GPU "max_link_width", "16\n");
	tree_put(GPU "resource", "0x0000006000000000 0x0000006000ffffff 0x000000000014220c\n"
				 "0x0000000000000000 0x0000000000000000 0x0000000000000000\n"
				 "0x0000004000000000 0x0000005fffffffff 0x000000000014220c\n");
	tree_put(SLOT "max_link_speed", "32.0 GT/s PCIe\n");
	tree_link("/sys/bus/pci/devices/0000:17:00.0", GPU);
	tree_put(GROUP "/type", "identity\n");
	tree_link(GPU "iommu_group", GROUP);
	tree_put(NVIDIA, "580.65.06\n");
	tree_put("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module\n");
}

static void make_machine(void)
{
	tree_create();
	put_capabilities(0);
	tree_put(KERNEL, "6.12.0-1-amd64\n");
	tree_put("/proc/cmdline", LINE);
	tree_put("/proc/iomem", LOW "120000000-12fffffff : Reserved\n" HIGH);
	tree_put("/sys/firmware/memmap/0/start", "0x100000\n");
	tree_put("/sys/firmware/memmap/0/end", "0x1ffffffff\n");
	tree_put("/sys/firmware/memmap/0/type", "System RAM\n");
	tree_put(PAT, "PAT memtype list:\nPAT: [mem 0x120000000-0x130000000] write-back\n");
	tree_put("/dev/mem", "");
	tree_put("/sys/dev/char/1:1", "");
	tree_put("/sys/dev/char/1:3", "");
	tree_put("/sys/kernel/security/lockdown", "[none] integrity confidentiality\n");
	tree_put(POOL "nr_hugepages", "1024\n");
	tree_put(POOL "free_hugepages", "100\n");
	tree_put(POOL "resv_hugepages", "99\n");
	tree_put(POOL "surplus_hugepages", "0\n");
	tree_put(POOL "nr_overcommit_hugepages", "0\n");
	tree_put(THP "hpage_pmd_size", "2097152\n");
	tree_put(THP "enabled", "always [madvise] never\n");
	tree_put("/proc/self/cgroup", "0::/pod\n");
	tree_put("/proc/self/mounts",
		 "none /huge\\040pages hugetlbfs rw 0 0\nx /proc proc rw 0 0\n");
	tree_put("/huge pages/empty", "");
	tree_put("/proc/self/limits",
		 "Limit Soft Hard\nMax locked memory  8388608  8388608  bytes\n");
	tree_put("/proc/sys/kernel/io_uring_disabled", "1\n");
	put_gpu();
}

static void free_machine(void)
{
	if (machine)
		pb_machine_free(machine);
	machine = NULL;
}

static void end(void)
{
	free_machine();
	physbuf_report_free(report);
	tree_remove();
}

TestSuite(doctor, .init = make_machine, .fini = end);

/* Reads the tree, and fills in what only CUDA and NVML could report. Returns the GPU. */
static struct pb_gpu_facts *read_machine(void)
{
	free_machine();
	assert_ok(pb_machine_read(&machine, tree));
	machine->sudo = false;
	machine->cuda_seconds = 0.1;
	machine->context_seconds = 0.3;
	machine->gpu_count = 1;
	machine->gpus[0] = (struct pb_gpu_facts){
		.cuda = { .pci = "0000:17:00.0",
			  .copy_engines = 2,
			  .memory = 80 * GIB,
			  .can_register = true,
			  .gpudirect_rdma = true },
		.persistent = PB_YES,
	};
	pb_gpu_read_sysfs(machine->gpus, tree);
	return machine->gpus;
}

/* Asserts that the findings are exactly @ids. Returns the first. */
static const struct physbuf_finding *finds(const char *ids)
{
	const struct physbuf_finding *finding;
	struct pb_strbuf found = { 0 };

	if (!machine)
		read_machine();
	physbuf_report_free(report);
	assert_ok(pb_report_new(&report));
	pb_machine_check(machine, report);
	assert_ok(pb_report_finish(report));
	for (size_t i = 0; (finding = physbuf_report_finding(report, i)); i++) {
		pb_strbuf_addf(&found, "%s%s", i ? " " : "", finding->id);
		cr_assert(*finding->cause && *finding->evidence && *finding->remedy, "%s",
			  finding->id);
	}
	cr_assert_str_eq(pb_strbuf_string(&found), ids, "found \"%s\", not \"%s\"; %s",
			 pb_strbuf_string(&found), ids, pb_strbuf_string(&machine->read_errors));
	pb_strbuf_free(&found);
	free_machine();
	return physbuf_report_finding(report, 0);
}

Test(doctor, a_healthy_machine_has_no_finding)
{
	struct pb_gpu_facts *gpu = read_machine();

	cr_expect_eq(machine->memlock, 8 * MIB);
	cr_expect_eq(machine->pools[0].pool.available, 1);
	cr_expect_eq(machine->iommu.passed_through, 1);
	cr_expect_eq(gpu->node, 1);
	cr_expect_eq(gpu->bar1, 128 * GIB);
	cr_expect_eq(gpu->link.generation, 1, "an idle link is slow, and that is not a finding");
	cr_expect_eq(gpu->link.max_generation, 5);
	finds("");
}

Test(doctor, a_size_with_no_address_means_a_lost_dollar)
{
	const struct physbuf_finding *finding;

	tree_put("/proc/cmdline", "memmap=4GG\n");
	finding = finds("memmap-no-address");
	cr_expect_eq(finding->severity, PHYSBUF_SEVERITY_PROBLEM);
	assert_contains(finding->cause, "removed a '$'");

	tree_put("/proc/cmdline", "memmap=128M\n");
	finds("memmap-no-address mem-too-little");
	tree_put("/proc/cmdline", "memmap=0$4G " LINE);
	cr_expect_eq(finds("memmap-no-effect")->severity, PHYSBUF_SEVERITY_WARNING);
}

Test(doctor, the_kernel_inside_a_reservation)
{
	tree_put("/proc/iomem", LOW "120000000-123ffffff : Reserved\n"
				    "124000000-127ffffff : System RAM\n"
				    "128000000-12fffffff : Reserved\n" HIGH);
	assert_contains(finds("reservation-invaded")->evidence, "0x124000000-0x127ffffff");
}

Test(doctor, an_uncached_mapping_of_a_reservation)
{
	tree_put(PAT, "PAT memtype list:\nPAT: [mem 0x130000000-0x130001000] uncached-minus\n");
	finds("");
	tree_put(PAT, "PAT memtype list:\nPAT: [mem 0x12ffff000-0x130000000] uncached-minus\n");
	assert_contains(finds("reservation-uncached")->cause, RESERVATION);
}

Test(doctor, each_way_that_dev_mem_is_inaccessible)
{
	tree_put("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
	assert_contains(finds("devmem-lockdown")->cause, "neither root nor iomem=relaxed");
	assert_contains(finds("devmem-lockdown")->remedy, "turn Secure Boot off");
	tree_put("/sys/kernel/security/lockdown", "[none] integrity confidentiality\n");

	put_capabilities(1 << CAP_SYS_RAWIO);
	assert_contains(finds("devmem-forbidden")->cause, "CAP_SYS_RAWIO");
	tree_prepare("/dev/mem");
	cr_expect_str_eq(finds("devmem-node-missing")->command, "mknod -m 600 /dev/mem c 1 1");
	tree_prepare("/sys/dev/char/1:1");
	cr_expect_eq(finds("devmem-not-built")->severity, PHYSBUF_SEVERITY_PROBLEM);

	tree_put("/proc/cmdline", "quiet\n");
	cr_expect_eq(finds("devmem-not-built")->severity, PHYSBUF_SEVERITY_NOTE);
}

Test(doctor, without_root_it_says_what_it_could_not_see)
{
	put_capabilities(1 << CAP_SYS_RAWIO | 1 << CAP_SYS_ADMIN);
	tree_put("/proc/iomem", "00000000-00000000 : System RAM\n00000000-00000000 : Reserved\n");
	assert_contains(finds("not-root")->cause, "could not see");
}

Test(doctor, an_unreadable_fact_is_named)
{
	tree_put(POOL "free_hugepages", "many\n");
	assert_contains(finds("facts-unread")->evidence, "free_hugepages");
}

Test(doctor, a_translating_iommu)
{
	tree_put(GROUP "/type", "DMA-FQ\n");
	assert_contains(finds("iommu-translates")->evidence, "0000:17:00.0");
	assert_contains(finds("iommu-translates")->remedy,
			"echo vfio-pci > /sys/bus/pci/devices/$pci/driver_override && echo $pci > "
			"/sys/bus/pci/drivers_probe");
	tree_put(GPU "class", "0x060400\n");
	finds("");
}

Test(doctor, cards_are_listed_with_their_driver_and_bus_mastering)
{
	tree_link(GPU "driver", "/sys/bus/pci/drivers/nvidia");
	read_machine();
	cr_expect_null(machine->cards);

	/* The fifth byte is the low one of the command register. */
	tree_put(GPU "class", "0x058000\n");
	tree_put(GPU "config", "\xee\x10\x38\x90\x06\x04");
	tree_put("/sys/bus/pci/devices/0000:00:08.0/class", "0x088000\n");
	tree_put("/sys/bus/pci/devices/0000:01:00.0/class", "0x020000\n");
	tree_put("/sys/bus/pci/devices/0000:01:00.0/config", "\xee\x10\x38\x90\x02\x04");
	tree_link("/sys/bus/pci/devices/0000:01:00.0/driver",
		  "/sys/bus/pci/drivers/uio_pci_generic");
	read_machine();
	cr_assert_str_eq(machine->cards->pci.driver, "uio_pci_generic");
	cr_expect_eq(machine->cards->bus_master, PB_NO);
	cr_assert_str_eq(machine->cards->next->pci.name, "0000:17:00.0");
	cr_expect_eq(machine->cards->next->bus_master, PB_YES);
	cr_expect_null(machine->cards->next->next);

	tree_put(GPU "config", "\xff\xff\xff\xff\xff\xff");
	read_machine();
	cr_expect_eq(machine->cards->next->bus_master, PB_UNKNOWN);
}

Test(doctor, pools)
{
	tree_put(CGROUP "current", "4194304\n");
	tree_put(CGROUP "max", "6291456\n");
	finds("");
	tree_put(CGROUP "max", "4194304\n");
	cr_expect_str_eq(finds("huge-cgroup-limit")->command, "echo 6291456 > " CGROUP "max");

	tree_put(POOL "resv_hugepages", "100\n");
	cr_expect_str_eq(finds("huge-pool-exhausted")->command, "echo 1536 > " POOL "nr_hugepages");
	tree_put(POOL "nr_hugepages", "0\n");
	read_machine();
	machine->sudo = true;
	cr_expect_str_eq(finds("huge-pool-empty")->command,
			 "echo 512 | sudo tee " POOL "nr_hugepages");
}

static void put_pages(const char *name)
{
	static const char bytes[8192] = { 1 };

	tree_put_bytes(name, bytes, sizeof(bytes));
}

Test(doctor, files_that_no_process_uses)
{
	put_pages("/huge pages/app/it's; $(x)");
	cr_expect_str_eq(finds("huge-leftover-files")->command,
			 "rm -- '/huge pages/app/it'\\''s; $(x)'");

	read_machine();
	machine->hidden_processes = 1;
	cr_expect_str_eq(finds("huge-leftover-files")->command, "");

	tree_put("/proc/42/maps", "");
	tree_link("/proc/42/fd/3", "/huge pages/app/it's; $(x)");
	finds("");
	put_pages("/huge pages/physbuf.0.buffer.adc");
	cr_expect_eq(finds("huge-named-idle")->severity, PHYSBUF_SEVERITY_NOTE);
}

Test(doctor, a_mapped_file_is_in_use_without_a_descriptor)
{
	char line[256];

	put_pages("/huge pages/ring");
	tree_put("/proc/42/fd/0", "");
	read_machine();
	snprintf(line, sizeof(line),
		 "200000-400000 rw-s 00000000 %02x:%02x %ju   /elsewhere/ring\n",
		 major(machine->huge_files->filesystem), minor(machine->huge_files->filesystem),
		 (uintmax_t)machine->huge_files->inode);
	finds("huge-leftover-files");
	tree_put("/proc/42/maps", line);
	finds("");
}

Test(doctor, transparent_huge_pages_off)
{
	tree_put(THP "enabled", "always madvise [never]\n");
	cr_expect_str_eq(finds("thp-disabled")->command, "echo madvise > " THP "enabled");
}

Test(doctor, limits_on_pinning)
{
	put_capabilities(1 << CAP_IPC_LOCK);
	assert_contains(finds("memlock-low")->command, "prlimit");
	tree_put("/proc/self/limits", "Max locked memory  65536  unlimited  bytes\n");
	assert_contains(finds("memlock-low")->command, "ulimit");
	tree_put("/proc/self/limits", "Max locked memory  1073741824  unlimited  bytes\n");
	finds("");

	tree_put("/proc/sys/kernel/io_uring_disabled", "2\n");
	finds("io-uring-disabled");
}

/* Applies @action to the system call @number, if its third argument is @least or more. */
static void filter_call(unsigned int number, unsigned int least, unsigned int action)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, least, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(program), program };

	cr_assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
		  !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

/* An old kernel answers advice that it does not know with EINVAL. */
Test(doctor, a_kernel_that_is_too_old_is_named)
{
	struct physbuf *buf;

	filter_call(SYS_madvise, MADV_POPULATE_READ, SECCOMP_RET_ERRNO | EINVAL);
	cr_assert_eq(physbuf_open(&buf, "anon:1M"), -EOPNOTSUPP);
	assert_contains(physbuf_error(), "use Linux 5.14 or later");
	assert_ok(pb_machine_read(&machine, PB_LIVE));
	cr_assert(machine->kernel_too_old);

	free_machine();
	read_machine();
	machine->kernel_too_old = true;
	assert_contains(finds("kernel-too-old")->remedy, "5.14");
}

static bool finds_io_uring_filtered(unsigned int action)
{
	struct pb_machine *live;
	bool filtered;

	filter_call(SYS_io_uring_setup, 0, action);
	assert_ok(pb_machine_read(&live, PB_LIVE));
	filtered = live->io_uring_filtered;
	pb_machine_free(live);
	return filtered;
}

/* Each filter is added to those before it, and the strictest action wins. */
Test(doctor, a_seccomp_filter_that_blocks_io_uring_is_noticed)
{
	struct io_uring_params parameters = { 0 };
	bool works = syscall(SYS_io_uring_setup, 1, &parameters) >= 0;

	cr_assert(!works || !finds_io_uring_filtered(SECCOMP_RET_ALLOW));
	cr_assert(finds_io_uring_filtered(SECCOMP_RET_ERRNO | EPERM));
	cr_assert(finds_io_uring_filtered(SECCOMP_RET_KILL_PROCESS));

	read_machine();
	machine->io_uring_filtered = true;
	assert_contains(finds("io-uring-disabled")->remedy, "SystemCallFilter=");
}

Test(doctor, driver_and_kernel_pairs)
{
	static const char *const good[] = { "535.183.01", "535.247.01", "550.78",
					    "550.163.01", "555.42.06",	"570.133.07" };
	static const char *const bad[] = { "535.216.01", "535.230.02", "550.90.07", "550.120",
					   "550.144.03", "555.52.04",  "565.77",    "570.124.06" };

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		tree_put(NVIDIA, good[i]);
		finds("");
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		tree_put(NVIDIA, bad[i]);
		assert_contains(finds("driver-no-io-memory")->evidence, bad[i]);
	}
	tree_put(KERNEL, "6.8.0-112-generic\n");
	finds("");

	tree_put(NVIDIA, "580.65.06\n");
	tree_put("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module\n");
	finds("");
	tree_put(KERNEL, "7.0.1\n");
	finds("driver-closed-module");
}

Test(doctor, cuda_that_starts_slowly_or_not_at_all)
{
	const struct physbuf_finding *finding;

	read_machine()->persistent = PB_NO;
	machine->cuda_seconds = 2;
	finding = finds("cuda-slow-start gpu-persistence-off");
	cr_expect(finding->measured);
	assert_contains(finding->cost, "2300 ms");
	assert_contains(finding->remedy, "persistence");

	read_machine();
	machine->gpu_count = 0;
	pb_strbuf_addf(&machine->cuda_error, "no device");
	finds("cuda-unavailable");

	tree_prepare(NVIDIA);
	read_machine();
	machine->gpu_count = 0;
	pb_strbuf_addf(&machine->cuda_error, "no driver");
	finds("");
}

Test(doctor, links)
{
	tree_put(GPU "current_link_width", "8\n");
	assert_contains(finds("gpu-link-narrow")->evidence, "x8 of x16");
	tree_put(GPU "current_link_width", "16\n");

	tree_put(SLOT "max_link_speed", "8.0 GT/s PCIe\n");
	assert_contains(finds("gpu-link-slow")->evidence, "PCIe 3 in the slot, PCIe 5 in");
	tree_put(SLOT "max_link_speed", "Unknown\n");
	finds("");
	tree_prepare("/sys/bus/pci/devices/0000:17:00.0");
	finds("");
}

Test(doctor, what_a_gpu_lacks)
{
	read_machine()->cuda.copy_engines = 1;
	finds("gpu-one-copy-engine");
	read_machine()->cuda.gpudirect_rdma = false;
	finds("gpu-no-gpudirect");
	read_machine()->cuda.can_register = false;
	finds("gpu-cannot-register");
	read_machine()->bar1 = 256 * MIB;
	finds("gpu-bar1-small");
	read_machine()->persistent = PB_UNKNOWN;
	finds("");
	read_machine()->persistent = PB_NO;
	cr_expect_str_eq(finds("gpu-persistence-off")->command, "nvidia-smi -i 0000:17:00.0 -pm 1");
}

#define E820 "/sys/devices/platform/e820_pmem/ndbus0/region3/"
#define NFIT "/sys/devices/LNXSYSTM:00/ndbus1/region0/"
#define HMEM "/sys/devices/platform/hmem.0/dax1.0"
#define DT "/sys/firmware/devicetree/base/"

Test(doctor, persistent_memory_gets_a_command_only_if_it_cannot_hold_data)
{
	const struct physbuf_finding *finding;

	tree_put("/proc/cmdline", "memmap=1G!6G " LINE);
	tree_put("/proc/iomem", LOW "120000000-12fffffff : Reserved\n");
	assert_contains(finds("pmem-not-dax")->command, "--reconfig=namespace0.0");

	tree_put(NFIT "size", "1073741824\n");
	tree_put(NFIT "namespace0.0/size", "1073741824\n");
	tree_put(NFIT "namespace0.0/mode", "memory\n");
	tree_link("/sys/bus/nd/devices/namespace0.0", NFIT "namespace0.0");
	finding = finds("pmem-not-dax pmem-not-dax");
	cr_expect_null(strstr(finding->command, "ndctl"), "%s", finding->command);
	cr_expect_str_empty(physbuf_report_finding(report, 1)->command);

	tree_put("/proc/self/mounts",
		 "/dev/pmem0p1 /data ext4 rw 0 0\n/dev/pmem31 /x xfs rw 0 0\n");
	tree_put(E820 "size", "1073741824\n");
	tree_put(E820 "namespace3.0/size", "1073741824\n");
	tree_put(E820 "namespace3.0/mode", "memory\n");
	tree_link("/sys/bus/nd/devices/namespace3.0", E820 "namespace3.0");
	assert_contains(finds("pmem-not-dax")->command, "--reconfig=namespace3.0");
	tree_put(E820 "namespace3.0/mode", "safe\n");
	assert_contains(finds("pmem-not-dax")->command, "wipefs /dev/pmem3s 2>&1 | grep . && ");
}

Test(doctor, soft_reserved_memory_is_listed_with_who_may_open_it)
{
	const struct pb_offer *offer;

	tree_put("/proc/cmdline", "memmap=1G%6G-1+0xefffffff " LINE);
	tree_put("/proc/iomem", LOW "120000000-12fffffff : Reserved\n");
	assert_contains(finds("memmap-busy-type dax-no-driver")->cause, "memmap=1G%6G");

	tree_put("/proc/cmdline", LINE);
	tree_put(HMEM "/size", "1073741824\n");
	tree_link("/sys/bus/dax/devices/dax1.0", HMEM);
	finds("dax-no-driver");
	tree_link(HMEM "/driver", "/kmem");
	assert_contains(finds("dax-system-ram")->command, "--mode=devdax dax1.0");

	tree_link(HMEM "/driver", "/device_dax");
	read_machine();
	offer = &machine->offers[machine->offer_count - 1];
	cr_expect_str_eq(offer->kind, "soft-reserved");
	cr_expect_str_eq(offer->spec, "dax:/dev/dax1.0");
	cr_expect(offer->zero_copy && offer->needs_root);
	cr_expect(!offer[-1].zero_copy && offer[-1].needs_root, "%s", offer[-1].spec);
	finds("");
}

Test(doctor, a_device_tree_that_reserves_nothing_is_explained)
{
	tree_remove();
	cr_assert_eq(mkdir(tree, 0700), 0);
	tree_put("/proc/cmdline", "mem=768M\n");
	tree_put(DT "reserved-memory/adc/no-map", "");
	put_capabilities(0);
	tree_put(KERNEL, "6.1.0\n");
	tree_put("/dev/mem", "");
	tree_put("/proc/self/mounts", "");
	tree_put("/proc/self/limits", "");
	tree_put("/sys/kernel/mm/hugepages/.empty", "");
	read_machine();
	machine->gpu_count = 0;
	assert_contains(finds("dt-nodes-ignored dt-mem-limit")->remedy, "ranges;");
}

Test(doctor, the_file_of_the_huge_page_set_up_is_no_leftover_and_may_fill_its_pool)
{
	tree_put("/proc/self/mounts", "physbuf /run/physbuf-huge hugetlbfs rw 0 0\n");
	tree_put("/run/physbuf-huge/buffer", "x");
	tree_put(POOL "resv_hugepages", "100\n");
	finds("huge-pool-exhausted");
	read_machine();
	machine->deployed_page = 2 * MIB;
	machine->deployed_size = 2 * GIB;
	finds("");
}
