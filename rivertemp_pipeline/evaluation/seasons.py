"""The four meteorological seasons, which follow the station's hemisphere."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.schemas import Column

SEASONS = ("winter", "spring", "summer", "autumn")
ALL = "all"
SEASON = Column("text", "all, or a three-month season of the station's hemisphere")


def season_of(dates: pd.Series | pd.DatetimeIndex, southern: bool) -> "pd.Categorical[str]":
    """December to February is winter in the north and summer in the south."""
    quarter = pd.DatetimeIndex(dates).month.to_numpy() // 3
    return pd.Categorical.from_codes((quarter + 2 * southern) % 4, pd.Index(SEASONS))


def with_whole_year(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row twice: under `all` and under its own season. The seasons sort in their natural order."""
    own = pd.Categorical(rows["season"], (ALL, *SEASONS))
    both = pd.Categorical.from_codes(np.concatenate([0 * own.codes, own.codes]), dtype=own.dtype)
    return pd.concat([rows, rows], ignore_index=True).assign(season=both)
