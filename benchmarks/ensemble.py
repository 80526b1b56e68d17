"""What the ensemble costs: python benchmarks/ensemble.py [speed] [scale]

speed  `rivertemp build` of us9 under both schemes, against the base LSTM of peers.py under one
scale  the fit of us90 against that of us9, in time and peak memory

Each side is a whole process, so run it on idle cores.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import RIVERS, RIVERTEMP, SHARED, measure, ratio

from rivertemp_pipeline import windows
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.protocol import StationDays
from tests.studies import write_study


def speed():
    folder = RIVERS / "us9"
    with tempfile.TemporaryDirectory() as scratch:
        study = write_study(scratch, stations=str(folder / "stations.csv"), models=["ensemble"])
        own = measure(RIVERTEMP, "build", study, "--lake", f"{scratch}/lake")
    peer = measure(sys.executable, "-B", SHARED / "baselines" / "peers.py", folder, "lstm")
    ratio("ensemble, build against the base LSTM", own.wall_s, peer.wall_s, at_most=1)
    ratio("ensemble, the same in CPU time", own.cpu_s, peer.cpu_s, at_most=1)


def scale():
    small, large = (measure(sys.executable, __file__, "fit", RIVERS / name) for name in ("us9", "us90"))
    ratio("ensemble's fit, us90 against us9, CPU time", large.cpu_s, small.cpu_s, at_most=11)
    ratio("ensemble's fit, us90 against us9, peak memory", large.peak_mib, small.peak_mib, "MiB", at_most=1.5)


def fit(folder):
    histories = []
    for row in pd.read_csv(folder / "stations.csv", parse_dates=["test_start"]).itertuples():
        daily = pd.read_csv(folder / f"{row.station}.csv", parse_dates=["date"])
        days = windows.before(windows.calendar_days(daily, "with_discharge"), row.test_start)
        histories.append(StationDays(row.station, days))
    Ensemble().fit({}, histories)


if __name__ == "__main__":
    if sys.argv[1:2] == ["fit"]:
        fit(Path(sys.argv[2]))
    else:
        for part in sys.argv[1:] or ("speed", "scale"):
            {"speed": speed, "scale": scale}[part]()
