# SPDX-License-Identifier: MIT
"""A ring buffer, as its readers see it."""

from __future__ import annotations

import contextlib
import functools
import operator
import os
import time
import types
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from . import _core, _status
from ._arguments import to_size, wait
from ._block import Block
from ._buffer import Buffer, Root
from ._convert import Conversion, ConvertingReader, Levels, given_options
from ._follow import FollowingReader
from ._foreign import endpoint
from ._handle import HandleOwner
from ._reader import FeedReader, HostReader, InPlaceReader, Opened, Reader
from ._samples import Samples

if TYPE_CHECKING:
    import numpy
    from numpy.typing import DTypeLike

    from ._reader import Start

FEED_SIZE = 64 << 20  # of all its blocks, which is enough for the link's full bandwidth
CONVERTED_FEED_MAX = 512 << 20  # of their results
FEED_DEPTH_MIN = 4
FEED_DEPTH_MAX = 256
AHEAD_CPUS_MIN = 4  # with fewer, a copy on several threads takes them from the writer


class Options(NamedTuple):
    """The arguments of Ring.blocks() that hold for every writer's stream."""

    size: int
    many: int
    lossy: bool
    copy: bool
    timeout: float | None
    gpu: int | None
    depth: int | None
    stream: object
    dtype: DTypeLike
    conversion: dict[str, str]

    def check(self) -> None:
        if operator.index(self.many) < 1:
            raise ValueError(f"many is {self.many}; give the most blocks to join, at least 1")
        if self.gpu is None and (self.depth is not None or self.stream is not None):
            raise ValueError("depth= and stream= are for a feed; give gpu= too")
        if self.dtype is None and self.conversion:
            raise ValueError("zero=, scale= and levels= are for a conversion; give dtype= too")
        if not self.copy and (self.gpu is not None or self.dtype is not None):
            raise ValueError("gpu= and dtype= always copy; leave copy=False out")


class Ring(HandleOwner):
    """A ring buffer, from attach(). See physbuf-ring(7)."""

    name: str | None
    header: Mapping[str, str]
    """The keys and values that the writer first gave, as text. Each block has its own."""

    def __init__(self, handle: _core.Handle, name: str | None) -> None:
        self._handle = handle
        self._readers: list[weakref.ref[Reader]] = []
        self._root = Root()
        self._attached_ns = time.monotonic_ns()
        self.name = name
        header = _core.header_parse(_core.ring_header(handle))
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
        """The number of bytes in one sample of every channel, or in one group of a packed type."""
        return self._samples.size

    @property
    def group_samples(self) -> int:
        """The samples of each channel in `sample_size` bytes: 1 unless they are packed."""
        return self._samples.header["group_samples"]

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
        many: int = 1,
        lossy: bool = False,
        copy: bool = True,
        follow: bool = False,
        start: Start | None = None,
        timeout: float | None = None,
        gpu: int | None = None,
        depth: int | None = None,
        stream: object = None,
        dtype: DTypeLike = None,
        zero: float | None = None,
        scale: float | None = None,
        levels: Levels | None = None,
    ) -> Reader:
        """Open a reader of blocks of `size` bytes or, without a size, of frames.

        It joins up to `many` blocks that are ready, and holds the writer back unless it is `lossy`.
        `copy=False` reads in place, and `follow` goes on with each new writer. `start` is a
        position or a time to seek to, and `timeout` limits each wait, in seconds. With `gpu`, a
        feed that is `depth` blocks deep copies each block there, for use on any stream or only on
        `stream`. With `dtype`, samples are unpacked as by convert(), and the header has the
        defaults of `zero`, `scale` and `levels`.
        """
        size = to_size("the block size", size)
        if size % self.sample_size and dtype is None:
            raise ValueError(
                f"a block of {size} bytes would split a sample of {self.sample_size} bytes; "
                f"use a multiple, such as {self._samples.round_down(size)}"
            )
        if follow and self.name is None:
            raise ValueError("follow= finds each new writer by the ring's name; give the ring one")

        conversion = given_options(zero, scale, levels)
        options = Options(size, many, lossy, copy, timeout, gpu, depth, stream, dtype, conversion)
        options.check()
        opened: Opened = []
        try:
            reader = self._open_reader(options, start, opened)
            if follow and self.name:
                reopen = functools.partial(_reopen, options)
                arrivals = _core.arrivals_open(self._handle, self.name)
                reader = FollowingReader(reader, arrivals, self._attached_ns, reopen)
            self._readers = [ref for ref in self._readers if ref()] + [weakref.ref(reader)]
            return reader
        except BaseException:
            if opened:
                opened[-1].close()  # or the traceback would hold the writer back
            raise

    def _open_reader(self, options: Options, start: Start | None, opened: Opened) -> Reader:
        samples, many, depth = self._samples, options.many, 0
        size, on_gpu = samples.round_down(options.size), _core.ring_buffer(self._handle).gpu >= 0
        kind: Callable[[_core.Handle, float | None], Reader] = Reader if on_gpu else HostReader
        conversion = None
        if options.dtype is not None:
            conversion = Conversion(self.header, options.dtype, options.conversion)
            samples = samples.converted(conversion.target)
        if options.gpu is not None:
            kind = FeedReader
            given = options.depth
            depth = self._depth_for(size, samples, options) if given is None else given
            many = max(min(many, depth // 2), 1)  # a loop keeps a block while it reads the next
        elif not options.copy:
            kind = InPlaceReader
        elif conversion:
            kind = functools.partial(ConvertingReader, conversion)

        ahead = len(os.sched_getaffinity(0)) >= AHEAD_CPUS_MIN
        opened.append(
            _core.reader_open(self._handle, size, many, options.lossy, ahead, Block, samples)
        )
        reader = kind(cast(_core.Handle, opened[-1]), options.timeout)
        opened.append(reader)
        if start is not None:
            reader.seek(start)
        if options.gpu is not None and isinstance(reader, FeedReader):
            position = start if isinstance(start, int) else self.status().position
            converting = conversion.for_feed(reader, position, samples) if conversion else ()
            reader._open_feed(options.gpu, depth, options.stream, *converting)
        return reader

    def _depth_for(self, size: int, samples: Samples, options: Options) -> int:
        """Waiting for every stream delays reuse, since the feed's own copies are among them."""
        total = 2 * FEED_SIZE if options.stream is None else FEED_SIZE
        total = min(total, samples.bytes_of(CONVERTED_FEED_MAX // samples.size))
        depth = total // (size or self.status().max_frame or 1)
        most = FEED_DEPTH_MAX * (min(options.many, FEED_DEPTH_MAX) if size else 1)
        return min(max(depth, FEED_DEPTH_MIN), most)

    def close(self) -> None:
        """Close the ring and its readers. Blocks and arrays stay valid."""
        self._handle.close()
        self._root.let_go()
        with contextlib.ExitStack() as closing:
            for reader in filter(None, (ref() for ref in self._readers)):
                closing.callback(reader.close)


def _reopen(options: Options, ring: _core.Handle, opened: Opened) -> Reader:
    """From the start of a new writer's stream."""
    return Ring(ring, None)._open_reader(options, 0, opened)


def attach(name: str, *, timeout: float | None = 0) -> Ring:
    """Open the ring called `name`, or "USER/name", for reading.

    Unless `timeout` is 0, first wait that many seconds at most for it to have a living writer. The
    readers of a ring that appears during the wait start at position 0.
    """
    if timeout == 0:
        return Ring(_core.ring_attach(name), name)
    since_ns = time.monotonic_ns()
    return Ring(wait(lambda ms: _core.ring_attach(name, since_ns, ms), timeout), name)
