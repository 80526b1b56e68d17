"""Score the issued forecasts as observations arrive. Its two stages stand outside the build's graph."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
import pandas as pd

from rivertemp_pipeline.config.study import PRETRAINED, Study
from rivertemp_pipeline.engine.materialize import materialize
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation import metrics
from rivertemp_pipeline.evaluation.seen_days import SEEN
from rivertemp_pipeline.evaluation.standards import STATISTICS
from rivertemp_pipeline.forecasting import decay
from rivertemp_pipeline.forecasting.issued_store import editions
from rivertemp_pipeline.forecasting.tables import CASE, CHANCES, FORECAST_SCORES, FORECASTS
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models.pretrained.weights import may_have_seen
from rivertemp_pipeline.stages.exporting import Export
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

TABLES = {table.name: table for table in (FORECASTS, FORECAST_SCORES, CHANCES)}


def rescore(workspace: Workspace, station: str, run: str | None = None) -> Sequence[Check]:
    """Bring a station's `forecasts` and `forecast_scores` up to date, and return the checks on decay."""
    stages = [
        Stage(name=table.name, description=table.description, table=table, kind=Kind.SCORES, plan=plan)
        for table, plan in ((FORECASTS, _plan_forecasts), (FORECAST_SCORES, _plan_scores))
    ]
    staleness = StalenessCheck(workspace, stages)
    with workspace.lake.lock(f"issue-{workspace.study.name}-{station}"):
        outcomes = [materialize(staleness, stage, station, run) for stage in stages]
    return outcomes[-1].records[0].checks


@dataclass(frozen=True)
class IssuedExport(Export):
    """Made as it is read, against the daily table as it stands, so the lake may be read-only."""

    workspace: Workspace

    def _read(self) -> Iterator[pd.DataFrame]:
        for station in self.stations or self.workspace.stations:
            path, kept, daily = _files(self.workspace, station)
            if kept and self.table is CHANCES:
                yield _chances_beside_observations(self.lake, kept, daily)
            elif kept:
                rows = _beside_observations(self.lake, path, kept, daily)
                shipped = _ShippedWeights.at(self.workspace.study, station)
                yield rows if self.table is FORECASTS else _scores(_counted(rows), station, shipped)


def find_issued(workspace: Workspace, name: str, stations: Sequence[str] = ()) -> Export:
    """One of `TABLES`. It writes nothing."""
    return IssuedExport(workspace.lake, TABLES[name], [], {}, stations, workspace)


def _plan_forecasts(workspace: Workspace, station: str) -> Sequence[Target]:
    path, kept, daily = _files(workspace, station)
    return [Target(path, partial(_forecasts, workspace.lake, path, kept, daily), [*kept, *daily])]


def _files(workspace: Workspace, station: str) -> tuple[str, list[str], list[str]]:
    """The station's `forecasts`, its editions and its daily table, if it has one."""
    kept = [path for paths in editions(workspace, station).values() for path in paths]
    daily = workspace.path("daily", station)
    return workspace.path(FORECASTS.name, station), kept, [daily] if workspace.lake.record(daily) else []


def _forecasts(lake: Lake, path: str, kept: Sequence[str], daily: Sequence[str]) -> Product:
    return Product(_beside_observations(lake, path, kept, daily))


def _beside_observations(lake: Lake, path: str, kept: Sequence[str], daily: Sequence[str]) -> pd.DataFrame:
    parts, unread = [FORECASTS.empty()], kept
    # Kept forecasts never change, so the last table spares opening a file for every day since the first.
    with suppress(RivertempError, OSError):
        gathered = lake.require(path).inputs.keys() - set(daily)
        if gathered <= set(kept):
            parts, unread = [lake.table(path)], [file for file in kept if file not in gathered]
    rows = pd.concat([*parts, *map(lake.table, unread)], ignore_index=True)
    for days in map(lake.table, daily):
        for target in set(rows["target"]) & set(days.columns):
            own = rows["target"] == target
            rows.loc[own, "observed_c"] = days.set_index("date")[target].reindex(rows["date"][own]).to_numpy()
    return FORECASTS.conform(rows.sort_values(list(FORECASTS.keys)))


