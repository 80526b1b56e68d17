"""A station's charts, as series. The page's script draws them, and `figures.charts` does for an export."""

import math
import re
from calendar import timegm
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import cycle
from typing import Any, Literal

import numpy as np
import pandas as pd

from rivertemp_pipeline.cleaning.calendar import local_clock
from rivertemp_pipeline.cleaning.flags import passing, series_numbers
from rivertemp_pipeline.evaluation.interruptions import GAP
from rivertemp_pipeline.evaluation.standards import Standard
from rivertemp_pipeline.evaluation.thermal import MAXIMUM
from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.colours import BLUE, GREY, INK, PALETTE, RED
from rivertemp_pipeline.publishing.report.cells import Row
from rivertemp_pipeline.schemas import VARIABLES, WATER

NAMES = ("readings", "record", "forecast", "weeks", "filled")  # in the order of a station's view
DAY_S = 86_400
MOST_PROBES = 6
MOST_MARKS = 1000  # flagged values and shaded spans, of a chart
MOST_STEPS = 200_000  # of a line


@dataclass(frozen=True)
class Line:
    label: str
    values: pd.Series  # °C, by local date or time, in order
    colour: str
    # "low" and "high" bound a band. "peaks" is a line whose highest values outlast thinning.
    kind: Literal["line", "peaks", "limit", "points", "low", "high"] = "line"


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime
    label: str
    is_gap: bool


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    note: str
    lines: Sequence[Line]
    spans: Sequence[Span] = ()
    step_s: int = DAY_S  # between values


@dataclass(frozen=True)
class Records:
    """What a station's charts are drawn from. Each frame may be absent."""

    daily: pd.DataFrame
    interruptions: Sequence[Row] = ()
    readings: pd.DataFrame | None = None
    timezone: str | None = None
    reconstruction: pd.DataFrame | None = None
    forecasts: pd.DataFrame | None = None  # of one fit, on the test days, in past mode
    model: str = ""  # its name
    standards: Sequence[Standard] = ()


def charts(records: Records, target: str) -> list[Chart]:
    days = records.daily.set_index("date").asfreq("D")
    water = {name: days[name] for name in (WATER, MAXIMUM) if name in days and days[name].notna().any()}
    water = {name: own.loc[own.first_valid_index() : own.last_valid_index()] for name, own in water.items()}
    found = [
        *_record(records, water),
        *_logged(records),
        *_forecasts(records, water.get(target)),
        *_weeks(water, records.standards),
        *_filled(records.reconstruction, target),
    ]
    return [chart for chart in found if chart.lines]


def _record(records: Records, water: dict[str, pd.Series]) -> Iterator[Chart]:
    styles: dict[str, Any] = {WATER: (BLUE, "line"), MAXIMUM: (PALETTE[5], "peaks")}
    lines = [Line(names.capital(names.TARGETS[name]), own, *styles[name]) for name, own in water.items()]
    lines += _limits([standard for standard in records.standards if standard.days == 1], water)
    if (rows := records.readings) is not None:
        rows = rows[rows["variable"].isin([WATER, MAXIMUM]) & rows["time"].isna()]
        lines += _left_out(rows[~passing(rows)].set_index("date")["value"])
    note = "After quality control. Gaps are shaded grey, and flagged values orange."
    yield Chart("record", "The record", note, lines, _spans(records.interruptions))


