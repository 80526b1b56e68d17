"""The forecasters against their peers on real rivers: python benchmarks/accuracy.py [SET ...] [MODEL ...]

Each model is fitted to the days before `test_start` as they stand, since rejecting hard days would flatter
it. The peers' own script scores it, and refuses to skip a day. `ensemble` reads only the peers' three inputs.
`neighbours` is the same fit when it is given the 20 nearest stations too, and `all_weather` has the default
`inputs`.
"""

import runpy
import sys
from dataclasses import replace

import pandas as pd
from measuring import RIVERS, SHARED, row
from pretrained import stations_of

from rivertemp_pipeline import windows
from rivertemp_pipeline.evaluation.intervals import covered
from rivertemp_pipeline.models import neighbours
from rivertemp_pipeline.models.air2stream.forecaster import Air2stream
from rivertemp_pipeline.models.ensemble.forecaster import Ensemble
from rivertemp_pipeline.models.pretrained.record import WATER_MAX
from rivertemp_pipeline.models.pretrained.site import SITE_KEYS
from rivertemp_pipeline.models.protocol import StationDays, perfect_outlook
from rivertemp_pipeline.models.ridge import Ridge
from rivertemp_pipeline.schemas import QUANTILES, WATER

MAIN_SETS = ("us9", "us90", "swiss3", "alaska2")
SETS = (*MAIN_SETS, "neon12", "maxima")
MORE_WEATHER = ("us9", "alaska2")
MODELS = {
    "air2stream": Air2stream(),
    "ridge": Ridge(),
    "ensemble": Ensemble(inputs=(), neighbours=20),
    "all_weather": Ensemble(),
}
# On alaska2 at 1, 3 and 7 days, in past mode and then weather mode, from `python benchmarks/pinn.py alaska`.
PINN_LSTM_RMSE_C = [0.429, 0.870, 1.143, 0.328, 0.486, 0.573]
PEERS = runpy.run_path(str(SHARED / "baselines/peers.py"))


def load(name):
    """Each station as a model sees it, and as the peers do."""
    target, sites = WATER_MAX if name == "maxima" else WATER, stations_of(name).reindex(columns=SITE_KEYS)
    stations, rivers = {}, {}
    for station, (days, test_start) in PEERS["load"](RIVERS / name).items():
        days = windows.calendar_days(days.reset_index(), "with_discharge", target)
        stations[station] = StationDays(station, days, {**sites.loc[station].dropna(), "target": target})
        rivers[station] = days, test_start
    return stations, rivers


def forecasts(name, stations, rivers):
    """The test forecasts of each station. As in a study, a pool stops at the origin at all its stations."""
    model, pools = MODELS[name], {}
    for station, (days, origin) in rivers.items():
        key = origin if model.scope == "study" else station
        if key not in pools:
            members = stations.values() if model.scope == "study" else [stations[station]]
            pools[key] = model.fit({}, [replace(m, days=windows.before(m.days, origin)) for m in members])
        fit, issued = pools[key], days[WATER].dropna()[origin - windows.DAY :].index
        yield (
            station,
            name,
            model.predict(fit, stations[station], issued, perfect_outlook(model, days, issued)),
        )
        if names := neighbours.named_by(fit.notes, station):
            days = neighbours.joined(days, {other: stations[other].days for other in names})
            yield station, "neighbours", model.predict(fit, replace(stations[station], days=days), issued)


def coverage(name, rows):
    rows = rows[rows["observed_c"].notna()]
    inside = rows[["mode", "lead"]].assign(
        all_80=covered(rows, "q10", "q90"), all_90=covered(rows, "q05", "q95")
    )
    summer = rows["date"].dt.month.isin([6, 7, 8])
    inside = inside.assign(summer_80=inside["all_80"].where(summer), summer_90=inside["all_90"].where(summer))
    table = 100 * inside.groupby(["mode", "lead"]).mean()
    crossed = (rows[list(QUANTILES)].diff(axis="columns") < 0).any(axis=None)
    ranges = table.groupby("mode").agg(["min", "max"]).round(1).to_string()
    print(f"{name}: the ensemble's coverage over the leads, %\n{ranges}\nquantiles cross: {crossed}")
    off = (table - [80, 90, 80, 90]).abs().max()
    for days, points, target in (("all", off[:2].max(), 3), ("summer", off[2:].max(), 5)):
        what = f"{name}, the ensemble's coverage on {days} days, most points off"
        row(what, points, at_most=target if name == "us90" else None)  # the others are too few to judge


