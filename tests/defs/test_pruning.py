"""Old refits, and old events that have no run, go unless something needs them."""

from datetime import date, timedelta

import dagster as dg
import pytest
import time_machine

from rivertemp_pipeline.defs.instance import open_instance
from rivertemp_pipeline.defs.pruning import prune
from rivertemp_pipeline.forecasting.old_refits import prune_refits
from rivertemp_pipeline.lake.record import Provenance
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages.operational import Refitted, announce, refit_origins
from tests.studies import write_study


@pytest.fixture
def workspace(tmp_path):
    return open_study(write_study(tmp_path, stations=["a", "b"]), tmp_path / "lake")


def refit(workspace, month, stations="ab", made=None):
    announce(refitted := Refitted.of(workspace, date(2024, month, 1)))
    with time_machine.travel(made or refitted.origin):
        for path in (refitted.path(stage, station) for station in stations for stage in ("fits", "scores")):
            workspace.lake.write(path, b"", Provenance("scores"), sync=False)
    return refitted


def months_left(workspace, today):
    with time_machine.travel(today):
        prune_refits(workspace)
    months = [origin.month for origin in refit_origins(workspace)]
    assert {int(f.name[5:7]) for f in workspace.lake.root.glob("**/operational/2024-*")} == set(months)
    return months


def test_a_refit_goes_90_days_after_it_was_replaced_at_every_station(workspace):
    for month, stations in {1: "ab", 2: "ab", 3: "a", 4: "a"}.items():
        refit(workspace, month, stations)
    assert months_left(workspace, "2024-04-30") == [1, 2, 3, 4]
    with workspace.lake.lock("build-test"):
        assert months_left(workspace, "2024-05-03") == [1, 2, 3, 4]
    assert months_left(workspace, "2024-05-03") == [2, 3, 4]
    refit(workspace, 1, made="2025-01-01")  # for a replay
    assert months_left(workspace, "2025-01-02") == [1, 2, 4]


def test_a_refit_stays_for_a_forecast_that_has_no_copy_of_its_fit(workspace):
    for month, facts in {1: {}, 2: {"basis": "test/used/x"}, 3: {}}.items():
        used = Provenance("issued", inputs={refit(workspace, month).path("fits", "a"): ""}, facts=facts)
        workspace.lake.write(workspace.path("issued", "a", f"2024-0{month}-05_001"), b"", used)
    assert months_left(workspace, "2025-01-01") == [1, 3]


def test_old_events_without_a_run_go_but_for_the_newest_of_each_partition_and_check(workspace):
    instance = open_instance(workspace.lake)
    ours, theirs = dg.AssetKey(["test", "daily"]), dg.AssetKey(["other", "daily"])
    for key in (ours, theirs):
        for number, station in enumerate("baa"):
            instance.report_runless_asset_event(dg.AssetMaterialization(key, str(number), partition=station))
            instance.report_runless_asset_event(dg.AssetCheckEvaluation(key, "gaps", True))

    def left(key):
        events = instance.fetch_materializations(key, limit=9, ascending=True).records
        checks = instance.event_log_storage.get_asset_check_execution_history(
            dg.AssetCheckKey(key, "gaps"), 9
        )
        return "".join(event.asset_materialization.description for event in events), len(checks)

    prune(workspace, instance)
    assert left(ours) == ("012", 3)
    with time_machine.travel(timedelta(days=31)):
        prune(workspace, instance)
    assert (left(ours), left(theirs)) == (("02", 1), ("012", 3))