def _logged(records: Records) -> Iterator[Chart]:
    if (rows := records.readings) is None:
        return
    rows = rows[(rows["variable"] == WATER) & rows["time"].notna()]
    rows = rows.assign(clock=local_clock(rows, records.timezone)) if len(rows) else rows
    valid = rows[passing(rows)]
    if len(valid) < 2:
        return
    probes = [own for _, own in valid.groupby(series_numbers(valid))]
    steps = probes[0]["clock"].diff().dt.total_seconds().median()
    span_s = (valid["clock"].max() - valid["clock"].min()).total_seconds()
    step_s = 60 * max(round(steps / 60) if steps > 0 else 1, math.ceil(span_s / 60 / MOST_STEPS), 1)
    lines = [
        Line(_probe(own.iloc[0]), own.set_index("clock")["value"].sort_index(), colour)
        for own, colour in zip(probes[:MOST_PROBES], (BLUE, *PALETTE[2:]), strict=False)
    ]
    # A wrong clock's readings would squeeze out the rest. The table lists them.
    near = rows["clock"].between(*(valid["clock"].agg(["min", "max"]) + pd.to_timedelta([-31, 31], "D")))
    lines += _left_out(rows[~passing(rows) & near].set_index("clock")["value"])
    note = "On the station's clock. Flagged values are shaded orange, and drawn where they are on the scale."
    note += f" Only the first {MOST_PROBES} sensors are drawn." * (len(probes) > MOST_PROBES)
    flags = [span for span in _spans(records.interruptions) if not span.is_gap]
    yield Chart("readings", "The logger's readings", note, lines, flags, step_s)


def _probe(reading: pd.Series) -> str:
    if pd.notna(reading["position_m"]):
        return f"At {reading['position_m']:g} m"
    return str(reading["probe"]) if pd.notna(reading["probe"]) else "Reading"


