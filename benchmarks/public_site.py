"""What the public site adds to a round: python benchmarks/public_site.py

One simulated station is built and forecast, with two standards. It is then published under many names, each
of which reads that station's files from the lake again.
"""

import resource
import sys
import tempfile
import time
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import yaml

import rivertemp_pipeline as rt
from rivertemp_pipeline.demo import basin
from rivertemp_pipeline.forecasting.issuing import run_round
from rivertemp_pipeline.forecasting.publication import write_site

STANDARDS = [{"statistic": "daily_mean", "limit_c": 24}, {"statistic": "weekly_mean", "limit_c": 22}]


class Copies(rt.Workspace):
    def path(self, *parts: str, suffix: str = ".parquet") -> str:
        return super().path(
            *("s0" if part in self.study.by_station else part for part in parts), suffix=suffix
        )


def study_of(folder: Path, count: int) -> rt.Workspace:
    stations = [
        {"station": f"s{n}", "latitude": -27 + n * 7 % 101 / 30, "longitude": -51 + n * 13 % 97 / 20}
        for n in range(count)
    ]
    keys = {"sources": "river.csv", "models": "ridge", "schemes": "no_discharge", "standards": STANDARDS}
    (folder / "study.yaml").write_text(yaml.safe_dump({"name": "copies", "stations": stations, **keys}))
    return rt.open_study(folder / "study.yaml", folder / "lake")


def measure(folder: Path) -> None:
    days = pd.date_range(end=date.today() - timedelta(days=1), periods=1461, name="date")
    basin.river(basin.GAUGES[1], basin.weather(days)).round(2).to_csv(folder / "river.csv")
    rt.build(one := study_of(folder, 1))
    (issue,) = run_round(one)
    for count in (100, 1000):
        workspace, start = Copies(study_of(folder, count).study, one.lake), time.process_time()
        write_site(workspace, [replace(issue, station=name) for name in workspace.stations], folder / "site")
        seconds, size = time.process_time() - start, sum(f.stat().st_size for f in folder.glob("site/**/*.*"))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"{count} stations: {seconds:.1f} CPU s, a peak of {peak:.0f} MB, {size / 1e6:.1f} MB written")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(temporary))
