# SPDX-License-Identifier: MIT
"""The tests of streams that hold for every way of reading, with a feed on the mock driver."""

import ctypes
import inspect
import os

import pytest
import test_follow

ctypes.CDLL(os.environ["MOCK_DRIVER"])


@pytest.fixture
def way():
    return {"gpu": 0, "depth": 4}


for module in [test_follow]:
    for name, test in inspect.getmembers(module, inspect.isfunction):
        if name.startswith("test_") and "way" in inspect.signature(test).parameters:
            globals()[name] = test
