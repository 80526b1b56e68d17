"""The rules that keep the numbers honest, for every model in the registry, through the whole pipeline."""

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline import check_model, windows
from rivertemp_pipeline.models.registry import MODELS
from rivertemp_pipeline.schemas import QUANTILES, WATER
from tests.studies import build, export, made, river, write_study

ORIGIN = pd.Timestamp("2020-01-01")
QUICK = {"pinn_lstm": {"pinn_epochs": 2, "hybrid_epochs": 1}, "ensemble": {"neighbours": 1}}
STUDY = {
    "models": [{"model": name, **QUICK.get(name, {})} for name in MODELS],
    "schemes": ["with_discharge"],
    "grid": {"window": [5, 8], "learning_rate": 0.001, "batch_size": 64},
    "epochs": 2,
    "test_start": ORIGIN.date(),
}
SHORT_GAP, LONG_GAP = pd.date_range("2020-01-20", periods=2), pd.date_range("2020-02-10", periods=12)


def gappy(seed):
    days = river(470, seed)
    days.loc[days["date"].isin(SHORT_GAP), WATER] = np.nan
    days.loc[days["date"].between("2020-03-15", "2020-03-30"), ["air_temp_c", "discharge_m3s"]] = np.nan
    return days[~days["date"].isin(LONG_GAP)].reset_index(drop=True)


RIVERS = {"north": gappy(1), "south": gappy(2)}


def built_in(folder, rivers, until="predictions", **changes):
    return build(write_study(folder, rivers, **STUDY | changes), folder / "lake", until)


def fit_hashes(workspace):
    return {path: record.sha256 for path, record in made(workspace).items() if "/fits/" in path}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return built_in(tmp_path_factory.mktemp("rules"), RIVERS, until="tables/metrics")


@pytest.fixture(scope="module")
def predictions(workspace):
    return export(workspace, "predictions")


def test_rules_1_and_5_fits_ignore_later_days_the_order_of_stations_and_other_runs(
    workspace, predictions, tmp_path
):
    changed = {name: days.copy() for name, days in reversed(RIVERS.items())}
    for days in changed.values():
        days.loc[days["date"] >= ORIGIN, [WATER, "air_temp_c", "discharge_m3s"]] += 3
        days["humidity_pct"] = np.where(days["date"] >= ORIGIN, 60.0, np.nan)
    other = built_in(tmp_path, changed)

    assert len(fit_hashes(other)) > len(MODELS)
    assert fit_hashes(other) == fit_hashes(workspace)
    validated = [
        rows.query("split == 'validation'").reset_index(drop=True)
        for rows in (predictions, export(other, "predictions"))
    ]
    pd.testing.assert_frame_equal(*validated, check_exact=True)


def test_rule_1_a_pooled_fit_stops_at_its_origin_at_the_other_stations_too(tmp_path):
    def early_fit(folder, later_days):
        stations = [{"station": "north", "test_start": "2019-10-01"}, {"station": "south"}]
        hashes = fit_hashes(
            built_in(folder, RIVERS | {"south": later_days}, models=["ensemble"], stations=stations)
        )
        return [
            [digest for path, digest in hashes.items() if day in path] for day in ("2019-10-01", "2020-01-01")
        ]

    changed = RIVERS["south"].copy()
    changed.loc[changed["date"] >= "2019-10-01", WATER] += 1
    (early, late), (early_again, late_again) = (
        early_fit(tmp_path / "a", RIVERS["south"]),
        early_fit(tmp_path / "b", changed),
    )
    assert early == early_again != []
    assert late != late_again


def test_rule_1_the_selected_fit_is_the_best_on_validation(predictions):
    rows = predictions.query("model == 'lstm' and station == 'north' and split == 'validation'")
    errors = ((rows["predicted_c"] - rows["observed_c"]) ** 2).groupby(rows["window"]).mean()
    assert len(errors) == 2
    assert set(rows.loc[rows["selected"], "window"]) == {errors.idxmin()}


@pytest.mark.parametrize("name", MODELS)
def test_rules_2_and_5_every_model_passes_the_check_that_users_run_on_their_own(workspace, name):
    check_model(workspace.study.models[name])


@pytest.mark.parametrize("model", MODELS.values())
def test_rule_5_default_settings_are_the_same_once_written_and_read_back(model):
    written = model().model_dump(mode="json", by_alias=True)
    assert model(**written).model_dump(mode="json", by_alias=True) == written


def test_rule_2_holds_from_the_raw_file_on_even_across_a_gap(workspace, predictions, tmp_path):
    # Were the gap in the air's record interpolated, these later values would reach the days inside it.
    changed = {name: days.copy() for name, days in RIVERS.items()}
    changed["north"].loc[changed["north"]["date"] > "2020-03-17", [WATER, "air_temp_c"]] += 4
    other = built_in(tmp_path, changed, models=["lstm", "ridge"])
    earlier = "model in ('lstm', 'ridge') and mode == 'past' and issued <= '2020-03-17'"
    before, after = (
        rows.query(earlier)["predicted_c"].to_numpy() for rows in (predictions, export(other, "predictions"))
    )
    np.testing.assert_allclose(after, before, atol=1e-6)


def test_rule_2_a_neighbours_days_reach_the_forecasts_from_those_days_and_no_earlier_ones(
    predictions, tmp_path
):
    changed = RIVERS["south"].copy()
    changed.loc[changed["date"] >= "2020-03-01", WATER] += 2
    other = built_in(
        tmp_path, RIVERS | {"south": changed}, models=[{"model": "ensemble", **QUICK["ensemble"]}]
    )
    before, after = (
        rows.query("model == 'ensemble' and station == 'north'").set_index(["mode", "issued", "lead"])
        for rows in (predictions, export(other, "predictions"))
    )
    assert (before["predicted_c"] - after["predicted_c"]).loc[lambda c: c != 0].index[0] == (
        "past",
        pd.Timestamp("2020-03-01"),
        1,
    )


