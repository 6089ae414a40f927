# SPDX-License-Identifier: MIT
"""GPU memory and feeds, on the mock driver. Its queued work runs only when something waits."""

import ctypes
import errno
import os

import pytest
from support import KIB, OnlyCudaInterface, OnlyDlpack, fails, in_child, pattern

import physbuf

driver = ctypes.CDLL(os.environ["MOCK_DRIVER"])


def on_host(array, size):
    result = bytearray(size)
    physbuf.copy(result, array)
    return bytes(result)


@pytest.mark.parametrize("present", [lambda array: array, OnlyDlpack, OnlyCudaInterface])
def test_round_trip(present):
    buffer = physbuf.open("gpu:64K")
    physbuf.copy(present(buffer[100:]), pattern(64 * KIB - 100))
    assert on_host(present(buffer[100:]), 64 * KIB - 100) == bytes(pattern(64 * KIB - 100))


def test_the_cpu_cannot_reach_gpu_memory():
    buffer = physbuf.open("gpu:4K")
    assert (buffer.gpu, buffer.__dlpack_device__(), buffer.cuda_state) == (0, (2, 0), "device")
    with pytest.raises(BufferError, match="on GPU 0"):
        memoryview(buffer)
    with pytest.raises(BufferError, match="not on DLPack device"):
        buffer.__dlpack__(dl_device=(1, 0))
    with fails(errno.EOPNOTSUPP, "mapped"):
        memoryview(buffer.host)
    assert not hasattr(physbuf.open("4K"), "__cuda_array_interface__")


def test_a_cuda_interface_is_checked_and_outlives_close():
    buffer = physbuf.open("gpu:4K")
    physbuf.fill(buffer, 7)
    with pytest.raises(ValueError, match="not C-contiguous"):
        physbuf.fill(OnlyCudaInterface(buffer, shape=(2, 8), strides=(1, 2)), 0)
    with fails(errno.EFAULT):
        physbuf.fill(OnlyCudaInterface(buffer, shape=(1 << 40,)), 0)
    with fails(errno.EACCES):
        physbuf.fill(OnlyCudaInterface(buffer, data=(buffer.address, True)), 0)
    array = OnlyCudaInterface(buffer, shape=(2, 1, 2048), strides=(2048, 5, 1), stream=1)
    buffer.close()
    assert on_host(array, 4096) == b"\7" * 4096


def full_ring(blocks, **options):
    ring = physbuf.create_ring("64K", **options)
    ring.write(pattern(blocks * KIB))
    ring.finish()
    return ring


def test_a_feed_delivers_every_block_with_its_shape():
    ring = full_ring(64, header={"datatype": "ci16_le", "channels": 2})
    data = b""
    for block in ring.blocks("1K", gpu=0, depth=3, start=0):
        assert (block.array.shape, block.array.typestr) == ((128, 2, 2), "<i2")
        data += on_host(OnlyDlpack(block.array), KIB)
    assert data == bytes(pattern(64 * KIB))


def test_a_feed_of_frames():
    ring = physbuf.create_ring("64K", frames=8, max_frame="1K")
    reader = ring.blocks(gpu=0)
    ring.write(b"frame", tag=3)
    block = next(reader)
    assert (on_host(block, 5), block.frame.tag) == (b"frame", 3)


def new_stream():
    context, stream = ctypes.c_void_p(), ctypes.c_void_p()
    assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not driver.cuCtxPushCurrent_v2(context)
    assert not driver.cuStreamCreate(ctypes.byref(stream), 1)
    assert not driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    return stream.value


class Stream:
    def __init__(self):
        self.cuda_stream = new_stream()


@pytest.mark.parametrize("make_stream", [Stream, new_stream])
def test_a_block_is_not_reused_before_its_stream_is_done(make_stream):
    result = physbuf.open("gpu:64K")
    stream = make_stream()
    with full_ring(64).blocks("1K", gpu=0, depth=4, start=0, timeout=100) as reader:
        for block in reader:
            physbuf.copy(result[block.position : block.position + KIB], block, stream=stream)
    physbuf.copy(bytearray(1), result[:1], stream=stream)  # to pageable memory, so it waits
    assert on_host(result, 64 * KIB) == bytes(pattern(64 * KIB))


def test_blocks_that_are_kept_stay_intact():
    ring = full_ring(8)
    reader = ring.blocks("1K", gpu=0, depth=4, start=0)
    kept = [OnlyCudaInterface(next(reader).array) for _ in range(4)]
    with fails(errno.ENOBUFS, "all 4 of the feed's blocks"):
        next(reader)
    del kept[1:]
    assert [block.position for block in reader] == [4 * KIB, 5 * KIB, 6 * KIB, 7 * KIB]
    reader.close()
    ring.close()
    assert on_host(kept[0], KIB) == bytes(pattern(8 * KIB)[:KIB])


def test_an_interrupted_read_loses_nothing(monkeypatch):
    reader = full_ring(8).blocks("1K", gpu=0, start=0)

    def interrupt(span):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(reader, "_make_block", interrupt)
    with pytest.raises(KeyboardInterrupt):
        next(reader)
    assert [block.position for block in reader] == list(range(0, 8 * KIB, KIB))


def test_a_block_does_not_keep_its_reader_open():
    ring = full_ring(8)
    block = next(ring.blocks("1K", gpu=0, start=0))
    assert not ring.status().readers
    assert on_host(block, KIB) == bytes(pattern(8 * KIB)[:KIB])


def test_a_child_can_drop_a_feed_and_its_blocks():
    reader = full_ring(8).blocks("1K", gpu=0, start=0)
    blocks = [next(reader)]

    def child():
        with fails(errno.EPERM):
            next(reader)
        with fails(errno.EPERM):
            on_host(blocks[0], KIB)
        blocks.clear()
        reader.close()

    assert in_child(child) == 0
    assert next(reader).position == KIB
