"""What one more station costs with the default models, for sizing: a study of eight less a study of two.

python benchmarks/station_cost.py
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

RIVERS = Path(__file__).resolve().parents[2] / "shared/data/rivers/us9"
FEW, MANY = 2, 8


def cpu_seconds(folder: Path, *arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [Path(sys.executable).with_name("rivertemp"), *arguments, "study.yaml"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def costs(folder: Path, count: int) -> dict[str, float]:
    stations = pd.read_csv(RIVERS / "stations.csv", dtype=str).head(count)
    stations.to_csv(folder / "stations.csv", index=False)
    (folder / "study.yaml").write_text("name: sizing\nstations: stations.csv\n")

    def supply(days_short: int) -> None:
        for station in stations["station"]:
            lines = (RIVERS / f"{station}.csv").read_text().splitlines(keepends=True)
            (folder / f"{station}.csv").write_text("".join(lines[: len(lines) - days_short]))

    def sizes(history: bool) -> list[int]:
        files = (file for file in (folder / "data_lake").rglob("*") if file.is_file())
        return [file.stat().st_size for file in files if ("_dagster" in file.parts) == history]

    supply(days_short=1)
    found = {"first build, CPU-s": cpu_seconds(folder, "build", "--jobs", "1")}
    found |= {"lake, MB": sum(sizes(False)) / 1e6, "lake, files": len(sizes(False))}
    found["build with nothing to do, CPU-s"] = cpu_seconds(folder, "build")
    supply(days_short=0)
    history = sum(sizes(True))
    found["forecast after a new day, CPU-s"] = cpu_seconds(folder, "forecast")
    found["backfill after a new day, CPU-s"] = cpu_seconds(folder, "build", "--jobs", "1")
    found["run history of that backfill, MB"] = (sum(sizes(True)) - history) / 1e6
    found["peak memory, MB"] = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        table = pd.DataFrame({FEW: costs(Path(one), FEW), MANY: costs(Path(other), MANY)})
    print(table.assign(**{"a station": (table[MANY] - table[FEW]) / (MANY - FEW)}).round(2).to_string())
