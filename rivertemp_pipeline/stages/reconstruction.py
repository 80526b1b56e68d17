"""Each station's record with its gaps filled. It looks both ways in time, so no fit or forecast reads it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.config.study import Station, Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.evaluation.ordering import bounded
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.models.pretrained.reconstruction import FEWEST_SHARED_DAYS, reconstruct
from rivertemp_pipeline.models.pretrained.site import SITE_KEYS
from rivertemp_pipeline.schemas import AIR, QUANTILES, STATION, WATER, Column, Table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.workspace import Workspace

NEAREST = 8  # stations are offered as neighbours
MOST_USED = 3  # of them, since each costs as much time as the station itself
FEWEST_GAP_DAYS = 7  # that a neighbour must have observed, to be worth that time

NEIGHBOURS = Table(
    "neighbours",
    "The stations that may help to fill a station's gaps: the nearest that have a water record.",
    {"station": STATION, "neighbour": Column("text", "The other station's id, nearest first")},
    keys=("station", "neighbour"),
)
RECONSTRUCTION = Table(
    "reconstruction",
    "The study's target on every day that has it or has air temperature. No fit or forecast reads it.",
    {
        "station": STATION,
        "date": Column("date", "The local day"),
        **{
            name: Column("number", f"The day's {what}: as observed, or else q50, °C", optional=True)
            for name, what in ((WATER, "mean"), ("water_temp_max_c", "maximum"))
        },
        "filled": Column(
            "boolean", "The value is an estimate. On an observed day each quantile is the value"
        ),
        **{name: Column("number", f"The estimate's {q:.0%} quantile, °C") for name, q in QUANTILES.items()},
    },
    keys=("station", "date"),
)


def stages(study: Study) -> list[Stage]:
    """The neighbours are chosen among the stations that are ready, so one that fails holds up no other."""
    if not study.reconstruction:
        return []
    stage = partial(Stage, kind=Kind.PREDICTIONS)
    return [
        stage(
            name=NEIGHBOURS.name,
            description=NEIGHBOURS.description,
            plan=_plan_neighbours,
            scope="pool",
            deps=["daily"],
            table=NEIGHBOURS,
        ),
        stage(
            name=RECONSTRUCTION.name,
            description=RECONSTRUCTION.description,
            plan=_plan,
            deps=["daily", NEIGHBOURS.name],
            table=RECONSTRUCTION,
        ),
    ]


def nearest(stations: Sequence[Station]) -> dict[str, list[str]]:
    """For each station, up to NEAREST others, by distance or else by their order in group and id."""
    placed, found = [entry for entry in stations if None not in (entry.latitude, entry.longitude)], {}
    if len(placed) > 1:
        from scipy.spatial import KDTree

        _, rows = KDTree(_points(placed)).query(_points(placed), min(NEAREST + 1, len(placed)))
        found = {entry.station: [placed[row] for row in own] for entry, own in zip(placed, rows, strict=True)}
    listed = sorted(stations, key=lambda entry: (entry.group or "", entry.station))
    for place, entry in enumerate(listed):
        first = max(min(place - NEAREST // 2, len(listed) - NEAREST - 1), 0)
        found.setdefault(entry.station, listed[first : first + NEAREST + 1])
    return {
        name: [each.station for each in own if each.station != name][:NEAREST] for name, own in found.items()
    }


def _points(entries: Sequence[Station]) -> np.ndarray:
    """On the unit sphere, where the nearest in a straight line is the nearest over the ground."""
    north, east = np.radians(np.array([(entry.latitude, entry.longitude) for entry in entries], float)).T
    return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def _plan_neighbours(workspace: Workspace, ready: Sequence[str]) -> list[Target]:
    study, daily = workspace.study, {name: workspace.path("daily", name) for name in ready}
    facts = {name: workspace.lake.require(path).facts for name, path in daily.items()}
    counts = {name: own["observed_days"].get(study.target, 0) for name, own in facts.items()}
    # What a neighbour tells is learnt on the days that both have, so a site with no record has none.
    near = nearest([study.by_station[name] for name in ready if counts[name] >= FEWEST_SHARED_DAYS])
    # A record with no gaps to fill needs none, and so does not go stale with them.
    has_gaps = {name: facts[name]["rows"] - counts[name] >= FEWEST_GAP_DAYS for name in ready}
    found = {name: near.get(name, []) if has_gaps[name] else [] for name in ready}
    # With their days as inputs, a build of one station goes on to the stations that it helps.
    return [
        Target(
            workspace.path(NEIGHBOURS.name, station),
            partial(_neighbours, station, names),
            [daily[name] for name in (station, *names)],
            {"neighbours": names},
        )
        for station, names in sorted(found.items())
    ]


def _neighbours(station: str, names: Sequence[str]) -> Product:
    return Product(pd.DataFrame({"station": station, "neighbour": pd.Series(names, dtype="str")}))


def _plan(workspace: Workspace, station: str) -> Sequence[Target]:
    study, lake, daily = workspace.study, workspace.lake, workspace.path("daily", station)
    names = lake.require(workspace.path(NEIGHBOURS.name, station)).settings["neighbours"]
    others = {str(name): workspace.path("daily", name) for name in names}
    site = study.by_station[station].site_for((*SITE_KEYS, "target"), study.target)
    means = workspace.of_the_mean(RECONSTRUCTION.name, station)
    make = partial(_reconstruct, lake, station, daily, others, site, means)
    path = workspace.path(RECONSTRUCTION.name, station)
    return [Target(path, make, [daily, *others.values(), *means], {"site": site, "neighbours": names})]


def _reconstruct(
    lake: Lake,
    station: str,
    daily: str,
    others: Mapping[str, str],
    site: Mapping[str, Any],
    means: Sequence[str],
) -> Product:
    days = lake.table(daily).set_index("date").asfreq("D")
    water, air = (days.reindex(columns=[name])[name] for name in (site["target"], AIR))
    wanted, used = water.isna() & air.notna(), {}
    if wanted.any():
        frames = {name: lake.table(path).set_index("date").asfreq("D") for name, path in others.items()}
        used = {name: frames[name] for name in _most_useful(frames, water, wanted)}
        rows = reconstruct(days, neighbours=used, **site)
    else:
        rows = pd.DataFrame(dict.fromkeys([site["target"], *QUANTILES], water)).assign(filled=False)
    rows = rows[water.notna() | wanted].reset_index().assign(station=station)
    if site["target"] == WATER and MAXIMUM in days:
        highest = pd.DataFrame(dict.fromkeys(QUANTILES, days[MAXIMUM])).reset_index()
        rows = _within(rows, WATER, highest, above=False)
    for of_mean in map(lake.table, means):
        rows = _within(rows, MAXIMUM, of_mean, above=True)
    return Product(rows, facts={"filled_days": int(wanted.sum()), "neighbours_tried": list(used)})


def _within(rows: pd.DataFrame, target: str, bounds: pd.DataFrame, above: bool) -> pd.DataFrame:
    """Keep the estimates on their side of the other target. An observed day keeps its value."""
    rows = bounded(rows, bounds[bounds["date"].isin(rows["date"][rows["filled"]])], ["date"], above)
    return rows.assign(**{target: rows["q50"]})


def _most_useful(neighbours: Mapping[str, pd.DataFrame], water: pd.Series, wanted: pd.Series) -> list[str]:
    """The nearest that overlap the station's record and observed some of its gaps."""
    useful = []
    for name, days in neighbours.items():
        seen = days[str(water.name)].reindex(water.index).notna()
        if (seen & water.notna()).sum() >= FEWEST_SHARED_DAYS and (seen & wanted).sum() >= FEWEST_GAP_DAYS:
            useful.append(name)
    return useful[:MOST_USED]
