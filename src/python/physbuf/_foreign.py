# SPDX-License-Identifier: MIT
"""Finding the memory behind any library's array."""

import math
from typing import Any

from . import _core, _stream
from ._memory import DLPACK_CUDA, DLPACK_CUDA_MANAGED, Memory


def view_of(array: Any, stream: int = _stream.LEGACY) -> _core.View:
    """A view of a C-contiguous array. Work on `stream` will see what its library has queued."""
    if isinstance(array, Memory):
        return array._get_view()
    has_dlpack = hasattr(array, "__dlpack__") and hasattr(array, "__dlpack_device__")
    if has_dlpack and array.__dlpack_device__()[0] in (DLPACK_CUDA, DLPACK_CUDA_MANAGED):
        return _from_dlpack(array, stream)
    try:
        memory = memoryview(array)
    except TypeError:  # it lacks the buffer protocol
        pass
    else:
        return _from_memoryview(memory)
    if has_dlpack:
        return _from_dlpack(array, None)
    if interface := getattr(array, "__cuda_array_interface__", None):
        return _from_cuda_interface(array, interface)
    raise TypeError(
        f"{type(array).__name__} is not an array; pass an object with the buffer protocol, "
        "DLPack or __cuda_array_interface__"
    )


def _from_memoryview(memory: memoryview) -> _core.View:
    if not memory.c_contiguous:
        raise ValueError(
            "the array is not C-contiguous; use numpy.ascontiguousarray() to get one that is"
        )
    if "O" in "".join(memory.format.split(":")[::2]):  # names of fields are between colons
        raise TypeError("the array holds Python objects; use an array of numbers")
    return _core.view_of_memoryview(memory)


def _from_dlpack(array: Any, stream: int | None) -> _core.View:
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # the specification's way to detect a producer from before version 1
        capsule = array.__dlpack__(stream=stream)
    # JAX's arrays are immutable and may share memory, but its capsules do not say so.
    immutable = type(array).__module__.partition(".")[0] in ("jax", "jaxlib")
    return _core.view_of_dlpack(capsule, immutable)


def _from_cuda_interface(array: object, interface: dict[str, Any]) -> _core.View:
    shape, strides = interface["shape"], interface.get("strides")
    element = int(interface["typestr"][2:].partition("[")[0])
    size = element * math.prod(shape)
    if interface.get("mask") is not None:
        raise ValueError("the array has a mask, which a copy of its bytes would lose")
    for axis, stride in enumerate(strides if strides and size else ()):
        if shape[axis] > 1 and stride != element * math.prod(shape[axis + 1 :]):
            raise ValueError("the array is not C-contiguous; copy it to one that is")
    address, readonly = interface["data"]
    view = _core.view_of_cuda_array(array, address, size, readonly)
    if size and interface.get("stream"):
        _core.stream_wait(view.gpu, interface["stream"])
    return view
