"""What one more station costs with the default models, for sizing: a study of eight less a study of two.

python benchmarks/station_cost.py
"""

import tempfile
from pathlib import Path

import pandas as pd
from measuring import RIVERS, RIVERTEMP, measure

FEW, MANY = 2, 8


def costs(folder: Path, count: int) -> dict[str, float]:
    stations = pd.read_csv(RIVERS / "us9/stations.csv", dtype=str).head(count)
    stations.to_csv(folder / "stations.csv", index=False)
    (folder / "study.yaml").write_text("name: sizing\nstations: stations.csv\n")

    peaks = []

    def cpu_seconds(*arguments: str) -> float:
        cost = measure(RIVERTEMP, *arguments, "study.yaml", cwd=folder)
        peaks.append(cost.peak_gb)
        return cost.cpu_s

    def supply(days_short: int) -> None:
        for station in stations["station"]:
            lines = (RIVERS / f"us9/{station}.csv").read_text().splitlines(keepends=True)
            (folder / f"{station}.csv").write_text("".join(lines[: len(lines) - days_short]))

    def sizes(history: bool) -> list[int]:
        files = (file for file in (folder / "data_lake").rglob("*") if file.is_file())
        return [file.stat().st_size for file in files if ("_dagster" in file.parts) == history]

    supply(days_short=1)
    found = {"first build, CPU-s": cpu_seconds("build", "--jobs", "1")}
    found |= {"lake, MB": sum(sizes(False)) / 1e6, "lake, files": len(sizes(False))}
    found["build with nothing to do, CPU-s"] = cpu_seconds("build")
    supply(days_short=0)
    history = sum(sizes(True))
    found["forecast after a new day, CPU-s"] = cpu_seconds("forecast")
    found["backfill after a new day, CPU-s"] = cpu_seconds("build", "--jobs", "1")
    found["run history of that backfill, MB"] = (sum(sizes(True)) - history) / 1e6
    found["peak memory, GB"] = max(peaks)
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        table = pd.DataFrame({FEW: costs(Path(one), FEW), MANY: costs(Path(other), MANY)})
    print(table.assign(**{"a station": (table[MANY] - table[FEW]) / (MANY - FEW)}).round(2).to_string())
