/* SPDX-License-Identifier: MIT */
/* The doctor's facts. A fact that cannot be read is noted, and the others are still gathered. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "setup/setup.h"

#define PCI_CLASS_BRIDGE 6

static int read_process(struct pb_machine *machine, const char *root)
{
	machine->privileged = pb_capable(root, CAP_SYS_ADMIN) == PB_YES;
	machine->rawio = pb_capable(root, CAP_SYS_RAWIO);
	machine->memlock_exempt = pb_capable(root, CAP_IPC_LOCK) == PB_YES;
	machine->sudo = geteuid() || getenv("SUDO_USER");
	machine->lockdown = pb_locked_down(root);
	machine->kernel_too_old = !*root && pb_check_kernel();
	return pb_read_line(machine->kernel, sizeof(machine->kernel), root,
			    "/proc/sys/kernel/osrelease");
}

static int read_reservations(struct pb_machine *machine, const char *root)
{
	int ret = pb_memory_map_read(&machine->memory_map, root);

	if (ret)
		return ret;
	for (struct pb_reservation reservation = { 0 };
	     pb_reservation_next(&machine->memory_map, &reservation);) {
		struct pb_pat pat;

		machine->has_reservation = true;
		ret = pb_pat_read(&pat, root,
				  (struct physbuf_extent){ reservation.address, reservation.size });
		if (ret)
			return pb_is_shortage(ret) ? ret : 0;
		if (pat.entries && pat.type != PHYSBUF_CACHE_WRITE_BACK) {
			pb_strbuf_addf(&machine->uncached, "%s", reservation.spec);
			break;
		}
	}
	return 0;
}

/* A denied open() is logged as an attack, so it is tried only if there is something to map. */
static int try_devmem(const struct pb_machine *machine, const char *path)
{
	int fd;

	if (faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS))
		return -errno;
	if (machine->lockdown == PB_YES || machine->rawio == PB_NO)
		return -EPERM;
	if (!machine->has_reservation)
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	close(fd);
	return 0;
}

static int read_devmem(struct pb_machine *machine, const char *root)
{
	char path[PATH_MAX];
	int ret = pb_path(path, root, PB_DEVMEM);

	if (ret)
		return ret;
	machine->devmem_built = pb_devmem_is_built(root);
	machine->devmem_error = try_devmem(machine, path);
	if (pb_is_shortage(machine->devmem_error))
		return pb_devmem_open_error(root, PB_DEVMEM, machine->devmem_error);
	if (machine->devmem_error)
		machine->devmem = pb_devmem_diagnose(root, machine->devmem_error);
	return 0;
}

static int read_pools(struct pb_machine *machine, const char *root)
{
	struct pb_huge_sizes sizes;
	int ret = pb_huge_read_sizes(&sizes, root);

	pb_thp_read(&machine->thp, root);
	machine->default_page = sizes.default_page;
	for (size_t i = 0; !ret && i < sizes.count; i++) {
		struct pb_pool_facts *facts = &machine->pools[i];

		facts->page = sizes.page[i];
		pb_cgroup_hugetlb_limit(&facts->cgroup, root, facts->page);
		ret = pb_huge_read_pool(&facts->pool, root, facts->page, -1);
		machine->pool_count += !ret;
	}
	return ret;
}

static uint64_t scan_limit(const char **text)
{
	uint64_t bytes;

	if (pb_scan_word(text, "unlimited") || !pb_scan_number(text, 10, &bytes))
		return UINT64_MAX;
	return bytes;
}

/* A filter may kill the caller, so a child tries. With these arguments no ring is made. */
static bool seccomp_blocks_io_uring(void)
{
	pid_t child = prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER ? fork() : -1;
	int status;

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(SYS_io_uring_setup, 0, NULL);
		_exit(errno != EFAULT && errno != EINVAL);
	}
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status;
}

static int read_limits(struct pb_machine *machine, const char *root)
{
	uint64_t off = 0;
	PB_AUTO_FREE char *limits = NULL;
	int ret;

	/* A value of 1 still allows io_uring to CAP_SYS_ADMIN and to one group. */
	machine->io_uring_off =
		!pb_read_u64(&off, root, "/proc/sys/kernel/io_uring_disabled") && off == 2;
	machine->io_uring_filtered =
		!*root && (!off || (off == 1 && machine->privileged)) && seccomp_blocks_io_uring();

	machine->memlock = machine->memlock_hard = UINT64_MAX;
	ret = pb_read_file(&limits, NULL, root, "/proc/self/limits");
	if (ret)
		return ret;
	for (const char *line = limits; *line; line = pb_next_line(line)) {
		if (pb_scan_word(&line, "Max locked memory")) {
			machine->memlock = scan_limit(&line);
			machine->memlock_hard = scan_limit(&line);
		}
	}
	return 0;
}

