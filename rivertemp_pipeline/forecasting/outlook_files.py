"""Read the files of an outlook, an archive or a plan once, however many stations they hold."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from rivertemp_pipeline.config.forecast import OutlookFile
from rivertemp_pipeline.engine.failures import Failure
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.forecasting.outlook_days import FLOW, FORECAST, impossible, outlook_days, with_eves
from rivertemp_pipeline.lake.store import RAW, short_hash
from rivertemp_pipeline.readers.limits import opened
from rivertemp_pipeline.readers.records import station_key
from rivertemp_pipeline.schemas import DISCHARGE, WEATHER
from rivertemp_pipeline.sources.asset import AssetSource
from rivertemp_pipeline.sources.history import matching
from rivertemp_pipeline.sources.protocol import RawFile, Site
from rivertemp_pipeline.stages.workspace import Workspace
from rivertemp_pipeline.windows import DAY

log = logging.getLogger("rivertemp")


@dataclass(frozen=True)
class Runs:
    """One station's part of the files."""

    days: pd.DataFrame  # see `outlook_days` and `with_eves`
    files: Sequence[RawFile]
    dated: bool  # the files say when each run was made
    shared: bool  # the other stations get the same rows
    for_others: bool = False  # it has no days, since the files hold only the releases of other stations

    def without_shared_flow(self) -> tuple["Runs", list[str]]:
        """Stations may share their weather, but not their discharge. With a warning, if one is left out."""
        if not (self.shared and DISCHARGE in self.days):
            return self, []
        warning = f"the outlook's {DISCHARGE} is not used: add a column `station` to say whose it is"
        return replace(self, days=self.days.drop(columns=FLOW, errors="ignore")), [warning]


@dataclass(frozen=True)
class _Contents:
    files: Sequence[RawFile]
    rows: pd.DataFrame
    zone: str
    places: Mapping[str, Sequence[int]]  # each station's rows, by `station_key`; empty if none is named
    only_releases: bool  # they have no weather, and name no station that the study lacks


@dataclass
class OutlookFiles:
    workspace: Workspace
    _read: dict[tuple[str, str, str | None], _Contents | str] = field(default_factory=dict)  # or why not

    def runs(self, source: OutlookFile, station: str, keep: bool = False) -> Runs:
        """With `keep`, the lake keeps the files as raw ones."""
        study, lake = self.workspace.study, self.workspace.lake
        entry, daily = study.by_station[station], lake.record(self.workspace.path("daily", station))
        zone = entry.timezone or (daily.settings["timezone"] if daily else None) or study.forecast.timezone
        path = str(source.path).replace("{station}", station)
        if (key := (repr(source), path, zone)) not in self._read:
            try:
                self._read[key] = self._contents(source, path, zone, keep)
            except Exception as error:
                self._read[key] = Failure.of(error).reason
        if isinstance(contents := self._read[key], str):
            raise RivertempError(contents)
        rows, places = contents.rows, contents.places
        alone = len(study.stations) == 1 or "{station}" in str(source.path)
        if by_name := len(places) > alone and source.station is None:
            names = (station_key(name) for name in (station, entry.name) if name)
            rows = rows.take(next((places[name] for name in names if name in places), []))
            if rows.empty and contents.only_releases:
                none = rows.reindex(columns=["issued", "date"])
                return Runs(none, contents.files, dated=False, shared=False, for_others=True)
        if rows.empty or (days := outlook_days(rows, contents.zone)).empty:
            raise RivertempError(f"{source.key or path} has no whole day for {station}")
        return Runs(with_eves(days), contents.files, bool(rows["issued"].count()), not (alone or by_name))

    def _contents(self, source: OutlookFile, path: str, zone: str | None, keep: bool) -> _Contents:
        from rivertemp_pipeline.readers.outlooks import read_outlook

        files, parts, notes = [], [], dict[str, str]()
        for file, data in self._bytes(source, path):
            rows = read_outlook(
                data, file.name, source.model_copy(update={"timezone": source.timezone or zone})
            )
            if not any(name in rows for name in FORECAST):
                raise RivertempError(f"{file.name} has no weather and no discharge; name its `columns`")
            wrong = [
                f"{n} impossible values of {name} are left out"
                for name, n in impossible(rows).sum().items()
                if n
            ]
            notes |= dict.fromkeys([*rows.attrs["notes"], *wrong], file.name)
            if keep and source.kind == "file":
                file = replace(file, path=self.workspace.lake.keep(data, file.name, file.origin).path)
            files.append(file)
            parts.append(rows)
        for note, name in notes.items():
            log.warning(f"note: {name}: {note}")
        zone = zone or source.timezone or parts[-1].attrs["timezone"] or "UTC"
        rows = pd.concat(
            [_as_one_run(each, zone) for each in parts] if "*" in path else parts, ignore_index=True
        )
        named = rows.reindex(columns=["station"])["station"]
        keys = named.map({name: station_key(name) for name in named.dropna().unique()})
        places = {str(key): list(map(int, at)) for key, at in rows.groupby(keys).indices.items()}
        return _Contents(
            files, rows, zone, places, rows.filter(WEATHER).empty and places.keys() <= self._keys
        )

    @cached_property
    def _keys(self) -> set[str]:
        stations = self.workspace.study.stations
        return {station_key(name) for entry in stations for name in (entry.station, entry.name) if name}

    def _bytes(self, source: OutlookFile, path: str) -> Iterator[tuple[RawFile, bytes]]:
        if source.key:
            (raw,) = AssetSource(key=source.key).collect(self.workspace.lake, Site(""), []).files
            yield raw, self.workspace.lake.read(raw.path)
            return
        # Excel keeps ~$NAME beside a workbook while it is open.
        for file in [file for file in matching(path) if not file.name.startswith("~$")] or [Path(path)]:
            with opened(file) as contents:
                data = contents.read()
            yield RawFile(file.name, f"{RAW}/{short_hash(data)}/{file.name}", str(file)), data


def _as_one_run(rows: pd.DataFrame, zone: str) -> pd.DataFrame:
    """Among many files, one that does not say when it was made is dated by its days."""
    if rows["issued"].count():
        return rows
    first = rows[rows["station"] == rows["station"].iloc[0]] if "station" in rows else rows
    return rows.assign(issued=with_eves(outlook_days(first, zone))["issued"].max() + DAY)
