# SPDX-License-Identifier: MIT
"""Buffers, their slices and their addresses."""

from __future__ import annotations

import enum
import errno
import os
from typing import Any, Literal, NamedTuple, Self

from . import _core
from ._arguments import to_choice, to_size
from ._copy import copy
from ._foreign import view_of
from ._memory import Memory
from ._names import Name, find_name
from ._stream import Streams

Direction = Literal["bidirectional", "to_device", "from_device"]

DIRECTIONS = ("bidirectional", "to_device", "from_device")
CACHE_TYPES = ("unknown", "write-back", "write-combining", "uncached")
CUDA_STATES = ("untried", "staged", "registered", "registered-io", "borrowed", "device")


class Flag(enum.IntFlag):
    """The bits of physbuf_flags(3)."""

    READONLY = 1
    LOCKED = 2
    STABLE = 4
    NEEDS_SYNC = 8
    DIRECT_IO = 16


class Extent(NamedTuple):
    """A scatter-gather segment."""

    address: int
    size: int


def extents_of(view: _core.View, device: str | None) -> list[Extent]:
    """The bus addresses for `device`, or with None the physical ones."""
    offset, extents = 0, []
    while offset < view.size:
        extents.append(Extent(*_core.buffer_extent(view, device, offset)))
        offset += extents[-1].size
    return extents


class Root:
    """What a buffer shares with its slices."""

    def __init__(self) -> None:
        self.consumers: Streams = {}
        self._given_out: dict[tuple[int, int] | None, _core.View] = {}

    def hold(self, part: tuple[int, int] | None, view: _core.View) -> None:
        """A device that has the memory's addresses holds no reference to it."""
        _in_use_by_devices.add(self)
        self._given_out[part] = view

    def let_go(self, part: tuple[int, int] | None = None) -> None:
        """Undo hold() for one slice, or with None for the buffer and all its slices."""
        if part is None:
            self._given_out.clear()
        self._given_out.pop(part, None)
        if not self._given_out:
            _in_use_by_devices.discard(self)


_in_use_by_devices: set[Root] = set()


