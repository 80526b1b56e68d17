"""Infers which columns say when, their format and zone, and what a stamp stands for."""

import itertools
import re

import numpy as np
import pandas as pd
import pyarrow as pa

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.clocks import PLAIN_CLOCK, Roles, has_dates, read_stamps, stamp_cells
from rivertemp_pipeline.readers.errors import UnrecognisedError, coarse, quoted
from rivertemp_pipeline.readers.grids import Table, mostly
from rivertemp_pipeline.readers.headings import MAPPED, Meanings
from rivertemp_pipeline.readers.infer_columns import ask_for_columns, is_ds18b20
from rivertemp_pipeline.readers.options import ORDERS, PARTS, TIME_ROLES
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.stamps import CLOCK, StampCells, looks_like_date
from rivertemp_pipeline.readers.zones import Times, offset_of, to_utc, zone_in

_STAMPS = ("stamp", "date", "time")
_ZONE = re.compile(r"[(\[]?[A-Z]{3,4}(?: ?[-+][\d:]+)?[)\]]?")
_ZONE_LINE = re.compile(
    r"(?i)(?:time ?(?:zone|offset)|utc.?offset|fuso|zeit(?:zone|bezug)|\btimes (?:are|in)\b)(?!.*\bnot\b)(.*)"
)
_MONTH = r"\d{4}[-/.]\d\d?|\d\d?[-/.]\d{4}|[A-Za-zç]{3,9}\.?[-/ ]+(\d\d|\d{4})"
_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
_TIMED = re.compile(r"(?!.*[T ]0?0:00(:00)?$)(.*\d[:h]\d|\d{9}|\d{5}[.,]\d)")  # a stamp with a time of day
_ZONES = "such as America/Bahia, UTC, or Etc/GMT+3 for a fixed UTC-3"
_FIRST_ARDUINO, _HOUR, _DAY = np.datetime64("2005", "us"), np.timedelta64(1, "h"), np.timedelta64(1, "D")


def time_columns(table: Table, meanings: Meanings, plan: Plan) -> dict[str, int]:
    """The column of each of `TIME_ROLES` that the stamps are made of."""
    parts = {m.kind: column for column, m in reversed(meanings.items()) if m.kind in TIME_ROLES[2:]}
    dated = _date_column(table, meanings, not {"year", "day"} <= parts.keys(), plan)
    timed = dated is not None and mostly(table.sample(dated, 50), _TIMED.match)
    clock = None if timed else _clock_column(table, meanings, dated)
    used = ["am_pm", "zone", *(["year", "month", "day", "day_of_year"] if dated is None else [])]
    used += ["minute", "second"] if clock is not None else []
    roles = {role: parts[role] for role in used if role in parts}
    if dated is not None and zone_in(table.headings[dated]) == "UTC+00:00":
        roles.pop("zone", None)  # it belongs to a column of local times
    roles |= {} if dated is None else {"date": dated}
    return roles | ({} if clock is None else {"hour" if clock == parts.get("hour") else "time": clock})


def infer_stamps(table: Table, meanings: Meanings, roles: Roles, plan: Plan) -> Times | None:
    """Fills in the plan's parts for time. Returns the stamps as the clock showed them, if that is settled."""
    kinds = {meaning.kind for meaning in meanings.values()}
    if not has_dates(roles) and not (plan.stated.first_day and roles.keys() & {"time", "hour"}):
        _ask_for_dates(table, meanings, roles, plan)
        return None
    cells = stamp_cells(table, roles, plan.settings())
    formats = _formats(table, roles, cells, plan) if "date" in roles else {}
    stamps = read_stamps(table, roles, plan.settings().model_copy(update=formats))
    if np.isnat(stamps.wall).all():
        example = quoted(next(filter(None, cells.cells[:99].cast(pa.string()).to_pylist()), ""))
        choices = "dmy, mdy, ymd, or a pattern such as '%d%m%Y %H%M'"
        plan.ask(f"line {table.lines[0]}: {example} is not in a known date format", {"date_format": choices})
        return None
    if zone := _stated_zone(table, roles, plan.stated.timezone):
        if plan.stated.clock and offset_of(plan.stated.clock) != offset_of(zone):
            plan.notes.append(f"the file says {zone}, and is read in the `clock` {plan.stated.clock}")
        elif offset_of(zone) and not plan.stated.clock and np.all(np.isnan(stamps.offset)):
            _check_daylight_saving(table, stamps.wall, zone, plan)
        plan.choose("clock", zone)
    if _what_stamps_mean(table, cells, stamps.wall, bool(kinds & {"probe", "fault"}), plan) == "instant":
        _check_clock_was_set(table, stamps.wall, kinds, plan)
        is_stated = plan.parts.keys() & {"clock", "timezone"}
        if not is_stated and (np.isnan(stamps.offset) & ~np.isnat(stamps.wall)).any():
            plan.ask("it has clock times and states no time zone", {"timezone": _ZONES})
    return stamps.wall


