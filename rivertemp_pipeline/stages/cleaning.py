"""From a station's raw files to its flagged readings, and from those to its local days."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from rivertemp_pipeline.cleaning import findings
from rivertemp_pipeline.cleaning.corrections import Correction, parse_corrections
from rivertemp_pipeline.cleaning.days import daily_table
from rivertemp_pipeline.cleaning.flags import passing
from rivertemp_pipeline.cleaning.hemisphere import warms_in_january
from rivertemp_pipeline.cleaning.readings import Feed, flagged_readings, stated_zone
from rivertemp_pipeline.config.study import Station
from rivertemp_pipeline.engine.stage import Product, Stage, StationStage, Target, Workspace
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import DAILY, READINGS, WATER
from rivertemp_pipeline.sources.corrections import CorrectionsSource
from rivertemp_pipeline.sources.inbox import InboxSource
from rivertemp_pipeline.sources.pulls import dated_once, joined
from rivertemp_pipeline.stages.images import images
from rivertemp_pipeline.stages.raw import listed, listing_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# These say where a source's files are and whose, and nothing of how to read them.
NOT_FOR_READING = {"path", "credit", "terms", "optional", "ignore", "settle_s", "quiet_after_h"}


def stages(workspace: Workspace) -> list[Stage]:
    kinds = sorted({source.kind for station in workspace.study.stations for source in station.sources})
    return [
        StationStage(
            name="readings",
            description=READINGS.description,
            deps=[f"raw/{kind}" for kind in kinds],
            plan=partial(_plan_readings, workspace),
            table=READINGS,
            checks=["sources", "ranges"],
        ),
        StationStage(
            name="daily",
            description=DAILY.description,
            deps=["readings"],
            plan=partial(_plan_daily, workspace),
            table=DAILY,
            checks=["gaps"],
        ),
        StationStage(
            name="figures/flags",
            description="The logged water temperature, and the readings that quality control left out.",
            deps=["readings"],
            plan=partial(_plan_figure, workspace),
        ),
    ]


def _plan_readings(workspace: Workspace, station: str) -> Sequence[Target]:
    entry = workspace.study.by_station[station]
    listings = [listing_path(workspace, station, source) for source in entry.sources]
    return [
        Target(
            workspace.path("readings", station),
            partial(_readings, workspace.lake, entry, listings),
            inputs=listings,
            settings={
                "sources": [
                    source.model_dump(mode="json", exclude=NOT_FOR_READING) for source in entry.sources
                ],
                "timezone": entry.timezone,
                "probes": entry.probes,
                "quality": entry.quality,
            },
            code=[
                "cleaning.findings",
                "sources.pulls",
                *(type(source).__module__ for source in entry.sources),
            ],
        )
    ]


def _read(lake: Lake, entry: Station, listings: Sequence[str]) -> tuple[list[Feed], list[Correction]]:
    feeds, corrections = [], list[Correction]()
    listed_for = zip(entry.sources, listings, strict=True)
    for source, listing in sorted(listed_for, key=lambda pair: not isinstance(pair[0], CorrectionsSource)):
        raw: Iterable[tuple[str, bytes]] = ((f.name, lake.read(f.path)) for f in listed(lake, listing))
        if isinstance(source, InboxSource):
            raw = joined(
                dated_once(raw), apart={each.filters.get("file", "").lower() for each in corrections}
            )
        files = [(name, source.read(data, name, entry.site)) for name, data in raw]
        if isinstance(source, CorrectionsSource):
            corrections += [each for name, cells in files for each in parse_corrections(cells, name)]
        else:
            feeds.append(Feed(str(source.label), files, source.variables, source.overlap))
    return feeds, corrections


def _readings(lake: Lake, entry: Station, listings: Sequence[str]) -> Product:
    feeds, corrections = _read(lake, entry, listings)
    clocks = (getattr(source, "timezone", None) for source in entry.sources)
    zone = entry.timezone or stated_zone(feeds) or next(filter(None, clocks), None)
    readings, idle = flagged_readings(feeds, zone, corrections, entry.probes, entry.quality)

    logged = readings[readings["time"].notna()]
    newest = logged[passing(logged) & (logged["variable"] != "supply_v")].groupby("source")["time"].max()
    notes = {
        note: name for feed in feeds for name, rows in feed.files for note in rows.attrs.get("notes", ())
    }
    facts = {
        "timezone": zone if len(logged) else None,
        "logged_water": bool((logged["variable"] == WATER).any()),
        "newest_reading": {label: time.isoformat() for label, time in newest.items()},
        "notes": [f"{name}: {note}" for note, name in notes.items()][:20],
    }
    assumed = [f"{name}: {note}" for note, name in notes.items() if not note.startswith("columns not read")]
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


def _check(name: str, warnings: Sequence[str], otherwise: str) -> Check:
    return Check(name, not warnings, "; ".join(warnings) or otherwise)


def _plan_daily(workspace: Workspace, station: str) -> Sequence[Target]:
    readings = workspace.path("readings", station)
    zone = workspace.lake.require(readings).facts["timezone"]
    precedence = [str(source.label) for source in workspace.study.by_station[station].sources]
    return [
        Target(
            workspace.path("daily", station),
            partial(_daily, workspace.lake, readings, station, zone, precedence),
            inputs=[readings],
            settings={"timezone": zone, "precedence": precedence},
            code=["cleaning.findings", "cleaning.hemisphere"],
        )
    ]


def _daily(lake: Lake, readings: str, station: str, zone: str | None, precedence: Sequence[str]) -> Product:
    flagged = lake.table(readings)
    days = daily_table(flagged, zone, precedence)
    facts = {"warms_in_january": warms_in_january(days.set_index("date"))}
    return Product(days.assign(station=station), [Check("gaps", *findings.gaps(days, flagged))], facts)


def _plan_figure(workspace: Workspace, station: str) -> Sequence[Target]:
    readings = workspace.path("readings", station)
    facts = workspace.lake.require(readings).facts
    if not facts["logged_water"]:
        return []
    return images(
        workspace,
        "figures/flags",
        station,
        draw=partial(_draw, workspace.lake, readings, facts["timezone"]),
        inputs=[readings],
        settings={"timezone": facts["timezone"]},
        code=["publishing.figures.flags"],
    )


def _draw(lake: Lake, readings: str, zone: str) -> "Figure":
    from rivertemp_pipeline.publishing.figures.flags import flagged_water

    return flagged_water(lake.table(readings), zone)
