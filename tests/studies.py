"""Small simulated studies, and the ways that tests build them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from rivertemp_pipeline.engine.materialize import materialize_all
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.locations import open_study
from rivertemp_pipeline.stages import graph
from rivertemp_pipeline.stages.exporting import read_table as export

__all__ = ["build", "export", "made", "river", "rivertemp", "write_study"]


def river(days=500, seed=0, start="2019-01-01"):
    """A simulated daily record in which the water relaxes towards the air."""
    random = np.random.default_rng(seed)
    season = -np.cos(2 * np.pi * (np.arange(days) - 20) / 365.25)
    air = 13 + 9 * season + 6 * pd.Series(random.normal(size=days)).ewm(alpha=0.4).mean()
    water = (3 + 0.8 * air).ewm(alpha=0.3).mean() + random.normal(0, 0.1, days)
    flow = np.exp(2 - 0.5 * season + pd.Series(random.normal(size=days)).ewm(alpha=0.2).mean())
    values = pd.DataFrame({"water_temp_c": water, "air_temp_c": air, "discharge_m3s": flow}).round(3)
    values.insert(0, "date", pd.date_range(start, periods=days))
    return values


def write_study(folder, rivers=None, **settings):
    """Write each frame of `rivers` as <station>.csv, and a study of them. `settings` are its keys."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for station, days in (rivers or {}).items():
        days.to_csv(folder / f"{station}.csv", index=False)
    study = {"name": "test", "stations": list(rivers or {}), "models": ["persistence"], **settings}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder / "study.yaml"


def build(study, lake, until=None):
    """Make the stages in this process, without Dagster: all, or those that the ones named `until`* need."""
    workspace = open_study(study, lake)
    stages = graph.stages(workspace.study)
    needed = graph.needed_for(stages, [stage.name for stage in stages if stage.name.startswith(until or "")])
    materialize_all(StalenessCheck(workspace, stages, refresh=True), needed)
    return workspace


def rivertemp(*arguments, **options):
    """Run the real command."""
    command = [str(Path(sys.executable).with_name("rivertemp")), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def made(workspace):
    """The record of each file that the study has in its lake, by path."""
    records = map(workspace.lake.record, workspace.lake.files(workspace.study.name))
    return {record.path: record for record in records if record}
