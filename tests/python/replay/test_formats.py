# SPDX-License-Identifier: MIT
"""physbuf replay of files that are known by their content."""

import bz2
import gzip
import io
import json
import lzma
import os
import select
import struct
import subprocess
import tarfile
import threading
import time
import wave
import zipfile

import numpy
import pytest
from played import COMMAND, DATA, Played


def wav(
    tag=1, bits=16, channels=2, size=None, order="<", before=b"", after=b"", data=DATA, align=0
):
    align = align or channels * bits // 8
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
    text = "".join(
        f"{key:12} {value}  # a comment{end}" for key, value in keys.items() if value is not None
    )
    return text.encode().ljust(4096, b"\0") + DATA


def npy(array):
    file = io.BytesIO()
    numpy.save(file, array)
    return file.getvalue()


STEREO = dict(datatype="ri16_le", channels=2, sample_rate=8000)
PULSAR = dict(datatype="ci8", channels=2, sample_rate=2000000, frequency=1400500000)
PULSAR["start_time"] = "2025-06-08T00:00:00.5000005Z"
PULSAR |= dict(HDR_SIZE=4096, NBIT=8, NDIM=2, NPOL=2, NCHAN=1, TSAMP=0.5, FREQ=1400.5)
PULSAR |= dict(UTC_START="2025-06-07-23:59:59.5", OBS_OFFSET=8000004)
LIST = b"LIST\x04\0\0\0INFO"


@pytest.mark.parametrize(
    ("width", "datatype"), [(1, "ru8"), (2, "ri16_le"), (3, "ri24_le"), (4, "ri32_le")]
)
def test_a_wav_file_that_python_wrote(play, width, datatype):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((5, width, 44100, 0, "NONE", ""))
        writer.writeframes(DATA)
    play(file.getvalue()).gives(DATA, datatype=datatype, channels=5, sample_rate=44100)


def test_wav_variants(play):
    play(wav(tag=3, bits=32)).gives(DATA, **STEREO | dict(datatype="rf32_le"))
    play(wav(tag=3, bits=64, order=">")).gives(DATA, **STEREO | dict(datatype="rf64_be"))
    play(wav(before=LIST, after=LIST)).gives(DATA, **STEREO)
    play(wav(data=b"", after=LIST)).gives(b"", **STEREO)
    play(rf64(after=LIST)).gives(DATA, **STEREO)
    play(b"BW" + rf64()[2:]).gives(DATA, **STEREO)
    play(wav(bits=24, order=">")).gives(DATA, **STEREO | dict(datatype="ri24_be"))
    play(wav(bits=24, align=8)).gives(DATA, **STEREO | dict(datatype="ri24lo32_le"))


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def auxi(month=6):
    return chunk(
        b"auxi", struct.pack("<8H16xI128x", 2025, month, 6, 7, 8, 9, 10, 250, 3_000_000_000)
    )


def bext(description=b"", samples=0):
    return chunk(b"bext", struct.pack("<320s18sQ256x", description, b"2025:06:0708-09-10", samples))


def test_a_radios_chunks_give_the_time_and_the_frequency(play):
    radio = STEREO | dict(frequency=3000000000, start_time="2025-06-07T08:09:10.25Z")
    play(wav(before=chunk(b"JUNK", b"odd") + bext() + auxi())).gives(DATA, **radio)
    play(wav(after=auxi())).gives(DATA, **radio)

    radio["start_time"] = "2025-06-07T08:09:10Z"
    xml = '<?xml version="1.0"?><Definition RadioCenterFreq="3000000000" UTCSeconds="1749283750"/>'
    play(wav(before=chunk(b"auxi", xml.encode("utf-16")))).gives(DATA, **radio)
    perseus = chunk(b"rcvr", struct.pack("<III20x", 3_000_000_000, 0, 1749283750))
    play(wav(before=perseus)).gives(DATA, **radio)


