import pandas as pd
import pytest

from rivertemp_pipeline.cleaning.hemisphere import warms_in_january
from tests.studies import build, export, river, write_study

SOUTHERN = river(600, start="2019-07-02")  # at its coldest three weeks after it starts


@pytest.mark.parametrize("first", range(0, 365, 45))
@pytest.mark.parametrize("columns", [["water_temp_c"], ["water_temp_c", "air_temp_c"]])
def test_any_half_year_tells_the_hemisphere(first, columns):
    for days, southern in ((river(600), False), (SOUTHERN, True)):
        assert warms_in_january(days.set_index("date")[columns][first : first + 180]) == southern


def test_the_real_rivers_are_northern_though_a_dam_holds_back_the_summer(shared):
    folder = shared / "data/rivers/us9"
    for station in pd.read_csv(folder / "stations.csv")["station"]:
        assert not warms_in_january(pd.read_csv(folder / f"{station}.csv", index_col=0, parse_dates=True))


@pytest.mark.parametrize(
    ("site", "models", "summer_days"),
    [
        ({}, [], 90),
        ({"timezone": "UTC"}, ["persistence"], 90),
        ({"timezone": "Europe/Zurich"}, [], 92),
        ({"timezone": "Europe/Zurich", "latitude": -1}, [], 90),
    ],
)
def test_summer_follows_the_latitude_or_the_time_zone_or_the_record(tmp_path, site, models, summer_days):
    days = river(740, start="2020-07-01")
    study = write_study(tmp_path, {"a": days}, stations=[{"station": "a", **site}], models=models)
    years = export(build(study, tmp_path / "lake", "tables/thermal"), "thermal").set_index("year")
    assert years.loc[2021, "summer_days"] == summer_days


def test_test_days_do_not_decide_the_seasons_that_they_are_scored_by(tmp_path):
    days = river(900, start="2019-07-02")
    days.loc[300:, ["water_temp_c", "air_temp_c"]] = river(1082).iloc[482:, 1:3].to_numpy()
    assert not warms_in_january(days.set_index("date"))
    study = write_study(tmp_path, {"a": days}, test_start="2020-04-01", schemes=["no_discharge"])
    scores = export(build(study, tmp_path / "lake", "scores"), "scores")
    assert set(scores.query("split == 'validation'")["season"]) == {"all", "autumn"}  # it is March


@pytest.mark.parametrize("length", [14, 60, 119])
def test_a_short_campaign_does_not_move_a_river_south(length):
    assert not warms_in_january(SOUTHERN.set_index("date")[:length])


def test_a_placed_station_too_short_to_train_on_still_has_its_thermal_table(tmp_path):
    study = write_study(tmp_path, {"a": river(40)}, stations=[{"station": "a", "latitude": 45}])
    assert len(export(build(study, tmp_path / "lake", "tables/thermal"), "thermal")) == 1
