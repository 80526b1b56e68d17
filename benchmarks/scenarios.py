"""The scenario model on years warmer than those it learnt from: python benchmarks/scenarios.py

At each station of swiss3, the years that observed most of their summer are ranked by its mean air
temperature. The model is calibrated on the cooler half, and runs freely through the warmer half.
"""

import numpy as np
import pandas as pd
from measuring import RIVERS

from rivertemp_pipeline.models.air2stream.response import Response, calibrate
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER

FEWEST_SUMMER_DAYS = 80


def summer_means(values: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
    summer = values[values.index.month.isin([6, 7, 8])]
    return summer.groupby(summer.index.year).mean()[
        summer.groupby(summer.index.year).count() >= FEWEST_SUMMER_DAYS
    ]


def warmer_years(days: pd.DataFrame) -> dict[str, float]:
    summers = summer_means(days[[WATER, AIR]]).dropna().sort_values(AIR)
    cool, warm = summers.index[: len(summers) // 2], summers.index[len(summers) // 2 :]
    fit = calibrate(days.assign(**{WATER: days[WATER].where(days.index.year.isin(cool))}))
    response, observed = Response(fit, days), summers[WATER]
    simulated = summer_means(response.free_run().where(days[WATER].notna()))
    errors = (simulated - observed)[warm]
    changes = response.changes(np.full(len(days), 2.0), np.ones(len(days)))[days.index.month.isin([6, 7, 8])]
    best, *members = changes.mean(axis=0)
    return {
        "cool_years": len(cool),
        "warm_years": len(warm),
        "air_rise_c": summers[AIR][warm].mean() - summers[AIR][cool].mean(),
        "observed_rise_c": observed[warm].mean() - observed[cool].mean(),
        "simulated_rise_c": simulated[warm].mean() - simulated[cool].mean(),
        "bias_c": errors.mean(),
        "rmse_c": np.sqrt((errors**2).mean()),
        "no_change_rmse_c": np.sqrt(((observed[cool].mean() - observed[warm]) ** 2).mean()),
        "plus_2_c": best,
        "low_c": np.quantile(members, 0.05),
        "high_c": np.quantile(members, 0.95),
    }


if __name__ == "__main__":
    rows = {}
    for station in pd.read_csv(RIVERS / "swiss3/stations.csv")["station"]:
        days = pd.read_csv(RIVERS / f"swiss3/{station}.csv", index_col="date", parse_dates=True).asfreq("D")
        rows[station, "air and discharge"] = warmer_years(days)
        rows[station, "air alone"] = warmer_years(days.drop(columns=DISCHARGE))
    print(pd.DataFrame(rows).T.round(2).to_string())
