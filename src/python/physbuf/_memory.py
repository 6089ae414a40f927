# SPDX-License-Identifier: MIT
"""The protocols through which other libraries use this one's memory."""

from __future__ import annotations

import functools
import os
import sys
from typing import TYPE_CHECKING, Any, cast

from . import _core, _elements, _stream

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

DLPACK_CPU = 1
DLPACK_CUDA = 2
DLPACK_CUDA_MANAGED = 13
DLPACK_NO_ORDER = -1  # in place of a stream
DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5}
NATIVE_ORDERS = "|<" if sys.byteorder == "little" else "|>"


class Memory(_core.Exporter):
    """A range of host or GPU memory. It stays valid for as long as any array uses it."""

    _typestr = "|u1"  # as in NumPy's array interface
    _element_types = _elements.BYTES
    _shape: tuple[int, ...] | None = None  # None for flat bytes

    def __init__(self, view: _core.View, consumers: _stream.Streams) -> None:
        self._view: _core.View | None = view
        self._consumers = consumers  # shared with its slices and arrays; empty until an export

    def _get_view(self) -> _core.View:
        view = self._view
        if view is None:
            raise ValueError("the buffer is closed")
        return view

    def _order(self, view: _core.View, gpu: int = -1, stream: int = _stream.NONE) -> None:
        """Follow the work that is queued on the memory, before a consumer gets it."""
        writes = not view.readonly
        _core.follow(view, writes, self._consumers if writes else None, gpu, stream)

    def _add_consumer(self, view: _core.View, stream: int = _stream.NONE) -> None:
        """A consumer that names no stream is taken to use its library's current one."""
        gpu = view.gpu
        if gpu < 0:
            self._consumers[_stream.UNKNOWN] = None
        elif only := view.only_stream:
            self._consumers[gpu, only] = view.feed
        elif stream:
            _stream.add_consumer(self._consumers, gpu, stream)
        else:
            for key in [(gpu, _stream.LEGACY), *_stream.current(gpu)]:
                _stream.add_consumer(self._consumers, *key)

    def _export(self, keep: bool) -> _core.View:
        """With `keep`, the consumer holds only this object, so close() must not free the view."""
        view = self._get_view()
        if view.gpu < 0:
            self._order(view)
            self._add_consumer(view)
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
        view = self._get_view()
        self._add_consumer(view)
        return view.address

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
        gpu = view.gpu
        if copy:
            self._order(view, gpu)
            view = duplicate(view)
        elif gpu < 0:
            self._export(keep=False)
        elif stream == DLPACK_NO_ORDER:
            self._add_consumer(view)
        else:
            self._order(view, gpu, stream or _stream.LEGACY)
            self._add_consumer(view, stream or _stream.LEGACY)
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
        # Consumers such as PyTorch ignore "stream", so wait here for all but their own streams.
        _core.follow(view, not view.readonly)
        legacy = view.gpu, _stream.LEGACY
        if others := self._consumers.keys() - _stream.current(view.gpu) - {legacy}:
            _core.follow_streams({key: self._consumers[key] for key in others}, view.gpu)
        self._add_consumer(view)
        return {
            "version": 3,
            "shape": self._shape or (view.size,),
            "typestr": self._typestr,
            "data": (view.address, view.readonly),
            "strides": None,
            "stream": None,
        }


class GpuArray(Memory):
    """A block's samples on a GPU. Pass it to from_dlpack() of PyTorch, CuPy or JAX."""

    def __init__(self, block: Memory, typestr: str, shape: tuple[int, ...]) -> None:
        self._view = block._view
        self._consumers = block._consumers
        self._typestr = typestr
        self._element_types = _elements.of_typestr(typestr)
        self._shape = shape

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
    _core.copy_view(result, view)
    return result


os.register_at_fork(
    before=_core.before_fork,
    after_in_parent=functools.partial(_core.after_fork, False),
    after_in_child=functools.partial(_core.after_fork, True),
)
