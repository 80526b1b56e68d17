"""Whether a temperature or a pressure that does not say of what is the air's or the water's."""

import re
from dataclasses import replace

import pandas as pd

from rivertemp_pipeline.readers.errors import listed, mapping, quoted
from rivertemp_pipeline.readers.grids import Table
from rivertemp_pipeline.readers.headings import BARE, LOOSE, MAPPED, Meaning, Meanings, names_only_a_probe
from rivertemp_pipeline.readers.numbers import parse_numbers
from rivertemp_pipeline.readers.options import IGNORE
from rivertemp_pipeline.readers.plan import Plan
from rivertemp_pipeline.readers.units import convert, fold
from rivertemp_pipeline.readers.zones import Times
from rivertemp_pipeline.schemas import AIR, WATER

_LEVEL = re.compile(r"\b(?:(?<!snow )depth|(?<!sea )level|stage|head|nivel|profundidade|cota)\b")
_ON_LAND = re.compile(r"\b(?:snow\w*|swe|gusts?|wind|soil|vwc?|leaf|visib\w*)\b")
_OF_AIR = re.compile(r"\b(?:air|ar|baro\w*)\b|\b(?:unit|level) (?:kpa|psi|mbar)\b")
_WEATHER = {AIR, "precipitation_mm", "wind_speed_ms", "humidity_pct", "dew_point_c", "evaporation_mm"}
_WIDEST_DAY_C = 12  # of a river, on most days of a record


def beside_the_water(measured: Meanings) -> Meanings:
    """A plain `Temperature` among weather, where another column is the water's and none the air's."""
    named = {meaning.kind for meaning in measured.values() if meaning.doubt != BARE}
    if WATER not in named or AIR in named or not named & _WEATHER:
        return measured
    return {i: _as_air(m) if m.doubt == BARE and not m.rest else m for i, m in measured.items()}


def _as_air(meaning: Meaning) -> Meaning:
    return replace(meaning, kind=meaning.kind.replace("water", "air"), doubt=LOOSE, assumed=True)


def settle_bare(table: Table, chosen: Meanings, wall: Times | None, sub_daily: bool, plan: Plan) -> Meanings:
    """A temperature that does not say of what is the water's only in a log, or beside the air's."""
    bare = {column: meaning for column, meaning in chosen.items() if meaning.doubt == BARE}
    rest = {column: meaning for column, meaning in chosen.items() if column not in bare}
    others, labels = {meaning.kind for meaning in rest.values()}, [table.labels[column] for column in bare]
    if not bare or WATER in others:
        return rest
    words = list(map(fold, table.headings))
    if "humidity_pct" in others and AIR not in others and labels[:1] == labels and "S/N" in labels[0]:
        return rest | {column: _as_air(meaning) for column, meaning in bare.items()}  # HOBO's RH logger
    on_land = any(map(_ON_LAND.search, words))
    submerged = any(_LEVEL.search(each) or "abs pres" in each.replace("pres barom", "") for each in words)
    if AIR in others and not submerged and any(re.search(r"\b(soil|vwc?|snow\w*)\b", each) for each in words):
        remedy = f"if it is the water's, say so with {mapping(labels[0], next(iter(bare.values())).kind)}"
        plan.notes.append(f"is {listed(labels)}, among weather, the soil's? It is not read; {remedy}")
        return rest
    # Other words, as in `Room temp` or `Catu temp`, may name the maker, but also another thing or place.
    named = all(names_only_a_probe(m.rest) or "LBL:" in table.headings[i] for i, m in bare.items())
    titles = [fold(row[0]) for row in table.above if row and not any(row[1:])]
    # A barometric logger hangs in the air, unless the file has a level logger's columns as well.
    in_air = any(map(_OF_AIR.search, titles)) or ("pressure_hpa" in others and not submerged)
    in_a_log = sub_daily and not (others & _WEATHER or on_land or in_air)
    beside_the_air = AIR in others and any(meaning.kind == WATER for meaning in bare.values())
    swing = 0 if wall is None else min(_daily_range(table, i, meaning, wall) for i, meaning in bare.items())
    if not (named if beside_the_air else in_a_log and (named or len(bare) == 1)) or swing > _WIDEST_DAY_C:
        sign = f": it swings by {swing:.0f} °C a day, as rivers seldom do" if swing > _WIDEST_DAY_C else ""
        kinds = {table.labels[i]: f"{_as_air(m).kind}, {m.kind} or {IGNORE}" for i, m in bare.items()}
        question = f"{listed(labels)} could be the temperature of the air or of the water{sign}"
        plan.ask(question, {("columns", label): choices for label, choices in kinds.items()})
    else:
        remedy = f"for a logger in the air, say {mapping(labels[0], AIR)}"
        plan.notes.append(f"read as the water's temperature, not the air's: {listed(labels)}; {remedy}")
    return rest | {column: replace(meaning, assumed=True) for column, meaning in bare.items()}


def _daily_range(table: Table, column: int, meaning: Meaning, wall: Times) -> float:
    """The median, in °C, of three days or more of one series. Error codes and rare spikes do not count."""
    values = parse_numbers(table.columns[column][:200_000], ".", large=False)[0]
    degrees = pd.Series(convert(values, meaning.unit) if meaning.unit else values)
    days = degrees.where(degrees.between(-50, 60)).groupby(wall[:200_000].astype("datetime64[D]"))
    ranges = (days.quantile(0.95) - days.quantile(0.05)).dropna()
    return ranges.median() if len(ranges) >= 3 and pd.Index(wall[:200_000]).duplicated().mean() < 0.2 else 0


def without_submerged_pressure(table: Table, measured: Meanings, plan: Plan) -> Meanings:
    """A plain `Pressure` is the air's only among weather: a level logger's includes the water above it."""
    weather = {meaning.kind for meaning in measured.values()} & _WEATHER
    has_level = any(_LEVEL.search(fold(heading)) for heading in table.headings)
    pressures = [column for column, meaning in measured.items() if meaning.kind == "pressure_hpa"]
    plain = [i for i in pressures if measured[i].doubt != MAPPED and not _is_barometer(table.headings[i])]
    for column in plain:
        unit = measured[column].unit
        signs = has_level + (unit is not None and unit.name in ("psi", "kPa"))  # as level loggers write it
        if len(plain) < len(pressures) or signs >= (2 if weather - {AIR} else len(weather)):
            measured = {other: meaning for other, meaning in measured.items() if other != column}
            label = table.labels[column]
            remedy = f"if it is the air's, say so with {mapping(label, 'pressure_hpa')}"
            plan.notes.append(f"{quoted(label)} may be from under water, and is not read; {remedy}")
    return measured


def _is_barometer(heading: str) -> bool:
    worded = not fold(heading).startswith("press") or re.search(r"atm|\b(?:air|ar|baro)", fold(heading))
    return bool(worded) or heading.lower() == "pressure_hpa"
