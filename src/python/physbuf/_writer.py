# SPDX-License-Identifier: MIT
"""Creating a ring buffer, and writing to it."""

from __future__ import annotations

import contextlib
import errno
import functools
import math
import threading
from collections.abc import Mapping
from typing import Literal

from . import _buffer, _core, _elements, _header, _stream
from ._arguments import options_text, to_size, wait
from ._block import Block
from ._buffer import Buffer
from ._foreign import endpoint
from ._ring import Ring


class Writer(Ring):
    """A ring's producer, from create_ring(). A `with` block that ends normally finishes it."""

    def __init__(self, handle: _core.Handle, name: str | None) -> None:
        super().__init__(handle, name)
        self._has_frames = self.status().frame_records > 0
        self._element_types = _elements.of_typestr(self._samples.typestr)
        self._lock = threading.RLock()

    def write(
        self,
        src: object,
        *,
        stream: object = None,
        time_ns: int = 0,
        missing: int = 0,
        tag: int = 0,
        timeout: float | None = None,
    ) -> None:
        """Claim space, copy `src` there and publish it, as one frame if the ring has frames.

        With a CUDA `stream`, it waits only for space. The copy is queued there, keeps `src` alive,
        and is published when it has arrived.
        """
        address = _stream.NONE if stream is None else _stream.address_of(stream)
        source, record = endpoint(src, address), (time_ns, missing, tag)
        _elements.check("the ring", self._element_types, source.elements)
        if any(record) and not self._has_frames:
            raise ValueError("time_ns, missing and tag need a ring that was created with frames=")
        view, handle = source.order(False, source.view.gpu, address), self._handle

        def attempt(milliseconds: int) -> bool:
            handle.check()  # first, since a forked child can inherit a lock that is held
            with self._lock:
                if view.size:
                    frame = record if self._has_frames else None
                    return _core.ring_write(handle, view, frame, address, stream, milliseconds)
                if missing:
                    if not _core.ring_flush(handle, milliseconds):
                        return False
                    _core.ring_publish_frame(handle, _core.ring_next_position(handle), 0, record)
                return True

        try:
            wait(attempt, timeout)
            return
        except OSError as error:
            if error.errno not in (errno.EDEADLK, errno.EOPNOTSUPP) or self._has_frames:
                raise
        with self._lock:
            self._write_in_pieces(view, address, stream, timeout)

    def _write_in_pieces(
        self, view: _core.View, address: int, stream: object, timeout: float | None
    ) -> None:
        """For data that cannot wrap around the ring's end, or fit beside an unfinished block."""
        handle, ring_size, sample = self._handle, self.status().size, self.sample_size
        start, done, size = _core.ring_next_position(handle), 0, view.size
        while size:
            arguments = handle, view.slice(done, size), None, address, stream
            try:
                wait(functools.partial(_core.ring_write, *arguments), timeout)
                done += size
                size = view.size - done
            except OSError as error:
                to_end = ring_size - (start + done) % ring_size
                if error.errno == errno.EOPNOTSUPP and size > to_end:
                    size = to_end
                elif error.errno == errno.EDEADLK and size > sample:
                    size = max(size // sample // 2, 1) * sample
                else:
                    error.characters_written = done  # type: ignore[attr-defined]
                    raise

    def flush(self, timeout: float | None = None) -> None:
        """Wait until the writes that were queued on a stream are published."""
        if not _core.ring_flush(self._handle, 0):
            wait(functools.partial(_core.ring_flush, self._handle), timeout)

    def claim(self, size: int | str, timeout: float | None = None) -> Block:
        """Reserve the next `size` bytes, to write in place. Waits for holding readers."""
        count = to_size("the size", size)
        claimed: list[_core._Claim] = []
        try:
            wait(lambda ms: _core.ring_claim(self._handle, count, ms, claimed), timeout)
            return Block(*claimed[0], self._samples)
        except BaseException:
            if claimed:  # the program never got it, and so could not write it
                _core.ring_cancel(self._handle, *claimed[0])
            raise

    def cancel(self, claim: Block) -> None:
        """Give back what is not published of the newest claim."""
        view = claim._get_view()
        _core.follow(view, True)
        _core.ring_cancel(self._handle, view, claim.position, claim.offset)

    def publish(self, position: int) -> None:
        """Tell the readers that all data before `position` is written."""
        self.flush()
        _core.ring_publish(self._handle, position)

    def publish_frame(
        self, position: int, size: int, *, time_ns: int = 0, missing: int = 0, tag: int = 0
    ) -> None:
        """Publish the `size` bytes at `position` as a frame."""
        self.flush()
        _core.ring_publish_frame(self._handle, position, size, (time_ns, missing, tag))

    def track(
        self,
        registers: Buffer,
        offset: int = 0,
        *,
        rate: float | str,
        bits: int = 32,
        unit: int | str | None = None,
        wrap: Literal["ring"] | None = None,
        poll: float | str | None = None,
        be: bool = False,
    ) -> None:
        """Have a library thread publish what a card's counter shows. See physbuf_ring_track(3).

        The counter is at `offset` in `registers`. `rate` is the most bytes a second that the card
        can write, and `poll` the seconds between samples, or text such as "250us".
        """
        counter = endpoint(registers).view.slice(offset, 8 if bits > 32 else 4)
        options = options_text(
            rate=rate if isinstance(rate, str) else math.ceil(rate),
            bits=bits,
            unit=unit,
            wrap=wrap,
            poll=poll if poll is None or isinstance(poll, str) else f"{round(poll * 1e9)}ns",
        )
        _core.ring_track(self._handle, counter, f"{options},be" if be else options)

    def update(
        self,
        header: Mapping[str, object] | str,
        *,
        position: int | None = None,
        timeout: float | None = None,
    ) -> None:
        """Change these keys from `position` on, by default where the next write starts.

        None removes a key. It waits while it would push out an update that a holding reader needs.
        """
        text = _header.to_text(header, none="")
        position = None if position is None else to_size("the position", position)

        def attempt(milliseconds: int) -> bool:
            nonlocal text
            self._handle.check()
            with self._lock:
                done = _core.ring_update(
                    self._handle, position, self.sample_size, text, milliseconds
                )
            text = ""  # the library keeps the keys, and start_time=now would move
            return done

        try:
            if position is None:
                self.flush()  # a queued write that fails moves the next one back
        except OSError:
            wait(attempt, timeout)
            raise
        wait(attempt, timeout)

    def pad(self, size: int | str) -> None:
        """Say that the `size` bytes after the last frame are padding, and no loss."""
        self.flush()
        _core.ring_pad(self._handle, to_size("the size", size))

    def drop(self, size: int | str, *, estimate: bool = False) -> None:
        """Say that the device dropped `size` bytes here. Readers count them as lost."""
        self.flush()
        _core.ring_drop(self._handle, to_size("the size", size), estimate)

    def drain(self, timeout: float | None = None) -> None:
        """Wait until the holding readers have all that is published. Call finish() first."""
        wait(lambda ms: _core.ring_drain(self._handle, ms), timeout)

    def wait_readers(self, count: int = 1, timeout: float | None = None) -> None:
        """Wait until the ring has `count` holding readers."""
        wait(lambda ms: _core.ring_wait_readers(self._handle, count, ms), timeout)

    def finish(self) -> None:
        """End the stream after the last write or publish. Stop the card first."""
        self.flush()
        _core.ring_finish(self._handle)

    def fileno(self) -> int:
        """A descriptor that polls readable while a claim of the last size would not wait."""
        return _core.ring_fd(self._handle)

    def close(self) -> None:
        """Give up the ring. Readers get what is left, and then EOWNERDEAD if it is unfinished."""
        self._handle.close()
        self._root.let_go()

    def __exit__(self, *exception: object) -> None:
        try:
            if exception[0] is None and not self.closed:
                with contextlib.suppress(BrokenPipeError):  # it is finished already
                    self.finish()
        finally:
            self.close()


def create_ring(
    memory: Buffer | str | int,
    name: str | None = None,
    *,
    header: Mapping[str, object] | str | None = None,
    writer: Literal["cpu", "card", "watched"] = "cpu",
    lead: int | str | None = None,
    frames: int | None = None,
    max_frame: int | str | None = None,
    group: int | str | None = None,
) -> Writer:
    """Make a buffer, or the memory that a spec names, a ring. See physbuf_ring_create_ex(3)."""
    options = options_text(
        name=name, writer=writer, lead=lead, frames=frames, max_frame=max_frame, group=group
    )
    text = None if header is None else _header.to_text(header)
    buffer = memory if isinstance(memory, Buffer) else _buffer.open(memory)
    handle = None
    try:
        handle = _core.ring_create(buffer._get_view(), options, text)
        return Writer(handle, name)
    except BaseException:
        if handle:
            handle.close()  # or the traceback would keep the name and the memory
        raise
