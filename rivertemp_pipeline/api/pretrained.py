"""Forecast and fill a record with the pre-trained model, which needs no fitting."""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from rivertemp_pipeline.api.frames import as_days, as_frame, dates_of, in_zone_of
from rivertemp_pipeline.api.outlooks import as_foreseen
from rivertemp_pipeline.forecasting import calibration
from rivertemp_pipeline.forecasting.runner import beyond_flows_seen
from rivertemp_pipeline.forecasting.weather import Foreseen
from rivertemp_pipeline.models.pretrained import forecasts, reconstruction
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.refit import LEADS
from rivertemp_pipeline.models.seasons import Array, column
from rivertemp_pipeline.schemas import DISCHARGE, WATER
from rivertemp_pipeline.windows import LONGEST_FILL_DAYS


def forecast(
    days: pd.DataFrame,
    outlook: pd.DataFrame | None = None,
    *,
    latitude: float | None = None,
    longitude: float | None = None,
    drainage_area_km2: float | None = None,
    below_dam: bool | None = None,
    target: str = WATER,
    error_c: float | Sequence[float] | None = None,
    archive: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Forecast the 7 days after the last of `days`, whose water temperature may be short or absent.

    `outlook` holds any weather and planned discharge of those days. The intervals allow for its error: a
    typical one, `error_c`, or that of the earlier outlooks in `archive`. The result is indexed by date, with
    `lead`, `predicted_c` and the quantiles `q05` to `q95`.
    """
    record = as_days(days, "days")
    keys = {"latitude": latitude, "longitude": longitude}
    site = Site.of(keys | {"drainage_area_km2": drainage_area_km2, "below_dam": below_dam})
    ahead = as_foreseen(outlook, record, LEADS, error_c, archive)
    leads = np.arange(1, LEADS + 1)
    dates = pd.DatetimeIndex(record.index.to_numpy()[-1] + leads.astype("timedelta64[D]"), name="date")
    if ahead is None:
        (values,) = forecasts.weeks_after(record, site, target)
    else:
        values = _with_outlook(record, site, target, ahead, dates)
    columns = {"lead": leads} | dict(zip(forecasts.COLUMNS, values.T, strict=True))
    return pd.DataFrame(columns, in_zone_of(days, dates))


def _with_outlook(
    record: pd.DataFrame, site: Site, target: str, ahead: Foreseen, dates: pd.DatetimeIndex
) -> Array:
    """The (lead, column) forecast. The outlook and its errors go through the model together."""
    variants, names = ahead.variants(dates), ahead.days.columns
    weeks = forecasts.weeks_after(record, site, target, pd.DataFrame(np.concatenate(variants), columns=names))
    week = weeks[0]
    wider = calibration.allowing_for_outlook(week[:, 1:], weeks[..., 0])
    if DISCHARGE in names:
        for note in _plan_notes(pd.Series(variants[0, :, names.get_loc(DISCHARGE)]), record):
            warnings.warn(note, stacklevel=3)
    return np.column_stack([week[:, 0], np.maximum(wider, min(0.0, week.min()))])


def _plan_notes(plan: pd.Series, record: pd.DataFrame) -> list[str]:
    if not np.isnan(column(record, DISCHARGE)[-1 - LONGEST_FILL_DAYS :]).all():
        return beyond_flows_seen(plan, None, record)
    note = f"the planned {DISCHARGE} is not used: days has none in its last {LONGEST_FILL_DAYS} days"
    return [note] if plan.count() else []


def reconstruct(
    days: pd.DataFrame,
    *,
    latitude: float | None = None,
    longitude: float | None = None,
    drainage_area_km2: float | None = None,
    below_dam: bool | None = None,
    neighbours: Mapping[str, pd.DataFrame] | Iterable[pd.DataFrame] | pd.DataFrame = (),
    target: str = WATER,
) -> pd.DataFrame:
    """Fill each row of `days` that has no water temperature. `neighbours` are nearby stations' days.

    The result is indexed like `days`, with the target, `filled` and the quantiles `q05` to `q95`.
    """
    if not isinstance(neighbours, Mapping):
        frames = [neighbours] if isinstance(neighbours, pd.DataFrame) else neighbours
        neighbours = {str(number): frame for number, frame in enumerate(frames, 1)}
    whole = reconstruction.reconstruct(
        as_days(days, "days"),
        latitude=latitude,
        longitude=longitude,
        drainage_area_km2=drainage_area_km2,
        below_dam=below_dam,
        neighbours={name: as_days(frame, f"neighbour {name}") for name, frame in neighbours.items()},
        target=target,
    )
    return whole.reindex(dates_of(as_frame(days, "days"), "days")).set_axis(days.index)
