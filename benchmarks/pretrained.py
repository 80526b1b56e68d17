"""The pre-trained model on real rivers: python benchmarks/pretrained.py [PART ...] [SET ...] [before]

new_sites   forecasts from 0, 14 or 90 days of water, on the test of ../shared/baselines/new_sites.py
allowance   the coverage of that test's `weather` mode, with and without the allowance for an outlook's error
logger_out  forecasts on that test's days from the whole record, less its last 120 days
gaps        reconstructions, on the test of ../shared/baselines/gaps.py
neighbours  the same, with the three nearest stations of the set as neighbours
tropical    new_sites at cupe, from every day rather than every 14th
maxima      forecasts of the daily maximum, against persistence
ungauged    reconstructions with no record, as the training command scored them in folds by station
speed       one forecast, against Chronos-2 if chronos-forecasting is installed

`before` scores only the days before each station's `test_start`, on which choices may be made.
"""

import importlib.util
import runpy
import sys
import time
import timeit
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from measuring import RIVERS, SHARED, ratio, row
from threadpoolctl import threadpool_limits

from rivertemp_pipeline import forecast, reconstruct
from rivertemp_pipeline.models.pretrained import weights
from rivertemp_pipeline.models.pretrained.record import WATER_MAX
from rivertemp_pipeline.models.pretrained.site import SITE_KEYS, distance_km
from rivertemp_pipeline.schemas import WATER

SETS = ("us9", "us90", "swiss3", "alaska2", "neon12")
CELL = ["set", "record", "mode", "lead"]
NEW_SITES = runpy.run_path(str(SHARED / "baselines/new_sites.py"))
GAPS = runpy.run_path(str(SHARED / "baselines/gaps.py"))


def stations_of(name):
    table = pd.read_csv(RIVERS / name / "stations.csv", index_col="station", parse_dates=["test_start"])
    if (RIVERS / name / "attributes.csv").exists():
        table = table.join(pd.read_csv(RIVERS / name / "attributes.csv", index_col="station"))
    return table


def days_of(name, station):
    return pd.read_csv(RIVERS / name / f"{station}.csv", index_col="date", parse_dates=True)


def usable(days):
    """The days that the test's own rule lets a forecast start from."""
    seen = days[WATER].notna()
    has_air = days["air_temp_c"].shift(-7).rolling(21).count() == 21
    return days[seen & (seen.rolling(90).mean() >= 0.5) & has_air]


def earlier(river):
    """The river with issue days in the two years before its test."""
    days = river.days.loc[: river.issued[0]]
    return replace(river, days=days, issued=days.index[-730::14].intersection(usable(days).index))


def rivers_of(name, before):
    rivers = NEW_SITES["load"](RIVERS / name)
    return [river for river in map(earlier, rivers) if len(river.issued) >= 10] if before else rivers


def known(river, day, record):
    """The days up to `day`, with the water of the last `record` only. If that is negative, of all others."""
    if record >= 0:
        return river.known(day, record)
    days = river.days.loc[:day]
    return days.assign(**{WATER: days[WATER].iloc[:record]})


def forecast_scores(name, rivers, records, target=WATER, modes=NEW_SITES["MODES"], error_c=0):
    """A row for each station and cell: the RMSE, persistence's, and the days inside the 90 % interval.

    The test's outlook is the observed weather, so it has no error.
    """
    scores = []
    for river, record, mode in product(rivers, records, modes):
        weeks = {
            day: forecast(
                known(river, day, record).rename(columns={WATER: target}),
                river.outlook(day) if mode == "weather" else None,
                target=target,
                error_c=error_c,
                **river.site,
            )
            for day in river.issued
        }
        by_lead = pd.concat(weeks).droplevel("date").groupby("lead")
        for lead in NEW_SITES["LEADS"]:
            rows = by_lead.get_group(lead)
            observed = river.days[WATER].shift(-lead)[river.issued]
            scores.append(
                {"set": name, "station": river.station, "record": record, "mode": mode, "lead": lead}
                | {"pretrained": NEW_SITES["score"](river, lead, rows["predicted_c"])}
                | {"persistence": NEW_SITES["score"](river, lead, river.days[WATER])}
                | {"inside": observed.between(rows["q05"], rows["q95"]).sum(), "days": observed.count()}
            )
    return pd.DataFrame(scores)


