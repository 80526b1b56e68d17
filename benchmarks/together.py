"""Runs benchmarks, whatever becomes of each, and ends with one table of their rows.

    python benchmarks/together.py [--side-by-side] grid "pinn speed" ...

`--side-by-side` runs one on each core. It suits those that measure accuracy, and not time.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import ROWS


def run(benchmark: str) -> str:
    """Print a benchmark's output when it ends, and return its rows."""
    script, *arguments = benchmark.split()
    command, start = (
        [sys.executable, Path(__file__).with_name(f"{script}.py"), *arguments],
        time.perf_counter(),
    )
    with tempfile.NamedTemporaryFile("r") as rows:
        done = subprocess.run(command, env=os.environ | {ROWS: rows.name}, stdout=subprocess.PIPE, text=True)
        print(f"\n== {benchmark}\n{done.stdout}", end="", flush=True)
        outcome = "FAILED after " if done.returncode else ""
        return f"\n{benchmark}: {outcome}{time.perf_counter() - start:.0f} s\n{rows.read()}"


def main(words: list[str]) -> None:
    benchmarks = [word for word in words if word != "--side-by-side"]
    with ThreadPoolExecutor(1 if benchmarks == words else os.cpu_count()) as threads:
        table = "".join(threads.map(run, benchmarks))
    misses, failures = table.count("MISSES"), table.count("FAILED")
    print(f"\n== Results\n{table}")
    print(f"{table.count(' holds')} targets hold, {misses} miss; {failures} scripts failed")
    sys.exit(bool(misses or failures))


if __name__ == "__main__":
    main(sys.argv[1:])
