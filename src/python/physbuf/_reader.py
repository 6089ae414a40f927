# SPDX-License-Identifier: MIT
"""Reading a ring: as checked copies, in place, or on a GPU."""

from __future__ import annotations

import contextlib
import errno
import functools
import gc
import operator
import sys
import threading
import time
import warnings
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from . import _core, _stream
from ._arguments import WAIT_SLICE_MS, to_size, to_time_ns, wait
from ._block import Block, Frame
from ._handle import HandleOwner
from ._memory import duplicate

if TYPE_CHECKING:
    import datetime
    from types import EllipsisType

    import numpy

    Start: TypeAlias = int | str | datetime.datetime | numpy.datetime64

STALL_SECONDS = 5


class Reader(_core.Iterator, HandleOwner):
    """An iterator over a ring's blocks, from Ring.blocks(). It yields checked copies."""

    missed_streams = 0
    """With follow=True, the number of streams that ended before they could be read."""

    _in_place = False

    def __init__(self, handle: _core.Handle, timeout: float | None) -> None:
        self._handle = handle
        self._timeout = timeout
        self._lock = threading.RLock()
        self._ready: list[Block] = []  # fetched, and not yet returned
        self._lost = 0  # at close
        self._shortcut = self._shortcut_for(self)

    def _polled(self) -> _core.Handle | None:
        """The handle from which the extension can take a block by itself, if there is one."""
        return None

    def _shortcut_for(self, owner: Reader) -> _core._Shortcut | None:
        """What lets the extension give `owner` a block that needs no wait, without _next()."""
        handle, lock = self._polled(), owner._lock
        if not handle:
            return None
        return handle, self._in_place, owner._ready, lock.acquire, lock.release

    def _next(self) -> Block:
        return self._deliver(self._timeout, StopIteration)  # type: ignore[return-value]

    def read(self, timeout: float | EllipsisType | None = ...) -> Block | None:
        """The next block, or None at the end. `timeout` is in seconds; by default, the reader's."""
        return self._deliver(self._timeout if timeout is ... else timeout, None)

    def _deliver(self, timeout: float | None, at_end: type[Exception] | None) -> Block | None:
        """A signal handler can raise at any point, and then the next read returns the same block.

        Handlers run where a function starts, a loop repeats or an extension returns. So there is no
        such point in the `except` clauses, nor between this function's return and the program.
        """
        taken: list[Block] = []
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

    def _try_read(self, taken: list[Block], milliseconds: int) -> Block | None:
        self._handle.check()  # first, since a forked child can inherit the lock while it is held
        with self._lock:
            if not self._ready:
                self._fetch(milliseconds)
                if not self._ready:
                    return None
            block = self._ready[0]
            self._prepare(block)
            taken.append(block)
            del self._ready[0]
            return block

    def _prepare(self, block: Block) -> None:
        """The last step before the program gets `block`. It can be repeated."""

    def _fetch(self, milliseconds: int) -> None:
        """Add the next block to `_ready`, if one comes in time. It can be repeated at any point."""
        if (block := _core.reader_acquire(self._handle, milliseconds)) is not None:
            block._view = self._copy(block)
            _core.reader_release_copy(self._handle, block, self._ready)

    def _copy(self, block: Block) -> _core.View:
        return duplicate(block._get_view())

    def release(self) -> None:
        """For a block that is read in place: give it back now, and raise if it was overwritten."""

    def frame(self, position: int) -> Frame:
        """The record of the frame that contains `position`."""
        return Frame(*_core.reader_frame(self._handle, position))

    def seek(self, position: Start) -> None:
        """Go to the first intact block at or after a position, where 0 gives the oldest.

        With a time, the next block starts at the first sample at or after it.
        """
        time_ns = to_time_ns(position)
        position = to_size("the position", cast(int, position)) if time_ns is None else 0
        self.release()
        try:
            if not self._ready:  # without the lock, which a read that is waiting holds
                _core.reader_seek(self._handle, position, time_ns)
                return
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
        with self._lock:
            self.release()
            _core.reader_seek(self._handle, position, time_ns, self._ready)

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


# What a reader is made of so far. After an exception, closing the last item closes all.
Opened: TypeAlias = list[_core.Handle | Reader]


class HostReader(Reader):
    """The same for a ring in host memory, whose blocks the extension fetches by itself."""

    def _polled(self) -> _core.Handle | None:
        return self._handle

    def _fetch(self, milliseconds: int) -> None:
        _core.reader_fetch(self._handle, self._in_place, milliseconds, self._ready)


class InPlaceReader(HostReader):
    """Each block is the ring's own memory. It is released, and checked, by the next read."""

    _in_place = True

    def release(self) -> None:
        if not self._ready and not self.closed:
            _core.reader_release(self._handle)

    def close(self) -> None:
        try:
            with contextlib.suppress(ValueError, PermissionError):
                self.release()
        finally:
            super().close()


class FeedReader(Reader):
    """Each block has been copied to a GPU, and is reused once nothing refers to it."""

    _feed: _core.Handle

    # Blocks refer to the feed's handle too, but must not keep it open. A method in Python would
    # swallow a KeyboardInterrupt, and leave it open.
    __del__ = property(operator.attrgetter("_feed.close"))

    def _open_feed(self, gpu: int, depth: int, stream: object, *conversion: Any) -> None:
        """`conversion` is nothing, or a converter and the size of a group."""
        address = _stream.NONE if stream is None else _stream.address_of(stream)
        self._stream = stream  # keeps it valid
        # Any thread may free a block, so a stream for each thread is not one stream.
        self._only_stream = _stream.NONE if address == _stream.PER_THREAD else address
        self._gpu, self._depth = gpu, depth
        self._feed = _core.feed_open(self._handle, gpu, depth, self._only_stream, *conversion)
        self._shortcut = self._shortcut_for(self)

    def _polled(self) -> _core.Handle | None:
        return getattr(self, "_feed", None)

    def _fetch(self, milliseconds: int) -> None:
        stalled = _core.feed_acquire(self._feed, milliseconds, self._ready)
        if stalled and stalled >= STALL_SECONDS:
            warnings.warn(_core.last_error(), RuntimeWarning, stacklevel=6)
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
