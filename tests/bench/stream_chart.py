#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Draw a feed's bandwidth against block size, and the latency of a lone block, as one SVG."""

import argparse
import csv
import math
import re
import statistics
from pathlib import Path

import chart
from chart import BLUE, BOLD, GREY, ORANGE, text

Curve = dict[int, float]  # block size -> GB/s

LEFT, RIGHT, TOP, BOTTOM = 60, 560, chart.TOP + 30, chart.TOP + 290
BARS_LEFT = 630
MAX_BANDWIDTH = 60

# The job, the label, the colour and the dash pattern.
CURVES = [
    ("registered", "Pinned ring, one block a call", BLUE, "none"),
    ("registered-many", "Pinned ring, many blocks a call", BLUE, "8 4"),
    ("staged", "Staged ring, one block a call", ORANGE, "none"),
    ("staged-many", "Staged ring, many blocks a call", ORANGE, "8 4"),
]

# The row of bench-latency, the label and the colour.
BARS = [
    ("an idle feed, and a launch", "Baseline: copy, then launch a kernel", GREY),
    ("resident kernel, holding", "Resident kernel; the writer waits for it", BLUE),
    ("resident kernel, lossy", "Resident kernel; the writer never waits", BLUE),
    ("resident kernel, holding, mapped ring", "Resident kernel; ring in GPU memory", BLUE),
]

NOTES = [
    "Pinned: page-locked memory, which the GPU reads by DMA.",
    "Staged: memory that is not pinned, so CPU threads copy it through pinned buffers. RAM "
    "reserved at boot goes that way.",
    "Resident kernel: a CUDA kernel that keeps running, and polls the ring. Latency ends when the "
    "CPU has the kernel's result.",
]


def read_curves(path: Path) -> dict[str, Curve]:
    """The curve "pinned" is the median of the baselines that were timed beside the others."""
    curves: dict[str, Curve] = {}
    baselines = []
    with path.open(newline="") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            curves.setdefault(row["job"], {})[int(row["bytes"])] = float(row["GB/s"])
            baselines.append(float(row["GB/s"]) / float(row["ratio"]))
    return curves | {"pinned": {0: statistics.median(baselines)}}


def x_of(size: int) -> float:
    return LEFT + (math.log2(size) - 12) / 12 * (RIGHT - LEFT)


def y_of(bandwidth: float) -> float:
    return BOTTOM - bandwidth / MAX_BANDWIDTH * (BOTTOM - TOP)


def line(points: list[tuple[float, float]], colour: str, dash: str = "none", width: int = 2) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return (
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" '
        f'stroke-dasharray="{dash}"/>'
    )


def draw_bandwidth(curves: dict[str, Curve]) -> list[str]:
    parts = [text(chart.MARGIN, TOP - 16, "Bandwidth in GB/s, by block size", style=BOLD)]
    for bandwidth in range(0, MAX_BANDWIDTH + 1, 10):
        y = y_of(bandwidth)
        parts += [line([(LEFT, y), (RIGHT, y)], "#e3e5e7", width=1)]
        parts += [text(LEFT - 8, y + 4, str(bandwidth), "end")]
    for power in range(12, 25, 2):
        label = f"{1 << power - 10} KiB" if power < 20 else f"{1 << power - 20} MiB"
        parts.append(text(x_of(1 << power), BOTTOM + 18, label, "middle"))

    y = y_of(max(curves["pinned"].values()))
    parts += [line([(LEFT, y), (RIGHT, y)], GREY)]
    parts += [text(LEFT, y - 6, "Baseline: one pinned cudaMemcpyAsync of 1 GiB", "start")]
    for index, (job, label, colour, dash) in enumerate(CURVES):
        points = [(x_of(size), y_of(value)) for size, value in curves[job].items()]
        x, y = LEFT + 260 * (index // 2), BOTTOM + 42 + 18 * (index % 2)
        parts += [line(points, colour, dash), line([(x, y), (x + 32, y)], colour, dash)]
        parts += [text(x + 40, y + 4, label)]
    return parts


def draw_latency(report: str) -> list[str]:
    parts = [text(BARS_LEFT, TOP - 16, "Median latency of one 4 KiB block", style=BOLD)]
    rows = re.findall(r"^(.*?) +4096 B, median +([\d.]+)", report, re.M)
    medians = {name: float(median) for name, median in rows}
    longest = max(medians[name] for name, _, _ in BARS)
    for index, (name, label, colour) in enumerate(BARS):
        y, median = TOP + 24 + 64 * index, medians[name]
        parts += [text(BARS_LEFT, y, label)]
        parts += chart.bar(BARS_LEFT, y + 8, median / longest * 230, colour, f"{median:.1f} µs")
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed", type=Path, help="the output of tests/bench/feed")
    parser.add_argument("latency", type=Path, help="the output of bench-latency")
    parser.add_argument("--hardware", required=True, help="the machine, as the chart names it")
    arguments = parser.parse_args()

    parts = draw_bandwidth(read_curves(arguments.feed))
    parts += draw_latency(arguments.latency.read_text())
    title = "From a ring buffer to a GPU with libphysbuf"
    print(chart.page(title, arguments.hardware, parts, BOTTOM + 74, NOTES), end="")


if __name__ == "__main__":
    main()
