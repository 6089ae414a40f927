# SPDX-License-Identifier: MIT
"""CUDA streams, as other libraries represent them."""

import sys
from typing import Any

from . import _core

# The numbers that CUDA, DLPack and __cuda_array_interface__ all use.
LEGACY = 1
PER_THREAD = 2

UNKNOWN = 0


def address_of(stream: Any) -> int:
    """The cudaStream_t of a PyTorch, CuPy or cuda.core stream, or of an integer."""
    if isinstance(stream, int) and not isinstance(stream, bool) and stream >= 0:
        return stream or LEGACY
    if hasattr(stream, "cuda_stream"):
        return int(stream.cuda_stream) or LEGACY
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1]) or LEGACY
    if hasattr(stream, "ptr") and hasattr(stream, "wait_event"):
        return int(stream.ptr) or LEGACY
    raise TypeError(f"{stream!r} is not a CUDA stream; pass a PyTorch or CuPy one, or its handle")


def _find_owner(address: int, gpu: int) -> object:
    """The object for a stream that a DLPack consumer named, which is its current stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        stream = torch.cuda.current_stream(gpu)
        if stream.cuda_stream == address:
            return stream
    if cupy:
        stream = cupy.cuda.get_current_stream()
        if stream.ptr == address:
            return stream
    return None


def record(view: _core.View, address: int, owner: object = None) -> None:
    """If `view` is a feed's block, delay its reuse until that stream is done with it.

    The stream is used again when the block is freed, so something must keep it from being
    destroyed. If nothing does, freeing the block waits for the whole GPU instead.
    """
    if owner is None and address > PER_THREAD:
        owner = _find_owner(address, view.gpu)
    lasts = address == LEGACY or (address > PER_THREAD and not isinstance(owner, int | None))
    _core.feed_record_stream(view, address if lasts else UNKNOWN, owner)
