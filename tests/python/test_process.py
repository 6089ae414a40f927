# SPDX-License-Identifier: MIT
"""Workers, threads, signals and the interpreter's exit."""

import errno
import inspect
import itertools
import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import MIB, fails, in_child, pattern

import physbuf
from physbuf import _core


def increment(buffer):
    np.frombuffer(buffer, np.uint8)[:] += 1
    return buffer.offset


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_named_buffer_in_workers(name, method):
    buffer = physbuf.open(f"anon:16K,name={name}")
    parts = [buffer[4096:][start : start + 100] for start in (0, 1000)]
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map_async(increment, parts).get(200) == [4096, 5096]
        with pytest.raises(TypeError, match="open it with name="):
            pool.apply_async(increment, [physbuf.open("4K")]).get(200)
    changed = np.flatnonzero(np.frombuffer(buffer, np.uint8))
    assert changed.tolist() == [*range(4096, 4196), *range(5096, 5196)]


def test_a_pickle_keeps_readonly_and_creates_nothing(name):
    physbuf.open(f"anon:8K,name={name}")
    pickled = pickle.dumps(physbuf.open(f"anon:8K,name={name},readonly"))
    assert pickle.loads(pickled).readonly
    pickled = pickle.dumps(physbuf.open(f"8K,name={name}"))
    physbuf.unlink(name)
    with pytest.raises(FileNotFoundError):
        pickle.loads(pickled)
    physbuf.open(f"anon:4K,name={name}")
    with fails(errno.ERANGE):
        pickle.loads(pickled)


def mappings_of(name):
    return Path("/proc/self/maps").read_text().count(name)


def test_the_slices_of_a_buffer_share_one_mapping(name):
    with physbuf.open(f"anon:8K,name={name}") as buffer:
        pickles = [pickle.dumps(buffer[i : i + 1]) for i in range(2000)]
    arrays = [np.asarray(pickle.loads(each)) for each in pickles]
    assert mappings_of(name) == 1

    physbuf.unlink(name)
    with physbuf.open(f"anon:8K,name={name}") as successor:
        successor[:1] = b"n"
        pickled = pickle.dumps(successor[:1])
    assert (bytes(pickle.loads(pickled)), bytes(pickle.loads(pickles[0]))) == (b"n", b"\0")
    del arrays
    assert mappings_of(name) == 0


def count_mappings(name):
    physbuf._names.LINGER_SECONDS_MIN = 1000
    return mappings_of(name)


def test_a_worker_keeps_a_mapping_for_its_next_task(name):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        buffer = physbuf.open(f"anon:8K,name={name}")
        assert pool.apply(count_mappings, [name]) == 0
        pool.map(increment, [buffer[i : i + 1] for i in range(10)], chunksize=1)
        assert pool.apply(count_mappings, [name]) == 1


def test_a_child_shares_an_inherited_named_buffer_and_its_arrays(name):
    buffer = physbuf.open(f"anon:4M,name={name}")
    array = np.frombuffer(buffer, np.uint8)

    def child():
        array[0] = 1
        buffer[1:2] = b"\2"
        physbuf.copy(array[2:3], b"\3")
        assert in_child(lambda: array.put(3, 4)) == 0

    assert in_child(child) == 0
    assert array[:5].tolist() == [1, 2, 3, 4, 0]


def flags_of_mapping(address):
    lines = Path("/proc/self/smaps").read_text().partition(f"\n{address:x}-")[2].splitlines()
    return next(line for line in lines if line.startswith("VmFlags")).split()


def test_a_child_gets_an_error_from_an_unnamed_buffer_and_a_copy_of_its_arrays():
    buffer = physbuf.open("anon:4M")
    array = np.frombuffer(buffer, np.uint8)
    array[:] = pattern(4 * MIB)

    def child():
        with fails(errno.EPERM, "open it with name="):
            memoryview(buffer)
        assert np.array_equal(array, pattern(4 * MIB))
        array[:] = 0
        buffer.close()

    assert in_child(child) == 0
    assert np.array_equal(array, pattern(4 * MIB))
    assert "dc" in flags_of_mapping(buffer.address)


def test_a_child_can_only_close_rings_and_files(tmp_path):
    ring, file = physbuf.create_ring("4K"), physbuf.File(tmp_path / "file", "w")
    reader = ring.blocks("1K", copy=False)
    ring.write(b"x" * 1024)
    array = next(reader).array

    def child():
        for call in [ring.finish, reader.read, file.sync, lambda: ring.write(b"x")]:
            with fails(errno.EPERM, "before a fork"):
                call()
        for handle in [reader, ring, file]:
            handle.close()
        assert array.tobytes() == b"x" * 1024

    assert in_child(child) == 0
    ring.write(b"y" * 1024)
    assert bytes(next(reader)) == b"y" * 1024


def test_a_child_reads_an_inherited_block_of_an_attached_ring(name):
    writer = physbuf.create_ring(f"anon:4K,name={name}", name)
    ring = physbuf.attach(name)
    writer.write(pattern(1024))
    array = next(ring.blocks("1K", copy=False, start=0)).array

    def child():
        result = bytearray(1024)
        physbuf.copy(result, array)
        assert result == array.tobytes() == bytes(pattern(1024))

    assert in_child(child) == 0
    assert "dc" in flags_of_mapping(ring.buffer.address)


