"""A table as it is shown, and how it is cut into parts that fit a page."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from rivertemp_pipeline.publishing.report.cells import Cell
from rivertemp_pipeline.publishing.spreadsheet import as_text

# Widths are counted in digits.
LONGEST_WORD = 16  # a longer one may be broken
PROSE = 30  # a column with more text than this is running text
PADDING = 1.5


@dataclass(frozen=True)
class Heading:
    text: str
    meaning: str = ""
    numeric: bool = False


@dataclass(frozen=True)
class Grid:
    """One that is too long for the page has no rows, and the page says how to export it."""

    name: str
    title: str
    note: str
    headings: Sequence[Heading] = ()
    rows: Sequence[Sequence[Cell]] = ()
    labels: int = 1  # the first columns, which name a row

    @cached_property
    def texts(self) -> list[set[str]]:
        return [{row[column].text for row in self.rows} for column in range(len(self.headings))]

    @cached_property
    def widths(self) -> list[float]:
        """The width of each column's longest cell."""
        return [max(map(width, texts), default=0) for texts in self.texts]

    @cached_property
    def least_widths(self) -> list[float]:
        """What each column needs, with its padding, if lines break between words."""
        found = []
        for heading, texts, widest in zip(self.headings, self.texts, self.widths, strict=True):
            words = (heading.text if heading.numeric else " ".join([heading.text, *texts])).split()
            longest = min(max(map(width, words), default=1), LONGEST_WORD)
            found.append(PADDING + max(longest, widest if heading.numeric else min(widest / 2, LONGEST_WORD)))
        return found

    def parts(self, room: float) -> list["Grid"]:
        """Side by side they would make the whole. Each fits the `room`, and repeats the rows' labels."""
        widths, labels = self.least_widths, self.labels
        if sum(widths) <= room:
            return [self]
        while labels and sum(widths[:labels]) + max(widths[labels:], default=0) > room:
            labels -= 1
        free, rest = room - sum(widths[:labels]), sum(widths[labels:])
        even = rest / -(-rest // free)
        blocks: list[list[int]] = [[]]
        for column in range(labels, len(widths)):
            used = sum(widths[each] for each in blocks[-1])
            if blocks[-1] and (used + widths[column] > free or used >= even):
                blocks.append([])
            blocks[-1].append(column)
        parts = (self._only([*range(labels), *block], labels) for block in blocks)
        return [part for part in parts if part.rows]

    def _only(self, columns: Sequence[int], labels: int) -> "Grid":
        rows = [[row[column] for column in columns] for row in self.rows]
        rows = [row for row in rows if any(cell.text for cell in row[labels:])]
        return replace(self, headings=[self.headings[column] for column in columns], rows=rows, labels=labels)

    def to_csv(self) -> str:
        numeric, file = [heading.numeric for heading in self.headings], io.StringIO()
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(as_text(heading.text) for heading in self.headings)
        for row in self.rows:
            writer.writerow(c.text if n else as_text(c.text) for c, n in zip(row, numeric, strict=True))
        return file.getvalue()


@lru_cache(maxsize=4096)
def width(text: str) -> float:
    """A little more than the text takes in the usual fonts."""
    return sum(
        2
        if c in "MW%@" or ord(c) >= 0x2E80
        else 1.7
        if c.isupper() or c in "mw&#-+<>="
        else 1.05
        if c.isalpha()
        else 1
        for c in text
    )
