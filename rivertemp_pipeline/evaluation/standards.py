"""Temperature standards: each day's statistic against its limit, and the exceedances of each year."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from rivertemp_pipeline.evaluation import whole_years
from rivertemp_pipeline.evaluation.thermal import MAXIMUM, year_of
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import QUANTILES, STATION, WATER, Column, Table

StatisticName = Literal["7dadm", "weekly_mean", "daily_max", "daily_mean"]
DECIMALS = 6  # so that rounding in a sum never lifts a week that equals its limit above it
LEAP_YEAR = pd.date_range("2024-01-01", "2024-12-31")


class Statistic(NamedTuple):
    label: str
    variable: str
    days: int  # it is the mean of this many, and counts on the last of them

    def of(self, days: Array) -> Array:
        """Its value on consecutive days, which run along the first axis. NaN where it lacks one."""
        padded = np.concatenate([np.full((self.days - 1, *days.shape[1:]), np.nan), days])
        total = sum(padded[first : first + len(days)] for first in range(self.days))
        return np.asarray(np.round(total / self.days, DECIMALS))


STATISTICS: dict[StatisticName, Statistic] = {
    "7dadm": Statistic("7-day average of daily maxima", MAXIMUM, 7),
    "weekly_mean": Statistic("7-day average of daily means", WATER, 7),
    "daily_max": Statistic("Daily maximum", MAXIMUM, 1),
    "daily_mean": Statistic("Daily mean", WATER, 1),
}

STANDARD = {
    "standard": Column("text", "The standard's name"),
    "statistic": Column("text", "7dadm, weekly_mean, daily_max or daily_mean"),
}
STANDARDS = Table(
    "standards",
    "Each standard's statistic against its limit, on the days when it applies and was observed.",
    {
        "station": STATION,
        **STANDARD,
        "date": Column("date", "The day; for a seven-day statistic, the last of the seven days"),
        "value_c": Column("number", "The statistic, from observed days with no gap among them, °C"),
        "limit_c": Column("number", "The standard's limit on that day, °C"),
        "exceeded": Column("boolean", "value_c > limit_c"),
    },
    keys=("station", "standard", "date"),
)
FILLED = {
    f"reconstructed_days_above{bound}": Column(
        "integer",
        f"The {level:.0%} quantile of the days above the limit, over many random fillings of the year's gaps",
    )
    for bound, level in whole_years.BOUNDS.items()
}
EXCEEDANCES = Table(
    "exceedances",
    "Each year's days above each standard's limit: as observed, and with the record's gaps filled.",
    {
        "station": STATION,
        **STANDARD,
        "year": Column(
            "integer", "The year in which the season ends; for a standard with no season, as in `thermal`"
        ),
        "season_days": Column("integer", "The days of that year on which the standard applies"),
        "days": Column("integer", "The number of those days on which the statistic was observed"),
        "days_above": Column("integer", "The number of observed days on which it was above the limit"),
        "worst_date": Column("date", "The observed day on which value_c - limit_c was greatest"),
        "worst_c": Column("number", "The statistic on worst_date, °C"),
        "limit_c": Column("number", "The limit on worst_date, °C"),
        **FILLED,
        "reconstructed_probability": Column(
            "number", "The share of those fillings with a day above the limit"
        ),
    },
    keys=("station", "standard", "year"),
)


class Season(NamedTuple):
    start: str  # MM-DD
    end: str  # the last day. It is before `start` if the season crosses New Year.
    limit_c: float


@dataclass(frozen=True)
class Standard:
    """One standard as it applies at one station."""

    name: str
    statistic: StatisticName
    seasons: tuple[Season, ...]  # where they overlap, the later one holds

    @property
    def variable(self) -> str:
        return STATISTICS[self.statistic].variable

    @property
    def days(self) -> int:
        return STATISTICS[self.statistic].days

    def limits(self, dates: pd.DatetimeIndex) -> pd.Series:
        """The limit on each date; NaN out of season."""
        limits = np.full(len(dates), np.nan)
        for season in self.seasons:
            limits[in_season(dates, season.start, season.end)] = season.limit_c
        return pd.Series(limits, dates)

    def values(self, days: Array) -> Array:
        return STATISTICS[self.statistic].of(days)

    def years(self, dates: pd.DatetimeIndex, southern: bool) -> pd.Series:
        """The year in which each date counts. A season that crosses New Year stays whole."""
        applies = self.limits(LEAP_YEAR).notna().to_numpy()
        if applies.all():
            return year_of(dates, southern)
        last_free = LEAP_YEAR[~applies][-1] if applies[0] else LEAP_YEAR[-1]
        later = ~in_season(dates, "01-01", f"{last_free:%m-%d}")
        return pd.Series(dates.year + later, dates, name="year")


def in_season(dates: pd.DatetimeIndex, start: str, end: str) -> np.ndarray:
    day = (100 * dates.month + dates.day).to_numpy()
    first, last = (int(text.replace("-", "")) for text in (start, end))
    return np.asarray((day >= first) & (day <= last) if first <= last else (day >= first) | (day <= last))


def against_limit(water: pd.Series, standard: Standard) -> pd.DataFrame:
    """Rows of `STANDARDS`, without the station. `water` is the standard's variable, by date."""
    water = water.asfreq("D")
    values, limits = standard.values(water.to_numpy(float)), standard.limits(pd.DatetimeIndex(water.index))
    rows = pd.DataFrame({"value_c": values, "limit_c": limits}).dropna().rename_axis("date").reset_index()
    return rows.assign(
        standard=standard.name, statistic=standard.statistic, exceeded=rows["value_c"] > rows["limit_c"]
    )


