# SPDX-License-Identifier: MIT
"""Finding the memory behind any library's array."""

import contextlib
import math
import sys
from typing import Any

from . import _core, _elements, _stream
from ._core import Endpoint
from ._memory import DLPACK_CUDA, DLPACK_CUDA_MANAGED

NOT_CONTIGUOUS = "the array is not C-contiguous; use ascontiguousarray() to get one that is"

# The types whose arrays the extension takes without find(): by the buffer protocol, or with
# DLPack's table of C functions. A subclass may export itself in another way.
shortcuts: dict[type, object] = dict.fromkeys([bytes, bytearray, memoryview])

endpoint = _core.endpoint


def view_of(array: object, *, writes: bool) -> _core.View:
    """A view of a C-contiguous array, for a call that has finished with it when it returns."""
    found = endpoint(array)
    return found.order(writes, found.view.gpu)


def _add_shortcut(kind: type) -> None:
    if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
        shortcuts[kind] = None
    elif kind is getattr(sys.modules.get("torch"), "Tensor", None):
        with contextlib.suppress(KeyError):  # before PyTorch 2.10
            shortcuts[kind] = vars(kind)["__dlpack_c_exchange_api__"]


def find(array: Any, stream: int) -> Endpoint:
    """A GPU array's own library makes `stream` wait for its work, if it has DLPack."""
    _add_shortcut(type(array))
    has_dlpack = hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__")
    if has_dlpack:
        device, gpu = array.__dlpack_device__()
        if device in (DLPACK_CUDA, DLPACK_CUDA_MANAGED):
            with _made_current(array, gpu):
                return _from_dlpack(array, stream)
    try:
        memory = memoryview(array)
    except (TypeError, ValueError, BufferError) as error:
        # The protocol is absent, or has no format for the type, as with bfloat16.
        if hasattr(array, "__array_finalize__") and not array.dtype.hasobject:
            return _from_numpy(array)
        if has_dlpack:
            return _from_dlpack(array, None)
        if not isinstance(error, TypeError):
            raise
    else:
        return _from_memoryview(memory)
    if interface := getattr(array, "__cuda_array_interface__", None):
        return _from_cuda_interface(array, interface)
    raise TypeError(
        f"{type(array).__name__} is not an array; pass an object with the buffer protocol, "
        "DLPack or __cuda_array_interface__"
    )


def _made_current(array: Any, gpu: int) -> Any:
    """PyTorch and CuPy export an array only while its GPU is current, or use another's stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if cupy and isinstance(array, cupy.ndarray):
        return cupy.cuda.Device(gpu)
    if torch and isinstance(array, torch.Tensor):
        return torch.cuda.device(gpu)
    return contextlib.nullcontext()


def _from_memoryview(memory: memoryview) -> Endpoint:
    if not memory.c_contiguous:
        raise ValueError(NOT_CONTIGUOUS)
    return _core.endpoint_of_memoryview(memory)


def _from_numpy(array: Any) -> Endpoint:
    if not array.flags.c_contiguous:
        raise ValueError(NOT_CONTIGUOUS)
    view = endpoint(array.reshape(-1).view("u1")).view
    return _core.endpoint_of_view(view, (str(array.dtype),), _stream.ON_HOST)


def _from_dlpack(array: Any, stream: int | None) -> Endpoint:
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # the specification's way to detect a producer from before version 1
        capsule = array.__dlpack__(stream=stream)
    # JAX's arrays are immutable and may share memory, but its capsules do not say so.
    immutable = type(array).__module__.partition(".")[0] in ("jax", "jaxlib")
    return _core.endpoint_of_dlpack(capsule, immutable)


def _from_cuda_interface(array: object, interface: dict[str, Any]) -> Endpoint:
    shape, strides, typestr = interface["shape"], interface.get("strides"), interface["typestr"]
    element = int(typestr[2:].partition("[")[0])
    size = element * math.prod(shape)
    if interface.get("mask") is not None:
        raise ValueError("the array has a mask, which a copy of its bytes would lose")
    for axis, stride in enumerate(strides if strides and size else ()):
        if shape[axis] > 1 and stride != element * math.prod(shape[axis + 1 :]):
            raise ValueError(NOT_CONTIGUOUS)
    address, readonly = interface["data"]
    view = _core.view_of_cuda_array(array, address, size, readonly)
    streams: _stream.Streams = {(view.gpu, interface.get("stream") or _stream.LEGACY): array}
    if view.gpu < 0 and size:
        _core.follow_streams(streams, view.gpu)
    elements = _elements.of_fields(interface.get("descr") or [("", typestr)])
    return _core.endpoint_of_view(view, elements, streams)


_core.set_hooks(
    shortcuts,
    _elements.BYTES,
    find,
    _elements.of_format,
    _elements.of_dlpack,
    _elements.check,
    _stream.current,
)
