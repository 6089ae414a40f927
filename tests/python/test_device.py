# SPDX-License-Identifier: MIT
"""Tracking a counter in memory, and bad devices. tests/guest/device/edu.py drives a card."""

import errno
import gc
import mmap

import pytest
from support import KIB, at_every_point, fails, pattern

import physbuf

SLOW = 1000  # bytes a second, so that no stall of this machine amounts to a lap


def card_ring():
    return physbuf.create_ring("anon:64K", writer="card", lead="16K")


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({}, (4096).to_bytes(4, "little")),
        ({"bits": 24, "unit": "1K", "poll": 0.002}, (0xAB000004).to_bytes(4, "little")),
        ({"bits": 64, "be": True, "poll": "2ms"}, (4096).to_bytes(8, "big")),
        ({"wrap": "ring", "unit": 8, "poll": 0}, (512).to_bytes(4, "little")),
    ],
)
def test_a_counter_becomes_a_stream(options, word):
    registers = physbuf.open("4K")
    with card_ring() as ring:
        reader = ring.blocks("1K", timeout=100)
        ring.track(registers[0x80:], 8, rate=float(SLOW), **options)
        ring.buffer[: 4 * KIB] = pattern(4 * KIB)
        code = "Q" if len(word) == 8 else "I"
        memoryview(registers)[0x88:].cast(code)[0] = memoryview(word).cast(code)[0]
        first = next(reader)
    assert b"".join(map(bytes, [first, *reader])) == bytes(pattern(4 * KIB))
    assert reader.lost == 0


def test_a_counter_that_gains_too_much_ends_the_stream_with_an_error():
    registers, ring = physbuf.open("4K"), card_ring()
    reader = ring.blocks("1K", timeout=100)
    ring.track(registers, rate=SLOW)
    memoryview(registers).cast("I")[0] = 1 << 30
    with fails(errno.EOWNERDEAD):
        next(reader)
    with pytest.raises(OSError, match="rate"), ring:
        pass


def test_a_ring_keeps_the_memory_of_its_counter():
    memory, ring = mmap.mmap(-1, 4096), card_ring()
    ring.track(physbuf.wrap(memory), rate="1K")
    gc.collect()
    with pytest.raises(BufferError):
        memory.close()
    ring.close()
    memory.close()


def test_bad_counters_leave_the_ring_usable():
    registers, ring = physbuf.open("4K"), card_ring()
    with fails(errno.ERANGE):
        ring.track(registers[:12], 8, rate=SLOW, bits=64)
    with fails(errno.EINVAL, "align"):
        ring.track(registers[2:], rate=SLOW)
    with fails(errno.EINVAL, "poll"):
        ring.track(registers, rate=SLOW, poll=-1)
    with pytest.raises(ValueError, match="comma"):
        ring.track(registers, rate="1K,be")
    with pytest.raises(TypeError, match="wrap"):
        ring.track(bytearray(8), rate=SLOW)
    with pytest.raises(OSError, match="writer=card"):
        physbuf.create_ring("4K").track(registers, rate=SLOW)
    ring.track(registers, rate=SLOW)
    with fails(errno.EBUSY):
        ring.track(registers, rate=SLOW)


def test_an_interrupted_track_can_be_repeated():
    registers = physbuf.open("4K")
    for interruption in at_every_point():
        counter = memoryview(registers).cast("I")
        counter[0] = 0
        with card_ring() as ring:
            reader = ring.blocks("1K")
            with interruption:
                ring.track(registers, rate=SLOW)
            try:
                ring.track(registers, rate=SLOW)
            except OSError as error:
                assert error.errno == errno.EBUSY
            counter[0] = KIB
        assert [len(block) for block in reader] == [KIB]


def test_a_device_that_does_not_exist():
    with fails(errno.EINVAL, "card"):
        physbuf.Device("card")
    with fails(errno.ENODEV, "ffff:ff:1f.7"):
        physbuf.Device("ffff:ff:1f.7")
    with pytest.raises(TypeError):
        physbuf.Device(None)
