"""What every forecaster is given, and what it returns."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.schemas import AIR, WATER, WEATHER
from rivertemp_pipeline.settings import Settings

# One self-contained piece of a model's training, as JSON. Its items name its file in the lake.
Task = Mapping[str, int | float | str]


@dataclass(frozen=True)
class StationDays:
    """One station as a model sees it; see `windows.calendar_days`."""

    station: str
    days: pd.DataFrame
    site: Mapping[str, Any] = field(default_factory=dict)  # the station settings named in `site_keys`

    def training_days(self) -> pd.DataFrame:
        """Of the days that a fit is given, those before the validation days."""
        return windows.training_days(self.days)


@dataclass(frozen=True)
class Fit:
    """What a task learnt. It is stored as one safetensors file, with `notes` as JSON in its header."""

    arrays: Mapping[str, NDArray[np.generic]] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)


class Forecaster(Settings):
    """A model. Its fields are its settings, and its docstring describes its assets in the UI.

    The module that defines one loads with every study, so it imports torch, Numba and scikit-learn only
    inside `fit` and `predict`.
    """

    scope: ClassVar[Literal["station", "study"]] = "station"  # "study" pools the stations in one fit
    family: ClassVar[str] = ""  # "lstm", "xlstm", "pinn_lstm" or "air2stream", for the papers' own tables
    modes: ClassVar[tuple[str, ...]] = ("past",)  # it may add "weather" and "planned"; see `predict`
    leads: ClassVar[int] = 1  # it forecasts each of 1 to this many days ahead
    requires: ClassVar[tuple[str, ...]] = (WATER, AIR)
    weather_inputs: ClassVar[tuple[str, ...]] = WEATHER  # in weather mode; only these are asked of a service
    site_keys: ClassVar[tuple[str, ...]] = ()  # the station keys that it reads, such as latitude, or `target`
    uses_shipped_weights: ClassVar[bool] = False  # its scores are marked on days that those may have seen

    def tasks(self) -> list[Task]:
        """A fixed list, longest first, that depends on the settings alone."""
        return [{}]

    def sits_out(self, scheme: str, station: str) -> bool:
        """Whether it leaves this scheme to the other models, as one that needs discharge does."""
        return False

    def check(self, history: StationDays) -> None:
        """Raise RivertempError if this station cannot be fitted. It runs before any training."""

    def stacks(self) -> list[list[Task]]:
        """Its first tasks, in the groups that `fit_stack` trains at once on a GPU."""
        return []

    def fit_stack(self, tasks: Sequence[Task], history: StationDays) -> list[Fit]:
        return [self.fit(task, [history]) for task in tasks]

    @abstractmethod
    def fit(self, task: Task, histories: Sequence[StationDays]) -> Fit:
        """Learn from the days before the origin: one station's, or several if the scope is the study.

        The result depends on the arguments and settings alone, so draw from a generator of your own.
        """

    @abstractmethod
    def predict(
        self, fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Forecast from each day of `issued`, all of which have an observed water temperature.

        The columns are `mode`, `issued`, `lead` and `predicted_c`, with the quantiles and hyperparameters
        that apply. A forecast reads no row of `station.days` after its issue day. `weather` mode takes
        the days ahead from `outlook`, indexed by (issued, lead), up to its own lead, and is left out
        without one. `planned` mode reads the outlook's `discharge_m3s` too, as no other mode may. It is left
        out without that column, and by a fit that read no discharge. The days from `windows.validation_start`
        of the history up to the origin are scored as validation, so the weights that forecast them must not
        have been fitted to them. If a pooled fit lists other stations for this one in its note `neighbours`,
        `station.days` has their water and air too, where known; see `neighbours.joined`.
        """


def perfect_outlook(model: Forecaster, days: pd.DataFrame, issued: pd.DatetimeIndex) -> pd.DataFrame | None:
    """As much of what was observed after each issue day as the model's modes may read."""
    if set(model.modes) <= {"past"}:
        return None
    return windows.observed_outlook(days, issued, model.leads, planned="planned" in model.modes)


def checked_forecasts(model: Forecaster, rows: object) -> pd.DataFrame:
    """What `predict` returned, if it has the form that the protocol asks for."""
    if not isinstance(rows, pd.DataFrame):
        problem = f"returns a {type(rows).__name__}, not a data frame"
    elif missing := [name for name in ("mode", "issued", "lead", "predicted_c") if name not in rows]:
        problem = f"returns no column {' or '.join(missing)}"
    elif len(rows) and (rows["issued"].dtype.kind != "M" or rows["lead"].dtype.kind not in "iu"):
        problem = "must give `issued` as timestamps and `lead` as whole numbers"
    elif strays := set(rows["mode"].unique()) - set(model.modes):
        problem = f"gives the mode {min(map(repr, strays))}, which is not in its `modes`"
    elif not rows["lead"].between(1, model.leads).all():
        problem = f"gives a lead outside 1 to {model.leads}; set its `leads`"
    else:
        return rows
    raise RivertempError(f"{type(model).__name__}.predict {problem}")
