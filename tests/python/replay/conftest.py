# SPDX-License-Identifier: MIT
import pytest

pytest.register_assert_rewrite("played")

from played import Played  # noqa: E402


@pytest.fixture
def play(name, tmp_path):
    def play(content, *options):
        (tmp_path / "samples.bin").write_bytes(content)
        return Played(name, tmp_path / "samples.bin", *options)

    return play
