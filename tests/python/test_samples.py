# SPDX-License-Identifier: MIT
"""Conversions against other implementations: NumPy for the whole grammar, and FFmpeg."""

import subprocess

import numpy as np
import pytest

import physbuf

RANDOM = np.random.default_rng(1)


def random_bytes(size):
    return RANDOM.integers(0, 256, size, "u1")


def convert(data, datatype, count, dtype, **options):
    values = np.empty(count, dtype)
    physbuf.convert(values, data, datatype, **options)
    return values


def reverse(data, size):
    return data.reshape(-1, size)[:, ::-1].flatten()


def cut(data, bits, order, word_bits=None):
    """The codes of a stream of bits, in which each word ends with what is left over."""
    words = np.unpackbits(data, bitorder=order).reshape(-1, word_bits or bits)
    codes = words[:, : words.shape[1] // bits * bits].reshape(-1, bits)
    return codes @ 2 ** np.arange(bits, dtype="i8")[:: 1 if order == "little" else -1]


def layouts(data, bits):
    """What follows the width in each type, and its codes."""
    for order, ordered in [("le", data), ("be", data), ("uhd", reverse(data, 4))]:
        yield f"_{order}", cut(ordered, bits, "little" if order == "le" else "big")
        for word in [word for word in (16, 32) if bits <= word]:
            little = ordered if order == "le" else reverse(ordered, word // 8)
            yield f"lo{word}_{order}", cut(little, bits, "little", word)
            yield f"hi{word}_{order}", cut(reverse(little, word // 8), bits, "big", word)
    if bits in (10, 12, 14):
        count = 2 if bits == 12 else 4
        groups = data.reshape(-1, count * bits // 8)
        low = cut(groups[:, count:].flatten(), bits - 8, "little")
        yield "_mipi", groups[:, :count].flatten().astype("i8") << bits - 8 | low
    if bits in (10, 12):
        groups = data.reshape(-1, 3)
        low = cut(groups[:, 1], 4, "little") % (1 << bits - 8)
        yield "_gige", groups[:, ::2].flatten().astype("i8") << bits - 8 | low


def assert_same_bits(values, expected, datatype):
    assert values.tobytes() == expected.tobytes(), datatype


@pytest.mark.parametrize("bits", range(1, 33))
def test_every_integer_type_agrees_with_numpy(bits):
    data, half = random_bytes(24 * bits), 1 << bits - 1
    for suffix, codes in layouts(data, bits):
        for kind, values in [("u", codes), ("o", codes - half), ("i", (codes ^ half) - half)]:
            datatype, integer = f"r{kind}{bits}{suffix}", "u4" if kind == "u" else "i4"
            assert_same_bits(
                convert(data, datatype, len(codes), integer), values.astype(integer), datatype
            )
            scaled = (values.astype("f4") - np.float32(0.3)) * np.float32(0.7 / half)
            for dtype in ["f4", "f2"]:
                found = convert(data, datatype, len(codes), dtype, zero=0.3, scale=0.7 / half)
                assert_same_bits(found, scaled.astype(dtype), datatype)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("source", ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8"])
def test_floats_round_as_in_numpy(source, dtype):
    halves = np.arange(1 << 16, dtype="u2").view("f2").astype("f8")
    with np.errstate(all="ignore"):
        ties = (halves[1:] + halves[:-1]) / 2
        near = [halves, ties, ties * (1 + 2**-23), ties * (1 - 2**-23)]
        data = np.append(np.concatenate(near).astype(source).view("u1"), random_bytes(1 << 16))
        expected = data.view(source).astype("f4").astype(dtype)
    datatype = f"rf{8 * int(source[2])}_{'le' if source[0] == '<' else 'be'}"

    found, is_nan = convert(data, datatype, len(expected), dtype), np.isnan(expected)
    assert_same_bits(found[~is_nan], expected[~is_nan], datatype)
    assert set(found[is_nan].view(f"u{dtype[1]}")) == {np.iinfo(f"i{dtype[1]}").max}


def ffmpeg(data, source, target):
    command = ["ffmpeg", "-v", "error", *source.split(), "-i", "-", *target.split(), "-"]
    return subprocess.run(command, input=data.tobytes(), stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize("pcm", ["s8", "u8", "s16be", "u16le", "s24le", "s24be", "u24le", "s32be"])
def test_audio_agrees_with_ffmpeg(pcm):
    """Its unsigned samples are offset binary, and it widens all to the top of 32 bits."""
    bits, order = int(pcm.strip("suleb")), "be" if pcm.endswith("be") else "le"
    data = random_bytes(1200)
    expected = np.frombuffer(ffmpeg(data, f"-f {pcm}", "-f s32le"), "<i4") >> 32 - bits
    datatype = f"r{'i' if pcm[0] == 's' else 'o'}{bits}_{order}"
    assert convert(data, datatype, 9600 // bits, "i4").tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("source", "datatype", "size"),
    [("-f v210", "ru10lo32_le", 512), ("-f bitpacked -pixel_format yuv422p10", "ru10_be", 480)],
)
def test_video_agrees_with_ffmpeg(source, datatype, size):
    """Each pair of pixels is U, Y, V, Y, and FFmpeg sorts those into planes."""
    data = random_bytes(size)
    planes = ffmpeg(data, f"{source} -video_size 48x4", "-f rawvideo -pix_fmt yuv422p10le")
    values = convert(data, datatype, 48 * 4 * 2, "u2")
    assert [*values[1::2], *values[::4], *values[2::4]] == np.frombuffer(planes, "<u2").tolist()
