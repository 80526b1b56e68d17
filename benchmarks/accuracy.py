"""The forecasters against their peers on real rivers: python benchmarks/accuracy.py [SET ...]

Each set is built by the pipeline and scored by the peers' own script, which refuses to skip a day. The
settings are the defaults but for the tests on daily values: rejecting hard days would flatter a model.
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

SETS = ("us9", "us90", "swiss3", "alaska2")
MODELS = ("air2stream", "ridge", "ensemble")


def forecasts(folder, rivers, scratch):
    """The test forecasts of each station and model in turn."""
    scheme = "with_discharge" if all(DISCHARGE in days for days, _ in rivers.values()) else "no_discharge"
    study = write_study(
        scratch,
        stations=str(folder / "stations.csv"),
        models=list(MODELS),
        schemes=[scheme],
        quality={"daily_tests": False},
    )
    workspace = build(study, scratch / "lake", until="predictions")
    for station in rivers:
        for model in MODELS:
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


def score_set(name, peers):
    folder = RIVERS / name
    rivers, scores, ensemble = peers["load"](folder), [], []
    with tempfile.TemporaryDirectory() as scratch:
        for station, model, rows in forecasts(folder, rivers, Path(scratch)):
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


def main(sets):
    peers = runpy.run_path(str(SHARED / "baselines" / "peers.py"))
    table = pd.concat(score_set(name, peers) for name in sets)
    published = pd.read_csv(SHARED / "baselines" / "peers.csv").sort_values("rmse_c")
    best = published.groupby(["set", "mode", "lead"]).first().rename(columns={"rmse_c": "peer_rmse_c"})
    table = table.join(best)
    gain = 100 * (1 - table["ensemble"] / table["peer_rmse_c"])
    print(table.assign(gain_pct=gain.round(1)).round(3).to_string())
    print(f"weather mode is an {UPPER_BOUND}")
    row("cells in which the ensemble beats the best peer", (gain > 0).sum(), at_least=len(gain))
    row("the ensemble's mean gain on the best peer, %", gain.mean(), at_least=3)


if __name__ == "__main__":
    main(sys.argv[1:] or SETS)
