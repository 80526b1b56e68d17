"""The forecast chance of breaking a 7-day standard, on real rivers: python benchmarks/standards.py [FOLDER]

It fits the ensemble to the maxima of the set `maxima`, and keeps the lake in FOLDER if one is given. The
correlation of the errors is fitted on validation days, and the baselines on days before the test.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import RIVERS, row
from scipy.optimize import least_squares
from scipy.special import ndtri

from rivertemp_pipeline.evaluation import chances
from rivertemp_pipeline.evaluation.intervals import exceedance_probability
from rivertemp_pipeline.evaluation.standards import Season, Standard
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.models.pretrained.forecaster import Pretrained
from rivertemp_pipeline.models.protocol import Fit, StationDays
from rivertemp_pipeline.windows import DAY, calendar_days
from tests.studies import build, write_study

LIMITS_C = (13, 16, 18, 20)  # usual limits on the 7DADM of salmon and trout rivers
EVERY_DAYS = 3
SEASON_DAYS = 15  # on each side of the date, for the climatology
LEADS = np.arange(1.0, 8)
BINS = [0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1]


def stations(folder):
    """Each station's entry, days and predictions."""
    study = write_study(
        folder,
        stations=str(RIVERS / "maxima/stations.csv"),
        models=["ensemble"],
        schemes=["with_discharge"],
        target=MAXIMUM,
        quality={"daily_tests": False},
    )
    workspace = build(study, folder / "lake", until="predictions")
    for entry in workspace.study.stations:
        days = workspace.lake.table(workspace.path("daily", entry.station))
        rows = workspace.lake.table(
            workspace.path("predictions", "ensemble", "with_discharge", entry.station)
        )
        yield entry, calendar_days(days, "no_discharge", MAXIMUM), rows


def normal_errors(rows):
    """(issued, lead): where each observation fell in its forecast, as a normal score."""
    rows = rows.dropna(subset="observed_c")
    scores = ndtri(exceedance_probability(rows, rows["observed_c"]).clip(0.001, 0.999))
    return rows.assign(score=scores).pivot(index="issued", columns="lead", values="score").dropna()


def with_no_record(entry, days):
    """The pre-trained model's forecasts of the last year before the test, from the weather alone."""
    issued = pd.date_range(end=pd.Timestamp(entry.test_start) - 8 * DAY, periods=52, freq="7D")
    site = entry.site_for(Pretrained.site_keys, MAXIMUM)
    rows = Pretrained().predict(Fit(), StationDays("", days.assign(water_temp_c=np.nan), site), issued)
    dates = rows["issued"] + pd.to_timedelta(rows["lead"], unit="D")
    return rows.assign(observed_c=days["water_temp_c"].reindex(dates).to_numpy())


def fit_correlation(every):
    validation = [rows.query("split == 'validation' and mode == 'past'") for _, _, rows in every]
    seen = pd.concat(map(normal_errors, validation)).corr().to_numpy()
    blind = pd.concat(normal_errors(with_no_record(*each[:2])) for each in every).corr().to_numpy()

    def misfit(constants):
        ages = (LEADS, LEADS + chances.FORGOTTEN_DAYS - 1)
        return np.ravel([chances.correlation(own, *constants) for own in ages] - np.array([seen, blind]))

    fitted = least_squares(misfit, [0.5, 8, 0.5])
    print(f"The errors' correlation between leads, on validation:\n{seen.round(2)}")
    print(f"With no water record:\n{blind.round(2)}")
    print(f"GROWTH, MEMORY_DAYS, LASTING_SHARE = {fitted.x.round(2)}; worst miss {abs(fitted.fun).max():.2f}")


def cases(entry, days, rows):
    """For each limit and issue day of the test, the outcome and each method's chance of it."""
    water, start = days["water_temp_c"], pd.Timestamp(entry.test_start)
    weeks = water.rolling(7).mean()
    coming = weeks.rolling(7).max().shift(-7)  # the highest 7DADM of the next seven days
    rise = (coming - weeks)[: start - 8 * DAY].dropna()
    found = []
    for (mode, issued), week in rows.query("split == 'test' and mode != 'planned'").groupby(
        ["mode", "issued"]
    ):
        if (issued - start).days % EVERY_DAYS or np.isnan(coming[issued] + weeks[issued]):
            continue
        apart = (rise.index.day_of_year - issued.day_of_year) % 365
        season = rise.index[np.minimum(apart, 365 - apart) <= SEASON_DAYS]
        for limit_c in LIMITS_C:
            standard = Standard("", "7dadm", (Season("01-01", "12-31", limit_c),))
            case = {"station": entry.station, "mode": mode, "limit_c": limit_c}
            case |= {
                "outcome": coming[issued] > limit_c,
                "forecast": chances.chances(standard, week, water)["week_probability"].iloc[0],
                "persistence": weeks[issued] > limit_c,
                "climatology": (coming[season] > limit_c).mean(),
                "persistence plus the season's rises": (weeks[issued] + rise[season] > limit_c).mean(),
            }
            found.append(case)
    return pd.DataFrame(found)


def main(folder):
    every = list(stations(folder))
    fit_correlation(every)
    found = pd.concat([cases(*each) for each in every], ignore_index=True).dropna()
    outcome = found["outcome"].astype(float)
    squared = found.loc[:, "forecast":].astype(float).sub(outcome, axis="index") ** 2
    for by in (["mode", "limit_c"], ["mode"]):
        keys = [found[name] for name in by]
        brier = squared.groupby(keys).mean()
        print(outcome.groupby(keys).agg(["size", "sum"]).join(brier).round(4).to_string())
    for mode, own in found.groupby("mode"):
        bins = own.groupby(pd.cut(own["forecast"], BINS, include_lowest=True))
        table = bins.agg(cases=("outcome", "size"), said=("forecast", "mean"), happened=("outcome", "mean"))
        print(f"Reliability in {mode} mode\n{table.round(3).to_string()}")
    by_station = squared[found["mode"] == "past"].groupby(found["station"]).mean()
    by_station = by_station[by_station["climatology"] > 0]
    for baseline in brier.columns[1:]:
        wins = (
            f"better at {(by_station['forecast'] < by_station[baseline]).sum()} of {len(by_station)} stations"
        )
        share = brier.loc["past", "forecast"] / brier.loc["past", baseline]
        row(f"Brier score in past mode, over that of {baseline}", share, wins, at_most=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
