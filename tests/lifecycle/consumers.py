# SPDX-License-Identifier: MIT
"""Readers in C and in Python, and physbuf record. Each reports what it gets to its account."""

import json
import os
import signal
from collections import Counter, deque
from collections.abc import Callable
from errno import ENODATA, EOVERFLOW, EOWNERDEAD, ESTALE, ETIMEDOUT
from pathlib import Path

from model import Account, require
from processes import Actor, Command, eventually

import physbuf

# The styles of reading in each language, and how many spans each may hold between steps.
STYLES = {
    "C": {"single": 3, "many": 3, "feed": 0, "feed many": 0},
    "Python": {"copy": 0, "in place": 1, "feed": 0},
}


class Reader:
    def __init__(
        self, actor: Actor, slots: list[int], style: str, account: Account, seen: Counter[str]
    ) -> None:
        """The first of `slots` has the reader, and the others what was opened for it."""
        self.process, self.slots, self.account, self.seen = actor, slots, account, seen
        self.capacity = STYLES[actor.language][style]
        self.held: deque[range] = deque()
        self.label = f"{actor.language}, {style}"
        self.done = False

    def acquire(self) -> bool:
        """Returns whether there may be more to get at once."""
        account = self.account
        if self.held and len(self.held) == self.capacity:
            self.release()
        allow = (ETIMEDOUT, ENODATA, EOWNERDEAD, EOVERFLOW)
        error, numbers, _ = self.process.call("acquire", self.slots[0], allow=allow)
        span, skipped = range(numbers[0], numbers[0] + numbers[1]), numbers[2]
        if error == EOVERFLOW:
            self.seen["wrong bytes taken back"] += bool(account.wrong)
            account.retract(span, skipped)
        account.check_told()
        if error == ETIMEDOUT:
            account.check_idle()
        elif error in (ENODATA, EOWNERDEAD):
            self._end(finished=error == ENODATA)
            return False
        elif not error:
            account.acquired(span, skipped)
            self.held.append(span)
            if not self.capacity:
                self.release()
        account.check_count(self._lost(), sum(map(len, self.held)))
        return error != ETIMEDOUT

    def release(self) -> None:
        span = self.held.popleft()
        error, numbers, data = self.process.call("release", self.slots[0], allow=(ESTALE,))
        stale = len(span) if error else numbers[0]
        self.seen["a held span went stale"] += bool(stale)
        if stale < len(span):
            self.account.deliver(span.start + stale, data[stale:], self.account.stream.outrunning)
            self.seen[f"intact: {self.label}"] += 1
        self.account.needed = span.stop

    def catch_up(self) -> None:
        while self.acquire():
            pass
        while self.held:
            self.release()

    def _lost(self) -> int:
        return self.process.call("lost", self.slots[0]).numbers[0]

    def _end(self, finished: bool) -> None:
        while self.held:
            self.release()
        lost = self._lost()
        self.account.check_end(finished)
        self.account.check_count(lost, complete=True)
        note_end(self.account, lost, self.seen)
        self.quit()

    def quit(self) -> None:
        while self.held:
            self.release()
        for slot in self.slots:
            self.process.call("close", slot)
        self.done = True


class Recorder:
    """Unless it runs freely, it is stopped except while it catches up."""

    runs_freely = False

    def __init__(
        self,
        command: Command,
        directory: Path,
        account: Account,
        status: Callable[[], physbuf.RingStatus | None],
        seen: Counter[str],
    ) -> None:
        self.process, self.directory, self.account = command, directory, account
        self.status, self.seen = status, seen
        self.exceeded = account.stream.exceeded  # how many of these it has been told of
        self.done = False

    def _has_all(self) -> bool:
        status = self.status()
        assert status
        return any(r.pid == self.process.pid and not r.lag for r in status.readers)

    def catch_up(self) -> None:
        self.process.resume()
        if self.account.stream.state != "running":
            self._end(interrupted=False)
            return
        eventually(lambda: self.process.has_ended() or self._has_all(), "record has read all")
        if self.process.has_ended():
            self._end(interrupted=False)
        elif not self.runs_freely:
            self.process.pause()
        self.account.needed = self.account.stream.published
        self.exceeded = self.account.stream.exceeded

    def quit(self) -> None:
        os.kill(self.process.pid, signal.SIGINT)
        self.process.resume()
        self._end(interrupted=True)

    def kill(self) -> None:
        """Nobody can take back bytes that it recorded before it learnt of an exceeded lead."""
        self.process.kill()
        if self.exceeded == self.account.stream.exceeded:
            self._read_files()
        self.done = True

    def _end(self, interrupted: bool) -> None:
        _, result = self.process.result()
        self._read_files()
        lost, died = result["lost"], result["writer_died"]
        require(result["size"] == self.account.good, f"the files have {self.account.good} bytes")
        require(self.process.status == bool(lost or died), "the exit status hides the outcome")
        if died or not interrupted:
            self.account.check_end(finished=not died)
        self.account.check_count(lost, complete=True)
        self.seen["intact: record"] += bool(self.account.good)
        note_end(self.account, lost, self.seen)
        self.done = True

    def _read_files(self) -> None:
        """Each capture segment says which of the device's bytes it has."""
        for meta in sorted(self.directory.glob("*.sigmf-meta")):
            path = meta.with_suffix(".sigmf-data")
            data = path.read_bytes() if path.exists() else b""
            for capture in reversed(segments := json.loads(meta.read_text())["captures"]):
                start = capture["core:sample_start"]
                data, capture["data"] = data[:start], data[start:]
            require(not data, f"no capture segment has the start of {path.name}")
            for capture in filter(lambda capture: capture["data"], segments):
                index, part = capture["core:global_index"], capture["data"]
                self.account.deliver(self.account.stream.position_of(index, len(part)), part)


def note_end(account: Account, lost: int, seen: Counter[str]) -> None:
    stream = account.stream
    seen[f"read to the end: {stream.state}"] += stream.state != "running"
    seen["read to the end: no loss"] += bool(account.good and not lost)
    seen["read to the end: drops"] += bool(stream.drops and lost and not account.may_lose)
    seen["read to the end: memory taken"] += bool(stream.taken and lost)
    seen["read to the end: start missed"] += bool(account.start == "zero" and lost)
