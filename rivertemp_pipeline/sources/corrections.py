"""A station's corrections file: which periods to exclude, accept or adjust, and why."""

import pandas as pd

from rivertemp_pipeline.sources.file import FileSource
from rivertemp_pipeline.sources.protocol import Site


class CorrectionsSource(FileSource):
    """Corrections to the station's records. They change its readings, and never a raw file."""

    kind: str = "corrections"

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        from rivertemp_pipeline.readers.cells import read_cells

        cells = read_cells(data, name, expect=("action",))
        if "station" in cells:  # it stays only on the rows of other stations
            cells["station"] = cells["station"].mask(cells["station"].str.lower() == site.station.lower(), "")
        return cells
