#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Plot a running ring to a PNG file, and keep that file up to date.

The plot is the newest image if the ring's header has a two-dimensional shape, or if it has a width
and the ring has frames. Otherwise it is the power spectrum of each channel. The reader is lossy, so
it never slows the writer. Without a ring's name, a thread simulates a digitizer. To see
the camera example, which runs only briefly, first start "plot.py --wait camera".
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


def draw_spectrum(figure: Figure, ring: physbuf.Ring, samples: NDArray[Any]) -> str:
    size = min(FFT_SIZE, len(samples))
    segments = samples[: len(samples) // size * size].reshape(-1, size, ring.channels)
    spectra = np.fft.fft(segments * np.hanning(size)[:, None], axis=1)
    power = np.fft.fftshift((np.abs(spectra) ** 2).mean(axis=0), axes=0)
    axis, unit = np.fft.fftshift(np.fft.fftfreq(size, 1.0)), "cycles a sample"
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


def draw_image(figure: Figure, shape: tuple[int, int], samples: NDArray[Any]) -> str:
    height, width = shape[0] or len(samples) // shape[1], shape[1]
    image = samples[: height * width, 0].reshape(height, width)
    image = np.abs(image) if np.iscomplexobj(image) else image
    figure.colorbar(figure.subplots().imshow(image))
    return f"{height} rows of {width}, with values from {image.min():g} to {image.max():g}"


def image_shape(ring: physbuf.Ring, has_frames: bool) -> tuple[int, int] | None:
    """The height is 0 if each frame has its own."""
    if ring.shape and len(ring.shape) == 2:
        return ring.shape[0], ring.shape[1]
    width = ring.header.get("width", "")
    return (0, int(width)) if has_frames and width.isdecimal() and int(width) else None


def plot(ring: physbuf.Ring, output: Path, is_first: bool) -> bool:
    """Returns False at the end of the stream."""
    status = ring.status()
    shape = image_shape(ring, status.frame_records > 0)
    wanted = (shape[0] or 1) * shape[1] if shape else FFT_SIZE * AVERAGES
    size = min(math.ceil(wanted / ring.group_samples) * ring.sample_size, status.size)
    dtype = "complex64" if ring.header.get("datatype", "").startswith("c") else "float32"
    with ring.blocks(0 if status.frame_records else size, lossy=True, dtype=dtype) as reader:
        # After --wait, readers start at position 0. Only the first plot may be that old.
        if not is_first:
            reader.seek(status.position)
        block = next((b for b in reader if len(b.array) >= (wanted if shape else 1)), None)
    if block is None:
        return False

    figure, samples = Figure(layout="constrained"), block.array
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
    parser.add_argument("--wait", action="store_true", help="for the ring to appear")
    parser.add_argument("--once", action="store_true")
    arguments = parser.parse_args()

    source = contextlib.nullcontext(arguments.ring) if arguments.ring else simulate()
    with source as name, physbuf.attach(name, timeout=None if arguments.wait else 0) as ring:
        is_first = True
        while plot(ring, arguments.output, is_first):
            is_first = False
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
