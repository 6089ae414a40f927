# SPDX-License-Identifier: MIT
"""The protocols through which other libraries use this one's memory."""

from __future__ import annotations

import functools
import os
import sys
from typing import TYPE_CHECKING, Any, cast

from . import _core, _stream

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

DLPACK_CPU = 1
DLPACK_CUDA = 2
DLPACK_CUDA_MANAGED = 13
DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5}
NATIVE_ORDERS = "|<" if sys.byteorder == "little" else "|>"


class Memory(_core.Exporter):
    """A range of host or GPU memory. It stays valid for as long as any array uses it."""

    _typestr = "|u1"  # as in NumPy's array interface
    _shape: tuple[int, ...] | None = None  # None for flat bytes
    _stream: object = None  # the one that the program said it uses

    def __init__(self, view: _core.View) -> None:
        self._view: _core.View | None = view

    def _get_view(self) -> _core.View:
        view = self._view
        if view is None:
            raise ValueError("the buffer is closed")
        return view

    def _export(self, keep: bool) -> _core.View:
        """With `keep`, the consumer holds only this object, so close() must not free the view."""
        view = self._get_view()
        if keep:
            kept = self.__dict__.setdefault("_kept", {})
            if view.address not in kept:
                kept[view.address] = memoryview(cast(Any, view)) if view.gpu < 0 else view
        return view

    def __len__(self) -> int:
        return self._get_view().size

    @property
    def size(self) -> int:
        """The number of bytes."""
        return self._get_view().size

    @property
    def address(self) -> int:
        """The virtual address of the first byte; a device pointer for GPU memory."""
        return self._get_view().address

    @property
    def readonly(self) -> bool:
        return self._get_view().readonly

    @property
    def gpu(self) -> int | None:
        """The CUDA device that holds the memory, or None for host memory."""
        gpu = self._get_view().gpu
        return None if gpu < 0 else gpu

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """NumPy hides a failure of the buffer protocol, and would make an array of one object."""
        import numpy

        array = numpy.asarray(memoryview(cast(Any, self)), dtype)
        return array.copy() if copy else array

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self._get_view().gpu
        return (DLPACK_CPU, 0) if gpu < 0 else (DLPACK_CUDA, gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        view, typestr = self._get_view(), self._typestr
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"the memory is not on DLPack device {dl_device}; use physbuf.copy()")
        if typestr[0] not in NATIVE_ORDERS:
            raise BufferError(f"DLPack has no byte order for {typestr}; pass the block's bytes")
        if copy:
            view = duplicate(view)
        elif view.gpu >= 0:
            self._record(view, _stream.LEGACY if stream is None else max(stream, _stream.UNKNOWN))
        return _core.dlpack_export(
            view,
            DLPACK_CODES[typestr[1]],
            8 * int(typestr[2:]),
            self._shape or (view.size,),
            max_version is not None and max_version[0] >= 1,
            bool(copy),
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._get_view().gpu < 0:
            raise AttributeError("host memory has no __cuda_array_interface__")
        view = self._export(keep=True)
        self._record(view, _stream.UNKNOWN)
        return {
            "version": 3,
            "shape": self._shape or (view.size,),
            "typestr": self._typestr,
            "data": (view.address, view.readonly),
            "strides": None,
            "stream": None,
        }

    def _record(self, view: _core.View, stream: int) -> None:
        """Note a consumer's stream, unless the program has said which stream it uses."""
        if self._stream is None:
            _stream.record(view, stream)


class GpuArray(Memory):
    """A block's samples on a GPU. Pass it to from_dlpack() of PyTorch, CuPy or JAX."""

    def __init__(
        self, view: _core.View, typestr: str, shape: tuple[int, ...], stream: object
    ) -> None:
        self._view = view
        self._typestr = typestr
        self._shape = shape
        self._stream = stream

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape or ()

    @property
    def typestr(self) -> str:
        """The type of an element, such as "<i2"."""
        return self._typestr

    def __len__(self) -> int:
        return self.shape[0]


def duplicate(view: _core.View) -> _core.View:
    """A copy in new memory on the same device."""
    if view.gpu < 0:
        result = _core.view_of_new_memory(view.size)
    else:
        spec = f"gpu:{max(view.size, 1)},gpu={view.gpu}"
        result = _core.buffer_open(spec.encode()).slice(0, view.size)
    _core.copy(result, view)
    return result


os.register_at_fork(
    before=_core.before_fork,
    after_in_parent=functools.partial(_core.after_fork, False),
    after_in_child=functools.partial(_core.after_fork, True),
)