def score_set(name, models):
    (stations, rivers), scores, ensemble = load(name), [], []
    for chosen in (model for model in models if model != "all_weather" or name in MORE_WEATHER):
        for station, model, rows in forecasts(chosen, stations, rivers):
            for (mode, lead), case in rows[rows["lead"].isin(PEERS["LEADS"])].groupby(["mode", "lead"]):
                rmse = PEERS["score"](rivers, station, lead, case.set_index("issued")["predicted_c"])
                scores.append({"set": name, "mode": mode, "lead": lead, "model": model, "rmse_c": rmse})
            if model == "ensemble":
                dates = rows["issued"] + pd.to_timedelta(rows["lead"], unit="D")
                ensemble.append(rows.assign(date=dates, observed_c=dates.map(stations[station].days[WATER])))
    coverage(name, pd.concat(ensemble))
    return pd.DataFrame(scores).pivot_table("rmse_c", ["set", "mode", "lead"], "model")


def best_peers():
    planned = pd.read_csv(SHARED / "baselines/planned_flow.csv").assign(mode="planned")
    published = pd.concat([pd.read_csv(SHARED / "baselines/peers.csv"), planned]).sort_values("rmse_c")
    return published.groupby(["set", "mode", "lead"]).first().rename(columns={"rmse_c": "peer_rmse_c"})


def main(sets, models):
    table = pd.concat(score_set(name, models) for name in sets).join(best_peers())
    table["neighbours"] = table["neighbours"].fillna(table["ensemble"])  # they change only past mode
    gains = 100 * (1 - table[["ensemble", "neighbours"]].div(table["peer_rmse_c"], axis="index"))
    print(table.round(3).join(gains.round(1).add_suffix("_gain_pct")).to_string())
    print("The modes weather and planned are upper bounds on skill.")
    gains = gains.dropna().reset_index()
    row("cells in which the ensemble beats the best peer", (gains["ensemble"] > 0).sum(), at_least=len(gains))
    planned = gains["mode"] == "planned"
    for where, cells, target in (
        (
            f"on {', '.join(name for name in MAIN_SETS if name in sets)}",
            gains["set"].isin(MAIN_SETS) & ~planned,
            8,
        ),
        ("on neon12", gains["set"] == "neon12", 9),
        ("on maxima", gains["set"] == "maxima", 5),
        *((f"in planned mode on {name}", (gains["set"] == name) & planned, 5) for name in ("us9", "us90")),
    ):
        if cells.any():
            alone, helped = gains.loc[cells, ["ensemble", "neighbours"]].mean()
            row(
                f"the ensemble's mean gain {where}, %",
                alone,
                f"{helped:.1f} with neighbours",
                at_least=target,
            )
    if "alaska2" in sets and "all_weather" in models:
        ratios = table["all_weather"].xs("alaska2") / PINN_LSTM_RMSE_C
        row("alaska2, all weather: the ensemble's RMSE over pinn_lstm's, mean", ratios.mean(), at_most=1)
        row("alaska2, all weather: the same, worst cell", ratios.max())


if __name__ == "__main__":
    words = sys.argv[1:]
    if unknown := set(words) - {*SETS, *MODELS}:
        sys.exit(f"unknown: {', '.join(sorted(unknown))}\n\n{__doc__}")
    chosen = [name for name in MODELS if name in words]
    main([name for name in SETS if name in words] or SETS, sorted({"ensemble", *(chosen or MODELS)}))
