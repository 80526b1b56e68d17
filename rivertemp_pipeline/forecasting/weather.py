"""Open-Meteo's forecasts, corrected for their bias against the weather that the models learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.lake.store import Lake
from rivertemp_pipeline.schemas import AIR, VARIABLES, WEATHER
from rivertemp_pipeline.sources import weather_forecasts
from rivertemp_pipeline.sources.protocol import Site
from rivertemp_pipeline.windows import DAY

# A season: long enough to average the errors out, and short enough to follow a bias that turns with the year.
BIAS_WINDOW, FEWEST_BIAS_DAYS = "90D", 20
LEADS = weather_forecasts.LEADS


@dataclass(frozen=True)
class Foreseen:
    days: pd.DataFrame  # by date: the last days and the week from today
    runs: pd.DataFrame  # by (issued, lead): what was foreseen on earlier days
    air_bias_c: dict[int, float]  # by lead, as taken off today's forecast
    raw: Sequence[str]


def foreseen(lake: Lake, site: Site, days: pd.DataFrame, today: pd.Timestamp, replayed: bool) -> Foreseen:
    """The weather forecast that stood on `today`. `days` holds what was observed by then."""
    eve = today - DAY
    current = None if replayed else weather_forecasts.current_forecast(lake, site)
    # A first day that stands for a year lets each download add to the last.
    previous = weather_forecasts.previous_runs(lake, site, date(today.year - 1, 1, 1), eve.date())
    runs = previous.days.filter([name for name in WEATHER if name in days])
    bias = trailing_bias(runs, days, eve) if AIR in runs and len(runs) else None
    if bias is None or bias.loc[(eve, 1), [AIR]].isna().any():
        raise RivertempError(
            f"under {FEWEST_BIAS_DAYS} of the last 90 days have both {AIR} and an earlier run of "
            "Open-Meteo's forecast, so its bias is unknown"
        )
    latest = bias.xs(eve)
    ahead = _as_it_stood(runs, eve) if current is None else current.days.reindex(columns=runs.columns)
    leads = pd.Series((pd.DatetimeIndex(ahead.index) - eve).days).clip(LEADS[0], LEADS[-1])
    ahead = _possible(ahead - latest.reindex(leads).set_axis(ahead.index))
    week = ahead[AIR].reindex(pd.date_range(today, periods=len(LEADS)))
    if week.isna().any():
        raise RivertempError(f"Open-Meteo's forecast has no usable {AIR} for {week.isna().idxmax():%Y-%m-%d}")
    files = [*previous.files, *(current.files if current else ())]
    return Foreseen(
        ahead,
        _possible(runs - bias.reindex(runs.index)).dropna(subset=AIR),
        dict(zip(LEADS, latest[AIR].round(3), strict=True)),
        [file.path for file in files],
    )


def trailing_bias(runs: pd.DataFrame, days: pd.DataFrame, last: pd.Timestamp) -> pd.DataFrame:
    """By (issued, lead): the mean error of that lead's forecasts, over the season up to the issue day."""
    calendar = pd.date_range(runs.index.get_level_values("issued").min(), last, name="issued")
    observed, by_lead = days.reindex(index=calendar, columns=runs.columns), {}
    for lead in LEADS:
        errors = _by_date(runs, lead).reindex(calendar) - observed
        by_lead[lead] = errors.rolling(BIAS_WINDOW, min_periods=FEWEST_BIAS_DAYS).mean()
    return pd.concat(by_lead, names=["lead", "issued"]).swaplevel().sort_index()


def _by_date(runs: pd.DataFrame, lead: int) -> pd.DataFrame:
    rows = runs[runs.index.get_level_values("lead") == lead].droplevel("lead")
    return rows.set_axis(rows.index + lead * DAY)


def _as_it_stood(runs: pd.DataFrame, eve: pd.Timestamp) -> pd.DataFrame:
    """By date, each day's latest forecast that had been made by the end of `eve`."""
    first = eve - weather_forecasts.PAST_DAYS * DAY
    later = [_by_date(runs, lead).reindex([eve + lead * DAY]) for lead in LEADS]
    return pd.concat([_by_date(runs, 1).loc[first:eve], *later])


def _possible(weather: pd.DataFrame) -> pd.DataFrame:
    """Taking off a bias must not leave less than no rain."""
    limits = {name: VARIABLES[name] for name in weather.columns}
    return weather.assign(**{name: weather[name].clip(v.low, v.high) for name, v in limits.items()})
