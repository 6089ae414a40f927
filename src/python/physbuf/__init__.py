# SPDX-License-Identifier: MIT
"""DMA memory behind one handle, and the fastest copy to and from it. See physbuf-python(7)."""

from . import _core
from ._block import Block, Frame, Segment
from ._buffer import Buffer, Extent, Flag, list_buffers, open, open_fd, unlink, wrap
from ._convert import convert
from ._copy import Finding, Report, copy, explain, fill, set_thread_limit, warm_up
from ._device import Device
from ._file import File
from ._header import Header
from ._memory import GpuArray, Memory
from ._reader import Reader
from ._ring import Ring, attach
from ._status import ReaderStatus, RingStatus, list_rings
from ._writer import Writer, create_ring

__version__ = _core.version

__all__ = [
    "Block",
    "Buffer",
    "Device",
    "Extent",
    "File",
    "Finding",
    "Flag",
    "Frame",
    "GpuArray",
    "Header",
    "Memory",
    "Reader",
    "ReaderStatus",
    "Report",
    "Ring",
    "RingStatus",
    "Segment",
    "Writer",
    "attach",
    "convert",
    "copy",
    "create_ring",
    "explain",
    "fill",
    "list_buffers",
    "list_rings",
    "open",
    "open_fd",
    "set_thread_limit",
    "unlink",
    "warm_up",
    "wrap",
]
