# SPDX-License-Identifier: MIT
"""Reading one writer's stream after another's."""

from __future__ import annotations

import contextlib
import errno
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from . import _core
from ._block import Block
from ._reader import Opened, Reader


class Run(NamedTuple):
    """One writer's stream. One assignment replaces it, so no exception can leave a mixture."""

    reader: Reader
    attached_ns: int  # a ring that was created later is another writer's
    lost_before: int = 0
    restarts: int = 0


class FollowingReader(Reader):
    """At the end of a stream, it waits for the next ring with that name."""

    def __init__(
        self,
        first: Reader,
        arrivals: _core.Handle,
        attached_ns: int,
        reopen: Callable[[_core.Handle, Opened], Reader],
    ) -> None:
        self._run = Run(first, attached_ns)
        self._arrivals = arrivals
        self._reopen = reopen
        self._timeout = first._timeout
        self._lock = threading.RLock()
        self._ready = first._ready
        self._begun = first._handle  # of the last run that has given a block, or the first
        self._closing = False
        self._shortcut = first._shortcut_for(self)

    @property
    def _handle(self) -> _core.Handle:  # type: ignore[override]
        return self._run.reader._handle

    def _prepare(self, block: Block) -> None:
        reader = self._run.reader
        if self._begun is not reader._handle:
            block.restarted = True
            self._count_missed()  # an exception may have ended the fetch before it did
            self._begun = reader._handle
        if not self._shortcut:
            self._shortcut = reader._shortcut_for(self)

    def _fetch(self, milliseconds: int) -> None:
        if self._has_ended(self._run.reader, milliseconds):
            self._shortcut = None  # since only _prepare() marks the next writer's first block
            if ring := _core.arrivals_attach(self._arrivals, self._run.attached_ns, milliseconds):
                self._switch(ring)
                self._has_ended(self._run.reader, 0)
        self._count_missed()

    def _count_missed(self) -> None:
        self.missed_streams = _core.arrivals_missed(self._arrivals, self._run.restarts)

    @staticmethod
    def _has_ended(reader: Reader, milliseconds: int) -> bool:
        """Fetch a block, or find that there will be none."""
        try:
            reader._fetch(milliseconds)
        except OSError as error:
            if error.errno not in (errno.ENODATA, errno.EOWNERDEAD):
                raise
            return True
        return False

    def _switch(self, ring: _core.Handle) -> None:
        old, attached_ns = self._run.reader, time.monotonic_ns()
        opened: Opened = []
        try:
            new = self._reopen(ring, opened)
            new._ready = self._ready
            self._run = Run(new, attached_ns, self.lost, self._run.restarts + 1)
            if self._closing:  # another thread may have closed only the old one
                new.close()
            else:
                self._has_ended(old, 0)  # it raises for an interrupt() that came meanwhile
        finally:
            if self._run.reader is not old:
                old.close()
            elif opened:
                opened[-1].close()

    def release(self) -> None:
        self._run.reader.release()

    def interrupt(self) -> None:
        reader = None
        while reader is not self._run.reader:  # a read may switch to the next run meanwhile
            reader = self._run.reader
            with contextlib.suppress(ValueError):
                reader.interrupt()
        self._handle.check()

    def fileno(self) -> int:
        raise OSError(
            errno.EOPNOTSUPP,
            "each writer's stream has its own descriptor, so a reader with follow=True has none; "
            "read it in a thread, or leave follow= out and attach again at the end",
        )

    @property
    def lost(self) -> int:
        run = self._run
        return run.lost_before + run.reader.lost

    def close(self) -> None:
        self._closing = True
        self._run.reader.close()
        if self._lock.acquire(blocking=False):  # otherwise a read is counting
            with contextlib.suppress(ValueError, PermissionError):  # closed, or inherited
                self._count_missed()
            self._lock.release()
        self._arrivals.close()