def test_a_wav_time_that_is_unclear_is_named(play):
    played = play(wav(before=auxi(month=13)))
    assert (played.status, played.data, played.header["frequency"]) == (0, DATA, "3000000000")
    assert "2025-13-07" in played.said and "start_time" not in played.header

    played = play(wav(before=bext()))
    assert (played.status, played.header["local_time"]) == (0, "2025-06-07T08:09:10")
    assert "has no zone" in played.said and "start_time" not in played.header
    in_utc = wav(before=bext(b"Times are UTC", 8000 * 3600 + 1))
    play(in_utc).gives(DATA, **STEREO, start_time="2025-06-07T01:00:00.000125Z")


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_length_that_was_never_filled_in(play, size):
    play(wav(size=size)).gives(DATA, **STEREO)


def test_lengths_that_are_all_zero(play):
    play(b"RIFF" + bytes(4) + wav(size=0)[8:]).gives(DATA, **STEREO)
    play(rf64()[:20] + bytes(24) + rf64()[44:]).gives(DATA, **STEREO)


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
    others = dict(ORDER="FTP", SOURCE="Sgr A*")
    play(dada(end, **others, OBS_ID="unset", frequency="x")).gives(DATA, **PULSAR | others)


def test_a_long_key_can_be_replaced(play):
    key = "K" * 100
    content = dada(**{key: "old"})
    play(content, "--header", f"{key}=new").gives(DATA, **PULSAR | {key: "new"})
    play(content, "--header", f"{key[:63]}=x").gives(DATA, **PULSAR | {key: "old", key[:63]: "x"})


def test_dada_headers_as_people_type_them(play):
    def standard_keys(content):
        played = play(content)
        assert (played.status, played.said, played.data) == (0, "", DATA)
        return {key: played.header[key] for key in list(PULSAR)[:5]}

    def edited(old, new):
        return dada()[:4096].replace(old, new)[:4096].ljust(4096, b"\0") + DATA

    for content in (
        edited(b"HDR_SIZE", b"\xef\xbb\xbf# note\n\n\thdr_size ="),
        edited(b"\0", b" "),
        edited(b"\n", b"\r"),
        edited(b"OBS_OFFSET", b"NBIT 2\nOBS_OFFSET"),
        dada(UTC_START="2025-06-07 23:59:59.5 UTC", FREQ="1.4005e3 MHz"),
        dada(UTC_START="2025-06-08T00:59:59.5+01:00"),
        dada(UTC_START="unset", MJD_START="60833.999994212962962963"),
        dada(HDR_SIZE=None, HEADER="DADA"),
    ):
        assert standard_keys(content) == {key: str(PULSAR[key]) for key in list(PULSAR)[:5]}
    assert standard_keys(dada(NBIT=4))["datatype"] == "ci4_le"


def test_the_users_keys_replace_a_files(play):
    options = ("--header", "datatype=cu8", "--header", "frequency=1")
    play(dada(), *options).gives(DATA, **PULSAR | dict(datatype="cu8", frequency=1))
    assert play(dada(NBIT=2), *options).data == DATA


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "kind", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
)
def test_an_npy_file_gives_its_values(play, kind, order):
    array = (numpy.arange(3000) * (1 - 2j if "c" in kind else 1)).astype(order + kind)
    played = play(npy(array.reshape(-1, 3)))
    assert played.status == 0
    assert numpy.array_equal(played.array, array.reshape(-1, 3))


@pytest.mark.parametrize("order", "<>")
def test_integers_of_64_bits_are_exact_or_an_error(play, order):
    for kind, values in (("i8", [-(2**63), -(2**53) + 1, 2**53]), ("u8", [2**64 - 2048, 2**63])):
        played = play(npy(numpy.array(values, order + kind)))
        assert [int(value) for value in played.array.flat] == values
    array = numpy.array([-(2**53) - 1], order + "i8")
    play(npy(array)).fails("no double is -9007199254740993", "datatype=ru32")
    assert play(npy(array), "--header", "datatype=ru32_le").data == array.tobytes()


