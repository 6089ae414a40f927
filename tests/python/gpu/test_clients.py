# SPDX-License-Identifier: MIT
"""PyTorch, CuPy and JAX, on a real GPU."""

import errno
import gc
import os
import threading

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support import KIB, MIB, OnlyCudaInterface, fails, pattern

import physbuf

SIZE = 4 * MIB
DELAY = 100_000_000  # clock cycles: long enough for a copy that does not wait to overtake it

FROM_NUMPY = {
    "torch": lambda array: torch.from_numpy(array).cuda(),
    "torch-cpu": torch.from_numpy,
    "torch-pinned": lambda array: torch.from_numpy(array).pin_memory(),
    "torch-interface": lambda array: OnlyCudaInterface(torch.from_numpy(array).cuda()),
    "cupy": cupy.asarray,
    "cupy-interface": lambda array: OnlyCudaInterface(cupy.asarray(array)),
    "jax": jnp.asarray,
    "jax-cpu": lambda array: jax.device_put(array, jax.devices("cpu")[0]),
    "buffer": lambda array: filled("4M", array),
    "gpu-buffer": lambda array: filled("gpu:4M", array),
}
FROM_DLPACK = {"torch": torch.from_dlpack, "cupy": cupy.from_dlpack, "jax": jnp.from_dlpack}


def filled(spec, array):
    buffer = physbuf.open(spec)
    buffer[:] = array
    return buffer


def to_numpy(array):
    """Without the library."""
    if isinstance(array, OnlyCudaInterface):
        array = array.array
    if isinstance(array, physbuf.Memory):
        array = torch.from_dlpack(array)
    if isinstance(array, torch.Tensor):
        return array.cpu().numpy()
    return array.get() if isinstance(array, cupy.ndarray) else np.asarray(array)


def address_of(array):
    if isinstance(array, torch.Tensor):
        return array.data_ptr()
    return array.data.ptr if isinstance(array, cupy.ndarray) else array.unsafe_buffer_pointer()


@pytest.mark.parametrize("source", FROM_NUMPY)
@pytest.mark.parametrize("destination", [kind for kind in FROM_NUMPY if "jax" not in kind])
def test_copy(destination, source):
    data = pattern(SIZE).view(np.int32).reshape(1024, -1)
    dst = FROM_NUMPY[destination](np.zeros_like(data))
    physbuf.copy(dst, FROM_NUMPY[source](data))
    assert to_numpy(dst).tobytes() == data.tobytes()


@pytest.mark.parametrize("kind", ["jax", "jax-cpu"])
def test_a_jax_array_is_no_destination(kind):
    array = FROM_NUMPY[kind](np.zeros(SIZE, np.uint8))
    with fails(errno.EACCES, "read-only"):
        physbuf.copy(array, pattern(SIZE))
    assert not to_numpy(array).any()


@pytest.mark.parametrize("kind", ["torch", "torch-cpu", "cupy"])
def test_bad_arrays(kind):
    array, buffer = FROM_NUMPY[kind](np.ones((64, 64), np.uint8)), physbuf.open("4K")
    with pytest.raises(ValueError, match="not C-contiguous"):
        physbuf.copy(array.T, buffer)
    with pytest.raises(ValueError, match="4032 bytes and the source 4096"):
        physbuf.copy(array[1:], buffer)
    assert to_numpy(array).all()
    physbuf.copy(array[1:], buffer[64:])
    assert to_numpy(array).sum() == 64 == to_numpy(array)[0].sum()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_tensor_that_is_more_than_its_bytes(device):
    tensor, buffer = torch.ones(512, dtype=torch.complex64, device=device), physbuf.open("4K")
    physbuf.copy(buffer, tensor)  # the next take the extension's shortcut
    with pytest.raises((BufferError, RuntimeError), match="conjugate"):
        physbuf.copy(buffer, tensor.conj())
    with pytest.raises((BufferError, RuntimeError), match="layout"):
        physbuf.copy(buffer, tensor.to_sparse())
    with pytest.raises((BufferError, RuntimeError), match="gradient"):
        physbuf.copy(tensor.requires_grad_(), buffer)


def test_a_type_that_numpy_lacks():
    source = torch.arange(256, device="cuda").bfloat16()
    result = torch.zeros(256, dtype=torch.bfloat16)
    physbuf.copy(result, source)
    assert torch.equal(result, source.cpu())