def exceedances(
    water: pd.Series, standard: Standard, southern: bool, reconstruction: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Rows of `EXCEEDANCES`, without the station: each year that was observed, or can be filled whole.

    `water` is the standard's variable by date, and `reconstruction` its quantiles by date.
    """
    known = water.dropna().index if reconstruction is None else reconstruction.index
    if known.empty:
        return EXCEEDANCES.empty().drop(columns="station")
    dates = pd.date_range(f"{known.min().year - 1}-01-01", f"{known.max().year + 1}-12-31")
    years, limits = standard.years(dates, southern), standard.limits(dates).dropna()
    days = against_limit(water, standard).set_index("date")
    by_year = days.assign(excess=days["value_c"] - days["limit_c"]).groupby(years)
    worst = by_year["excess"].idxmax()
    rows = pd.DataFrame({"days_above": by_year["exceeded"].sum(), "worst_date": worst})
    rows = rows.join(days[["value_c", "limit_c"]], on="worst_date").rename(columns={"value_c": "worst_c"})
    if reconstruction is not None:
        filled = {year: _filled(reconstruction, standard, own) for year, own in limits.groupby(years)}
        rows = rows.join(pd.DataFrame.from_dict({y: f for y, f in filled.items() if f}, "index"), how="outer")
    rows = rows.assign(
        standard=standard.name,
        statistic=standard.statistic,
        season_days=limits.groupby(years).size().reindex(rows.index),
        days=by_year.size().reindex(rows.index, fill_value=0),
    )
    return rows.rename_axis("year").reset_index().reindex(columns=list(EXCEEDANCES.columns)[1:])


def _filled(reconstruction: pd.DataFrame, standard: Standard, limits: pd.Series) -> dict[str, float]:
    """One year's figures from its `limits` by date; none if too many days have neither water nor air."""
    dates = pd.date_range(limits.index[0] - pd.Timedelta(days=standard.days - 1), limits.index[-1])
    own = reconstruction.reindex(dates)[list(QUANTILES)]
    absent = own["q50"].reindex(limits.index).isna()
    if absent.all() or absent.sum() > whole_years.MOST_ABSENT_DAYS:
        return {}
    # A week that began before the record has no value, as in the observed count.
    quantiles = own.interpolate().to_numpy()
    drawn = whole_years.draw(quantiles, whole_years.DRAWS if (own["q05"] < own["q95"]).any() else 1)
    counts = (standard.values(drawn) > limits.reindex(dates).to_numpy()[:, None]).sum(axis=0)
    bounds = np.quantile(counts, list(whole_years.BOUNDS.values()), method="nearest")
    return dict(zip(FILLED, bounds, strict=True)) | {"reconstructed_probability": (counts > 0).mean()}
