"""A station's inputs as the hybrid sees them: their scales and seasonal normals, and windows of them."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from rivertemp_pipeline.models import seasons
from rivertemp_pipeline.models.pinn.record import SKEWED
from rivertemp_pipeline.models.pinn.sun import sunlight
from rivertemp_pipeline.schemas import DISCHARGE, WATER, WEATHER
from rivertemp_pipeline.windows import fill

HARMONICS = 1 + 2 * seasons.HARMONICS  # the mean, then a cosine and a sine for each wave
LARGEST_Z = 6.0


def calendar(issued: pd.DatetimeIndex, offsets: range, latitude: float | None) -> Tensor:
    """(issue day, offset in days, column): the harmonics of the year, then `sun.SUN`."""
    dates = pd.DatetimeIndex((issued.to_numpy()[:, None] + np.array(offsets, "timedelta64[D]")).ravel())
    waves = seasons.waves(seasons.year_fraction(dates))
    columns = np.column_stack([np.ones(len(dates)), waves, *sunlight(dates, latitude).values()])
    return torch.tensor(columns, dtype=torch.float32).reshape(len(issued), len(offsets), columns.shape[1])


def days_up_to(days: pd.DataFrame, inputs: list[str], issued: pd.DatetimeIndex, length: int) -> Tensor:
    """(issue day, day, input), with short gaps carried over. A longer gap stays NaN."""
    values = fill(days.reindex(columns=inputs)).to_numpy(np.float32)
    padded = np.concatenate([np.full((length - 1, len(inputs)), np.nan, np.float32), values])
    return torch.tensor(padded[days.index.get_indexer(issued)[:, None] + np.arange(length)])


def foreseen(outlook: pd.DataFrame | None, inputs: list[str], issued: pd.DatetimeIndex, leads: int) -> Tensor:
    """(issue day, lead, input): the weather of the outlook, and NaN for all else."""
    if outlook is None:
        return torch.full((len(issued), leads, len(inputs)), torch.nan)
    index = pd.MultiIndex.from_product([issued, range(1, leads + 1)])
    values = outlook.filter(WEATHER).reindex(index=index, columns=inputs).to_numpy(np.float32)
    return torch.tensor(values).reshape(len(issued), leads, len(inputs))


class Climate(nn.Module):
    """What the training days say of each input. Water temperature comes first."""

    def __init__(self, inputs: list[str]) -> None:
        super().__init__()
        self.inputs = inputs
        self.skewed = torch.tensor([name in SKEWED for name in inputs])
        self.steady = torch.tensor([name in (WATER, DISCHARGE) for name in inputs])
        self.knee, self.mean, self.std, self.step, self.memory = (
            nn.Buffer(torch.ones(len(inputs))) for _ in range(5)
        )
        self.floor_c = nn.Buffer(torch.zeros(()))  # no forecast is colder
        self.harmonics = nn.Buffer(torch.zeros(HARMONICS, len(inputs)))

    def learn(self, training: pd.DataFrame) -> None:
        values = training[self.inputs]
        self.floor_c.fill_(min(0.0, values[WATER].min()))
        self.knee[:] = _scale(values.abs().mean() / 4)
        squashed = pd.DataFrame(self._squash(torch.tensor(values.to_numpy(np.float32))).numpy())
        self.mean[:], self.std[:] = torch.tensor(squashed.mean().to_numpy()), _scale(squashed.std())
        self.step[:] = _scale(squashed.diff().std())
        self.harmonics[:] = torch.tensor(
            np.column_stack([seasons.fit_normal(values[name]) for name in values])
        )
        usual = self.normal(calendar(pd.DatetimeIndex(values.index), range(1), None)[:, 0])
        anomaly = torch.tensor(values.to_numpy()) - usual
        lagged, spread = (anomaly[1:] * anomaly[:-1]).nansum(0), anomaly.square().nansum(0)
        self.memory[:] = lagged.relu() / (spread + 1e-9)

    def _squash(self, values: Tensor) -> Tensor:
        return torch.where(self.skewed, torch.asinh(values / self.knee), values)

    def standardize(self, values: Tensor) -> Tensor:
        return ((self._squash(values) - self.mean) / self.std).clamp(-LARGEST_Z, LARGEST_Z)

    def changes(self, days: Tensor) -> Tensor:
        """From each day to the next, in units of a usual day's change."""
        return (self._squash(days).diff(dim=1) / self.step).clamp(-LARGEST_Z, LARGEST_Z)

    def normal(self, dates: Tensor) -> Tensor:
        return dates[..., :HARMONICS] @ self.harmonics

    def season(self, dates: Tensor) -> Tensor:
        """The time of year, or zeros if the record misses whole seasons and so cannot teach them."""
        return dates[..., 1:3] * self.harmonics[1:, 0].any()

    def complete(self, days: Tensor, dates: Tensor) -> Tensor:
        """Across a long gap, water and discharge take the issue day's value, and the weather its normal."""
        days = torch.where(days.isnan() & self.steady, days[:, -1:], days)
        return torch.where(days.isnan(), self.normal(dates), days)

    def tomorrow(self, today: Tensor, dates: Tensor) -> Tensor:
        """The weather fades towards its normal; the rest stays. `dates` ends with today and tomorrow."""
        faded = self.normal(dates[:, -1]) + self.memory * (today - self.normal(dates[:, -2]))
        return torch.where(self.steady, today, faded)


def _scale(spread: pd.Series) -> Tensor:
    return torch.tensor(spread.where(spread > 1e-4, 1.0).to_numpy())
