"""Collect and read one source, as the stages do."""

import pandas as pd

from rivertemp_pipeline.sources.protocol import Site

SITE = Site("river", 42.0031, -75.3835, "America/New_York")


def rows_of(lake, source, files, site=SITE):
    return pd.concat(source.read(lake.read(file.path), file.name, site) for file in files)


def values_of(lake, source, files, variable):
    """A daily source's values by date, with each row that the files give."""
    return rows_of(lake, source, files).set_index("date")[variable].dropna().sort_index()


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
