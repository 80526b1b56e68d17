"""Rows with fewer cells than the others, whose values may stand under the wrong headings."""

import re
from collections.abc import Collection

import numpy as np

from rivertemp_pipeline.readers.grids import Rows, Table, mostly, where
from rivertemp_pipeline.readers.headings import is_remark
from rivertemp_pipeline.readers.numbers import is_missing
from rivertemp_pipeline.readers.plan import Plan

SHORT = "for lack of a cell, perhaps in the middle"
_QUANTITY = re.compile(r"[-+]?[\d.,]+ ?[^\d:/-]{0,6}")


def doubtful_rows(table: Table, measured: Collection[int]) -> Rows:
    """The short rows that have a value, and may lack a cell in the middle. Their values cannot tell.

    A row is safe only if its last cell is of its column's kind, number or text, and no number could follow.
    """
    doubtful = np.zeros(len(table.lines), dtype=bool)
    if (lengths := table.lengths) is None or not len(lengths):
        return doubtful
    headed = max((column + 1 for column, heading in enumerate(table.headings) if heading), default=0)
    usual = int(np.bincount(lengths).argmax())
    width = max(usual, min(int(lengths.max()), headed))
    samples = ([cell for cell in table.sample(i) if not is_missing(cell)] for i in range(width))
    numeric = [mostly(cells, _QUANTITY.fullmatch) for cells in samples]
    for length in np.unique(lengths[(lengths > 1) & (lengths < width)]).tolist():
        rows, own, later = lengths == length, numeric[length - 1], any(numeric[length:])
        cells = table.columns[length - 1].filter(rows)
        numbers, missing = where(cells, _QUANTITY.fullmatch), where(cells, is_missing)
        # A program that trims rows leaves no empty cell at their end.
        padded = where(cells, lambda text: not text) & (length < usual)
        doubtful[rows] = np.where(missing, later | padded, np.where(numbers, later or not own, own))
    filled = [table.filled(column) for column in measured]
    moved = [
        where(table.columns[i], _QUANTITY.fullmatch)
        for i in range(width)
        if not numeric[i] and doubtful.any()
    ]
    doubtful &= ~where(table.columns[0], is_remark)
    return np.asarray(doubtful & np.any([*filled, *moved], axis=0))


def ask_about_short_rows(table: Table, rows: Rows, plan: Plan) -> None:
    line, more = table.lines[int(rows.argmax())], f", as do {rows.sum() - 1} more" if rows.sum() > 1 else ""
    question = f"line {line} has fewer cells than other rows{more}, so values may be under wrong headings"
    plan.ask(question, {"short_rows": "trimmed if they lack only their last cells; skip to leave them out"})
