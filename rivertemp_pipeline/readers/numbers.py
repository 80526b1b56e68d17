"""Text cells as numbers: the decimal mark, grouped thousands, and the spellings of a missing value."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rivertemp_pipeline.readers.grids import Rows, as_array, distinct, holds

Values = NDArray[np.float64]
# After the usual words come a spreadsheet's errors, USGS's codes, and what Arduino prints for an overflow.
_MISSING = re.compile(
    r"[-–—.?*/ ]*|-?nan|n[./]?[ad]\.?|<na>|null|nulo|none|nil|mm?|missing|no ?data|sem dados?|s/d|falha"
    r"|#[\w/]+[!?]?|#+|ice|eqp|ssn|dis|dry|mnt|bkw|rat|fld|zfl|pr|tst|ovf"
)
# -888.88 is HOBO's mark of a failed sensor, and -6999 and -7999 are Campbell's.
_SENTINELS = [-99.9, -99.99, -888.88, -999, -999.9, -999.99, -6999, -7999, -9999, -9999.9, -99999, -999999]
_HIGH_SENTINELS = [999, 999.9, 9999, 9999.9]  # NOAA's, of quantities that are never so large
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?")
_OTHER = {".": ",", ",": "."}


def is_number(text: str) -> bool:
    return len(text) < 40 and bool(_NUMBER.fullmatch(text.lower()))


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text.lower()))


def missing_codes(cells: pa.ChunkedArray) -> list[str]:
    """The usual spellings of a missing value that these cells have."""
    texts = distinct(cells)[0]
    odd = texts.filter(pc.match_substring_regex(texts, r"^(\D|-[6-9]\d)")).to_pylist()
    return [t for t in odd if is_missing(t) or (is_number(t) and float(t.replace(",", ".")) in _SENTINELS)]


def decimal_marks(cells: pa.ChunkedArray, large: bool) -> tuple[set[str], int | None]:
    """The decimal marks that a column of text shows, and the first row such as 1.234, which shows neither.

    Only a `large` quantity may have a mark between its thousands.
    """
    texts, index = distinct(cells)
    either = pc.and_(pc.match_substring_regex(texts, r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"), large)
    plain = texts.filter(pc.invert(either))
    patterns = {mark: rf"^[-+]?(\d[\d{other}]*)?[{mark}]\d+([^\d.,]|$)" for mark, other in _OTHER.items()}
    shown = {m for m, pattern in patterns.items() if pc.any(pc.match_substring_regex(plain, pattern)).as_py()}
    return shown, int(either.to_numpy(zero_copy_only=False)[index].argmax()) if any(either.tolist()) else None


def parse_numbers(
    cells: pa.ChunkedArray, mark: str, missing: Collection[str] = (), large: bool = True
) -> tuple[Values, Rows]:
    """The values, NaN where missing, and which cells are neither a number nor a known way to say none."""
    words = {word.lower() for word in missing}
    if cells.type == pa.float64():
        values = as_array(cells, "float64")
    else:
        mark = mark if large else "," if holds(cells, b",") else "."
        values = np.concatenate([np.empty(0), *(_parse_chunk(c, mark, words, large) for c in cells.chunks)])
    stated = [float(word.replace(",", ".")) for word in words if is_number(word)]
    unreadable, highest = np.zeros(len(values), dtype=bool), np.inf if large else 999
    if stated or np.fmin.reduce(values, initial=0) < -99 or np.fmax.reduce(values, initial=0) >= highest:
        unreadable, codes = np.isinf(values), [*_SENTINELS, *stated, *([] if large else _HIGH_SENTINELS)]
        values = np.where(unreadable | np.isin(values, codes), np.nan, values)
    return values, unreadable


def _parse_chunk(cells: pa.Array, mark: str, missing: set[str], large: bool) -> Values:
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
    values[rest] = [_parse_cell(text, mark, missing, large) for text in texts.take(rest).to_pylist()]
    return np.asarray(values[index])


def _parse_cell(text: str, mark: str, missing: set[str], large: bool) -> float:
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-").removeprefix("'")
    if text in missing or is_missing(text):
        return np.nan
    grouped = re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{_OTHER[mark]} ']\d{{3}})+([{mark}]\d*)?", text)
    if grouped and (large or not is_number(text)):
        text = re.sub(rf"[{_OTHER[mark]} ']", "", text)
    return float(text.replace(",", ".")) if is_number(text) else np.inf
