"""Records that come from an asset of the user's own Dagster project."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from pydantic import Field

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import to_json
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.sources.protocol import Collected, RawFile, Site
from rivertemp_pipeline.sources.table import TableSource


class AssetSource(TableSource):
    """A data frame from one of your own Dagster assets, kept in the lake as a CSV file."""

    kind: str = "asset"
    key: str = Field(pattern=r"^[A-Za-z0-9_][\w.-]*(/[A-Za-z0-9_][\w.-]*)*$")  # as the UI shows it

    def state(self, lake: Lake, site: Site) -> Mapping[str, Any]:
        return {self.key: self._path(lake)}

    def collect(self, lake: Lake, site: Site, held: Sequence[RawFile]) -> Collected:
        return Collected([RawFile(_name(self.key), self._path(lake), f"the asset {self.key}")])

    def _path(self, lake: Lake) -> str:
        if (path := delivered(lake, self.key)) is None:
            raise RivertempError(
                f"the asset {self.key} has delivered nothing yet; in Dagster, materialize it and the asset "
                "that follows it, whose name ends in _delivered"
            )
        return path


def deliver(lake: Lake, key: str, frame: pd.DataFrame) -> str:
    """Keep the asset's rows as a raw file, and return its path. A later delivery takes its place."""
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    data = frame.to_csv(index=any(frame.index.names), lineterminator="\n").encode()
    with lake.in_use():
        path = lake.keep(data, _name(key), f"the asset {key}").path
        lake.put(f"_delivered/{key}.json", to_json(path))
    return path


def delivered(lake: Lake, key: str) -> str | None:
    path: str | None = lake.pinned(f"_delivered/{key}.json")
    return path


def _name(key: str) -> str:
    return f"{key.rpartition('/')[2]}.csv"
