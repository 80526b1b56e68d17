"""The four meteorological seasons, which follow the station's hemisphere."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rivertemp_pipeline.schemas import Column

SEASONS = ("winter", "spring", "summer", "autumn")
ALL = "all"
SEASON = Column("text", "all, or a three-month season of the station's hemisphere")


def season_of(dates: pd.Series | pd.DatetimeIndex, southern: bool) -> NDArray[np.str_]:
    """December to February is winter in the north and summer in the south."""
    quarter = pd.DatetimeIndex(dates).month.to_numpy() // 3
    return np.asarray(np.array(SEASONS)[(quarter + 2 * southern) % 4])


def with_whole_year(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row twice: under `all` and under its own season. The seasons sort in their natural order."""
    both = pd.concat([rows.assign(season=ALL), rows], ignore_index=True)
    return both.assign(season=pd.Categorical(both["season"], (ALL, *SEASONS)))
