"""Publish a round: gather each station's part of the feed from the lake, and write the site."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.intervals import covered
from rivertemp_pipeline.evaluation.metrics import select
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.forecasting.issued_store import DECIMALS
from rivertemp_pipeline.forecasting.issuing import Issue, schedule_zone
from rivertemp_pipeline.forecasting.standing import standing
from rivertemp_pipeline.forecasting.tables import FORECASTS, OUTDATED, REFUSED
from rivertemp_pipeline.publishing import feed as feeds
from rivertemp_pipeline.publishing import netcdf
from rivertemp_pipeline.publishing.feed import Feed, Series, StandardOutlook, StationFeed, TrackRecord
from rivertemp_pipeline.publishing.names import station_names
from rivertemp_pipeline.publishing.site.folder import require_free, write_files
from rivertemp_pipeline.publishing.site.pages import INDEX, Pages, page_path
from rivertemp_pipeline.stages.workspace import Workspace
from rivertemp_pipeline.windows import DAY

SHOWN_DAYS, SCORED_DAYS, WEEK = 28, 90, 7
FEWEST_SCORED = 14  # forecasts at a lead
UNREADABLE = (RivertempError, OSError)  # a file that one station lacks must not keep the others off the site

Rows = Sequence[Mapping[Any, Any]]


def site_folder(workspace: Workspace, issues: Sequence[Issue], model: str | None = None) -> Path | None:
    """The study's own, unless the round is a replay or a trial of a named model."""
    return None if model or all(issue.replayed for issue in issues) else workspace.study.site.folder


def feed_of(workspace: Workspace, issues: Sequence[Issue], every_station: bool = False) -> Feed:
    """With `every_station`, one that was not in the round comes with the forecast that stands there."""
    study, by_station = workspace.study, {issue.station: issue for issue in issues}
    names = station_names({entry.station: entry.name for entry in study.stations})
    now, zone, stations = datetime.now(UTC).replace(microsecond=0), schedule_zone(study), []
    for station in workspace.stations if every_station else by_station:
        issue = by_station.get(station)
        with suppress(*UNREADABLE):
            issue = issue or standing(workspace, station)
        stations.append(_station(workspace, station, names[station], zone, issue))
    return Feed(
        generator=feeds.signature(study.name, feeds.FILE),
        study=study.name,
        title=study.title or study.name,
        simulated=study.simulated,
        generated_at=now,
        alert_probability=study.operations.alert_probability,
        stations=stations,
    )


def write_site(workspace: Workspace, issues: Sequence[Issue], folder: Path, made: Feed | None = None) -> Path:
    """The pages of all the study's stations, the feed and the NetCDF file. It returns the overview.

    `made` is the feed of these issues, if the caller has it already.
    """
    study = workspace.study
    with workspace.lake.lock(f"site-{study.name}"):
        require_free(folder, study.name, workspace.stations)
        whole = len(issues) == len(study.stations)
        feed = made if made and whole else feed_of(workspace, issues, every_station=True)
        pages = Pages(feed, study.site)
        files: dict[str, Callable[[], bytes]] = {
            **{page_path(station.station): partial(pages.station, station) for station in feed.stations},
            **({netcdf.FILE: partial(netcdf.to_netcdf, feed)} if netcdf.has_forecasts(feed) else {}),
            feeds.FILE: lambda: feed.to_json().encode(),
            INDEX: pages.overview,
        }
        write_files(folder, study.name, files)
    return folder / INDEX


def _station(workspace: Workspace, station: str, name: str, zone: str, issue: Issue | None) -> StationFeed:
    study, entry = workspace.study, workspace.study.by_station[station]
    clock = ZoneInfo(entry.timezone or zone)
    rows, chances = (_records(issue.rows), _records(issue.chances)) if issue else ([], [])
    today = rows[0]["today"] if rows else pd.Timestamp(datetime.now(clock).date())
    # A replay shows only what was known on its day.
    days = _observed(workspace, station, today - DAY if issue and issue.replayed else today)
    past = _scored(workspace, station, days.index[-1])
    series = [
        _series(workspace.for_target(target), station, rows, days[target], past) for target in study.targets
    ]
    forecast = {each.target for each in series if each.ahead}
    chances = [row for row in chances if row["target"] in forecast]
    standards = [_standard(each, days[each.variable], chances, today) for each in study.standards_at(station)]
    at_risk = any((each.week_probability or 0) >= study.operations.alert_probability for each in standards)
    known = forecast and all(each.forecast for each in standards if each.applies)
    end = today.date() + timedelta(days=study.site.valid_days)
    return StationFeed(
        **entry.model_dump(include={"station", "group", "latitude", "longitude"}),
        name=name,
        timezone=clock.key,
        today=today.date() if rows else None,
        valid_until=datetime.combine(end, time(), clock).astimezone(UTC) if rows else None,
        at_risk=at_risk if at_risk or known else None,
        series=series,
        standards=standards,
    )


