"""Reshapes the tables that lack a row for each time and a column for each variable."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.applying import FLAG, SHORT, UNIT, ask_about_short_rows, doubtful_rows
from rivertemp_pipeline.readers.errors import listed, quoted, skipped
from rivertemp_pipeline.readers.grids import Table, distinct, mostly
from rivertemp_pipeline.readers.headings import BARE, are_positions, is_remark, meaning_of, role_of
from rivertemp_pipeline.readers.infer_columns import numeric, recognise
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.stamps import CLOCK, MONTHS, looks_like_date
from rivertemp_pipeline.readers.units import fold
from rivertemp_pipeline.schemas import VARIABLES

_NAME = r"(?:variable|variavel|parameter|parametro|(?:result )?characteristic)(?: name| code| cd)?|element"
_STATISTIC = r"(?:statistic|stat|estatistica)(?: id| cd)?"
_VALUE = r"value|valor|result(?:ado)?|result (?:measure(?: value)?|value)|data value"
_HIDROWEB = {"vazao": "Vazão (m3/s)", "chuva": "Chuva (mm)"}
_DAY = re.compile(r"(?:vazao|cota|chuva|d|day|dia|value|valor|flow)? ?0?(\d\d?)")
_NO_STATION = re.compile(  # a heading with a unit, or of nothing but words for hours, kinds and quantities
    r"\b(?:[mu]g l|[muμ]s cm|ntu|pct|ppm|ph)\b|^(?:(?:\d* ?[ap]m|\d+ ?h|morning|afternoon|evening|manha|tarde"
    r"|values?|valor|result(?:ado)?|readings?|leitura|samples?|amostras?|id|n|no|index|record|row|flag|qc|raw"
    r"|low(?:est)?|high(?:est)?|range|error|obs\w*|measured|model\w*|sim|simulated|predicted|corrected|daily"
    r"|celsius|fahrenheit|air|ar|water|agua|t[aw]|surface|bottom|superficie|fundo|probe|sensor|sonda|ch|do|od"
    r"|dissolved|ox[iy]gen\w*|ec|spc|cond|condu\w+|turb|turbid\w+|salini\w+|tds|orp|nitrat[eo]|depth|level"
    r"|stage|nivel|cota|profundidade|lat|latitude|lon|longitude|elevation)(?: ?\d+| c?m| ft)?(?: |$))+$"
)


def reshape(table: Table, plan: Plan) -> Table:
    """The table in the layout `rows`. The plan's `columns` speak of this one."""
    stated, mapped = plan.stated.layout, [heading for heading, kind in plan.stated.columns.items() if kind]
    name, value = _called(table, _NAME), _called(table, _VALUE)
    series = next((word for word in _HIDROWEB if _called(table, f"{word} ?31") is not None), None)
    if stated in (None, "hidroweb") and series and _called(table, "data") is not None:
        plan.choose("layout", "hidroweb")
        return _days_down(_without_short_rows(table, range(len(table.columns)), plan), series, plan)
    is_long = stated in (None, "long")
    if is_long and name is not None and value is not None and table.labels[value] not in mapped:
        plan.choose("layout", "long")
        return _widened(_without_short_rows(table, [value], plan), name, value, plan)
    if stated in ("hidroweb", "long"):
        raise RivertempError(
            f"{table.name} does not have the headings of the `layout` {stated}; correct the setting"
        )
    if not stated and not mapped:
        _refuse_calendars(table)
    return _stacked(table, plan) if stated == "stations" or (not stated and _title(table)) else table


def _called(table: Table, pattern: str, start: int = 0) -> int | None:
    columns = [*range(start, len(table.columns)), *range(start)]
    return next((i for i in columns if re.fullmatch(pattern, fold(table.headings[i]))), None)