def _formats(table: Table, roles: Roles, cells: StampCells, plan: Plan) -> dict[str, str | None]:
    """Chooses or asks for the format of the dates. Returns one that fits, to go on with in either case."""

    def place(row: int) -> str:
        return f"line {table.lines[row]}: {quoted(str(cells.cells[row]))}"

    words = [row[roles["date"]] for row in (table.headings, *table.below) if row[roles["date"] :]]
    formats, row = [plan.get("date_format")], 0
    if formats[0] in (None, *ORDERS):
        fitting, row = cells.formats(" ".join(words))
        if not formats[0] or fitting[0] not in ORDERS:  # an order says nothing of Unix time
            formats = fitting
            plan.parts.pop("date_format", None)
    if not plan.stated.spreadsheet_order and (converted := cells.half_converted(formats)):
        formats, own, row = [converted[0]], converted[1], converted[2]
        problem = f"{place(row)} seems to have had its parts swapped by a spreadsheet"
        if own:
            plan.notes.append(f"{problem}, as have other dates; the swap is undone")
            plan.choose("spreadsheet_order", own)
        else:
            choices = f"dmy, mdy or ymd: how it read them; {formats[0]} if the dates are right as they stand"
            plan.ask(f"{problem}; if you can, use the original file", {"spreadsheet_order": choices})
    if formats[1:]:
        ways = " or the ".join(f"{_FIRST[order]} first" for order in formats)
        choices = f"{' or '.join(formats)} (`day_first: true` is dmy)"
        plan.ask(f"{place(row)} could have the {ways}", {"date_format": choices})
    plan.choose("date_format", formats[0])
    return {"date_format": formats[0], "spreadsheet_order": plan.get("spreadsheet_order")}


def _what_stamps_mean(table: Table, cells: StampCells, wall: Times, is_log: bool, plan: Plan) -> str:
    """One value a day, always at midnight or always at one hour, is daily. A log may just be very short."""
    if plan.stated.stamp_type:
        return plan.stated.stamp_type
    for part in (wall[:5000], wall):  # the first rows mostly settle it
        known = part[~np.isnat(part)]
        if ((hours := known - known.astype("datetime64[D]")) != hours[:1]).any():
            return str(plan.choose("stamp_type", "instant"))
    if (hours[0] or is_log) and np.ptp(known) < 2 * _DAY:
        return str(plan.choose("stamp_type", "instant"))
    days = np.unique(known[:2000].astype("datetime64[D]"))
    if len(days) >= 3 and any(np.ptp(x - x.astype("M8[M]")) < _DAY for x in (days, days + _DAY)):
        raise coarse(table.name)
    # Campbell's loggers stamp a statistic with the end of its interval.
    words = [*table.headings, *itertools.chain(*table.below)]
    statistics = hours[0] < _HOUR and any(re.search(r"(?:^|_)(?:Avg|AVG|Max|Min|Tot)$", x) for x in words)
    campbell = "RECORD" in table.headings or any(row[:1] == ["TOA5"] for row in table.above)
    first = str(cells.cells[int(np.isnat(wall).argmin())])
    if (statistics and campbell) or re.search(r"(?<![\d:])24:00", first):
        plan.notes.append("each daily value is stamped at the end of its day, and is dated the day before")
        plan.choose("stamp_type", "day_ending")
    elif statistics and "TIMESTAMP" in table.headings:
        question = (
            "daily statistics stamped at midnight may belong to the day that begins then, or to the day "
            "that ends then"
        )
        plan.ask(question, {"stamp_type": "day, or day_ending as in Campbell's loggers"})
    return plan.choose("stamp_type", "day") or "day"


