"""From a reach's readings to its fit, and from the fit to its field T(x, t).

The readings are those of `reach_readings.usable`.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from rivertemp_pipeline.errors import RivertempError
from rivertemp_pipeline.models.pinn import reach_fit
from rivertemp_pipeline.models.pinn.equation import Coefficients
from rivertemp_pipeline.models.pinn.reach_readings import (
    FEWEST_READINGS,
    positions,
    water_by_position,
    weather_by_variable,
)
from rivertemp_pipeline.models.pinn.reach_record import LONGEST_GAP_S, SHORTEST_SPAN, spans
from rivertemp_pipeline.models.pinn.reach_settings import Reach
from rivertemp_pipeline.models.pinn.reach_solver import ReachPinn
from rivertemp_pipeline.models.protocol import Fit
from rivertemp_pipeline.schemas import AIR

# A river does not end at its last sensor, so unless a length is given the far end lies beyond it.
BEYOND_LAST_SENSOR = 1.25
FIELD_POSITIONS = 21

Place = Sequence[float | None]  # latitude and longitude


def fit(history: pd.DataFrame, reach: Reach, place: Place = (None, None)) -> Fit:
    sensors = positions(history)
    sensors_m = torch.tensor(sensors[1:], dtype=torch.float64) - sensors[0]
    length_m = reach.length_m or BEYOND_LAST_SENSOR * (sensors[-1] - sensors[0])
    weather = weather_by_variable(history)
    measured = [name for name in weather if weather[name].count() >= 2]
    inputs = measured if AIR in measured else []
    record = list(spans(water_by_position(history)[sensors], weather[inputs], place))
    together = sum(int(span.sensors_c.isfinite().sum()) for span in record)
    if not record or (len(sensors) > 1 and together < FEWEST_READINGS):
        raise RivertempError(
            f"the reach's inlet, the sensor at {sensors[0]:g} m, needs a run of more than {SHORTEST_SPAN} "
            f"readings with no gap over {LONGEST_GAP_S / 3600:g} hours, while the other sensors also read; "
            "supply one before the test starts, or leave that sensor out"
        )
    model = reach_fit.fit(record, sensors_m, reach, length_m)
    knots_m = torch.linspace(0, length_m, len(model.inflow_shape), dtype=torch.float64)
    source = model.coefficients.sources["inflow_per_km"]
    along = [
        {"coefficient": "inflow_per_km", "position_m": sensors[0] + x, "value": value, "source": source}
        for x, value in zip(knots_m.tolist(), model.inflow_per_km(knots_m).tolist(), strict=True)
    ]
    notes = {
        "sensors": sensors,
        "length_m": length_m,
        "inputs": inputs,
        "coefficients": model.coefficients.described() + (along if len(along) > 1 else []),
    }
    return Fit({name: values.numpy() for name, values in model.state_dict().items()}, notes)


def field(
    fitted: Fit, rows: pd.DataFrame, reach: Reach, test_start: pd.Timestamp, place: Place = (None, None)
) -> pd.DataFrame:
    """`time`, `position_m` and `water_temp_c`. From `test_start` on, only the inlet and weather are read."""
    sensors, length_m = fitted.notes["sensors"], fitted.notes["length_m"]
    model = ReachPinn(reach, length_m, Coefficients(reach, {}), len(fitted.arrays["inflow_shape"]))
    model.load_state_dict({name: torch.tensor(values) for name, values in fitted.arrays.items()})
    inlet, last = sensors[0], sensors[0] + reach.length_m if reach.length_m else sensors[-1]
    later = [position for position in positions(rows) if inlet < position < last]
    position_m = np.unique(
        [*np.linspace(inlet, last, FIELD_POSITIONS)[1:-1].round(2), last, *sensors, *later]
    )
    allowed = rows[(rows["date"] < test_start) | (rows["position_m"].fillna(inlet) == inlet)]
    record = spans(
        water_by_position(allowed)[sensors], weather_by_variable(allowed)[fitted.notes["inputs"]], place
    )
    sensors_m = torch.tensor(sensors[1:], dtype=torch.float64) - inlet
    solved = reach_fit.simulate(model, record, sensors_m, torch.tensor(position_m - inlet))
    solved = solved.set_axis(pd.Index(position_m, name="position_m"), axis="columns").rename_axis("time")
    return solved.melt(ignore_index=False, value_name="water_temp_c").reset_index()