def _widened(table: Table, name: int, value: int, plan: Plan) -> Table:
    """Gives each variable of a long table a column of its own, headed by its name, statistic and unit."""
    unit, flag = _called(table, UNIT, value), _called(table, FLAG, value)
    parts = [column for column in (name, _called(table, _STATISTIC), unit) if column is not None]
    kinds = np.zeros(len(table.lines), dtype=np.int64)
    for texts, index in (distinct(table.columns[column]) for column in parts):
        spellings = pd.factorize(np.array([fold(text) for text in texts.to_pylist()], dtype=object))[0]
        kinds = kinds * len(texts) + spellings[index]
    kinds[~table.filled(value)] = -1
    found = {}
    for kind, row in zip(*np.unique(kinds, return_index=True), strict=True):
        words = [table.cell(row, column) for column in parts]
        suffix = f" ({text})" if unit is not None and (text := words.pop()) else ""
        coded = all(word.isdigit() for word in words)  # by USGS
        if kind >= 0:
            found[kind] = "_".join(w.zfill(5) for w in words) if coded else " ".join(words).strip() + suffix
    mapped = set(map(fold, plan.stated.columns))
    known = {kind: text for kind, text in found.items() if fold(text) in mapped or meaning_of(text)}
    known = known or dict(list(found.items())[:40])
    if unread := [heading for kind, heading in found.items() if kind not in known]:
        plan.notes.append(f"columns not read, with all their rows: {listed(unread)}")
    limits.check_shape(table.name, len(kinds), 2 * len(known))
    pairs = [(table.headings[i], x) for i, x in enumerate(table.columns) if i not in (*parts, value, flag)]
    for kind, heading in known.items():
        pairs.append((heading, pc.if_else(pa.array(kinds == kind), table.columns[value], None)))
        pairs += [] if flag is None else [(f"{heading} flag", table.columns[flag])]
    return _reshaped(table, pairs, table.lines)


def _days_down(table: Table, series: str, plan: Plan) -> Table:
    """ANA's HidroWeb has a row for each month and level of checking, and a column for each day."""

    def text(name: str) -> pd.Series:
        cells = None if (i := _called(table, name)) is None else table.columns[i].cast("string").to_pandas()
        return pd.Series(cells, range(len(table.lines)), "str").str.strip().replace("", None)

    # Each row is dated the 1st, which shows the order of day and month after a spreadsheet has saved it.
    written, formats = text("data").str.split().str[0], ("%d/%m/%Y", "%m/%d/%Y", "ISO8601")
    readings = (pd.to_datetime(written, format=each, errors="coerce") for each in formats)
    months = max(readings, key=lambda dates: (dates.dt.day == 1).sum()).dt.to_period("M").dt.start_time
    if (undated := months.isna() & (codes := text("estacao ?codigo")).str.isdigit()).any():
        raise table.error(undated.to_numpy(), "the month is not a date such as 01/05/2020; correct the row")
    rows = pd.DataFrame({"station": codes, "level": text("nivel ?consistencia").fillna("1")})
    each_day = []
    for day in range(1, 32):
        dates, name = months + pd.Timedelta(days=day - 1), f"{series} ?{day:02}"
        cells = rows.assign(Data=dates.astype("str"), value=text(name), status=text(f"{name} ?status"))
        each_day.append(cells[(dates.dt.day == day) & cells["value"].notna()])
    days = pd.concat(each_day).replace({"status": {"3": "duvidoso"}})
    days = days[days["level"] == days.groupby(["station", "Data"], dropna=False)["level"].transform("max")]
    plan.notes.append("HidroWeb: a day's checked value (level 2) is read in place of its raw one (level 1)")
    days = days.drop(columns="level").rename(columns={"value": _HIDROWEB[series]})
    pairs = [(str(key), pa.chunked_array([pa.array(days[key])]).cast("string")) for key in days]
    return _reshaped(table, pairs, table.lines[days.index])


