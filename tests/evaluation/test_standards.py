import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.config.standards import Limit, by_station
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.config.study_file import load_study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.standards import Season, Standard, against_limit, exceedances
from rivertemp_pipeline.schemas import QUANTILES

STATIONS = "name: s\nstations: [{station: a, group: upper}, {station: b, group: upper}, 0142]\n"
SPAWNING = Standard("spawning", "7dadm", (Season("10-15", "05-15", 13),))


def study_of(folder, text):
    (folder / "study.yaml").write_text(STATIONS + text)
    return load_study(folder / "study.yaml")


def limit_on(study, station, day):
    (standard,) = study.standards_at(station)
    return standard.limits(pd.DatetimeIndex([day])).iloc[0]


def test_a_later_entry_overrides_by_season_group_and_station(tmp_path):
    study = study_of(
        tmp_path,
        """standards:
  - {statistic: 7DADM, limit_c: 18}
  - {statistic: 7dadm, limit_c: 13, start: 15 October, end: May 15, groups: upper}
  - {statistic: 7dadm, limit_c: 20.5, start: 07-01, end: 8-31, stations: [b, 0142]}
""",
    )
    days = ["2020-10-14", "2020-10-15", "2021-01-01", "2021-05-15", "2021-05-16", "2021-07-01"]
    assert [limit_on(study, "a", day) for day in days] == [18, 13, 13, 13, 18, 18]
    assert [limit_on(study, "0142", day) for day in days] == [18, 18, 18, 18, 18, 20.5]
    assert study.targets == ("water_temp_c", "water_temp_max_c")
    assert Study.model_validate(study.resolved()).standards_at("b") == study.standards_at("b")


def test_the_threshold_is_the_standard_of_a_study_that_names_none(tmp_path):
    study = study_of(tmp_path, "threshold_c: 19\ntarget: water_temp_max_c")
    assert study.standards_at("a") == [Standard("threshold", "daily_max", (Season("01-01", "12-31", 19),))]
    assert study.resolved()["target"] == study.target == "water_temp_max_c"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("{statistic: 7dadm, limit_c: 64}", "standards: 1: limit_c: .* 45"),
        ("{statistic: mwat, limit_c: 18}", "'weekly_mean'"),
        ("{statistic: 7dadm, limit_c: 18, start: 05-01}", "both `start` and `end`"),
        ("{statistic: 7dadm, limit_c: 18, start: 15-10, end: 05-15}", "'15-10' is not a day"),
        ("{statistic: 7dadm, limit_c: 18, start: 1/10, end: 05-15}", "'1/10' is not a day"),
        ("{statistic: 7dadm, limit_c: 18, start: 2020-10-01, end: 05-15}", "not a day of every year"),
        ("{statistic: 7dadm, limit_c: 18, stations: 142}", "did you mean '0142'"),
        ("{statistic: 7dadm, limit_c: 18, groups: uper}", "did you mean 'upper'"),
        ("{statistic: 7dadm, limit_c: 20, stations: a}, {statistic: 7dadm, limit_c: 18}", "1: later entries"),
        ("{name: x, statistic: 7dadm, limit_c: 9}, {name: x, statistic: daily_max, limit_c: 9}", "own"),
        (
            "{statistic: 7dadm, limit_c: 18}]\ntarget: [water_temp_c",
            "needs water_temp_max_c, which is not a target; write",
        ),
    ],
)
def test_an_entry_that_cannot_be_meant_is_refused(tmp_path, entries, message):
    with pytest.raises(RivertempError, match=message):
        study_of(tmp_path, f"standards: [{entries}]")


def test_a_week_needs_all_its_days_and_may_equal_its_limit():
    dates = pd.date_range("2020-10-01", "2020-11-30")
    water = pd.Series(np.random.default_rng(0).normal(13, 1, len(dates)), dates).drop("2020-11-01")
    rows = against_limit(water, SPAWNING).set_index("date")
    expected = water.asfreq("D").rolling(7).mean().dropna()["2020-10-15":]
    assert rows["value_c"].to_dict() == pytest.approx(expected.to_dict(), abs=1e-6)
    assert rows["exceeded"].to_dict() == (expected > 13).to_dict()
    level = Standard("level", "7dadm", (Season("01-01", "12-31", 12.3),))
    assert not against_limit(pd.Series(12.3, dates), level)["exceeded"].any()


@pytest.mark.parametrize("southern", [False, True])
def test_a_season_that_crosses_new_year_counts_in_the_year_of_its_end(southern):
    water = pd.Series(10.0, pd.date_range("2019-06-01", "2021-05-31"))
    water["2019-12-29"] = 38  # lifts seven weeks to 14 °C, on both sides of New Year
    years = exceedances(water, SPAWNING, southern).set_index("year")
    assert years["days_above"].to_dict() == {2020: 7, 2021: 0}
    assert years["season_days"].to_dict() == years["days"].to_dict() == {2020: 214, 2021: 213}
    assert years.loc[2020, ["worst_date", "worst_c"]].tolist() == [pd.Timestamp("2019-12-29"), 14]


def test_the_reconstruction_counts_the_days_that_a_gap_hid():
    truth = pd.Series(10.0, pd.date_range("2019-06-01", "2021-12-01"))
    truth["2020-04-01":"2020-04-30"] = 13
    gap = truth == 13
    spread = dict(zip(QUANTILES, (-1.645, -1.282, 0, 1.282, 1.645), strict=True))
    quantiles = pd.DataFrame({name: truth + gap * offset for name, offset in spread.items()})
    daily = Standard("daily", "daily_max", SPAWNING.seasons)
    years = exceedances(truth.mask(gap), daily, False, quantiles).set_index("year")
    filled = years.filter(like="reconstructed_days")
    assert years.loc[2020, ["days", "days_above"]].tolist() == [184, 0]
    median, low, high = filled.loc[2020]
    # Each of the 30 days is an even chance. Independent days would give 11 to 19.
    assert low < 5 < 12 < median < 18 < 25 < high
    assert filled.loc[2021].tolist() == [0, 0, 0]
    assert filled.loc[2022].isna().all()  # that season has only begun


def test_a_limit_that_is_overridden_all_year_at_a_station_is_not_among_its_seasons():
    general = {"name": "Trout", "statistic": "7dadm", "limit_c": 18}
    limits = [Limit(**general), Limit(**general | {"limit_c": 20, "stations": ["estuary"]})]
    found = by_station(limits, {"mill": None, "estuary": None})
    assert [[season.limit_c for season in own.seasons] for (own,) in found.values()] == [[18], [20]]
