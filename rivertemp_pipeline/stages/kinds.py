"""The kinds of stage, in the order of the data's flow."""

from enum import StrEnum
from functools import cache

from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.stages.workspace import plain_name


class Kind(StrEnum):
    RAW = "raw"  # lists a source's raw files; the one kind that reads outside the lake
    CLEANED = "cleaned"
    SPLIT = "split"  # cuts the days that a fit may see
    FIT = "fit"
    PREDICTIONS = "predictions"
    SCORES = "scores"
    TABLE = "table"  # combines the stations, and is published
    FIGURE = "figure"
    REPORT = "report"


# By a stage's name, or else its first part. Any other stage is a step of scoring.
KINDS = {
    "raw": Kind.RAW,
    **dict.fromkeys(("readings", "daily", "flagged_periods", "reach/history"), Kind.CLEANED),
    **dict.fromkeys(("origins", "windows", "readiness", "scenario/history"), Kind.SPLIT),
    **dict.fromkeys(("fits", "reach/fit", "scenario/fit"), Kind.FIT),
    **dict.fromkeys(("predictions", "simulations", "attribution", "reach/field"), Kind.PREDICTIONS),
    **dict.fromkeys(("neighbours", "reconstruction"), Kind.PREDICTIONS),
    "tables": Kind.TABLE,
    "figures": Kind.FIGURE,
    "report": Kind.REPORT,
}


@cache
def kind_of(stage: str) -> Kind:
    """A record holds only its stage's name, and today's graph may no longer have that stage."""
    stage = plain_name(stage)
    return KINDS.get(stage) or KINDS.get(stage.partition("/")[0], Kind.SCORES)


def of_a_model(record: Record, *kinds: Kind) -> tuple[str, ...]:
    """The model and scheme, if the file is one model's and of one of these kinds."""
    which = tuple(record.stage.split("/")[1:])
    return which if len(which) == 2 and kind_of(record.stage) in kinds else ()
