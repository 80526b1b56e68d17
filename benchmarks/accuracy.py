"""The forecasters against their peers on real rivers: python benchmarks/accuracy.py [SET ...] [MODEL ...]

Each set is built by the pipeline and scored by the peers' own script, which refuses to skip a day. The
settings are the defaults but for the tests on daily values: rejecting hard days would flatter a model.
`ensemble` reads only the peers' three inputs, and `all_weather` is the same with its default `inputs`.
"""

import runpy
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import RIVERS, SHARED, row

from rivertemp_pipeline.evaluation.intervals import covered
from rivertemp_pipeline.evaluation.metrics import UPPER_BOUND
from rivertemp_pipeline.schemas import DISCHARGE, QUANTILES
from tests.studies import build, write_study

SETS = ("us9", "us90", "swiss3", "alaska2", "neon12")
MORE_WEATHER = ("us9", "alaska2")
MODELS = {"air2stream": {}, "ridge": {}, "ensemble": {"inputs": []}, "all_weather": {"model": "ensemble"}}
# On alaska2 at 1, 3 and 7 days, in past mode and then weather mode, from `python benchmarks/pinn.py alaska`.
PINN_LSTM_RMSE_C = [0.429, 0.870, 1.143, 0.328, 0.486, 0.573]


def forecasts(folder, rivers, models, scratch):
    """The test forecasts of each station and model in turn."""
    scheme = "with_discharge" if all(DISCHARGE in days for days, _ in rivers.values()) else "no_discharge"
    study = write_study(
        scratch,
        stations=str(folder / "stations.csv"),
        models=[{"name": name, "model": name, **MODELS[name]} for name in models],
        schemes=[scheme],
        quality={"daily_tests": False},
    )
    workspace = build(study, scratch / "lake", until="predictions")
    for station in rivers:
        for model in models:
            rows = workspace.lake.table(workspace.path("predictions", model, scheme, station))
            yield station, model, rows[rows["split"] == "test"]


def coverage(rows):
    rows = rows[rows["observed_c"].notna()]
    inside = rows[["mode", "lead"]].assign(
        all_80=covered(rows, "q10", "q90"), all_90=covered(rows, "q05", "q95")
    )
    summer = rows["date"].dt.month.isin([6, 7, 8])
    inside = inside.assign(summer_80=inside["all_80"].where(summer), summer_90=inside["all_90"].where(summer))
    crossed = (rows[list(QUANTILES)].diff(axis="columns") < 0).any(axis=None)
    return 100 * inside.groupby(["mode", "lead"]).mean(), crossed


def score_set(name, models, peers):
    folder = RIVERS / name
    models = [model for model in models if model != "all_weather" or name in MORE_WEATHER]
    rivers, scores, ensemble = peers["load"](folder), [], []
    with tempfile.TemporaryDirectory() as scratch:
        for station, model, rows in forecasts(folder, rivers, models, Path(scratch)):
            for (mode, lead), case in rows[rows["lead"].isin(peers["LEADS"])].groupby(["mode", "lead"]):
                rmse = peers["score"](rivers, station, lead, case.set_index("issued")["predicted_c"])
                scores.append({"set": name, "mode": mode, "lead": lead, "model": model, "rmse_c": rmse})
            if model == "ensemble":
                ensemble.append(rows)
    table, crossed = coverage(pd.concat(ensemble))
    off = (table - [80, 90, 80, 90]).abs().max()
    print(f"{name}: the ensemble's coverage, %\n{table.round(1)}\nquantiles cross: {crossed}")
    for days, points, target in (("all", off[:2].max(), 3), ("summer", off[2:].max(), 5)):
        what = f"{name}, the ensemble's coverage on {days} days, most points off"
        row(what, points, at_most=target if name == "us90" else None)  # the others are too few to judge
    return pd.DataFrame(scores).pivot_table("rmse_c", ["set", "mode", "lead"], "model")


def main(sets, models):
    peers = runpy.run_path(str(SHARED / "baselines" / "peers.py"))
    table = pd.concat(score_set(name, models, peers) for name in sets)
    published = pd.read_csv(SHARED / "baselines" / "peers.csv").sort_values("rmse_c")
    best = published.groupby(["set", "mode", "lead"]).first().rename(columns={"rmse_c": "peer_rmse_c"})
    table = table.join(best)
    gain = 100 * (1 - table["ensemble"] / table["peer_rmse_c"])
    print(table.assign(gain_pct=gain.round(1)).round(3).to_string())
    print(f"weather mode is an {UPPER_BOUND}")
    row("cells in which the ensemble beats the best peer", (gain > 0).sum(), at_least=len(gain))
    neon = gain.index.get_level_values("set") == "neon12"
    for cells, where, target in ((gain[~neon], "outside neon12", 8), (gain[neon], "on neon12", 9)):
        if len(cells):
            row(f"the ensemble's mean gain on the best peer {where}, %", cells.mean(), at_least=target)
    if "alaska2" in sets and "all_weather" in models:
        ratios = table.loc["alaska2", "all_weather"] / PINN_LSTM_RMSE_C
        row("alaska2, all weather: the ensemble's RMSE over pinn_lstm's, mean", ratios.mean(), at_most=1)
        row("alaska2, all weather: the same, worst cell", ratios.max())


if __name__ == "__main__":
    words = sys.argv[1:]
    if unknown := set(words) - {*SETS, *MODELS}:
        sys.exit(f"unknown: {', '.join(sorted(unknown))}\n\n{__doc__}")
    chosen = [name for name in MODELS if name in words]
    main([name for name in SETS if name in words] or SETS, sorted({"ensemble", *(chosen or MODELS)}))
