// SPDX-License-Identifier: MIT
/*
 * The device calls, on emulated cards. device.sh binds all of them to $DRIVER, or to none, and runs
 * the suite "any" and those for that driver.
 */
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../pages/common.h"
#include "edu.h"
#include "hda.h"
#include "support/pattern.h"

#define DEVICES "/sys/bus/pci/devices/"
#define EDU CARD	      /* it has MSI */
#define E1000 "0000:00:03.0"  /* only INTx */
#define E1000E "0000:00:04.0" /* five vectors of MSI-X */
#define BRIDGE "0000:00:06.0"
#define BRIDGED "0000:01:01.0" /* an edu */

#define RESERVED "reserved:64K@0x120000000"
#define LIST "reserved:4K@0x120800000"
#define RING_SIZE (64 * KIB)

static struct physbuf_device *card;
static struct physbuf *registers;

#define REGISTER(offset) hda_register(registers, 32, offset)

static void open_card(const char *name)
{
	assert_ok(physbuf_device_open(&card, name));
	assert_ok(physbuf_device_bar(card, 0, &registers));
}

static void close_card(void)
{
	physbuf_close(registers);
	physbuf_device_close(card);
}

static bool is_bus_master(const char *name)
{
	int fd = edu_open_attribute(name, "config");
	uint8_t command;

	cr_assert_eq(pread(fd, &command, 1, PCI_COMMAND), 1);
	close(fd);
	return command & PCI_COMMAND_MASTER;
}

static void put_config(const char *name, off_t offset, uint8_t value)
{
	int fd = edu_open_attribute(name, "config");

	cr_assert_eq(pwrite(fd, &value, 1, offset), 1);
	close(fd);
}

/* Waits until the card has written all of @buf again. */
static void await_lap(struct physbuf *buf)
{
	const volatile uint32_t *first = physbuf_data(buf);

	for (int i = 0; i < 2; i++) {
		uint32_t before = *first;

		eventually(*first != before);
	}
}

/* The card's position moves even if its writes go nowhere. */
static void await_lap_of_position(void)
{
	for (int i = 0; i < 2; i++) {
		eventually(REGISTER(HDA_POSITION) >= RING_SIZE / 2);
		eventually(REGISTER(HDA_POSITION) < RING_SIZE / 2);
	}
}

static void start_capture(struct physbuf *buf)
{
	struct physbuf *list = must_open(LIST);

	open_card(HDA);
	hda_reset(registers);
	assert_ok(physbuf_device_map(card, buf));
	assert_ok(physbuf_device_map(card, list));
	assert_ok(hda_prepare(registers, list, buf));
	physbuf_close(list);
	hda_run(registers);
	await_lap(buf);
}

static const char *watched;
static enum {
	STILL_MAPPED,
	FREED_UNDER_DMA,
	FREED_AFTER_DMA
} fate;

/* The library's calls come here too. This one frees the pages at @watched. */
int munmap(void *addr, size_t len)
{
	if (!fate && watched >= (char *)addr && watched < (char *)addr + len)
		fate = is_bus_master(HDA) ? FREED_UNDER_DMA : FREED_AFTER_DMA;
	return (int)syscall(SYS_munmap, addr, len);
}

Test(any, close_stops_dma_before_the_memory_is_freed)
{
	struct physbuf *buf = must_open("huge:64K,name=device");
	uint64_t frame = frame_of(physbuf_data(buf));

	start_capture(buf);
	watched = physbuf_data(buf);
	assert_ok(physbuf_unlink("device"));
	physbuf_close(buf);
	cr_assert_eq(fate, STILL_MAPPED);
	physbuf_device_close(card);
	cr_assert_eq(fate, FREED_AFTER_DMA);

	/* The card is still running, and the next buffer gets the same page. */
	buf = must_open("huge:64K");
	cr_assert_eq(frame_of(physbuf_data(buf)), frame);
	pattern_fill(physbuf_data(buf), RING_SIZE, 1);
	await_lap_of_position();
	cr_assert_eq(pattern_check(physbuf_data(buf), RING_SIZE, 1), RING_SIZE);
	hda_stop(registers);
}

