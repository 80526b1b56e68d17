"""Write old_project.tar.xz: a project of simulated rivers, as commit 7315fb9 left it.

The file stands for the data that users have stored, so never write it again with later code. It was made by

    git worktree add /tmp/released 7315fb9
    python tests/upgrade/make_old_project.py /tmp/released
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

PROJECT = Path("/tmp/rivers")
STUDY = """\
name: rivers
simulated: true
timezone: Etc/GMT+5
stations:
  - station: upper
  - station: lower
    sources:
      - lower-weather.csv
      - {kind: inbox, path: inbox, settle_s: 0}
"""
# The command, with its clock set to noon at the stations on the day given first.
AT_NOON = """
import sys, time_machine
time_machine.travel(sys.argv.pop(1) + "T17:00Z").start()
from rivertemp_pipeline.cli import main
main()
"""


def river(seed):
    random, dates = np.random.default_rng(seed), pd.date_range("2020-09-01", "2021-06-03", name="date")
    season = pd.Series(-np.cos(2 * np.pi * (dates.day_of_year - 20) / 365.25), dates)
    weather = pd.Series(random.normal(size=len(dates)), dates)
    air = 13 + 9 * season + 6 * weather.ewm(alpha=0.4).mean()
    water = (4 + 0.75 * air).ewm(alpha=0.3).mean() + random.normal(0, 0.1, len(dates))
    flow = np.exp(2 - 0.5 * season - weather.shift(fill_value=0).ewm(alpha=0.2).mean())
    return pd.DataFrame({"water_temp_c": water, "air_temp_c": air, "discharge_m3s": flow}).round(2)


def write_log(name, days, first, last):
    """A reading every two hours, with a daily cycle."""
    water = days["water_temp_c"].resample("2h").ffill()
    water += 0.5 * np.sin(2 * np.pi * (water.index.hour - 9) / 24)
    water[first:last].round(2).rename_axis("time").to_csv(PROJECT / "inbox" / name)


def write_days(upper, lower, last):
    upper[:last].to_csv(PROJECT / "upper.csv")
    lower[:last].drop(columns="water_temp_c").to_csv(PROJECT / "lower-weather.csv")


def pack(file):
    """All but the run history. To halve the size, a file that v1.zip holds too only names that member."""
    with zipfile.ZipFile(PROJECT / "v1.zip") as archive:
        members = {archive.read(name): name for name in archive.namelist()}
    with tarfile.open(file, "w:xz", preset=9) as packed:
        for path in sorted(PROJECT.rglob("*")):
            if path.is_file() and not {"_dagster", "_locks"} & set(path.parts):
                entry, data = tarfile.TarInfo(path.relative_to(PROJECT).as_posix()), path.read_bytes()
                entry.pax_headers = {"modified_ns": str(path.stat().st_mtime_ns)}
                if data in members:
                    entry.pax_headers["member"], data = members[data], b""
                entry.size = len(data)
                packed.addfile(entry, io.BytesIO(data))


def main(released):
    def rivertemp(day, command, *arguments):
        settings = {name: value for name, value in os.environ.items() if not name.startswith("RIVERTEMP_")}
        line = [sys.executable, "-B", "-c", AT_NOON, day, command, "study.yaml", *arguments]
        subprocess.run(line, cwd=PROJECT, env=settings | {"PYTHONPATH": released}, check=True)

    (PROJECT / "inbox").mkdir(parents=True)
    (PROJECT / "study.yaml").write_text(STUDY)
    upper, lower = river(1), river(2)
    write_days(upper, lower, "2021-05-31")
    write_log("2020.csv", lower, "2020-09-01", "2020-12-31")
    write_log("2021.csv", lower, "2021-01-01", "2021-05-31")
    rivertemp("2021-06-01", "build", "--jobs", "1")
    (PROJECT / "inbox/2020.csv").unlink()  # from now on, the lake has the only copy
    rivertemp("2021-06-01", "build", "--jobs", "1")
    rivertemp("2021-06-01", "publish", "v1")
    rivertemp("2021-06-01", "archive", "v1", "v1.zip")
    rivertemp("2021-06-01", "forecast")
    rivertemp("2021-06-01", "refit", "--jobs", "1")
    write_days(upper, lower, "2021-06-02")
    write_log("2021.csv", lower, "2021-01-01", "2021-06-02")
    rivertemp("2021-06-03", "forecast")

    pack(Path(__file__).with_name("old_project.tar.xz"))
    shutil.rmtree(PROJECT)


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()))
