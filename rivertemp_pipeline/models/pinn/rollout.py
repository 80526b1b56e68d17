"""Forecasts from a fitted hybrid, each day feeding the next, and their derivatives."""

import pandas as pd
import torch

from rivertemp_pipeline.models.pinn.climate import calendar, days_up_to, foreseen
from rivertemp_pipeline.models.pinn.hybrid import HISTORY, Hybrid
from rivertemp_pipeline.models.pinn.record import has_air
from rivertemp_pipeline.models.protocol import Fit, StationDays
from rivertemp_pipeline.models.seasons import outlook_by_mode


def restore(fit: Fit, station: StationDays) -> Hybrid:
    hybrid = Hybrid(fit.notes["inputs"], station.site)
    hybrid.load_state_dict({name: torch.tensor(values) for name, values in fit.arrays.items()})
    return hybrid.requires_grad_(False)


def forecast(
    fit: Fit, station: StationDays, issued: pd.DatetimeIndex, outlook: pd.DataFrame | None, leads: int
) -> pd.DataFrame:
    """A day with no recent air temperature gets no forecast."""
    hybrid, inputs = restore(fit, station), fit.notes["inputs"]
    days = days_up_to(station.days, inputs, issued, HISTORY)
    dates = calendar(issued, range(1 - HISTORY, leads + 1), station.site.get("latitude"))
    index = pd.MultiIndex.from_product([issued, range(1, leads + 1)], names=["issued", "lead"])
    tables = []
    for mode, weather in outlook_by_mode(outlook).items():
        steps = hybrid.roll(days, dates, foreseen(weather, inputs, issued, leads))
        predicted = torch.stack([water_c for _, water_c in steps], dim=1).flatten().double().numpy()
        tables.append(index.to_frame(index=False).assign(mode=mode, predicted_c=predicted))
    table = pd.concat(tables)
    answered = has_air(station.days)[table["issued"]].to_numpy()
    return table.loc[answered, ["mode", "issued", "lead", "predicted_c"]].reset_index(drop=True)


def gradients(fit: Fit, station: StationDays, issued: pd.DatetimeIndex, shifts: pd.DataFrame) -> pd.DataFrame:
    """By issue day, the derivative of the next day's forecast as each input moves along its `shifts`."""
    hybrid, inputs = restore(fit, station), fit.notes["inputs"]
    issued = issued[has_air(station.days)[issued].to_numpy()]
    days = days_up_to(station.days, inputs, issued, HISTORY).requires_grad_()
    dates = calendar(issued, range(1 - HISTORY, 2), station.site.get("latitude"))
    _, water_c = next(hybrid.roll(days, dates, foreseen(None, inputs, issued, 1)))
    (by_day,) = torch.autograd.grad(water_c.sum(), days)
    along = by_day * days_up_to(shifts, inputs, issued, HISTORY)
    return pd.DataFrame(along.nansum(dim=1).double().numpy(), issued, inputs)
