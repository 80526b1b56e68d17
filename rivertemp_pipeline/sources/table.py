"""The base of the sources whose files are read as any user's tables are."""

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.sources.protocol import Site, Source


class TableSource(Source, ReadOptions):
    """A source whose files are read as any user's tables are."""

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        from rivertemp_pipeline.readers.reader import read_file
        from rivertemp_pipeline.readers.records import station_key

        rows = read_file(data, name, self.model_copy(update={"timezone": self.timezone or site.timezone}))
        if self.station is not None or "station" not in rows:
            return rows
        named = rows["station"].dropna().unique()
        own = rows["station"].isin([name for name in named if station_key(name) == station_key(site.station)])
        if len(named) > 1 and not own.any():
            raise RivertempError(
                f"{name} holds several stations ({', '.join(named[:10])}) and none is {site.station}; "
                "say which to take with the source's `station`"
            )
        return rows[own] if len(named) > 1 else rows
