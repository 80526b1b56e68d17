"""Judges a temperature that was read as °C only by default, against all that is known of its station."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning.readings import Feed
from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.inference import AFTERNOON_C, FEWEST_VALUES, FREEZING_F, sign_beside
from rivertemp_pipeline.schemas import AIR, WATER

# Generous upper bounds for a month's mean air temperature anywhere at a latitude, °C.
_LATITUDES = (0, 15, 30, 40, 50, 60, 70)
_SUMMER_C = (35, 39, 42, 37, 31, 26, 22)
_WINTER_C = (35, 34, 25, 20, 16, 12, 8)


def check_assumed_celsius(feeds: Sequence[Feed], readings: pd.DataFrame, latitude: float | None) -> None:
    """Asks for the unit of each such column that the other sources, or the latitude, show may be in °F."""
    assumed = {
        (feed.label, variable): (file.name, heading)
        for feed in feeds
        for file in feed.files.each
        for variable, heading in file.assumed_celsius.items()
    }
    if not assumed:
        return
    rows = readings[readings["variable"].isin([WATER, AIR, *(variable for _, variable in assumed)])]
    by_day = rows.groupby(["date", "variable", "source"])["value"].median()  # no error code moves a median
    days = by_day.groupby(["date", "variable"]).median().unstack().reindex(columns=[WATER, AIR])
    questions = []
    for (variable, source), own in by_day.groupby(["variable", "source"]):
        if (source, variable) in assumed:
            values = own.droplevel(["variable", "source"]).reindex(days.index)
            sign = sign_beside(str(variable), values, days[WATER], days[AIR])
            if sign := sign or sign_at_latitude(str(variable), values, latitude):
                name, heading = assumed[str(source), str(variable)]
                questions.append(
                    f"{name}: {heading!r} states no unit, and may be °F: {sign}. Under the source '{source}' "
                    f"in the study, write `units: {{{heading!r}: C}}` or `units: {{{heading!r}: F}}`"
                )
    if questions:
        raise RivertempError("\n".join(questions))


def sign_at_latitude(variable: str, days: pd.Series, latitude: float | None) -> str | None:
    """Whether over a tenth of the months are too warm for °C. `days` has a value for each date."""
    if latitude is None:
        return None
    months = days.dropna().resample("MS")
    means = months.mean()[months.count() >= FEWEST_VALUES]
    season = np.cos((pd.DatetimeIndex(means.index).month - (7 if latitude >= 0 else 1)) * np.pi / 6)
    summer, winter = (np.interp(abs(latitude), _LATITUDES, each) for each in (_SUMMER_C, _WINTER_C))
    bound = winter + (summer - winter) * np.clip(0.65 + 0.65 * season, 0, 1)
    if variable.startswith("water"):  # springs and dams keep it warm, but in °F it is never below freezing
        bound = np.maximum(bound, FREEZING_F)
    too_warm = means > bound + AFTERNOON_C * (variable == "air_temp_max_c")
    if too_warm.sum() > len(means) / 10:
        return f"in °C it is too warm for {too_warm.idxmax():%B} at latitude {latitude:g}"
    return None
