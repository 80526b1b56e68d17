"""Explain a study's issued forecasts, and compare release plans."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import pandas as pd

from rivertemp_pipeline.api.studies import as_workspace
from rivertemp_pipeline.config.forecast import as_plans
from rivertemp_pipeline.forecasting import explaining
from rivertemp_pipeline.forecasting import plans as release_plans
from rivertemp_pipeline.forecasting.explaining import Explanation
from rivertemp_pipeline.settings import explained
from rivertemp_pipeline.stages.workspace import Workspace


def explain(
    study: Workspace | str | Path,
    station: str | None = None,
    today: date | str | None = None,
    *,
    edition: int | None = None,
    target: str | None = None,
) -> Explanation:
    """Explain the forecast that was issued on `today`; by default, the newest.

    Print the result, or take its `reproduced`, `rows` and `raw`.
    """
    return explaining.explain(as_workspace(study), station, _day(today), edition, target)


def compare_plans(
    study: Workspace | str | Path,
    plans: Mapping[str, float | str | Path] | None = None,
    stations: str | Sequence[str] = (),
    *,
    today: date | str | None = None,
    model: str | None = None,
) -> pd.DataFrame:
    """The coming week under each release plan: by name, a discharge in m³/s or a file of them.

    By default, the plans are those of the study file. No forecast is issued.
    """
    workspace, names = as_workspace(study), [stations] if isinstance(stations, str) else stations
    chosen = release_plans.plans_by_station(workspace.study, as_plans(plans or {}), names)
    comparison = release_plans.compare(workspace, chosen, _day(today), model)
    if comparison.wrote:
        from rivertemp_pipeline.defs.running import report_round

        report_round(workspace, [])
    return comparison.rows


def _day(given: date | str | None) -> date | None:
    with explained("today"):
        return None if given is None else date.fromisoformat(str(given)[:10])
