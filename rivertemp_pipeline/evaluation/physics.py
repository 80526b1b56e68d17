"""What the PINN's fits record, and what their physics bought."""

from collections.abc import Mapping

import pandas as pd

from rivertemp_pipeline.evaluation.levels import MODEL, PLACE
from rivertemp_pipeline.evaluation.metrics import CASE, MEASURES, NOTE, select
from rivertemp_pipeline.evaluation.seasons import ALL
from rivertemp_pipeline.schemas import STATION, Column, Table

COEFFICIENT = {
    "coefficient": Column("text", "Its name as a key of `reach`, ending in its unit"),
    "value": Column("number", "Its value in the equation"),
    "source": Column(
        "text", "given by the study file, learnt from the data, undetermined by them, or assumed"
    ),
}
KEYS = (*PLACE, *MODEL, "mode", "lead")

PHYSICS = Table(
    "physics",
    "The gain from the physics: test errors compared with those of the same network trained without the "
    "equation.",
    {
        **PLACE,
        **MODEL,
        "mode": CASE["mode"],
        "lead": CASE["lead"],
        "days": MEASURES["days"],
        "rmse_c": MEASURES["rmse_c"],
        "no_physics_rmse_c": Column(
            "number", "The RMSE of the same network without physics, on the same days, °C"
        ),
        "gain_c": Column("number", "no_physics_rmse_c - rmse_c: positive where the physics helped, °C"),
        "note": NOTE,
    },
    KEYS,
)
HEAT_COEFFICIENTS = Table(
    "heat_coefficients",
    "The coefficients of the PINN that forecasts. Velocity and dispersion cannot be estimated from one "
    "position.",
    {"station": STATION, **MODEL, **COEFFICIENT},
    keys=("station", *MODEL, "coefficient"),
)
LOSSES = Table(
    "losses",
    "Each term of the hybrid's loss on the training days, by epoch (Catu paper, equation 4).",
    {
        "station": STATION,
        **MODEL,
        "epoch": Column("integer", "The epoch, counted from 1 across both phases"),
        "phase": Column("text", "pinn, while it trains alone, then hybrid"),
        "pde": Column(
            "number", "The mean square residual of the equation and its boundary conditions, over a day, °C²"
        ),
        "lstm": Column("number", "The mean square error of the LSTM's forecast, °C²"),
        "data": Column("number", "The mean square error of the PINN's estimate, °C²"),
    },
    keys=("station", *MODEL, "epoch"),
)


def physics(metrics: pd.DataFrame, twins: Mapping[str, str]) -> pd.DataFrame:
    """`twins` names, for each model with physics, the same model without."""
    tested = select(metrics, split="test", season=ALL)
    rows = tested[tested["model"].isin(list(twins))]
    without = tested[[*KEYS, "rmse_c"]].rename(columns={"model": "twin", "rmse_c": "no_physics_rmse_c"})
    rows = rows.assign(twin=rows["model"].map(twins).astype("str")).merge(without)
    return rows.assign(gain_c=rows["no_physics_rmse_c"] - rows["rmse_c"])[list(PHYSICS.columns)]