def test_explain_sees_the_gpu():
    buffer = physbuf.open("4M,cuda=off")
    assert "staged" in physbuf.explain(torch.empty(SIZE, dtype=torch.uint8).cuda(), buffer).text


@pytest.mark.parametrize(
    ("client", "spec"),
    [("torch", "4M"), ("jax", "4M"), *((client, "gpu:4M") for client in FROM_DLPACK)],
)
def test_from_dlpack_shares_the_memory_and_outlives_close(client, spec):
    with filled(spec, pattern(SIZE)) as buffer:
        buffer.prepare(0)
        array = FROM_DLPACK[client](buffer)
        assert address_of(array) == buffer.address
    del buffer
    gc.collect()
    physbuf.fill(physbuf.open(spec), 0)  # it would get the same memory, if that had been freed
    assert np.array_equal(to_numpy(array), pattern(SIZE))


@pytest.mark.parametrize("convert", [cupy.asarray, lambda a: torch.as_tensor(a, device="cuda")])
def test_the_cuda_interface_outlives_close(convert):
    with filled("gpu:4M", pattern(SIZE)) as buffer:
        array = convert(buffer)
        assert address_of(array) == buffer.address
    del buffer
    physbuf.fill(physbuf.open("gpu:4M"), 0)
    assert np.array_equal(to_numpy(array), pattern(SIZE))


def test_the_cpu_writes_to_mapped_gpu_memory():
    with physbuf.open("gpu:2M,mapped") as buffer:
        physbuf.fill(buffer, 0)
        tensor, array = torch.from_dlpack(buffer), np.frombuffer(buffer[4096:8192].host, np.uint8)
    array[:] = pattern(4096)
    assert np.array_equal(array[-8:], pattern(4096)[-8:])  # a read completes the writes
    assert np.array_equal(to_numpy(tensor)[4096:8192], pattern(4096))
    assert not to_numpy(tensor)[:4096].any()


def test_pytorch_cannot_write_to_read_only_memory():
    with pytest.raises(BufferError, match="read-only"):
        torch.from_dlpack(physbuf.open("4K,readonly"))


@pytest.mark.parametrize("client", ["torch", "cupy", "cupy-interface"])
def test_a_copy_waits_for_the_current_stream(client):
    result, stream = physbuf.open("4M,cuda=on"), cupy.cuda.Stream(non_blocking=True)
    tensor = torch.zeros(SIZE, dtype=torch.uint8, device="cuda")
    array = cupy.from_dlpack(tensor)
    tensor.fill_(0)  # loading a kernel waits for the GPU
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        torch.cuda._sleep(DELAY)
        tensor.fill_(9)
        assert not stream.done
        source = {"torch": tensor, "cupy": array}.get(client)
        physbuf.copy(result, OnlyCudaInterface(array) if source is None else source)
    assert bytes(result) == b"\x09" * SIZE


@pytest.mark.parametrize("client", ["torch", "cupy"])
def test_a_copy_on_a_stream_is_queued_in_order(client):
    source = filled("4M,cuda=on", pattern(SIZE))
    owner = cupy.cuda.Stream(non_blocking=True)
    stream = torch.cuda.ExternalStream(owner.ptr)
    with torch.cuda.stream(stream):
        tensor = torch.zeros(SIZE, dtype=torch.uint8, device="cuda")
        before = tensor.clone()
        torch.cuda._sleep(DELAY)
        before.copy_(tensor)
        physbuf.copy(tensor, source, stream=stream if client == "torch" else owner)
        assert not stream.query()
        assert np.array_equal(to_numpy(tensor), pattern(SIZE))
        assert not to_numpy(before).any()


def stream_of(data, **header):
    """A small ring, which a thread fills once it has a reader."""
    ring = physbuf.create_ring("1M", header=header)

    def write():
        with ring:
            ring.wait_readers(1, timeout=30)
            for part in data.reshape(-1, 256 * KIB):
                ring.write(part, timeout=30)

    threading.Thread(target=write, daemon=True).start()
    return ring


