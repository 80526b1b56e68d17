"""The baseline that every model has to beat."""

from collections.abc import Sequence

import pandas as pd

from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays, Task
from rivertemp_pipeline.schemas import AIR, WATER


class Persistence(Forecaster):
    """The water stays as warm as it was on the issue day."""

    modes = ("past", "weather")
    weather_inputs = (AIR,)
    leads = 7
    requires = (WATER,)

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        return Fit()

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        modes = ["past"] if outlook is None else list(self.modes)
        rows = pd.MultiIndex.from_product(
            [modes, issued, range(1, self.leads + 1)], names=["mode", "issued", "lead"]
        ).to_frame(index=False)
        return rows.assign(predicted_c=rows["issued"].map(station.days[WATER]))
