"""A station's sub-daily water temperature with its quality flags."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rivertemp_pipeline.cleaning.calendar import local_clock
from rivertemp_pipeline.cleaning.flags import passing, series_numbers, verdicts
from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.schemas import VARIABLES, WATER, Flag

COLUMNS = 900  # about one for each pixel, so that ten years draw as quickly as one
MOST_REASONS = 12
MARGIN = pd.Timedelta(days=31)
FLAGS = {
    Flag.SUSPECT: ("suspect", style.PALETTE[4]),
    Flag.FAIL: ("failed", style.RED),
    Flag.MISSING: ("no value", style.GREY),
}


def flagged_water(readings: pd.DataFrame, zone: str) -> Figure:
    """The readings above, and beneath them a row for each reason for which some were left out."""
    water = readings[(readings["variable"] == WATER) & readings["time"].notna()]
    clock, valid = local_clock(water, zone), passing(water)
    # A wrong clock's readings are drawn at the edge, or one from the year 2000 would squeeze out the rest.
    span = clock[valid] if valid.any() else clock
    near = clock[clock.between(span.min() - MARGIN, span.max() + MARGIN)]
    width = max((near.max() - near.min()) / COLUMNS, pd.Timedelta(minutes=1))
    water = water.assign(
        clock=near.min() + (clock.clip(near.min(), near.max()) - near.min()) // width * width
    )
    rejected = water[~valid].assign(verdict=lambda rows: verdicts(rows))
    counts = rejected["verdict"].value_counts().head(MOST_REASONS)

    strip = 0.22 * len(counts)
    figure, axes = style.panels(2 if strip else 1, height=3.2 + strip, sharex=True)
    _draw_valid(axes[0], water[valid], width)
    believable = rejected["value"].between(
        VARIABLES[WATER].low - 20, VARIABLES[WATER].high
    ) & rejected.index.isin(near.index)
    for flag, (label, colour) in FLAGS.items():
        rows = rejected[rejected["flag"] == flag]
        if len(rows):
            points = rows[believable[rows.index]].groupby("clock")["value"].agg(["min", "max"]).stack()
            axes[0].plot(points.index.get_level_values(0), points, ".", ms=4, color=colour, label=label)
            marks = rows.loc[rows["verdict"].isin(counts.index), ["clock", "verdict"]].drop_duplicates()
            axes[1].plot(
                marks["clock"], counts.index.get_indexer(pd.Index(marks["verdict"])), "|", color=colour
            )
    if strip:
        style.name_rows(axes[1], [f"{verdict} ({count:,})" for verdict, count in counts.items()])
        axes[1].get_gridspec().set_height_ratios([2.6, strip])  # type: ignore[union-attr]
    axes[0].set_ylabel("Water temperature, °C")
    axes[0].set_title(f"{water['station'].iloc[0]}: {len(rejected):,} of {len(water):,} readings left out")
    style.date_axis(axes[-1])
    figure.legend(loc="upper left", ncols=4)
    return figure


def _draw_valid(axes: Axes, valid: pd.DataFrame, width: pd.Timedelta) -> None:
    """Each probe's line, through the lowest and highest reading of every column, and broken at gaps."""
    for number, (_, rows) in enumerate(valid.groupby(series_numbers(valid))):
        extremes = rows.groupby("clock")["value"].agg(["min", "max"])
        steps = extremes.index.to_series().diff()
        before_gap = extremes.index[(steps > 3 * max(width, steps.median())).shift(-1, fill_value=False)]
        line = pd.concat([extremes["min"], extremes["max"], pd.Series(float("nan"), before_gap)])
        line = line.sort_index(kind="stable")
        axes.plot(line.index, line, color=style.BLUE, lw=0.7, label=None if number else "passed")
