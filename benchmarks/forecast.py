"""The daily forecast on us9: python benchmarks/forecast.py [speed] [coverage]

speed     `rivertemp forecast` against importing Dagster and pandas
coverage  how well its intervals and its checks on decay hold over the test year
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
import yaml

from rivertemp_pipeline.evaluation import metrics
from rivertemp_pipeline.forecasting import decay
from rivertemp_pipeline.forecasting.week import Request, forecast_week
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.stage import Workspace
from tests.studies import build

STATIONS = Path(__file__).resolve().parents[2] / "shared/data/rivers/us9/stations.csv"
TARGET = 5
RIVERTEMP = str(Path(sys.executable).with_name("rivertemp"))


def seconds(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def speed(study: Path, workspace: Workspace) -> None:
    def afresh() -> float:
        for path in workspace.lake.files(workspace.study.name):
            if path.split("/")[1].startswith(("issued", "forecast", "fan_chart")):
                workspace.lake.remove(path)
        return seconds(*forecast)

    forecast = (RIVERTEMP, "forecast", str(study), "--lake", str(workspace.lake.root))
    baseline = min(seconds(sys.executable, "-c", "import dagster, pandas") for _ in range(3))
    first, again = min(afresh() for _ in range(3)), min(seconds(*forecast) for _ in range(3))
    print(f"import dagster, pandas: {baseline:.2f} s")
    for name, took in {"a new forecast with its chart": first, "the same forecast again": again}.items():
        print(f"{name}: {took:.2f} s, {took / baseline:.1f} times (target: at most {TARGET})")


def coverage(workspace: Workspace) -> None:
    """Replays every fortnight of the test year with ridge, whose intervals come from its trials."""
    weeks, judged = [], []
    for station in workspace.study.by_station:
        observed = workspace.lake.table(workspace.path("daily", station)).set_index("date")["water_temp_c"]
        for today in pd.date_range(origins(workspace, station).test_start, periods=26, freq="14D"):
            rows = forecast_week(workspace, Request(station, today, replayed=True, model="ridge")).rows
            if "date" in rows:
                weeks.append(rows.assign(observed_c=rows["date"].map(observed)))
        judged += false_alarms(workspace, station, observed)
    rows = pd.concat(weeks, ignore_index=True).dropna(subset="observed_c")
    for by in ("lead", "model"):
        print(metrics.score(rows, [by], 21)[["days", "coverage_80_pct", "coverage_90_pct"]].round(1))
    warned = 100 * (1 - pd.DataFrame(judged).mean())
    print(f"warnings in {len(judged)} windows of the ensemble's test forecasts, %:\n{warned.round(1)}")


def false_alarms(workspace: Workspace, station: str, observed: pd.Series) -> list[dict[str, bool]]:
    """What the checks say of a sound model, at the end of each month."""
    case = {"model": "ensemble", "scheme": "with_discharge", "mode": "past"}
    scores = workspace.lake.table(workspace.path("scores", station))
    skill = metrics.select(scores, **case, split="validation", season="all").set_index("lead")["skill_pct"]
    rows = workspace.lake.table(workspace.path("predictions/ensemble/with_discharge", station))
    rows = metrics.select(rows, **case, split="test").dropna(subset="observed_c")
    rows = rows.assign(
        persistence_c=rows["issued"].map(observed), validation_skill_pct=rows["lead"].map(skill)
    )
    ends = pd.date_range(rows["date"].min(), rows["date"].max(), freq="ME")
    windows = (decay.recent(rows[rows["date"] <= end]) for end in ends)
    return [{name: judge(part)[0] for name, judge in decay.CHECKS.items()} for part in windows if len(part)]


def main(parts: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.yaml")
        study.write_text(yaml.safe_dump({"name": "rivers", "stations": str(STATIONS)}))
        workspace = build(study, Path(folder, "lake"), until="scores")
        for part in parts:
            {"speed": partial(speed, study), "coverage": coverage}[part](workspace)


if __name__ == "__main__":
    main(sys.argv[1:] or ["speed", "coverage"])
