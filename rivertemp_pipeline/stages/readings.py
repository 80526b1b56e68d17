"""From a station's raw files to its flagged readings."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import pandas as pd

from rivertemp_pipeline.cleaning import findings
from rivertemp_pipeline.cleaning.corrections import Correction, parse_corrections
from rivertemp_pipeline.cleaning.files import Files
from rivertemp_pipeline.cleaning.flags import passing
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings, stated_zone
from rivertemp_pipeline.cleaning.unit_checks import check_assumed_celsius
from rivertemp_pipeline.config.study import Station, Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers.errors import ROUTINE_NOTES
from rivertemp_pipeline.readers.options import ROLES
from rivertemp_pipeline.schemas import READINGS, VARIABLES, WATER
from rivertemp_pipeline.settings import unknown
from rivertemp_pipeline.sources.corrections import CorrectionsSource
from rivertemp_pipeline.sources.inbox import InboxSource
from rivertemp_pipeline.sources.protocol import Site, Source
from rivertemp_pipeline.sources.pulls import dated_once, joined
from rivertemp_pipeline.sources.registry import SOURCES
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.parsed_files import parse_files
from rivertemp_pipeline.stages.raw import listed, listing_path
from rivertemp_pipeline.stages.workspace import Workspace

# These say where a built-in source's files are and whose, and nothing of how to read them.
NOT_FOR_READING = {"path", "credit", "terms", "optional", "ignore", "settle_s", "quiet_after_h"}
MOST_NAMES = 20  # of the files that are recorded beside one plan


def stages(study: Study) -> list[Stage]:
    kinds = {source.kind: type(source) for station in study.stations for source in station.sources}
    return [
        Stage(
            name="readings",
            kind=Kind.CLEANED,
            description=READINGS.description,
            deps=[f"raw/{kind}" for kind in sorted(kinds)],
            plan=_plan,
            table=READINGS,
            checks=["sources", "ranges"],
            uses=list(kinds.values()),
        )
    ]


def _plan(workspace: Workspace, station: str) -> Sequence[Target]:
    entry = workspace.study.by_station[station]
    listings = [listing_path(workspace, station, source) for source in entry.sources]
    return [
        Target(
            workspace.path("readings", station),
            partial(_readings, workspace.lake, entry, listings),
            inputs=listings,
            settings={
                "sources": [
                    source.model_dump(
                        mode="json", exclude=NOT_FOR_READING if source.kind in SOURCES else None
                    )
                    for source in entry.sources
                ],
                "timezone": entry.timezone,
                "latitude": entry.latitude,
                "probes": entry.probes,
                "quality": entry.quality,
            },
            uses=[type(source) for source in entry.sources],
        )
    ]


def _read(lake: Lake, entry: Station, listings: Sequence[str]) -> tuple[list[Feed], list[Correction]]:
    feeds, corrections = [], list[Correction]()
    listed_for = zip(entry.sources, listings, strict=True)
    for source, listing in sorted(listed_for, key=lambda pair: not isinstance(pair[0], CorrectionsSource)):
        files = listed(lake, listing)
        raw = list(zip((file.name for file in files), lake.read_all([f.path for f in files]), strict=True))
        if isinstance(source, CorrectionsSource):
            cells = ((name, source.read(data, name, entry.site)) for name, data in raw)
            corrections += [each for name, rows in cells for each in parse_corrections(rows, name)]
            continue
        if isinstance(source, InboxSource):
            apart = {each.filters.get("file", "").lower() for each in corrections}
            raw = list(joined(dated_once(raw), apart))
        if source.kind in SOURCES:
            rows = parse_files(lake, listing, source, entry.site, raw)
        else:  # it may read more than its settings say, so nothing of it is reused
            rows = Files.of([(name, _own_rows(source, data, name, entry.site)) for name, data in raw])
        received = dict(sorted((file.name, lake.require(file.path).made_at) for file in files))
        feeds.append(Feed(str(source.label), rows, source.variables, source.overlap, received))
    return feeds, corrections


def _own_rows(source: Source, data: bytes, name: str, site: Site) -> pd.DataFrame:
    rows = source.read(data, name, site)
    if problem := _why_not_readings(rows):
        raise RivertempError(f"{type(source).__name__}.read, given {name}, {problem}")
    return rows


def _why_not_readings(rows: object) -> str | None:
    """What is wrong with the rows that a source of the user's own gave."""
    if not isinstance(rows, pd.DataFrame):
        return f"returns a {type(rows).__name__}, not a data frame"
    stamps = rows.get("time", rows.get("date"))
    if stamps is None or stamps.dtype.kind != "M" or (stamps.dt.tz is None) == ("time" in rows):
        return "must return timestamps: a column `date` with no time zone, or `time` with one"
    for column in rows:
        if column not in (*VARIABLES, *ROLES):
            return f"returns an {unknown('column', str(column), VARIABLES)}"
        if column in VARIABLES and rows[column].dtype.kind not in "fiu":
            return f"returns {column} as {rows[column].dtype}, not as numbers"
    return None


def _readings(lake: Lake, entry: Station, listings: Sequence[str]) -> Product:
    feeds, corrections = _read(lake, entry, listings)
    clocks = (getattr(source, "timezone", None) for source in entry.sources)
    zone = entry.timezone or stated_zone(feeds) or next(filter(None, clocks), None)
    readings, idle = flagged_readings(feeds, zone, corrections, entry.probes, entry.quality)
    check_assumed_celsius(feeds, readings, entry.latitude)

    logged = readings[readings["time"].notna()]
    newest = logged[passing(logged) & (logged["variable"] != "supply_v")].groupby("source")["time"].max()
    notes = {note: file.name for feed in feeds for file in feed.files.each for note in file.notes}
    facts = {
        "timezone": zone if len(logged) else None,
        "logged_water": bool((logged["variable"] == WATER).any()),
        "newest_reading": {label: time.isoformat() for label, time in newest.items()},
        "notes": [f"{name}: {note}" for note, name in notes.items()][:20],
        "plans": _plans(feeds),
    }
    assumed = [f"{name}: {note}" for note, name in notes.items() if not note.startswith(ROUTINE_NOTES)]
    notices = [*assumed[:3], findings.positions(readings)]
    if len(logged) and not entry.timezone:
        notices.append(f"the station has no timezone, so its days are those of its files' clock, {zone}")
    if notice := "; ".join(filter(None, notices)):
        facts["notice"] = notice
    checks = [
        _check("sources", [*findings.empty_sources(feeds, readings), *idle], "every source has values"),
        _check("ranges", findings.rejections(readings), f"{len(readings):,} values, and no test rejects any"),
    ]
    return Product(readings.assign(station=entry.station), checks, facts)


def _plans(feeds: Sequence[Feed]) -> list[dict[str, object]]:
    """Each reading plan once, with the files that it read: the thousands of an inbox share a few."""
    files = defaultdict(list)
    for feed in feeds:
        for file in feed.files.each:
            files[feed.label, file.plan].append(file.name)
    return [
        {"source": source, "plan": plan, "count": len(names), "files": names[:MOST_NAMES]}
        for (source, plan), names in files.items()
        if plan
    ]


def _check(name: str, warnings: Sequence[str], otherwise: str) -> Check:
    return Check(name, not warnings, "; ".join(warnings) or otherwise)
