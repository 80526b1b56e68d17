"""A ridge regression in which each station's coefficients are drawn towards those that all share."""

from collections.abc import Iterable

import numpy as np

from rivertemp_pipeline.models.seasons import Array


def pooled_ridge(stations: Iterable[tuple[Array, Array, Array]], shared: float, own: float) -> Array:
    """The (station, column) coefficients b that, with the shared b0, minimize

        sum over stations of [ sum(weight (y - x b)²) + own |b - b0|² ] + shared |b0|²

    Each station gives (x, y, weight), and a row whose y is missing is left out. Eliminating each b leaves one
    small system in b0, so the cost is linear in the stations and only one design is held at a time.
    """
    inverses, moments = [], []
    for x, y, weight in stations:
        seen = ~np.isnan(y)
        weighted = x[seen].T * weight[seen]
        inverses.append(np.linalg.inv(weighted @ x[seen] + own * np.eye(x.shape[1])))
        moments.append(weighted @ y[seen])
    inverse, moment = np.array(inverses), np.array(moments)
    alone = np.einsum("sij,sj->si", inverse, moment)
    precision = (shared + own * len(alone)) * np.eye(alone.shape[1]) - own**2 * inverse.sum(axis=0)
    common = np.linalg.solve(precision, own * alone.sum(axis=0))
    return np.asarray(alone + own * inverse @ common)
