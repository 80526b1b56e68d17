"""A release exists whole and audited, or not at all."""

import pytest

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.garbage import collect_garbage
from rivertemp_pipeline.releases.release import LakeRelease, tags
from rivertemp_pipeline.releases.summary import summarize
from tests.releases.released import freeze_unaudited
from tests.studies import build


def test_edited_predictions_are_not_published_though_all_above_them_is_rebuilt(original, lake):
    record = lake.require("test/predictions/lstm/no_discharge/west.parquet")
    rows = lake.table(record.path)
    lake.write(record.path, rows.assign(predicted_c=rows["predicted_c"] + 0.1).to_parquet(), record)
    with pytest.raises(RivertempError, match=r"v3 is not published(.|\n)*west.parquet comes out differently"):
        freeze(build(original / "study.yaml", lake.root), "v3")
    assert not list(lake.files("test/releases/v3"))


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("last", ["report.html", "datapackage.sha256", "datapackage.json"])
def test_an_interrupted_publication_leaves_the_tag_free_and_gc_working(
    original, lake, monkeypatch, last, killed
):
    def put_and_stop(self, path, *arguments, put=Lake.put, **named):
        put(self, path, *arguments, **named)
        if path == f"test/releases/v3/{last}":
            if killed:  # it has no time to tidy up
                patch.setattr(Lake, "discard", lambda *_: None)
            raise KeyboardInterrupt

    workspace = open_study(original / "study.yaml", lake.root)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Lake, "put", put_and_stop)
        freeze(workspace, "v3")
    assert tags(lake, "test") == ["v1", "v2"]
    collect_garbage(lake)
    freeze_unaudited(workspace, "v3")
    release = LakeRelease(lake, "test", "v3")
    assert not release.damaged(release.manifest.files)


def test_a_summary_has_the_opening_sentences_and_their_numbers(release):
    summary = summarize(release)
    assert summary.findings[0].startswith("The warmest week on record averaged")
    number = next(number for number in summary.headline if number.id.endswith("/rmse_c"))
    assert number.id == "metrics/study/persistence/no_discharge/test/past/1/all/rmse_c"
    assert f"miss by about {number.value:.3f} °C" in " ".join(summary.findings)
    assert f"| {number.printed} | `{number.id}` |" in summary.markdown
