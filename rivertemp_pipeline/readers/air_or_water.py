"""Whether a temperature or a pressure that does not say of what is the air's or the water's."""

import re
from dataclasses import replace

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers.errors import listed, pair_setting, quoted
from rivertemp_pipeline.readers.grids import Sheet
from rivertemp_pipeline.readers.headings import (
    BARE,
    EXACT,
    LOOSE,
    MAPPED,
    Meaning,
    Meanings,
    names_only_a_probe,
    speaks_of_air,
)
from rivertemp_pipeline.readers.units import fold
from rivertemp_pipeline.schemas import AIR, WATER

_LEVEL = re.compile(r"\b(?:depth|level|stage|head|nivel|profundidade|cota)\b")
_WEATHER = {AIR, "precipitation_mm", "wind_speed_ms", "humidity_pct", "dew_point_c", "evaporation_mm"}


def beside_the_water(sheet: Sheet, measured: Meanings) -> Meanings:
    """A plain `Temperature` among weather, where another column is the water's and none the air's."""
    named = {meaning.kind for meaning in measured.values() if meaning.doubt != BARE}
    bare = [column for column, meaning in measured.items() if meaning.doubt == BARE and not meaning.rest]
    if not bare or WATER not in named or AIR in named or not named & _WEATHER:
        return measured
    sheet.notes.append(f"read as the air's temperature, not the water's: {listed(map(sheet.label, bare))}")
    return measured | {
        column: replace(measured[column], kind=measured[column].kind.replace("water", "air"), doubt=LOOSE)
        for column in bare
    }


def settle_bare(sheet: Sheet, bare: list[int], chosen: Meanings, sub_daily: bool) -> Meanings:
    """A temperature that does not say of what is the water's only in a log, or beside the air's."""
    others = {meaning.kind for column, meaning in chosen.items() if column not in bare}
    if WATER in others:
        return {column: meaning for column, meaning in chosen.items() if column not in bare}
    # Other words, as in `Room temp` or `Catu temp`, may name the maker, but also another thing or place.
    plain = all(names_only_a_probe(chosen[column].rest) for column in bare)
    labelled = all("LBL:" in sheet.headings[column] for column in bare)  # HOBO's probes, named by their owner
    beside_the_air = AIR in others and any(chosen[column].kind == WATER for column in bare)
    titled_air = any(speaks_of_air(row[0]) for row in sheet.above if row and not any(row[1:]))
    # A barometric logger hangs in the air, unless the file has a level logger's columns as well.
    submerged = any(
        _LEVEL.search(words) or "abs pres" in words.replace("pres barom", "")
        for words in map(fold, sheet.headings)
    )
    barologger = "pressure_hpa" in others and not submerged
    in_a_log = sub_daily and not others & _WEATHER and not titled_air and not barologger
    if not ((plain or labelled) if beside_the_air else in_a_log and (plain or labelled or len(bare) == 1)):
        raise _air_or_water(sheet, bare, chosen[bare[0]].kind)
    sheet.notes.append(f"read as the water's temperature, not the air's: {listed(map(sheet.label, bare))}")
    return chosen


def _air_or_water(sheet: Sheet, bare: list[int], water: str) -> RivertempError:
    return RivertempError(
        f"{sheet.name}: {listed(map(sheet.label, bare))} could be the temperature of the air or of the "
        f"water; say which, {water.replace('water', 'air')} or {water}, with "
        f"{pair_setting('columns', sheet.label(bare[0]), water)}"
    )


def without_submerged_pressure(sheet: Sheet, measured: Meanings) -> Meanings:
    """A plain `Pressure` is the air's only among weather: a level logger's includes the water above it."""
    weather = {meaning.kind for meaning in measured.values()} & _WEATHER
    has_level = any(_LEVEL.search(fold(heading)) for heading in sheet.headings)
    pressures = [column for column, meaning in measured.items() if meaning.kind == "pressure_hpa"]
    plain = [column for column in pressures if not _is_barometer(sheet, column, measured[column])]
    for column in plain:
        unit = measured[column].unit
        signs = has_level + (unit is not None and unit.name in ("psi", "kPa"))  # as level loggers write it
        if len(plain) < len(pressures) or signs >= (2 if weather - {AIR} else len(weather)):
            measured = {other: meaning for other, meaning in measured.items() if other != column}
            sheet.notes.append(
                f"{quoted(sheet.label(column))} may be from under water, and is not read; if it is the "
                f"air's, say so with {pair_setting('columns', sheet.label(column), 'pressure_hpa')}"
            )
    return measured


def _is_barometer(sheet: Sheet, column: int, meaning: Meaning) -> bool:
    heading = sheet.headings[column]
    worded = not fold(heading).startswith("press") or "atm" in fold(heading)
    ours = heading.lower() == "pressure_hpa" or (meaning.doubt == EXACT and fold(heading) != "pressure hpa")
    return meaning.doubt == MAPPED or ours or worded or speaks_of_air(heading)
