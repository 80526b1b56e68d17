"""The stored tables that a report draws on, and how their cells are written into the page."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from rivertemp_pipeline.evaluation.significance import TOO_FEW_STATIONS
from rivertemp_pipeline.publishing.numbers import printed, row_ids
from rivertemp_pipeline.schemas import VARIABLES, Table

COUNTS = ("stations", "pairs", "count", "days", "readings", "months", "calibration_days", "validation_days")
# The report's word for a value, where it is not the table's own.
WORDING = {
    ("mode", "weather"): "weather (upper bound)",
    ("scheme", "no_discharge"): "no discharge",
    ("scheme", "with_discharge"): "with discharge",
    ("baseline", "no_discharge"): "no discharge",
    ("season", "all"): "all year",
    ("verdict", TOO_FEW_STATIONS): "too few stations",
    **{("variable", name): f"{variable.label}, {variable.unit}" for name, variable in VARIABLES.items()},
}


@dataclass(frozen=True)
class Stored:
    table: Table
    frame: pd.DataFrame
    path: str
    sha256: str
    cited: set[str] = field(default_factory=set)  # the columns whose numbers the page shows

    def cells(self, rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        """Some of its rows as HTML. Each number carries its id and count, and links to its lineage."""
        ids, records = row_ids(self.table, rows), rows.to_dict("records")
        found = []
        for row_id, row in zip(ids, records, strict=True):
            about = _about(row)
            found.append([self._cell(row_id, about, name, row[name]) for name in columns])
        return pd.DataFrame(found, rows.index, columns, dtype=object)

    def row(self, label: Any) -> dict[str, Markup]:
        """The cells of one row, for a sentence."""
        cells = self.cells(self.frame.loc[[label]], list(self.frame.columns))
        return dict(zip(self.frame.columns, cells.iloc[0], strict=True))

    def is_number(self, column: str) -> bool:
        return self.table.columns[column].kind in ("number", "integer") and column not in self.table.keys

    def _cell(self, row_id: str, about: str, column: str, value: Any) -> Markup:
        text = printed(self.table, column, value)
        if not text or not self.is_number(column):
            return escape(WORDING.get((column, text), text))
        self.cited.add(column)
        link = f"#lineage-{self.table.name}-{column}"
        return Markup(f'<a href="{link}" data-number="{row_id}/{column}"{about}>{text}</a>')


def _about(row: dict[Any, Any]) -> str:
    """The attributes from which the page's script tells a number's count and the stations beneath it."""
    counts = ", ".join(f"{name} {int(row[name])}" for name in COUNTS if pd.notna(row.get(name)))
    place = next((name for name in ("station", "group") if pd.notna(row.get(name))), None)
    return f' data-count="{counts}"' + (f' data-{place}="{escape(row[place])}"' if place else "")
