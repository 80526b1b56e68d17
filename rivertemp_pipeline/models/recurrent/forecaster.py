"""The two networks as forecasters: the grid, the windows that they learn from, and the stored fit."""

import itertools
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, field_validator

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays, Task
from rivertemp_pipeline.models.recurrent import gpu
from rivertemp_pipeline.schemas import HYPERPARAMETERS, WATER
from rivertemp_pipeline.settings import Settings, as_list

if TYPE_CHECKING:
    from rivertemp_pipeline.models.recurrent.cell import Cell
    from rivertemp_pipeline.models.recurrent.training import Learner

Samples = tuple[NDArray[np.float32], NDArray[np.float32]]  # windows, and the next day's water temperature

FEWEST_TRAINING_WINDOWS, FEWEST_VALIDATION_WINDOWS = 30, 5
MOST_VALUES = 20  # of each hyperparameter
STACK_FITS, STACK_DAYS = 64, 2048  # the most in a stack, whose memory grows with its fits times its window
DIVERGED = 10  # times the squared error of forecasting the mean


class Grid(Settings):
    """The hyperparameters to try, in every combination. The defaults are the paper's Table 2."""

    window: tuple[Annotated[int, Field(ge=1, le=366)], ...] = (10, 20, 30)
    learning_rate: tuple[Annotated[float, Field(gt=0, le=1)], ...] = (1e-4, 5e-4, 1e-3)
    batch_size: tuple[Annotated[int, Field(ge=1, le=65_536)], ...] = (16, 32, 64)

    @field_validator(*HYPERPARAMETERS, mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        values = as_list(given)
        if not 1 <= len(values) <= MOST_VALUES or any(isinstance(value, bool) for value in values):
            raise ValueError(f"give 1 to {MOST_VALUES} numbers")
        return values

    @field_validator(*HYPERPARAMETERS)
    @classmethod
    def _distinct(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(values)))


