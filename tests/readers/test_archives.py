import gzip
import io

import openpyxl
import pandas as pd
import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.errors import UnrecognisedError
from tests.files import read, refusal, workbook, zipped

WATER, AIR = "date,water_temp_c\n2024-01-13,5\n", "date,air_temp_c\n2024-01-13,1\n"


def test_members_merge_and_unrelated_ones_are_noted():
    others = {
        "README.md": '# Catu\nData of 2019, by us\n"Warm, they said\nand, dry\n',
        "map.png": b"\x89PNG\r\n\x1a\n\0\0\xff",
        "__MACOSX/._a.csv": b"\0",
    }
    others["sites.csv"] = "station,date\na,01/02/2019\n"
    frame = read(zipped({"a.csv": WATER, "b.csv": AIR, **others}))
    assert frame.iloc[:, 1:].to_numpy().tolist() == [[5, 1]]
    assert "'README.md', 'map.png', 'sites.csv'" in frame.attrs["notes"][0]


def test_a_broken_member_is_not_passed_over():
    with pytest.raises(RivertempError, match=r"b\.csv, line 3") as caught:
        read(zipped({"a.csv": WATER, "b.csv": AIR + "2024-01-14,warm\n"}))
    assert not isinstance(caught.value, UnrecognisedError)


def test_members_that_disagree_ask_which_to_read():
    archive = zipped({"x/a.csv": WATER, "x/b.csv": WATER.replace(",5", ",6")})
    assert "x/a.csv and x/b.csv" in refusal(archive) and "member" in refusal(archive)
    assert read(archive, member="B.*")["water_temp_c"].tolist() == [6]
    assert "no `member` like" in refusal(archive, member="c.csv")


def test_a_members_name_never_becomes_a_path(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    assert len(read(zipped({"../out.csv": WATER, str(tmp_path / "absolute.csv"): AIR}))) == 1
    assert [path.name for path in tmp_path.rglob("*")] == ["inner"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"date,water_temp_c\n", "no rows"),
        (b"<!DOCTYPE html><html>Sign in</html>", "web page"),
        (b'{"value": {"timeSer', "damaged JSON"),
        (b'{"a":' * 100_000, "damaged JSON"),
        (zipped({"a.csv": WATER})[:-30], "cannot be unpacked"),
        (gzip.compress(WATER.encode())[:-9], "cannot be unpacked"),
        (zipped({"a.zip": zipped({"a.csv": WATER})}), "inside an archive"),
        (zipped({"xl/workbook.xml": "no"}), "workbook"),
        (b"HOBO" + bytes(range(256)) * 9, "not text"),
        (b"PAR1 and no more", "Parquet"),
        (b"date,water_temp_c" + b",x" * 3000 + b"\n2024-01-13,5\n", "2,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(
    "pack",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: zipped({"a.csv": text[:6000], "b.csv": text[:6000]}),
        lambda text: workbook(Data=[[text]]),
        lambda text: pd.DataFrame({"date": [text[:100]] * 200}).to_parquet(),
    ],
)
def test_the_size_limit_counts_what_is_unpacked(pack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    assert "over the limit" in refusal(pack(WATER + "2024-01-13,5\n" * 1000))


def test_too_many_members_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBERS", 1)
    assert "more than 1 files" in refusal(zipped({"a.csv": WATER, "b.csv": AIR}))


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused_before_memory_is_taken():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["ZZ1000000"] = "date", 1
    book.save(content)
    assert "1,000,000 rows and 702 columns" in refusal(content.getvalue())
