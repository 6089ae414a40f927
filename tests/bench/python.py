#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""python.py [BENCH-DIRECTORY LIBRARY]

The Python package against a baseline, as a tab-separated table. See physbuf-performance(7).
The host's rows compare it with plain NumPy. With the arguments, the GPU's rows compare it with
PyTorch and with the C calls. LIBRARY is libphysbuf.so.1, or a path to it.
"""

import ctypes
import itertools
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy

import physbuf

if len(sys.argv) == 3:
    import torch

MIB = 1 << 20
GIB = 1 << 30
BURST = 16 * MIB
SAMPLES = 15
FEED_SAMPLES = 5
FEED_SECONDS = 0.2


def alternate(calls: list[Callable[[], object]], repeats: int) -> list[float]:
    """The median time of each call, in seconds."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(SAMPLES):
        for call, samples in zip(calls, times, strict=True):
            start = time.perf_counter()
            for _ in range(repeats):
                call()
            samples.append((time.perf_counter() - start) / repeats)
    return [statistics.median(samples) for samples in times]


def report(job: str, size: int, python: float, baseline: float) -> None:
    """The arguments are the seconds that `size` bytes take."""
    print(
        f"{job}\t{size}\t{python * 1e6:.2f}\t{baseline * 1e6:.2f}\t"
        f"{size / python / 1e9:.2f}\t{size / baseline / 1e9:.2f}\t{baseline / python:.3f}",
        flush=True,
    )


def full_ring(buffer: physbuf.Buffer, datatype: str) -> physbuf.Writer:
    header = {"datatype": datatype, "channels": 2, "sample_rate": 1e9, "start_time": "now"}
    ring = physbuf.create_ring(buffer, header=header)
    physbuf.fill(ring.claim(len(buffer)), 1)
    ring.publish(len(buffer))
    ring.finish()
    return ring


def host_blocks(job: str, size: int, total: int, **options: Any) -> None:
    """Against an unchecked copy of the same bytes, as an array. A large `total` is cold."""
    with full_ring(physbuf.open(total), "ri16_le") as ring:
        view, dtype, step = memoryview(ring.buffer), ring.dtype, size * options.get("many", 1)

        def read() -> None:
            for block in ring.blocks(size, start=0, **options):
                _ = block.array

        def plain() -> None:
            for offset in range(0, total, step):
                _ = numpy.frombuffer(bytes(view[offset : offset + step]), dtype).reshape(-1, 2)

        times = alternate([read, plain], 1)
        report(job, size, *(each * size / total for each in times))


def host_conversion(size: int, total: int) -> None:
    """Against the usual unpacking of 12 bits in NumPy."""
    with full_ring(physbuf.open(total), "ri12_le") as ring:

        def read() -> None:
            for block in ring.blocks(size, start=0, dtype="float32"):
                _ = block.array

        def plain() -> None:
            for block in ring.blocks(size, start=0, copy=False):
                low, middle, high = block.array.reshape(-1, 3).astype(numpy.int16).T
                pairs = numpy.stack([middle << 12 | low << 4, high << 8 | middle], axis=1)
                _ = (pairs >> 4).astype(numpy.float32).reshape(-1, 2)

        times = alternate([read, plain], 1)
        report("host block, 12 bits to float", size, *(each * size / total for each in times))


