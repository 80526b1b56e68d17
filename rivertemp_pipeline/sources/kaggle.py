"""A data set on Kaggle, fetched by the `kaggle` package in a process of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.settings import StudyPath
from rivertemp_pipeline.sources import saved_zips
from rivertemp_pipeline.sources.download import Download, fall_back, is_kept, turn
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.service import (
    DEADLINE_IN_TIMEOUTS,
    NOTES,
    TIMED_OUT,
    Service,
    TransferError,
    timeout_s,
)
from rivertemp_pipeline.sources.table import TableSource

KAGGLE = Service("Kaggle", "RIVERTEMP_KAGGLE_URL", "https://api.kaggle.com")
CHILD = Path(__file__).with_name("kaggle_child.py")
LATEST = "latest"


class KaggleSource(Download, TableSource):
    """A data set on Kaggle, at a pinned version or the latest. Its files are read as any user's tables."""

    kind: str = "kaggle"
    dataset: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,79}/[A-Za-z0-9][A-Za-z0-9_-]{0,79}$")
    version: int | None = Field(None, ge=1)
    path: StudyPath = Field(Path("downloads/kaggle"), validate_default=True)  # for ZIPs saved by hand
    terms: str = "The licence is the one stated on the data set's page at kaggle.com."

    @model_validator(mode="before")
    @classmethod
    def _credit_the_owner(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {"credit": f"The Kaggle data set {given.get('dataset')}", **given}

    def fingerprint(self, site: Site) -> Mapping[str, Any]:
        return saved_zips.stamps([saved_zips.newest_zip(self._folder())])

    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        if saved := saved_zips.newest_zip(self._folder()):
            name = f"{self.dataset.partition('/')[2]}-saved-by-hand.zip"
            return Collected(
                [RawFile(name, lake.keep(saved_zips.read_zip(saved), name, str(saved)).path, str(saved))]
            )
        stem = self.dataset.lower().replace("/", ".")
        note, wanted = f"{NOTES}/kaggle/{stem}.json", str(self.version or LATEST)
        with turn(lake, f"kaggle-{stem}") as part:
            noted = lake.pinned(note) or {}
            files = {
                version: RawFile(**file) for version, file in noted.items() if is_kept(lake, file["path"])
            }
            if self.version is not None and wanted in files:
                return Collected([files[wanted]])
            try:
                version, data = KAGGLE.persist(lake, partial(self._fetch, part, list(files)))
            except TransferError as error:
                once_saved = [file for file in held if Path(file.origin).parent == self._folder()]
                remedy = (
                    f"to do without Kaggle's API, open {self._page(self.version)} in a browser, download the "
                    f"data set as a ZIP, and save it unopened in the folder {self._folder()}"
                )
                last = once_saved or ([files[wanted]] if wanted in files else [])
                return fall_back(KAGGLE, error, site, last, remedy)
            if data is not None:
                files[version] = self._keep(lake, version, data)
            files[wanted] = files[version]
            lake.put(note, to_json({version: asdict(file) for version, file in files.items()}))
        return Collected([files[wanted]])

    def _folder(self) -> Path:
        """Each data set and pinned version has its own, since a browser saves them all as archive.zip."""
        return self.path / (
            self.dataset.lower().replace("/", ".") + (f"-v{self.version}" if self.version else "")
        )

    def _page(self, version: int | str | None) -> str:
        return f"https://www.kaggle.com/datasets/{self.dataset}" + (f"/versions/{version}" if version else "")

    def _keep(self, lake: Lake, version: str, data: bytes) -> RawFile:
        slug, numbered = self.dataset.partition("/")[2], version != LATEST
        name = f"{slug}-v{version}.zip" if numbered else f"{slug}-unknown-version.zip"
        origin = self._page(version if numbered else None)
        return RawFile(name, lake.keep(data, name, origin).path, origin)

    def _fetch(self, part: Path, held_versions: Sequence[str]) -> tuple[str, bytes | None]:
        """The version, and its ZIP unless that is held already."""
        from rivertemp_pipeline.sources.transfer import check_zip

        order = {"dataset": self.dataset, "version": self.version, "held": held_versions}
        order |= {"address": KAGGLE.address, "file": str(part), "limit": limits.MAX_BYTES}
        try:
            part.unlink(missing_ok=True)
            answer = _run_child(order, part)
            data = part.read_bytes() if part.exists() else None
        finally:
            part.unlink(missing_ok=True)
        match answer:
            case {"status": 401 | 403 | 404 as status}:
                which = f"{self.dataset}, version {self.version}," if self.version else self.dataset
                hint = f"{which} may be misspelt, or it is private and needs a valid KAGGLE_API_TOKEN"
                raise TransferError.of_status(status, None, hint)
            case {"status": status}:
                raise TransferError.of_status(status, answer["retry_after"])
            case {"too_large": True}:
                raise TransferError.too_large(limits.MAX_BYTES)
            case {"failure": "ConnectionError" | "ProxyError" | "SSLError" as failure}:
                raise TransferError("cannot be reached", failure)
            case {"failure": failure}:
                raise TransferError("interrupted the transfer", failure)
        if data is not None:
            check_zip(data)
        return str(answer["version"] or LATEST), data


def _run_child(order: dict[str, Any], part: Path) -> dict[str, Any]:
    """The package sets no timeout of its own, so the child is ended once its file stops growing."""
    # VERBOSE makes the package print its Authorization header. -P keeps this very file from shadowing it.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VERBOSE")}
    deadline, size = time.monotonic() + DEADLINE_IN_TIMEOUTS * timeout_s(), 0
    with subprocess.Popen(
        [sys.executable, "-P", str(CHILD), json.dumps(order)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
    ) as child:
        try:
            while True:
                try:
                    output = child.communicate(timeout=timeout_s())[0]
                    break
                except subprocess.TimeoutExpired:
                    before, size = size, part.stat().st_size if part.exists() else 0
                    if size == before or time.monotonic() > deadline:
                        raise TransferError(TIMED_OUT) from None
        finally:
            child.kill()
    if child.returncode != 0:
        hint = "it needs a folder for its settings that it can write to, such as KAGGLE_CONFIG_DIR"
        raise TransferError("was not asked, as the kaggle package did not start", hint, retry=False)
    answer: dict[str, Any] = json.loads(output)
    return answer
