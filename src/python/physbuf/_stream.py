# SPDX-License-Identifier: MIT
"""CUDA streams, as other libraries represent them."""

import sys
from typing import Any, TypeAlias

# The numbers that CUDA, DLPack and __cuda_array_interface__ all use.
LEGACY = 1
PER_THREAD = 2

NONE = 0  # in place of a stream that is to wait: the calling thread

# From (gpu, handle) to an object that keeps the stream valid, or None if it may be gone.
Streams: TypeAlias = dict[tuple[int, int], object]

OWNERS_MAX = 64

_owners: Streams = {}  # a search costs several microseconds, which a feed cannot spare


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


def any_library_is_loaded() -> bool:
    return "torch" in sys.modules or "cupy" in sys.modules


def _torch_gpus(torch: Any) -> list[int]:
    """Only those with a context, since asking about another would create one."""
    has_context = getattr(torch._C, "_cuda_hasPrimaryContext", None)
    if not has_context:
        return [torch.cuda.current_device()]
    return [gpu for gpu in range(torch.cuda.device_count()) if has_context(gpu)]


def current(gpu: int) -> Streams:
    """This thread's current streams in PyTorch and CuPy, on `gpu` or with -1 on any."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    streams: Streams = {}
    if torch and torch.cuda.is_initialized():
        for each in [gpu] if gpu >= 0 else _torch_gpus(torch):
            stream = torch.cuda.current_stream(each)
            streams[each, stream.cuda_stream or LEGACY] = stream
    if cupy:
        each = gpu if gpu >= 0 else cupy.cuda.runtime.getDevice()
        stream = cupy.cuda.get_current_stream(each)
        streams[each, stream.ptr or LEGACY] = stream
    return streams


def _keeps_valid(stream: Any, address: int) -> bool:
    """An ExternalStream does not. PyTorch's has its handle as its id, and a pooled one has not."""
    if hasattr(stream, "cuda_stream"):
        return bool(getattr(stream, "stream_id", address) != address)
    return type(stream).__name__ == "Stream"


def find_owner(gpu: int, address: int) -> object:
    """What keeps valid a stream that a consumer is using now, or None if nothing is known to."""
    if address <= PER_THREAD:
        return LEGACY if address == LEGACY else None
    key = gpu, address
    owner = _owners.get(key)
    if owner is None:
        owner = current(gpu).get(key)
        if not _keeps_valid(owner, address):
            return None
        if len(_owners) >= OWNERS_MAX:
            _owners.clear()
        _owners[key] = owner
    return owner
