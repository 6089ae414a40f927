#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Read samples of any type from a ring, and write their power spectra to a second ring.

The library unpacks the samples, on the GPU if CuPy finds one. Each frame of the output is one
averaged spectrum, with the time of its first sample and the frequency that was tuned. Without the
rings' names, a thread simulates a digitizer with packed 12-bit samples.
"""

import argparse
import contextlib
import importlib
import mmap
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import physbuf

OUTPUT_FRAMES = 256


def array_library(on_cpu: bool) -> Any:
    """CuPy, which has NumPy's functions, if it is installed and has a GPU."""
    with contextlib.suppress(ImportError, RuntimeError):
        if not on_cpu and (cupy := importlib.import_module("cupy")).cuda.runtime.getDeviceCount():
            return cupy
    return np


def power_spectrum(xp: Any, array: Any, length: int) -> Any:
    """(bins, channels), from the lowest frequency. Real samples give `length` / 2 bins."""
    samples = array if xp is np else xp.from_dlpack(array)
    windowed = samples.reshape(-1, length, samples.shape[1]) * xp.hanning(length)[:, None]
    if xp.iscomplexobj(samples):
        spectra = xp.fft.fftshift(xp.fft.fft(windowed, axis=1), axes=1)
    else:
        spectra = xp.fft.rfft(windowed, axis=1)[:, :-1]
    return xp.ascontiguousarray((xp.abs(spectra) ** 2).mean(axis=0), "<f4")


@contextlib.contextmanager
def named_memory(size: int, name: str) -> Iterator[physbuf.Buffer]:
    """Other processes can attach to a ring in it. Whole pages let a block wrap around its end."""
    with physbuf.open(f"{size + -size % mmap.PAGESIZE},name={name}") as buffer:
        try:
            yield buffer
        finally:
            physbuf.unlink(name)


def run(xp: Any, ring: physbuf.Ring, name: str, bins: int, averages: int) -> str:
    """Until the end of the stream. Returns a summary."""
    is_complex = ring.header.get("datatype", "r").startswith("c")
    length = bins if is_complex else 2 * bins
    groups, rest = divmod(length * averages, ring.group_samples)
    if rest:
        raise ValueError(f"--bins times --averages must be a multiple of {ring.group_samples}")
    size, frame_size = groups * ring.sample_size, 4 * bins * ring.channels
    bin_width = float(ring.header.get("sample_rate", 1)) / length
    center_bin = bins // 2 if is_complex else 0  # the one at the header's frequency
    header = {"datatype": "rf32_le", "channels": ring.channels, "shape": bins}
    header |= {"bin_width": bin_width, "center_bin": center_bin}

    tuned, last, written, dropped = None, None, 0, 0
    with (
        ring.blocks(size, dtype="float32", gpu=None if xp is np else 0) as reader,
        named_memory(OUTPUT_FRAMES * frame_size, f"{name}.{os.getpid()}") as memory,
        physbuf.create_ring(memory, name, header=header, frames=OUTPUT_FRAMES) as output,
    ):
        for block in reader:
            dropped += block.skipped
            # A spectrum across a retune would be wrong, so it is counted as missing.
            frequencies = {segment.header.get("frequency") for segment in block.segments}
            unknown = any(segment.header.stale for segment in block.segments)
            if len(frequencies) > 1 or unknown or len(block.array) < length * averages:
                dropped += size
                continue
            if (frequency := frequencies.pop()) != tuned:
                output.update({"frequency": frequency})
                tuned = frequency
            last, written = power_spectrum(xp, block.array, length), written + 1
            missing, dropped = -(-dropped // size) * frame_size, 0
            output.write(last, time_ns=block.time_ns or 0, missing=missing)
        summary = f"{written} spectra by {xp.__name__}, {reader.lost} bytes of samples lost"

    if last is None:
        return summary
    peak = (int(last[:, 0].argmax()) - center_bin) * bin_width + float(tuned or 0)
    unit = "Hz" if "sample_rate" in ring.header else "cycles a sample"
    return f"{summary}, peak at {peak:.6g} {unit}"


def pack(values: NDArray[Any]) -> NDArray[np.uint8]:
    """As ri12_le: two values in three bytes."""
    first, second = (values.astype(np.int16) & 0xFFF).reshape(-1, 2).T
    return np.array([first, first >> 8 | second << 4, second >> 4]).T.astype(np.uint8, order="C")


@contextlib.contextmanager
def simulate() -> Iterator[tuple[str, str]]:
    """Run a writer of a 125 MHz tone in noise. The value is the names of the two rings."""
    name = f"spectrometer-example-{os.getpid()}"
    header = {"datatype": "ri12_le", "sample_rate": 1e9, "start_time": "now", "scale": 1 / 2048}
    tone = 1000 * np.sin(2 * np.pi * np.arange(1 << 16) / 8)

    def write() -> None:
        with ring:
            ring.wait_readers()
            for _ in range(32):
                ring.write(pack(np.random.default_rng().normal(tone, 50)))

    with named_memory(12 << 20, name) as memory:
        ring = physbuf.create_ring(memory, name, header=header)
        writer = threading.Thread(target=write, daemon=True)
        writer.start()
        yield name, f"{name}-spectra"
        writer.join()  # it may still be removing the ring


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ring", nargs="?", help="NAME, or USER/NAME")
    parser.add_argument("output", nargs="?", default="spectra", help="the name of the new ring")
    parser.add_argument("--bins", type=count, default=1024)
    parser.add_argument("--averages", type=count, default=16, help="transforms in one spectrum")
    parser.add_argument("--cpu", action="store_true", help="use no GPU")
    arguments = parser.parse_args()

    xp = array_library(arguments.cpu)
    names = arguments.ring, arguments.output
    source = contextlib.nullcontext(names) if arguments.ring else simulate()
    with source as (name, output), physbuf.attach(name, timeout=None) as ring:
        print(run(xp, ring, output, arguments.bins, arguments.averages))


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"spectrometer.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
