"""How a table reports single stations, their groups and the whole study, each at a `level` of its own."""

from collections.abc import Callable, Mapping

import pandas as pd

from rivertemp_pipeline.schemas import Column

Groups = Mapping[str, str | None]  # by station

PLACE = {
    "level": Column("text", "station, group or study. Filter on it, or a day is counted at each level"),
    "group": Column("text", "The group of the station, or the group that the row summarizes"),
    "station": Column("text", "The station's id; empty above the station level"),
}
MODEL = {
    "model": Column("text", "The model, or the name of its variant"),
    "scheme": Column("text", "The input scheme"),
}
STATIONS = Column("integer", "The number of stations that the row covers")


def grouped(rows: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    return rows.assign(group=rows["station"].astype(object).map(groups).astype("str"))


def above_stations(
    rows: pd.DataFrame, summarize: Callable[[pd.DataFrame, list[str]], pd.DataFrame]
) -> pd.DataFrame:
    """The study's rows, then each group's. `summarize` gets the rows and the extra columns to group by."""
    parts = [summarize(rows, []).assign(level="study")]
    if rows["group"].notna().any():
        parts.append(summarize(rows.dropna(subset="group"), ["group"]).assign(level="group"))
    found = pd.concat(parts, ignore_index=True)
    return found.assign(**{name: None for name in ("group", "station") if name not in found})
