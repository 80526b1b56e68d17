"""Forecast and fill a record with the pre-trained model, which needs no fitting."""

from collections.abc import Iterable, Mapping

import pandas as pd

from rivertemp_pipeline.api.frames import as_days, as_frame, dates_of, in_zone_of
from rivertemp_pipeline.models.pretrained import forecasts, reconstruction
from rivertemp_pipeline.schemas import WATER


def forecast(
    days: pd.DataFrame,
    outlook: pd.DataFrame | None = None,
    *,
    latitude: float | None = None,
    longitude: float | None = None,
    drainage_area_km2: float | None = None,
    below_dam: bool | None = None,
    target: str = WATER,
) -> pd.DataFrame:
    """Forecast the 7 days after the last of `days`, whose water temperature may be short or absent.

    `outlook` holds any weather and planned discharge of those days. The result is indexed by date, with
    `lead`, `predicted_c` and the quantiles `q05` to `q95`.
    """
    week = forecasts.forecast(
        as_days(days, "days"),
        None if outlook is None or not len(outlook) else as_days(outlook, "outlook"),
        latitude=latitude,
        longitude=longitude,
        drainage_area_km2=drainage_area_km2,
        below_dam=below_dam,
        target=target,
    )
    week.index = in_zone_of(days, pd.DatetimeIndex(week.index))
    return week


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
