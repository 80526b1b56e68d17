"""The everyday builds, beside version 0.1.0 on the same stations, each with its own defaults.

    python benchmarks/everyday.py [STATIONS]

It takes the first STATIONS of us90, by default all. The older code comes from git.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import RIVERS, RIVERTEMP, measure, ratio

ROOT, RELEASED = Path(__file__).parents[1], "7315fb9"


def costs(folder: Path, code: Path, count: int) -> dict[str, float]:
    folder.mkdir()
    stations = pd.read_csv(RIVERS / "us90/stations.csv", dtype=str).head(count)
    stations.to_csv(folder / "stations.csv", index=False)
    (folder / "study.yaml").write_text("name: everyday\nstations: stations.csv\n")

    def build(days_short: int) -> tuple[float, float]:
        for station in stations["station"]:
            lines = (RIVERS / f"us90/{station}.csv").read_text().splitlines(keepends=True)
            (folder / f"{station}.csv").write_text("".join(lines[: len(lines) - days_short]))
        cost = measure(RIVERTEMP, "build", "study.yaml", cwd=folder, PYTHONPATH=str(code))
        return cost.wall_s, sum(
            file.stat().st_size for file in folder.glob("data_lake/_dagster/**/*.db")
        ) / 1e6

    (first, before), (second, after) = build(days_short=1), build(days_short=0)
    return {"first": first, "new day": second, "history": after - before}


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        code = subprocess.check_output(["git", "archive", RELEASED, "rivertemp_pipeline"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=code, cwd=folder, check=True)
        old, new = costs(folder / "old", folder, count), costs(folder / "new", ROOT, count)
    ratio(f"first build of {count} stations, 0.1.0 against now", old["first"], new["first"], at_least=1.5)
    ratio("build after a new day, the same", old["new day"], new["new day"], at_least=3)
    ratio("that build's run history, the same", old["history"], new["history"], "MB", at_least=10)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 90)
