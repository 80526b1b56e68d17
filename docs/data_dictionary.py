"""Write data-dictionary.md from the tables' contracts."""

import importlib
import pkgutil
from pathlib import Path

import rivertemp_pipeline
from rivertemp_pipeline.evaluation.levels import PLACE
from rivertemp_pipeline.evaluation.seasons import SEASON
from rivertemp_pipeline.schemas import PREDICTIONS, VARIABLES, Column, Table

PAGE = Path(__file__).with_name("data-dictionary.md")
WITH_TABLES = ("schemas", "evaluation", "stages", "forecasting")
MAIN = ("readings", "daily", "predictions", "metrics", "forecasts")  # first, so they explain their columns
COMMON = (
    PLACE | {name: PREDICTIONS.columns[name] for name in ("model", "scheme", "lead")} | {"season": SEASON}
)
HEADINGS = ("", "| Column | Meaning |", "|---|---|")
INTRODUCTION = """\
# Data dictionary

`rivertemp export STUDY TABLE` prints any of these tables that a study has, except `issued`, whose files it
prints as `forecasts`. Keys are in bold, and are empty where they do not apply. Dates are ISO 8601, and times
are UTC. A column that several tables share is explained once. `python docs/data_dictionary.py` writes this
page.

## Variables

A value outside its range is flagged and left out. A table has only the variables that were measured.

| Variable | Meaning | Range | A day's value |
|---|---|---|---|"""


def tables() -> list[Table]:
    names = [
        module.name for module in pkgutil.walk_packages(rivertemp_pipeline.__path__, "rivertemp_pipeline.")
    ]
    modules = [importlib.import_module(name) for name in names if name.split(".")[1] in WITH_TABLES]
    found = {
        value.name: value for module in modules for value in vars(module).values() if isinstance(value, Table)
    }
    return [found[name] for name in (*MAIN, *sorted(found.keys() - MAIN))]


def row(shown: str, column: Column) -> str:
    meaning = column.meaning.replace("|", "\\|")
    return f"| {shown} | {meaning} |"


def section(table: Table, homes: dict[tuple[str, Column], str]) -> list[str]:
    """`homes` has the table that explains each column, and gains the columns that are new here."""
    rows, elsewhere = [], dict[str, list[str]]()
    for name, column in table.columns.items():
        shown = f"**`{name}`**" if name in table.keys else f"`{name}`"
        home = homes.setdefault((name, column), table.name)
        if name in COMMON:
            elsewhere.setdefault("Common columns", []).append(shown)
        elif column.optional and name in VARIABLES:
            rows.append("| `<variable>` | Each of the [variables](#variables) |")
        elif column.optional and name.removesuffix("_source") in VARIABLES:
            rows.append("| `<variable>_source` | The source of each value |")
        elif home != table.name:
            elsewhere.setdefault(f"As in [{home}](#{home})", []).append(shown)
        else:
            rows.append(row(shown, column))
    shared = [f"{home}: {', '.join(names)}." for home, names in elsewhere.items()]
    own = [*HEADINGS, *dict.fromkeys(rows)] if rows else []
    return ["", f"## {table.name}", "", table.description, *shared, *own]


def page() -> str:
    lines, homes = [INTRODUCTION], dict[tuple[str, Column], str]()
    lines += [
        f"| `{name}` | {v.label}, {v.unit} | {v.low:g} to {v.high:g} | {v.daily} |"
        for name, v in VARIABLES.items()
    ]
    lines += ["", "## Common columns", *HEADINGS, *(row(f"`{n}`", column) for n, column in COMMON.items())]
    lines += [line for table in tables() for line in section(table, homes)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
