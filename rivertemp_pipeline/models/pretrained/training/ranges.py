"""Trains the network for the daily maximum less the daily mean."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from rivertemp_pipeline.models.pretrained import daily_range
from rivertemp_pipeline.models.pretrained.network import standardize
from rivertemp_pipeline.models.pretrained.training.descent import Network, Recipe, descend, scaling
from rivertemp_pipeline.models.pretrained.training.stations import Station, altered
from rivertemp_pipeline.models.refit import Weights

RECIPE = Recipe(width=12, steps=1000, batch=256, rate=1e-2, decay=0.1, noise=0.2)


def train(stations: Sequence[Station], copies: int, random: Generator, recipe: Recipe = RECIPE) -> Weights:
    features, ranges = [], []
    for original in [station for station in stations if np.isfinite(station.maxima).any()] * copies:
        station = altered(original, random)
        record = station.record
        rows = random.choice(np.flatnonzero(station.maxima >= record.water), 100)
        features.append(daily_range.features(record.water[rows], record.days[rows], station.site))
        ranges.append((station.maxima - record.water)[rows])
    scale = scaling(np.concatenate(features))
    x = torch.from_numpy(standardize(np.concatenate(features), scale))
    y = torch.tensor(np.concatenate(ranges), dtype=torch.float32)

    def loss(network: Network) -> Tensor:
        drawn = torch.from_numpy(random.integers(len(y), size=recipe.batch))
        expected, deviation = network(x[drawn]).exp().T
        return torch.nn.functional.gaussian_nll_loss(expected, y[drawn], deviation**2 + 0.05**2)

    return {**descend(recipe, (x.shape[1], 2), loss, random), **scale}
