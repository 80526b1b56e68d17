"""Columns that speak of another column's values: their unit, and their quality flag."""

import re
from collections.abc import Collection

from rivertemp_pipeline.readers.grids import Rows, Table, where
from rivertemp_pipeline.readers.units import fold

UNIT = r"(?:(.+) )??(?:units?|unidades?)(?: of measure| de medida| code)?"
FLAG = r"(?:(.+?) )??(?:(?:flags?|qc|qa|quality|qualidade|qualifier|status|cd)\b ?)+"
_BAD = (
    r"\b(?:bad|fail(?:ed)?|reject(?:ed)?|invalid[ao]?|erroneous|suspect|suspeit[ao]|reprovad[ao]|duvidoso)\b"
)
# An estimated discharge is the agency's record, but an estimated temperature is no observation.
_ESTIMATED = r"^(?:\w )*(?:e|est)(?: \w)*$|\bestima[td]"


def companion(table: Table, column: int, pattern: str, marked: Collection[int] | None = None) -> int | None:
    """The column named after this one, such as `flow_unit`, or else a plain `unit` right behind it.

    Among `marked` columns, one with any other heading belongs to the column before it.
    """
    own = fold(table.headings[column])
    for other in (i for i in (range(len(table.columns)) if marked is None else marked) if i != column):
        match = re.fullmatch(pattern, fold(table.headings[other]))
        if match and match[1]:  # `water quality` is no flag of `water temperature`
            if match[1] not in ("water", "air") and f"{own} ".startswith(f"{match[1]} "):
                return other
        elif (match or marked) and (other == column + 1 or own == "value"):
            return other
    return None


def rejected(table: Table, flag: int, variable: str, bad_flags: Collection[str]) -> Rows:
    """The rows whose flag says in words that the value is bad, or is one of the user's codes."""
    codes = {code.casefold() for code in bad_flags}
    words = f"{_BAD}|{_ESTIMATED}" if variable.startswith("water_") else _BAD
    return where(table.columns[flag], lambda text: text.casefold() in codes or re.search(words, fold(text)))
