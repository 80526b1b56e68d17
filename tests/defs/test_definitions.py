from pathlib import Path

import dagster as dg
import pytest
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin

from rivertemp_pipeline.defs import assets
from rivertemp_pipeline.defs.definitions import definitions
from rivertemp_pipeline.engine.materialize import Outcome
from rivertemp_pipeline.engine.stage import Stage
from rivertemp_pipeline.locations import open_studies, open_study
from tests.studies import river, write_study


def test_the_shipped_studies_load_together(tmp_path):
    files = sorted(Path(__file__).parents[2].glob("assets/*.yaml"))
    defs = definitions(open_studies(files, tmp_path))
    dg.Definitions.validate_loadable(defs)
    graph = defs.resolve_asset_graph()

    def parents(key):
        return sorted(
            parent.to_user_string() for parent in graph.get(dg.AssetKey.from_user_string(key)).parent_keys
        )

    assert parents("yangtze/readings") == ["yangtze/raw/file"]
    assert parents("yangtze/windows/with_discharge") == ["yangtze/daily", "yangtze/origins"]
    assert parents("yangtze/fits/xlstm/no_discharge") == ["yangtze/readiness", "yangtze/windows/no_discharge"]
    assert len(graph.get(dg.AssetKey(["yangtze", "daily"])).partitions_def.get_partition_keys()) == 9
    assert graph.get(dg.AssetKey(["yangtze", "tables", "metrics"])).partitions_def is None


def run(folder, days, job="test_prepare"):
    workspace = open_study(write_study(folder, {"a": days}), folder / "lake")
    return (
        definitions([workspace])
        .resolve_job_def(job)
        .execute_in_process(partition_key="a", raise_on_error=False)
    )


def test_a_run_shows_its_checks_and_a_preview(tmp_path):
    result = run(tmp_path, river(800).drop(range(100, 200)))
    checks = {
        (check.asset_key.path[1], check.check_name): check.passed
        for check in result.get_asset_check_evaluations()
    }
    assert checks[("daily", "schema")] and checks[("readings", "ranges")]
    assert checks[("windows", "enough_days")] and checks[("windows", "no_overlap")]
    assert not checks[("daily", "gaps")]
    (daily,) = result.asset_materializations_for_node("test_daily")
    assert daily.metadata["dagster/row_count"].value == 800
    assert daily.metadata["preview"].records[0].data["date"] == "2019-01-01"


def test_a_blocking_check_shows_as_failed(tmp_path):
    result = run(tmp_path, river(30))
    assert not result.success
    assert "enough_days" in [
        check.check_name for check in result.get_asset_check_evaluations() if not check.passed
    ]


def test_a_later_run_refuses_to_build_on_what_failed(tmp_path):
    assert run(tmp_path, river()).success
    assert not run(tmp_path, river(30)).success
    assert not run(tmp_path, river(30), "test_train").success


@pytest.mark.parametrize(
    ("others", "tags", "workers"),
    [
        (["SUCCESS", "FAILURE"], {}, 4),
        (["STARTED"], {}, 2),
        (["STARTED", *["QUEUED"] * 3], {}, 1),
        ([], {assets.WORKERS_TAG: "3"}, 3),
    ],
)
def test_a_stations_fits_take_the_cores_that_other_runs_leave(tmp_path, monkeypatch, others, tags, workers):
    given = []
    monkeypatch.setattr(assets, "cores", lambda: 4)
    monkeypatch.setattr(assets, "materialize", lambda *job: given.append(job[-1]) or Outcome([], []))
    workspace = open_study(write_study(tmp_path, stations=list("abcdef")), tmp_path / "lake")
    stage = Stage(name="fits", kind="fit", description="", plan=list, trains=True)
    instance = dg.DagsterInstance.ephemeral()
    origin = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "all"), "other")
    for status in others:
        instance.add_run(dg.DagsterRun("other", status=dg.DagsterRunStatus[status], remote_job_origin=origin))
    dg.materialize(assets.assets(workspace, [stage]), instance=instance, partition_key="a", tags=tags)
    assert given == [workers]
