"""The rows of a source's files as one table, since the thousands of an inbox are slow to handle singly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import DTYPES, VARIABLES

# The columns that a reader may give besides its values.
LABELS = {
    "time": DTYPES["time"],
    "date": DTYPES["date"],
    "probe": "str",
    "position_m": "float64",
    "fault": "str",
}


@dataclass(frozen=True)
class File:
    """What is known of one file besides its rows. The last four are the `attrs` of `read_file`."""

    name: str
    length: int
    columns: Sequence[str]
    plan: str | None
    notes: Sequence[str]
    timezone: str | None
    assumed_celsius: Mapping[str, str]


@dataclass(frozen=True)
class Files:
    each: Sequence[File]
    rows: pd.DataFrame  # file after file, with all of LABELS and the variables that any file has

    @classmethod
    def of(cls, frames: Sequence[tuple[str, pd.DataFrame]]) -> "Files":
        """From each file's name, and its rows in the form of `read_file`."""
        wide = pd.concat([rows for _, rows in frames], ignore_index=True) if frames else pd.DataFrame()
        wide.attrs = {}
        kinds = LABELS | {name: "float64" for name in VARIABLES if name in wide}
        absent = {name: pd.Series(index=wide.index, dtype=kinds[name]) for name in kinds if name not in wide}
        return cls([_describe(*frame) for frame in frames], wide.assign(**absent)[list(kinds)].astype(kinds))

    def followed_by(self, others: "Files") -> "Files":
        return Files([*self.each, *others.each], pd.concat([self.rows, others.rows], ignore_index=True))

    def take(self, numbers: Sequence[int]) -> "Files":
        """Some of the files, in this order."""
        lengths, each = self._lengths(), [self.each[number] for number in numbers]
        starts, taken = (lengths.cumsum() - lengths)[list(numbers)], lengths[list(numbers)]
        places = np.arange(taken.sum()) + np.repeat(starts - (taken.cumsum() - taken), taken)
        held = {name for file in each for name in file.columns}
        columns = [*LABELS, *(name for name in VARIABLES if name in held)]
        return Files(each, self.rows[columns].take(places).reset_index(drop=True))

    def numbers(self) -> NDArray[np.int64]:
        """The file of each row, counting from 0."""
        return np.repeat(np.arange(len(self.each)), self._lengths())

    def blank(self, variable: str) -> list[File]:
        """The files that have a column for this variable, and no value in it."""
        filled = set(self.numbers()[self.rows[variable].notna()].tolist()) if variable in self.rows else ()
        return [file for n, file in enumerate(self.each) if variable in file.columns and n not in filled]

    def _lengths(self) -> NDArray[np.int64]:
        return np.array([file.length for file in self.each], np.int64)


def _describe(name: str, rows: pd.DataFrame) -> File:
    told = rows.attrs
    return File(
        name,
        len(rows),
        list(rows.columns),
        told.get("plan"),
        list(told.get("notes", ())),
        told.get("timezone"),
        told.get("assumed_celsius", {}),
    )
