"""Sets up a vivid device. Running v4l2-ctl for each step would take minutes in a guest."""

import contextlib
import fcntl
import os
import struct

FPS = 30
WIDTH, HEIGHT = 320, 180
WEBCAM, TV = 0, 1
FIELD_NONE, FIELD_ALTERNATE = 1, 7
PAL, NTSC = 0xFF, 0x1000
NEXT_CONTROL = 0x80000000
FLAG_QUEUED = 2
BUFFERS = 32  # that physbuf gives the driver

# From videodev2.h: the direction, the size of the struct and the number.
S_FMT, S_STD, S_PARM = (3, 208, 5), (1, 8, 24), (3, 204, 22)
S_CTRL, QUERYCTRL, S_INPUT, QUERYBUF = (3, 8, 28), (3, 68, 36), (3, 4, 39), (3, 88, 9)


class Vivid:
    def __init__(self, path: str, multiplanar: bool) -> None:
        self.path = path
        self.multiplanar = multiplanar
        self.type = 9 if multiplanar else 1
        self.fd = os.open(path, os.O_RDWR)
        self.controls: dict[str, int] = {}
        control = 0
        with contextlib.suppress(OSError):  # after the last one
            while answer := self.ioctl(QUERYCTRL, "I", control | NEXT_CONTROL):
                control, _, name = struct.unpack_from("II32s", answer)
                self.controls[name.rstrip(b"\0").decode()] = control

        # Every image is the same, and its rows differ.
        self.set("OSD Text Mode", 2)
        self.set("Test Pattern", 4)
        self.set("Show Border", 1)
        self.set("Show Square", 1)

    def ioctl(self, request: tuple[int, int, int], layout: str, *values: int | bytes) -> bytearray:
        direction, size, number = request
        data = bytearray(struct.pack("=" + layout, *values).ljust(size, b"\0"))
        fcntl.ioctl(self.fd, direction << 30 | size << 16 | ord("V") << 8 | number, data)
        return data

    def set(self, control: str, value: int = 0) -> None:
        self.ioctl(S_CTRL, "Ii", self.controls[control], value)

    def set_format(self, name: str, pitches: tuple[int, ...] = (), standard: int = 0) -> None:
        """The webcam input, or with a `standard` the TV input with a buffer for each field."""
        self.ioctl(S_INPUT, "I", TV if standard else WEBCAM)
        if standard:
            self.ioctl(S_STD, "Q", standard)
        fourcc = int.from_bytes(name.removesuffix("-BE").ljust(4).encode(), "little")
        fourcc |= name.endswith("-BE") << 31
        planes = b"".join(struct.pack("4xI12x", pitch) for pitch in pitches)
        rest = bytes(4) + planes if self.multiplanar else planes[4:]
        field = FIELD_ALTERNATE if standard else FIELD_NONE
        self.ioctl(S_FMT, "I4xIIII64s", self.type, WIDTH, HEIGHT, fourcc, field, rest)
        if not standard:
            self.ioctl(S_PARM, "I8xII", self.type, 1, FPS)

    def has_empty_buffers(self) -> bool:
        answers = (self.ioctl(QUERYBUF, "II", index, self.type) for index in range(BUFFERS))
        return any(struct.unpack_from("12xI", answer)[0] & FLAG_QUEUED for answer in answers)

    def read(self, name: str) -> bytes:
        """One image with no padding, by a way that physbuf does not use."""
        self.set_format(name)
        with open(self.path, "rb", buffering=0) as device:
            return device.read(8 * WIDTH * HEIGHT)
