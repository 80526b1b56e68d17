"""Reads a file of any known format, which it recognises by content and never by name."""

import json
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import (
    archives,
    captures,
    inmet,
    limits,
    open_meteo,
    usgs,
    usgs_api,
    wide,
    workbooks,
)
from rivertemp_pipeline.readers.columns import recognise
from rivertemp_pipeline.readers.companions import widen
from rivertemp_pipeline.readers.delimited import grid_of_text, to_utf8
from rivertemp_pipeline.readers.errors import UnrecognisedError, listed, quoted, setting
from rivertemp_pipeline.readers.grids import Grid
from rivertemp_pipeline.readers.header import find_sheet, has_known_header
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.records import Record, settle, station_key
from rivertemp_pipeline.readers.stamps import names_its_period
from rivertemp_pipeline.readers.tables import read_table

Parts = Iterable[tuple[str, Callable[[], Record]]]


def read_file(data: bytes, name: str, options: ReadOptions, *, as_written: bool = False) -> pd.DataFrame:
    """The file's values, before quality control, in the units of `schemas.VARIABLES`.

    Each row has a `time` in UTC or a local `date`, then `station`, `probe`, `position_m` and `fault` where
    the file has them, then a column for each variable. Rows are sorted by station and time.
    `attrs["notes"]` lists what was assumed or left out, and `attrs["timezone"]` is the file's local zone, if
    it states one. A row counts towards the local day of its `time`, so INMET's values for an interval are
    moved inside it (see `inmet_days`), unless `as_written`.
    """
    limits.check_size(name, len(data))
    if data.startswith(archives.GZIP):
        data = archives.gunzip(data, name)
    if data.startswith(archives.ZIP) and not workbooks.is_workbook(data, name):
        members = archives.members(data, name, options.member, options.station)
        parts = (
            (path, partial(_read, each, f"{name}, {path}", options, as_written)) for path, each in members
        )
        record = _combine(_recognised(parts, name), name, f", or choose with {setting('member', 'NAME')}")
    else:
        record = _read(data, name, options, as_written)
    if record.frame.empty:
        raise RivertempError(
            f"{name} has no rows for station '{options.station}', only for "
            f"{listed(sorted(set(record.stations)))}; choose with {setting('station', 'NAME')}"
        )
    record.frame.attrs = {"notes": list(dict.fromkeys(record.notes)), "timezone": record.timezone}
    return record.frame


def _read(data: bytes, name: str, options: ReadOptions, as_written: bool) -> Record:
    def read_grid(grid: Grid) -> Record:
        sheet = find_sheet(grid, options)
        if inmet.is_inmet(sheet):
            return inmet.read_inmet(sheet, options, as_written)
        if not options.columns:
            wide.check_a_row_per_time(sheet)
        widen(sheet, options.columns)
        meanings = recognise(sheet, options, usgs.usgs_meaning)
        if wide.stack_stations(sheet, meanings):
            meanings = recognise(sheet, options, usgs.usgs_meaning)
        return read_table(sheet, meanings, options)

    if workbooks.is_workbook(data, name):
        sheets = workbooks.grids_of_workbook(data, name, options.sheet)
        records = _recognised(((title, partial(read_grid, grid)) for title, grid in sheets.items()), name)
        times = {title: record.frame.iloc[:, 0] for title, record in records if not record.frame.empty}
        if len(times) > 1:
            if not all(map(names_its_period, times, times.values())):
                raise RivertempError(
                    f"{name} has records on several sheets, {listed(times)}; choose one with "
                    f"{setting('sheet', quoted(next(iter(times))))}"
                )
            records[0][1].notes.append(f"these sheets are read as one record: {listed(times)}")
        return _combine(records, name)
    if data.startswith(workbooks.PARQUET):
        return read_grid(workbooks.grid_of_parquet(data, name))
    text = _text(data, name)
    if text[:200].lstrip().startswith((b"{", b"[{")):
        document = _document(text, name)
        for service in (usgs_api, open_meteo):
            if service.recognises(document):
                return _of_station(service.read(document, name), name, options.station)
        sites = usgs.grids_of_json(document, name, options.station)
    elif usgs.is_rdb(text):
        sites = usgs.grids_of_rdb(text, name, options.station)
    else:
        text = captures.without_monitor_stamps(text)
        grid = grid_of_text(text, name)
        is_table = not captures.is_capture(text) or has_known_header(grid, options)
        return read_grid(grid if is_table else captures.grid_of_capture(text, name))
    parts = ((f"site {number}", partial(read_grid, grid)) for number, grid in enumerate(sites, 1))
    return _combine(_recognised(parts, name), name)


def _text(data: bytes, name: str) -> bytes:
    if data.startswith((*archives.ZIP, archives.GZIP)):
        raise UnrecognisedError(f"{name} is an archive inside an archive; unpack the outer one")
    if (
        data[:200].lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml"))
        and b"BDMEP" not in data[:9999]
    ):
        raise UnrecognisedError(f"{name} is a web page, not a table; download the data file itself")
    return to_utf8(data, name)


def _document(text: bytes, name: str) -> object:
    if len(text) > limits.MAX_JSON_BYTES:
        raise RivertempError(
            f"{name} is over the limit of {limits.MAX_JSON_BYTES >> 20} MiB for JSON; save shorter periods"
        )
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RivertempError(f"{name} is cut or damaged JSON ({error}); save it again") from None


def _of_station(frame: pd.DataFrame, name: str, station: str | None) -> Record:
    if frame.empty:
        raise UnrecognisedError(f"{name} holds no temperature or discharge; check the site and the period")
    record = Record(frame, frame.attrs.get("notes", []))
    if station and "station" in frame:
        record.stations = list(frame["station"].unique())
        record.frame = frame[frame["station"].map(station_key) == station_key(station)].reset_index(drop=True)
    return record


def _recognised(parts: Parts, name: str) -> list[tuple[str, Record]]:
    """The parts that hold records. Unrelated ones are passed over with a note; a broken one stops all."""
    records, unrelated = [], {}
    for label, read in parts:
        try:
            records.append((label, read()))
        except UnrecognisedError as error:
            unrelated[label] = str(error)
    if not records:
        raise UnrecognisedError(
            "\n\n".join(list(unrelated.values())[:20]) or f"{name} is empty; export it again"
        )
    if unrelated:
        records[0][1].notes.append(f"not read, for want of a record in them: {listed(unrelated)}")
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
    return Record(
        frame,
        [note for _, record in records for note in record.notes],
        zones.pop() if len(zones) == 1 else None,
        [station for _, record in records for station in record.stations],
    )
