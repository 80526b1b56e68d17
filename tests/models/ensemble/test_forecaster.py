import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rivertemp_pipeline import windows
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.models.ensemble import validation
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.hindcast import hindcast
from rivertemp_pipeline.models.protocol import StationDays
from rivertemp_pipeline.schemas import AIR, WATER
from tests.hindcasts import days_of, fitted, forecasts, rmse

MODEL = Ensemble()
RIVERS = {name: days_of(days=1800, seed=seed) for seed, name in enumerate("abc")}
ORIGIN = RIVERS["a"].index[800]


@pytest.fixture(scope="module")
def fit():
    return fitted(MODEL, ORIGIN, **RIVERS)


def test_intervals_cover_what_they_claim(fit):
    rows = pd.concat(hindcast(MODEL, [fit], StationDays(*river), ORIGIN) for river in RIVERS.items())
    for _, case in rows.query("split == 'test'").groupby("mode"):
        assert case["observed_c"].between(case["q10"], case["q90"]).mean() == pytest.approx(0.8, abs=0.06)
        assert case["observed_c"].between(case["q05"], case["q95"]).mean() == pytest.approx(0.9, abs=0.05)


def test_intervals_widen_in_the_season_when_the_river_is_erratic():
    days = RIVERS["a"][:1100].copy()
    summer = days.index.month.isin([6, 7, 8])
    days[WATER] += np.random.default_rng(9).normal(0, 1, len(days)) * summer
    rows = forecasts(MODEL, days, 730).query("split == 'test' and mode == 'weather'")
    width = (rows["q90"] - rows["q10"]).groupby(rows["date"].dt.month).mean()
    assert width[7] > 3 * width[2]


def test_a_hole_in_the_outlook_widens_its_own_day_and_none_before(fit):
    station, issued = StationDays("a", RIVERS["a"]), RIVERS["a"].index[900:950]
    whole = windows.observed_outlook(station.days, issued, 7)
    widths = []
    for outlook in (whole, whole.drop(index=4, level="lead"), whole.drop(columns=AIR)):
        rows = MODEL.predict(fit, station, issued, outlook)
        widths.append((rows["q90"] - rows["q10"]).groupby([rows["mode"], rows["lead"]]).mean())
    complete, holed, empty = (width["weather"] for width in widths)
    assert holed.loc[:3].equals(complete.loc[:3])
    assert 2 * complete[4] < holed[4] < empty[4]
    assert empty.to_numpy() == pytest.approx(widths[0]["past"].to_numpy())


def test_the_fit_does_not_depend_on_the_order_of_stations_or_on_threads():
    origin, threads = RIVERS["a"].index[150], torch.get_num_threads()
    first = fitted(MODEL, origin, a=RIVERS["a"], b=RIVERS["b"])
    torch.set_num_threads(threads + 1)
    try:
        second = fitted(MODEL, origin, b=RIVERS["b"], a=RIVERS["a"])
    finally:
        torch.set_num_threads(threads)
    assert stored.to_bytes(first) == stored.to_bytes(second)


def test_a_short_record_learns_from_the_other_stations():
    young = RIVERS["a"][700:1200]
    alone, pooled = (
        hindcast(MODEL, [fitted(MODEL, ORIGIN, a=young, **others)], StationDays("a", young), ORIGIN)
        for others in ({}, {"b": RIVERS["b"]})
    )
    assert rmse(pooled.query("mode == 'weather'")) < 0.9 * rmse(alone.query("mode == 'weather'"))


def test_a_lender_with_too_few_days_is_left_out():
    histories = [StationDays("a", RIVERS["a"][:150]), StationDays("b", RIVERS["b"][:20])]
    assert stored.to_bytes(MODEL.fit({}, histories)) == stored.to_bytes(MODEL.fit({}, histories[:1]))


def test_it_beats_every_peer_on_two_icy_streams(shared):
    folder, scores = shared / "data" / "rivers" / "alaska2", []
    stations = pd.read_csv(folder / "stations.csv", index_col="station", parse_dates=["test_start"])
    rivers = {
        name: days_of(pd.read_csv(folder / f"{name}.csv", parse_dates=["date"])) for name in stations.index
    }
    for name, start in stations["test_start"].items():
        rows = forecasts(MODEL, rivers[name], rivers[name].index.get_loc(start)).query("split == 'test'")
        scores.append(rows.groupby(["mode", "lead"]).apply(rmse))
    peers = pd.read_csv(shared / "baselines" / "peers.csv").query("set == 'alaska2'")
    best = peers.groupby(["mode", "lead"])["rmse_c"].min()
    assert ((sum(scores) / 2)[best.index] < 0.97 * best).all()


def test_no_neighbour_teaches_a_stations_validation_days():
    old, young, origin = RIVERS["a"][:500], RIVERS["b"][380:500], RIVERS["a"].index[500]
    spoilt = young.copy()
    spoilt.loc[windows.validation_start(old) :, WATER] += 3
    honest, other = (
        hindcast(MODEL, [fitted(MODEL, origin, a=old, b=days)], StationDays("a", RIVERS["a"][:520]), origin)
        for days in (young, spoilt)
    )
    same = (honest["predicted_c"] == other["predicted_c"]).groupby(honest["split"]).all()
    assert same.to_dict() == {"validation": True, "test": False}


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(60, 900)), min_size=1, max_size=15))
@settings(max_examples=15)
def test_every_station_is_served_by_one_pool_that_ends_before_its_validation(spans):
    histories = {f"s{i}": RIVERS["a"][start : start + length] for i, (start, length) in enumerate(spans)}
    pools = list(validation.pools(histories))
    assert sorted(station for served, _ in pools for station in served) == sorted(histories)
    for served, records in pools:
        last = max(days.index[-1] for days in records.values())
        assert all(last < windows.validation_start(histories[s]) and s in records for s in served)
