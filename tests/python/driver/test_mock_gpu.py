# SPDX-License-Identifier: MIT
"""GPU memory and feeds, on the mock driver. Its queued work runs only when something waits."""

import ctypes
import errno
import itertools
import os
import weakref

import pytest
from support import (
    KIB,
    Interruption,
    OnlyCudaInterface,
    OnlyDlpack,
    at_every_point,
    fails,
    in_child,
    named_ring,
    pattern,
)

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


@pytest.mark.parametrize(("depth", "most"), [(None, 8), (16, 8), (6, 3)])
def test_a_feed_joins_many_blocks(depth, most):
    data, sizes = b"", set()
    for block in full_ring(64).blocks("1K", gpu=0, many=8, depth=depth, start=0, timeout=100):
        assert block.position == len(data) and block.array.shape == (len(block), 1)
        data += on_host(block, len(block))
        sizes.add(len(block) // KIB)
    assert data == bytes(pattern(64 * KIB)) and 1 < max(sizes) <= most


def test_joined_blocks_that_are_kept_count_towards_the_depth():
    with fails(errno.ENOBUFS, "all 8 of the feed's blocks"):
        list(full_ring(64).blocks("1K", gpu=0, many=4, depth=8, start=0, timeout=100))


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


def test_a_read_that_is_interrupted_at_any_point_loses_nothing():
    ring = physbuf.create_ring("64K")
    reader = ring.blocks("1K", gpu=0, depth=4)
    for index, interruption in enumerate(at_every_point()):
        ring.write(pattern(KIB, index))
        block = None
        with interruption:
            block = reader._next()
        block = block or next(reader)
        assert (block.position, on_host(block, KIB)) == (index * KIB, bytes(pattern(KIB, index)))
    assert reader.lost == 0


@pytest.mark.parametrize("follow", [False, True])
def test_a_block_that_is_ready_takes_no_python_code(name, follow):
    ring, interruption = named_ring(name), Interruption(0)
    reader = ring.blocks("1K", gpu=0, depth=4, follow=follow)
    ring.write(pattern(KIB))
    with interruption:
        block = next(reader)
    assert not interruption.error and on_host(block, KIB) == bytes(pattern(KIB))


def test_a_dropped_reader_closes_without_running_python_code():
    ring = full_ring(8)
    reader = ring.blocks("1K", gpu=0, start=0)
    block, interruption = next(reader), Interruption(0)
    with interruption:
        del reader
    assert block and not ring.status().readers


@pytest.mark.parametrize("declared", [False, True])
def test_a_block_is_not_reused_before_another_stream_is_done(declared):
    result, side = physbuf.open("gpu:64K"), new_stream()
    stream = Stream() if declared else None
    for block in full_ring(64).blocks("1K", gpu=0, depth=4, start=0, timeout=100, stream=stream):
        physbuf.copy(result[block.position : block.position + KIB], block.array, stream=side)
    assert on_host(result, 64 * KIB) == bytes(pattern(64 * KIB))


@pytest.mark.parametrize("exported", [False, True])
def test_a_block_outlives_the_stream_of_its_reader(exported):
    result, stream = physbuf.open("gpu:1K"), new_stream()
    with full_ring(8).blocks("1K", gpu=0, start=0, stream=stream) as reader:
        block = next(reader)
        if exported:
            block.__dlpack__(stream=stream)
    other = new_stream()
    assert not driver.cuStreamDestroy_v2(ctypes.c_void_p(stream))
    physbuf.copy(result, block, stream=other)
    assert on_host(result, KIB) == bytes(pattern(8 * KIB)[:KIB])


def pinned(data):
    buffer = physbuf.open(f"anon:{len(data)},cuda=on")
    buffer[:] = data
    return buffer


def on_gpu(data):
    buffer = physbuf.open(f"gpu:{len(data)}")
    buffer[:] = data
    return buffer


def through_a_file(array, path):
    with physbuf.File(path, "w") as file:
        file.write(array)
    return path.read_bytes()


def through_a_ring(array, path):
    ring = physbuf.create_ring("4K")
    ring.write(array)
    return bytes(ring.buffer)


def through_another_stream(array, path):
    result = pinned(bytes(4 * KIB))
    physbuf.copy(result, array, stream=new_stream())
    return bytes(result)


def read_by_the_driver(address):
    """As a consumer does on the default stream, without the package."""
    result, context = ctypes.create_string_buffer(4 * KIB), ctypes.c_void_p()
    assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not driver.cuCtxPushCurrent_v2(context)
    assert not driver.cuMemcpy(result, ctypes.c_void_p(address), ctypes.c_size_t(4 * KIB))
    assert not driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    return result.raw


def through_dlpack(array, path):
    array.__dlpack__()
    return read_by_the_driver(array.address)


def through_the_interface(array, path):
    return read_by_the_driver(array.__cuda_array_interface__["data"][0])


@pytest.mark.parametrize(
    ("make", "read"),
    [
        *itertools.product(
            [pinned, on_gpu],
            [through_a_file, through_a_ring, through_another_stream, through_dlpack],
        ),
        (on_gpu, through_the_interface),
        (on_gpu, lambda array, _: on_host(array[:], 4 * KIB)),
        (pinned, lambda array, _: bytes(array)),
    ],
)
def test_every_use_follows_a_queued_copy(make, read, tmp_path):
    source, result = on_gpu(pattern(4 * KIB)), make(bytes(4 * KIB))
    physbuf.copy(result, source, stream=new_stream())
    assert read(result, tmp_path / "file") == bytes(pattern(4 * KIB))


def test_a_write_follows_a_queued_copy_of_its_destination_and_nothing_else_does():
    source, result = pinned(pattern(8 * KIB)), on_gpu(bytes(4 * KIB))
    physbuf.copy(result, source[: 4 * KIB], stream=new_stream())
    physbuf.fill(source[4 * KIB :], 0)
    assert read_by_the_driver(result.address) == bytes(4 * KIB)
    physbuf.fill(source, 0)
    assert on_host(result, 4 * KIB) == bytes(pattern(8 * KIB)[: 4 * KIB])


def test_a_child_forgets_the_queued_copies():
    source, result = on_gpu(pattern(4 * KIB)), pinned(bytes(4 * KIB))
    physbuf.copy(result, source, stream=new_stream())
    assert in_child(lambda: os._exit(physbuf._core.has_copies())) == 0
    assert bytes(result) == bytes(pattern(4 * KIB))


def test_a_copy_that_is_interrupted_is_followed_if_it_was_queued():
    source, result, stream = pinned(bytes(4 * KIB)), on_gpu(bytes(4 * KIB)), new_stream()
    for interruption in at_every_point():
        physbuf.fill(source, 1)
        with interruption:
            physbuf.copy(result, source, stream=stream)
        physbuf.fill(source, 2)
        physbuf.copy(bytearray(1), result[:1], stream=stream)  # to pageable memory, so it waits
        assert 2 not in on_host(result, 4 * KIB)


def test_a_publish_follows_the_copies_into_its_claims(name):
    ring = physbuf.create_ring(f"anon:4K,cuda=on,name={name}")
    source, stream = on_gpu(b"a" * 3 * KIB), Stream()
    reader = ring.blocks("3K")
    for _ in range(3):  # the second and the third claim wrap around
        ring.buffer[:] = bytes(4 * KIB)
        claim = ring.claim("3K")
        physbuf.copy(claim, source, stream=stream)
        ring.publish(claim.position + len(claim))
        assert bytes(next(reader)) == b"a" * 3 * KIB


def test_a_block_in_place_is_released_after_its_copy():
    ring, result = physbuf.create_ring(pinned(bytes(4 * KIB))), on_gpu(bytes(4 * KIB))
    reader = ring.blocks("4K", copy=False)
    ring.write(pattern(4 * KIB))
    physbuf.copy(result, next(reader), stream=new_stream())
    reader.release()
    ring.write(bytes(4 * KIB))
    assert on_host(result, 4 * KIB) == bytes(pattern(4 * KIB))


@pytest.mark.parametrize("spec", ["4K,cuda=on", "4K,cuda=off"])
@pytest.mark.parametrize(
    "then",
    [
        lambda ring: ring.write(b"next"),
        lambda ring: ring.cancel(ring.claim(4)),
        lambda ring: ring.drop(4),
        physbuf.Writer.flush,
        physbuf.Writer.drain,
        physbuf.Writer.finish,
        physbuf.Writer.close,
    ],
)
def test_a_writer_waits_for_its_queued_writes_and_lets_go_of_their_streams(spec, then):
    ring, source, stream = physbuf.create_ring(spec), on_gpu(pattern(KIB)), Stream()
    reader, kept = ring.blocks("1K", lossy=True), weakref.ref(stream)
    ring.write(source, stream=stream)
    del stream
    assert kept()
    then(ring)
    assert not kept() and bytes(reader.read(0)) == bytes(pattern(KIB))


def test_queued_writes_are_split_at_the_end_and_an_update_comes_after_them():
    ring, stream = physbuf.create_ring("4K,cuda=on", header={"gain": 0}), new_stream()
    sources = [on_gpu(pattern(3 * KIB, seed)) for seed in range(2)]
    for source in sources:
        ring.write(source, stream=stream)
    ring.update({"gain": 1})
    ring.write(b"x" * KIB)
    ring.finish()
    blocks = list(ring.blocks("1K", start=3 * KIB))
    assert b"".join(map(bytes, blocks)) == bytes(pattern(3 * KIB, 1)) + b"x" * KIB
    assert [block.header["gain"] for block in blocks] == ["0", "0", "0", "1"]


def test_an_update_after_a_failed_write_applies_to_the_next():
    class Controls(ctypes.Structure):
        _fields_ = [("_", ctypes.c_void_p), ("gpus", ctypes.c_int), ("events_fail", ctypes.c_bool)]

    ring, source = physbuf.create_ring("4K,cuda=on", header={"gain": 0}), on_gpu(pattern(KIB))
    reader, controls = ring.blocks("1K"), Controls.in_dll(driver, "driver_controls")
    controls.events_fail = True
    try:
        ring.write(source, stream=new_stream())
        with pytest.raises(OSError, match="write at position 0 failed"):
            ring.update({"gain": 1}, timeout=0)
    finally:
        controls.events_fail = False
    ring.write(b"x" * KIB)
    block = reader.read(0)
    assert (block.position, block.skipped, block.header["gain"]) == (0, KIB, "1")


def test_a_queued_write_that_is_interrupted_is_published_whole_or_not_at_all():
    ring, source, stream = physbuf.create_ring("4K,cuda=on", frames=8), on_gpu(b"some"), Stream()
    reader = ring.blocks()
    for interruption in at_every_point():
        with interruption:
            ring.write(source, stream=stream, tag=1)
        ring.write(b"", missing=4)
        ring.write(b"next", tag=2)
        block = reader.read(0)
        if block.frame.tag == 1:
            assert bytes(block) == b"some"
            block = reader.read(0)
        assert (bytes(block), block.skipped) == (b"next", 4)


def test_a_cuda_interface_has_a_type():
    buffer, record = physbuf.open("gpu:4K"), [("a", "<i2"), ("", "|V2")]
    floats = OnlyCudaInterface(buffer, typestr="<c8", shape=(512,))
    records = OnlyCudaInterface(buffer, typestr="|V4", descr=record, shape=(1024,))
    physbuf.copy(floats, pattern(4 * KIB).view("<f4"))
    physbuf.copy(records, pattern(4 * KIB).view("<i2"))
    with pytest.raises(TypeError, match="float32 values, but the source int16"):
        physbuf.copy(floats, records)


def test_a_tensor_on_a_gpu_that_is_not_current(run):
    """A double of PyTorch, which exports a tensor only while its device is current."""
    run("""
        import contextlib, ctypes, os, sys, types, physbuf

        class Controls(ctypes.Structure):
            _fields_ = [("should_fail", ctypes.c_void_p), ("gpus", ctypes.c_int)]

        Controls.in_dll(ctypes.CDLL(os.environ["MOCK_DRIVER"]), "driver_controls").gpus = 2
        current = [0]

        @contextlib.contextmanager
        def device(gpu):
            current.append(gpu)
            yield
            current.pop()

        class Tensor:
            def __init__(self, gpu):
                self.buffer = physbuf.open(f"gpu:4,gpu={gpu}")
                self.__dlpack_device__ = self.buffer.__dlpack_device__

            def __dlpack__(self, **options):
                assert current[-1] == self.buffer.gpu
                return self.buffer.__dlpack__(**options)

        cuda = types.SimpleNamespace(device=device, is_initialized=lambda: False)
        sys.modules["torch"] = types.SimpleNamespace(Tensor=Tensor, cuda=cuda)
        first, second, result = Tensor(0), Tensor(1), bytearray(4)
        physbuf.copy(second, b"data")
        physbuf.copy(first, second, stream=0)
        physbuf.copy(result, first)
        assert result == b"data" and current == [0]
    """)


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
