"""What-ifs: the observed water temperature, moved by the scenario model's response to changed inputs.

Only the difference between two runs of the model is used, so most of its own error cancels, and the figures
without the change are those that were observed.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.evaluation.seasons import season_of
from rivertemp_pipeline.evaluation.standards import STANDARD, Standard
from rivertemp_pipeline.evaluation.thermal import year_of
from rivertemp_pipeline.models.air2stream.response import Response
from rivertemp_pipeline.models.seasons import Array
from rivertemp_pipeline.schemas import STATION, WATER, Column, Table
from rivertemp_pipeline.settings import Settings, as_list

FEWEST_SUMMER_DAYS = 60  # for a year's warmest week to count
OF_UNREAD_INPUTS = ("precip", "rain", "wind", "humid", "dew", "solar", "shortwave", "sun", "cloud", "shad")


class Scenario(Settings):
    """An entry of the study's `scenarios`."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
    air_change_c: float = Field(0, ge=-10, le=10)
    discharge_factor: float = Field(1, ge=0.1, le=10)
    over: Literal["record", "week"] = "record"
    months: Annotated[tuple[Annotated[int, Field(ge=1, le=12)], ...], BeforeValidator(as_list)] = ()
    stations: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()

    @model_validator(mode="before")
    @classmethod
    def _refuse_unread_inputs(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if any(word in str(key).lower() for word in OF_UNREAD_INPUTS):
                raise ValueError(
                    f"`{key}` would change nothing, since the scenario model reads only air temperature and "
                    "discharge; give air_change_c or discharge_factor"
                )
        return given

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.air_change_c == 0 and self.discharge_factor == 1:
            raise ValueError(
                "it changes nothing; give, for example, `air_change_c: 2` or `discharge_factor: 0.7`"
            )
        return self

    def applies(self, station: str, over: str) -> bool:
        return self.over == over and (station in self.stations or not self.stations)

    def inputs(self, dates: pd.DatetimeIndex, start: pd.Timestamp | None = None) -> tuple[Array, Array]:
        """Each day's change in air temperature, and its factor on discharge."""
        on = dates.month.isin(self.months or range(1, 13)) & (dates >= (start or dates[0]))
        return np.where(on, self.air_change_c, 0.0), np.where(on, self.discharge_factor, 1.0)


CASE = {
    "station": STATION,
    "scenario": Column("text", "The scenario's name"),
    "target": Column("text", "What is changed: the day's mean or its maximum"),
}
NOTE = Column("text", "How far the scenario extrapolates, or why it is refused")
CHANGE_C = {
    "change_c": Column("number", "The value with the scenario minus the value without it, °C"),
    "change_low_c": Column("number", "The 5 % quantile of change_c over the scenario model's variants, °C"),
    "change_high_c": Column("number", "Its 95 % quantile, °C"),
}
SCENARIOS = Table(
    "scenarios",
    "How the observed record would change with other air temperatures or flows. It is an extrapolation.",
    {
        **CASE,
        "figure": Column(
            "text", "mean; summer mean; or warmest week, the mean of each summer's highest 7-day mean"
        ),
        "days": Column("integer", "The observed days that the scenario was run on"),
        "observed_c": Column("number", "The value as observed on those days, °C"),
        **CHANGE_C,
        "free_run_rmse_c": Column(
            "number",
            "The scenario model's error: from test_start on, or on all days if the test period is short, °C",
        ),
        "note": NOTE,
    },
    keys=(*CASE, "figure"),
)
SCENARIO_EXCEEDANCES = Table(
    "scenario_exceedances",
    "How the days above each standard's limit would change, over the whole record. It is an extrapolation.",
    {
        **CASE,
        **STANDARD,
        "years": Column("integer", "The years in which the standard's statistic was observed in its season"),
        "days": Column("integer", "The number of days on which that statistic was observed"),
        "days_above": Column("integer", "The number of those days on which it was above the limit"),
        "change_days": Column("integer", "The days above the limit under the scenario, minus days_above"),
        "change_low_days": Column(
            "integer", "The 5 % quantile of that change, over the scenario model's variants"
        ),
        "change_high_days": Column("integer", "Its 95 % quantile"),
        "note": NOTE,
    },
    keys=(*CASE, "standard"),
)


def each_case(
    table: Table,
    scenarios: Sequence[Scenario],
    targets: Sequence[str],
    rows: Callable[[str, Scenario], pd.DataFrame],
) -> pd.DataFrame:
    """One station's rows of a table. A case that is refused has one row, with the reason and no numbers."""
    parts = [table.empty()]
    for scenario, target in product(scenarios, targets):
        try:
            own = rows(target, scenario)
        except RivertempError as error:
            own = pd.DataFrame({"note": [f"refused: {error}"]})
        parts.append(own.assign(scenario=scenario.name, target=target))
    return pd.concat(parts, ignore_index=True)


def require_readable(response: Response, scenario: Scenario) -> None:
    """Raise unless the model fits this river well, and reads what the scenario changes."""
    if reason := response.fit.notes.get("refusal"):
        raise RivertempError(reason)
    if scenario.discharge_factor != 1 and not response.reads_discharge:
        raise RivertempError(
            "the scenario model reads no discharge here, since the station has too little of it before "
            "test_start"
        )
    own, normal = response.errors
    if not own < normal:
        raise RivertempError(
            f"air temperature and discharge do not explain this river: the scenario model's error, {own:.2f} "
            f"°C, is no less than that of the seasonal normal, {normal:.2f} °C"
        )


def extrapolation(outside: pd.Series) -> str:
    """The note of a result. `outside` marks its days whose inputs lie beyond all that the fit has seen."""
    share = 100 * outside.mean()
    amount = (
        "no days" if not share else "under 1 % of the days" if share < 1 else f"{share:.0f} % of the days"
    )
    return f"an extrapolation; the inputs are outside the fitted range on {amount}"


def spread(members: Array) -> tuple[Any, Any, Any]:
    """The best estimate, which is the first along the last axis, and a range that holds it."""
    best, (low, high) = members[..., 0], np.quantile(members[..., 1:], [0.05, 0.95], axis=-1)
    return best, np.minimum(low, best), np.maximum(high, best)


def figures(response: Response, scenario: Scenario, southern: bool) -> pd.DataFrame:
    """Rows of SCENARIOS, less the columns of CASE."""
    water, note = _changed(response, scenario)
    dates = pd.DatetimeIndex(water.index)
    year, summer = year_of(dates, southern), water[0].notna() & (season_of(dates, southern) == "summer")
    warmest = water.rolling(7).mean().groupby(year).max()[summer.groupby(year).sum() >= FEWEST_SUMMER_DAYS]
    parts = {
        "mean": (water, water[0].count()),
        "summer mean": (water[summer], summer.sum()),
        "warmest week": (warmest, water[0][year.isin(warmest.index)].count()),
    }
    rows = []
    for figure, (values, days) in parts.items():
        observed, *members = values.mean()
        if not np.isnan(observed):
            change = dict(zip(CHANGE_C, map(float, spread(np.array(members) - observed)), strict=True))
            rows.append({"figure": figure, "days": days, "observed_c": observed, **change})
    return pd.DataFrame(rows).assign(free_run_rmse_c=response.errors[0], note=note)


def exceedances(
    response: Response, scenario: Scenario, standards: Sequence[Standard], southern: bool
) -> pd.DataFrame:
    """Rows of SCENARIO_EXCEEDANCES, less the columns of CASE."""
    water, note = _changed(response, scenario)
    dates, rows = pd.DatetimeIndex(water.index), []
    for standard in standards:
        excess = standard.values(water.to_numpy()) - standard.limits(dates).to_numpy()[:, None]
        judged, counts = ~np.isnan(excess[:, 0]), (excess > 0).sum(axis=0)
        if judged.any():
            best, low, high = spread(counts[1:] - counts[0])
            rows.append(
                {
                    "standard": standard.name,
                    "statistic": standard.statistic,
                    "years": standard.years(dates, southern)[judged].nunique(),
                    "days": judged.sum(),
                    "days_above": counts[0],
                    "change_days": int(best),
                    "change_low_days": int(np.floor(low)),
                    "change_high_days": int(np.ceil(high)),
                }
            )
    return pd.DataFrame(rows).assign(note=note)


def moved(water: Array, change: Array) -> Array:
    """Cooling stops at freezing."""
    return np.asarray(np.maximum(water + change, np.minimum(water, 0)))


def _changed(response: Response, scenario: Scenario) -> tuple[pd.DataFrame, str]:
    """By date, the observed water in column 0 and each member's after it; and the note."""
    require_readable(response, scenario)
    dates = pd.DatetimeIndex(response.days.index)
    observed, inputs = response.days[WATER].where(response.had_inputs), scenario.inputs(dates)
    water = observed.to_numpy()[:, None]
    both = np.column_stack([water, moved(water, response.changes(*inputs))])
    return pd.DataFrame(both, dates), extrapolation(response.outside(*inputs)[observed.notna()])
