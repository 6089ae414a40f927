# SPDX-License-Identifier: MIT
"""examples/plot.py"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import named_ring

PLOT = Path(__file__).resolve().parents[2] / "examples/plot.py"


def plot(tmp_path, *arguments, meanwhile=lambda: None):
    """Repeats `meanwhile` until the example ends, and returns what that printed."""
    command = [sys.executable, "-B", PLOT, "--output", tmp_path / "plot.png", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.returncode is None:
            meanwhile()
            try:
                output, _ = process.communicate(timeout=0.02)
            except subprocess.TimeoutExpired:
                continue
    assert process.returncode == 0
    return output


def plot_of(tmp_path, name, data, **options):
    with named_ring(name, **options) as ring:
        return plot(tmp_path, name, "--once", meanwhile=lambda: ring.write(data))


def test_a_simulated_spectrum(tmp_path):
    assert "peak at 1.25e+08 Hz" in plot(tmp_path)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_packed_samples_without_a_rate(tmp_path, name):
    tone = np.tile(np.array([0x70, 0x09, 0x90, 0x07], "u1"), 4096)  # 7, -7i, -7, 7i
    header = {"datatype": "ci4_be", "frequency": 1e9}
    output = plot_of(tmp_path, name, tone, size="1M", header=header)
    assert "peak at -0.25 cycles a sample" in output


def test_a_packed_image(tmp_path, name):
    header = {"datatype": "ru12_mipi", "shape": (30, 40)}
    output = plot_of(tmp_path, name, b"\x12\x34\x56" * 600, frames=4, header=header)
    assert "30 rows of 40, with values from 294 to 837" in output


@pytest.mark.skipif("CAMERA" not in os.environ, reason="the examples were not built")
def test_the_camera_example(tmp_path, name):
    def camera():
        subprocess.run([os.environ["CAMERA"], name], check=True)

    output = ""
    while output in ("", "the stream has ended\n"):  # it attached as one run of the camera ended
        output = plot(tmp_path, name, "--wait", "--once", meanwhile=camera)
    assert " rows of 640, " in output
