# SPDX-License-Identifier: MIT
"""Header updates, the times of blocks, and seeking by time."""

import contextlib
import errno
import sys
import threading
import time
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from support import KIB, at_every_point, bytes_of, fails, mirrored_ring

import physbuf

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
START_NS = int(START.timestamp()) * 10**9
RADIO = {"datatype": "ru32_le", "sample_rate": 1000, "start_time": START, "frequency": 0}
RETUNES = 6000
DWELL = 10  # samples, which is 10 ms


def values_of(block):
    return np.frombuffer(bytes_of(block), "<u4")


def tune(ring, first, end, timeout=None):
    """Each sample holds its own frequency."""
    for frequency in range(first, end):
        with contextlib.suppress(TimeoutError):
            ring.update({"frequency": frequency}, timeout=timeout)
        ring.write(np.full(DWELL, frequency, "<u4"))


def check(block, values):
    """Returns the number of samples whose frequency is known, and then it is right."""
    known, segments = 0, block.segments
    assert sum(len(values[segment.rows]) for segment in segments) == len(values)
    assert (segments[0].header, segments[0].time_ns) == (block.header, block.time_ns)
    for segment in segments:
        assert segment.position == block.position + 4 * segment.rows.start
        assert segment.time_ns in (START_NS + segment.position // 4 * 10**6, None)
        assert segment.header["datatype"] == "ru32_le"
        if segment.header.stale:
            assert segment.header.get("frequency") is None
        else:
            assert set(values[segment.rows]) == {int(segment.header["frequency"])}
            known += len(values[segment.rows])
    return known


@pytest.mark.parametrize("many", [1, 2])
def test_each_sample_of_a_minute_of_retunes_has_its_frequency(way, many):
    """The ring has space for more updates than it keeps, so they wait for the reader too."""
    ring = mirrored_ring(64 * KIB, header=RADIO)
    reader = ring.blocks("1K", many=many, timeout=100, **way)

    def write():
        with ring:
            tune(ring, 0, RETUNES)

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    first = next(reader)
    values = values_of(first)
    known = sum(check(block, values_of(block)) for block in reader)
    writer.join()
    reader.close()
    assert known + check(first, values) == RETUNES * DWELL
    assert (first.time_ns, first.header["frequency"], reader.lost) == (START_NS, "0", 0)


@pytest.mark.parametrize("lossy", [False, True])
@pytest.mark.parametrize("size", ["64K", "256K"])
def test_a_reader_that_stalls_gets_no_wrong_frequency(way, lossy, size):
    """The radio cannot wait for an update. The smaller ring loses samples as well."""
    ring = physbuf.create_ring(size, header=RADIO)
    reader = ring.blocks("1K", lossy=lossy, **way)
    stall = 1500 if (lossy, size) == (False, "64K") else 2000
    known = read = 0
    for first in range(0, RETUNES, stall):
        tune(ring, first, first + stall, timeout=0)
        with contextlib.suppress(TimeoutError):
            while block := reader.read(0):
                known += check(block, values_of(block))
                read += len(block) // 4
    assert RETUNES * DWELL // 4 < known < read


def test_a_late_update_leaves_the_header_unknown(way):
    ring = mirrored_ring(4 * KIB, header=RADIO)
    reader = ring.blocks(40, **way)
    ring.write(bytes(24))
    ring.update({"frequency": 1}, position=8)
    ring.write(bytes(16))
    segments = next(reader).segments
    assert [(each.rows, each.header.stale, each.header.get("frequency")) for each in segments] == [
        (slice(0, 2), False, "0"),
        (slice(2, 6), True, None),
        (slice(6, 10), False, "1"),
    ]
    assert segments[1].header == {"datatype": "ru32_le", "sample_rate": "1000"}
    with pytest.raises(KeyError, match="frequency is unknown"):
        segments[1].header["frequency"]


def test_keys_are_added_and_removed_at_a_whole_sample():
    ring = physbuf.create_ring("4K", header={"datatype": "ri16_le", "a": 1, "b": 2})
    reader = ring.blocks(4)
    ring.write(b"123")
    ring.update({"a": None, "c": "é"})
    ring.update("b=3\r\n", position=8)
    ring.write(bytes(9))
    ring.finish()
    assert [{**block.header, "datatype": 0} for block in reader] == [
        {"datatype": 0, "a": "1", "b": "2"},
        {"datatype": 0, "b": "2", "c": "é"},
        {"datatype": 0, "b": "3", "c": "é"},
    ]
    assert ring.header["a"] == "1"


def test_a_bad_update_changes_nothing():
    ring = mirrored_ring(4 * KIB, header=RADIO)
    reader = ring.blocks(4)
    with fails(errno.EINVAL, "cannot change sample_rate"):
        ring.update({"frequency": 1, "sample_rate": 2})
    with fails(errno.EINVAL, "whole number"):
        ring.update({"frequency": 1}, position=2)
    with fails(errno.EINVAL, "frequency"):
        ring.update({"frequency": "433 MHz"})
    with pytest.raises(ValueError, match="one key=value line"):
        ring.update({"note": "a\nfrequency=1"})
    with pytest.raises(ValueError, match="negative"):
        ring.update({"frequency": 1}, position=-4)
    ring.write(bytes(4))
    assert next(reader).header == ring.header


def test_an_update_that_timed_out_comes_with_the_next():
    ring = mirrored_ring(64 * KIB, header=RADIO)
    reader = ring.blocks(4 * DWELL)
    with pytest.raises(TimeoutError, match="still needs"):
        for frequency in range(2000):
            ring.update({"frequency": frequency}, timeout=0.06)
            ring.write(np.full(DWELL, frequency, "<u4"))
    reader.seek(ring.status().position)
    ring.update({"gain": 3})
    ring.write(bytes(4 * DWELL))
    header = next(reader).header
    assert (header["frequency"], header["gain"]) == (str(frequency), "3")


def test_an_update_is_made_whole_or_not_at_all():
    ring = physbuf.create_ring("4K", header={"a": -1, "b": -1})
    reader = ring.blocks(1)
    for index, interruption in enumerate(at_every_point()):
        with interruption:
            ring.update({"a": index, "b": index})
        ring.write(b"x")
        header = next(reader).header
        assert header["a"] == header["b"]
    assert header["a"] == str(index)


def test_an_interrupted_read_keeps_its_updates(way):
    ring = mirrored_ring(4 * KIB, header=RADIO)
    reader = ring.blocks(8 * DWELL, **way)
    for index, interruption in enumerate(at_every_point()):
        tune(ring, 2 * index, 2 * index + 2)
        block = None
        with interruption:
            block = reader.read(100)
        block = block or reader.read(100)
        assert check(block, values_of(block)) == 2 * DWELL


def test_times_follow_drops_and_jumps(way):
    ring = mirrored_ring(4 * KIB, header=RADIO)
    reader = ring.blocks(40, **way)
    ring.write(bytes(40))
    ring.drop(400)
    ring.write(bytes(20))
    ring.update({"start_time": np.datetime64(START_NS + 10**9 + 7, "ns")})
    ring.write(bytes(20))
    ring.drop(4, estimate=True)
    ring.write(bytes(40))
    ring.finish()
    assert [[each.time_ns for each in block.segments] for block in reader] == [
        [START_NS],
        [START_NS + 110 * 10**6, START_NS + 10**9 + 7],
        [None],
    ]


def test_the_time_of_a_frame_and_of_a_stream_without_one():
    ring = physbuf.create_ring("4K", frames=4)
    reader = ring.blocks()
    ring.write(b"a", time_ns=5)
    ring.update({"tag": "b"})
    ring.write(b"b")
    first, second = next(reader), next(reader)
    assert (first.time_ns, first.header, second.time_ns) == (5, {}, None)
    assert second.segments == [(1, slice(0, 1), {"tag": "b"}, None)]


def test_only_start_time_is_taken_as_a_time():
    header = physbuf.create_ring("4K", header=RADIO | {"built": datetime(2026, 1, 2)}).header
    assert header["start_time"] == "2026-03-01T12:00:00.000000000Z"
    assert header["built"] == "2026-01-02 00:00:00"


def test_a_start_time_of_now():
    before = time.time_ns()
    ring = physbuf.create_ring("4K", header={"sample_rate": 1, "start_time": "now"})
    reader = ring.blocks(1)
    ring.write(b"a")
    ring.update({"start_time": "now"})
    ring.write(b"b")
    assert before <= next(reader).time_ns <= next(reader).time_ns <= time.time_ns()


def counting(first):
    """Sample i of every such ring is from i ms after START, and holds i."""
    header = RADIO | {"start_time": START + timedelta(milliseconds=first)}
    ring = mirrored_ring(64 * KIB, header=header)
    ring.write(np.arange(first, first + 8 * KIB, dtype="<u4"))
    return ring


@pytest.mark.parametrize(
    "instant",
    [
        START + timedelta(seconds=1.2335),
        (START + timedelta(seconds=1.234)).astimezone(timezone(timedelta(hours=-7))),
        np.datetime64("2026-03-01T12:00:01.233000001"),
        np.datetime64("2026-03-01T12:00:01.234"),
    ],
)
def test_two_rings_that_are_sought_to_one_instant_are_in_step(way, instant):
    for ring, size in (counting(0), KIB), (counting(77), 3000):
        reader = ring.blocks(size, start=instant, **way)
        for first in 1234, 1234 + size // 4:
            block = next(reader)
            assert (values_of(block)[0], block.time_ns) == (first, START_NS + first * 10**6)
        assert reader.lost == 0


def test_times_that_cannot_be_sought():
    ring = counting(0)
    with pytest.raises(ValueError, match="no time zone"):
        ring.blocks("1K", start=datetime(2026, 3, 1))
    for instant in np.datetime64("NaT"), np.datetime64("2600"), datetime.max.replace(tzinfo=UTC):
        with pytest.raises(ValueError, match="out of range"):
            ring.blocks("1K", start=instant)
    with fails(errno.ENODATA, "start_time"):
        physbuf.create_ring("4K").blocks("1K", start=START)
    for _ in range(2):
        ring.write(bytes(32 * KIB))
    with fails(errno.ESTALE):
        ring.blocks("1K", start=START)
    assert not ring.status().readers


def test_an_update_follows_the_queued_writes_while_another_thread_flushes():
    ring, done = physbuf.create_ring("64K", header={"count": ""}), threading.Event()
    reader, interval = ring.blocks(64), sys.getswitchinterval()

    def flush():
        while not done.is_set():
            ring.flush()

    flusher = threading.Thread(target=flush)
    flusher.start()
    try:
        sys.setswitchinterval(1e-4)
        counts = [str(count) for count in range(50)]
        for _ in range(1500):
            for count in counts:
                ring.update({"count": count})
                ring.write(bytes(64), stream=0)
            assert [next(reader).header["count"] for _ in counts] == counts
    finally:
        done.set()
        flusher.join()
        sys.setswitchinterval(interval)
