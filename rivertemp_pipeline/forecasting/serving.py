"""Which model serves a station, and from which stored fit."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.lake.parquet import from_parquet
from rivertemp_pipeline.lake.record import sha256
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.protocol import Fit, StationDays
from rivertemp_pipeline.schemas import HYPERPARAMETERS, QUANTILES, WATER
from rivertemp_pipeline.stages import fits
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.predictions import Fitted
from rivertemp_pipeline.stages.workspace import Workspace

TRIAL_DAYS = 730


@dataclass(frozen=True)
class Served:
    """One fit, ready to forecast one station."""

    fitted: Fitted
    origin: pd.Timestamp
    inputs: Mapping[str, str]  # the hashes of the fit, and of the scores that chose it
    fit: Fit
    validation_skill_pct: pd.Series  # by lead, in past mode

    def predict(
        self, days: pd.DataFrame, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None
    ) -> pd.DataFrame:
        """In weather mode if there is an outlook, with each target day and what was observed on it."""
        station = StationDays(self.fitted.station, days, self.fitted.site)
        rows = self.fitted.model.predict(self.fit, station, issued, outlook)
        rows = select(rows, mode="past" if outlook is None else "weather")
        rows = rows.reindex(columns=["mode", "issued", "lead", "predicted_c", *QUANTILES])
        dates = rows["issued"] + pd.to_timedelta(rows["lead"], unit="D")
        return rows.assign(date=dates, observed_c=days[WATER].reindex(dates).to_numpy())

    def trial_days(self, days: pd.DataFrame) -> pd.DatetimeIndex:
        """The latest issue days whose targets the fit has not learnt from."""
        first = windows.validation_start(windows.before(days, self.origin)) - windows.DAY
        return pd.DatetimeIndex(days[WATER].dropna().loc[first:].index[-TRIAL_DAYS:])


def candidates(
    workspace: Workspace, station: str, today: pd.Timestamp, mode: str, model: str | None
) -> Iterator[Served]:
    """Those that reach furthest ahead, by their mean validation RMSE over the leads; or one model's."""
    path = workspace.path("scores", station)
    if workspace.lake.record(path) is None:
        raise RivertempError("no model has been fitted and scored yet; run `rivertemp build`")
    study, every = workspace.study, origins(workspace, station).every
    if every[0] > today:
        raise RivertempError(
            f"every fit has learnt from the days up to {every[0] - windows.DAY:%Y-%m-%d}, which were not "
            "known yet; choose a later day, or an earlier test_start"
        )
    origin = max(day for day in every if day <= today)
    data = workspace.lake.read(path)
    scores = select(from_parquet(data), origin=origin, split="validation", season=ALL)
    errors = scores.groupby(["model", "scheme", "mode"])["rmse_c"].mean().to_dict()

    def rank(pair: tuple[str, windows.Scheme]) -> tuple[int, float]:
        in_past_mode = errors.get((*pair, "past"), float("inf"))
        return -study.models[pair[0]].leads, errors.get((*pair, mode), in_past_mode)

    pairs = [(name, scheme) for name in ([model] if model else study.models) for scheme in study.schemes]
    for name, scheme in sorted(pairs, key=rank):
        fitted = Fitted.of(workspace, name, scheme, station)
        if origin in fitted.paths:
            _require_built_as_set(workspace, fitted)
            own = select(scores, model=name, scheme=scheme, mode="past")
            yield _load(fitted, origin, own, {path: sha256(data)})


def _load(fitted: Fitted, origin: pd.Timestamp, scores: pd.DataFrame, read: Mapping[str, str]) -> Served:
    selected = scores[list(HYPERPARAMETERS)].head(1).dropna(axis="columns").to_dict("records") or [{}]
    path = next(
        path
        for task, path in zip(fitted.model.tasks(), fitted.paths[origin], strict=True)
        if all(task[str(name)] == value for name, value in selected[0].items())
    )
    data, skill = fitted.lake.read(path), scores.set_index("lead")["skill_pct"]
    return Served(fitted, origin, {**read, path: sha256(data)}, stored.from_bytes(data), skill)


def _require_built_as_set(workspace: Workspace, fitted: Fitted) -> None:
    """New days leave a fit in service. Weights made for other settings, or by other code, would mislead."""
    lake, name = workspace.lake, f"{fitted.name}/{fitted.scheme}"
    stage = next(stage for stage in fits.stages(workspace.study) if stage.name == f"fits/{name}")
    planned = stage.plan(workspace, fitted.station)
    tried = lake.require(workspace.path("predictions", name, fitted.station))
    scored = lake.require(workspace.path("scores", fitted.station))
    if tried.settings["target"] != fitted.target:
        problem = f"was fitted to {tried.settings['target']}, not {fitted.target}"
    elif tried.settings["model"] != fitted.model.model_dump(mode="json"):
        problem = "was fitted with other settings"
    elif any(lake.require(target.path).code != stage.code(target).logic for target in planned):
        problem = "was fitted by other code"
    elif tried.path not in scored.inputs or any(
        tried.inputs.get(target.path) != lake.require(target.path).sha256 for target in planned
    ):
        problem = "is only partly built"
    else:
        return
    raise RivertempError(f"{fitted.name} {problem}; run `rivertemp build`")
