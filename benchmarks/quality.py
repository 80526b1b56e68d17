"""Quality control against people's own flags, and on reviewed rivers: python benchmarks/quality.py

The limits for daily values were chosen on the pre-training stations and on every other Californian
station, in order of name. The other half of California and the sets of rivers are a test of them.
"""

import pandas as pd
from measuring import RIVERS, SHARED, row

from rivertemp_pipeline.cleaning.days import local_days
from rivertemp_pipeline.schemas import WATER

FLAGGED = SHARED / "data/flagged"
KENAI_ZONE = "Etc/GMT+8"  # the loggers kept summer time all year
FAR_OFF_C = 5


def has_no_mean(rows, dates, zone=None):
    """For each of the dates, whether the default tests leave it without a water temperature."""
    return local_days(rows, zone).set_index("date")[WATER].reindex(dates).isna().to_numpy()


def share(what, lost, **target):
    row(f"{what}, %", 100 * lost.mean(), f"{lost.sum():,} of {len(lost):,}", **target)


def loggers():
    parts = []
    for _, log in pd.read_parquet(FLAGGED / "kenai.parquet").groupby("logger"):
        days = log.groupby(log["time"].dt.normalize())["flagged"].agg(["size", "any"])
        whole = days[days["size"] >= pd.Timedelta(days=1) / log["time"].diff().median()]
        rows = log[[WATER]].assign(time=log["time"].dt.tz_localize(KENAI_ZONE).dt.tz_convert("UTC"))
        parts.append(whole.assign(lost=has_no_mean(rows, whole.index, KENAI_ZONE)))
    days = pd.concat(parts)
    share("Kenai: flagged whole days that get no mean", days["lost"][days["any"]], at_least=75)
    share("Kenai: sound whole days lost", days["lost"][~days["any"]], at_most=0.3)


def california():
    parts = []
    for number, (_, days) in enumerate(pd.read_parquet(FLAGGED / "cdec.parquet").groupby("station")):
        normal = days[WATER].mask(days["flagged"]).groupby(days["date"].dt.month).transform("median")
        far_off = days["flagged"] & ((days[WATER] - normal).abs() > FAR_OFF_C)
        lost = has_no_mean(days[["date", WATER]], days["date"])
        parts.append(days.assign(far_off=far_off, lost=lost, held_out=number % 2 == 1))
    every = pd.concat(parts)
    held_out = every["held_out"]
    halves = {"": every, ", held-out half": every[held_out], ", other half": every[~held_out]}
    for name, days in halves.items():
        rejected, kept = ({}, {}) if name else ({"at_least": 75}, {"at_most": 0.5})
        share(f"California{name}: far-off values rejected", days["lost"][days["far_off"]], **rejected)
        share(f"California{name}: kept values lost", days["lost"][~days["flagged"]], **kept)


def reviewed(name, group=None, **target):
    stations, lost = pd.read_csv(RIVERS / name / "stations.csv"), []
    for station in stations["station"][stations["group"] == group] if group else stations["station"]:
        days = pd.read_csv(RIVERS / name / f"{station}.csv", parse_dates=["date"])[["date", WATER]].dropna()
        lost.append(pd.Series(has_no_mean(days, days["date"])))
    share(f"{name}{f', {group}' if group else ''}: days rejected", pd.concat(lost), **target)


if __name__ == "__main__":
    loggers()
    california()
    reviewed("us90", at_most=0.1)
    reviewed("swiss3", at_most=0.1)
    reviewed("us9", "regulated", at_most=0.1)
    for name in ("us9", "alaska2", "neon12"):
        reviewed(name)