def _left_out(values: pd.Series) -> list[Line]:
    values = values[values.between(VARIABLES[WATER].low - 20, VARIABLES[WATER].high)].sort_index(
        kind="stable"
    )
    values = values[~values.index.duplicated()]
    return (
        [Line("Left out", values.iloc[:: -(-len(values) // MOST_MARKS)], RED, "points")]
        if len(values)
        else []
    )


def _spans(interruptions: Sequence[Row]) -> list[Span]:
    rows = [row for row in interruptions if row["variable"] in (WATER, MAXIMUM)][-MOST_MARKS:]
    return [
        Span(
            datetime.fromisoformat(row["start"]),
            datetime.fromisoformat(row["end"]),
            f"{names.capital(row['kind'])}: {names.value_name('reason', row['reason'])}",
            row["kind"] == GAP,
        )
        for row in rows
    ]


def _forecasts(records: Records, observed: pd.Series | None) -> Iterator[Chart]:
    if (rows := records.forecasts) is None or observed is None or rows.empty:
        return
    dates, leads = pd.DatetimeIndex(rows["date"]), rows["lead"].to_numpy(int)

    def at(lead: int, column: str = "predicted_c") -> pd.Series:
        return pd.Series(rows[column].to_numpy()[leads == lead], dates[leads == lead]).sort_index()

    lines = [Line("Observed", observed.loc[dates.min() : dates.max()], INK), Line("A day ahead", at(1), RED)]
    if leads.max() > 1:
        lines.append(Line(f"{leads.max()} days ahead", at(leads.max()), PALETTE[2]))
    if rows["q05"].count():
        lines += _band(at(1, "q05"), at(1, "q95"))
    note = f"By {records.model}, on the test days, {names.MODES['past']}."
    note += " The band is the 90 % interval a day ahead." * (lines[-1].kind == "high")
    yield Chart("forecast", "Forecasts against observations", note, [x for x in lines if x.values.count()])


def _band(low: pd.Series, high: pd.Series) -> list[Line]:
    return [Line("90 % from", low, RED, "low"), Line("to", high, RED, "high")]


def _weeks(water: dict[str, pd.Series], standards: Sequence[Standard]) -> Iterator[Chart]:
    labels = {WATER: ("7-day mean", BLUE), MAXIMUM: ("7-day mean of maxima", PALETTE[5])}
    weeks = {name: own.rolling(7).mean() for name, own in water.items()}
    lines = [
        Line(labels[name][0], own, labels[name][1], "peaks") for name, own in weeks.items() if own.count()
    ]
    weekly = _limits([standard for standard in standards if standard.days > 1], water)
    limits = weekly or _limits(standards, water)
    note = "Each value is the mean of the seven days up to its date, where all seven were observed."
    note += " The limit is for a single day: this station has none for a week." * bool(limits and not weekly)
    title = "The warmest weeks" + ", against the limits" * bool(limits)
    yield Chart("weeks", title, note, lines and lines + limits)


def _limits(standards: Sequence[Standard], water: dict[str, pd.Series]) -> list[Line]:
    lines = [
        Line(
            names.capital(names.value_name("standard", standard.name)),
            standard.limits(pd.DatetimeIndex(water[standard.variable].index)),
            colour,
            "limit",
        )
        for standard, colour in zip(standards, cycle((RED, PALETTE[3], PALETTE[6], PALETTE[7])))
        if standard.variable in water
    ]
    return [line for line in lines if line.values.count()]


def _filled(reconstruction: pd.DataFrame | None, target: str) -> Iterator[Chart]:
    if reconstruction is None or not reconstruction["filled"].any():
        return
    rows = reconstruction.set_index("date")
    filled = rows[rows["filled"]]
    lines = [
        Line("Observed", rows.loc[~rows["filled"], target], GREY),
        Line("Estimated", filled[target], RED),
    ]
    note = f"The {names.TARGETS[target]}. The band is the 90 % interval of the estimates."
    lines = [line for line in lines if len(line.values)] + _band(filled["q05"], filled["q95"])
    yield Chart("filled", "The record with its gaps filled", note, lines)


def thinned(found: Sequence[Chart], most_values: int) -> list[Chart]:
    """With longer steps, and a word on that, if the charts would otherwise hold more values."""
    daily, logged = ([c for c in found if (c.step_s == DAY_S) == is_daily] for is_daily in (True, False))
    factors: dict[str, int] = {}
    for part in filter(None, (daily, logged)):
        count = sum(line.values.count() for chart in part for line in chart.lines if line.kind != "limit")
        factor = max(math.ceil(count * (1 + bool(daily and logged)) / most_values), 1)
        factors |= {chart.name: factor for chart in part}
    return [_with_steps(chart, factors[chart.name]) for chart in found]


def _with_steps(chart: Chart, factor: int) -> Chart:
    if factor == 1:
        return chart
    step_s = chart.step_s * factor
    length = f"{step_s // DAY_S} days" if step_s % DAY_S == 0 else f"{step_s // 60} minutes"
    peaks = ", or for maxima and weeks the highest," * any(line.kind == "peaks" for line in chart.lines)
    note = (
        f" To keep this file small, each point is the mean{peaks} of {length} from its date. The export has "
        "every value."
    )
    return replace(chart, note=chart.note + note, step_s=step_s)


def encoded(chart: Chart) -> dict[str, Any]:
    """For the page's script. Times are seconds on the local clock."""
    spans = [
        [timegm(span.start.timetuple()), timegm(span.end.timetuple()), span.label, span.is_gap]
        for span in chart.spans
    ]
    return {
        "step": chart.step_s,
        "spans": spans,
        "lines": [_encoded(line, chart.step_s) for line in chart.lines],
    }


def _encoded(line: Line, step_s: int) -> dict[str, Any]:
    """Each value is the change from the last, in hundredths of a degree. An empty one is missing.

    A limit seldom changes, so "*30" stands for 30 more values of 0.
    """
    values = line.values.to_numpy(float)
    seconds = line.values.index.to_numpy("datetime64[s]").astype(np.int64)[~np.isnan(values)]
    values = values[~np.isnan(values)]
    found: dict[str, Any] = {"label": line.label, "colour": line.colour, "kind": line.kind}
    if line.kind == "points":
        places, found["times"] = np.arange(len(values)), seconds.tolist()
    else:
        places, firsts, counts = np.unique(seconds // step_s, return_index=True, return_counts=True)
        means = np.add.reduceat(values, firsts) / counts
        values = np.maximum.reduceat(values, firsts) if line.kind in ("peaks", "limit") else means
        found["start"] = int(places[0]) * step_s
    texts = np.full(places[-1] - places[0] + 1, "", object)
    changes = np.diff(np.rint(values * 100).astype(int), prepend=0)
    texts[places - places[0]] = list(map(str, changes.tolist()))
    return found | {"values": re.sub("(?:,0){8,}", lambda run: f"*{len(run[0]) // 2}", ",".join(texts))}