static void use_and_close_inherited(void)
{
	int fd;

	if (physbuf_device_irq(card, 0, &fd) != -EPERM)
		_exit(1);
	close_card();
}

Test(any, neither_a_child_nor_a_second_open_stops_the_card)
{
	struct physbuf *buf = must_open(RESERVED);
	struct physbuf_device *second;

	start_capture(buf);
	kill_holder(start_holder(use_and_close_inherited));
	assert_fails(physbuf_device_open(&second, "00:05.0"), -EBUSY, "open already");
	await_lap(buf);
	hda_stop(registers);
	close_card();
}

Test(any, mistakes_are_named_and_start_no_dma)
{
	struct physbuf *narrow = must_open("reserved:2M@0x120000000,dma_bits=20"), *other;
	int fd;

	open_card(E1000);
	cr_assert_eq(physbuf_size(registers), 128 * KIB);
	cr_assert_eq(physbuf_cache_type(registers), PHYSBUF_CACHE_UNCACHED);
	assert_fails(physbuf_device_bar(card, 1, &other), -ENXIO,
		     "no memory BAR 1"); /* I/O ports */
	assert_fails(physbuf_device_bar(card, 2, &other), -ENXIO, "no memory BAR 2");
	assert_fails(physbuf_device_bar(card, 6, &other), -ENXIO, "no memory BAR 6");
	assert_fails(physbuf_device_map(card, narrow), -ERANGE, "dma_bits=20");
	assert_fails(physbuf_device_irq(card, 1, &fd), *getenv("DRIVER") ? -ENXIO : -EOPNOTSUPP,
		     E1000);
	cr_assert_not(is_bus_master(E1000));
	close_card();
}

static bool fires_within(int fd, int ms)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, ms) == 1;
}

#define fires(fd) fires_within(fd, 60000)

#define E1000_CAUSE 0xc0 /* a read clears it */
#define E1000_RAISE 0xc8
#define E1000_ENABLE 0xd0
#define E1000_VECTORS 0xe4
#define E1000_LINK (1 << 2)
#define E1000_RX_QUEUE (1 << 20)

Test(bound, a_legacy_interrupt_fires_until_it_is_acknowledged)
{
	int fd, again;

	open_card(E1000);
	assert_ok(physbuf_device_irq(card, 0, &fd));
	REGISTER(E1000_ENABLE) = E1000_LINK;
	for (int i = 0; i < 3; i++) {
		cr_assert_not(fires_within(fd, 0));
		REGISTER(E1000_RAISE) = E1000_LINK;
		cr_assert(fires(fd));
		assert_ok(physbuf_device_irq(card, 0, &again));
		cr_assert(again == fd && fires(fd));
		cr_assert(REGISTER(E1000_CAUSE) & E1000_LINK);
		assert_ok(physbuf_device_irq(card, 0, &again));
	}
	close_card();
}

static pid_t *grandchild;

static void do_nothing(void)
{
}

static void capture_and_fork(void)
{
	start_capture(must_open(RESERVED));
	*grandchild = start_holder(do_nothing);
}

Test(bound, a_killed_process_stops_the_card_although_its_child_lives)
{
	pid_t parent;

	grandchild = mmap(NULL, sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			  -1, 0);
	parent = start_holder(capture_and_fork);
	cr_assert(is_bus_master(HDA));
	kill_holder(parent);
	cr_assert_not(is_bus_master(HDA));
	open_card(HDA);
	hda_reset(registers);
	close_card();
	cr_assert_eq(kill(*grandchild, SIGKILL), 0);
}

#define EDU_RAISE 0x60
#define EDU_ACKNOWLEDGE 0x64

