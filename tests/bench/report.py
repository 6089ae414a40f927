#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Check the benchmark's table against the speed targets, and draw the chart of copies."""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import chart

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
    ("lone-to-gpu", "physbuf", "cudaMemcpy", 0, 0.95),
    ("lone-from-gpu", "physbuf", "cudaMemcpy", 0, 0.95),
    ("cold-to-gpu", "physbuf", "cudaMemcpy", 0, 0.95),
    ("cold-to-gpu", "physbuf", "cudaMemcpy", 256 * KIB, 2),
    ("cold-to-gpu", "physbuf", "cudaMemcpy", MIB, 3),
    ("cold-to-gpu", "physbuf", "cudaMemcpy", 4 * MIB, 4.5),
    ("cold-from-gpu", "physbuf", "cudaMemcpy", 0, 0.95),
    ("cold-from-gpu", "physbuf", "cudaMemcpy", 256 * KIB, 1.4),
    ("cold-from-gpu", "physbuf", "cudaMemcpy", MIB, 2),
    ("cold-from-gpu", "physbuf", "cudaMemcpy", 16 * MIB, 2.5),
    ("async-to-gpu", "physbuf_copy_async", PINNED, 0, 0.55),
    ("async-to-gpu", "its call", "physbuf_copy_async", 0, 10),
    ("async-from-gpu", "physbuf_copy_async", PINNED, 0, 0.55),
    ("async-from-gpu", "its call", "physbuf_copy_async", 0, 10),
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
NOTES = [
    "Grey is the baseline: the call that physbuf replaces, on the same memory. Longer is faster.",
    "Pageable memory is from malloc(). Host memory is the CPU's RAM.",
    "Uncached memory bypasses the CPU's caches; here it is a write-combining mapping of the GPU's "
    "memory.",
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


def draw(times: Times, hardware: str) -> str:
    left, scale, step = 270, 8, 48
    parts = []
    rows = [row for row in CHART if (row[1], row[2]) in times]
    for index, (title, job, baseline) in enumerate(rows):
        top = chart.TOP + index * step
        parts.append(chart.text(left - 10, top + 22, title, "end"))
        size = max(times[job, baseline])
        for line, (way, colour) in enumerate([("physbuf", chart.BLUE), (baseline, chart.GREY)]):
            bandwidth = size / times[job, way][size] / 1e3
            label = f"{way} {bandwidth:#.3g} GB/s"
            parts += chart.bar(left, top + 18 * line, bandwidth * scale, colour, label)
    title = "The bandwidth of a copy, with and without libphysbuf"
    return chart.page(title, hardware, parts, chart.TOP + len(rows) * step, NOTES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="the output of the benchmark, tests/bench/copy")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    parser.add_argument("--hardware", help="the machine, as the chart names it")
    arguments = parser.parse_args()
    if arguments.chart and not arguments.hardware:
        parser.error("--chart needs --hardware")

    times = read_times(arguments.table)
    for target, figure, met in verdicts(times):
        print(f"{'met' if met else 'MISSED':7}{target:76}{figure}")
    if arguments.chart:
        arguments.chart.write_text(draw(times, arguments.hardware))


if __name__ == "__main__":
    main()