class Recurrent(Forecaster):
    """What the two networks share, which is all but the cell. Each grid point is one task."""

    grid: Grid = Field(default_factory=Grid)
    epochs: int = Field(default=100, ge=1, le=10_000)
    seed: int = Field(default=42, ge=0, lt=2**32)

    @abstractmethod
    def cell(self) -> "Cell":
        """The recurrent cell. Its first use on a machine compiles it."""

    def tasks(self) -> list[Task]:
        points = itertools.product(self.grid.window, self.grid.learning_rate, self.grid.batch_size)
        longest_first = sorted(points, key=lambda point: (-point[0], point[2]))
        return [dict(zip(HYPERPARAMETERS, point, strict=True)) for point in longest_first]

    def check(self, history: StationDays) -> None:
        _samples(history, max(self.grid.window))

    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        from rivertemp_pipeline.models.recurrent.training import CpuTrainer, train

        scaler, learner = self._start(task, histories[0])
        train([learner], self.epochs, CpuTrainer(learner).epoch)
        return self._finish(task, histories[0].station, scaler, learner, "CPU")

    def stacks(self) -> list[list[Task]]:
        """The tasks that a GPU trains at once. A lone fit would leave it idle, and stays on the CPU."""
        tasks, size = self.tasks(), min(STACK_FITS, STACK_DAYS // max(self.grid.window))
        return [tasks[start : start + size] for start in range(0, len(tasks) - 1, size)]

    def fit_stack(self, tasks: Sequence[Task], history: StationDays) -> list[Fit]:
        from rivertemp_pipeline.models.recurrent.stack import Stack
        from rivertemp_pipeline.models.recurrent.training import train

        scalers, learners = zip(*(self._start(task, history) for task in tasks), strict=True)
        with gpu.in_use() as card:
            stack = Stack(learners)
            stack.check_first_step()
            train(learners, self.epochs, stack.epoch)
        return [
            self._finish(task, history.station, scaler, learner, card)
            for task, scaler, learner in zip(tasks, scalers, learners, strict=True)
        ]

    def _start(self, task: Task, history: StationDays) -> tuple[windows.Scaler, "Learner"]:
        from rivertemp_pipeline.models.recurrent.network import Network, initial_weights
        from rivertemp_pipeline.models.recurrent.training import Learner

        window, rate, batch = int(task["window"]), float(task["learning_rate"]), int(task["batch_size"])
        scaler, training, validation = _samples(history, window)
        network = Network(self.cell(), initial_weights(self.cell(), len(scaler.mean), self.seed), window)
        return scaler, Learner(network, training, validation, rate, batch, self.seed)

    def _finish(
        self, task: Task, station: str, scaler: windows.Scaler, learner: "Learner", device: str
    ) -> Fit:
        limit = DIVERGED * max(1.0, float(np.mean(learner.training[1] ** 2)))
        if not learner.finite or learner.losses["training"][learner.best] > limit:
            raise RivertempError(
                f"{station}: the {type(self).__name__.lower()} fit diverged at window {task['window']}, "
                f"learning_rate {learner.learning_rate:g} and batch_size {learner.batch_size}; lower "
                "grid.learning_rate, or look for outliers in the station's records"
            )
        notes = {
            **task,
            "device": device,
            "best_epoch": learner.best + 1,
            "validation_loss": learner.losses["validation"][learner.best],
            "loss_curve": learner.losses,
            "training_windows": len(learner.training[1]),
            "validation_windows": len(learner.validation[1]),
            "scaler": {
                "inputs": list(scaler.mean.index),
                "mean": scaler.mean.tolist(),
                "std": scaler.std.tolist(),
            },
        }
        return Fit(learner.network.weights.named, notes)

    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        from rivertemp_pipeline.models.recurrent.network import Network

        stored, window = fit.notes["scaler"], fit.notes["window"]
        scaler = windows.Scaler(*(pd.Series(stored[name], stored["inputs"]) for name in ("mean", "std")))
        last_days, inputs = windows.sliding(windows.fill(scaler.standardize(station.days)), window)
        wanted = last_days.isin(issued)
        network = Network(self.cell(), cast("dict[str, NDArray[np.float32]]", fit.arrays), window)
        return pd.DataFrame(
            {
                "mode": "past",
                "issued": last_days[wanted],
                "lead": 1,
                "predicted_c": scaler.to_celsius(network.predict(inputs[wanted])),
                **{name: fit.notes[name] for name in HYPERPARAMETERS},
            }
        )


class Lstm(Recurrent):
    """The Yangtze paper's LSTM: tomorrow's water temperature from a window of the days up to today."""

    family = "lstm"

    def cell(self) -> "Cell":
        from rivertemp_pipeline.models.recurrent.lstm import CELL

        return CELL


class Xlstm(Recurrent):
    """The Yangtze paper's xLSTM: the same network, with exponential gates over a normalised state."""

    family = "xlstm"

    def cell(self) -> "Cell":
        from rivertemp_pipeline.models.recurrent.xlstm import CELL

        return CELL


def _samples(history: StationDays, window: int) -> tuple[windows.Scaler, Samples, Samples]:
    """The scaler, and the training and validation samples. Only an observed value is a target."""
    if not history.days[WATER].count():
        raise RivertempError(f"{history.station}: no {WATER} to train on; move test_start later")
    scaler = windows.Scaler.of_training_days(history.days, windows.paper_inputs(history.days))
    scaled, split = scaler.standardize(history.days), windows.validation_start(history.days)
    last_days, inputs = windows.sliding(windows.fill(scaled), window)
    target_days = last_days + windows.DAY
    targets = scaled[WATER].reindex(target_days).to_numpy(np.float32)

    def part(name: str, within: NDArray[np.bool_], fewest: int) -> Samples:
        usable = within & ~np.isnan(targets)
        if usable.sum() < fewest:
            days = history.days[(history.days.index < split) == (name == "training")]
            counts = ", ".join(f"{column} on {days[column].count()}" for column in scaled)
            raise RivertempError(
                f"{history.station}: a window of {window} days leaves {usable.sum()} {name} windows, and the "
                f"networks need {fewest}. The {len(days)} {name} days (validation starts {split:%Y-%m-%d}) "
                f"have {counts}, and no window spans a gap of over {windows.LONGEST_FILL_DAYS} days; "
                "supply more days, move test_start later or shorten grid.window"
            )
        return inputs[usable], targets[usable]

    return (
        scaler,
        part("training", target_days < split, FEWEST_TRAINING_WINDOWS),
        part("validation", target_days >= split, FEWEST_VALIDATION_WINDOWS),
    )
