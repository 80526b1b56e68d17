"""Trains the reconstruction's networks, and calibrates its quantiles on stations that they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator
from numpy.typing import ArrayLike
from torch import Tensor

from rivertemp_pipeline.models.pretrained import kriging, nearby, prior, surroundings
from rivertemp_pipeline.models.pretrained.network import perceptron, standardize
from rivertemp_pipeline.models.pretrained.training.descent import Network, Recipe, descend, scaling, stacked
from rivertemp_pipeline.models.pretrained.training.examples import Examples
from rivertemp_pipeline.models.pretrained.training.stations import FOLDS, Station, altered, cropped, with_gaps
from rivertemp_pipeline.models.refit import Weights, named
from rivertemp_pipeline.models.seasons import Array, Rows
from rivertemp_pipeline.schemas import QUANTILES

COURSE = Recipe(width=64, steps=3500, batch=256, rate=4e-3, decay=0.5, noise=0.07)
SPREAD = Recipe(width=96, steps=1300, batch=10, rate=4e-3, decay=0.1, noise=0.05)
SHIPPED_SPREADS = 4  # each adds to the basis, and so to the time that a reconstruction takes
HUBER_C = 1.0  # larger errors count by their size, so that a few odd rivers do not pull the usual one
LONGEST_DAYS = 1461
DRAWN_DAYS = 192  # of a station, for one term of the likelihood
GAP_DAYS = (7, 30, 90)

Described = tuple[Station, surroundings.Surroundings]


@dataclass(frozen=True)
class Days:
    """The observed days of the altered stations, one copy after another."""

    examples: Examples
    copies: list[Rows]  # the rows of each copy
    scale: Weights


def collect(stations: Sequence[Station], copies: int, random: Generator) -> Days:
    parts = []
    for number, original in [*enumerate(stations)] * copies:
        station = altered(original, random)
        length = min(len(station.maxima), LONGEST_DAYS if random.random() < 0.88 else 200)
        start = int(random.integers(len(station.maxima) - length + 1))
        station = cropped(station, start, start + length)
        water, known = station.record.water, surroundings.describe(station.record, station.site)
        labels: dict[str, ArrayLike] = {"day": np.arange(length), "station": number, "fold": station.fold}
        columns = {**vars(known), "water": water} | {k: np.broadcast_to(v, length) for k, v in labels.items()}
        parts.append(
            {name: values[np.isfinite(water)].astype(np.float32) for name, values in columns.items()}
        )
    examples = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    scale = scaling(examples["features"])
    examples["features"] = standardize(examples["features"], scale)
    ends = np.cumsum([len(part["day"]) for part in parts])
    return Days(examples, [rows for rows in np.split(np.arange(ends[-1]), ends[:-1]) if len(rows)], scale)


def course_member(days: Days, fold: int, recipe: Recipe, random: Generator) -> Weights:
    """The expected water temperature at a site with no record."""
    copies = [rows for rows in days.copies if days.examples["fold"][rows[0]] != fold]
    # A station with few days counts nearly as much as one with many.
    rows = np.concatenate([random.choice(own, min(2 * len(own), 600)) for own in copies])

    def loss(network: Network) -> Tensor:
        drawn = rows[random.integers(len(rows), size=recipe.batch)]
        x, terms, level, water = _tensors(days.examples, drawn, "features", "terms", "level", "water")
        return torch.nn.functional.huber_loss(prior.course(network(x), terms, level), water, delta=HUBER_C)

    return descend(recipe, (days.examples["features"].shape[1], prior.COURSE_TERMS), loss, random)


def with_held_out_course(days: Days, members: Sequence[Weights]) -> Days:
    """Adds each day's difference from the member that never saw its station, as a new site would have."""
    x, terms, level = (days.examples[name] for name in ("features", "terms", "level"))
    expected = np.zeros_like(level)
    for fold, weights in enumerate(members):
        rows = days.examples["fold"] == fold
        expected[rows] = prior.course(perceptron(x[rows], weights), terms[rows], level[rows])
    more = {
        "features": prior.with_course(x, expected, level),
        "difference": days.examples["water"] - expected,
    }
    return replace(days, examples=days.examples | more)


