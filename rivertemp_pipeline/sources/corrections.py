"""A station's corrections file: which periods to exclude or shift, and why."""

import pandas as pd

from rivertemp_pipeline.sources.file import FileSource
from rivertemp_pipeline.sources.protocol import Site


class CorrectionsSource(FileSource):
    """Corrections to the station's records. They change its readings, and never a raw file."""

    kind: str = "corrections"

    def read(self, data: bytes, name: str, site: Site) -> pd.DataFrame:
        from rivertemp_pipeline.readers.cells import read_cells

        return read_cells(data, name, expect=("action",))
