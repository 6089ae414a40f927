# SPDX-License-Identifier: MIT
"""edu.py PCI-ADDRESS: drives QEMU's edu card, under vfio-pci or uio_pci_generic, from Python."""

import contextlib
import errno
import gc
import mmap
import os
import select
import sys
import time
from collections.abc import Callable
from pathlib import Path

import physbuf

PCI = sys.argv[1]
SYSFS = Path("/sys/bus/pci/devices", PCI)

# Indices of 32-bit registers, and then of 64-bit ones.
IDENTITY, INVERSE, RAISE, ACKNOWLEDGE = 0, 1, 0x60 // 4, 0x64 // 4
SOURCE, DESTINATION, COUNT, COMMAND = range(0x80 // 8, 0xA0 // 8)

CARD_MEMORY = 0x40000
RUN, TO_HOST = 1, 2
BLOCK = 2048
DATA = os.urandom(BLOCK)


def fails(number: int, call: Callable[[], object]) -> bool:
    try:
        call()
    except OSError as error:
        return error.errno == number
    return False


def is_bus_master() -> bool:
    with (SYSFS / "config").open("rb", buffering=0) as config:
        return bool(config.read(6)[4] & 4)


def transfer(bar: physbuf.Buffer, source: int, destination: int, command: int) -> None:
    registers = memoryview(bar).cast("Q")
    registers[SOURCE], registers[DESTINATION], registers[COUNT] = source, destination, BLOCK
    registers[COMMAND] = command
    while registers[COMMAND] & RUN:
        time.sleep(0.01)


def a_card_writes_a_tracked_ring() -> None:
    """The register that inverts what is written stands for a counter."""
    with (
        physbuf.Device(PCI) as card,
        physbuf.create_ring("anon:64K", writer="card", lead="4K") as ring,
        card.bar(0) as bar,
        memoryview(bar).cast("I") as registers,
    ):
        assert registers[IDENTITY] & 0xFF == 0xED and bar.cache_type == "uncached"
        source = physbuf.open("anon:4K")
        source[BLOCK:] = DATA
        transfer(bar, card.map(source[BLOCK:])[0].address, CARD_MEMORY, RUN)
        extents = card.map(ring.buffer)
        assert sum(size for _, size in extents) == len(ring.buffer) and is_bus_master()

        reader = ring.blocks(BLOCK, timeout=100)
        registers[INVERSE] = 0xFFFFFFFF
        ring.track(bar, 4 * INVERSE, rate=100)
        transfer(bar, CARD_MEMORY, extents[0].address, RUN | TO_HOST)
        registers[INVERSE] = 0xFFFFFFFF - BLOCK
        assert bytes(next(reader)) == DATA
    assert not list(reader) and not reader.lost and not is_bus_master()
    reader.close()


def an_interrupt_makes_the_descriptor_readable() -> None:
    with physbuf.Device(PCI) as card, memoryview(card.bar()).cast("I") as registers:
        for _ in range(2):
            fd = card.irq()
            assert not select.select([fd], [], [], 0)[0]
            registers[RAISE] = 1
            assert select.select([fd], [], [], 100)[0]
            registers[ACKNOWLEDGE] = 1
            if (SYSFS / "msi_irqs").exists():
                os.read(fd, 8)
        assert fails(errno.ENXIO, lambda: card.irq(1 << 32))
        assert fails(errno.ENXIO, lambda: card.bar(1 << 32))
        assert fails(errno.EBUSY, lambda: physbuf.Device(PCI))


def mapped_memory_stays_until_the_device_is_closed() -> None:
    memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
    with physbuf.Device(PCI) as card:
        card.map(physbuf.wrap(memory))
        with contextlib.suppress(BufferError):
            memory.close()
        assert not memory.closed
    memory.close()


def only_close_stops_a_device_that_has_memory() -> None:
    physbuf.Device(PCI)
    physbuf.Device(PCI).map(physbuf.open("anon:4K"))
    gc.collect()
    assert is_bus_master()


a_card_writes_a_tracked_ring()
an_interrupt_makes_the_descriptor_readable()
mapped_memory_stays_until_the_device_is_closed()
only_close_stops_a_device_that_has_memory()