def _chances_beside_observations(lake: Lake, kept: Sequence[str], daily: Sequence[str]) -> pd.DataFrame:
    files = filter(None, (lake.require(path).facts.get(CHANCES.name) for path in kept))
    rows = pd.concat([CHANCES.empty(), *map(lake.table, files)], ignore_index=True).assign(observed_c=np.nan)
    for days in (lake.table(path).set_index("date").asfreq("D") for path in daily):
        for name, statistic in STATISTICS.items():
            if statistic.variable in days and (own := rows["statistic"] == name).any():
                values = pd.Series(statistic.of(days[statistic.variable].to_numpy(float)), days.index)
                rows.loc[own, "observed_c"] = values.reindex(rows["date"][own]).to_numpy()
    return CHANCES.conform(rows.sort_values(list(CHANCES.keys)))


@dataclass(frozen=True)
class _ShippedWeights:
    """The models that use them, and the station's place."""

    models: list[str]
    latitude: float | None
    longitude: float | None

    @classmethod
    def at(cls, study: Study, station: str) -> "_ShippedWeights":
        names = {PRETRAINED, *(name for name, model in study.models.items() if model.uses_shipped_weights)}
        return cls(sorted(names), study.by_station[station].latitude, study.by_station[station].longitude)

    def notes(self, rows: pd.DataFrame) -> pd.Series:
        """SEEN for each of the forecasts' CASE that has a day which the weights may have seen."""
        near = may_have_seen(pd.DatetimeIndex(rows["date"]), self.latitude, self.longitude)
        return (
            rows[near & rows["model"].isin(self.models)].assign(note=SEEN).groupby(list(CASE))["note"].first()
        )


def _plan_scores(workspace: Workspace, station: str) -> Sequence[Target]:
    forecasts = workspace.path(FORECASTS.name, station)
    shipped = _ShippedWeights.at(workspace.study, station)
    make = partial(_judged, workspace.lake, forecasts, station, shipped)
    return [Target(workspace.path(FORECAST_SCORES.name, station), make, [forecasts], asdict(shipped))]


def _judged(lake: Lake, forecasts: str, station: str, shipped: _ShippedWeights) -> Product:
    rows = _counted(lake.table(forecasts))
    recent = decay.recent(rows)
    # Each target is judged by itself, and one that has decayed speaks for the station.
    parts = {str(target): decay.recent(own) for target, own in recent.groupby("target")} or {"": recent}
    checks = []
    for name, judge in decay.CHECKS.items():
        verdicts = {target: judge(own) for target, own in parts.items()}
        target, (passed, message) = min(verdicts.items(), key=lambda verdict: verdict[1][0])
        checks.append(Check(name, passed, f"{target}: " * (len(parts) > 1) + message))
    return Product(_scores(rows, station, shipped), checks)


def _counted(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Those that were observed. Of several that a model made from one issue day, the first counts."""
    return forecasts.dropna(subset=["predicted_c", "observed_c"]).drop_duplicates([*CASE, "issued"])


def _scores(rows: pd.DataFrame, station: str, shipped: _ShippedWeights) -> pd.DataFrame:
    # Persistence is compared only where it has every day; a pre-trained forecast may start from none.
    whole = rows["persistence_c"].notna().groupby([rows[name] for name in CASE]).transform("all")
    rows = rows.assign(persistence_c=rows["persistence_c"].where(whole.astype(bool)))
    parts = [
        metrics.score(part, CASE, part["threshold_c"].iloc[0]).reset_index().assign(station=station)
        for _, part in rows.groupby("threshold_c")
    ]
    if not parts:
        return FORECAST_SCORES.empty()
    return FORECAST_SCORES.conform(pd.concat(parts).join(shipped.notes(rows), on=list(CASE)))
