"""Fit a model to data frames, with no study and no lake."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import pandas as pd
from threadpoolctl import threadpool_limits

from rivertemp_pipeline import windows
from rivertemp_pipeline.api.arguments import Model, as_model, site_for
from rivertemp_pipeline.api.fitted import FittedModel, FittedStation, trials
from rivertemp_pipeline.api.frames import as_days
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.runner import FEWEST_TRIALS, Runner
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.hindcast import hindcast
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays
from rivertemp_pipeline.schemas import HYPERPARAMETERS, QUANTILES, WATER
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.stages.readiness import check_inputs
from rivertemp_pipeline.stages.windows import why_without_discharge

TARGETS = (WATER, "water_temp_max_c")
SCHEMES = get_args(windows.Scheme)
UNNAMED = "station"


def fit(
    days: pd.DataFrame | Mapping[str, pd.DataFrame],
    model: Model = "ensemble",
    *,
    target: str = WATER,
    scheme: windows.Scheme | None = None,
    sites: Mapping[str, Mapping[str, Any]] | None = None,
    **site: Any,
) -> FittedModel:
    """Fit a model to all of `days`, or to a dict of them by station. Of a grid, the best fit is kept.

    `model` is a name, a block as in a study, or a Forecaster. `site` takes a station's keys, such as
    `latitude`, and `sites` those of each station. By default discharge is used if every station has enough.
    """
    forecaster = as_model(model)
    frames = (
        {str(name): each for name, each in days.items()} if isinstance(days, Mapping) else {UNNAMED: days}
    )
    own = {str(name): keys for name, keys in (sites or {}).items()}
    if not frames:
        raise RivertempError("days has no station")
    _require_known("target", [target], TARGETS)
    _require_known("scheme", [scheme] if scheme else [], SCHEMES)
    _require_known("station in `sites`", list(own), list(frames))

    records = {}
    for name in sorted(frames):
        records[name] = as_days(frames[name], f"days['{name}']" if isinstance(days, Mapping) else "days")
    seen = {name: _history(record, "with_discharge", target, name) for name, record in records.items()}
    lacking = [f"{name}: discharge_m3s {why}" for name in seen if (why := why_without_discharge(seen[name]))]
    if scheme == "with_discharge" and lacking:
        raise RivertempError(f"{lacking[0]}; use scheme='no_discharge'")
    sits_out = any(forecaster.sits_out("with_discharge", name) for name in seen)
    scheme = scheme or ("no_discharge" if lacking or sits_out else "with_discharge")

    histories = [
        StationDays(
            name,
            _history(record, scheme, target, name),
            site_for(forecaster, {**site, **own.get(name, {}), "target": target}),
        )
        for name, record in records.items()
    ]
    for history in histories:
        origin = f"{history.days.index[-1] + windows.DAY:%Y-%m-%d}"
        check_inputs(f"{history.station}: {type(forecaster).__name__}", forecaster, history, origin)
    stations: dict[str, FittedStation] = {}
    with threadpool_limits(1):  # as in a study, so that the numbers are the same
        for pool in [histories] if forecaster.scope == "study" else [[each] for each in histories]:
            # Stored and read back, so that the model forecasts the same before it is saved as after.
            fits = [
                stored.from_bytes(stored.to_bytes(forecaster.fit(task, pool))) for task in forecaster.tasks()
            ]
            stations |= {each.station: _fitted_station(forecaster, fits, each, scheme) for each in pool}
    return FittedModel(forecaster, target, stations)


def _require_known(kind: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise RivertempError(unknown(kind, str(name), known))


def _history(record: pd.DataFrame, scheme: windows.Scheme, target: str, station: str) -> pd.DataFrame:
    days = windows.calendar_days(record.reset_index(), scheme, target)
    if problem := windows.why_unusable(days, WATER):
        raise RivertempError(
            f"{station}: {target} {problem}; `rt.forecast` needs no fitting and no long record"
        )
    return windows.before(days, days.index[-1] + windows.DAY)


def _fitted_station(
    model: Forecaster, fits: Sequence[Fit], history: StationDays, scheme: windows.Scheme
) -> FittedStation:
    days = history.days
    rows = hindcast(model, fits, history, days.index[-1] + windows.DAY)
    best = rows.loc[rows["selected"], list(HYPERPARAMETERS)].head(1).dropna(axis="columns").to_dict("records")
    chosen = [
        fit
        for task, fit in zip(model.tasks(), fits, strict=True)
        if len(fits) == 1 or (best and best[0].items() <= task.items())
    ]
    if len(chosen) != 1:
        raise RivertempError(
            f"{type(model).__name__} has several tasks, so they and its forecasts must differ in one of "
            f"{', '.join(HYPERPARAMETERS)}"
        )
    runner = Runner(history.station, history.site, scheme, model, chosen[0], windows.validation_start(days))
    has_quantiles = len(rows) and rows[list(QUANTILES)].notna().all(axis=None)
    modes: list[str] = [mode for mode in ("past", "weather") if mode in model.modes]
    errors = None if has_quantiles else {mode: trials(runner, days, mode, days.index[0]) for mode in modes}
    for rows in (errors or {}).values():
        if rows.empty or rows["lead"].value_counts().min() < FEWEST_TRIALS:
            raise RivertempError(
                f"{history.station}: the last tenth of the days is too short to estimate a prediction "
                "interval; fit a longer record, or the model `ensemble`"
            )
    return FittedStation(**vars(runner), errors=errors)
