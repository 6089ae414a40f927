"""cases.py [NAME...]: physbuf capture of vivid, read in Python.

A slow guest makes vivid skip images by itself, so no case expects that nothing is lost. Each checks
that the sequence numbers, the ring's counts and the command's result agree.
"""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

import numpy
from vivid import BUFFERS, FPS, HEIGHT, NTSC, PAL, WIDTH, Vivid

import physbuf

PATIENCE = 60  # seconds
SIZE = WIDTH * HEIGHT  # of a grey image

single, multi = Vivid("/dev/video0", False), Vivid("/dev/video1", True)
cases: list[Callable[[], None]] = []
numbers = itertools.count()
cleanup = contextlib.ExitStack()


def case(function: Callable[[], None]) -> None:
    cases.append(function)


def ring_name() -> str:
    name = f"cam{next(numbers)}"
    cleanup.callback(subprocess.run, ["physbuf", "rm", "--force", name], capture_output=True)
    return name


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Command:
    def __init__(self, verb: str, *arguments: str, quirk: str = "") -> None:
        preload = {"QUIRK": quirk, "LD_PRELOAD": "/run/bin/libquirks.so"} if quirk else {}
        self.process = subprocess.Popen(
            ["physbuf", verb, "--json", *arguments],
            env=os.environ | preload,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.kill)

    def attach(self, name: str) -> physbuf.Ring:
        while self.process.poll() is None:
            with contextlib.suppress(TimeoutError):
                return cleanup.enter_context(physbuf.attach(name, timeout=1))
        raise AssertionError(self.process.communicate())

    def result(self) -> dict[str, Any]:
        output, self.warnings = self.process.communicate(timeout=PATIENCE)
        result: dict[str, Any] = json.loads(output)
        assert self.process.returncode == bool(result.get("lost") or "error" in result), result
        return result

    def fails(self, code: str, words: str) -> None:
        error = self.result()["error"]
        assert error["code"] == code and words in error["message"], error


class Capture(Command):
    """Python is a holding reader from the first image, unless a recorder is to be."""

    def __init__(
        self, device: Vivid, *options: str, memory: str = "4M", quirk: str = "", read: bool = True
    ) -> None:
        self.name = ring_name()
        options = ("--readers", "1", "--memory", memory, *options)
        super().__init__("capture", device.path, self.name, *options, quirk=quirk)
        self.ring = self.attach(self.name)
        self.blocks: list[physbuf.Block] = []
        if read:
            self.reader = self.ring.blocks(timeout=PATIENCE)

    def take(self, count: int) -> None:
        self.blocks += itertools.islice(self.reader, count)

    def finish(self) -> dict[str, Any]:
        self.process.send_signal(signal.SIGINT)
        self.blocks += self.reader
        result = self.result()
        assert result["size"] == sum(map(len, self.blocks)), result
        assert result["lost"] == self.ring.status().missing, result
        return result

    def stop_to_drop(self, images: int) -> None:
        self.process.send_signal(signal.SIGSTOP)
        eventually(lambda: not single.has_empty_buffers())
        time.sleep(images / FPS)


def frames(blocks: list[physbuf.Block]) -> list[physbuf.Frame]:
    return [block.frame for block in blocks if block.frame]


def is_counted(blocks: list[physbuf.Block], first_field: int | None = None) -> None:
    """Each image that the driver numbered is either there, or missing at its place."""

    def number(tag: int) -> int:
        return tag if first_field is None else 2 * tag + (tag >> 32 != first_field)

    for last, frame in itertools.pairwise(frames(blocks)):
        # vivid can repeat a number, if its timer comes early.
        between = max((number(frame.tag) - number(last.tag)) % 2**32 - 1, 0)
        assert frame.missing_total - last.missing_total == between * frame.size, (last, frame)


def longest_gap(blocks: list[physbuf.Block]) -> int:
    pairs = itertools.pairwise(frames(blocks))
    return max(frame.missing_total - last.missing_total for last, frame in pairs) // SIZE


