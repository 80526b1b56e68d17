"""Figures of the stations themselves: where they lie, what they recorded, and how discharge goes with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter

from rivertemp_pipeline.evaluation.lags import LAGS_DAYS
from rivertemp_pipeline.evaluation.seasons import ALL, SEASONS
from rivertemp_pipeline.publishing.figures import style

MOST_NAMED, MOST_LINES = 25, 4


def station_map(stations: pd.DataFrame) -> Figure:
    """`stations` have `station`, `group`, `latitude` and `longitude`."""
    north, east = stations["latitude"], stations["longitude"]
    if np.ptp(east % 360) < np.ptp(east) - 1:  # they straddle the date line
        east = east % 360
    squeeze = max(np.cos(np.radians(north.mean())), 0.1)
    flatness = 3.6 if len(stations) < 10 else 2.3  # a few stations need little height
    width = 1.3 * max(np.ptp(east) * squeeze, np.ptp(north) * flatness, 0.2)
    height = max(1.35 * np.ptp(north), width / 5)
    figure, (axes,) = style.panels(height=0.9 + 8.2 * height / width)

    groups = stations["group"].fillna("no group")
    groups = groups if groups.nunique() <= len(style.PALETTE) else pd.Series("", groups.index)
    marks: dict[str, Artist] = {}
    for group, colour in style.colours(sorted(groups)).items():
        (marks[group],) = axes.plot(
            east[groups == group], north[groups == group], "o", color=colour, mec="white", ms=8
        )
    if len(marks) > 1:
        style.legend(figure, marks)
    if len(stations) <= MOST_NAMED:
        _name_stations(
            axes, list(zip(north, east, stations["station"], strict=True)), width / squeeze, width / 55
        )
    for limits, values, span in ((axes.set_xlim, east, width / squeeze), (axes.set_ylim, north, height)):
        middle = (values.min() + values.max()) / 2
        limits(middle - span / 2, middle + span / 2)
    axes.set_aspect(1 / squeeze)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _degrees((x + 180) % 360 - 180, "EW")))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: _degrees(y, "NS")))
    return figure


def _name_stations(axes: Axes, stations: list[tuple[float, float, str]], span: float, line: float) -> None:
    """A name goes to the right of its station and its neighbours, under the names that are already there."""
    taken: list[tuple[float, float]] = []
    for y, x, name in sorted(stations, reverse=True):
        level = min([y, *(used - line for at, used in taken if abs(at - x) < span / 8)])
        near = [
            east for north, east, _ in stations if 0 <= east - x < span / 10 and abs(north - level) < line
        ]
        left = max([x, *near]) + span / 80
        taken.append((left, level))
        axes.plot([x, left], [y, level], color=style.GREY, lw=0.5, zorder=1)
        axes.text(left + span / 400, level, style.shorten(name, 20), va="center", size=8)


def _degrees(value: float, sides: str) -> str:
    return f"{abs(round(value, 4)):g}°{sides[int(value < 0)]}"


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


def records(temperatures: Mapping[str, pd.Series], label: str, threshold_c: float) -> Figure:
    """Each station's daily water temperature by date: as lines for a few, and as stripes for many."""
    table = pd.DataFrame(temperatures).sort_index().asfreq("D")
    few = len(temperatures) <= MOST_LINES
    figure, (axes,) = style.panels(height=3.0 if few else style.rows_height(len(temperatures)) - 0.6)
    if few:
        lines: dict[str, Artist] = {str(name): axes.plot(table[name], lw=0.9)[0] for name in table}
        lines["threshold"] = axes.axhline(threshold_c, color=style.GREY, ls="--", lw=0.9)
        style.legend(figure, lines)
        axes.set_ylabel(label)
    else:
        first, last = date2num(table.index[[0, -1]])  # type: ignore[no-untyped-call]
        extent = (first, last + 1, len(temperatures) - 0.5, -0.5)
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