def _stacked(table: Table, plan: Plan) -> Table:
    """Gives each station's column rows of its own, if the title or the sheet's name says what they hold."""
    meanings = recognise(table, plan.copy())
    stations = numeric(table, [column for column in range(len(table.columns)) if column not in meanings])
    names, title = [table.headings[column] for column in stations], _title(table) or "value"
    taken = {m.kind for m in meanings.values()} & {*VARIABLES, "station", "station_name", "probe"}
    others = any(_NO_STATION.search(fold(x)) or is_remark(x) or CLOCK.fullmatch(x) for x in names)
    doubted = taken or others or len(set(names)) < max(2, len(names)) or are_positions(names)
    if not names or (doubted and not plan.stated.layout):
        return table
    table = _without_short_rows(table, stations, plan)
    kept = [column for column in range(len(table.columns)) if column not in stations]
    limits.check_shape(table.name, len(table.lines) * len(names), len(kept) + 2)
    pairs = [(table.headings[i], pa.chunked_array(table.columns[i].chunks * len(names))) for i in kept]
    chunks = [chunk.cast("string") for column in stations for chunk in table.columns[column].chunks]
    codes = pa.chunked_array([pa.repeat(name, len(table.lines)) for name in names])
    pairs += [("station", codes), (title, pa.chunked_array(chunks))]
    plan.choose("layout", "stations")
    plan.notes.append(f"read as stations, each with its {quoted(title)}: {listed(names)}")
    return _reshaped(table, pairs, pd.Index(np.tile(table.lines, len(names))))


def _without_short_rows(table: Table, measured: Collection[int], plan: Plan) -> Table:
    """They are settled first, since the reshaped table no longer shows them."""
    if plan.stated.short_rows == "trimmed" or not (short := doubtful_rows(table, measured)).any():
        return table
    if not plan.stated.short_rows:
        ask_about_short_rows(table, short, plan)
    plan.notes += skipped(SHORT, table.lines[short])
    return table.only(~short)


def _reshaped(table: Table, pairs: list[tuple[str, pa.ChunkedArray]], lines: pd.Index) -> Table:
    """The rows around the header become titles, as they no longer stand over single columns."""
    titles = [[" ".join(row)] for row in (*table.above, *table.below)]
    return Table(table.name, [x for x, _ in pairs], [x for _, x in pairs], lines, above=titles)


def _title(table: Table) -> str | None:
    """The words above the header, or else the sheet's name, where they name one variable."""
    above = [cell for row in (*table.above, *table.below) for cell in row if cell]
    for titles in (above, re.findall(r", sheet '(.*)'$", table.name)):
        meanings = {title: meaning for title in titles if (meaning := meaning_of(title))}
        named = {title: m.kind for title, m in meanings.items() if m.kind in VARIABLES and m.doubt != BARE}
        if len(set(named.values())) == 1 and not re.search(r"(?i)\b(and|e)\b|&", title := min(named)):
            return title
    return None


def _refuse_calendars(table: Table) -> None:
    words = [fold(heading) for heading in table.headings]
    days = {int(match[1]) for match in map(_DAY.fullmatch, words) if match}
    dated = mostly(table.sample(0, 9), looks_like_date)
    if days == set(range(1, 32)) and not any(":" in cell for cell in table.sample(0, 3)):
        layout = "a row for each month and a column for each day"
    elif len({MONTHS.get(word[:3]) for word in words} - {None}) == 12 and "day" in map(role_of, words):
        layout = "a row for each day of the month and a column for each month, as in a yearbook"
    elif sum(bool(re.fullmatch(r"(19|20)\d\d", x)) for x in words) >= max(2, len(words) - 2) and not dated:
        layout = "a column for each year"
    elif not dated and any(sum(map(looks_like_date, row[1:5])) == 4 for row in table.above[-1:]):
        layout = "a column for each date"
    else:
        return
    remedy = "reshape it to a row for each day, with Unpivot in Excel's Power Query or melt in pandas"
    raise RivertempError(f"{table.name} has {layout}, and this layout is not read; {remedy}")
