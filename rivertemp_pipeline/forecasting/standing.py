"""The forecast that stands at a station: the newest that was kept."""

import pandas as pd

from rivertemp_pipeline.forecasting.issued_store import editions
from rivertemp_pipeline.forecasting.issuing import Issue
from rivertemp_pipeline.forecasting.tables import CHANCES
from rivertemp_pipeline.stages.workspace import Workspace


def standing(workspace: Workspace, station: str) -> Issue | None:
    """Each target's last edition of the last day. One that was asked of a named model is only a trial."""
    lake, study = workspace.lake, workspace.study
    for _, paths in sorted(editions(workspace, station).items(), reverse=True):
        records = sorted(map(lake.require, paths), key=lambda record: record.made_at)
        last = {r.facts.get("target", study.target): r for r in records if not r.settings.get("model")}
        if chosen := [last[target] for target in study.targets if target in last]:
            beside = filter(None, (record.facts.get(CHANCES.name) for record in chosen))
            rows = pd.concat([lake.table(record.path) for record in chosen], ignore_index=True)
            chances = pd.concat([CHANCES.empty(), *map(lake.table, beside)], ignore_index=True)
            return Issue(station, rows, [], [], wrote=False, chances=chances)
    return None
