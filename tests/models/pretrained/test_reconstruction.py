import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rivertemp_pipeline import reconstruct
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.pretrained import kriging
from rivertemp_pipeline.schemas import AIR, QUANTILES, WATER

GAP = slice("2022-06-01", "2022-07-30")


def hide(days, column=WATER):
    days = days.copy()
    days.loc[GAP, column] = np.nan
    return days


def error(result, days, column=WATER):
    return np.sqrt(((result[column] - days[column])[GAP] ** 2).mean())


def dense_covariance(basis, amplitudes):
    apart = np.abs(np.subtract.outer(*[np.arange(len(basis))] * 2))
    parts = [
        np.outer(a, a) * np.exp(-apart / days)
        for a, days in zip(amplitudes.T, kriging.MEMORY_DAYS, strict=False)
    ]
    return basis @ basis.T + sum(parts) + np.diag(amplitudes[:, -1] ** 2 + kriging.SMALLEST_NOISE_C**2)


def test_the_kalman_solution_is_the_textbook_gaussian_process(monkeypatch):
    monkeypatch.setattr(kriging, "_likeliest_scales", lambda *given: given[-1])
    random = np.random.default_rng(1)
    basis, amplitudes = random.normal(size=(60, 5)), random.uniform(0.1, 1, (60, 4))
    values, seen = random.normal(size=60), random.random(60) < 0.6
    found = kriging.condition(np.where(seen, values, np.nan), basis, amplitudes)

    covariance = dense_covariance(basis, amplitudes)
    gain = np.linalg.solve(covariance[seen][:, seen], covariance[seen]).T
    assert found.mean[~seen] == pytest.approx((gain @ values[seen])[~seen])
    assert found.variance[~seen] == pytest.approx(np.diag(covariance - gain @ covariance[seen])[~seen])


@pytest.mark.parametrize("scale", [0.3, 3])
def test_the_errors_scale_is_learnt_from_the_site(scale):
    random = np.random.default_rng(2)
    basis, amplitudes = random.normal(size=(900, 3)), np.full((900, 4), 0.4)
    values = np.linalg.cholesky(dense_covariance(basis, scale * amplitudes)) @ random.normal(size=900)
    hidden = np.arange(900) % 12 < 3
    found = kriging.condition(np.where(hidden, np.nan, values), basis, amplitudes)
    misses = (values - found.mean)[hidden] / np.sqrt(found.variance[hidden])
    assert misses.std() == pytest.approx(1, abs=0.15)


def test_a_gap_is_filled_far_better_than_by_a_line_and_is_least_certain_in_its_middle(river):
    days = river()
    result = reconstruct(hide(days), latitude=44)
    assert error(result, days) < error(hide(days).interpolate(), days) / 4
    width = (result["q95"] - result["q05"])[GAP]
    assert width.iloc[30] > max(width.iloc[0], width.iloc[-1])
    assert width.max() < (reconstruct(days[[AIR]], latitude=44).eval("q95 - q05")[GAP]).min()


def test_neighbours_tell_what_the_weather_does_not_and_unrelated_ones_do_no_harm(river):
    unseen = np.random.default_rng(9).normal(0, 3, 800)
    days, twin, stranger = river(shared=unseen), river(seed=1, shared=unseen), river(seed=2)
    alone = error(reconstruct(hide(days)), days)
    with_twin = reconstruct(hide(days), neighbours={"twin": twin[100:]})
    assert error(with_twin, days) < alone / 2
    assert error(reconstruct(hide(days), neighbours=[stranger]), days) == pytest.approx(alone, rel=0.05)
    without_air = river(shared=unseen)[[WATER]] + 1
    assert error(reconstruct(hide(days), neighbours=without_air), days) < alone / 2


def test_the_daily_mean_guides_a_gap_in_the_maximum(river):
    highest = "water_temp_max_c"
    days = river(shared=np.random.default_rng(9).normal(0, 3, 800)).eval(f"{highest} = {WATER} + 1")
    guided, alone = (reconstruct(hide(frame, highest), target=highest) for frame in (days, hide(days)))
    assert error(guided, days, highest) < error(alone, days, highest) / 2


@settings(max_examples=25)
@given(length=st.integers(1, 200), lost=st.floats(0, 1), mean=st.floats(-15, 30), seed=st.integers(0, 99))
def test_observations_stay_and_every_other_row_is_filled_and_marked(river, length, lost, mean, seed):
    days = river(length, seed, mean=mean).assign(discharge_m3s=seed % 3 - 1.0)
    gappy = days.mask(np.random.default_rng(seed).random(days.shape) < lost)
    gappy = gappy.sample(max(1, length - 9), random_state=seed)
    gappy.loc[gappy.index[0], AIR] = days[AIR][gappy.index[0]]
    result = reconstruct(gappy, latitude=1.8 * seed - 90)
    assert result.index.equals(gappy.index) and list(result) == [WATER, "filled", *QUANTILES]
    assert result["filled"].equals(gappy[WATER].isna())
    assert result[WATER].mask(result["filled"]).equals(gappy[WATER])
    assert (result[list(QUANTILES)].diff(axis="columns").iloc[:, 1:] >= 0).all(axis=None)
    assert result["q05"].min() >= 0 and result[WATER].max() < 45


def test_a_maximum_with_no_record_of_its_own_follows_the_mean_and_stays_above_it(river):
    days = river().eval(f"{WATER} = {WATER} / 2")
    highest = reconstruct(days, target="water_temp_max_c", latitude=44)
    assert (highest["q05"] >= days[WATER]).all()
    assert (highest["water_temp_max_c"] - days[WATER]).between(0, 3).all()


def test_a_site_without_air_is_refused(river):
    with pytest.raises(RivertempError, match="days has no air_temp_c"):
        reconstruct(river(30)[[WATER]])
