"""The report's opening sentences. The tables decide their words, and each number in them is a cell."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup

from rivertemp_pipeline.evaluation.comparisons import COMPARISON, PERSISTENCE
from rivertemp_pipeline.evaluation.levels import MODEL
from rivertemp_pipeline.evaluation.metrics import next_day, select
from rivertemp_pipeline.evaluation.ranking import best_next_day, featured, recommended
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.evaluation.seen_days import is_marked
from rivertemp_pipeline.evaluation.significance import (
    BETTER,
    HORIZON,
    TOO_FEW_DAYS,
    TOO_FEW_STATIONS,
    UNCLEAR,
    WORSE,
)
from rivertemp_pipeline.publishing.report.cells import Stored

Tables = Mapping[str, Stored]
Finding = tuple[Markup, Markup]  # the claim, and its grounds

MOST_NAMED = 12
# By question: whose error it is, then the claim if that is lower, if higher, and if neither is clear.
WORDING = {
    PERSISTENCE: (
        "The test RMSE of {model}",
        "The gain on persistence is more than chance.",
        "Persistence is better by more than chance.",
        "A gain on persistence is not proven",
    ),
    "discharge": (
        "With discharge, the test RMSE",
        "Discharge helps {model}.",
        "Discharge harms {model}.",
        "Discharge makes no clear difference to {model}",
    ),
    "networks": (
        "The test RMSE of {model} ({scheme})",
        "Of the networks, {model} beats {baseline}.",
        "Of the networks, {baseline} beats {model}.",
        "Neither {model} nor {baseline} is clearly better",
    ),
    "physics": (
        "With the physics, the test RMSE ({scheme})",
        "The physics helps {model}.",
        "The physics harms {model}.",
        "The physics makes no clear difference to {model}",
    ),
}


def findings(tables: Tables, stations: Mapping[str, Mapping[str, Any]]) -> list[Finding]:
    """`stations` have their `name`, `southern` and `why_not_scored`, by id."""
    young = [site for site in stations.values() if site.get("why_not_scored")]
    scored = "metrics" in tables and len(young) < len(stations)
    forecasts = [*_of_forecasts(tables), *_seen_days(tables["metrics"])] if scored else []
    return [*forecasts, *_not_scored(young), *_warmest_week(tables["thermal"], stations)]


def _say(sentence: str, cells: Mapping[str, object] | None = None, **more: object) -> Markup:
    """What fills the sentence is escaped, unless it is a cell. A unit stays on the line of its number."""
    for unit in ("°C", "%"):
        sentence = sentence.replace(f" {unit}", f"\N{NO-BREAK SPACE}{unit}")
    return Markup(sentence).format(**(cells or {}), **more)


def _of_forecasts(tables: Tables) -> Iterator[Finding]:
    metrics = tables["metrics"]
    best, tested = recommended(metrics.frame), next_day(metrics.frame, "study")
    own = tested[:0] if best is None else select(tested, model=best["model"], scheme=best["scheme"])
    if best is None or own.empty:
        grounds = "That takes both validation days and test days that every model has forecast."
        yield _say("No model can be recommended yet."), _say(grounds)
        return
    yield _choice(metrics, best, own.iloc[0], tested)
    yield from _next_day_only(metrics, best, tested)

    best = featured(metrics.frame)
    assert best is not None
    tests = select(tables["wilcoxon"].frame, pairing="stations", mode="past", lead=1)
    # Each question is answered once: for the chosen model if it can be, and with the most stations.
    tests = tests.assign(chosen=tests["model"] == best["model"])
    tests = tests.sort_values(["chosen", "pairs"], ascending=False, kind="stable")
    for question in WORDING:
        only = {name: best[name] for name in MODEL} if question == PERSISTENCE else {}
        if len(rows := select(tests, question=question, **only)):
            yield _comparison(tables, rows.iloc[0])
    yield from _longest_lead(metrics, best)


def _choice(metrics: Stored, best: pd.Series, own: pd.Series, tested: pd.DataFrame) -> Finding:
    """`best` and `own` are the chosen model's rows for validation and for the test."""
    reach = metrics.frame.groupby("model")["lead"].max()
    as_far = tested[tested["model"].map(reach) >= reach[own["model"]]]
    rivals = select(as_far, stations=own["stations"])
    lowest = rivals.sort_values("rmse_c", kind="stable").iloc[0]
    outdone = lowest["model"] != own["model"] and lowest["rmse_c"] < own["rmse_c"]
    days = "{days} test days" + (" in all at {stations} stations" if own["stations"] > 1 else "")
    if best["model"] == PERSISTENCE:
        alone = tested["model"].nunique() == 1
        claim = "Persistence is the only model here." if alone else "No model beat persistence on validation."
        if not alone and as_far["model"].nunique() == 1:
            claim = "Only persistence forecasts the whole week, so the daily forecast uses it."
        grounds = "Taking tomorrow to be like today has an RMSE of {rmse_c} °C over " + days + "."
    else:
        claim = "Validation favours {model} ({scheme})." if outdone else "Use {model} ({scheme})."
        if not own["skill_pct"] > 0:
            claim = "Validation favours {model} ({scheme}), but on the test it is no better than persistence."
        grounds = (
            "Of the models that forecast furthest ahead, it had the least RMSE on the validation days, as a "
            "mean over the days ahead. The daily forecast uses it, unless the study names another. "
            "Over " + days + ", "
            "which played no part in that choice, its RMSE a day ahead is {rmse_c} °C. Persistence, which "
            "takes tomorrow to be like today, scores {persistence_rmse_c} °C"
        ) + (", so the model removes {skill_pct} % of that error." if own["skill_pct"] > 0 else ".")
    cells = metrics.row(own.name)
    text = _say(grounds, cells)
    if outdone:
        text += _say(" On the test, {model} ({scheme}) did better, at {rmse_c} °C.", metrics.row(lowest.name))
    if outdone and best["fits"] > 1:
        text += " Validation flatters a model whose grid point and epoch were picked on those same days."
    return _say(claim, cells), text


