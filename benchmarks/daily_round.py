"""The daily round after a new day, with its feed and its site, at two numbers of stations.

    python benchmarks/daily_round.py [FEW MANY]

By default these are 100 and 1,000. Each is a `rivertemp forecast --format json --site` on every core.

The stations are three real rivers of us90, each under many names, with four years of days that are moved to
end yesterday. The study has the default models and schemes, and no weather forecast. Each station has its own
file, records and forecast of yesterday. To fit a thousand stations would take most of an hour, so only the
three rivers are fitted. Each station gets a copy of its river's fits and scores, and a place of its own in
the pooled ensemble, which then has the size that it would have. Dagster's history starts empty.
"""

import json
import logging
import sys
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import yaml
from measuring import RIVERS, RIVERTEMP, Cost, measure, ratio, row

import rivertemp_pipeline as rt
from rivertemp_pipeline.engine.materialize import materialize_all
from rivertemp_pipeline.engine.staleness import StalenessCheck
from rivertemp_pipeline.engine.workers import cores
from rivertemp_pipeline.forecasting import issuing
from rivertemp_pipeline.lake.record import Record
from rivertemp_pipeline.models import stored
from rivertemp_pipeline.stages import graph

NAME, TODAY = "round", date.today()
SITES = pd.read_csv(RIVERS / "us90/stations.csv", index_col="station")[["latitude", "longitude"]].head(3)
COPIED = ("origins", "windows", "fits", "predictions", "scores", "tables")
Rivers = dict[str, str]  # by station, in order of name


def supply(folder: Path, rivers: Rivers, days_short: int) -> rt.Workspace:
    folder.mkdir(exist_ok=True)
    texts = {}
    for river in SITES.index:
        days = pd.read_csv(RIVERS / f"us90/{river}.csv", dtype=str).tail(1461)
        days["date"] = pd.date_range(end=TODAY - timedelta(days=1), periods=len(days))
        texts[river] = days.head(len(days) - days_short).to_csv(index=False)
    for station, river in rivers.items():
        (folder / f"{station}.csv").write_text(texts[river])
    SITES.loc[list(rivers.values())].set_axis(list(rivers)).to_csv(
        folder / "stations.csv", index_label="station"
    )
    (folder / "study.yaml").write_text(yaml.safe_dump({"name": NAME, "stations": "stations.csv"}))
    return rt.open_study(folder / "study.yaml", folder / "data_lake")


def fit_rivers(folder: Path) -> rt.Lake:
    study = supply(folder, {river: river for river in SITES.index}, days_short=1)
    stages = graph.needed_for(graph.stages(study.study), ["tables/metrics"])
    materialize_all(StalenessCheck(study, stages), stages)
    return study.lake


def copy_fits(source: rt.Lake, lake: rt.Lake, rivers: Rivers) -> None:
    for path in (path for stage in COPIED for path in source.files(f"{NAME}/{stage}")):
        record, data = source.require(path), source.read(path)
        if record.station is None:
            if path.endswith(".safetensors"):
                data, record = with_every_station(stored.from_bytes(data), record, rivers)
            lake.write(path, data, record, sync=False)
        for station in (station for station, river in rivers.items() if river == record.station):
            own = Record.from_dict(json.loads(json.dumps(record.as_dict()).replace(rivers[station], station)))
            # A forecast reads only the records of the largest files.
            lake.write(
                own.path, b"" if "/predictions/" in path or "/windows/" in path else data, own, sync=False
            )


def with_every_station(fit: rt.Fit, record: Record, rivers: Rivers) -> tuple[bytes, Record]:
    """The pooled fit of the rivers, with each river's rows and notes repeated for each of its names."""

    def by_station(by_river: dict) -> dict:
        return {station: by_river[river] for station, river in rivers.items() if river in by_river}

    rows = [sorted(SITES.index).index(river) for river in rivers.values()]
    arrays = {name: own[rows] if len(own) == len(SITES) else own for name, own in fit.arrays.items()}
    arrays |= {name: np.arange(len(rows)) for name in arrays if name.endswith("/places")}
    data = stored.to_bytes(rt.Fit(arrays, {name: by_station(notes) for name, notes in fit.notes.items()}))
    inputs = {
        path.replace(river, station): digest
        for path, digest in record.inputs.items()
        for station, river in rivers.items()
        if river in path
    }
    settings = {**record.settings, "sites": by_station(record.settings["sites"])}
    return data, replace(record, inputs=inputs, settings=settings)


def round_cost(folder: Path, fitted: rt.Lake, count: int) -> Cost:
    names = ((SITES.index[number % len(SITES)], number) for number in range(count))
    rivers = dict(sorted((f"{river}-{number}", river) for river, number in names))
    study = supply(folder, rivers, days_short=1)
    copy_fits(fitted, study.lake, rivers)
    with patch.object(issuing, "local_today", return_value=TODAY - timedelta(days=1)):
        issuing.run_round(study, jobs=cores())
    supply(folder, rivers, days_short=0)
    cost = measure(RIVERTEMP, "forecast", "study.yaml", "--format", "json", "--site", "site", cwd=folder)
    feed = json.loads(cost.output)["stations"]
    served = {(series["model"], series["status"]) for station in feed for series in station["series"]}
    assert len(feed) == len(list(folder.glob("site/stations/*.html"))) == count
    assert {model for model, _ in served} == {"ensemble"} and ("ensemble", "current") in served, served
    return cost


def main(few: int = 100, many: int = 1000) -> None:
    logging.getLogger("rivertemp").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        fitted = fit_rivers(Path(folder, "rivers"))
        small, large = (round_cost(Path(folder, str(count)), fitted, count) for count in (few, many))
    what = f"daily round with feed and site, {many:,} stations"
    ratio(f"{what} against {few:,}", large.wall_s, small.wall_s, at_most=1.1 * many / few)
    ratio("  the same in CPU time", large.cpu_s, small.cpu_s, "CPU-s")
    # An upper bound, since only the largest process is measured.
    workers = issuing.round_workers(many, cores())
    processes = 1 + workers * (workers > 1)
    row(
        f"{what}, GB",
        processes * large.peak_gb,
        f"{processes} processes of up to {large.peak_gb:.2f} GB",
        at_most=2,
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