def test_verify_sees_the_integers_that_are_stored(tmp_path):
    numpy.save(tmp_path / "count.npy", numpy.arange(1000, dtype="<u8"))
    command = [COMMAND, "verify", "--pattern", "counter64", tmp_path / "count.npy"]
    assert subprocess.run(command).returncode == 0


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
    "5 bytes for 2 channels": wav(align=5),
    "damaged": wav()[:30],
    "no NBIT": dada(NBIT=None),
    "no HDR_SIZE": dada(HDR_SIZE=None, HDR_VERSION=1).replace(b"\0", b" "),
    'FREQ is "1.4 GHz"': dada(FREQ="1.4 GHz"),
    'TSAMP is "0,5"': dada(TSAMP="0,5"),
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
    "type <f16": npy(numpy.zeros(4, "<c8")).replace(b"'<c8', ", b"'<f16',"),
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
    packed["lzma"] = lzma.compress(DATA, lzma.FORMAT_ALONE, preset=0)
    packed |= dict(ID3=b"ID3\4\0" + DATA, MP4=b"\0\0\0\x18ftyp" + DATA)
    return packed | dict(
        gzip=gzip.compress(DATA), bzip2=bz2.compress(DATA), xz=lzma.compress(DATA, preset=0)
    )


PACKED = archives()
KNOWN = PACKED | dict(WAV=WHOLE["wav"], DADA=WHOLE["dada"], NumPy=WHOLE["npy"])


@pytest.mark.parametrize("kind", PACKED)
def test_packed_bytes_are_not_samples(play, kind):
    play(PACKED[kind]).fails(kind, "--raw")


@pytest.mark.parametrize(
    "kind, rate, options",
    [("MP3", rate, "-f mp3 -id3v2_version 0") for rate in (8000, 22050, 44100)]
    + [("MP3", 32000, "-f mp3 -id3v2_version 0 -b:a 320k"), ("AAC", 48000, "-f adts")],
)
def test_compressed_audio_without_a_signature_is_not_samples(play, kind, rate, options):
    command = f"ffmpeg -v error -f lavfi -i sine=d=1:r={rate} {options} -"
    play(subprocess.check_output(command.split())).fails(kind, "--raw")


def test_constant_samples_that_look_like_an_audio_frame_play(play):
    play(b"\xff\xfb\x94\x00" * 1200).gives(b"\xff\xfb\x94\x00" * 1200)


@pytest.mark.parametrize("kind, suffix", [("wav", "WAV"), ("npy", "npy"), ("dada", "dada")])
def test_a_damaged_signature_is_noticed_by_the_name(name, tmp_path, kind, suffix):
    path = tmp_path / f"shot.{suffix}"
    path.write_bytes(bytes(512) + WHOLE[kind][512:])
    Played(name, path).fails("header is damaged", "--raw")
    Played(name, path, "--raw").gives(path.read_bytes())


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


def test_a_signature_that_comes_byte_by_byte_is_found(name):
    def trickle():
        for byte in WHOLE["wav"][:12]:
            os.write(writer, bytes([byte]))
            while select.select([reader], [], [], 0)[0]:
                time.sleep(0.001)
        os.close(writer)

    reader, writer = os.pipe()
    threading.Thread(target=trickle, daemon=True).start()
    with open(reader, "rb") as file:
        played = Played(name, "-", stdin=file)
    assert (played.status, "WAV" in played.said) == (1, True)


def test_the_oldest_tar_format_has_no_signature(play, tmp_path):
    (tmp_path / "x").write_bytes(DATA)
    play(subprocess.check_output(["tar", "-c", "--format=v7", "x"], cwd=tmp_path)).fails("tar")


@pytest.mark.parametrize("kind", KNOWN)
def test_raw_plays_any_file(play, kind):
    play(KNOWN[kind], "--raw").gives(KNOWN[kind])
