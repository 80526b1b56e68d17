"""Small files made in memory, for the tests of the readers."""

import io
import textwrap
import zipfile

import pytest
import yaml

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.options import ReadOptions
from rivertemp_pipeline.readers.reader import read_file


def read(content, **options):
    data = textwrap.dedent(content).lstrip("\n").encode() if isinstance(content, str) else content
    return read_file(data, "river.csv", ReadOptions(**options))


def refusal(content, **options):
    with pytest.raises(RivertempError) as caught:
        read(content, **options)
    assert "river.csv" in str(caught.value)
    return str(caught.value)


def blanks(content, **options):
    """The settings that a refusal offers to paste."""
    return yaml.safe_load(refusal(content, **options).split("\nFill in the blanks")[1].split("\n", 1)[1])


def stamps(frame):
    column = frame["time"] if "time" in frame else frame["date"]
    return [stamp.strftime("%Y-%m-%d %H:%M:%S").removesuffix(":00") for stamp in column]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    import openpyxl

    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()
