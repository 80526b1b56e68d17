"""Reads a table by a plan's settings. Nothing here guesses: a cell fits the plan, or is reported."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from rivertemp_pipeline.readers import clocks
from rivertemp_pipeline.readers.errors import quoted, setting, skipped
from rivertemp_pipeline.readers.grids import Rows, Table, distinct, holds, mostly, plain, respell, where
from rivertemp_pipeline.readers.headings import distance_of, is_remark
from rivertemp_pipeline.readers.numbers import Values, is_missing, parse_numbers
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.records import REPEATED, Record, settle, station_key
from rivertemp_pipeline.readers.running_totals import amounts
from rivertemp_pipeline.readers.units import convert, fold, unit_named
from rivertemp_pipeline.readers.zones import zone_name
from rivertemp_pipeline.schemas import VARIABLES, WATER

Measured = dict[int, Values]  # by column
SUFFIXED = re.compile(r"([-+]?[\d.,]+) ?([^\d.,].{0,12})")
_EXTREMES = [(f"{medium}_temp_min_c", f"{medium}_temp_max_c") for medium in ("water", "air")]
# These variables, in one of their units, may have a mark between their thousands.
LARGE = {name for name, variable in VARIABLES.items() if variable.high >= 1000} | {"supply_v", "sunshine_h"}
GARBLED_SHARE = 0.05  # of a log's lines; more than this is a misreading, not line noise
UNIT = r"(?:(.+) )??(?:units?|unidades?)(?: of measure| de medida| code| abbreviation| name| symbol)?"
FLAG = r"(?:(.+?) )??(?:(?:flags?|qc|qa|quality|qualidade|qualifier|status|cd)\b ?)+(?:identifier)?"
_BAD = r"\b(?:bad|fail(ed)?|reject(ed)?|invalid[ao]?|erroneous|suspect|suspeit[ao]|reprovad[ao]|duvidoso)\b"
# An estimated discharge is the agency's record, but an estimated temperature is no observation.
_ESTIMATED = r"^(?:\w )*(?:e|est)(?: \w)*$|\bestima[td]"
SHORT = "as a cell is missing, perhaps in the middle"
_QUANTITY = re.compile(r"[-+]?[\d.,]+ ?[^\d:/-]{0,6}")


def apply_plan(table: Table, settings: ReadOptions) -> Record:
    kinds = {column: settings.columns.get(label) or "" for column, label in enumerate(table.labels)}
    roles = {kind: column for column, kind in kinds.items()}
    table, stations, notes = of_station(table, roles, settings.station)
    if not len(table.lines):
        return Record(pd.DataFrame(), notes, stations=stations)
    stamps, is_timed = clocks.read_stamps(table, roles, settings), settings.stamp_type == "instant"
    reading = _Reading(table, settings, kinds, ~np.isnat(stamps.wall), is_timed and WATER in roles, notes)
    values, failed = reading.measurements()
    if not reading.dated.all():
        reading.report_undated(values, clocks.stamp_cells(table, roles, settings).cells)
    keys = reading.labels(roles)
    if is_timed:
        zone, series = settings.clock or settings.timezone or "UTC", [keys[k] for k in keys if k != "fault"]
        keys["time"] = clocks.utc_times(table, stamps, zone, series)
    else:
        keys["date"] = clocks.local_dates(stamps, settings)
    frame = pd.DataFrame(keys, copy=False)
    if settings.unset_before:
        _mark(frame, stamps.wall < np.datetime64(settings.unset_before), "clock_unset")
    frame = reading.by_probe(frame, values, failed)
    for column, label in enumerate(table.labels):
        if settings.running_total.get(label) and kinds[column] in VARIABLES:
            frame[kinds[column]] = amounts(frame, kinds[column]).to_numpy()
    frame = _daily_means(frame) if settings.stamp_type == "day_of_readings" else frame
    rows, remedy = frame.index, "" if "station" in keys else ", or map the stations' column to `station`"
    place = f"{table.name}, lines"
    frame = settle(frame, lambda a, b: f"{place} {table.lines[rows[a]]} and {table.lines[rows[b]]}", remedy)
    if "fault" in frame and (repeats := int((frame["fault"] == REPEATED).sum())):
        notes.append(f"{repeats} readings repeat an earlier timestamp with another value, and are marked")
    return Record(frame, notes, zone_name(settings.clock), stations)


def of_station(table: Table, roles: clocks.Roles, wanted: str | None) -> tuple[Table, list[str], list[str]]:
    """The rows of the station wanted, by its code or its name; all that there are; and a note."""
    if not wanted or not (columns := [roles[role] for role in ("station", "station_name") if role in roles]):
        return table, [], []
    known, rows = [], np.zeros(len(table.lines), dtype=bool)
    for column in columns:
        texts, index = table.once(column, partial(distinct, table.columns[column]))
        names = list(map(plain, texts.to_pylist()))
        known += [name for name in names if name and name != table.headings[column]]
        for key in (str, station_key):
            rows = rows if rows.any() else np.array([key(name) == key(wanted) for name in names])[index]
    own = table.once((wanted, *columns), partial(table.only, rows))
    return own, known, skipped("of other stations", table.lines[~rows])


def column_values(table: Table, column: int, kind: str, settings: ReadOptions) -> tuple[Values, Rows]:
    """A column in our unit, and its unreadable cells. A cell may end in its unit, as `21.5 °C` does."""

    def bare(text: str) -> str:
        if text == "T" and kind == "precipitation_mm" and text not in settings.missing:
            return "0"  # a trace: too little to measure
        match = SUFFIXED.fullmatch(text)
        return match[1] if match and unit and unit_named(match[2], kind) == unit else text

    cells, unit = table.columns[column], unit_named(settings.units.get(table.labels[column]) or "", kind)
    spelling = settings.decimal or ".", settings.missing, kind in LARGE
    values, unreadable = parse_numbers(cells, *spelling)
    if unreadable.any() and pa.types.is_string(cells.type):
        values, unreadable = parse_numbers(respell(cells, bare), *spelling)
    return convert(values, unit) if unit else values, unreadable


@dataclass(frozen=True)
class _Reading:
    table: Table
    settings: ReadOptions
    kinds: dict[int, str]  # each column's variable or role
    dated: Rows
    is_log: bool  # of water, and finer than daily: one bad line does not stop it
    notes: list[str]

    def measurements(self) -> tuple[Measured, dict[int, Rows]]:
        """Each measured column's values, and its failed readings."""
        table, values, failed = self.table, {}, {}
        roles = {kind: column for column, kind in self.kinds.items()}
        measured = [column for column, kind in self.kinds.items() if kind in VARIABLES]
        short = doubtful_rows(table, measured) if self.settings.short_rows == "skip" else None
        for column in measured:
            values[column], failed[column] = self._column(column, short)
        self.notes.extend(skipped(SHORT, [] if short is None else table.lines[short]))
        if {"shortwave_wm2", "day_length_s"} <= roles.keys():  # Daymet's is the mean of the daylight hours
            seconds = parse_numbers(table.columns[roles["day_length_s"]], self.settings.decimal or ".")[0]
            values[roles["shortwave_wm2"]] = values[roles["shortwave_wm2"]] * seconds / 86_400
        for low, high in (map(roles.get, pair) for pair in _EXTREMES):
            if low is not None and high is not None and (crossed := values[low] > values[high]).any():
                problem = f"{quoted(table.labels[low])} is above {quoted(table.labels[high])}"
                if crossed.sum() > (values[low] <= values[high]).sum() / 4:
                    raise table.error(crossed, f"{problem}; check their `units` and `columns`")
                values |= {column: np.where(crossed, np.nan, values[column]) for column in (low, high)}
                self.notes.extend(skipped(f"for these two values, as {problem}", table.lines[crossed]))
        return values, failed

    def _column(self, column: int, short: Rows | None) -> tuple[Values, Rows]:
        """Text among the numbers stops a table. In a log it is a failed reading, if most are valid."""
        table, label, kind = self.table, quoted(self.table.labels[column]), self.kinds[column]
        values, unreadable = column_values(table, column, kind, self.settings)
        flag = companion(table, column, FLAG, [i for i, role in self.kinds.items() if role == "flag"])
        if flag is not None:
            bad = rejected(table, flag, kind, self.settings.bad_flags) & table.filled(column)
            values, unreadable = np.where(bad, np.nan, values), unreadable & ~bad
            why = f"as {label} has a flag such as {quoted(table.cell(int(bad.argmax()), flag))}"
            self.notes.extend(skipped(why, table.lines[bad]))
        if short is not None:
            values, unreadable = np.where(short, np.nan, values), unreadable & ~short
        if unreadable.any() and (unreadable := unreadable & self.dated).any():
            cell = quoted(table.cell(int(unreadable.argmax()), column))
            if not self.is_log or unreadable.sum() > self.dated.sum() / 2:
                remedy = f"correct the cell or, if it means no value, list it in {setting('missing', cell)}"
                raise table.error(unreadable, f"{cell} under {label} is not a number; {remedy}")
            self.notes.extend(skipped(f"as {label} is not a number, such as {cell}", table.lines[unreadable]))
        return values, unreadable if short is None else unreadable | short

    def report_undated(self, values: Measured, stamps: pa.ChunkedArray) -> None:
        """A row without a date may be a remark, a total or the header again. It may not hide a value."""
        rest = self.table.only(undated := ~self.dated)
        lost = np.any([~np.isnan(column[undated]) for column in values.values()], axis=0)
        lost &= ~np.any([where(column, is_remark) for column in rest.columns[:4]], axis=0)
        if lost.sum() > (max(2, GARBLED_SHARE * len(undated)) if self.is_log else 0):
            text = plain(str(stamps.filter(undated)[int(lost.argmax())].as_py() or ""))
            problem = f"{quoted(text)} is not a date" if text else "there are values and no date or time"
            raise rest.error(
                lost, f"{problem}; correct or delete the row, or give `date_format` or `last_line`"
            )
        filled = np.any([where(column, bool) for column in rest.columns], axis=0)
        self.notes.extend(skipped("as remarks, totals or headings", rest.lines[filled & ~lost]))
        self.notes.extend(skipped("as the time cannot be read", rest.lines[lost]))

    def labels(self, roles: clocks.Roles) -> dict[str, pd.Series]:
        table, named = self.table, ("station_name", "station", "probe", "fault")
        labels = {x.removesuffix("_name"): _categories(table.columns[roles[x]]) for x in named if x in roles}
        if "station" in labels and (nameless := labels["station"].isna().to_numpy() & self.dated).any():
            raise table.error(nameless, "the row names no station; fill it in on every row")
        if "position_m" in roles:
            mark = "," if holds(table.columns[roles["position_m"]], b",") else "."
            metres, unreadable = parse_numbers(table.columns[roles["position_m"]], mark)
            if (unreadable & self.dated).any():
                raise table.error(unreadable & self.dated, "the position is not a number; correct the cell")
            labels["position_m"] = pd.Series(metres)
        return labels

    def by_probe(self, keys: pd.DataFrame, values: Measured, failed: dict[int, Rows]) -> pd.DataFrame:
        """The dated rows, once for each column of water temperature. Other variables go with the first."""
        water, others = [column for column in values if self.kinds[column] == WATER], dict[str, Values]()
        for kind, own in ((self.kinds[column], own) for column, own in values.items() if column not in water):
            others[kind] = np.where(np.isnan(others[kind]), own, others[kind]) if kind in others else own
        prefix = keys["probe"].astype(str).fillna("") + " " if "probe" in keys and water[1:] else ""
        positions = [distance_of(self.table.headings[column]) for column in water]
        shared, frames = {name: keys[name] for name in keys.columns}, list[pd.DataFrame]()
        for column, position in zip(water, positions, strict=True):
            frame = pd.DataFrame({**shared, WATER: values[column], **others}, copy=False)
            if name := self.settings.probe_names.get(self.table.labels[column]):
                frame["probe"] = prefix + name
            if None not in positions:
                frame["position_m"] = position
            _mark(frame, failed[column], "unreadable")
            frames, others = [*frames, frame], {}
        frames = frames or [pd.DataFrame({**shared, **others}, copy=False)]
        return pd.concat([frame if self.dated.all() else frame[self.dated] for frame in frames])


