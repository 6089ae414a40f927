# SPDX-License-Identifier: MIT
import contextlib
import os
import traceback
from pathlib import Path

import numpy as np
import pytest

KIB = 1 << 10
MIB = 1 << 20


def pattern(size, seed=0):
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8)


@contextlib.contextmanager
def fails(number, text=None):
    with pytest.raises(OSError, match=text) as caught:
        yield
    assert caught.value.errno == number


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
