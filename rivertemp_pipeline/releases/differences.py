"""The numbers that moved between two releases, and the inputs, settings or code that moved them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.publishing import numbers
from rivertemp_pipeline.releases.lineage import SUBJECT, beneath_row
from rivertemp_pipeline.releases.manifest import Manifest
from rivertemp_pipeline.releases.release import Release
from rivertemp_pipeline.stages.survey import differing, few

OTHER = "another model's forecasts, which decide the days that are scored, or another test of its family"


def causes(old: Manifest, new: Manifest) -> dict[str, list[str]]:
    """What changed at the root, by the path of the file that it changed. Mere consequences are left out."""
    found = defaultdict(list)
    for path in sorted(old.files.keys() | new.files.keys()):
        before, after = old.files.get(path), new.files.get(path)
        if before and after:
            if before.sha256 != after.sha256 and (reasons := list(_reasons(old, new, before, after))):
                found[path] += reasons
        elif (record := before or after) and record.stage.startswith(("raw/", "fits/")):
            kind = "source" if record.stage.startswith("raw/") else "fit"
            found[path].append(f"the {kind} {path} was {'removed' if before else 'added'}")
    return dict(found)


def _reasons(old: Manifest, new: Manifest, before: Record, after: Record) -> Iterator[str]:
    then, now = (
        {m.files[path].facts["name"]: digest[:12] for path, digest in r.raw.items()}
        for m, r in ((old, before), (new, after))
    )
    for name in differing(then, now):
        change = (
            f"changed from {then[name]} to {now[name]}"
            if name in then and name in now
            else "was added"
            if name in now
            else "was removed"
        )
        yield f"the raw file {name} of {after.station} {change}"
    settings = (
        _flat({k: v for k, v in record.settings.items() if k != "files"}) for record in (before, after)
    )
    was, is_now = settings
    for key in differing(was, is_now):
        yield f"the setting {key} changed from {was.get(key)} to {is_now.get(key)}"
    if before.code != after.code:
        yield f"the code of {after.stage} changed"
    if before.parents == after.parents:
        for name in differing(before.libraries, after.libraries):
            yield f"{name} changed from {before.libraries.get(name)} to {after.libraries.get(name)}"


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def moved(old: Release, new: Release) -> pd.DataFrame:
    """A row for each number that differs, or that only one release has: `id`, `old`, `new` and `cause`."""
    roots, parts = causes(old.manifest, new.manifest), []
    for path in sorted(old.manifest.tables.keys() | new.manifest.tables.keys()):
        sides = {name: r for name, r in (("old", old), ("new", new)) if path in r.manifest.tables}
        if len(sides) == 2 and old.manifest.files[path].sha256 == new.manifest.files[path].sha256:
            continue
        values = pd.DataFrame({name: r.numbers(path) for name, r in sides.items()}).reindex(
            columns=["old", "new"]
        )
        values = values[values["old"] != values["new"]]
        row_of = pd.Series([number.rpartition("/")[0] for number in values.index], values.index, dtype="str")
        blame: dict[str, set[str]] = defaultdict(set)
        for release in sides.values():
            for row, reasons in _blame(release, path, set(row_of), roots):
                blame[row] |= reasons
        parts.append(values.assign(cause=[few(sorted(blame[row])) or OTHER for row in row_of]))
    found = pd.concat(parts) if parts else pd.DataFrame(columns=["old", "new", "cause"])
    return found.rename_axis("id").reset_index()


def _blame(
    release: Release, path: str, wanted: set[str], roots: Mapping[str, list[str]]
) -> Iterator[tuple[str, set[str]]]:
    rows = release.frame(path)
    subjects = (
        rows.reindex(columns=SUBJECT)
        .astype(object)
        .assign(id=numbers.row_ids(release.manifest.tables[path], rows))
    )
    for _, alike in subjects[subjects["id"].isin(wanted)].groupby(SUBJECT, dropna=False):
        files = beneath_row(release.manifest, path, alike.iloc[0].to_dict())
        reasons = {reason for file in files for reason in roots.get(file, ())}
        yield from ((row, reasons) for row in alike["id"])
