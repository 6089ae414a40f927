# SPDX-License-Identifier: MIT
"""A stream's header, to and from its text."""

from __future__ import annotations

import datetime
import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import cast

from . import _core
from ._arguments import to_time_ns

FIXED_KEYS = ("datatype", "channels", "shape", "sample_rate")  # which no update can change


class Header(Mapping[str, str]):
    """The keys and values that are in force at a position, as text."""

    stale: bool
    """Whether they are unknown. Only the keys that cannot change are present then."""

    def __init__(self, entries: Iterable[tuple[str, str]], *, stale: bool = False) -> None:
        self._values = {key: value for key, value in entries if not stale or key in FIXED_KEYS}
        self.stale = stale

    def __getitem__(self, key: str) -> str:
        if self.stale and key not in FIXED_KEYS:
            raise KeyError(
                f"{key} is unknown here, as an update came late, timed out or is no longer in the "
                "ring; check header.stale first"
            )
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<physbuf.Header {self._values}{', stale' if self.stale else ''}>"


@functools.lru_cache(16)
def parse(text: bytes) -> Header:
    return Header(_core.header_parse(text)["entries"])


def levels_text(levels: object) -> object:
    is_sequence = isinstance(levels, Iterable) and not isinstance(levels, str)
    return ":".join(map(str, cast(Iterable[object], levels))) if is_sequence else levels


def _value_text(key: str, value: object) -> str:
    if key == "levels":
        value = levels_text(value)
    elif key == "start_time" and (time_ns := to_time_ns(value)) is not None:
        seconds, fraction = divmod(time_ns, 10**9)
        moment = datetime.datetime.fromtimestamp(seconds, datetime.UTC)
        return f"{moment:%Y-%m-%dT%H:%M:%S}.{fraction:09}Z"
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)


def to_text(header: Mapping[str, object] | str, *, none: str = "None") -> str:
    if isinstance(header, str):
        return header
    lines = []
    for key, value in header.items():
        text = none if value is None else _value_text(key, value)
        if "=" in key or key.lstrip().startswith("#") or {"\n", "\r"} & set(key + text):
            raise ValueError(f"the header cannot hold {key!r}: {text!r} as one key=value line")
        lines.append(f"{key}={text}\n")
    return "".join(lines)
