# SPDX-License-Identifier: MIT
"""Copies between any two arrays, and reports on them."""

from dataclasses import dataclass
from typing import NamedTuple

from . import _core, _stream
from ._foreign import endpoint, view_of

SEVERITIES = ("note", "warning", "problem")


def copy(dst: object, src: object, *, stream: object = None) -> None:
    """Copy `src` to `dst`. Both must be C-contiguous, and agree in size and in element type.

    The copy follows the GPU work that is queued on either. Without `stream`, it is complete on
    return. With one, it is queued on that CUDA stream, and keeps both arrays alive meanwhile.
    """
    if stream is None:
        _core.copy(dst, src)
    else:
        _core.copy(dst, src, _stream.address_of(stream), stream)


def fill(dst: object, byte: int) -> None:
    """Set every byte of `dst` to `byte`."""
    _core.fill(view_of(dst, writes=True), byte)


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
        None if dst is None else endpoint(dst).view, None if src is None else endpoint(src).view
    )
    return Report(text, json, tuple(Finding(f[0], SEVERITIES[f[1]], *f[2:]) for f in findings))


def set_thread_limit(threads: int) -> None:
    """Use at most `threads` threads for one copy. 0 restores the default."""
    _core.set_thread_limit(threads)


def warm_up(gpu: int = 0) -> None:
    """Initialize CUDA on `gpu` in the background, and return at once."""
    _core.warm_up(gpu)
