"""A received archive is data. Its audit opens no path, and imports no code, that the archive names."""

import json
import sys
from pathlib import Path

from typer.testing import CliRunner

from rivertemp_pipeline.cli import app
from rivertemp_pipeline.releases.freezing import freeze
from rivertemp_pipeline.releases.release import LakeRelease, write_archive
from rivertemp_pipeline.sources.inbox import InboxSource
from tests.api.conftest import own_code  # noqa: F401
from tests.studies import build, river, write_study


def audited(*arguments):
    result = CliRunner().invoke(app, ["audit", *map(str, arguments), "--json", "--jobs", "1"])
    return result.exit_code, json.loads(result.stdout)


def test_outside_code_runs_only_when_the_users_own_study_or_option_allows_it(own_code, tmp_path, monkeypatch):  # noqa: F811
    (tmp_path / "inbox").mkdir()
    river(200, 2).to_csv(tmp_path / "inbox/log.csv", index=False)
    stations = [
        {"station": "a", "sources": {"kind": "mine:TideGauge", "path": "a.csv"}},
        {"station": "b", "sources": {"kind": "inbox", "path": "inbox", "settle_s": 0}},
    ]
    settings = {"models": ["persistence", "mine:Warmer"], "tables": "mine:hot", "schemes": "no_discharge"}
    settings["reconstruction"] = False
    study = write_study(tmp_path, {"a": river(200)}, stations=stations, **settings)
    workspace = build(study, tmp_path / "lake")
    freeze(workspace, "v1")
    write_archive(LakeRelease(workspace.lake, "test", "v1"), tmp_path / "v1.zip")

    own_code()  # the module could still be imported
    looked_at = []
    with monkeypatch.context() as patch:
        patch.setattr(InboxSource, "stamps", lambda *_: looked_at.append("inbox") or {})
        patch.setattr(
            Path, "resolve", lambda path, real=Path.resolve: looked_at.append(path.name) or real(path)
        )
        status, verdict = audited(tmp_path / "v1.zip", "--recompute")
    assert "mine" not in sys.modules and not {"inbox", "a.csv"} & set(looked_at)
    assert (status, verdict["passed"]) == (4, False)
    assert all("mine:TideGauge, mine:Warmer, mine:hot" in each["problem"] for each in verdict["findings"])
    assert verdict["parts"]["predictions"] == {"same": 2, "different": 0, "not checked": 2}
    assert verdict["parts"]["scores"] == {"same": 4, "different": 0, "not checked": 0}  # with `standards`
    assert verdict["parts"]["tables"]["same"] > 5

    assert audited(tmp_path / "v1.zip", "--import-code")[0] == 0
    own_code()
    assert audited(study, "v1", "--lake", tmp_path / "lake")[0] == 0
