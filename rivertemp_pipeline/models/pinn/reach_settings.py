"""What a study file may say of a station's reach."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any

from pydantic import Field

from rivertemp_pipeline.settings import Settings

HEAT_CAPACITY_J_M3K = 4.186e6  # of water, rho c_p

# The values that a river can have, whether given or learnt.
LIMITS = {
    "velocity_ms": (0.001, 10.0),
    "dispersion_m2s": (0.0, 10_000.0),
    "depth_m": (0.01, 300.0),
    "inflow_per_km": (0.0, 10.0),
    "inflow_temp_c": (0.0, 45.0),
    "bed_exchange_wm2k": (0.0, 500.0),
    "shade": (0.0, 1.0),
    "wind_function_factor": (0.0, 10.0),
}


def _within_limits(name: str) -> float | None:
    low, high = LIMITS[name]
    return Field(default=None, ge=low, le=high)


class Reach(Settings):
    """A coefficient given here is held fixed. One left out is learnt where the sensors allow it."""

    length_m: Annotated[float, Field(ge=1, le=1_000_000)] | None = None  # from the most upstream sensor
    velocity_ms: float | None = _within_limits("velocity_ms")
    dispersion_m2s: float | None = _within_limits("dispersion_m2s")
    depth_m: float | None = _within_limits("depth_m")
    inflow_per_km: float | None = _within_limits("inflow_per_km")  # as a share of the discharge
    inflow_temp_c: float | None = _within_limits("inflow_temp_c")
    bed_exchange_wm2k: float | None = _within_limits("bed_exchange_wm2k")
    shade: float | None = _within_limits("shade")  # the share of the sky that banks and trees hide
    wind_function_factor: float | None = _within_limits("wind_function_factor")
    outlet_gradient_c_per_km: Annotated[float, Field(ge=-100, le=100)] = 0.0  # q0 of equation 3
    test_start: date | None = None  # of the sensors' record, where it is not the station's


def reach_of(site: Mapping[str, Any]) -> Reach:
    """A station's reach, which takes the station's `depth_m` if it has none of its own."""
    reach = Reach.model_validate(site.get("reach") or {})
    return reach.model_copy(update={"depth_m": reach.depth_m or site.get("depth_m")})
