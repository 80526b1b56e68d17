"""An outlook, whoever supplies it: its bias is taken off, and its error is sized. It needs no lake."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rivertemp_pipeline.forecasting.outlook_days import SPREADS
from rivertemp_pipeline.models.seasons import Array, year_fraction
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WEATHER
from rivertemp_pipeline.windows import DAY

LEADS = pd.Index(range(1, 8), name="lead")
LONGEST_LEAD = 10  # later weather says little more than the season does
# Assumed, not measured: the RMSE of a day's mean air temperature at a station, bias included, by lead.
TYPICAL_ERROR_C = (1.5, 1.7, 2.0, 2.3, 2.6, 3.0, 3.4)
TYPICAL_CORRELATION = 0.7  # between the errors of one run's successive days
TYPICAL_SHARE = 0.5  # the error of other weather, as a share of its standard deviation
# A season: long enough to average the errors out, and short enough to follow a bias that turns with the year.
SEASON_RUNS = 90
TRUSTED_RUNS = 20  # up to here, what is learnt takes the place of what is typical little by little
RUNS_ALIKE = 3  # successive runs err alike, so about this many count as one
LONGEST_HOLE_DAYS, HOLE_ERROR_C = 2, 2.0
NO_RUNS = pd.DataFrame(index=pd.MultiIndex.from_arrays([pd.DatetimeIndex([]), []], names=["issued", "lead"]))


@dataclass(frozen=True)
class Outlook:
    """What a supplier knew on one day, uncorrected."""

    days: pd.DataFrame  # by date: `lead`, any weather and planned discharge, and the members' `SPREADS`
    runs: pd.DataFrame = field(default_factory=NO_RUNS.copy)  # by (issued, lead): the earlier outlooks
    error_c: Sequence[float] | None = None  # by lead, as the user states it
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Foreseen:
    """What a model is given of the days to come."""

    days: pd.DataFrame  # by date
    # Independent errors of `days`, each of one standard deviation. Their effects on the water add in squares.
    errors: Sequence[pd.DataFrame] = ()
    air_bias_c: dict[int, float] = field(default_factory=dict)  # by lead, as taken off
    air_error_c: dict[int, float] = field(default_factory=dict)  # by lead, as allowed for
    notes: Sequence[str] = ()


def as_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows with `issued` and `date`, as `Outlook.runs`. Of two for one day of one run, the later counts."""
    rows = rows.assign(lead=(rows["date"] - rows["issued"]).dt.days)
    rows = rows[rows["lead"].isin(LEADS)].drop_duplicates(["issued", "lead"], keep="last")
    return rows.set_index(["issued", "lead"]).filter([*WEATHER, SPREADS[AIR]]).sort_index()


def foreseen(outlook: Outlook, observed: pd.DataFrame, eve: pd.Timestamp) -> Foreseen:
    """The outlook for the days after `eve`, judged by the weather that was `observed` by then."""
    given = outlook.days[outlook.days["lead"] <= LONGEST_LEAD]
    names = [name for name in WEATHER if name in observed and name in given and given[name].count()]
    runs, leads = _judged_runs(outlook.runs, observed, eve), given["lead"].clip(lower=1)
    at = leads.clip(upper=LEADS[-1]).to_numpy(int) - 1
    coming = slice(eve + DAY, eve + (len(LEADS) + 1) * DAY)  # a forecast may start from today's reading
    columns, errors, air = dict[str, pd.Series](), list[pd.DataFrame](), Foreseen(given)
    for name in names:
        learnt = _Learnt.of(_by_lead(runs, name), _typical_error(name, observed, outlook.error_c))
        values = (given[name] - learnt.bias[at]).clip(VARIABLES[name].low, VARIABLES[name].high).dropna()
        variance = learnt.variance[at] * (leads / LEADS[-1]).clip(lower=1)
        if name == AIR and SPREADS[AIR] in given:
            usual = (_by_lead(runs, SPREADS[AIR]) ** 2).mean().to_numpy()[at]
            variance = _with_members(variance, given[SPREADS[AIR]] ** 2, usual, learnt.trust[at])
        columns[name] = _without_holes(values, observed[AIR]) if name == AIR else values
        sizes = (variance[values.index] ** 0.5).reindex(columns[name].index).fillna(HOLE_ERROR_C).loc[coming]
        if name == AIR:
            errors += _independent(sizes, learnt.correlation)
            air = _told(air, learnt, sizes.index.difference(values.index), outlook.error_c)
        else:  # wrong in one direction all week, which also stands for its link with the air's error
            errors.append(sizes.to_frame(name))
    if DISCHARGE in outlook.days:
        columns[DISCHARGE] = outlook.days[DISCHARGE].dropna()
    if SPREADS[DISCHARGE] in outlook.days:
        errors.append(outlook.days[SPREADS[DISCHARGE]].dropna().to_frame(DISCHARGE))
    days = pd.concat(columns, axis="columns", sort=True) if columns else given[[]]
    errors = [each for each in errors if each.any(axis=None)]
    return replace(air, days=days, errors=errors, notes=[*outlook.notes, *air.notes])


