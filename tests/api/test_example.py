"""The example project, installed as a package of its own and run away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.studies import rivertemp

ROOT = Path(__file__).parents[2]
RUN = """
import json
import sys
from pathlib import Path

import dagster as dg
from dagster._cli import cli

import agency
import rivertemp_pipeline as rt
from agency.definitions import defs, gauges
from agency.models import Robust

rt.check_model(Robust())
in_process = {"execution": {"config": {"in_process": {}}}}
one_job = {"ops": {"rivers_backfill_stations": {"config": {"jobs": 1}}}}
for command in sys.argv[1:]:
    Path("run.yaml").write_text(json.dumps(in_process | (one_job if "backfill" in command else {})))
    cli.main([*command.split()[1:], "--config", "run.yaml"], standalone_mode=False)
instance = dg.DagsterInstance.get()
warmest = defs.load_asset_value(["agency", "warmest_days"], instance=instance)
defs.resolve_job_def("rivers_publish").execute_in_process(
    {"ops": {"rivers_releases": {"config": {"tag": "v1"}}}}, instance
)

study, water = Path(agency.__file__).with_name("study.yaml"), gauges().groupby("station")["water_temp_c"]
hot = rt.read_table(study, "hot_days").groupby("station")["days"].sum()
chosen = "level == 'study' and split == 'test' and season == 'all' and mode == 'past' and lead == 1"
result = {
    "study": str(study),
    "warmest": [dict(warmest[["station", "water_temp_c"]].values), water.max().to_dict()],
    "hot": [hot.to_dict(), water.agg(lambda days: int((days > 18).sum())).to_dict()],
    "rmse_c": rt.read_table(study, "metrics").query(chosen).set_index("model")["rmse_c"].to_dict(),
}
Path("result.json").write_text(json.dumps(result))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The options of a process that has the example installed."""
    folder = tmp_path_factory.mktemp("agency")
    source = shutil.copytree(ROOT / "examples/agency", folder / "source")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check", "--quiet"]
    target = folder / "site-packages"
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", target, source], check=True)
    shutil.rmtree(source)
    (folder / "dagster.yaml").write_text("telemetry: {enabled: false}")
    own = {"PYTHONPATH": os.pathsep.join(map(str, (target, ROOT))), "DAGSTER_HOME": str(folder)}
    return {"cwd": folder, "env": os.environ | own}


def test_the_guides_commands_feed_build_and_read_the_example_and_its_release_audits(installed):
    commands = re.findall(r"(?m)^dagster .*", (ROOT / "docs/guides/own-dagster.md").read_text("utf-8"))
    ran = subprocess.run([sys.executable, "-c", RUN, *commands], capture_output=True, text=True, **installed)
    assert ran.returncode == 0, ran.stderr[-3000:]
    result = json.loads((installed["cwd"] / "result.json").read_text())
    for found, expected in (result["warmest"], result["hot"]):
        assert found == expected
        assert min(found.values()) > 18
    assert result["rmse_c"]["robust"] < result["rmse_c"]["persistence"]

    audit = rivertemp("audit", result["study"], "v1", "--recompute", "--jobs", "1", **installed)
    assert audit.returncode == 0, audit.stdout + audit.stderr


def test_the_examples_source_is_found_by_its_short_name_and_sees_its_file_change(installed):
    folder = installed["cwd"]
    (folder / "buoy.yaml").write_text(
        "{name: b, models: [], stations: [a], sources: {kind: buoy, path: a.txt}}"
    )
    script = """
from pathlib import Path
from tests.studies import build, export

for text in ("2020-01-01|4.5", "2020-01-01|4.6"):
    Path("a.txt").write_text(text)
    days = export(build("buoy.yaml", "buoy_lake", "daily"), "daily")
    print(*days.loc[0, ["water_temp_c", "water_temp_c_source"]])
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **installed)
    assert ran.stdout.splitlines() == ["4.5 buoy", "4.6 buoy"], ran.stderr
