# SPDX-License-Identifier: MIT
"""convert(), and blocks(dtype=)."""

import errno
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import (
    KIB,
    OnlyDlpack,
    at_every_point,
    fails,
    in_child,
    mirrored_ring,
    named_ring,
    pattern,
)

import physbuf

SPECTROMETER = Path(__file__).resolve().parents[2] / "examples/spectrometer.py"


def unpacked(data, bits):
    """Signed little-endian values, without the library."""
    weights = 1 << np.arange(bits)
    weights[-1] *= -1
    return np.unpackbits(data, bitorder="little").reshape(-1, bits) @ weights


@pytest.mark.parametrize("dtype", ["f4", "f2", "i2", "i4"])
@pytest.mark.parametrize("present", [lambda array: array, OnlyDlpack])
def test_the_output_has_the_type_of_the_destination(dtype, present):
    data, result = pattern(3000), np.zeros((1000, 2), dtype)
    physbuf.convert(present(result), bytes(data), "ri12_le")
    assert np.array_equal(result.ravel(), unpacked(data, 12))


def test_options():
    result = np.zeros(1, np.complex64)
    physbuf.convert(result, b"\x9a\x12", "cu8", zero=127.5, scale=np.float32(0.5))
    assert result[0] == 13.25 - 54.75j
    for levels in [(-3, -1, 1, 3), np.array([-3.0, -1, 1, 3]), "-3:-1:1:3"]:
        codes = np.zeros(4, np.int8)
        physbuf.convert(codes, b"\x1e", "ru2_le", levels=levels)
        assert codes.tolist() == [1, 3, -1, -3]
    assert in_child(lambda: physbuf.convert(codes, b"\x1e", "ru2_le", levels=levels)) == 0


def test_bad_arguments_write_nothing():
    result = np.zeros(4, np.float32)
    for size in 3, 9:
        with pytest.raises(ValueError, match=f"has 16 bytes.* give {size // 3 * 8}"):
            physbuf.convert(result, b"x" * size, "ri12_le")
    with fails(errno.EINVAL, "groups of 3 bytes"):
        physbuf.convert(result, b"x" * 7, "ri12_le")
    with fails(errno.EINVAL, "int12"):
        physbuf.convert(result, b"x" * 6, "int12")
    with fails(errno.ERANGE, "convert to i16"):
        physbuf.convert(result.view("i1"), b"x" * 24, "ri12_le")
    with fails(errno.EINVAL, "overlap"):
        physbuf.convert(result, result.view("u1")[:6], "ri12_le")
    with fails(errno.EINVAL, "scale="):
        physbuf.convert(result, b"x" * 6, "ri12_le", scale=float("nan"))
    with fails(errno.EACCES, "read-only"):
        physbuf.convert(b"xx", b"x", "ru4_le")
    for dtype in "f8", ">f4":
        with pytest.raises(TypeError, match="use float32"):
            physbuf.convert(result.view(dtype), b"x" * 6, "ri12_le")
    assert not result.any()


def ring_of(data, **header):
    ring = mirrored_ring(12 * KIB, header=header)
    ring.write(data)
    ring.finish()
    return ring


def test_a_packed_block_is_bytes():
    ring = ring_of(pattern(300), datatype="ri12_le")
    array = next(ring.blocks(300, start=0)).array
    assert (ring.sample_size, ring.group_samples) == (3, 2)
    assert (array.dtype, array.shape, array.tobytes()) == ("u1", (100, 3), bytes(pattern(300)))


def test_blocks_are_whole_groups_with_the_headers_options():
    data = pattern(9000)
    ring = ring_of(data, datatype="ri12_le", channels=3, zero=0.5, scale=0.25)
    expected = unpacked(data, 12).reshape(-1, 3)
    blocks = list(ring.blocks("4K", start=0, dtype="float32"))
    assert [(block.position, len(block)) for block in blocks[:2]] == [(0, 10920), (4095, 10920)]
    assert np.array_equal(np.concatenate([block.array for block in blocks]), (expected - 0.5) / 4)
    assert np.array_equal(
        next(ring.blocks(9000, start=0, dtype="f4", scale=2)).array, 2 * expected - 1
    )
    assert np.array_equal(next(ring.blocks(9000, start=0, dtype=np.int16)).array, expected)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        ("float32", np.complex64),
        ("complex64", np.complex64),
        ("float16", [("real", "f2"), ("imag", "f2")]),
        ("int8", [("real", "i1"), ("imag", "i1")]),
    ],
)
def test_complex_samples(dtype, result):
    ring = ring_of(pattern(64), datatype="ci4_le", channels=2)
    array = next(ring.blocks(64, start=0, dtype=dtype)).array
    assert (array.dtype, array.shape) == (np.dtype(result), (32, 2))
    values = array.view("f4" if result is np.complex64 else dtype).ravel()
    assert np.array_equal(values, unpacked(pattern(64), 4))


