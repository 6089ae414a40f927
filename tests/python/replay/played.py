# SPDX-License-Identifier: MIT
"""What a reader gets from physbuf replay. PHYSBUF is the command."""

import contextlib
import errno
import os
import subprocess

import numpy

import physbuf

COMMAND = os.environ["PHYSBUF"]
DATA = bytes(i % 251 for i in range(9600))


class Played:
    """Replays `path` to a reader. `header` is None if no ring was made."""

    def __init__(self, name, path, *options, stdin=None):
        self.header, self.blocks = None, []
        command = [COMMAND, "replay", "--readers", "1", "--memory", "1M", *options, path, name]
        with subprocess.Popen(command, stdin=stdin, stderr=subprocess.PIPE, text=True) as replay:
            try:
                while self.header is None and replay.poll() is None:
                    self.read(name)
                self.said, self.status = replay.stderr.read(), replay.wait()
            finally:
                replay.kill()
        self.data = b"".join(bytes(block) for block in self.blocks)

    def read(self, name):
        try:
            with physbuf.attach(name, timeout=0.02) as ring:
                self.header = dict(ring.header)
                self.blocks.extend(ring.blocks(4800))
        except OSError as error:
            assert error.errno in (errno.ETIMEDOUT, errno.ENOENT, errno.EOWNERDEAD)

    @property
    def array(self):
        return numpy.concatenate([block.array for block in self.blocks])

    def gives(self, data, **keys):
        assert (self.status, self.said) == (0, "")
        assert self.data == data
        assert self.header == {key: str(value) for key, value in keys.items()}

    def fails(self, *words):
        assert (self.status, self.data) == (1, b"")
        assert all(word in self.said for word in words), self.said


@contextlib.contextmanager
def looping(name, path, *options):
    """Gives the process and the ring of a replay that never ends."""
    command = [COMMAND, "replay", "--loop", "--readers", "1", "--memory", "1M"]
    with subprocess.Popen([*command, *options, path, name]) as replay:
        try:
            with physbuf.attach(name, timeout=60) as ring:
                yield replay, ring
        finally:
            replay.terminate()
