import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.config.study import Station
from rivertemp_pipeline.evaluation.whole_years import whole_years
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.schemas import QUANTILES, WATER
from rivertemp_pipeline.stages import building, graph
from rivertemp_pipeline.stages.reconstruction import NEAREST, nearest
from tests.studies import build, export, made, river, write_study

WHOLE = river(365)
GAP = WHOLE["date"].between("2019-06-15", "2019-08-15")
GAPPY = WHOLE.assign(water_temp_c=WHOLE[WATER].mask(GAP))


def test_every_day_with_weather_has_a_value_and_a_year_its_figures(tmp_path):
    rivers = {"gappy": GAPPY, "ungauged": WHOLE.drop(columns=WATER), "no-air": GAPPY[["date", WATER]]}
    study = write_study(tmp_path, rivers, models=[], threshold_c=18)
    workspace = build(study, tmp_path / "lake", "tables/thermal_reconstructed")
    gappy, ungauged, no_air = (export(workspace, "reconstruction", [name]) for name in rivers)
    assert list(gappy["filled"]) == list(GAP) and gappy[WATER][~GAP].equals(WHOLE[WATER][~GAP])
    assert (np.diff(gappy.loc[GAP, list(QUANTILES)]) > 0).all()
    assert len(ungauged) == 365 and ungauged["filled"].all() and ungauged[WATER].notna().all()
    assert len(no_air) == (~GAP).sum() and not no_air["filled"].any()

    years = export(workspace, "thermal_reconstructed").set_index("station")
    assert years["filled_days"].to_dict() == {"gappy": GAP.sum(), "ungauged": 365}
    warmest, own = WHOLE[WATER].rolling(7).mean().max(), years.loc["gappy"]
    assert own["warmest_week_q05_c"] < warmest < own["warmest_week_q95_c"]
    widths = years["mean_water_q95_c"] - years["mean_water_q05_c"]
    assert widths["ungauged"] > 3 * widths["gappy"] > 0


def test_a_neighbour_helps_and_one_that_fails_holds_up_nobody(tmp_path):
    def error(workspace):
        return (export(workspace, "reconstruction", ["a"])[WATER] - truth)[GAP].std()

    shared = 3 * pd.Series(np.random.default_rng(5).normal(size=365)).ewm(alpha=0.15).mean()
    truth = WHOLE[WATER] + shared
    rivers = {"a": WHOLE.assign(water_temp_c=truth.mask(GAP)), "b": WHOLE.assign(water_temp_c=truth + 1)}
    study = write_study(tmp_path, {"a": rivers["a"]}, stations=["a", "b"], models=[])
    workspace = open_study(study, tmp_path / "lake")
    assert {station for _, station in building.build(workspace, until=["reconstruction"])} == {"b"}
    alone = error(workspace)

    write_study(tmp_path, {"b": rivers["b"]}, stations=["a", "b"], models=[])
    assert not building.build(workspace, ["b"], until=["reconstruction"])
    assert made(workspace)["test/reconstruction/a.parquet"].facts["neighbours_tried"] == ["b"]
    assert error(workspace) < alone / 2


def test_no_fit_or_score_reads_the_reconstruction(tmp_path):
    study = open_study(write_study(tmp_path, {"a": WHOLE}, models=None), tmp_path / "lake").study
    needed = {stage.name for stage in graph.needed_for(graph.stages(study), ["tables/metrics"])}
    assert "fits/ensemble/no_discharge" in needed and not needed & {"reconstruction", "neighbours"}


@pytest.mark.parametrize("placed", [True, False])
def test_a_station_is_offered_a_few_of_the_nearest(placed):
    def station(number):
        east = (179 + number / 10 + 180) % 360 - 180  # across the date line
        place = {"latitude": 10, "longitude": east} if placed else {}
        return Station(station=f"s{number:02}", sources="a.csv", **place)

    found = nearest([station(number) for number in range(30)])
    assert all(len(names) == NEAREST and name not in names for name, names in found.items())
    assert sorted(found["s10"]) == [f"s{number:02}" for number in (6, 7, 8, 9, 11, 12, 13, 14)]


def test_a_year_is_less_sure_than_independent_days_would_make_it_and_an_observed_one_is_exact():
    dates = pd.date_range("2019-07-01", "2020-08-31")
    water = pd.Series(15 + 5 * np.sin(np.arange(len(dates)) / 58), dates)
    observed = pd.DataFrame(dict.fromkeys(QUANTILES, water)).assign(filled=False)
    (year,) = whole_years(observed, southern=True, threshold_c=18).itertuples()
    assert (year.year, year.days, year.filled_days) == (2020, 366, 0)
    assert year.days_above_q05 == year.days_above_q95 == (water[:"2020-06-30"] > 18).sum()
    assert year.warmest_week_c == pytest.approx(water[:"2020-06-30"].rolling(7).mean().max())

    spread = observed[list(QUANTILES)] + np.array([-1.645, -1.282, 0, 1.282, 1.645])
    (year,) = whole_years(spread.assign(filled=True), southern=True, threshold_c=18).itertuples()
    independent = 2 * 1.645 / 366**0.5
    assert 8 * independent < year.mean_water_q95_c - year.mean_water_q05_c < 2 * 1.645