def _categories(cells: pa.ChunkedArray) -> pd.Series:
    texts, index = distinct(cells)  # categories sort quickly, and `settle` makes them text
    return pd.Series(pd.Categorical(pd.array([plain(x) or None for x in texts.tolist()], "str"))[index])


def _mark(frame: pd.DataFrame, rows: Rows, fault: str) -> None:
    if rows.any():
        known = frame.reindex(columns=["fault"])["fault"].astype("str")
        frame["fault"] = known.mask(rows & known.isna(), fault)


def _daily_means(rows: pd.DataFrame) -> pd.DataFrame:
    """Readings that have a date and no time of day, as one row a day. Its index is that of its first."""
    by_day = rows.assign(row=rows.index).groupby([key for key in rows if key not in VARIABLES], dropna=False)
    days = by_day.agg({name: VARIABLES[name].daily for name in VARIABLES if name in rows})
    return days.where(by_day.count() > 0).reset_index().set_axis(by_day["row"].first().to_numpy())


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
    texts = [table.columns[column] for column in range(width) if doubtful.any() and not numeric[column]]
    moved = [where(cells, _QUANTITY.fullmatch) for cells in texts]
    doubtful &= ~where(table.columns[0], is_remark)
    return np.asarray(doubtful & np.any([*filled, *moved], axis=0))


def ask_about_short_rows(table: Table, rows: Rows, plan: Plan) -> None:
    line, more = table.lines[int(rows.argmax())], f", as do {rows.sum() - 1} more" if rows.sum() > 1 else ""
    question = f"line {line} has fewer cells than other rows{more}, so values may be under wrong headings"
    plan.ask(question, {"short_rows": "trimmed if only their last cells are missing; skip to leave them out"})
