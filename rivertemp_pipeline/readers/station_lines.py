"""Tells stations apart where lines such as `Station: Upper` stand between their rows."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import listed, quoted, setting
from rivertemp_pipeline.readers.grids import Table, plain
from rivertemp_pipeline.readers.headings import role_of
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.records import station_key
from rivertemp_pipeline.readers.stamps import MONTHS, looks_like_date
from rivertemp_pipeline.readers.units import fold

_ROLES = ("station", "station_name")  # a code is preferred to a name
_KEY = re.compile(r"[#\s]*([^:=\t]{3,30})[:=\t][\s:=]*(.+)")
_AFTER_THE_NAME = re.compile(r"(?i)[,; \t]+\w+ ?[:=]|[\s,;-]*[(\[]?\bcont(?:inu\w+|'?d)?\b")
_MONTH_ENDS = "r?uary|ch|il|[etoy]|ust|t?ember|ober|(?:er)?eiro|[ch]o|osto|embro|ubro"
_PERIOD = re.compile(
    rf" ?\b(?:(?:\d\d? ){{0,2}}(?:19|20)\d\d(?: \d\d?){{0,2}}|(?:{'|'.join(MONTHS)})(?:{_MONTH_ENDS})?"
    r"|(?:page|week|month) \d+|cont(?:inu\w+| d)?)\b"
)
_STAMP = re.compile(r"(?i)\b\d\d?[-/]\d\d?[-/]\d\d\b|t?\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?|\bwy(?=\d{4})")
_MAY_NAME = r"(?i)station|site|gau?ge|esta[cç]|posto|ponto|loca|river|stream|rio|c[oó]digo"  # a quick sieve
_INMET_CODE = "codigo wmo"


def with_stations(tables: Sequence[Table], whole: Table, plan: Plan) -> list[Table]:
    """Give each of `tables`, the parts of `whole`, a column `station` if such lines name several."""
    has_column = "station" in plan.stated.columns.values() or any(
        role_of(x) in _ROLES for x in whole.headings
    )
    if has_column or plan.stated.layout == "rows":
        return list(tables)
    named = _station_lines(whole)
    several = [key for key, names in named.items() if len(set(map(station_key, names.values()))) > 1]
    if not several:
        if not named and len(titles := _titles(whole)) > 1:
            raise RivertempError(
                f"{whole.name} has tables under different titles, {listed(titles)}. If they are stations, "
                "write `Station:` before each title. If they are one record, give "
                + setting("layout", "rows")
            )
        return list(tables)
    names = named[min(several, key=lambda key: (key != _INMET_CODE, role_of(key) != "station"))]
    first = {station_key(name): name for name in reversed(names.values())}
    spelt = [first[station_key(name)] for name in names.values()]
    if len(tables) == 1 and plan.stated.station is None:
        _refuse_remarks(whole, dict(zip(names, spelt, strict=True)))
    plan.notes.append(f"read as stations, by the lines that name them: {listed(dict.fromkeys(spelt))}")
    marks, parts = [line for own in named.values() for line in own], []
    for table in (table.only(~table.lines.isin(marks)) for table in tables):
        cells = pa.array([None, *spelt]).take(np.searchsorted(list(names), table.lines))
        columns = [*table.columns, pa.chunked_array([cells])]
        parts.append(replace(table, headings=[*table.headings, "station"], columns=columns))
    return parts


def _refuse_remarks(table: Table, names: Mapping[int, str]) -> None:
    """`River: frozen over` is no station. Stations show by a repeated header, or by dates that they share."""
    first, *second = (x.cast(pa.string()).to_pandas().fillna("") for x in table.columns[:2])
    if (first == table.headings[0]).any():
        return
    stamp = first + second[0].where(second[0].str.contains(":"), "") if second else first
    rows = pd.DataFrame({"stamp": stamp, "mark": np.searchsorted(list(names), table.lines) - 1})
    rows = rows[first.str.contains(r"\d") & ~table.lines.isin(list(names)) & (rows["mark"] >= 0)]
    rows = rows.assign(name=np.array(list(names.values()))[rows["mark"]]).drop_duplicates(["stamp", "name"])
    if len(marks := rows.drop_duplicates("name")["mark"]) > 1 and rows["stamp"].is_unique:
        line = list(names)[marks.iloc[1]]
        raise RivertempError(
            f"{table.name}, line {line}: {quoted(names[line])} may be another station, or only a remark. If "
            f"it is a station, repeat the header below that line. If not, give {setting('layout', 'rows')}"
        )


def _station_lines(table: Table) -> dict[str, dict[int, str]]:
    """By key, such as `site name`, the name on each line. The last above the header counts as line 0."""
    named: dict[str, dict[int, str]] = defaultdict(dict)
    for key, name in filter(None, map(_key_and_name, table.above)):
        named[key][0] = name
    words = np.zeros(len(table.lines), dtype=bool)
    for cells in (x for x in table.columns[:3] if named and not pa.types.is_primitive(x.type)):
        words |= pc.match_substring_regex(cells.cast(pa.string()), _MAY_NAME).fill_null(False).to_numpy()
    for row in np.flatnonzero(words)[:100_000].tolist():
        if found := _key_and_name(table.row(row)):
            named[found[0]][int(table.lines[row])] = found[1]
    return named


def _titles(table: Table) -> list[str]:
    """The different titles, if one stands over the header each time. A date or a time is no difference."""
    above = [row for row in table.above if any(row)]
    if not (above and any(table.headings[:1])) or pa.types.is_primitive(table.columns[0].type):
        return []
    if not (len(table.lines) and looks_like_date(table.cell(0, 0))) or ":" in "".join(table.row(0)):
        return []  # a logger prints its own words when it starts again
    first_cells = table.columns[0].cast(pa.string())
    headers = np.flatnonzero(pc.equal(first_cells, table.headings[0]).fill_null(False).to_numpy())[:2_000]
    before = (next(filter(any, map(table.row, range(row - 1, -1, -1))), []) for row in headers.tolist())
    titles = [list(filter(None, row)) for row in (above[-1], *before)]
    if any(len(cells) != 1 for cells in titles):
        return []
    return list(
        {_PERIOD.sub("", fold(_STAMP.sub(" ", title))).strip(): title for (title,) in titles}.values()
    )


def _key_and_name(row: Sequence[str]) -> tuple[str, str] | None:
    match = _KEY.fullmatch("\t".join(filter(None, row))[:300])
    if not match or (role_of(key := fold(match[1])) not in _ROLES and key != _INMET_CODE):
        return None
    name = plain(" ".join(_AFTER_THE_NAME.split(match[2])[0].split()))
    return (key, name) if name else None
