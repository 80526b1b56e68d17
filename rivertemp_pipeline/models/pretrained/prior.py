"""What the networks expect of a site's water before any is seen, and how a site may differ from that."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from rivertemp_pipeline.models.pretrained import nearby
from rivertemp_pipeline.models.pretrained.kriging import PARTS, prior_variance
from rivertemp_pipeline.models.pretrained.network import Tensor, perceptron, standardize
from rivertemp_pipeline.models.pretrained.response import above_freezing
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.pretrained.surroundings import DAILY_TERMS, Surroundings
from rivertemp_pipeline.models.refit import Weights, within
from rivertemp_pipeline.models.seasons import Array

FREE_BASIS = 32
# The terms after these are waves of the calendar, which only a site's own record weights.
COURSE_TERMS = DAILY_TERMS + 7
_USUAL_LOG_AMPLITUDES = np.log([0.4, 0.4, 0.4, 0.1], dtype=np.float32)


@dataclass(frozen=True)
class Prior:
    """See `kriging.condition`."""

    mean: Array
    basis: Array
    amplitudes: Array

    @property
    def variance(self) -> Array:
        return prior_variance(self.basis, self.amplitudes)


def prior(known: Surroundings, site: Site, weights: Weights) -> Prior:
    """The mean of the members' Gaussian processes."""
    x = standardize(known.features, weights)
    expected = mean_course(known, weights)
    outputs = perceptron(with_course(x, expected, known.level), within("spread", weights))
    correction, basis, amplitudes = spread(outputs, known.terms)
    return Prior(
        expected + correction.mean(axis=0) + nearby.warming(site, expected, within("nearby", weights)),
        np.concatenate(basis, axis=-1) / np.sqrt(len(basis)),
        np.sqrt((amplitudes.astype(float) ** 2).mean(axis=0)),
    )


def mean_course(known: Surroundings, weights: Weights) -> Array:
    outputs = perceptron(standardize(known.features, weights), within("course", weights))
    return np.asarray(course(outputs, known.terms, known.level).mean(axis=0))


def course(outputs: Tensor, terms: Tensor, level: Tensor) -> Tensor:
    """The expected water temperature, from the first network's outputs."""
    return above_freezing(level + (outputs * terms[..., :COURSE_TERMS]).sum(-1), 0)


def with_course(x: Tensor, expected: Tensor, level: Tensor) -> Array:
    """The second network's inputs."""
    more = [(expected - 11) / 7, (expected - level) / 2, 3 * np.exp(-expected / 1.5)]
    return np.column_stack([x, *more]).astype(np.float32)


def spread_outputs(terms: int) -> int:
    return PARTS + 1 + DAILY_TERMS + FREE_BASIS + terms


def spread(outputs: Tensor, terms: Tensor, xp: ModuleType = np) -> tuple[Tensor, Tensor, Tensor]:
    """From the second network's outputs: a correction of the daily swings, the basis and the amplitudes."""
    slopes, free = PARTS + 1, PARTS + 1 + DAILY_TERMS
    gates = free + FREE_BASIS
    correction = (outputs[..., slopes:free] * terms[..., :DAILY_TERMS]).sum(-1) / 4
    basis = xp.concatenate([outputs[..., free:gates], (0.3 + outputs[..., gates:]) * terms], -1) / 2
    amplitudes = xp.exp(outputs[..., :slopes].clip(-4, 3) + xp.asarray(_USUAL_LOG_AMPLITUDES))
    return correction, basis, amplitudes
