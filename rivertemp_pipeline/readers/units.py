"""The units that files use, how each is spelt, and how it converts to the unit of rivertemp's variable."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import VARIABLES


@dataclass(frozen=True)
class Unit:
    name: str
    spelling: str = ""  # a pattern over folded text; none for a unit that is not known
    scale: float = 1
    zero: float = 0

    @property
    def is_ours(self) -> bool:
        return bool(self.spelling) and (self.scale, self.zero) == (1, 0)


_DEGREES = r"(?:(?:deg(?:rees?)?|graus?|o) ?)?"  # º folds to o
_TENTHS = r"(?:0 1|1 10|tenths(?: of)?) ?"
_SECOND = r" ?(?:per |por )?s(?:ec(?:ond)?|eg)?(?: ?1)?"
_HOUR = r" ?(?:per )?h(?:r|our)?(?: ?1)?"
_A_DAY = r"(?: (?:per )?d(?:ay|ia)?(?: 1)?)?"
_UNITS = {  # by the unit that they convert to
    "°C": (
        Unit("C", _DEGREES + "(?:c|celsius|celcius|centigrade)"),
        Unit("F", _DEGREES + "(?:f|fahrenheit|farenheit)", 5 / 9, 32),
        Unit("K", _DEGREES + "(?:k|kelvin)", 1, 273.15),
        Unit("0.1C", rf"{_TENTHS}{_DEGREES}(?:c|celsius)", 0.1),
    ),
    "m³/s": (
        Unit("m3/s", rf"(?:m ?3|cubic met(?:er|re)s?){_SECOND}|cms|cumecs?"),
        Unit("ft3/s", rf"(?:ft ?3|cubic f(?:ee|oo)t){_SECOND}|cfs|cusecs?", 0.3048**3),
        Unit("kcfs", "kcfs", 1000 * 0.3048**3),
        Unit("L/s", rf"(?:l|lit(?:er|re|ro)s?){_SECOND}|lps", 0.001),
        Unit("m3/h", rf"m ?3{_HOUR}", 1 / 3600),
        Unit("MGD", "mgd|mgal d", 3785.411784 / 86400),
        Unit("ML/d", "ml d(?:ay)?", 1000 / 86400),
    ),
    "m/s": (
        Unit("km/h", rf"km{_HOUR}|kph|kmph", 1 / 3.6),
        Unit("mph", "mph|miles per hour", 0.44704),
        Unit("knots", "knots?|kts?|kn|nos", 1852 / 3600),
        Unit("m/s", rf"(?:m|met(?:er|re)s?){_SECOND}|mps"),
    ),
    "mm": (
        Unit("mm", rf"(?:mm|millimet(?:er|re)s?){_A_DAY}"),
        Unit("0.1mm", rf"{_TENTHS}mm", 0.1),
        Unit("cm", "cm", 10),
        Unit("in", rf"(?:in|inch|inches){_A_DAY}", 25.4),
    ),
    "%": (
        Unit("%", "pct|percent"),
        Unit("tenths", "tenths|decimos", 10),
        Unit("oktas", "o[kc]tas?", 12.5),
        Unit("fraction", "fraction", 100),
    ),
    "W/m²": (
        Unit("W/m2", "w ?m ?2"),
        Unit("kJ/m2/h", "kj ?m ?2 h", 1000 / 3600),
        Unit("MJ/m2/d", "mj ?m ?2 d(?:ay|ia)?", 1e6 / 86400),
    ),
    "h": (
        Unit("h", "h|hrs?|hours|horas"),
        Unit("min", "minutes|mins?", 1 / 60),
        Unit("s", "s|seconds", 1 / 3600),
    ),
    "hPa": (
        Unit("hPa", "hpa|mb|mbar|millibars?"),
        Unit("kPa", "kpa", 10),
        Unit("Pa", "pa|pascal", 0.01),
        Unit("psi", "psi", 68.94757293168),
        Unit("inHg", "in ?hg", 33.8638866667),
        Unit("mmHg", "mm ?hg", 1.33322387415),
    ),
    "V": (Unit("V", "v|volts?"), Unit("mV", "mv|millivolts?", 0.001)),
}
SYSTEMS = {  # for each of our units, the one that a column without any then has
    "metric": {"°C": "C", "m³/s": "m3/s", "m/s": "m/s", "mm": "mm", "hPa": "hPa", "W/m²": "W/m2"},
    "us": {"°C": "F", "m³/s": "ft3/s", "m/s": "mph", "mm": "in", "hPa": "inHg", "W/m²": "W/m2"},
}


def fold(text: str) -> str:
    """Lower-case words without accents or punctuation: `TempMáx (°C)` is `temp max c`."""
    text = unicodedata.normalize("NFKD", text[:300].replace("%", " pct "))
    text = "".join(character for character in text if not unicodedata.combining(character))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text)
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def units_of(variable: str) -> tuple[Unit, ...]:
    return _UNITS[VARIABLES[variable].unit]


def split_unit(words: str, variable: str) -> tuple[Unit | None, str]:
    """The last unit of this variable among folded words, and the words without it."""
    found = [(x, u) for u in units_of(variable) for x in re.finditer(rf"\b(?:{u.spelling})\b", words)]
    if not found:
        return None, words
    match, unit = max(found, key=lambda each: (each[0].end(), -each[0].start()))
    return unit, " ".join(f"{words[: match.start()]} {words[match.end() :]}".split())


@lru_cache(maxsize=256)
def unit_named(text: str, variable: str) -> Unit | None:
    unit, rest = split_unit(fold(text), variable)
    return None if rest else unit


def convert(values: NDArray[np.float64], unit: Unit) -> NDArray[np.float64]:
    if unit.is_ours:
        return values
    return np.round((values - unit.zero) * unit.scale, 10)  # so that -196.6 °F is the error code -127 °C
