"""Trace one published number to its raw files."""

import json
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.seasons import ALL, season_of
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.publishing.report.cells import records
from rivertemp_pipeline.releases.chains import describe
from rivertemp_pipeline.releases.lineage import ReleaseLineage
from rivertemp_pipeline.releases.manifest import exact_source
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.schemas import HYPERPARAMETERS, Table
from rivertemp_pipeline.stages.kinds import Kind, of_a_model
from rivertemp_pipeline.stages.lineage import OF_ALL_MODELS, OF_EVERY_REFIT, is_on_dates
from rivertemp_pipeline.stages.workspace import plain_name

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
MOST_OTHERS = 10


def explain(release: Release, number: str) -> str:
    """The chain of a number, given by its id or as it is printed, as lines for a person."""
    first, *others = matching(release, number)
    lines = list(describe(trace(release, first)))
    if others:
        lines.append(f"\n{len(others):,} other number(s) print as {number}; give an id to trace one:")
    return "\n".join(lines + [f"  {other}" for other in others[:MOST_OTHERS]])


def matching(release: Release, number: str) -> list[str]:
    return [number.strip()] if "/" in number else look_up(release, number)


def look_up(release: Release, value: str) -> list[str]:
    """The ids of the numbers that print as `value`: the report's if it has any, in its order."""
    shown = [number for number, text in release.printed_numbers() if text == value.strip().replace("−", "-")]
    if shown:
        release.read(release.manifest.report)
        return list(dict.fromkeys(shown))
    try:
        given = Decimal(value.replace("−", "-"))
        near, place = float(given), 10.0 ** int(given.as_tuple().exponent)
    except (ValueError, ArithmeticError):
        raise RivertempError(
            f"'{value}' is neither a number such as 0.749 nor an id such as metrics/..."
        ) from None
    found = []
    for path, table in release.manifest.tables.items():
        rows = release.frame(path)
        cells = rows[numbers.number_columns(table, rows)].astype("float64")
        close = (cells - near).abs() <= place
        values = numbers.numbers(table, rows[close.any(axis="columns")])
        found += [str(number) for number, cell in values.items() if numbers.agrees(value, cell)]
    if not found:
        raise RivertempError(f"no number of the release {release.manifest.tag} prints as {value}")
    return found


def trace(release: Release, number: str) -> dict[str, Any]:
    """The chain of a number, as JSON. Each file in it is checked against its hash."""
    manifest, path = release.manifest, release.table_path(numbers.table_of(number))
    table, rows = manifest.tables[path], release.frame(path)
    row, column = numbers.locate(table, rows, number)
    cells = json.loads(row.dropna().to_json(date_format="iso", double_precision=15))
    lineage = ReleaseLineage(release)
    subject = lineage.subject(path, records(rows.loc[[row.name]])[0], column)
    files = lineage.own(path, subject)
    if damaged := release.damaged(files):
        raise RivertempError(next(iter(damaged.values())))
    scored = _Scored(release, table.name, row, column)
    rivals = [r for r in lineage.with_rivals(path, subject).values() if subject.is_rival(r)]
    return {
        "id": number,
        "value": None if pd.isna(row[column]) else float(row[column]),
        "printed": numbers.printed(table, column, row[column]),
        "release": {"study": manifest.name, "tag": manifest.tag, "simulated": manifest.study["simulated"]},
        "formula": table.columns[column].meaning,
        "table": table.description,
        "row": {name: cells[name] for name in (*table.keys, *COUNTS, "note") if name in cells},
        "by_station": _by_station(table, rows, row, column),
        **_steps(release, path, files, scored),
        "whole_grid": scored.whole_grid,
        "compared_with": sorted({record.stage.partition("/")[2] for record in rivals}),
        "corrected_for_them": column == OF_ALL_MODELS,
        "runs": sorted({record.run for record in files.values() if record.run}),
    }


def _by_station(table: Table, rows: pd.DataFrame, row: pd.Series, column: str) -> dict[str, dict[str, float]]:
    """The same figure at each station that the row is about."""
    if "station" not in table.keys:
        return {}
    same = row[list(table.keys)].drop("level", errors="ignore").dropna()
    parts = rows[(rows[same.index] == same).all(axis="columns") & rows["station"].notna()]
    figures = parts.set_index("station").filter(list(dict.fromkeys([column, "days"])))
    return dict(json.loads(figures.to_json(orient="index", double_precision=15)))


