# SPDX-License-Identifier: MIT
"""A range of a ring's stream."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _core, _order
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


class Block(_core.Block, Memory):
    """A range of a ring's stream. As memory it is bytes, and `array` gives its samples."""

    position: int
    """Of its first byte in the stream."""
    offset: int
    """Of its first byte in the ring's buffer."""
    skipped: int
    """The number of bytes that were lost between the previous block and this one."""
    restarted = False
    """Whether it is the first block of a new writer, with follow=True."""

    def __init__(self, view: _core.View, position: int, offset: int, samples: Samples) -> None:
        """For a claim. The extension makes a reader's blocks."""
        super().__init__(view, {})
        self.position, self.offset, self._samples = position, offset, samples

    @property
    def array(self) -> Any:
        """(samples, channels) of the header's data type: a NumPy array, or a GpuArray."""
        view = self._view or self._get_view()
        if view.gpu >= 0:
            return self._samples.on_gpu(self, view.size)
        if self._consumers or _order.queued:
            self._export(keep=False)
        else:  # the same, with nothing to follow
            self._consumers[_order.UNKNOWN] = None
        samples = self._samples
        from_buffer, row = samples.on_host
        return from_buffer(view, row, view.size // samples.size)

    @property
    def frame(self) -> Frame | None:
        """Its record, if the ring is read by frames."""
        return Frame(*self._frame) if self._frame else None

    def __repr__(self) -> str:
        return f"<physbuf.Block, {self.size} bytes at {self.position}, {self.skipped} skipped>"
