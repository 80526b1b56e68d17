"""The fan chart of the latest round of forecasts."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.engine.code_versions import code_version
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import Issue
from rivertemp_pipeline.forecasting.tables import REFUSED
from rivertemp_pipeline.lake.record import Provenance, sha256
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.stages.workspace import Workspace

MOST_STATIONS = 24
DAYS_BEFORE = 14
SUFFIXES = (".png", ".svg")


def fan_chart(workspace: Workspace, issues: Sequence[Issue]) -> dict[str, str]:
    """Its paths in the lake by suffix; none without a forecast. Of many stations, it shows the warmest.

    A replay has a file of its own, so that the chart of today's forecast stays.
    """
    lake, shown = workspace.lake, _panels(workspace, issues)
    if not shown:
        return {}
    name = "fan_chart_replay" if all(issue.replayed for issue in issues) else "fan_chart"
    paths = {suffix: workspace.path(name, suffix=suffix) for suffix in SUFFIXES}
    provenance = Provenance(
        "fan_chart",
        settings={"shows": sha256("".join(part.to_csv() for panel in shown for part in panel).encode())},
        code=code_version(fan_chart).logic,
    )
    with lake.lock(f"fan-chart-{workspace.study.name}"):
        drawn = [(r.settings, r.code) for r in map(lake.record, paths.values()) if r and lake.intact(r)]
        if drawn != [(provenance.settings, provenance.code)] * len(paths):
            from rivertemp_pipeline.publishing.figures import fans, style

            for suffix, image in style.render(partial(fans.fans, shown), workspace.study.simulated).items():
                lake.write(paths[suffix], image, provenance)
    return paths


def _panels(workspace: Workspace, issues: Sequence[Issue]) -> list[tuple[pd.DataFrame, pd.Series]]:
    weeks = {issue.station: issue.rows for issue in issues if issue.status != REFUSED}
    warmest = sorted(weeks, key=lambda station: -weeks[station]["q95"].max())
    panels = []
    for station in sorted(warmest[:MOST_STATIONS]):
        with suppress(RivertempError, OSError):  # damaged since the forecast read it
            daily = workspace.lake.table(workspace.path("daily", station))
            water = windows.calendar_days(daily, "no_discharge", workspace.study.target)[WATER]
            panels.append((weeks[station], water.loc[: weeks[station]["issued"].iloc[0]].tail(DAYS_BEFORE)))
    return panels
