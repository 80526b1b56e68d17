"""Find and free the files that neither a release nor the current state needs."""

from collections.abc import Iterator, Sequence

from filelock import Timeout

from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import OBJECTS, RAW, RECORDS, Lake
from rivertemp_pipeline.releases.release import LakeRelease, frozen_path, tags
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace

# Only what a build can make again. Listings of raw files stay: they may hold the one copy of a logger's data.
REMAKEABLE = ("windows", "fits", "predictions", "scores", "tables", "figures")


def collect_garbage(
    lake: Lake, workspaces: Sequence[Workspace] = (), dry_run: bool = False
) -> dict[str, int]:
    """The size of each file freed. A study's own outdated files go only if it is among `workspaces`."""
    try:
        with lake.alone():
            unused = [path for workspace in workspaces for path in _unplanned(workspace)]
            needed = _needed(lake, set(unused))
            unused += [path for folder in (RAW, OBJECTS) for path in lake.files(folder) if path not in needed]
            unused += lake.drafts()
            sizes = {
                path: (lake.root / path).stat().st_size for path in unused if (lake.root / path).exists()
            }
            for path in () if dry_run else unused:
                lake.remove(path)
            return sizes
    except Timeout:
        raise RivertempError(
            f"the lake {lake.root} is being written to; free it when the build has ended"
        ) from None


def _records(lake: Lake, folder: str) -> Iterator[Record]:
    for file in lake.files(f"{RECORDS}/{folder}"):
        if file.endswith(".json"):
            record = lake.record(file.removeprefix(f"{RECORDS}/").removesuffix(".json"))
            if record is None:
                raise RivertempError(
                    f"{lake.root / file} is damaged, so what it needs is unknown; build first"
                )
            yield record


def _unplanned(workspace: Workspace) -> list[str]:
    """The files of models, grid points or stations that the study no longer has, once it is wholly built."""
    staleness = StalenessCheck(workspace, graph.stages(workspace.study))
    parts = [
        (stage, station) for stage in staleness.stages.values() for station in staleness.partitions(stage)
    ]
    if any(staleness.why_stale(*part) for part in parts):
        return []
    planned = {target.path for part in parts for target in staleness.targets(*part)}
    found = (
        record
        for folder in REMAKEABLE
        for record in _records(workspace.lake, f"{workspace.study.name}/{folder}")
    )
    return [record.path for record in found if record.path not in planned]


def _needed(lake: Lake, going: set[str]) -> set[str]:
    needed: set[str] = set()
    for study in (folder.name for folder in lake.root.glob("[!_]*") if folder.is_dir()):
        needed |= {
            path for record in _records(lake, study) if record.path not in going for path in record.parents
        }
        for tag in tags(lake, study):
            files = LakeRelease(lake, study, tag).manifest.files.values()
            needed |= {frozen_path(study, tag, record) for record in files}
    return needed
