"""The daily forecast on us9: python benchmarks/forecast.py [speed] [coverage]

speed     `rivertemp forecast`, and the same from Python, against importing Dagster and pandas
coverage  how well its intervals and its checks on decay hold over the test year
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from measuring import RIVERS, RIVERTEMP, import_seconds, measure, ratio

from rivertemp_pipeline.evaluation import metrics
from rivertemp_pipeline.forecasting import decay
from rivertemp_pipeline.forecasting.week import Request, forecast_week
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.workspace import Workspace

FROM_PYTHON = """
import sys
from rivertemp_pipeline.forecasting.issuing import issue_forecasts
from rivertemp_pipeline.locations import open_study
assert not any(issue.rows.empty for issue in issue_forecasts(open_study(*sys.argv[1:])))
"""


def speed(study: Path, workspace: Workspace) -> None:
    def afresh(*command: object) -> float:
        for path in workspace.lake.files(workspace.study.name):
            if path.split("/")[1].startswith(("issued", "forecast", "fan_chart")):
                workspace.lake.remove(path)
        return measure(*command).wall_s

    lake, imports = workspace.lake.root, import_seconds()
    forecast, python = (
        (RIVERTEMP, "forecast", study, "--lake", lake),
        (sys.executable, "-c", FROM_PYTHON, study, lake),
    )
    waits = {
        "forecast for us9 with its chart": min(afresh(*forecast) for _ in range(3)),
        "the same forecast again": measure(*forecast, repeats=3).wall_s,
        "Python, issue_forecasts for us9": min(afresh(*python) for _ in range(3)),
    }
    for what, seconds in waits.items():
        ratio(f"{what}, against imports", seconds, imports, at_most=5)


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
        study.write_text(f"name: rivers\nstations: {RIVERS / 'us9/stations.csv'}\n")
        measure(RIVERTEMP, "build", study, "--lake", f"{folder}/lake")
        workspace = open_study(study, f"{folder}/lake")
        for part in parts:
            {"speed": partial(speed, study), "coverage": coverage}[part](workspace)


if __name__ == "__main__":
    main(sys.argv[1:] or ["speed", "coverage"])