def _next_day_only(metrics: Stored, best: pd.Series, tested: pd.DataFrame) -> Iterator[Finding]:
    """Another model may be better a day ahead, as one that forecasts no further often is."""
    other = best_next_day(metrics.frame)
    if other is None or other["model"] in (best["model"], PERSISTENCE):
        return
    cells, chosen = metrics.row(other.name), metrics.row(best.name)
    grounds = _say("Its validation RMSE is {rmse_c} °C,", cells)
    grounds += _say(" against {rmse_c} °C for {model}.", chosen)
    for row in select(tested, model=other["model"], scheme=other["scheme"]).index:
        grounds += _say(
            " On the test it is {rmse_c} °C, and that of persistence {persistence_rmse_c} °C.",
            metrics.row(row),
        )
    yield _say("For the next day alone, validation favours {model} ({scheme}).", cells), grounds


def _comparison(tables: Tables, test: pd.Series) -> Finding:
    """From a row of `wilcoxon`. Where the stations are too few, the Diebold-Mariano tests decide."""
    subject, lower, higher, unclear = WORDING[test["question"]]
    daily = select(tables["diebold_mariano"].frame, **{name: test[name] for name in (*COMPARISON, *HORIZON)})
    verdicts = set(daily["verdict"]) if test["verdict"] == TOO_FEW_STATIONS else {test["verdict"]}
    if test["pairs"] == 1:
        cells = tables["diebold_mariano"].row(daily.index[0])
        result = "A Diebold-Mariano test over the {days} days gives p = {p_holm}, after Holm's correction."
        result = "There are too few days to test that." if verdicts == {TOO_FEW_DAYS} else result
        text = _say(subject + " is {rmse_c} °C against {baseline_rmse_c} °C. " + result, cells)
    else:
        cells = tables["wilcoxon"].row(test.name)
        tally = " is lower at {wins} of {pairs} stations, and the mean difference is {mean_difference_c} °C. "
        text = _say(subject + tally, cells)
        if test["verdict"] == TOO_FEW_STATIONS:
            text += "With so few stations, no test across them could be significant." + _by_station(daily)
        else:
            text += _say("A Wilcoxon test across them gives p = {p_holm}, after Holm's correction.", cells)
    mixed = unclear + (" overall." if verdicts & {BETTER, WORSE} else ".")
    return _say(lower if verdicts == {BETTER} else higher if verdicts == {WORSE} else mixed, cells), text


