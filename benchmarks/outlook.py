"""How well the 90 % intervals hold with simulated outlooks: python benchmarks/outlook.py [MODEL] [WEEKS]

The rivers and their weather are real (us9, test year). Each outlook is the observed air temperature plus a
known bias and a random error that grows with the lead and goes together from day to day.
"""

import sys
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import RIVERS, row

import rivertemp_pipeline as rt
from rivertemp_pipeline.schemas import AIR, WATER

LEADS = np.arange(1, 8)


class Supplier(NamedTuple):
    bias_c: float
    first_c: float  # the error's standard deviation at lead 1
    last_c: float  # and at lead 7
    correlation: float

    @property
    def sizes(self) -> np.ndarray:
        return np.linspace(self.first_c, self.last_c, len(LEADS))

    def runs(self, air: pd.Series, eves: pd.DatetimeIndex, random: np.random.Generator) -> pd.DataFrame:
        """Successive runs err alike too: each keeps half of the last one's error of the same day."""
        factor = np.linalg.cholesky(self.correlation ** np.abs(LEADS[:, None] - LEADS))
        scores = random.normal(size=(len(eves), len(LEADS))) @ factor.T
        for run in range(1, len(eves)):
            scores[run, :-1] = 0.5 * scores[run - 1, 1:] + 0.75**0.5 * scores[run, :-1]
        issued = eves.repeat(len(LEADS))
        dates = issued + pd.to_timedelta(np.tile(LEADS, len(eves)), unit="D")
        values = air.reindex(dates).to_numpy() + self.bias_c + (scores * self.sizes).ravel()
        return pd.DataFrame({"issued": issued, "date": dates, AIR: values})


SUPPLIERS = {
    "good": Supplier(0.5, 0.8, 2.0, 0.5),
    "middling": Supplier(1.0, 1.2, 3.0, 0.6),
    "poor": Supplier(-2.5, 1.5, 3.5, 0.7),
}
# The number of earlier outlooks, and whether the user states the error.
STAGES = {
    "day 1": (0, False),
    "day 1, error_c stated": (0, True),
    "day 11": (10, False),
    "day 91": (90, False),
}


def main(model_name: str = "ensemble", weeks: str = "12") -> None:
    stations = pd.read_csv(RIVERS / "us9/stations.csv", index_col="station", parse_dates=["test_start"])
    rivers = {name: rt.read(RIVERS / f"us9/{name}.csv", daily=True)[[WATER, AIR]] for name in stations.index}
    starts = stations["test_start"]
    model = rt.fit({name: days[days.index < starts[name]] for name, days in rivers.items()}, model_name)
    random, parts = np.random.default_rng(0), []
    for number, (name, days) in enumerate(rivers.items()):
        first = starts[name] + pd.Timedelta(days=3 * number)
        for eve in pd.date_range(first, periods=int(weeks), freq=f"{350 // int(weeks)}D"):
            known = days[:eve].tail(730)
            if known.tail(1).isna().any(axis=None) or days[AIR][eve:].head(8).count() < 8:
                continue
            runs = {
                key: each.runs(days[AIR], pd.date_range(end=eve, periods=91), random)
                for key, each in SUPPLIERS.items()
            }
            for (key, supplier), (stage, (earlier, stated)) in product(SUPPLIERS.items(), STAGES.items()):
                own = runs[key].tail(len(LEADS) * (earlier + 1))
                week = model.forecast(
                    known,
                    own.tail(len(LEADS)).drop(columns="issued"),
                    station=name,
                    error_c=np.hypot(supplier.sizes, supplier.bias_c).tolist() if stated else None,
                    archive=own.head(-len(LEADS)) if earlier else None,
                )
                parts.append(week.assign(supplier=key, stage=stage, observed_c=days[WATER]))
    rows = pd.concat(parts).dropna(subset="observed_c")
    rows["held"] = 100 * rows["observed_c"].between(rows["q05"], rows["q95"])
    for (key, stage), own in rows.groupby(["supplier", "stage"], sort=False):
        rmse = ((own["predicted_c"] - own["observed_c"]) ** 2).mean() ** 0.5
        held, detail = own["held"].mean(), f"{len(own)} days, RMSE {rmse:.2f} °C"
        what = f"90 % coverage, {key} simulated outlook, {stage}"
        row(what, held, detail, **({"at_most": 95} if held > 90 else {"at_least": 85}))


if __name__ == "__main__":
    main(*sys.argv[1:])
