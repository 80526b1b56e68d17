"""Read a study from its YAML file and station table."""

import re
import shlex
import unicodedata
from collections.abc import Hashable, Mapping, Set
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.cells import as_dates, as_numbers, read_cells
from rivertemp_pipeline.readers.options import Encoding
from rivertemp_pipeline.settings import Settings, Slug, complaint, unknown

LARGEST_STUDY_BYTES = 10 * 2**20
# Set at the top of a study, these apply to each station that does not set its own.
STATION_DEFAULTS = ("timezone", "test_start", "sources", "quality")
TEXT_COLUMNS = ("station", "name", "group", "timezone", "corrections", "below_dam")
NUMBER_COLUMNS = ("latitude", "longitude", "depth_m", "drainage_area_km2")
SUFFIXES = (".yaml", ".yml")
YAML_RULES = (
    "Indent with spaces and not tabs, and start all keys of one block in the same column. "
    "Put single quotes around a value that holds ': ' or starts with { or *."
)
FULL_NAME = ". The full name goes under `name`"  # the remedy for a station's id
# These keys of a source may name another column of the station table, such as {weather}.
FILLED_KEYS, PLACEHOLDER = ("path", "station", "site", "sheet", "member"), re.compile(r"\{(\w+)\}")


class StationTable(Settings):
    path: Path
    encoding: Encoding | None = None


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_text(self, node: yaml.ScalarNode) -> str:
        return str(node.value)

    def construct_id_or_int(self, node: yaml.ScalarNode) -> int | str:
        # YAML 1.1 would read the gauge number 01426500 as octal, and 06:30 as 390.
        return int(node.value) if re.fullmatch(r"[-+]?(0|[1-9]\d*)", node.value) else str(node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_id_or_int)
# These stay as typed until their key's type is known: the station 12.10 is not 12.1, nor the label NO false.
for _tag in ("timestamp", "float", "bool"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_text)


def load_study(path: Path) -> Study:
    given = _document(path)
    known = [*Study.keys_in_file(), *STATION_DEFAULTS]
    if strays := [key for key in given if key not in known]:
        raise RivertempError(f"{path}: {unknown('key', str(strays[0]), known)}")
    defaults = {key: given.pop(key) for key in STATION_DEFAULTS if key in given}
    folder = records = path.resolve().parent
    if isinstance(named := given.get("stations"), str | dict):
        try:
            table = StationTable.model_validate(named if isinstance(named, dict) else {"path": named})
        except ValidationError as error:
            raise RivertempError(f"{path}: stations: {_explain(error, given)}") from None
        file = folder / table.path.expanduser()
        given["stations"], records = _station_table(file, table.encoding), file.parent
    defaults.setdefault("sources", [str(records / "{station}.csv")])
    if isinstance(given.get("stations"), list):
        labels = (entry.get("labels") for entry in given["stations"] if isinstance(entry, dict))
        columns = {name for each in labels if isinstance(each, dict) for name in each}
        given["stations"] = [_station(entry, defaults, records, columns) for entry in given["stations"]]
    try:
        study = Study.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        raise RivertempError(f"{path}: {_explain(error, given)}") from None
    _refuse_twin_groups(study, path)
    return study


def study_name(path: Path) -> str:
    return str(_document(path).get("name"))


def _station(entry: Any, defaults: Mapping[str, Any], records: Path, columns: Set[str]) -> dict[str, Any]:
    station = {**defaults, **(entry if isinstance(entry, dict) else {"station": entry})}
    sources = station["sources"] if isinstance(station["sources"], list) else [station["sources"]]
    labels = station["labels"] if isinstance(station.get("labels"), dict) else {}
    station["sources"] = [each for source in sources for each in _filled(source, station, labels, columns)]
    if corrections := station.pop("corrections", None):
        station["sources"].append({"kind": "corrections", "path": records / str(corrections)})
    return station


def _filled(
    source: Any, station: Mapping[str, Any], labels: Mapping[str, Any], columns: Set[str]
) -> list[Any]:
    """The source with each `{column}` of the station table filled in, or nothing if a cell for it is empty.

    `{station}` in a path is left to the source. Other braces may be part of a file's name.
    """
    block = dict(source) if isinstance(source, dict) else {"path": source}
    for key in (key for key in FILLED_KEYS if isinstance(block.get(key), str)):
        cells = {name: labels.get(name) for name in columns}
        cells |= {} if key == "path" else {"station": station.get("station")}
        if any(cells.get(name, name) is None for name in PLACEHOLDER.findall(block[key])):
            return []
        block[key] = PLACEHOLDER.sub(lambda match: str(cells.get(match[1], match[0])), block[key])  # noqa: B023
    return [block]


