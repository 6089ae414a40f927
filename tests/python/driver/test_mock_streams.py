# SPDX-License-Identifier: MIT
"""The tests of streams that hold for every way of reading, with a feed on the mock driver."""

import ctypes
import inspect
import os

import pytest
import test_follow
import test_updates

ctypes.CDLL(os.environ["MOCK_DRIVER"])


@pytest.fixture
def way():
    return {"gpu": 0, "depth": 4}


globals().update(
    (name, function)
    for module in [test_follow, test_updates]
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if name.startswith("test_") and "way" in inspect.signature(function).parameters
)
