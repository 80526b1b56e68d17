"""Trains the forecast networks, and calibrates their quantiles on stations and days that they did not see."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from torch import Tensor

from rivertemp_pipeline.models.pretrained import response
from rivertemp_pipeline.models.pretrained.network import perceptron, standardize
from rivertemp_pipeline.models.pretrained.training import examples
from rivertemp_pipeline.models.pretrained.training.descent import Network, Recipe, descend, scaling, stacked
from rivertemp_pipeline.models.pretrained.training.examples import Examples, select
from rivertemp_pipeline.models.pretrained.training.stations import FOLDS, Station
from rivertemp_pipeline.models.refit import LEADS, Weights, named
from rivertemp_pipeline.models.seasons import Array

RECIPES = {
    "gauged": Recipe(width=128, steps=4500, batch=256, rate=4e-3, decay=0.5, noise=0.15),
    "ungauged": Recipe(width=64, steps=1200, batch=256, rate=4e-3, decay=0.4, noise=0.12),
}
LEVELS = np.array([0.05, 0.1, 0.9, 0.95], np.float32)
_LEVELS = torch.from_numpy(LEVELS)


def member(training: Examples, fold: int, recipe: Recipe, random: Generator) -> Weights:
    """One network, which sees neither the stations nor the days of its fold."""
    rows = np.flatnonzero((training["fold"] != fold) & (training["time_folds"] != fold).all(axis=1))
    tensors = {name: torch.from_numpy(values) for name, values in training.items()}
    needed = ("features", "terms", "drivers", "level", "freezing", "target")

    def loss(network: Network) -> Tensor:
        drawn = torch.from_numpy(rows[random.integers(len(rows), size=recipe.batch)])
        x, terms, drivers, level, freezing, target = (tensors[name].index_select(0, drawn) for name in needed)
        outputs = network(x)
        course, forced, foretold = response.changes(outputs, terms, drivers, torch)
        water = level[:, None, None] + torch.stack([course + forced, course.detach() + foretold], 1)
        error = target.nan_to_num()[:, None] - response.above_freezing(water, freezing[:, None, None])
        widths = response.widths(outputs, torch)
        miss = error.detach()[..., None] - widths
        pinball = (miss * _LEVELS + torch.relu(-miss)).sum(-1)
        # Each lead counts alike, and a calm site counts by its RMSE rather than by its square.
        spread = (widths[..., 2] - widths[..., 1]).detach() / 2.5 + 0.15
        typical = spread.mean(0)
        squares = torch.nn.functional.huber_loss(
            error / spread, torch.zeros_like(error), reduction="none", delta=4.0
        )
        losses: Tensor = squares * spread / typical + 0.5 * pinball / spread
        return (losses * target.isfinite()[:, None]).mean()

    return descend(recipe, (training["features"].shape[1], response.OUTPUTS), loss, random)


def errors(weights: Weights, held_out: Examples) -> tuple[Array, Array]:
    """(example, mode, lead): the observed water less one network's forecast, and its widths."""
    outputs = perceptron(held_out["features"], {name: w.astype(np.float32) for name, w in weights.items()})
    course, forced, foretold = response.changes(outputs, held_out["terms"], held_out["drivers"])
    water = held_out["level"][:, None, None] + np.stack([course + forced, course + foretold], 1)
    forecast = response.above_freezing(water, held_out["freezing"][:, None, None])
    return held_out["target"][:, None] - forecast, response.widths(outputs)


def train(
    stations: Sequence[Station], copies: int, random: Generator, recipes: dict[str, Recipe] = RECIPES
) -> tuple[Weights, pd.DataFrame]:
    """The weights, and the mean over stations of the held-out RMSE."""
    slopes = examples.air_slopes(stations)
    training = examples.for_training(stations, slopes, copies, random)
    validation = examples.for_validation(stations, slopes)
    weights, scores = {"air_slopes": slopes}, []
    for name, recipe in recipes.items():
        own, held_out = (
            select(part, part["gauged"] == (name == "gauged")) for part in (training, validation)
        )
        scale = scaling(own["features"])
        for part in (own, held_out):
            part["features"] = standardize(part["features"], scale)
        members = [member(own, fold, recipe, random) for fold in range(FOLDS)]
        held_out = select(held_out, np.argsort(held_out["fold"], kind="stable"))
        results = [
            errors(one, select(held_out, held_out["fold"] == fold)) for fold, one in enumerate(members)
        ]
        error, widths = (np.concatenate(part) for part in zip(*results, strict=True))
        # With no record, a new region adds more error than the members' mean takes away.
        stretch = _stretch(error, widths) * (
            _averaging_gain(members, held_out, error) if name == "gauged" else 1
        )
        weights |= named(name, {**stacked(members), **scale, "stretch": stretch})
        scores.append(rmse(error, held_out))
    return weights, pd.concat(scores)


def rmse(error: Array, held_out: Examples) -> pd.DataFrame:
    columns = pd.MultiIndex.from_product([["weather", "past"], range(1, LEADS + 1)], names=["mode", "lead"])
    squares = pd.DataFrame(error.reshape(len(error), -1) ** 2, columns=columns)
    by_station = squares.groupby([held_out["record_days"].astype(int), held_out["station"]]).mean() ** 0.5
    return by_station.groupby(level=0).mean().rename_axis("record_days")


def _averaging_gain(members: Sequence[Weights], held_out: Examples, error: Array) -> Array:
    """(mode, lead, 1): the RMSE of the members' mean, over one member's.

    No days are new to every member. But the mean's squared error is a member's, less their variance.
    """
    disagreement = np.var([errors(one, held_out)[0] for one in members], axis=0)
    return np.asarray(np.sqrt(1 - np.nanmean(disagreement, axis=0) / np.nanmean(error**2, axis=0))[..., None])


def _stretch(error: Array, widths: Array) -> Array:
    """(mode, lead, 4): the factor on each width that leaves the right share of held-out errors beyond it."""
    ratios = error[..., None] / widths
    shares = np.maximum(LEVELS, 1 - LEVELS)
    return np.stack(
        [np.nanquantile(ratios[..., i], share, axis=0) for i, share in enumerate(shares)], axis=-1
    )
