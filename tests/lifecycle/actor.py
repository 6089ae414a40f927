# SPDX-License-Identifier: MIT
"""The requests that an actor serves, and the actor that serves them through Python.

A request names a slot, which holds the handle that it makes or uses, and has up to four numbers
and some data. A reply has 0 or a negative errno, up to four numbers, and data or the message.
"""

import ctypes
import errno
import mmap
import os
import struct
from typing import Any, BinaryIO

import physbuf

MESSAGE = struct.Struct("16s5qQ")  # struct message of actor.c


def send(file: BinaryIO, verb: str, numbers: tuple[int, ...], data: bytes) -> None:
    file.write(MESSAGE.pack(verb.encode(), *(*numbers, 0, 0, 0, 0)[:5], len(data)) + data)
    file.flush()


def receive(file: BinaryIO) -> tuple[str, list[int], bytes]:
    head = file.read(MESSAGE.size)
    if not head:
        raise EOFError("the other process has ended")
    verb, *numbers, size = MESSAGE.unpack(head)
    return verb.rstrip(b"\0").decode(), numbers, file.read(size)


class Slot:
    """Each public method is a request. It returns nothing, or the numbers of the reply."""

    handle: Any

    def __init__(self, slots: dict[int, "Slot"]) -> None:
        self.slots = slots
        self.data = b""  # that of the request
        self.answer = b""

    def become(self, user: int, *_: int) -> None:
        if user != os.geteuid():
            os.setgroups([])
            os.setgid(user)
            os.setuid(user)

    def open(self, size: int, *_: int) -> None:
        if self.data == b"wrap":
            self.handle = physbuf.wrap(mmap.mmap(-1, size, mmap.MAP_PRIVATE))
        elif self.data == b"memfd":
            with open(os.memfd_create("ring"), "r+b") as file:
                file.truncate(size)
                self.handle = physbuf.open_fd(file.fileno())
        else:
            self.handle = physbuf.open(self.data.decode())

    def store(self, offset: int, *_: int) -> None:
        """Write to the buffer as a card does, with no call on the ring."""
        self.handle[offset : offset + len(self.data)] = self.data

    def create(self, buffer: int, *_: int) -> None:
        options: Any = dict(item.split("=") for item in self.data.decode().split(","))
        self.handle = physbuf.create_ring(self.slots[buffer].handle, **options)

    def watch(self, *_: int) -> None:
        self.counter = ctypes.c_uint64()
        self.handle.watch(self.counter)

    def count(self, position: int, *_: int) -> None:
        self.counter.value = position

    def claim(self, *_: int) -> tuple[int]:
        """Claim space for the data without waiting, and copy it there."""
        block = self.handle.claim(len(self.data), 0)
        physbuf.copy(block, self.data)
        return (block.position,)

    def write(self, missing: int, *_: int) -> None:
        """Only in Python: claim, copy and publish."""
        self.handle.write(self.data, missing=missing, timeout=0)

    def publish(self, position: int, *_: int) -> None:
        self.handle.publish(position)

    def frame(self, position: int, size: int, missing: int, *_: int) -> None:
        self.handle.publish_frame(position, size, missing=missing)

    def drop(self, size: int, is_estimate: int, *_: int) -> None:
        self.handle.drop(size, estimate=bool(is_estimate))

    def finish(self, *_: int) -> None:
        self.handle.finish()

    def attach(self, *_: int) -> None:
        self.handle = physbuf.attach(self.data.decode())

    def wait(self, *_: int) -> None:
        self.handle = physbuf.attach(self.data.decode(), timeout=None)

    def reader(self, ring: int, block: int, lossy: int, oldest: int) -> None:
        """The data is the style of reading."""
        self.handle = self.slots[ring].handle.blocks(
            block,
            lossy=bool(lossy),
            start=0 if oldest else None,
            copy=self.data != b"in place",
            **({"gpu": 0, "depth": 8} if self.data == b"feed" else {}),
        )

    def acquire(self, *_: int) -> tuple[int, int, int]:
        self.block = self.handle.read(0)
        if self.block is None:
            raise OSError(errno.ENODATA, "the stream has ended")
        return self.block.position, self.block.size, self.block.skipped

    def release(self, *_: int) -> None:
        """The reply has the span's bytes, and the number of leading ones that are stale."""
        copy = bytearray(self.block.size)
        physbuf.copy(copy, self.block)
        self.block = None
        self.handle.release()
        self.answer = bytes(copy)

    def lost(self, *_: int) -> tuple[int]:
        return (self.handle.lost,)

    def close(self, *_: int) -> None:
        self.handle.close()


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    slots: dict[int, Slot] = {}
    while True:
        verb, (index, *numbers), data = receive(requests)
        slot = slots.setdefault(index, Slot(slots))
        slot.data, slot.answer = data, b""
        try:
            result = (0, *(getattr(slot, verb)(*numbers) or ()))
        except OSError as error:
            span = (getattr(error, name, 0) for name in ("position", "size", "skipped"))
            result = (-(error.errno or errno.ETIMEDOUT), *span)
            slot.answer = str(error).encode()
        send(replies, "", result, slot.answer)
