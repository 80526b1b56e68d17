"""Check `trends` on swiss3 and on simulated records: pip install pymannkendall; python benchmarks/trends.py

pymannkendall drops each year that lacks a month, so the tests are compared on the whole years. The simulated
records have no trend: their months are an autoregression.
"""

import numpy as np
import pandas as pd
import pymannkendall
from measuring import RIVERS
from scipy.signal import lfilter

from rivertemp_pipeline.evaluation.trends import FEWEST_MONTH_DAYS, kendall, trend, trends
from rivertemp_pipeline.schemas import AIR, WATER

RECORDS = 600


def compare(station: str) -> None:
    days = pd.read_csv(RIVERS / f"swiss3/{station}.csv", index_col="date", parse_dates=True)
    print(station, trends(days, False).query("season in ('all', 'summer')").to_string(), sep="\n")
    for variable in (WATER, AIR):
        months = days[variable].resample("MS")
        values = months.mean().where(months.count() >= FEWEST_MONTH_DAYS).to_numpy().reshape(-1, 12)
        whole = values[~np.isnan(values).any(axis=1)]
        own, other = kendall(whole), pymannkendall.correlated_seasonal_test(whole.ravel())
        slopes = (
            trend(values)["slope_per_decade_c"],
            10 * pymannkendall.seasonal_sens_slope(values.ravel())[0],
        )
        differences = own.score - other.s, own.variance - other.var_s, slopes[0] - slopes[1]
        print(f"{variable}: S, variance and slope differ by at most {np.abs(differences).max():.1g}")


def false_alarms(years: int, memory: float, random: np.random.Generator) -> None:
    noise = lfilter([1], [1, -memory], random.normal(size=(RECORDS, 12 * (years + 5))))
    records = noise[:, 60:].reshape(RECORDS, years, 12)
    own = np.mean([trend(values)["p_value"] < 0.05 for values in records])
    plain = np.mean([abs(kendall(values).z) > 1.96 for values in records])
    print(
        f"{years} years, correlation {memory} between months: {own:.1%}; Hirsch and Slack alone {plain:.1%}"
    )


if __name__ == "__main__":
    for station in pd.read_csv(RIVERS / "swiss3/stations.csv")["station"]:
        compare(station)
    random = np.random.default_rng(0)
    for years in (10, 30):
        for memory in (0, 0.6, 0.9):
            false_alarms(years, memory, random)