def _check_daylight_saving(table: Table, wall: Times, stated: str, plan: Plan) -> None:
    """Some programs head the stamps with the offset of the first, and then follow daylight saving."""
    rows = np.flatnonzero(~np.isnat(wall))
    if len(steps := np.diff(wall := wall[rows])) < 3:
        return
    usual, zone = np.median(steps), plan.stated.timezone
    jumps = np.flatnonzero(np.abs(steps - usual) == _HOUR)
    if zone and len(jumps) and not np.isnat(utc := to_utc(wall, zone)).any():
        is_own = np.timedelta64(offset_of(stated) or 0, "m") in (wall - utc)[[0, -1]]
        if is_own and (np.diff(utc) != usual).sum() < (steps != usual).sum():
            plan.notes.append(
                f"the heading says {stated}, but the timestamps follow daylight saving in {zone}"
            )
            plan.choose("clock", zone)
            return
    # Clocks change early on a Sunday, in spring and in autumn.
    at = pd.DatetimeIndex(np.maximum(wall[jumps], wall[jumps + 1]))
    jumps = jumps[(at.day_of_week == 6) & (at.hour >= 1) & (at.hour <= 4) & at.month.isin([3, 4, 10, 11])]
    if len(jumps) and (4 * len(jumps) >= (steps != usual).sum()):
        question = f"line {table.lines[rows[jumps[0] + 1]]}: the timestamps jump as for daylight saving"
        choices = f"the local zone, such as America/Vancouver; or {stated} if the clock kept its offset"
        plan.ask(f"{question}, though their heading says {stated}", {"clock": choices})


def _check_clock_was_set(table: Table, wall: Times, kinds: set[str], plan: Plan) -> None:
    """A real record may well pass through the year 2000, but not one from an Arduino."""
    first, unset = wall[:1000][~np.isnat(wall[:1000])], False
    early = wall[wall < _FIRST_ARDUINO].astype("datetime64[D]")
    if np.isin(early, np.array(["1970", "2000"], "datetime64[D]")).any():
        unset = "uptime" in kinds or any(is_ds18b20(table.sample(i)) for i in range(len(table.columns))[:20])
    stuck = len(first) >= 100 and (first == first[0]).all() and np.nanmax(wall) == first[0]
    never = unset and not plan.stated.unset_before and not (wall >= _FIRST_ARDUINO).any()
    if "fault" not in kinds and (stuck or never):
        problem = f"the logger's clock was never set or had stopped (at {pd.Timestamp(np.nanmin(wall))})"
        raise RivertempError(
            f"{table.name}: {problem}, so the readings have no valid dates; check it and its battery"
        )
    if unset:
        plan.choose("unset_before", _FIRST_ARDUINO.astype("datetime64[D]").item())


def _stated_zone(table: Table, roles: Roles, near: str | None) -> str | None:
    """From the stamps' headings, their row of units, a column of one zone's name, or a line such as
    `Time zone: UTC`. The zone of any other time above the header, such as the export's, does not count."""
    used, around = [roles[x] for x in ("date", "time", "hour") if x in roles], [*table.above, *table.below]
    statements = [" ".join(table.headings[column] for column in used)]
    statements += [row[i] for row in around for i in used if i < len(row) and _ZONE.fullmatch(row[i])]
    if "zone" in roles and len(names := set(table.sample(roles["zone"]))) == 1:
        statements += [name for name in names if "/" in name]
    for row, below in itertools.pairwise([*around, []]):
        if "timezone" in row[1 : len(below)]:  # Open-Meteo's CSV has a row of keys over a row of values
            statements.append(below[row.index("timezone")])
        elif line := _ZONE_LINE.search(" ".join(row)):
            statements.append(re.sub(r"^[\s:=]*(?=[-+]\d)", "UTC", line[1]))
    statements += ["UTC"] * ({"#YY", "WDIR"} <= set(table.headings))  # NOAA's buoys
    return next(filter(None, (zone_in(text, near) for text in statements)), None)


