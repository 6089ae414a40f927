# SPDX-License-Identifier: MIT
"""An exception at any point leaves each object usable, and its counts right."""

import errno
import pickle

import pytest
from support import KIB, Interruption, at_every_point, fails, pattern

import physbuf
from physbuf import _reader

DATA = bytes(pattern(8 * KIB))


def read_on(interruption, reader, read):
    """(position, skipped, bytes) of each block. The second read is the one that is interrupted."""
    blocks = []

    def keep(block):
        blocks.append((block.position, block.skipped, bytes(block)))

    keep(read(reader))
    block = None
    with interruption:
        block = read(reader)
    if block:
        keep(block)
    for block in reader:
        keep(block)
    return blocks


@pytest.mark.parametrize("read", [physbuf.Reader._next, physbuf.Reader.read])
@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("frames", [None, 8])
def test_a_read_returns_every_block_once(frames, copy, read):
    for interruption in at_every_point():
        with physbuf.create_ring("4K", frames=frames) as ring:
            reader = ring.blocks(0 if frames else KIB, copy=copy)
            ring.write(DATA[:KIB])
            ring.drop(5)
            ring.write(DATA[KIB : 2 * KIB])
            ring.write(DATA[2 * KIB : 3 * KIB])
        expected = [(i * KIB, 5 * (i == 1), DATA[i * KIB :][:KIB]) for i in range(3)]
        assert read_on(interruption, reader, read) == expected
        assert reader.lost == 5


def test_a_host_block_that_is_ready_takes_no_python_code(way):
    ring = physbuf.create_ring("4K")
    reader, interruption = ring.blocks("1K", **way), Interruption(0)
    ring.write(DATA[: 2 * KIB])
    with interruption:
        _, block = next(reader), next(reader)
    assert not interruption.error and bytes(block) == DATA[KIB : 2 * KIB]


def test_a_block_that_is_overrun_is_counted_once(monkeypatch, copies_in_python):
    duplicate = _reader.duplicate

    def overrun_the_second(view):
        if bytes(view) == DATA[KIB : 2 * KIB] and ring.status().position == 4 * KIB:
            ring.write(DATA[4 * KIB : 6 * KIB])
        return duplicate(view)

    for interruption in at_every_point():
        ring = physbuf.create_ring("4K")
        reader = ring.blocks("1K", lossy=True)
        ring.write(DATA[: 4 * KIB])
        blocks = [next(reader)]
        with monkeypatch.context() as patch, interruption:
            patch.setattr(_reader, "duplicate", overrun_the_second)
            blocks.append(next(reader))
        ring.finish()
        blocks += reader
        assert all(bytes(block) == DATA[block.position :][:KIB] for block in blocks)
        missing = ring.status().position - sum(map(len, blocks))
        assert missing == sum(block.skipped for block in blocks) == reader.lost
    assert missing >= KIB


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("call", [physbuf.Reader._next, lambda reader: reader.seek("1K")])
def test_a_reader_can_seek_afterwards(call, copy):
    ring = physbuf.create_ring("4K")
    reader = ring.blocks("1K", copy=copy)
    ring.write(DATA[: 4 * KIB])
    for interruption in at_every_point():
        reader.seek(0)
        assert next(reader).position == 0
        with interruption:
            call(reader)
        reader.seek("3K")
        assert bytes(next(reader)) == DATA[3 * KIB : 4 * KIB]
    assert reader.lost == 0


@pytest.mark.parametrize("frames", [None, 8])
def test_a_claim_is_returned_or_given_back(frames):
    ring = physbuf.create_ring("4K", frames=frames)
    reader = ring.blocks(0 if frames else 4)
    for interruption in at_every_point():
        claim = None
        with interruption:
            claim = ring.claim(100)
        if claim:
            ring.cancel(claim)
        ring.write(b"next")
        assert bytes(reader.read(0)) == b"next"
    assert reader.lost == 0


@pytest.mark.parametrize("frames", [None, 8])
def test_a_write_is_published_whole_or_not_at_all(frames):
    for interruption in at_every_point():
        with physbuf.create_ring("4K", frames=frames) as ring:
            reader = ring.blocks(0 if frames else 4)
            with interruption:
                ring.write(b"some")
            published = ring.status().position
            ring.write(b"next")
        assert [bytes(block) for block in reader] == [b"some"] * (published // 4) + [b"next"]


@pytest.mark.parametrize("follow", [False, True])
def test_a_reader_that_was_never_returned_holds_nothing_back(name, follow):
    ring = physbuf.create_ring(f"anon:4K,name={name}", name)
    for interruption in at_every_point():
        with interruption:
            ring.blocks("1K", start=0, follow=follow)
        assert not ring.status().readers


def test_a_ring_that_was_never_returned_leaves_its_name_free(name):
    buffer = physbuf.open(f"anon:4K,name={name}")
    for interruption in at_every_point():
        with interruption:
            physbuf.create_ring(buffer, name, header={"datatype": "ri8"})
        physbuf.create_ring(buffer, name).close()


@pytest.mark.parametrize("copy", [True, False])
def test_a_close_can_be_repeated(name, copy):
    writer = physbuf.create_ring(f"anon:4K,name={name}", name)
    writer.write(DATA[:KIB])
    for interruption in at_every_point():
        ring = physbuf.attach(name)
        reader = ring.blocks("1K", copy=copy, start=0)
        next(reader)
        with interruption:
            ring.close()
        ring.close()
        assert reader.closed and reader.lost == 0 and not writer.status().readers


def test_a_pickle_can_be_loaded_again(name):
    pickled = pickle.dumps(physbuf.open(f"anon:4K,name={name}")[8:16])
    for interruption in at_every_point():
        with interruption:
            pickle.loads(pickled)
        assert pickle.loads(pickled).offset == 8


def test_a_failed_write_leaves_no_claim():
    ring = physbuf.create_ring("4K")
    reader = ring.blocks(4)
    with fails(errno.EINVAL, "overlap"):
        ring.write(ring.buffer[2:6])
    ring.write(b"next")
    assert bytes(next(reader)) == b"next"
