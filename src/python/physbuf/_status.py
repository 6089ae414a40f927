# SPDX-License-Identifier: MIT
"""The state of a ring and of its readers."""

from __future__ import annotations

from typing import NamedTuple

from . import _core

WRITERS = ("cpu", "card", "watched")
STATES = ("running", "finished", "abandoned", "replaced")


class ReaderStatus(NamedTuple):
    """The members of struct physbuf_reader_info."""

    pid: int
    lossy: bool
    position: int
    lag: int
    lost: int


class RingStatus(NamedTuple):
    """The members of struct physbuf_ring_info. See physbuf_ring_status(3)."""

    name: str
    owner: int
    writer_pid: int
    size: int
    lead: int
    position: int
    frame_records: int
    max_frame: int
    frames: int
    missing: int
    writer: str
    state: str
    readers: tuple[ReaderStatus, ...]
    estimated: int
    lead_exceeded: int
    padding: int


def convert(status: _core._RingStatus) -> RingStatus:
    writer, state, members, readers, counts = status
    converted = tuple(ReaderStatus(*each) for each in readers)
    return RingStatus(*members, WRITERS[writer], STATES[state], converted, *counts)


def list_rings() -> list[RingStatus]:
    """Every named ring, of any user, that this process can read."""
    return [convert(status) for status in _core.ring_list()]
