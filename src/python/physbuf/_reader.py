# SPDX-License-Identifier: MIT
"""Reading a ring: as checked copies, in place, or on a GPU."""

from __future__ import annotations

import contextlib
import errno
import gc
import threading
from typing import Any, NamedTuple, Self

from . import _core, _stream
from ._arguments import to_size, wait
from ._handle import HandleOwner
from ._memory import Memory, duplicate
from ._samples import Samples


class Frame(NamedTuple):
    """A frame's record. See physbuf_ring_publish_frame(3)."""

    position: int
    size: int
    time_ns: int
    missing: int
    tag: int
    missing_total: int


class Block(Memory):
    """A range of a ring's stream. As memory it is bytes, and `array` gives its samples."""

    position: int
    """Of its first byte in the stream."""
    offset: int
    """Of its first byte in the ring's buffer."""
    skipped: int
    """The number of bytes that were lost between the previous block and this one."""
    frame: Frame | None = None
    """Its record, if the ring is read by frames."""

    def __init__(self, span: tuple[_core.View, int, int, int], samples: Samples) -> None:
        self._view, self.position, self.offset, self.skipped = span
        self._samples = samples

    @property
    def array(self) -> Any:
        """(samples, channels) of the header's data type: a NumPy array, or a GpuArray."""
        view = self._get_view()
        if view.gpu < 0:
            return self._samples.on_host(view)
        return self._samples.on_gpu(view, self._stream)

    def __repr__(self) -> str:
        return f"<physbuf.Block, {self.size} bytes at {self.position}, {self.skipped} skipped>"


class Reader(HandleOwner):
    """An iterator over a ring's blocks, from Ring.blocks(). It yields checked copies."""

    def __init__(
        self, handle: _core.Handle, samples: Samples, by_frames: bool, timeout: float | None
    ) -> None:
        self._handle = handle
        self._samples = samples
        self._by_frames = by_frames
        self._timeout = timeout
        self._lock = threading.RLock()
        self._discarded = 0  # bytes, since the last block that was returned
        self._lost = 0  # at close

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Block:
        block = self.read(self._timeout)
        if block is None:
            raise StopIteration
        return block

    def read(self, timeout: float | None = None) -> Block | None:
        """The next block, or None at the end of the stream. `timeout` is in seconds."""
        try:
            return wait(self._try_read, timeout)
        except OSError as error:
            if error.errno != errno.ENODATA:
                raise
        return None

    def _make_block(self, span: tuple[_core.View, int, int, int]) -> Block:
        block = Block(span, self._samples)
        if self._by_frames:
            block.frame = self.frame(block.position)
        return block

    def _try_read(self, milliseconds: int) -> Block | None:
        self._handle.check()  # first, since a forked child can inherit the lock while it is held
        with self._lock:
            span = _core.reader_acquire(self._handle, milliseconds)
            if span is None:
                return None
            block = self._make_block((duplicate(span[0]), *span[1:]))
            block.skipped += self._discarded
            self._discarded = block.skipped + block.size  # unless the block is returned
            try:
                _core.reader_release(self._handle)
            except OSError as error:
                if error.errno != errno.ESTALE:
                    raise
                return None
            self._discarded = 0
            return block

    def release(self) -> None:
        """For a block that is read in place: give it back now, and raise if it was overwritten."""

    def frame(self, position: int) -> Frame:
        """The record of the frame that contains `position`."""
        return Frame(*_core.reader_frame(self._handle, position))

    def seek(self, position: int | str) -> None:
        """Go to the first intact block at or after `position`. 0 gives the oldest."""
        self.release()
        _core.reader_seek(self._handle, to_size("the position", position))

    def interrupt(self) -> None:
        """Make the current read, or the next one, raise InterruptedError."""
        _core.reader_interrupt(self._handle)

    def fileno(self) -> int:
        """A descriptor that polls readable when read(0) is ready. The reader owns it."""
        return _core.reader_fd(self._handle)

    @property
    def lost(self) -> int:
        """The number of bytes lost so far, including those after the last block."""
        return self._lost if self.closed else _core.reader_lost(self._handle)

    def close(self) -> None:
        """Stop reading, and stop holding the writer back. Blocks stay valid."""
        with contextlib.suppress(ValueError, PermissionError):  # closed, or inherited
            self._lost = _core.reader_lost(self._handle)
        self._handle.close()


class InPlaceReader(Reader):
    """Each block is the ring's own memory. It is released, and checked, by the next read."""

    _holds_block = False

    def _try_read(self, milliseconds: int) -> Block | None:
        self._handle.check()
        with self._lock:
            self.release()
            span = _core.reader_acquire(self._handle, milliseconds)
            if span is None:
                return None
            block = self._make_block(span)
            self._holds_block = True
            return block

    def release(self) -> None:
        if self._holds_block:
            self._holds_block = False
            _core.reader_release(self._handle)

    def close(self) -> None:
        try:
            with contextlib.suppress(ValueError, PermissionError):
                self.release()
        finally:
            super().close()


class FeedReader(Reader):
    """Each block has been copied to a GPU, and is reused once nothing refers to it."""

    def _open_feed(self, gpu: int, depth: int, stream: object) -> None:
        self._stream = stream
        self._stream_address = _stream.UNKNOWN if stream is None else _stream.address_of(stream)
        self._depth = depth
        self._acquired: list[tuple[_core.View, int, int, int]] = []
        self._feed = _core.feed_open(self._handle, gpu, depth)

    def __del__(self) -> None:
        """Blocks refer to the feed's handle too, but must not keep it open."""
        if hasattr(self, "_feed"):
            self._feed.close()

    def _try_read(self, milliseconds: int) -> Block | None:
        self._feed.check()
        with self._lock:
            if not self._acquired:
                _core.feed_acquire(self._feed, milliseconds, self._acquired)
            if not self._acquired:
                self._check_for_free_blocks()
                return None
            block = self._make_block(self._acquired[0])
            if self._stream is not None:
                # A tuple, so that a plain handle too counts as one that stays valid.
                _stream.record(block._get_view(), self._stream_address, (self._stream,))
                block._stream = self._stream
            del self._acquired[:1]
            return block

    def _check_for_free_blocks(self) -> None:
        if _core.feed_held(self._feed) >= self._depth:
            gc.collect()
        if _core.feed_held(self._feed) >= self._depth:
            raise OSError(
                errno.ENOBUFS,
                f"the program still refers to all {self._depth} of the feed's blocks; "
                "keep copies of them instead, or give a larger depth=",
            )

    def close(self) -> None:
        self._feed.close()
        super().close()
