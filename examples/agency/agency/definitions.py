from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd

import rivertemp_pipeline as rt


@dg.asset(key_prefix="agency")
def gauges() -> pd.DataFrame:
    """Simulated days. Your own asset would query your database here."""
    dates, random = pd.date_range("2021-01-01", "2023-12-31"), np.random.default_rng(0)
    weather = pd.Series(random.normal(0, 5, len(dates))).ewm(alpha=0.4).mean()
    air = 11 - 9 * np.cos(2 * np.pi * dates.day_of_year.to_numpy() / 365) + weather
    days = pd.DataFrame({"date": dates, "air_temp_c": air})
    return pd.concat(
        days.assign(station=station, water_temp_c=(4 + 0.75 * air).ewm(alpha=speed).mean())
        for station, speed in {"upper": 0.35, "lower": 0.2}.items()
    ).round({"air_temp_c": 2, "water_temp_c": 2})


@dg.asset(key_prefix="agency", ins={"daily": dg.AssetIn(["rivers", "daily"])})
def warmest_days(daily: pd.DataFrame) -> pd.DataFrame:
    """Each station's warmest day, from the study's cleaned days."""
    return daily.loc[daily.groupby("station")["water_temp_c"].idxmax(), ["station", "date", "water_temp_c"]]


defs = dg.Definitions.merge(
    dg.Definitions(assets=[gauges, warmest_days]),
    rt.study_definitions(Path(__file__).with_name("study.yaml")),
)
