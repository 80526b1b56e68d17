"""What ridge, air2stream and the ensemble all promise, on the records that rivers really have."""

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline import windows
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.air2stream.forecaster import Air2stream
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.models.ridge import Ridge
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER
from tests.hindcasts import days_of, fitted, forecasts, rmse

pytestmark = pytest.mark.parametrize(
    "model", [Ridge(), Air2stream(), Ensemble()], ids=lambda m: type(m).__name__
)

DAYS = days_of(days=700)
DAY = np.arange(len(DAYS))
RIVERS = {
    "no_discharge": DAYS.drop(columns=DISCHARGE),
    "southern": days_of(days=700, start="2019-07-01"),
    "tropical": DAYS.assign(**{name: 26 + DAYS[name] / 8 for name in (WATER, AIR)}),
    "frozen_in_winter": DAYS.assign(**{WATER: (DAYS[WATER] - 11).clip(lower=0), AIR: DAYS[AIR] - 11}),
    "dry_then_tidal": DAYS.assign(**{DISCHARGE: (DAYS[DISCHARGE] - 8).where(DAY % 100 > 30, 0)}),
    "flood_beyond_the_record": DAYS.assign(**{DISCHARGE: DAYS[DISCHARGE].where(DAY != 600, 5000)}),
    "gaps_in_everything": DAYS.mask(np.random.default_rng(0).random(DAYS.shape) < 0.15),
    "read_every_other_day": DAYS.assign(**{WATER: DAYS[WATER].where(DAY % 2 == 0)}),
}


@pytest.mark.parametrize("kind", RIVERS)
def test_every_observed_day_gets_a_week_and_the_weather_beats_persistence(model, kind):
    days = RIVERS[kind]
    rows = forecasts(model, days, 450).query("split == 'test'")
    observed = days.index[449:-7][days[WATER][449:-7].notna()]
    assert (rows.groupby("issued").size()[observed] == 7 * (2 + (DISCHARGE in days))).all()
    assert rows["predicted_c"].min() >= 0
    assert rows.filter(regex=r"^q\d\d").diff(axis="columns").fillna(0).min(axis=None) >= 0
    weather = rows.query("mode == 'weather'")
    assert rmse(weather) < 0.6 * rmse(weather, "persistence_c")
    assert rmse(rows.query("mode == 'past'")) < 1.1 * rmse(weather, "persistence_c")


def test_one_season_of_record_does_not_run_wild_in_the_others(model):
    rows = forecasts(model, DAYS, 100).query("split == 'test'")
    assert rmse(rows.query("mode == 'past'")) < 1.2 * rmse(rows, "persistence_c")


def test_forecasts_go_on_when_air_and_discharge_stop(model):
    days = DAYS.copy()
    days.loc[days.index[480] :, [AIR, DISCHARGE]] = np.nan
    rows = forecasts(model, days, 450).query("issued > @days.index[500]")
    assert rmse(rows) < (5 if isinstance(model, Air2stream) else 1.3) * rmse(rows, "persistence_c")


def test_validation_days_are_forecast_by_weights_that_never_saw_them_and_test_days_by_all(model):
    origin = DAYS.index[450]
    start = windows.validation_start(windows.before(DAYS, origin))
    revised = DAYS.assign(**{WATER: DAYS[WATER].where(DAYS.index < start, DAYS[WATER] + 2)})
    issued = pd.DatetimeIndex([start, origin])
    first, second = (
        model.predict(fitted(model, origin, river=days), StationDays("river", DAYS), issued)
        for days in (DAYS, revised)
    )
    assert (first["predicted_c"] == second["predicted_c"]).tolist() == [True] * 7 + [False] * 7


def test_air_that_begins_only_in_the_validation_days_is_refused(model):
    late = DAYS.assign(**{AIR: DAYS[AIR].where(DAY > 620)})
    with pytest.raises(RivertempError, match="upper has under 40 days with both"):
        model.check(StationDays("upper", late))
