import os
from pathlib import Path

import dagster as dg
import pytest

from rivertemp_pipeline.defs import steps
from rivertemp_pipeline.defs.definitions import definitions
from rivertemp_pipeline.defs.display import failing_clearly
from rivertemp_pipeline.defs.events import Reporter
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages import building
from tests.sensing import Daemon
from tests.studies import build, river, write_study

ROOT = Path(__file__).parents[2]


def test_the_shipped_studies_load_together_and_open_no_lake(monkeypatch):
    monkeypatch.setenv("RIVERTEMP_LAKE", "s3://nowhere/lake")
    monkeypatch.setattr(Lake, "__init__", None)
    dg.Definitions.validate_loadable(definitions(sorted(ROOT.glob("assets/*.yaml"))))


def test_a_name_may_start_with_a_digit_and_two_must_differ_for_dagster(tmp_path):
    studies = [write_study(tmp_path / name, stations=["a"], name=name, models=[]) for name in ("1-a", "1_a")]
    dg.Definitions.validate_loadable(definitions(studies[:1]))
    with pytest.raises(RivertempError, match="a name of its own"):
        definitions(studies)


def test_without_the_users_asset_its_delivery_is_only_shown(tmp_path):
    study = write_study(tmp_path, stations=["a"], models=[], sources={"kind": "asset", "key": "gauges"})
    graph = definitions([study]).resolve_asset_graph()
    assert not graph.get(dg.AssetKey(["test", "sources", "gauges_delivered"])).is_executable
    assert graph.get(dg.AssetKey(["test", "raw", "asset"])).is_executable


def test_two_components_find_their_studies_and_their_lake_from_their_own_folders(tmp_path, monkeypatch):
    for name in ("north", "south"):
        folder = write_study(tmp_path / "waters/defs" / name, stations=["a"], name=name, models=[]).parent
        (folder / "defs.yaml").write_text(
            "{type: rivertemp_pipeline.StudyComponent, attributes: {study: study.yaml, lake: ../../../lake}}"
        )
    (tmp_path / "waters/defs/__init__.py").touch()
    (tmp_path / "dg.toml").write_text('directory_type = "project"\n[project]\nroot_module = "waters"')
    monkeypatch.syspath_prepend(tmp_path)
    defs = dg.load_from_defs_folder(path_within_project=tmp_path)
    assert {key.path[0] for key in defs.resolve_all_asset_keys()} == {"north", "south"}
    assert defs.resources["rivertemp_lake"].location == str(tmp_path / "lake")


def test_a_wiped_asset_is_reported_again_at_the_next_tick(tmp_path):
    build(study := write_study(tmp_path, {"a": river(30)}, models=[]), tmp_path / "lake", "daily")
    daemon, daily = Daemon(study, tmp_path / "lake"), dg.AssetKey(["test", "daily"])
    daemon.evaluate("status_sensor")
    daemon.instance.wipe_assets([daily])
    daemon.evaluate("status_sensor")
    assert daemon.instance.get_materialized_partitions(daily) == {"a"}


def test_the_graph_is_as_on_record(tmp_path):
    """After a change on purpose, run this test with UPDATE_SNAPSHOT=1 and read the difference."""
    models = ["ensemble", "air2stream", "lstm", "xlstm", "pinn_lstm"]
    sources = ["a.csv", {"kind": "inbox", "path": "inbox"}, {"kind": "asset", "key": "agency/gauges"}]
    station = {"station": "a", "sources": sources, "depth_m": 1, "reach": {}}
    study = write_study(tmp_path, stations=[station], models=models, schemes=["no_discharge"], backtests=1)
    defs, lines = definitions([study]), []
    graph = defs.resolve_asset_graph()
    for key in sorted(graph.get_all_asset_keys(), key=lambda key: (graph.get(key).group_name, key)):
        node = graph.get(key)
        lines.append(f"{node.group_name}: {key.to_user_string()}{' (by station)' * node.is_partitioned}")
        lines += [f"    from {parent.to_user_string()}" for parent in sorted(node.parent_keys)]
        lines += [f"    check {check.name}" for check in sorted(node.check_keys)]
    repository = defs.get_repository_def()
    lines += sorted([*repository.job_names, *(each.name for each in (*defs.sensors, *defs.schedules))])
    snapshot = Path(__file__).with_name("graph.txt")
    if os.environ.get("UPDATE_SNAPSHOT"):
        snapshot.write_text("\n".join(lines) + "\n")
    assert lines == snapshot.read_text().splitlines()
    labels = [key.path[-1] for key in graph.get_all_asset_keys() if key.path[1] in ("fits", "predictions")]
    assert len(set(labels)) == len(labels) == 12


def run(folder, days, job="test_prepare"):
    workspace = open_study(write_study(folder, {"a": days}, schemes=["no_discharge"]), folder / "lake")
    job = definitions([workspace]).resolve_job_def(job)
    instance = dg.DagsterInstance.ephemeral()
    result = job.execute_in_process(partition_key="a", raise_on_error=False, instance=instance)
    entries = instance.all_logs(result.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    found = (entry.dagster_event.event_specific_data for entry in entries)
    checks = {(check.asset_key.path[1], check.check_name): check for check in found}
    return result, checks


def test_a_run_shows_its_checks_and_the_newest_rows(tmp_path):
    result, checks = run(tmp_path, river(800).drop(range(100, 200)))
    assert checks["daily", "schema"].passed and checks["windows", "no_overlap"].passed
    assert checks["daily", "up_to_date"].passed and not checks["report", "up_to_date"].passed
    assert not checks["daily", "gaps"].passed
    shown = {m.asset_key.path[1]: m.metadata for m in result.asset_materializations_for_node("test_build")}
    assert shown["daily"]["dagster/row_count"].value == 800
    assert all(
        "2021-03-10" in shown[name]["preview"].value.splitlines()[-1] for name in ("readings", "daily")
    )


def test_a_run_reports_what_it_was_asked_for_even_if_the_sensor_did_so_while_it_was_queued(
    tmp_path, monkeypatch
):
    workspace = open_study(write_study(tmp_path, {"a": river(30)}, models=[]), tmp_path / "lake")
    job, instance = definitions([workspace]).resolve_job_def("test_prepare"), dg.DagsterInstance.ephemeral()
    building.build(workspace, until=["daily"])
    monkeypatch.setattr(steps, "prune", lambda *_: Reporter(workspace, instance).report_all())
    result = job.execute_in_process(partition_key="a", instance=instance)
    assert "daily" in {m.asset_key.path[1] for m in result.asset_materializations_for_node("test_build")}


def test_a_blocking_check_shows_as_an_error_and_nothing_is_built_on_it(tmp_path):
    assert run(tmp_path, river())[0].success
    result, checks = run(tmp_path, river(30), "test_train")
    assert not result.success and not (tmp_path / "lake/test/fits").exists()
    assert checks["origins", "enough_days"].severity == dg.AssetCheckSeverity.ERROR


def test_a_message_names_the_job_and_keeps_its_lines(tmp_path):
    study = open_study(write_study(tmp_path, stations=["a"]), tmp_path).study
    with pytest.raises(dg.Failure) as failed, failing_clearly(study):
        raise RivertempError("run `rivertemp build` with\nunits:\n  ![x](y): F")
    assert failed.value.metadata["details"].value == (
        "    run the job test_backfill with\n    units:\n      ![x](y): F"
    )
