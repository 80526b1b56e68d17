"""Place stations on a map. It needs no map server and no drawing library."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

LEAST_SPAN = 0.2  # degrees of latitude that a map is wide, however close its stations lie
MARGIN = 1.25
STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 90)
MOST_LINES = 5


@dataclass(frozen=True)
class Map:
    """Positions are shares of the map's width and height, from its top left corner."""

    aspect: float  # height over width
    points: Mapping[str, tuple[float, float]]  # by station
    meridians: Mapping[str, float]  # by label, such as "120°W"
    parallels: Mapping[str, float]


def place(stations: Mapping[str, tuple[float | None, float | None]]) -> Map | None:
    """From each station's latitude and longitude, true to scale at the middle. None if none has both."""
    known = {name: (y, x) for name, (y, x) in stations.items() if y is not None and x is not None}
    if not known:
        return None
    norths, easts = (list(values) for values in zip(*known.values(), strict=True))
    if _span([east % 360 for east in easts]) < _span(easts) - 1:  # they straddle the date line
        easts = [east % 360 for east in easts]
    north, east = ((max(values) + min(values)) / 2 for values in (norths, easts))
    squeeze = max(math.cos(math.radians(north)), 0.1)
    width = MARGIN * max(_span(easts) * squeeze, _span(norths) * 1.5, LEAST_SPAN)
    height = max(MARGIN * _span(norths), width / 2.5)
    left, top, across = east - width / squeeze / 2, north + height / 2, width / squeeze
    return Map(
        height / width,
        {
            name: ((x - left) / across, (top - y) / height)
            for name, y, x in zip(known, norths, easts, strict=True)
        },
        {_degrees((x + 180) % 360 - 180, "EW"): (x - left) / across for x in _lines(left, across)},
        {_degrees(y, "NS"): (top - y) / height for y in _lines(top - height, height) if abs(y) <= 90},
    )


def _span(values: list[float]) -> float:
    return max(values) - min(values)


def _lines(low: float, span: float) -> list[float]:
    step = next((step for step in STEPS if span / step <= MOST_LINES), STEPS[-1])
    return [step * count for count in range(math.ceil(low / step), math.floor((low + span) / step) + 1)]


def _degrees(value: float, sides: str) -> str:
    return f"{abs(round(value, 4)):g}°{sides[value < 0]}"
