# SPDX-License-Identifier: MIT
import contextlib
import dis
import itertools
import os
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

import physbuf

KIB = 1 << 10
MIB = 1 << 20


def pattern(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8)


@contextlib.contextmanager
def fails(number, text=None):
    with pytest.raises(OSError, match=text) as caught:
        yield
    assert caught.value.errno == number


def named_ring(name, size="64K", **options):
    return physbuf.create_ring(f"anon:{size},name={name}", name, **options)


def mirrored_ring(size, **options):
    """It has no name, but a file backs it, so blocks of any size can wrap around its end."""
    with open(os.memfd_create("ring"), "wb") as file:
        file.truncate(size)
        return physbuf.create_ring(physbuf.open_fd(file.fileno()), **options)


def bytes_of(block):
    """Of host or GPU memory."""
    result = bytearray(len(block))
    physbuf.copy(result, block)
    return bytes(result)


def is_mapped(path):
    return str(path) in Path("/proc/self/maps").read_text()


def in_child(function):
    """Calls it in a forked child, and returns the child's exit status or minus its signal."""
    pid = os.fork()
    if not pid:
        try:
            function()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class Interruption:
    """Raises KeyboardInterrupt before one instruction of the package, and catches it.

    It leaves out returns, where Python runs no signal handler. It keeps the traceback, as the
    interactive interpreter does, and so whatever the package's frames refer to.
    """

    PACKAGE = os.path.dirname(physbuf.__file__)

    def __init__(self, point):
        self.left, self.error = point, None

    def trace(self, frame, event, argument):
        if not frame.f_code.co_filename.startswith(self.PACKAGE):
            return None
        frame.f_trace_opcodes = True
        if event == "opcode" and "RETURN" not in dis.opname[frame.f_code.co_code[frame.f_lasti]]:
            self.left -= 1
            if self.left < 0:
                raise KeyboardInterrupt
        return self.trace

    def __enter__(self):
        sys._getframe().f_trace_opcodes = True  # Python 3.12 needs one such frame beforehand
        sys.settrace(self.trace)

    def __exit__(self, kind, error, traceback):
        sys.settrace(None)
        self.error = error
        assert (self.left < 0) == (kind is KeyboardInterrupt)
        return kind is KeyboardInterrupt


def at_every_point(step=1):
    """Yields an Interruption for each instruction that the loop's `with` block runs."""
    for point in itertools.count(0, step):
        interruption = Interruption(point)
        yield interruption
        if not interruption.error:
            assert point, "the package did not run"
            return


class OnlyDlpack:
    """A producer with no other protocol."""

    def __init__(self, array, **options):
        self.array, self.options = array, options

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**(options | self.options))


class OnlyCudaInterface:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes
