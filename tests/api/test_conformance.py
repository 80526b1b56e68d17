import numpy as np
import pandas as pd
import pytest

import rivertemp_pipeline as rt
from rivertemp_pipeline.schemas import AIR, DISCHARGE, WATER
from tests.studies import river


class Sound(rt.Forecaster):
    modes, leads = ("past", "weather"), 2

    def fit(self, task, histories):
        return rt.Fit(notes={"offset": np.float32(0.1)})

    def predict(self, fit, station, issued, outlook=None):
        modes = ["past"] if outlook is None else self.modes[: 2 + (DISCHARGE in outlook)]
        rows = pd.MultiIndex.from_product([modes, issued, [1, 2]], names=["mode", "issued", "lead"])
        rows = rows.to_frame(index=False)
        return rows.assign(
            predicted_c=rows["issued"].map(self.level(station.days)) + self.push(rows, outlook)
        )

    def level(self, days):
        return days[WATER]

    def push(self, rows, outlook):
        return 0


def air_at(lead, mode, name=AIR):
    def push(self, rows, outlook):
        if outlook is None or name not in outlook:
            return 0
        ahead = outlook[name].xs(lead, level="lead")
        return rows["issued"].map(ahead).fillna(0) / 50 * (rows["mode"] == mode)

    return push


def flow_at(lead, mode):
    return {"modes": ("past", "weather", "planned"), "push": air_at(lead, mode, DISCHARGE)}


def changed(**change):
    return lambda self, *given: Sound.predict(self, *given).assign(**change)


def test_a_sound_model_passes_on_simulated_days_and_on_the_users():
    rt.check_model(type("Foreseeing", (Sound,), {"push": air_at(1, "weather")}))
    rt.check_model(type("Planning", (Sound,), flow_at(1, "planned")))
    rt.check_model(Sound(), river(300), latitude=44)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"fit": lambda *_: rt.Fit({"w": np.random.rand(2)})}, "the same days give another fit"),
        ({"fit": lambda _, __, seen: seen[0].days.insert(0, "x", 1) or rt.Fit()}, "changes the days"),
        ({"level": lambda _, days: days[WATER].rolling(3, 1, center=True).mean()}, "a centred window"),
        ({"level": lambda _, days: days[WATER] + days[AIR].mean() / 10}, "a statistic of all the days"),
        ({"level": lambda _, days: days[AIR].interpolate()}, "an interpolation"),
        ({"level": lambda _, days: days[WATER].shift()}, "a forecast is missing"),
        ({"push": air_at(2, "weather")}, "the outlook beyond its lead"),
        ({"push": air_at(1, "past")}, "without an outlook"),
        (flow_at(2, "planned"), "the outlook beyond its lead"),
        (flow_at(1, "weather"), "the coming discharge outside the mode planned"),
        ({"leads": 3}, r"declares the leads \[1, 2, 3\], and gives \[1, 2\]"),
        ({"predict": changed(q05=20.0, q10=19.0)}, "quantiles cross"),
        ({"predict": changed(q05=20.0, q95=19.0)}, "quantiles cross"),
        ({"predict": changed(lead=1)}, "several rows"),
    ],
)
def test_a_broken_rule_is_named(fault, message):
    with pytest.raises(rt.RivertempError, match=f"Faulty breaks a rule: .*{message}"):
        rt.check_model(type("Faulty", (Sound,), {"__module__": __name__, **fault}))
