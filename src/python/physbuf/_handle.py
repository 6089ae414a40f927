# SPDX-License-Identifier: MIT
"""What rings, readers and files have in common."""

from typing import Self

from . import _core


class HandleOwner:
    """A context manager that owns one of the library's handles."""

    _handle: _core.Handle

    def close(self) -> None:
        self._handle.close()

    @property
    def closed(self) -> bool:
        return self._handle.closed

    def __enter__(self) -> Self:
        self._handle.check()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
