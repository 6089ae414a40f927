# SPDX-License-Identifier: MIT
"""Copies between any two arrays, and reports on them."""

from dataclasses import dataclass
from typing import NamedTuple

from . import _core, _stream
from ._foreign import view_of

SEVERITIES = ("note", "warning", "problem")


def copy(dst: object, src: object, *, stream: object = None) -> None:
    """Copy the bytes of `src` to `dst`. Both must be C-contiguous, and of the same size in bytes.

    Without `stream`, the copy is complete on return. With one, it is queued on that CUDA stream:
    keep both arrays alive, and the source unchanged, until the stream has completed it.
    """
    if stream is None:
        _core.copy(view_of(dst), view_of(src))
        return
    address = _stream.address_of(stream)
    views = view_of(dst, address), view_of(src, address)
    for view in views:
        _stream.record(view, address, stream)
    _core.copy(*views, address)


def fill(dst: object, byte: int) -> None:
    """Set every byte of `dst` to `byte`."""
    _core.fill(view_of(dst), byte)


class Finding(NamedTuple):
    """One diagnosis. physbuf-findings(7) lists the ids."""

    id: str
    severity: str
    cause: str
    evidence: str
    cost: str
    remedy: str
    command: str
    bytes_per_second: float
    measured: bool


@dataclass(frozen=True)
class Report:
    """A copy's route, what slows it, and the fixes. str() gives the text."""

    text: str
    json: str
    findings: tuple[Finding, ...]

    def __str__(self) -> str:
        return self.text


def explain(dst: object, src: object) -> Report:
    """Report on copy(dst, src), without copying. None stands for pageable memory."""
    text, json, findings = _core.explain(
        None if dst is None else view_of(dst), None if src is None else view_of(src)
    )
    return Report(text, json, tuple(Finding(f[0], SEVERITIES[f[1]], *f[2:]) for f in findings))


def set_thread_limit(threads: int) -> None:
    """Use at most `threads` threads for one copy. 0 restores the default."""
    _core.set_thread_limit(threads)


def warm_up(gpu: int = 0) -> None:
    """Initialize CUDA on `gpu` in the background, and return at once."""
    _core.warm_up(gpu)
