# SPDX-License-Identifier: MIT
"""Buffers: their properties, their slices, and how long their memory lives."""

import errno
import gc
import mmap
import os
import signal

import numpy as np
import pytest
from support import KIB, MIB, OnlyDlpack, fails, is_mapped, pattern

import physbuf


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "memory"
    path.write_bytes(pattern(64 * KIB))
    return path


def test_import_loads_no_framework_and_starts_nothing(run):
    run("""
        import os, sys, physbuf
        physbuf.copy(physbuf.open("4K"), bytes(4096))
        assert not {"numpy", "torch", "cupy", "jax"} & set(sys.modules)
        assert "libcuda" not in open("/proc/self/maps").read()
        assert len(os.listdir("/proc/self/task")) == 1
    """)


def test_properties():
    with physbuf.open("anon:10000") as buffer:
        assert (len(buffer), buffer.size, buffer.source) == (10000, 10000, "anon")
        assert buffer.held_size == -(-10000 // buffer.page_size) * buffer.page_size
        assert (buffer.cache_type, buffer.cuda_state) == ("write-back", "untried")
        assert (buffer.gpu, buffer.name, buffer.readonly) == (None, None, False)
        assert buffer.address == np.frombuffer(buffer, np.uint8).ctypes.data
    assert len(physbuf.open(4096)) == 4096
    assert physbuf.Flag.READONLY in physbuf.open("4K,readonly").flags


def test_an_error_has_the_errno_and_the_message():
    with fails(errno.EINVAL, "unknown source"):
        physbuf.open("hugo:1M")
    with pytest.raises(FileNotFoundError, match="/no/such"):
        physbuf.open("file:/no/such/\udcff")
    with pytest.raises(ValueError, match="null"):
        physbuf.open("1M\0,readonly")


def test_an_array_shares_the_memory(path):
    array = np.frombuffer(physbuf.open(f"file:{path}"), np.uint8)
    array[:2] = list(b"ab")
    assert path.read_bytes()[:2] == b"ab"


@pytest.mark.parametrize(
    "make_view",
    [
        memoryview,
        np.asarray,
        lambda buffer: np.frombuffer(buffer, np.uint8),
        lambda buffer: np.from_dlpack(buffer),
        lambda buffer: np.ndarray(len(buffer), np.uint8, memoryview(buffer)),
        lambda buffer: buffer[:],
    ],
)
def test_memory_lives_exactly_as_long_as_a_view(path, make_view):
    with physbuf.open(f"file:{path}") as buffer:
        view = make_view(buffer)
    assert is_mapped(path)
    assert bytes(view) == path.read_bytes()
    del view
    assert not is_mapped(path)


def test_an_array_that_keeps_only_the_object_survives_close(path):
    with physbuf.open(f"file:{path}") as buffer:
        array = np.ndarray(len(buffer), np.uint8, buffer)
    assert is_mapped(path)
    assert array.tobytes() == path.read_bytes()
    del array, buffer
    assert not is_mapped(path)


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_an_unused_capsule_frees_the_memory(path, max_version):
    capsule = physbuf.open(f"file:{path}").__dlpack__(max_version=max_version)
    assert ("versioned" in repr(capsule)) == bool(max_version)
    assert is_mapped(path)
    del capsule
    assert not is_mapped(path)


@pytest.mark.parametrize(
    "use",
    [
        len,
        memoryview,
        np.asarray,
        np.from_dlpack,
        lambda buffer: buffer[:1],
        lambda buffer: buffer.source,
        lambda buffer: buffer.sync_for_cpu(),
        lambda buffer: physbuf.copy(buffer, bytes(4096)),
        lambda buffer: physbuf.create_ring(buffer),
    ],
)
def test_a_closed_buffer_raises(use):
    buffer = physbuf.open("4K")
    buffer.close()
    buffer.close()
    assert buffer.closed
    with pytest.raises(ValueError, match="closed"):
        use(buffer)


def test_slices():
    buffer, data = physbuf.open("4K"), pattern(4096).tobytes()
    buffer[:] = data
    for key in [slice(10, 20), slice(-5, None), slice(4000, 9000), slice(30, 20)]:
        assert bytes(buffer[key]) == data[key]
    assert buffer[100:][50:60].offset == 150
    assert bytes(buffer[100:].host) == data[100:]
    for key in [3, slice(None, None, 2), slice(None, None, -1)]:
        with pytest.raises(TypeError, match="slice without a step"):
            buffer[key]


def test_read_only_memory_cannot_be_written(path):
    buffer = physbuf.open(f"file:{path},readonly")
    with pytest.raises(ValueError, match="read-only"):
        np.frombuffer(buffer, np.uint8)[0] = 1
    with pytest.raises(TypeError, match="read-only"):
        memoryview(buffer[1:])[0] = 1
    with fails(errno.EACCES, "read-only"):
        buffer[:1] = b"x"
    with fails(errno.EACCES, "read-only"):
        physbuf.fill(buffer, 0)
    with pytest.raises(BufferError, match="read-only"):
        buffer.__dlpack__(max_version=(1, 0))
    duplicate = np.from_dlpack(OnlyDlpack(buffer, copy=True))
    assert duplicate.tobytes() == path.read_bytes()
    assert duplicate.ctypes.data != buffer.address


def test_open_fd(path):
    with path.open("rb") as file:
        buffer = physbuf.open_fd(file.fileno(), "offset=4K,size=10,readonly")
    assert bytes(buffer) == path.read_bytes()[4096:4106]


def test_wrap_keeps_its_memory_mapped():
    memory = mmap.mmap(-1, MIB)
    ring = physbuf.create_ring(physbuf.wrap(memory))
    reader = ring.blocks("4K")
    ring.close()
    with pytest.raises(BufferError):
        memory.close()
    reader.close()
    memory.close()
    assert physbuf.wrap(bytes(MIB)).readonly


def test_names(name):
    with physbuf.open(f" anon:8K , name={name}\n") as buffer:
        assert buffer.name == name
    assert physbuf.list_buffers()[name] == 8192
    physbuf.unlink(name)
    assert name not in physbuf.list_buffers()


def physical(address):
    """Without privilege, the kernel shows every page as number 0."""
    page, offset = divmod(address, mmap.PAGESIZE)
    with open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
        entry = int.from_bytes(os.pread(pagemap.fileno(), 8, 8 * page), "little")
    return (entry & (1 << 55) - 1) * mmap.PAGESIZE + offset


def test_extents_are_the_pages_of_the_slice_even_after_a_fork():
    part = physbuf.open("anon:64K")[100 : 60 * KIB]
    try:
        extents = part.physical_extents()
    except OSError as error:
        assert physical(part.address) < mmap.PAGESIZE or "io_uring" in error.strerror
        return

    array = np.asarray(part)
    with pytest.warns(RuntimeWarning, match="name="):
        pid = os.fork()
        while not pid:
            signal.pause()
    array[:] = 1  # a page that is copied on write would move now
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)

    address = part.address
    for extent in extents:
        assert extent.address == physical(address)
        address += extent.size
    assert address == part.address + len(part)


@pytest.mark.parametrize("part", [lambda buffer: buffer, lambda buffer: buffer[10:][:10]])
def test_memory_whose_addresses_were_given_out_stays_until_close(name, part):
    spec = f"anon:64K,name={name}"
    with physbuf.open(spec) as buffer:
        try:
            part(buffer).physical_extents()
        except OSError as error:
            pytest.skip(error.strerror)
    assert not is_mapped(name)
    with part(physbuf.open(spec)) as buffer:
        buffer.physical_extents()
    assert not is_mapped(name)
    with physbuf.create_ring(spec) as ring:
        part(ring.buffer).physical_extents()
    assert not is_mapped(name)

    buffer = physbuf.open(spec)
    part(buffer).physical_extents()
    buffer[:1].close()
    del buffer
    gc.collect()
    assert is_mapped(name)


def test_bad_devices_and_directions():
    buffer = physbuf.open("4K")
    buffer[10:20].sync_for_device("from_device")
    with pytest.raises(ValueError, match="from_device"):
        buffer.sync_for_cpu("sideways")
    with fails(errno.EINVAL, "card"):
        buffer.bus_extents("card")
    with pytest.raises(TypeError, match="PCI address"):
        buffer.bus_extents(None)
