"""Write data-dictionary.md from the tables' contracts."""

import importlib
import pkgutil
from pathlib import Path

import rivertemp_pipeline
from rivertemp_pipeline.schemas import VARIABLES, Table

PAGE = Path(__file__).with_name("data-dictionary.md")
WITH_TABLES = ("schemas", "evaluation", "stages", "forecasting")
INTRODUCTION = """\
# Data dictionary

`rivertemp export STUDY TABLE` prints any of these tables that a study has. Keys are in bold, and are empty
where they do not apply. Dates are ISO 8601, and times are UTC.
`python docs/data_dictionary.py` writes this page.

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
    return [found[name] for name in sorted(found)]


def page() -> str:
    lines = [INTRODUCTION]
    lines += [
        f"| `{name}` | {v.label}, {v.unit} | {v.low:g} to {v.high:g} | {v.daily} |"
        for name, v in VARIABLES.items()
    ]
    first_seen: dict[object, str] = {}
    for table in tables():
        lines += ["", f"## {table.name}", "", table.description, "", "| Column | Meaning |", "|---|---|"]
        repeated: dict[str, list[str]] = {}
        for name, column in table.columns.items():
            shown = f"**`{name}`**" if name in table.keys else f"`{name}`"
            home = first_seen.setdefault((name, column), table.name)
            if column.optional and name.removesuffix("_source") in VARIABLES:
                kind = "The [variables](#variables)" if name in VARIABLES else "The source of each value"
                repeated[kind] = ["`<variable>`" if name in VARIABLES else "`<variable>_source`"]
            elif home != table.name:
                repeated.setdefault(f"As in [{home}](#{home})", []).append(shown)
            else:
                meaning = column.meaning.replace("|", "\\|")
                lines.append(f"| {shown} | {meaning} |")
        lines += [f"| {', '.join(names)} | {meaning} |" for meaning, names in repeated.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
