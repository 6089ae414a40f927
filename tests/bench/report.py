#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Check the benchmark's table against the speed targets, and draw the README's chart."""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
PINNED = "pinned cudaMemcpyAsync"
QUERY = ("host-query", "cudaPointerGetAttributes")  # allowed once per endpoint outside a buffer

Times = dict[tuple[str, str], dict[int, float]]  # (job, way) -> size -> microseconds
Verdict = tuple[str, str, bool]

# Job, the library's way, the baseline, the smallest size that counts, and the minimum speed ratio.
RATIOS = [
    ("buffer-to-gpu", "physbuf_copy_async", PINNED, MIB, 0.98),
    ("buffer-to-gpu", "physbuf_copy", "pinned cudaMemcpy", MIB, 0.97),
    ("gpu-to-buffer", "physbuf_copy_async", PINNED, MIB, 0.98),
    ("both-ways", "physbuf_copy_async", PINNED, MIB, 0.98),
    ("plain-to-gpu", "physbuf", PINNED, GIB, 0.85),
    ("plain-to-gpu", "physbuf", "cudaMemcpy", GIB, 4),
    ("gpu-to-plain", "physbuf", PINNED, GIB, 0.85),
    ("uncached-to-gpu", "physbuf", "cudaMemcpy", 64 * MIB, 300),
    ("uncached-to-host", "physbuf", "AVX2 loop", 64 * MIB, 6.5),
    ("uncached-to-host", "physbuf, one thread", "AVX2 loop", 64 * MIB, 1),
    ("uncached-from-host", "physbuf", "AVX2 loop", 64 * MIB, 1.4),
    ("host-plain-1", "physbuf", "memcpy", GIB, 4),
    ("host-plain-1", "physbuf", "pmem_memcpy", GIB, 1),
    ("pieces-to-gpu", "physbuf", "cudaMemcpyBatchAsync", 0, 15),
    ("open", "physbuf", "cudaHostAlloc", 0, 3),
]

# Job, the library's way, the baseline, the largest size that counts, and the microseconds by which
# the library may exceed the baseline's time.
NEVER_SLOWER = [
    ("buffer-to-gpu", "physbuf_copy_async", PINNED, 4 * KIB, lambda us: 0.5),
    ("gpu-to-buffer", "physbuf_copy_async", PINNED, 4 * KIB, lambda us: 0.5),
    ("both-ways", "physbuf_copy_async", PINNED, 4 * KIB, lambda us: 0.5),
    ("plain-to-gpu", "physbuf", "cudaMemcpy", GIB, lambda us: max(us / 20, 0.5)),
    ("plain-to-gpu", "physbuf", "cudaMemcpy, arrived", GIB, lambda us: max(us / 20, 0.5)),
    ("gpu-to-plain", "physbuf", "cudaMemcpy", GIB, lambda us: max(us / 20, 0.5)),
    ("host-plain-1", "physbuf", "memcpy", GIB, lambda us: us / 10 + 0.04),
    ("host-plain-1000", "physbuf", "memcpy", GIB, lambda us: us / 10 + 0.04),
    ("host-buffers-1000", "physbuf", "memcpy", GIB, lambda us: us / 10 + 0.04),
    ("host-plain-1000-cuda", "physbuf", "memcpy", GIB, lambda us: us / 10 + 0.04),
    ("host-buffers-1000-cuda", "physbuf", "memcpy", GIB, lambda us: us / 10 + 0.04),
]

CHART = [
    ("Pageable memory to GPU, 1 GiB", "plain-to-gpu", "cudaMemcpy"),
    ("GPU to pageable memory, 1 GiB", "gpu-to-plain", "cudaMemcpy"),
    ("Uncached memory to GPU, 64 MiB", "uncached-to-gpu", "cudaMemcpy"),
    ("Uncached memory to host, 64 MiB", "uncached-to-host", "memcpy"),
    ("Host to host, 1 GiB", "host-plain-1000", "memcpy"),
    ("4,096 pieces of 4 KiB to GPU", "pieces-to-gpu", "cudaMemcpyBatchAsync"),
]


def read_times(path: Path) -> Times:
    times: Times = {}
    with path.open(newline="") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            times.setdefault((row["job"], row["way"]), {})[int(row["bytes"])] = float(
                row["median_us"]
            )
    return times


def verdicts(times: Times) -> Iterator[Verdict]:
    """Each target whose job was run, at the size where it does worst."""
    for job, way, baseline, smallest, least in RATIOS:
        if (job, baseline) in times:
            ours, theirs = times[job, way], times[job, baseline]
            ratio, size = min((theirs[n] / ours[n], n) for n in theirs if n >= smallest)
            yield (
                f"{job}: {way} >= {least} x {baseline}",
                f"{ratio:.3f} x at {size}",
                ratio >= least,
            )
    for job, way, baseline, largest, slack in NEVER_SLOWER:
        if (job, baseline) in times:
            ours, theirs = times[job, way], times[job, baseline]
            queries = 2 * times[QUERY][1] if job == "host-plain-1000-cuda" else 0
            used, size = max(
                ((ours[n] - us) / (slack(us) + queries), n)
                for n, us in theirs.items()
                if n <= largest
            )
            figure = f"{ours[size] - theirs[size]:+.3f} us on {theirs[size]:.3f} at {size}"
            yield f"{job}: {way} keeps up with {baseline}", figure, used <= 1
    opening = times.get(("open", "physbuf"), {})
    if 10 * GIB in opening:
        growth = opening[10 * GIB] / opening[GIB]
        yield "open: 10 GiB takes <= 11 x 1 GiB", f"{growth:.2f} x", growth <= 11


def draw(times: Times) -> str:
    left, scale, step = 250, 8, 48
    parts = []
    rows = [row for row in CHART if (row[1], row[2]) in times]
    for index, (title, job, baseline) in enumerate(rows):
        top = 14 + index * step
        parts.append(f'<text x="{left - 10}" y="{top + 22}" text-anchor="end">{title}</text>')
        size = max(times[job, baseline])
        for line, (way, colour) in enumerate([("physbuf", "#1c6fb8"), (baseline, "#a0a4a8")]):
            bandwidth, y = size / times[job, way][size] / 1e3, top + 18 * line
            width = max(bandwidth * scale, 1)
            parts.append(
                f'<rect x="{left}" y="{y}" width="{width:.1f}" height="16" fill="{colour}"/>'
            )
            parts.append(
                f'<text x="{left + width + 6:.1f}" y="{y + 13}">{way} {bandwidth:.3g} GB/s</text>'
            )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="920" height="{14 + len(rows) * step}" '
            'font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="the output of the benchmark, tests/bench/copy")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    arguments = parser.parse_args()

    times = read_times(arguments.table)
    for target, figure, met in verdicts(times):
        print(f"{'met' if met else 'MISSED':7}{target:76}{figure}")
    if arguments.chart:
        arguments.chart.write_text(draw(times))


if __name__ == "__main__":
    main()