class _Scored:
    """Picks out of a predictions file the observed forecasts that a number is about."""

    def __init__(self, release: Release, table: str, row: pd.Series, column: str) -> None:
        self.release, self.row = release, row
        scores = (r for r in release.manifest.files.values() if plain_name(r.stage) == "scores")
        # By predictions file, since late maxima have a test_start of their own.
        self.scoring = {path: record.settings for record in scores for path in record.inputs}
        self.dates = None
        if is_on_dates(table, row.to_dict(), column):
            self.dates = release.frame(release.table_path("date_errors"))[["station", "origin", "date"]]
        validated = table == "hyperparameter_sensitivity" or (
            table == "validation" and column != "test_rmse_c"
        )
        self.whole_grid = self.dates is not None or validated or column.startswith("grid_")
        self.every_origin = self.dates is not None or table == OF_EVERY_REFIT
        self.wanted: dict[Any, Any] = {
            "split": "validation" if validated and self.dates is None else "test",
            "mode": "past",
            "lead": 1,
        }
        own = HYPERPARAMETERS if table == "date_errors" else ()
        self.wanted |= row.filter(["origin", "split", "mode", "lead", "date", *own]).dropna().to_dict()

    def rows(self, record: Record) -> pd.DataFrame:
        rows, site = self.release.frame(record.path).dropna(subset="observed_c"), self.scoring[record.path]
        start = pd.Timestamp(site["test_start"])
        for name, value in (self.wanted if self.every_origin else {"origin": start, **self.wanted}).items():
            rows = rows[rows[name] == value]
        if self.dates is not None:
            rows = rows.merge(self.dates[self.dates["station"] == record.station].drop_duplicates())
        elif self.every_origin:
            rows = rows[rows["origin"] >= start]
        if pd.notna(season := self.row.get("season")) and season != ALL:
            rows = rows[season_of(rows["date"], site["southern"]) == season]
        if "month" in self.row:
            rows = rows[rows["date"].dt.to_period("M") == self.row["month"].to_period("M")]
        return rows


def _steps(
    release: Release, table: str, files: Mapping[str, Record], scored: _Scored
) -> dict[str, list[dict[str, Any]]]:
    chain: dict[str, list[dict[str, Any]]] = {step: [] for step in ("scoring", *STEPS.values())}
    readers = defaultdict(list)  # stations may share a raw file, such as one of weather
    for record in files.values():
        for path in record.raw:
            readers[path].append(record.station)
    forecasts = {
        path: scored.rows(record)
        for path, record in files.items()
        if of_a_model(record, Kind.PREDICTIONS) and record.facts["rows"]
    }
    selected = _selected_fits(files, forecasts)
    for path in sorted(files, key=lambda path: (path != table, path)):
        record = files[path]
        step = STEPS.get(plain_name(record.stage).partition("/")[0], "scoring")
        if record.stage.startswith("raw/") or record.facts.get("rows") == 0:
            continue
        entry: dict[str, Any] = {"path": path, "sha256": record.sha256, "made_at": record.made_at}
        if step == "raw":
            entry |= {"stations": sorted(set(map(str, readers[path]))), **record.facts}
        else:
            entry |= {"station": record.station, "run": record.run, "code": exact_source(record)}
        if warnings := [check.message for check in record.checks if not check.passed]:
            entry["warnings"] = warnings
        if step == "predictions":
            days = forecasts[path]["date"]
            entry |= {"rows": len(days) if scored.whole_grid else int(forecasts[path]["selected"].sum())}
            entry |= (
                {"days": days.nunique(), "first": f"{days.min():%F}", "last": f"{days.max():%F}"}
                if len(days)
                else {}
            )
        if step == "fits":
            entry |= {name: record.settings[name] for name in ("origin", "task")}
            entry |= {"settings": record.settings["model"], "selected": path in selected}
            notes = stored.from_bytes(release.read(path)).notes
            entry["learnt"] = {k: v for k, v in notes.items() if np.isscalar(v) and k not in entry["task"]}
        if step == "windows":
            entry |= {name: record.facts[name] for name in ("rows", "validation_start", "mean", "std")}
        chain[step].append(entry)
    return chain


def _selected_fits(files: Mapping[str, Record], forecasts: Mapping[str, pd.DataFrame]) -> set[str]:
    """The fits that won on validation."""
    fits = {path for path, record in files.items() if of_a_model(record, Kind.FIT)}
    if not forecasts:  # the table reads the fits themselves
        return fits
    selected = set()
    for path, rows in forecasts.items():
        best = {
            f"{row['origin']:%F}": row
            for row in rows[rows["selected"]].drop_duplicates("origin").to_dict("records")
        }
        for fit in fits.intersection(files[path].parents):
            origin, task = files[fit].settings["origin"], files[fit].settings["task"]
            if origin in best and all(
                best[origin][name] == task[name] for name in HYPERPARAMETERS if name in task
            ):
                selected.add(fit)
    return selected
