# SPDX-License-Identifier: MIT
"""The layout of a ring's samples, from its header."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _core
from ._header import Header
from ._memory import GpuArray, Memory

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

    # frombuffer(), and the type of a whole row, with which it needs no reshape().
    OnHost: TypeAlias = tuple[Callable[..., NDArray[Any]], numpy.dtype[Any]]

VALUE_KINDS = "uif"  # NumPy's letter for each enum physbuf_value_kind


class Samples:
    """Neither NumPy nor DLPack has complex integers or halves, so each is a pair.

    A packed type is bytes, with one row for each group.
    """

    def __init__(self, header: _core.Header) -> None:
        self.packed = bool(header["is_packed"])
        kind, size = ("u", 1) if self.packed else (VALUE_KINDS[header["kind"]], header["bits"] // 8)
        is_complex = bool(header["is_complex"]) and not self.packed
        self.pairs = is_complex and (kind != "f" or size == 2)
        if is_complex and not self.pairs:
            kind, size = "c", 2 * size
        self.typestr = f"{'|' if size == 1 else '>' if header['big_endian'] else '<'}{kind}{size}"
        self.channels = header["channels"]
        self.size = header["sample_size"]
        self.columns = self.size if self.packed else self.channels
        self.shape = tuple(header["shape"]) or None
        self.group_size = self.size  # in the ring
        self.group_rows = 1  # in an array
        self.stale_header = Header(header["entries"], stale=True)
        self.header = header
        self.on_host: OnHost | None = None  # a cached_property is slower to read
        self.check: Callable[[Any], None] | None = None  # of each block on a GPU

    def converted(self, target: str) -> Samples:
        """The layout of the same samples after a conversion to `target`, such as "f32"."""
        order = "" if target.endswith("8") else "_le" if sys.byteorder == "little" else "_be"
        text = (
            f"datatype={'rc'[self.header['is_complex']]}{target}{order}\nchannels={self.channels}"
        )
        result = Samples(_core.header_parse(text.encode()))
        result.group_size, result.group_rows = self.size, self.header["group_samples"]
        result.stale_header = self.stale_header
        return result

    def rows_in(self, size: int) -> int:
        """The rows of an array that the whole groups in `size` bytes of the ring give."""
        return size // self.group_size * self.group_rows

    def bytes_of(self, rows: int) -> int:
        return rows // self.group_rows * self.group_size

    def round_down(self, size: int) -> int:
        """A block size of whole samples, and at least one. 0, which stands for frames, stays."""
        return size and max(size - size % self.size, self.size)

    def dtype(self) -> numpy.dtype[Any]:
        import numpy

        if self.pairs:
            return numpy.dtype([("real", self.typestr), ("imag", self.typestr)])
        return numpy.dtype(self.typestr)

    def load_numpy(self) -> OnHost:
        import numpy

        self.on_host = numpy.frombuffer, numpy.dtype((self.dtype(), (self.columns,)))
        return self.on_host

    def on_gpu(self, block: Memory, size: int) -> GpuArray:
        if self.check:
            self.check(block)
        shape = (size // self.size, self.columns)
        return GpuArray(block, self.typestr, (*shape, 2) if self.pairs else shape)
