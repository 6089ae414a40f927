# SPDX-License-Identifier: MIT
"""A range of a ring's stream."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _core, _header, _stream
from ._header import Header
from ._memory import Memory
from ._samples import Samples


class Frame(NamedTuple):
    """A frame's record. See physbuf_ring_publish_frame(3)."""

    position: int
    size: int
    time_ns: int
    missing: int
    tag: int
    missing_total: int


class Segment(NamedTuple):
    """A part of a block that has one header."""

    position: int
    """Of its first byte in the stream."""
    rows: slice
    """Its part of the block's array."""
    header: Header
    time_ns: int | None


class Block(_core.Block, Memory):
    """A range of a ring's stream. As memory it is bytes, and `array` gives its samples."""

    position: int
    """Of its first byte in the stream."""
    offset: int
    """Of its first byte in the ring's buffer."""
    skipped: int
    """The number of bytes that were lost between the previous block and this one."""
    time_ns: int | None
    """Of its first sample, in UTC since 1970, or None if the stream gives no time for it."""
    restarted = False
    """Whether it is the first block of a new writer, with follow=True."""

    def __init__(self, view: _core.View, position: int, offset: int, samples: Samples) -> None:
        """For a claim. The extension makes a reader's blocks."""
        super().__init__(view, {})
        self.position, self.offset, self._samples = position, offset, samples
        self._span_size = view.size

    @property
    def array(self) -> Any:
        """(samples, channels) of the header's data type: a NumPy array, or a GpuArray."""
        view, samples = self._view, self._samples
        assert view is not None  # a block has no close()
        if view.gpu >= 0:
            return samples.on_gpu(self, view.size)
        if self._consumers or _core.has_copies():
            self._export(keep=False)
        else:  # the same, with nothing to follow
            self._consumers = _stream.ON_HOST
        from_buffer, row = samples.on_host or samples.load_numpy()
        try:
            return from_buffer(view, row)
        except ValueError:  # the stream ends inside a sample
            return from_buffer(view, row, view.size // samples.size)

    @property
    def frame(self) -> Frame | None:
        """Its record, if the ring is read by frames."""
        return Frame(*self._frame) if self._frame else None

    def _parse(self, text: bytes | None) -> Header:
        return self._samples.stale_header if text is None else _header.parse(text)

    @property
    def header(self) -> Header:
        """The header at its first sample. `segments` has those of the others."""
        return self._parse(self._header)

    @property
    def segments(self) -> list[Segment]:
        """The block, cut at each update of the header. There is always at least one."""
        samples, starts = self._samples, [(0, self._header, self.time_ns), *(self._updates or ())]
        end = samples.rows_in(self._span_size)
        rows = [min(samples.rows_in(at + samples.group_size - 1), end) for at, _, _ in starts] + [
            end
        ]
        return [
            Segment(self.position + at, slice(rows[i], rows[i + 1]), self._parse(text), time_ns)
            for i, (at, text, time_ns) in enumerate(starts)
        ]

    def __repr__(self) -> str:
        return f"<physbuf.Block, {self.size} bytes at {self.position}, {self.skipped} skipped>"
