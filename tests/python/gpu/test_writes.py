# SPDX-License-Identifier: MIT
"""Writes to a ring that are queued on a stream, on a real GPU."""

import errno
import gc
import os
import signal
import threading

import cupy
import numpy as np
import pytest
import torch
from support import KIB, MIB, fails, pattern

import physbuf

DELAY = 100_000_000  # clock cycles: long enough for a write that does not wait to overtake it


@pytest.fixture(params=["4M,cuda=on", "4M,cuda=off"])
def spec(request):
    """Loading a kernel and setting a route up wait for the GPU, so both come first."""
    torch.cuda._sleep(1)
    with physbuf.create_ring(request.param) as ring:
        ring.write(filled(1).fill_(2), stream=torch.cuda.Stream())
    return request.param


def filled(byte, size=MIB):
    return torch.full((size,), byte, dtype=torch.uint8, device="cuda")


def slow_stream(cycles=DELAY):
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(cycles)
    return stream


def prepared_ring(spec, **options):
    ring = physbuf.create_ring(spec, **options)
    ring.buffer.prepare(0)
    return ring


def test_a_write_returns_at_once_and_is_published_with_no_further_call(spec):
    ring, tensor = prepared_ring(spec), filled(1)
    reader = ring.blocks("1M", timeout=30)
    with torch.cuda.stream(stream := slow_stream()):
        ring.write(tensor.fill_(2), stream=stream)
        ring.write(tensor.fill_(3), stream=stream)
    assert not stream.query() and ring.status().position == 0
    assert [bytes(next(reader)) for _ in range(2)] == [b"\2" * MIB, b"\3" * MIB]


@pytest.mark.parametrize("end", ["flush", "finish", "drain", "close"])
def test_a_write_keeps_its_tensor_until_it_is_published(spec, end):
    gc.collect()  # which could free other tensors meanwhile
    ring, before = prepared_ring(spec), torch.cuda.memory_allocated()
    reader = ring.blocks("1M", lossy=True)
    tensor = filled(4)
    ring.write(tensor, stream=slow_stream())
    del tensor
    filled(5)  # it would get the same memory
    assert torch.cuda.memory_allocated() == before + MIB
    getattr(ring, end)()
    assert torch.cuda.memory_allocated() == before
    assert bytes(reader.read(0)) == b"\4" * MIB


def test_a_write_follows_its_tensors_stream_and_the_next_use_follows_it(spec):
    ring, tensor = prepared_ring(spec), filled(1)
    with torch.cuda.stream(slow_stream()):
        ring.write(tensor.fill_(2), stream=torch.cuda.Stream())
    physbuf.fill(tensor, 3)
    ring.flush()
    assert bytes(ring.buffer[:MIB]) == b"\2" * MIB


def test_frames_from_two_streams_keep_the_order_of_the_calls(spec):
    first, second = filled(1, 100), cupy.full(200, 2, cupy.uint8)
    with prepared_ring(spec, frames=8) as ring:
        reader = ring.blocks()
        ring.write(first, stream=slow_stream(), time_ns=5, tag=1)
        ring.write(second, stream=cupy.cuda.Stream(non_blocking=True), missing=3, tag=2)
        ring.write(b"host", tag=3)
    assert [(bytes(block), block.frame.tag, block.frame.missing) for block in reader] == [
        (b"\1" * 100, 1, 0),
        (b"\2" * 200, 2, 3),
        (b"host", 3, 0),
    ]


def test_a_timeout_loses_nothing(spec):
    ring, tensor = prepared_ring(spec), filled(6, 4 * MIB)
    reader = ring.blocks("4M", timeout=30)
    ring.write(tensor, stream=(stream := slow_stream(3 * DELAY)))
    for call in [
        lambda: ring.write(tensor, stream=stream, timeout=0.001),
        lambda: ring.write(b"host", timeout=0.001),
        lambda: ring.claim(1, timeout=0.001),
        lambda: ring.flush(0.001),
        lambda: ring.drain(0.001),
    ]:
        with pytest.raises(TimeoutError):
            call()
    ring.finish()
    assert [bytes(block) for block in reader] == [b"\6" * 4 * MIB] and reader.lost == 0


def test_ctrl_c_ends_a_finish_which_can_be_repeated(spec):
    ring = prepared_ring(spec)
    reader = ring.blocks("1M")
    ring.write(filled(7), stream=(stream := slow_stream(6 * DELAY)))
    threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        ring.finish()
    assert not stream.query()
    ring.finish()
    assert [bytes(block) for block in reader] == [b"\7" * MIB]


def test_a_write_cannot_be_captured(spec):
    ring, tensor = prepared_ring(spec), filled(1)
    with torch.cuda.graph(torch.cuda.CUDAGraph()), fails(errno.EOPNOTSUPP, "captur"):
        ring.write(tensor.fill_(2), stream=torch.cuda.current_stream())
    ring.write(b"next")
    assert ring.status().position == 4


@pytest.mark.parametrize("declared", [False, True])
def test_from_a_ring_through_a_kernel_into_a_ring(spec, declared):
    """Each block goes out as it is and changed, in a size that does not divide the ring."""
    data, size, stream = pattern(6000 * KIB), 300 * KIB, torch.cuda.Stream()
    with physbuf.create_ring(len(data)) as source:
        blocks = source.blocks(size, gpu=0, depth=4, stream=0 if declared else None)
        source.write(data)
    ring, parts = physbuf.create_ring(spec), []
    reader = ring.blocks("4K", many=64, timeout=30)
    reading = threading.Thread(target=lambda: parts.extend(map(bytes, reader)))
    reading.start()
    with ring:
        for block in blocks:
            with torch.cuda.stream(stream):
                torch.cuda._sleep(DELAY // 50)
            ring.write(torch.from_dlpack(block) ^ 0xFF, stream=stream)
            ring.write(block, stream=stream)
    reading.join()
    rows = data.reshape(-1, size)
    assert b"".join(parts) == np.hstack([rows ^ 0xFF, rows]).tobytes()
