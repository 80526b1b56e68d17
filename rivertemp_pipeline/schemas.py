"""Each variable's name, unit and range, and the contracts of the tables that stages hand to each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal

import pandas as pd

from rivertemp_pipeline.errors import CheckError


@dataclass(frozen=True)
class Variable:
    label: str
    unit: str
    low: float
    high: float
    daily: Literal["mean", "sum", "min", "max"] = "mean"  # how a day's readings combine


WATER, AIR, DISCHARGE = "water_temp_c", "air_temp_c", "discharge_m3s"

VARIABLES = {
    WATER: Variable("Water temperature", "°C", -2, 45),
    "water_temp_min_c": Variable("Lowest water temperature", "°C", -2, 45, "min"),
    "water_temp_max_c": Variable("Highest water temperature", "°C", -2, 45, "max"),
    AIR: Variable("Air temperature", "°C", -70, 60),
    "air_temp_min_c": Variable("Lowest air temperature", "°C", -70, 60, "min"),
    "air_temp_max_c": Variable("Highest air temperature", "°C", -70, 60, "max"),
    # Tidal and backwater reaches flow upstream at times.
    DISCHARGE: Variable("Discharge", "m³/s", -50_000, 400_000),
    "dew_point_c": Variable("Dew point", "°C", -80, 40),
    "humidity_pct": Variable("Relative humidity", "%", 0, 105),
    "wind_speed_ms": Variable("Wind speed", "m/s", 0, 75),
    "evaporation_mm": Variable("Evaporation", "mm", -5, 50, "sum"),
    "precipitation_mm": Variable("Precipitation", "mm", 0, 1900, "sum"),
    "shortwave_wm2": Variable("Incoming solar radiation", "W/m²", -20, 1600),
    "net_solar_wm2": Variable("Net solar radiation", "W/m²", -20, 1600),
    "sunshine_h": Variable("Sunshine", "h", 0, 24, "sum"),
    "cloud_cover_pct": Variable("Cloud cover", "%", 0, 100),
    "pressure_hpa": Variable("Air pressure", "hPa", 400, 1100),
    "supply_v": Variable("The logger's supply voltage", "V", 0, 30),
}
WEATHER = tuple(name for name in VARIABLES if not name.startswith(("water_", "discharge_", "supply_")))


def extremes_of(temperature: str) -> tuple[str, str]:
    """The variables that hold a temperature's daily minimum and maximum."""
    return temperature.replace("_temp_", "_temp_min_"), temperature.replace("_temp_", "_temp_max_")


class Flag(IntEnum):
    """QARTOD's quality flags."""

    PASS = 1
    NOT_EVALUATED = 2
    SUSPECT = 3
    FAIL = 4
    MISSING = 9


DTYPES = {
    "text": "str",
    "number": "float64",
    "integer": "Int64",
    "boolean": "bool",
    "date": "datetime64[us]",
    "time": "datetime64[us, UTC]",
}


@dataclass(frozen=True)
class Column:
    kind: Literal["text", "number", "integer", "boolean", "date", "time"]
    meaning: str  # of a computed number, its formula: the audit prints it
    optional: bool = False  # may be absent from the table


