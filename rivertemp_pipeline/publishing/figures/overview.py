"""The figure of the report's first screen. It is narrow, so that it can be read on a phone."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.ranking import featured
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.evaluation.thermal import MAXIMUM, warmest_column
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.publishing.figures.stations import Standards, record_lines
from rivertemp_pipeline.schemas import WATER

WIDTH_INCHES = 4.5
MOST_STATIONS = 10
HALF_A_SUMMER = 45  # days
TITLES = {
    "max_weekly_mean_c": "Each year's warmest week",
    "max_7dadm_c": "Each year's warmest week of maxima",
    "warmest_day_c": "Each year's warmest day",
}
# The column with each one's date, the variable that it is of, and its days.
FIGURES = {
    "max_weekly_mean_c": ("max_weekly_mean_end", WATER, 7),
    "max_7dadm_c": ("max_7dadm_end", MAXIMUM, 7),
    "warmest_day_c": ("warmest_day", WATER, 1),
}


def of_few(days: Mapping[str, pd.Series], standards: Standards, metrics: pd.DataFrame | None) -> Figure:
    return _figure(partial(_records, days, standards), 2.7, metrics)


def of_many(thermal: pd.DataFrame, standards: Standards, metrics: pd.DataFrame | None) -> Figure:
    height = 0.9 + 0.19 * min(thermal["station"].nunique(), MOST_STATIONS)
    return _figure(partial(_warmest, thermal, standards), height, metrics)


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


def _records(days: Mapping[str, pd.Series], standards: Standards, axes: Axes) -> None:
    lines = record_lines(axes, days, standards)
    style.date_axis(axes)
    axes.set_title("Water temperature, °C")
    labels = [style.shorten(label, 24) for label in lines]
    axes.legend(lines.values(), labels, loc="upper left", bbox_to_anchor=(-0.06, -0.1), ncols=2)


def _warmest(thermal: pd.DataFrame, standards: Standards, axes: Axes) -> None:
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
    places, limits = shown.get_indexer(pd.Index(rows["station"])), _limits(rows, column, standards)
    colours = [style.RED if above else style.BLUE for above in rows[column] > limits]
    axes.scatter(rows[column], places, 24, colours, alpha=0.7, lw=0)
    marks = pd.DataFrame({"place": places, "limit": limits}).dropna().drop_duplicates()
    axes.vlines(marks["limit"], marks["place"] - 0.5, marks["place"] + 0.5, color=style.GREY, lw=1)
    axes.set_yticks(range(len(shown)), [style.shorten(name, 20) for name in shown])
    axes.set_ylim(max(len(shown), 1) - 0.5, -0.5)
    axes.set_xlabel("°C; a line marks the station's limit" if len(marks) else "°C")
    axes.set_title(
        TITLES[column] + ("\nat ten stations, warmest to coldest" if len(every) > len(shown) else "")
    )


def _limits(rows: pd.DataFrame, column: str, standards: Standards) -> pd.Series:
    """For each row of `thermal`, the lowest limit that its figure could break on its date; NaN if none."""
    date, variable, days = FIGURES[column]

    def lowest(own: Sequence[Standard], day: pd.Timestamp) -> float:
        own = [each for each in own if each.variable == variable and each.days <= days]
        return float(pd.Series([each.limits(pd.DatetimeIndex([day])).iloc[0] for each in own]).min())

    found = [lowest(standards[name], day) for name, day in zip(rows["station"], rows[date], strict=True)]
    return pd.Series(found, rows.index, float)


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
