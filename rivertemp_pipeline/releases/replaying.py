"""Run a release's stages again in a scratch lake, which leaves the release and the user's lake alone."""

import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.making import materialize_all
from rivertemp_pipeline.stages.stage import Stage, Workspace
from rivertemp_pipeline.stages.survey import Survey
from rivertemp_pipeline.study import Study


class ScratchLake(Lake):
    """Takes the files of the `frozen` stages from a release, and has to make all others itself."""

    def __init__(self, folder: str, release: Release, frozen: Collection[str]) -> None:
        super().__init__(folder)
        self.release = release
        self.frozen = {
            path: record for path, record in release.manifest.files.items() if record.stage in frozen
        }

    def record(self, path: str) -> Record | None:
        return self.frozen.get(path) or super().record(path)

    def read(self, path: str) -> bytes:
        return self.release.read(path) if path in self.frozen else super().read(path)


def is_scoring(stage: str) -> bool:
    return stage.partition("/")[0] in ("scores", "tables")


def follows_raw_files(stage: str) -> bool:
    return stage.partition("/")[0] != "raw"


@contextmanager
def replay(release: Release, again: Callable[[str], bool], workers: int = 1) -> Iterator[Lake]:
    """A lake with the published tables, after making afresh each stage beneath them that `again` picks."""
    manifest = release.manifest
    try:
        study = Study.model_validate(manifest.study)
    except ValidationError as error:
        raise RivertempError(f"the release's study cannot be loaded: {error.errors()[0]['msg']}") from None
    with tempfile.TemporaryDirectory(prefix="rivertemp-") as folder:
        frozen = {record.stage for record in manifest.files.values() if not again(record.stage)}
        workspace = Workspace(study, ScratchLake(folder, release, frozen))
        survey = Survey(workspace, graph.stages(workspace))
        for stage in survey.stages.values():
            if not again(stage.name):
                survey.verdicts.update({(stage.name, station): None for station in survey.partitions(stage)})
        published = {manifest.files[path].stage for path in manifest.tables}
        stages: list[Stage] = graph.needed_for(list(survey.stages.values()), published)
        materialize_all(survey, [stage for stage in stages if again(stage.name)], workers)
        yield workspace.lake
