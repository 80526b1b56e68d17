"""The findings that compare models. Each says for which days ahead and which kind of forecast it holds."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from rivertemp_pipeline.evaluation.comparisons import COMPARISON, PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import next_day, select
from rivertemp_pipeline.evaluation.ranking import best_next_day, ranking
from rivertemp_pipeline.evaluation.significance import BETTER, TOO_FEW_DAYS, TOO_FEW_STATIONS, UNCLEAR, WORSE
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.report.cells import Row, Stored, records
from rivertemp_pipeline.publishing.report.sentences import (
    Finding,
    Tables,
    days_ahead,
    model_with_inputs,
    say,
)

MIXED = "mixed"
NEGLIGIBLE_C = 0.01
# By question: the subject, and what it does if the error is lower, higher, or neither for certain.
OF_AN_INPUT = ("helps", "does harm", "makes no proven difference")
OF_A_RIVAL = ("beats {baseline}", "loses to {baseline}", "has no proven gain on {baseline}")
WORDING = {
    PERSISTENCE: ("it", *OF_A_RIVAL),
    "discharge": ("discharge", *OF_AN_INPUT),
    "networks": ("it", *OF_A_RIVAL),
    "physics": ("the physics", *OF_AN_INPUT),
}
SIDES = {"discharge": ("with discharge", "without"), "physics": ("with the physics", "without")}


def choice(metrics: Stored) -> Iterator[Finding]:
    """Which model is recommended, and on what grounds."""
    best, tested = metrics.recommended, next_day(metrics.frame, "study")
    if best is None or (own := select(tested, model=best["model"], scheme=best["scheme"])).empty:
        return
    reach = metrics.frame.groupby("model")["lead"].max()
    span, name = (
        days_ahead(range(1, reach[best["model"]] + 1)),
        model_with_inputs(best["model"], best["scheme"]),
    )
    rivals = tested[tested["model"].map(reach) >= reach[best["model"]]]
    if tested["model"].nunique() == 1 and best["model"] == PERSISTENCE:
        grounds = say("Persistence is the only model here.")
    elif len(rivals) == 1 or set(rivals["model"]) == {PERSISTENCE}:
        grounds = say("No other model here forecasts that far.")
    elif (winner := ranking(metrics.frame, margins=False)[0][0]) != best["model"]:
        grounds = say(
            "{winner} had a lower RMSE on the validation days. But those cover only part of the year, so a "
            "baseline has to win by a wide margin. The test days played no part in the choice.",
            winner=names.capital(names.the_model(winner)),
        )
    else:
        grounds = say(
            "Of the models that forecast that far{wide}, it had the lowest RMSE on the validation days, as "
            "a mean over the days ahead. The test days played no part in the choice.",
            wide=" and at the most stations" * (rivals["stations"].nunique() > 1),
        )
    grounds += " The daily forecast uses it, unless the study names another."
    lowest = select(rivals, stations=own["stations"].iloc[0]).sort_values("rmse_c", kind="stable").iloc[0]
    if lowest["model"] != best["model"] and lowest["rmse_c"] < own["rmse_c"].iloc[0]:
        other = model_with_inputs(lowest["model"], lowest["scheme"])
        grounds += say(
            " On the test, {other} did better 1 day ahead: {rmse_c} °C", metrics.row(lowest.name), other=other
        )
        grounds += say(" against {rmse_c} °C.", metrics.row(own.index[0]))
    span += " as a whole" if reach[best["model"]] > 1 else ""
    yield Finding(say("For {span}, {name} is recommended.", span=span, name=name), grounds)
    other_best = best_next_day(metrics.frame)
    if other_best is None or other_best["rmse_c"] > best["rmse_c"]:
        return
    if other_best["model"] not in (best["model"], PERSISTENCE):
        other = model_with_inputs(other_best["model"], other_best["scheme"])
        grounds = say("Its validation RMSE is {rmse_c} °C,", metrics.row(other_best.name))
        grounds += say(" against {rmse_c} °C for the recommended model.", metrics.row(best.name))
        yield Finding(say("For the next day alone, validation favours {other}.", other=other), grounds)


def examined(tables: Tables, question: str) -> dict[str, str] | None:
    """The one comparison that answers a question: the chosen model's if it can be, with the most stations."""
    best = tables["metrics"].featured
    tests = select(tables["wilcoxon"].frame, pairing="stations", question=question)
    if best is None or tests.empty:
        return None
    tests = tests.assign(chosen=tests["model"] == best["model"], inputs=tests["scheme"] == best["scheme"])
    first = tests.sort_values(["chosen", "pairs", "inputs"], ascending=False, kind="stable").iloc[0]
    return {name: first[name] for name in COMPARISON}


