#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Draw a feed's bandwidth against block size, and the latency of a lone block, as one SVG."""

import argparse
import csv
import math
import re
from pathlib import Path

Curve = dict[int, float]  # block size -> GB/s

BLUE, ORANGE, GREY = "#1c6fb8", "#d9730d", "#73777b"
LEFT, RIGHT, TOP, BOTTOM = 60, 560, 40, 300
BARS_LEFT = 630
MAX_BANDWIDTH = 60

# The job, the label, the colour and the dash pattern.
CURVES = [
    ("registered", "registered", BLUE, "none"),
    ("registered-many", "registered, acquire_many", BLUE, "8 4"),
    ("staged", "staged", ORANGE, "none"),
    ("staged-many", "staged, acquire_many", ORANGE, "8 4"),
]


def read_curves(path: Path) -> dict[str, Curve]:
    curves: dict[str, Curve] = {}
    with path.open(newline="") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            curves.setdefault(row["job"], {})[int(row["bytes"])] = float(row["GB/s"])
    return curves


def x_of(size: int) -> float:
    return LEFT + (math.log2(size) - 12) / 12 * (RIGHT - LEFT)


def y_of(bandwidth: float) -> float:
    return BOTTOM - bandwidth / MAX_BANDWIDTH * (BOTTOM - TOP)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def line(points: list[tuple[float, float]], colour: str, dash: str = "none", width: int = 2) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return (
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}" '
        f'stroke-dasharray="{dash}"/>'
    )


def draw_bandwidth(curves: dict[str, Curve]) -> list[str]:
    parts = [text(LEFT, 22, "A feed's bandwidth to the GPU by block size, GB/s")]
    for bandwidth in range(0, MAX_BANDWIDTH + 1, 10):
        y = y_of(bandwidth)
        parts += [line([(LEFT, y), (RIGHT, y)], "#e3e5e7", width=1)]
        parts += [text(LEFT - 8, y + 4, str(bandwidth), "end")]
    for power in range(12, 25, 2):
        label = f"{1 << power - 10} KiB" if power < 20 else f"{1 << power - 20} MiB"
        parts.append(text(x_of(1 << power), BOTTOM + 18, label, "middle"))

    y = y_of(max(curves["pinned"].values()))
    parts += [line([(LEFT, y), (RIGHT, y)], GREY, width=1)]
    parts += [text(RIGHT, y - 5, "one pinned copy of 1 GiB", "end")]
    for index, (job, label, colour, dash) in enumerate(CURVES):
        points = [(x_of(size), y_of(value)) for size, value in curves[job].items()]
        x, y = LEFT + 260 * (index // 2), BOTTOM + 42 + 18 * (index % 2)
        parts += [line(points, colour, dash), line([(x, y), (x + 32, y)], colour, dash)]
        parts += [text(x + 40, y + 4, label)]
    return parts


def draw_latency(report: str) -> list[str]:
    parts = [text(BARS_LEFT, 22, "From publishing 4 KiB to a kernel's answer, µs")]
    rows = re.findall(r"^(.*(?:feed|[Rr]esident).*?) +4096 B, median +([\d.]+)", report, re.M)
    longest = max(float(median) for _, median in rows)
    for index, (name, median) in enumerate(rows):
        y, width = TOP + 20 + 60 * index, float(median) / longest * 250
        parts += [text(BARS_LEFT, y, name)]
        parts += [
            f'<rect x="{BARS_LEFT}" y="{y + 8}" width="{width:.0f}" height="16" fill="{BLUE}"/>'
        ]
        parts += [text(BARS_LEFT + width + 6, y + 21, f"{float(median):.1f}")]
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed", type=Path, help="the output of tests/bench/feed")
    parser.add_argument("latency", type=Path, help="the output of bench-latency")
    arguments = parser.parse_args()

    print('<svg xmlns="http://www.w3.org/2000/svg" width="940" height="392"', end=" ")
    print('font-family="sans-serif" font-size="13">')
    print('<rect width="100%" height="100%" fill="white"/>')
    curves = read_curves(arguments.feed)
    print(*draw_bandwidth(curves), *draw_latency(arguments.latency.read_text()), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
