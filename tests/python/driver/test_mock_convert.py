# SPDX-License-Identifier: MIT
"""Conversions on a GPU, with the mock driver."""

import ctypes
import errno
import os

import numpy as np
import pytest
from support import KIB, fails, mirrored_ring, pattern

import physbuf

ctypes.CDLL(os.environ["MOCK_DRIVER"])  # the library finds it in the process


@pytest.fixture(autouse=True)
def needs_the_kernel():
    try:
        physbuf.convert(physbuf.open("gpu:4K")[:1], b"x", "ru8")
    except OSError as error:
        if "built without" not in str(error):
            raise
        pytest.skip("the library was built without nvcc")


def on_host(array):
    result = np.empty(array.shape, array.typestr)
    physbuf.copy(result, array)
    return result


def test_either_side_of_convert_may_be_on_a_gpu():
    codes, result = physbuf.open("gpu:4K")[:4], np.zeros(4, np.float32)
    physbuf.convert(codes, b"\x1e", "ru2_le")
    physbuf.convert(result, codes, "ru8", scale=2)
    assert result.tolist() == [4, 6, 2, 0]


@pytest.mark.parametrize(
    ("datatype", "dtype", "typestr"),
    [("ri12_le", "f4", "<f4"), ("ci12_le", "f4", "<c8"), ("ru10_mipi", "u2", "<u2")],
)
def test_a_feed_gives_the_hosts_blocks(datatype, dtype, typestr):
    header = {"datatype": datatype, "channels": 2, "scale": 0.5}
    header |= {"sample_rate": 1000, "start_time": "now"}
    ring = mirrored_ring(12 * KIB, header=header)
    ring.write(pattern(1500))
    ring.update({"frequency": 5})
    ring.write(pattern(7500))
    ring.finish()
    readers = (ring.blocks(1000, dtype=dtype, start=0, **way) for way in [{}, {"gpu": 0}])
    for expected, block in zip(*readers, strict=True):
        assert (block.position, block.segments) == (expected.position, expected.segments)
        assert block.array.typestr == typestr
        assert np.array_equal(on_host(block.array), expected.array)


def test_converted_blocks_that_are_kept_count_once_towards_the_depth():
    ring = physbuf.create_ring("64K", header={"datatype": "ru1_le"})
    reader = ring.blocks(KIB, gpu=0, dtype="f4", depth=4)
    ring.write(pattern(2 * KIB))
    kept = [next(reader), next(reader)]
    with pytest.raises(TimeoutError):
        reader.read(0)
    assert [len(block) for block in kept] == [32 * KIB] * 2


def test_a_feed_never_gives_an_array_with_another_headers_options():
    ring = physbuf.create_ring("4K", header={"datatype": "ru8", "scale": 2})
    ring.write(b"\1" * 4)
    ring.update({"scale": 3})
    reader, fixed = (ring.blocks(4, gpu=0, dtype="f4", scale=scale) for scale in [None, 7])
    ring.write(b"\1" * 6)
    ring.update({"scale": 5})
    ring.write(b"\1" * 6)
    assert on_host(next(reader).array).tolist() == [[3]] * 4
    for position in 10, 12:
        with fails(
            errno.ESTALE, f"scale=3 from the header, which is different at position {position}"
        ):
            _ = next(reader).array
    assert [on_host(next(fixed).array).max() for _ in range(3)] == [7] * 3
