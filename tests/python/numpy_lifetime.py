# SPDX-License-Identifier: MIT
"""An array from examples/numpy_view.py shares the buffer's memory, and owns its handle."""

import errno
import gc
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
except ImportError:
    print("NumPy is not installed")
    sys.exit(77)

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples"))
import numpy_view


class View(unittest.TestCase):
    def setUp(self):
        self.file = tempfile.NamedTemporaryFile(buffering=0)
        self.addCleanup(self.file.close)
        self.file.write(np.arange(4096, dtype=np.uint32).tobytes())
        self.spec = f"file:{self.file.name}"

    def is_mapped(self):
        gc.collect()
        return Path(self.file.name).name in Path("/proc/self/maps").read_text()

    def test_the_last_view_closes_the_buffer(self):
        array = numpy_view.open_array(self.spec, np.uint32)
        column = array.reshape(64, 64)[:, 1]
        raw = memoryview(array[10:])
        del array
        self.assertTrue(self.is_mapped())
        self.assertEqual(column[63], 63 * 64 + 1)
        del column
        self.assertTrue(self.is_mapped())
        self.assertEqual(raw[0], 10)
        del raw
        self.assertFalse(self.is_mapped())

    def test_nothing_is_copied(self):
        array = numpy_view.open_array(self.spec)
        array[:2] = list(b"ab")
        self.file.seek(0)
        self.assertEqual(self.file.read(2), b"ab")
        self.file.write(b"c")
        self.assertEqual(array[2], ord("c"))

    def test_a_snapshot_does_not_hold_the_buffer(self):
        kept = numpy_view.snapshot(numpy_view.open_array(self.spec, np.uint32)[5:])
        self.assertFalse(self.is_mapped())
        self.assertEqual(kept.tolist(), list(range(5, 4096)))

    def test_a_readonly_buffer_refuses_writes(self):
        array = numpy_view.open_array(self.spec + ",readonly")
        with self.assertRaisesRegex(ValueError, "read-only"):
            array[0] = 1

    def test_a_size_that_does_not_fit_the_type_closes_the_buffer(self):
        with self.assertRaises(ValueError):
            numpy_view.open_array(self.spec + ",size=7", np.uint32)
        self.assertFalse(self.is_mapped())

    def test_a_failure_has_the_errno_and_the_message(self):
        with self.assertRaisesRegex(OSError, "unknown source") as caught:
            numpy_view.open_array("hugo:1M")
        self.assertEqual(caught.exception.errno, errno.EINVAL)

    def test_the_example_runs(self):
        output = subprocess.check_output([sys.executable, numpy_view.__file__], text=True)
        self.assertRegex(output, r"1048576 samples run from -(999|1000) to (999|1000)")


unittest.main()
