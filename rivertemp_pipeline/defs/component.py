"""A study as a Dagster component, for a project's defs.yaml."""

from pathlib import Path

import dagster as dg

from rivertemp_pipeline.defs.definitions import study_definitions


class StudyComponent(dg.Component, dg.Model, dg.Resolvable):
    """A rivertemp study: its assets, checks, jobs, schedules and sensors."""

    study: str  # the study file, from the folder of the defs.yaml
    lake: str | None = None  # from that folder too, or an address; by default RIVERTEMP_LAKE, or ./data_lake

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        lake = self.lake
        if lake and "://" not in lake:
            lake = str((context.path / Path(lake).expanduser()).resolve())
        return study_definitions(context.path / self.study, lake)
