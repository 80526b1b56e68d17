import pandas as pd
import pytest
import yaml

from rivertemp_pipeline.cleaning.unit_checks import sign_at_latitude
from rivertemp_pipeline.errors import RivertempError
from tests.studies import build, write_study

DAYS = pd.date_range("2024-01-01", periods=60)


def station(folder, water, air, air_keys=(), **keys):
    pd.DataFrame({"date": DAYS, "water_temp_c": water}).to_csv(folder / "water.csv", index=False)
    pd.DataFrame({"date": DAYS, "air temp": air}).to_csv(folder / "air.csv", index=False)
    sources = ["water.csv", {"path": "air.csv", **dict(air_keys)}]
    study = write_study(folder, stations=[{"station": "a", "sources": sources, **keys}], models=[])
    workspace = build(study, folder / "lake", "readings")
    return workspace.lake.require(workspace.path("readings", "a"))


def test_a_winter_in_fahrenheit_shows_beside_the_water_of_another_source(tmp_path):
    with pytest.raises(RivertempError, match=r"air.csv: 'air temp' .* close to freezing.* 'file-2'"):
        station(tmp_path, 0.3, 24)
    plans = station(tmp_path, 0.3, 24, {"units": {"air temp": "F"}}).facts["plans"]
    assert [(each["source"], each["files"]) for each in plans] == [
        ("file", ["water.csv"]),
        ("file-2", ["air.csv"]),
    ]
    assert yaml.safe_load(plans[1]["plan"])["units"] == {"air temp": "F"}


def test_the_same_values_are_a_tropical_summer_or_a_northern_winter(tmp_path):
    station(tmp_path, 12, 27, latitude=-12)
    with pytest.raises(RivertempError, match="too warm for January at latitude 45"):
        station(tmp_path, 12, 27, latitude=45)


def test_no_real_record_in_celsius_is_doubted_and_each_in_fahrenheit_is(shared):
    for folder in ("us9", "alaska2", "neon12"):
        stations = pd.read_csv(shared / f"data/rivers/{folder}/stations.csv")
        for name, latitude in stations[["station", "latitude"]].to_numpy():
            days = pd.read_csv(shared / f"data/rivers/{folder}/{name}.csv", index_col=0, parse_dates=True)
            for variable in ("air_temp_c", "water_temp_c"):
                assert not sign_at_latitude(variable, days[variable], latitude), name
                assert sign_at_latitude(variable, days[variable] * 1.8 + 32, latitude), name
