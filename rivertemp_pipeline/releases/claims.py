"""Check the numbers printed in a manuscript against a release."""

import re
from dataclasses import dataclass
from functools import cache

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.readers.cells import read_cells
from rivertemp_pipeline.releases.release import Release


@dataclass(frozen=True)
class Claim:
    id: str
    claimed: str
    where: str
    found: float | None
    holds: bool


def check_claims(release: Release, data: bytes, name: str) -> list[Claim]:
    """A claims file has the columns `id` and `value`, as printed, and may say `where` it is printed."""
    cells = read_cells(data, name, expect=("id", "value"))
    if not {"id", "value"} <= set(cells) or cells.empty:
        raise RivertempError(f"{name} needs the columns id and value, and a row for each claim")
    paths = release.manifest.table_paths

    @cache
    def published(table: str) -> pd.Series:
        return release.numbers(paths[table]) if table in paths else pd.Series(dtype=float)

    claims = []
    for line, row in cells.to_dict("index").items():
        found = published(numbers.table_of(row["id"])).get(row["id"])
        claimed = _with_decimal_point(row["value"], f"{name}, line {line}")
        holds = found is not None and numbers.agrees(claimed, found)
        where = row.get("where") or f"line {line}"
        claims.append(Claim(row["id"], row["value"], where, None if found is None else float(found), holds))
    return claims


def _with_decimal_point(text: str, place: str) -> str:
    """The text keeps its digits, since they say to what precision the claim is made."""
    if re.fullmatch(r"[-−]?[1-9]\d{0,2},\d{3}", text):
        raise RivertempError(f"{place}: is the comma in '{text}' decimal? Write a point, or leave it out")
    plain = text.replace(",", ".").replace("−", "-")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", plain):
        raise RivertempError(f"{place}: '{text}' is not a number; give it as printed, without its unit")
    return plain
