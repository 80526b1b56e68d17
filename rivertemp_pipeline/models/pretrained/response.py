"""From a forecast network's outputs and the days ahead to water temperatures.

A network reads the history only. It gives the water's course under the expected weather, and its response to
each departure from that. So no lead can read a later day's weather, and the network gains nothing by
memorizing which weather came next in its few training years.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from rivertemp_pipeline.models.pretrained.climate import effective_air_temp, soft_floor
from rivertemp_pipeline.models.pretrained.history import History, carry_forward
from rivertemp_pipeline.models.pretrained.network import Tensor
from rivertemp_pipeline.models.refit import LEADS
from rivertemp_pipeline.models.seasons import AIR_MEMORY, Array, Rows

HISTORY_TERMS, DRIVERS = 7, 7
_LAGS = np.arange(LEADS) - np.arange(LEADS)[:, None]  # (driver's lead, water's lead)
# A driver acts through its value on the same day, on each of the two days before, and on all earlier days.
_KERNELS = np.stack([_LAGS == 0, _LAGS == 1, _LAGS == 2, (_LAGS > 2) * 0.7 ** np.abs(_LAGS - 3)], axis=1)
KERNELS = _KERNELS.reshape(LEADS, -1).astype(np.float32)
AIR_KERNELS = _KERNELS.shape[1]
TERMS = HISTORY_TERMS + DRIVERS * AIR_KERNELS
WIDTHS = 4  # from the median down to q10, on to q05, up to q90, and on to q95
OUTPUTS = (TERMS + 2 * WIDTHS) * LEADS + 1
FADING = (AIR_MEMORY ** np.arange(LEADS)).astype(np.float32)


@dataclass(frozen=True)
class Ahead:
    """What is known of the days after each issue day, by (day, lead). NaN is unknown."""

    air: Array
    discharge: Array
    weather: Array  # (day, lead, 4)

    @classmethod
    def unknown(cls, days: int) -> "Ahead":
        air, discharge = np.full((2, days, LEADS), np.nan)
        return cls(air, discharge, np.full((days, LEADS, 4), np.nan))


def departures(history: History, ahead: Ahead, air_slopes: Array) -> tuple[Array, Rows]:
    """(day, driver, lead): each driver less its expected value, and (day, lead): the days since known air."""
    expected = history.normal_air + history.air_anomalies @ air_slopes
    surprise, age = carry_forward(ahead.air - expected)
    air = expected + surprise * AIR_MEMORY**age
    discharge, trickle = history.flow[:, :1], history.flow[:, 1:]
    flow = np.arcsinh(ahead.discharge / trickle) - np.arcsinh(discharge / trickle)
    drivers = [
        (effective_air_temp(air) - effective_air_temp(expected)) / 4,
        (soft_floor(air - expected, 3) - 1.5 - (air - expected) / 2) / 4,
        np.arcsinh(2 * carry_forward(flow)[0]) / 2,
        *np.nan_to_num(ahead.weather - history.usual_weather[:, None]).transpose(2, 0, 1) / 2,
    ]
    return np.stack(drivers, axis=1), np.minimum(age, np.arange(1, LEADS + 1))


def changes(
    outputs: Tensor, terms: Tensor, drivers: Tensor, xp: ModuleType = np
) -> tuple[Tensor, Tensor, Tensor]:
    """(..., day, lead): three parts of the change in water temperature.

    They are its course under the expected weather, its response to the drivers, and what to add while no
    day's air is known. The water foretells tomorrow's air where the weather's day ends before the gauge's.
    """
    slopes = outputs[..., : TERMS * LEADS].reshape(*outputs.shape[:-1], TERMS, LEADS)
    forcing = (drivers @ xp.asarray(KERNELS)).reshape(len(drivers), -1, LEADS)
    course = (slopes[..., :HISTORY_TERMS, :] * terms[..., None]).sum(-2)
    forced = (slopes[..., HISTORY_TERMS:, :] * forcing).sum(-2)
    return course, forced, outputs[..., -1:] * xp.asarray(FADING)


def widths(outputs: Tensor, xp: ModuleType = np) -> Tensor:
    """(..., day, mode, lead, 4): q05, q10, q90 and q95 less the median. The modes are weather, then past."""
    steps = xp.exp(outputs[..., TERMS * LEADS : -1]).reshape(*outputs.shape[:-1], 2, LEADS, WIDTHS)
    down, lower, up, higher = (steps[..., step] for step in range(WIDTHS))
    return xp.stack([-down - lower / 3, -down, up, up + higher / 3], -1)


def above_freezing(water: Tensor, freezing: Tensor) -> Tensor:
    liquid = water - freezing
    return freezing + (liquid + (liquid**2 + 0.04) ** 0.5) / 2