def _refuse_twin_groups(study: Study, path: Path) -> None:
    """'Natural' beside 'natural' would be scored as two groups."""
    spellings: dict[str, str] = {}
    for station in study.stations:
        if group := station.group:
            first = spellings.setdefault(unicodedata.normalize("NFKC", group).casefold().strip(" ."), group)
            if first != group:
                raise RivertempError(
                    f"{path}: station {station.station}: the group '{group}' is spelt '{first}' at an "
                    "earlier station; use one spelling"
                )


def _read(path: Path, what: str) -> bytes:
    try:
        if path.stat().st_size > LARGEST_STUDY_BYTES:
            raise RivertempError(f"the {what} {path} is larger than the limit of 10 MiB")
        return path.read_bytes()
    except OSError as error:
        raise RivertempError(f"the {what} {path} cannot be read: {error.strerror}") from None


def _document(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise RivertempError(f"there is no study file {path.absolute()}; {_nearby(path)}")
    try:
        return _parse(path)
    except RivertempError:
        if path.suffix.lower() in SUFFIXES:
            raise
        raise RivertempError(
            f"{path} is not a study, which is a YAML file that names your records; {_nearby(path)}"
        ) from None


def _nearby(path: Path) -> str:
    """The study files that may have been meant: in or beside `path`, or else in the current folder."""
    for folder in (path, path.parent, Path()):
        found = [
            shlex.quote(str(file))
            for file in sorted([*folder.glob("*"), *folder.glob("assets/*")])
            if file.suffix in SUFFIXES and file.stem not in ("dagster", "workspace")
        ]
        if found:
            return f"did you mean {' or '.join(found[:5])}?"
    return "`rivertemp init DIR` starts one"


def _parse(path: Path) -> dict[str, Any]:
    if not isinstance(document := read_yaml(path, "study file"), dict):
        raise RivertempError(f"{path} is not a study: it needs the keys `name` and `stations`")
    return document


def read_yaml(path: Path, what: str) -> Any:
    try:
        return yaml.load(_read(path, what), _Loader)
    except yaml.reader.ReaderError as error:
        raise RivertempError(
            f"{path} is not UTF-8 text, at position {error.position}; save it as UTF-8"
        ) from None
    except yaml.YAMLError as error:
        problem = str(error).replace('in "<byte string>", ', "")
        raise RivertempError(f"{path} is not valid YAML: {problem}\n{YAML_RULES}") from None
    except RecursionError:
        raise RivertempError(f"{path} is nested too deeply to be a {what}") from None


def _station_table(path: Path, encoding: str | None) -> list[dict[str, Any]]:
    cells = read_cells(_read(path, "station table"), str(path), ("station",), encoding or "")
    if "station" not in cells:
        raise RivertempError(f"{path} has no `station` column; its columns are {', '.join(cells.columns)}")
    if cells.empty:
        raise RivertempError(f"{path} lists no station; give each one a row below the headings")
    labels = [name for name in cells.columns if name not in (*TEXT_COLUMNS, *NUMBER_COLUMNS, "test_start")]
    values = {name: cells[name] for name in TEXT_COLUMNS if name in cells}
    values |= {name: as_numbers(cells[name], str(path)) for name in NUMBER_COLUMNS if name in cells}
    values |= {name: as_dates(cells[name], str(path)).dt.date for name in ("test_start",) if name in cells}
    if unnamed := list(cells.index[cells["station"] == ""]):
        raise RivertempError(f"{path}, line {unnamed[0]}: the row has no station")
    _check_ids(cells["station"].to_dict(), path)
    columns = {
        name: column[column.notna() & (cells[name] != "")].to_dict() for name, column in values.items()
    }
    return [
        {name: column[line] for name, column in columns.items() if line in column}
        | {"labels": {name: row[name] for name in labels if row[name]}}
        for line, row in cells.to_dict("index").items()
    ]


def _check_ids(ids: Mapping[Hashable, str], path: Path) -> None:
    slug = TypeAdapter(Slug)
    for line, station in ids.items():
        try:
            slug.validate_python(station)
        except ValidationError as error:
            raise RivertempError(f"{path}, line {line}: {complaint(error.errors()[0])}{FULL_NAME}") from None


def _explain(error: ValidationError, given: Mapping[str, Any]) -> str:
    """The first problem, since the others often follow from it, at its place in the file."""
    problem = error.errors()[0]
    place = [str(part + 1) if isinstance(part, int) else part for part in problem["loc"]]
    match problem["loc"]:
        case ("stations", int(row), *_):
            place[:2] = [f"station {given['stations'][row].get('station', row + 1)}"]
    if problem["type"].startswith("date_"):
        return ": ".join([*place, f"'{problem['input']}' is not a date; write it as YYYY-MM-DD"])
    if problem["type"] == "float_parsing":
        return ": ".join([*place, f"'{problem['input']}' is not a number; write it as in 12.5, with no unit"])
    remedy = FULL_NAME if problem["loc"][2:] == ("station",) else ""
    return ": ".join([*place, complaint(problem)]) + remedy
