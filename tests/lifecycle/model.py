# SPDX-License-Identifier: MIT
"""What each stream holds and what each consumer is owed. Nothing here calls the library.

The invariant: what a consumer got as intact is the writer's bytes, and that plus its loss is all
that it was owed. A library that lost everything would meet it, so a loss also needs a cause.
"""

import random
from dataclasses import dataclass, field
from typing import NamedTuple


class Violation(Exception):
    pass


def require(condition: object, message: str) -> None:
    if not condition:
        raise Violation(message)


def round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


class Region(NamedTuple):
    """Memory for a ring: a range of one file, named buffer or allocation."""

    spec: str
    backing: str
    offset: int
    size: int

    def overlaps(self, other: "Region") -> bool:
        return (
            self.backing == other.backing
            and self.offset < other.offset + other.size
            and other.offset < self.offset + self.size
        )


class Drop(NamedTuple):
    position: int
    size: int
    is_estimate: bool


@dataclass(eq=False)
class Stream:
    user: int
    name: str
    region: Region
    kind: str  # of writer: "cpu", "claiming card", "card", "watched" or "replay"
    lead: int
    records: int  # frames=, or 0
    source: random.Random

    state: str = "running"  # then "finished" or "abandoned"
    written: int = 0
    published: int = 0
    limit: int = 0  # the write limit, or more if it is not known exactly
    drops: list[Drop] = field(default_factory=list)
    frames: dict[int, int] = field(default_factory=dict)  # position: size
    holes: list[range] = field(default_factory=list)
    exceeded: int = 0  # publishes that went past the lead
    outrunning: bool = False  # the card is past its lead, and the library cannot know yet
    damaged: bool = False  # anything that it has published may be lost
    taken: bool = False  # it was removed, or something else has written to its memory
    _bytes: bytearray = field(default_factory=bytearray)

    @property
    def size(self) -> int:
        return self.region.size

    @property
    def claims(self) -> bool:
        return not self.lead

    def data(self, start: int, end: int) -> bytes:
        while len(self._bytes) < end:
            self._bytes += self.source.randbytes(self.size)
        return bytes(self._bytes[start:end])

    def position_of(self, index: int, size: int) -> int:
        """Where in the ring some bytes were, from their index in all that the device produced."""
        for drop in self.drops:
            if index + size <= drop.position:
                break
            require(index >= drop.position + drop.size, f"no gap marks {drop}")
            index -= drop.size
        return index


