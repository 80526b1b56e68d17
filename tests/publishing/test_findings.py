"""The findings, over generated score tables."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rivertemp_pipeline.evaluation import metrics, significance
from rivertemp_pipeline.evaluation.comparisons import Rivals, pairs
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.report import findings, verdicts
from rivertemp_pipeline.publishing.report.cells import Stored
from rivertemp_pipeline.publishing.report.sentences import days_ahead
from rivertemp_pipeline.releases.report_checks import words

LEADS, MODES, SCHEMES = (1, 2, 3), ("past", "weather"), ("no_discharge", "with_discharge")
MODELS = ("persistence", "pinn_lstm", "pinn_lstm_no_physics", "lstm")
RIVALS = [Rivals("physics", "pinn_lstm", "pinn_lstm_no_physics")]
GAINS, LOSSES = ("helps", "beats"), ("does harm", "loses to")


def tables_of(errors, stations):
    """`errors` gives the RMSE of a station, model, scheme, split, mode and lead."""
    keys = ["station", "model", "scheme", "split", "mode", "lead"]
    cases = product(map(str, range(stations)), MODELS, SCHEMES, ("validation", "test"), MODES, LEADS)
    cases = [case for case in cases if case[1] != "lstm" or case[4:] == ("past", 1)]
    rows = pd.DataFrame(
        [(*case, 1.0 if case[1] == "persistence" else errors(*case)) for case in cases],
        columns=[*keys, "rmse_c"],
    )
    rows = rows.assign(persistence_rmse_c=1.0, season="all", days=300, fits=1, origin=0)
    scores = metrics.metrics(rows.reindex(columns=list({**metrics.SCORES.columns})), {})
    dates = pd.DataFrame(
        columns=[*keys[:3], "date", "window", "learning_rate", "batch_size", "error", "persistence_error"]
    )
    tested = select(rows, split="test").rename(
        columns={"rmse_c": "error", "persistence_rmse_c": "persistence_error"}
    )
    daily = pairs(tested, RIVALS, ["station", "mode", "lead"]).rename(
        columns={"error": "rmse_c", "baseline_error": "baseline_rmse_c"}
    )
    gain = daily["baseline_rmse_c"] - daily["rmse_c"]
    daily = daily.assign(
        days=300,
        p_holm=0.5,
        verdict=np.select([gain > 0.03, gain < -0.03], ["better", "worse"], significance.UNCLEAR),
    )
    frames = {
        metrics.METRICS.name: (metrics.METRICS, scores),
        "wilcoxon": (significance.WILCOXON, significance.wilcoxon_tests(scores, dates, RIVALS)),
        "diebold_mariano": (significance.DIEBOLD_MARIANO, daily),
    }
    return {
        name: Stored(table, table.conform(frame.reindex(columns=list(table.columns))))
        for name, (table, frame) in frames.items()
    }


def leads_in(text):
    span = re.search(r"at ([\d ,andto]+) days? ahead", text)[1]
    return [
        lead
        for first, last in re.findall(r"(\d)(?: to (\d))?", span)
        for lead in range(int(first), int(last or first) + 1)
    ]


def stances(claim):
    """What a claim says: its mode, and for each lead 1 for a gain, -1 for a loss, or 0."""
    start, _, rest = words(claim).partition(": ")
    (mode,) = [mode for mode, text in names.MODES.items() if start.endswith(text)]
    signs = [
        (any(w in part for w in GAINS) - any(w in part for w in LOSSES), part) for part in rest.split(";")
    ]
    return [(mode, lead, sign) for sign, part in signs for lead in leads_in(part)]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, 9]), st.sampled_from([0.0, 0.02, 0.2]), st.booleans())
def test_no_two_findings_contradict_each_other_or_the_scores(seed, stations, noise, outlier):
    random, effects = np.random.default_rng(seed), {}

    def errors(station, *case):
        effect = effects.setdefault(case, random.normal(0, 0.1))
        return abs(0.95 + effect * (-20 if outlier and station == "0" else 1) + random.normal(0, noise))

    tables = tables_of(errors, stations)
    scores = select(tables["metrics"].frame, level="study", split="test").set_index(
        ["model", "scheme", "mode", "lead"]
    )["rmse_c"]
    recommendation, *others = (words(claim) for claim, _ in verdicts.choice(tables["metrics"]))
    assert recommendation.startswith("For 1 to 3 days ahead as a whole, ")
    assert all(claim.startswith("For the next day alone, ") for claim in others)
    (opening,) = findings.of_the_forecasts(tables["metrics"], "water_temp_c")
    no_better = re.search(r"so (at .*) the model is no better", opening.grounds)

    for question in ("persistence", "discharge", "physics"):
        said, reasons, sides = [], "", verdicts.examined(tables, question)
        model, scheme, baseline = sides["model"], sides["scheme"], sides["baseline"]
        for claim, grounds in verdicts.answers(tables, question):
            said += stances(claim)
            reasons += grounds
            for mode, lead, sign in stances(claim):
                other = (model, baseline) if question == "discharge" else (baseline, scheme)
                assert sign in (0, np.sign(scores[*other, mode, lead] - scores[model, scheme, mode, lead]))
                if question == "persistence" and no_better and lead in leads_in(no_better[1]):
                    assert sign < 1
                loser = "persistence" if sign > 0 else names.the_model(model)
                if question == "persistence" and sign and f"whole, {loser}" in recommendation:
                    assert "is still recommended" in grounds
                opposed = f"{names.the_model(model)} ({names.SCHEMES[SCHEMES[sign < 0]]})"
                if question == "discharge" and sign and opposed in recommendation:
                    assert "The recommendation is" in reasons
        # One word on every stored test, and no second.
        stored = select(
            tables["wilcoxon"].frame, **sides, **({"mode": "past"} if question == "persistence" else {})
        )
        assert sorted(each[:2] for each in said) == sorted(zip(stored["mode"], stored["lead"], strict=True))


def test_a_gain_at_one_lead_or_in_one_mode_is_said_to_hold_only_there():
    def errors(station, model, scheme, split, mode, lead):
        flow = (
            -0.05 if lead == 1 else 0.04 * (-1) ** int(station) + 0.001 * (split == "validation") * 100
        ) * (scheme == SCHEMES[1])
        physics = -0.2 * (model == "pinn_lstm" and (mode, lead) == ("weather", 3))
        return 0.8 + 0.1 * (model == "lstm") + (flow + physics) * (1 + int(station) / 100)

    tables = tables_of(errors, 10)
    assert (
        "the hybrid network (without discharge) is recommended"
        in next(verdicts.choice(tables["metrics"])).claim
    )
    claim, grounds = next(verdicts.answers(tables, "discharge"))
    assert claim.endswith(
        "discharge helps at 1 day ahead; it makes no proven difference at 2 and 3 days ahead."
    )
    assert "The recommendation is still without discharge" in grounds
    past, weather = (claim for claim, _ in verdicts.answers(tables, "physics"))
    assert "helps" not in past and "with the weather known: the physics helps at 3 days ahead;" in weather


def test_persistence_that_wins_on_validation_and_loses_on_the_test_is_explained():
    narrowly = tables_of(lambda *_: 1.2, 1)
    claim, grounds = next(verdicts.choice(narrowly["metrics"]))
    assert "(without discharge) is recommended" in claim and "Persistence had a lower RMSE" in grounds
    tables = tables_of(lambda _, model, scheme, split, *case: 2.2 if split == "validation" else 0.8, 1)
    assert "persistence is recommended" in next(verdicts.choice(tables["metrics"])).claim
    ((claim, grounds),) = verdicts.answers(tables, "persistence")
    assert "it beats persistence" in claim and "Persistence is still recommended" in grounds


@pytest.mark.parametrize(
    ("summer", "said"), [(80.0, "So it was too narrow in summer."), (88.0, "That is about right.")]
)
def test_the_intervals_get_a_verdict(summer, said):
    rows = select(tables_of(lambda *_: 0.8, 1)["metrics"].frame, model="lstm").assign(coverage_90_pct=91.0)
    rows = pd.concat([rows, rows.assign(season="summer", coverage_90_pct=summer)], ignore_index=True)
    assert next(findings.of_the_intervals(Stored(metrics.METRICS, rows))).grounds == said


def test_days_ahead_are_told_in_runs():
    assert [days_ahead(leads) for leads in ([1], [2], [1, 2], [7, 2, 3, 4])] == [
        "1 day ahead",
        "2 days ahead",
        "1 and 2 days ahead",
        "2 to 4 and 7 days ahead",
    ]
