"""Run a model's fits over the validation and test days, into the common predictions table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.protocol import (
    Fit,
    Forecaster,
    StationDays,
    checked_forecasts,
    perfect_outlook,
)
from rivertemp_pipeline.schemas import HYPERPARAMETERS, QUANTILES, WATER


def hindcast(
    model: Forecaster,
    fits: Iterable[Fit],
    station: StationDays,
    origin: pd.Timestamp,
    end: pd.Timestamp | None = None,
) -> pd.DataFrame:
    """Forecasts from every observed day, from the start of validation until the eve of `end`."""
    days = station.days
    first = windows.validation_start(windows.before(days, origin))
    issued = pd.DatetimeIndex(days.index[days[WATER].notna() & (days.index >= first - windows.DAY)])
    issued = issued if end is None else issued[issued < end - windows.DAY]
    outlook = perfect_outlook(model, days, issued)

    parts = [checked_forecasts(model, model.predict(fit, station, issued, outlook)) for fit in fits]
    rows = pd.concat(parts, ignore_index=True)
    if not np.isfinite(rows["predicted_c"]).all():
        raise RivertempError("the fit diverged: some of its forecasts are not finite numbers")
    rows = rows.assign(**{name: np.nan for name in (*HYPERPARAMETERS, *QUANTILES) if name not in rows})
    rows["date"] = rows["issued"] + rows["lead"].to_numpy("int64").astype("timedelta64[D]")
    test = rows["issued"] >= origin - windows.DAY
    rows = rows.assign(
        origin=origin,
        split=pd.array(["validation", "test"], "str").take(test.to_numpy(int)),
        observed_c=days[WATER].reindex(rows["date"]).to_numpy(),
    )
    # A forecast from before the origin into the test period belongs to neither split.
    rows = rows[(test | (rows["date"] < origin)) & (rows["date"] <= days.index[-1])]
    grid = [name for name in HYPERPARAMETERS if rows[name].notna().any()]
    rows = rows.sort_values([*grid, "mode", "issued", "lead"], ignore_index=True)
    return pd.DataFrame(rows.assign(selected=best_on_validation(rows) if grid else True))


def best_on_validation(rows: pd.DataFrame) -> pd.Series:
    """Marks the fit with the least squared error on the validation days that all fits forecast."""
    fit = rows.groupby(list(HYPERPARAMETERS), dropna=False).ngroup()
    if fit.nunique() <= 1:
        return fit == 0
    scored = rows.assign(fit=fit, error=(rows["predicted_c"] - rows["observed_c"]) ** 2)
    scored = scored[scored["split"] == "validation"]
    errors = scored.pivot_table("error", ["mode", "issued", "lead"], "fit").dropna()
    if errors.empty:
        raise RivertempError(
            "the grid's fits share no validation day, so the best cannot be chosen; use shorter windows"
        )
    return fit == errors.mean().idxmin()
