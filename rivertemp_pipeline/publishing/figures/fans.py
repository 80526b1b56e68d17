"""Fan charts: each station's last days, and its forecast with intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rivertemp_pipeline.evaluation.chances import chance
from rivertemp_pipeline.evaluation.standards import STATISTICS
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.schemas import WATER

COLUMNS = 3
BANDS = {"90 % interval": ("q05", "q95", 0.16), "80 % interval": ("q10", "q90", 0.3)}
NEAR_LIMIT_C = 2  # a limit further off would flatten the fan
NARROWEST_AXIS_C = 1
STATUSES = {"widened": ", widened", "outdated": ", out of date"}


class Panel(NamedTuple):
    name: str
    weeks: pd.DataFrame  # the issued rows of each target that has a forecast
    chances: pd.DataFrame
    observed: pd.DataFrame  # by date, with a column for each target


def fans(stations: Sequence[Panel], left_out: str = "") -> Figure:
    """A panel for each station. `left_out` tells of the stations that have none."""
    columns = 2 if len(stations) == 4 else min(COLUMNS, len(stations))
    rows = -(-len(stations) // columns)
    figure, panels = style.panels(rows, columns, height=1.0 + 2.1 * rows)
    entries: dict[str, Artist] = {}
    for axes, panel in zip(panels, stations, strict=False):
        for target, week in panel.weeks.groupby("target"):
            entries |= _fan(axes, week, panel.observed[str(target)].asfreq("D"))
        entries |= _limits(axes, panel.chances)
        _label(axes, panel)
    for axes in panels[len(stations) :]:
        axes.remove()
    for axes in panels[::columns]:
        axes.set_ylabel("Water temperature, °C")
    style.legend(figure, entries)
    figure.legends[0].set_title(left_out)
    figure.legends[0].set_alignment("left")
    return figure


def _fan(axes: Axes, week: pd.DataFrame, observed: pd.Series) -> dict[str, Artist]:
    first, entries = week.iloc[0], dict[str, Artist]()
    observed = observed.loc[: first["issued"]]
    start = observed[observed.index == first["issued"]].dropna()  # a pre-trained forecast may have none
    dates = pd.DatetimeIndex([*start.index, *week["date"]])
    colour = style.BLUE if first["target"] == WATER else style.PALETTE[4]

    def from_the_last_reading(column: str) -> list[float]:
        return [*start, *week[column]]

    (entries["observed"],) = axes.plot(observed, ".-", color=style.INK, ms=3.5, zorder=3)
    (line,) = axes.plot(dates, from_the_last_reading("predicted_c"), color=colour, lw=1.6)
    entries[f"forecast {names.TARGETS[first['target']]}"] = line
    for label, (low, high, alpha) in BANDS.items():
        bounds = from_the_last_reading(low), from_the_last_reading(high)
        entries[label] = axes.fill_between(dates, *bounds, color=colour, alpha=alpha, lw=0)
    return entries


def _limits(axes: Axes, chances: pd.DataFrame) -> dict[str, Artist]:
    """Those on single days. A limit on a seven-day average says nothing of them."""
    (bottom, top), entries = axes.get_ylim(), dict[str, Artist]()
    daily = chances["statistic"].isin([name for name, each in STATISTICS.items() if each.days == 1])
    near = chances[daily & chances["limit_c"].between(bottom - NEAR_LIMIT_C, top + NEAR_LIMIT_C)]
    for (_, limit), days in near.groupby(["standard", "limit_c"])["date"]:
        ends = days.min() - pd.Timedelta(hours=12), days.max() + pd.Timedelta(hours=12)
        (entries["daily limit"],) = axes.plot(
            pd.DatetimeIndex(ends), np.full(2, limit), color=style.RED, ls="--", lw=1
        )
    if not entries and top - bottom < NARROWEST_AXIS_C:
        axes.set_ylim((top + bottom - NARROWEST_AXIS_C) / 2, (top + bottom + NARROWEST_AXIS_C) / 2)
    return entries


def _label(axes: Axes, panel: Panel) -> None:
    first, chances = panel.weeks.iloc[0], panel.chances
    risk = "No limit applies"
    if len(chances):
        worst = chances.iloc[int(chances["week_probability"].argmax())]
        what = "a 7-day average" if STATISTICS[worst["statistic"]].days > 1 else "a day"
        risk = f"Chance of {what} over {worst['limit_c']:g} °C: {chance(worst['week_probability'])}"
    model = names.capital(style.shorten(names.model_name(first["model"]), 30))
    axes.set_title(
        f"{style.shorten(panel.name, 38)}\n{risk}\n{model}{STATUSES.get(first['status'], '')}\n"
        f"{names.capital(names.ISSUED_MODES[first['mode']])}, from {first['issued']:%Y-%m-%d}",
        fontsize=7.5,
    )
    ticks = pd.date_range(end=panel.weeks["date"].max(), periods=3, freq="7D")
    axes.set_xticks(ticks, [f"{day.day} {day:%b}" for day in ticks])
    axes.locator_params("y", nbins=4)
