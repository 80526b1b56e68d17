"""The user's own outlook: which run stands on a day, and those kept to learn its error from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pandas as pd

from rivertemp_pipeline.config.forecast import OutlookFile, OutlookSettings
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.outlook_days import FLOW, FORECAST, SPREADS
from rivertemp_pipeline.forecasting.outlook_files import OutlookFiles, Runs
from rivertemp_pipeline.forecasting.weather import LEADS, LONGEST_HOLE_DAYS, LONGEST_LEAD, Outlook, as_runs
from rivertemp_pipeline.lake.parquet import to_parquet
from rivertemp_pipeline.lake.record import Provenance, sha256
from rivertemp_pipeline.lake.store import short_hash
from rivertemp_pipeline.schemas import AIR, MEASURED, STATION, WEATHER, Column, Table
from rivertemp_pipeline.sources.protocol import RawFile
from rivertemp_pipeline.sources.weather_forecasts import PAST_DAYS
from rivertemp_pipeline.stages.workspace import Workspace
from rivertemp_pipeline.windows import DAY

OUTLOOKS = Table(
    "outlooks",
    "The outlook that each day's forecast was given, before its bias was removed.",
    {
        "station": STATION,
        "today": Column("date", "The day of the forecast"),
        "issued": Column("date", "The day before the outlook's first day ahead"),
        "date": Column("date", "The day that it forecasts"),
        "digest": Column(
            "text", "A hash of its weather, used to detect an outlook that has not been updated"
        ),
        "raw": Column("text", "The raw file that it came from"),
        **{name: MEASURED[name] for name in FORECAST},
        **{
            spread: Column("number", f"The members' standard deviation of {name}", optional=True)
            for name, spread in SPREADS.items()
        },
    },
    keys=("station", "today", "date"),
)
VALUES = [*FORECAST, *SPREADS.values()]


@dataclass(frozen=True)
class Supplied:
    outlook: Outlook | None = None
    files: Sequence[RawFile] = ()
    pinned: Sequence[str] = ()  # those of `files` that the lake must keep for the forecast
    warnings: Sequence[str] = ()


@dataclass
class OwnOutlooks:
    """One round's outlooks. Only a round that `keeps` its forecasts writes to the lake."""

    workspace: Workspace
    settings: OutlookSettings | None
    keeps: bool = False
    run: str | None = None
    written: set[str] = field(default_factory=set)  # the stations whose kept outlooks have changed

    def __post_init__(self) -> None:
        self.files = OutlookFiles(self.workspace)

    def require(self, stations: Sequence[str]) -> None:
        """Raise unless the outlook can be read, and has values for one of these stations."""
        assert self.settings is not None
        for station in stations[:-1]:
            with suppress(RivertempError):
                self.files.runs(self.settings, station, self.keeps)
                return
        self.files.runs(self.settings, stations[-1], self.keeps)

    def on(self, station: str, today: pd.Timestamp, is_over: bool, hindsight: bool = False) -> Supplied:
        """The outlook that stood on `today`. On a day that `is_over`, that is the one kept then, if any.

        With `hindsight`, a file that does not say when it was made may stand in for such a day.
        """
        if (settings := self.settings) is None:
            return Supplied()
        warnings, notes = list[str](), list[str]()
        try:
            kept = self._kept(station)
        except RivertempError as error:
            kept, warnings = OUTLOOKS.empty(), [f"the outlook's error is estimated again, since {error}"]
        own, faults = self._read(settings, station, "the outlook", self.keeps)
        if own.for_others and not (is_over and (kept["today"] == today).any()):
            return Supplied()
        archive, more = self._read(settings.archive, station, "the outlook's archive", keep=False)
        given = own.days[own.days["issued"] <= today] if own.dated else own.days
        history = pd.concat(
            [archive.days, given if own.dated else None, kept[kept["today"] <= today]], ignore_index=True
        )

        if not is_over and len(given):
            run = _as_seen(_newest(given), today, kept)
            self._keep(station, today, kept, run)
        else:
            run = _newest(history[history["issued"] < today])
            starts_in_time = given["date"].between(today, today + LONGEST_HOLE_DAYS * DAY).any()
            if is_over and (run["today"] == today).any():
                faults = []  # today's file is not that day's
            elif hindsight and starts_in_time and not own.dated:
                run = _as_seen(given, today, kept.head(0))
                if given["issued"].max() > today:
                    notes.append("the outlook does not say when it was made, so it may know later days")
        warnings += [*faults, *more]
        if run.empty:
            return Supplied(warnings=warnings or [f"there is no outlook that was made by {today:%Y-%m-%d}"])
        history = history[history["issued"] < run["issued"].iloc[0]].sort_values("issued", kind="stable")
        outlook = Outlook(_by_date(run, history, today), as_runs(history), settings.error_c, notes)
        path = run["raw"].iloc[0]
        files = [*archive.files, *(own.files if own.files and own.files[-1].path == path else ())]
        if path not in (file.path for file in files):
            files.append(RawFile(path.rpartition("/")[2], path, "an outlook that was kept earlier"))
        # A file of many runs grows every day, and to pin each version would cost the square of its size.
        pinned = [path] * (
            self.keeps and not is_over and own.days["issued"].nunique() == 1 and len(given) > 0
        )
        return Supplied(outlook, files, pinned, [*warnings, *_shortcomings(run, today)])

    def _read(
        self, source: OutlookFile | None, station: str, what: str, keep: bool
    ) -> tuple[Runs, list[str]]:
        """The runs in the columns of OUTLOOKS, or none; and any warning."""
        none = Runs(OUTLOOKS.empty(), (), dated=False, shared=False)
        if source is None:
            return none, []
        try:
            runs, warnings = self.files.runs(source, station, keep).without_shared_flow()
        except RivertempError as error:
            return none, [f"{what} cannot be used: {error}"]
        if runs.for_others:
            return replace(none, for_others=True), []
        return replace(runs, days=pd.concat([none.days, runs.days.assign(raw=runs.files[-1].path)])), warnings

    def _kept(self, station: str) -> pd.DataFrame:
        lake, path = self.workspace.lake, self.workspace.path(OUTLOOKS.name, station)
        return lake.table(path) if lake.record(path) else OUTLOOKS.empty()

    def _keep(self, station: str, today: pd.Timestamp, kept: pd.DataFrame, run: pd.DataFrame) -> None:
        if not self.keeps:
            return
        lake, path = self.workspace.lake, self.workspace.path(OUTLOOKS.name, station)
        rows = pd.concat([kept[kept["today"] != today], run.assign(station=station, today=today)])
        rows = OUTLOOKS.conform(rows.sort_values(["today", "date"]))
        data, facts = to_parquet(rows, OUTLOOKS), {"rows": len(rows), "columns": list(rows.columns)}
        if not ((record := lake.record(path)) and record.sha256 == sha256(data) and lake.intact(record)):
            lake.write(path, data, Provenance(OUTLOOKS.name, station, run=self.run, facts=facts))
            self.written.add(station)


