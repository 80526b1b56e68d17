"""A reach's tables: its field, its coefficients, and its errors at the sensors downstream."""

import numpy as np
import pandas as pd

from rivertemp_pipeline.evaluation.physics import COEFFICIENT
from rivertemp_pipeline.models.pinn.reach_readings import sample
from rivertemp_pipeline.schemas import READINGS, STATION, WATER, Column, Table

POSITION = READINGS.columns["position_m"]
PREDICTORS = {
    "pinn": "the field",
    "pinn_with_offsets": "the field plus each sensor's offset",
    "inlet": "a copy of the inlet",
}

REACH_FIELD = Table(
    "reach_field",
    "T(x, t) along the reach, solved from the inlet and the weather. It is a reconstruction, not a forecast.",
    {
        "station": STATION,
        "time": Column("time", "The instant"),
        "position_m": Column("number", "The distance downstream, m"),
        WATER: Column("number", "The PINN's water temperature, °C"),
    },
    keys=("station", "time", "position_m"),
)
REACH_COEFFICIENTS = Table(
    "reach_coefficients",
    "The coefficients of each reach's equation, and whether each was given, learnt or assumed.",
    {
        "station": STATION,
        "position_m": Column("number", "Where the value holds, m; empty for the whole reach"),
        **COEFFICIENT,
    },
    keys=("station", "coefficient", "position_m"),
)
REACH_SCORES = Table(
    "reach_scores",
    "Errors at the sensors downstream. On the test days, only the inlet and the weather are known.",
    {
        "station": STATION,
        "split": Column("text", "train, before the reach's test_start, or test"),
        "predictor": Column("text", "; ".join(f"{name}: {text}" for name, text in PREDICTORS.items())),
        "readings": Column("integer", "The number of readings scored, the same for each predictor"),
        "rmse_c": Column("number", "sqrt(mean((predicted - observed)²)), °C"),
        "mae_c": Column("number", "mean(|predicted - observed|), °C"),
        "bias_c": Column("number", "mean(predicted - observed), °C"),
    },
    keys=("station", "split", "predictor"),
)
REACH_SENSORS = Table(
    "reach_sensors",
    "Each sensor compared with the modelled temperature field. A large offset marks a miscalibrated probe, "
    "a seep or a sunlit pool.",
    {
        "station": STATION,
        "position_m": POSITION,
        "offset_c": Column("number", "mean(observed - field) before test_start, °C"),
        "readings": Column("integer", "The number of its readings on the test days"),
        "rmse_c": Column("number", "The RMSE of the field on those readings, °C"),
    },
    keys=("station", "position_m"),
)


def inlet_misfit_c(field: pd.DataFrame, rows: pd.DataFrame) -> float:
    """The RMS gap between the field and the inlet's readings. It is small where the field is resolved."""
    inlet = field[field["position_m"] == field["position_m"].min()]
    readings = rows[rows["position_m"] == field["position_m"].min()].set_index("time")["value"]
    solved = sample(inlet.set_index("time")[WATER], pd.DatetimeIndex(readings.index))
    return float(np.sqrt(((readings - solved) ** 2).mean()))


def errors(field: pd.DataFrame, rows: pd.DataFrame, test_start: pd.Timestamp) -> pd.DataFrame:
    """Each predictor's error at every reading downstream that the field covers."""
    solved = field.pivot(index="time", columns="position_m", values=WATER)
    inlet = rows[rows["position_m"] == solved.columns[0]].set_index("time")["value"]
    found = rows[rows["position_m"].isin(solved.columns[1:])]
    found = found.assign(split=np.where(found["date"] < test_start, "train", "test"), pinn=np.nan)
    for position, times in found.groupby("position_m")["time"]:
        found.loc[times.index, "pinn"] = sample(solved[position], pd.DatetimeIndex(times))
    found["pinn"] -= found["value"]
    found["inlet"] = sample(inlet, pd.DatetimeIndex(found["time"]), np.inf) - found["value"]
    found = found.dropna(subset=["pinn", "inlet"])
    offset_c = -found["pinn"].where(found["split"] == "train").groupby(found["position_m"]).transform("mean")
    return found.assign(offset_c=offset_c, pinn_with_offsets=found["pinn"] + offset_c.fillna(0))


def reach_scores(found: pd.DataFrame) -> pd.DataFrame:
    long = found[["split", *PREDICTORS]].melt("split", var_name="predictor", value_name="error")
    cases = long.assign(squared=long["error"] ** 2, size=long["error"].abs()).groupby(["split", "predictor"])
    scores = cases.agg(
        readings=("error", "size"),
        rmse_c=("squared", "mean"),
        mae_c=("size", "mean"),
        bias_c=("error", "mean"),
    )
    return scores.assign(rmse_c=np.sqrt(scores["rmse_c"])).reset_index()


def reach_sensors(found: pd.DataFrame) -> pd.DataFrame:
    cases = found.assign(squared=found["pinn"].where(found["split"] == "test") ** 2).groupby("position_m")
    sensors = cases.agg(
        offset_c=("offset_c", "first"), readings=("squared", "count"), rmse_c=("squared", "mean")
    )
    return sensors.assign(rmse_c=np.sqrt(sensors["rmse_c"])).reset_index()