Test(vfio, each_msi_reaches_its_own_descriptor)
{
	uint64_t count;
	int fd, other;

	open_card(EDU);
	assert_ok(physbuf_device_irq(card, 0, &fd));
	REGISTER(EDU_RAISE) = 1;
	cr_assert(fires(fd));
	REGISTER(EDU_ACKNOWLEDGE) = 1;
	assert_ok(physbuf_device_irq(card, 0, &other));
	cr_assert(other == fd && read(fd, &count, sizeof(count)) == sizeof(count));
	cr_assert_not(fires_within(fd, 0));
	close_card();

	open_card(E1000E);
	assert_ok(physbuf_device_irq(card, 0, &other));
	assert_ok(physbuf_device_irq(card, 3, &fd));
	assert_fails(physbuf_device_irq(card, 5, &fd), -ENXIO, "5 in all");
	REGISTER(E1000_VECTORS) = 8 | 3; /* the queue's is valid, and is 3 */
	REGISTER(E1000_ENABLE) = E1000_RX_QUEUE;
	REGISTER(E1000_RAISE) = E1000_RX_QUEUE;
	cr_assert(fires(fd) && !fires_within(other, 0));
	/* QEMU 7.2 aborts if MSI-X is turned off before this card's throttling timer has fired. */
	usleep(10000);
	close_card();
}

static uint64_t map_and_find(struct physbuf *buf)
{
	struct physbuf_extent extent;

	assert_ok(physbuf_device_map(card, buf));
	assert_ok(physbuf_bus_extent(buf, EDU, 0, &extent));
	cr_assert_eq(extent.size, physbuf_size(buf));
	return extent.address;
}

Test(vfio, addresses_are_low_and_apart_and_end_with_the_device)
{
	struct physbuf *small = must_open("anon:8K"), *large = must_open("huge:4M");
	struct physbuf *part = must_open("reserved:100@0x120000010");
	struct physbuf_extent extent;

	for (int i = 0; i < 2; i++) {
		open_card(EDU);
		cr_assert_eq(map_and_find(small), MIB);
		cr_assert_eq(map_and_find(part), MIB + 12 * KIB + 0x10);
		cr_assert_eq(map_and_find(large), 2 * MIB);
		cr_assert_eq(map_and_find(small), MIB);
		close_card();
		assert_fails(physbuf_bus_extent(small, EDU, 0, &extent), -EOPNOTSUPP, "VFIO has");
	}
}

Test(none, only_memory_that_outlives_the_process_is_mapped)
{
	static const char *const specs[] = { "anon:8K", "huge:2M", "anon:8K,name=device" };
	struct physbuf *removed = must_open("huge:2M,name=removed");

	open_card(EDU);
	for (size_t i = 0; i < sizeof(specs) / sizeof(*specs); i++)
		assert_fails(physbuf_device_map(card, must_open(specs[i])), -EOPNOTSUPP, "killed");
	assert_ok(physbuf_unlink("device"));
	assert_ok(physbuf_unlink("removed"));
	assert_fails(physbuf_device_map(card, removed), -EOPNOTSUPP, "killed");
	cr_assert_not(is_bus_master(EDU));
	close_card();
}

Test(sysfs, a_handle_that_only_reads_registers_leaves_dma_running)
{
	put_config(EDU, PCI_COMMAND, PCI_COMMAND_MASTER); /* and no memory decoding */
	open_card(EDU);
	cr_assert_eq(REGISTER(0) & 0xff, 0xed);
	close_card();
	cr_assert(is_bus_master(EDU));
	put_config(EDU, PCI_COMMAND, PCI_COMMAND_MEMORY);
}

Test(sysfs, a_device_that_goes_away_is_an_error_and_no_crash)
{
	struct physbuf *buf = must_open(RESERVED), *other;

	open_card(BRIDGED);
	assert_ok(physbuf_device_map(card, buf));

	/* With another bus number behind the bridge, the card does not answer. */
	put_config(BRIDGE, PCI_SECONDARY_BUS, 2);
	assert_fails(physbuf_device_map(card, buf), -ENODEV, "does not answer");
	put_config(BRIDGE, PCI_SECONDARY_BUS, 1);

	put_text(DEVICES BRIDGED "/remove", "1");
	(void)REGISTER(0); /* as the thread of a tracked ring would */
	assert_fails(physbuf_device_map(card, buf), -ENODEV, "removed");
	assert_fails(physbuf_device_bar(card, 0, &other), -ENODEV, "removed");
	close_card();
	put_text("/sys/bus/pci/rescan", "1");
}
