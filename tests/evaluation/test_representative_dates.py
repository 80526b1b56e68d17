"""The published figures are those of the Yangtze paper, Water 18(13), 1574."""

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.evaluation import representative_dates as dates
from rivertemp_pipeline.evaluation.comparisons import Rivals
from rivertemp_pipeline.evaluation.metrics import METRICS, select
from rivertemp_pipeline.evaluation.same_days import same_days
from rivertemp_pipeline.evaluation.significance import signed_rank, wilcoxon_tests
from tests.evaluation.forecasts import forecast, water

NETWORKS = [Rivals("networks", "xlstm", "lstm")]
TABLE_8 = {
    "Xiangjiaba": (0.086, 0.093, 0.007),
    "Huanglingmiao": (0.140, 0.112, -0.028),
    "Nanjinguan": (0.059, 0.070, 0.011),
    "Yichang": (0.055, 0.071, 0.016),
    "Gangtuo": (0.188, 0.205, 0.016),
    "Batang": (0.157, 0.174, 0.016),
    "Panzhihua": (0.233, 0.239, 0.006),
    "Cuntan": (0.396, 0.369, -0.026),
    "Badong": (0.123, 0.148, 0.025),
}


@pytest.fixture(scope="module")
def paper(shared):
    """The cells of Tables 4 and 5 as date errors, and each station's group."""
    cells = pd.read_csv(shared / "papers" / "yangtze_tables_4_5.csv", parse_dates=["date"])
    errors = cells.assign(error_c=cells["mean_error_c"], scheme="no_discharge")
    errors = dates.DATE_ERRORS.conform(errors.reindex(columns=list(dates.DATE_ERRORS.columns)))
    return errors, dict(zip(cells["station"], cells["group"], strict=True))


def test_the_papers_cells_give_its_table_8_and_a_station_level_p(paper):
    errors, groups = paper
    table = select(dates.differences(errors, METRICS.empty(), groups, "networks", NETWORKS), season="all")
    stations = select(table, level="station").set_index("station")
    found = stations.loc[list(TABLE_8), ["baseline_error_c", "mean_error_c", "difference_c"]]
    np.testing.assert_allclose(found.astype(float), list(TABLE_8.values()), rtol=0, atol=0.001)
    assert signed_rank(stations["difference_c"].to_numpy(float))[1] == pytest.approx(0.57, abs=0.005)


def test_the_papers_cells_give_its_table_6_and_headline(paper):
    table = select(dates.by_group(paper[0], METRICS.empty(), paper[1]), season="all")
    means = table.fillna({"group": "all"}).pivot(index="group", columns="model", values="mean_error_c")
    published = [(0.085, 0.087), (0.193, 0.206), (0.259, 0.259), (0.160, 0.165)]
    order = [paper[1][station] for station in ("Yichang", "Batang", "Cuntan")]
    np.testing.assert_allclose(means.loc[[*order, "all"]], published, rtol=0, atol=0.001)


def test_a_date_is_forecast_by_the_latest_fit_that_has_not_seen_it():
    observed, day = water(), pd.Timestamp("2019-05-15")
    headline, own = forecast(observed, "m", 1.0), forecast(observed, "m", 2.0, origin=day)
    later = forecast(observed, "m", 0.0, origin=pd.Timestamp("2019-08-15"), split="validation")
    rows = same_days(pd.concat([headline, own[own["date"] >= day], later], ignore_index=True), observed)
    errors = dates.date_errors(rows, [pd.Timestamp("2019-02-15"), day], southern=False)
    assert list(errors["error_c"]) == pytest.approx([1, 2])
    assert list(errors["season"]) == ["winter", "spring"]
    assert errors["persistence_error_c"][1] == pytest.approx(abs(observed.diff()[day]))


def test_cells_span_the_grid_and_the_papers_pairing_matches_its_points():
    observed, sizes = water(), {"lstm": (1, 2, 6), "xlstm": (2, 4, 5)}
    grid = [forecast(observed, m, e, window=n) for m, errors in sizes.items() for n, e in enumerate(errors)]
    rows = same_days(pd.concat(grid, ignore_index=True), observed)
    errors = dates.date_errors(rows, dates.default_dates(observed.index[1]), southern=False)
    cell = dates.by_date(errors, METRICS.empty()).iloc[0]
    assert list(cell[["count", "min_error_c", "mean_error_c", "max_error_c"]]) == pytest.approx([3, 1, 3, 6])
    test = select(wilcoxon_tests(METRICS.empty(), errors, NETWORKS), question="networks").iloc[0]
    assert list(test[["pairs", "wins", "mean_difference_c"]]) == pytest.approx([12, 4, 2 / 3])
    assert (test["pairing"], test["verdict"]) == ("paper", "none: the pairs are not independent")


def test_the_default_dates_lie_in_the_first_test_year():
    days = dates.default_dates(pd.Timestamp("2019-08-15"))
    assert [f"{day:%F}" for day in days] == ["2019-08-15", "2019-11-15", "2020-02-15", "2020-05-15"]
