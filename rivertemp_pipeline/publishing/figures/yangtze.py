"""The Yangtze paper's Figures 2 to 6."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.seasons import ALL, SEASONS
from rivertemp_pipeline.evaluation.sensitivity import one_at_a_time
from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.publishing.names import SCHEMES

MOST_GROUPS = 6
CASE_DAYS = 10  # each side of the largest spread


def spreads(rows: pd.DataFrame) -> Figure:
    """Figure 2, from the study's rows of `hyperparameter_sensitivity` under one scheme."""
    figure, (axes,) = style.panels(height=style.rows_height(len(rows)))
    place, colours = np.arange(len(rows)), list(rows["model"].map(style.colours(rows["model"])))
    axes.hlines(place, rows["p10_c"], rows["p90_c"], colours, lw=1)
    axes.hlines(place, rows["p25_c"], rows["p75_c"], colours, lw=9)
    axes.plot(rows["median_c"], place, "|", color="white", ms=9, mew=2)
    style.name_rows(axes, list(rows["model"] + ", " + rows["parameter"].str.replace("_", " ")))
    axes.set(xlim=0, xlabel=f"Spread of a validation day's forecasts, °C ({SCHEMES[rows['scheme'].iloc[0]]})")
    axes.grid(False, axis="y")
    return figure


def spread_cases(cases: Sequence[tuple[pd.Series, pd.DataFrame]]) -> Figure:
    """Figure 3. A case is a row of `hyperparameter_sensitivity`, and its `max_station`'s predictions."""
    figure, panels = style.panels(1, len(cases), height=3.0)
    for axes, (case, predictions) in zip(panels, cases, strict=True):
        parameter = case["parameter"]
        rows = one_at_a_time(select(predictions, origin=case["max_origin"]), parameter)
        rows = rows.assign(day=(rows["date"] - case["max_date"]).dt.days)
        rows = rows[rows["day"].abs() <= CASE_DAYS]
        days = range(rows["day"].min(), rows["day"].max() + 1)
        axes.plot(
            rows.groupby("day")["observed_c"].first().reindex(days), color=style.INK, lw=1.8, label="observed"
        )
        for level, fit in rows.groupby(parameter):
            axes.plot(fit.set_index("day")["predicted_c"].reindex(days), lw=1, label=f"{level:g}")
        title = f"{case['model']}, {parameter.replace('_', ' ')}\n{style.shorten(case['max_station'], 28)}"
        axes.set(
            title=title, xlabel=f"Days from {case['max_date']:%Y-%m-%d}", xticks=[-CASE_DAYS, 0, CASE_DAYS]
        )
        axes.locator_params("y", nbins=4)
        axes.legend(fontsize=7.5, handlelength=1.2, labelspacing=0.2)
    panels[0].set_ylabel("°C")
    return figure


def seasons(groups: pd.DataFrame, scheme: str) -> Figure:
    """Figure 4, from the table `groups`. With no groups or very many, it shows the whole study."""
    rows = select(groups[groups["season"] != ALL], scheme=scheme)
    level = "group" if 0 < rows["group"].nunique() <= MOST_GROUPS else "study"
    places = select(rows, level=level).fillna({"group": "All stations"}).groupby("group")
    figure, panels = style.panels(1, len(places), height=2.9, sharey=True)
    colours = style.colours(rows["model"])
    width, entries = 0.8 / len(colours), dict[str, Artist]()
    for axes, (group, own) in zip(panels, places, strict=True):
        for number, (model, colour) in enumerate(colours.items()):
            errors = select(own, model=model).set_index("season")["mean_error_c"].reindex(SEASONS)
            left = np.arange(len(SEASONS)) - 0.4 + number * width
            entries[model] = axes.bar(left, errors.fillna(0), 0.9 * width, align="edge", color=colour)[0]
        axes.set_xticks(range(len(SEASONS)), SEASONS, rotation=90 * (len(places) > 3))
        axes.set_title(style.shorten(str(group), 100 // len(places)))
        axes.grid(False, axis="x")
    panels[0].set_ylabel(f"Mean absolute error, °C\n({SCHEMES[scheme]})")
    style.legend(figure, entries)
    return figure


def differences(table: pd.DataFrame, what: str) -> Figure:
    """Figures 5 and 6, from `discharge_effect` or `networks`. `what` says which is taken from which."""
    rows = select(table, level="station", season=ALL)
    varying = [name for name in ("model", "scheme", "baseline") if rows[name].nunique() > 1] or [
        "model",
        "scheme",
    ]
    series = rows[varying].replace(SCHEMES).agg(", ".join, axis="columns")
    stations = rows.groupby("station")["test_difference_c"].mean().sort_values(kind="stable").index
    figure, panels = style.panels(1, 2, style.rows_height(len(stations)) + 0.2)
    titles = {
        "test_difference_c": "RMSE of the test period",
        "difference_c": "Error on the representative dates",
    }
    entries: dict[str, Artist] = {}
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        axes.axvline(0, color=style.INK, lw=0.8)
        for name, colour in style.colours(series).items():
            own = rows[series == name]
            (entries[name],) = axes.plot(
                own[column],
                stations.get_indexer(pd.Index(own["station"])),
                "o",
                color=colour,
                ms=5,
                alpha=0.85,
            )
        axes.set(title=title, xlabel=f"{what}, °C", ylim=(len(stations) - 0.5, -0.5), yticks=[])
        axes.hlines(
            range(len(stations)), 0, 1, style.FAINT, lw=0.8, zorder=0, transform=axes.get_yaxis_transform()
        )
        axes.locator_params("x", nbins=5)
    style.name_rows(panels[0], list(stations))
    style.legend(figure, entries)
    return figure
