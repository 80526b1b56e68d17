"""The fan chart of a round of forecasts."""

from collections.abc import Sequence
from functools import partial

from rivertemp_pipeline import windows
from rivertemp_pipeline.forecasting.issuing import Issue
from rivertemp_pipeline.forecasting.tables import REFUSED
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.stages.stage import Workspace

MOST_STATIONS = 24
DAYS_BEFORE = 14


def fan_chart(workspace: Workspace, issues: Sequence[Issue]) -> dict[str, bytes]:
    """PNG and SVG by suffix, or nothing without a forecast. Of many stations, the likeliest to run warm."""
    from rivertemp_pipeline.publishing.figures import fans, style

    weeks = {issue.station: issue.rows for issue in issues if issue.status != REFUSED}
    likeliest = sorted(weeks, key=lambda station: -weeks[station]["exceedance_probability"].max())
    shown = []
    for station in sorted(likeliest[:MOST_STATIONS]):
        daily = workspace.lake.table(workspace.path("daily", station))
        water = windows.calendar_days(daily, "no_discharge", workspace.study.target)[WATER]
        shown.append((weeks[station], water.loc[: weeks[station]["issued"].iloc[0]].tail(DAYS_BEFORE)))
    return style.render(partial(fans.fans, shown), workspace.study.simulated) if shown else {}
