import logging

import pytest

from rivertemp_pipeline.engine.materialize import RateLimitFilter
from rivertemp_pipeline.errors import RivertempError
from tests.studies import build, export, river, write_study


def test_a_stale_table_names_the_file_that_was_edited(tmp_path):
    workspace = build(write_study(tmp_path, {"a": river()}, models=[]), tmp_path / "lake", "daily")
    river(seed=1).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(RivertempError, match=r"is older than /.*/a\.csv"):
        export(workspace, "daily")


def test_progress_is_told_at_first_and_then_every_ten_seconds():
    sparingly = RateLimitFilter()
    seconds = [s for s in (0, 1, 9, 10, 15, 31) if sparingly.filter(logging.makeLogRecord({"created": s}))]
    assert seconds == [0, 10, 31]
