"""What the ensemble costs: python benchmarks/ensemble.py [speed] [scale]

speed  `rivertemp build` of us9 under both schemes, against the base LSTM of peers.py under one
scale  the fit of us90 against that of us9, in time and peak memory

Each side is a whole process, so run it on idle cores.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.protocol import StationDays
from tests.studies import write_study

SHARED = Path(__file__).resolve().parents[2] / "shared"
RIVERS = SHARED / "data" / "rivers"


def measure(*command):
    """Wall seconds, CPU seconds and peak MiB."""
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(what, first, second, target):
    print(f"{what}: {first:.1f} / {second:.1f} = {first / second:.2f} (target: under {target})")


def speed():
    folder = RIVERS / "us9"
    with tempfile.TemporaryDirectory() as scratch:
        study = write_study(scratch, stations=str(folder / "stations.csv"), models=["ensemble"])
        own = measure(
            Path(sys.executable).with_name("rivertemp"), "build", study, "--lake", f"{scratch}/lake"
        )
    peer = measure(sys.executable, "-B", SHARED / "baselines" / "peers.py", folder, "lstm")
    compare("wall seconds, build against base LSTM", own[0], peer[0], 1)
    compare("CPU seconds, build against base LSTM", own[1], peer[1], 1)


def scale():
    small, large = (measure(sys.executable, __file__, "fit", RIVERS / name) for name in ("us9", "us90"))
    compare("CPU seconds, us90 against us9", large[1], small[1], 11)
    compare("peak MiB, us90 against us9", large[2], small[2], 1.5)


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
