import numpy as np
import pandas as pd
import pytest

import rivertemp_pipeline as rt
from rivertemp_pipeline.forecasting.issuing import issue_forecasts
from rivertemp_pipeline.models.ridge import Ridge
from rivertemp_pipeline.schemas import QUANTILES
from tests.studies import build, export, river, write_study

COLUMNS = ["lead", "predicted_c", *QUANTILES]
WHOLE = river(560).set_index("date")
FITTED, DAYS, OUTLOOK = WHOLE[:500], WHOLE[:-7], WHOLE[-7:][["air_temp_c"]]
GRID = {"model": "lstm", "epochs": 2, "grid": {"window": [3, 8], "learning_rate": 0.003, "batch_size": 64}}


@pytest.fixture(scope="module")
def ridge():
    return rt.fit(FITTED, "ridge")


def width(week):
    return week["q95"] - week["q05"]


@pytest.mark.parametrize("model", ["persistence", "ridge", "air2stream", "ensemble", GRID], ids=str)
def test_a_model_forecasts_as_in_a_study_and_the_same_after_it_is_saved(tmp_path, model):
    rivers = {"a": DAYS.reset_index(), "b": river(553, seed=1)}
    settings = {"models": [model], "schemes": "with_discharge", "test_start": WHOLE.index[500].date()}
    workspace = build(write_study(tmp_path, rivers, **settings), tmp_path / "lake", "scores")
    (issue,) = issue_forecasts(workspace, ["a"], OUTLOOK.index[0].date())

    rt.fit({name: days[:500] for name, days in reversed(rivers.items())}, model).save(tmp_path / "a.model")
    week = rt.load(tmp_path / "a.model").forecast(DAYS, station="a")
    assert (list(week), week.index.name, week.index[0]) == (COLUMNS, "date", OUTLOOK.index[0])
    assert week.notna().all(axis=None)
    np.testing.assert_allclose(week, issue.rows[COLUMNS].astype(float), atol=5.01e-4)  # it is kept rounded
    if model == GRID:
        best = export(workspace, "predictions").query("station == 'a' and selected")["window"].unique()
        assert list(best) == [rt.load(tmp_path / "a.model").stations["a"].fit.notes["window"]]


def test_the_intervals_hold_about_nine_later_days_in_ten():
    days = river(1700).set_index("date")
    model = rt.fit(days[:1400], "ridge")
    weeks = pd.concat(model.forecast(days[end - 60 : end]) for end in range(1400, 1690, 7))
    held = days["water_temp_c"][weeks.index].between(weeks["q05"], weeks["q95"])
    assert 0.8 < held.mean() < 0.98


def test_an_outlook_moves_and_narrows_the_days_that_it_covers(ridge):
    blind, foreseen = ridge.forecast(DAYS), ridge.forecast(DAYS, OUTLOOK)
    assert (ridge.forecast(DAYS, OUTLOOK + 5)["predicted_c"] > foreseen["predicted_c"] + 0.5).all()
    assert (width(foreseen) < width(blind)).all()
    short = ridge.forecast(DAYS, OUTLOOK[:3])
    np.testing.assert_allclose(short[:3], foreseen[:3])
    np.testing.assert_allclose(width(short)[3:], width(blind)[3:])


def test_the_last_year_is_enough_and_the_result_is_in_their_time_zone(ridge):
    zoned = DAYS[-365:].tz_localize("Asia/Tokyo")
    week = ridge.forecast(zoned.sample(frac=1, random_state=0).reset_index())
    assert week.index.equals(OUTLOOK.index.tz_localize("Asia/Tokyo"))
    np.testing.assert_allclose(week["predicted_c"], ridge.forecast(DAYS)["predicted_c"], atol=0.05)


def test_a_late_reading_leaves_the_later_leads(ridge):
    late = DAYS.assign(water_temp_c=DAYS["water_temp_c"][:-2])
    with pytest.warns(UserWarning, match="starts at lead 3"):
        week = ridge.forecast(late)
    pd.testing.assert_frame_equal(week, ridge.forecast(DAYS[:-2])[2:])


def test_what_a_model_cannot_use_draws_a_warning(ridge):
    with pytest.warns(UserWarning, match="the planned discharge_m3s is not used: the fit reads no discharge"):
        rt.fit(DAYS, "ridge", scheme="no_discharge").forecast(DAYS, OUTLOOK.assign(discharge_m3s=5))
    with pytest.warns(UserWarning, match="was trained on the days"):
        ridge.forecast(DAYS[:200])


