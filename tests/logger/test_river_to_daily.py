"""The whole chain: probes, the sketch, a pty, `rivertemp logger pull`, the sensor and the daily Parquet."""

import math
from datetime import UTC, timedelta

import pandas as pd
import pytest

from rivertemp_pipeline.schemas import Flag
from tests.firmware.rig import LEFT, RIGHT
from tests.sensing import tick
from tests.studies import rivertemp, write_study

ZONE = "America/Bahia"


def freezing_river(step):
    """Simulated water that swings daily and cools through zero, in the probe's sixteenths of a degree."""
    return round(16 * (1 - step / 240 + 0.5 * math.sin(step / 144 * 2 * math.pi))) / 16


def test_what_the_probes_felt_reaches_the_daily_table(bench, tmp_path):
    source = {"kind": "inbox", "path": "inbox", "settle_s": 0}
    study = write_study(
        tmp_path, stations=[{"station": "upper", "sources": [source]}], timezone=ZONE, models=[]
    )
    lake = tmp_path / "lake"
    start = (pd.Timestamp.now(ZONE).normalize() - timedelta(days=5)).to_pydatetime().astimezone(UTC)
    bench.deploy(start)
    bench.order("keep-pace", 1)  # the command runs as its own process, with real timeouts
    fed = {}

    def log_and_visit(steps):
        for step in steps:
            left = freezing_river(step)
            bench.water(LEFT, left)
            bench.water(RIGHT, left + 0.125)
            if step == 200:
                bench.scratchpad(RIGHT, "-".join(["00"] * 9))
            time = bench.run_samples(1)
            fed.update({(time, LEFT): left} | ({} if step == 200 else {(time, RIGHT): left + 0.125}))
        pulled = rivertemp("logger", "pull", study, "--port", bench.port, "--trust", "logger")
        assert pulled.returncode == 0, pulled.stderr
        assert [run.success for run in tick(study, lake)] == [True]

    log_and_visit(range(250))
    bench.power_cycle()
    log_and_visit(range(250, 3 * 144))

    [readings] = [pd.read_parquet(path) for path in lake.rglob("readings/upper.parquet")]
    water = readings[readings.variable == "water_temp_c"]
    kept = water[water.flag < Flag.FAIL]
    assert len(kept) == len(fed)
    assert kept.set_index(["time", "probe"]).value.to_dict() == fed
    assert sorted(water[water.flag >= Flag.FAIL].reason) == ["all_zeros", "clock_unset", "clock_unset"]

    by_time = pd.Series(fed).groupby(level=0).mean()
    expected = by_time.groupby(by_time.index.tz_convert(ZONE).date).agg(["mean", "min", "max"])
    [daily] = [pd.read_parquet(path) for path in lake.rglob("daily/upper.parquet")]
    assert list(daily.date.dt.date) == list(expected.index)
    assert list(daily.water_temp_c) == pytest.approx(
        list(expected["mean"]), abs=0.002
    )  # a reading is missing
    assert list(daily.water_temp_min_c) == list(expected["min"])
    assert list(daily.water_temp_max_c) == list(expected["max"])
    assert daily.water_temp_c.iloc[-1] < 0
