# SPDX-License-Identifier: MIT
"""The processes of a run. Each moves only when it is told to, so a seed repeats its run."""

import contextlib
import ctypes
import errno
import json
import os
import select
import signal
import subprocess
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import actor
from model import require

HANG_SECONDS = 60
MOCK_DRIVER = os.environ.get("MOCK_DRIVER")


def eventually(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        require(time.monotonic() < deadline, f"it hangs until {what}")
        time.sleep(0.0005)


class Process:
    pid: int

    def state(self) -> str:
        return Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[0]

    def has_ended(self) -> bool:
        return bool(os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def settle(self) -> None:
        eventually(lambda: self.state() in "SZ", "a process waits or ends")

    def pause(self) -> None:
        """Stop it, but not with the lock on a ring's name, for which a new writer would wait."""
        while True:
            self.settle()
            os.kill(self.pid, signal.SIGSTOP)
            eventually(lambda: self.state() in "TZ", "a process stops")
            if self.state() == "Z" or not self._locks_a_name():
                return
            self.resume()

    def _locks_a_name(self) -> bool:
        return any(
            os.readlink(fd).startswith("/dev/shm/physbuf.")
            and "FLOCK" in Path(f"/proc/{self.pid}/fdinfo/{fd.name}").read_text()
            for fd in Path(f"/proc/{self.pid}/fd").iterdir()
        )

    def resume(self) -> None:
        os.kill(self.pid, signal.SIGCONT)

    def kill(self) -> None:
        raise NotImplementedError


class Reply(NamedTuple):
    error: int
    numbers: list[int]
    data: bytes


class Actor(Process):
    """A user of the library, in C or in Python. actor.py describes its requests."""

    def __init__(self, language: str, user: int, log: Callable[[str], None]) -> None:
        self.language, self.user, self.log = language, user, log
        self.slots = 0
        (their_input, requests), (replies, their_output) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if not self.pid:
            self._serve(their_input, their_output)
        os.close(their_input)
        os.close(their_output)
        self.requests, self.replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        self.call("become", 0, user)

    def _serve(self, requests: int, replies: int) -> None:
        try:
            os.dup2(requests, 0)
            os.dup2(replies, 1)
            os.closerange(3, 1024)
            if self.language == "C":
                if MOCK_DRIVER:
                    os.environ["LD_LIBRARY_PATH"] = os.path.dirname(MOCK_DRIVER)
                os.execl(os.environ["ACTOR"], "actor")
            if MOCK_DRIVER:
                ctypes.CDLL(MOCK_DRIVER)
            actor.serve(os.fdopen(0, "rb"), os.fdopen(1, "wb"))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def new_slot(self) -> int:
        self.slots += 1
        return self.slots

    def send(self, verb: str, *numbers: int, data: bytes | str = b"") -> None:
        shown = data if isinstance(data, str) else f"{len(data)} bytes" if data else ""
        self.pending = f"{self.language} {self.pid}: {verb} {list(numbers)} {shown}"
        actor.send(self.requests, verb, numbers, data.encode() if isinstance(data, str) else data)

    def receive(self, *allowed: int) -> Reply:
        """The reply, which is a success or one of the `allowed` errors."""
        require(select.select([self.replies], [], [], HANG_SECONDS)[0], f"{self.pending} hangs")
        _, (result, *numbers), data = actor.receive(self.replies)
        self.log(f"  {self.pending} -> {errno.errorcode.get(-result, '')} {numbers[:3]}")
        require(not result or -result in allowed, f"{self.pending} failed: {data[:500]!r}")
        return Reply(-result, numbers, data)

    def call(
        self, verb: str, *numbers: int, data: bytes | str = b"", allow: tuple[int, ...] = ()
    ) -> Reply:
        self.send(verb, *numbers, data=data)
        return self.receive(*allow)

    def kill(self) -> None:
        if not self.requests.closed:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            self.replies.close()
            with contextlib.suppress(BrokenPipeError):
                self.requests.close()


class Command(Process):
    """A run of physbuf(1) with --json, and with a pipe for its standard input."""

    def __init__(self, words: list[str], user: int, log: Callable[[str], None]) -> None:
        self.log, self.text = log, " ".join(words)
        other: Any = {"user": user, "group": user, "extra_groups": []}
        self.process = subprocess.Popen(
            [os.environ["PHYSBUF"], "--json", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            **(other if user != os.geteuid() else {}),
        )
        self.pid = self.process.pid
        log(f"  command {self.pid} of user {user}: {self.text}")

    def feed(self, data: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(data)

    def end_input(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.stdin = None

    def result(self, *allowed: int) -> tuple[int, dict[str, Any]]:
        """Wait for the end. Returns 0 or one of the `allowed` errors, and the JSON."""
        output, messages = self.process.communicate(timeout=HANG_SECONDS)
        self.status = self.process.returncode
        self.log(f"  command {self.pid} -> {self.status} {b' '.join(output.split())[:300]!r}")
        require(self.status in (0, 1), f"{self.text} gave status {self.status}: {messages!r}")
        result = json.loads(output)
        error = getattr(errno, result["error"]["code"]) if "error" in result else 0
        require(not error or error in allowed, f"{self.text} failed: {messages!r}")
        return error, result

    def kill(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()
