# SPDX-License-Identifier: MIT
"""Side streams and graphs, in the idioms of PyTorch, CuPy and JAX, on a real GPU."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import cupyx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support import KIB, MIB

import physbuf

BLOCK = 64 * KIB
BLOCKS = 32
DELAY = 100_000_000  # clock cycles: long enough for work that does not wait to overtake it


def delay(stream, cycles=DELAY):
    address = stream.ptr if isinstance(stream, cupy.cuda.Stream) else stream.cuda_stream
    with torch.cuda.stream(torch.cuda.ExternalStream(address) if address else stream):
        torch.cuda._sleep(cycles)


@jax.jit
def slow_in_jax(array, matrix):
    """`array`, read only after some tens of milliseconds."""
    for _ in range(40):
        matrix = jnp.tanh(matrix @ matrix)
    return array + (matrix[0, 0] > 2).astype(array.dtype)


@pytest.fixture(scope="module")
def matrix():
    matrix = jnp.ones((4096, 4096))
    for shape in [(BLOCK, 1), (MIB,)]:
        slow_in_jax(jnp.zeros(shape, jnp.uint8), matrix).block_until_ready()
    return matrix


@pytest.fixture(autouse=True)
def idle_gpu():
    """Loading a kernel waits for the GPU, which would hide a missing order."""
    tensor = torch.zeros((BLOCK, 1), dtype=torch.uint8, device="cuda")
    tensor.fill_(1).add_(1).clone().copy_(tensor).cpu()
    cupy.zeros(MIB, cupy.uint8).fill(1)
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    yield
    torch.cuda.synchronize()


def filled(spec, byte):
    buffer = physbuf.open(spec)
    physbuf.fill(buffer, byte)
    return buffer


def numbered_blocks(**options):
    """Block i holds the byte i."""
    ring = physbuf.create_ring(BLOCKS * BLOCK)
    ring.write(np.repeat(np.arange(BLOCKS, dtype=np.uint8), BLOCK))
    ring.finish()
    return ring.blocks(BLOCK, gpu=0, depth=4, start=0, timeout=30, **options)


def results():
    tensor = torch.full((BLOCKS, BLOCK, 1), 255, dtype=torch.uint8, device="cuda")
    torch.cuda.synchronize()
    return tensor


def assert_numbered(arrays):
    torch.cuda.synchronize()
    found = [np.unique(torch.from_dlpack(array).cpu().numpy()).tolist() for array in arrays]
    assert found == [[i] for i in range(BLOCKS)]


def test_a_feed_into_a_pytorch_side_stream():
    out, side = results(), torch.cuda.Stream()
    for i, block in enumerate(numbered_blocks()):
        tensor = torch.from_dlpack(block.array)
        side.wait_stream(torch.cuda.current_stream())
        tensor.record_stream(side)
        with torch.cuda.stream(side):
            torch.cuda._sleep(DELAY // 10)
            out[i].copy_(tensor)
    assert_numbered(out)


@pytest.mark.parametrize("convert", [cupy.from_dlpack, cupy.asarray])
def test_a_feed_into_a_cupy_side_stream(convert):
    out, side = cupy.from_dlpack(results()), cupy.cuda.Stream(non_blocking=True)
    for i, block in enumerate(numbered_blocks()):
        array = convert(block.array)
        side.wait_event(cupy.cuda.get_current_stream().record())
        delay(side, DELAY // 10)
        with side:
            out[i] = array
    assert_numbered(out)


def test_a_feed_into_slow_jax(matrix):
    """JAX keeps each block until its work ends, which for the first takes very long."""
    parts = []
    for block in numbered_blocks():
        for _ in range(0 if parts else 20):
            slow_in_jax(jnp.from_dlpack(block.array), matrix)
        parts.append(slow_in_jax(jnp.from_dlpack(block.array), matrix))
    assert_numbered(parts)


def test_a_feed_into_a_pytorch_graph():
    out, side, graph = results(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    static = torch.zeros_like(out[0])
    with torch.cuda.graph(graph):
        torch.cuda._sleep(DELAY // 10)
        result = static.clone()
    for i, block in enumerate(numbered_blocks()):
        tensor = torch.from_dlpack(block.array)
        with torch.cuda.stream(side):
            static.copy_(tensor)
            graph.replay()
            out[i].copy_(result)
    assert_numbered(out)


@pytest.mark.parametrize("declared", [False, True])
def test_blocks_that_are_freed_during_a_pytorch_capture_return(declared):
    stream, total = torch.cuda.Stream(), torch.zeros(1, dtype=torch.uint8, device="cuda")
    reader = numbered_blocks(stream=stream if declared else None)
    while block := reader.read(30):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            total.add_(1)
            del block
        graph.replay()
    assert total.item() == BLOCKS


@pytest.mark.parametrize("declared", [False, True])
def test_blocks_that_are_freed_during_a_cupy_capture_return(declared):
    stream, total = cupy.cuda.Stream(), cupy.zeros(1, cupy.uint8)
    total += 0
    reader = numbered_blocks(stream=stream if declared else None)
    while block := reader.read(30):
        with stream:
            stream.begin_capture()
            total += 1
            del block
            stream.end_capture().launch(stream)
        stream.synchronize()
    assert total.item() == BLOCKS


def test_blocks_return_after_their_streams_are_destroyed():
    out = results()
    for i, block in enumerate(numbered_blocks()):
        owner = cupy.cuda.Stream(non_blocking=True)
        with torch.cuda.stream(torch.cuda.ExternalStream(owner.ptr)):
            tensor = torch.from_dlpack(block.array)
            torch.cuda._sleep(DELAY // 10)
            out[i].copy_(tensor)
        del owner
        physbuf.copy(bytearray(BLOCK), block)
    assert_numbered(out)


def test_a_read_that_stalls_says_so_and_a_declared_stream_does_not_stall(monkeypatch):
    monkeypatch.setattr(physbuf._reader, "STALL_SECONDS", 0.1)
    busy = torch.cuda.Stream()
    declared, default = numbered_blocks(stream=torch.cuda.Stream()), numbered_blocks()
    delay(busy, 40 * DELAY)
    assert sum(1 for _ in declared) == BLOCKS
    assert not busy.query()
    with pytest.warns(RuntimeWarning, match="every stream.*stream="):
        assert sum(1 for _ in default) == BLOCKS


def in_side_stream(buffer):
    with torch.cuda.stream(torch.cuda.Stream()):
        return torch.from_dlpack(buffer).cpu().numpy()


def in_cupy_side_stream(buffer):
    with cupy.cuda.Stream(non_blocking=True):
        return cupy.from_dlpack(buffer).get()


@pytest.mark.parametrize(
    ("spec", "export"),
    [
        ("gpu:1M", lambda buffer: torch.from_dlpack(buffer).cpu().numpy()),
        ("gpu:1M", lambda buffer: torch.as_tensor(buffer, device="cuda").cpu().numpy()),
        ("gpu:1M", in_side_stream),
        ("gpu:1M", in_cupy_side_stream),
        ("gpu:1M", lambda buffer: cupy.asarray(buffer[4096:]).get()),
        ("gpu:1M", lambda buffer: np.asarray(jnp.from_dlpack(buffer))),
        ("gpu:1M", lambda buffer: torch.from_dlpack(buffer.__dlpack__(copy=True)).cpu().numpy()),
        ("1M,cuda=on", np.asarray),
        ("1M,cuda=on", lambda buffer: torch.from_dlpack(buffer).numpy()),
        ("1M,cuda=on", lambda buffer: np.asarray(jnp.from_dlpack(buffer))),
    ],
)
def test_an_export_follows_a_queued_copy(spec, export):
    source, buffer, stream = filled("gpu:1M", 7), filled(spec, 0), torch.cuda.Stream()
    export(filled(spec, 0))
    delay(stream)
    physbuf.copy(buffer, source, stream=stream)
    assert not stream.query()
    assert (export(buffer) == 7).all()


@pytest.mark.parametrize("queued", [False, True])
@pytest.mark.parametrize("how", ["current", "left", "cupy", "cupy-left", "interface", "destroyed"])
def test_a_copy_follows_a_consumers_work(how, queued):
    buffer, result = filled("gpu:1M", 0), filled("1M,cuda=on", 0)
    owner, target = cupy.cuda.Stream(non_blocking=True), torch.cuda.Stream()
    side = torch.cuda.ExternalStream(owner.ptr) if how == "destroyed" else torch.cuda.Stream()
    context = owner if how in ("cupy", "cupy-left", "interface") else torch.cuda.stream(side)
    early = {"current": torch.from_dlpack, "cupy": cupy.from_dlpack}.get(how)
    array = early and early(buffer)

    def copy():
        physbuf.copy(result, buffer[:], stream=target if queued else None)
        assert not queued or how == "destroyed" or not target.query()

    with context:
        if how == "interface":
            array = cupy.asarray(buffer)
        elif not early:
            array = (cupy if context is owner else torch).from_dlpack(buffer)
        delay(owner if context is owner else side)
        (array.fill if context is owner else array.fill_)(9)
        if early:
            copy()
    del context, owner
    if not early:
        copy()
    assert bytes(result) == b"\x09" * MIB


def test_a_copy_does_not_overwrite_what_jax_is_reading(matrix):
    buffer, other = filled("gpu:1M", 1), filled("1M,cuda=on", 2)
    result = slow_in_jax(jnp.from_dlpack(buffer), matrix)
    physbuf.copy(buffer, other)
    assert (np.asarray(result) == 1).all()


def test_a_copy_follows_jax(matrix):
    result = filled("1M,cuda=on", 0)
    physbuf.copy(result, slow_in_jax(jnp.asarray(np.full(MIB, 3, np.uint8)), matrix))
    assert bytes(result) == b"\3" * MIB


def test_an_export_follows_another_consumers_work():
    buffer = filled("gpu:1M", 0)
    with torch.cuda.stream(torch.cuda.Stream()):
        tensor = torch.from_dlpack(buffer)
        torch.cuda._sleep(DELAY)
        tensor.fill_(9)
    assert (in_cupy_side_stream(buffer) == 9).all()


def to_host(array):
    result = np.zeros(MIB, np.uint8)
    physbuf.copy(result, array)
    return result


@pytest.mark.parametrize("side", [False, True])
@pytest.mark.parametrize("use", ["host", "gpu", "queued", "ring"])
@pytest.mark.parametrize("kind", ["torch", "numpy", "buffer", "cupy"])
def test_a_copy_follows_the_work_on_pinned_memory(kind, use, side):
    source = torch.full((MIB,), 5, dtype=torch.uint8, device="cuda")
    buffer, tensor = filled("1M,cuda=on", 0), torch.zeros(MIB, dtype=torch.uint8).pin_memory()
    tensor = torch.from_dlpack(buffer) if kind == "buffer" else tensor
    arrays = {"numpy": tensor.numpy(), "buffer": buffer, "cupy": cupyx.zeros_pinned(MIB, np.uint8)}
    array, ring = arrays.get(kind, tensor), physbuf.create_ring("1M,cuda=off")
    result = ring.buffer if use == "ring" else filled("1M" if use == "host" else "gpu:1M", 0)
    stream = torch.cuda.Stream() if side else torch.cuda.default_stream()
    target, in_cupy = torch.cuda.Stream() if use == "queued" else None, cupy.from_dlpack(source)
    context = torch.cuda.stream(stream)
    if kind == "cupy" and side:
        context = stream = cupy.cuda.Stream(non_blocking=True)
    torch.cuda.synchronize()
    with context:
        delay(stream)
        if kind == "cupy":
            in_cupy.get(out=array, blocking=False)
        else:
            tensor.copy_(source, non_blocking=True)
        if use == "ring":
            ring.write(array)
        else:
            physbuf.copy(result, array, stream=target)
    torch.cuda.synchronize()
    assert (to_host(result) == 5).all()


def test_a_copy_does_not_overwrite_a_pinned_tensor_that_is_being_read():
    pinned, result = torch.ones(MIB, dtype=torch.uint8).pin_memory(), results().view(-1)[:MIB]
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY)
        result.copy_(pinned, non_blocking=True)
        physbuf.fill(pinned, 2)
        assert (result.cpu() == 1).all()


def test_memory_that_no_library_has_waits_for_none():
    source, result = filled("1M,cuda=on", 1), filled("1M,cuda=on", 0)
    torch.cuda._sleep(10 * DELAY)
    physbuf.copy(result, source)
    assert not torch.cuda.current_stream().query()


def test_a_queued_copy_keeps_its_source_from_the_allocator():
    result, stream = filled("gpu:1M", 0), torch.cuda.Stream()
    source = torch.full((MIB,), 4, dtype=torch.uint8, device="cuda")
    address = source.data_ptr()
    delay(stream)
    physbuf.copy(result, source, stream=stream)
    del source
    assert torch.full((MIB,), 6, dtype=torch.uint8, device="cuda").data_ptr() != address
    before = torch.cuda.memory_allocated()
    assert (to_host(result) == 4).all()
    to_host(result)
    assert torch.cuda.memory_allocated() == before - MIB


@pytest.mark.parametrize("client", ["torch", "cupy"])
def test_a_copy_is_captured_in_a_graph(client):
    source, buffer = filled("1M,cuda=on", 1), filled("gpu:1M", 0)
    array, tensor = np.asarray(source), torch.from_dlpack(buffer)
    if client == "torch":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            physbuf.copy(buffer, source, stream=torch.cuda.current_stream())
        replay = graph.replay
    else:
        with cupy.cuda.Stream() as stream:
            stream.begin_capture()
            physbuf.copy(buffer, source, stream=stream)
            replay = stream.end_capture().launch
    array[:] = 8
    assert not tensor.any()
    replay()
    torch.cuda.synchronize()
    assert (tensor == 8).all()


def test_a_use_follows_the_last_copy_of_each_stream():
    result, streams = filled("4M,cuda=on", 0), [torch.cuda.Stream() for _ in range(4)]
    for source in [filled("gpu:1M", 1), filled("gpu:1M", 2)]:
        for index, stream in enumerate(streams):
            delay(stream, (index + 1) * DELAY // 4)
            physbuf.copy(result[index * MIB :][:MIB], source, stream=stream)
    assert bytes(result) == b"\2" * 4 * MIB


def test_a_copy_on_another_stream_joins_a_tensors_capture():
    source, tensor = filled("1M,cuda=on", 1), results().view(-1)[:MIB]
    graph, side = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    physbuf.copy(tensor, source)
    with torch.cuda.graph(graph):
        tensor.fill_(2)
        physbuf.copy(tensor, source, stream=side)
        torch.cuda.current_stream().wait_stream(side)
    physbuf.fill(source, 8)
    graph.replay()
    assert (tensor == 8).all()


@pytest.mark.parametrize("spec", ["4M,cuda=on", "4M,cuda=off"])
def test_queued_copies_keep_a_buffer_alive_and_in_order(spec):
    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    buffer, source = filled(spec, 0), filled("gpu:4M", 7)
    result = torch.zeros(4 * MIB, dtype=torch.uint8, device="cuda")
    physbuf.copy(buffer, result, stream=first)  # the first sets the route up
    delay(first)
    physbuf.copy(buffer, source, stream=first)
    physbuf.copy(result, buffer, stream=second)
    assert not second.query() or "off" in spec
    physbuf.fill(buffer, 1)
    assert (result == 7).all()
    delay(second)
    physbuf.copy(result, buffer, stream=second)
    del buffer
    physbuf.fill(physbuf.open(spec), 2)
    second.synchronize()
    assert (result == 1).all()


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
@pytest.mark.parametrize("where", ["cpu", "gpu", "numpy"])
def test_types_that_the_buffer_protocol_lacks(where, name):
    source = np.arange(8).astype(getattr(jnp, name))
    if where != "numpy":
        source = jax.device_put(source, jax.devices(where)[0])
    result = torch.empty(8, dtype=getattr(torch, name), device="cuda")
    physbuf.copy(result, source)
    assert result.float().tolist() == list(range(8))
    with pytest.raises(TypeError, match=name):
        physbuf.copy(result.view(torch.int8), source)
