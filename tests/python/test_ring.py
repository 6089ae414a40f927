# SPDX-License-Identifier: MIT
"""Writing and reading rings."""

import errno
import os
import select
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import KIB, MIB, fails, named_ring, pattern

import physbuf
from physbuf import _reader


@pytest.mark.parametrize("copy", [True, False])
def test_a_stream_from_another_thread(name, copy):
    data = pattern(1000 * KIB)
    writer = named_ring(name, header={"datatype": "ri16_le", "channels": 2, "sample_rate": 2.5e9})

    def write():
        with writer:
            writer.wait_readers(1, timeout=100)
            for start in range(0, data.size, 5000):
                writer.write(data[start : start + 5000], timeout=100)

    thread = threading.Thread(target=write)
    thread.start()
    with physbuf.attach(name) as ring:
        assert float(ring.header["sample_rate"]) == 2.5e9
        position = 0
        for block in ring.blocks("12K", copy=copy, timeout=100):
            assert (block.position, block.skipped) == (position, 0)
            expected = data[position : position + 12 * KIB].view("<i2").reshape(-1, 2)
            assert block.array.dtype == expected.dtype
            assert np.array_equal(block.array, expected)
            assert block.array.flags.writeable == copy
            position += len(block)
    thread.join()
    assert position == data.size


