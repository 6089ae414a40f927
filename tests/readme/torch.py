# SPDX-License-Identifier: MIT
"""Stands in for PyTorch on the mock driver, whose memory no kernel can read."""

from types import SimpleNamespace
from typing import Any

import numpy
from numpy.typing import NDArray

import physbuf

CUDA = 2  # DLPack's device type

# The package asks this before it asks for PyTorch's current stream.
cuda = SimpleNamespace(is_initialized=lambda: False)


def from_dlpack(source: Any) -> NDArray[Any]:
    """Fails wherever the export would. The result is a copy on the host."""
    assert source.__dlpack_device__() == (CUDA, 0)
    source.__dlpack__()
    result = numpy.empty(getattr(source, "shape", len(source)), getattr(source, "typestr", "u1"))
    physbuf.copy(result, source)
    return result