def host_copy(size: int) -> None:
    buffer, array = physbuf.open(size), numpy.ones(size // 4, numpy.float32)
    source = numpy.frombuffer(buffer, numpy.float32)
    calls = [lambda: physbuf.copy(array, buffer), lambda: numpy.copyto(array, source)]
    report("host copy", size, *alternate(calls, 200))


def on_host() -> None:
    host_blocks("host block", 4096, 4 * MIB)
    host_blocks("host block, many=1024", 4096, GIB, many=1024)
    host_blocks("host block", MIB, GIB)
    host_conversion(768 << 10, 24 * MIB)
    for size in (4096, MIB):
        host_copy(size)


def copies(library: ctypes.CDLL, size: int) -> None:
    """The shared library has its own list of buffers, so it opens one of its own."""
    buffer, handle = physbuf.open(f"{size},cuda=on"), ctypes.c_void_p()
    tensor = torch.empty(size, dtype=torch.uint8, device="cuda")
    library.physbuf_data.restype = ctypes.c_void_p
    if library.physbuf_open(ctypes.byref(handle), f"{size},cuda=on".encode()):
        sys.exit("the shared library cannot open a buffer")
    host, gpu = ctypes.c_void_p(library.physbuf_data(handle)), ctypes.c_void_p(tensor.data_ptr())
    count = ctypes.c_size_t(size)

    def in_c(dst: ctypes.c_void_p, src: ctypes.c_void_p) -> None:
        if library.physbuf_copy(dst, src, count):
            sys.exit("the shared library's copy failed")

    repeats = 1 if size == GIB else 200
    to_gpu = [lambda: physbuf.copy(tensor, buffer), lambda: in_c(gpu, host)]
    report("copy to GPU", size, *alternate(to_gpu, repeats))
    from_gpu = [lambda: physbuf.copy(buffer, tensor), lambda: in_c(host, gpu)]
    report("copy from GPU", size, *alternate(from_gpu, repeats))
    library.physbuf_close(handle)


def tensor_copies(buffer: physbuf.Buffer, size: int) -> None:
    """Against Tensor.copy_() from the same pinned memory. Each call takes a new part of it."""
    tensor = torch.empty(size, dtype=torch.uint8, device="cuda")
    pinned, offsets = torch.from_dlpack(buffer), range(0, len(buffer), max(size, 64 << 10))
    parts = itertools.cycle([(buffer[at : at + size], pinned[at : at + size]) for at in offsets])
    calls = [
        lambda: physbuf.copy(tensor, next(parts)[0]),
        lambda: physbuf.copy(tensor, next(parts)[1]),
        lambda: tensor.copy_(next(parts)[1]),
    ]
    from_buffer, from_tensor, plain = alternate(calls, 200)
    report("buffer to tensor", size, from_buffer, plain)
    report("pinned tensor to tensor", size, from_tensor, plain)


def block_tensors(ring: physbuf.Ring) -> None:
    """Reading a block and making a tensor of it, against from_dlpack() of a tensor."""
    tensor = torch.empty((1024, 2), dtype=torch.int16, device="cuda")
    with ring.blocks(4096, gpu=0, start=0) as reader:
        calls = [lambda: torch.from_dlpack(next(reader).array), lambda: torch.from_dlpack(tensor)]
        report("tensor of a block", 4096, *alternate(calls, 4096))


def joined_blocks(ring: physbuf.Ring) -> None:
    """Against one pinned copy of the whole ring."""
    pinned = torch.from_dlpack(ring.buffer)
    tensor = torch.empty_like(pinned, device="cuda")
    readers = [ring.blocks(4096, gpu=0, many=1024, start=0) for _ in range(SAMPLES)]
    unread = iter(readers)

    def read() -> None:
        for block in next(unread):
            torch.from_dlpack(block.array)

    times = alternate([read, lambda: tensor.copy_(pinned)], 1)
    report("tensor of a block, many=1024", 4096, *(each * 4096 / len(pinned) for each in times))


def tensor_writes(job: str, spec: str, pinned: Any) -> None:
    """Against queued copies to pinned memory. Each sample takes a new quarter of it."""
    tensor, stream = torch.ones(MIB, dtype=torch.uint8, device="cuda"), torch.cuda.current_stream()
    parts, count = itertools.cycle(pinned.split(MIB)), len(pinned) // MIB // 4
    with physbuf.create_ring(spec) as ring:

        def write() -> None:
            for _ in range(count):
                ring.write(tensor, stream=stream)
            ring.flush()

        def plain() -> None:
            for _ in range(count):
                next(parts).copy_(tensor, non_blocking=True)
            stream.synchronize()

        report(job, MIB, *(each / count for each in alternate([write, plain], 1)))


def gpu_conversion(size: int) -> None:
    """Against the usual unpacking of 12 bits in PyTorch, behind a plain feed."""
    total = 1024 * size
    with full_ring(physbuf.open(f"{total},cuda=on"), "ri12_le") as ring:

        def unpack(packed: Any) -> Any:
            low, middle, high = packed.view(-1, 3).to(torch.int16).unbind(1)
            pairs = torch.stack([middle << 12 | low << 4, high << 8 | middle], dim=1)
            return (pairs >> 4).to(torch.float32).view(-1, 2)

        def seconds(use: Callable[[Any], object], **options: Any) -> float:
            with ring.blocks(size, gpu=0, start=0, **options) as reader:
                start = time.perf_counter()
                for block in reader:
                    use(torch.from_dlpack(block.array))
                torch.cuda.synchronize()
                return (time.perf_counter() - start) * size / total

        runs = [(seconds(id, dtype="float32"), seconds(unpack)) for _ in range(FEED_SAMPLES)]
        report("feed, 12 bits to float", size, *map(statistics.median, zip(*runs, strict=True)))


def against_pytorch() -> None:
    with full_ring(physbuf.open("1G,cuda=on"), "ri16_le") as ring:
        for size in (4096, MIB):
            tensor_copies(ring.buffer, size)
        block_tensors(ring)
        joined_blocks(ring)
        pinned = torch.from_dlpack(ring.buffer)
    tensor_writes("tensor to ring", "1G,cuda=on", pinned)
    tensor_writes("tensor to ring, staged", "1G,cuda=off", pinned)
    gpu_conversion(768 << 10)


def feed(buffer: physbuf.Buffer, use: Callable[[physbuf.Block], object], stream: object) -> float:
    """Seconds for each block. As in feed.c, the writer only publishes."""
    ring, stop = physbuf.create_ring(buffer, writer="card"), threading.Event()

    def publish() -> None:
        with ring:
            while not stop.is_set():
                ring.publish(ring.claim(BURST).position + BURST)

    writer, blocks = threading.Thread(target=publish), 0
    with ring.blocks(MIB, gpu=0, stream=stream) as reader:
        start = time.perf_counter()
        writer.start()
        for block in reader:
            use(block)
            blocks += 1
            if time.perf_counter() - start >= FEED_SECONDS:
                break
        torch.cuda.current_stream().synchronize()
        seconds = time.perf_counter() - start
        stop.set()
    writer.join()
    return seconds / blocks


def feeds(directory: str) -> None:
    table = subprocess.check_output([f"{directory}/feed", "registered"], text=True)
    row = next(line for line in table.splitlines() if line.startswith(f"registered\t{MIB}\t"))
    baseline = MIB / float(row.split("\t")[2]) / 1e9
    buffer = physbuf.open("1G,cuda=on")
    total = torch.zeros((MIB, 1), dtype=torch.uint8, device="cuda")
    jobs: dict[str, Callable[[physbuf.Block], object]] = {
        "feed": lambda block: None,
        "feed, tensor": lambda block: torch.from_dlpack(block.array),
        "feed, tensor, kernel": lambda block: total.add_(torch.from_dlpack(block.array)),
    }
    for job, use in jobs.items():
        for suffix, stream in [("", None), (", stream=", torch.cuda.current_stream())]:
            seconds = statistics.median(feed(buffer, use, stream) for _ in range(FEED_SAMPLES))
            report(job + suffix, MIB, seconds, baseline)


def main() -> None:
    if len(sys.argv) not in (1, 3):
        sys.exit(__doc__)
    print("job\tbytes\tus\tbaseline us\tGB/s\tbaseline GB/s\tratio")
    on_host()
    if len(sys.argv) == 1:
        return
    against_pytorch()
    for size in (GIB, 4096):
        copies(ctypes.CDLL(sys.argv[2]), size)
    feeds(sys.argv[1])


if __name__ == "__main__":
    main()
