"""Carries a training station's own warmth to sites within some kilometres of it.

A lake or a glacier upstream shows in no input, but it warms or cools the reaches nearby alike.
"""

from collections.abc import Sequence

import numpy as np

from rivertemp_pipeline.models.pretrained.site import Site, distance_km
from rivertemp_pipeline.models.refit import Weights
from rivertemp_pipeline.models.seasons import Array

REACH_KM = 10.0
OWN_SHARE = 1.0  # the variance of a station's warmth that is its own, over the variance that it shares


def learn(sites: Sequence[Site], expected: Sequence[Array], observed: Sequence[Array]) -> dict[str, Array]:
    """Regress each station's errors on two shapes, and krige the slopes over distance."""
    slopes = []
    for course, water in zip(expected, observed, strict=True):
        seen = np.isfinite(water)
        x = _shapes(course[seen])
        slopes.append(np.linalg.solve(x.T @ x + 10 * np.eye(2), x.T @ (water - course)[seen]))
    places = np.array([[site.latitude, site.longitude] for site in sites], float)
    covariance = np.array([_closeness(latitude, longitude, places) for latitude, longitude in places])
    return {"places": places, "pulls": np.linalg.solve(covariance + OWN_SHARE * np.eye(len(sites)), slopes)}


def warming(site: Site, expected: Array, weights: Weights) -> Array:
    """What to add to the expected water temperature of each day."""
    if site.latitude is None or site.longitude is None:
        return np.zeros_like(expected)
    closeness = _closeness(site.latitude, site.longitude, weights["places"].astype(float))
    return np.asarray(_shapes(expected) @ (closeness @ weights["pulls"]))


def _shapes(expected: Array) -> Array:
    """One shape grows with the summer's warmth, and one holds whenever the river is free of ice."""
    return np.column_stack([1.5 * np.tanh(expected / 15), 0.5 * np.tanh(expected / 2)])


def _closeness(latitude: float, longitude: float, places: Array) -> Array:
    return np.exp(-distance_km(latitude, longitude, places[:, 0], places[:, 1]) / REACH_KM)