class Buffer(Memory):
    """Memory from open(), or a slice of it. Its elements are bytes."""

    def __init__(
        self, view: _core.View, name: Name | None = None, root: Root | None = None
    ) -> None:
        self._part = (view.address, view.size) if root else None
        self._root = root or Root()
        self._name = name
        super().__init__(view, self._root.consumers)

    def _get_view(self) -> _core.View:
        view = self._view
        if view is not None and not view.inherited:
            return view
        super()._get_view()  # which raises if it is closed
        if self._name is None:
            raise OSError(
                errno.EPERM,
                "this buffer has no name, so a forked process cannot use it; "
                "open it with name=, or open it after the fork",
            )
        self._view = view = self._name.open()
        return view

    def close(self) -> None:
        """Stop using the buffer. It is unmapped once its slices, arrays and rings are gone too."""
        self._view = None
        self._root.let_go(self._part)

    @property
    def closed(self) -> bool:
        return self._view is None

    def __enter__(self) -> Self:
        self._get_view()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        view = self._view
        name = f" {self._name.name!r}" if self._name else ""
        return f"<physbuf.Buffer{name}, {f'{view.size} bytes' if view else 'closed'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        super()._get_view()
        if self._name is None:
            raise TypeError(
                "this buffer has no name, so it cannot be pickled or sent to another process; "
                "open it with name="
            )
        return _reopen, (self._name,)

    def __getitem__(self, key: slice) -> Buffer:
        """A part of the same memory. It stays open when this buffer is closed."""
        view = self._get_view()
        if not isinstance(key, slice) or key.step not in (None, 1):
            raise TypeError(
                f"a buffer takes a slice without a step, not {key!r}; "
                "use memoryview() or numpy.frombuffer() for elements"
            )
        start, stop, _ = key.indices(view.size)
        size, name = max(stop - start, 0), self._name
        name = name and name._replace(offset=name.offset + start, size=size)
        return Buffer(view.slice(start, size), name, self._root)

    def __setitem__(self, key: slice, src: object) -> None:
        copy(self[key], src)

    def _properties(self) -> _core.Properties:
        return _core.buffer_properties(self._get_view())

    @property
    def name(self) -> str | None:
        """The value of name= in the spec."""
        return self._name.name if self._name else None

    @property
    def source(self) -> str:
        return self._properties()["source"]

    @property
    def offset(self) -> int:
        """Where a slice starts in the whole buffer."""
        return self._properties()["offset"]

    @property
    def held_size(self) -> int:
        """The size of the whole buffer, rounded out to pages."""
        return self._properties()["held_size"]

    @property
    def page_size(self) -> int:
        return self._properties()["page_size"]

    @property
    def node(self) -> int | None:
        """The NUMA node, if it is known."""
        node = self._properties()["node"]
        return None if node < 0 else node

    @property
    def flags(self) -> Flag:
        return Flag(self._properties()["flags"])

    @property
    def cache_type(self) -> str:
        return CACHE_TYPES[self._properties()["cache"]]

    @property
    def cache_evidence(self) -> str:
        return self._properties()["cache_evidence"]

    @property
    def cuda_state(self) -> str:
        return CUDA_STATES[self._properties()["cuda_state"]]

    def prepare(self, gpu: int = 0) -> None:
        """Do the one-time setup for copies to and from `gpu`, such as cudaHostRegister()."""
        _core.buffer_prepare(self._get_view(), gpu)

    def _extents(self, device: str | None) -> list[Extent]:
        view = self._get_view()
        extents = extents_of(view, device)
        self._root.hold(self._part, view)
        return extents

    def physical_extents(self) -> list[Extent]:
        """The physical addresses. A device may see others: give it bus_extents()."""
        return self._extents(None)

    def bus_extents(self, device: str) -> list[Extent]:
        """The scatter-gather list for the PCI `device`. It is valid until close()."""
        if not isinstance(device, str):
            raise TypeError(f"the device is {device!r}; give its PCI address, such as '17:00.0'")
        return self._extents(device)

    def vfio_map(self, device: str, container: int, iova: int) -> None:
        """Map the whole buffer at `iova`, in the VFIO container that `device` is attached to."""
        view = self._get_view()
        _core.buffer_vfio_map(view, device, container, iova)
        self._root.hold(self._part, view)

    def export_dmabuf(self) -> int:
        """Export the whole of a GPU buffer. The caller closes the descriptor."""
        view = self._get_view()
        fd = _core.buffer_export_dmabuf(view)
        self._root.hold(self._part, view)
        return fd

    def gpu_pointer(self, gpu: int = 0) -> int:
        """A device pointer, for zero-copy access by kernels on `gpu`."""
        view = self._get_view()
        pointer = _core.buffer_gpu_pointer(view, gpu)
        self._root.hold(self._part, view)
        self._add_consumer(view)
        return pointer

    @property
    def host(self) -> Memory:
        """The same bytes as the CPU reaches them: through the BAR, for "gpu:SIZE,mapped"."""
        view = self._get_view()
        self._order(view)
        return Memory(_core.buffer_host_view(view), self._consumers if view.gpu < 0 else {})

    def sync_for_cpu(self, direction: Direction = "bidirectional") -> None:
        """Pass ownership to the CPU, after DMA has completed."""
        _core.buffer_sync(self._get_view(), True, to_choice("direction", direction, DIRECTIONS))

    def sync_for_device(self, direction: Direction = "bidirectional") -> None:
        """Pass ownership to the device, before DMA starts."""
        view = self._get_view()
        _core.follow(view, direction != "to_device")
        _core.buffer_sync(view, False, to_choice("direction", direction, DIRECTIONS))


def _reopen(name: Name) -> Buffer:
    return Buffer(name.open(), name)


def open(spec: str | int) -> Buffer:
    """Map the memory that `spec` names, such as "huge:1G". See physbuf-spec(7)."""
    text = os.fsencode(spec if isinstance(spec, str) else str(to_size("the size", spec)))
    view = _core.buffer_open(text)
    return Buffer(view, find_name(view, text))


def open_fd(fd: int, options: str | None = None) -> Buffer:
    """Map the file that `fd` refers to. The caller still owns `fd`."""
    return Buffer(_core.buffer_open_fd(fd, options))


def wrap(array: object, options: str = "") -> Buffer:
    """Make a buffer of an existing array or mmap, which it keeps alive."""
    view = view_of(array, writes=True)
    given = dict(_core.spec_items(options.encode()))
    if view.readonly and "readonly" not in given:
        options = f"{options},readonly" if given else "readonly"
    buffer = Buffer(_core.buffer_wrap(view, options or None))
    buffer._add_consumer(view)  # the array's own library
    return buffer


def unlink(name: str) -> None:
    """Remove a buffer's name. The memory is freed when its last user closes it."""
    _core.buffer_unlink(name)


def list_buffers() -> dict[str, int]:
    """The size of each of this user's named buffers."""
    return dict(_core.buffer_list())