def answers(tables: Tables, question: str) -> Iterator[Finding]:
    """A finding for each kind of forecast, over all its days ahead."""
    if (comparison := examined(tables, question)) is None:
        return
    tests = select(tables["wilcoxon"].frame, pairing="stations", **comparison)
    daily = select(tables["diebold_mariano"].frame, **comparison)
    words = {name: names.the_model(comparison[name]) for name in ("model", "baseline")}
    name = (
        words["model"]
        if question == "discharge"
        else model_with_inputs(comparison["model"], comparison["scheme"])
    )
    subject, better, worse, unclear = (text.format(**words) for text in WORDING[question])
    phrases = {BETTER: better, f"{BETTER} at some": f"{better} at some stations"}
    phrases |= {WORSE: worse, f"{WORSE} at some": f"{worse} at some stations"}
    phrases |= {MIXED: "has mixed results", UNCLEAR: unclear}
    remarks = set()
    for mode in ["past"] if question == PERSISTENCE else names.MODES:
        if (rows := select(tests, mode=mode)).empty:
            continue
        own = records(select(daily, mode=mode), ("lead", "verdict"))
        stances = {
            test["lead"]: _stance(test, {each["verdict"] for each in own if each["lead"] == test["lead"]})
            for test in records(rows)
        }
        leads = {stance: [lead for lead in stances if stances[lead] == stance] for stance in phrases}
        what = "; it ".join(f"{phrases[stance]} at {days_ahead(own)}" for stance, own in leads.items() if own)
        start = f"{names.capital(name)}, {names.MODES[mode]}"
        claim = say("{start}: {subject} {what}.", start=start, subject=subject, what=what)
        proven = rows[~rows["lead"].isin(leads[UNCLEAR] + leads[MIXED])]
        rows = proven if len(proven) else rows
        largest = rows.iloc[int(rows["mean_difference_c"].abs().argmax())]
        grounds = _grounds(tables, largest, daily, words)
        if len(proven) and abs(largest["mean_difference_c"]) < NEGLIGIBLE_C:
            grounds += " The mean difference is under a hundredth of a degree, too small to matter."
        if question == PERSISTENCE:
            grounds += _beside_the_model(tables["metrics"], comparison["model"], set(stances.values()))
        if question == "discharge":
            remark = _beside_the_choice(tables["metrics"], comparison["model"], set(stances.values()))
            grounds += "" if remark in remarks else remark
            remarks.add(remark)
        yield Finding(claim, grounds)


def _stance(test: Row, by_station: set[str]) -> str:
    """From a row of `wilcoxon`. Where the stations are too few, the verdicts at each decide."""
    verdicts = by_station if test["verdict"] == TOO_FEW_STATIONS else {test["verdict"]}
    clear = verdicts & {BETTER, WORSE}
    if not clear:
        return UNCLEAR
    # A few stations with large errors can turn the mean, which the report quotes, against the majority.
    if clear != {BETTER if test["mean_difference_c"] < 0 else WORSE}:
        return MIXED
    return f"{next(iter(clear))}{' at some' * (verdicts != clear)}"


def _grounds(tables: Tables, test: pd.Series, daily: pd.DataFrame, words: dict[str, str]) -> Markup:
    one, other = SIDES.get(test["question"]) or (f"of {words['model']}", f"for {words['baseline']}")
    start = f"At {days_ahead([test['lead']])}, the RMSE {one} is"
    own = select(daily, mode=test["mode"], lead=test["lead"])
    if test["pairs"] == 1 and len(own):
        cells = tables["diebold_mariano"].row(own.index[0])
        result = "A Diebold-Mariano test over the {days} days gives p = {p_holm}."
        result = "There are too few days to test that." if cells.values["verdict"] == TOO_FEW_DAYS else result
        text = "{start} {rmse_c} °C, against {baseline_rmse_c} °C {other}. " + result
        return say(text, cells, start=start, other=other)
    text = "{start} lower at {wins} of {pairs} stations, and the mean difference is {mean_difference_c} °C. "
    if test["verdict"] == TOO_FEW_STATIONS:
        text += "With so few stations, each is tested on its own days."
    else:
        text += "A Wilcoxon test across the stations gives p = {p_holm}."
    return say(text, tables["wilcoxon"].row(test.name), start=start)


def _beside_the_model(metrics: Stored, model: str, stances: set[str]) -> str:
    """Why the loser of a test against persistence may be the recommended model."""
    best = metrics.recommended
    if best is None or best["model"] not in (PERSISTENCE, model):
        return ""
    against = BETTER if best["model"] == PERSISTENCE else WORSE
    if not any(stance.startswith(against) for stance in stances):
        return ""
    reach = metrics.frame.groupby("model")["lead"].max()
    reason = "the choice is based on the validation days, and this result on the test days"
    if reach[model] < reach[best["model"]]:
        reason = "it forecasts further ahead"
    return f" {names.capital(names.the_model(best['model']))} is still recommended: {reason}."


def _beside_the_choice(metrics: Stored, model: str, stances: set[str]) -> str:
    """Why the recommendation may go the other way."""
    best = metrics.recommended
    if best is None or best["model"] != model:
        return ""
    against = BETTER if best["scheme"] == "no_discharge" else WORSE
    if not any(stance.startswith(against) for stance in stances):
        return ""
    counts = select(next_day(metrics.frame, "study", "validation"), model=model)["stations"]
    reasons = ["is based on the validation days, for all days ahead together and with no weather forecast"]
    reasons += ["favours the inputs that more stations have"] * (counts.nunique() > 1)
    return f" The recommendation is still {names.SCHEMES[best['scheme']]}: it {'; and it '.join(reasons)}."
