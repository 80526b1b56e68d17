"""The heat that crosses the water's surface, in W/m² and positive into the water."""

from collections.abc import Mapping

import torch
from torch import Tensor

from rivertemp_pipeline.models.pinn.sun import TOP
from rivertemp_pipeline.schemas import AIR

KELVIN = 273.15
STEFAN_BOLTZMANN = 5.670374e-8  # W/m²/K⁴
EMISSIVITY = 0.97  # of water and of foliage
ALBEDO = 0.06
LATENT_HEAT_J_KG = 2.45e6
SEA_LEVEL_HPA = 1013.25
HPA_PER_MMHG = 1.33322
BOWEN_HPA_K = 0.61  # at sea level

ASSUMED_HUMIDITY_PCT = 70.0
ASSUMED_WIND_MS = 2.0
ASSUMED_CLOUD = 0.5

Forcing = Mapping[str, Tensor]


def saturation_hpa(temp_c: Tensor) -> Tensor:
    """Tetens' vapour pressure over water."""
    return 6.108 * torch.exp(17.27 * temp_c / (temp_c + 237.3))


def surface_forcing(weather: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The parts of the budget that do not depend on the water, from the weather at hand and `sun.SUN`."""
    air = weather[AIR]

    def measured(name: str, otherwise: float) -> Tensor:
        return weather.get(name, torch.full_like(air, otherwise)).clamp(min=0)

    if "dew_point_c" in weather:
        vapour = saturation_hpa(weather["dew_point_c"])
    else:
        vapour = saturation_hpa(air) * measured("humidity_pct", ASSUMED_HUMIDITY_PCT).clamp(1, 100) / 100
    cloud = measured("cloud_cover_pct", 100 * ASSUMED_CLOUD).clamp(max=100) / 100
    if "sunshine_h" in weather:
        cloud = 1 - (weather["sunshine_h"] / weather["daylight_h"].clamp(min=1)).clamp(0, 1)
    # Ångström's formula, with the coefficients of FAO paper 56.
    shortwave = weather.get("shortwave_wm2", (0.75 - 0.5 * cloud) * weather[TOP])
    # Brutsaert's clear sky, with Bolz's correction for cloud.
    sky = (1.24 * (vapour / (air + KELVIN)) ** (1 / 7) * (1 + 0.17 * cloud**2)).clamp(max=1)
    black_body = STEFAN_BOLTZMANN * (air + KELVIN) ** 4
    forcing = {
        "air_c": air,
        "solar_wm2": weather.get("net_solar_wm2", (1 - ALBEDO) * shortwave).clamp(min=0),
        "sky_wm2": sky * black_body,
        "canopy_wm2": EMISSIVITY * black_body,
        # The wind function of Edinger, Brady and Geyer, which they state per mmHg.
        "wind_wm2_hpa": (9.2 + 0.46 * measured("wind_speed_ms", ASSUMED_WIND_MS) ** 2) / HPA_PER_MMHG,
        "bowen_hpa_k": BOWEN_HPA_K * measured("pressure_hpa", SEA_LEVEL_HPA) / SEA_LEVEL_HPA,
    }
    # A pan or a Piché tube is not the river, so it only stands in for a missing hygrometer.
    if "evaporation_mm" in weather and not {"dew_point_c", "humidity_pct"} & weather.keys():
        return forcing | {"evaporation_wm2": weather["evaporation_mm"] * LATENT_HEAT_J_KG / 86_400}
    return forcing | {"vapour_hpa": vapour}


def surface_fluxes(
    water_c: Tensor, forcing: Forcing, shade: Tensor | float = 0.0, wind_factor: Tensor | float = 1.0
) -> dict[str, Tensor]:
    """Shortwave, longwave, latent and sensible heat."""
    transfer = wind_factor * forcing["wind_wm2_hpa"]
    downward = forcing["sky_wm2"] + shade * (forcing["canopy_wm2"] - forcing["sky_wm2"])
    if "vapour_hpa" in forcing:
        latent = transfer * (forcing["vapour_hpa"] - saturation_hpa(water_c))
    else:
        latent = -wind_factor * forcing["evaporation_wm2"]
    return {
        "shortwave": (1 - shade) * forcing["solar_wm2"],
        "longwave": EMISSIVITY * (downward - STEFAN_BOLTZMANN * (water_c + KELVIN).square().square()),
        "latent": latent,
        "sensible": transfer * forcing["bowen_hpa_k"] * (forcing["air_c"] - water_c),
    }
