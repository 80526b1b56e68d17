"""What a release says of itself. It is stored as the descriptor of a Frictionless data package."""

import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import PureWindowsPath
from typing import Any

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Record, to_json
from rivertemp_pipeline.lake.store import RAW
from rivertemp_pipeline.lake.versions import library_versions
from rivertemp_pipeline.schemas import Column, Table

FORMAT = 1


def exact_source(record: Record) -> str:
    """The hash of the code that made a file, comments and all. The first lakes kept it as `code`."""
    return record.source or record.code


def is_given(path: str) -> bool:
    """Whether it is a raw file or a listing of them. All else in a release is made from these."""
    return path.startswith(f"{RAW}/") or path.split("/")[1:2] == ["raw"]


def stays_inside(path: str) -> bool:
    """Whether a path leads to somewhere below its folder, on any system."""
    return not (PureWindowsPath(path).anchor or ".." in PureWindowsPath(path).parts)


def environment() -> dict[str, str]:
    """What the last bit of a trained weight can depend on, besides rivertemp's own code."""
    from llvmlite.binding import get_host_cpu_name

    machine = {"system": platform.system(), "processor": f"{platform.machine()} {get_host_cpu_name()}"}
    return machine | library_versions()


def first_clash(files: Mapping[str, Record]) -> str | None:
    """Each record names its inputs by hash, and these must be the files beside it."""
    for record in files.values():
        for path, digest in record.parents.items():
            if path not in files or files[path].sha256 != digest:
                return f"{path} is not the file that {record.path} was made from"
    return None


@dataclass(frozen=True)
class Manifest:
    study: Mapping[str, Any]  # resolved, with every default and pinned date spelt out
    tag: str
    created: str
    run: str | None  # the Dagster run that froze it
    environment: Mapping[str, str]
    sources: Sequence[Mapping[str, str]]  # each credit, with its terms
    tables: Mapping[str, Table]  # the published ones, by path, with their contracts as they were
    files: Mapping[str, Record]

    @property
    def name(self) -> str:
        return str(self.study["name"])

    @property
    def report(self) -> str:
        return f"{self.name}/report.html"

    @property
    def table_paths(self) -> dict[str, str]:
        return {table.name: path for path, table in self.tables.items()}

    @property
    def warnings(self) -> list[str]:
        """The checks that warned. One that fails with an error leaves no file to release."""
        found = (
            f"{record.station or record.stage}: {check.message}"
            for record in self.files.values()
            for check in record.checks
            if not check.passed
        )
        return list(dict.fromkeys(found))

    def to_bytes(self) -> bytes:
        resources = [_resource(self.files[path]) for path in sorted(self.files)]
        tables = {
            path: {
                **asdict(table),
                "columns": [[name, asdict(column)] for name, column in table.columns.items()],
            }
            for path, table in self.tables.items()
        }
        own = {"study": self.study, "run": self.run, "environment": self.environment, "tables": tables}
        return to_json(
            {
                "$schema": "https://datapackage.org/profiles/1.0/datapackage.json",
                "name": self.name.lower(),
                "title": self.study["title"] or self.name,
                "version": self.tag,
                "created": self.created,
                "sources": self.sources,
                "resources": resources,
                "rivertemp": {"format": FORMAT, **own},
            }
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Manifest":
        package = json.loads(data)
        own = package["rivertemp"]
        if own["format"] > FORMAT:
            raise RivertempError(
                f"the release has format {own['format']}, newer than {FORMAT}: upgrade rivertemp"
            )
        tables = {
            path: Table(
                table["name"],
                table["description"],
                {name: Column(**column) for name, column in table["columns"]},
                tuple(table["keys"]),
            )
            for path, table in own["tables"].items()
        }
        files = {resource["path"]: _record(resource) for resource in package["resources"]}
        if clash := first_clash(files):
            raise RivertempError(f"the release's manifest has been edited: {clash}")
        name = own["study"]["name"]
        strays = [path for path, record in files.items() if not stays_inside(f"{path}/{record.sha256}")]
        strays += [path for path, table in tables.items() if path != f"{name}/tables/{table.name}.parquet"]
        if strays := strays or sorted({*tables, f"{name}/report.html"} - files.keys()):
            raise RivertempError(
                f"the release's manifest has been edited: {strays[0]} is not a valid path in it"
            )
        return cls(
            own["study"],
            package["version"],
            package["created"],
            own["run"],
            own["environment"],
            package["sources"],
            tables,
            files,
        )


def _resource(record: Record) -> dict[str, Any]:
    """The path, size and hash stand once, where any reader of data packages checks them."""
    own = record.as_dict()
    path, size, digest = own.pop("path"), own.pop("size"), own.pop("sha256")
    standard = {"name": path.lower(), "path": path, "bytes": size, "hash": f"sha256:{digest}"}
    # Without a type, `frictionless validate` guesses a schema for each file, and trips on an empty date.
    return {**standard, "type": "file", "rivertemp": own}


def _record(resource: Mapping[str, Any]) -> Record:
    digest = resource["hash"].removeprefix("sha256:")
    return Record.from_dict(
        {**resource["rivertemp"], "path": resource["path"], "size": resource["bytes"], "sha256": digest}
    )
