# SPDX-License-Identifier: MIT
"""Follow streams through their whole lives, in C, Python and the command. See tests/README.md."""

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
import traceback
from collections import Counter

from consumers import STYLES
from processes import MOCK_DRIVER
from world import MEMORIES, World

import physbuf

RUNS = 10  # for memory that processes share; other memory has fewer events, and gets half
HISTORY_SHOWN = 40


def is_available(kind: str) -> bool:
    if kind == "huge":
        name = f"lifecycle-{os.getpid()}"
        try:
            physbuf.open(f"huge:{2 * MEMORIES[kind].size},page=2M,name={name}").close()
        except OSError:
            return False
        physbuf.unlink(name)
    return kind != "gpu" or bool(MOCK_DRIVER)


def run(kind: str, seed: int, seen: Counter[str], verbose: bool) -> bool:
    world = World(MEMORIES[kind], f"{kind} {seed}", seen)
    try:
        with contextlib.closing(world):
            world.run()
    except Exception:
        print(*world.history[0 if verbose else -HISTORY_SHOWN :], sep="\n")
        traceback.print_exc(file=sys.stdout)
        print(f"FAILED: to repeat it, give --memory {kind} --seed {seed} --verbose\n", flush=True)
        return False
    return True


def unseen(seen: Counter[str]) -> list[str]:
    """What the runs should have met, so that passing means something."""
    ends = ["finished", "abandoned", "no loss", "drops", "memory taken", "start missed"]
    expected = [f"read to the end: {end}" for end in ends]
    expected += ["EBUSY", "copied", "name taken", "a writer was held back", "intact: record"]
    expected += ["a held span went stale", "wrong bytes taken back"]
    expected += ["another user's memory taken"] * (not os.geteuid())
    for language, styles in STYLES.items():
        expected += [f"intact: {language}, {s}" for s in styles if MOCK_DRIVER or "feed" not in s]
    return [outcome for outcome in expected if not seen[outcome]]


def tally(name: str, passed: bool) -> bool:
    """Count a case, as scripts/tally.sh does."""
    line = f"{'pass' if passed else 'fail'} lifecycle: {name}"
    print(line, flush=True)
    with open(os.environ.get("RESULTS", os.devnull), "a") as results:
        print(line, file=results)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", choices=MEMORIES, help="only this kind")
    parser.add_argument("--seed", type=int, help="the first seed")
    parser.add_argument("--runs", type=int, help="for each kind of memory")
    parser.add_argument("--verbose", action="store_true", help="show all of a run that fails")
    given = parser.parse_args()
    is_default = given.seed is None and not given.runs

    seen: Counter[str] = Counter()
    passed = True
    with tempfile.TemporaryDirectory() as directory:  # from which another user can run the command
        os.chmod(directory, 0o755)
        os.environ["PHYSBUF"] = shutil.copy(os.environ["PHYSBUF"], directory)
        for kind in [given.memory] if given.memory else filter(is_available, MEMORIES):
            runs = RUNS // (1 if MEMORIES[kind].shared else 2) if is_default else given.runs or 1
            seeds = range(given.seed or 0, (given.seed or 0) + runs)
            failures = sum(not run(kind, seed, seen, given.verbose) for seed in seeds)
            passed &= tally(f"{kind} memory", not failures)
    if given.verbose:
        print(*(f"{count:7} {outcome}" for outcome, count in sorted(seen.items())), sep="\n")
    if is_default and not given.memory:
        for outcome in unseen(seen):
            print("no run has this outcome:", outcome)
        passed &= tally("every outcome occurs", not unseen(seen))
    return not passed


if __name__ == "__main__":
    sys.exit(main())