class Account:
    """What one consumer has got of a stream, from one of three starts: "next", "oldest", "zero"."""

    def __init__(self, stream: Stream, start: str, block: int, holds: bool) -> None:
        """`block` is 0 for a reader of frames."""
        self.stream, self.block, self.holds = stream, block, holds
        self.pieces: list[range] = []  # that it was given as intact
        self.wrong: list[range] = []  # the ones among them that it must yet be told to discard
        self.good = 0
        self.may_lose = stream.taken or (start != "next" and stream.damaged)

        # Where exactly a seek lands is the library's choice. So there is a range of starts.
        boundary = round_up(stream.published, block or 1)
        self.earliest, self.latest = (boundary, boundary) if start == "next" else (0, 0)
        overwritten = stream.limit > stream.size or len(stream.frames) > stream.records
        if start == "oldest" and (overwritten or self.may_lose):
            self.earliest = max(stream.published - stream.size, 0)
            self.latest = boundary
        elif start == "zero":
            self.may_lose |= overwritten
        self.start, self.old_drops = start, len(stream.drops)
        self.needed = self.earliest  # it has released, or lost, all before this
        self.end = self.earliest  # of the last span

    def observe(self) -> None:
        """After each step: has the writer been allowed to overwrite what this consumer needs?"""
        stream = self.stream
        if not (self.holds and stream.claims):
            self.may_lose |= stream.limit - stream.size > self.needed
        if not (self.holds and stream.claims and not self.block) and stream.records:
            waiting = sum(position >= self.needed for position in stream.frames)
            self.may_lose |= waiting >= stream.records

    def acquired(self, span: range, skipped: int) -> None:
        stream = self.stream
        require(self.end <= span.start < span.stop <= stream.published, f"{span} is out of order")
        jump = span.start - max(self.end, self.latest)
        require(skipped >= jump, f"{span} follows a gap of {jump}, but skipped is {skipped}")
        if self.block:
            is_last = span.stop == stream.published and stream.state != "running"
            require(span.start % self.block == 0, f"{span} is not aligned")
            require(len(span) % self.block == 0 or is_last, f"{span} is short")
        else:
            require(stream.frames.get(span.start) == len(span), f"{span} is not one frame")
        self.end = span.stop

    def deliver(self, position: int, data: bytes, unknowable: bool = False) -> None:
        """It got `data` as intact; if `unknowable`, before the library could know better."""
        piece = range(position, position + len(data))
        after = self.pieces[-1].stop if self.pieces else self.earliest
        require(after <= piece.start and piece.stop <= self.stream.published, f"{piece} is not due")
        for hole in self.stream.holes:
            require(hole.stop <= piece.start or piece.stop <= hole.start, f"{piece} is in a hole")
        step = self.block or len(data)
        for start in range(piece.start, piece.stop, step if unknowable else len(data)):
            part = range(start, min(start + step, piece.stop) if unknowable else piece.stop)
            got = data[part.start - position : part.stop - position]
            if got != self.stream.data(part.start, part.stop):
                require(unknowable, f"WRONG BYTES in {piece} were delivered as intact")
                self.wrong.append(part)
        self.pieces.append(piece)
        self.good += len(data)

    def retract(self, suspect: range, size: int) -> None:
        """It was told that the `size` bytes that it has got within `suspect` are lost after all."""
        require(self.stream.exceeded, "a reader got EOVERFLOW, but the lead was not exceeded")
        kept = [
            part
            for piece in self.pieces
            for part in (
                range(piece.start, min(piece.stop, suspect.start)),
                range(max(piece.start, suspect.stop), piece.stop),
            )
            if part
        ]
        removed = self.good - sum(map(len, kept))
        require(removed == size, f"it had {removed} bytes in {suspect}, but {size} became lost")
        self.pieces, self.good = kept, self.good - removed
        self.wrong = [w for w in self.wrong if w.start < suspect.start or w.stop > suspect.stop]

    def check_told(self) -> None:
        if not self.stream.outrunning:
            require(not self.wrong, f"WRONG BYTES in {self.wrong} were never taken back")

    def _dropped(self) -> tuple[int, int]:
        """The least and the most of the device's drops that it is owed."""
        least = most = 0
        for i, drop in enumerate(self.stream.drops):
            is_new = i >= self.old_drops
            if self.start == "zero" or (drop.position, is_new) > (self.latest, False):
                least += drop.size
            if is_new or (self.start != "next" and drop.position >= self.earliest):
                most += drop.size
        return least, most

    def check_count(self, lost: int, held: int = 0, complete: bool = False) -> None:
        """If `complete`, it has been told of all that is published."""
        least, most = self._dropped()
        require(self.may_lose or lost <= most, f"it lost {lost - most} bytes for no reason")
        least += max(self.stream.published - self.latest, 0)
        most += max(self.stream.published - self.earliest, 0)
        total = self.good + lost + held
        require(
            (least if complete else 0) <= total <= most,
            f"MISCOUNT: {self.good} intact + {lost} lost + {held} held = {total}, "
            f"but it was owed {least}" + (f" to {most}" if most != least else ""),
        )

    def check_idle(self) -> None:
        """A read has timed out."""
        left = self.stream.published - max(self.end, self.latest)
        require(self.may_lose or left < (self.block or 1), f"{left} bytes are withheld")

    def check_end(self, finished: bool) -> None:
        stream = self.stream
        require(stream.state != "running", "a running stream has ended for its reader")
        require(not finished or stream.state == "finished", "an abandoned stream ended cleanly")
        require(finished or stream.state != "finished" or stream.taken, "a finished writer died")
