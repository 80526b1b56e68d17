"""Delete the refits that newer ones have replaced."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from filelock import Timeout

from rivertemp_pipeline.forecasting.issued_store import BASIS, editions
from rivertemp_pipeline.forecasting.tables import ISSUED
from rivertemp_pipeline.lake.store import RECORDS
from rivertemp_pipeline.stages.operational import FOLDER, last_stages, refit_origins
from rivertemp_pipeline.stages.workspace import Workspace


def prune_refits(workspace: Workspace) -> None:
    """A refit goes `keep_refits_days` after a newer one took its place at every station that it served."""
    days = workspace.study.operations.keep_refits_days
    if days is None:
        return
    # A refit that is being built holds this lock.
    with suppress(Timeout), workspace.lake.lock(f"build-{workspace.study.name}").acquire(blocking=False):
        before = datetime.now(UTC) - timedelta(days)
        origins = [day for day in refit_origins(workspace) if _made_at(workspace, day) < before]
        for number, origin in enumerate(origins[:-1], 1):
            if _is_replaced(workspace, origin, origins[number:]) and not _is_needed(workspace, origin):
                with workspace.lake.in_use():
                    _delete(workspace, origin)


def _made_at(workspace: Workspace, origin: date) -> datetime:
    """When its last station was finished, which may be long after its origin."""
    records = filter(None, map(workspace.lake.record, _scores(workspace, origin)))
    return datetime.fromisoformat(max((record.made_at for record in records), default=f"{origin}T00:00Z"))


def _scores(workspace: Workspace, origin: date) -> list[str]:
    """The files that show that a refit serves a station."""
    stages = last_stages(workspace)
    return [workspace.path(FOLDER, str(origin), s, station) for s in stages for station in workspace.stations]


def _is_replaced(workspace: Workspace, origin: date, newer: Sequence[date]) -> bool:
    lake = workspace.lake
    places = zip(*(_scores(workspace, day) for day in (origin, *newer)), strict=True)
    return all(any(not lake.lost([path]) for path in later) for own, *later in places if lake.record(own))


def _is_needed(workspace: Workspace, origin: date) -> bool:
    """Whether it made an issued forecast that has no copy of its fit, as those of version 0.1.0 have none."""
    lake, folder = workspace.lake, workspace.path(FOLDER, str(origin), suffix="/")
    issued = lake.files(workspace.path(ISSUED.name, suffix=""))
    stations = sorted({path.split("/")[2] for path in issued})  # those that have left the study too
    days = (day for station in stations for day in editions(workspace, station).items())
    records = (lake.record(path) for day, paths in days if day >= str(origin) for path in paths)
    return any(
        record is None or (not record.facts.get(BASIS) and any(p.startswith(folder) for p in record.inputs))
        for record in records
    )


def _delete(workspace: Workspace, origin: date) -> None:
    """It stops serving first, and is listed until the last, so that the next run ends what a kill left."""
    lake, folder = workspace.lake, workspace.path(FOLDER, str(origin), suffix="")
    for path in _scores(workspace, origin):
        lake.remove(path)
    lake.discard_folder(f"{RECORDS}/{folder}")
    lake.discard_folder(folder)
    lake.discard(workspace.path(FOLDER, "origins", str(origin), suffix=""))