def _by_station(daily: pd.DataFrame) -> str:
    words = {BETTER: "a lower error", WORSE: "a higher error", UNCLEAR: UNCLEAR}
    found = {words[verdict]: list(select(daily, verdict=verdict)["station"]) for verdict in words}
    everywhere = "any of them" if len(found[UNCLEAR]) == len(daily) else "each"
    parts = "; ".join(
        f"{what} at {everywhere if len(stations) == len(daily) else ', '.join(stations)}"
        for what, stations in found.items()
        if stations
    )
    return f" Day by day, Diebold-Mariano tests find {parts}." if parts and len(daily) <= MOST_NAMED else ""


def _longest_lead(metrics: Stored, best: pd.Series) -> Iterator[Finding]:
    rows = select(metrics.frame, level="study", split="test", season=ALL, model=best["model"])
    rows = select(rows, scheme=best["scheme"], lead=rows["lead"].max())
    past, weather = (select(rows, mode=mode) for mode in ("past", "weather"))
    if best["model"] == PERSISTENCE or past.empty or past["lead"].iloc[0] == 1:
        return
    cells = metrics.row(past.index[0])
    grounds = _say("Persistence scores {persistence_rmse_c} °C there.", cells)
    if cells["coverage_90_pct"]:
        grounds += _say(" The 90 % interval holds {coverage_90_pct} % of the observations.", cells)
    if len(weather):
        grounds += _say(
            " Given the observed weather the RMSE is {rmse_c} °C: an upper bound on skill, since real "
            "weather forecasts err.",
            metrics.row(weather.index[0]),
        )
    yield _say("At {lead} days ahead, the RMSE of {model} is {rmse_c} °C.", cells), grounds


def _seen_days(metrics: Stored) -> Iterator[Finding]:
    rows = select(metrics.frame[is_marked(metrics.frame)], level="station", split="test")
    if len(rows):
        grounds = (
            "The pre-trained weights may have learnt from some of the test days at or near {stations}. A "
            "station without coordinates counts as near. The column `note` marks each such score."
        )
        claim = _say("The test scores of {models} may be too good.", models=_listed(rows["model"]))
        yield claim, _say(grounds, stations=_listed(rows["station"]))


def _not_scored(young: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    if young:
        names = _listed(site["name"] or site["station"] for site in young)
        grounds = (
            "The table of stations says what each lacks. Until there is enough to fit and test a model, the "
            "pre-trained one gives the daily forecast wherever there is air temperature."
        )
        yield _say("Too little record to score yet: {names}.", names=names), _say(grounds)


def _listed(names: Iterable[str]) -> str:
    every = list(dict.fromkeys(names))
    return ", ".join(every[:MOST_NAMED]) + " and others" * (len(every) > MOST_NAMED)


def _warmest_week(thermal: Stored, stations: Mapping[str, Mapping[str, Any]]) -> Iterator[Finding]:
    years = thermal.frame
    week, above, what = "max_7dadm", "days_max_above", "maximum"
    if years["max_7dadm_c"].count() < years["max_weekly_mean_c"].count():
        week, above, what = "max_weekly_mean", "days_mean_above", "mean"
    if years[f"{week}_c"].count():
        cells = thermal.row(years[f"{week}_c"].idxmax())
        claim = "In the warmest week on record, the daily {what} averaged {warmth} °C."
        grounds = (
            "That was at {name}, in the week to {end}. {span} it was above {threshold_c} °C on {above} "
            "of {days} observed days."
        )
        site, end, year = stations[cells["station"].unescape()], cells[f"{week}_end"], int(cells["year"])
        span = (
            f"In the {year - 1}/{year % 100:02} season (July to June)" if site["southern"] else f"In {year}"
        )
        yield (
            _say(claim, what=what, warmth=cells[f"{week}_c"]),
            _say(
                grounds, cells, name=site["name"] or site["station"], span=span, end=end, above=cells[above]
            ),
        )
