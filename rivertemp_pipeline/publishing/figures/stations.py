"""Figures of the stations themselves: where they lie, what they recorded, and how discharge goes with it."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from rivertemp_pipeline.evaluation.lags import LAGS_DAYS
from rivertemp_pipeline.evaluation.seasons import ALL, SEASONS
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.publishing.maps import Map

MOST_NAMED, MOST_LINES, MOST_COLUMNS = 25, 4, 800
DASHES = ("--", ":", "-.", (0, (8, 2)))

Standards = Mapping[str, Sequence[Standard]]  # by station


def station_map(placed: Map, groups: Mapping[str, str | None]) -> Figure:
    """`groups` are by the names that `placed` has."""
    figure, (axes,) = style.panels(height=0.9 + 8.2 * placed.aspect)
    points = pd.DataFrame(placed.points, ["x", "y"]).T
    named = pd.Series(groups, points.index).fillna("no group")
    named = named if named.nunique() <= len(style.PALETTE) else pd.Series("", named.index)
    marks: dict[str, Artist] = {}
    for group, colour in style.colours(sorted(named)).items():
        own = points[named == group]
        (marks[group],) = axes.plot(own["x"], own["y"], "o", color=colour, mec="white", ms=8)
    if len(marks) > 1:
        style.legend(figure, marks)
    if len(points) <= MOST_NAMED:
        _name_stations(axes, placed.points, 1 / 55 / placed.aspect)
    axes.set_xticks(list(placed.meridians.values()), placed.meridians)
    axes.set_yticks(list(placed.parallels.values()), placed.parallels)
    axes.set(xlim=(0, 1), ylim=(1, 0), aspect=placed.aspect)
    return figure


def _name_stations(axes: Axes, points: Mapping[str, tuple[float, float]], line: float) -> None:
    """A name goes beside its station, towards the middle, under the names that are already there."""
    taken: list[tuple[float, float]] = []
    for name, (x, y) in sorted(points.items(), key=lambda item: item[1][::-1]):
        at = x + (0.04 if x < 0.5 else -0.04)
        level = max([y, *(used + line for other, used in taken if abs(other - at) < 0.25)])
        taken.append((at, level))
        axes.plot([x, at], [y, level], color=style.GREY, lw=0.5, zorder=1)
        axes.text(at, level, style.shorten(name), va="center", ha="left" if x < 0.5 else "right", size=8)


def record_lines(
    axes: Axes, temperatures: Mapping[str, pd.Series], standards: Standards
) -> dict[str, Artist]:
    """Each series is named for its variable. The limits on that variable are drawn where they apply."""
    lines = {name: style.line(axes, days.asfreq("D")) for name, days in temperatures.items()}
    dates = pd.DatetimeIndex(pd.DataFrame(temperatures).sort_index().asfreq("D").index)
    limits = {
        each: names.capital(names.value_name("standard", each.name)) + " (7 days)" * (each.days > 1)
        for name, days in temperatures.items()
        for each in standards[name]
        if each.variable == days.name
    }
    dashes = dict(zip(dict.fromkeys(limits.values()), cycle(DASHES)))
    for standard, label in limits.items():
        (lines[label],) = axes.plot(standard.limits(dates), color=style.GREY, ls=dashes[label], lw=0.9)
    return lines


def _cells(axes: Axes, values: pd.DataFrame, colours: str, **options: Any) -> AxesImage:
    axes.grid(False)
    # Resampling the values, and not their four colour channels, takes far less memory.
    return axes.imshow(
        values.astype(np.float32),
        colours,
        aspect="auto",
        interpolation="none",
        interpolation_stage="data",
        **options,
    )


def records(temperatures: Mapping[str, pd.Series], label: str, standards: Standards) -> Figure:
    """Each station's daily water temperature by date: as lines for a few, and as stripes for many."""
    few = len(temperatures) <= MOST_LINES
    figure, (axes,) = style.panels(height=3.0 if few else style.rows_height(len(temperatures)) - 0.6)
    if few:
        style.legend(figure, record_lines(axes, temperatures, standards))
        axes.set_ylabel(label)
    else:
        table = pd.DataFrame(temperatures).sort_index().asfreq("D")
        first, last = date2num(table.index[[0, -1]])  # type: ignore[no-untyped-call]
        extent = (first, last + 1, len(temperatures) - 0.5, -0.5)
        # With more days than pixels, the warmest of each few stands for them, so that a lone sample shows.
        table = table.groupby(np.arange(len(table)) // -(-len(table) // MOST_COLUMNS)).max()
        image = _cells(axes, table.T, "RdYlBu_r", extent=extent)
        axes.set_facecolor("#555c64")
        style.name_rows(axes, list(temperatures))
        shrink = min(1, 3 / figure.get_figheight())
        figure.colorbar(image, label=label, fraction=0.03, pad=0.015, shrink=shrink)
    style.date_axis(axes, most_ticks=10)
    return figure


def lag_correlations(table: pd.DataFrame) -> Figure:
    stations, seasons = list(table["station"].unique()), (ALL, *SEASONS)
    cells = pd.MultiIndex.from_product([seasons, LAGS_DAYS])
    lags = "\N{EN SPACE}\N{THIN SPACE}".join(map(str, LAGS_DAYS))  # about a cell apart
    figure, panels = style.panels(1, 2, style.rows_height(len(stations)))
    for axes, column, title in zip(
        panels, ("spearman", "spearman_anomalies"), ("Raw values", "Anomalies"), strict=True
    ):
        grid = table.pivot(index="station", columns=["season", "lag_days"], values=column)
        image = _cells(axes, grid.reindex(index=stations, columns=cells), "RdBu_r", vmin=-1, vmax=1)
        starts = np.arange(len(seasons)) * len(LAGS_DAYS) - 0.5
        axes.vlines(starts[1:], -0.5, len(stations) - 0.5, color="white", lw=3)
        axes.set_xticks(starts + len(LAGS_DAYS) / 2, [f"{lags}\n{name}" for name in seasons])
        axes.set(title=title, yticks=[], xlabel="Lag of discharge, days")
    style.name_rows(panels[0], stations)
    figure.colorbar(image, label="Spearman's ρ", ticks=[-1, 0, 1], shrink=min(1, 3 / figure.get_figheight()))
    return figure
