import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.publishing.figures import catu, style
from tests.studies import build, export, river, write_study

HYBRID = {"model": "pinn_lstm", "pinn_epochs": 3, "hybrid_epochs": 2}
RECORD = pd.concat([river(400, start="2016-01-01"), river(120, seed=1, start="2023-01-01")])


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catu")
    rivers = {"logged": RECORD, "dry": river(500, start="2019-01-01").drop(columns="discharge_m3s")}
    study = write_study(
        folder, rivers, models=["persistence", HYBRID], test_start="2020-02-01", threshold_c=9
    )
    return build(study, folder / "lake")


def next_day(workspace, model):
    rows = export(workspace, "predictions").query("split == 'test' and mode == 'past' and lead == 1")
    return rows.query("station == 'logged' and scheme == 'no_discharge' and model == @model")


def rmse(rows):
    return np.sqrt(((rows["predicted_c"] - rows["observed_c"]) ** 2).mean())


def test_a_campaign_after_a_gap_of_years_is_scored_by_itself(workspace):
    table = export(workspace, "campaigns")
    assert set(table["station"]) == {"logged"}
    row = table.query("model == 'pinn_lstm' and scheme == 'no_discharge'").iloc[0]
    days = [f"{row[name]:%Y-%m-%d}" for name in ("history_end", "first_day", "last_day")]
    assert days == ["2017-02-03", "2023-01-01", "2023-04-30"]
    assert (row["gap_days"], row["days"]) == (2157, 119)
    assert row["rmse_c"] == pytest.approx(rmse(next_day(workspace, "pinn_lstm")))


def test_the_physics_table_sets_the_twin_beside_the_model(workspace):
    table = export(workspace, "physics").query("station == 'logged' and scheme == 'no_discharge'")
    row = table.query("mode == 'past' and lead == 1").iloc[0]
    with_physics, without = (
        rmse(next_day(workspace, name)) for name in ("pinn_lstm", "pinn_lstm_no_physics")
    )
    assert (row["rmse_c"], row["gain_c"]) == pytest.approx((with_physics, without - with_physics))
    assert len(table) == 14


def test_the_inputs_are_summed_up_before_and_after_test_start(workspace):
    table = export(workspace, "input_summary").set_index(["station", "variable", "period"])
    air = RECORD["air_temp_c"].to_numpy()[:400]
    expected = [400, air.mean(), air.std(ddof=1), *np.percentile(air, [0, 25, 50, 75, 100])]
    assert table.loc["logged", "air_temp_c", "history"].tolist() == pytest.approx(expected)
    assert table.loc[("logged", "air_temp_c", "test"), "days"] == 120


def test_peaks_use_the_studys_threshold(workspace):
    peaks = export(workspace, "monthly_peaks").query("station == 'logged' and model == 'persistence'")
    april = peaks[peaks["month"] == "2023-04-01"].iloc[0]
    assert april["observed_c"] == RECORD["water_temp_c"].tail(30).max()
    assert set(export(workspace, "extremes")["threshold_c"]) == {9}


def test_every_model_is_attributed_under_the_schemes_that_it_ran(workspace):
    table = export(workspace, "input_sensitivity")
    inputs = table.groupby(["station", "scheme"])["input"].nunique().to_dict()
    assert inputs == {
        ("dry", "no_discharge"): 2,
        ("logged", "no_discharge"): 2,
        ("logged", "with_discharge"): 3,
    }
    persistence = table.query("model == 'persistence'")
    assert persistence["slope"].tolist() == pytest.approx(
        (1.0 * (persistence["input"] == "water_temp_c")).tolist()
    )
    assert len(export(workspace, "input_ablation")) == len(table) == 21


def test_losses_coefficients_and_figures_are_kept(workspace):
    assert export(workspace, "losses")["epoch"].tolist() == [1, 2, 3, 4, 5] * 6
    assert set(export(workspace, "heat_coefficients")["model"]) == {"pinn_lstm"}
    for name, text in {"peaks": "above 9 °C", "attribution": "Air temperature", "losses": "residual"}.items():
        assert text in workspace.lake.read(workspace.path("figures", name, suffix=".svg")).decode()


def test_the_lstms_few_epochs_fill_their_panel(workspace):
    pde, _, lstm = catu.losses(export(workspace, "losses")).axes
    assert pde.get_xlim()[0] < 1 < 3 < lstm.get_xlim()[0]


def test_the_legend_of_many_models_stays_on_the_page(workspace):
    table = export(workspace, "monthly_peaks").query("model == 'persistence'")
    table, drawn = pd.concat(table.assign(model=name) for name in ("persistence", *style.MODELS)), []
    style.render(lambda: drawn.append(catu.peaks(table)) or drawn[0])
    assert drawn[0].legends[0].get_window_extent().x1 <= drawn[0].bbox.x1


def test_a_study_with_no_test_days_gets_empty_tables(tmp_path):
    study = write_study(tmp_path, {"a": river(200)}, models=[HYBRID], test_start="2030-01-01")
    workspace = build(study, tmp_path / "lake")
    for name in ("monthly_peaks", "extremes", "campaigns", "input_ablation", "physics"):
        assert export(workspace, name).empty