def test_rule_3_forecasts_follow_the_calendar_and_only_observations_are_scored(predictions):
    rows, observed = predictions.query("station == 'north'"), RIVERS["north"].set_index("date")[WATER]
    assert ((rows["date"] - rows["issued"]).dt.days == rows["lead"]).all()
    np.testing.assert_array_equal(rows["observed_c"], observed.reindex(rows["date"]))
    assert observed.reindex(rows["issued"]).notna().all()

    issued = {
        name: set(part["issued"])
        for name, part in rows.query("split == 'test' and lead == 1").groupby("model")
    }
    every = set(observed.dropna()[ORIGIN - windows.DAY :].index[:-1])
    assert issued["persistence"] == issued["ridge"] == issued["ensemble"] == every
    assert SHORT_GAP[-1] + windows.DAY in issued["lstm"]
    assert LONG_GAP[-1] + windows.DAY not in issued["lstm"]


def test_rule_4_models_are_compared_on_the_same_days(workspace, predictions):
    rows = predictions.query("station == 'north' and split == 'test' and mode == 'past' and lead == 1")
    errors = (rows["predicted_c"] - rows["observed_c"]).set_axis(
        pd.MultiIndex.from_frame(rows[["date", "model", "window"]].fillna({"window": 0}))
    )
    shared = errors.unstack(["model", "window"]).dropna()
    metrics = (
        export(workspace, "metrics")
        .query("station == 'north' and split == 'test' and mode == 'past' and lead == 1 and season == 'all'")
        .set_index("model")
    )
    assert set(metrics["days"]) == {len(shared)}
    assert len(shared) < rows.query("model == 'persistence'")["observed_c"].count()
    assert metrics.loc["persistence", "rmse_c"] == pytest.approx(
        np.sqrt((shared["persistence"] ** 2).to_numpy().mean())
    )


def test_rule_4_a_day_counts_towards_a_mode_or_scheme_only_if_it_had_its_inputs(tmp_path):
    rivers = {name: river(470, seed) for seed, name in enumerate(["whole", "lapsed", "holed"])}
    rivers["lapsed"].loc[lambda days: days["date"] >= "2019-12-20", ["air_temp_c", "discharge_m3s"]] = np.nan
    rivers["holed"].loc[lambda days: days["date"] == "2020-02-01", "air_temp_c"] = np.nan
    rivers["holed"].loc[lambda days: days["date"] == "2020-03-01", "discharge_m3s"] = np.nan
    workspace = built_in(
        tmp_path, rivers, "tables/metrics", models=["ridge"], schemes=["no_discharge", "with_discharge"]
    )
    rows = export(workspace, "metrics").query("split == 'test' and season == 'all' and lead == 3")
    days = rows.query("level == 'station'").set_index(["station", "scheme", "mode"])["days"].sort_index()
    assert days["lapsed"].to_dict() == {("no_discharge", "past"): 103}
    assert set(days["whole"]) == {103}
    assert days["holed", "no_discharge"].to_dict() == {"past": 103, "weather": 100}
    assert days["holed", "with_discharge"].to_dict() == {"past": 103, "weather": 100, "planned": 97}
    assert rows.query("mode == 'planned'")["note"].str.startswith("upper bound").all()
    study = rows.query("level == 'study'").set_index(["scheme", "mode"])["stations"]
    assert study.pop(("no_discharge", "past")) == 3 and list(study) == [2, 2, 2, 2]
    (check,) = workspace.lake.require("test/scores/lapsed.parquet").checks
    assert not check.passed and "ridge/with_discharge" in check.message and "weather mode" in check.message


def test_rule_6_new_days_retrain_nothing_and_a_revision_redoes_one_station(tmp_path):
    def remade(rivers):
        before = seen[-1]
        seen.append(made(built_in(tmp_path, rivers, until="tables/metrics", models=["lstm", "ensemble"])))
        return [record for path, record in seen[-1].items() if record != before.get(path)]

    seen = [{}]
    remade({name: days[:-20] for name, days in RIVERS.items()})
    grown = remade(RIVERS)
    assert any(record.stage.startswith("predictions/") for record in grown)
    assert not any(record.stage.startswith("fits/") for record in grown)
    assert remade(RIVERS) == []

    revised = RIVERS["south"].copy()
    revised.loc[100, WATER] += 0.5
    redone = {(record.stage, record.station) for record in remade(RIVERS | {"south": revised})}
    assert {
        ("fits/lstm/with_discharge", "south"),
        ("fits/ensemble/with_discharge", None),
        ("tables/metrics", None),
    } <= redone
    assert {stage for stage, station in redone if station == "north"} <= {
        "predictions/ensemble/with_discharge",
        "scores",
    }


@pytest.mark.parametrize("name", MODELS)
def test_every_model_fills_the_common_table(predictions, name):
    rows, model = predictions.query("model == @name"), MODELS[name]
    assert set(rows["mode"]) == set(model.modes)
    assert set(rows["lead"]) == set(range(1, model.leads + 1))
    assert rows.groupby(["station", "mode", "issued", "lead"])["selected"].sum().max() == 1
    assert rows["predicted_c"].between(-2, 45).all()
    assert (rows.query("split == 'validation'")["date"] < ORIGIN).all()
    assert rows.query("split == 'test'")["issued"].min() == ORIGIN - windows.DAY
    assert not (rows[list(QUANTILES)].diff(axis="columns") < 0).any(axis=None)
