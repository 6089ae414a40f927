# SPDX-License-Identifier: MIT
"""Sizes, times, names of choices, options and timeouts."""

import datetime
import errno
import math
import operator
import sys
import time
from collections.abc import Callable
from typing import Literal, TypeVar

from . import _core

T = TypeVar("T")

# No signal ends the library's waits, so a signal or a close is noticed after at most this long.
WAIT_SLICE_MS = 50

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def to_size(what: str, size: int | str) -> int:
    """A number of bytes, from an integer or from text such as "1M"."""
    if isinstance(size, str):
        return _core.parse_size(what, size)
    if operator.index(size) < 0:
        raise ValueError(f"{what} is {size}; it cannot be negative")
    return operator.index(size)


def to_time_ns(value: object) -> int | None:
    """Nanoseconds of UTC since 1970, or None unless `value` is a datetime or a numpy.datetime64."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, datetime.datetime):
        if value.utcoffset() is None:
            raise ValueError(
                f"the time {value} has no time zone; give it tzinfo=datetime.UTC, or for a local "
                "time call its astimezone()"
            )
        microseconds = (value - EPOCH) // datetime.timedelta(microseconds=1)
        time_ns = 1000 * microseconds + getattr(value, "nanosecond", 0)  # which pandas has
    elif numpy and isinstance(value, numpy.datetime64):
        seconds = value.astype("M8[s]")  # since a cast to nanoseconds overflows silently
        time_ns = 10**9 * int(seconds.astype("i8")) + int(
            (value - seconds).astype("m8[ns]").astype("i8")
        )
    else:
        return None
    if abs(time_ns) >= 2**63:
        raise ValueError(f"the time {value} is out of range; use one in the years 1678 to 2261")
    return int(time_ns)


def options_text(**options: object) -> str:
    given = [f"{key}={value}" for key, value in options.items() if value is not None]
    for option in given:
        if "," in option:
            raise ValueError(f"{option!r} contains a comma; use a value without one")
    return ",".join(given)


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
