"""The sizes past which a file is refused. Each lies well above any real record."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from rivertemp_pipeline.errors import RivertempError

MAX_BYTES = 2**30  # of a file, or of all that is unpacked from an archive; a year of INMET is about 0.4 GiB
MAX_JSON_BYTES = 2**28  # parsed, it takes about ten times its size; a full page of USGS is 30 MiB
MAX_MEMBERS = 20_000
MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000
MAX_WORKBOOK_CELLS = 30_000_000  # a workbook's cells pass through Python objects


def check_size(name: str, size: int, what: str = "is") -> None:
    if size > MAX_BYTES:
        raise RivertempError(f"{name} {what} over the limit of {MAX_BYTES / 2**20:,.0f} MiB; split it")


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    """A user's file, unless it is too large."""
    try:
        check_size(str(path), path.stat().st_size)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise RivertempError(f"{path} cannot be read: {error.strerror}") from None


def check_shape(name: str, rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS or rows * columns > most_cells:
        limit = f"the limit of {MAX_COLUMNS:,} columns or {most_cells:,} cells; delete any stray cells"
        raise RivertempError(f"{name} spans {rows:,} rows and {columns:,} columns, over {limit}")