static void count_device(struct pb_iommu_facts *iommu, const struct pb_pci_device *device)
{
	iommu->passed_through += device->iommu == PB_IOMMU_IDENTITY;
	iommu->vfio += device->iommu == PB_IOMMU_VFIO;
	if (device->iommu == PB_IOMMU_TRANSLATED &&
	    (!iommu->translated++ || strcmp(device->name, iommu->example) < 0))
		memcpy(iommu->example, device->name, sizeof(iommu->example));
}

/* A server has hundreds of functions, nearly all of them the processor's own or the kernel's. */
static bool may_be_card(const char *root, const struct pb_pci_device *device, uint8_t class)
{
	/* Storage, network, display, system peripheral and serial bus. */
	static const uint8_t kernel_classes[] = { 0x01, 0x02, 0x03, 0x08, 0x0c };
	struct pb_bar bar;

	if (!strcmp(device->driver, PB_VFIO_DRIVER) || !strcmp(device->driver, PB_UIO_DRIVER))
		return true;
	if (device->driver[0] && memchr(kernel_classes, class, sizeof(kernel_classes)))
		return false;
	for (unsigned int i = 0; i < PB_PCI_BARS; i++)
		if (!pb_bar_read(&bar, root, device->name, i) && bar.memory)
			return true;
	return false;
}

static int add_card(struct pb_machine *machine, const char *root,
		    const struct pb_pci_device *device)
{
	struct pb_card **link = &machine->cards, *card = malloc(sizeof(*card));

	if (!card)
		return pb_fail(-ENOMEM, "cannot allocate a card's facts; free some memory");
	while (*link && strcmp((*link)->pci.name, device->name) < 0)
		link = &(*link)->next;
	*card = (struct pb_card){ *link, *device,
				  pb_pci_bus_master(root, PB_PCI_DEVICES, device->name) };
	*link = card;
	return 0;
}

static int read_device(struct pb_machine *machine, const char *root, const char *name)
{
	struct pb_pci_device device;
	uint64_t class;
	int ret;

	if (pb_read_u64(&class, root, PB_PCI_DEVICES "/%s/class", name))
		class = 0;
	if (class >> 16 == PCI_CLASS_BRIDGE)
		return 0;
	ret = pb_pci_read(&device, root, name);
	if (ret)
		return ret;
	count_device(&machine->iommu, &device);
	return may_be_card(root, &device, (uint8_t)(class >> 16)) ?
		       add_card(machine, root, &device) :
		       0;
}

static int read_devices(struct pb_machine *machine, const char *root)
{
	PB_DIR dir = pb_dir_open(root, PB_PCI_DEVICES);

	while (pb_dir_next(&dir))
		dir.error = read_device(machine, root, dir.name);
	return pb_optional(dir.error);
}

static int read_nvidia(struct pb_machine *machine, const char *root)
{
	char banner[256];
	int ret = pb_read_line(machine->nvidia, sizeof(machine->nvidia), root,
			       "/sys/module/nvidia/version");

	machine->nvidia_closed =
		!pb_read_line(banner, sizeof(banner), root, "/proc/driver/nvidia/version") &&
		!strstr(banner, "Open Kernel Module");
	return pb_optional(ret);
}

int pb_machine_read(struct pb_machine **machine, const char *root)
{
	static int (*const readers[])(struct pb_machine *, const char *) = {
		read_process, read_reservations, read_devmem,
		read_pools,   read_limits,	 pb_machine_read_huge_files,
		read_devices, read_nvidia,	 pb_machine_read_offers,
	};
	struct pb_machine *created = calloc(1, sizeof(*created));
	int ret = 0;

	if (!created)
		return pb_fail(-ENOMEM, "cannot allocate the machine's facts; free some memory");
	for (size_t i = 0; !ret && i < ARRAY_SIZE(readers); i++)
		ret = pb_machine_note_error(created, readers[i](created, root));
	ret = ret ?: pb_strbuf_check(&created->read_errors);
	ret = ret ?: pb_strbuf_check(&created->uncached);
	if (ret)
		pb_machine_free(created);
	else
		*machine = created;
	return ret;
}

void pb_machine_free(struct pb_machine *machine)
{
	for (struct pb_huge_file *file = machine->huge_files, *next; file; file = next) {
		next = file->next;
		free(file);
	}
	for (struct pb_card *card = machine->cards, *next; card; card = next) {
		next = card->next;
		free(card);
	}
	free(machine->offers);
	pb_pmem_free(&machine->pmem);
	pb_memory_map_free(&machine->memory_map);
	pb_strbuf_free(&machine->read_errors);
	pb_strbuf_free(&machine->uncached);
	pb_strbuf_free(&machine->cuda_error);
	free(machine);
}
