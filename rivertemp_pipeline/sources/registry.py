"""The kinds of source that a study can name. A new source is one module and one line here."""

from rivertemp_pipeline.sources.asset import AssetSource
from rivertemp_pipeline.sources.corrections import CorrectionsSource
from rivertemp_pipeline.sources.file import FileSource
from rivertemp_pipeline.sources.inbox import InboxSource
from rivertemp_pipeline.sources.inmet import InmetSource
from rivertemp_pipeline.sources.kaggle import KaggleSource
from rivertemp_pipeline.sources.open_meteo import OpenMeteoSource
from rivertemp_pipeline.sources.protocol import Source
from rivertemp_pipeline.sources.usgs import UsgsSource

SOURCES: dict[str, type[Source]] = {
    "asset": AssetSource,
    "corrections": CorrectionsSource,
    "file": FileSource,
    "inbox": InboxSource,
    "inmet": InmetSource,
    "kaggle": KaggleSource,
    "open_meteo": OpenMeteoSource,
    "usgs": UsgsSource,
}
