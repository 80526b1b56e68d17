"""Text cells as numbers: the decimal mark, grouped thousands, and the spellings of a missing value."""

import re
import unicodedata
from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import quoted, setting
from rivertemp_pipeline.readers.grids import Sheet, as_array, distinct, holds

Values = NDArray[np.float64]
# After the usual words come a spreadsheet's errors, USGS's codes, and what Arduino prints for an overflow.
_MISSING = re.compile(
    r"[-–—.?*/ ]*|-?nan|n[./]?[ad]\.?|<na>|null|nulo|none|nil|m|missing|no ?data|sem dados?|s/d|falha"
    r"|#[\w/]+[!?]?|#+|ice|eqp|ssn|dis|dry|mnt|bkw|rat|fld|zfl|pr|tst|ovf"
)
# -888.88 is HOBO's mark of a failed sensor, and -7999 is Campbell's.
_SENTINELS = [-99.9, -99.99, -888.88, -999, -999.9, -999.99, -7999, -9999, -9999.9, -99999, -999999]
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?")
_OTHER = {".": ",", ",": "."}


def is_number(text: str) -> bool:
    return len(text) < 40 and bool(_NUMBER.fullmatch(text.lower()))


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text.lower()))


def _any(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$"


def decimal_marks(sheet: Sheet, highest: Mapping[int, float], stated: str | None) -> dict[int, str]:
    """The decimal mark of each column of `highest`, which gives the greatest value that it could hold."""
    if stated or (sheet.separator != ";" and not any(holds(sheet.columns[i], b",") for i in highest)):
        return dict.fromkeys(highest, stated or ".")
    marks, doubtful = {}, {}
    for column in (column for column in highest if sheet.columns[column].type != pa.float64()):
        texts, index = distinct(sheet.columns[column])
        either = pc.match_substring_regex(texts, _grouped(".,"))  # 1.234 or 1,234
        plain = texts.filter(pc.invert(either)) if highest[column] >= 1000 else texts
        shown = [m for m in ".," if _any(plain, rf"^[-+]?(\d[\d{_OTHER[m]}]*)?[{m}]\d+([^\d.,]|$)")]
        if shown:
            marks[column] = shown[0]
        if len(shown) != 1 and pc.any(either).as_py() and highest[column] >= 1000:
            doubtful[column] = int(np.argmax(either.to_numpy(zero_copy_only=False)[index]))
    agreed = set(marks.values())
    for column, row in doubtful.items():
        if len(agreed) != 1 or column in marks:  # or its own cells have both marks
            raise RivertempError(
                f"{sheet.place(row)}: {quoted(sheet.cell(row, column))} under {quoted(sheet.label(column))} "
                f"may have a decimal mark or a thousands mark; give the decimal mark, '.' or ',', "
                f"with {setting('decimal', repr('.'))}"
            )
    return {column: marks.get(column, min(agreed, default=".")) for column in highest}


def parse_numbers(
    cells: pa.ChunkedArray, mark: str, missing: Collection[str] = ()
) -> tuple[Values, NDArray[np.bool_]]:
    """The values, NaN where missing, and which cells are neither a number nor a known way to say none."""
    words = {word.lower() for word in missing}
    if cells.type == pa.float64():
        values = as_array(cells, "float64")
    else:
        values = np.concatenate([np.empty(0), *(_parse_chunk(chunk, mark, words) for chunk in cells.chunks)])
    stated = [float(word.replace(",", ".")) for word in words if is_number(word)]
    unreadable = np.zeros(len(values), dtype=bool)
    if (
        not stated
        and np.fmin.reduce(values, initial=0) > max(_SENTINELS)
        and np.fmax.reduce(values, initial=0) < np.inf
    ):
        return values, unreadable
    odd = np.flatnonzero((values <= max(_SENTINELS)) | (values == np.inf) | bool(stated))
    unreadable[odd] = np.isinf(values[odd])
    values[odd[np.isin(values[odd], [*_SENTINELS, *stated])]] = np.nan
    return np.where(unreadable, np.nan, values) if unreadable[odd].any() else values, unreadable


def _parse_chunk(cells: pa.Array, mark: str, missing: set[str]) -> Values:
    """Infinity stands for an unreadable cell."""
    if mark == ".":
        try:
            cells[:100].cast(pa.float64())  # Arrow is slow to fail on a whole chunk
            return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False))
        except pa.ArrowInvalid:
            pass
    texts, index = distinct(cells)
    simple = pc.match_substring_regex(texts, rf"^-?\d+([{mark}]\d+)?$")
    values = pc.replace_substring(pc.if_else(simple, texts, None), mark, ".").cast(pa.float64())
    values = np.array(values.to_numpy(zero_copy_only=False))
    rest = np.flatnonzero(np.isnan(values))
    values[rest] = [_parse_cell(text, mark, missing) for text in texts.take(rest).to_pylist()]
    return np.asarray(values[index])


def _parse_cell(text: str, mark: str, missing: set[str]) -> float:
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-").removeprefix("'")
    if text in missing or is_missing(text):
        return np.nan
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{_OTHER[mark]} ']\d{{3}})+([{mark}]\d*)?", text):
        text = re.sub(rf"[{_OTHER[mark]} ']", "", text)
    return float(text.replace(",", ".")) if is_number(text) else np.inf


def refusal(sheet: Sheet, row: int, column: int) -> RivertempError:
    cell = sheet.cell(row, column)
    return RivertempError(
        f"{sheet.place(row)}: {quoted(cell)} under {quoted(sheet.label(column))} is not a number; mend the "
        f"cell or, if it means no value, list it in {setting('missing', quoted(cell))}"
    )


def column_as_numbers(sheet: Sheet, column: int, rows: NDArray[np.bool_] | bool = True) -> Values:
    """A column on its own, whose cells in `rows` must all be numbers or missing."""
    values, unreadable = parse_numbers(
        sheet.columns[column], decimal_marks(sheet, {column: np.inf}, None)[column]
    )
    if (unreadable & rows).any():
        raise refusal(sheet, int((unreadable & rows).argmax()), column)
    return values
