"""Hourly weather of an automatic station in Brazil, from INMET's yearly ZIPs."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator, Field

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.settings import StudyPath
from rivertemp_pipeline.sources import saved_zips
from rivertemp_pipeline.sources.download import DAY, DatedDownload, fall_back, is_kept, turn
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.service import NOTES, Service, TransferError

INMET = Service("INMET", "RIVERTEMP_INMET_URL", "https://portal.inmet.gov.br/uploads/dadoshistoricos")
BY_HAND_CURRENT_FOR = timedelta(days=30)  # INMET adds a month at a time

log = logging.getLogger("rivertemp")


def _code(given: str) -> str:
    if not re.fullmatch(r"[A-Z][0-9]{3}", given.strip().upper()):
        raise ValueError(
            f"'{given}' is not the code of an automatic station of INMET, such as A413. A conventional "
            "station is not in the yearly ZIPs: order its export at bdmep.inmet.gov.br and list it as a "
            "file"
        )
    return given.strip().upper()


class InmetSource(DatedDownload):
    """Hourly weather of an automatic station of INMET. All stations and studies share each year's ZIP."""

    kind: str = "inmet"
    site: Annotated[str, AfterValidator(_code)] | None = None
    start: date = Field(ge=date(2000, 1, 1))  # no default, since each year is a large download
    path: StudyPath = Field(Path("downloads/inmet"), validate_default=True)  # for ZIPs saved by hand
    credit: str = "Instituto Nacional de Meteorologia (INMET), Brazil"
    terms: str = "Published openly with no stated licence, and without quality control."

    def fingerprint(self, site: Site) -> Mapping[str, Any]:
        years = range(self.start.year, (self.end or _today()).year + 2)
        return saved_zips.stamps(saved_zips.newest_zip(self.path, str(year)) for year in years)

    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        code = self.site or _labelled_code(site)
        # The files run on UTC, so the last local day ends in the next date's rows.
        years = range(self.start.year, (self.last_day(site) + DAY).year + 1)
        files: list[RawFile] = []
        failures: dict[int, TransferError] = {}
        for year in years:
            with turn(lake, f"inmet-{year}") as part:
                archive = Archive(lake, year)
                if saved := saved_zips.newest_zip(self.path, str(year)):
                    archive.take(saved, code)
                try:
                    archive.refresh(part, code)
                except TransferError as error:
                    # A year's first ZIP appears after its January has ended.
                    if error.status != 404 or _today() >= date(year, 4, 1):
                        failures[year] = error
                taken = archive.files(code)
            # A ZIP that is out of reach, or has lost the station, takes nothing away.
            files += taken or [
                f for f in held if f"/{year}.zip#" in f.origin and f"_{code}_" in f.name.upper()
            ]
        if failures:
            failure = TransferError(failures[min(failures)].problem, f"for {', '.join(map(str, failures))}")
            addresses = " ".join(f"{INMET.address}/{year}.zip" for year in failures)
            remedy = (
                "the portal may refuse programs, or computers outside Brazil. In a browser, open "
                f"{addresses} and save each ZIP, unopened and under its own name, in the folder {self.path}"
            )
            return fall_back(INMET, failure, site, files, remedy)
        if not files:
            raise RivertempError(
                f"station {site.station}: INMET's ZIPs of {years[0]} to {years[-1]} hold no station {code}; "
                "check the code, `start` and `end`"
            )
        return Collected(files)

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        from rivertemp_pipeline.readers.reader import read_file

        rows = read_file(data, name, ReadOptions())
        days = rows["time"].dt.tz_convert(site.timezone or "UTC").dt.tz_localize(None).dt.floor("D")
        wanted: pd.Series[bool] = days.between(pd.Timestamp(self.start), pd.Timestamp(self.end or date.max))
        return rows[wanted].reset_index(drop=True)


class Archive:
    """One year's ZIP in the lake, with a note of its version and of the stations taken from it so far."""

    def __init__(self, lake: Lake, year: int) -> None:
        self.lake, self.year = lake, year
        self.url, self.path = f"{INMET.address}/{year}.zip", f"{NOTES}/inmet/{year}.json"
        self.note: dict[str, Any] = lake.pinned(self.path) or {}

    def take(self, saved: Path, code: str) -> None:
        """Take a ZIP that was saved by hand as if it had been downloaded today."""
        stamp = saved_zips.stamps([saved])[str(saved)]
        if stamp != self.note.get("saved") or (self.note.get("by_hand") and not self._serves(code)):
            record = self.lake.keep(saved_zips.read_zip(saved), f"{self.year}.zip", str(saved))
            self.note |= {"zip": record.path, "version": None, "stations": {}, "by_hand": True}
            self._save(saved=stamp, checked=str(_today()))

    def refresh(self, part: Path, code: str) -> None:
        from rivertemp_pipeline.sources.transfer import get_zip

        kept, checked = self._serves(code), self.note.get("checked", "")
        # INMET publishes a year again until December is in it, some days or weeks into the next.
        closed = checked >= f"{self.year + 1}-04-01"
        if kept and (closed or (self.note.get("by_hand") and checked > str(_today() - BY_HAND_CURRENT_FOR))):
            return
        attempt = partial(get_zip, self.url, part, self.note["version"] if kept else None)
        if fetched := INMET.persist(self.lake, attempt):
            log.info(f"INMET: fetched {self.year}.zip, {len(fetched[0]) / 2**20:.1f} MiB")
            record = self.lake.keep(fetched[0], f"{self.year}.zip", self.url)
            self.note |= {"zip": record.path, "version": fetched[1], "stations": {}, "by_hand": False}
        self._save(checked=str(_today()))

    def _serves(self, code: str) -> bool:
        """`rivertemp gc` frees the ZIP, which no study lists, and spares the stations taken from it."""
        return bool(self.note) and (self._taken(code) is not None or is_kept(self.lake, self.note["zip"]))

    def files(self, code: str) -> list[RawFile]:
        """The station's own file is what a study lists, so that a release need not carry all Brazil."""
        from rivertemp_pipeline.readers.archives import members, names

        if (taken := self._taken(code)) is not None:
            return taken
        if not self.note or not is_kept(self.lake, self.note["zip"]):
            return []
        data, files = self.lake.read(self.note["zip"]), []
        present = any(f"_{code}_" in name.upper() for name in names(data, f"{self.year}.zip"))
        for member, content in members(data, f"{self.year}.zip", f"*_{code}_*") if present else ():
            name, origin = PurePosixPath(member).name, f"{self.url}#{member}"
            origin += " (saved by hand)" if self.note.get("by_hand") else ""
            files.append(RawFile(name, self.lake.keep(content, name, origin).path, origin))
        self._save(stations={**self.note["stations"], code: [asdict(file) for file in files]})
        return files

    def _taken(self, code: str) -> list[RawFile] | None:
        noted = self.note.get("stations", {}).get(code)
        if noted is None or not all(is_kept(self.lake, file["path"]) for file in noted):
            return None
        return [RawFile(**file) for file in noted]

    def _save(self, **changes: Any) -> None:
        self.note |= changes
        self.lake.put(self.path, to_json(self.note))


def _today() -> date:
    return datetime.now(UTC).date()


def _labelled_code(site: Site) -> str:
    try:
        return _code(site.labels.get("inmet_site", site.station))
    except ValueError as error:
        raise RivertempError(
            f"station {site.station}: give the INMET source a `site`, or the station table a column "
            f"inmet_site; {error}"
        ) from None
