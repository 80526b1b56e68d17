"""The fan chart of the latest round of forecasts."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd

from rivertemp_pipeline.engine.code_versions import code_version
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issuing import Issue
from rivertemp_pipeline.forecasting.tables import REFUSED
from rivertemp_pipeline.lake.record import Provenance, sha256
from rivertemp_pipeline.publishing.names import station_names
from rivertemp_pipeline.stages.workspace import Workspace

MOST_STATIONS = 24
DAYS_BEFORE = 14
SUFFIXES = (".png", ".svg")


def fan_chart(workspace: Workspace, issues: Sequence[Issue]) -> dict[str, str]:
    """Its paths in the lake by suffix; none without a forecast. Of many stations, those most at risk.

    A replay has a file of its own, so that the chart of today's forecast stays.
    """
    lake, shown, left_out = workspace.lake, _panels(workspace, issues), _left_out(issues)
    if not shown:
        return {}
    name = "fan_chart_replay" if all(issue.replayed for issue in issues) else "fan_chart"
    paths = {suffix: workspace.path(name, suffix=suffix) for suffix in SUFFIXES}
    content = "".join(title + "".join(part.to_csv() for part in parts) for title, *parts in shown)
    provenance = Provenance(
        "fan_chart",
        settings={"shows": sha256((left_out + content).encode())},
        code=code_version(fan_chart).logic,
    )
    with lake.lock(f"fan-chart-{workspace.study.name}"):
        drawn = [(r.settings, r.code) for r in map(lake.record, paths.values()) if r and lake.intact(r)]
        if drawn != [(provenance.settings, provenance.code)] * len(paths):
            from rivertemp_pipeline.publishing.figures import fans, style

            draw = partial(fans.fans, [fans.Panel(*panel) for panel in shown], left_out)
            for suffix, image in style.render(draw, workspace.study.simulated).items():
                lake.write(paths[suffix], image, provenance)
    return paths


def _panels(workspace: Workspace, issues: Sequence[Issue]) -> list[tuple[Any, ...]]:
    """The fields of each `fans.Panel`, in the order of the stations."""
    study, panels = workspace.study, []
    names = station_names({entry.station: entry.name for entry in study.stations})
    served = sorted((issue for issue in issues if issue.status != REFUSED), key=_risk, reverse=True)
    for issue in sorted(served[:MOST_STATIONS], key=lambda issue: issue.station):
        weeks = issue.rows[issue.rows["status"] != REFUSED]
        dates, days = pd.date_range(end=weeks["issued"].max(), periods=DAYS_BEFORE), pd.DataFrame()
        with suppress(RivertempError, OSError):  # damaged since the forecast read it
            days = workspace.lake.table(workspace.path("daily", issue.station)).set_index("date")
        observed = days.reindex(index=dates, columns=list(study.targets)).astype(float)
        panels.append((names[issue.station], weeks, issue.chances, observed))
    return panels


def _risk(issue: Issue) -> tuple[float, float]:
    return max(issue.chances["week_probability"], default=0), issue.rows["q95"].max()


def _left_out(issues: Sequence[Issue]) -> str:
    served = sum(issue.status != REFUSED for issue in issues)
    hidden = f"Of {served:,} stations with a forecast, these {MOST_STATIONS} are the most at risk. "
    refused = f"Not shown, since they have no forecast: {len(issues) - served:,} of {len(issues):,} stations."
    return (hidden * (served > MOST_STATIONS) + refused * (served < len(issues))).strip()
