"""The report's opening sentences. The tables decide their words, and each number in them is a cell."""

from collections.abc import Iterator, Mapping

import pandas as pd
from markupsafe import Markup

from rivertemp_pipeline.evaluation.comparisons import PERSISTENCE
from rivertemp_pipeline.evaluation.metrics import best_on_validation, next_day, select
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.evaluation.significance import BETTER, TOO_FEW_DAYS, TOO_FEW_STATIONS, UNCLEAR, WORSE
from rivertemp_pipeline.publishing.report.cells import Stored

Tables = Mapping[str, Stored]
Finding = tuple[Markup, Markup]  # the claim, and its grounds

MOST_NAMED = 8
CLAIMS = {
    PERSISTENCE: (
        "It beats persistence.",
        "It does worse than persistence.",
        "Its gain on persistence is not proven.",
    ),
    "discharge": (
        "Discharge helps {model}.",
        "Discharge harms {model}.",
        "Discharge makes no clear difference to {model}.",
    ),
    "networks": (
        "{model} beats {baseline}.",
        "{baseline} beats {model}.",
        "Neither {model} nor {baseline} is clearly better.",
    ),
    "physics": (
        "The physics helps {model}.",
        "The physics harms {model}.",
        "The physics makes no clear difference to {model}.",
    ),
}


def findings(tables: Tables, names: Mapping[str, str]) -> list[Finding]:
    """`names` are the stations' full names, by id."""
    forecasts = _of_forecasts(tables) if "metrics" in tables else ()
    return [*forecasts, *_warmest_week(tables["thermal"], names)]


def _of_forecasts(tables: Tables) -> Iterator[Finding]:
    metrics = tables["metrics"]
    best, tested = best_on_validation(metrics.frame), next_day(metrics.frame, "study")
    own = tested[:0] if best is None else select(tested, model=best["model"], scheme=best["scheme"])
    if best is None or own.empty:
        grounds = "A model is chosen on validation days and then judged on test days, and this study lacks one or the other."
        yield Markup("No model can be recommended yet."), Markup(grounds)
        return
    yield _choice(metrics, best, own.iloc[0], tested)

    tests = select(tables["wilcoxon"].frame, pairing="stations", mode="past", lead=1)
    asked = [select(tests, question=PERSISTENCE, model=best["model"], scheme=best["scheme"])]
    discharge = select(tests, question="discharge")
    asked.append(discharge.sort_values("model", key=lambda model: model != best["model"], kind="stable"))
    asked += [
        select(tests, question=name).sort_values("pairs", ascending=False, kind="stable")
        for name in ("networks", "physics")
    ]
    yield from (_comparison(tables, rows.iloc[0]) for rows in asked if len(rows))
    yield from _longest_lead(metrics, best)


def _choice(metrics: Stored, best: pd.Series, own: pd.Series, tested: pd.DataFrame) -> Finding:
    test, validation = metrics.row(own.name), metrics.row(best.name)
    where = "{days} test days" + (" at {stations} stations" if own["stations"] > 1 else "")
    if best["model"] == PERSISTENCE:
        alone = tested["model"].nunique() == 1
        claim = Markup(
            "Persistence is the only model here." if alone else "No model beat persistence on validation."
        )
        grounds = Markup(f"Taking tomorrow to be like today has an RMSE of {{rmse_c}} °C on {where}.").format(
            **test
        )
    else:
        sound = own["rmse_c"] < own["persistence_rmse_c"] and best["rmse_c"] < best["persistence_rmse_c"]
        claim = Markup(
            "Use {model} ({scheme})."
            if sound
            else "{model} ({scheme}) leads, but does not always beat persistence."
        ).format(**test)
        grounds = Markup(
            "It had the least RMSE on the validation days, {validated} °C. On "
            f"{where}, which played no part in that choice, its RMSE a day ahead is {{rmse_c}} °C. "
            "Persistence, which takes tomorrow to be like today, scores {persistence_rmse_c} °C"
            + (": {skill_pct} % of its error is removed." if own["skill_pct"] > 0 else ".")
        ).format(**test, validated=validation["rmse_c"])
    lowest = select(tested, stations=own["stations"]).sort_values("rmse_c", kind="stable").iloc[0]
    if lowest["model"] != own["model"] and lowest["rmse_c"] < own["rmse_c"]:
        grounds += Markup(" In hindsight {model} ({scheme}) did best on the test, at {rmse_c} °C.").format(
            **metrics.row(lowest.name)
        )
    return claim, grounds


