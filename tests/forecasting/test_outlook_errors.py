"""Simulated outlooks with a known bias and error."""

import numpy as np
import pandas as pd
import pytest

import rivertemp_pipeline as rt
from rivertemp_pipeline.forecasting import calibration
from rivertemp_pipeline.forecasting.weather import TYPICAL_ERROR_C, Outlook, foreseen
from rivertemp_pipeline.schemas import QUANTILES
from rivertemp_pipeline.windows import observed_outlook
from tests.studies import river

AIR, DAY, LEADS = "air_temp_c", pd.Timedelta(days=1), np.arange(1, 8)
DAYS = river(800).set_index("date")
# By (lead of the water, lead of the air): the simulated river takes 0.24 of a day's air, and keeps 0.7.
RESPONSE = np.tril(0.24 * 0.7 ** (LEADS[:, None] - LEADS))


def errors(random, count, bias, sizes, correlation):
    covariance = np.outer(sizes, sizes) * correlation ** np.abs(LEADS[:, None] - LEADS)
    return random.multivariate_normal(np.full(7, bias), covariance, count)


def coverage(random, earlier, **truth):
    """Of the 90 % interval about a model that is perfect but for its outlook."""
    eve = DAYS.index[-8]
    runs = observed_outlook(DAYS, DAYS.index[-8 - earlier : -8], 7)
    runs[AIR] += errors(random, earlier, **truth).ravel()
    ahead = foreseen(Outlook(DAYS[-7:][[AIR]].assign(lead=LEADS), runs), DAYS[:eve], eve)
    forecasts = ahead.variants(DAYS.index[-7:])[..., 0] @ RESPONSE.T
    quantiles = calibration.allowing_for_outlook(np.tile(forecasts[0], (len(QUANTILES), 1)).T, forecasts)
    misses = (errors(random, 500, **truth) - list(ahead.air_bias_c.values())) @ RESPONSE.T
    return (np.abs(misses) <= quantiles[:, -1] - forecasts[0]).mean()


@pytest.mark.parametrize(
    ("earlier", "truth"),
    [
        (0, {"bias": 1.0, "sizes": np.linspace(1.2, 3, 7), "correlation": 0.6}),
        (10, {"bias": 1.0, "sizes": np.linspace(1.2, 3, 7), "correlation": 0.6}),
        (90, {"bias": -3.0, "sizes": np.linspace(2, 5, 7), "correlation": 0.9}),
        (90, {"bias": 2.0, "sizes": np.full(7, 0.5), "correlation": 0.0}),
    ],
)
def test_the_90_percent_intervals_hold_from_the_first_day_on(earlier, truth):
    random = np.random.default_rng(0)
    assert 0.85 < np.mean([coverage(random, earlier, **truth) for _ in range(8)]) < 0.95


def test_members_widen_the_error_on_a_day_when_they_disagree():
    def sizes(spread):
        days = DAYS[-7:][[AIR]].assign(lead=LEADS, air_temp_spread_c=spread)
        return (
            sum(error[AIR] ** 2 for error in foreseen(Outlook(days), DAYS[:-7], DAYS.index[-8]).errors) ** 0.5
        )

    assert list(sizes(0.1)) == pytest.approx(TYPICAL_ERROR_C) and list(sizes(6)) == pytest.approx([6] * 7)


@pytest.mark.parametrize("fitted", [False, True])
def test_from_python_an_outlook_has_an_error_too(fitted):
    def width(week):
        return week["q95"] - week["q05"]

    forecast = rt.fit(DAYS[:600], "ridge").forecast if fitted else rt.forecast
    days, outlook = DAYS[:-7], DAYS[-7:][[AIR]]
    perfect, typical = forecast(days, outlook, error_c=0), forecast(days, outlook)
    assert (width(typical) > width(perfect) + 0.1).all() and typical["q50"].equals(perfect["q50"])

    members = pd.concat([(outlook + shift).assign(member=shift) for shift in (-8, 0, 8)])
    assert (width(forecast(days, members)) > width(typical)).all()
    runs = [(days[[AIR]][day + DAY :][:7] + 3).assign(issued=day) for day in days.index[-40:-1]]
    learnt = forecast(days, outlook + 3, archive=pd.concat(runs))
    np.testing.assert_allclose(learnt, perfect, atol=1e-6)
    with pytest.raises(rt.RivertempError, match="error_c: give one error"):
        forecast(days, outlook, error_c=[1, 2])
