# SPDX-License-Identifier: MIT
"""Copies, reports and files."""

import array
import ctypes
import errno
import json

import numpy as np
import pytest
from support import MIB, OnlyDlpack, fails, pattern

import physbuf


@pytest.mark.parametrize("size", [0, 1, 4097, 5 * MIB])
@pytest.mark.parametrize("present", [lambda array: array, memoryview, OnlyDlpack])
def test_round_trip(size, present):
    buffer, source, result = physbuf.open("6M"), pattern(size), np.zeros(size, np.uint8)
    physbuf.copy(buffer[3 : 3 + size], present(source))
    physbuf.copy(present(result), buffer[3 : 3 + size])
    assert np.array_equal(result, source)
    assert not any(bytes(buffer[:3]) + bytes(buffer[3 + size : 9 + size]))


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_both_kinds_of_capsule(max_version):
    source, result = physbuf.open("4K"), physbuf.open("4K")
    source[:] = pattern(4096)
    physbuf.copy(*(OnlyDlpack(side, max_version=max_version) for side in (result, source)))
    assert bytes(result) == bytes(pattern(4096))


def test_a_producer_that_copies_is_no_destination():
    with fails(errno.EACCES):
        physbuf.fill(OnlyDlpack(physbuf.open("4K"), copy=True), 1)


def test_shapes_do_not_matter():
    result = np.zeros((2, 1, 3), [("Offset", "<i2"), ("O", "<i2")])
    physbuf.copy(result, array.array("h", range(12)))
    assert result["O"].ravel().tolist() == [1, 3, 5, 7, 9, 11]


AGREEING_TYPES = [
    ["<f4", "<c8", [("x", "<f4"), ("y", "<f4", 3)]],
    [">f4", ">c8"],
    ["<f8", "<c16"],
    ["<f2"],
    ["<i8", np.longlong],
    ["<u8"],
    ["i1"],
    ["?"],
    ["<M8[ns]"],
    [[("a", "<i4"), ("b", "<f4")]],
    [[("a", "<f4"), ("b", "<i4")]],
    [np.dtype({"names": ["a"], "formats": ["<i2"], "itemsize": 4}), "<i2"],
]


@pytest.mark.parametrize("group", AGREEING_TYPES)
def test_element_types_must_agree(group):
    for dtype in group:
        for other in (each for others in AGREEING_TYPES for each in others):
            result, source = np.zeros(32, np.uint8), np.ones(32, np.uint8)
            if any(other is each for each in group):
                physbuf.copy(result.view(dtype), source.view(other))
                assert result.all()
            else:
                with pytest.raises(TypeError, match="convert the source"):
                    physbuf.copy(result.view(dtype), source.view(other))
                assert not result.any()
        for raw in [bytearray(32), np.zeros(32, np.uint8), np.zeros(2, "V16"), physbuf.open("32")]:
            physbuf.copy(raw, source.view(dtype))
            physbuf.copy(result.view(dtype), raw)
            assert result.all()


def test_each_protocol_gives_the_same_types():
    floats = (ctypes.c_float * 4)(1, 2, 3, 4)
    result = np.zeros(2, np.complex64)
    physbuf.copy(OnlyDlpack(result), floats)
    assert result.tolist() == [1 + 2j, 3 + 4j]
    with pytest.raises(TypeError, match="holds int32 values, but the source float32"):
        physbuf.copy(array.array("i", range(4)), OnlyDlpack(result))


@pytest.mark.parametrize("present", [lambda array: array, OnlyDlpack])
@pytest.mark.parametrize("cut", [lambda a: a.T, lambda a: a[:, :4], lambda a: a[::-1]])
def test_an_array_that_is_not_contiguous(present, cut):
    part = cut(np.ones((8, 8), np.uint8))
    other = bytearray(part.size)
    for sides in [(other, present(part)), (present(part), other)]:
        with pytest.raises(ValueError, match="not C-contiguous"):
            physbuf.copy(*sides)
    assert part.all() and not any(other)


def test_bad_arguments_copy_nothing():
    buffer = physbuf.open("16")
    with pytest.raises(ValueError, match="16 bytes and the source 15"):
        physbuf.copy(buffer, b"x" * 15)
    with pytest.raises(ValueError, match="16 bytes and the source 17"):
        physbuf.copy(buffer, b"x" * 17)
    with pytest.raises(TypeError, match="list is not an array"):
        physbuf.copy(buffer, [1] * 16)
    with pytest.raises(TypeError, match="Python objects"):
        physbuf.copy(np.array([1, 2], object), buffer)
    with pytest.raises(TypeError, match="not a CUDA stream"):
        physbuf.copy(buffer, b"x" * 16, stream="default")
    with fails(errno.EACCES, "read-only"):
        physbuf.copy(b"x" * 16, buffer)
    with fails(errno.EINVAL, "overlap"):
        physbuf.copy(buffer[:8], buffer[4:12])
    with pytest.raises(OverflowError):
        physbuf.fill(buffer, 256)
    assert not any(bytes(buffer))


def test_a_cuda_interface_that_points_nowhere():
    class Liar:
        def __init__(self):
            self.__cuda_array_interface__ = {"shape": (8,), "typestr": "|u1", "data": (64, False)}

    with fails(errno.EFAULT, "not inside one CUDA allocation"):
        physbuf.copy(bytearray(8), Liar())


def test_a_producer_that_closes_the_other_side():
    buffer = physbuf.open("4M")

    class Closer(OnlyDlpack):
        def __dlpack__(self, **options):
            buffer.close()
            return super().__dlpack__(**options)

    physbuf.copy(buffer, Closer(pattern(4 * MIB)))
    assert buffer.closed


def test_explain():
    physbuf.set_thread_limit(1)
    try:
        report = physbuf.explain(None, physbuf.open("anon:64M,page=4K"))
    finally:
        physbuf.set_thread_limit(0)
    listed = json.loads(report.json)["findings"]
    assert "memcpy" in str(report)
    assert report.findings
    for finding, expected in zip(report.findings, listed, strict=True):
        for key in ["id", "severity", "cause", "evidence", "remedy"]:
            assert getattr(finding, key) == expected[key]
    with pytest.raises(TypeError, match="both sides"):
        physbuf.explain(None, None)


def test_files(tmp_path):
    path, buffer, data = tmp_path / "data", physbuf.open("2M"), pattern(MIB + 5)
    with physbuf.File(path, "wb") as file:
        assert file.write(data) == data.size
        assert file.route
        file.sync()
    assert path.read_bytes() == bytes(data)
    with physbuf.File(path) as file:
        file.seek("1K")
        assert file.readinto(buffer) == data.size - 1024
        assert file.readinto(buffer) == 0
        with fails(errno.EACCES, "read-only"):
            file.readinto(b"1234")
    assert bytes(buffer[: data.size - 1024]) == bytes(data[1024:])
    with pytest.raises(ValueError, match="the file is closed"):
        file.write(data)
    with physbuf.File(path, "a") as file:
        file.write(b"end")
    assert path.read_bytes() == bytes(data) + b"end"
    with pytest.raises(FileExistsError):
        physbuf.File(path, "x")
