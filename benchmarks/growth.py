"""What grows with the years, on simulated data: python benchmarks/growth.py [--files 5000] [--days 365]

One more file in a full inbox, beside version 0.1.0; and the lake after daily rounds on a growing file.
The parts run side by side, so the times are CPU times. A size of 0 leaves its part out.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import time_machine
from everyday import VERSIONS, code
from measuring import RIVERTEMP, measure, ratio, row

import rivertemp_pipeline as rt
from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.defs.pruning import prune
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.stages import building, operational
from tests.studies import build, river, write_study

FIRST_DAYS = 1100  # of the growing file, which then has 35 kB


def write_log(folder: Path, day: int) -> None:
    times = pd.date_range(pd.Timestamp("2012-01-01") + pd.Timedelta(days=day), periods=24, freq="h")
    water = 14 - 8 * np.cos(2 * np.pi * day / 365) + np.sin(2 * np.pi * np.arange(24) / 24)
    water += np.random.default_rng(day).normal(0, 0.03, 24)
    lines = (f"{time:%Y-%m-%d %H:%M},{value:.2f}\n" for time, value in zip(times, water, strict=True))
    (folder / f"inbox/{day:05}.csv").write_text("time,water_temp_c\n" + "".join(lines))


def build_seconds(version: str) -> float:
    return measure(RIVERTEMP, "build", "study.yaml", cwd=Path(version), PYTHONPATH=code(version)).cpu_s


def one_more_file(files: int) -> list[float]:
    """By version, the cost of `rivertemp build` with no models. Both start from one lake of 0.1.0."""
    first, other = map(Path, VERSIONS)
    source = {"kind": "inbox", "path": "inbox", "settle_s": 0}
    write_study(first, stations=[{"station": "a", "timezone": "UTC", "sources": [source]}], models=[])
    (first / "inbox").mkdir()
    for day in range(files):
        write_log(first, day)
    build_seconds(first.name)
    shutil.copytree(first, other)

    def cost(version: str) -> float:
        if version == other.name:
            build_seconds(version)
        write_log(Path(version), files)
        return build_seconds(version)

    with ThreadPoolExecutor() as threads:
        return list(threads.map(cost, VERSIONS))


def export(days: pd.DataFrame, today: pd.Timestamp) -> bytes:
    """The hardest kind of growing file: its header has the date, and its last line changes the next day."""
    rows = days[days["date"] < today].copy()
    rows.loc[rows.index[-1], "discharge_m3s"] = np.nan
    return f"# exported on {today:%Y-%m-%d}\n{rows.to_csv(index=False)}".encode()


def kilobytes(lake: Path, *folders: str) -> float:
    files = (file for folder in folders for file in (lake / folder).rglob("*"))
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e3


def daily_rounds(count: int) -> None:
    """A forecast and the pruning each day, and a refit each month. No run history is written."""
    folder, days, lake = Path("rounds"), river(FIRST_DAYS + count), Path("rounds/lake")
    study = write_study(folder, {"a": days[:FIRST_DAYS]}, models=["ridge"], schemes=["no_discharge"])
    workspace, dates = build(study, lake, "scores"), list(days["date"][FIRST_DAYS:])
    sizes, given = [], {}
    with open_instance(workspace.lake) as instance:
        for today in dates:
            with time_machine.travel(f"{today:%Y-%m-%d}T07:00Z"):
                (folder / "a.csv").write_bytes(data := export(days, today))
                if today.day == 1:
                    operational.announce(refit := operational.Refitted.of(workspace, today.date()))
                    building.build(refit, until=operational.last_stages(refit))
                run_round(workspace, scheduled=True)
                prune(workspace, instance)
            given[today] = data
            sizes.append(kilobytes(lake, "test", "_raw", "_deltas", "_records", "_history", "_cache"))

    if not set(given.values()) <= set(workspace.lake.read_all(workspace.lake.raw_files())):
        sys.exit("a version of the file was lost")
    if not all(rt.explain(workspace, "a", day.date()).reproduced for day in dates[::60]):
        sys.exit("an old forecast was not reproduced")
    what, whole, third = f"{count} daily rounds", sum(map(len, given.values())) / 1e3, (count - 1) // 3
    raw = kilobytes(lake, "_raw", "_deltas")
    ratio(f"{what}: the raw files against the newest version", raw, len(data) / 1e3, "kB", at_most=3)
    ratio(f"{what}: all versions, if kept whole, against the raw files", whole, raw, "kB")
    late, early = sizes[-1] - sizes[-1 - third], sizes[third] - sizes[0]
    ratio(f"{what}: the lake's growth, last third against first", late, early, "kB", at_most=1.1)
    row(f"{what}: the lake's growth a day, with the forecast, kB", (sizes[-1] - sizes[0]) / (count - 1))
    row(f"{what}: monthly refits that are left", len(operational.refit_origins(workspace)), at_most=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--days", type=int, default=365)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ThreadPoolExecutor() as threads:
        inbox = threads.submit(one_more_file, options.files) if options.files else None
        if options.days:
            daily_rounds(options.days)
        if inbox:
            what = f"one more file in an inbox of {options.files:,}, 0.1.0 against now, CPU time"
            ratio(what, *inbox.result(), at_least=10)


if __name__ == "__main__":
    main()