@pytest.mark.parametrize("how", ["default", "current", "declared", "interface", "two", "untold"])
def test_a_feed_into_a_slow_pytorch_loop(how):
    """Each block's kernel starts long after the loop has dropped the block."""
    data = pattern(SIZE)
    result = torch.zeros((SIZE // 4, 2), dtype=torch.int16, device="cuda")
    torch.cuda.synchronize()
    stream = torch.cuda.default_stream() if how == "default" else torch.cuda.Stream()
    ring = stream_of(data, datatype="ri16_le", channels=2)
    declared = stream if how == "declared" else None
    ran_ahead = False
    for block in ring.blocks("64K", gpu=0, depth=4, timeout=30, stream=declared):
        if how in ("declared", "two"):
            tensor = torch.from_dlpack(block.array)
        with torch.cuda.stream(stream):
            if how == "interface":
                tensor = torch.as_tensor(block.array, device="cuda")
            elif how == "untold":
                tensor = torch.from_dlpack(block.array.__dlpack__(stream=-1))
            elif how != "declared":
                tensor = torch.from_dlpack(block.array)
            ran_ahead |= not stream.query()
            torch.cuda._sleep(DELAY // 50)
            result[block.position // 4 :][: len(tensor)] = tensor
    torch.cuda.synchronize()
    assert to_numpy(result).tobytes() == data.tobytes()
    assert ran_ahead or how not in ("default", "current", "declared")


def test_a_feed_into_cupy_streams_that_are_dropped_at_once():
    data, result = pattern(SIZE), cupy.zeros((SIZE, 1), cupy.uint8)
    cupy.cuda.Device().synchronize()
    for block in stream_of(data).blocks("64K", gpu=0, depth=4, timeout=30):
        with cupy.cuda.Stream(non_blocking=True):
            with torch.cuda.stream(torch.cuda.ExternalStream(cupy.cuda.get_current_stream().ptr)):
                torch.cuda._sleep(DELAY // 50)
            result[block.position :][: len(block)] = cupy.from_dlpack(block.array)
    cupy.cuda.Device().synchronize()
    assert to_numpy(result).tobytes() == data.tobytes()


def test_a_feed_into_jax():
    data = pattern(SIZE)
    reader = stream_of(data).blocks("64K", gpu=0, depth=16, timeout=30)
    parts = [jnp.from_dlpack(block.array) ^ 0xFF for block in reader]
    assert b"".join(to_numpy(part).tobytes() for part in parts) == (data ^ 0xFF).tobytes()


def test_a_block_of_a_feed_has_its_header():
    ring = physbuf.create_ring("1M", header={"frequency": 1})
    ring.write(bytes(64 * KIB))
    ring.update({"frequency": 2})
    ring.write(bytes(32 * KIB))
    ring.update({"frequency": 3})
    ring.write(bytes(32 * KIB))
    ring.finish()
    with ring.blocks("64K", gpu=0, depth=4, start=0, timeout=30) as reader:
        first, second = reader
    assert (first.gpu, first.header["frequency"], second.header["frequency"]) == (0, "1", "2")
    assert [(segment.rows.start, segment.header["frequency"]) for segment in second.segments] == [
        (0, "2"),
        (32 * KIB, "3"),
    ]


def test_a_tensor_outlives_its_feed():
    with physbuf.create_ring("1M", header={"datatype": "cf32_le"}) as ring:
        reader = ring.blocks("1M", gpu=0)
        ring.write(np.arange(MIB // 8, dtype=np.complex64) * 1j)
    with reader:
        tensor = torch.from_dlpack(next(reader).array)
    physbuf.fill(physbuf.open("gpu:64M"), 0)
    assert np.array_equal(to_numpy(tensor)[:, 0], np.arange(MIB // 8) * 1j)


def test_the_gpu_still_sees_a_registered_buffer_after_a_fork(run):
    run("""
        import os, warnings, physbuf
        buffer, gpu = physbuf.open("anon:16M,cuda=on"), physbuf.open("gpu:16M")
        array, result = memoryview(buffer), bytearray(len(buffer))
        array[:] = b"a" * len(array)
        wait, wake = os.pipe()
        with warnings.catch_warnings(record=True) as caught:
            pid = os.fork()
        if not pid:
            os.read(wait, 1)
            os._exit(bytes(array) != b"a" * len(array))
        array[:] = b"b" * len(array)
        physbuf.copy(gpu, buffer)
        physbuf.copy(result, gpu)
        os.write(wake, b"x")
        assert os.waitpid(pid, 0)[1] == 0
        assert result == b"b" * len(array) and buffer.cuda_state == "registered"
        assert any("name=" in str(warning.message) for warning in caught)
    """)
