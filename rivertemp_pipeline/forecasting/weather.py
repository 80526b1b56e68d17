"""An outlook, whoever supplies it: its bias is taken off, and its error is sized. It needs no lake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rivertemp_pipeline.forecasting.outlook_days import SPREADS
from rivertemp_pipeline.models.seasons import Array, Rows, column, year_fraction
from rivertemp_pipeline.schemas import AIR, DISCHARGE, VARIABLES, WEATHER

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
_NO_ERRORS = np.empty((0, len(LEADS)))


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

    def variants(self, dates: pd.Index) -> Array:
        """(variant, date, column): `days` on `dates`, then the same with each error that touches them."""
        wanted, names = _day_numbers(dates), self.days.columns.tolist()
        moves = np.zeros((1 + len(self.errors), len(dates), len(names)))
        for move, error in zip(moves[1:], self.errors, strict=True):
            for name, sizes in zip(error.columns.tolist(), _on_days(error, wanted).T, strict=True):
                if name in names:
                    move[:, names.index(name)] = np.where(np.isnan(sizes), 0, sizes)
        moves = moves[np.append(True, np.any(moves[1:], axis=(1, 2)))]
        return np.asarray(np.add(_on_days(self.days, wanted), moves))


def as_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows with `issued` and `date`, as `Outlook.runs`. Of two for one day of one run, the later counts."""
    rows = rows.assign(lead=(rows["date"] - rows["issued"]).dt.days)
    rows = rows[rows["lead"].isin(LEADS)].drop_duplicates(["issued", "lead"], keep="last")
    return rows.set_index(["issued", "lead"]).filter([*WEATHER, SPREADS[AIR]]).sort_index()


def foreseen(outlook: Outlook, observed: pd.DataFrame, eve: pd.Timestamp) -> Foreseen:
    """The outlook for the days after `eve`, judged by the weather that was `observed` by then.

    It works on arrays over one calendar, since frames would take ten times as long as the model does.
    """
    own, start = _day_numbers(outlook.days.index), np.datetime64(eve, "D").astype(int)
    calendar = np.arange(own.min(initial=start) - LONGEST_HOLE_DAYS, own.max(initial=start) + 1)
    dates = pd.DatetimeIndex(calendar.astype("datetime64[D]").astype("datetime64[us]"), name="date")
    given = dict(zip(outlook.days.columns.tolist(), _on_days(outlook.days, calendar).T, strict=True))
    near = given["lead"] <= LONGEST_LEAD
    leads = np.where(near, np.maximum(given["lead"], 1), np.nan)
    at = np.fmin(leads, len(LEADS)).astype(int) - 1
    coming = (calendar > start) & (calendar <= start + len(LEADS) + 1)  # a forecast may start from today
    runs = _judged_runs(outlook.runs, observed, eve)
    columns, errors, air = dict[str, Array](), list[pd.DataFrame](), Foreseen(outlook.days)
    for name in WEATHER:
        if name not in given or name not in observed or np.isnan(given[name][near]).all():
            continue
        learnt = _Learnt.of(runs.get(name, _NO_ERRORS), _typical_error(name, observed, outlook.error_c))
        values = np.clip(given[name] - learnt.bias[at], VARIABLES[name].low, VARIABLES[name].high)
        values[~near] = np.nan
        variance = learnt.variance[at] * np.maximum(leads / len(LEADS), 1)
        if name == AIR and SPREADS[AIR] in given:
            usual = _mean(runs.get(SPREADS[AIR], _NO_ERRORS) ** 2, np.nan)[at]
            variance = _with_members(variance, given[SPREADS[AIR]] ** 2, usual, learnt.trust[at])
        columns[name] = _without_holes(values, calendar, observed) if name == AIR else values
        rows, holes = coming & ~np.isnan(columns[name]), np.isnan(values)
        sizes = np.where(holes, HOLE_ERROR_C, variance**0.5)[rows]
        if name == AIR:
            errors += _as_errors(_independent(sizes, calendar[rows], learnt.correlation), dates[rows], name)
            air = _told(air, learnt, calendar[rows & holes], outlook.error_c)
        else:  # wrong in one direction all week, which also stands for its link with the air's error
            errors += _as_errors(sizes[None], dates[rows], name)
    if DISCHARGE in given:
        columns[DISCHARGE] = given[DISCHARGE]
    if SPREADS[DISCHARGE] in given:
        rows = ~np.isnan(given[SPREADS[DISCHARGE]])
        errors += _as_errors(given[SPREADS[DISCHARGE]][None, rows], dates[rows], DISCHARGE)
    table = np.reshape(list(columns.values()), (len(columns), len(calendar))).T
    rows = ~np.isnan(table).all(axis=1) if columns else near
    days = pd.DataFrame(table[rows], dates[rows], list(columns))
    return replace(air, days=days, errors=errors, notes=[*outlook.notes, *air.notes])


def _day_numbers(dates: pd.Index) -> Rows:
    return np.asarray(dates.to_numpy().astype("datetime64[D]").astype(int))


def _on_days(frame: pd.DataFrame, days: Rows) -> Array:
    """(day, column): the frame's values on the numbered `days`, or NaN."""
    _, places, rows = np.intersect1d(days, _day_numbers(frame.index), assume_unique=True, return_indices=True)
    values = np.full((len(days), frame.shape[1]), np.nan)
    values[places] = frame.to_numpy(float)[rows]
    return values