def endless_waits():
    ring = physbuf.create_ring("4K")
    full, empty = ring.blocks("1K"), ring.blocks("1K", start=1 << 20)
    ring.write(bytes(4096))
    return [
        (lambda: (ring, empty.read()), empty),
        (lambda: (full, ring.write(b"x")), ring),
        (lambda: (full, ring.claim(1)), ring),
        (lambda: ring.wait_readers(9), ring),
    ]


@pytest.mark.parametrize("index", range(4))
def test_close_ends_a_wait_in_another_thread(index):
    wait, handle = endless_waits()[index]
    with ThreadPoolExecutor() as pool:
        future = pool.submit(wait)
        with pytest.raises(TimeoutError):
            future.result(0.07)
        handle.close()
        with pytest.raises(ValueError, match="closed"):
            future.result(100)


@pytest.mark.parametrize("index", range(4))
def test_ctrl_c_ends_a_wait(index):
    wait, _ = endless_waits()[index]
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
            wait()
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_signal_handler_closes_the_reader_that_it_interrupted():
    wait, reader = endless_waits()[0]
    previous = signal.signal(signal.SIGUSR1, lambda *_: reader.close())
    threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGUSR1]).start()
    with pytest.raises(ValueError, match="closed"):
        wait()
    signal.signal(signal.SIGUSR1, previous)


def test_close_races_with_everything():
    def until_closed(call):
        with pytest.raises((ValueError, OSError)) as caught:
            while True:
                call()
        assert "closed" in str(caught.value)

    for _ in range(20):
        buffer, data = physbuf.open("anon:4M"), pattern(4 * MIB)
        ring = physbuf.create_ring("anon:4M")
        reader = ring.blocks("2M", timeout=100)
        calls = [
            lambda: physbuf.copy(buffer, data),  # noqa: B023
            lambda: ring.write(data[:MIB]),  # noqa: B023
            lambda: next(reader),  # noqa: B023
            lambda: next(reader),  # noqa: B023
        ]
        with ThreadPoolExecutor(len(calls)) as pool:
            futures = [pool.submit(until_closed, call) for call in calls]
            next(reader)
            buffer.close()
            reader.close()
            for future in futures[2:]:
                future.result(100)
            ring.close()
        for future in futures:
            future.result()


def test_exit_with_threads_in_the_library_and_everything_open(run):
    output = run("""
        import threading, numpy, physbuf

        def forever(call):
            def loop():
                while True:
                    call()
            threading.Thread(target=loop, daemon=True).start()

        class Late:
            def __del__(self):
                print(self.array[0])

        ring, buffer, data = physbuf.create_ring("8M"), physbuf.open("8M"), bytes(8 << 20)
        reader, idle = ring.blocks("2M", copy=False), physbuf.create_ring("4K")
        forever(reader.read)
        forever(idle.blocks("1K").read)
        forever(lambda: ring.write(buffer[: 2 << 20]))
        forever(lambda: physbuf.copy(buffer, data))
        forever(lambda: physbuf.open("2M"))
        ring.blocks("2M", lossy=True).read()
        import builtins
        builtins.late = Late()
        late.array, late.cycle = numpy.from_dlpack(buffer), late
    """)
    assert output in ("", "0\n")


def test_the_extension_survives_any_arguments(tmp_path, monkeypatch):
    """Every function, with every mixture of good and bad values in its first three arguments."""
    monkeypatch.chdir(tmp_path)

    def child():
        view, ring = _core.buffer_open(b"4K"), physbuf.create_ring("4K")._handle
        reader = _core.reader_open(ring, 1024, 1, False, True, physbuf.Block, None)
        closed = physbuf.create_ring("4K")._handle
        closed.close()
        values = [view, view.slice(4096, 0), ring, reader, closed, None, 0, 2**70, (0, 0, 0)]
        # Leave out what would start CUDA, use a descriptor of this process, or take a stream.
        unsafe = ("prepare", "gpu_pointer", "feed_open", "warm_up", "_fd", "after_fork")
        for name, function in inspect.getmembers(_core, inspect.isbuiltin):
            for first in itertools.product(values, repeat=3) if not name.endswith(unsafe) else ():
                for count in range(7):
                    try:
                        function(*(*first, 0, 0, 0)[:count])
                    except (TypeError, ValueError, OSError, OverflowError, IndexError):
                        continue

    assert in_child(child) == 0
    for kind in [_core.View, _core.Handle]:
        with pytest.raises(TypeError):
            kind()
    with pytest.raises(AttributeError):
        memoryview(physbuf.Buffer.__new__(physbuf.Buffer))


def test_the_stubs_list_the_extension():
    stubs = (Path(physbuf.__file__).parent / "_core.pyi").read_text().splitlines()
    listed = {line[4:].partition("(")[0] for line in stubs if line.startswith("def ")}
    assert listed == {name for name, _ in inspect.getmembers(_core, inspect.isbuiltin)}
