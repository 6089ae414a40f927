# SPDX-License-Identifier: MIT
"""CUDA streams, as other libraries represent them."""

import sys
from typing import Any, TypeAlias

# The numbers that CUDA, DLPack and __cuda_array_interface__ all use.
LEGACY = 1
PER_THREAD = 2

NONE = 0  # in place of a stream that is to wait: the calling thread

# From (gpu, handle) to an object that keeps the stream valid, or None if it may be gone.
# A feed's handle keeps it valid only while it is open.
Streams: TypeAlias = dict[tuple[int, int], object]

UNKNOWN = (-1, NONE)  # a consumer without a stream, or more of them than are listed
ON_HOST: Streams = {UNKNOWN: None}  # the consumers of any host memory that was exported

CONSUMERS_MAX = 8
OWNERS_MAX = 64

_owners: Streams = {}  # a search costs several microseconds, which a feed cannot spare
_every_gpu: list[int] = []  # once PyTorch has a context on each, so that nothing is left to ask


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


def _torch_gpus(torch: Any) -> list[int]:
    """Only those with a context, since asking about another would create one."""
    has_context = getattr(torch._C, "_cuda_hasPrimaryContext", None)
    if not has_context:
        return [torch.cuda.current_device()]
    count = torch.cuda.device_count()
    gpus = [gpu for gpu in range(count) if has_context(gpu)]
    if len(gpus) == count:
        _every_gpu[:] = gpus
    return gpus


def current(gpu: int) -> Streams:
    """This thread's current streams in PyTorch and CuPy, on `gpu` or with -1 on any.

    PyTorch takes microseconds to make a Stream, so its module stands in as the owner.
    """
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    streams: Streams = {}
    if torch and (_every_gpu or torch.cuda.is_initialized()):
        handle_on = getattr(torch._C, "_cuda_getCurrentRawStream", None)
        for each in (gpu,) if gpu >= 0 else _every_gpu or _torch_gpus(torch):
            handle = handle_on(each) if handle_on else torch.cuda.current_stream(each).cuda_stream
            streams[each, handle or LEGACY] = torch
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


def _find_owner(gpu: int, address: int) -> object:
    """What keeps valid a stream that a consumer is using now, or None if nothing is known to."""
    if address <= PER_THREAD:
        return LEGACY if address == LEGACY else None
    key = gpu, address
    owner = _owners.get(key)
    if owner is None:
        owner, torch = current(gpu).get(key), sys.modules.get("torch")
        if torch and owner is torch:
            owner = torch.cuda.current_stream(gpu)
        if not _keeps_valid(owner, address):
            return None
        if len(_owners) >= OWNERS_MAX:
            _owners.clear()
        _owners[key] = owner
    return owner


def add_consumer(consumers: Streams, gpu: int, stream: int) -> None:
    if (gpu, stream) in consumers:
        return
    if len(consumers) < CONSUMERS_MAX:
        consumers[gpu, stream] = _find_owner(gpu, stream)
    else:
        consumers[UNKNOWN] = None
