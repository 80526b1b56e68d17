"""The days that each fit may see, split and standardized: one file per scheme, station and origin.

A fit reads nothing else, so it cannot see past its origin, and new days leave its input unchanged.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.config.study import Study
from rivertemp_pipeline.engine.stage import Product, Stage, Target
from rivertemp_pipeline.errors import CheckError
from rivertemp_pipeline.lake.record import Check
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import AIR, DISCHARGE, MEASURED, STATION, VARIABLES, WATER, Column, Table
from rivertemp_pipeline.stages.kinds import Kind
from rivertemp_pipeline.stages.origins import origins
from rivertemp_pipeline.stages.workspace import Workspace

FEWEST_DISCHARGE_DAYS = {"training": 60, "validation": 5}  # what the networks need, at the paper's windows

WINDOWS = Table(
    "windows",
    "The days before an origin, split and standardized. A window is a run of consecutive complete rows.",
    {
        "station": STATION,
        "scheme": Column("text", "The input scheme"),
        "origin": Column("date", "The first day that is left out"),
        "date": Column("date", "The local day"),
        "split": Column("text", "train, or validation for the last tenth of the observed days"),
        **MEASURED,
        "filled": Column(
            "boolean",
            "A standardized input of this day was filled in from an earlier day, across a short gap",
        ),
        **{
            f"z_{name}": Column(
                "number",
                f"{name}, minus its training mean, divided by its training standard deviation",
                optional=True,
            )
            for name in (WATER, AIR, DISCHARGE)
        },
    },
    keys=("station", "scheme", "origin", "date"),
)


def stages(study: Study) -> list[Stage]:
    return [
        Stage(
            name=f"windows/{scheme}",
            kind=Kind.SPLIT,
            description=f"{WINDOWS.description} Scheme: {scheme}.",
            plan=partial(_plan, scheme),
            deps=["daily", "origins"],
            table=WINDOWS,
            checks=["enough_days", "no_overlap"],
        )
        for scheme in study.schemes
    ]


def windows_path(workspace: Workspace, scheme: str, station: str, origin: pd.Timestamp) -> str:
    return workspace.path("windows", scheme, station, f"{origin:%Y-%m-%d}")


def usable_origins(workspace: Workspace, scheme: str, station: str) -> list[pd.Timestamp]:
    """The origins at which the station takes part in the scheme."""
    return [
        origin
        for origin in origins(workspace, station).every
        if workspace.lake.require(windows_path(workspace, scheme, station, origin)).facts["rows"]
    ]


def history(lake: Lake, path: str) -> pd.DataFrame:
    return lake.table(path).set_index("date").asfreq("D").filter(list(VARIABLES))


def _plan(scheme: windows.Scheme, workspace: Workspace, station: str) -> Sequence[Target]:
    daily, target = workspace.path("daily", station), workspace.study.target
    return [
        Target(
            windows_path(workspace, scheme, station, origin),
            partial(_cut, workspace.lake, daily, station, scheme, target, origin),
            inputs=[daily],
            settings={"scheme": scheme, "origin": f"{origin:%Y-%m-%d}", "target": target},
        )
        for origin in origins(workspace, station).every
    ]


def _cut(
    lake: Lake, daily: str, station: str, scheme: windows.Scheme, target: str, origin: pd.Timestamp
) -> Product:
    seen = windows.before(windows.calendar_days(lake.table(daily), scheme, target), origin)
    if problem := windows.why_unusable(seen, WATER):
        raise CheckError("enough_days", f"{target} {problem} before {origin:%Y-%m-%d}")
    if scheme == "with_discharge" and (problem := why_without_discharge(seen)):
        notice = f"left out of with_discharge: {DISCHARGE} {problem} before {origin:%Y-%m-%d}"
        return Product(WINDOWS.empty(), facts={"notice": notice})

    inputs, start = windows.paper_inputs(seen), windows.validation_start(seen)
    scaler = windows.Scaler.of_training_days(seen, inputs)
    z = scaler.standardize(windows.fill(seen))
    table = seen.join(z.add_prefix("z_")).assign(
        station=station,
        scheme=scheme,
        origin=origin,
        split=np.where(seen.index < start, "train", "validation"),
        filled=(z.notna() & seen[inputs].isna()).any(axis="columns"),
    )
    facts = {
        "validation_start": f"{start:%Y-%m-%d}",
        "mean": scaler.mean.to_dict(),
        "std": scaler.std.to_dict(),
    }
    return Product(
        table.reset_index(), [_enough_days(seen, origin, target), _no_overlap(table, origin)], facts
    )


def why_without_discharge(seen: pd.DataFrame) -> str | None:
    """A gauge that closed early or opened late leaves one split with nothing to learn from or judge by."""
    if problem := windows.why_unusable(seen, DISCHARGE):
        return problem
    validating = seen[[WATER, DISCHARGE]].dropna().index >= windows.validation_start(seen)
    for split, count in (("training", (~validating).sum()), ("validation", validating.sum())):
        if count < FEWEST_DISCHARGE_DAYS[split]:
            return f"has too few {split} days ({count}, where a fit needs {FEWEST_DISCHARGE_DAYS[split]})"
    return None


def _enough_days(seen: pd.DataFrame, origin: pd.Timestamp, target: str) -> Check:
    count = int(seen[WATER].notna().sum())
    short = (
        "; a record under a year is short, since the fits cannot learn every season" if count < 365 else ""
    )
    days = "observed days" + f" of {target}" * (target != WATER)
    return Check("enough_days", not short, f"{count} {days} before {origin:%Y-%m-%d}{short}")


def _no_overlap(table: pd.DataFrame, origin: pd.Timestamp) -> Check:
    train, validation = (table.index[table["split"] == split] for split in ("train", "validation"))
    spans = (
        f"training ends on {train.max():%Y-%m-%d}, validation runs from {validation.min():%Y-%m-%d} to "
        f"{validation.max():%Y-%m-%d}, and the test starts on {origin:%Y-%m-%d}"
    )
    if not train.max() < validation.min() <= validation.max() < origin:
        raise CheckError("no_overlap", f"the splits overlap: {spans}")
    return Check("no_overlap", True, spans)
