"""The Python functions, explain, the scenarios and the report, each on an input and on ten times that input.

    python benchmarks/tenfold.py [imports] [functions] [years] [stations]

imports    what `import rivertemp_pipeline` loads
functions  rt.read, rt.forecast, rt.reconstruct and rt.fit
years      explain, scenarios and the report, for 3 and 30 years of the Rhône at Sion
stations   the same, for the last 2 and 20 stations of us90

Each figure is the CPU time of the quickest of several calls in this process, so imports do not count. The
studies have ridge and persistence, and one scheme. The logger file of `rt.read` is simulated.
"""

import logging
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from measuring import RIVERS, measure, ratio, row
from threadpoolctl import threadpool_limits

import rivertemp_pipeline as rt
from rivertemp_pipeline.engine.materialize import materialize_all
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.stages import graph

Action = Callable[[], object]

LOADED = "import sys, rivertemp_pipeline; print(len({'dagster', 'torch'} & set(sys.modules)))"
STUDY = {
    "models": ["persistence", "ridge"],
    "schemes": ["with_discharge"],
    "scenarios": [{"name": "Warmer", "air_change_c": 2}, {"name": "Drier", "discharge_factor": 0.7}],
}


def cpu_s(action: Action) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def compare(what: str, small: Action, large: Action, repeats: int = 3) -> None:
    """The two take turns, so that a busy moment of the machine counts against both."""
    small()
    times = np.min([(cpu_s(large), cpu_s(small)) for _ in range(repeats)], axis=0)
    ratio(what, *times, "CPU-s", at_most=11)


def river(path: str) -> pd.DataFrame:
    return pd.read_csv(RIVERS / path, index_col="date", parse_dates=True)


def rhone(years: int) -> pd.DataFrame:
    return river("swiss3/rhone-sion.csv").tail(365 * years)


def us90(count: int) -> dict[str, pd.DataFrame]:
    names = pd.read_csv(RIVERS / "us90/stations.csv")["station"].tail(count)
    return {name: river(f"us90/{name}.csv") for name in names}


def logger_file(years: int) -> str:
    """Every quarter of an hour: the river's daily means, with a daily cycle and noise."""
    water = rhone(years)["water_temp_c"].resample("15min").interpolate()
    water += np.sin(np.arange(len(water)) * np.pi / 48) + np.random.default_rng(0).normal(0, 0.02, len(water))
    water.round(2).rename_axis("time").to_csv(name := f"logger-{years}.csv")
    return name


def with_gaps(days: pd.DataFrame) -> pd.DataFrame:
    """A month is missing in every ten."""
    return days.assign(water_temp_c=days["water_temp_c"].mask(np.arange(len(days)) % 300 >= 270))


def imports() -> None:
    loaded = int(measure(sys.executable, "-c", LOADED).output)
    row("import rivertemp_pipeline, how many of Dagster and torch it loads", loaded, at_most=0)


def functions() -> None:
    def both(what: str, function: Callable, inputs: list, repeats: int = 3, **keywords: object) -> None:
        compare(what, *(partial(function, each, **keywords) for each in inputs), repeats)

    files, records = [logger_file(1), logger_file(10)], [rhone(3), rhone(30)]
    both("rt.read, 10 years against 1", rt.read, files, timezone="UTC")
    both("rt.read into days, 10 years against 1", rt.read, files, timezone="UTC", daily=True)
    both("rt.forecast, 30 years against 3", rt.forecast, records, latitude=46)
    both("rt.reconstruct, 30 years against 3", rt.reconstruct, list(map(with_gaps, records)), latitude=46)
    both("rt.fit, 30 years against 3", rt.fit, records, repeats=1)
    both("rt.fit, 20 stations against 2", rt.fit, [us90(2), us90(20)], repeats=1, scheme="no_discharge")


def actions(name: str, records: dict[str, pd.DataFrame]) -> dict[str, Action]:
    """Build a study and issue its forecast. A stage's action makes its files again, without writing them."""
    for station, days in records.items():
        days.to_csv(f"{name}-{station}.csv")
    entries = [{"station": station, "sources": f"{name}-{station}.csv"} for station in records]
    Path(f"{name}.yaml").write_text(yaml.safe_dump({"name": name, "stations": entries, **STUDY}))
    study = rt.open_study(f"{name}.yaml", "lake")
    staleness = StalenessCheck(study, stages := graph.stages(study.study))
    materialize_all(staleness, stages)
    run_round(study)

    def make(word: str) -> None:
        for stage in (stage for stage in stages if word in stage.name):
            for station in staleness.partitions(stage):
                for target in staleness.targets(stage, station):
                    target.make()

    def explain() -> None:
        assert rt.explain(study, list(records)[-1]).reproduced

    return {
        "explain of one forecast": explain,
        "the scenarios' fits and tables": partial(make, "scenario"),
        "the report's page": partial(make, "report"),
    }


def studies(sizes: str, small: dict[str, Action], large: dict[str, Action]) -> None:
    for what in small:
        compare(f"{what}, {sizes}", small[what], large[what], repeats=2)


def years() -> None:
    studies("30 years against 3", *(actions(f"years-{count}", {"sion": rhone(count)}) for count in (3, 30)))


def stations() -> None:
    studies("20 stations against 2", *(actions(f"stations-{count}", us90(count)) for count in (2, 20)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (imports, functions, years, stations)}
    logging.getLogger("rivertemp").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        for part in sys.argv[1:] or parts:
            parts[part]()
