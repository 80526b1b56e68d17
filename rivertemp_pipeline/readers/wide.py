"""Wide tables, whose headings are stations, days or months, and not variables."""

import re

import numpy as np
import pyarrow as pa

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.readers import limits
from rivertemp_pipeline.readers.columns import are_positions, numeric
from rivertemp_pipeline.readers.errors import listed, quoted
from rivertemp_pipeline.readers.grids import Sheet, mostly
from rivertemp_pipeline.readers.headings import BARE, Meanings, is_summary, meaning_of, role_of
from rivertemp_pipeline.readers.stamps import CLOCK, MONTHS, looks_like_date
from rivertemp_pipeline.readers.units import fold
from rivertemp_pipeline.schemas import VARIABLES

_YEAR = re.compile(r"(19|20)\d\d")
_DAY = re.compile(r"(?:vazao|cota|chuva|d|day|dia|value|valor|flow)? ?0?(\d\d?)")
_NO_STATION = re.compile(  # a heading with a unit, or of nothing but words for hours, kinds and quantities
    r"\b(?:[mu]g l|[muμ]s cm|ntu|pct|ppm|ph)\b|^(?:(?:\d* ?[ap]m|\d+ ?h|morning|afternoon|evening|manha|tarde"
    r"|values?|valor|result(?:ado)?|readings?|leitura|samples?|amostras?|id|n|no|index|record|row|flag|qc|raw"
    r"|low(?:est)?|high(?:est)?|range|error|obs\w*|measured|model\w*|sim|simulated|predicted|corrected|daily"
    r"|celsius|fahrenheit|air|ar|water|agua|t[aw]|surface|bottom|superficie|fundo|probe|sensor|sonda|ch|do|od"
    r"|dissolved|ox[iy]gen\w*|ec|spc|cond|condu\w+|turb|turbid\w+|salini\w+|tds|orp|nitrat[eo]|depth|level"
    r"|stage|nivel|cota|profundidade|lat|latitude|lon|longitude|elevation)(?: ?\d+| c?m| ft)?(?: |$))+$"
)


def check_a_row_per_time(sheet: Sheet) -> None:
    words = [fold(heading) for heading in sheet.headings]
    days = {int(match[1]) for match in map(_DAY.fullmatch, words) if match}
    dated = mostly(sheet.sample(0, 9), looks_like_date)
    if days == set(range(1, 32)) and not any(":" in cell for cell in sheet.sample(0, 3)):
        layout = "a row for each month and a column for each day, as ANA's HidroWeb writes"
    elif len({MONTHS.get(word[:3]) for word in words} - {None}) == 12 and "day" in map(role_of, words):
        layout = "a row for each day of the month and a column for each month, as in a yearbook"
    elif sum(bool(_YEAR.fullmatch(word)) for word in words) >= max(2, len(words) - 2) and not dated:
        layout = "a column for each year"
    elif not dated and any(sum(map(looks_like_date, row[1:5])) == 4 for row in sheet.above[-1:]):
        layout = "a column for each date"
    else:
        return
    raise RivertempError(
        f"{sheet.name} has {layout}, and this layout is not read. Reshape it to a row for each day, with a "
        "column of dates and one for each variable: Unpivot in Excel's Power Query, or melt in pandas"
    )


def stack_stations(sheet: Sheet, meanings: Meanings) -> bool:
    """Gives each station's column rows of its own, if the title or the sheet's name says what they hold."""
    if any(meaning.kind in (*VARIABLES, "station", "place", "probe") for meaning in meanings.values()):
        return False
    stations = numeric(sheet, [column for column in range(len(sheet.columns)) if column not in meanings])
    names = [sheet.headings[column] for column in stations]
    if len(set(names)) < max(2, len(names)) or any(map(_is_no_station, names)):
        return False
    if (title := _title(sheet)) is None or are_positions(sheet, stations):
        return False
    kept = [column for column in range(len(sheet.columns)) if column not in stations]
    limits.check_shape(sheet.name, len(sheet.lines) * len(names), len(kept) + 2)
    sheet.columns = [
        *(pa.chunked_array(sheet.columns[column].chunks * len(names)) for column in kept),
        pa.chunked_array([pa.repeat(name, len(sheet.lines)) for name in names]),
        pa.chunked_array([chunk for column in stations for chunk in sheet.columns[column].chunks]),
    ]
    sheet.headings = [*(sheet.headings[column] for column in kept), "station", title]
    sheet.lines = sheet.lines[np.tile(np.arange(len(sheet.lines)), len(names))]
    sheet.above = [[" ".join(row)] for row in sheet.above]
    sheet.notes.append(f"read as stations, each with its {quoted(title)}: {listed(names)}")
    return True


def _is_no_station(heading: str) -> bool:
    return bool(_NO_STATION.search(fold(heading)) or is_summary(heading) or CLOCK.fullmatch(heading))


def _title(sheet: Sheet) -> str | None:
    """The words above the header, or else the sheet's name, where they name one variable."""
    above = [cell for row in sheet.above for cell in row if cell]
    for titles in (above, re.findall(r", sheet '(.*)'$", sheet.name)):
        named = {
            title: meaning.kind
            for title in titles
            if (meaning := meaning_of(title)) and meaning.kind in VARIABLES and meaning.doubt != BARE
        }
        if len(set(named.values())) == 1 and not re.search(
            r"(?i)\b(?:and|e)\b|&", title := next(iter(named))
        ):
            return title
    return None
