# SPDX-License-Identifier: MIT
"""physbuf replay of files that are known by their content."""

import bz2
import gzip
import io
import json
import lzma
import os
import struct
import subprocess
import tarfile
import wave
import zipfile

import numpy
import pytest
from played import COMMAND, DATA, Played


def wav(tag=1, bits=16, channels=2, size=None, order="<", before=b"", after=b"", data=DATA):
    align = channels * bits // 8
    fmt = struct.pack(
        order + "4sIHHIIHH", b"fmt ", 16, tag, channels, 8000, 8000 * align, align, bits
    )
    body = b"WAVE" + fmt + before + b"data"
    body += struct.pack(order + "I", len(data) if size is None else size) + data + after
    total = len(body) if size is None else min(size + 36, 0xFFFFFFFF)
    return (b"RIFF" if order == "<" else b"RIFX") + struct.pack(order + "I", total) + body


def rf64(after=b""):
    ds64 = struct.pack(
        "<4sIQQQI", b"ds64", 28, 72 + len(DATA + after), len(DATA), len(DATA) // 4, 0
    )
    return b"RF64\xff\xff\xff\xffWAVE" + ds64 + wav(size=0xFFFFFFFF)[12:] + after


def dada(end="\n", **changes):
    keys = dict(HDR_SIZE=4096, NBIT=8, NDIM=2, NPOL=2, NCHAN=1, TSAMP=0.5, FREQ=1400.5)
    keys |= dict(UTC_START="2025-06-07-23:59:59.5", OBS_OFFSET=8_000_004) | changes
    text = "".join(f"{key:12} {value}  # a comment{end}" for key, value in keys.items())
    return text.encode().ljust(4096, b"\0") + DATA


def npy(array):
    file = io.BytesIO()
    numpy.save(file, array)
    return file.getvalue()


STEREO = dict(datatype="ri16_le", channels=2, sample_rate=8000)
PULSAR = dict(datatype="ci8", channels=2, sample_rate=2000000, frequency=1400500000)
PULSAR["start_time"] = "2025-06-08T00:00:00.500000500Z"
LIST = b"LIST\x04\0\0\0INFO"


@pytest.mark.parametrize(("width", "datatype"), [(1, "ru8"), (2, "ri16_le"), (4, "ri32_le")])
def test_a_wav_file_that_python_wrote(play, width, datatype):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((3, width, 44100, 0, "NONE", ""))
        writer.writeframes(DATA)
    play(file.getvalue()).gives(DATA, datatype=datatype, channels=3, sample_rate=44100)


def test_wav_variants(play):
    play(wav(tag=3, bits=32)).gives(DATA, **STEREO | dict(datatype="rf32_le"))
    play(wav(tag=3, bits=64, order=">")).gives(DATA, **STEREO | dict(datatype="rf64_be"))
    play(wav(before=LIST, after=LIST)).gives(DATA, **STEREO)
    play(wav(data=b"", after=LIST)).gives(b"", **STEREO)
    play(rf64(after=LIST)).gives(DATA, **STEREO)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_length_that_was_never_filled_in(play, size):
    play(wav(size=size)).gives(DATA, **STEREO)


def test_a_wav_length_that_wrapped(tmp_path):
    with open(tmp_path / "long.wav", "wb") as file:
        file.write(wav(data=bytes(4000)))
        file.truncate(44 + 4000 + (1 << 32))
    command = [COMMAND, "replay", "--json", "--readers", "0", file.name, f"long-{os.getpid()}"]
    assert json.loads(subprocess.check_output(command))["size"] == 4000 + (1 << 32)


def test_wav_channels_pair_up_for_a_complex_datatype(play):
    option = ("--header", "datatype=ci16_le")
    play(wav(), *option).gives(DATA, datatype="ci16_le", channels=1, sample_rate=8000)
    play(wav(channels=3), *option).fails("odd number of channels")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_dada_file(play, end):
    play(dada(end)).gives(DATA, **PULSAR)
    play(dada(end, ORDER="FTP", HDR_VERSION=1)).gives(DATA, **PULSAR)


def test_the_users_keys_replace_a_files(play):
    options = ("--header", "datatype=cu8", "--header", "frequency=1")
    play(dada(), *options).gives(DATA, **PULSAR | dict(datatype="cu8", frequency=1))
    assert play(dada(NBIT=2), *options).data == DATA


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "c8", "c16"])
def test_an_npy_file_gives_its_values(play, kind, order):
    array = (numpy.arange(3000) * (1 - 2j if "c" in kind else 1)).astype(order + kind)
    played = play(npy(array.reshape(-1, 3)))
    assert played.status == 0
    assert numpy.array_equal(numpy.concatenate(played.arrays), array.reshape(-1, 3))