def coverage(scores, by):
    """Prints the coverage of each set, and returns that of all days together."""
    sums = scores.groupby([by, "set"])[["inside", "days"]].sum()
    print(f"Days inside the 90 % interval, %\n{(100 * sums['inside'] / sums['days']).unstack().round(1)}")
    return sums.groupby(by).sum().assign(pct=lambda total: 100 * total["inside"] / total["days"])


def coverage_row(what, total, within):
    detail = f"{total.pct:.1f} % of {total.days:.0f}"
    row(f"{what}: the 90 % interval's coverage, points off", abs(total.pct - 90), detail, at_most=within)


def new_sites(sets, before):
    scores = pd.concat(forecast_scores(name, rivers_of(name, before), NEW_SITES["RECORDS"]) for name in sets)
    table = scores.groupby(CELL)[["pretrained", "persistence"]].mean()
    if not before:
        peers = pd.read_csv(SHARED / "baselines/new_sites.csv").pivot_table("rmse_c", CELL, "peer")
        table = table.assign(best_peer=peers.min(axis="columns"), chronos2=peers["chronos2"])
    gains = 100 * (1 - table.drop(columns="pretrained").rdiv(table["pretrained"], axis="index"))
    print(table.round(3).to_string(), "Mean gain on each peer, %", sep="\n")
    print(gains.groupby(["record", "set"]).mean().round(1).to_string())
    for record, total in coverage(scores, "record").iterrows():
        coverage_row(f"{record} days of record", total, 3 if record else 5)
        gain = gains.xs(record, level="record").mean()
        if not before:
            row(f"{record} days of record: mean gain on the best peer, %", gain["best_peer"], at_least=3)
        if record and not before:
            row(f"{record} days of record: mean gain on Chronos-2, %", gain["chronos2"], at_least=20)
    tropical = scores.query("station == 'cupe'").set_index(CELL[1:])[["pretrained", "persistence"]]
    if len(tropical):
        print(f"cupe\n{tropical.round(3).to_string()}")
        worst = (tropical["pretrained"] / tropical["persistence"]).drop(0, level="record").max()
        row("cupe, with a record: the worst cell's RMSE over persistence's", worst, at_most=1.1)


def allowance(sets, before):
    for how, error_c in (("a typical error", None), ("error_c=0", 0)):
        scored = partial(forecast_scores, records=NEW_SITES["RECORDS"], modes=["weather"], error_c=error_c)
        scores = pd.concat(scored(name, rivers_of(name, before)) for name in sets)
        for record, total in coverage(scores, "record").iterrows():
            row(f"{record} days of record, weather mode, {how}: inside the 90 % interval, %", total.pct)


def logger_out(sets, before):
    scores = pd.concat(
        forecast_scores(name, rivers_of(name, before), [-120], modes=["past"]) for name in sets
    )
    print(scores.groupby(["set", "lead"])["pretrained"].mean().unstack().round(2))
    row("no water for 120 days: mean RMSE of a station and lead, °C", scores["pretrained"].mean())
    coverage_row("no water for 120 days", coverage(scores, "record").iloc[0], 5)


def tropical(sets, before):
    (river,) = (river for river in NEW_SITES["load"](RIVERS / "neon12") if river.station == "cupe")
    river = earlier(river) if before else river
    scores = forecast_scores(
        "neon12", [replace(river, issued=usable(river.days)[river.issued[0] :].index)], [14]
    )
    print(scores.set_index(["mode", "lead"])[["pretrained", "persistence", "days"]].round(3))
    row(
        "cupe, from every day: the worst cell's RMSE over persistence's",
        (scores["pretrained"] / scores["persistence"]).max(),
    )


def maxima(sets, before):
    rivers = []
    for river in NEW_SITES["load"](RIVERS / "maxima"):
        highest = days_of("maxima", river.station)[WATER_MAX]
        issued = river.issued[highest[river.issued].notna()]
        rivers.append(replace(river, days=river.days.assign(**{WATER: highest}), issued=issued))
    rivers = [river for river in (map(earlier, rivers) if before else rivers) if len(river.issued) >= 10]
    scores = forecast_scores("maxima", rivers, (0, 14), WATER_MAX)
    print(f"The daily maximum at {len(rivers)} stations")
    print(scores.groupby(CELL)[["pretrained", "persistence"]].mean().round(3))
    coverage(scores, "record")


