"""Turns the rows under a header into a record: users' tables and loggers' files alike."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import clocks, numbers
from rivertemp_pipeline.readers.columns import are_positions, distance_of, measurements
from rivertemp_pipeline.readers.companions import drop_flagged
from rivertemp_pipeline.readers.errors import listed, pair_setting, quoted, setting, unrelated_unless
from rivertemp_pipeline.readers.grids import Sheet, distinct, plain
from rivertemp_pipeline.readers.headings import Meanings, is_summary, names_only_a_probe, role_of
from rivertemp_pipeline.readers.numbers import Values
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.records import REPEATED, Record, settle, station_key
from rivertemp_pipeline.readers.stamps import looks_like_date
from rivertemp_pipeline.readers.timeline import check_not_monthly, is_daily, read_stamps
from rivertemp_pipeline.readers.units import fold
from rivertemp_pipeline.readers.values import in_our_units, read_values
from rivertemp_pipeline.readers.zones import Times, zone_name
from rivertemp_pipeline.schemas import VARIABLES, WATER

Rows = NDArray[np.bool_]
_STATION_SETTING = pair_setting("columns", "HEADING", "station")
_GARBLED_SHARE = 0.05  # of a log's lines; more than this is a misreading, not line noise


def read_table(sheet: Sheet, meanings: Meanings, options: ReadOptions) -> Record:
    roles = {m.kind: column for column, m in sorted(meanings.items(), key=lambda e: (-e[1].doubt, -e[0]))}
    naming = [roles[role] for role in ("station", "place") if role in roles and sheet.sample(roles[role], 3)]
    station, stations = next(iter(naming), None), _choose_station(sheet, naming, options.station)
    if stations and not len(sheet.lines):
        return Record(pd.DataFrame(), stations=stations)

    with unrelated_unless(any(meaning.kind in VARIABLES for meaning in meanings.values())):
        stamps, stamp_text, zone = read_stamps(sheet, meanings, options)
        if not (dated := ~np.isnat(stamps.wall)).any():
            raise _not_a_date(sheet, stamp_text, 0)
        if daily := is_daily(stamps.wall, "probe" in roles or "fault" in roles):
            check_not_monthly(stamps.wall, sheet.name)
    unset = clocks.unset_clock(sheet, stamps.wall, "uptime" in roles, "fault" in roles)
    measured = measurements(sheet, meanings, not daily, options)
    drop_flagged(sheet, measured, options.bad_flags)
    values, unreadable, units = read_values(sheet, measured, options)
    is_log = not daily and any(meaning.kind == WATER for meaning in measured.values())
    _check_undated(sheet, dated, values.values(), stamp_text, is_log)
    if sheet.slipped:
        slipped = _slipped(sheet, dated, is_log)
        values = {column: np.where(slipped, np.nan, each) for column, each in values.items()}
    garbled = _garbled(sheet, unreadable, dated, is_log)
    garbled = {column: rows | slipped for column, rows in garbled.items()} if sheet.slipped else garbled

    named = {"station": station, "probe": roles.get("probe"), "fault": roles.get("fault")}
    labels = {key: _text(sheet.columns[column]) for key, column in named.items() if column is not None}
    if "station" in labels and (nameless := labels["station"].isna() & dated).any():
        raise RivertempError(
            f"{sheet.place(int(nameless.argmax()))} names no station; fill it in on every row"
        )
    if "position_m" in roles:
        labels["position_m"] = pd.Series(numbers.column_as_numbers(sheet, roles["position_m"], dated))
    if daily:
        when = {"date": clocks.local_dates(stamps, zone, options.timezone)}
        if re.search(r"\b24:00", str(stamp_text[int(dated.argmax())].as_py())):  # the day that ends then
            when["date"] -= pd.Timedelta(days=1)
    else:
        runs = [column for key, column in labels.items() if key != "fault"]
        when = {"time": clocks.utc_times(sheet, stamps, zone, options.timezone, runs)}
    frame = pd.DataFrame(when | labels, copy=False)
    _mark(frame, unset, "clock_unset")
    values = in_our_units(sheet, measured, values, units, frame)

    probes = _frames_by_probe(sheet, frame, measured, values, garbled)
    frame = pd.concat([probe if dated.all() else probe[dated] for probe in probes])
    lines = frame.index
    frame = settle(
        frame,
        lambda a, b: f"{sheet.name}, lines {sheet.lines[lines[a]]} and {sheet.lines[lines[b]]}",
        "" if station is not None else f", or name the stations' column with {_STATION_SETTING}",
    )
    if "fault" in frame and (repeats := int((frame["fault"] == REPEATED).sum())):
        if repeats > len(frame) / 4 and "fault" not in roles:
            _explain_repeats(sheet, stamps.wall, set(range(len(sheet.columns))) - meanings.keys())
        sheet.notes.append(f"{repeats} readings repeat an earlier stamp with another value, and are marked")
    return Record(frame, sheet.notes, zone_name(zone), stations)


def _explain_repeats(sheet: Sheet, wall: Times, unread: set[int]) -> None:
    """So many stamps repeat that it may be no fault of the clock: refuses the table if it shows why."""
    times = pd.DatetimeIndex(wall)
    if set(times.hour.dropna()) == set(range(1, 13)):
        raise RivertempError(f"{sheet.name} has a 12-hour clock without AM and PM; export it with 24 hours")
    for column in sorted(unread):
        texts, index = distinct(sheet.columns[column])
        if (
            len(texts) <= len(times) / 2
            and pd.MultiIndex.from_arrays([times, index]).duplicated().mean() < 0.05
        ):
            raise RivertempError(
                f"{sheet.name} has several rows for each time, which {quoted(sheet.label(column))} tells "
                "apart; say if it is a station or a probe with "
                f"{pair_setting('columns', sheet.label(column), 'station')}"
            )


def _text(cells: pa.ChunkedArray) -> pd.Series:
    """As categories, which sort quickly; `settle` makes them text."""
    blocks = [distinct(chunk) for chunk in cells.chunks]  # one at a time, so no wide index spans the record
    spellings = [plain(text) or None for texts, _ in blocks for text in texts.to_pylist()]
    names = pd.Categorical(pd.array(spellings, dtype="str"))
    lookups = np.split(names.codes, np.cumsum([len(texts) for texts, _ in blocks]))
    codes = np.concatenate([lookup.take(index) for lookup, (_, index) in zip(lookups, blocks, strict=False)])
    return pd.Series(pd.Categorical.from_codes(codes, dtype=names.dtype, validate=False))


def _choose_station(sheet: Sheet, columns: list[int], wanted: str | None) -> list[str]:
    """Keeps the rows of the station wanted, by its code or its name, and returns all that there are."""
    if not columns or wanted is None:
        return []
    known, rows = [], np.zeros(len(sheet.lines), dtype=bool)
    for column in columns:
        texts, index = distinct(sheet.columns[column])
        names = list(map(plain, texts.to_pylist()))
        known += [name for name in names if name and name != sheet.headings[column]]
        for key in (str, station_key):
            if not rows.any():
                rows = np.array([key(name) == key(wanted) for name in names], dtype=bool)[index]
    sheet.keep(rows)
    return known


def _mark(frame: pd.DataFrame, rows: Rows, fault: str) -> None:
    if rows.any():
        known = (
            frame["fault"].astype("str") if "fault" in frame else pd.Series(None, frame.index, dtype="str")
        )
        frame["fault"] = known.mask(rows & known.isna(), fault)


def _check_undated(
    sheet: Sheet, dated: Rows, values: Iterable[Values], stamp_text: pa.ChunkedArray, is_log: bool
) -> None:
    """A row without a date may be empty, a remark, a total or the header again; it may not hide a value."""
    if dated.all():
        return
    rows = np.flatnonzero(~dated)
    valued = np.any([~np.isnan(column[rows]) for column in values], axis=0)
    texts, index = distinct(stamp_text.filter(~dated))
    headed = np.array([text[:1].isalpha() and role_of(text) == "stamp" for text in texts.to_pylist()])[index]
    header = [fold(heading) for heading in sheet.headings if heading]
    for row in rows[headed][:1000]:
        if (cells := [fold(cell) for cell in sheet.row(row) if cell])[1:] and cells != header:
            raise RivertempError(f"{sheet.place(row)}: a table with other headings begins; split the file")
    lost = rows[valued & ~headed]
    for column in sheet.columns[:3]:
        texts, index = distinct(column.take(lost))
        lost = lost[
            np.array(
                [not (text.startswith("#") or is_summary(text)) for text in texts.to_pylist()], dtype=bool
            )[index]
        ]
    if len(lost) > (max(2, _GARBLED_SHARE * len(dated)) if is_log else 0):
        raise _not_a_date(sheet, stamp_text, int(lost[0]))
    if len(lost):
        sheet.notes.append(
            f"{len(lost)} lines have no readable time and are left out; the first is {sheet.lines[lost[0]]}"
        )


def _not_a_date(sheet: Sheet, stamp_text: pa.ChunkedArray, row: int) -> RivertempError:
    text = plain(str(stamp_text[row].as_py() or ""))
    if not text:
        return RivertempError(
            f"{sheet.place(row)}: there are values and no date or time; write them on every row"
        )
    order = (
        f", or give the order with {setting('day_first', 'true')}" if re.match(r"\d\d?[-/.]", text) else ""
    )
    return RivertempError(f"{sheet.place(row)}: {quoted(text)} is not a date; mend or delete the row{order}")


def _slipped(sheet: Sheet, dated: Rows, is_log: bool) -> Rows:
    """A row that may lack a middle cell stops a table, and is a failed reading in a log."""
    rows = np.asarray(sheet.lines.isin(sheet.slipped))
    for row in np.flatnonzero(rows & ~dated).tolist():
        rows[row] = any(map(looks_like_date, sheet.row(row)[:3]))
    if not rows.any():
        return rows
    if not is_log or rows.sum() > max(2, _GARBLED_SHARE * len(rows)):
        raise RivertempError(
            f"{sheet.place(int(rows.argmax()))} has fewer cells than other rows, so its values may stand "
            "under the wrong headings; give it an empty cell, or NA, for each value that it lacks"
        )
    sheet.notes.append(
        f"{rows.sum()} lines lack a cell, perhaps in the middle, and are read as missing; the first is "
        f"{sheet.lines[int(rows.argmax())]}"
    )
    return rows


def _garbled(sheet: Sheet, unreadable: dict[int, Rows], dated: Rows, is_log: bool) -> dict[int, Rows]:
    """Text among the numbers stops a table. In a log it is a failed reading, as long as most are sound."""
    garbled = {column: rows & dated if rows.any() else rows for column, rows in unreadable.items()}
    for column, rows in garbled.items():
        if count := int(np.count_nonzero(rows)):
            row = int(rows.argmax())
            if not is_log or count > dated.sum() / 2:
                raise numbers.refusal(sheet, row, column)
            sheet.notes.append(
                f"{count} cells under {quoted(sheet.label(column))} are not numbers, such as "
                f"{quoted(sheet.cell(row, column))} on line {sheet.lines[row]}, and are read as missing"
            )
    return garbled


def _frames_by_probe(
    sheet: Sheet, keys: pd.DataFrame, measured: Meanings, values: dict[int, Values], garbled: dict[int, Rows]
) -> list[pd.DataFrame]:
    """One frame for each column of water temperature. The other variables go with the first."""
    water = [column for column, meaning in measured.items() if meaning.kind == WATER]
    others = {meaning.kind: values[column] for column, meaning in measured.items() if meaning.kind != WATER}
    names = [measured[column].rest for column in water]
    if len(set(names)) < len(names) or not all(names):
        names = [str(number + 1) for number in range(len(water))]
    if len(water) > 1 and not all(map(names_only_a_probe, names)) and not are_positions(sheet, water):
        sheet.notes.append(
            f"read as probes of one station: {listed(map(sheet.label, water))}; if they are stations, "
            "map the others to `ignore` in each one's `columns`"
        )
    positions = [distance_of(sheet.headings[column]) for column in water]
    shared, frames = {name: keys[name] for name in keys.columns}, []
    for column, name, position in zip(water, names, positions, strict=True):
        frame = pd.DataFrame({**shared, WATER: values[column], **others}, copy=False)
        if len(water) > 1:
            frame["probe"] = (
                frame["probe"].astype("str").fillna("") + f" {name}" if "probe" in frame else name
            )
        if None not in positions:
            frame["position_m"] = position
        _mark(frame, garbled[column], "unreadable")
        frames.append(frame)
        others = {}
    return frames or [pd.DataFrame({**shared, **others}, copy=False)]