def _date_column(table: Table, meanings: Meanings, by_content: bool, plan: Plan) -> int | None:
    def holds_dates(column: int) -> bool:
        cells = table.sample(column, 30)
        if mostly(cells, looks_like_date) or (column in meanings and any(map(looks_like_date, cells))):
            return True
        if column not in meanings or not mostly(cells, re.compile(r"\d{5}[\d.,T _Z]*").fullmatch):
            return False
        stamps = StampCells(pa.chunked_array([cells]))
        return bool(np.isnat(stamps.read(stamps.formats()[0][0]).wall).mean() < 0.1)

    def merit(column: int) -> tuple[bool, ...]:
        timed = mostly(table.sample(column, 50), _TIMED.match)
        # A sketch's Unix time is its local clock counted as if it were UTC, so a spelt date is safer.
        spelt = mostly(table.sample(column, 9), looks_like_date)
        return meanings[column].doubt == MAPPED, timed, spelt, timed and bool(zone_in(table.headings[column]))

    headed = sorted(column for column, meaning in meanings.items() if meaning.kind in (*_STAMPS, "day"))
    if dated := list(filter(holds_dates, headed)):
        best = max(dated, key=merit)
        for other in (i for i in dated if i != best and table.headings[i] == table.headings[best]):
            if merit(other) == merit(best) and not table.columns[other].equals(table.columns[best]):
                remedy = f"read each as a source, with `columns` such as `column {other + 1}` ignored"
                raise RivertempError(f"{table.name} has tables side by side; {remedy}")
        return best
    unknown = [column for column in range(len(table.columns)) if column not in meanings and by_content]
    if len(dated := list(filter(holds_dates, unknown))) == 1:
        return dated[0]
    for column in (column for column in headed if meanings[column].kind != "day"):  # in an unknown format
        cells = table.sample(column, 30)
        is_other = not cells or mostly(cells, re.compile(rf"{CLOCK.pattern}|{_MONTH}|[\d.]*").fullmatch)
        if meanings[column].kind == "date" or "%" in (plan.stated.date_format or "") or not is_other:
            return column if not by_content or "year" not in {m.kind for m in meanings.values()} else None
    return None


def _clock_column(table: Table, meanings: Meanings, dated: int | None) -> int | None:
    by_year = any(meaning.kind == "year" for meaning in meanings.values())
    mapped = [column for column, meaning in meanings.items() if meaning.doubt == MAPPED]
    for column in (*mapped, *range(len(table.columns))):
        meaning = meanings.get(column)
        if column == dated or (meaning and meaning.kind not in (*_STAMPS, "hour")):
            continue
        if not meaning and (table.headings[column] or abs(column - (dated or 0)) > 1):
            continue
        cells = table.sample(column, 50)
        plain = meaning and (dated is not None or meaning.kind == "hour" or by_year)
        if mostly(cells, CLOCK.fullmatch) or (plain and mostly(cells, PLAIN_CLOCK.fullmatch)):
            return column
    return None


def _ask_for_dates(table: Table, meanings: Meanings, roles: Roles, plan: Plan) -> None:
    headed = [column for column, meaning in meanings.items() if meaning.kind in (*_STAMPS, "month")]
    by_month = any(mostly(table.sample(column, 30), re.compile(_MONTH).fullmatch) for column in headed)
    if by_month or ("year" in roles and not roles.keys() & {"day", "hour", "time"}):
        raise coarse(table.name)
    if roles.keys() & {"time", "hour"} and not roles.keys() & PARTS[:3]:
        plan.ask("it has clock times and no dates", {"first_day": "the day on which it began, as YYYY-MM-DD"})
        if not plan.stated.timezone:
            plan.ask("it states no time zone", {"timezone": _ZONES})
    elif not "".join(" ".join(table.headings + table.row(0)).split()).isprintable():
        raise UnrecognisedError(f"{table.name} is not text or a workbook; export CSV, or give `encoding`")
    else:
        cause = "no column holds dates or clock times (a logger with no clock, only millis(), gives none)"
        ask_for_columns(table, cause, [i for i in range(len(table.columns)) if i not in meanings], plan)
