"""Columns that speak of another column's values: which variable they are, their unit, and their flag."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.errors import listed, quoted
from rivertemp_pipeline.readers.grids import Sheet, distinct
from rivertemp_pipeline.readers.headings import Meanings
from rivertemp_pipeline.readers.units import fold

_NAME = r"(?:variable|variavel|parameter|parametro|characteristic)(?: name| code| cd)?|element"
_STATISTIC = r"(?:statistic|stat|estatistica)(?: id| cd)?"
_VALUE = r"value|valor|result(?:ado)?|result measure(?: value)?|data value"
_UNIT = r"(?:(.+) )??(?:units?|unidades?)(?: of measure| de medida| code)?"
_FLAG = r"(?:(.+?) )??(?:(?:flags?|qc|qa|quality|qualidade|qualifier|status|cd)\b ?)+"
_BAD = r"\b(?:bad|fail(?:ed)?|reject(?:ed)?|invalid[ao]?|erroneous|suspect|suspeit[ao]|reprovad[ao])\b"
# An estimated discharge is the agency's record, but an estimated temperature is no observation.
_ESTIMATED = r"^(?:\w )*(?:e|est)(?: \w)*$|\bestima[td]"


def _called(sheet: Sheet, pattern: str) -> int | None:
    return next((i for i, heading in enumerate(sheet.headings) if re.fullmatch(pattern, fold(heading))), None)


def widen(sheet: Sheet, mapped: Collection[str]) -> None:
    """Gives each variable of a long table a column of its own, headed by its name, statistic and unit."""
    name, value = _called(sheet, _NAME), _called(sheet, _VALUE)
    if name is None or value is None or sheet.headings[value] in mapped:
        return
    parts = [i for i in (name, _called(sheet, _STATISTIC), _called(sheet, _UNIT)) if i is not None]
    kinds = np.zeros(len(sheet.lines), dtype=np.int64)
    for texts, index in (distinct(sheet.columns[column]) for column in parts):
        spellings = pd.factorize(np.array([fold(text) for text in texts.to_pylist()], dtype=object))[0]
        kinds = kinds * len(texts) + spellings[index]
    kinds[~sheet.columns[value].is_valid().to_numpy()] = -1
    found = {int(kind): row for kind, row in zip(*np.unique(kinds, return_index=True), strict=True)}
    limits.check_shape(sheet.name, len(kinds), 2 * len(found))
    flag, columns, headings, units = _called(sheet, _FLAG), [], [], dict[str, str]()
    for kind, row in found.items():
        words = [sheet.cell(row, column) for column in parts]
        if kind < 0 or not words[0]:
            continue
        unit = words.pop() if parts[-1] == _called(sheet, _UNIT) else ""
        coded = all(word.isdigit() for word in words)  # by USGS
        heading = "_".join(word.zfill(5) for word in words) if coded else " ".join(filter(None, words))
        if fold(units.setdefault(fold(heading), unit)) != fold(unit):
            raise _mixed_units(sheet, heading, [units[fold(heading)], unit])
        headings.append(f"{heading} ({unit})" if unit and not coded else heading)
        columns.append(pc.if_else(pa.array(kinds == kind), sheet.columns[value], None))
        if flag is not None:
            headings.append("flag")
            columns.append(sheet.columns[flag])
    kept = [column for column in range(len(sheet.columns)) if column not in (*parts, value, flag)]
    sheet.headings = [*(sheet.headings[column] for column in kept), *headings]
    sheet.columns, sheet.above = [*(sheet.columns[column] for column in kept), *columns], []


def _mixed_units(sheet: Sheet, heading: str, units: list[str]) -> RivertempError:
    return RivertempError(
        f"{sheet.name} gives {quoted(heading)} in several units, {listed(units)}; convert them to one"
    )


def _companion(sheet: Sheet, column: int, pattern: str) -> int | None:
    """The column named after this one, such as `flow_unit`, or else a plain `unit` right behind it."""
    own = fold(sheet.headings[column])
    for other, heading in enumerate(sheet.headings):
        match = other != column and re.fullmatch(pattern, fold(heading))
        if not match:
            continue
        # `water quality` is no flag of `water temperature`.
        named = match[1] not in ("water", "air") and f"{own} ".startswith(f"{match[1]} ")
        if named if match[1] else other == column + 1:
            return other
    return None


def unit_beside(sheet: Sheet, column: int) -> str | None:
    if (other := _companion(sheet, column, _UNIT)) is None:
        return None
    units = [text for text in distinct(sheet.columns[other])[0].to_pylist() if text]
    if len(set(map(fold, units))) > 1:
        raise _mixed_units(sheet, sheet.label(column), units)
    return next(iter(units), None)


def drop_flagged(sheet: Sheet, measured: Meanings, bad_flags: Collection[str]) -> None:
    """Empties the values whose flag says in words that they are bad, or is one of the user's codes."""
    codes = {code.casefold() for code in bad_flags}
    for column, meaning in measured.items():
        if (flag := _companion(sheet, column, _FLAG)) is None:
            continue
        words = f"{_BAD}|{_ESTIMATED}" if meaning.kind.startswith("water_") else _BAD
        texts, index = distinct(sheet.columns[flag])
        bad = [text.casefold() in codes or bool(re.search(words, fold(text))) for text in texts.to_pylist()]
        rows = np.array(bad, dtype=bool)[index] & sheet.columns[column].is_valid().to_numpy()
        if rows.any():
            sheet.columns[column] = pc.if_else(pa.array(rows), None, sheet.columns[column])
            sheet.notes.append(
                f"{rows.sum()} values under {quoted(sheet.label(column))} have a flag such as "
                f"{quoted(sheet.cell(int(rows.argmax()), flag))}, and are read as missing"
            )
