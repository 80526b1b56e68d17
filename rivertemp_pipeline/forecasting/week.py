"""One station's forecast for one day, from what was known on that day."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import PRETRAINED, Study
from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.intervals import exceedance_probability
from rivertemp_pipeline.evaluation.ranking import Choice
from rivertemp_pipeline.evaluation.required_inputs import had_discharge
from rivertemp_pipeline.forecasting.basis import Basis
from rivertemp_pipeline.forecasting.calibration import SEASON_DAYS
from rivertemp_pipeline.forecasting.choosing import named, serving_order
from rivertemp_pipeline.forecasting.known import Inputs, days_of_neighbours, inputs_of, late
from rivertemp_pipeline.forecasting.known import Request as Request
from rivertemp_pipeline.forecasting.own_outlook import OwnOutlooks
from rivertemp_pipeline.forecasting.runner import Runner
from rivertemp_pipeline.forecasting.serving import Served, StoredFits
from rivertemp_pipeline.forecasting.tables import CURRENT, OUTDATED, REFUSED, WIDENED
from rivertemp_pipeline.forecasting.unfitted import LastReading, Unfitted
from rivertemp_pipeline.models import neighbours
from rivertemp_pipeline.models.pretrained.site import SITE_KEYS
from rivertemp_pipeline.stages.operational import newest_refit
from rivertemp_pipeline.stages.starts import YEAR_DAYS, is_provisional
from rivertemp_pipeline.stages.workspace import Workspace

PERSISTENCE = "persistence"


@dataclass(frozen=True)
class Week:
    rows: pd.DataFrame
    notes: Sequence[str]
    # The hashes are those of the bytes that were read, since a build may replace a file at any moment.
    inputs: Mapping[str, str] = field(default_factory=dict)
    raw: Sequence[str] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    basis: Basis | None = None  # all that `rows` were computed from
    warnings: Sequence[str] = ()  # those of `notes` that tell of a missing, stale or short outlook

    def noting(self, notes: Sequence[str]) -> "Week":
        return replace(self, notes=[*self.notes, *notes])


def refusal(reason: str) -> Week:
    return Week(pd.DataFrame({"status": [REFUSED]}), [reason])


def forecast_week(workspace: Workspace, request: Request, outlooks: OwnOutlooks | None = None) -> Week:
    """Forecast with the first model that can serve, or refuse with the reason. It raises nothing.

    A round of many stations gives them all the same `outlooks`, so that a file is read once.
    """
    try:
        outlooks = outlooks or OwnOutlooks(workspace, workspace.study.forecast.outlook)
        return week_from(workspace, request, inputs_of(workspace, request, outlooks))
    except Exception as error:
        return refusal(Failure.of(error).reason)


def week_from(workspace: Workspace, request: Request, inputs: Inputs) -> Week:
    """The pre-trained model serves where it is asked for, and wherever no fitted one can.

    It needs air temperature. A station that has none is left with persistence.
    """
    study, reasons = workspace.study, list[str]()
    fitted, pretrained = partial(_first_that_serves, workspace), partial(_pretrained, study)
    asked = request.model or study.forecast.model
    ways = [pretrained, fitted] if asked == PRETRAINED else [fitted, pretrained]
    ways.append(partial(_persistence, study))
    for way in ways[:1] if request.model else ways:
        try:
            week = way(request, inputs).noting(reasons if len(inputs.last) else [])
        except Exception as error:
            reasons.append("pretrained cannot serve: " * (way is pretrained) + Failure.of(error).reason)
            continue
        if way is fitted and not asked and _is_new_season(workspace, request, inputs, week.rows.iloc[0]):
            with suppress(RivertempError):
                return pretrained(request, inputs).noting(["no fit has learnt from this time of year yet"])
        return week
    return refusal("; ".join(dict.fromkeys(reasons)))


def _is_new_season(workspace: Workspace, request: Request, inputs: Inputs, first: pd.Series) -> bool:
    """Whether a growing station's first fit is used far from its own seasons, where it does poorly."""
    if first["status"] == OUTDATED or not is_provisional(workspace, request.station):
        return False
    days = inputs.daily[inputs.daily["date"] < first["origin"]]
    age = (first["date"] - days.dropna(subset=workspace.study.target)["date"]).dt.days
    return not ((age > SEASON_DAYS) & ((age + SEASON_DAYS) % YEAR_DAYS <= 2 * SEASON_DAYS)).any()


