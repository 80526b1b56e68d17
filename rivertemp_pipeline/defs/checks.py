"""Each asset's checks, from the lake's records. One result covers all stations, so none hides another."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from rivertemp_pipeline.defs.display import for_ui, verbatim
from rivertemp_pipeline.defs.events import Reporter
from rivertemp_pipeline.defs.keys import UP_TO_DATE, asset_key, check_names
from rivertemp_pipeline.engine.failures import last_failure
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.engine.staleness import StalenessCheck, few
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.stages.building import look
from rivertemp_pipeline.stages.kinds import Kind

MOST_LINES = 200


class Finding(NamedTuple):
    station: str | None
    check: Check
    is_error: bool = False  # it stopped a file, and is not only a warning


def report_checks(reporter: Reporter) -> None:
    """Call it after `report_all`, whose look it uses unless a download is due or an inbox has new files."""
    staleness, findings = look(reporter.workspace), {}
    raw = [stage for stage in staleness.stages.values() if stage.kind == Kind.RAW]
    staleness.look_ahead(raw)
    parts = ((stage, station) for stage in raw for station in staleness.stations)
    if all(staleness.why_stale(*part) == reporter.staleness.why_stale(*part) for part in parts):
        staleness = reporter.staleness
    staleness.look_ahead(list(staleness.stages.values()))
    for stage in staleness.stages.values():
        own = [each for station in staleness.partitions(stage) for each in _find(staleness, stage, station)]
        for name in check_names(stage):
            key = dg.AssetCheckKey(asset_key(reporter.study, stage.name), name)
            findings[key] = [finding for finding in own if finding.check.name == name]
    report_findings(reporter, findings)


def _find(staleness: StalenessCheck, stage: Stage, station: str | None) -> Iterator[Finding]:
    why = staleness.why_stale(stage, station)
    failure = last_failure(staleness.project, stage.name, station) if why else None
    if failure:
        state = "waiting" if failure.waits else "failed"
        yield Finding(station, Check(UP_TO_DATE, False, f"{state}: {failure.reason}"), not failure.waits)
        yield Finding(station, Check(failure.check or "", False, failure.reason), True)
    else:
        yield Finding(station, Check(UP_TO_DATE, not why, f"stale: {why}" if why else "fresh"))
    if not stage.table and not stage.checks:
        return
    try:
        records = staleness.records(stage, station)  # a stale file's warnings stand until it is remade
    except RivertempError:
        return
    yield Finding(
        station, Check("schema", True, "the table has the expected columns")
    )  # or it is not written
    yield from (Finding(station, check) for record in records for check in record.checks)


def report_findings(reporter: Reporter, findings: Mapping[dg.AssetCheckKey, Sequence[Finding]]) -> None:
    """Report each check whose result is new, or whose asset has been materialized since its last one."""
    instance, keys = reporter.instance, list(findings)
    results = instance.event_log_storage.get_latest_asset_check_execution_by_key(keys)
    assets = instance.get_asset_records(list({key.asset_key for key in keys}))
    newest = {a.asset_entry.asset_key: a.asset_entry.last_materialization_record for a in assets}
    for key, found in findings.items():
        target = None
        if record := newest.get(key.asset_key):
            target = AssetCheckEvaluationTargetMaterializationData(
                storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
            )
        failing = [finding for finding in found if not finding.check.passed]
        text = for_ui(reporter.study, _lines(failing or found)) or "nothing to check"
        stations = sorted({finding.station for finding in failing if finding.station})
        evaluation = dg.AssetCheckEvaluation(
            key.asset_key,
            key.name,
            passed=not failing,
            metadata={"stations": stations, "details": verbatim(text)} if failing else {},
            target_materialization_data=target,
            severity=dg.AssetCheckSeverity["ERROR" if any(each.is_error for each in failing) else "WARN"],
            description=text,
        )
        last = results[key].event if key in results else None
        if not (last and last.dagster_event and last.dagster_event.event_specific_data == evaluation):
            reporter.emit(evaluation)


def _lines(findings: Sequence[Finding]) -> str:
    """Each message once, with the stations that it is about."""
    about = defaultdict[str, dict[str | None, None]](dict)
    for finding in findings:
        about[finding.check.message][finding.station] = None
    lines = [f"{few([s for s in at if s])}: {message}".removeprefix(": ") for message, at in about.items()]
    return "\n".join(lines[:MOST_LINES] + [f"and {len(lines) - MOST_LINES} more"] * (len(lines) > MOST_LINES))
