"""Finds the rows that lack a cell in the middle, so that their later values stand under other headings.

Some programs leave out the empty cells that end a row, so a short row is judged by its last value: whether
it resembles the rows around it in its own column, or in one further right.
"""

import functools

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.sources.formats.grids import Sheet, holds
from rivertemp_pipeline.sources.formats.headings import PARTS, role_of
from rivertemp_pipeline.sources.formats.numbers import Values, parse_numbers

_FARTHEST = 4  # columns that a value may have moved
# Log odds of a slip, above which a row is doubted: in a file of whole rows, and in one that trims its rows.
_ODDS_IF_WHOLE, _ODDS_IF_TRIMMED = -1.5, 7
_MISFIT_OF_KIND = 20  # of a number among words, or a word among numbers


def slipped_lines(sheet: Sheet, lengths: NDArray[np.int64]) -> list[int]:
    """`lengths` counts each row's cells."""
    headed = max((column + 1 for column, heading in enumerate(sheet.headings) if heading), default=0)
    width = min(int(lengths.max()), headed) or int(np.median(lengths))
    if not ((lengths < width) & (lengths > 1)).any():
        return []
    last = np.zeros(len(lengths), dtype=int)
    for column, cells in enumerate(sheet.columns[:width]):
        last[cells.is_valid().to_numpy()] = column

    @functools.cache
    def numbers(column: int) -> tuple[Values, NDArray[np.bool_]]:
        cells = sheet.columns[column]
        values, is_text = parse_numbers(cells, "," if holds(cells, b",") else ".")
        return values.clip(-1e20, 1e20), is_text  # so that no square overflows

    odds = np.full(len(lengths), -np.inf)
    for column in map(int, np.unique(last[(lengths < width) & (last > 0)])):
        if role_of(sheet.headings[column]) in PARTS:
            continue
        rows = np.flatnonzero((lengths < width) & (last == column))
        own, is_text = numbers(column)
        wordy = is_text.sum() > np.isfinite(np.delete(own, rows)).sum()
        misfit = _MISFIT_OF_KIND if wordy else _misfit(own[rows], rows, own)
        for other in range(column + 1, min(width, column + 1 + _FARTHEST)):
            gain = misfit - _misfit(own[rows], rows, numbers(other)[0])
            if not wordy and numbers(other)[1].any():
                gain[is_text[rows]] = _MISFIT_OF_KIND
            odds[rows] = np.fmax(odds[rows], np.where(other - column <= width - lengths[rows], gain, np.nan))
    # Rows that are short one after another, as through an outage, are so for one reason.
    runs = pd.Series(odds).groupby(np.cumsum(np.diff(np.where(np.isinf(odds), -1, last), prepend=0) != 0))
    fitting = runs.mean().between(-np.inf, _ODDS_IF_WHOLE, "right").sum()
    doubted = runs.transform("mean") > (_ODDS_IF_TRIMMED if fitting > 1 else _ODDS_IF_WHOLE)
    return list(sheet.lines[doubted.to_numpy()])


def _misfit(values: Values, rows: NDArray[np.intp], column: Values) -> Values:
    """Minus the log density, with heavy tails, of each value as its row's cell in this column."""
    known = np.setdiff1d(np.flatnonzero(~np.isnan(column)), rows, assume_unique=True)
    if not len(known):
        return np.full(len(rows), np.nan)
    after = np.searchsorted(known, rows)
    neighbours = known.take([after - 1, after], mode="clip")
    # A river wanders like a random walk, within the spread of its whole record.
    steps = np.abs(np.diff(column[known])) / np.sqrt(np.diff(known))
    drift = (steps.mean() if len(steps) else 0) * np.sqrt(np.abs(neighbours - rows))
    scale = np.minimum(drift, column[known].std()) + 0.05 * np.abs(column[neighbours]) + 0.2
    return np.asarray(
        np.min(np.log(scale) + 2 * np.log1p(((values - column[neighbours]) / scale) ** 2 / 3), 0)
    )
