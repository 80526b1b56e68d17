"""What the benchmarks share: where the data lies, the cost of a whole process, and a row of results."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SHARED = Path(__file__).resolve().parents[2] / "shared"
RIVERS = SHARED / "data/rivers"
RIVERTEMP = Path(sys.executable).with_name("rivertemp")
ROWS = "BENCH_ROWS"  # names a file that collects the rows of several scripts


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # with the children's
    peak_mib: float  # of the largest process
    output: str

    @property
    def peak_gb(self) -> float:
        return self.peak_mib * 2**20 / 1e9


def measure(*command: object, repeats: int = 1, cwd: Path | None = None, **environment: str) -> Cost:
    """The cost of a command's quickest run."""
    costs = []
    # Every command may use every core, whatever the shell says.
    free = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    for _ in range(repeats):
        with tempfile.NamedTemporaryFile() as usage:
            # On Linux a child inherits its parent's peak memory, so a small process stands between.
            words = [sys.executable, __file__, usage.name, *map(str, command)]
            done = subprocess.run(words, cwd=cwd, env=free | environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{' '.join(words[3:])} failed:\n{done.stderr}")
            costs.append(Cost(*json.load(usage), done.stdout))
    return min(costs)


def timed(action: Callable[[], object], expected: object) -> float:
    """The wall seconds of an action, which must give this result."""
    start = time.perf_counter()
    if (result := action()) != expected:
        sys.exit(f"expected {expected}, and got {result}")
    return time.perf_counter() - start


def import_seconds() -> float:
    """The yardstick of the commands that should be quick."""
    return measure(sys.executable, "-c", "import dagster, pandas", repeats=3).wall_s


def row(
    what: str,
    figure: float | None,
    detail: str = "",
    at_most: float | None = None,
    at_least: float | None = None,
) -> None:
    """Print a figure beside its target, if it has one. None is a figure that this machine cannot measure."""
    target, verdict = "", ""
    if at_most is not None:
        target, verdict = f"≤ {at_most:g}", "holds" if figure is not None and figure <= at_most else "MISSES"
    elif at_least is not None:
        target, verdict = (
            f"≥ {at_least:g}",
            "holds" if figure is not None and figure >= at_least else "MISSES",
        )
    shown, verdict = ("", "not measured") if figure is None else (f"{figure:.3f}", verdict)
    line = f"{what:<72} {shown:>8}  {target:<7} {verdict:<12} {detail}".rstrip()
    print(line, flush=True)
    if ROWS in os.environ:
        with Path(os.environ[ROWS]).open("a") as rows:
            print(line, file=rows)


def ratio(what: str, first: float, second: float, unit: str = "s", **target: float | None) -> None:
    """A row for `first / second`. `target` is `at_most` or `at_least`."""
    row(what, first / second, f"{first:.4g} / {second:.4g} {unit}", **target)


def _run(report: str, *command: str) -> int:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    Path(report).write_text(
        json.dumps([time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_mib])
    )
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_run(*sys.argv[1:]))