def _told(ahead: Foreseen, air: "_Learnt", holes: pd.Index, stated: Sequence[float] | None) -> Foreseen:
    """With what was done to the air temperature, in figures and in words."""
    notes = [f"the outlook has no {AIR} for {day:%Y-%m-%d}, so it is interpolated" for day in holes]
    if air.trust[0] < 1:
        first, *_, last = stated or TYPICAL_ERROR_C
        size = f"{first:g}" if first == last else f"{first:g} to {last:g}"
        notes.append(
            f"until {TRUSTED_RUNS} outlooks can be judged, the intervals allow for a "
            f"{'stated' if stated else 'typical'} error of {size} °C in the air temperature"
        )
    bias, error = (dict(enumerate(np.round(x, 3).tolist(), 1)) for x in (air.bias, air.variance**0.5))
    return replace(ahead, air_bias_c=bias, air_error_c=error, notes=notes)


@dataclass(frozen=True)
class _Learnt:
    """Of one variable, by lead."""

    trust: Array  # 0 with no earlier outlook to judge, and 1 from TRUSTED_RUNS on
    bias: Array
    variance: Array  # of the error that is left
    correlation: float

    @classmethod
    def of(cls, errors: pd.DataFrame, typical: Array) -> "_Learnt":
        count = errors.count().to_numpy()
        trust = np.minimum(count / TRUSTED_RUNS, 1)
        bias = trust * errors.mean().fillna(0).to_numpy()
        left = errors - bias
        squares = (left**2).mean().fillna(0).to_numpy()
        # The bias was fitted to these very errors, so it flatters them, and it has an error of its own.
        optimism = 1 + 2 * trust * RUNS_ALIKE / np.maximum(count, 1)
        scores = left.to_numpy(float) / np.sqrt(np.maximum(squares, 1e-12))
        pairs = pd.Series((scores[:, 1:] * scores[:, :-1]).ravel()).dropna()
        weight = trust[1] if len(pairs) else 0
        correlation = weight * (pairs.mean() if weight else 0) + (1 - weight) * TYPICAL_CORRELATION
        variance = trust * optimism * squares + (1 - trust) * typical**2
        return cls(trust, bias, variance, float(np.clip(correlation, 0, 0.99)))


def _judged_runs(runs: pd.DataFrame, observed: pd.DataFrame, eve: pd.Timestamp) -> pd.DataFrame:
    """The errors of the last season's runs. Older ones make up the number, nearest in season first."""
    if runs.empty:
        return runs
    issued, leads = (runs.index.get_level_values(level) for level in ("issued", "lead"))
    dates = pd.DatetimeIndex(issued) + pd.to_timedelta(leads, unit="D")
    truth = observed.loc[:eve].reindex(index=dates, columns=runs.filter(WEATHER).columns).set_axis(runs.index)
    errors = (runs.filter(WEATHER) - truth).dropna(how="all")
    days = pd.DatetimeIndex(errors.index.unique("issued"))
    apart = np.abs(year_fraction(days) - year_fraction(pd.DatetimeIndex([eve])))
    distance = np.minimum(apart, 1 - apart) + ((eve - days).days > SEASON_RUNS)
    chosen = days[np.argsort(distance, kind="stable")[:SEASON_RUNS]]
    return errors[errors.index.isin(chosen, level="issued")].join(runs.filter([SPREADS[AIR]]))


def _by_lead(runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """A row for each run, and a column for each lead."""
    return runs.reindex(columns=[name])[name].unstack("lead").reindex(columns=LEADS).astype(float)


def _typical_error(name: str, observed: pd.DataFrame, stated: Sequence[float] | None) -> Array:
    air = np.array(stated or TYPICAL_ERROR_C, float)
    if name == AIR:
        return air
    spread = np.nan_to_num(observed[name].dropna().tail(SEASON_RUNS).std())
    return np.asarray(TYPICAL_SHARE * spread * air / np.mean(TYPICAL_ERROR_C))


def _with_members(variance: pd.Series, spread: pd.Series, usual: Array, trust: Array) -> pd.Series:
    """The members' variance today, and what the members usually fall short of the real error by.

    Members that usually lie further apart than the error warrants are drawn together.
    """
    usual_spread = pd.Series(usual, spread.index).fillna(spread)
    share = 1 - trust + trust * (variance / usual_spread).clip(upper=1).fillna(1)
    return pd.Series(share * spread + (variance - usual_spread).clip(lower=0)).fillna(variance)


def _without_holes(air: pd.Series, observed: pd.Series) -> pd.Series:
    """An outlook often starts tomorrow, or with a part of today."""
    last = observed.dropna().tail(1)
    series = air.combine_first(last).asfreq("D")
    filled = series.interpolate(limit=LONGEST_HOLE_DAYS, limit_direction="backward", limit_area="inside")
    return pd.Series(filled[series.index.isin(air.index) | (series.index > last.index.max())]).dropna()


def _independent(sizes: pd.Series, correlation: float) -> list[pd.DataFrame]:
    """The air's errors, which go together from day to day, as the columns of their Cholesky factor."""
    day = sizes.index.to_numpy("datetime64[D]").astype(int)
    factor = sizes.to_numpy()[:, None] * np.linalg.cholesky(correlation ** np.abs(day[:, None] - day))
    return [pd.DataFrame({AIR: column}, sizes.index) for column in factor.T]
