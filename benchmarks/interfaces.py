"""What a user waits for besides training: at the command line, in Python and in the UI.

    python benchmarks/interfaces.py [light] [years] [stations] [ui]

light     what `--help` and `read` of a small file load
years     a build of 30 years against 3
stations  us90 against us9, through the commands and the Python functions
ui        the UI on both
"""

import os
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache
from pathlib import Path

import pandas as pd
from measuring import RIVERS, RIVERTEMP, Cost, import_seconds, measure, ratio, row, timed

from tests.studies import write_study
from tests.ui import open_ui

SETS = ("us9", "us90")
NUMBER = "metrics/study/ensemble/with_discharge/test/past/1/all/rmse_c"
DEFAULTS = {"models": None, "schemes": ["with_discharge"]}
READ_TABLE = """
import sys
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages.exporting import read_table
read_table(open_study(sys.argv[1]), sys.argv[2])
"""


@cache
def study(name: str) -> Path:
    return write_study(
        Path(name).resolve(), name=name, stations=str(RIVERS / name / "stations.csv"), **DEFAULTS
    )


@cache
def built(name: str) -> Cost:
    return measure(RIVERTEMP, "build", study(name))


def growth(what: str, small: Cost, large: Cost, memory: float | None = 1.5) -> None:
    ratio(f"{what}, us90 against us9", large.wall_s, small.wall_s, at_most=11)
    ratio(f"{what}, us90 against us9, peak memory", large.peak_mib, small.peak_mib, "MiB", at_most=memory)


def light() -> None:
    imports = import_seconds()
    for words in (["--help"], ["read", RIVERS / "us9/red-river.csv"]):
        # -X importtime names each module on standard error.
        log = measure(
            "sh", "-c", '"$@" 2>&1', "sh", sys.executable, "-X", "importtime", RIVERTEMP, *words
        ).output
        loaded = {line.split("|")[-1].strip() for line in log.splitlines() if line.startswith("import time:")}
        assert "rivertemp_pipeline.cli" in loaded, log
        row(
            f"{words[0]}, how many of Dagster and torch it loads",
            len(loaded & {"dagster", "torch"}),
            at_most=0,
        )
        ratio(f"{words[0]}, against imports", measure(RIVERTEMP, *words, repeats=3).wall_s, imports)


def years() -> None:
    days, seconds = pd.read_csv(RIVERS / "swiss3/rhone-sion.csv"), {}
    for count in (30, 3):  # anything left to compile counts against the longer
        file = write_study(f"years-{count}", {"a": days.tail(365 * count)}, name=f"years-{count}", **DEFAULTS)
        seconds[count] = measure(RIVERTEMP, "build", file).wall_s
    ratio("build, 30 years against 3", seconds[30], seconds[3], at_most=11)


def stations() -> None:
    def both(*command: object, after: tuple = ()) -> list[Cost]:
        return [measure(*command, study(name), *after) for name in SETS]

    growth("build", *map(built, SETS))
    for name in SETS:
        Path("lake", name, "report.html").unlink()
    growth("build of the report's page alone", *both(RIVERTEMP, "build"))
    for command in ("publish", "audit"):
        growth(command, *both(RIVERTEMP, command, after=("v1",)))
    growth("Python, read_table of metrics", *both(sys.executable, "-c", READ_TABLE, after=("metrics",)), None)
    growth("Python, read_table of daily", *both(sys.executable, "-c", READ_TABLE, after=("daily",)), None)
    many, imports = study("us90"), import_seconds()
    quick = {"build with nothing to do": ["build", many], "tracing a number": ["audit", many, "v1", NUMBER]}
    for what, words in quick.items():
        ratio(
            f"{what}, us90, against imports", measure(RIVERTEMP, *words, repeats=3).wall_s, imports, at_most=3
        )


def waits(name: str) -> dict[str, float]:
    built(name)
    start, station = time.perf_counter(), pd.read_csv(RIVERS / name / "stations.csv")["station"][0]
    with open_ui(study(name), Path("lake").resolve(), Path("ui.log").resolve()) as ui:
        loaded = time.perf_counter() - start
        Path("lake", name, "daily", f"{station}.parquet").unlink()
        return {
            "start to a loaded graph": loaded,
            "one station's daily table": timed(
                lambda: ui.launch(assets=[[name, "daily"]], station=station)["status"], "SUCCESS"
            ),
            "the backfill job with nothing to do": timed(
                lambda: ui.launch(f"{name}_backfill")["status"], "SUCCESS"
            ),
            "Materialize all with nothing to do": timed(ui.materialize_all, "COMPLETED_SUCCESS"),
        }


def ui() -> None:
    few, many = map(waits, SETS)
    for what, seconds in many.items():
        ratio(f"UI, {what}, us90 against us9", seconds, few[what], at_most=11)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (light, years, stations, ui)}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["RIVERTEMP_LAKE"] = str(Path(folder, "lake"))
        for part in sys.argv[1:] or parts:
            parts[part]()
