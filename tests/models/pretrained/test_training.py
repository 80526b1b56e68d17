from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rivertemp_pipeline.models.pretrained import weights
from rivertemp_pipeline.models.pretrained.record import Record
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.pretrained.training import (
    examples,
    forecasts,
    ranges,
    reconstructions,
    stations,
)
from rivertemp_pipeline.models.refit import named


@pytest.fixture(scope="module")
def six(river):
    records = [Record.of(river(600, seed)) for seed in range(6)]
    site = Site(latitude=40, longitude=-80)
    return [stations.Station(f"s{i}", "us", i, site, r, r.water + 1) for i, r in enumerate(records)]


def test_training_makes_arrays_of_the_shapes_that_ship(six):
    random = np.random.default_rng(0)
    quick = {name: replace(recipe, steps=1) for name, recipe in forecasts.RECIPES.items()}
    recipes = replace(reconstructions.COURSE, steps=1), replace(reconstructions.SPREAD, steps=1, batch=1)
    made = named("forecast", forecasts.train(six, 2, random, quick)[0])
    made |= named("reconstruction", reconstructions.train(six, 2, random, recipes)[0])
    made |= named("daily_range", ranges.train(six, 1, random, replace(ranges.RECIPE, steps=1)))
    assert all(np.isfinite(array).all() for array in made.values())
    made_shapes, shipped_shapes = (
        {name: array.shape for name, array in arrays.items() if "nearby" not in name}
        for arrays in (made, weights.shipped().arrays)
    )
    assert made_shapes == shipped_shapes


def test_a_member_is_seeded_and_sees_neither_the_station_nor_the_days_of_its_fold(six):
    training = examples.for_training(six, np.zeros((7, 7)), 1, np.random.default_rng(0))
    held_out = (training["fold"] == 2) | (training["time_folds"] == 2).any(axis=1)
    recipe = replace(forecasts.RECIPES["ungauged"], steps=5)

    def learnt(spoilt_rows):
        spoilt = training | {"target": training["target"] + np.float32(5) * spoilt_rows[:, None]}
        return forecasts.member(spoilt, 2, recipe, np.random.default_rng(0))["w3"]

    honest = learnt(held_out & False)
    assert (learnt(held_out) == honest).all()
    assert (learnt(~held_out) != honest).any()


def test_the_weights_name_exactly_the_pretraining_stations(shared):
    folder, listed = shared / "data/pretraining", weights.training_stations()
    assert set(listed.index) == set(pd.read_csv(folder / "stations.csv")["station"])
    assert (
        listed["last_day"].max() == pd.read_parquet(folder / "days.parquet", columns=["date"])["date"].max()
    )