@pytest.mark.parametrize(
    ("datatype", "dtype"),
    [
        ("ru8", "u1"),
        ("ri8", "i1"),
        ("ru16_be", ">u2"),
        ("rf64_le", "<f8"),
        ("cf32_le", "<c8"),
        ("cf64_be", ">c16"),
        ("ci16_le", [("real", "<i2"), ("imag", "<i2")]),
        ("cu8", [("real", "u1"), ("imag", "u1")]),
    ],
)
def test_data_types(datatype, dtype):
    ring = physbuf.create_ring("4K", header={"datatype": datatype, "channels": 4})
    reader = ring.blocks(256)
    ring.write(pattern(256))
    array = next(reader).array
    assert array.dtype == ring.dtype == np.dtype(dtype)
    assert array.shape == (256 // ring.sample_size, 4)
    assert array.tobytes() == bytes(pattern(256))


def test_an_array_leaves_out_a_last_sample_that_is_not_whole():
    with physbuf.create_ring("4K", header={"datatype": "ru16_le"}) as ring:
        reader = ring.blocks(4)
        ring.write(b"\1\0\2")
    block = next(reader)
    assert (block.array.tolist(), len(block), block.segments[0].rows) == ([[1]], 3, slice(0, 1))


def test_the_header():
    ring = physbuf.create_ring("4K", header="\ufeff# a=1\r\n\r\n shape = 3x5 \r\nnote=a=é\nempty=")
    assert ring.header == {"shape": "3x5", "note": "a=é", "empty": ""}
    assert ring.shape == (3, 5)
    assert physbuf.create_ring("4K", header={"shape": (2, 8)}).shape == (2, 8)
    with pytest.raises(ValueError, match="one key=value line"):
        physbuf.create_ring("4K", header={"note": "a\ndatatype=ri8"})
    with pytest.raises(ValueError, match="comma"):
        physbuf.create_ring("4K", "a,group=0")
    with fails(errno.EINVAL, "datatype"):
        physbuf.create_ring("4K", header={"datatype": "int16"})


def test_the_header_is_the_one_that_the_library_parsed():
    ring = physbuf.create_ring("4K", header="site=a\rdatatype=ci16_le\r")
    assert (ring.sample_size, ring.header["site"]) == (4, "a")
    ring = physbuf.create_ring("4K", header={"note": "\u00a0a\u2028b\u00a0"})
    assert ring.header == {"note": "\u00a0a\u2028b\u00a0"}


@pytest.mark.parametrize(
    ("datatype", "good", "bad"),
    [
        ("cf32_le", ["<c8", "<f4", "u1"], ["<c16", ">c8", "<i4"]),
        ("ru16_le", ["<u2", "u1"], [">u2", "<i2", "i1"]),
        ("ci16_be", [">i2", [("real", ">i2"), ("imag", ">i2")]], ["<i2", ">c8"]),
        ("ru8", ["<c16", "i1"], []),
    ],
)
def test_write_takes_only_the_type_of_the_ring(datatype, good, bad):
    ring = physbuf.create_ring("4K", header={"datatype": datatype})
    for dtype in bad:
        with pytest.raises(TypeError, match="the ring holds"):
            ring.write(pattern(64).view(dtype))
    for dtype in good:
        ring.write(pattern(64).view(dtype))
    assert ring.status().position == 64 * len(good)


def test_bad_arguments_leave_no_reader():
    ring = physbuf.create_ring("4K", header={"datatype": "ri32_le"})
    with pytest.raises(ValueError, match="split a sample of 4 bytes"):
        ring.blocks(6)
    with fails(errno.EINVAL, "block size"):
        ring.blocks("many")
    with pytest.raises(ValueError, match="negative") as kept:
        ring.blocks(4, start=-1)
    with pytest.raises(ValueError, match="whole buffer"):
        physbuf.create_ring(physbuf.open("8K")[:4096])
    assert kept and not ring.status().readers


def test_a_lossy_reader_counts_what_it_missed():
    ring = physbuf.create_ring("16K")
    reader = ring.blocks("4K", lossy=True)
    for index in range(10):
        ring.write(bytes([index]) * 4096)
    ring.finish()
    blocks = list(reader)
    assert [block.array[0, 0] for block in blocks] == [6, 7, 8, 9]
    assert blocks[0].skipped == reader.lost == 6 * 4096
    reader.close()
    assert reader.lost == 6 * 4096


def test_a_copy_that_was_overrun_is_withheld(monkeypatch, copies_in_python):
    ring = physbuf.create_ring("16K")
    reader = ring.blocks("4K", lossy=True)
    ring.write(b"a" * 4096)

    def overrun(view):
        monkeypatch.undo()
        for letter in b"bcde":
            ring.write(bytes([letter]) * 4096)
        ring.finish()
        return _reader.duplicate(view)

    monkeypatch.setattr(_reader, "duplicate", overrun)
    blocks = [(block.position, block.skipped, bytes(block)[:1]) for block in reader]
    assert blocks[0] == (4096, 4096, b"b")
    assert sum(skipped for _, skipped, _ in blocks) == reader.lost == 4096


@pytest.mark.parametrize("read", [next, physbuf.Reader.read])
def test_a_copy_that_a_card_overran_is_withheld(read):
    """Only a release asks a watched card where it is, so the first copy is made, and is stale."""
    ring, counter = physbuf.create_ring("4K", writer="watched", lead=64), physbuf.open("4K")
    ring.watch(counter[:8])
    reader = ring.blocks("1K")
    counter[:8] = struct.pack("Q", 3 * KIB)
    ring.publish(3 * KIB)
    counter[:8] = struct.pack("Q", 4 * KIB)
    block = read(reader)
    assert block.position == block.skipped == reader.lost >= KIB


@pytest.mark.parametrize("copy", [True, False])
def test_many_joins_the_blocks_that_are_ready(copy):
    ring, data = physbuf.create_ring("16K"), bytes(pattern(12 * KIB + 5))
    reader = ring.blocks("1K", many=4, copy=copy)
    ring.write(data[:KIB])
    assert bytes(reader.read(0)) == data[:KIB]
    ring.write(data[KIB : 7 * KIB])
    ring.drop(9)
    ring.write(data[7 * KIB :])
    ring.finish()
    blocks = [(block.position // KIB, block.skipped, bytes(block)) for block in reader]
    assert [block[:2] for block in blocks] == [(1, 0), (5, 0), (7, 9), (11, 0), (12, 0)]
    assert b"".join(block[2] for block in blocks) == data[KIB:]
    with pytest.raises(ValueError, match="at least 1"):
        ring.blocks("1K", many=0)


@pytest.mark.parametrize("lossy", [False, True])
def test_large_blocks_that_are_copied_ahead_are_checked_one_by_one(lossy, monkeypatch):
    monkeypatch.setattr(physbuf._ring, "AHEAD_CPUS_MIN", 1)
    ring, data = physbuf.create_ring("8M"), pattern(12 * MIB)
    reader = ring.blocks("1M", lossy=lossy)
    ring.write(data[: 7 * MIB + 5])
    blocks = [next(reader), next(reader)]
    assert blocks[1].address == blocks[0].address + MIB
    assert ring.status().readers[0].position == 2 * MIB
    ring.write(data[7 * MIB + 5 : (11 if lossy else 10) * MIB])
    ring.finish()
    blocks += reader
    expected = [0, 1, *range(3, 11)] if lossy else range(10)
    assert [block.position // MIB for block in blocks] == list(expected)
    assert all(bytes(block) == bytes(data[block.position :][:MIB]) for block in blocks)
    assert reader.lost == lossy * MIB


def test_nothing_is_copied_ahead_of_the_published_position(monkeypatch):
    monkeypatch.setattr(physbuf._ring, "AHEAD_CPUS_MIN", 1)
    ring, data = physbuf.create_ring("8M"), pattern(4 * MIB)
    reader = ring.blocks("1M")
    ring.write(data[:-1])
    blocks = [next(reader)]
    ring.write(bytes([data[-1] | 1]))
    blocks += [next(reader) for _ in range(3)]
    assert bytes(blocks[3])[-1] == data[-1] | 1


def test_threads_that_share_a_reader_get_each_block_once():
    ring, data = physbuf.create_ring("4M"), pattern(4096 * KIB)
    reader = ring.blocks("4K")
    ring.write(data)
    ring.finish()
    with ThreadPoolExecutor(4) as pool:
        blocks = [block for part in pool.map(list, [reader] * 4) for block in part]
    blocks.sort(key=lambda block: block.position)
    assert b"".join(map(bytes, blocks)) == bytes(data)


def test_an_interrupted_copy_loses_nothing(monkeypatch, copies_in_python):
    ring = physbuf.create_ring("16K")
    reader = ring.blocks("4K")
    ring.write(pattern(8192))

    def interrupt(view):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(_reader, "duplicate", interrupt)
    with pytest.raises(KeyboardInterrupt):
        next(reader)
    assert bytes(next(reader)) + bytes(next(reader)) == bytes(pattern(8192))


@pytest.mark.parametrize("check", [next, physbuf.Reader.__exit__, lambda reader: reader.release()])
def test_reading_in_place_raises_after_an_overrun(check):
    ring = physbuf.create_ring("16K")
    reader = ring.blocks("4K", lossy=True, copy=False)
    ring.write(bytes(4096))
    assert next(reader).address == ring.buffer.address
    for _ in range(4):
        ring.write(bytes(4096))
    with fails(errno.ESTALE, "overwritten"):
        check(reader)
    assert reader.lost == 4096


def test_a_block_outlives_everything_but_holds_nothing_back(name):
    writer = named_ring(name, "16K")
    with physbuf.attach(name) as ring:
        reader = ring.blocks("12K", copy=False)
        writer.write(bytes(12 * KIB))
        next(reader)
        reader.release()
        writer.write(pattern(12 * KIB))
        array = next(reader).array  # it wraps around, so it is in the mirror mapping
        with pytest.raises(TimeoutError):
            writer.claim("8K", timeout=0)
    assert reader.closed
    claim = writer.claim("4K", timeout=0)
    writer.close()
    del writer, ring, reader
    physbuf.fill(claim, 0)
    assert array.tobytes() == bytes(pattern(12 * KIB))


def test_leaving_a_loop_closes_its_reader():
    ring = physbuf.create_ring("4K")
    ring.write(bytes(4096))
    for block in ring.blocks("1K", start=0, copy=False):
        assert len(ring.status().readers) == 1 and block.position == 0
        break
    assert not ring.status().readers


def test_frames():
    ring = physbuf.create_ring("16K", frames=8, max_frame="4K")
    reader = ring.blocks()
    ring.write(b"first", time_ns=-5, tag=2**64 - 1)
    claim = ring.claim("4K")
    claim.array[:3, 0] = list(b"two")
    ring.publish_frame(claim.position, 3, missing=7)
    ring.write(b"3")
    ring.finish()
    assert [(bytes(block), block.skipped, block.frame) for block in reader] == [
        (b"first", 0, (0, 5, -5, 0, 2**64 - 1, 0)),
        (b"two", 7, (5, 3, 0, 7, 0, 7)),
        (b"3", 0, (8, 1, 0, 0, 0, 7)),
    ]
    with pytest.raises(ValueError, match="frames="):
        physbuf.create_ring("4K").write(b"x", tag=1)


def test_a_frame_that_is_rejected_leaves_no_claim():
    ring = physbuf.create_ring("16K", frames=8, max_frame="4K", header={"datatype": "ri16_le"})
    reader = ring.blocks()
    with fails(errno.EMSGSIZE):
        ring.write(bytes(8 * KIB))
    with fails(errno.EINVAL):
        ring.write(b"odd")
    ring.write(b"", missing=4)
    ring.write(b"even")
    block = next(reader)
    assert (bytes(block), block.position, block.skipped) == (b"even", 0, 4)


def test_write_never_publishes_an_unwritten_claim():
    ring = physbuf.create_ring("16K")
    claim = ring.claim(100)
    with fails(errno.EBUSY, "claimed but not published"):
        ring.write(b"x")
    ring.publish(claim.position + len(claim))
    ring.write(b"x")
    assert ring.status().position == 101


@pytest.mark.parametrize(("block_size", "named"), [(3008, True), (4096, True), (4096, False)])
def test_a_write_that_fits_no_claim_is_split(name, block_size, named):
    spec = f"anon:4K,name={name}" if named else "anon:4K"  # only the first has a mirror mapping
    ring = physbuf.create_ring(spec, header={"datatype": "cf32_le"})
    data = bytes(pattern(10 * 3000))
    reader = ring.blocks(block_size, timeout=100)
    ring.write(data[:3000])
    with pytest.raises(TimeoutError) as caught:
        ring.write(data[3000:6000], timeout=0.01)
    written = 3000 + caught.value.characters_written
    assert written == ring.status().position >= block_size and written % 8 == 0
    with ThreadPoolExecutor() as pool:
        received = pool.submit(lambda: b"".join(map(bytes, reader)))
        with ring:
            for start in range(written, len(data), 3000):
                ring.write(data[start : start + 3000], timeout=100)
    assert received.result() == data


def test_cancelling_a_claim_leaves_the_earlier_ones():
    ring = physbuf.create_ring("16K")
    first = ring.claim(100)
    ring.cancel(ring.claim(200))
    with fails(errno.EBUSY, "100 bytes at position 0"):
        ring.write(b"x")
    ring.publish(len(first))
    ring.write(b"x")
    assert ring.status().position == 101


def test_drops_are_loss_and_padding_is_not():
    ring = physbuf.create_ring("16K", writer="card", lead="4K", frames=8)
    reader = ring.blocks()
    ring.publish_frame(0, 1000)
    ring.pad(24)
    ring.drop(7)
    ring.drop("1K", estimate=True)
    ring.publish_frame(1024, 1000)
    ring.finish()
    assert [(block.position, block.skipped) for block in reader] == [(0, 0), (1024, 1031)]
    assert (reader.lost, ring.status().missing, ring.status().estimated) == (1031, 1031, 1024)


def test_drain_waits_for_the_holding_readers():
    ring = physbuf.create_ring("4K")
    reader = ring.blocks("1K")
    ring.write(b"tail")
    ring.finish()
    with pytest.raises(TimeoutError):
        ring.drain(0.01)
    assert len(next(reader)) == 4
    ring.drain(0)


@pytest.mark.parametrize("copy", [True, False])
def test_an_exceeded_lead_names_the_blocks_to_distrust(copy):
    ring = physbuf.create_ring("16K", writer="card", lead="4K")
    reader = ring.blocks("4K", copy=copy)
    ring.publish(4 * KIB)
    next(reader)
    reader.release()
    with fails(errno.EOVERFLOW):
        ring.publish(20 * KIB)
    ring.finish()
    with pytest.raises(OSError, match="lead") as caught:
        next(reader)
    error = caught.value
    assert (error.errno, error.position, error.size) == (errno.EOVERFLOW, 0, 4 * KIB)
    assert error.skipped == 4 * KIB and ring.status().lead_exceeded == 1
    assert sum(map(len, reader)) + reader.lost == 20 * KIB


def test_the_end_of_a_stream():
    with physbuf.create_ring("4K") as ring:
        finished = ring.blocks("1K")
        ring.write(b"tail")
    assert [bytes(block) for block in finished] == [b"tail"]
    with pytest.raises(ValueError, match="the ring is closed"):
        ring.write(b"x")

    with pytest.raises(KeyError), physbuf.create_ring("4K") as ring:
        abandoned = ring.blocks("1K")
        raise KeyError
    with fails(errno.EOWNERDEAD):
        next(abandoned)


def test_a_writer_that_is_killed(name):
    program = f"""import physbuf, sys
ring = physbuf.create_ring("anon:4K,name={name}", "{name}")
print(flush=True)
sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-Bc", program], **pipes) as writer:
        writer.stdout.readline()
        reader = physbuf.attach(name).blocks("1K", timeout=100)
        writer.kill()
    with fails(errno.EOWNERDEAD):
        next(reader)


def test_timeouts_interrupts_seeks_and_descriptors():
    ring = physbuf.create_ring("4K")
    reader = ring.blocks("1K", timeout=0.06)
    with pytest.raises(TimeoutError, match="not published"):
        next(reader)
    with pytest.raises(TimeoutError):
        reader.read()
    with pytest.raises(ValueError, match="timeout"):
        reader.read(float("nan"))
    assert not select.select([reader], [], [], 0)[0]
    ring.write(bytes(3 * KIB))
    assert select.select([reader], [], [], 100)[0]
    reader.interrupt()
    with pytest.raises(InterruptedError):
        next(reader)
    assert reader.read(0).position == 0
    reader.seek("2K")
    assert reader.read(0).position == 2048


def test_attach_waits_for_a_living_writer(name):
    with pytest.raises(FileNotFoundError):
        physbuf.attach(name)
    with pytest.raises(TimeoutError, match="no ring named"):
        physbuf.attach(name, timeout=0.02)
    with pytest.raises(OSError, match="name") as error:
        physbuf.attach("a/b/c", timeout=None)
    assert error.value.errno == errno.EINVAL

    with named_ring(name) as old:
        old.finish()
        physbuf.attach(name).close()
        with pytest.raises(TimeoutError, match="has ended"):
            physbuf.attach(name, timeout=0.02)

    writers = []
    timer = threading.Timer(0.1, lambda: writers.append(named_ring(name, header={"take": 2})))
    timer.start()
    with physbuf.attach(name, timeout=100) as ring:
        assert ring.header["take"] == "2"
    timer.join()


def test_a_reader_that_waited_is_owed_the_start(name):
    writers = []

    def write_three_laps():
        writers.append(named_ring(name, "4K"))
        for _ in range(3):
            writers[0].write(bytes(4 * KIB))
        writers[0].finish()

    timer = threading.Timer(0.1, write_three_laps)
    timer.start()
    with physbuf.attach(name, timeout=100) as ring:
        timer.join()
        reader = ring.blocks("4K")
        assert [(block.position, block.skipped) for block in reader] == [(8 * KIB, 8 * KIB)]
        assert reader.lost == 8 * KIB


def test_status(name):
    writer = named_ring(name, writer="card", lead="1K")
    reader = physbuf.attach(name).blocks("1K")
    writer.publish(1000)
    status = writer.status()
    assert (status.name, status.owner, status.writer_pid) == (name, os.geteuid(), os.getpid())
    assert (status.size, status.lead, status.position) == (64 * KIB, KIB, 1000)
    assert (status.writer, status.state) == ("card", "running")
    assert status.readers == ((os.getpid(), False, 0, 1000, reader.lost),)
    assert status in physbuf.list_rings()


def test_a_watched_card():
    ring, counter = physbuf.create_ring("4K", writer="watched", lead=64), physbuf.open("4K")
    with pytest.raises(ValueError, match="8 aligned bytes"):
        ring.watch(counter[4:12])
    ring.watch(counter[8:16])
    reader = ring.blocks("1K", copy=False)
    counter[8:16] = struct.pack("Q", 1024)
    ring.publish(1024)
    next(reader)
    counter[8:16] = struct.pack("Q", 8192)
    counter.close()
    with fails(errno.ESTALE):
        reader.release()
