"""Which frozen files lie beneath a row of a published table."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.manifest import Manifest

# The columns that narrow a row down to some of the files beneath its table.
SUBJECT = ["station", "group", "model", "scheme", "baseline"]
FITTED = ("fits", "predictions")


def beneath_row(manifest: Manifest, table: str, row: Mapping[Any, Any]) -> dict[str, Record]:
    """The files of the row's own stations and of the models that it is about.

    Other models leave one mark on a score: it counts only the days that they forecast too.
    """
    station, group, model, scheme, baseline = (_given(row.get(name)) for name in SUBJECT)
    stations = {None} | {
        entry["station"]
        for entry in manifest.study["stations"]
        if (entry["station"] == station if station else group in (None, entry["group"]))
    }

    def concerns(record: Record) -> bool:
        kind, *which = record.stage.split("/")
        if kind not in FITTED or len(which) != 2 or not model:
            return True
        ours = which[0] == model and scheme in (None, which[1])
        return ours or (which[0], baseline) == (model, which[1]) or (which[0], which[1]) == (baseline, scheme)

    found: dict[str, Record] = {}
    pooled: list[str] = []
    pending = [table]
    while pending:
        record = manifest.files[pending.pop()]
        if record.path not in found and record.station in stations and concerns(record):
            found[record.path] = record
            (pooled if record.stage.startswith("fits/") else pending).extend(record.parents)
    # All that a fit read counts, which for a pooled one includes other stations' days.
    return found | manifest.beneath(pooled)


def resting_on(manifest: Manifest, table: str, rows: pd.DataFrame, path: str) -> list[str]:
    """The ids of the table's numbers that the file at `path` lies beneath."""
    if rows.empty or path not in manifest.beneath([table]):
        return []
    subjects = rows.reindex(columns=SUBJECT).astype(object)
    case = subjects.groupby(SUBJECT, dropna=False).ngroup()
    firsts = subjects[~case.duplicated()].to_dict("index")
    touched = [case[index] for index, row in firsts.items() if path in beneath_row(manifest, table, row)]
    return list(numbers.numbers(manifest.tables[table], rows[case.isin(touched)]).index)


def _given(value: Any) -> str | None:
    return None if pd.isna(value) else str(value)
