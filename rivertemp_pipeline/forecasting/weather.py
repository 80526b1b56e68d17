"""Open-Meteo's forecasts, corrected for their bias against the weather that the models learnt from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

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
RUNS_SPAN = 365 * DAY  # of earlier forecasts: every season once


@dataclass(frozen=True)
class Foreseen:
    days: pd.DataFrame  # by date: the last days and the week from today
    runs: pd.DataFrame  # by (issued, lead): what was foreseen on earlier days
    air_bias_c: dict[int, float]  # by lead, as taken off today's forecast
    raw: Sequence[str]
    notes: Sequence[str] = ()


def foreseen(
    lake: Lake,
    site: Site,
    days: pd.DataFrame,
    today: pd.Timestamp,
    replayed: bool,
    used: Collection[str] = WEATHER,
) -> Foreseen:
    """The weather forecast that stood on `today`. `days` holds what was observed by then.

    Earlier forecasts are charged for by the variable, so only those of the `used` weather are asked for.
    """
    eve, recorded = today - DAY, [name for name in WEATHER if name in days or name == AIR]
    inputs = [name for name in recorded if name in used or name == AIR]
    current = None if replayed else weather_forecasts.current_forecast(lake, site, recorded)
    previous = weather_forecasts.previous_runs(lake, site, (eve - RUNS_SPAN).date(), eve.date(), inputs)
    runs = previous.days.filter(inputs)
    bias = trailing_bias(runs, days, eve) if len(runs) else None
    if bias is None or bias.loc[(eve, 1), [AIR]].isna().any():
        raise RivertempError(
            f"under {FEWEST_BIAS_DAYS} of the last 90 days have both {AIR} and an earlier run of "
            "Open-Meteo's forecast, so its bias is unknown"
        )
    latest = bias.xs(eve)
    ahead = _as_it_stood(runs, eve) if current is None else current.days
    leads = pd.Series((pd.DatetimeIndex(ahead.index) - eve).days).clip(LEADS[0], LEADS[-1])
    ahead = _corrected(ahead, latest.reindex(leads).set_axis(ahead.index))
    week = ahead.reindex(index=pd.date_range(today, periods=len(LEADS)), columns=inputs)
    if (lacking := week[AIR].isna()).any():
        raise RivertempError(f"Open-Meteo's forecast has no usable {AIR} for {lacking.idxmax():%Y-%m-%d}")
    notes = list(previous.warnings)
    if absent := [name for name in inputs if days[name].count() and not week[name].count()]:
        notes.append(
            f"Open-Meteo forecasts no {' or '.join(absent)}, so a model that reads it must estimate it"
        )
    files = [*previous.files, *(current.files if current else ())]
    return Foreseen(
        ahead,
        _corrected(runs, bias.reindex(runs.index)).dropna(subset=AIR),
        dict(zip(LEADS, latest[AIR].round(3), strict=True)),
        list(dict.fromkeys(file.path for file in files)),
        notes,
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


def _corrected(weather: pd.DataFrame, bias: pd.DataFrame) -> pd.DataFrame:
    """Less its bias, but never with less than no rain. Only the air is dropped where its bias is unknown."""
    weather = weather - bias.reindex(columns=weather.columns).fillna(0).assign(**{AIR: bias[AIR]})
    limits = {name: VARIABLES[name] for name in weather.columns}
    return weather.assign(**{name: weather[name].clip(v.low, v.high) for name, v in limits.items()})
