"""How a finding is put into words. The tables decide the words, and each number in them is a cell."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from rivertemp_pipeline.publishing import names
from rivertemp_pipeline.publishing.report.cells import Cells, Stored, station_link

Tables = Mapping[str, Stored]

MOST_NAMED = 4


class Finding(NamedTuple):
    claim: Markup
    grounds: Markup = Markup()


def say(sentence: str, cells: Cells | None = None, **more: object) -> Markup:
    """What fills the sentence is escaped, unless it is a cell. A unit stays on the line of its number."""
    for unit in ("°C", "%"):
        sentence = sentence.replace(f" {unit}", f"\N{NO-BREAK SPACE}{unit}")
    own = {name: cells[name] for name in cells.values if f"{{{name}}}" in sentence} if cells else {}
    return Markup(sentence).format(**(own | more))


def joined(parts: Sequence[str], separator: str = ", ") -> Markup:
    start = Markup(separator).join(parts[:-1])
    return (start + Markup(" and ") if start else start) + parts[-1]


def listed(stations: Iterable[str], known: Mapping[str, str]) -> Markup:
    """The first few stations, each a link to its view. Names such as "Red River, WI" need semicolons."""
    every = list(dict.fromkeys(stations))
    links = [Markup(station_link(station, known[station])) for station in every[:MOST_NAMED]]
    separator = "; " if any("," in link for link in links) else ", "
    return joined([*links, *["others"] * (len(every) > MOST_NAMED)], separator)


def model_with_inputs(model: str, scheme: str) -> str:
    """Persistence reads no input but the water."""
    return model if model == "persistence" else f"{names.the_model(model)} ({names.SCHEMES[scheme]})"


def consecutive(numbers: Iterable[int]) -> list[list[int]]:
    """The numbers in order, in runs without a gap."""
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in runs]


def days_ahead(leads: Iterable[int]) -> str:
    """As in "1 day ahead" and "2 to 4 and 7 days ahead"."""
    runs = consecutive(leads)
    spans = [text for run in runs for text in ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run))]
    return f"{joined(spans)} day{'s' * (runs != [[1]])} ahead"
