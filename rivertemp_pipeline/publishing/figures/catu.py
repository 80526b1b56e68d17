"""The Catu paper's figures: monthly peaks, sensitivity and ablation, and the terms of the loss."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.schemas import VARIABLES, WATER

TERMS = {
    "pde": "Equation's residual over a day, °C²",
    "data": "PINN against the data, °C²",
    "lstm": "LSTM's forecast, °C²",
}


def peaks(table: pd.DataFrame) -> Figure:
    """The months of the station that got warmest, and the peaks of all."""
    figure, (months, scatter) = style.panels(1, 2, 3.6)
    if table.empty:
        months.set_title("No test month has enough forecasts")
        return figure
    table = _one_scheme(table)
    colours, threshold_c = style.colours(table["model"]), table["threshold_c"].iloc[0]
    warmest = table["station"].iloc[table["observed_c"].argmax()]
    shown = table[table["station"] == warmest]
    predicted = shown.pivot(index="month", columns="model", values="predicted_c").asfreq("MS")
    observed = shown.groupby("month")["observed_c"].first().asfreq("MS")
    months.plot(observed, "o-", color=style.INK, markersize=4, label="observed", zorder=3)
    for model, colour in colours.items():
        rows = table[table["model"] == model]
        scatter.scatter(rows["observed_c"], rows["predicted_c"], s=12, color=colour, alpha=0.7, label=model)
        if model in predicted:
            months.plot(predicted[model], ".-", color=colour, linewidth=1)
    scatter.axline((observed.max(), observed.max()), slope=1, color=style.GREY, linewidth=0.8)
    for draw_line in (months.axhline, scatter.axhline, scatter.axvline):
        draw_line(threshold_c, color=style.RED, linestyle=":")
    months.set(title=f"Monthly peaks at {style.shorten(str(warmest))}", ylabel="Warmest day, °C")
    scatter.set(title=f"All stations; extreme above {threshold_c:g} °C", xlabel="Observed peak, °C")
    scatter.set_ylabel("Forecast peak, °C")
    style.date_axis(months, 6)
    _legend(figure)
    return figure


def _legend(figure: Figure) -> None:
    labelled = (axes.get_legend_handles_labels() for axes in figure.axes)
    style.legend(figure, {label: artist for pair in labelled for artist, label in zip(*pair, strict=True)})


def _one_scheme(table: pd.DataFrame) -> pd.DataFrame:
    """At each station, the scheme with the most inputs."""
    return table[table["scheme"] == table.groupby("station")["scheme"].transform("max")]


def attribution(sensitivity: pd.DataFrame, ablation: pd.DataFrame) -> Figure:
    """Means over the stations. The water's own past would dwarf the rest, so it is left to the tables."""
    table = _one_scheme(sensitivity.merge(ablation))
    table = table[(table["input"] != WATER)]
    table = table[table.groupby("model")["sensitivity_c"].transform("max") > 0]
    inputs = table.groupby("input")["sensitivity_c"].mean().sort_values(ascending=False, kind="stable").index
    colours = style.colours(table["model"])
    height = 1.6 + len(inputs) * (0.15 + 0.08 * len(colours))
    figure, axes = style.panels(1, 2, height, sharey=True)
    if table.empty:
        axes[0].set_title("No model reads the weather on a test day")
        return figure
    width = 0.8 / len(colours)
    for place, (model, colour) in enumerate(colours.items()):
        means = table[table["model"] == model].groupby("input").mean(numeric_only=True).reindex(inputs)
        rows = np.arange(len(inputs)) - 0.4 + (place + 0.5) * width
        axes[0].barh(rows, means["sensitivity_c"], width, color=colour, label=model)
        axes[1].barh(rows, means["mse_rise_c2"], width, color=colour)
    style.name_rows(axes[0], [VARIABLES[name].label for name in inputs])
    axes[1].locator_params("x", nbins=5)
    axes[0].set(title="Sensitivity", xlabel="Change of the forecast per deviation of the input, °C")
    axes[1].set(title="Ablation", xlabel="Increase in squared error, °C²")
    _legend(figure)
    return figure


def losses(table: pd.DataFrame) -> Figure:
    """Each term, as the median over a model's fits."""
    figure, axes = style.panels(1, 3, 3.0)
    for model, colour in style.colours(table["model"]).items():
        rows = table[table["model"] == model]
        medians = rows.groupby("epoch")[list(TERMS)].median()
        for panel, term in zip(axes, TERMS, strict=True):
            panel.plot(
                medians[term], ".-", markersize=3, color=colour, label=model if term == "data" else None
            )
            panel.axvline(rows.loc[rows["phase"] == "pinn", "epoch"].max() + 0.5, color=style.GREY, ls=":")
    for panel, title in zip(axes, TERMS.values(), strict=True):
        panel.set(title=title, xlabel="Epoch; the LSTM joins at the dots")
        panel.locator_params("x", integer=True, nbins=6)
        low, high = panel.dataLim.intervaly
        if high > 100 * low > 0:
            panel.set_yscale("log")
            panel.yaxis.set_major_formatter("{x:g}")
            panel.yaxis.set_minor_formatter(NullFormatter())
    if not table.empty:
        _legend(figure)
    return figure