def _newest(runs: pd.DataFrame) -> pd.DataFrame:
    """The days of the newest run. If it was kept on several days, those of the last."""
    run: pd.DataFrame = runs[runs["issued"] == runs["issued"].max()]
    run = run[run["today"] == run["today"].max()] if run["today"].count() else run
    return run.drop_duplicates("date", keep="last")


def _as_seen(run: pd.DataFrame, today: pd.Timestamp, kept: pd.DataFrame) -> pd.DataFrame:
    """Its days about `today`. A run that is among those `kept` is no newer than it was then."""
    weather = run.set_index("date").filter(WEATHER).dropna(how="all").dropna(how="all", axis="columns")
    digest = short_hash(weather.to_csv().encode())
    first_seen = kept["issued"][kept["digest"] == digest].head(1 if len(weather) else 0)
    run = run.assign(digest=digest, issued=min([run["issued"].iloc[0], today - DAY, *first_seen]))
    near = run["date"].between(today - PAST_DAYS * DAY, today + LONGEST_LEAD * DAY)
    return run[near] if near.any() else run.tail(1)


def _by_date(run: pd.DataFrame, history: pd.DataFrame, today: pd.Timestamp) -> pd.DataFrame:
    """Earlier runs give the weather of the days before this one's first."""
    first = run["date"][run.filter(WEATHER).notna().any(axis="columns")].min()
    before = history[(history["date"] >= today - PAST_DAYS * DAY) & (history["date"] < first)]
    before = before.drop(columns=FLOW, errors="ignore").drop_duplicates("date", keep="last")
    days: pd.DataFrame = before.set_index("date").combine_first(run.set_index("date"))
    days["lead"] = (days.index - days["issued"]).dt.days
    return days.filter(["lead", *VALUES]).dropna(how="all", axis="columns")


def _shortcomings(run: pd.DataFrame, today: pd.Timestamp) -> list[str]:
    """Whether its weather is stale or short, or all of it is over."""
    issued, found = run["issued"].iloc[0], []
    if run["date"].max() < today:
        return [f"the outlook is stale: it ends on {run['date'].max():%Y-%m-%d}"]
    air = run["date"][run.reindex(columns=[AIR])[AIR].notna()]
    if len(air) and (age := (today - DAY - issued).days):
        found.append(
            f"the outlook is stale: it is of {issued + DAY:%Y-%m-%d}, {age} day{'s' * (age > 1)} old"
        )
    if len(air) and air.max() < today + (len(LEADS) - 1) * DAY:
        found.append(f"the outlook is short: its {AIR} ends on {air.max():%Y-%m-%d}")
    return found
