"""Fit a model and forecast with it, outside the pipeline."""

import numpy as np

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.hindcast import hindcast
from rivertemp_pipeline.models.protocol import StationDays
from tests.studies import river


def days_of(frame=None, scheme="with_discharge", **simulated):
    return windows.calendar_days(river(**simulated) if frame is None else frame, scheme)


def fitted(model, origin, **stations):
    """The fit of the stations' days before `origin`, as it comes back from the lake."""
    histories = [StationDays(name, windows.before(days, origin)) for name, days in stations.items()]
    for history in histories:
        model.check(history)
    return stored.from_bytes(stored.to_bytes(model.fit({}, histories)))


def forecasts(model, days, training_days):
    """One station's validation and test forecasts, beside those of persistence."""
    origin = days.index[training_days]
    rows = hindcast(model, [fitted(model, origin, river=days)], StationDays("river", days), origin)
    return rows.assign(persistence_c=rows["issued"].map(days["water_temp_c"]))


def rmse(rows, column="predicted_c"):
    return np.sqrt(((rows[column] - rows["observed_c"]) ** 2).mean())
