"""A table as LaTeX, at the report's precision. It needs the booktabs and longtable packages."""

from collections.abc import Iterable

import pandas as pd

from rivertemp_pipeline.publishing.numbers import printed
from rivertemp_pipeline.schemas import Table

ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After a row's end, "[" and "*" would be read as its options.
        **{character: f"{{{character}}}" for character in "[*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        **dict.fromkeys(map(chr, (*range(32), 127)), " "),
    }
)


def to_latex(table: Table, frame: pd.DataFrame, simulated: bool = False) -> str:
    numeric = {name: table.columns[name].kind in ("number", "integer") for name in map(str, frame.columns)}
    caption = f"Simulated data. {table.description}" if simulated else table.description
    heading = [r"\toprule", _row(name.translate(ESCAPES) for name in numeric), r"\midrule"]
    columns = [[_cell(table, name, value, numeric[name]) for value in frame[name]] for name in numeric]
    lines = [
        r"% Needs \usepackage{booktabs,longtable}",
        rf"\begin{{longtable}}{{{''.join('r' if number else 'l' for number in numeric.values())}}}",
        rf"\caption{{{caption.translate(ESCAPES)}}}\label{{tab:{table.name}}} \\",
        *heading,
        r"\endfirsthead",
        *heading,
        r"\endhead",
        *map(_row, zip(*columns, strict=True)),
        r"\bottomrule",
        r"\end{longtable}",
    ]
    return "\n".join(lines) + "\n"


def _cell(table: Table, column: str, value: object, numeric: bool) -> str:
    text = printed(table, column, value)
    return text.replace("-", "$-$") if numeric else text.translate(ESCAPES)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
