"""The figure of the report's first screen. It is narrow, so that it can be read on a phone."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.ranking import featured
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.evaluation.thermal import warmest_column
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.publishing.figures.stations import record_lines

WIDTH_INCHES = 4.5
MOST_STATIONS = 10
HALF_A_SUMMER = 45  # days
TITLES = {
    "max_weekly_mean_c": "Each year's warmest week",
    "max_7dadm_c": "Each year's warmest week of maxima",
    "warmest_day_c": "Each year's warmest day",
}


def of_few(days: Mapping[str, pd.Series], threshold_c: float, metrics: pd.DataFrame | None) -> Figure:
    return _figure(partial(_records, days, threshold_c), 2.7, metrics)


def of_many(thermal: pd.DataFrame, threshold_c: float, metrics: pd.DataFrame | None) -> Figure:
    height = 0.9 + 0.19 * min(thermal["station"].nunique(), MOST_STATIONS)
    return _figure(partial(_warmest, thermal, threshold_c), height, metrics)


def _figure(draw: Callable[[Axes], None], height: float, metrics: pd.DataFrame | None) -> Figure:
    """The rivers above, and beneath them the forecasts' error if any were tested."""
    scores = None
    if metrics is not None and (best := featured(metrics)) is not None:
        scores = select(metrics, level="study", split="test", mode="past", season=ALL, scheme=best["scheme"])
        scores = select(scores, model=best["model"]).sort_values("lead")
    heights = [height] if scores is None or scores.empty else [height, 2.0]
    figure = Figure((WIDTH_INCHES, sum(heights)))
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    draw(panels[0])
    if scores is not None and len(scores):
        _errors(panels[1], scores)
    return figure


def _records(days: Mapping[str, pd.Series], threshold_c: float, axes: Axes) -> None:
    lines = record_lines(axes, days, threshold_c)
    style.date_axis(axes)
    axes.set_title("Water temperature, °C")
    labels = [style.shorten(label, 24) for label in lines]
    axes.legend(lines.values(), labels, loc="upper left", bbox_to_anchor=(-0.06, -0.1), ncols=2)


def _warmest(thermal: pd.DataFrame, threshold_c: float, axes: Axes) -> None:
    column = warmest_column(thermal)
    rows = thermal.dropna(subset=column)
    # A year without its summer would pass for a cool one, so it stands only where it is a station's warmest.
    rows = rows[
        (rows["summer_days"] >= HALF_A_SUMMER)
        | (rows[column] == rows.groupby("station")[column].transform("max"))
    ]
    every = rows.groupby("station")[column].max().sort_values(ascending=False, kind="stable").index
    shown = every[:MOST_STATIONS]
    if len(every) > MOST_STATIONS:
        shown = every[
            [round(place * (len(every) - 1) / (MOST_STATIONS - 1)) for place in range(MOST_STATIONS)]
        ]
    rows = rows[rows["station"].isin(shown)]
    colours = [style.RED if value > threshold_c else style.BLUE for value in rows[column]]
    axes.scatter(rows[column], shown.get_indexer(pd.Index(rows["station"])), 24, colours, alpha=0.7, lw=0)
    axes.axvline(threshold_c, color=style.GREY, ls="--", lw=1)
    axes.set_yticks(range(len(shown)), [style.shorten(name, 20) for name in shown])
    axes.set_ylim(max(len(shown), 1) - 0.5, -0.5)
    axes.set_xlabel("°C; the dashed line is the threshold")
    axes.set_title(
        TITLES[column] + ("\nat ten stations, warmest to coldest" if len(every) > len(shown) else "")
    )


def _errors(axes: Axes, scores: pd.DataFrame) -> None:
    model = scores["model"].iloc[0]
    axes.plot(
        scores["lead"], scores["persistence_rmse_c"], "o--", color=style.GREY, ms=3, label="Persistence"
    )
    if model != PERSISTENCE:
        label = style.shorten(names.capital(names.model_name(model)))
        axes.plot(scores["lead"], scores["rmse_c"], "o-", color=style.BLUE, ms=4, label=label)
    top = 1.15 * scores[["rmse_c", "persistence_rmse_c"]].max().max()
    axes.set(
        title="Typical error of a forecast, °C",
        xlabel="Days ahead",
        xticks=list(scores["lead"]),
        ylim=(0, top or 1),
    )
    axes.legend(loc="lower right", borderaxespad=0.1, labelspacing=0.2)
