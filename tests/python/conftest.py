# SPDX-License-Identifier: MIT
import contextlib
import os
import subprocess
import sys
import textwrap
import uuid

import pytest

import physbuf


def pytest_runtest_logreport(report):
    """Count each case, as scripts/tally.sh does."""
    if "RESULTS" in os.environ and (report.when == "call" or not report.passed):
        result = {"passed": "pass", "failed": "fail", "skipped": "skip"}[report.outcome]
        with open(os.environ["RESULTS"], "a") as results:
            print(result, report.nodeid, file=results)


@pytest.fixture
def name():
    """For a buffer and a ring."""
    name = f"pytest-{uuid.uuid4().hex}"
    yield name
    with contextlib.suppress(FileNotFoundError):
        physbuf.unlink(name)
    with contextlib.suppress(OSError):
        physbuf.attach(name).close()


@pytest.fixture(params=[{}, {"copy": False}], ids=["copied", "in-place"])
def way(request):
    """Options of blocks(). driver/ runs the tests that take this again, with a feed."""
    return request.param


@pytest.fixture
def copies_in_python(monkeypatch):
    """Read host rings as rings in GPU memory are read, so that a test can act during the copy."""
    monkeypatch.setattr(physbuf._ring, "HostReader", physbuf.Reader)


@pytest.fixture
def run():
    """Runs a program in an interpreter of its own, which must end normally. Returns its output."""

    def run(program, *arguments):
        command = [sys.executable, "-B", "-c", textwrap.dedent(program), *arguments]
        result = subprocess.run(command, capture_output=True, text=True, timeout=200)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return run
