"""How far a day's maximum lies above its mean, for sites that have no record of their maximum.

The stations with maxima are mostly cold ones, so a network that gave the maximum directly could put it below
the mean. This difference cannot be negative.
"""

import numpy as np

from rivertemp_pipeline.models.pretrained import climate
from rivertemp_pipeline.models.pretrained.network import perceptron, standardize
from rivertemp_pipeline.models.pretrained.site import Site
from rivertemp_pipeline.models.refit import Weights
from rivertemp_pipeline.models.seasons import Array, Rows

WARMEST_C = 20  # few training days with a maximum were warmer


def features(means: Array, days: Rows, site: Site) -> Array:
    """`means` are the water's daily means on `days`."""
    water = np.clip(means, 0, WARMEST_C)
    sun = climate.sun(days, site.latitude)
    return np.column_stack([water, np.exp(-water / 1.5), *sun, np.tile(site.kind(), (len(days), 1))])


def above_mean(means: Array, days: Rows, site: Site, weights: Weights) -> tuple[Array, Array]:
    """The expected maximum less the mean, and its standard deviation."""
    outputs = perceptron(standardize(features(means, days, site), weights), weights)
    expected, deviation = np.exp(outputs.astype(float)).T
    return expected, deviation