def _records(rows: pd.DataFrame) -> Rows:
    """As plain values, with None for a missing one."""
    columns = {name: [None if pd.isna(value) else value for value in rows[name].tolist()] for name in rows}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _observed(workspace: Workspace, station: str, last: pd.Timestamp) -> pd.DataFrame:
    """The days shown, and the week before them for the seven-day statistics."""
    days = pd.DataFrame()
    with suppress(*UNREADABLE):
        days = workspace.lake.table(workspace.path("daily", station)).set_index("date")
    dates = pd.date_range(end=last, periods=SHOWN_DAYS + WEEK)
    return days.reindex(index=dates, columns=list(workspace.study.targets)).astype(float)


def _shown(dates: pd.Index, **columns: Any) -> list[dict[str, Any]]:
    """The last days that have a value in every column."""
    values = np.column_stack(list(columns.values())).round(DECIMALS)[-SHOWN_DAYS:]
    return [
        {"date": day, **dict(zip(columns, row, strict=True))}
        for day, row in zip(pd.DatetimeIndex(dates).date[-SHOWN_DAYS:], values, strict=True)
        if not np.isnan(row).any()
    ]


def _series(workspace: Workspace, station: str, rows: Rows, water: pd.Series, past: pd.DataFrame) -> Series:
    target = workspace.study.target
    week = [row for row in rows if row["target"] == target and row["status"] != REFUSED]
    first = week[0] if week else {"status": REFUSED, "model": None, "edition": None}
    record = _issued_record(past[past["target"] == target])
    if record is None and week:
        with suppress(*UNREADABLE):
            record = _test_record(workspace, station, first)
    observed = _shown(water.index, value_c=water)
    return Series.model_validate(
        {**first, "target": target, "observed": observed, "forecast": week, "track_record": record}
    )


def _standard(standard: Standard, water: pd.Series, chances: Rows, today: pd.Timestamp) -> StandardOutlook:
    own = [
        row for row in chances if (row["standard"], row["statistic"]) == (standard.name, standard.statistic)
    ]
    limits = standard.limits(pd.DatetimeIndex(water.index))
    return StandardOutlook.model_validate(
        {
            "name": standard.name,
            "statistic": standard.statistic,
            "target": standard.variable,
            "seasons": [season._asdict() for season in standard.seasons],
            "applies": bool(own or standard.limits(pd.date_range(today, periods=WEEK)).count()),
            "week_probability": own[0]["week_probability"] if own else None,
            "observed": _shown(water.index, value_c=standard.values(water.to_numpy()), limit_c=limits),
            "forecast": own,
        }
    )


def _scored(workspace: Workspace, station: str, last: pd.Timestamp) -> pd.DataFrame:
    """The recent forecasts that were issued in time and have been observed. A day's first edition counts."""
    rows = FORECASTS.empty()
    with suppress(*UNREADABLE):
        rows = workspace.lake.table(workspace.path(FORECASTS.name, station))
    recent = rows["date"].between(last - (SCORED_DAYS - 1) * DAY, last) & rows["observed_c"].notna()
    return rows[recent & ~rows["replayed"] & (rows["status"] != OUTDATED)]


def _issued_record(rows: pd.DataFrame) -> TrackRecord | None:
    if len(rows) < FEWEST_SCORED:
        return None
    rows = rows.drop_duplicates(["today", "date"])
    misses = {"mae_c": (rows["predicted_c"] - rows["observed_c"]).abs()}
    by_lead = pd.DataFrame(misses | {"coverage_90_pct": 100 * covered(rows, "q05", "q95")}).groupby(
        rows["lead"]
    )
    return _track_record("issued", by_lead.mean().assign(days=by_lead.size()).reset_index())


def _test_record(workspace: Workspace, station: str, first: Mapping[Any, Any]) -> TrackRecord | None:
    """Not where shipped weights may have seen the test days, since their scores there prove nothing."""
    if first["origin"] and first["persistence_c"] is None:  # a maximum that was derived from the mean's fit
        return None
    lake, model = workspace.lake, workspace.study.models.get(first["model"])
    split = lake.require(workspace.path("origins", station)).facts
    if not model or (model.uses_shipped_weights and [split["test_start"], "test"] in split.get("seen", ())):
        return None
    case = {"model": first["model"], "scheme": first["scheme"], "origin": pd.Timestamp(split["test_start"])}
    columns = [*case, "split", "season", "mode", *feeds.LeadScore.model_fields]
    scores = lake.table(workspace.path("scores", station), columns)
    scores = select(scores, **case, split="test", season=ALL, mode="past")
    return _track_record("test", scores[scores["origin"] <= first["today"]])


def _track_record(basis: str, scores: pd.DataFrame) -> TrackRecord | None:
    leads = scores.loc[scores["days"] >= FEWEST_SCORED, list(feeds.LeadScore.model_fields)]
    rows = _records(leads.sort_values("lead").round(DECIMALS))
    return TrackRecord.model_validate({"basis": basis, "leads": rows}) if rows else None
