"""The orders of magnitude in a station's daily heat budget (Yangtze paper, equations 4 and 5)."""

import pandas as pd

from rivertemp_pipeline.models.pinn.reach_settings import HEAT_CAPACITY_J_M3K
from rivertemp_pipeline.schemas import AIR, STATION, WATER, WEATHER, Column, Table

DAY_S = 86_400

HEAT_BUDGET = Table(
    "heat_budget",
    "The size of each term of the daily heat budget, per square metre of water surface (Yangtze paper, "
    "equations 4 and 5). Surface fluxes are estimates for open, unshaded water.",
    {
        "station": STATION,
        "term": Column(
            "text",
            "storage, rho c_p h dT/dt; the shortwave, longwave, latent and sensible fluxes; surface, their "
            "sum; and remainder, storage minus surface: advection, the bed and the estimates' error",
        ),
        "depth_m": Column("number", "The depth h of the mixed layer, from the study, m"),
        "days": Column("integer", "The number of days on which the term is known"),
        "mean_wm2": Column("number", "The term's mean, positive into the water, W/m²"),
        "median_size_wm2": Column("number", "The median of its absolute value, W/m²"),
        "p90_size_wm2": Column("number", "The 90th percentile of its absolute value, W/m²"),
    },
    keys=("station", "term"),
)


def heat_budget(days: pd.DataFrame, depth_m: float, latitude: float | None) -> pd.DataFrame:
    """`days` has a row for every day of the calendar. The surface fluxes need a latitude and the air."""
    water = days.reindex(columns=[WATER])[WATER]
    terms = pd.DataFrame({"storage": HEAT_CAPACITY_J_M3K * depth_m * water.diff() / DAY_S})
    weather = days.filter(WEATHER)[water.notna()]
    if latitude is not None and AIR in weather and weather[AIR].count():
        fluxes = _surface_fluxes(water, weather.dropna(subset=AIR), latitude)
        terms = terms.join(fluxes.assign(surface=fluxes.sum(axis="columns", skipna=False)))
        # Storage runs from the middle of one day to the middle of the next.
        terms["remainder"] = terms["storage"] - terms["surface"].rolling(2).mean()
    summary = {
        "days": terms.count(),
        "mean_wm2": terms.mean(),
        "median_size_wm2": terms.abs().median(),
        "p90_size_wm2": terms.abs().quantile(0.9),
    }
    return pd.DataFrame(summary).assign(depth_m=depth_m).rename_axis("term").reset_index()


def _surface_fluxes(water: pd.Series, weather: pd.DataFrame, latitude: float) -> pd.DataFrame:
    import torch

    from rivertemp_pipeline.models.pinn.heat_budget import surface_fluxes, surface_forcing
    from rivertemp_pipeline.models.pinn.sun import sunlight

    # A variable that is missing on most days would leave few with a budget; its usual value serves better.
    weather = weather.dropna(axis="columns", thresh=len(weather) // 2 + 1)
    weather = weather.assign(**sunlight(pd.DatetimeIndex(weather.index), latitude))
    forcing = surface_forcing(
        {str(name): torch.tensor(values.to_numpy()) for name, values in weather.items()}
    )
    fluxes = surface_fluxes(torch.tensor(water[weather.index].to_numpy()), forcing)
    return pd.DataFrame({name: flux.numpy() for name, flux in fluxes.items()}, weather.index)
