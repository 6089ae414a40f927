#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Plot a running ring to a PNG file, and keep that file up to date.

The plot is the newest image if the ring's header has a two-dimensional shape, or if it has a width
and the ring has frames. Otherwise it is the power spectrum of each channel. The reader is lossy, so
it never slows the writer. Without a ring's name, a thread simulates a digitizer.

    plot.py --wait camera & sleep 3; camera
"""

import argparse
import contextlib
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure  # type: ignore[import]
from numpy.typing import NDArray

import physbuf

FFT_SIZE = 4096
AVERAGES = 16


def to_numbers(samples: NDArray[Any]) -> NDArray[Any]:
    """Complex integers come as records of two fields."""
    if samples.dtype.names:
        return np.asarray(samples["real"] + 1j * samples["imag"])
    return samples


def draw_spectrum(figure: Figure, ring: physbuf.Ring, samples: NDArray[Any]) -> str:
    size = min(FFT_SIZE, len(samples))
    segments = samples[: len(samples) // size * size].reshape(-1, size, ring.channels)
    spectra = np.fft.fft(segments * np.hanning(size)[:, None], axis=1)
    power = np.fft.fftshift((np.abs(spectra) ** 2).mean(axis=0), axes=0)
    axis, unit = np.fft.fftshift(np.fft.fftfreq(size)), "cycles a sample"
    if not np.iscomplexobj(samples):
        axis, power = axis[size // 2 :], power[size // 2 :]
    # Without a rate, the axis is not in hertz, and the centre frequency has no place on it.
    if "sample_rate" in ring.header:
        axis = axis * float(ring.header["sample_rate"]) + float(ring.header.get("frequency", 0))
        unit = "Hz"

    axes = figure.subplots()
    axes.plot(axis, 10 * np.log10(np.maximum(power, 1e-20)), linewidth=0.6)
    axes.set(xlabel=f"Frequency ({unit})", ylabel="Power (dB)")
    return f"peak at {axis[power[:, 0].argmax()]:.6g} {unit}"


def draw_image(figure: Figure, shape: tuple[int, ...], samples: NDArray[Any]) -> str:
    image = samples[: math.prod(shape), 0].reshape(shape)
    image = np.abs(image) if np.iscomplexobj(image) else image
    figure.colorbar(figure.subplots().imshow(image))
    return f"values from {image.min()} to {image.max()}"


def plot(ring: physbuf.Ring, output: Path) -> bool:
    """Returns False at the end of the stream."""
    shape = ring.shape if ring.shape and len(ring.shape) == 2 else None
    size = (math.prod(shape) if shape else FFT_SIZE * AVERAGES) * ring.sample_size
    status = ring.status()
    # A new reader starts at the next block, so each plot shows the newest data.
    with ring.blocks(0 if status.frame_records else min(size, status.size), lossy=True) as reader:
        block = next((block for block in reader if len(block) >= (size if shape else 1)), None)
    if block is None:
        return False

    figure, samples = Figure(layout="constrained"), to_numbers(block.array)
    summary = draw_image(figure, shape, samples) if shape else draw_spectrum(figure, ring, samples)
    figure.suptitle(f"{ring.name}, byte {block.position}")
    # Replace the file in one step, so that a viewer never reads half of it.
    partial = output.with_name(f".{output.name}.partial")
    figure.savefig(partial, format="png")
    partial.replace(output)
    print(f"{output}: {summary}")
    return True


@contextlib.contextmanager
def simulate() -> Iterator[str]:
    """Run a writer of a 125 MHz tone in noise. The value is its ring's name."""
    name, stop = f"plot-example-{os.getpid()}", threading.Event()
    header = {"datatype": "ri16_le", "sample_rate": 1e9}
    tone = 8000 * np.sin(2 * np.pi * np.arange(1 << 16) / 8)

    def write() -> None:
        with ring:
            while not stop.wait(0.01):
                ring.write(np.random.default_rng().normal(tone, 100).astype("<i2"))

    ring = physbuf.create_ring(f"4M,name={name}", name, header=header)
    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield name
    finally:
        stop.set()
        writer.join()
        physbuf.unlink(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ring", nargs="?", help="NAME, or USER/NAME")
    parser.add_argument("--output", type=Path, default=Path("ring.png"))
    parser.add_argument("--interval", type=float, default=1, help="seconds between plots")
    parser.add_argument("--once", action="store_true")
    arguments = parser.parse_args()

    source = contextlib.nullcontext(arguments.ring) if arguments.ring else simulate()
    with source as name, physbuf.attach(name) as ring:
        while plot(ring, arguments.output):
            if arguments.once or not arguments.ring:
                return
            time.sleep(arguments.interval)
        print("the stream has ended")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"plot.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
