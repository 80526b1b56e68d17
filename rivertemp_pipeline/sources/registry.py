"""The kinds of source that a study can name. A new source is one module and one line here."""

from rivertemp_pipeline.sources.file import FileSource
from rivertemp_pipeline.sources.protocol import Source

SOURCES: dict[str, type[Source]] = {
    "file": FileSource,
}