def replayed(base: str) -> tuple[physbuf.Ring, list[physbuf.Block]]:
    name = ring_name()
    replay = Command("replay", base, name, "--memory", "4M")
    ring = replay.attach(name)
    blocks = list(ring.blocks(timeout=PATIENCE))
    replay.result()
    return ring, blocks


def has_images(
    device: Vivid, name: str, pitches: tuple[int, ...], dtype: str, *shape: int, like: str = ""
) -> None:
    expected = numpy.frombuffer(single.read(like or name), dtype).reshape(shape)
    assert (expected[HEIGHT // 4] != expected[HEIGHT // 2]).any()
    device.set_format(name, pitches)
    capture = Capture(device)
    capture.take(2)
    capture.finish()
    ring = capture.ring
    assert ring.shape and (*ring.shape, ring.channels) == shape, (name, ring.header)
    assert ring.dtype == numpy.dtype(dtype), (name, ring.header)
    assert ring.header["pixel_format"] == name, ring.header
    assert (ring.header["width"], ring.header["height"]) == (str(WIDTH), str(HEIGHT))
    for block in capture.blocks:
        assert numpy.array_equal(block.array.reshape(shape), expected), name
    is_counted(capture.blocks)


@case
def images_have_their_type_and_shape_and_no_padding() -> None:
    has_images(single, "GREY", (), "u1", 180, 320, 1)
    has_images(single, "Y12", (704,), "<u2", 180, 320, 1)
    has_images(single, "Y16-BE", (642,), ">u2", 180, 320, 1)
    has_images(single, "RG10", (768,), "<u2", 180, 320, 1)
    has_images(single, "RGB3", (1001,), "u1", 180, 320, 3)
    has_images(single, "YUYV", (704,), "u1", 180, 320, 2)
    has_images(single, "NV12", (384,), "u1", 270, 320, 1)
    has_images(single, "NV24", (384,), "u1", 540, 320, 1)
    has_images(single, "YU12", (384,), "u1", 270, 320, 1)


@case
def planes_are_joined() -> None:
    has_images(multi, "XR24", (1344,), "u1", 180, 320, 4)
    has_images(multi, "422P", (384,), "u1", 360, 320, 1)
    has_images(multi, "YM12", (384, 176, 256), "u1", 270, 320, 1, like="YU12")
    # vivid starts this format's first plane at an offset.
    has_images(multi, "NM16", (336, 512), "u1", 360, 320, 1, like="NV16")


@case
def times_are_utc() -> None:
    single.set_format("GREY")
    start = time.time_ns()
    capture = Capture(single)
    capture.take(5)
    capture.finish()
    times = [start, *(frame.time_ns for frame in frames(capture.blocks))]
    # For the end of a frame, vivid's stamp is most of a period ahead.
    assert times == sorted(times) and times[-1] < time.time_ns() + 10**9 // FPS, times


@case
def a_paused_recorder_loses_counted_images() -> None:
    image = single.read("GREY")
    capture = Capture(single, memory="512K", read=False)
    recorder = Command("record", "--force", capture.name, "paused")
    eventually(lambda: capture.ring.status().frames >= 3)
    recorder.process.send_signal(signal.SIGSTOP)
    before = capture.ring.status().missing
    eventually(lambda: capture.ring.status().missing >= before + 20 * SIZE)
    count = capture.ring.status().frames
    recorder.process.send_signal(signal.SIGCONT)
    eventually(lambda: capture.ring.status().frames >= count + 12)
    capture.process.send_signal(signal.SIGINT)
    captured, recorded = capture.result(), recorder.result()
    assert (recorded["size"], recorded["lost"]) == (captured["size"], captured["lost"])

    ring, blocks = replayed("paused")
    assert ring.header == capture.ring.header, ring.header
    assert len(blocks) * SIZE == captured["size"]
    assert all(block.array.tobytes() == image for block in blocks)
    assert frames(blocks)[-1].missing_total >= 20 * SIZE
    is_counted(blocks)


@case
def a_stopped_capture_counts_images_across_the_counters_wrap() -> None:
    single.set_format("GREY")
    single.set("Wrap Sequence Number", 1)  # it starts at -128
    capture = Capture(single, memory="16M")
    capture.take(1)
    capture.stop_to_drop(128 - BUFFERS)
    capture.process.send_signal(signal.SIGCONT)
    capture.take(BUFFERS + 2)
    capture.finish()
    assert frames(capture.blocks)[0].tag > frames(capture.blocks)[-1].tag
    is_counted(capture.blocks)
    assert longest_gap(capture.blocks) >= 126 - BUFFERS
    assert not capture.ring.status().estimated


@case
def drops_just_before_a_signal_are_counted() -> None:
    single.set_format("GREY")
    capture = Capture(single)
    capture.take(1)
    capture.stop_to_drop(12)
    capture.process.send_signal(signal.SIGINT)
    capture.process.send_signal(signal.SIGCONT)
    result = capture.finish()
    is_counted(capture.blocks)
    assert longest_gap(capture.blocks) >= 10, result


@case
def a_driver_with_no_gaps_in_its_numbers_gets_an_estimate() -> None:
    single.set_format("GREY")
    capture = Capture(single, quirk="gapless")
    capture.take(3)
    capture.stop_to_drop(30)
    capture.process.send_signal(signal.SIGCONT)
    capture.take(BUFFERS + 2)
    result = capture.finish()
    assert 0 < capture.ring.status().estimated == result["lost"], result


@case
def a_counter_that_restarts_is_an_estimated_gap() -> None:
    single.set_format("GREY")
    capture = Capture(single, quirk="restart")
    capture.take(10)
    capture.finish()
    seventh, eighth = frames(capture.blocks)[6:8]
    assert (seventh.tag, seventh.missing_total, eighth.tag) == (7, 0, 0)
    assert capture.ring.status().estimated >= eighth.missing_total >= SIZE


@case
def a_bad_buffer_is_a_drop() -> None:
    single.set_format("GREY")
    capture = Capture(single, memory="16M")
    for _ in range(3):
        capture.take(1)
        before = capture.ring.status().missing
        single.set("Inject V4L2_BUF_FLAG_ERROR")
        now = time.time_ns()
        while frames(capture.blocks)[-1].time_ns < now + 3 * 10**9 // FPS:
            capture.take(1)
        assert frames(capture.blocks)[-1].missing_total > before
    capture.finish()


@case
def an_incomplete_image_is_a_drop() -> None:
    single.set_format("GREY")
    capture = Capture(single, quirk="short")
    capture.take(7)
    capture.finish()
    is_counted(capture.blocks)
    assert frames(capture.blocks)[6].missing_total == 3 * SIZE


@case
def each_field_is_a_frame() -> None:
    for standard, first in (PAL, 0), (NTSC, 1):
        single.set_format("GREY", standard=standard)
        single.set("Percentage of Dropped Buffers", 30)
        capture = Capture(single)
        capture.take(20)
        result = capture.finish()
        single.set("Percentage of Dropped Buffers", 0)
        assert capture.ring.header["field"] == "alternate"
        assert {frame.tag >> 32 for frame in frames(capture.blocks)} == {0, 1}
        is_counted(capture.blocks, first)
        assert not capture.ring.status().estimated, result


@case
def compressed_images_are_bytes() -> None:
    image = single.read("GREY")
    single.set("Percentage of Dropped Buffers", 50)
    capture = Capture(single, quirk="jpeg")
    capture.take(4)
    while not frames(capture.blocks)[-1].missing_total:
        capture.take(1)
    result = capture.finish()
    assert (capture.ring.header["pixel_format"], capture.ring.shape) == ("MJPG", None)
    for block, frame in zip(capture.blocks, frames(capture.blocks), strict=True):
        assert block.array.tobytes() == image[: 1000 + frame.tag]
    assert capture.ring.status().estimated == result["lost"]


@case
def packed_pixels_have_their_type() -> None:
    image = numpy.frombuffer(single.read("GREY"), "u1").reshape(HEIGHT, WIDTH)
    capture = Capture(single, quirk="packed")
    capture.take(1)
    assert (capture.ring.header["width"], capture.ring.shape) == ("248", (HEIGHT, 248))
    assert capture.ring.header["datatype"] == "ru10_mipi"
    assert capture.blocks[0].array.tobytes() == image[:, :310].tobytes()


@case
def an_unknown_clock_gives_no_times() -> None:
    single.set_format("GREY")
    capture = Capture(single, quirk="clock")
    capture.take(2)
    capture.finish()
    assert {frame.time_ns for frame in frames(capture.blocks)} == {0}
    assert capture.warnings.count("no times") == 1, capture.warnings


@case
def the_header_can_give_another_type() -> None:
    single.set_format("GREY")
    capture = Capture(single, "--header=datatype=ri16_le", "--header=shape=180x160", "--header=a=b")
    capture.take(1)
    assert capture.blocks[0].array.shape == (SIZE // 2, 1)
    assert (capture.ring.header["a"], capture.ring.header["pixel_format"]) == ("b", "GREY")


@case
def what_cannot_be_captured_is_named() -> None:
    def start(*arguments: str, path: str = single.path, quirk: str = "") -> Command:
        return Command("capture", path, "failed", *arguments, quirk=quirk)

    single.set_format("GREY")
    start(path="/dev/video2").fails("EINVAL", "captures no video")
    start(quirk="read-only").fails("EOPNOTSUPP", "capture - RING </dev/video0")
    start(quirk="tiled").fails("EOPNOTSUPP", "VT12 is unknown")
    start(quirk="narrow").fails("EBADMSG", "cannot have 319 bytes a row")
    start(quirk="tall").fails("EBADMSG", "its format needs 115200")
    start("--header=datatype=ru16_le").fails("EINVAL", "has 57600 bytes")
    start("--header=channels=2", quirk="jpeg").fails("EINVAL", "compressed")
    start("--memory", "16K").fails("EMSGSIZE", "does not fit")
    single.set("Inject VIDIOC_STREAMON Error")
    start().fails("EIO", "cannot start /dev/video0")

    capture = Capture(single)
    capture.take(1)
    start().fails("EBUSY", "is busy")
    single.set("Inject Fatal Streaming Error")
    capture.fails("EIO", "cannot get an image")


@case
def a_disconnect_leaves_what_was_captured() -> None:
    image = single.read("NV12")
    multi.set_format("NM12")
    capture = Capture(multi, read=False)
    recorder = Command("record", "--force", capture.name, "gone")
    eventually(lambda: capture.ring.status().frames >= 3)
    multi.set("Disconnect")
    capture.fails("ENODEV", "/dev/video1 has gone away")
    recorded = json.loads(recorder.process.communicate(timeout=PATIENCE)[0])
    assert recorded["writer_died"] and recorded["size"] == capture.ring.status().position

    _, blocks = replayed("gone")
    assert [block.array.tobytes() for block in blocks] == [image] * capture.ring.status().frames


for function in cases:
    if function.__name__ not in (sys.argv[1:] or [function.__name__]):
        continue
    outcome = "pass"
    try:
        with cleanup:
            function()
    except Exception:
        traceback.print_exc()
        outcome = "fail"
    single.set("Percentage of Dropped Buffers", 0)
    single.set("Wrap Sequence Number", 0)
    with open(os.environ["RESULTS"], "a") as results:
        for stream in sys.stdout, results:
            print(outcome, "camera:", function.__name__, file=stream, flush=True)
