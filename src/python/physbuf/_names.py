# SPDX-License-Identifier: MIT
"""How another process finds a named buffer. All its slices share one mapping there."""

from __future__ import annotations

import functools
import os
import sys
import threading
import time
import weakref
from typing import NamedTuple

from . import _core

# A worker keeps a mapping for its next task, for long enough that mapping takes little of its time.
LINGER_SECONDS_MIN = 1.0
LINGER_FACTOR = 20

_mappings: dict[bytes, weakref.ref[_core.View]] = {}


class Name(NamedTuple):
    """A part of a named buffer."""

    name: str
    spec: str
    token: bytes  # of the open() that it came from, since a name can pass to other memory
    offset: int
    size: int

    def open(self) -> _core.View:
        known = _mappings.get(self.token)
        whole = known() if known else None
        if whole is None or whole.inherited:
            start = time.monotonic()
            whole = _core.buffer_open(self.spec.encode())
            _remember(self.token, whole)
            _linger(whole, LINGER_FACTOR * (time.monotonic() - start))
        return whole.slice(self.offset, self.size)


def _remember(token: bytes, whole: _core.View) -> None:
    """Unlike that of a WeakValueDictionary, this callback cannot swallow a KeyboardInterrupt."""
    _mappings[token] = weakref.ref(whole, functools.partial(_mappings.pop, token))


def _linger(whole: _core.View, seconds: float) -> None:
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        timer = threading.Timer(max(seconds, LINGER_SECONDS_MIN), id, [whole])
        timer.daemon = True
        timer.start()


def find_name(view: _core.View, spec: bytes) -> Name | None:
    """The name of the buffer that `spec` has just opened, if it has one."""
    source = _core.buffer_properties(view)["source"]
    options = dict(_core.spec_items(spec)[1:])
    name = options.get("name")
    if source not in ("anon", "huge") or name is None:
        return None
    # A worker must neither start CUDA nor, if the name has been removed, create a new buffer.
    if options.get("cuda") == "on":
        del options["cuda"]
    kept = (key if value is None else f"{key}={value}" for key, value in options.items())
    token = os.urandom(16)
    _remember(token, view)
    return Name(name, ",".join([source, *kept]), token, 0, view.size)
