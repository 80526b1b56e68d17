"""The distance-time plot of a reach."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rivertemp_pipeline.publishing.figures import style
from rivertemp_pipeline.schemas import WATER

MOST_COLUMNS = 1500


def distance_time(field: pd.DataFrame, errors: pd.DataFrame, timezone: str) -> Figure:
    """The field and, if there are sensors downstream, its error at each; see `evaluation.reach.errors`."""
    rows = 1 + (not errors.empty)
    figure, axes = style.panels(rows, 1, 2.7 * rows, sharex=True, sharey=True)
    times = field["time"].drop_duplicates()
    step = max(times.diff().median(), ((times.max() - times.min()) / MOST_COLUMNS).ceil("min"))
    _shade(axes[0], _grid(field, WATER, step, timezone), "Water temperature, °C", "RdYlBu_r")
    axes[0].set_title("The field, solved from the inlet and the weather")
    if not errors.empty:
        step = max(step, errors.groupby("position_m")["time"].diff().median())
        largest = max(float(errors["pinn"].abs().quantile(0.99)), 0.01)
        _shade(axes[1], _grid(errors, "pinn", step, timezone), "Field minus sensor, °C", "PuOr_r", largest)
        axes[1].set_title("Its error at the sensors")
    tested = errors.loc[errors["split"] == "test", "time"]
    for panel in axes if len(tested) else ():
        panel.axvline(tested.min().tz_convert(timezone).tz_localize(None), color=style.INK, linestyle="--")
        axes[1].set_title("Its error at the sensors, which it did not see from the dashed line on")
    axes[0].set_ylim(field["position_m"].max(), field["position_m"].min())
    axes[-1].set_xlabel(f"Time, {timezone}")
    style.date_axis(axes[-1])
    return figure


def _grid(rows: pd.DataFrame, column: str, step: pd.Timedelta, timezone: str) -> pd.DataFrame:
    """Even in time, so that a gap stays blank."""
    wide = rows.pivot(index="time", columns="position_m", values=column)
    return wide.tz_convert(timezone).tz_localize(None).resample(step).mean()


def _shade(axes: Axes, grid: pd.DataFrame, label: str, colours: str, largest: float | None = None) -> None:
    if grid.shape[1] == 1:  # a lone sensor gets a band of some width
        grid = grid.iloc[:, [0, 0]].set_axis(np.outer(grid.columns, [0.98, 1.02])[0], axis="columns")
    axes.grid(False)
    mesh = axes.pcolormesh(grid.index, grid.columns, grid.T, cmap=colours, shading="nearest", rasterized=True)
    if largest:
        mesh.set_clim(-largest, largest)
    axes.set_ylabel("Distance downstream, m")
    axes.figure.colorbar(mesh, ax=axes, label=label, pad=0.015)