def _as_errors(errors: Array, dates: pd.Index, name: str) -> list[pd.DataFrame]:
    """A frame for each of one variable's (error, date) that is not zero throughout."""
    columns = pd.Index([name])
    return [pd.DataFrame(error[:, None], dates, columns) for error in errors if error.any()]


def _mean(values: Array, default: float = 0) -> Array:
    """Down each column, the mean of the values that are present."""
    count = np.isfinite(values).sum(axis=0)
    return np.where(count > 0, np.nansum(values, axis=0) / np.maximum(count, 1), default)


def _told(ahead: Foreseen, air: "_Learnt", holes: Rows, stated: Sequence[float] | None) -> Foreseen:
    """With what was done to the air temperature, in figures and in words."""
    dates = holes.astype("datetime64[D]")
    notes = [f"the outlook has no {AIR} for {day}, so it is interpolated" for day in dates]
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
    def of(cls, errors: Array, typical: Array) -> "_Learnt":
        """`errors` are by (run, lead)."""
        count = np.isfinite(errors).sum(axis=0)
        trust = np.minimum(count / TRUSTED_RUNS, 1)
        bias = trust * _mean(errors)
        left = errors - bias
        squares = _mean(left**2)
        # The bias was fitted to these very errors, so it flatters them, and it has an error of its own.
        optimism = 1 + 2 * trust * RUNS_ALIKE / np.maximum(count, 1)
        scores = left / np.sqrt(np.maximum(squares, 1e-12))
        paired = _mean((scores[:, 1:] * scores[:, :-1]).ravel(), TYPICAL_CORRELATION)
        correlation = trust[1] * paired + (1 - trust[1]) * TYPICAL_CORRELATION
        variance = trust * optimism * squares + (1 - trust) * typical**2
        return cls(trust, bias, variance, float(np.clip(correlation, 0, 0.99)))


def _judged_runs(runs: pd.DataFrame, observed: pd.DataFrame, eve: pd.Timestamp) -> Mapping[str, Array]:
    """By variable, the (run, lead) errors of the last season's runs, and their members' spread.

    Older runs make up the number, nearest in season first.
    """
    if runs.empty:
        return {}
    issued, leads = (runs.index.get_level_values(level) for level in ("issued", "lead"))
    dates = pd.DatetimeIndex(issued) + pd.to_timedelta(leads, unit="D")
    truth = observed.loc[:eve].reindex(index=dates, columns=runs.filter(WEATHER).columns).set_axis(runs.index)
    errors = (runs.filter(WEATHER) - truth).dropna(how="all")
    days = pd.DatetimeIndex(errors.index.unique("issued"))
    apart = np.abs(year_fraction(days) - year_fraction(pd.DatetimeIndex([eve])))
    distance = np.minimum(apart, 1 - apart) + ((eve - days).days > SEASON_RUNS)
    chosen = days[np.argsort(distance, kind="stable")[:SEASON_RUNS]]
    judged = errors[errors.index.isin(chosen, level="issued")].join(runs.filter([SPREADS[AIR]]))
    return {str(name): judged[name].unstack("lead").reindex(columns=LEADS).to_numpy(float) for name in judged}


def _typical_error(name: str, observed: pd.DataFrame, stated: Sequence[float] | None) -> Array:
    air = np.array(stated or TYPICAL_ERROR_C, float)
    if name == AIR:
        return air
    values = column(observed, name)
    season = values[~np.isnan(values)][-SEASON_RUNS:]
    spread = season.std(ddof=1) if len(season) > 1 else 0
    return np.asarray(TYPICAL_SHARE * spread * air / np.mean(TYPICAL_ERROR_C))


def _with_members(variance: Array, spread: Array, usual: Array, trust: Array) -> Array:
    """The members' variance today, and what the members usually fall short of the real error by.

    Members that usually lie further apart than the error warrants are drawn together.
    """
    usual = np.where(np.isnan(usual), spread, usual)
    share = 1 - trust + trust * np.divide(variance, usual, out=np.ones(len(usual)), where=usual > variance)
    return np.where(np.isnan(spread), variance, share * spread + np.maximum(variance - usual, 0))


def _without_holes(air: Array, calendar: Rows, observed: pd.DataFrame) -> Array:
    """An outlook often starts tomorrow, or with a part of today."""
    measured, given = column(observed, AIR), ~np.isnan(air)
    last = np.flatnonzero(~np.isnan(measured))[-1:]
    if not len(last):
        return air
    last_day = _day_numbers(observed.index)[last]
    days, first = np.unique(np.append(calendar[given], last_day), return_index=True)
    between = np.interp(calendar, days, np.append(air[given], measured[last])[first])
    to_next = days.take(np.searchsorted(days, calendar), mode="clip") - calendar
    return np.where((calendar > last_day) & (to_next > 0) & (to_next <= LONGEST_HOLE_DAYS), between, air)


def _independent(sizes: Array, days: Rows, correlation: float) -> Array:
    """(error, day): the air's errors, which go together from day to day, split by their Cholesky factor."""
    return np.asarray(sizes * np.linalg.cholesky(correlation ** np.abs(days[:, None] - days)).T)