@dataclass(frozen=True)
class Table:
    """A table's contract. It yields the schema check, the UI's schema and the data dictionary."""

    name: str
    description: str
    columns: Mapping[str, Column]
    keys: tuple[str, ...] = ()  # together they name one row; a key may be empty where it does not apply

    def empty(self) -> pd.DataFrame:
        return self._empty.copy()

    @cached_property
    def _empty(self) -> pd.DataFrame:
        required = {name: column for name, column in self.columns.items() if not column.optional}
        return pd.DataFrame({name: pd.Series(dtype=DTYPES[column.kind]) for name, column in required.items()})

    def conform(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame in this table's column order and types, or a failed `schema` check."""
        required = (name for name, column in self.columns.items() if not column.optional)
        problems = [f"no column {name}" for name in required if name not in frame]
        problems += [f"an unknown column {name}" for name in frame if name not in self.columns]
        if not problems and self.keys and frame.duplicated(list(self.keys)).any():
            problems.append(f"several rows for one {', '.join(self.keys)}")
        if problems:
            raise CheckError("schema", f"the table {self.name} has {' and '.join(problems)}")
        present = frame.dtypes.to_dict()
        types = {name: DTYPES[column.kind] for name, column in self.columns.items() if name in present}
        frame = frame[list(types)].reset_index(drop=True)
        # One at a time, since `astype` with a dict takes every column apart.
        for name in (name for name, dtype in types.items() if present[name] != dtype):
            frame[name] = frame[name].astype(pd.api.types.pandas_dtype(types[name]))
        return frame


STATION = Column("text", "The station's id")
MEASURED = {name: Column("number", f"{v.label}, {v.unit}", optional=True) for name, v in VARIABLES.items()}

READINGS = Table(
    "readings",
    "Every value that a station's sources hold, at their own resolution, with its quality flag.",
    {
        "station": STATION,
        "time": Column("time", "When it was measured; empty for a daily value"),
        "date": Column("date", "The local day that it belongs to"),
        "variable": Column("text", "The name of the variable, ending in its unit"),
        "value": Column("number", "The value, after any correction or calibration"),
        "flag": Column("integer", "QARTOD: 1 pass, 2 not evaluated, 3 suspect, 4 fail, 9 missing"),
        "reason": Column("text", "The test or correction that flagged or changed it"),
        "source": Column("text", "The source that gave it"),
        "probe": Column("text", "The probe, where there are several"),
        "position_m": Column("number", "The probe's distance downstream, m"),
    },
)

DAILY = Table(
    "daily",
    "One row per local day, with observed values only: a gap stays empty.",
    {
        "station": STATION,
        "date": Column("date", "The local day"),
        **MEASURED,
        "water_temp_coverage": Column("number", "The share of the day that was logged", optional=True),
        **{f"{name}_source": Column("text", f"The source of {name}", optional=True) for name in VARIABLES},
    },
    keys=("station", "date"),
)

FLAGGED_PERIODS = Table(
    "flagged_periods",
    "Each period of values that one quality test rejected, in the form of a corrections file.",
    {
        "station": STATION,
        "start": Column("text", "Its first day, or first time on the station's clock"),
        "end": Column("text", "Its last day or time"),
        "action": Column("text", "exclude; a reviewer changes it to accept to overrule the test"),
        "variable": Column("text", "The variable"),
        "amount": Column(
            "number", "Empty; a reviewer fills it in after changing the action to shift or drift"
        ),
        "reason": Column("text", "The test that flagged it"),
        "by": Column("text", "Empty; a reviewer writes their name here"),
        "source": Column("text", "The source that gave it"),
        "probe": Column("text", "The probe, where there are several"),
        "readings": Column("integer", "The number of values"),
        "lowest": Column("number", "The lowest of those values, in the variable's unit"),
        "highest": Column("number", "The highest of those values"),
    },
)

QUANTILES = {"q05": 0.05, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q95": 0.95}
HYPERPARAMETERS = ("window", "learning_rate", "batch_size")

PREDICTIONS = Table(
    "predictions",
    "Every forecast of every fit, beside what was observed.",
    {
        "station": STATION,
        "model": Column("text", "The model, or the name of its variant"),
        "scheme": Column("text", "The input scheme: no_discharge or with_discharge"),
        "window": Column("integer", "Days of input, where the model has a grid"),
        "learning_rate": Column("number", "Adam's step size, where the model has a grid"),
        "batch_size": Column("integer", "Windows per step, where the model has a grid"),
        "origin": Column("date", "The first day that this fit has not seen"),
        "selected": Column("boolean", "This is the grid's best fit on validation"),
        "mode": Column(
            "text",
            "past: nothing after the issue day is known; weather: the weather up to the target day is "
            "known; planned: the discharge is known too",
        ),
        "issued": Column("date", "The last day observed"),
        "lead": Column("integer", "Days ahead"),
        "date": Column("date", "The target day"),
        "split": Column("text", "validation, or test when issued on the day before origin or later"),
        "predicted_c": Column("number", "The forecast, °C"),
        "observed_c": Column("number", "The observation, °C; empty where there is none"),
        **{name: Column("number", f"The forecast's {q:.0%} quantile, °C") for name, q in QUANTILES.items()},
    },
    keys=("station", "model", "scheme", *HYPERPARAMETERS, "origin", "mode", "issued", "lead"),
)
