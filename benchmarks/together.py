"""Runs benchmarks in turn, whatever becomes of each, and ends with one table of their rows.

python benchmarks/together.py grid "pinn speed" ...
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import ROWS


def main(benchmarks: list[str]) -> None:
    with tempfile.NamedTemporaryFile("r") as rows:
        table = ""
        for benchmark in benchmarks:
            script, *arguments = benchmark.split()
            print(f"\n== {benchmark}", flush=True)
            command = [sys.executable, Path(__file__).with_name(f"{script}.py"), *arguments]
            start = time.perf_counter()
            failed = subprocess.call(command, env=os.environ | {ROWS: rows.name})
            table += (
                f"\n{benchmark}: {'FAILED after ' if failed else ''}{time.perf_counter() - start:.0f} s\n"
            )
            table += rows.read()
    misses, failures = table.count("MISSES"), table.count("FAILED")
    print(f"\n== Results\n{table}")
    print(f"{table.count(' holds')} targets hold, {misses} miss; {failures} scripts failed")
    sys.exit(bool(misses or failures))


if __name__ == "__main__":
    main(sys.argv[1:])
