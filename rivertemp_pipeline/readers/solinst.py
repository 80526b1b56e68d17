"""The files of Solinst's Leveloggers: .xle, which is XML, and the older .lev, which is text."""

import re

from rivertemp_pipeline.readers.grids import Grid, grid_of_rows
from rivertemp_pipeline.readers.plan import Plan

# Found by pattern, since the software writes names into its XML as they were typed, & and all.
_FIELD = r"{}\s*[>=]([^<\r\n]*)"
_ROW = re.compile(r"<Log\b.*?</Log>|^ *\d+[-/]\d+[-/]\d+ .*?$", re.S | re.M)


def is_solinst(text: bytes) -> bool:
    return b"<Body_xle" in text[:999] or (text.startswith(b"Data file for DataLogger") and b"[Data]" in text)


def grid_of_solinst(data: bytes, plan: Plan) -> Grid:
    """A column for each channel, headed by its name and unit. The logger's model and place are titles."""
    head, *rest = re.split(r"<Data>|\[Data\]", text := data.decode(errors="replace"), maxsplit=1)
    channels = {}  # a .lev describes each twice, and the later one is the data's
    for number, about in re.findall(r"(?s)(?:<Ch|\[Channel )(\d+)(.*?)(?=<Ch\d|\[|\Z)", head):
        name = re.search(_FIELD.format("Identification"), about)
        unit = re.search(r"(?:Unit\s*[>=]|Reference\s*=\s*[-\d.]+)([^<\r\n]*)", about)
        channels[number] = f"{name[1].strip() if name else ''} ({unit[1].strip() if unit else ''})"
    titles = [[title] for title in re.findall(_FIELD.format("(?:Instrument.type|Location|Project.ID)"), head)]
    titles += [[heading] for heading in channels.values()]
    rows, lines, line, done = [*titles, ["Date", "Time", *channels.values()]], [], 1, 0
    for row in _ROW.finditer(text, len(head)) if rest else ():
        fields = dict(re.findall(r"<(\w+)>([^<]*)", row[0]))
        cells = [fields.get(tag, "") for tag in ("Date", "Time", *(f"ch{number}" for number in channels))]
        whole = cells if fields else row[0].split()
        rows.append(whole if len(whole) == len(cells) else whole[:2])
        line, done = line + text.count("\n", done, row.start()), row.start()
        lines.append(line)
    return grid_of_rows(plan.name, rows, [0] * (len(titles) + 1) + lines, header=len(titles))
