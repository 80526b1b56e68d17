"""Release plans side by side: today's forecast once for each. None is issued, kept or scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import pandas as pd

from rivertemp_pipeline.config.forecast import Plan
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.issued_store import DECIMALS, chance_rows, issued_rows
from rivertemp_pipeline.forecasting.issuing import requests_for, update_records
from rivertemp_pipeline.forecasting.known import Inputs, inputs_of
from rivertemp_pipeline.forecasting.own_outlook import OwnOutlooks
from rivertemp_pipeline.forecasting.tables import REFUSED
from rivertemp_pipeline.forecasting.targets import forecast_targets
from rivertemp_pipeline.forecasting.weather import LEADS, Foreseen
from rivertemp_pipeline.forecasting.week import Request, Week, week_from
from rivertemp_pipeline.schemas import DISCHARGE, QUANTILES
from rivertemp_pipeline.stages.workspace import Workspace
from rivertemp_pipeline.windows import DAY

RISK = ["standard", "week_probability"]  # of the target's standard that is likeliest to be broken
COLUMNS = [
    *("station", "target", "plan", "date", "lead", DISCHARGE, "predicted_c", "change_c", *QUANTILES),
    *("exceedance_probability", *RISK, "model", "mode", "status", "note"),
]


@dataclass(frozen=True)
class Comparison:
    rows: pd.DataFrame  # COLUMNS. `change_c` is the difference from the station's first plan.
    wrote: bool  # some station's records were brought up to date


def plans_by_station(
    study: Study, given: Mapping[str, Plan], stations: Sequence[str]
) -> dict[str, Mapping[str, Plan]]:
    """The plans that were `given`, or else those of the study file."""
    if given and not stations and len(study.stations) > 1:
        raise RivertempError(f"{study.name} has several stations; name the one that the plans are for")
    if given:
        return dict.fromkeys(study.known(stations) or study.by_station, given)
    listed = study.forecast.plans
    if not listed or any(station not in listed for station in study.known(stations)):
        raise RivertempError(
            "there are no plans to compare; give some, such as low=5 and high=50 in m³/s, or list them "
            "under forecast.plans"
        )
    return {station: listed[station] for station in stations or study.known(list(listed))}


def compare(
    workspace: Workspace,
    plans: Mapping[str, Mapping[str, Plan]],
    today: date | None = None,
    model: str | None = None,
    run: str | None = None,
) -> Comparison:
    """`plans` are by station and name. Each takes the place of the outlook's own discharge."""
    outlooks = OwnOutlooks(workspace, workspace.study.forecast.outlook)
    requests = requests_for(workspace.study, list(plans), today, model, scheduled=False)
    updates, parts, wrote = update_records(workspace, requests, run), [], False
    for request in requests:
        warnings, updated = updates[request.station]
        wrote |= updated
        for name, plan in plans[request.station].items():
            parts += [rows.assign(plan=name) for rows in _weeks(outlooks, request, name, plan, warnings)]
    rows = pd.concat(parts, ignore_index=True)
    first = rows.groupby(["station", "target", "date"])["predicted_c"].transform("first")
    return Comparison(rows.assign(change_c=(rows["predicted_c"] - first).round(DECIMALS))[COLUMNS], wrote)


def side_by_side(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each station, target and day, and a column for each plan with its forecast."""
    wide = rows.pivot(index=["station", "target", "date"], columns="plan", values="predicted_c")
    return (
        wide.reindex(columns=rows["plan"].unique())
        .add_suffix(" (°C)")
        .rename_axis(columns=None)
        .reset_index()
    )


def _weeks(
    outlooks: OwnOutlooks, request: Request, name: str, plan: Plan, warnings: Sequence[str]
) -> list[pd.DataFrame]:
    def forecast(workspace: Workspace, request: Request) -> Week:
        return week_from(workspace, request, _with_flow(inputs_of(workspace, request, outlooks), flow))

    eve = inputs_of(outlooks.workspace, request, outlooks).eve
    flow = _flow(outlooks, request.station, name, plan, pd.date_range(eve + DAY, periods=len(LEADS) + 1))
    weeks = []
    for each in forecast_targets(outlooks.workspace, request, forecast):
        rows = issued_rows(each.workspace.study, request, each.week.noting(warnings))
        if rows["status"].iloc[0] == REFUSED or not (rows["mode"] == "planned").any():
            raise RivertempError(f"{request.station}: the plans cannot be compared: {rows['note'].iloc[0]}")
        likeliest = chance_rows(each.chances, rows).nlargest(1, "week_probability")
        rows = rows.assign(**{DISCHARGE: rows["date"].map(flow.ffill())})
        weeks.append(rows.merge(likeliest[["target", *RISK]], how="left", on="target"))
    return weeks


def _flow(outlooks: OwnOutlooks, station: str, name: str, plan: Plan, days: pd.DatetimeIndex) -> pd.Series:
    if plan.discharge_m3s is not None:
        return pd.Series(plan.discharge_m3s, days, name=DISCHARGE)
    rows = outlooks.files.runs(plan, station).days.sort_values("issued", kind="stable")
    flow = rows.reindex(columns=["date", DISCHARGE]).groupby("date")[DISCHARGE].last().reindex(days)
    if not flow.count():
        raise RivertempError(f"the plan {name} has no {DISCHARGE} from {days[0]:%Y-%m-%d} on, in {plan.path}")
    return flow


def _with_flow(inputs: Inputs, flow: pd.Series) -> Inputs:
    ahead = inputs.ahead or Foreseen(flow.to_frame())
    days = ahead.days.drop(columns=DISCHARGE, errors="ignore").join(flow, how="outer")
    errors = [error for error in ahead.errors if DISCHARGE not in error]
    return replace(inputs, ahead=replace(ahead, days=days, errors=errors))
