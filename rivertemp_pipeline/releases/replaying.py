"""Run a release's stages again in a scratch lake, which leaves the release and the user's lake alone."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.materialize import materialize_all
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.workspace import Workspace


class ScratchLake(Lake):
    """Takes files from a release, but for the stages that `again` picks, which it has to make itself."""

    def __init__(self, folder: str, release: Release, again: Callable[[str], bool]) -> None:
        super().__init__(folder)
        self.release = release
        self.frozen = {
            path: record for path, record in release.manifest.files.items() if not again(record.stage)
        }

    def record(self, path: str) -> Record | None:
        return self.frozen.get(path) or super().record(path)

    def intact(self, record: Record) -> bool:
        return record.path in self.frozen or super().intact(record)

    def read(self, path: str) -> bytes:
        return self.release.read(path) if path in self.frozen else super().read(path)


def is_scoring(stage: str) -> bool:
    return stage.partition("/")[0] in ("scores", "tables")


def follows_raw_files(stage: str) -> bool:
    return stage.partition("/")[0] != "raw"


@contextmanager
def _scratch(release: Release, again: Callable[[str], bool]) -> Iterator[StalenessCheck]:
    try:
        study = Study.model_validate(release.manifest.study)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise RivertempError(f"the release's study cannot be loaded: {place}: {fault['msg']}") from None
    with tempfile.TemporaryDirectory(prefix="rivertemp-") as folder:
        workspace = Workspace(study, ScratchLake(folder, release, again))
        yield StalenessCheck(workspace, graph.stages(workspace.study))


@contextmanager
def replay(release: Release, again: Callable[[str], bool], workers: int = 1) -> Iterator[Lake]:
    """A lake with the published tables, after making afresh each stage beneath them that `again` picks.

    A stage that later code has put beneath them is made too.
    """
    manifest = release.manifest
    kept = {record.stage for record in manifest.files.values() if not again(record.stage)}
    with _scratch(release, again) as staleness:
        published = {manifest.files[path].stage for path in manifest.tables}
        stages = graph.needed_for(list(staleness.stages.values()), published)
        for stage in stages:
            if stage.name in kept:
                staleness.reasons.update(
                    {(stage.name, station): None for station in staleness.partitions(stage)}
                )
        materialize_all(staleness, [stage for stage in stages if stage.name not in kept], workers)
        yield staleness.lake


def report_again(release: Release) -> str | None:
    """The report, written afresh from the frozen tables and figures; None if its code has changed since."""
    with _scratch(release, lambda _: False) as staleness:
        stage = staleness.stages["report"]
        try:
            (target,) = stage.plan(staleness.project, staleness.stations)
        except (RivertempError, KeyError):  # later code asks for a file or a fact that the release lacks
            return None
        if staleness.why_target_stale(stage, target, refresh=False):
            return None
        content = target.make().content
        assert isinstance(content, bytes)
        return content.decode()
