"""Models that learn twice: without the validation days, to forecast those, and then from every day."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.protocol import Fit, StationDays
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import AIR, DISCHARGE, PREDICTIONS, QUANTILES, WATER
from rivertemp_pipeline.windows import training_days

Weights = Mapping[str, NDArray[Any]]

LEADS = 7
FEWEST_DAYS = 40


def has_enough_days(history: pd.DataFrame) -> bool:
    if history[WATER].count() < FEWEST_DAYS:
        return False
    return len(training_days(history).reindex(columns=[WATER, AIR]).dropna()) >= FEWEST_DAYS


def require_days(history: StationDays) -> None:
    if not has_enough_days(history.days):
        raise RivertempError(
            f"{history.station} has under {FEWEST_DAYS} days with both {WATER} and {AIR} before its "
            "validation days, the last tenth of its record; add earlier records of both"
        )


def within(prefix: str, weights: Weights) -> Weights:
    """The arrays that `named` put under `prefix`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in weights.items() if name.startswith(start)}


def named(prefix: str, weights: Weights) -> dict[str, NDArray[Any]]:
    return {f"{prefix}/{name}": np.ascontiguousarray(array) for name, array in weights.items()}


def fit_twice(
    histories: Sequence[StationDays], learn: Callable[[dict[str, pd.DataFrame], Weights | None], Weights]
) -> Fit:
    """`learn` takes each station's days, in the order of their names, and may start from its first result."""
    whole = {history.station: history.days for history in sorted(histories, key=lambda h: h.station)}
    first = learn({station: training_days(days) for station, days in whole.items()}, None)
    return Fit(named("validation", first) | named("final", learn(whole, first)), notes_on(whole))


def notes_on(records: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    """By station, the last day that a fit saw, and the range of flows on the days that it learnt from."""
    flows = {s: days.loc[days[WATER].notna(), DISCHARGE] for s, days in records.items() if DISCHARGE in days}
    return {
        "last_day": {station: days.index[-1].isoformat() for station, days in records.items()},
        "discharge_m3s": {s: [seen.min(), seen.max()] for s, seen in flows.items() if seen.count()},
    }


def predict_twice(
    fit: Fit,
    station: str,
    issued: pd.DatetimeIndex,
    forecast: Callable[[Weights, pd.DatetimeIndex], Mapping[str, Array]],
) -> pd.DataFrame:
    """Forecast each issue day with weights that have not seen its targets.

    `forecast` gives an array of (issued, lead, column) for each mode: the forecast, then any quantiles.
    """
    early = issued < pd.Timestamp(fit.notes["last_day"][station])
    validation = fit.notes.get("validation", {}).get(station, "validation")  # a pool may have several
    parts: dict[str, list[tuple[pd.DatetimeIndex, Array]]] = {}
    for period, days in ((validation, issued[early].sort_values()), ("final", issued[~early].sort_values())):
        for mode, values in forecast(within(period, fit.arrays), days).items() if len(days) else ():
            parts.setdefault(mode, []).append((days, values))
    if not parts:
        return PREDICTIONS.empty()[["mode", "issued", "lead", "predicted_c"]]
    blocks = [(mode, *part) for mode in sorted(parts) for part in parts[mode]]
    modes, days_of, values_of = zip(*blocks, strict=True)
    values = np.concatenate(values_of).reshape(-1, values_of[0].shape[-1])
    keys = {
        "mode": pd.array(modes, "str").repeat([len(days) * LEADS for days in days_of]),
        "issued": np.concatenate(days_of).repeat(LEADS),
        "lead": np.arange(len(values)) % LEADS + 1,
    }
    return pd.DataFrame(keys | dict(zip(["predicted_c", *QUANTILES], values.T, strict=False)))
