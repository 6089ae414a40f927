# SPDX-License-Identifier: MIT
"""Sizes, names of choices, and timeouts."""

import errno
import math
import operator
import time
from collections.abc import Callable
from typing import Literal, TypeVar

from . import _core

T = TypeVar("T")

# No signal ends the library's waits, so a signal or a close is noticed after at most this long.
WAIT_SLICE_MS = 50


def to_size(what: str, size: int | str) -> int:
    """A number of bytes, from an integer or from text such as "1M"."""
    if isinstance(size, str):
        return _core.parse_size(what, size)
    if operator.index(size) < 0:
        raise ValueError(f"{what} is {size}; it cannot be negative")
    return operator.index(size)


def to_choice(what: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise ValueError(f"{what} is {value!r}; use one of {', '.join(map(repr, choices))}")
    return choices.index(value)


def wait(attempt: Callable[[int], T | Literal[False] | None], timeout: float | None) -> T:
    """Call attempt(milliseconds) until it has a result, or `timeout` seconds have passed."""
    if timeout is None:
        deadline, milliseconds = math.inf, WAIT_SLICE_MS
    elif timeout >= 0:
        deadline = time.monotonic() + timeout
        milliseconds = math.ceil(min(timeout * 1000, WAIT_SLICE_MS))
    else:
        raise ValueError(f"the timeout is {timeout}; give seconds, or None to wait forever")

    while (result := attempt(milliseconds)) is None or result is False:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError(errno.ETIMEDOUT, f"after {timeout} s: {_core.last_error()}")
        milliseconds = math.ceil(min(left * 1000, WAIT_SLICE_MS))
    return result
