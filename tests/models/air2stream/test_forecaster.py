import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.air2stream.forecaster import Air2stream, fitted_parameters, simulate_period
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER
from tests.hindcasts import days_of, fitted

DAYS = days_of(days=500)
ORIGIN = DAYS.index[400]
THREE = {"a1": 1.0, "a2": 0.3, "a3": 0.4}


def test_a_forecast_relaxes_from_the_last_observation_at_the_rate_of_its_discharge():
    days, issued = DAYS.copy(), DAYS.index[[450]]
    days.loc[issued[0] :, AIR] = 20.0
    days.loc[issued[0], DISCHARGE] = 4 * days[DISCHARGE][:400].mean()
    model = Air2stream(parameters=THREE | {"a4": 0.5})
    outlook = windows.observed_outlook(days, issued, 7)
    rows = model.predict(fitted(model, ORIGIN, river=days), StationDays("river", days), issued, outlook)
    # The water tends to (a1 + 20 a2) / a3 at a rate of a3 / sqrt(4) a day.
    expected = 17.5 + (days[WATER][issued[0]] - 17.5) * (0.9 / 1.1) ** np.arange(1, 8)
    assert rows.query("mode == 'weather'")["predicted_c"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(("scheme", "version"), [("no_discharge", 5), ("with_discharge", 8)])
def test_the_default_is_the_fullest_version_that_the_scheme_allows(scheme, version):
    assert len(fitted_parameters(fitted(Air2stream(), ORIGIN, river=days_of(scheme=scheme)))) == version


def test_a_version_that_needs_discharge_says_so():
    with pytest.raises(RivertempError, match="version 7 needs discharge"):
        fitted(Air2stream(version=7), ORIGIN, river=DAYS.drop(columns=DISCHARGE))


def test_each_station_takes_its_own_parameters_and_a_misspelt_one_is_refused():
    model = Air2stream(parameters={"upper": THREE, "lower": THREE | {"a1": 2}})
    assert Air2stream(**model.model_dump(mode="json")) == model
    assert fitted_parameters(fitted(model, ORIGIN, lower=DAYS)) == THREE | {"a1": 2}
    with pytest.raises(RivertempError, match=r"none for uper.*upper"):
        fitted(model, ORIGIN, uper=DAYS)


@pytest.mark.parametrize("settings", [{"version": 4, "parameters": THREE}, {"parameters": THREE | {"a9": 1}}])
def test_parameters_must_be_those_of_a_version(settings):
    with pytest.raises(ValidationError, match="version 4 takes a1, a2, a3, a4"):
        Air2stream(**settings)


def test_parameters_that_drive_the_water_from_equilibrium_are_refused():
    with pytest.raises(ValidationError, match="diverges"):
        Air2stream(parameters=THREE | {"a3": -0.4})


def test_a_free_run_ignores_the_water_and_is_empty_in_a_long_gap_in_the_air():
    fit = fitted(Air2stream(parameters=THREE), ORIGIN, river=DAYS)
    days = DAYS.assign(**{WATER: np.nan})
    days.loc[days.index[450:470], AIR] = np.nan
    run = simulate_period(fit, days)
    pd.testing.assert_series_equal(run[:450], simulate_period(fit, DAYS)[:450])
    assert np.flatnonzero(run.isna()).tolist() == list(range(457, 470))


def test_calibration_is_as_good_as_each_published_one(shared):
    folder = shared / "data" / "rivers" / "swiss3"
    starts = pd.read_csv(folder / "stations.csv", index_col="station", parse_dates=["test_start"])
    published = pd.read_csv(shared / "data" / "air2stream" / "published_rmse.csv")
    assert len(published) == 15
    for row in published.itertuples():
        origin = starts["test_start"][row.station]
        days = windows.before(
            days_of(pd.read_csv(folder / f"{row.station}.csv", parse_dates=["date"])), origin
        )
        run = simulate_period(fitted(Air2stream(version=row.version), origin, river=days), days)
        assert np.sqrt(((run - days[WATER]) ** 2).mean()) <= row.calibration_rmse_c + 0.005, row
