import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline import windows
from rivertemp_pipeline.models.air2stream.forecaster import Air2stream
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.planned_flow import flows_seen
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.models.ridge import Ridge
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER
from tests.hindcasts import days_of, fitted

MODELS = {"ridge": Ridge(), "ensemble": Ensemble(), "air2stream": Air2stream()}


def below_a_dam():
    """A simulated river in which releases of 5 to 80 m³/s, at 6 °C, mix with 20 m³/s of the river's own."""
    days = days_of(days=960)
    release = np.exp(np.random.default_rng(1).uniform(np.log(5), np.log(80), len(days) // 4)).repeat(4)
    return days.assign(**{WATER: (20 * days[WATER] + 6 * release) / (20 + release), DISCHARGE: release})


DAYS = below_a_dam()
ORIGIN, SUMMER = DAYS.index[730], DAYS.index[900:950]
OUTLOOK = windows.observed_outlook(DAYS, SUMMER, 7, planned=True)


@pytest.fixture(scope="module")
def fits():
    return {name: fitted(model, ORIGIN, dam=DAYS) for name, model in MODELS.items()}


def weeks(model, fit, outlook, days=DAYS):
    rows = model.predict(fit, StationDays("dam", days), SUMMER, outlook)
    return rows.set_index(["mode", "lead", "issued"]).sort_index()


@pytest.mark.parametrize("name", MODELS)
def test_knowing_the_release_cuts_the_error(fits, name):
    rows = weeks(MODELS[name], fits[name], OUTLOOK)["predicted_c"]
    blind, planned = (
        (rows[mode, 5] - DAYS[WATER].shift(-5)).pow(2).mean() for mode in ("weather", "planned")
    )
    assert planned**0.5 < 0.5 * blind**0.5


@pytest.mark.parametrize("name", MODELS)
def test_more_cold_water_cools_the_week_and_the_response_levels_off_beyond_the_flows_seen(fits, name):
    means = [
        weeks(MODELS[name], fits[name], OUTLOOK.assign(**{DISCHARGE: flow}))
        .loc["planned", "predicted_c"]
        .mean()
        for flow in (0, 0.5, 20, 200, 1e5)
    ]
    assert 25 > means[0] > means[2] + 2 > means[3] + 4 > 8
    assert means[1] == pytest.approx(means[0], abs=0.5) and means[4] == pytest.approx(means[3], abs=0.5)
    seen = DAYS[DISCHARGE][: ORIGIN - windows.DAY]
    assert flows_seen(fits[name], "dam") == (seen.min(), seen.max())


@pytest.mark.parametrize("name", [*MODELS, "pretrained"])
def test_a_short_plan_holds_its_last_flow_and_an_empty_one_changes_nothing(fits, name):
    model, lead = MODELS.get(name, Pretrained()), OUTLOOK.index.get_level_values("lead")
    whole, short, empty = (
        weeks(model, fits.get(name), OUTLOOK.assign(**{DISCHARGE: np.where(lead <= days, 60, np.nan)}))
        for days in (7, 2, 0)
    )
    pd.testing.assert_frame_equal(short, whole)
    pd.testing.assert_frame_equal(empty.loc["planned"], whole.loc["weather"])
    assert not np.allclose(whole.loc["planned"], whole.loc["weather"], atol=0.1)


@pytest.mark.parametrize("name", [*MODELS, "pretrained"])
def test_a_plan_counts_when_the_record_of_discharge_is_late(fits, name):
    late = DAYS.assign(**{DISCHARGE: DAYS[DISCHARGE][: SUMMER[-4]]})
    low, high = (
        weeks(MODELS.get(name, Pretrained()), fits.get(name), OUTLOOK.assign(**{DISCHARGE: flow}), late)
        for flow in (0.5, 200)
    )
    assert (low - high).loc[("planned", 3, SUMMER[-1]), "predicted_c"] > 0.5


def test_the_interval_widens_for_a_flow_never_seen_and_for_a_plan_without_weather(fits):
    def width(outlook, mode="planned"):
        rows = weeks(MODELS["ensemble"], fits["ensemble"], outlook).loc[mode]
        return (rows["q95"] - rows["q05"]).mean()

    assert width(OUTLOOK.assign(**{DISCHARGE: 2000})) > 1.5 * width(OUTLOOK.assign(**{DISCHARGE: 75}))
    assert width(OUTLOOK.drop(columns=AIR)) == pytest.approx(width(OUTLOOK, "past"))


@pytest.mark.parametrize(("model", "days"), [(Ridge(), DAYS[[WATER, AIR]]), (Air2stream(version=5), DAYS)])
def test_a_fit_that_read_no_discharge_does_not_claim_to_follow_a_plan(model, days):
    fit = fitted(model, DAYS.index[200], dam=days)
    assert set(weeks(model, fit, OUTLOOK).index.unique("mode")) == {"past", "weather"}
    assert flows_seen(fit, "dam") is None
