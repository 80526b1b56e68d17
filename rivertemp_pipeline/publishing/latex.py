"""A table of the report as LaTeX. Its columns are shares of the line, so it keeps within any margins."""

import re
from collections.abc import Iterable, Iterator

from rivertemp_pipeline.publishing.report.grids import LONGEST_WORD, PADDING, Grid, width

ROOM = 78  # digits of \footnotesize on the line of the article class, which is narrower than most journals'
NEEDS = r"% Needs \usepackage{array,booktabs,longtable} and \usepackage[T1]{fontenc}"
# Signs in a name, such as "≤ 18 °C", on which pdfLaTeX would stop.
MATHS = {"×": "times", "≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq", "Δ": "Delta"}
MATHS |= {"\N{PRIME}": "prime"}
MATHS |= {"α": "alpha", "β": "beta", "δ": "delta", "μ": "mu", "ρ": "rho", "σ": "sigma"}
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
        "°": r"$^\circ$",
        "²": "$^2$",
        "³": "$^3$",
        **{sign: f"$\\{name}$" for sign, name in MATHS.items()},
        **dict.fromkeys(map(chr, (*range(32), 127)), " "),
    }
)


def to_latex(grid: Grid, simulated: bool = False) -> str:
    """A table with more columns than fit goes on in further parts, each with the rows' labels."""
    caption = (
        f"{'Simulated data. ' * simulated}{grid.title}{'' if grid.title.endswith('?') else '.'} {grid.note}"
    )
    lines = [NEEDS, r"{\footnotesize\setlength{\tabcolsep}{3pt}"]
    for number, part in enumerate(grid.parts(ROOM)):
        top = rf"\caption{{{_text(caption)}}}\label{{tab:{grid.name}}} \\"
        if number:
            lines.append(r"\addtocounter{table}{-1}")
            top = rf"\caption[]{{{_text(grid.title)} (continued)}} \\"
        lines += _part(part, top)
    return "\n".join([*lines, "}", ""])


def _part(grid: Grid, caption: str) -> Iterator[str]:
    least = grid.least_widths
    # What is left of the line goes to the columns whose text would otherwise wrap.
    wishes = [
        max(PADDING + max(cells, width(heading.text) / 2) - needs, 0)
        for heading, cells, needs in zip(grid.headings, grid.widths, least, strict=True)
    ]
    granted = min(max(ROOM - sum(least), 0) / (sum(wishes) or 1), 1)
    columns = (
        rf">{{\ragged{'left' if heading.numeric else 'right'}\arraybackslash}}"
        rf"p{{\dimexpr{int(1000 * (needs + granted * wish) / ROOM) / 1000}\linewidth-6pt}}"
        for heading, needs, wish in zip(grid.headings, least, wishes, strict=True)
    )
    head = [r"\toprule", _row(_text(heading.text) for heading in grid.headings), r"\midrule"]
    yield from (
        rf"\begin{{longtable}}{{{''.join(columns)}}}",
        caption,
        *head,
        r"\endfirsthead",
        *head,
        r"\endhead",
    )
    for row in grid.rows:
        cells = zip(row, grid.headings, strict=True)
        yield _row(cell.text.replace("-", "$-$") if top.numeric else _text(cell.text) for cell, top in cells)
    yield from (r"\bottomrule", r"\end{longtable}")


def _text(text: str) -> str:
    """A word that is too long for a column may break anywhere."""
    return "".join(
        r"\allowbreak{}".join(letter.translate(ESCAPES) for letter in word)
        if len(word) > LONGEST_WORD / 2 and width(word) > LONGEST_WORD
        else word.translate(ESCAPES)
        for word in re.split(r"(\s+)", text)
    )


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
