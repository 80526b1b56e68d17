"""Ten years of simulated ten-minute logs against one year, from the inbox to the daily table and the plot.

python benchmarks/logger_years.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import ratio

from rivertemp_pipeline.engine.materialize import materialize_all
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages import graph
from tests.studies import write_study


def write_logs(inbox: Path, years: int) -> int:
    """Two probes with occasional faults, in weekly pulls of our own logger that overlap by a day."""
    random = np.random.default_rng(0)
    times = pd.date_range("2015-01-01", periods=years * 365 * 144, freq="10min", tz="UTC").repeat(2)
    day = np.arange(len(times)) // 2 / 144
    water = (
        14 - 8 * np.cos(2 * np.pi * day / 365) + np.sin(2 * np.pi * day) + random.normal(0, 0.03, len(day))
    )
    water[random.random(len(day)) < 0.002] = -127
    water[random.random(len(day)) < 0.001] += 6
    rows = pd.DataFrame(
        {"time": times, "probe": ["a", "b"] * (len(day) // 2), "water_temp_c": water.round(2)}
    )
    rows = rows.assign(fault="", supply_v=3.3, sequence=rows.index)
    for start in range(0, len(rows), 7 * 288):
        head = f"# rivertemp logger file, format 1\n# log: 0000000A\n# next: {start + 8 * 288}\n"
        (inbox / f"{start:08}.csv").write_text(head + rows[start : start + 8 * 288].to_csv(index=False))
    return len(rows)


def cpu_seconds(folder: Path, lake: str) -> float:
    workspace = open_study(folder / "study.yaml", folder / lake)
    stages = graph.needed_for(graph.stages(workspace.study), ["daily", "figures/flags"])
    start = time.process_time()
    materialize_all(StalenessCheck(workspace, stages, refresh=True), stages)
    return time.process_time() - start


def main() -> None:
    best = {}
    for years in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "inbox").mkdir()
            count = write_logs(folder / "inbox", years)
            source = {"kind": "inbox", "path": "inbox", "settle_s": 0}
            station = {"station": "a", "timezone": "Europe/Zurich", "sources": [source]}
            write_study(folder, stations=[station])
            # The best of several, so that imports do not flatter the ratio by slowing the first.
            best[years] = min(cpu_seconds(folder, f"lake{repeat}") for repeat in range(3))
            print(f"{years:2} year(s), {count:9,} readings: {best[years]:.2f} s of CPU")
    ratio("ten-minute logs, 10 years against 1, CPU time", best[10], best[1], at_most=11)


if __name__ == "__main__":
    main()
