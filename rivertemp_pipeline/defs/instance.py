"""The Dagster instance that the command line and the UI share."""

import os
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock

from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.stages.workers import cores


def instance_settings() -> str:
    settings = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "concurrency": {"runs": {"max_concurrent_runs": cores()}},
        "run_queue": {"dequeue_interval_seconds": 1},
        # The default starts a process for every step to copy its output, and the assets print nothing.
        "compute_logs": {
            "module": "dagster._core.storage.noop_compute_log_manager",
            "class": "NoOpComputeLogManager",
        },
    }
    return yaml.safe_dump(settings)


def dagster_home(lake: Lake) -> Path:
    """DAGSTER_HOME if it is set. Otherwise a folder in the lake, or a local one if the lake is remote."""
    if "DAGSTER_HOME" in os.environ:
        return Path(os.environ["DAGSTER_HOME"]).expanduser()
    return (lake.root if isinstance(lake.root, Path) else Path.cwd()) / "_dagster"


def open_instance(lake: Lake) -> dg.DagsterInstance:
    home = dagster_home(lake)
    home.mkdir(parents=True, exist_ok=True)
    # Two workers must not both create the databases.
    with FileLock(home / "opening.lock"):
        if not (home / "dagster.yaml").exists():
            (home / "dagster.yaml").write_text(instance_settings())
        return dg.DagsterInstance.from_config(str(home))
