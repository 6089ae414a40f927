# SPDX-License-Identifier: MIT
"""Reading a ring: as checked copies, in place, or on a GPU."""

from __future__ import annotations

import contextlib
import errno
import functools
import gc
import math
import operator
import sys
import threading
import time
import warnings
from typing import Any, NamedTuple, Self, TypeAlias

from . import _core, _order, _stream
from ._arguments import WAIT_SLICE_MS, to_size, wait
from ._handle import HandleOwner
from ._memory import Memory, duplicate
from ._samples import Samples

STALL_SECONDS = 5

Span: TypeAlias = tuple[_core.View, int, int, int]  # and its position, offset and skipped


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

    def __init__(self, span: Span, samples: Samples) -> None:
        self._view, self.position, self.offset, self.skipped = span
        self._consumers = {}
        self._samples = samples

    @property
    def array(self) -> Any:
        """(samples, channels) of the header's data type: a NumPy array, or a GpuArray."""
        view = self._get_view()
        if view.gpu < 0:
            return self._samples.on_host(self._export(keep=False))
        return self._samples.on_gpu(self, view.size)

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
        self._ready: list[Block | Span] = []  # fetched, and not yet returned
        self._lost = 0  # at close

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Block:
        return self._deliver(self._timeout, StopIteration)  # type: ignore[return-value]

    def read(self, timeout: float | None = None) -> Block | None:
        """The next block, or None at the end of the stream. `timeout` is in seconds."""
        return self._deliver(timeout, None)

    def _deliver(self, timeout: float | None, at_end: type[Exception] | None) -> Block | None:
        """A signal handler can raise at any point, and then the next read returns the same block.

        Handlers run where a function starts, a loop repeats or an extension returns. So there is no
        such point in the `except` clauses, nor between this function's return and the program.
        """
        taken: list[Block | Span] = []
        try:
            try:
                return wait(functools.partial(self._try_read, taken), timeout)
            except BaseException:
                if taken and taken[0] not in self._ready:
                    self._ready[:0] = taken
                raise
        except OSError as error:
            if error.errno != errno.ENODATA:
                raise
        if at_end:
            raise at_end
        return None

    def _try_read(self, taken: list[Block | Span], milliseconds: int) -> Block | None:
        self._handle.check()  # first, since a forked child can inherit the lock while it is held
        with self._lock:
            if not self._ready:
                self._fetch(milliseconds)
                if not self._ready:
                    return None
            item = self._ready[0]
            block = item if isinstance(item, Block) else self._make_block(item)
            taken.append(item)
            del self._ready[0]
            return block

    def _make_block(self, span: Span) -> Block:
        block = Block(span, self._samples)
        if self._by_frames:
            block.frame = self.frame(block.position)
        return block

    def _fetch(self, milliseconds: int) -> None:
        """Add the next block to `_ready`, if one comes in time. It can be repeated at any point."""
        if span := _core.reader_acquire(self._handle, milliseconds):
            block = self._make_block((duplicate(span[0]), *span[1:]))
            _core.reader_release_copy(self._handle, block, self._ready)

    def release(self) -> None:
        """For a block that is read in place: give it back now, and raise if it was overwritten."""

    def frame(self, position: int) -> Frame:
        """The record of the frame that contains `position`."""
        return Frame(*_core.reader_frame(self._handle, position))

    def seek(self, position: int | str) -> None:
        """Go to the first intact block at or after `position`. 0 gives the oldest."""
        position = to_size("the position", position)
        self.release()
        try:
            if not self._ready:  # without the lock, which a read that is waiting holds
                _core.reader_seek(self._handle, position)
                return
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
        with self._lock:
            self.release()
            _core.reader_seek(self._handle, position, self._ready)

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

    _held: _core.View | None = None  # of the last block that was made

    def _make_block(self, span: Span) -> Block:
        self._held = span[0]
        return super()._make_block(span)

    def _fetch(self, milliseconds: int) -> None:
        self.release()
        if span := _core.reader_acquire(self._handle, milliseconds):
            self._ready.append(span)

    def release(self) -> None:
        held = self._held
        if held and not self._ready:
            _order.follow_copies(held, writes=True)
            _core.reader_release(self._handle)
        self._held = None

    def close(self) -> None:
        try:
            with contextlib.suppress(ValueError, PermissionError):
                self.release()
        finally:
            super().close()


class FeedReader(Reader):
    """Each block has been copied to a GPU, and is reused once nothing refers to it."""

    _feed: _core.Handle
    _stalled_since = math.inf

    # Blocks refer to the feed's handle too, but must not keep it open. A method in Python would
    # swallow a KeyboardInterrupt, and leave it open.
    __del__ = property(operator.attrgetter("_feed.close"))

    def _open_feed(self, gpu: int, depth: int, stream: object) -> None:
        address = _stream.NONE if stream is None else _stream.address_of(stream)
        self._stream = stream  # keeps it valid
        # Any thread may free a block, so a stream for each thread is not one stream.
        self._only_stream = _stream.NONE if address == _stream.PER_THREAD else address
        self._gpu, self._depth = gpu, depth
        self._feed = _core.feed_open(self._handle, gpu, depth, self._only_stream)

    def _make_block(self, span: Span) -> Block:
        block = super()._make_block(span)
        block._only_stream = self._only_stream
        return block

    def _fetch(self, milliseconds: int) -> None:
        if not _core.feed_acquire(self._feed, milliseconds, self._ready):
            self._stalled_since = math.inf
        elif time.monotonic() - self._stalled_since >= STALL_SECONDS:
            warnings.warn(_core.last_error(), RuntimeWarning, stacklevel=6)
        else:
            self._stalled_since = min(self._stalled_since, time.monotonic())
        if not self._ready:
            self._check_for_free_blocks()

    def _check_for_free_blocks(self) -> None:
        def all_held() -> bool:
            return _core.feed_held(self._feed) >= self._depth

        if all_held():
            gc.collect()
        if all_held() and "jax" in sys.modules and not self._only_stream:
            _core.gpu_wait(self._gpu)  # JAX keeps a block until its thread sees that work end
            time.sleep(WAIT_SLICE_MS / 1000)
        if all_held():
            raise OSError(
                errno.ENOBUFS,
                f"the program still refers to all {self._depth} of the feed's blocks; "
                "keep copies of them instead, or give a larger depth=",
            )

    def close(self) -> None:
        if hasattr(self, "_feed"):
            self._feed.close()
        super().close()