def nearest(table, station):
    places = table.reindex(columns=["latitude", "longitude"])
    others = places.drop(station)
    return others.index[np.argsort(distance_km(*places.loc[station], *others.to_numpy().T))[:3]]


def gaps(sets, before, with_neighbours=False):
    scores = []
    for name, length in product(sets, GAPS["LENGTHS"]):
        table = stations_of(name)
        sites = table.reindex(columns=SITE_KEYS).to_dict("index")
        whole = {station: days_of(name, station) for station in table.index}
        if before:
            whole = {
                station: days[days.index < table["test_start"][station]] for station, days in whole.items()
            }
        hidden = {station: GAPS["hidden"](station, days, length) for station, days in whole.items()}
        given = {s: days.assign(**{WATER: days[WATER].mask(hidden[s])}) for s, days in whole.items()}
        for station, days in given.items():
            near = {other: given[other] for other in nearest(table, station)} if with_neighbours else {}
            result = reconstruct(days, neighbours=near, **sites[station])
            observed = whole[station][WATER].where(hidden[station])
            errors = {"reconstruct": result[WATER], "regression": GAPS["regression"](given[station])}
            scores.append(
                {"set": name, "length": length}
                | {peer: np.sqrt(((filled - observed) ** 2).mean()) for peer, filled in errors.items()}
                | {"inside": observed.between(result["q05"], result["q95"]).sum(), "days": observed.count()}
            )
    scores = pd.DataFrame(scores)
    table = scores.groupby(["set", "length"])[["reconstruct", "regression"]].mean()
    gain = 100 * (1 - table["reconstruct"] / table["regression"])
    print(table.assign(gain_pct=gain.round(1)).round(3).to_string())
    how = "with neighbours" if with_neighbours else "alone"
    for length, total in coverage(scores, "length").iterrows():
        coverage_row(f"gaps of {length} days, {how}", total, 3)
    row(f"gaps, {how}: mean gain on the regression, %", gain.mean(), at_least=10)


def neighbours(sets, before):
    gaps(sets, before, with_neighbours=True)


def ungauged(sets, before):
    held_out = pd.DataFrame(weights.shipped().notes["held_out_rmse_c"]).query("gap_days == 0")
    for region in held_out.to_dict("records"):
        what = f"no record, {region['count']} held-out stations of {region['region']}: median RMSE, °C"
        row(what, region["median"], at_most=1.25 if region["region"] == "alaska" else None)


def speed(sets, before):
    river = NEW_SITES["load"](RIVERS / "us9")[0]
    days, outlook, site = river.known(river.issued[-1], 90), river.outlook(river.issued[-1]), dict(river.site)

    def quickest(call, repeats):
        with threadpool_limits(1):
            return 1000 * min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeats))

    model = None
    if importlib.util.find_spec("chronos"):
        import torch
        from chronos import Chronos2Pipeline

        torch.set_num_threads(1)
        model = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    past = {
        "target": days[WATER].to_numpy()[-90:].copy(),
        "past_covariates": {"air": days["air_temp_c"].to_numpy()[-90:].copy()},
    }
    weather = past | {"future_covariates": {"air": outlook["air_temp_c"].to_numpy().copy()}}
    for how, ahead, task in (("no outlook", None, past), ("an outlook", outlook, weather)):
        own = quickest(partial(forecast, days, ahead, **site), 30)
        what = f"Chronos-2's CPU time for one site over rt.forecast's, with {how}"
        if model is None:
            row(what, None, f"{own:.2f} ms; install chronos-forecasting", at_least=20)
        else:
            call = partial(model.predict_quantiles, [task], prediction_length=7, quantile_levels=[0.5])
            ratio(what, quickest(call, 10), own, "ms", at_least=20)


if __name__ == "__main__":
    every = (new_sites, allowance, logger_out, tropical, gaps, neighbours, maxima, ungauged, speed)
    parts = {part.__name__: part for part in every}
    words = sys.argv[1:]
    if unknown := set(words) - {*parts, *SETS, "before"}:
        sys.exit(f"unknown: {', '.join(sorted(unknown))}\n\n{__doc__}")
    for part in [word for word in words if word in parts] or parts:
        parts[part]([word for word in words if word in SETS] or SETS, "before" in words)
