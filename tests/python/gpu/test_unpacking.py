# SPDX-License-Identifier: MIT
"""Conversions with the arrays of PyTorch and CuPy, on a real GPU."""

import subprocess
import sys
from pathlib import Path

import cupy
import numpy as np
import torch
from support import MIB, mirrored_ring, pattern

import physbuf

DELAY = 100_000_000  # clock cycles: long enough for a conversion that does not wait to overtake it


def on_cpu(data, datatype, dtype, count):
    result = np.empty(count, dtype)
    physbuf.convert(result, data, datatype, scale=0.3)
    return result


def test_convert_follows_the_work_on_a_tensor():
    data = pattern(3 * MIB)
    expected, ready = on_cpu(data, "ri12_le", "f2", 2 * MIB), torch.tensor(data).cuda()
    results = [torch.empty(2 * MIB, dtype=torch.float16, device=on) for on in ["cuda", "cpu"]]
    for result in results:
        packed = torch.zeros_like(ready)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(DELAY)
            packed.copy_(ready)
            physbuf.convert(result, packed, "ri12_le", scale=0.3)
        assert np.array_equal(result.cpu().numpy(), expected)


def test_convert_from_the_host_into_complex_values():
    data, result = pattern(MIB), cupy.empty(MIB, "complex64")
    physbuf.convert(result, data, "co4_be", scale=0.3)
    assert np.array_equal(result.get(), on_cpu(data, "co4_be", "complex64", MIB))


def test_a_feed_gives_complex_tensors():
    data = pattern(12 * MIB)
    ring = mirrored_ring(12 * MIB, header={"datatype": "ci12_le", "scale": 0.3})
    ring.write(data)
    ring.finish()
    reader = ring.blocks("1M", gpu=0, dtype="float32", depth=3, start=0)
    result = torch.cat([torch.from_dlpack(block.array).clone() for block in reader])
    assert (result.dtype, result.shape) == (torch.complex64, (4 * MIB, 1))
    assert np.array_equal(result.cpu().numpy()[:, 0], on_cpu(data, "ci12_le", "c8", 4 * MIB))


def test_the_spectrometer_runs_on_the_gpu():
    example = Path(__file__).resolve().parents[3] / "examples/spectrometer.py"
    output = subprocess.check_output([sys.executable, "-B", example], text=True, timeout=200)
    assert "by cupy, 0 bytes of samples lost, peak at 1.25e+08 Hz" in output