def spread_member(days: Days, fold: int, recipe: Recipe, random: Generator) -> Weights:
    """How sites differ from the expected course, by the marginal likelihood of days drawn in runs."""
    examples = days.examples
    copies = [rows for rows in days.copies if examples["fold"][rows[0]] != fold and len(rows) >= DRAWN_DAYS]
    log_scales = torch.zeros((int(examples["station"].max()) + 1, 1, kriging.PARTS + 1), requires_grad=True)
    rates = torch.tensor(-1 / kriging.MEMORY_DAYS, dtype=torch.float32)[:, None, None]

    def draw(rows: Rows) -> Rows:
        runs = np.cumsum(random.random(len(rows)) < 1 / random.choice([2, 5, 12]))
        return np.asarray(rows[np.argsort(random.random(runs[-1] + 1)[runs], kind="stable")[:DRAWN_DAYS]])

    def loss(network: Network) -> Tensor:
        drawn = np.stack([draw(copies[copy]) for copy in random.integers(len(copies), size=recipe.batch)])
        x, terms, difference, day, station = _tensors(
            examples, drawn, "features", "terms", "difference", "day", "station"
        )
        outputs = torch.unflatten(network(x.flatten(0, 1)), 0, drawn.shape)
        correction, basis, amplitudes = prior.spread(outputs, terms, torch)
        own_scales = log_scales[station[:, 0].long()]
        amplitudes = (amplitudes * own_scales.exp()).mT
        parts, noise = amplitudes[:, :-1, :, None], amplitudes[:, -1] ** 2 + 0.05**2
        residual = (difference - correction)[..., None]
        # The likelihood's gradient in the covariance has a closed form, far cheaper than autograd's.
        with torch.no_grad():
            apart = (day[:, None, :, None] - day[:, None, None]).abs()
            correlation = (apart * rates).clamp_(min=-15).exp_()
            covariance = basis @ basis.mT + (correlation * parts * parts.mT).sum(1) + noise.diag_embed()
            precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
            pull = precision @ residual
            gradient = (precision - pull * pull.mT) / 2
        total: Tensor = (pull * residual).sum() + (basis * (gradient @ basis)).sum()
        total += (parts * ((gradient[:, None] * correlation) @ parts)).sum()
        total += (gradient.diagonal(dim1=1, dim2=2) * noise).sum()
        return (total + (own_scales**2).sum() / (2 * kriging.SCALE_SPREAD**2)) / drawn.size

    shape = examples["features"].shape[1], prior.spread_outputs(examples["terms"].shape[1])
    return descend(recipe, shape, loss, random, [log_scales], first_output=0.2)


def assemble(
    courses: Sequence[Weights], spreads: Sequence[Weights], scale: Weights, taught_by: Sequence[Described]
) -> dict[str, Array]:
    """The members as one set of weights, with the warmth of the stations that they learnt from."""
    weights = {**scale, **named("course", stacked(courses)), **named("spread", stacked(spreads))}
    expected = [prior.mean_course(known, weights) for _, known in taught_by]
    sites, water = zip(*((station.site, station.record.water) for station, _ in taught_by), strict=True)
    return weights | named("nearby", nearby.learn(sites, expected, water))


def held_out_errors(held_out: Sequence[Described], weights: Weights, random: Generator) -> pd.DataFrame:
    """Each hidden day's error and its standard deviation. A `gap_days` of 0 hides the whole record."""
    tables = []
    for station, known in held_out:
        expected, water = prior.prior(known, station.site, weights), station.record.water
        for length in (0, *GAP_DAYS):
            kept = with_gaps(water, random, 5 * length, length) if length else np.full_like(water, np.nan)
            found = kriging.condition(kept - expected.mean, expected.basis, expected.amplitudes)
            error = water - np.maximum(expected.mean + found.mean, 0)
            table = pd.DataFrame({"error": error, "deviation": np.sqrt(found.variance)})[np.isnan(kept)]
            tables.append(table.dropna().assign(station=station.name, region=station.region, gap_days=length))
    return pd.concat(tables)


def train(
    stations: Sequence[Station],
    copies: int,
    random: Generator,
    recipes: tuple[Recipe, Recipe] = (COURSE, SPREAD),
) -> tuple[Weights, pd.DataFrame]:
    """The weights, and the RMSE of the stations of each region, each scored by members that never saw it."""
    days = collect(stations, copies, random)
    courses = [course_member(days, fold, recipes[0], random) for fold in range(FOLDS)]
    days = with_held_out_course(days, courses)
    spreads = [spread_member(days, fold, recipes[1], random) for fold in range(FOLDS)]
    described = [(station, surroundings.describe(station.record, station.site)) for station in stations]
    tables = []
    for fold in range(FOLDS):
        others = [pair for pair in described if pair[0].fold != fold]
        weights = assemble([courses[fold]], [spreads[fold]], days.scale, others)
        tables.append(held_out_errors([pair for pair in described if pair[0].fold == fold], weights, random))
    errors = pd.concat(tables, ignore_index=True)
    scaled = (errors["error"] / errors["deviation"]).groupby(errors["gap_days"] == 0)
    shapes = scaled.quantile(np.array(list(QUANTILES.values()))).unstack()
    rmse = (errors["error"] ** 2).groupby(
        [errors["gap_days"], errors["region"], errors["station"]]
    ).mean() ** 0.5
    weights = assemble(courses, spreads[:SHIPPED_SPREADS], days.scale, described)
    weights["shapes"] = shapes.to_numpy() * (shapes.columns != 0.5)
    return weights, rmse.groupby(level=["gap_days", "region"]).agg(["mean", "median", "count"])


def _tensors(examples: Examples, rows: Rows, *names: str) -> list[Tensor]:
    return [torch.from_numpy(examples[name][rows]) for name in names]
