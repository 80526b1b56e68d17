"""Recognises a file by its content. Each table in it gets a plan (`inference`) and is read (`applying`)."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import archives, inmet, limits, non_tables, open_meteo, usgs_api
from rivertemp_pipeline.readers.applying import apply_plan
from rivertemp_pipeline.readers.delimited import grid_of_text, to_utf8
from rivertemp_pipeline.readers.errors import OpenQuestions, UnrecognisedError, listed, setting
from rivertemp_pipeline.readers.grids import Grid, Table
from rivertemp_pipeline.readers.header import find_tables, has_known_header
from rivertemp_pipeline.readers.inference import infer_plan
from rivertemp_pipeline.readers.layouts import reshape
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.plan import Part, Plan, as_yaml, open_questions
from rivertemp_pipeline.readers.records import Record, settle, station_key
from rivertemp_pipeline.readers.stamps import MONTHS
from rivertemp_pipeline.readers.workbooks import PARQUET, grid_of_parquet, grids_of_workbook, is_workbook

Parts = Iterable[tuple[str, Callable[[], Record]]]


def read_file(data: bytes, name: str, options: ReadOptions) -> pd.DataFrame:
    """The file's values, before quality control, in the units of `schemas.VARIABLES`.

    Each row has a `time` in UTC or a local `date`, then `station`, `probe`, `position_m` and `fault` where
    the file has them, then a column for each variable. Rows are sorted by station and time. A row counts
    towards the local day of its `time`, so INMET's values for an interval are moved inside it (see
    `inmet`).

    `attrs` has `plan`, as YAML; `notes`, on what was assumed or left out; `timezone`, the file's local zone
    if it states one; and `assumed_celsius`, the heading of each temperature that states no unit.
    """
    return FileReader(options).read(data, name)


@dataclass
class FileReader:
    """Reads one file. Its `plans` stay for display, even if the reading fails."""

    options: ReadOptions
    as_written: bool = False  # INMET's values stay at their stamps
    plans: list[Plan] = field(default_factory=list)

    def plan_as_yaml(self) -> str:
        return as_yaml([plan for plan in self.plans if not plan.unrelated] or self.plans)

    def read(self, data: bytes, name: str) -> pd.DataFrame:
        limits.check_size(name, len(data))
        station = self.options.station
        data = archives.gunzip(data, name) if data.startswith(archives.GZIP) else data
        if data.startswith(archives.ZIP) and not is_workbook(data, name):
            members = archives.members(data, name, self.options.member, station)
            parts = ((path, partial(self._file, each, f"{name}, {path}")) for path, each in members)
            record = _combine(_recognised(parts, name), name, f", or choose with {setting('member', 'NAME')}")
        else:
            record = self._file(data, name)
        plans = [plan for plan in self.plans if not plan.unrelated]
        if any(plan.questions for plan in plans):
            raise OpenQuestions(open_questions(plans))
        if record.frame.empty:
            known, remedy = listed(sorted(set(record.stations))), f"choose with {setting('station', 'NAME')}"
            raise RivertempError(f"{name} has no rows for station '{station}', only for {known}; {remedy}")
        assumed = ((p, key[1]) for p in plans for key, x in p.parts.items() if x == Part("C", "assumed"))
        celsius = {plan.get(("columns", label)): label for plan, label in assumed}
        record.frame.attrs = {"plan": self.plan_as_yaml(), "notes": list(dict.fromkeys(record.notes))}
        record.frame.attrs |= {"timezone": record.timezone, "assumed_celsius": celsius}
        return record.frame

    def _file(self, data: bytes, name: str) -> Record:
        plan, stated = Plan.start(name, self.options), self.options
        if is_workbook(data, name):
            return self._workbook(data, name)
        if data.startswith(PARQUET):
            return self._grid(grid_of_parquet(data, name), plan)
        if data.startswith((*archives.ZIP, archives.GZIP)):
            raise UnrecognisedError(f"{name} is an archive inside an archive; unpack the outer one")
        text = to_utf8(data, plan)
        opening = b"" if stated.header_line or stated.first_line else text[:200].lstrip().lower()
        if b"<Body_xle" in text[:999] or (text.startswith(b"Data file for DataLog") and b"[Data]" in text):
            return self._grid(non_tables.grid_of_solinst(text, plan), plan)
        if opening.startswith((b"<!doctype", b"<html", b"<?xml")) and b"BDMEP" not in text[:9999]:
            raise UnrecognisedError(f"{name} is a web page or XML, not a table; download or export it as CSV")
        if opening.startswith((b"{", b"[{")):
            return self._json(text, plan)
        if re.match(rb"#|agency_cd", opening) and b"agency_cd\tsite_no\t" in text[: 2**22]:
            text = text.replace(b"\tCST\t", b"\t-06:00\t")  # USGS's is Chicago's
        if b"Date/Time,Unit,Value" in text[:9999]:  # an iButton's software does not quote a decimal comma
            text = re.sub(rb"(?m)(,[CF],-?\d+),(\d+\r?)$", rb"\1.\2", text)
        text = non_tables.without_monitor_stamps(text)
        is_capture, is_open = stated.layout == "capture", not (stated.layout or stated.delimiter)
        if is_open and stated.header_line is None and non_tables.is_capture(text):
            is_capture = not has_known_header(grid_of_text(text, plan.copy()), stated)
        return self._grid((non_tables.grid_of_capture if is_capture else grid_of_text)(text, plan), plan)

    def _workbook(self, data: bytes, name: str) -> Record:
        sheets = grids_of_workbook(data, name, self.options.sheet)
        plans = {title: Plan.start(grid.name, self.options) for title, grid in sheets.items()}
        for title, plan in plans.items():
            plan.choose("sheet", title)
        records = _recognised(((t, partial(self._grid, grid, plans[t])) for t, grid in sheets.items()), name)
        frames = {title: each.frame for title, each in records if len(each.frame) or not each.stations}
        if len(frames) > 1 and not all(map(_names_its_period, frames, frames.values())):
            plan = next(plan for plan in reversed(self.plans) if not plan.unrelated)
            plan.ask(f"there are records on several sheets, {listed(frames)}", {"sheet": "one of them"})
            return Record(pd.DataFrame())
        records[0][1].notes += [f"these sheets are read as one record: {listed(frames)}"] * (len(frames) > 1)
        return _combine(records, name)

    def _json(self, text: bytes, plan: Plan) -> Record:
        name, station = plan.name, self.options.station
        if len(text) > limits.MAX_JSON_BYTES:
            raise RivertempError(f"{name} is over the limit of {limits.MAX_JSON_BYTES >> 20} MiB for JSON")
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise RivertempError(f"{name} is incomplete or damaged JSON ({error}); save it again") from None
        for service in (service for service in (usgs_api, open_meteo) if service.recognises(document)):
            if (frame := service.read(document, name)).empty:
                raise UnrecognisedError(f"{name} {non_tables.NO_SERIES}")
            record = Record(frame, frame.attrs.get("notes", []))
            if station and "station" in frame:
                record.stations = list(frame["station"].unique())
                own = frame["station"].map(station_key) == station_key(station)
                record.frame = frame[own].reset_index(drop=True)
            return record
        sites = enumerate(non_tables.grids_of_json(document, name), 1)
        parts = ((f"site {number}", partial(self._grid, grid, plan.copy())) for number, grid in sites)
        return _combine(_recognised(parts, name), name)

    def _grid(self, grid: Grid, plan: Plan) -> Record:
        parts = [(each.name, partial(self._table, each, plan)) for each in find_tables(grid, plan)]
        return _combine(_recognised(parts, grid.name), grid.name)

    def _table(self, table: Table, plan: Plan) -> Record:
        plan, layout = plan.copy(table.name), plan.stated.layout
        if not len(table.lines):
            raise UnrecognisedError(f"{table.name} has no rows of data")
        try:
            if layout == "inmet" or (not layout and inmet.is_inmet(table)):
                table = inmet.infer(table, plan)
            else:
                infer_plan(table := reshape(table, plan), plan)
        except RivertempError as error:  # bad dates make a record broken, but a README was never a record
            raise (UnrecognisedError(str(error)) if plan.unrelated else error) from None
        finally:
            self.plans.append(plan)
        if plan.questions and plan.unrelated:
            raise UnrecognisedError(open_questions([plan]))
        if plan.questions:
            return Record(pd.DataFrame())
        plan.unrelated, settings = False, plan.settings()
        is_inmet = settings.layout == "inmet"
        record = inmet.apply(table, settings, self.as_written) if is_inmet else apply_plan(table, settings)
        record.notes = plan.notes + record.notes
        return record


def _names_its_period(title: str, rows: pd.DataFrame) -> bool:
    """Whether a sheet is called after its rows' year or month, such as `WY 2019-20` or `March 2019`."""
    period = rf"(?:({'|'.join(MONTHS)})[a-zç]{{0,6}}[ ._-]*(?:\d\d)?|wy ?)?(?:(\d{{4}})(?:[_-]\d{{2,4}})?)?"
    if not (match := re.fullmatch(period, title.strip().lower())) or not any(match.groups()) or rows.empty:
        return bool(match and any(match.groups()))
    in_month = not match[1] or (rows.iloc[:, 0].dt.month == MONTHS[match[1]]).mean() > 0.5
    return bool(in_month and (not match[2] or abs(rows.iloc[:, 0].dt.year.median() - int(match[2])) <= 1))


