"""Trace one published number to its raw files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.seasons import ALL, is_southern, season_of
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.lineage import beneath_row
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.schemas import HYPERPARAMETERS

COUNTS = ("days", "count", "pairs", "stations", "fits")
# The steps of a chain, by the first part of their stages' names. Any other stage is a step of scoring.
STEPS = {
    "predictions": "predictions",
    "fits": "fits",
    "windows": "windows",
    "daily": "cleaned",
    "readings": "cleaned",
    "raw": "raw",
}


def look_up(release: Release, value: str) -> list[str]:
    """The ids of the numbers that print as `value`: the report's if it has any, in its order."""
    shown = [number for number, text in release.printed_numbers() if text == value.strip().replace("−", "-")]
    if shown:
        return list(dict.fromkeys(shown))
    try:
        near = float(value.replace("−", "-"))
    except ValueError:
        raise RivertempError(
            f"'{value}' is neither a number such as 0.749 nor an id such as metrics/..."
        ) from None
    found = []
    for path in release.manifest.tables:
        values = release.numbers(path)
        close = values[np.abs(values - near) <= max(0.5, abs(near))]
        found += [str(number) for number, cell in close.items() if numbers.agrees(value, cell)]
    if not found:
        raise RivertempError(f"no number of the release {release.manifest.tag} prints as {value}")
    return found


def trace(release: Release, number: str) -> dict[str, Any]:
    """The chain of a number, as JSON. Each file in it is checked against its hash."""
    manifest, path = release.manifest, release.table_path(numbers.table_of(number))
    table = manifest.tables[path]
    row, column = numbers.locate(table, release.frame(path), number)
    cells = json.loads(row.dropna().to_json(date_format="iso", double_precision=15))
    files = beneath_row(manifest, path, row.to_dict())
    chain: dict[str, list[dict[str, Any]]] = {step: [] for step in ("scoring", *STEPS.values())}
    for record in sorted(
        files.values(), key=lambda record: (record.stage != manifest.files[path].stage, record.path)
    ):
        data, step = release.read(record.path), STEPS.get(record.stage.partition("/")[0], "scoring")
        if record.stage.startswith("raw/") or record.facts.get("rows") == 0:
            continue
        entry = {"path": record.path, "sha256": record.sha256, "made_at": record.made_at}
        if step == "raw":
            entry |= record.facts
        else:
            entry |= {"station": record.station, "run": record.run, "code": record.code}
        if step == "predictions":
            entry |= _forecasts(release, record, row)
        if step == "fits":
            entry |= {"settings": record.settings.get("model", {}), "task": record.settings.get("task", {})}
            entry |= _scalars(stored.from_bytes(data).notes) if record.path.endswith(".safetensors") else {}
        if step == "windows":
            entry |= {name: record.facts[name] for name in ("rows", "validation_start", "mean", "std")}
        chain[step].append(entry)
    return {
        "id": number,
        "value": None if pd.isna(row[column]) else float(row[column]),
        "printed": numbers.printed(table, column, row[column]),
        "release": {"study": manifest.name, "tag": manifest.tag, "simulated": manifest.study["simulated"]},
        "formula": table.columns[column].meaning,
        "table": table.description,
        "row": {name: cells[name] for name in (*table.keys, *COUNTS, "note") if name in cells},
        **chain,
        "runs": sorted({record.run for record in files.values() if record.run}),
    }


def _forecasts(release: Release, record: Record, row: pd.Series) -> dict[str, Any]:
    """The observed forecasts in a predictions file that fit the row, and the fit that was selected."""
    rows = release.frame(record.path).dropna(subset="observed_c")
    station = next(
        entry for entry in release.manifest.study["stations"] if entry["station"] == record.station
    )
    wanted = {"origin": pd.Timestamp(station["test_start"])} if "date" not in row else {}
    wanted |= row.filter(["origin", "split", "mode", "lead", "date"]).dropna().to_dict()
    for name, value in wanted.items():
        rows = rows[rows[name] == value]
    if pd.notna(season := row.get("season")) and season != ALL:
        rows = rows[season_of(rows["date"], is_southern(station["latitude"])) == season]
    best = rows[rows["selected"]]
    if best.empty:
        return {"rows": 0}
    return {
        "rows": len(best),
        "days": f"{best['date'].min():%Y-%m-%d} to {best['date'].max():%Y-%m-%d}",
        "selected": json.loads(best.iloc[0][list(HYPERPARAMETERS)].dropna().to_json()),
    }


def _scalars(notes: Mapping[str, Any]) -> dict[str, Any]:
    return {"learnt": found} if (found := {k: v for k, v in notes.items() if np.isscalar(v)}) else {}


def describe(chain: Mapping[str, Any]) -> Iterator[str]:
    """A chain as lines for a person."""
    release = chain["release"]
    yield f"{chain['printed']} = {chain['id']}"
    yield f"  in {release['study']} {release['tag']}{', on simulated data' if release['simulated'] else ''}"
    yield f"  value: {chain['value']}"
    yield f"  formula: {chain['formula']}"
    yield f"  table: {chain['table']}"
    yield f"  row: {_pairs(chain['row'])}"
    for step in ("scoring", *dict.fromkeys(STEPS.values())):
        if chain[step]:
            yield f"{step}:"
        for entry in chain[step]:
            yield f"  {entry['path']}  sha256 {entry['sha256'] if step == 'raw' else entry['sha256'][:12]}"
            hidden: Sequence[str] = (
                "path",
                "sha256",
                "station",
                "run",
                "code",
                *(() if step == "raw" else ["made_at"]),
            )
            if details := _pairs({name: value for name, value in entry.items() if name not in hidden}):
                yield f"    {details}"
    yield f"Dagster runs: {', '.join(chain['runs']) or 'none; it was built from Python'}"


def _pairs(values: Mapping[str, Any]) -> str:
    def text(value: Any) -> str:
        if isinstance(value, Mapping):
            return f"({_pairs(value)})"
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    return ", ".join(f"{name} {text(value)}" for name, value in values.items() if value not in (None, {}))
