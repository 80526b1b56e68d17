"""The order in which the models are tried at a station. The report's recommendation comes first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation import ranking
from rivertemp_pipeline.evaluation.ranking import Choice
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.stages.workspace import Workspace


@dataclass(frozen=True)
class Order:
    choices: Sequence[Choice]
    notes: Sequence[str]  # why the first is not the report's recommendation
    inputs: Mapping[str, str]  # the hash of the table that chose


def named(choice: Choice) -> str:
    return "{} ({})".format(*choice)


def serving_order(
    workspace: Workspace, own: Sequence[Choice], replayed_day: pd.Timestamp | None, only: str | None
) -> Order:
    """The study's first choice, then the station's `own` ranking, then whatever has no score.

    `forecast.model` moves one model to the front. With `only`, no other model is tried.
    """
    study = workspace.study
    try:
        (ranked, inputs), notes = _study_ranking(workspace, replayed_day), []
    except RivertempError as error:
        ranked, inputs = [], {}
        notes = [f"the model is chosen on this station's validation days alone, since {error}"]
    offered = list(product(sorted(study.models, key=lambda name: -study.models[name].leads), study.schemes))
    ranked = [choice for choice in ranked if choice in offered]
    choices = [choice for choice in dict.fromkeys([*ranked[:1], *own, *offered]) if choice in offered]
    if (asked := only or study.forecast.model) and asked in study.models:
        first = [choice for choice in dict.fromkeys([*ranked, *choices]) if choice[0] == asked]
        if asked != choices[0][0]:
            who = f"{asked} was asked for" if only else f"forecast.model names {asked}"
            notes = [f"{who}, where {named(choices[0])} is recommended"]
        choices = first if only else list(dict.fromkeys([*first, *choices]))
    elif only:
        raise RivertempError(f"the study has no model '{only}'")
    # One station's ranking is the study's.
    return Order(choices, notes if len(study.stations) > 1 or choices[0] not in own[:1] else [], inputs)


def _study_ranking(
    workspace: Workspace, replayed_day: pd.Timestamp | None
) -> tuple[list[Choice], dict[str, str]]:
    """From the last `metrics` that was built, as the report is, so that a failing station changes nothing."""
    record = workspace.lake.record(workspace.path("tables/metrics"))
    if record is None:
        raise RivertempError("the study's table `metrics` is not built yet")
    if replayed_day is not None:
        tested = tuple(workspace.path("origins", station) for station in workspace.stations)
        if replayed_day < _last_test_start(workspace.lake, tested, record.sha256):
            raise RivertempError("some station's validation days were still to come")
    return _ranked(workspace.lake, record.path, record.sha256), {record.path: record.sha256}


# A round asks these at every station and for every missed day. The hash of a target's table keys them.
@lru_cache(maxsize=2)
def _ranked(lake: Lake, metrics: str, _sha256: str) -> list[Choice]:
    return ranking.ranking(lake.table(metrics, ranking.COLUMNS))


@lru_cache(maxsize=2)
def _last_test_start(lake: Lake, origins: Sequence[str], _sha256: str) -> pd.Timestamp:
    starts = (record.facts["test_start"] for record in map(lake.record, origins) if record)
    return max((pd.Timestamp(str(day)) for day in starts if day), default=pd.Timestamp.min)
