"""What users wait for every day, with the default models: python benchmarks/everyday.py [PART ...]

builds    the first build of us90, and its build after a new day, beside version 0.1.0
commands  build, publish, audit and forecast: us90 against us9 and version 0.1.0; the quick commands
ui        "Materialize all" with nothing to do on us9, beside version 0.1.0, and other waits in the UI
demo      `rivertemp demo`

Each version runs with its own defaults. The older code comes from git.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from measuring import RIVERS, RIVERTEMP, Cost, import_seconds, measure, ratio, row, timed

from tests.ui import open_ui

ROOT, RELEASED = Path(__file__).resolve().parents[1], "7315fb9"
VERSIONS = ("released", "current")
NUMBER = "metrics/study/ensemble/with_discharge/test/past/1/all/rmse_c"


@cache
def code(version: str) -> str:
    if version == "current":
        return str(ROOT)
    archive = subprocess.check_output(["git", "archive", RELEASED, "rivertemp_pipeline"], cwd=ROOT)
    Path("code").mkdir()
    subprocess.run(["tar", "-x"], input=archive, cwd="code", check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "code"], check=True)
    return str(Path("code").resolve())


def run(rivers: str, version: str, command: str, *words: str, repeats: int = 1) -> Cost:
    words = (command, "study.yaml", *words)
    return measure(RIVERTEMP, *words, repeats=repeats, cwd=Path(version, rivers), PYTHONPATH=code(version))


def supply(rivers: str, version: str, days_short: int) -> None:
    (folder := Path(version, rivers)).mkdir(parents=True, exist_ok=True)
    (folder / "study.yaml").write_text("name: everyday\nstations: stations.csv\n")
    (folder / "stations.csv").write_bytes((RIVERS / rivers / "stations.csv").read_bytes())
    for station in stations(rivers):
        lines = (RIVERS / rivers / f"{station}.csv").read_text().splitlines(keepends=True)
        (folder / f"{station}.csv").write_text("".join(lines[: len(lines) - days_short]))


def stations(rivers: str) -> list[str]:
    return list(pd.read_csv(RIVERS / rivers / "stations.csv", dtype=str)["station"])


@cache
def first_build(rivers: str, version: str) -> Cost:
    supply(rivers, version, days_short=1)
    return run(rivers, version, "build")


def new_day(version: str) -> tuple[Cost, float]:
    """The build's cost, and the megabytes that it adds to the run history."""

    def history() -> float:
        files = Path(version, "us90/data_lake/_dagster").rglob("*")
        return sum(file.stat().st_size for file in files if file.is_file()) / 1e6

    supply("us90", version, days_short=0)
    before = history()
    return run("us90", version, "build"), history() - before


def builds() -> None:
    first_build("us9", "current")  # compiles what a user's machine compiles only once
    old, new = (first_build("us90", version) for version in VERSIONS)
    ratio("first build of us90, 0.1.0 against now", old.wall_s, new.wall_s, at_least=1.5)
    (old, old_history), (new, new_history) = map(new_day, VERSIONS)
    ratio("build after a new day, 0.1.0 against now", old.wall_s, new.wall_s, at_least=3)
    ratio("  the same in CPU time", old.cpu_s, new.cpu_s, "CPU-s")
    ratio("that build's run history, 0.1.0 against now", old_history, new_history, "MB", at_least=10)


def commands() -> None:
    costs = {"first build": [first_build(rivers, "current") for rivers in ("us9", "us90")]}
    first_build("us90", "released")
    for command, *words in (("publish", "v1"), ("audit", "v1"), ("forecast",)):
        costs[command] = [run(rivers, "current", command, *words) for rivers in ("us9", "us90")]
        old, new = run("us90", "released", command, *words), costs[command][1]
        ratio(f"{command} of us90, 0.1.0 against now", old.wall_s, new.wall_s, at_least=1)
    for what, (few, many) in costs.items():
        ratio(f"{what}, us90 against us9", many.wall_s, few.wall_s, at_most=11)
        row(f"{what} of us90, peak GB of the largest process", many.peak_gb, at_most=2)
    imports = import_seconds()
    quick = {"build with nothing to do": ["build"], "tracing a number": ["audit", "v1", NUMBER]}
    for what, words in quick.items():
        seconds = run("us90", "current", *words, repeats=3).wall_s
        ratio(f"{what}, us90, against importing Dagster and pandas", seconds, imports, at_most=3)


def waits(version: str) -> dict[str, float]:
    first_build("us9", version)
    folder, station, start = Path(version, "us9").resolve(), stations("us9")[0], time.perf_counter()
    with (
        patch.dict(os.environ, PYTHONPATH=code(version)),
        open_ui(folder / "study.yaml", folder / "data_lake", folder / "ui.log") as ui,
    ):
        found = {"start to a loaded graph": time.perf_counter() - start}
        found["Materialize all with nothing to do"] = timed(ui.materialize_all, "COMPLETED_SUCCESS")
        found["the backfill job with nothing to do"] = timed(
            lambda: ui.launch("everyday_backfill")["status"], "SUCCESS"
        )
        (folder / f"data_lake/everyday/daily/{station}.parquet").unlink()
        found["one station's daily table"] = timed(
            lambda: ui.launch(assets=[["everyday", "daily"]], station=station)["status"], "SUCCESS"
        )
    return found


def ui() -> None:
    old, new = map(waits, VERSIONS)
    for what, seconds in new.items():
        target = 5 if what.startswith("Materialize all") else None
        ratio(f"UI, {what}, 0.1.0 against now", old[what], seconds, at_least=target)


def demo() -> None:
    cost = measure(RIVERTEMP, "demo", NUMBA_CACHE_DIR=str(Path("compiled").resolve()))
    row("the demo, with no compiled code at hand, seconds", cost.wall_s, at_most=120)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (builds, commands, ui, demo)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in sys.argv[1:] or parts:
            parts[part]()
