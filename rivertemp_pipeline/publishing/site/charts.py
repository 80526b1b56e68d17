"""Lay out a page's chart and the overview's map, for the templates to draw as inline SVG."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from rivertemp_pipeline.publishing.maps import Map

WIDTH, HEIGHT = 360, 190
LEFT, RIGHT, TOP, BOTTOM = 28, 352, 18, 168
NEAR_LIMIT_C = 4  # a limit further off would flatten the chart
NARROWEST_AXIS_C = 2
STEPS, MOST_TICKS = (1, 2, 5, 10, 20), 5
MOST_LABELS, LONGEST_LABEL, LETTER_WIDTH, LINE_HEIGHT = 25, 24, 6.2, 14

Days = Mapping[date, float]


def fahrenheit(celsius: float) -> float:
    return 1.8 * celsius + 32


@dataclass(frozen=True)
class Chart:
    """Each of the first four is the `d` of an SVG path."""

    observed: str
    forecast: str
    band: str
    limits: str
    ticks: Mapping[str, Mapping[int, float]]  # by unit, the height of each value
    dates: Mapping[date, float]
    divide: float | None  # where the forecast starts


def chart(observed: Days, ahead: Mapping[date, tuple[float, float, float]], limits: Iterable[Days]) -> Chart:
    """`ahead` has each forecast day's low, middle and high value. It or `observed` must have a day."""
    days, values = [*observed, *ahead], [*observed.values(), *(v for each in ahead.values() for v in each)]
    last, first = max(days), min(*days, max(days) - timedelta(days=14))
    low, high = min(values), max(values)
    near = [
        {d: v for d, v in own.items() if low - NEAR_LIMIT_C <= v <= high + NEAR_LIMIT_C} for own in limits
    ]
    values += [value for own in near for value in own.values()]
    middle, reach = (max(values) + min(values)) / 2, 0.56 * max(max(values) - min(values), NARROWEST_AXIS_C)

    def x(day: date, shift: float = 0) -> float:
        return round(
            LEFT + (RIGHT - LEFT) * ((day - first).days + 0.5 + shift) / ((last - first).days + 1), 1
        )

    def y(value: float) -> float:
        return round((TOP + BOTTOM) / 2 - (BOTTOM - TOP) * (value - middle) / reach / 2, 1)

    def line(own: Days) -> str:
        """It breaks at a gap. A step of no length shows a lone day as a dot."""
        starts = {day for day in own if day - timedelta(days=1) not in own}
        return "".join(f"M{x(d)} {y(v)}h0" if d in starts else f"L{x(d)} {y(v)}" for d, v in own.items())

    eve = min(ahead, default=last) - timedelta(days=1)
    fan = {**({eve: (observed[eve],) * 3} if ahead and eve in observed else {}), **ahead}
    edge = [*((day, own[0]) for day, own in fan.items()), *((day, fan[day][2]) for day in reversed(fan))]
    bottom, top = middle - reach, middle + reach
    return Chart(
        observed=line(observed),
        forecast=line({day: own[1] for day, own in fan.items()}),
        band="".join(f"{'L' if n else 'M'}{x(day)} {y(value)}" for n, (day, value) in enumerate(edge)),
        limits="".join(
            f"{'' if own.get(d - timedelta(days=1)) == v else f'M{x(d, -0.5)} {y(v)}'}H{x(d, 0.5)}"
            for own in near
            for d, v in own.items()
        ),
        ticks={
            "C": {tick: y(tick) for tick in _ticks(bottom, top)},
            "F": {tick: y((tick - 32) / 1.8) for tick in _ticks(fahrenheit(bottom), fahrenheit(top))},
        },
        dates={d: x(d) for week in range(6) if (d := last - timedelta(days=2 + 7 * week)) >= first},
        divide=x(eve, 0.5) if ahead else None,
    )


def _ticks(low: float, high: float) -> range:
    step = next((step for step in STEPS if (high - low) / step <= MOST_TICKS), STEPS[-1])
    return range(math.ceil(low / step) * step, math.floor(high) + 1, step)


@dataclass(frozen=True)
class Marker:
    x: float
    y: float
    label: str  # empty where there is no room
    on_left: bool


def markers(places: Map, names: Mapping[str, str]) -> dict[str, Marker]:
    """The first of `names` have the first pick of room for a label."""
    points = {
        station: (round(WIDTH * at[0], 1), round(WIDTH * places.aspect * at[1], 1))
        for station in names
        if (at := places.points.get(station))
    }
    taken, found = [(x - 6, x + 6, y) for x, y in points.values()], {}
    for station, (x, y) in points.items():
        name = names[station]
        label = name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 1].rstrip() + "…"
        width = LETTER_WIDTH * len(label)
        sides = [(x + 9, x + 9 + width, y), (x - 9 - width, x - 9, y)] if len(points) <= MOST_LABELS else []
        free = [side for side in sides if _is_free(side, taken)][:1]
        taken += free
        found[station] = Marker(x, y, label if free else "", bool(free) and free[0][0] < x)
    return found


def _is_free(box: tuple[float, float, float], taken: Sequence[tuple[float, float, float]]) -> bool:
    """A box is its left and right end, and the height of its line."""
    left, right, y = box
    hit = any(left < end and start < right and abs(y - level) < LINE_HEIGHT for start, end, level in taken)
    return left >= 0 and right <= WIDTH and not hit
