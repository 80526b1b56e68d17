import hashlib
import json
import os
from pathlib import Path

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.record import Provenance
from rivertemp_pipeline.lake.store import Lake


@pytest.fixture(params=["disk", "object store"])
def lake(request, tmp_path):
    return Lake(tmp_path if request.param == "disk" else f"memory://{tmp_path.name}")


def test_a_file_is_on_record_with_what_made_it(lake):
    lake.write("s/a.bin", b"abc", Provenance("daily", "x", {"s/in": "00"}, {"k": 1}, "code", run="run"))
    record = lake.require("s/a.bin")
    assert record.sha256 == hashlib.sha256(b"abc").hexdigest()
    assert (record.inputs, record.settings, record.run) == ({"s/in": "00"}, {"k": 1}, "run")
    assert lake.read("s/a.bin") == b"abc"
    assert list(lake.files("s")) == ["s/a.bin"]


def test_a_revised_raw_file_lies_beside_the_old_one(lake):
    first, second = (lake.keep(data, "../a b.csv", "here") for data in (b"1", b"2"))
    assert [lake.read(record.path) for record in (first, second)] == [b"1", b"2"]
    assert ".." not in first.path.split("/")
    assert lake.keep(b"1", "../a b.csv", "elsewhere") == first


def test_damage_that_leaves_the_time_stamp_is_refused_and_then_counts_as_stale(tmp_path):
    lake = Lake(tmp_path)
    lake.write("s/a.bin", b"abc", Provenance("daily"))
    file = tmp_path / "s/a.bin"
    stamp = file.stat().st_mtime_ns
    file.write_bytes(b"abd")
    os.utime(file, ns=(stamp, stamp))
    with pytest.raises(RivertempError, match="damaged"):
        lake.read("s/a.bin")
    assert not lake.intact(lake.require("s/a.bin"))


def test_a_pin_never_slides(lake):
    lake.pin("s/pins/a.json", "2020-01-01")
    lake.pin("s/pins/a.json", "2021-01-01")
    assert lake.pinned("s/pins/a.json") == "2020-01-01"


def test_what_cannot_be_made_again_is_on_the_disk_with_its_name_before_its_record(tmp_path, monkeypatch):
    lake, synced = Lake(tmp_path), []
    lake.put("s/other", b"")
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))

    def way_to(path):
        return [(tmp_path / part).stat().st_ino for part in (path, *Path(path).parents)]

    raw = lake.keep(b"1", "a.csv", "here").path
    lake.pin("s/pins/a.json", "2020-01-01")
    assert synced == [*way_to(raw), *way_to(f"_records/{raw}.json"), *way_to("s/pins/a.json")]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "format.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(RivertempError, match="format 99"):
        Lake(tmp_path)
