# SPDX-License-Identifier: MIT
"""Copies between any two arrays, and reports on them."""

from dataclasses import dataclass
from typing import NamedTuple

from . import _core, _elements, _order, _stream
from ._foreign import endpoint, view_of
from ._memory import Memory

SEVERITIES = ("note", "warning", "problem")


def copy(dst: object, src: object, *, stream: object = None) -> None:
    """Copy `src` to `dst`. Both must be C-contiguous, and agree in size and in element type.

    The copy follows the GPU work that is queued on either. Without `stream`, it is complete on
    return. With one, it is queued on that CUDA stream, and keeps both arrays alive meanwhile.
    """
    address = _stream.NONE if stream is None else _stream.address_of(stream)
    to, of = endpoint(dst, address or _stream.LEGACY), endpoint(src, address or _stream.LEGACY)
    _elements.check("the destination", to.elements, of.elements)
    gpus = to.view.gpu, of.view.gpu
    if gpus == (-1, -1) and not (address or _order.queued or _stream.any_library_is_loaded()):
        _core.copy(to.view, of.view)  # there is no GPU work to follow
        return
    gpu = max(gpus)
    if 0 <= min(gpus) < gpu and address <= _stream.PER_THREAD:
        for each in gpus:  # each has a default stream of its own
            _order.follow_stream((each, address or _stream.LEGACY))
        address = _stream.NONE
    views = to.order(True, gpu, address), of.order(False, gpu, address)
    if not address:
        _core.copy(*views)
        return
    _order.queue_copy(*views, address, stream)
    for side, view in zip((dst, src), views, strict=True):
        if isinstance(side, Memory) and side._only_stream:  # its feed waits for no other
            _order.follow_copies(view, True, view.gpu, side._only_stream)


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
