"""The issued forecasts in the lake: a file for each station, day, target and edition, never rewritten."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.code_versions import code_version
from rivertemp_pipeline.forecasting.basis import keep_basis
from rivertemp_pipeline.forecasting.tables import CHANCES, ISSUED
from rivertemp_pipeline.forecasting.targets import forecast_targets
from rivertemp_pipeline.forecasting.week import Request, Week, forecast_week
from rivertemp_pipeline.lake.parquet import to_parquet
from rivertemp_pipeline.lake.record import Provenance, Record, sha256
from rivertemp_pipeline.lake.store import RECORDS, Lake
from rivertemp_pipeline.stages.workspace import TWIN, Workspace

DECIMALS = 3
BASIS = "basis"  # of a record's facts: the path of what the forecast was computed from


def editions(workspace: Workspace, station: str) -> dict[str, list[str]]:
    """The paths of each day's forecasts, in order. One counts once its record is written."""
    found = defaultdict(list)
    for file in workspace.lake.files(f"{RECORDS}/{workspace.path(ISSUED.name, station, suffix='')}"):
        if file.endswith(".parquet.json"):
            path = file.removeprefix(f"{RECORDS}/").removesuffix(".json")
            found[path.rpartition("/")[2].partition("_")[0]].append(path)
    return dict(found)


def standing_records(workspace: Workspace, paths: Sequence[str]) -> dict[str, Record]:
    """Of one day's editions, each target's last. One that was asked of a named model is only a trial."""
    records = sorted(filter(None, map(workspace.lake.record, paths)), key=lambda record: record.made_at)
    return {r.facts.get("target", workspace.study.target): r for r in records if not r.settings.get("model")}


def issued_rows(study: Study, request: Request, week: Week) -> pd.DataFrame:
    """The forecast as rows of `ISSUED`, with no edition."""
    notes = [*week.notes, *(["simulated data"] if study.simulated else [])]
    rows = week.rows.assign(
        station=request.station,
        today=request.today,
        replayed=request.replayed,
        target=study.target,
        threshold_c=study.threshold_c,
        note="; ".join(notes) or None,
    )
    rows = ISSUED.conform(rows.reindex(columns=list(ISSUED.columns)))
    return rows.round(dict.fromkeys(rows.select_dtypes("float"), DECIMALS))


def chance_rows(chances: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A forecast's chances as rows of `CHANCES`. `rows` are its own, of `ISSUED`."""
    own = {name: rows[name].iloc[0] for name in ("station", "today", "target", "edition", "replayed")}
    chances = CHANCES.conform(chances.assign(**own))
    return chances.round(dict.fromkeys(chances.select_dtypes("float"), DECIMALS))


def keep(
    workspace: Workspace, request: Request, week: Week, run: str | None, chances: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Add the forecast as the day's next edition, unless the same one stands already; returns its rows.

    One that returns to an earlier edition is a new one, or the edition between would go on standing.
    Its `chances` of breaking the standards go in a file of the same name, which its record names.
    """
    lake, study, station = workspace.lake, workspace.study, request.station
    rows = issued_rows(study, request, week)
    chances = chance_rows(CHANCES.empty() if chances is None else chances, rows)
    content, day = sha256((rows.to_csv() + chances.to_csv()).encode()), f"{request.today:%Y-%m-%d}"
    with lake.lock(f"issue-{study.name}-{station}"):
        earlier = editions(workspace, station).get(day, [])
        last = standing_records(workspace, earlier).get(study.target)
        for record in list(map(lake.record, earlier)) if request.model else [last]:
            if record and record.facts["content"] == content and lake.intact(record):
                return lake.table(record.path)
        stem = f"{day}{TWIN * study.is_second_target}"
        edition = _next_edition(lake, earlier, stem, study.target)
        name = f"{stem}_{edition:03}"
        beside = workspace.path(CHANCES.name, station, name) if len(chances) else None
        rows = ISSUED.conform(rows.assign(edition=edition))
        code = code_version(keep, forecast_week)
        provenance = Provenance(
            ISSUED.name,
            station,
            inputs=week.inputs,
            settings={**vars(request), "today": day, "max_age_days": study.forecast.max_age_days},
            code=code.logic,
            source=code.source,
            run=run,
            raw={path: lake.require(path).sha256 for path in week.raw},
            facts={
                **week.facts,
                "content": content,
                "rows": len(rows),
                "columns": list(rows.columns),
                "target": study.target,
                CHANCES.name: beside,
                BASIS: week.basis and keep_basis(workspace, week.basis, week.inputs),
            },
        )
        if beside:
            made_by = Provenance(CHANCES.name, station, code=code_version(forecast_targets).logic, run=run)
            lake.write(beside, to_parquet(CHANCES.conform(chances.assign(edition=edition)), CHANCES), made_by)
        lake.write(workspace.path(ISSUED.name, station, name), to_parquet(rows, ISSUED), provenance)
    return rows


def _next_edition(lake: Lake, earlier: Sequence[str], stem: str, target: str) -> int:
    """It follows the day's files with this stem, and those of this target from before `target` changed."""
    numbers = [0]
    for path in earlier:
        its_stem, _, number = path.rpartition("/")[2].removesuffix(".parquet").rpartition("_")
        if its_stem == stem or (
            (record := lake.record(path)) and record.facts.get("target", target) == target
        ):
            numbers.append(int(number))
    return max(numbers) + 1
