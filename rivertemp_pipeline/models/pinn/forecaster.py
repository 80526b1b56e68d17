"""The model `pinn_lstm`: its settings, and what it asks of a station."""

from collections.abc import Sequence

import pandas as pd
from pydantic import Field

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.pinn.record import FEWEST_DAYS, training_days, usable_issue_days
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays, Task
from rivertemp_pipeline.schemas import AIR, WATER


class PinnLstm(Forecaster):
    """The Catu paper's hybrid: a physics-informed network feeding a bidirectional LSTM."""

    family = "pinn_lstm"
    modes = ("past", "weather")
    leads = 7
    site_keys = ("latitude", "depth_m", "reach")

    physics: bool = True  # false trains the same network without the equation
    pinn_epochs: int = Field(default=100, ge=1, le=10_000)  # the PINN alone
    hybrid_epochs: int = Field(default=6, ge=1, le=10_000)  # then both networks
    batch_size: int = Field(default=64, ge=1)
    learning_rate: float = Field(default=0.003, gt=0, le=0.1)
    weight_decay: float = Field(default=0.1, ge=0, le=10)
    pde_weight: float = Field(default=0.3, ge=0)  # the three lambdas of equation 4
    lstm_weight: float = Field(default=1.0, gt=0)
    data_weight: float = Field(default=1.0, ge=0)
    seed: int = Field(default=0, ge=0, lt=2**32)

    def check(self, history: StationDays) -> None:
        usable = len(usable_issue_days(training_days(history.days)))
        if usable < FEWEST_DAYS:
            raise RivertempError(
                f"it needs {FEWEST_DAYS} training days with {AIR}, and "
                f"with {WATER} on that day and the next; there are {usable}. Add a source for what is "
                "missing, move test_start later, or leave pinn_lstm out of `models`"
            )

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        from rivertemp_pipeline.models.pinn import training

        return training.fit(self, histories[0])

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        from rivertemp_pipeline.models.pinn import rollout

        return rollout.forecast(fit, station, issued, outlook, self.leads)

    def gradients(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, shifts: pd.DataFrame
    ) -> pd.DataFrame:
        """See `evaluation.attribution.Differentiable`."""
        from rivertemp_pipeline.models.pinn import rollout

        return rollout.gradients(fit, station, issued, shifts)