def test_each_segment_has_the_options_of_its_own_header():
    ring = physbuf.create_ring("4K", header={"datatype": "ru1_le", "levels": (-1, 1)})
    reader, fixed = (
        ring.blocks(4, dtype="f4"),
        ring.blocks(4, dtype="f4", zero=0, scale=1, levels=(0, 1)),
    )
    ring.write(b"\xff")
    ring.update({"scale": 5})
    ring.write(b"\xff\xff")
    ring.update({"scale": 7}, position=2)
    ring.write(b"\x00")
    block = next(reader)
    assert np.array_equal(block.array[:, 0], np.repeat([1, 5, np.nan, -7], 8), equal_nan=True)
    assert [segment.rows.start for segment in block.segments] == [0, 8, 16, 24]
    assert next(fixed).array[:, 0].tolist() == [1] * 24 + [0] * 8


def test_an_update_between_blocks_changes_the_options_also_after_a_seek():
    ring = physbuf.create_ring("4K", header={"datatype": "ri8"})
    reader, scales = ring.blocks(2, dtype="f4"), [2, 2, 3, None, 2]
    for scale in scales:
        ring.update({"scale": scale})
        ring.write(b"\1\1")
    for _ in range(2):
        assert [next(reader).array[1, 0] for _ in scales] == [scale or 1 for scale in scales]
        reader.seek(0)


def test_a_last_block_that_ends_inside_a_group_gives_its_whole_groups():
    ring = ring_of(pattern(10), datatype="ri12_le")
    arrays = [block.array[:, 0] for block in ring.blocks(6, start=0, dtype="i2")]
    assert np.array_equal(np.concatenate(arrays), unpacked(pattern(9), 12))


def test_a_converted_stream_keeps_its_dtype_across_writers(name):
    with named_ring(name, header={"datatype": "ri8"}) as writer:
        reader = physbuf.attach(name).blocks(4, dtype="f4", follow=True)
        writer.write(b"\1\2\3\4")
    assert next(reader).array.tolist() == [[1], [2], [3], [4]]
    with named_ring(name, header={"datatype": "ru12_le"}) as writer:
        writer.write(b"\x12\x34\x56")
        assert next(reader).array.tolist() == [[1042], [1379]]


def test_loss_and_exceptions_are_as_without_a_conversion():
    ring = mirrored_ring(12 * KIB, header={"datatype": "ri12_le"})
    reader = ring.blocks(300, dtype="i2")
    for index, interruption in enumerate(at_every_point()):
        ring.drop(3)
        ring.write(pattern(300, index))
        block = None
        with interruption:
            block = next(reader)
        block = block or reader.read(0)
        assert (block.position, block.skipped) == (300 * index, 3)
        assert np.array_equal(block.array[:, 0], unpacked(pattern(300, index), 12))


def test_conversions_that_blocks_rejects():
    ring = mirrored_ring(12 * KIB, header={"datatype": "ri12_le", "scale": "big"})
    with fails(errno.EINVAL, "not a number"):
        ring.blocks(KIB, dtype="f4")
    with fails(errno.ERANGE, "i16"):
        ring.blocks(KIB, dtype="i1")
    with pytest.raises(TypeError, match="are real"):
        ring.blocks(KIB, dtype="complex64")
    with pytest.raises(ValueError, match="copy=False"):
        ring.blocks(KIB, dtype="i2", copy=False)
    with pytest.raises(ValueError, match="give dtype="):
        ring.blocks(3, scale=2)
    assert not ring.status().readers


def spectrometer(*arguments):
    command = [sys.executable, "-B", SPECTROMETER, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_the_spectrometer_finds_its_simulated_tone():
    with spectrometer() as example:
        assert "peak at 1.25e+08 Hz" in example.communicate(timeout=200)[0]
    assert example.returncode == 0


def test_the_spectrometer_follows_a_retune_and_a_gap(name):
    """A tone at a quarter of the sample rate, in 4 + 4 bits. A spectrum takes 256 of them."""
    tone, output = bytes([0x70, 0x07, 0x90, 0x09]) * 64, f"{name}-spectra"
    header = {"datatype": "ci4_be", "sample_rate": 1000, "frequency": 5000}
    header["start_time"] = "2026-03-01T00:00:00Z"
    writer = named_ring(name, header=header)
    with spectrometer(name, output, "--bins=64", "--averages=4") as example:
        with writer:
            spectra = physbuf.attach(output, timeout=200).blocks(timeout=200)
            writer.wait_readers(timeout=200)
            writer.write(tone + tone[:128])
            writer.update({"frequency": 7000})
            writer.write(tone[128:] + tone)
            writer.drop(256)
            writer.write(tone)
        blocks = list(spectra)
        assert "peak at 7250 Hz" in example.communicate(timeout=200)[0]
    assert [block.array.argmax() for block in blocks] == [48] * 3
    assert [float(block.header["frequency"]) for block in blocks] == [5000, 7000, 7000]
    assert [(block.time_ns - blocks[0].time_ns) // 10**6 for block in blocks] == [0, 512, 1024]
    assert [block.skipped for block in blocks] == [0, 256, 256] and example.returncode == 0
