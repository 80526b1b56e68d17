"""The forecast that stands at a station: the newest that was kept."""

import pandas as pd

from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.forecasting.issued_store import DECIMALS, editions, standing_records
from rivertemp_pipeline.forecasting.issuing import Issue
from rivertemp_pipeline.forecasting.tables import CHANCES
from rivertemp_pipeline.stages.workspace import Workspace


def standing(workspace: Workspace, station: str) -> Issue | None:
    """That of the last day, without the chances of any standard whose limits have changed since."""
    lake, study = workspace.lake, workspace.study
    for _, paths in sorted(editions(workspace, station).items(), reverse=True):
        last = standing_records(workspace, paths)
        if chosen := [last[target] for target in study.targets if target in last]:
            beside = filter(None, (record.facts.get(CHANCES.name) for record in chosen))
            rows = pd.concat([lake.table(record.path) for record in chosen], ignore_index=True)
            chances = pd.concat([CHANCES.empty(), *map(lake.table, beside)], ignore_index=True)
            same = [each.name for each in study.standards_at(station) if _is_as_issued(each, rows, chances)]
            return Issue(station, rows, [], [], wrote=False, chances=chances[chances["standard"].isin(same)])
    return None


def _is_as_issued(standard: Standard, rows: pd.DataFrame, chances: pd.DataFrame) -> bool:
    dates = pd.DatetimeIndex(rows["date"][rows["target"] == standard.variable].dropna())
    own = chances[(chances["standard"] == standard.name) & (chances["statistic"] == standard.statistic)]
    limits = standard.limits(dates).dropna().round(DECIMALS)
    return limits.to_dict() == own.set_index("date")["limit_c"].to_dict()
