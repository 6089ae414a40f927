# SPDX-License-Identifier: MIT
"""Finding the memory behind any library's array."""

import contextlib
import math
import sys
from typing import Any

from . import _core, _elements, _order
from ._memory import DLPACK_CUDA, DLPACK_CUDA_MANAGED, Memory
from ._order import ON_HOST
from ._stream import LEGACY, NONE, Streams

NOT_CONTIGUOUS = "the array is not C-contiguous; use ascontiguousarray() to get one that is"


class Endpoint:
    """One side of a copy. A NamedTuple takes twice as long to make."""

    __slots__ = ("consumers", "elements", "view")

    def __init__(self, view: _core.View, elements: _elements.Elements, consumers: Streams) -> None:
        self.view = view
        self.elements = elements
        self.consumers = consumers  # whose work it has yet to be ordered after

    def order(self, writes: bool, gpu: int, stream: int = NONE) -> _core.View:
        """Follow all the work that is queued on it; see _order."""
        if _order.queued:
            _order.follow_copies(self.view, writes, gpu, stream)
        if self.consumers:
            _order.follow_consumers(self.view, self.consumers, gpu, stream)
        return self.view


def view_of(array: object, *, writes: bool) -> _core.View:
    """A view of a C-contiguous array, for a call that has finished with it when it returns."""
    found = endpoint(array)
    return found.order(writes, found.view.gpu)


def endpoint(array: Any, stream: int = LEGACY) -> Endpoint:
    """A GPU array's own library makes `stream` wait for its work, if it has DLPack."""
    if isinstance(array, Memory):
        return Endpoint(array._get_view(), _elements.of_typestr(array._typestr), array._consumers)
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


def _made_current(array: Any, gpu: int) -> contextlib.AbstractContextManager[Any]:
    """PyTorch and CuPy export an array only while its GPU is current, or use another's stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    context: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
    if torch and isinstance(array, torch.Tensor):
        context = torch.cuda.device(gpu)
    elif cupy and isinstance(array, cupy.ndarray):
        context = cupy.cuda.Device(gpu)
    return context


def _from_memoryview(memory: memoryview) -> Endpoint:
    if not memory.c_contiguous:
        raise ValueError(NOT_CONTIGUOUS)
    elements = _elements.of_format(memory.format)
    return Endpoint(_core.view_of_memoryview(memory), elements, ON_HOST)


def _from_numpy(array: Any) -> Endpoint:
    if not array.flags.c_contiguous:
        raise ValueError(NOT_CONTIGUOUS)
    found = _from_memoryview(memoryview(array.reshape(-1).view("u1")))
    found.elements = (str(array.dtype),)
    return found


def _from_dlpack(array: Any, stream: int | None) -> Endpoint:
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # the specification's way to detect a producer from before version 1
        capsule = array.__dlpack__(stream=stream)
    # JAX's arrays are immutable and may share memory, but its capsules do not say so.
    immutable = type(array).__module__.partition(".")[0] in ("jax", "jaxlib")
    view, code, bits = _core.view_of_dlpack(capsule, immutable)
    return Endpoint(view, _elements.of_dlpack(code, bits), {} if stream else ON_HOST)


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
    stream = interface.get("stream") or LEGACY
    if view.gpu < 0 and size:
        _order.follow_stream((-1, stream))
    elements = _elements.of_fields(interface.get("descr") or [("", typestr)])
    return Endpoint(view, elements, {(view.gpu, stream): array})
