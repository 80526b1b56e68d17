import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline import windows
from rivertemp_pipeline.evaluation.attribution import attribution
from rivertemp_pipeline.models.pinn.forecaster import PinnLstm
from rivertemp_pipeline.models.protocol import Fit, Forecaster, StationDays

ORIGIN = pd.Timestamp("2021-01-01")


def simulated(seed):
    """Air, dew point and wind drive the next day's water. Rain, on three days in ten, does nothing."""
    random, dates = np.random.default_rng(seed), pd.date_range("2017-01-01", "2021-12-31")
    air, dew, wind = (pd.Series(random.normal(size=len(dates)), dates).ewm(alpha=0.6).mean() for _ in "123")
    rain = random.exponential(8, len(dates)) * (random.random(len(dates)) < 0.3)
    weather = {"air_temp_c": 20 + 5 * air, "dew_point_c": 10 + 4 * dew, "wind_speed_ms": 4 + wind}
    settled = 0.7 * weather["air_temp_c"] + 0.5 * weather["dew_point_c"] - 1.5 * weather["wind_speed_ms"]
    water = settled.ewm(alpha=0.4).mean().shift().bfill() + random.normal(0, 0.1, len(dates))
    return StationDays("s", pd.DataFrame({"water_temp_c": water, **weather, "precipitation_mm": rain}))


class Linear(Forecaster):
    def fit(self, task, histories):
        return Fit(notes=task)

    def predict(self, fit, station, issued, outlook=None):
        today = station.days.loc[issued]
        value = today["water_temp_c"] + fit.notes["window"] * today["air_temp_c"] - today["wind_speed_ms"]
        return pd.DataFrame({"mode": "past", "issued": issued, "lead": 1, "predicted_c": value, **fit.notes})


class Opaque(Forecaster):
    """The hybrid without its gradients."""

    def fit(self, task, histories):
        return Fit()

    def predict(self, *arguments):
        return PinnLstm().predict(*arguments)


@pytest.fixture(scope="module", params=[0, 1])
def hybrid(request):
    station = simulated(request.param)
    fit = PinnLstm().fit({}, [StationDays("s", windows.before(station.days, ORIGIN))])
    return fit, station, attribution(PinnLstm(), [fit], station, ORIGIN).set_index("input")


def test_an_input_with_no_effect_ranks_last_both_ways(hybrid):
    table = hybrid[2]
    assert set(table["method"]) == {"automatic_differentiation"}
    assert table.loc["precipitation_mm", ["sensitivity_rank", "ablation_rank"]].tolist() == [5, 5]
    assert sorted(table["sensitivity_rank"]) == sorted(table["ablation_rank"]) == [1, 2, 3, 4, 5]
    true = {"air_temp_c": 0.28, "dew_point_c": 0.2, "wind_speed_ms": -0.6, "precipitation_mm": 0}
    assert table["slope"][list(true)].to_dict() == pytest.approx(true, rel=0.25, abs=0.03)


def test_differences_agree_with_automatic_differentiation(hybrid):
    fit, station, automatic = hybrid
    differences = attribution(Opaque(), [fit], station, ORIGIN).set_index("input")
    assert set(differences["method"]) == {"central_difference"}
    np.testing.assert_allclose(differences["sensitivity_c"], automatic["sensitivity_c"], atol=0.002)


def test_a_linear_model_gives_back_the_coefficients_of_its_selected_fit():
    station = simulated(0)
    fits = [Fit(notes={"window": window}) for window in (1, 2)]
    table = attribution(Linear(), fits, station, ORIGIN, {"window": 2}).set_index("input")
    assert table["slope"].tolist() == pytest.approx([1, 2, 0, -1, 0])
    assert table["sensitivity_rank"].tolist() == [2, 1, 5, 3, 5]

    days, history = station.days["2020-12-31":], windows.before(station.days, ORIGIN)
    training = history[history.index < windows.validation_start(history)]
    error = days.eval("water_temp_c + 2 * air_temp_c - wind_speed_ms") - days["water_temp_c"].shift(-1)
    ablated = error + days["wind_speed_ms"] - training["wind_speed_ms"].mean()
    wind = table.loc["wind_speed_ms"]
    assert wind["mse_rise_c2"] == pytest.approx((ablated**2).mean() - (error**2).mean())
    assert wind["sensitivity_c"] == pytest.approx(training["wind_speed_ms"].std(ddof=0))
    assert wind["days"] == 365


def test_rain_moves_in_proportion_so_a_dry_day_stays_dry():
    class Rained(Linear):
        def predict(self, fit, station, issued, outlook=None):
            assert station.days["precipitation_mm"].min() >= 0
            rain = station.days.loc[issued, "precipitation_mm"]
            return super().predict(fit, station, issued).assign(predicted_c=-0.1 * rain)

    table = attribution(Rained(), [Fit(notes={"window": 1})], simulated(0), ORIGIN).set_index("input")
    assert table.loc["precipitation_mm", "slope"] == pytest.approx(-0.1)


def test_a_station_with_no_test_days_has_no_rows():
    assert attribution(Linear(), [Fit(notes={"window": 1})], simulated(0), pd.Timestamp("2025-01-01")).empty