def test_npy_shapes_and_pairs(play):
    array = numpy.frombuffer(DATA, "<u2")
    play(npy(array)).gives(DATA, datatype="ru16_le")
    play(npy(array.reshape(-1, 20, 30))).gives(DATA, datatype="ru16_le", shape="20x30")
    play(npy(array.view([("real", ">i2"), ("imag", ">i2")]))).gives(DATA, datatype="ci16_be")


WHOLE = {"wav": wav(), "rf64": rf64(), "dada": dada()}
WHOLE["npy"] = npy(numpy.frombuffer(DATA, "<u4"))


@pytest.mark.parametrize("kind", WHOLE)
def test_a_file_that_is_cut_short_plays_its_whole_samples(play, kind):
    played = play(WHOLE[kind][:-7])
    assert (played.status, played.data) == (1, DATA[:-8])
    assert "truncated" in played.said


@pytest.mark.parametrize("kind", ["wav", "rf64", "npy"])
def test_bytes_beyond_the_declared_end_are_reported(play, kind):
    played = play(WHOLE[kind] + DATA[:400])
    assert (played.status, played.data) == (1, DATA)
    assert "400 bytes after the end" in played.said


@pytest.mark.parametrize("kind", WHOLE)
def test_standard_input_plays_from_its_offset(name, tmp_path, kind):
    (tmp_path / "in").write_bytes(b"skipped" + WHOLE[kind])
    with open(tmp_path / "in", "rb", buffering=0) as file:
        file.seek(len("skipped"))
        played = Played(name, "-", stdin=file)
    assert (played.status, played.data) == (0, DATA)


BAD = {
    "compressed": wav(tag=7, bits=8),
    "24-bit": wav(bits=24),
    "damaged": wav()[:30],
    "NBIT is 2": dada(NBIT=2),
    'NPOL is "two"': dada(NPOL="two"),
    'NCHAN is "0"': dada(NCHAN=0),
    "ORDER is FT": dada(ORDER="FT", NCHAN=4),
    'UTC_START is "yesterday"': dada(UTC_START="yesterday"),
    'OBS_OFFSET is "-1"': dada(OBS_OFFSET=-1),
    "inside its header": dada()[:4000],
    "Fortran order": npy(numpy.zeros((4, 4), "f4", order="F")),
    "objects": npy(numpy.array([None])),
    "records": npy(numpy.zeros(4, "i2,f4")),
    "type <i8": npy(numpy.zeros(4, "<i8")),
    "header is damaged": npy(numpy.zeros(4))[:40],
}


@pytest.mark.parametrize("cause", BAD)
def test_a_file_that_cannot_play_names_the_cause(play, cause):
    play(BAD[cause]).fails(cause, "samples.bin")


def archives():
    as_tar, as_zip = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=as_tar, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("shot"))
    with zipfile.ZipFile(as_zip, "w") as archive:
        archive.writestr("shot", DATA)
    zstd = subprocess.check_output(["zstd"], input=DATA)
    packed = dict(tar=as_tar.getvalue(), zip=as_zip.getvalue(), zstd=zstd)
    return packed | dict(gzip=gzip.compress(DATA), bzip2=bz2.compress(DATA), xz=lzma.compress(DATA))


PACKED = archives()
KNOWN = PACKED | dict(WAV=WHOLE["wav"], DADA=WHOLE["dada"], NumPy=WHOLE["npy"])


@pytest.mark.parametrize("kind", PACKED)
def test_packed_bytes_are_not_samples(play, kind):
    play(PACKED[kind]).fails(kind, "--raw")


@pytest.mark.parametrize("kind", KNOWN)
def test_a_pipe_plays_them_only_as_raw(name, kind):
    def through_pipe(*options):
        reader, writer = os.pipe()
        os.write(writer, KNOWN[kind])
        os.close(writer)
        with open(reader, "rb") as file:
            return Played(name, "-", *options, stdin=file)

    through_pipe("--raw").gives(KNOWN[kind])
    through_pipe().fails(kind, "--raw")


@pytest.mark.parametrize("kind", KNOWN)
def test_raw_plays_any_file(play, kind):
    play(KNOWN[kind], "--raw").gives(KNOWN[kind])
