"""A station's forecast of each of the study's targets, with its chances of breaking the standards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.evaluation.chances import chances
from rivertemp_pipeline.evaluation.intervals import exceedance_probability
from rivertemp_pipeline.evaluation.ordering import VALUES, bounded
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.forecasting.tables import CHANCES, REFUSED
from rivertemp_pipeline.forecasting.week import Request, Week, forecast_week
from rivertemp_pipeline.models.pretrained.forecasts import maxima_on
from rivertemp_pipeline.models.pretrained.site import SITE_KEYS, Site
from rivertemp_pipeline.schemas import WATER
from rivertemp_pipeline.stages.workspace import Workspace
from rivertemp_pipeline.windows import DAY

ADJUSTMENT = "adjustment"  # of an issued forecast's facts: what `reconciled` did to the model's rows
Forecast = Callable[[Workspace, Request], Week]


@dataclass(frozen=True)
class TargetWeek:
    workspace: Workspace  # that of the target
    week: Week
    chances: pd.DataFrame


def forecast_targets(
    workspace: Workspace, request: Request, forecast: Forecast = forecast_week
) -> list[TargetWeek]:
    """One for each target, in the study's order. The maximum is never below the mean."""
    study = workspace.study
    weeks, days = {study.target: forecast(workspace, request)}, pd.DataFrame()
    if len(study.targets) > 1 and _is_refused(weeks[WATER]):
        weeks[MAXIMUM] = forecast(workspace.for_target(MAXIMUM), request)
    if not all(map(_is_refused, weeks.values())):
        days = workspace.lake.table(workspace.path("daily", request.station)).set_index("date")
        days = days.reindex(columns=[WATER, MAXIMUM]).loc[: request.today - DAY * int(request.replayed)]
    if len(weeks) < len(study.targets):
        weeks = _with_maximum(workspace, request, forecast, weeks[WATER], days)
    return [
        TargetWeek(workspace.for_target(target), week, _chances(study, request.station, target, week, days))
        for target, week in weeks.items()
    ]


def reconciled(rows: pd.DataFrame, adjustment: Mapping[str, Any]) -> pd.DataFrame:
    """A model's rows, raised to the mean's, lowered to the maximum's, or derived as maxima from means."""
    if adjustment["how"] == "derived":
        rows = _as_maxima(rows, adjustment["site"]).assign(persistence_c=np.nan, validation_skill_pct=np.nan)
    else:
        bounds = pd.DataFrame(adjustment["bounds"]).astype({"date": rows["date"].dtype})
        rows = bounded(rows, bounds, ["date"], above=adjustment["how"] == "raised")
    return rows.assign(exceedance_probability=exceedance_probability(rows, adjustment["threshold_c"]))


def _with_maximum(
    workspace: Workspace, request: Request, forecast: Forecast, mean: Week, days: pd.DataFrame
) -> dict[str, Week]:
    """Forecast apart, the two may cross. The maximum gives way, unless only it has recent readings."""
    study = workspace.study
    last_mean, last_maximum = (days[name].dropna().index.max() for name in (WATER, MAXIMUM))
    allowed = study.forecast.max_age_days * DAY
    if pd.isna(last_maximum):
        why = "the station has no maxima"
    elif last_maximum + allowed < last_mean:
        why = f"its last reading is of {last_maximum:%Y-%m-%d}"
    elif _is_refused(maximum := forecast(workspace.for_target(MAXIMUM), request)):
        why = "; ".join(maximum.notes)
    elif pd.isna(last_mean) or last_mean + allowed < last_maximum:
        return {WATER: _held(study, mean, maximum, "lowered", "to the maximum's"), MAXIMUM: maximum}
    else:
        return {WATER: mean, MAXIMUM: _held(study, maximum, mean, "raised", "to the mean's")}
    site = study.by_station[request.station].site_for(SITE_KEYS, MAXIMUM)
    note = f"estimated from the forecast of the mean and the usual daily range, since {why}"
    return {WATER: mean, MAXIMUM: _adjusted(study, mean, note, how="derived", site=site)}


def _held(study: Study, week: Week, other: Week, how: str, to_what: str) -> Week:
    bounds = other.rows[VALUES].assign(date=other.rows["date"].dt.strftime("%Y-%m-%d")).to_dict("list")
    held = _adjusted(study, week, f"some values are {how} {to_what}", how=how, bounds=bounds)
    return week if np.array_equal(held.rows[VALUES], week.rows[VALUES]) else held


def _adjusted(study: Study, week: Week, note: str, **adjustment: Any) -> Week:
    adjustment["threshold_c"] = study.threshold_c
    rows = reconciled(week.rows, adjustment)
    return replace(week, rows=rows, facts={**week.facts, ADJUSTMENT: adjustment}).noting([note])


def _as_maxima(means: pd.DataFrame, site: Mapping[str, Any]) -> pd.DataFrame:
    days = np.asarray((means["date"] - pd.Timestamp(0)).dt.days, np.intp)
    values = maxima_on(days, means[VALUES].to_numpy(float), Site.of(site))
    return means.assign(**dict(zip(VALUES, values.T, strict=True)))


def _chances(study: Study, station: str, target: str, week: Week, days: pd.DataFrame) -> pd.DataFrame:
    standards = [each for each in study.standards_at(station) if each.variable == target]
    if _is_refused(week) or not standards:
        return CHANCES.empty()
    estimated, adjustment = None, week.facts.get(ADJUSTMENT, {})
    if adjustment.get("how") == "derived":  # so are the maxima of the days just gone
        gone = days.loc[week.rows["date"].min() - 6 * DAY : week.rows["date"].min() - DAY]
        means = gone[WATER][gone[MAXIMUM].bfill().isna()].dropna()
        if len(means):
            estimated = _as_maxima(
                pd.DataFrame(dict.fromkeys(VALUES, means)).reset_index(), adjustment["site"]
            )
    return pd.concat([chances(each, week.rows, days[target], estimated) for each in standards])


def _is_refused(week: Week) -> bool:
    return bool(week.rows["status"].iloc[0] == REFUSED)
