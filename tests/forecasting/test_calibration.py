import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from rivertemp_pipeline.forecasting import calibration, decay
from rivertemp_pipeline.schemas import QUANTILES


def forecasts(error, claimed=np.nan, start="2020-01-01"):
    """Of 10 °C, a day ahead, claiming normal errors of that deviation."""
    dates = pd.date_range(start, periods=len(error))
    rows = pd.DataFrame({"date": dates, "lead": 1, "predicted_c": 10.0, "observed_c": 10 + np.array(error)})
    rows = rows.assign(issued=dates - pd.Timedelta(days=1))
    return rows.assign(**{name: 10 + claimed * norm.ppf(level) for name, level in QUANTILES.items()})


def normal(count, seed=0):
    return np.random.default_rng(seed).permutation(norm.ppf((np.arange(count) + 0.5) / count))


@pytest.mark.parametrize(("claimed", "expected"), [(np.nan, 2), (0.5, 2), (3, 3)])
def test_intervals_match_the_errors_and_a_models_own_never_shrink(claimed, expected):
    rows = calibration.calibrated(forecasts([0] * 365, claimed), forecasts(2 * normal(730), claimed))
    bounds = expected * norm.ppf(list(QUANTILES.values()))
    assert list(rows[list(QUANTILES)].mean() - 10) == pytest.approx(list(bounds), rel=0.03)


def test_a_calm_season_gets_narrow_intervals_and_a_restless_one_still_holds():
    summer = -np.cos(2 * np.pi * np.arange(730) / 365)
    past, coming = (forecasts((1.2 + 0.9 * summer) * normal(730, seed)) for seed in (0, 1))
    rows = calibration.calibrated(coming, past)
    width, held = rows["q95"] - rows["q05"], rows["observed_c"].between(rows["q05"], rows["q95"])
    assert width[195] > 3 * width[15] and 0.84 < held[summer > 0].mean() < 0.95


@given(st.lists(st.floats(-9, 9), min_size=10, max_size=40), st.sampled_from([np.nan, 0, 0.01, 1]))
def test_quantiles_are_finite_and_never_cross(errors, claimed):
    bounds = calibration.calibrated(forecasts([0], claimed), forecasts(errors, claimed))[list(QUANTILES)]
    assert (np.diff(bounds) >= 0).all()


def scored(error, claimed):
    rows = forecasts(error, claimed)
    return rows.assign(persistence_c=rows["observed_c"] + 2 * normal(len(rows), 5), validation_skill_pct=50.0)


@pytest.mark.parametrize(
    ("error", "claimed", "passed"),
    [
        (normal(200), 1, [True, True]),
        (np.r_[normal(140), 2 * normal(60)], 2, [False, True]),  # no better than persistence of late
        (normal(200), 0.4, [True, False]),
        (np.r_[5 * normal(140), normal(60)], 1, [True, True]),  # mended since
        (5 * normal(19), 1, [True, True]),  # too few to judge
    ],
)
def test_the_checks_warn_of_recent_decay(error, claimed, passed):
    recent = decay.recent(scored(error, claimed))
    assert [judge(recent)[0] for judge in decay.CHECKS.values()] == passed
