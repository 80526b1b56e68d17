"""Figures of the test period: forecasts beside observations, and error by lead."""

import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.figures import style


def against_observations(forecasts: Mapping[str, pd.DataFrame], model: str) -> Figure:
    """A panel for each title, of one fit's predictions at one lead."""
    figure, panels = style.panels(len(forecasts), height=1.9 + 1.3 * len(forecasts))
    entries: dict[str, Artist] = {}
    for axes, (title, rows) in zip(panels, forecasts.items(), strict=True):
        days = rows.set_index("date").asfreq("D")
        if days["q05"].notna().any():
            entries["90 % interval"] = axes.fill_between(
                days.index, days["q05"], days["q95"], color=style.RED, alpha=0.2, lw=0
            )
        (entries["Observed"],) = axes.plot(days["observed_c"], color=style.INK, lw=1.1)
        (entries[f"{model}, a day ahead"],) = axes.plot(days["predicted_c"], color=style.RED, lw=0.9)
        axes.set(title=title, ylabel="°C", xmargin=0.01)
        axes.locator_params("y", nbins=4)
        style.date_axis(axes)
    style.legend(figure, entries)
    return figure


def by_lead(metrics: pd.DataFrame, scheme: str) -> Figure:
    rows = select(metrics, level="study", split="test", season=ALL, scheme=scheme)
    rows = rows.sort_values("lead", kind="stable")  # the default sort breaks ties by the processor
    modes = [mode for mode in names.MODES if mode in set(rows.loc[rows["model"] != PERSISTENCE, "mode"])]
    figure, panels = style.panels(1, len(modes), sharey=True)
    entries: dict[str, Artist] = {}
    for axes, mode in zip(panels, modes, strict=True):
        scores = select(rows, mode=mode)
        baseline = scores.drop_duplicates("lead")
        (entries["Persistence"],) = axes.plot(
            baseline["lead"], baseline["persistence_rmse_c"], "--", color=style.GREY
        )
        for model, colour in style.colours(rows["model"]).items():
            own = select(scores, model=model)
            if model != PERSISTENCE and len(own):
                (entries[names.capital(names.model_name(model))],) = axes.plot(
                    own["lead"], own["rmse_c"], "o-", color=colour, ms=4
                )
        axes.set(
            title=textwrap.fill(names.capital(names.MODES[mode]), 36),
            xlabel=f"Days ahead ({names.SCHEMES.get(scheme, scheme)})",
            xticks=list(baseline["lead"]),
        )
    panels[0].set(ylabel="Test RMSE, °C", ylim=0)
    style.legend(figure, entries)
    return figure