def _first_that_serves(workspace: Workspace, request: Request, inputs: Inputs) -> Week:
    """Each model is tried from the newest refit and then from the study's own fit, before the next model."""
    station, today = request.station, request.today
    _require_recent_water(workspace.study, request, inputs)
    refit = newest_refit(workspace, station, today.date())
    evaluated = StoredFits(workspace, station, today)
    stores = {f", as refitted on {refit.origin},": StoredFits(refit, station, today)} if refit else {}
    stores[""] = evaluated
    try:
        own = evaluated.ranking()
    except RivertempError:
        own = next(iter(stores.values())).ranking()  # the refit's, or else the same error
    order = serving_order(workspace, own, today if request.replayed else None, request.model)

    passed_over = defaultdict(list)
    choices = _planned_first(workspace.study, order.choices) if inputs.has_plan else order.choices
    for choice, (which, fits) in product(choices, stores.items()):
        try:
            week = _fitted(workspace, request, inputs, fits.load(*choice))
        except Exception as error:  # weights that a model cannot read may fail in any way
            passed_over[Failure.of(error).reason].append(named(choice) + which)
        else:
            notes = [*week.notes, *order.notes, *_told(passed_over)]
            if choice == choices[0] != order.choices[0]:
                notes.append(f"{named(choice)} serves, since {named(order.choices[0])} takes no planned flow")
            return replace(week, notes=notes, inputs={**week.inputs, **order.inputs})
    if len(passed_over) == 1 and not request.model:
        raise RivertempError(f"no fitted model can serve: {next(iter(passed_over))}")
    raise RivertempError("; ".join(_told(passed_over)))


def _planned_first(study: Study, choices: Sequence[Choice]) -> list[Choice]:
    """Those that respond to a plan, but no other model before the one that `forecast.model` names."""

    def rank(choice: Choice) -> tuple[bool, bool]:
        name, scheme = choice
        return name != study.forecast.model, not (
            "planned" in study.models[name].modes and scheme == "with_discharge"
        )

    return sorted(choices, key=rank)


def _require_recent_water(study: Study, request: Request, inputs: Inputs) -> None:
    """A fitted model starts from the last reading. An old one will do only if the weather is as old."""
    if inputs.last.empty:
        raise RivertempError(f"no {study.target} was observed before {request.today:%Y-%m-%d}")
    issued, most_days = inputs.last.index[0], study.forecast.max_age_days
    has_weather = (request.today - inputs.start).days <= inputs.most_days and not request.model
    if (request.today - issued).days > most_days and (has_weather or not request.allow_outdated):
        raise RivertempError(f"{late(issued, request.today)}, and forecast.max_age_days is {most_days}")


def _told(passed_over: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"{' and '.join(fits)} cannot serve: {reason}" for reason, fits in passed_over.items()]


def _fitted(workspace: Workspace, request: Request, inputs: Inputs, served: Served) -> Week:
    study = workspace.study
    days, issued = windows.calendar_days(inputs.daily, served.scheme, study.target), inputs.last.index[0]
    served.require_inputs(days)
    # An old reading is forecast from only for want of newer ones, and today's weather does not follow it.
    if inputs.ahead and (inputs.eve - issued).days >= max(study.forecast.max_age_days, served.model.leads):
        inputs = replace(inputs, ahead=None, why_past="today's weather forecast does not apply")
    elif not inputs.why_past and "weather" not in served.model.modes:
        inputs = replace(inputs, why_past=f"{served.name} takes no weather forecast")
    names = neighbours.named_by(served.fit.notes, served.station) if inputs.why_past else []  # for past mode
    others, hashes = days_of_neighbours(workspace, request, names)
    week = _week(served, neighbours.joined(days, others), issued, inputs, served.name)
    skill = week.rows["lead"].map(served.validation_skill_pct)
    rows = week.rows.assign(origin=served.origin, validation_skill_pct=skill)
    week = replace(week, rows=rows, inputs={**served.inputs, **hashes})
    return _for_today(study, request, inputs, week.noting(served.notes), study.forecast.max_age_days)