def _comparison(tables: Tables, test: pd.Series) -> Finding:
    cells, verdict = tables["wilcoxon"].row(test.name), test["verdict"]
    subject = {PERSISTENCE: "Its", "discharge": "With discharge, its"}.get(test["question"], "{model}'s")
    daily = select(
        tables["diebold_mariano"].frame, **test[["question", "model", "scheme", "baseline", "mode", "lead"]]
    )
    if test["pairs"] == 1:
        verdict, cells = daily["verdict"].iloc[0], tables["diebold_mariano"].row(daily.index[0])
        grounds = f"{subject} test RMSE is {{rmse_c}} °C against {{baseline_rmse_c}} °C. " + (
            "There are too few days to test that."
            if verdict == TOO_FEW_DAYS
            else "A Diebold-Mariano test over the {days} days gives p = {p_holm}, after Holm's correction."
        )
    else:
        grounds = (
            f"{subject} test RMSE is the lower at {{wins}} of {{pairs}} stations, and the mean difference is "
            "{mean_difference_c} °C. "
        ) + (
            "These are too few stations for any test across them to be significant."
            if verdict == TOO_FEW_STATIONS
            else "A Wilcoxon test over the stations gives p = {p_holm}, after Holm's correction."
        )
    text = Markup(grounds).format(**cells)
    if verdict == TOO_FEW_STATIONS:
        text += _by_station(daily)
        verdict = daily["verdict"].iloc[0] if daily["verdict"].nunique() == 1 else verdict
    claim = CLAIMS[test["question"]][{BETTER: 0, WORSE: 1}.get(verdict, 2)]
    if verdict == TOO_FEW_STATIONS and daily["verdict"].isin([BETTER, WORSE]).any():
        claim = claim.removesuffix(".") + " overall."
    return Markup(claim).format(**cells), text


def _by_station(daily: pd.DataFrame) -> Markup:
    found = {verdict: list(select(daily, verdict=verdict)["station"]) for verdict in (BETTER, WORSE, UNCLEAR)}
    words = {BETTER: "a lower error", WORSE: "a higher error", UNCLEAR: UNCLEAR}
    parts = [f"{words[verdict]} at {', '.join(stations)}" for verdict, stations in found.items() if stations]
    if not parts or len(daily) > MOST_NAMED:
        return Markup()
    return Markup(" Day by day, Diebold-Mariano tests find {}.").format("; ".join(parts))


def _longest_lead(metrics: Stored, best: pd.Series) -> Iterator[Finding]:
    rows = select(
        metrics.frame, level="study", split="test", season=ALL, model=best["model"], scheme=best["scheme"]
    )
    rows = select(rows, lead=rows["lead"].max())
    past, weather = (select(rows, mode=mode) for mode in ("past", "weather"))
    if best["model"] == PERSISTENCE or past.empty or past["lead"].iloc[0] == 1:
        return
    cells = metrics.row(past.index[0])
    grounds = Markup("Persistence scores {persistence_rmse_c} °C there.").format(**cells)
    if cells["coverage_90_pct"]:
        grounds += Markup(" The 90 % interval holds {coverage_90_pct} % of the observations.").format(**cells)
    if len(weather):
        bound = " Given the observed weather the RMSE is {rmse_c} °C: an upper bound on skill, since real weather forecasts err."
        grounds += Markup(bound).format(**metrics.row(weather.index[0]))
    yield Markup("At {lead} days ahead, the RMSE of {model} is {rmse_c} °C.").format(**cells), grounds


def _warmest_week(thermal: Stored, names: Mapping[str, str]) -> Iterator[Finding]:
    of_maxima = thermal.frame["max_7dadm_c"].count() >= thermal.frame["max_weekly_mean_c"].count()
    column, above, what = (
        ("max_7dadm_c", "days_max_above", "maxima")
        if of_maxima
        else ("max_weekly_mean_c", "days_mean_above", "means")
    )
    if thermal.frame[column].count():
        label = thermal.frame[column].idxmax()
        cells, name = thermal.row(label), names[str(thermal.frame["station"][label])]
        claim = Markup("The warmest week on record averaged {} °C in its daily {}.").format(
            cells[column], what
        )
        grounds = "That was at {name} in {year}, when {above} of the {days} observed daily {what} were above {threshold_c} °C."
        yield claim, Markup(grounds).format(**cells, name=name, above=cells[above], what=what)
