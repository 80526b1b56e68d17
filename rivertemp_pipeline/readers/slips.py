"""Finds the rows that lack a cell in the middle, so that their later values stand under other headings.

Many programs leave out the empty cells that end a row, and a short row is read so. It has slipped only if
a value is far from those of the longer rows around it, and it and all after it fit further right.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from rivertemp_pipeline.readers.grids import Sheet, holds
from rivertemp_pipeline.readers.headings import PARTS, meaning_of
from rivertemp_pipeline.readers.numbers import Values, parse_numbers
from rivertemp_pipeline.schemas import DISCHARGE

_FARTHEST = 4  # columns that a value may have moved, and that are judged at a row's end
_WORD = 1e20  # all text counts as one value, far from any number
_JUMPY = (*PARTS, DISCHARGE, "precipitation_mm")  # a storm may raise these to any value for a day


def slipped_lines(sheet: Sheet, lengths: NDArray[np.int64]) -> list[int]:
    """`lengths` counts each row's cells."""
    headed = max((column + 1 for column, heading in enumerate(sheet.headings) if heading), default=0)
    width = min(int(lengths.max()), headed) or int(np.median(lengths))

    @functools.cache
    def numbers(column: int) -> Values:
        cells = sheet.columns[column]
        values, is_text = parse_numbers(cells, "," if holds(cells, b",") else ".")
        return np.where(is_text, _WORD, values.clip(-_WORD, _WORD))

    slipped = np.zeros(len(lengths), dtype=bool)
    for length in map(int, np.unique(lengths[(lengths > 1) & (lengths < width)])):
        rows, longer = np.flatnonzero(lengths == length), lengths > length
        for shift in range(1, min(width - length, _FARTHEST) + 1):
            fits = np.ones(len(rows), dtype=bool)
            for column in range(length - 1, 0, -1)[:_FARTHEST]:
                values = numbers(column)[rows]
                own, other = (_strain(values, rows, numbers(i), longer) for i in (column, column + shift))
                fits &= np.isnan(values) | (other < 1)
                if (meaning := meaning_of(sheet.headings[column])) and meaning.kind in _JUMPY:
                    own[(values >= np.fmin.reduce(numbers(column)[longer])) & (values < _WORD)] = 0
                slipped[rows] |= fits & (own > 1) & (own > 4 * other)
    return list(sheet.lines[slipped])


def _strain(values: Values, rows: NDArray[np.intp], column: Values, longer: NDArray[np.bool_]) -> Values:
    """How far each value is from the longer rows beside it, as a share of the most that is plausible."""
    filled = np.flatnonzero(~np.isnan(column))
    if not len(known := filled[longer[filled]]):
        return np.full(len(rows), np.nan)
    after = np.searchsorted(known, rows)
    beside = known.take([after - 1, after], mode="clip")
    # A river wanders like a random walk. A step into a short row may be the slip, so does not count.
    steps = (np.abs(np.diff(column[filled])) / np.sqrt(np.diff(filled)))[~np.diff(longer[filled])]
    drift = (np.quantile(steps, 0.99) if len(steps) else 0) * np.sqrt(np.abs(beside - rows))
    most = drift + 0.1 * np.abs(column[beside]) + 2
    return np.asarray(np.min(np.abs(values - column[beside]) / most, axis=0))