def _pretrained(study: Study, request: Request, inputs: Inputs) -> Week:
    """It needs no water temperature on the day that it starts from, so a weather forecast's eve will do."""
    issued = inputs.start if inputs.why_past else max(inputs.start, inputs.eve)
    days = windows.calendar_days(inputs.daily, "with_discharge", study.target)
    flows = "with_discharge" in study.schemes and had_discharge(days, pd.DatetimeIndex([inputs.start])).all()
    scheme: windows.Scheme = "with_discharge" if flows else "no_discharge"
    site = study.by_station[request.station].site_for((*SITE_KEYS, "target"), study.target)
    days = windows.calendar_days(inputs.daily, scheme, study.target)
    week = _week(Unfitted.at(request.station, site, scheme), days, issued, inputs, PRETRAINED)
    if any(inputs.last.index < issued):  # a site that never had a water record lacks nothing
        week = replace(week, rows=week.rows.assign(status=WIDENED))
    return _for_today(study, request, inputs, week, inputs.most_days)


def _persistence(study: Study, request: Request, inputs: Inputs) -> Week:
    _require_recent_water(study, request, inputs)
    days = windows.calendar_days(inputs.daily, "no_discharge", study.target)
    runner = LastReading.at(request.station, days.index[0])
    week = _week(runner, days, inputs.last.index[0], replace(inputs, ahead=None), PERSISTENCE)
    week = replace(week, notes=["persistence: it repeats the last reading", *week.notes])
    return _for_today(study, request, inputs, week, study.forecast.max_age_days)


def _week(runner: Runner, days: pd.DataFrame, issued: pd.Timestamp, inputs: Inputs, name: str) -> Week:
    ahead, supplied = inputs.ahead, inputs.supplied
    forecast = runner.week(days, issued, ahead)
    rows = forecast.rows.assign(
        model=name, scheme=runner.scheme, status=WIDENED if forecast.gaps else CURRENT
    )
    notes = [*filter(None, [forecast.gaps]), *forecast.notes, *forecast.plan_notes, *supplied.warnings]
    if inputs.why_past:
        notes.append(
            f"{'past mode' if (rows['mode'] == 'past').all() else 'no weather forecast'}: {inputs.why_past}"
        )
    basis = Basis(runner, days, issued, ahead, supplied.files if ahead else ())
    week = Week(rows, notes, basis=basis, warnings=supplied.warnings)
    if ahead is None:
        return week
    return replace(
        week, raw=supplied.pinned, facts={"air_bias_c": ahead.air_bias_c, "air_error_c": ahead.air_error_c}
    )


def _for_today(study: Study, request: Request, inputs: Inputs, week: Week, most_days: int) -> Week:
    """A model's week with its status on the day, and without the days that are over."""
    today, rows, notes = request.today, week.rows, week.notes
    issued = rows["issued"].iloc[0]
    age, delay, status = (today - issued).days, late(issued, today), rows["status"].iloc[0]
    if age > most_days or (request.allow_outdated and rows["date"].max() < today):
        status, notes = OUTDATED, [f"not a forecast for today: {delay}", *notes]
    elif age > 1:
        rows = rows[rows["date"] >= today]
        if rows.empty:
            raise RivertempError(f"{delay}, and the model does not reach that far ahead")
        status, notes = WIDENED, [f"{delay}, so today has the wider interval of lead {age}", *notes]
    rows = rows.assign(
        age_days=age,
        status=status,
        persistence_c=inputs.last.get(issued, float("nan")),
        exceedance_probability=exceedance_probability(rows, study.threshold_c),
    )
    return replace(week, rows=rows, notes=notes, inputs={**inputs.hashes, **week.inputs})