def test_the_maximum_can_be_the_target():
    days = DAYS.assign(water_temp_max_c=DAYS["water_temp_c"] + 2)
    week = rt.fit(days, "persistence", target="water_temp_max_c").forecast(days)
    assert set(week["predicted_c"]) == {days["water_temp_max_c"].iloc[-1]}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: rt.fit(DAYS, "rigde"), "did you mean 'ridge'"),
        (lambda m: rt.fit(DAYS, {"model": "lstm", "epochs": 0}), "model: epochs: Input should be greater"),
        (lambda m: rt.fit(DAYS, "lstm", epochs=3), "go in its block"),
        (lambda m: rt.fit(DAYS, object()), "or a Forecaster"),
        (lambda m: rt.fit(DAYS, Ridge, latitude=144), "latitude: Input should be less"),
        (lambda m: rt.fit({"a": DAYS}, Ridge(), sites={"b": {}}), "unknown station in `sites` 'b'"),
        (lambda m: rt.fit({"a": DAYS, "b": DAYS[:30]}), r"b: water_temp_c has too few days \(30"),
        (lambda m: rt.fit(DAYS["water_temp_c"], "ridge"), "Ridge needs air_temp_c"),
        (lambda m: rt.fit(DAYS.iloc[:, :2], scheme="with_discharge"), "discharge_m3s has no values"),
        (lambda m: rt.fit(DAYS[:100], "ridge"), "fit a longer record"),
        (lambda m: rt.fit({"a": DAYS, "b": DAYS}, "persistence").forecast(DAYS), "one of a, b"),
        (lambda m: m.forecast(DAYS.iloc[:, :2]), "fitted with discharge_m3s"),
        (lambda m: m.forecast(DAYS.iloc[:, 1:]), "no water_temp_c to start from"),
        (lambda m: m.forecast(pd.concat([DAYS, OUTLOOK])), "give later days as `outlook`"),
        (lambda m: m.forecast(DAYS[:-20], OUTLOOK), "outlook has no value from 2020-06-17"),
        (lambda m: rt.load("nowhere.model"), "cannot be read: No such file"),
        (lambda m: rt.load(__file__), "is not a model"),
    ],
)
def test_a_mistake_is_named(ridge, call, message):
    with pytest.raises(rt.RivertempError, match=message):
        call(ridge)


def test_a_saved_model_is_whole_or_refused(tmp_path, ridge):
    ridge.save(file := tmp_path / "new folder/a.model")
    pd.testing.assert_frame_equal(
        rt.load(file).forecast(DAYS[-30:], OUTLOOK), ridge.forecast(DAYS[-30:], OUTLOOK)
    )
    whole = file.read_bytes()
    for size in (0, 7, 100, len(whole) - 1):
        file.write_bytes(whole[:size])
        with pytest.raises(rt.RivertempError, match="is damaged"):
            rt.load(file)


def test_loading_imports_no_code_unless_asked(tmp_path, own_code):
    import sys

    sys.path.append(str(tmp_path))
    model = rt.fit(DAYS, {"model": "mine:Warmer", "step_c": 0.5})
    model.save(file := tmp_path / "own.model")
    own_code()
    with pytest.raises(rt.RivertempError, match=r"'mine:Warmer' is not part of rivertemp.*import_code=True"):
        rt.load(file)
    assert "mine" not in sys.modules
    with pytest.raises(rt.RivertempError, match="holds a mine:Warmer"):
        rt.load(file, Ridge)
    for loaded in (rt.load(file, type(model.model)), rt.load(file, import_code=True)):
        assert loaded.forecast(DAYS)["predicted_c"].item() == DAYS["water_temp_c"].iloc[-1] + 0.5


def test_the_pretrained_model_takes_the_same_frames():
    rows = DAYS.reset_index().sample(frac=1, random_state=0)
    week = rt.forecast(rows, OUTLOOK.reset_index(), latitude=44.4)
    pd.testing.assert_frame_equal(week, rt.forecast(DAYS, OUTLOOK, latitude=44.4))
    assert (list(week), week.index.tolist()) == (COLUMNS, OUTLOOK.index.tolist())

    rows.loc[rows.index % 9 == 0, "water_temp_c"] = np.nan
    whole = rt.reconstruct(rows, latitude=44.4, neighbours=river(553, seed=1))
    assert whole["filled"].equals(rows["water_temp_c"].isna())
    np.testing.assert_allclose(whole["water_temp_c"].sort_index(), DAYS["water_temp_c"], atol=1.5)
