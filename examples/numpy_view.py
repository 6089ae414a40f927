#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""numpy_view.py [SPEC]

Makes a zero-copy NumPy array of a buffer, through ctypes. The buffer stays open for as long as the
array, or any view of it, is alive. The program only reads the memory that SPEC names.

If libphysbuf is not installed, add the build's src directory to LD_LIBRARY_PATH.
"""

import ctypes
import sys
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

PHYSBUF_READONLY = 1
PHYSBUF_CUDA_DEVICE = 5

lib = ctypes.CDLL("libphysbuf.so.1")


def check(result: int, *_: object) -> int:
    if result < 0:
        raise OSError(-result, lib.physbuf_error().decode(errors="replace"))
    return result


def declare(name: str, result: Any, *arguments: Any) -> None:
    """Without this, ctypes would truncate pointers and sizes to 32 bits."""
    function = getattr(lib, name)
    function.restype = result
    function.argtypes = arguments
    if result is ctypes.c_int:
        function.errcheck = check


declare("physbuf_error", ctypes.c_char_p)
declare("physbuf_open", ctypes.c_int, ctypes.POINTER(ctypes.c_void_p), ctypes.c_char_p)
declare("physbuf_close", None, ctypes.c_void_p)
declare("physbuf_data", ctypes.c_void_p, ctypes.c_void_p)
declare("physbuf_size", ctypes.c_size_t, ctypes.c_void_p)
declare("physbuf_flags", ctypes.c_uint, ctypes.c_void_p)
declare("physbuf_cuda_state", ctypes.c_uint, ctypes.c_void_p)
declare("physbuf_copy", ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


class Buffer:
    """An open buffer. It has no close(), which could unmap memory that an array still uses."""

    def __init__(self, spec: str) -> None:
        self.handle = ctypes.c_void_p()
        lib.physbuf_open(ctypes.byref(self.handle), spec.encode())
        # Do not close at exit, when another thread or exit handler may still be using an array.
        weakref.finalize(self, lib.physbuf_close, self.handle).atexit = False

    @property
    def __array_interface__(self) -> dict[str, Any]:
        """NumPy makes this object the array's base, and that is what keeps it alive."""
        readonly = bool(lib.physbuf_flags(self.handle) & PHYSBUF_READONLY)
        return {
            "version": 3,
            "shape": (lib.physbuf_size(self.handle),),
            "typestr": "|u1",
            "data": (lib.physbuf_data(self.handle), readonly),
        }


def open_array(spec: str, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
    """The memory that spec names, as a flat array."""
    buffer = Buffer(spec)
    if lib.physbuf_cuda_state(buffer.handle) == PHYSBUF_CUDA_DEVICE:
        raise ValueError(f"{spec} is GPU memory, which NumPy cannot access; open host memory")
    return np.asarray(buffer).view(dtype)


def snapshot(array: NDArray[Any]) -> NDArray[Any]:
    """A copy by the library's fastest route. NumPy's own is slow on uncached memory."""
    if not array.flags.c_contiguous:
        raise ValueError("the array is not contiguous; take a snapshot first, then slice that")
    copy = np.empty(array.shape, array.dtype)
    lib.physbuf_copy(copy.ctypes.data, array.ctypes.data, array.nbytes)
    return copy


def main() -> None:
    if len(sys.argv) > 1:
        samples = open_array(sys.argv[1], np.int16)
    else:
        samples = open_array("16M", np.int16)
        samples[:] = 1000 * np.sin(np.arange(samples.size, dtype=np.float32) / 100)

    # The slice alone now keeps the buffer open.
    head = samples[: 1 << 20]
    del samples
    kept = snapshot(head)
    print(f"the first {kept.size} samples run from {kept.min()} to {kept.max()}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"numpy_view.py: {error}")
