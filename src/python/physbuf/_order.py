# SPDX-License-Identifier: MIT
"""Ordering each use of memory after the GPU work that is queued on it.

That work is this package's own copies, which are known exactly, and whatever other libraries have
queued, which is known only by its stream. Each function makes `stream` wait, where a default stream
is that of `gpu`. With NONE the calling thread waits, for a call that is itself ordered after the
legacy stream of `gpu`, unless that is -1.
"""

import errno
import os
import threading
from typing import NamedTuple

from . import _core, _stream
from ._stream import LEGACY, NONE, PER_THREAD, Streams

CONSUMERS_MAX = 8
UNKNOWN = (-1, NONE)  # a consumer without a stream, or more of them than are listed
ON_HOST: Streams = {UNKNOWN: None}  # the consumers of any host memory that was exported


class Copy(NamedTuple):
    """A copy that is queued."""

    stream: tuple[int, int]
    dst: range
    src: range
    kept: list[object]  # alive until it completes


queued: dict[_core.Handle, Copy] = {}  # by its event, oldest first

os.register_at_fork(after_in_child=queued.clear)


def _identify(gpu: int, stream: int) -> tuple[int, int]:
    """The handle of a default stream stands for many streams."""
    if stream > PER_THREAD:
        return -1, stream
    return gpu, stream if stream != PER_THREAD else -threading.get_ident()


def _overlap(one: range, other: range) -> bool:
    return max(one.start, other.start) < min(one.stop, other.stop)


def queue_copy(dst: _core.View, src: _core.View, stream: int, owner: object) -> None:
    """Closing a buffer waits for its copies, but another library would reuse its memory at once."""
    ranges, kept = [], [owner]
    for view in dst, src:
        _, in_buffer, start, end = _core.view_locate(view)
        ranges.append(range(start, end))
        if not in_buffer:
            kept.append(view)
    copy = Copy(_identify(max(dst.gpu, src.gpu), stream), ranges[0], ranges[1], kept)
    _core.copy_async(dst, src, stream, queued, copy)


def find_copies(view: _core.View, writes: bool) -> dict[tuple[int, int], _core.Handle]:
    """The event of each stream's last copy that conflicts with a use of `view`."""
    used, busy, found = range(*_core.view_locate(view)[2:]), set(), {}
    for event, copy in queued.copy().items():
        if copy.stream in busy or _core.event_pending(event):
            busy.add(copy.stream)
            if _overlap(used, copy.dst) or (writes and _overlap(used, copy.src)):
                found[copy.stream] = event
        else:
            queued.pop(event, None)
    return found


def follow_copies(view: _core.View, writes: bool, gpu: int = -1, stream: int = NONE) -> None:
    if queued:
        for other, event in find_copies(view, writes).items():
            if other != _identify(gpu, stream):
                _core.event_wait(event, gpu, stream)


def follow_stream(other: tuple[int, int], gpu: int = -1, stream: int = NONE) -> None:
    if _identify(*other) == _identify(gpu, stream or LEGACY) and (stream or gpu >= 0):
        return
    try:
        event = _core.event_record(*other)
    except OSError as error:
        # A blocking stream's capture hides the legacy stream, but what it captures does not run.
        if error.errno != errno.EOPNOTSUPP or not stream or _core.event_record(gpu, stream):
            raise
        return
    if event:
        _core.event_wait(event, gpu, stream)


def follow_streams(streams: Streams, their_gpu: int, gpu: int = -1, stream: int = NONE) -> None:
    """The work of a stream that may be gone can be reached only through its whole GPU."""
    if any(owner is None and key != (gpu, stream) for key, owner in streams.items()):
        _core.gpu_wait(their_gpu)
    else:
        for other in streams:
            follow_stream(other, gpu, stream)


def follow_consumers(
    view: _core.View, consumers: Streams, gpu: int = -1, stream: int = NONE
) -> None:
    """Follow the libraries that have `view`: on their current streams, and where they took it."""
    if view.gpu >= 0:
        follow_streams(consumers | _stream.current(view.gpu), view.gpu, gpu, stream)
    elif _stream.any_library_is_loaded() and _core.view_locate(view)[0]:
        follow_streams(_stream.current(-1), -1, gpu, stream)


def add_consumer(consumers: Streams, gpu: int, stream: int) -> None:
    if (gpu, stream) in consumers:
        return
    if len(consumers) < CONSUMERS_MAX:
        consumers[gpu, stream] = _stream.find_owner(gpu, stream)
    else:
        consumers[UNKNOWN] = None
