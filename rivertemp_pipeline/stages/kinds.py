"""The kinds of stage, in the order of the data's flow."""

from enum import StrEnum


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
