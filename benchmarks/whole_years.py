"""How often the 90 % intervals of `thermal_reconstructed` hold: python benchmarks/whole_years.py

At each station of us90 that observed nearly all of its test year, October to September, a part of that year
is hidden. It is filled from air temperature and the rest of the record, with no neighbours. The year's few
missing days are interpolated, and the threshold is its 85th percentile.
"""

from collections.abc import Iterator

import pandas as pd
from measuring import RIVERS

from rivertemp_pipeline.evaluation.whole_years import FIGURES, whole_years
from rivertemp_pipeline.models.pretrained.reconstruction import reconstruct
from rivertemp_pipeline.schemas import AIR, QUANTILES, WATER

# In days before the end of September.
HIDDEN = {"a month of summer": slice(-77, -46), "June to September": slice(-122, None), "all": slice(None)}
A_YEAR = pd.date_range("2001-01-01", "2001-12-31")


def trials(last_day: str, every: int = 1) -> Iterator[tuple[str, pd.Series, pd.DataFrame]]:
    """What was hidden, and the year as observed and as filled."""
    stations = pd.read_csv(RIVERS / "us90/stations.csv", index_col="station")
    for station, site in stations[["latitude", "longitude"]][::every].iterrows():
        days = pd.read_csv(RIVERS / f"us90/{station}.csv", index_col="date", parse_dates=True)
        days = days[[WATER, AIR]].asfreq("D").loc[:last_day]
        if days[WATER].tail(365).count() >= 350:
            truth = days[WATER].interpolate(limit_direction="both")
            for case, hidden in HIDDEN.items():
                left = days.assign(**{WATER: truth.mask(days.index.isin(days.index[hidden]))})
                yield (
                    case,
                    truth.tail(365).set_axis(A_YEAR),
                    reconstruct(left, **site).tail(365).set_axis(A_YEAR),
                )


def held(case: str, truth: pd.Series, filled: pd.DataFrame) -> dict[str, object]:
    exact = pd.DataFrame(dict.fromkeys(QUANTILES, truth)).assign(filled=False)
    true, year = (whole_years(days, False, truth.quantile(0.85)).iloc[0] for days in (exact, filled))
    inside = {
        name.format(""): year[name.format("_q05")] <= true[name.format("")] <= year[name.format("_q95")]
        for name in FIGURES
    }
    return {
        "hidden": case,
        **inside,
        "single_days": truth.between(filled["q05"], filled["q95"])[filled["filled"]].mean(),
    }


if __name__ == "__main__":
    cases = pd.DataFrame(held(*trial) for trial in trials("2020-09-30")).groupby("hidden")
    print((100 * cases.mean()).round().assign(stations=cases.size()).to_string())
