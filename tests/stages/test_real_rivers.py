"""Short runs on the nine US gauges."""

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.evaluation.metrics import next_day
from tests.studies import build, export, write_study

BASE = {"window": 20, "learning_rate": 5e-4, "batch_size": 32}


def test_the_base_setting_scores_as_the_peers_do(shared, tmp_path):
    stations = str(shared / "data/rivers/us9/stations.csv")
    study = write_study(
        tmp_path,
        stations=stations,
        models=["persistence", "lstm"],
        schemes=["with_discharge"],
        grid=BASE,
        epochs=25,
    )
    scores = next_day(
        export(build(study, tmp_path / "lake", "tables/metrics"), "metrics"), "study"
    ).set_index("model")
    peers = (
        pd.read_csv(shared / "baselines/peers.csv")
        .query("set == 'us9' and mode == 'past' and lead == 1")
        .set_index("peer")
    )
    assert scores.loc["persistence", "rmse_c"] == pytest.approx(peers.loc["persistence", "rmse_c"], abs=0.005)
    # The peer trains four times as long.
    assert scores.loc["lstm", "rmse_c"] == pytest.approx(peers.loc["lstm", "rmse_c"], abs=0.05)


def test_each_date_is_forecast_by_a_fit_that_ends_the_day_before(shared, tmp_path):
    dates = pd.to_datetime(["2019-11-15", "2020-02-15", "2020-05-15", "2020-08-15"])
    study = write_study(
        tmp_path,
        stations=["hale-eddy"],
        sources=[str(shared / "data/rivers/us9/{station}.csv")],
        models=["lstm", "xlstm"],
        schemes=["no_discharge"],
        grid=BASE,
        epochs=1,
        dates=list(dates.date),
        refit="each_date",
    )
    workspace = build(study, tmp_path / "lake", "tables/date_errors")
    errors = export(workspace, "date_errors")
    assert list(errors["origin"]) == list(errors["date"]) == list(np.repeat(dates, 2))
    assert list(export(workspace, "windows").groupby("origin")["date"].max()) == list(
        dates - pd.Timedelta(days=1)
    )
