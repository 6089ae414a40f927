# SPDX-License-Identifier: MIT
"""follow=True, across writers that finish, die and change."""

import errno
import subprocess
import sys
import threading

import pytest
from support import KIB, at_every_point, bytes_of, fails, named_ring

import physbuf


def seen(block):
    return block.position, block.restarted, bytes_of(block)


def ended(name, **options):
    """A ring whose writer has gone."""
    with named_ring(name, **options):
        return physbuf.attach(name)


def test_a_writer_that_is_killed_finishes_and_changes_its_type(name, way):
    program = f"""import physbuf, sys
ring = physbuf.create_ring("anon:64K,name={name}", "{name}")
print(flush=True)
ring.wait_readers()
ring.write(b"a" * 1024)
print(flush=True)
sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-Bc", program], **pipes) as killed:
        killed.stdout.readline()
        reader = physbuf.attach(name).blocks("1K", follow=True, timeout=100, **way)
        killed.stdout.readline()
        assert seen(next(reader)) == (0, False, b"a" * KIB)
        reader.release()
        killed.kill()
    with pytest.raises(TimeoutError):
        reader.read(0.01)

    with named_ring(name) as finished:
        finished.write(b"b" * (KIB + 5))
        assert seen(next(reader)) == (0, True, b"b" * KIB)
    assert seen(next(reader)) == (KIB, False, b"b" * 5)
    with pytest.raises(TimeoutError):
        reader.read(0)

    changed = named_ring(name, header={"datatype": "ri16_le", "channels": 3})
    changed.write(b"c" * 2040)
    block = next(reader)
    assert seen(block) == (0, True, b"c" * 1020) and block.array.shape == (170, 3)
    assert seen(next(reader)) == (1020, False, b"c" * 1020)
    assert reader.lost == 0 and len(changed.status().readers) == 1


def test_loss_adds_up_and_includes_a_start_that_was_missed(name, way):
    with named_ring(name, "4K") as first:
        reader = physbuf.attach(name).blocks("1K", follow=True, timeout=100, **way)
        first.drop(7)
        first.write(bytes(KIB))
    assert next(reader).skipped == 7
    reader.release()
    second = named_ring(name, "4K")
    for _ in range(6):
        second.write(bytes(KIB))
    block = next(reader)
    assert (block.position, block.skipped, block.restarted) == (2 * KIB, 2 * KIB, True)
    assert reader.lost == 7 + 2 * KIB


def test_a_writer_without_data_does_not_take_the_mark(name, way):
    reader = ended(name).blocks("1K", follow=True, **way)
    for data in [b"", bytes(KIB)]:
        with pytest.raises(TimeoutError):
            reader.read(0)
        with named_ring(name) as writer:
            with pytest.raises(TimeoutError):
                reader.read(0)
            writer.write(data)
    assert reader.read(100).restarted


def test_a_writer_that_took_its_memory_with_it_is_passed_over(name):
    reader = ended(name).blocks("1K", follow=True)
    kept = ended(name)  # the name, which the last process to close a ring removes
    physbuf.unlink(name)
    with pytest.raises(TimeoutError):
        reader.read(0.05)
    kept.close()
    with named_ring(name) as writer:
        writer.write(b"n" * KIB)
        assert seen(reader.read(100)) == (0, True, b"n" * KIB)
    assert reader.missed_streams == 1


def test_streams_that_came_and_went_between_reads_are_counted(name, way):
    reader = ended(name).blocks("1K", follow=True, timeout=100, **way)
    for brief, total in [(2, 2), (0, 2), (1, 3)]:
        for _ in range(brief):
            with named_ring(name) as writer:
                writer.write(b"x" * KIB)
        with named_ring(name) as writer:
            writer.write(b"y" * KIB)
            assert seen(next(reader)) == (0, True, b"y" * KIB)
            assert reader.missed_streams == total
            reader.release()
    named_ring(name).close()
    with pytest.raises(TimeoutError):
        reader.read(0)
    assert reader.missed_streams == 4
    named_ring(name).close()
    reader.close()
    assert reader.missed_streams == 5


def test_a_stream_that_can_still_be_read_is_not_missed(name, request):
    with named_ring(name) as first:
        reader = physbuf.attach(name).blocks("1K", follow=True, timeout=100, copy=False)
        first.write(b"a" * KIB)
    with physbuf.create_ring(f"anon:4K,name={name}-other", name) as second:
        request.addfinalizer(lambda: physbuf.unlink(f"{name}-other"))
        second.write(b"b" * KIB)
        for block in [(0, False, b"a" * KIB), (0, True, b"b" * KIB)]:
            assert seen(reader.read()) == block and reader.missed_streams == 0


def test_a_ring_that_does_not_suit_is_an_error_until_the_next(name):
    reader = ended(name, frames=4).blocks(follow=True)
    with named_ring(name), fails(errno.EINVAL, "frames="):
        reader.read(100)
    with named_ring(name, frames=4) as writer:
        writer.write(b"frame", tag=5)
        assert reader.read(100).frame.tag == 5 and reader.missed_streams == 1


def test_the_wait_for_a_writer_can_be_ended(name):
    ring = ended(name)
    reader = ring.blocks("1K", follow=True, timeout=100)
    threading.Timer(0.01, reader.interrupt).start()
    with pytest.raises(InterruptedError):
        next(reader)
    threading.Timer(0.01, ring.close).start()
    with pytest.raises(ValueError, match="closed"):
        next(reader)
    assert reader.closed and reader.lost == 0


def test_what_cannot_be_followed(name):
    with pytest.raises(ValueError, match="name"):
        physbuf.create_ring("4K").blocks("1K", follow=True)
    with fails(errno.EOPNOTSUPP, "descriptor"):
        named_ring(name).blocks("1K", follow=True).fileno()


def test_an_exception_during_a_restart_loses_nothing(name, way):
    """A restart takes milliseconds, and the mock driver has streams for few feeds."""
    buffer = physbuf.open(f"anon:4K,name={name}")
    with physbuf.create_ring(buffer, name):
        reader = physbuf.attach(name).blocks(4, follow=True, **way)
    for index, interruption in enumerate(at_every_point(41 if "gpu" in way else 5)):
        data = index.to_bytes(4)
        with physbuf.create_ring(buffer, name) as writer:
            writer.drop(1)
            writer.write(data + b"more")
            block = None
            with interruption:
                block = reader.read(100)
            assert seen(block or reader.read(100)) == (0, True, data)
            assert seen(next(reader)) == (4, False, b"more")
            reader.release()
            assert reader.lost == index + 1 and len(writer.status().readers) == 1
    assert reader.missed_streams == 0
