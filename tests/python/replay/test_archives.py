# SPDX-License-Identifier: MIT
"""physbuf replay of SigMF archives."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import pathlib
import random
import re
import subprocess
import tarfile
import zipfile

import pytest
from played import DATA, Played, looping

FIXTURES = pathlib.Path(__file__).parents[2] / "data/recording-1"
NOISE = random.Random(1).randbytes(480_000)


def meta(**fields):
    fields = {f"core:{key}": value for key, value in fields.items()}
    return json.dumps({"global": {"core:datatype": "ci16_le"} | fields}).encode()


def tar(files):
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w") as archive:
        for path, content in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return result.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", method) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return result.getvalue()


PACKERS = {
    "tar": tar,
    "gz": lambda files: gzip.compress(tar(files), 1),
    "gz in two parts": lambda files: b"".join(
        gzip.compress(part, 1) for part in (tar(files)[:700], tar(files)[700:])
    ),
    "bz2": lambda files: bz2.compress(tar(files), 1),
    "xz": lambda files: lzma.compress(tar(files), preset=0),
    "zst": lambda files: subprocess.check_output(["zstd"], input=tar(files)),
    "zip": zipped,
    "stored zip": lambda files: zipped(files, zipfile.ZIP_STORED),
}


def recording(data=DATA, **fields):
    return {"né/a.sigmf-meta": meta(**fields), "né/a.sigmf-data": data}


@pytest.mark.parametrize("kind", PACKERS)
def test_an_archive_plays_in_any_order_under_any_name(play, kind):
    files = recording(NOISE) | {"__MACOSX/._a.sigmf-meta": b"x", "README": b"y"}
    for ordered in (files, dict(reversed(files.items()))):
        play(PACKERS[kind](ordered)).gives(NOISE, datatype="ci16_le")


def test_a_base_name_finds_an_archive(name, tmp_path):
    (tmp_path / "a.sigmf.xz").write_bytes(PACKERS["xz"](recording()))
    Played(name, tmp_path / "a").gives(DATA, datatype="ci16_le")


@pytest.mark.parametrize("member", ["a.wav", "a.sigmf-data"])
def test_a_dataset_may_have_been_renamed(play, member):
    captures = [{"core:sample_start": 0, "core:header_bytes": 4}]
    text = json.dumps(json.loads(meta(dataset="a.wav")) | {"captures": captures})
    files = {member: b"HEAD" + DATA, "a.sigmf-meta": text.encode()}
    play(PACKERS["gz"](files)).gives(DATA, datatype="ci16_le")


def test_a_sparse_file_has_its_holes(name, tmp_path):
    (tmp_path / "a.sigmf-meta").write_bytes(meta())
    with open(tmp_path / "a.sigmf-data", "wb") as file:
        file.seek(96_000)
        file.write(DATA)
        file.truncate(192_000)
    command = ["tar", "-cSf", "a.sigmf", "a.sigmf-data", "a.sigmf-meta"]
    subprocess.run(command, cwd=tmp_path, check=True)
    Played(name, tmp_path / "a.sigmf").gives(
        (bytes(96_000) + DATA).ljust(192_000, b"\0"), datatype="ci16_le"
    )


def looped_frames(name, path):
    with looping(name, path) as (_, ring):
        blocks = itertools.islice(ring.blocks(), 30)
        return [(block.array.tobytes(), block.frame) for block in blocks]


@pytest.mark.parametrize("kind", ["gz", "zip"])
def test_frames_loop_as_they_do_unpacked(name, tmp_path, kind):
    files = {path.name: path.read_bytes() for path in sorted(FIXTURES.glob("camera.*"))}
    (tmp_path / "in").write_bytes(PACKERS[kind](files))
    assert looped_frames(name, tmp_path / "in") == looped_frames(name, FIXTURES / "camera")


@pytest.mark.parametrize("kind", ["gz", "gz in two parts", "bz2", "xz", "zst", "zip", "stored zip"])
def test_a_changed_bit_is_found_before_anything_plays(play, kind):
    content = bytearray(PACKERS[kind](recording(NOISE)))
    content[len(content) * 3 // 4] ^= 4
    play(content).fails("damaged archive", "samples.bin")


@pytest.mark.parametrize("kind", ["tar", "gz", "bz2", "xz", "zst", "zip"])
def test_a_truncated_archive_plays_what_it_has(play, kind):
    played = play(PACKERS[kind](recording(NOISE))[:400_001])
    assert (played.status, "damaged or truncated" in played.said) == (1, True)
    assert len(played.data) > 200_000
    assert NOISE.startswith(played.data)
    data_first = dict(reversed(recording(NOISE).items()))
    play(PACKERS[kind](data_first)[:400_001]).fails("damaged or truncated")


def test_the_limits_are_named(play):
    entry = tarfile.TarInfo("a.sigmf-meta")
    entry.size = (64 << 20) + 1
    play(gzip.compress(entry.tobuf() + bytes(100_000))).fails("67108865", "limit is 64 MiB")
    large = recording(x=[{}] * 300_000)
    play(PACKERS["gz"](large)).fails("limit of 1 MiB")
    play(zipped(recording() | {str(i): b"" for i in range(999)})).fails("limit of 1000 files")


def test_an_archive_holds_one_whole_recording(play):
    play(zipped(recording() | {"b.sigmf-meta": meta()})).fails("2 files called *.sigmf-meta")
    play(zipped({"a.sigmf-meta": meta()})).fails("0 files called *.sigmf-data")


def test_a_data_file_that_is_compressed_is_not_samples(name, play, tmp_path):
    play(tar(recording(gzip.compress(DATA)))).fails("sigmf-data is compressed with gzip")
    (tmp_path / "a.sigmf-meta").write_bytes(meta())
    (tmp_path / "a.sigmf-data").write_bytes(b"\x93NUMPY" + DATA)
    Played(name, tmp_path / "a").fails("a.sigmf-data is a NumPy file")


def peak_kib(name, path):
    with looping(name, path) as (replay, ring):
        for _ in itertools.islice(ring.blocks("256K"), 192):
            pass
        status = pathlib.Path(f"/proc/{replay.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def test_memory_does_not_grow_with_the_data(name, tmp_path):
    peaks = []
    for size in (4 << 20, 48 << 20):
        (tmp_path / "in").write_bytes(PACKERS["zst"](recording(bytes(size))))
        peaks.append(peak_kib(name, tmp_path / "in"))
    assert peaks[1] < peaks[0] + (16 << 10)
