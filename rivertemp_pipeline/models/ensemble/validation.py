"""The pools that forecast the validation days.

Nearby rivers share their weather, so a pool that learnt from a neighbour on a station's validation days would
flatter that station's validation score. Each pool therefore stops, at all its stations, before the first
validation day of any station that it serves.
"""

from collections.abc import Iterator, Mapping

import pandas as pd

from rivertemp_pipeline import windows
from rivertemp_pipeline.models.refit import FEWEST_DAYS
from rivertemp_pipeline.schemas import AIR, WATER

KEPT_SHARE = 0.75  # of a station's training days. One that would keep less waits for a later pool.
SMALLEST_POOL = 12  # other stations lend their days up to this size, so that the cost stays linear


def pools(histories: Mapping[str, pd.DataFrame]) -> Iterator[tuple[list[str], dict[str, pd.DataFrame]]]:
    """The stations that each pool serves, and the days that it learns from. Most studies need one pool."""
    training = {station: windows.training_days(days) for station, days in histories.items()}
    waiting = {station: windows.validation_start(days) for station, days in histories.items()}
    usable = {s: days.index[days[WATER].notna() & days[AIR].notna()] for s, days in training.items()}
    while waiting:
        end = min(waiting.values())
        kept = {station: int(days.searchsorted(end)) for station, days in usable.items()}
        able = [station for station, count in kept.items() if count >= FEWEST_DAYS]
        served = [s for s in able if s in waiting and kept[s] >= KEPT_SHARE * len(usable[s])]
        lenders = [station for station in able if station not in served][
            : max(SMALLEST_POOL - len(served), 0)
        ]
        yield (
            served,
            {station: windows.before(training[station], end) for station in sorted(served + lenders)},
        )
        waiting = {station: start for station, start in waiting.items() if station not in served}
