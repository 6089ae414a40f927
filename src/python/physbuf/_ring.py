# SPDX-License-Identifier: MIT
"""A ring buffer, as its readers see it."""

from __future__ import annotations

import contextlib
import time
import types
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _core, _status
from ._arguments import to_size, wait
from ._buffer import Buffer, Root
from ._foreign import endpoint
from ._handle import HandleOwner
from ._reader import FeedReader, InPlaceReader, Reader
from ._samples import Samples

if TYPE_CHECKING:
    import numpy

FEED_SIZE = 64 << 20  # of all its blocks, which is enough for the link's full bandwidth
FEED_DEPTH_MIN = 4
FEED_DEPTH_MAX = 256


class Ring(HandleOwner):
    """A ring buffer, from attach(). See physbuf-ring(7)."""

    name: str | None
    header: Mapping[str, str]
    """The keys and values that the writer gave, as text."""

    def __init__(self, handle: _core.Handle, name: str | None) -> None:
        self._handle = handle
        self._readers: list[weakref.ref[Reader]] = []
        self._root = Root()
        self.name = name
        header = _core.ring_header(handle)
        self.header = types.MappingProxyType(dict(header["entries"]))
        self._samples = Samples(header)

    @property
    def buffer(self) -> Buffer:
        """The ring's whole memory. Nothing checks what is read through it."""
        return Buffer(_core.ring_buffer(self._handle), root=self._root)

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """The header's datatype. A complex integer has the fields "real" and "imag"."""
        return self._samples.dtype()

    @property
    def channels(self) -> int:
        return self._samples.channels

    @property
    def sample_size(self) -> int:
        """The number of bytes in one sample of every channel."""
        return self._samples.size

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The samples of one image or record, if the header gives that."""
        return self._samples.shape

    def status(self) -> _status.RingStatus:
        """The position and the state of the ring, and the lag and loss of each reader."""
        return _status.convert(_core.ring_status(self._handle))

    def watch(self, counter: object) -> None:
        """Give a watched card's live position: 8 bytes, such as a slice of its mapped BAR."""
        _core.ring_watch(self._handle, endpoint(counter).view)

    def blocks(
        self,
        size: int | str = 0,
        *,
        lossy: bool = False,
        copy: bool = True,
        start: int | None = None,
        timeout: float | None = None,
        gpu: int | None = None,
        depth: int | None = None,
        stream: object = None,
    ) -> Reader:
        """Open a reader of blocks of `size` bytes or, without a size, of frames.

        It holds the writer back unless it is `lossy`. `copy=False` reads in place. `start` is a
        position to seek to, and `timeout` limits each wait, in seconds. With `gpu`, a feed that is
        `depth` blocks deep copies each block there, for use on any stream or only on `stream`.
        """
        size = to_size("the block size", size)
        if size % self.sample_size:
            raise ValueError(
                f"a block of {size} bytes would split a sample of {self.sample_size} bytes; "
                f"use a multiple, such as {size - size % self.sample_size or self.sample_size}"
            )
        if gpu is None and (depth is not None or stream is not None):
            raise ValueError("depth= and stream= are for a feed; give gpu= too")
        if gpu is not None and not copy:
            raise ValueError("gpu= always copies; leave copy=False out")

        kind = FeedReader if gpu is not None else Reader if copy else InPlaceReader
        opened: _core.Handle | Reader | None = None
        try:
            opened = _core.reader_open(self._handle, size, lossy)
            opened = reader = kind(opened, self._samples, not size, timeout)
            if start is not None:
                reader.seek(start)
            if gpu is not None and isinstance(reader, FeedReader):
                depth = self._depth_for(size, stream) if depth is None else depth
                reader._open_feed(gpu, depth, stream)
            self._readers = [ref for ref in self._readers if ref()] + [weakref.ref(reader)]
            return reader
        except BaseException:
            if opened:
                opened.close()  # or the traceback would hold the writer back
            raise

    def _depth_for(self, size: int, stream: object) -> int:
        """Waiting for every stream delays reuse, since the feed's own copies are among them."""
        total = 2 * FEED_SIZE if stream is None else FEED_SIZE
        depth = total // (size or self.status().max_frame or 1)
        return min(max(depth, FEED_DEPTH_MIN), FEED_DEPTH_MAX)

    def close(self) -> None:
        """Close the ring and its readers. Blocks and arrays stay valid."""
        self._handle.close()
        self._root.let_go()
        with contextlib.ExitStack() as closing:
            for reader in filter(None, (ref() for ref in self._readers)):
                closing.callback(reader.close)


def attach(name: str, *, timeout: float | None = 0) -> Ring:
    """Open the ring called `name`, or "USER/name", for reading.

    Unless `timeout` is 0, first wait that many seconds at most for it to have a living writer. The
    readers of a ring that appears during the wait start at position 0.
    """
    if timeout == 0:
        return Ring(_core.ring_attach(name), name)
    since_ns = time.monotonic_ns()
    return Ring(wait(lambda ms: _core.ring_attach(name, since_ns, ms), timeout), name)