def _recognised(parts: Parts, name: str) -> list[tuple[str, Record]]:
    """The parts that hold records. Unrelated ones are passed over with a note; a broken one stops all."""
    records, unrelated = [], {}
    for label, read in parts:
        try:
            records.append((label, read()))
        except UnrecognisedError as error:
            unrelated[label] = str(error)
    if not records:
        raise UnrecognisedError("\n\n".join([*unrelated.values()][:20]) or f"{name} is empty")
    if unrelated:
        records[0][1].notes.append(f"skipped, no time series found: {listed(unrelated)}")
    return records


def _combine(records: list[tuple[str, Record]], name: str, remedy: str = "") -> Record:
    filled = [(label, record) for label, record in records if not record.frame.empty]
    frames = [record.frame for _, record in filled]
    frame = frames[0] if frames else pd.DataFrame()
    if len(frames) > 1:
        ends = np.cumsum([len(each) for each in frames])

        def place(*rows: int) -> str:
            return f"{name}, " + " and ".join(filled[i][0] for i in np.searchsorted(ends, rows, side="right"))

        frame = settle(pd.concat(frames, ignore_index=True), place, remedy)
    zones = {record.timezone for _, record in filled}
    notes = [note for _, record in records for note in record.notes]
    stations = [station for _, record in records for station in record.stations]
    return Record(frame, notes, zones.pop() if len(zones) == 1 else None, stations)
