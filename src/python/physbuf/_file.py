# SPDX-License-Identifier: MIT
"""Transfers between a file and any memory."""

import os

from . import _core
from ._arguments import to_choice, to_size
from ._foreign import view_of
from ._handle import HandleOwner

MODES = {
    "r": os.O_RDONLY,
    "r+": os.O_RDWR,
    "w": os.O_WRONLY | os.O_CREAT | os.O_TRUNC,
    "w+": os.O_RDWR | os.O_CREAT | os.O_TRUNC,
    "x": os.O_WRONLY | os.O_CREAT | os.O_EXCL,
    "a": os.O_WRONLY | os.O_CREAT | os.O_APPEND,
}


class File(HandleOwner):
    """A binary file, with direct I/O to host or GPU memory. See physbuf_file_open(3)."""

    def __init__(self, file: str | bytes | os.PathLike[str] | int, mode: str = "r") -> None:
        """Open a path, or use a descriptor, which the caller still owns."""
        if isinstance(file, int):
            self._handle = _core.file_open_fd(file)
        else:
            mode = mode.replace("b", "")
            to_choice("the mode", mode, tuple(MODES))
            self._handle = _core.file_open(os.fsencode(file), MODES[mode])

    def write(self, src: object) -> int:
        """Write all of `src`, and return its size in bytes."""
        view = view_of(src, writes=False)
        _core.file_write(self._handle, view)
        return view.size

    def readinto(self, dst: object) -> int:
        """Fill `dst`. Returns the number of bytes, which is less only if the file ended."""
        return _core.file_read(self._handle, view_of(dst, writes=True))

    def seek(self, offset: int | str) -> None:
        _core.file_seek(self._handle, to_size("the offset", offset))

    def sync(self) -> None:
        """Wait until all written data is on stable storage."""
        _core.file_sync(self._handle)

    @property
    def route(self) -> str:
        """The I/O path that the last transfer took."""
        return _core.file_route(self._handle)

    def close(self) -> None:
        """Sync and close. Only an explicit close can report that the sync failed."""
        self._handle.close()
