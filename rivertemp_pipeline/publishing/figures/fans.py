"""Fan charts: each station's last days, and its forecast with intervals."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rivertemp_pipeline.publishing.figures import style

COLUMNS = 3
BANDS = {"90 % interval": ("q05", "q95", 0.16), "80 % interval": ("q10", "q90", 0.3)}
NEAR_THRESHOLD_C = 2  # a threshold further off would flatten the fan
NARROWEST_AXIS_C = 1


def fans(stations: Sequence[tuple[pd.DataFrame, pd.Series]]) -> Figure:
    """A panel for each pair of an issued forecast and the observations that lead up to it."""
    columns = 2 if len(stations) == 4 else min(COLUMNS, len(stations))
    rows = -(-len(stations) // columns)
    figure, panels = style.panels(rows, columns, height=1.0 + 2.1 * rows)
    entries: dict[str, Artist] = {}
    for axes, (week, observed) in zip(panels, stations, strict=False):
        entries |= _fan(axes, week, observed)
    for axes in panels[len(stations) :]:
        axes.remove()
    for axes in panels[::columns]:
        axes.set_ylabel(
            "Daily maximum, °C" if "max" in stations[0][0]["target"].iloc[0] else "Daily mean, °C"
        )
    style.legend(figure, entries)
    return figure


def _chance(highest: float) -> str:
    """No forecast is certain, so none rounds to 0 or 100 %."""
    if highest < 0.01:
        return "under 1 %"
    return "peaks over 99 %" if highest > 0.99 else f"up to {100 * highest:.0f} %"


def _fan(axes: Axes, week: pd.DataFrame, observed: pd.Series) -> dict[str, Artist]:
    first, entries = week.iloc[0], dict[str, Artist]()
    start = observed[observed.index == first["issued"]].dropna()  # a pre-trained forecast may have none
    dates = pd.DatetimeIndex([*start.index, *week["date"]])

    def from_the_last_reading(column: str) -> list[float]:
        return [*start, *week[column]]

    (entries["observed"],) = axes.plot(observed, ".-", color=style.INK, ms=3.5, zorder=3)
    (entries["forecast"],) = axes.plot(dates, from_the_last_reading("predicted_c"), color=style.BLUE, lw=1.6)
    for label, (low, high, alpha) in BANDS.items():
        bounds = from_the_last_reading(low), from_the_last_reading(high)
        entries[label] = axes.fill_between(dates, *bounds, color=style.BLUE, alpha=alpha, lw=0)
    threshold, (bottom, top) = first["threshold_c"], axes.get_ylim()
    if bottom - NEAR_THRESHOLD_C <= threshold <= top + NEAR_THRESHOLD_C:
        entries[f"{threshold:g} °C"] = axes.axhline(threshold, color=style.RED, ls="--", lw=1)
    elif top - bottom < NARROWEST_AXIS_C:
        axes.set_ylim((top + bottom - NARROWEST_AXIS_C) / 2, (top + bottom + NARROWEST_AXIS_C) / 2)

    status = "" if first["status"] == "current" else f", {first['status']}"
    axes.set_title(
        f"{style.shorten(first['station'], 22)}: {style.shorten(first['model'], 20)}\n"
        f"{'with' if first['mode'] == 'weather' else 'without'} a weather forecast\n"
        f"from {first['issued']:%Y-%m-%d}{status}\n"
        f"daily chance over {threshold:g} °C: {_chance(week['exceedance_probability'].max())}",
        fontsize=8.5,
    )
    ticks = pd.date_range(end=dates[-1], periods=3, freq="7D")
    axes.set_xticks(ticks, [f"{day.day} {day:%b}" for day in ticks])
    axes.locator_params("y", nbins=4)
    return entries
