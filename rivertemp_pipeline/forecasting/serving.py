"""Load a station's stored fits to forecast with.

All that is known of a fit comes from the records of the build that made it. So it serves whatever has
become of the code, the settings or the station's files since, for as long as its model can read it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.engine.failures import last_failure
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.ranking import Choice, ranking
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.forecasting.runner import Runner
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import Record, sha256
from rivertemp_pipeline.lake.store import RECORDS, Lake
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.protocol import Fit, Forecaster
from rivertemp_pipeline.schemas import HYPERPARAMETERS
from rivertemp_pipeline.stages.fits import site_of, stage_name
from rivertemp_pipeline.stages.windows import windows_path
from rivertemp_pipeline.stages.workspace import Workspace

BUILD = "run `rivertemp build`"


@dataclass(frozen=True)
class Served(Runner):
    """A fit from the lake. Its model has the settings that it was fitted with."""

    name: str
    origin: pd.Timestamp
    validation_skill_pct: pd.Series  # by lead, in past mode
    inputs: Mapping[str, str]  # the hashes of the fit and of its scores
    notes: Sequence[str]


@dataclass(frozen=True)
class _FitFile:
    lake: Lake
    record: Record

    @cached_property
    def loaded(self) -> tuple[Fit, str]:
        """With the hash of the bytes that were read."""
        data = self.lake.read(self.record.path)
        return stored.from_bytes(data), sha256(data)


def _fit_file(lake: Lake, path: str) -> _FitFile:
    """A pooled fit and its record grow with the stations, so they are read again only when they change."""
    with suppress(FileNotFoundError):
        stats = [lake.file(each).stat() for each in (path, f"{RECORDS}/{path}.json")]
        return _unchanged(lake, path, tuple((stat.st_mtime, stat.st_size) for stat in stats))
    return _FitFile(lake, lake.require(path))


@lru_cache(maxsize=8)
def _unchanged(lake: Lake, path: str, _stamps: object) -> _FitFile:
    return _FitFile(lake, lake.require(path))


@dataclass(frozen=True)
class StoredFits:
    """A station's newest fits that have seen no day from `today` on, in the study or in one refit."""

    workspace: Workspace
    station: str
    today: pd.Timestamp

    @cached_property
    def _scores(self) -> tuple[pd.DataFrame, dict[str, str]]:
        lake, path = self.workspace.lake, self.workspace.path("scores", self.station)
        split = lake.record(self.workspace.path("origins", self.station))
        if why := split and split.facts.get("why_young"):
            raise RivertempError(f"no model is fitted yet, since {why}")
        if lake.record(path) is None:
            raise RivertempError(self._why_unscored())
        data = lake.read(path)
        return select(from_parquet(data), season=ALL), {path: sha256(data)}

    def _why_unscored(self) -> str:
        """Another build is no remedy where the last one failed."""
        study = self.workspace.study
        stages = ["origins", *(f"windows/{scheme}" for scheme in study.schemes), "readiness"]
        stages += [stage_name(name, scheme) for name in study.models for scheme in study.schemes]
        for stage in stages:
            if failure := last_failure(self.workspace, stage, self.station):
                return f"no model is fitted, since the last build failed here: {failure.reason}"
        return f"no model has been fitted and scored yet; {BUILD}"

    def ranking(self) -> list[Choice]:
        scores = self._scores[0]
        return ranking(select(scores, origin=scores["origin"][scores["origin"] <= self.today].max()))

    def load(self, name: str, scheme: windows.Scheme) -> Served:
        workspace, station, lake = self.workspace, self.station, self.workspace.lake
        scores, inputs = self._scores
        # The predictions list the fits that were last run here, while a build may be making others.
        tested = lake.record(workspace.path("predictions", name, scheme, station))
        if tested is None:
            raise RivertempError(f"it has not been fitted yet; {BUILD}")
        origin = self._origin(tested)
        scores = select(scores, origin=origin, model=name, scheme=scheme)
        file = self._selected(tested, origin, scores)
        record = file.record
        if (target := record.settings.get("target", tested.settings["target"])) != workspace.study.target:
            raise RivertempError(f"it was fitted to {target}, not {workspace.study.target}; {BUILD}")
        split = lake.require(windows_path(workspace, scheme, station, origin)).facts
        if station not in record.settings["sites"] or not split["rows"]:
            raise RivertempError(f"the station is no longer part of that fit; {BUILD}")

        wanted = workspace.study.models[name]
        model, site = _as_fitted(wanted, record.settings["model"]), site_of(workspace, wanted, station)
        fit, digest = file.loaded
        return Served(
            station=station,
            site=site | record.settings["sites"][station],
            scheme=scheme,
            model=model,
            fit=fit,
            validation_start=pd.Timestamp(split["validation_start"]),
            name=name,
            origin=origin,
            validation_skill_pct=select(scores, split="validation", mode="past").set_index("lead")[
                "skill_pct"
            ],
            inputs={**inputs, record.path: digest},
            notes=[] if model == wanted else [f"{name} keeps its earlier settings until you {BUILD}"],
        )

    def _origin(self, tested: Record) -> pd.Timestamp:
        every = [pd.Timestamp(str(day)) for day in sorted(tested.settings["origins"])]
        if every[0] > self.today:
            raise RivertempError(
                f"every fit has learnt from the days up to {every[0] - windows.DAY:%Y-%m-%d}, which were not "
                "known yet; choose a later day, or an earlier test_start"
            )
        return max(day for day in every if day <= self.today)

    def _selected(self, tested: Record, origin: pd.Timestamp, scores: pd.DataFrame) -> _FitFile:
        """The grid's fit that was best on validation."""
        paths = [path for path in tested.inputs if path.split("/")[-2] == f"{origin:%Y-%m-%d}"]
        if not paths:
            raise RivertempError("the station takes no part in that scheme")
        best = scores[list(HYPERPARAMETERS)].head(1).dropna(axis="columns").to_dict("records") or [{}]
        for file in (_fit_file(self.workspace.lake, path) for path in paths):
            if best[0].items() <= file.record.settings["task"].items():
                return file
        raise RivertempError(f"its grid is only partly scored; {BUILD}")


def _as_fitted(model: Forecaster, settings: Mapping[str, Any]) -> Forecaster:
    """The model with a fit's own settings. An upgrade may have added some, or dropped some."""
    now = model.model_dump(mode="json")
    then = {key: settings.get(key, value) for key, value in now.items()}
    return model if then == now else type(model).model_validate(then)
